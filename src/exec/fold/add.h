/* add.h - one thread's part in a fold. Private to this folder. */
#ifndef PFW_EXEC_FOLD_ADD_H
#define PFW_EXEC_FOLD_ADD_H

#include "exec/fold/key.h"

typedef struct {
    pfw_interner interner;
    pfw_name_memos names;
    pfw_groups *groups; /* by fold */
    size_t fold_count;
    uint64_t unusable_metrics;
    pfw_buf sources; /* of pfw_metric_source, for the shape at hand */
} pfw_fold_worker;

/* add.c: fills in zeroed oddities, and returns false if out of memory. */
bool pfw_fold_add(const pfw_fold *fold, pfw_groups *groups, pfw_fold_worker *worker,
                  const pfw_selected_chunk *selected, pfw_oddities *oddities);

/* Adds one call to the fold's own groups, under a key that lacks only its bucket. The worker has
 * no sources. NULL if out of memory. */
pfw_group *pfw_fold_add_call(pfw_fold *fold, pfw_fold_worker *worker, const pfw_id *key,
                             const pfw_sample *sample, bool writes);

pfw_binding pfw_bind_key_part(const pfw_selected_chunk *selected, const pfw_measures *measures,
                              const pfw_key_part *part, const pfw_shape *shape);

static inline bool pfw_is_write(pfw_value io_kind)
{
    return io_kind.kind == PFW_STRING && *io_kind.text == 'w';
}

/* pairs.c: collective. Each process adds some of the pairs to its folds. */
pfw_status pfw_fold_pairs(pfw_trace *trace, const pfw_plan *plan, const pfw_fold_job *job,
                          unsigned needs, pfw_error *err);

/* metrics.c */

typedef struct {
    pfw_id name;
    bool requested;
    pfw_binding each;          /* the value of every call */
    pfw_binding sum, min, max; /* of an aggregate; these win */
} pfw_metric_source;

/* Fills worker->sources. */
void pfw_bind_metrics(const pfw_fold *fold, pfw_fold_worker *worker, pfw_events *events,
                      const pfw_shape *shape, const pfw_measures *measures);

/* A value in units of 1e-18. False if it is no number, or too large. */
bool pfw_metric_number(pfw_value value, __int128 *wide);

/* Whether the user is to hear that such a value was left out. */
static inline bool pfw_metric_is_missed(const pfw_metric_source *source, pfw_value value)
{
    return pfw_value_exists(source->requested ? value : pfw_value_as_number(value));
}

typedef struct {
    __int128 total, min, max;
} pfw_metric_values;

/* False if out of memory. */
bool pfw_add_metric(pfw_group *group, pfw_id name, pfw_metric_values values, int64_t calls,
                    unsigned sketch_shift);

/* Adds a row's metrics to its group. False if out of memory. */
bool pfw_add_metrics(pfw_fold_worker *worker, pfw_chunk *chunk, uint32_t row, int64_t calls,
                     pfw_group *group, unsigned sketch_shift);

#endif
