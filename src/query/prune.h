/* prune.h - a query over a chunk's summary: could any event match? */
#ifndef PFW_QUERY_PRUNE_H
#define PFW_QUERY_PRUNE_H

#include "chunk/summary.h"
#include "event/job.h"
#include "query/query.h"

/* The hashes whose names may satisfy a condition on fname, hostname or path. */
typedef struct {
    bool known; /* else there are too many, or some are defined in other files */
    size_t count;
    pfw_text *hashes;
} pfw_candidates;

/* What is known of one file. A zeroed one knows nothing. */
typedef struct {
    bool in_microseconds;
    bool has_base;            /* from which ts counts; summaries know nothing of it */
    const pfw_job_model *job; /* may be NULL */
    int64_t only_rank; /* 1 + that of the events for which the text gives none; 0 if unknown */
    pfw_candidates *candidates; /* by condition, or NULL */
    pfw_arena arena;
} pfw_pruner;

/* Whether the query has a condition that candidates could decide. */
bool pfw_prunes_by_name(const pfw_query *query);

/* For a file that defines all the hashes that it uses. The context must outlive
 * the pruner. If memory runs out, less is pruned. */
void pfw_pruner_add_names(pfw_pruner *pruner, const pfw_query *query, pfw_context *context);

typedef struct {
    pfw_text part;   /* of the query, that no event can satisfy */
    const char *why; /* NULL if some event may match */
} pfw_verdict;

pfw_verdict pfw_prune(const pfw_pruner *pruner, const pfw_query *query,
                      const pfw_chunk_summary *summary);

#endif
