/* internal.h - what the files behind stores.h share. Private to this folder. */
#ifndef PFW_INDEX_STORE_INTERNAL_H
#define PFW_INDEX_STORE_INTERNAL_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "index/store/stores.h"

struct pfw_store {
    pfw_stores *owner;
    pfw_store_place place;
    size_t holders;
    bool is_open;
    atomic_bool is_used;
    pfw_store_reader *reader; /* NULL if there is no store yet */
    pfw_stamp opened;         /* the reader's folder, just before it was opened */
    bool is_reusable;         /* that stamp is old enough to show any later change */
    atomic_bool suspect;
    atomic_bool exposes; /* it has an entry for a file that some of its readers cannot open */
    uint64_t bytes;

    pthread_mutex_t writing;
    pfw_builder *builder;
    bool unwritable, was_written;
    pfw_audience audience; /* of the files that it was found fit for */
    /* Entries with a new stamp, as for pfw_keep_entry. They wait for the end, so
     * that a slow reader does not hold the lock. */
    pfw_map restamped;

    pfw_access_check access;
};

struct pfw_stores {
    pfw_stores_options options;
    pthread_mutex_t lock;
    pfw_map stores;                /* by folder */
    pfw_map roots;                 /* by the path as given */
    pfw_buf idle;                  /* of pfw_store *: open and not held, oldest first */
    atomic_uint builders;          /* that hold a lock, or wait for one */
    _Atomic uint64_t cached_bytes; /* that this scan has added to the cache */
    atomic_bool too_large;
    pthread_mutex_t result_lock;
    pfw_stores_result result;
    pfw_map has_old_store; /* of bool, by directory */
};

void pfw_stores_note_failure(pfw_stores *stores, const pfw_error *cause);

/* Whether a store's folder holds a database. */
bool pfw_store_exists(const char *folder, struct stat *info);

/* Under store->writing. Ends the writing if st is a failure, and returns whether it goes on. */
bool pfw_store_check_writing(pfw_store *store, pfw_status st, const pfw_error *cause);

/* These four need the lock of the stores. A store that is held is open. */
pfw_store *pfw_store_at(pfw_stores *stores,
                        const pfw_store_place *place); /* NULL if out of memory */
void pfw_store_hold(pfw_store *store);
void pfw_store_let_go(pfw_store *store);
void pfw_store_close(pfw_store *store, bool commit);

/* Whether a store that is held has a key with this prefix. */
bool pfw_store_has_prefix(const pfw_store *store, pfw_text prefix);

/* roots.c */

/* Sets the handle's store, key and may_add. False if the file can have no such store. */
bool pfw_hold_store_of(pfw_stores *stores, const pfw_file *file, pfw_store_kind kind,
                       pfw_entry_handle *handle);

/* Narrows the store's permissions to the file's. False if that is not in our power. *is_public says
 * that the file itself is known to let everyone read it, and is set to whether it does. */
bool pfw_restrict_store(pfw_store *store, const pfw_file *file, bool *is_public);

/* old_stores.c: shuts out of them whoever cannot open the file. */
void pfw_restrict_old_stores(pfw_stores *stores, const pfw_file *file);

/* uncommitted.c: adds the store's place, what was found wrong with it, and any uncommitted
 * segments.
 */
void pfw_store_describe_uncommitted(pfw_store *store, pfw_buf *out);

#endif
