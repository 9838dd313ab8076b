#include "index/store/reader_pool.h"

pfw_store_reader *pfw_reader_pool_take(pfw_reader_pool *pool, const pfw_stamp *folder)
{
    if (!pool)
        return NULL;
    pfw_store_reader *reader = NULL;
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; !reader && i < PFW_POOLED_READERS; i++) {
        if (memcmp(&pool->idle[i].folder, folder, sizeof *folder) == 0) {
            reader = pool->idle[i].reader;
            pool->idle[i].reader = NULL;
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return reader;
}

void pfw_reader_pool_put(pfw_reader_pool *pool, const pfw_stamp *folder, pfw_store_reader *reader)
{
    if (pool && reader) {
        pthread_mutex_lock(&pool->lock);
        size_t place = pool->next++ % PFW_POOLED_READERS;
        pfw_store_reader *oldest = pool->idle[place].reader;
        pool->idle[place].reader = reader;
        pool->idle[place].folder = *folder;
        reader = oldest;
        pthread_mutex_unlock(&pool->lock);
    }
    pfw_store_reader_close(reader);
}

void pfw_reader_pool_free(pfw_reader_pool *pool)
{
    for (size_t i = 0; i < PFW_POOLED_READERS; i++)
        pfw_store_reader_close(pool->idle[i].reader);
    pthread_mutex_destroy(&pool->lock);
}
