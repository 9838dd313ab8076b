/*
 * team.h - a profile made by many ranks.
 *
 * Each gathers its own processes. All then get the merged profile and total it alike, and each
 * replays its own journal against that. Rank 0 merges what the replays add.
 */
#ifndef PFW_OPS_DIAGNOSE_MEASURE_TEAM_H
#define PFW_OPS_DIAGNOSE_MEASURE_TEAM_H

#include "ops/diagnose/measure/profile.h"
#include "stats/busy_line.h"

enum { PFW_START_UP_LINE = PFW_SCOPES * (PFW_ANY_KIND + 1), PFW_LINES };

/* What ties a rank's journal to the whole profile. Starts zeroed. */
typedef struct pfw_profile_share {
    uint32_t first_process, end_process; /* those whose replay this rank has */
    pfw_buf files, groups;               /* of uint32_t: their places, by those in the journal */

    /* The unions that run across processes: see pfw_line_of. */
    pfw_busy_line lines[PFW_LINES];
    int64_t start_up_aggregates; /* their time, which has no place in a union */
} pfw_profile_share;

/* Of a scope's reads, its writes, or its other calls. */
static inline size_t pfw_line_of(unsigned scope, unsigned kind)
{
    return (size_t)scope * (PFW_ANY_KIND + 1) + PFW_MIN(kind, (unsigned)PFW_ANY_KIND);
}

/* Both are collective. */
pfw_status pfw_join_gathered(pfw_profile *profile, pfw_trace *trace, pfw_error *err);
pfw_status pfw_join_replayed(pfw_profile *profile, pfw_trace *trace, pfw_error *err);

#endif
