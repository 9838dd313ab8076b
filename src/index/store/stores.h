/*
 * stores.h - the stores that one scan uses: which serves each file, and whether
 * its entry is fresh. Threads may share all of it.
 *
 * A file is served by a .dftindex if there is one, and else by the user's cache.
 * Nothing here fails a scan. What cannot be read from the index is read from
 * the text, and the first failure to write is kept for the end.
 */
#ifndef PFW_INDEX_STORE_STORES_H
#define PFW_INDEX_STORE_STORES_H

#include "index/store/builder.h"
#include "index/store/cache.h"
#include "index/store/reader_pool.h"

typedef struct pfw_stores pfw_stores;
typedef struct pfw_store pfw_store;

typedef struct {
    const char *index_dir;    /* may be NULL */
    const pfw_cache *cache;   /* NULL to use .dftindex alone, and create it if it is missing */
    uint64_t estimate;        /* of the index of all the call's files; see pfw_cache_estimate */
    pfw_reader_pool *readers; /* may be NULL */
    pfw_waiting waiting;
    bool writes;
    bool insists; /* waits for other writers, and compacts every store that it meets */
    /* If not NULL, no store is locked or changed. New segments stay uncommitted, and are listed
     * here.
     */
    pfw_buf *uncommitted;
} pfw_stores_options;

pfw_stores *pfw_stores_new(const pfw_stores_options *options); /* NULL if out of memory */

/* How many directories' stores may be in use at once, given the limit on open files. */
size_t pfw_stores_at_once(void);

typedef struct {
    pfw_error write_error; /* its code is PFW_OK if there was none */
    bool too_large;        /* for the cache */
    size_t damaged_stores, stores;
    uint64_t dropped_entries, bytes;
    char first_folder[PATH_MAX], first_damaged[PATH_MAX];
    char exposing[PATH_MAX]; /* a store that shows a trace to more users than the trace does */
} pfw_stores_result;

/* Commits what was added, if asked to, and frees all. No file may still hold a store. */
void pfw_stores_close(pfw_stores *stores, bool commit, pfw_stores_result *result);

/* Commits the segments of any number of scans, given their descriptions one after another. It
 * replaces the result, but for what that says of failures. */
pfw_status pfw_stores_commit(const pfw_stores_options *options, pfw_text uncommitted,
                             pfw_stores_result *result, pfw_error *err);

/* Removes what is left of uncommitted segments. */
void pfw_stores_discard(pfw_text uncommitted);

typedef enum {
    PFW_ENTRY_UNUSED, /* the index is off, or the file is a pipe */
    PFW_ENTRY_MISSING,
    PFW_ENTRY_STALE,
    PFW_ENTRY_FRESH
} pfw_entry_state;

/* One file's hold on its store. A zeroed one may be released. */
typedef struct {
    pfw_store *store;
    pfw_buf key;
    pfw_entry_state state;
    bool may_add;          /* an entry for the file to this store */
    bool is_public;        /* as an entry is to say */
    pfw_index_entry entry; /* if it is fresh */
} pfw_entry_handle;

typedef enum { PFW_IN_DFTINDEX, PFW_IN_CACHE, PFW_STORE_KINDS } pfw_store_kind;

/* For one thread that looks up many files of a folder in their order: it reads on in the catalogue
 * instead of searching it for each. Starts zeroed. */
typedef struct {
    pfw_store *stores[PFW_STORE_KINDS];
    pfw_db_cursor *cursors[PFW_STORE_KINDS];
} pfw_lookups;

void pfw_lookups_end(pfw_lookups *lookups);

/* A file that this process cannot open gets no store. lookups may be NULL. */
void pfw_stores_look_up(pfw_stores *stores, const pfw_file *file, pfw_lookups *lookups,
                        pfw_entry_handle *handle);
void pfw_entry_handle_release(pfw_entry_handle *handle);

/* Sets the opening of a file that has not changed since it was indexed. */
void pfw_stores_recall(pfw_stores *stores, pfw_file *file, pfw_lookups *lookups);

/* These read from a fresh entry's store, as the functions of pfw_segments and pfw_store_reader do.
 * A failure makes the store suspect. */
bool pfw_entry_handle_get(const pfw_entry_handle *handle, const pfw_blob *blob, pfw_buf *out);
pfw_shape_table *pfw_entry_handle_table(const pfw_entry_handle *handle);

/* Appends a chunk, of which only the head and the pages with a bit in `wanted` are read. */
bool pfw_entry_handle_get_pages(const pfw_entry_handle *handle, const pfw_stored_chunk *chunk,
                                pfw_page_set wanted, pfw_buf *out);

/* As pfw_builder_share_shapes. If the store is not being written, nothing is shared. */
uint64_t pfw_store_share_shapes(pfw_store *store, pfw_text strings, uint32_t *numbers);

/* Each returns false if the store is not being written, or no longer. */
bool pfw_store_begin_writing(pfw_store *store);
bool pfw_store_add_blob(pfw_store *store, pfw_text data, pfw_blob *blob);
bool pfw_store_add_entry(pfw_store *store, pfw_text key, const pfw_index_entry *entry);

/* Stops writing each store for which another writer waits. A scan that is paused
 * must call this now and then, since its own consumer may be the one who waits. */
void pfw_stores_give_way(pfw_stores *stores);

/* The real path of the directory that holds a store's .dftindex; NULL for the cache or no store. */
const char *pfw_store_home(const pfw_store *store);

/* Whether a .dftindex further up serves a directory, and if so its home. */
bool pfw_find_store_above(const char *directory, char home[PATH_MAX]);

/* The directory that holds .dftindex, for a directory that may be that folder itself. */
pfw_text pfw_home_of(const char *directory);

#endif
