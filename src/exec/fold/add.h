/* add.h - one thread's part in a fold. Private to this folder. */
#ifndef PFW_EXEC_FOLD_ADD_H
#define PFW_EXEC_FOLD_ADD_H

#include "exec/fold/fold.h"

typedef struct {
    pfw_interner interner;
    pfw_groups *groups; /* by fold */
    size_t fold_count;
    uint64_t unusable_metrics;
    pfw_buf sources; /* of pfw_metric_source, for the shape at hand */
} pfw_fold_worker;

/* add.c: fills in zeroed oddities, and returns false if out of memory. */
bool pfw_fold_add(const pfw_fold *fold, pfw_groups *groups, pfw_fold_worker *worker,
                  const pfw_selected_chunk *selected, pfw_oddities *oddities);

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

/* Adds a row's metrics to its group. False if out of memory. */
bool pfw_add_metrics(pfw_fold_worker *worker, pfw_chunk *chunk, uint32_t row, int64_t calls,
                     pfw_group *group, unsigned sketch_shift);

#endif
