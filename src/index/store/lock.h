/*
 * lock.h - the right to write a store.
 *
 * It has two parts. A flock on the file `lock` settles it within a node, and at once when a
 * writer is killed. Where flock reaches no further, the file `writer` settles it between nodes:
 * creating a file is exclusive on every file system. That file is a lease. Its holder renews it
 * while it works, and checks that it still has it before each change to the store.
 */
#ifndef PFW_INDEX_STORE_LOCK_H
#define PFW_INDEX_STORE_LOCK_H

#include "index/store/folder.h"

typedef struct {
    const pfw_stop *stop;
    void (*on_wait)(void *state, const char *folder); /* after a second; may be NULL */
    void *state;
} pfw_waiting;

typedef struct {
    const char *folder; /* NULL unless it is held */
    int lock, lease;
    int64_t renewed_ms;
} pfw_store_lock;

/* Creates the store's folder for an audience if need be, and takes its lock. With no `waiting`,
 * a busy lock fails with EWOULDBLOCK. The place must outlast the lock. */
pfw_status pfw_lock_take(pfw_store_lock *lock, const pfw_store_place *place, pfw_audience audience,
                         const pfw_waiting *waiting, pfw_error *err);

/* Cheap enough for every step of a writer's work. */
void pfw_lock_renew(pfw_store_lock *lock);

/* Fails with EWOULDBLOCK if the lease ran out, and another writer took it. */
pfw_status pfw_lock_check(pfw_store_lock *lock, pfw_error *err);

void pfw_lock_release(pfw_store_lock *lock); /* accepts a zeroed one */

bool pfw_folder_is_locked(const char *folder);
bool pfw_folder_is_wanted(const char *folder); /* whether someone on this node waits for it */

/* Removes the stores of every version beside a place's folder, once no one writes it. */
pfw_status pfw_drop_stores(const pfw_store_place *place, const pfw_waiting *waiting, bool *found,
                           pfw_error *err);

#endif
