/*
 * folder.h - a store's place on disk.
 *
 *   HOME/.dftindex/pfw-v1/lock   held by the one writer
 *                        /db/    RocksDB
 *                        /tmp/   the writer's unfinished files
 *                        /staged/ID/   tables that a rank has written for another to ingest
 *
 * Other tools keep their stores directly in .dftindex, and nothing here touches those.
 */
#ifndef PFW_INDEX_FOLDER_H
#define PFW_INDEX_FOLDER_H

#include <limits.h>

#include "base/threads.h"
#include "index/entry.h"

#define PFW_QUOTE_(x) #x
#define PFW_QUOTE(x) PFW_QUOTE_(x)
#define PFW_INDEX_FOLDER ".dftindex"
#define PFW_STORE_PREFIX "pfw-v"
#define PFW_STORE_FOLDER PFW_INDEX_FOLDER "/" PFW_STORE_PREFIX PFW_QUOTE(PFW_INDEX_VERSION)

typedef struct {
    const char *home;
    char folder[PATH_MAX], db[PATH_MAX];
    char blob_table[PATH_MAX], entry_table[PATH_MAX];             /* of a builder */
    char copy[PATH_MAX], copy_table[PATH_MAX], discard[PATH_MAX]; /* while tidying */
} pfw_store_paths;

/* False if one would be too long. */
bool pfw_store_paths_of(const char *home, pfw_store_paths *paths);

/* Creates a store's folder and takes its lock, waiting only if stop is not NULL;
 * otherwise a busy lock fails with EWOULDBLOCK.
 * Then clears away what a killed writer or an older release left. */
pfw_status pfw_folder_lock(const char *folder, const pfw_stop *stop, int *lock, pfw_error *err);
void pfw_folder_unlock(const char *folder, int lock);
bool pfw_folder_is_locked(const char *folder);
bool pfw_folder_is_wanted(const char *folder); /* whether someone waits for its lock */

/* The folder of staged tables with an id, and one of those tables. False if it is too long. */
bool pfw_staged_folder(const char *home, uint64_t id, char path[PATH_MAX]);
bool pfw_staged_table(const char *home, uint64_t id, uint64_t number, char path[PATH_MAX]);
void pfw_remove_staged(const char *home, uint64_t id);

/* Removes a file or a tree, without following links. Returns 0 or an errno value. */
int pfw_remove_tree(const char *path);

/* The bytes in a directory's files, and how many are RocksDB tables. */
uint64_t pfw_folder_size(const char *directory, size_t *tables);

/* Removes the stores of every version from home's index folder. */
pfw_status pfw_folder_drop(const char *home, bool *found, pfw_error *err);

#endif
