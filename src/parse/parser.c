/*
 * parser.c - the kernel takes every row that fits a known pattern; this file
 * decides what each of the others is.
 *
 * Each take_* function handles the text at one place. It returns where to go
 * on, or NULL if it cannot decide before the next block.
 */
#include "parse/parser.h"

#include <stdlib.h>

#include "input/sniff.h"
#include "parse/learn.h"
#include "parse/repair.h"

struct pfw_parser {
    const pfw_kernel *kernel;
    pfw_learner learner;
    pfw_buf chunks;     /* of pfw_chunk, kept for reuse */
    pfw_arena one_offs; /* shapes of single rows in this block */
    pfw_buf members, shape_members, repair;

    /* The block under way. */
    pfw_parse_state *state;
    const char *source, *end;
    const char *seam; /* the next one, or `end`; found on demand */
    bool closed, out_of_memory;
    size_t chunk_count;
    pfw_chunk *chunk;
    uint32_t row_limit;
};

pfw_parser *pfw_parser_new(const pfw_kernel *kernel)
{
    const char *wanted = getenv("PFW_KERNELS");
    if (!kernel && !(wanted && strcmp(wanted, "portable") == 0))
        kernel = pfw_simd_kernel();
    pfw_parser *parser = calloc(1, sizeof *parser);
    if (!parser)
        return NULL;
    parser->kernel = kernel ? kernel : pfw_portable_kernel();
    pfw_layouts_init(&parser->learner.patterns.layouts);
    return parser;
}

void pfw_parser_free(pfw_parser *parser)
{
    if (!parser)
        return;
    for (size_t i = 0; i < PFW_LENGTH(&parser->chunks, pfw_chunk); i++)
        pfw_chunk_free(&PFW_ITEMS(&parser->chunks, pfw_chunk)[i]);
    pfw_buf_free(&parser->chunks);
    pfw_learner_free(&parser->learner);
    pfw_arena_free(&parser->one_offs);
    pfw_buf_free(&parser->members);
    pfw_buf_free(&parser->shape_members);
    pfw_buf_free(&parser->repair);
    free(parser);
}

void pfw_parser_forget(pfw_parser *parser)
{
    pfw_learner_forget(&parser->learner);
}

void pfw_parser_next_file(pfw_parser *parser)
{
    if (pfw_learner_crowded(&parser->learner))
        pfw_parser_forget(parser);
}

static bool open_chunk(pfw_parser *ps, const char *p)
{
    if (ps->chunk_count == PFW_LENGTH(&ps->chunks, pfw_chunk))
        pfw_buf_repeat(&ps->chunks, 0, sizeof(pfw_chunk));
    if (ps->chunks.failed)
        return false;
    pfw_chunk *chunk = &PFW_ITEMS(&ps->chunks, pfw_chunk)[ps->chunk_count];
    ps->row_limit = (uint32_t)PFW_MIN(ps->end - p, PFW_CHUNK_ROWS);
    if (!pfw_chunk_reset(chunk, ps->row_limit))
        return false;
    chunk->source = ps->source;
    chunk->load = ps->kernel->convert;
    for (unsigned column = PFW_NUMBER_COLUMNS; column < PFW_COLUMNS; column++)
        chunk->texts[column] = ps->source;
    ps->learner.patterns.chunk_serial++;
    ps->chunk = chunk;
    return true;
}

static void close_chunk(pfw_parser *ps, const char *p)
{
    pfw_chunk *chunk = ps->chunk;
    ps->chunk = NULL;
    if (!chunk || chunk->rows == 0)
        return;
    chunk->row_at[chunk->rows] = (uint32_t)(p - ps->source);
    chunk->bytes = chunk->row_at[chunk->rows] - chunk->row_at[0];
    ps->chunk_count++;
}

/* Adds [row, stop) as a row with a shape of its own. Its content begins at start. */
static const char *add_row(pfw_parser *ps, pfw_row_kind kind, const char *row, const char *start,
                           const char *stop)
{
    if (stop == row)
        return stop;
    pfw_chunk *chunk = ps->chunk;
    pfw_shape_parts parts = {.kind = kind,
                             .text = pfw_text_between(row, stop),
                             .start = (uint32_t)(start - row),
                             .repair = pfw_buf_view(&ps->repair)};
    if (pfw_shape_build(&parts, &ps->one_offs, &ps->shape_members,
                        &chunk->shapes[chunk->shape_count]) != PFW_OK) {
        ps->out_of_memory = true;
        return NULL;
    }
    chunk->row_at[chunk->rows] = (uint32_t)(row - ps->source);
    chunk->shape_rows[chunk->shape_count] = 1;
    chunk->shape_of[chunk->rows++] = (uint16_t)chunk->shape_count++;
    return stop;
}

static const char *add_framing(pfw_parser *ps, const char *row, const char *stop)
{
    return add_row(ps, PFW_ROW_FRAMING, row, row, stop);
}

/* A row keeps the comma and the line end after its record. */
static const char *row_end(const pfw_parser *ps, const char *p)
{
    p += p < ps->end && *p == ',';
    const char *q = p;
    while (q < ps->end && q - p < 16 && (*q == ' ' || *q == '\r' || *q == '\t'))
        q++;
    return q < ps->end && *q == '\n' ? q + 1 : p;
}

/* The text that a row starting at p may take. */
typedef struct {
    const char *end;
    bool certain; /* else more text may follow in the next block */
    bool capped;  /* end is where the row would become too long */
} reach;

static reach reach_from(pfw_parser *ps, const char *p)
{
    if (ps->state->lines && ps->seam <= p) {
        const char *seam = pfw_first_seam(p, ps->end);
        ps->seam = seam ? seam : ps->end;
    }
    if (ps->seam - p > PFW_MAX_RECORD)
        return (reach){p + PFW_MAX_RECORD, true, true};
    return (reach){ps->seam, ps->closed || ps->seam < ps->end, false};
}

static const char *refuse(pfw_parser *ps, const char *row, const char *p)
{
    pfw_parse_state *state = ps->state;
    state->after_refused = state->place;
    state->place = PFW_IN_REFUSED;
    /* UINT32_MAX marks text that is no object, and so never closes. */
    state->skipper = (pfw_skipper){.depth = *p == '{' ? 2 : UINT32_MAX, .last = ':'};
    return add_row(ps, PFW_ROW_TOO_LONG, row, p, p + 1);
}

/* A refused row ends where it closes. If it may be broken, it ends with its line. */
static const char *take_refused(pfw_parser *ps, const char *row)
{
    pfw_parse_state *state = ps->state;
    pfw_skipper *skipper = &state->skipper;
    const char *p = row;
    while (p < ps->end && state->place == PFW_IN_REFUSED) {
        const char *line_end = memchr(p, '\n', (size_t)(ps->end - p));
        const char *stop = line_end ? line_end : ps->end;
        bool is_object = skipper->depth < UINT32_MAX;
        if (!is_object)
            p = stop;
        else if (pfw_skip_nested(skipper, &p, stop))
            state->place = state->after_refused;
        if (line_end && p == line_end && state->place == PFW_IN_REFUSED) {
            if (state->lines || skipper->in_string || !is_object)
                state->place = state->after_refused;
            p++;
        }
    }
    return add_framing(ps, row, p);
}

static void enter_wrapper(pfw_parse_state *state, bool has_events)
{
    state->after_wrapper = state->place == PFW_AT_TOP ? PFW_AT_TOP : PFW_IN_ARRAY;
    state->place = PFW_IN_WRAPPER;
    state->wrapper_has_events = has_events;
    state->skipper = (pfw_skipper){0};
}

static const char *take_wrapper(pfw_parser *ps, const char *row)
{
    pfw_parse_state *state = ps->state;
    const char *p = row;
    pfw_row_kind kind = state->skipper.depth ? PFW_ROW_WRAPPER : PFW_ROW_WRAPPER_START;
    pfw_skip_result result;
    do {
        result = pfw_skip(&state->skipper, &p, ps->end);
    } while (result == PFW_SKIP_RECORD);

    if (result == PFW_SKIP_EVENTS) {
        state->place = PFW_IN_EVENTS;
        state->wrapper_has_events = true;
    } else if (result != PFW_SKIP_MORE) {
        state->place = result == PFW_SKIP_STRAY ? PFW_IN_ARRAY : state->after_wrapper;
        /* It was taken for a wrapper only because of its size. */
        if (!state->wrapper_has_events && p > row)
            return add_row(ps, PFW_ROW_TOO_LONG, row, p - 1, p);
    }
    return add_row(ps, kind, row, row, p);
}

static const char *take_bracket(pfw_parser *ps, const char *row, const char *p)
{
    pfw_parse_state *state = ps->state;
    if (state->place == PFW_IN_EVENTS && *p == ']') {
        state->place = PFW_IN_WRAPPER;
        state->skipper = (pfw_skipper){.depth = 1, .last = ']'};
        return add_row(ps, PFW_ROW_WRAPPER, row, row, row_end(ps, p + 1));
    }
    if (state->place != PFW_IN_EVENTS && !state->lines)
        state->place = *p == '[' ? PFW_IN_ARRAY : PFW_AT_TOP;
    return add_framing(ps, row, row_end(ps, p + 1));
}

/* Text that does not even start like a record is lost up to the next one on its line. */
static const char *take_junk(pfw_parser *ps, const char *row, const char *p)
{
    reach r = reach_from(ps, p);
    const char *line_end = memchr(p, '\n', (size_t)(r.end - p));
    const char *stop = pfw_next_record(p, line_end ? line_end : r.end);
    if (!stop && !line_end && (!r.certain || r.capped))
        return r.capped ? refuse(ps, row, p) : NULL;
    return add_row(ps, PFW_ROW_LOST, row, p, stop ? stop : line_end ? line_end + 1 : r.end);
}

static const char *take_damaged(pfw_parser *ps, const char *row, const char *p, reach r,
                                pfw_json_status fault)
{
    /* The next record is found first, so that no repair can swallow it. */
    const char *next = pfw_next_record(p, r.end);
    if (!next && !r.certain)
        return NULL;
    const char *stop = next ? next : r.end;
    size_t size = pfw_repair(pfw_text_between(p, stop), &ps->repair);
    if (ps->repair.failed) {
        ps->out_of_memory = true;
        return NULL;
    }
    if (size)
        return add_row(ps, PFW_ROW_REPAIRED, row, p, row_end(ps, p + size));

    const char *line_end = ps->state->lines ? memchr(p, '\n', (size_t)(stop - p)) : NULL;
    if (!next && !line_end && r.capped)
        return refuse(ps, row, p);
    return add_row(ps, fault == PFW_JSON_TOO_DEEP ? PFW_ROW_TOO_DEEP : PFW_ROW_LOST, row, p,
                   line_end ? line_end + 1 : stop);
}

static const char *take_record(pfw_parser *ps, const char *row, const pfw_object *record)
{
    const char *after = record->text + record->size, *stop = row_end(ps, after);
    if (record->count == 0)
        return add_framing(ps, row, stop);
    /* Without a comma or a line end, the pattern would also fit the start of other rows. */
    if (stop > after) {
        uint32_t rows = ps->chunk->rows;
        if (!pfw_learn(&ps->learner, pfw_text_between(row, stop), record,
                       ps->kernel->name_key(row))) {
            ps->out_of_memory = true;
            return NULL;
        }
        const char *matched =
            ps->kernel->match_rows(&ps->learner.patterns, ps->chunk, rows + 1, row, ps->end);
        if (ps->chunk->rows > rows)
            return matched;
    }
    return add_row(ps, PFW_ROW_RECORD, row, record->text, stop);
}

static const char *take_object(pfw_parser *ps, const char *row, const char *p)
{
    pfw_parse_state *state = ps->state;
    reach r = reach_from(ps, p);
    if (state->place == PFW_AT_TOP && !state->lines) {
        pfw_skip_result result = pfw_classify_object(p, r.end);
        if (result == PFW_SKIP_MORE && !r.certain)
            return NULL;
        if (result == PFW_SKIP_EVENTS || (result == PFW_SKIP_MORE && r.capped)) {
            enter_wrapper(state, result == PFW_SKIP_EVENTS);
            return add_framing(ps, row, p);
        }
    }

    pfw_object record;
    pfw_json_status status = pfw_json_read(pfw_text_between(p, r.end), &ps->members, &record);
    if (status == PFW_JSON_NO_MEMORY) {
        ps->out_of_memory = true;
        return NULL;
    }
    bool wraps = pfw_wraps_events(&record);
    if (wraps && !state->lines) {
        enter_wrapper(state, true);
        return add_framing(ps, row, p);
    }
    if (status == PFW_JSON_CUT && (!r.certain || r.capped))
        return r.capped ? refuse(ps, row, p) : NULL;
    if (status != PFW_JSON_OK)
        return take_damaged(ps, row, p, r, status);

    /* Among lines, a whole Chrome trace is not one event. Nor is a large file of other JSON. */
    if (wraps || (record.size > PFW_SNIFF_BYTES / 2 && !pfw_has_trace_key(&record)))
        return add_row(ps, PFW_ROW_LOST, row, p, p + record.size);
    return take_record(ps, row, &record);
}

static const char *take_row(pfw_parser *ps, const char *row)
{
    enum { LONGEST_INDENT = 256, BOM_BYTES = 3 };
    const char *p = pfw_skip_framing(row, ps->end);
    if (p - row > LONGEST_INDENT || (p == ps->end && ps->closed))
        return add_framing(ps, row, p);
    if (p == ps->end || (*p == '\xef' && ps->end - p < BOM_BYTES && !ps->closed))
        return NULL;
    if (*p == '[' || *p == ']')
        return take_bracket(ps, row, p);
    return *p == '{' ? take_object(ps, row, p) : take_junk(ps, row, p);
}

/* Returns NULL if the next block is needed; otherwise *p has moved or the place changed. */
static const char *advance(pfw_parser *ps, const char **p)
{
    if (ps->state->place == PFW_IN_WRAPPER)
        return take_wrapper(ps, *p);
    if (ps->state->place == PFW_IN_REFUSED)
        return take_refused(ps, *p);
    *p = ps->kernel->match_rows(&ps->learner.patterns, ps->chunk, ps->row_limit, *p, ps->end);
    return *p == ps->end || ps->chunk->rows == ps->row_limit ? *p : take_row(ps, *p);
}

pfw_status pfw_parse(pfw_parser *ps, pfw_parse_state *state, pfw_text text, bool closed,
                     pfw_parsed *parsed, pfw_error *err)
{
    if (pfw_learner_full(&ps->learner))
        pfw_learner_forget(&ps->learner);
    if (pfw_layouts_are_stale(&ps->learner.patterns.layouts))
        pfw_layouts_clear(&ps->learner.patterns.layouts);
    pfw_arena_reset(&ps->one_offs);
    ps->state = state;
    ps->source = text.data;
    ps->end = text.data + text.size;
    ps->seam = state->lines ? text.data : ps->end;
    ps->closed = closed;
    ps->out_of_memory = false;
    ps->chunk_count = 0;

    const char *p = text.data;
    while (p < ps->end) {
        if (!ps->chunk && !open_chunk(ps, p))
            return pfw_fail_memory(err);
        const char *next = advance(ps, &p);
        if (!next)
            break;
        p = next;
        if (ps->chunk->rows == ps->row_limit)
            close_chunk(ps, p);
    }
    close_chunk(ps, p);
    *parsed =
        (pfw_parsed){PFW_ITEMS(&ps->chunks, pfw_chunk), ps->chunk_count, (size_t)(p - text.data)};
    return ps->out_of_memory ? pfw_fail_memory(err) : PFW_OK;
}
