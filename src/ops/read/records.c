/* records.c - the records that match, as lines of JSON or as Arrow batches. */
#include <stdlib.h>

#include "ops/read/read.h"

pfw_status pfw_sink_text(const pfw_read *read, pfw_buf *text, pfw_error *err)
{
    if (text->size == 0)
        return pfw_buf_check(text, err);
    pfw_piece *piece = pfw_piece_of_text(text);
    return piece ? read->sink(read->sink_state, piece, err) : pfw_fail_memory(err);
}

static pfw_consumer consumer_for(const pfw_read *read)
{
    return (pfw_consumer){.query = &read->plan->query,
                          .range = read->plan->part,
                          .ordered = true,
                          .tuning.only_matches = true,
                          .ignores_files = true,
                          .metadata = PFW_METADATA_SELECTED};
}

static pfw_status add_lines(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    (void)state;
    (void)err;
    pfw_chunk *chunk = selected->events->chunk;
    pfw_buf_room(&selected->buffer->text,
                 chunk->bytes * selected->matched.count / chunk->rows + 4096);
    for (uint32_t i = 0; i < selected->matched.count; i++) {
        pfw_render_record(chunk, selected->matched.rows[i], &selected->buffer->text);
        pfw_buf_char(&selected->buffer->text, '\n');
    }
    return PFW_OK;
}

static pfw_status emit_lines(void *read, pfw_output_buffer *buffer, pfw_error *err)
{
    return pfw_sink_text(read, &buffer->text, err);
}

pfw_status pfw_read_records(pfw_read *read, pfw_error *err)
{
    pfw_consumer consumer = consumer_for(read);
    consumer.add = add_lines;
    consumer.emit = emit_lines;
    consumer.state = read;
    return pfw_scan(read->trace, &consumer, &read->totals, err);
}

typedef struct {
    const pfw_read *read;
    pfw_batch_plan plan;
    pfw_slab **slabs; /* by worker */
    bool any_batch;
} batcher;

/* An output buffer's marks are its batches. */
static pfw_status add_batches(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    (void)err;
    const batcher *b = state;
    pfw_output_buffer *buffer = selected->buffer;
    size_t before = PFW_LENGTH(&buffer->marks, pfw_piece *);
    pfw_make_batches(&b->plan, selected->events, selected->matched, &b->slabs[selected->worker],
                     &buffer->marks);
    for (size_t i = before; i < PFW_LENGTH(&buffer->marks, pfw_piece *); i++)
        buffer->held_bytes += PFW_ITEMS(&buffer->marks, pfw_piece *)[i]->size;
    return PFW_OK;
}

static pfw_status emit_batches(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    batcher *b = state;
    for (size_t i = 0; i < PFW_LENGTH(&buffer->marks, pfw_piece *); i++) {
        pfw_piece *piece = PFW_ITEMS(&buffer->marks, pfw_piece *)[i];
        PFW_ITEMS(&buffer->marks, pfw_piece *)[i] = NULL;
        b->any_batch = true;
        PFW_TRY(b->read->sink(b->read->sink_state, piece, err));
    }
    return PFW_OK;
}

static void clear_batches(pfw_output_buffer *buffer)
{
    pfw_free_pieces(&buffer->marks);
}

static pfw_status scan_batches(pfw_read *read, batcher *b, pfw_error *err)
{
    pfw_consumer consumer = consumer_for(read);
    consumer.needs = pfw_choice_needs(b->plan.choice);
    consumer.metadata = pfw_choice_metadata(b->plan.choice);
    consumer.add = add_batches;
    consumer.emit = emit_batches;
    consumer.clear = clear_batches;
    consumer.state = b;
    size_t workers = read->trace->options.threads;
    if (!(b->slabs = calloc(workers, sizeof(pfw_slab *))))
        return pfw_fail_memory(err);
    pfw_status st = pfw_scan(read->trace, &consumer, &read->totals, err);
    for (size_t i = 0; i < workers; i++)
        pfw_slab_release(b->slabs[i]);
    free(b->slabs);
    if (pfw_scan_completed(st) && !b->any_batch)
        PFW_TRY(pfw_sink_empty(b->plan.schema, read->sink, read->sink_state, err));
    return st;
}

pfw_status pfw_read_batches(pfw_read *read, pfw_batch_plan plan, pfw_error *err)
{
    batcher b = {.read = read, .plan = plan};
    if (plan.schema)
        return scan_batches(read, &b, err);
    pfw_status st = pfw_schema_infer(read->trace, plan.choice, &b.plan.schema, err);
    if (st == PFW_OK) {
        pfw_schema_warn_of_empty_fields(b.plan.schema, plan.choice, read->trace);
        st = scan_batches(read, &b, err);
    }
    pfw_schema_release(b.plan.schema);
    return st;
}
