/* An interval is the gap before it and its length. */
#include "stats/busy_line.h"

pfw_text pfw_busy_line_seal(pfw_busy_line *line)
{
    if (line->end > line->start) {
        pfw_put_varint(&line->bytes, line->start - line->written);
        pfw_put_varint(&line->bytes, line->end - line->start);
        line->written = line->start = line->end;
    }
    return pfw_buf_view(&line->bytes);
}

void pfw_busy_line_add(pfw_busy_line *line, uint64_t start, uint64_t end)
{
    if (start > line->end) {
        pfw_busy_line_seal(line);
        line->start = start;
    }
    line->end = PFW_MAX(line->end, end);
}

bool pfw_busy_line_next(pfw_busy_line_reader *reader)
{
    reader->start = reader->end + pfw_get_varint(&reader->in);
    reader->end = reader->start + pfw_get_varint(&reader->in);
    return !reader->in.bad;
}

bool pfw_busy_line_merge(pfw_busy_line *into, pfw_text other)
{
    if (!other.size)
        return !into->bytes.failed;
    pfw_busy_line_reader readers[] = {{.in = pfw_cursor_on(pfw_busy_line_seal(into))},
                                      {.in = pfw_cursor_on(other)}};
    bool has[] = {pfw_busy_line_next(&readers[0]), pfw_busy_line_next(&readers[1])};
    pfw_busy_line merged = {.bytes.failed = into->bytes.failed};
    while (has[0] || has[1]) {
        int first = !has[0] || (has[1] && readers[1].start < readers[0].start);
        pfw_busy_line_add(&merged, readers[first].start, readers[first].end);
        has[first] = pfw_busy_line_next(&readers[first]);
    }
    pfw_busy_line_seal(&merged);
    pfw_buf_free(&into->bytes);
    *into = merged;
    return !merged.bytes.failed;
}
