/* scan.c - sets a scan up, runs it, and concludes it for a process, a team or a share. */
#include <stdlib.h>

#include "scan/engine.h"

enum { SMALL_BLOCK = 448 << 10 };

static pfw_status run_engine(pfw_engine *engine, pfw_error *err)
{
    pfw_pass *pass = &engine->pass;
    const pfw_consumer *consumer = pass->consumer;
    for (size_t i = 0; !pass->needs && !consumer->keep_input && i < engine->input_count; i++)
        if (engine->inputs[i].pipe)
            pfw_pipe_forget(engine->inputs[i].pipe);
    if (consumer->share)
        pass->trace->held = &engine->outcome.messages;
    pfw_status st = pfw_schedule(engine, err);
    if (consumer->share)
        pass->trace->held = NULL;
    return consumer->share ? pfw_fail_share(st, err) : st;
}

/* ---- Hints on a query that matched nothing need the chunks that it pruned. ---- */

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

static pfw_status show_hints(const pfw_engine *outer, const pfw_input *inputs, size_t count,
                             pfw_error *err)
{
    pfw_consumer consumer = {
        .quiet = true, .add = add_hints, .emit = stop_once_settled, .state = outer->outcome.hints};
    pfw_engine engine = {
        .pass = outer->pass, .inputs = inputs, .input_count = count, .set = outer->set};
    engine.pass.consumer = &consumer;
    engine.pass.writes_index = false;
    engine.pass.prune_log = NULL;
    pfw_status st = run_engine(&engine, err);
    return outer->pass.consumer->share ? pfw_fail_share(st, err) : st;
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

/* In a team it is collective. */
static pfw_status complete_hints(pfw_engine *engine, pfw_error *err)
{
    pfw_trace *trace = engine->pass.trace;
    pfw_hints *hints = engine->outcome.hints;
    if (!hints || engine->outcome.stopped)
        return PFW_OK;
    uint64_t is_due = engine->outcome.totals.chunks_skipped && pfw_hints_open(hints);
    PFW_TRY(pfw_team_tell(trace, &is_due, err));
    if (!is_due)
        return PFW_OK;
    if (!pfw_has_team(trace))
        return engine->pass.consumer->share
                   ? show_hints(engine, trace->inputs, trace->input_count, err)
                   : show_hints(engine, engine->inputs, engine->input_count, err);
    PFW_TRY(pfw_team_spread(trace, put_hints, take_hints, hints, err));
    PFW_TRY(show_hints(engine, engine->inputs, engine->input_count, err));
    PFW_TRY(pfw_serve_set(&engine->pass, engine->set, err));
    return pfw_team_reduce(trace, put_hints, take_hints, hints, err);
}

/* ---- Concluding ---- */

/* Adds the outcomes of the other ranks or shares to this one's. */
static pfw_status merge_outcomes(pfw_engine *engine, pfw_error *err)
{
    pfw_trace *trace = engine->pass.trace;
    if (pfw_has_team(trace)) {
        PFW_TRY(pfw_serve_set(&engine->pass, engine->set, err));
        return pfw_team_reduce(trace, pfw_outcome_put, pfw_outcome_take, engine, err);
    }
    pfw_text outcomes = engine->pass.consumer->share->outcomes;
    for (pfw_cursor in = pfw_cursor_on(outcomes); outcomes.size && in.p < in.end;) {
        if (!pfw_outcome_take(engine, &in))
            return pfw_fail_memory(err);
        if (in.bad)
            return pfw_fail(err, PFW_EINVAL, "a partial result is damaged");
    }
    return PFW_OK;
}

static pfw_status conclude(pfw_engine *engine, pfw_error *err)
{
    const pfw_share *share = engine->pass.consumer->share;
    if (share && share->outcome) {
        pfw_outcome_put(engine, share->outcome);
        return pfw_buf_check(share->outcome, err);
    }
    if (share)
        PFW_TRY(merge_outcomes(engine, err));
    PFW_TRY(complete_hints(engine, err));
    if (!pfw_leads(engine->pass.trace))
        return PFW_OK;
    PFW_TRY(pfw_say_held_messages(engine, err));
    return pfw_conclude(engine, err);
}

/* ---- Setting up ---- */

static pfw_status run_and_conclude(pfw_engine *engine, pfw_error *err)
{
    pfw_pass *pass = &engine->pass;
    const pfw_consumer *consumer = pass->consumer;
    bool has_query = !pfw_query_is_empty(consumer->query);
    pass->needs = consumer->needs | (has_query ? consumer->query->needs : 0);
    pass->block_bytes = pass->trace->block_bytes;
    if (consumer->tuning.small_blocks && !pass->writes_index)
        pass->block_bytes = PFW_MIN(pass->block_bytes, SMALL_BLOCK);
    pass->prune_log = pass->trace->options.explain ? &engine->outcome.prune_log : NULL;
    if (has_query && !consumer->quiet &&
        !(engine->outcome.hints =
              pfw_hints_new(consumer->query, consumer->metadata == PFW_METADATA_SELECTED)))
        return pfw_fail_memory(err);
    PFW_TRY(run_engine(engine, err));
    return conclude(engine, err);
}

static pfw_status scan_inputs(pfw_trace *trace, const pfw_consumer *consumer,
                              const pfw_input *inputs, size_t count, pfw_totals *totals,
                              pfw_error *err)
{
    pfw_set_context set = {.lazy = PFW_LAZY_INIT};
    pfw_engine engine = {.pass = {.trace = trace, .consumer = consumer, .stop.outer = &trace->stop},
                         .inputs = inputs,
                         .input_count = count,
                         .shows_progress = true,
                         .set = &set,
                         .outcome.prune_log.lock = PTHREAD_MUTEX_INITIALIZER};
    pfw_buf uncommitted = {0};
    pfw_stores_options options =
        pfw_stores_options_for(trace, consumer->index.need == PFW_INDEX_REQUIRED);
    engine.pass.writes_index = options.writes &= consumer->index.need != PFW_INDEX_READ_ONLY;
    options.uncommitted = pfw_has_team(trace) ? &uncommitted : consumer->index.uncommitted;
    pfw_stores *stores = NULL;
    if (trace->options.index_mode != PFW_INDEX_OFF && !(stores = pfw_stores_new(&options)))
        return pfw_fail_memory(err);

    if (!consumer->quiet)
        trace->losses = (pfw_losses){0};
    trace->stores = engine.pass.stores = stores;
    pfw_status st = run_and_conclude(&engine, err);
    trace->stores = NULL;
    pfw_lazy_free(&set.lazy);
    pfw_stores_result result = {0};
    if (stores)
        pfw_stores_close(stores, pfw_scan_completed(st), &result);
    if (stores && pfw_has_team(trace) && pfw_scan_completed(st)) {
        pfw_status joined = pfw_join_stores(trace, &options, &result, err);
        st = joined == PFW_OK ? st : joined;
    }
    pfw_stores_discard(pfw_buf_view(&uncommitted));
    pfw_buf_free(&uncommitted);
    if (pfw_scan_completed(st))
        pfw_explain(&engine, &result);
    pfw_hints_free(engine.outcome.hints);
    pfw_buf_free(&engine.outcome.messages);
    pfw_map_free(&engine.outcome.prune_log.counts);
    if (consumer->index.result)
        *consumer->index.result = result;
    if (totals)
        *totals = engine.outcome.totals;
    return st;
}

static pfw_status scan_share(pfw_trace *trace, const pfw_consumer *consumer, pfw_totals *totals,
                             pfw_error *err)
{
    const uint8_t *uses = consumer->share->uses;
    pfw_input *inputs = calloc(trace->input_count + 1, sizeof *inputs);
    if (!inputs)
        return pfw_fail_memory(err);
    size_t count = 0;
    for (size_t i = 0; uses && i < trace->input_count; i++)
        if (uses[i] != PFW_SKIPS)
            inputs[count++] = trace->inputs[i];
    pfw_status st = scan_inputs(trace, consumer, inputs, count, totals, err);
    free(inputs);
    return st;
}

pfw_status pfw_scan(pfw_trace *trace, const pfw_consumer *consumer, pfw_totals *totals,
                    pfw_error *err)
{
    unsigned needs = consumer->needs | (consumer->query ? consumer->query->needs : 0);
    if (needs & PFW_NEED_JOB && !trace->job)
        PFW_TRY(trace->load_job
                    ? trace->load_job(trace, err)
                    : pfw_fail(err, PFW_EINVAL,
                               "this call cannot use the fields of processes and paths"));
    if (consumer->share)
        return scan_share(trace, consumer, totals, err);
    if (pfw_has_team(trace)) {
        uint8_t *uses = pfw_uses_by_size(trace, trace->team.rank, trace->team.size);
        pfw_consumer own = *consumer;
        own.share = &(pfw_share){.uses = uses};
        pfw_status st = uses ? scan_share(trace, &own, totals, err) : pfw_fail_memory(err);
        free(uses);
        return st;
    }
    if (trace->only && !consumer->quiet)
        return scan_inputs(trace, consumer, trace->only, 1 + trace->only_more, totals, err);
    return scan_inputs(trace, consumer, trace->inputs, trace->input_count, totals, err);
}
