/* batch.c - runs the query and the consumer on one chunk, wherever it came from. */
#include "event/names.h"
#include "query/select.h"
#include "scan/engine.h"

pfw_status pfw_add_chunk(pfw_run *run, pfw_worker *worker, const pfw_linked *linked,
                         pfw_delivery *delivery, pfw_error *err)
{
    pfw_engine *engine = run->engine;
    const pfw_consumer *consumer = engine->consumer;
    pfw_chunk *chunk = linked->chunk;
    pfw_events events = {.chunk = chunk,
                         .roles = linked->roles,
                         .first_row = linked->start.rows,
                         .facts = pfw_facts_of(run),
                         .key = &worker->key};
    pfw_batch batch = {.events = &events,
                       .matched = pfw_events_all(&events),
                       .start = linked->start,
                       .input = run->index,
                       .worker = worker->index,
                       .parcel = &delivery->parcel};
    delivery->totals.chunks_scanned++;
    delivery->totals.events_scanned += batch.matched.count;
    pfw_query_select(consumer->query, &events, &batch.matched);
    delivery->totals.events_matched += batch.matched.count;

    if (batch.matched.count)
        __atomic_store_n(&engine->any_match, 1, __ATOMIC_RELAXED);
    else if (engine->hints && !__atomic_load_n(&engine->any_match, __ATOMIC_RELAXED))
        pfw_hints_add(engine->hints, &events);
    if (engine->needs & PFW_NEED_NAMES && !consumer->quiet) {
        uint32_t row = pfw_first_nameless_row(&events, engine->needs);
        if (row < chunk->rows)
            delivery->nameless_row = PFW_MIN(delivery->nameless_row, events.first_row + row);
    }

    pfw_status st = PFW_OK;
    if (consumer->add && chunk->failure.code == PFW_OK)
        st = consumer->add(consumer->state, &batch, err);
    if (chunk->failure.code != PFW_OK)
        return pfw_fail_as(err, &chunk->failure);
    if (delivery->parcel.text.failed || delivery->parcel.marks.failed)
        return pfw_fail_memory(err);
    return st;
}
