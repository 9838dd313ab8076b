#include "scan/lazy.h"

pfw_context *pfw_lazy_claim(pfw_lazy_context *lazy, pfw_dataset *dataset, pfw_context_key key)
{
    pthread_mutex_lock(&lazy->lock);
    while (lazy->is_claimed)
        pthread_cond_wait(&lazy->made, &lazy->lock);
    if (!lazy->context)
        lazy->is_borrowed = (lazy->context = pfw_dataset_find_context(dataset, key));
    pfw_context *context = lazy->context;
    lazy->is_claimed = !context;
    pthread_mutex_unlock(&lazy->lock);
    return context;
}

pfw_context *pfw_lazy_settle(pfw_lazy_context *lazy, pfw_dataset *dataset, pfw_context_key key,
                             pfw_context *context)
{
    pthread_mutex_lock(&lazy->lock);
    lazy->context = context;
    lazy->is_borrowed = context && pfw_dataset_keep_context(dataset, key, context);
    lazy->is_claimed = false;
    pthread_cond_broadcast(&lazy->made);
    pthread_mutex_unlock(&lazy->lock);
    return context;
}

void pfw_lazy_free(pfw_lazy_context *lazy)
{
    if (!lazy->is_borrowed)
        pfw_context_free(lazy->context);
    pthread_cond_destroy(&lazy->made);
    pthread_mutex_destroy(&lazy->lock);
}
