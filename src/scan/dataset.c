#include "scan/dataset.h"

#include <stdlib.h>

#include "base/hash.h"

pfw_dataset *pfw_dataset_new(void)
{
    pfw_dataset *dataset = malloc(sizeof *dataset);
    if (dataset)
        *dataset = (pfw_dataset){.holders = 1,
                                 .readers.lock = PTHREAD_MUTEX_INITIALIZER,
                                 .lock = PTHREAD_MUTEX_INITIALIZER};
    return dataset;
}

pfw_dataset *pfw_dataset_hold(pfw_dataset *dataset)
{
    dataset->holders++;
    dataset->keeps = true;
    return dataset;
}

void pfw_dataset_release(pfw_dataset *dataset)
{
    if (!dataset || --dataset->holders)
        return;
    for (size_t i = 0; i < dataset->contexts.count; i++)
        pfw_context_free(*PFW_VALUE(dataset->contexts.entries[i], pfw_context *));
    pfw_map_free(&dataset->contexts);
    pfw_reader_pool_free(&dataset->readers);
    pfw_file_list_free(&dataset->list);
    pthread_mutex_destroy(&dataset->lock);
    free(dataset);
}

/* False if a file is unreadable, or so new that a further change might not show in its stamp. */
static bool fingerprint_of(pfw_context_key key, uint64_t *hash)
{
    *hash = (uint64_t)key.needs << 1 | key.is_set;
    for (const pfw_input *input = key.inputs; input < key.inputs + key.count; input++) {
        const pfw_file *file = input->file;
        if (file->os_errno || file->quiet_errno || pfw_stamp_is_recent(&file->stamp))
            return false;
        *hash = pfw_hash((pfw_text){(const char *)&file->stamp, sizeof file->stamp}, *hash);
    }
    return true;
}

pfw_context *pfw_dataset_find_context(pfw_dataset *dataset, pfw_context_key key)
{
    uint64_t hash;
    if (!dataset->keeps || !fingerprint_of(key, &hash))
        return NULL;
    pthread_mutex_lock(&dataset->lock);
    const pfw_entry *entry =
        pfw_map_find(&dataset->contexts, (pfw_text){(char *)&hash, sizeof hash});
    pfw_context *context = entry ? *PFW_VALUE(entry, pfw_context *) : NULL;
    pthread_mutex_unlock(&dataset->lock);
    return context;
}

bool pfw_dataset_keep_context(pfw_dataset *dataset, pfw_context_key key, pfw_context *context)
{
    uint64_t hash;
    if (!dataset->keeps || !fingerprint_of(key, &hash))
        return false;
    pthread_mutex_lock(&dataset->lock);
    const pfw_entry *entry = pfw_map_put(&dataset->contexts, (pfw_text){(char *)&hash, sizeof hash},
                                         sizeof(pfw_context *));
    bool is_first = entry && !*PFW_VALUE(entry, pfw_context *);
    if (is_first)
        *PFW_VALUE(entry, pfw_context *) = context;
    pthread_mutex_unlock(&dataset->lock);
    return is_first;
}
