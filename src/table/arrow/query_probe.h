/*
 * query_probe.h - a query that is tried out on all the chunks that schema inference reads.
 *
 * It asks for the names that the query will need. It also finds out why the query matches nothing,
 * which no later read of a part could tell.
 */
#ifndef PFW_TABLE_ARROW_QUERY_PROBE_H
#define PFW_TABLE_ARROW_QUERY_PROBE_H

#include <stdatomic.h>

#include "query/hints.h"
#include "scan/reduce.h"

typedef struct {
    const pfw_query *query;
    pfw_hints *hints; /* NULL if the query is empty */
    bool with_metadata;
    atomic_bool has_events, has_matches;
} pfw_query_probe;

/* Sets up a zeroed one, which the caller frees in any case. with_metadata: the query selects such
 * records too. */
pfw_status pfw_query_probe_start(pfw_query_probe *r, const pfw_query *query, bool with_metadata,
                                 pfw_error *err);
void pfw_query_probe_free(pfw_query_probe *r);

/* Threads may share it. */
void pfw_query_probe_add(pfw_query_probe *r, const pfw_selected_chunk *selected);

/* Writes what was seen, and adds what another query probe of the query has seen. */
void pfw_query_probe_put(const pfw_query_probe *r, pfw_buf *out);
void pfw_query_probe_take(pfw_query_probe *r, pfw_cursor *in);

/* Gives the notes that a scan with the query would give if it matched nothing. */
pfw_status pfw_query_probe_report(const pfw_query_probe *r, pfw_trace *trace, pfw_error *err);

#endif
