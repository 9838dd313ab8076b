#include "table/arrow/convert.h"

#include <errno.h>

enum { BLOCK_BYTES = 2 << 20 };

static pfw_status convert_chunk(pfw_converter *c, pfw_chunk *chunk, pfw_error *err)
{
    pfw_events events = {
        .chunk = chunk, .roles = pfw_chunk_roles(chunk), .facts.in_microseconds = true};
    if (!events.roles)
        return pfw_fail_memory(err);
    pfw_selection records = pfw_events_between(&events, 0, chunk->rows, true);
    if (records.rows && records.count < chunk->rows)
        return pfw_fail(err, PFW_EINVAL,
                        "a record is past the limits once it is repaired or extended");
    pfw_make_batches(&(pfw_batch_plan){c->schema, &(pfw_column_choice){0}, c->batch_rows}, &events,
                     records, NULL, &c->pieces);
    pfw_status st = chunk->failure.code == PFW_OK ? PFW_OK : pfw_fail_as(err, &chunk->failure);
    pfw_piece **pieces = PFW_ITEMS(&c->pieces, pfw_piece *);
    for (size_t i = 0; i < PFW_LENGTH(&c->pieces, pfw_piece *) && st == PFW_OK; i++) {
        st = c->sink(c->sink_state, pieces[i], err);
        pieces[i] = NULL;
        c->any_batch = true;
    }
    pfw_free_pieces(&c->pieces);
    return st;
}

/* c->text is the parser's padding, then whole lines. */
static pfw_status convert_text(pfw_converter *c, pfw_error *err)
{
    if (c->text.size == 0)
        return pfw_buf_check(&c->text, err);
    size_t size = c->text.size - PFW_TEXT_PADDING;
    pfw_buf_repeat(&c->text, 0, PFW_TEXT_PADDING);
    if (c->text.failed || (!c->parser && !(c->parser = pfw_parser_new(NULL))))
        return pfw_fail_memory(err);
    c->text.size = 0;
    pfw_parsed parsed;
    PFW_TRY(pfw_parse(c->parser, &(pfw_parse_state){.lines = true},
                      (pfw_text){c->text.data + PFW_TEXT_PADDING, size}, true, &parsed, err));
    for (size_t i = 0; i < parsed.chunk_count; i++)
        PFW_TRY(convert_chunk(c, &parsed.chunks[i], err));
    return PFW_OK;
}

int pfw_converter_write(void *converter, const char *data, size_t size)
{
    pfw_converter *c = converter;
    if (c->text.size == 0)
        pfw_buf_repeat(&c->text, 0, PFW_TEXT_PADDING);
    pfw_buf_add(&c->text, data, size);
    bool is_due = c->text.size >= BLOCK_BYTES && size && data[size - 1] == '\n';
    return (is_due || c->text.failed) && convert_text(c, &c->failure) != PFW_OK ? ECANCELED : 0;
}

pfw_status pfw_sink_empty(pfw_schema *schema, pfw_batch_sink sink, void *state, pfw_error *err)
{
    pfw_piece *empty = pfw_piece_of_rows(schema, 0);
    if (empty && pfw_piece_seal(empty))
        return sink(state, empty, err);
    pfw_piece_free(empty);
    return pfw_fail_memory(err);
}

pfw_status pfw_converter_finish(pfw_converter *c, pfw_error *err)
{
    PFW_TRY(convert_text(c, err));
    return c->any_batch ? PFW_OK : pfw_sink_empty(c->schema, c->sink, c->sink_state, err);
}

void pfw_converter_free(pfw_converter *c)
{
    pfw_schema_release(c->schema);
    pfw_parser_free(c->parser);
    pfw_buf_free(&c->text);
    pfw_buf_free(&c->pieces);
}
