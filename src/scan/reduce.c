#include "scan/reduce.h"

#include <stdlib.h>

#include "scan/partial.h"

enum { CACHE_LINE = 64 };

static pfw_status scan_and_merge(pfw_trace *trace, pfw_consumer consumer,
                                 const pfw_reducer *reducer, pfw_error *err)
{
    unsigned threads = trace->options.threads;
    /* The gap keeps two workers from writing to one cache line. */
    consumer.local_size = (reducer->local_size / CACHE_LINE + 2) * CACHE_LINE;
    if (!(consumer.locals = calloc(threads, consumer.local_size)))
        return pfw_fail_memory(err);
    char *end = consumer.locals + threads * consumer.local_size;
    pfw_status st = PFW_OK;
    for (char *local = consumer.locals; reducer->begin && local < end; local += consumer.local_size)
        st = reducer->begin(consumer.state, local) ? st : pfw_fail_memory(err);
    if (st == PFW_OK)
        st = pfw_scan(trace, &consumer, NULL, err);
    for (char *local = consumer.locals; local < end; local += consumer.local_size) {
        if (reducer->merge && pfw_scan_completed(st) && !reducer->merge(consumer.state, local))
            st = pfw_fail_memory(err);
        if (reducer->release)
            reducer->release(local);
    }
    free(consumer.locals);
    return st;
}

pfw_status pfw_reduce_state(pfw_trace *trace, const pfw_reducer *reducer, void *state,
                            pfw_status status, pfw_error *err)
{
    if (!pfw_scan_completed(status))
        return status;
    PFW_TRY(pfw_team_reduce(trace, reducer->save, reducer->load, state, err));
    if (pfw_leads(trace) && reducer->finish)
        PFW_TRY(reducer->finish(state, err));
    if (!pfw_leads(trace) && reducer->forget)
        reducer->forget(state);
    return status;
}

static pfw_status save_part(pfw_trace *trace, pfw_consumer consumer, const pfw_reducer *reducer,
                            const pfw_parts *parts, pfw_error *err)
{
    uint8_t *uses = NULL;
    PFW_TRY(pfw_choose_part(trace, parts->part, parts->parts, &uses, err));
    pfw_partial_header h = {.fingerprint = pfw_parts_fingerprint(trace, parts),
                            .parts = parts->parts};
    pfw_buf_add(&h.covered, &(uint64_t){parts->part}, sizeof(uint64_t));
    consumer.share = &(pfw_share){.uses = uses, .outcome = &h.outcomes};
    pfw_status st = scan_and_merge(trace, consumer, reducer, err);
    if (st == PFW_OK)
        st = pfw_partial_save(&h, reducer, consumer.state, parts->out, err);
    pfw_partial_header_free(&h);
    free(uses);
    return st;
}

/* The scan reads no file. It gives the warnings and the status that the parts held back. */
static pfw_status load_parts(pfw_trace *trace, pfw_consumer consumer, const pfw_reducer *reducer,
                             const pfw_parts *parts, pfw_error *err)
{
    pfw_partial_header h = {0};
    pfw_status st = pfw_partials_load(&h, trace, parts, reducer, consumer.state, err);
    consumer.share = &(pfw_share){.outcomes = pfw_buf_view(&h.outcomes)};
    if (st == PFW_OK)
        st = pfw_scan(trace, &consumer, NULL, err);
    pfw_partial_header_free(&h);
    return st;
}

pfw_status pfw_reduce(pfw_trace *trace, const pfw_consumer *consumer, const pfw_reducer *reducer,
                      const pfw_parts *parts, pfw_error *err)
{
    if (parts)
        PFW_TRY(pfw_refuse_team(trace, err));
    if (parts && parts->out)
        return save_part(trace, *consumer, reducer, parts, err);
    pfw_status st = parts ? load_parts(trace, *consumer, reducer, parts, err)
                          : scan_and_merge(trace, *consumer, reducer, err);
    return pfw_reduce_state(trace, reducer, consumer->state, st, err);
}
