#include "query/range.h"

static bool is_before(const pfw_text_range *range, pfw_position at)
{
    return at.newlines + 1 < range->first_line || at.bytes < range->start_byte;
}

static bool is_after(const pfw_text_range *range, pfw_position at)
{
    return (range->last_line && at.newlines >= range->last_line) ||
           (range->end_byte && at.bytes >= range->end_byte);
}

pfw_overlap pfw_range_overlap(const pfw_text_range *range, pfw_position start, pfw_position extent)
{
    pfw_position last = start;
    pfw_position_add(&last, extent);
    last.bytes -= extent.bytes > 0;
    if (is_before(range, last) || is_after(range, start))
        return PFW_OUTSIDE;
    return is_before(range, start) || is_after(range, last) ? PFW_PARTLY : PFW_INSIDE;
}

/* A stored chunk knows the size of a row only by rendering it. */
static uint64_t size_of_row(pfw_chunk *chunk, uint32_t row, pfw_buf *scratch)
{
    if (chunk->source)
        return chunk->row_at[row + 1] - chunk->row_at[row];
    scratch->size = 0;
    pfw_render_row(chunk, row, scratch);
    return scratch->size;
}

void pfw_range_rows(const pfw_text_range *range, pfw_chunk *chunk, pfw_position at, uint32_t *first,
                    uint32_t *end)
{
    pfw_overlap overlap = pfw_range_overlap(range, at, pfw_chunk_extent(chunk));
    *first = 0;
    *end = overlap == PFW_INSIDE ? chunk->rows : 0;
    if (overlap != PFW_PARTLY)
        return;
    pfw_buf scratch = {0};
    bool by_bytes = range->start_byte || range->end_byte;
    for (; *end < chunk->rows; ++*end) {
        const pfw_shape *shape = pfw_row_shape(chunk, *end);
        pfw_text indent = {shape->text.data, shape->start};
        pfw_position record = {0, at.newlines + pfw_count_newlines(indent), at.bytes + indent.size};
        if (is_after(range, record))
            break;
        *first += is_before(range, record);
        at.newlines += shape->newlines;
        at.bytes += by_bytes ? size_of_row(chunk, *end, &scratch) : 0;
    }
    if (scratch.failed)
        pfw_chunk_fail_memory(chunk);
    pfw_buf_free(&scratch);
}
