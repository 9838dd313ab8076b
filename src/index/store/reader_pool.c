#include "index/store/reader_pool.h"

pfw_db *pfw_reader_pool_take(pfw_reader_pool *pool, const pfw_stamp *folder)
{
    if (!pool)
        return NULL;
    pfw_db *db = NULL;
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; !db && i < PFW_POOLED_READERS; i++) {
        if (memcmp(&pool->idle[i].folder, folder, sizeof *folder) == 0) {
            db = pool->idle[i].db;
            pool->idle[i].db = NULL;
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return db;
}

void pfw_reader_pool_put(pfw_reader_pool *pool, const pfw_stamp *folder, pfw_db *db)
{
    if (pool && db) {
        pthread_mutex_lock(&pool->lock);
        size_t place = pool->next++ % PFW_POOLED_READERS;
        pfw_db *oldest = pool->idle[place].db;
        pool->idle[place].db = db;
        pool->idle[place].folder = *folder;
        db = oldest;
        pthread_mutex_unlock(&pool->lock);
    }
    pfw_db_close(db);
}

void pfw_reader_pool_free(pfw_reader_pool *pool)
{
    for (size_t i = 0; i < PFW_POOLED_READERS; i++)
        pfw_db_close(pool->idle[i].db);
    pthread_mutex_destroy(&pool->lock);
}
