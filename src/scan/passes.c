/*
 * passes.c - extra passes for facts that a scan needs before it has met them.
 *
 * Each is made at most once, by the first worker that asks; others wait for it.
 */
#include <stdlib.h>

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

static pfw_status read_whole_file(pfw_file_scan *scan, pfw_worker *worker, pfw_error *err)
{
    pfw_engine *engine = scan->engine;
    if (scan->index.state == PFW_ENTRY_FRESH && !engine->consumer->rebuilds_index) {
        pfw_status st = pfw_stored_context(scan, worker, &scan->whole, err);
        if (st != PFW_ENOTFOUND)
            return st;
    }
    pfw_consumer consumer = context_consumer(engine);
    consumer.end_file = take_context;
    consumer.state = &scan->whole;
    consumer.rebuilds_index = true;
    /* With fewer files than threads, some threads are waiting for this one. */
    unsigned threads = engine->input_count < engine->threads ? 2 : 1;
    return pfw_scan_within(engine, scan->input, 1, threads, &consumer, err);
}

pfw_status pfw_whole_file(pfw_file_scan *scan, pfw_worker *worker, pfw_context **out,
                          pfw_error *err)
{
    pthread_mutex_lock(&scan->whole_lock);
    pfw_status st = scan->whole ? PFW_OK : read_whole_file(scan, worker, err);
    if (st == PFW_OK)
        *out = scan->whole;
    pthread_mutex_unlock(&scan->whole_lock);
    return st;
}

typedef struct {
    const pfw_input *inputs;
    pfw_context *set;
} set_pass;

pfw_status pfw_absorb_file(void *set, const pfw_file_end *end, pfw_error *err)
{
    return !*end->context || pfw_context_absorb(set, *end->context) ? PFW_OK : pfw_fail_memory(err);
}

static pfw_status absorb_context(void *state, const pfw_file_end *end, pfw_error *err)
{
    const set_pass *pass = state;
    /* The outer scan reports a file that cannot be read, but not a pipe's lost copy. */
    if (end->error && end->error->code == PFW_EIO && pass->inputs[end->input].pipe)
        return pfw_fail_as(err, end->error);
    return pfw_absorb_file(pass->set, end, err);
}

static pfw_status absorb_files(pfw_engine *engine, pfw_context *set, const pfw_input *inputs,
                               size_t count, pfw_error *err)
{
    pfw_consumer consumer = context_consumer(engine);
    consumer.end_file = absorb_context;
    consumer.state = &(set_pass){inputs, set};
    pfw_status st = pfw_scan_within(engine, inputs, count, engine->threads, &consumer, err);
    return engine->share ? pfw_fail_share(st, err) : st;
}

/* Shares by size are runs of files in the order of the ranks, so the first fact still wins. */
static pfw_status absorb_together(pfw_engine *engine, pfw_context **set, pfw_error *err)
{
    pfw_trace *trace = engine->trace;
    uint8_t *uses = pfw_uses_by_size(trace, trace->team.rank, trace->team.size);
    if (!uses)
        return pfw_fail_memory(err);
    size_t first = 0, count = 0;
    for (size_t i = 0; i < trace->input_count; i++)
        first = uses[i] && count++ == 0 ? i : first;
    free(uses);
    PFW_TRY(absorb_files(engine, *set, trace->inputs + first, count, err));
    PFW_TRY(pfw_team_reduce(trace, pfw_context_put, pfw_context_take, *set, err));
    if (!pfw_leads(trace)) {
        pfw_context_free(*set);
        if (!(*set = pfw_context_new(engine->needs, false)))
            return pfw_fail_memory(err);
    }
    return pfw_team_spread(trace, pfw_context_put, pfw_context_take, *set, err);
}

pfw_status pfw_take_names(pfw_context *set, pfw_text names, pfw_error *err)
{
    if (!names.size)
        return pfw_fail(err, PFW_ENAMES, "the names that other files define were not given");
    pfw_cursor in = pfw_cursor_on(names);
    if (!pfw_context_take(set, &in))
        return pfw_fail_memory(err);
    return in.bad || pfw_cursor_left(&in) ? pfw_fail(err, PFW_EINVAL, "the names are damaged")
                                          : PFW_OK;
}

/* In each pass a rank votes once: when it first needs the set, or else at its end. */
static pfw_status collect_set(pfw_engine *engine, bool wanted, pfw_error *err)
{
    pfw_trace *trace = engine->trace;
    /* Whoever asks has been through its own file. */
    bool has_others = trace->input_count > 1;
    if (has_others)
        PFW_TRY(pfw_team_any(trace, &wanted, err));
    if (!wanted)
        return PFW_OK;
    pfw_context *set = pfw_context_new(engine->needs, false);
    pfw_status st = set ? PFW_OK : pfw_fail_memory(err);
    if (set && has_others && trace->names.data)
        st = pfw_take_names(set, trace->names, err);
    else if (set && has_others)
        st = pfw_has_team(trace)
                 ? absorb_together(engine, &set, err)
                 : absorb_files(engine, set, trace->inputs, trace->input_count, err);
    if (st != PFW_OK) {
        pfw_context_free(set);
        return st;
    }
    pfw_context_complete(set);
    engine->set = set;
    return PFW_OK;
}

pfw_status pfw_whole_set(pfw_engine *engine, pfw_context **out, pfw_error *err)
{
    if (engine->outer)
        engine = engine->outer;
    pthread_mutex_lock(&engine->set_lock);
    if (!engine->set && engine->set_failure.code == PFW_OK)
        collect_set(engine, true, &engine->set_failure);
    *out = engine->set;
    pthread_mutex_unlock(&engine->set_lock);
    return *out ? PFW_OK : pfw_fail_as(err, &engine->set_failure);
}

pfw_status pfw_serve_set(pfw_engine *engine, pfw_error *err)
{
    if (engine->set_failure.code != PFW_OK)
        return pfw_fail_as(err, &engine->set_failure);
    return engine->set ? PFW_OK : collect_set(engine, false, err);
}

static pfw_status add_hints(void *hints, const pfw_selected_chunk *selected, pfw_error *err)
{
    (void)err;
    pfw_hints_add(hints, selected->events);
    return PFW_OK;
}

static pfw_status stop_once_settled(void *hints, pfw_output_buffer *buffer, pfw_error *err)
{
    (void)err;
    if (!pfw_hints_open(hints))
        buffer->stop_row = 0;
    return PFW_OK;
}

static pfw_status show_hints(pfw_engine *engine, const pfw_input *inputs, size_t count,
                             pfw_error *err)
{
    pfw_consumer consumer = {.needs = engine->needs,
                             .quiet = true,
                             .add = add_hints,
                             .emit = stop_once_settled,
                             .state = engine->hints};
    pfw_status st = pfw_scan_within(engine, inputs, count, engine->threads, &consumer, err);
    return engine->share ? pfw_fail_share(st, err) : st;
}

static void put_hints(void *hints, pfw_buf *out)
{
    pfw_hints_put(hints, out);
}

static bool take_hints(void *hints, pfw_cursor *in)
{
    pfw_hints_take(hints, in);
    return true;
}

pfw_status pfw_complete_hints(pfw_engine *engine, pfw_error *err)
{
    pfw_trace *trace = engine->trace;
    uint64_t is_due = engine->totals.chunks_skipped && pfw_hints_open(engine->hints);
    PFW_TRY(pfw_team_tell(trace, &is_due, err));
    if (!is_due)
        return PFW_OK;
    if (!pfw_has_team(trace))
        return engine->share ? show_hints(engine, trace->inputs, trace->input_count, err)
                             : show_hints(engine, engine->inputs, engine->input_count, err);
    PFW_TRY(pfw_team_spread(trace, put_hints, take_hints, engine->hints, err));
    PFW_TRY(show_hints(engine, engine->inputs, engine->input_count, err));
    PFW_TRY(pfw_serve_set(engine, err));
    return pfw_team_reduce(trace, put_hints, take_hints, engine->hints, err);
}
