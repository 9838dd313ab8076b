/*
 * passes.c - extra passes for facts that a scan needs before it has met them.
 *
 * Each is made at most once, by the first worker that asks; others wait for it.
 */

#include "scan/engine.h"

static pfw_consumer context_consumer(const pfw_engine *engine)
{
    return (pfw_consumer){
        .needs = engine->needs, .quiet = true, .keep_input = true, .wants_contexts = true};
}

static pfw_status take_context(void *state, const pfw_file_end *end, pfw_error *err)
{
    if (end->error)
        return pfw_fail_as(err, end->error);
    *(pfw_context **)state = *end->context;
    *end->context = NULL;
    return PFW_OK;
}

static pfw_status read_whole_file(pfw_run *run, pfw_worker *worker, pfw_error *err)
{
    pfw_engine *engine = run->engine;
    if (run->index.state == PFW_ENTRY_FRESH && !engine->consumer->rebuilds_index) {
        pfw_status st = pfw_stored_context(run, worker, &run->whole, err);
        if (st != PFW_ENOTFOUND)
            return st;
    }
    pfw_consumer consumer = context_consumer(engine);
    consumer.end_file = take_context;
    consumer.state = &run->whole;
    consumer.rebuilds_index = true;
    /* With fewer files than threads, some threads are waiting for this one. */
    unsigned threads = engine->input_count < engine->threads ? 2 : 1;
    return pfw_scan_within(engine, run->input, 1, threads, &consumer, err);
}

pfw_status pfw_whole_file(pfw_run *run, pfw_worker *worker, pfw_context **out, pfw_error *err)
{
    pthread_mutex_lock(&run->whole_lock);
    pfw_status st = run->whole ? PFW_OK : read_whole_file(run, worker, err);
    if (st == PFW_OK)
        *out = run->whole;
    pthread_mutex_unlock(&run->whole_lock);
    return st;
}

typedef struct {
    const pfw_engine *engine;
    pfw_context *set;
} set_pass;

static pfw_status absorb_context(void *state, const pfw_file_end *end, pfw_error *err)
{
    const set_pass *pass = state;
    /* The outer scan reports a file that cannot be read, but not a pipe's lost copy. */
    if (end->error && end->error->code == PFW_EIO && pass->engine->trace->inputs[end->input].pipe)
        return pfw_fail_as(err, end->error);
    return !*end->context || pfw_context_absorb(pass->set, *end->context) ? PFW_OK
                                                                          : pfw_fail_memory(err);
}

static pfw_status collect_set(pfw_engine *engine, pfw_error *err)
{
    set_pass pass = {engine, pfw_context_new(engine->needs, false)};
    if (!pass.set)
        return pfw_fail_memory(err);
    pfw_consumer consumer = context_consumer(engine);
    consumer.end_file = absorb_context;
    consumer.state = &pass;
    /* Whoever asks has been through its own file. */
    const pfw_trace *trace = engine->trace;
    pfw_status st = trace->input_count == 1
                        ? PFW_OK
                        : pfw_scan_within(engine, trace->inputs, trace->input_count,
                                          engine->threads, &consumer, err);
    if (st != PFW_OK) {
        pfw_context_free(pass.set);
        return st;
    }
    pfw_context_complete(pass.set);
    engine->set = pass.set;
    return PFW_OK;
}

pfw_status pfw_whole_set(pfw_engine *engine, pfw_context **out, pfw_error *err)
{
    pthread_mutex_lock(&engine->set_lock);
    pfw_status st = engine->set ? PFW_OK : collect_set(engine, err);
    *out = engine->set;
    pthread_mutex_unlock(&engine->set_lock);
    return st;
}

static pfw_status add_hints(void *hints, const pfw_batch *batch, pfw_error *err)
{
    (void)err;
    pfw_hints_add(hints, batch->events);
    return PFW_OK;
}

static pfw_status stop_once_settled(void *hints, pfw_parcel *parcel, pfw_error *err)
{
    (void)err;
    if (!pfw_hints_open(hints))
        parcel->stop_row = 0;
    return PFW_OK;
}

pfw_status pfw_complete_hints(pfw_engine *engine, pfw_error *err)
{
    if (engine->totals.chunks_skipped == 0 || !pfw_hints_open(engine->hints))
        return PFW_OK;
    pfw_consumer consumer = {.needs = engine->needs,
                             .quiet = true,
                             .add = add_hints,
                             .emit = stop_once_settled,
                             .state = engine->hints};
    const pfw_trace *trace = engine->trace;
    return pfw_scan_within(engine, engine->share ? trace->inputs : engine->inputs,
                           engine->share ? trace->input_count : engine->input_count,
                           engine->threads, &consumer, err);
}
