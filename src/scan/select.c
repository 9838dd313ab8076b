/* select.c - runs the query and the consumer on one chunk, wherever it came from. */
#include "query/select.h"
#include "event/names.h"
#include "scan/engine.h"

typedef struct {
    pfw_file_scan *scan;
    pfw_worker *worker;
} asker;

static pfw_status ask_for_file(void *owner, pfw_context **out, pfw_error *err)
{
    const asker *who = owner;
    return pfw_whole_file(who->scan, who->worker, out, err);
}

static pfw_status ask_for_set(void *owner, pfw_context **out, pfw_error *err)
{
    return pfw_whole_set(((const asker *)owner)->scan->engine, out, err);
}

static pfw_fact_source facts_for(asker *who, const pfw_linked *linked)
{
    const pfw_file_scan *scan = who->scan;
    bool is_stored = linked->is_stored;
    return (pfw_fact_source){
        .so_far = is_stored ? NULL : scan->context,
        .in_microseconds = is_stored && !scan->index.entry.report.context.has_other_units,
        .starts_are_plausible = linked->starts_are_plausible,
        .path = scan->input->file->path,
        .rank_in_name = pfw_rank_in_name(scan->input->file->path),
        .whole_file = ask_for_file,
        .whole_set = ask_for_set,
        .owner = who,
    };
}

pfw_status pfw_check_chunk(const pfw_file_scan *scan, const pfw_chunk *chunk, pfw_error *err)
{
    if (chunk->failure.code == PFW_EIO && chunk->load)
        pfw_error_within(err, &chunk->failure, scan->input->file->path);
    else if (chunk->failure.code != PFW_OK)
        pfw_fail_as(err, &chunk->failure);
    return chunk->failure.code;
}

/* Looks for what the user should hear of, in all of the chunk's events. */
static void look_for_trouble(pfw_file_scan *scan, const pfw_selected_chunk *selected,
                             bool is_stored, pfw_delivery *delivery)
{
    pfw_engine *engine = scan->engine;
    pfw_events *events = selected->events;
    if (engine->hints && selected->matched.count)
        pfw_hints_matched(engine->hints);
    if (engine->hints)
        pfw_hints_add(engine->hints, events);
    if (!(engine->needs & PFW_NEED_NAMES) || (is_stored && scan->index.entry.defines_its_names))
        return;
    uint32_t row = pfw_first_nameless_row(events, engine->needs);
    if (row < events->chunk->rows)
        delivery->nameless_row = PFW_MIN(delivery->nameless_row, events->first_row + row);
}

pfw_status pfw_add_chunk(pfw_file_scan *scan, pfw_worker *worker, const pfw_linked *linked,
                         pfw_delivery *delivery, pfw_error *err)
{
    const pfw_consumer *consumer = scan->engine->consumer;
    pfw_chunk *chunk = linked->chunk;
    asker who = {scan, worker};
    pfw_events events = {.chunk = chunk,
                         .roles = linked->roles,
                         .first_row = linked->start.rows,
                         .facts = facts_for(&who, linked),
                         .key = &worker->key};
    pfw_selected_chunk selected = {.events = &events,
                                   .start = linked->start,
                                   .input = scan->shown,
                                   .is_visit = scan->is_visit,
                                   .worker = worker->index,
                                   .buffer = &delivery->buffer};
    pfw_text_range range = consumer->range;
    if (!linked->is_stored)
        range.start_byte = PFW_MAX(range.start_byte, scan->text.first_byte);
    if (consumer->wants_text) {
        bool touched =
            pfw_range_overlap(&range, linked->start, pfw_chunk_extent(chunk)) != PFW_OUTSIDE;
        selected.end_row = touched ? chunk->rows : 0;
    } else {
        pfw_range_rows(&range, chunk, linked->start, &selected.first_row, &selected.end_row);
        selected.matched = pfw_events_between(&events, selected.first_row, selected.end_row,
                                              consumer->selects_metadata);
    }
    delivery->totals.chunks_scanned++;
    delivery->totals.events_scanned += selected.matched.count;
    delivery->totals.undecided += pfw_query_select(consumer->query, &events, &selected.matched);
    delivery->totals.events_matched += selected.matched.count;
    if (!consumer->quiet && !scan->is_visit)
        look_for_trouble(scan, &selected, linked->is_stored, delivery);

    pfw_status st = PFW_OK;
    if (consumer->add && selected.first_row < selected.end_row && chunk->failure.code == PFW_OK)
        st = consumer->add(consumer->state, &selected, err);
    PFW_TRY(pfw_check_chunk(scan, chunk, err));
    if (delivery->buffer.text.failed || delivery->buffer.marks.failed)
        return pfw_fail_memory(err);
    return st;
}
