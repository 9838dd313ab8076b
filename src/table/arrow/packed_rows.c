/* A packed row is its size in 4 bytes, and for each value its column, kind, scale and content. */
#include "table/arrow/packed_rows.h"

#include <errno.h>
#include <stdlib.h>

enum { MOST_BYTES = 8 << 20, MOST_CELLS = 1 << 22 }; /* of one batch */

typedef struct {
    size_t column;
    pfw_binding value;
} source;

struct pfw_packed_shape {
    source *sources; /* NULL until a row has the shape */
    size_t count;
};

/* Schema inference saw every record, so only a changed file can hold one that does not fit. */
static pfw_status fail_changed(pfw_error *err)
{
    return pfw_fail(err, PFW_EIO, "a trace changed while it was read; read it again");
}

/* Goes through the sources backwards, since the last of a repeated name counts. */
static void plan_shape(pfw_row_packer *p, uint32_t shape)
{
    pfw_chunk *chunk = p->resolver.events->chunk;
    struct pfw_packed_shape *plan = &p->shapes[shape];
    if (!pfw_list_columns(&p->resolver, shape))
        return;
    size_t count = PFW_LENGTH(&p->resolver.sources, pfw_column_source);
    bool *is_taken = pfw_arena_zero(&chunk->scratch, p->schema->columns.count + 1);
    if (!is_taken)
        pfw_chunk_fail_memory(chunk);
    plan->sources = pfw_chunk_alloc(chunk, (count + 1) * sizeof(source));
    for (size_t i = count; is_taken && plan->sources && i-- > 0;) {
        const pfw_column_source *from = &PFW_ITEMS(&p->resolver.sources, pfw_column_source)[i];
        const pfw_entry *entry = pfw_map_find(&p->schema->columns, from->name);
        if (!entry && !p->schema->is_selection)
            (void)fail_changed(&chunk->failure);
        if (!entry || is_taken[entry->index])
            continue;
        is_taken[entry->index] = true;
        plan->sources[plan->count++] = (source){entry->index, from->value};
    }
}

void pfw_pack_row(pfw_row_packer *p, uint32_t row, pfw_buf *out)
{
    pfw_chunk *chunk = p->resolver.events->chunk;
    if (!p->shapes &&
        !(p->shapes = pfw_arena_zero(&chunk->scratch, chunk->shape_count * sizeof *p->shapes))) {
        pfw_chunk_fail_memory(chunk);
        return;
    }
    const struct pfw_packed_shape *plan = &p->shapes[chunk->shape_of[row]];
    if (!plan->sources)
        plan_shape(p, chunk->shape_of[row]);
    size_t start = out->size;
    pfw_buf_repeat(out, 0, sizeof(uint32_t));
    for (size_t i = 0; i < plan->count; i++) {
        pfw_value value = pfw_binding_get(&plan->sources[i].value, chunk, row);
        if (!pfw_value_exists(value))
            continue;
        pfw_put_varint(out, plan->sources[i].column);
        pfw_put_varint(out, (uint64_t)value.scale << 3 | value.kind);
        if (pfw_value_has_text(value))
            pfw_put_text(out, (pfw_text){value.text, value.size});
        else
            pfw_put_signed(out, value.number);
    }
    if (!out->failed)
        memcpy(out->data + start, &(uint32_t){(uint32_t)(out->size - start)}, sizeof(uint32_t));
}

static pfw_status pack_definition(pfw_batcher *b, pfw_text record, pfw_buf *out, pfw_error *err)
{
    b->record.size = 0;
    pfw_buf_repeat(&b->record, 0, PFW_TEXT_PADDING);
    pfw_buf_text(&b->record, record);
    pfw_buf_char(&b->record, '\n');
    pfw_buf_repeat(&b->record, 0, PFW_TEXT_PADDING);
    if (b->record.failed || (!b->parser && !(b->parser = pfw_parser_new(NULL))))
        return pfw_fail_memory(err);
    pfw_parsed parsed;
    PFW_TRY(pfw_parse(b->parser, &(pfw_parse_state){.lines = true},
                      (pfw_text){b->record.data + PFW_TEXT_PADDING, record.size + 1}, true, &parsed,
                      err));
    pfw_chunk *chunk = parsed.chunks;
    pfw_events events = {.chunk = chunk,
                         .roles = pfw_chunk_roles(chunk),
                         .facts = {.in_microseconds = true, .counts_from_zero = true}};
    pfw_row_packer packer = {
        b->schema,
        {.choice = &(pfw_column_choice){.flatten = b->flatten}, .events = &events},
        NULL};
    if (events.roles && *events.roles == PFW_ROLE_NONE)
        return pfw_fail(err, PFW_EINVAL, "a record is past the limits once it is repaired");
    if (events.roles)
        pfw_pack_row(&packer, 0, out);
    pfw_buf_free(&packer.resolver.sources);
    return chunk->failure.code == PFW_OK ? PFW_OK : pfw_fail_as(err, &chunk->failure);
}

void pfw_pack_definition(pfw_batcher *b, pfw_text record, pfw_buf *out)
{
    out->failed |= pack_definition(b, record, out, &b->failure) != PFW_OK;
}

static pfw_value get_value(pfw_cursor *in)
{
    uint64_t tag = pfw_get_varint(in);
    pfw_value value = {.kind = tag & 7, .scale = (uint8_t)(tag >> 3)};
    if (pfw_value_has_text(value))
        return pfw_text_value(value.kind, pfw_get_text(in));
    value.number = pfw_get_signed(in);
    return value;
}

static uint32_t size_at(const pfw_batcher *b, size_t at)
{
    uint32_t size;
    memcpy(&size, b->rows.data + at, sizeof size);
    return size;
}

static pfw_status fill_batch(const pfw_batcher *b, pfw_cell_writer *cells, pfw_error *err)
{
    size_t at = 0;
    for (uint32_t place = 0; place < b->row_count; place++, at += size_at(b, at)) {
        pfw_cursor in = {b->rows.data + at + sizeof(uint32_t), b->rows.data + at + size_at(b, at),
                         false};
        while (pfw_cursor_left(&in)) {
            size_t column = pfw_get_varint(&in);
            pfw_datum cell;
            pfw_datum_set(&cell, get_value(&in));
            if (!pfw_write_cell(cells, column, place, &cell))
                return cells->is_out_of_memory ? pfw_fail_memory(err) : fail_changed(err);
        }
    }
    return PFW_OK;
}

/* Hands over the rows that have been counted. */
static pfw_status end_batch(pfw_batcher *b, pfw_error *err)
{
    pfw_cell_writer cells;
    pfw_status st = pfw_begin_cells(&cells, b->schema, b->row_count) ? fill_batch(b, &cells, err)
                                                                     : pfw_fail_memory(err);
    pfw_piece *batch = pfw_end_cells(&cells, st == PFW_OK);
    PFW_TRY(st);
    if (b->counted)
        memmove(b->rows.data, b->rows.data + b->counted, b->rows.size -= b->counted);
    b->counted = b->row_count = 0;
    b->any_batch = true;
    return batch ? b->sink(b->sink_state, batch, err) : pfw_fail_memory(err);
}

int pfw_batcher_write(void *batcher, const char *data, size_t size)
{
    pfw_batcher *b = batcher;
    size_t most = PFW_MIN(b->batch_rows, MOST_CELLS / (b->schema->columns.count + 1));
    pfw_buf_add(&b->rows, data, size);
    pfw_status st = pfw_buf_check(&b->rows, &b->failure);
    while (st == PFW_OK && b->rows.size - b->counted >= sizeof(uint32_t) &&
           b->rows.size - b->counted >= size_at(b, b->counted)) {
        b->counted += size_at(b, b->counted);
        if (++b->row_count >= most || b->counted >= MOST_BYTES)
            st = end_batch(b, &b->failure);
    }
    return st == PFW_OK ? 0 : ECANCELED;
}

pfw_status pfw_sink_empty(pfw_schema *schema, pfw_batch_sink sink, void *state, pfw_error *err)
{
    pfw_piece *empty = pfw_piece_of_rows(schema, 0);
    if (empty && pfw_piece_seal(empty))
        return sink(state, empty, err);
    pfw_piece_free(empty);
    return pfw_fail_memory(err);
}

pfw_status pfw_batcher_finish(pfw_batcher *b, pfw_error *err)
{
    return b->row_count || !b->any_batch ? end_batch(b, err) : PFW_OK;
}

void pfw_batcher_free(pfw_batcher *b)
{
    pfw_schema_release(b->schema);
    pfw_parser_free(b->parser);
    pfw_buf_free(&b->rows);
    pfw_buf_free(&b->record);
}
