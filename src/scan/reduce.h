/*
 * reduce.h - the one runner of an operation's state over threads, ranks and Dask parts.
 *
 * Each worker adds chunks to a local state, which is then merged into the process's. Processes
 * exchange that as bytes, and whoever ends up with all of it finishes. An operation supplies these
 * steps, and does not know which of the three drives them.
 */
#ifndef PFW_SCAN_REDUCE_H
#define PFW_SCAN_REDUCE_H

#include <pfw/analysis.h>

#include "scan/scan.h"

/* `state` is the consumer's, and its `add` finds its local state in the selected chunk. Each
 * function may be NULL but for save and load. Those that return bool fail only for memory. */
typedef struct {
    size_t local_size; /* a local state starts zeroed */
    bool (*begin)(void *state, void *local);
    bool (*merge)(void *state, void *local);
    void (*release)(void *local); /* for every local state, merged or not */
    void (*save)(void *state, pfw_buf *out);
    bool (*load)(void *state, pfw_cursor *in); /* adds what another process saved */
    void (*forget)(void *state);               /* in a process that has passed its state on */
    pfw_status (*finish)(void *state, pfw_error *err);
} pfw_reducer;

/* For workers that share only the files. With `out`, one part is scanned and saved there, and
 * nothing is finished. Else the partials, which must cover every part once, replace the scan. */
typedef struct {
    uint64_t fingerprint; /* of all that shapes the state, beside the files */
    uint32_t part, parts;
    pfw_buf *out;
    const pfw_partial *partials;
    size_t count;
} pfw_parts;

/* pfw_scan, and then the steps above. parts may be NULL. */
pfw_status pfw_reduce(pfw_trace *trace, const pfw_consumer *consumer, const pfw_reducer *reducer,
                      const pfw_parts *parts, pfw_error *err);

/* The last steps alone, for a state that was filled in another way by a scan with this status. */
pfw_status pfw_reduce_state(pfw_trace *trace, const pfw_reducer *reducer, void *state,
                            pfw_status status, pfw_error *err);

/* Whether a reduction with this status has left the result in this process. */
static inline bool pfw_holds_result(const pfw_trace *trace, pfw_status status)
{
    return pfw_scan_completed(status) && pfw_leads(trace);
}

/* Each gives all processes the value of the one that holds the result, so that all of them take
 * part in a further pass that it has decided on. */
static inline pfw_status pfw_agree(pfw_trace *trace, uint64_t *number, pfw_error *err)
{
    return pfw_team_tell(trace, number, err);
}

static inline pfw_status pfw_agree_on_bytes(pfw_trace *trace, pfw_buf *bytes, pfw_error *err)
{
    return pfw_team_broadcast(trace, bytes, err);
}

/* Loads partials of different parts into a state, and saves that as one partial. */
pfw_status pfw_merge_partials(const pfw_partial *partials, size_t count, const pfw_reducer *reducer,
                              void *state, pfw_buf *out, pfw_error *err);

#endif
