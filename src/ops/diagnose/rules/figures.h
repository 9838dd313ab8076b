/* figures.h - what rules and reports read off a finished profile. */
#ifndef PFW_OPS_DIAGNOSE_RULES_FIGURES_H
#define PFW_OPS_DIAGNOSE_RULES_FIGURES_H

#include "ops/diagnose/rules/costs.h"
#include "ops/diagnose/rules/phrases.h"

/* Over processes, in nanoseconds. Both are NaN if there is none. */
typedef struct {
    double median, most;
} pfw_typical;

/* Of a scope, or of PFW_ALL_SCOPES. A time that cannot be known is NaN. */
typedef struct {
    pfw_usage total;
    double busy[PFW_ANY_KIND + 1];
    pfw_typical process_time, unoverlapped; /* the second only of the processes that compute */
} pfw_scope_summary;

/* A place in one of the profile's lists, and what it is ranked by. */
typedef struct {
    int64_t weight;
    uint32_t index;
} pfw_ranked;

/* Working memory for the functions below, whose results last until the next call. They
 * give nothing if memory runs out; items.failed then says so. Starts zeroed, with `profile` set. */
typedef struct {
    const pfw_profile *profile;
    pfw_buf items;
} pfw_ranking;

static inline size_t pfw_ranking_count(const pfw_ranking *ranking)
{
    return PFW_LENGTH(&ranking->items, pfw_ranked);
}

static inline pfw_ranked pfw_ranking_at(const pfw_ranking *ranking, size_t place)
{
    return PFW_ITEMS(&ranking->items, pfw_ranked)[place];
}

static inline void pfw_ranking_add(pfw_ranking *ranking, int64_t weight, size_t index)
{
    pfw_buf_add(&ranking->items, &(pfw_ranked){weight, (uint32_t)index}, sizeof(pfw_ranked));
}

/* Of the weights that were added. It empties the ranking. */
pfw_typical pfw_ranking_typical(pfw_ranking *ranking);

pfw_scope_summary pfw_summarize_scope(pfw_ranking *work, unsigned scope);

/* Each replaces the ranking, heaviest first, and returns its length. Without a set
 * (PFW_SETS) they rank all that is in focus, as the options ask. */
size_t pfw_rank_processes(pfw_ranking *ranking, pfw_call_set set);
size_t pfw_rank_patterns(pfw_ranking *ranking, pfw_call_set set);
size_t pfw_rank_groups(pfw_ranking *ranking);
size_t pfw_rank_layers(pfw_ranking *ranking);

/* Files may be many, so only the first `wanted` are in order. */
size_t pfw_rank_files(pfw_ranking *ranking, pfw_call_set set, size_t wanted);

static inline pfw_text pfw_pattern_text(const pfw_profile *profile, size_t pattern)
{
    return pfw_pattern_at(profile, pattern)->text;
}

static inline const pfw_layer *pfw_layer_at(const pfw_profile *profile, size_t layer)
{
    return PFW_VALUE(profile->layers.entries[layer], pfw_layer);
}

/* Each appends a name, which may hold any text. */
void pfw_put_run(const pfw_profile *profile,
                 pfw_buf *out); /* "Run 2 of 3: ", if there are several */
void pfw_put_layer_name(const pfw_profile *profile, const pfw_layer *layer, pfw_buf *out);
void pfw_put_process_name(const pfw_profile *profile, const pfw_process_figures *process,
                          pfw_buf *out);

#endif
