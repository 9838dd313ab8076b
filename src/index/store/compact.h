/* compact.h - keeping a store small and sound. Only its writer does this. */
#ifndef PFW_INDEX_STORE_COMPACT_H
#define PFW_INDEX_STORE_COMPACT_H

#include "base/map.h"
#include "index/store/db.h"
#include "index/store/lock.h"

/* Copies an entry into a map of keys to pfw_text; NULL data stands for a deletion. */
bool pfw_keep_entry(pfw_map *entries, pfw_text key, pfw_text value);

/* The writer's hold on a store, and the files that it works with. */
typedef struct {
    const pfw_store_place *place;
    pfw_store_lock lock; /* not held by a builder that commits nothing */
    char db[PATH_MAX], temporary[PATH_MAX];
} pfw_store_writer;

/* Opens a database in the store's folder for writing, and creates it if need be. */
pfw_status pfw_open_for_writing(pfw_store_writer *writer, const char *path, pfw_db **db,
                                pfw_error *err);

/* Commits a map that pfw_keep_entry made. It reopens *db, which may be NULL after a failure. */
pfw_status pfw_commit_entries(pfw_store_writer *writer, const char *path, pfw_db **db,
                              const pfw_map *entries, pfw_error *err);

/* Moves a segment between two of the store's directories, and gives it the store's permissions. */
pfw_status pfw_move_segment(pfw_store_writer *writer, uint64_t segment, const char *from,
                            const char *to, pfw_error *err);

typedef struct {
    bool suspect; /* a reader met damage, so every blob is checked and copied */
    bool widens;  /* the store's permissions, if its files and its home now allow more */
} pfw_compact_options;

/* Drops the entries of files that are gone, and adds their number to *dropped. Those of files that
 * some readers of the store cannot open go too, with all their bytes. It may close *db and open
 * it again, or leave it NULL. */
pfw_status pfw_compact(pfw_store_writer *writer, pfw_db **db, pfw_compact_options options,
                       uint64_t *dropped, pfw_error *err);

#endif
