/*
 * dataset.h - what outlives a call: the files that were found, open stores, and contexts.
 *
 * A pfw_trace and its clones share one, and each makes its own calls on its own thread. Only a
 * dataset that has been cloned keeps contexts, since one call would gain nothing from
 * the memory that they take.
 */
#ifndef PFW_SCAN_DATASET_H
#define PFW_SCAN_DATASET_H

#include <stdatomic.h>

#include "base/map.h"
#include "event/context.h"
#include "index/store/stores.h"
#include "input/pipe.h"

typedef struct {
    pfw_file_list list; /* never changes once it is filled */
    atomic_size_t holders;
    atomic_bool keeps;
    pfw_reader_pool readers;
    pthread_mutex_t lock;
    pfw_map contexts; /* of pfw_context *, by fingerprint */
} pfw_dataset;

pfw_dataset *pfw_dataset_new(void); /* NULL if out of memory */
pfw_dataset *pfw_dataset_hold(pfw_dataset *dataset);
void pfw_dataset_release(pfw_dataset *dataset); /* accepts NULL */

/* What a complete context was made from. */
typedef struct {
    const pfw_input *inputs;
    size_t count;
    unsigned needs;
    bool is_set; /* made by pfw_context_absorb */
} pfw_context_key;

/* NULL unless one was kept, and none of the files has changed since. */
pfw_context *pfw_dataset_find_context(pfw_dataset *dataset, pfw_context_key key);

/* Returns whether it took the context over. */
bool pfw_dataset_keep_context(pfw_dataset *dataset, pfw_context_key key, pfw_context *context);

#endif
