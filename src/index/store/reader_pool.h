/* reader_pool.h - open readers of stores that wait for the next scan. Threads may share it. */
#ifndef PFW_INDEX_STORE_READER_POOL_H
#define PFW_INDEX_STORE_READER_POOL_H

#include <pthread.h>

#include "index/store/reader.h"

enum { PFW_POOLED_READERS = 4 }; /* each holds file descriptors */

/* Starts zeroed, with the lock initialized. */
typedef struct {
    pthread_mutex_t lock;
    struct {
        pfw_store_reader *reader;
        pfw_stamp folder; /* of the database when it was opened; any commit changes it */
    } idle[PFW_POOLED_READERS];
    size_t next;
} pfw_reader_pool;

/* Hands over a reader of the database as it is now, or NULL. pool may be NULL. */
pfw_store_reader *pfw_reader_pool_take(pfw_reader_pool *pool, const pfw_stamp *folder);

/* Takes a reader back, and closes the oldest one. With a NULL pool it closes this one. */
void pfw_reader_pool_put(pfw_reader_pool *pool, const pfw_stamp *folder, pfw_store_reader *reader);
void pfw_reader_pool_free(pfw_reader_pool *pool);

#endif
