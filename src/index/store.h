/* store.h - what the files behind stores.h share. Private to this folder. */
#ifndef PFW_INDEX_STORE_H
#define PFW_INDEX_STORE_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "index/stores.h"

struct pfw_store {
    pfw_stores *owner;
    const char *home; /* a real path */
    size_t holders;
    bool is_open, is_used;
    pfw_db *reader; /* NULL if there is no store yet */
    ino_t inode;    /* of the reader's folder */
    atomic_bool suspect;
    uint64_t bytes;

    pthread_mutex_t writing;
    pfw_builder *builder;
    bool unwritable;
    /* Entries with a new stamp, as for pfw_keep_entry. They wait for the end, so
     * that a slow reader does not hold the lock. */
    pfw_map restamped;
};

struct pfw_stores {
    pfw_stores_options options;
    pthread_mutex_t lock;
    pfw_map stores;       /* by home */
    pfw_map roots;        /* by the path as given */
    pfw_buf idle;         /* of pfw_store *: open and not held, oldest first */
    atomic_uint builders; /* that hold a lock, or wait for one */
    pthread_mutex_t result_lock;
    pfw_stores_result result;
};

void pfw_stores_note_failure(pfw_stores *stores, const pfw_error *cause);
bool pfw_store_exists(const char *home, struct stat *info);

/* Under store->writing. Ends the writing if st is a failure, and returns whether it goes on. */
bool pfw_store_check_writing(pfw_store *store, pfw_status st, const pfw_error *cause);

/* These four need the lock of the stores. A store that is held is open. */
pfw_store *pfw_store_at(pfw_stores *stores, const char *home); /* NULL if out of memory */
void pfw_store_hold(pfw_store *store);
void pfw_store_let_go(pfw_store *store);
void pfw_store_close(pfw_store *store, bool commit);

/* roots.c: sets the holding's store and key, unless the file can have no store. */
void pfw_hold_store_of(pfw_stores *stores, const pfw_file *file, pfw_holding *holding);

/* staged.c: adds the store's home, whether it is suspect, and what any builder staged. */
void pfw_store_describe_staged(pfw_store *store, pfw_buf *out);

#endif
