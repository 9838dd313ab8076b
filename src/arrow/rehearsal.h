/*
 * rehearsal.h - a query that is tried out on all the chunks that a survey reads.
 *
 * It asks for the names that the query will need. It also finds out why the query matches nothing,
 * which no later read of a part could tell.
 */
#ifndef PFW_ARROW_REHEARSAL_H
#define PFW_ARROW_REHEARSAL_H

#include <stdatomic.h>

#include "query/hints.h"
#include "scan/scan.h"

typedef struct {
    const pfw_query *query;
    pfw_hints *hints; /* NULL if the query is empty */
    bool with_metadata;
    atomic_bool has_events, has_matches;
} pfw_rehearsal;

/* Sets up a zeroed one, which the caller frees in any case. with_metadata: the query selects such
 * records too. */
pfw_status pfw_rehearsal_start(pfw_rehearsal *r, const pfw_query *query, bool with_metadata,
                               pfw_error *err);
void pfw_rehearsal_free(pfw_rehearsal *r);

/* Threads may share it. */
void pfw_rehearse(pfw_rehearsal *r, const pfw_batch *batch);

/* Writes what was seen, and adds what another rehearsal of the query has seen. */
void pfw_rehearsal_put(const pfw_rehearsal *r, pfw_buf *out);
void pfw_rehearsal_take(pfw_rehearsal *r, pfw_cursor *in);

/* Gives the notes that a scan with the query would give if it matched nothing. */
pfw_status pfw_rehearsal_report(const pfw_rehearsal *r, pfw_trace *trace, pfw_error *err);

#endif
