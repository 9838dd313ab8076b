/*
 * text.c - the files' own text.
 *
 * A line can run on through any number of chunks, so workers render whole
 * chunks, and the range is cut out as they arrive in order.
 */
#include "ops/read/read.h"

typedef struct {
    pfw_read *read;
    pfw_text_range range;
    bool whole_lines;
    /* Of the file under way. */
    bool started, after_newline;
    uint64_t delivered; /* bytes */
    pfw_buf unfinished; /* the start of a line */
} cutter;

typedef struct {
    pfw_position start;
    uint64_t end_row;
} placement;

static pfw_status add_text(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    (void)state;
    (void)err;
    pfw_chunk *chunk = selected->events->chunk;
    pfw_output_buffer *buffer = selected->buffer;
    pfw_buf_add(&buffer->marks, &(placement){selected->start, selected->start.rows + chunk->rows},
                sizeof(placement));
    pfw_buf_room(&buffer->text, chunk->bytes + 4096);
    if (chunk->source)
        pfw_buf_add(&buffer->text, chunk->source + chunk->row_at[0], chunk->bytes);
    for (uint32_t row = 0; !chunk->source && row < chunk->rows; row++)
        pfw_render_row(chunk, row, &buffer->text);
    return PFW_OK;
}

/* A place in an output buffer's text. */
typedef struct {
    pfw_text text;
    size_t at;
    pfw_position start;
    uint64_t line;
    bool at_line_start;
} walk;

static void next_line(walk *w)
{
    const char *newline = memchr(w->text.data + w->at, '\n', w->text.size - w->at);
    w->at = newline ? (size_t)(newline + 1 - w->text.data) : w->text.size;
    w->at_line_start = newline;
    w->line += w->at_line_start;
}

static size_t offset_of_byte(const walk *w, uint64_t byte)
{
    return byte <= w->start.bytes ? 0 : (size_t)PFW_MIN(byte - w->start.bytes, w->text.size);
}

/* Sets [*from, *to) to the part that is in range. Returns whether the range has ended. */
static bool find_part(cutter *c, walk *w, size_t *from, size_t *to)
{
    const pfw_text_range *range = &c->range;
    uint64_t line_start = c->whole_lines ? range->start_byte : 0;
    uint64_t line_end = c->whole_lines ? range->end_byte : 0;
    bool by_lines = range->first_line || line_start;
    while (!c->started && w->at < w->text.size) {
        c->started = !by_lines || (w->at_line_start && w->line >= range->first_line &&
                                   w->start.bytes + w->at >= line_start);
        if (!c->started)
            next_line(w);
    }
    *from = w->at;
    *to = w->text.size;
    bool ended = false;
    for (; (range->last_line || line_end) && w->at < w->text.size && !ended; next_line(w)) {
        ended = w->at_line_start && ((range->last_line && w->line > range->last_line) ||
                                     (line_end && w->start.bytes + w->at >= line_end));
        *to = ended ? w->at : *to;
    }
    if (c->whole_lines)
        return ended;
    *from = PFW_MAX(*from, offset_of_byte(w, range->start_byte));
    if (range->end_byte)
        *to = PFW_MIN(*to, offset_of_byte(w, range->end_byte));
    return ended || (range->end_byte && range->end_byte <= w->start.bytes + w->text.size);
}

static pfw_status pass_on(cutter *c, pfw_buf *text, size_t from, size_t to, pfw_error *err)
{
    if (from >= to)
        return PFW_OK;
    const char *newline = c->whole_lines ? memrchr(text->data + from, '\n', to - from) : NULL;
    size_t whole = !c->whole_lines ? to : newline ? (size_t)(newline + 1 - text->data) : from;
    if (from == 0 && whole == to && c->unfinished.size == 0) {
        text->size = to;
        return pfw_sink_text(c->read, text, err);
    }
    if (whole > from) {
        pfw_buf_add(&c->unfinished, text->data + from, whole - from);
        PFW_TRY(pfw_sink_text(c->read, &c->unfinished, err));
    }
    pfw_buf_add(&c->unfinished, text->data + whole, to - whole);
    return pfw_buf_check(&c->unfinished, err);
}

static pfw_status emit_text(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    cutter *c = state;
    const placement *places = PFW_ITEMS(&buffer->marks, placement);
    if (buffer->text.size == 0)
        return PFW_OK;
    walk w = {.text = pfw_buf_view(&buffer->text),
              .start = places->start,
              .line = places->start.newlines + 1,
              .at_line_start = places->start.bytes == 0 || c->after_newline};
    c->after_newline = w.text.data[w.text.size - 1] == '\n';
    size_t from, to;
    if (find_part(c, &w, &from, &to))
        buffer->stop_row = places[PFW_LENGTH(&buffer->marks, placement) - 1].end_row;
    /* After the index has failed, the text starts over, with other blocks perhaps. */
    if (c->delivered > w.start.bytes)
        from = PFW_MAX(from, offset_of_byte(&w, c->delivered));
    c->delivered = w.start.bytes + w.text.size;
    return pass_on(c, &buffer->text, from, to, err);
}

static void start_file(cutter *c)
{
    c->started = c->after_newline = false;
    c->delivered = 0;
}

static pfw_status end_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    (void)end;
    cutter *c = state;
    start_file(c);
    return pfw_sink_text(c->read, &c->unfinished, err);
}

/* A scan can only stop as a whole, so a range that ends takes one for each file. */
static pfw_status scan_each_file(cutter *c, const pfw_consumer *consumer, pfw_error *err)
{
    pfw_trace *trace = c->read->trace;
    const pfw_input *inputs = trace->inputs;
    size_t count = trace->input_count;
    pfw_status result = PFW_OK;

    for (size_t i = 0; i < count && pfw_scan_completed(result); i++) {
        pfw_error cause;
        trace->only = &inputs[i];
        start_file(c);
        pfw_status st = pfw_scan(trace, consumer, NULL, &cause);
        if (count > 1 && (st == PFW_EFORMAT || st == PFW_EIO)) {
            pfw_say(trace, PFW_ERROR, "%s", cause.message);
            result = pfw_fail(err, PFW_EPARTIAL, "%s could not be read", inputs[i].file->path);
        } else if (st != PFW_OK) {
            result = pfw_fail_as(err, &cause);
        }
    }
    trace->only = NULL;
    return result;
}

pfw_status pfw_read_text(pfw_read *read, bool whole_lines, pfw_error *err)
{
    cutter c = {.read = read, .range = read->plan->part, .whole_lines = whole_lines};
    pfw_consumer consumer = {
        /* The byte before the range says whether it starts a line. */
        .range = {.first_line = c.range.first_line,
                  .start_byte = c.range.start_byte - (c.range.start_byte > 0)},
        .ordered = true,
        .reads = PFW_READS_TEXT,
        .index.need =
            c.range.last_line || c.range.end_byte ? PFW_INDEX_READ_ONLY : PFW_INDEX_AS_BY_PRODUCT,
        .add = add_text,
        .emit = emit_text,
        .end_file = end_file,
        .state = &c,
    };
    pfw_status st = consumer.index.need == PFW_INDEX_READ_ONLY
                        ? scan_each_file(&c, &consumer, err)
                        : pfw_scan(read->trace, &consumer, &read->totals, err);
    pfw_buf_free(&c.unfinished);
    return st;
}
