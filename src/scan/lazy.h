/* lazy.h - a context that the first thread to need it makes, while the others wait. */
#ifndef PFW_SCAN_LAZY_H
#define PFW_SCAN_LAZY_H

#include "scan/dataset.h"

typedef struct {
    pthread_mutex_t lock; /* is not held while the context is made */
    pthread_cond_t made;
    bool is_claimed;
    pfw_context *context;
    bool is_borrowed; /* from the dataset */
} pfw_lazy_context;

#define PFW_LAZY_INIT                                                                              \
    ((pfw_lazy_context){.lock = PTHREAD_MUTEX_INITIALIZER, .made = PTHREAD_COND_INITIALIZER})

/* The context of these inputs, if another thread or an earlier call has made it. After NULL the
 * caller must make it, and call pfw_lazy_settle. */
pfw_context *pfw_lazy_claim(pfw_lazy_context *lazy, pfw_dataset *dataset, pfw_context_key key);

/* Takes over the context, and returns it. After NULL the next thread tries. */
pfw_context *pfw_lazy_settle(pfw_lazy_context *lazy, pfw_dataset *dataset, pfw_context_key key,
                             pfw_context *context);
void pfw_lazy_free(pfw_lazy_context *lazy);

#endif
