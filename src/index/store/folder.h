/*
 * folder.h - a store's folder on disk, and who may enter it.
 *
 *   HOME/.dftindex/pfw-v4/lock, writer   held by the one writer; see lock.h
 *                        /db/            RocksDB, and the segments
 *                        /tmp-ID/        the writer's unfinished files
 *                        /uncommitted/ID/ segments that a rank has written for another to commit
 *
 * Other tools keep their stores directly in .dftindex, and nothing here touches those. In the
 * cache, a run's own folder takes the place of .dftindex.
 *
 * The permissions of the store's folder decide who can read it. All that is inside copies them.
 */
#ifndef PFW_INDEX_STORE_FOLDER_H
#define PFW_INDEX_STORE_FOLDER_H

#include <errno.h>
#include <limits.h>

#include "base/access.h"
#include "base/threads.h"
#include "index/store/entry.h"

#define PFW_QUOTE_(x) #x
#define PFW_QUOTE(x) PFW_QUOTE_(x)
#define PFW_INDEX_FOLDER ".dftindex"
#define PFW_STORE_PREFIX "pfw-v"
#define PFW_STORE_NAME PFW_STORE_PREFIX PFW_QUOTE(PFW_INDEX_VERSION)
#define PFW_STORE_FOLDER PFW_INDEX_FOLDER "/" PFW_STORE_NAME

typedef struct {
    const char *home;   /* the real path of the directory that keys start from */
    const char *folder; /* the store's own */
    bool is_cache;
} pfw_store_place;

/* Whether home has a store of this version or an older one. */
bool pfw_folder_exists_in(const char *home);

/* Whether this process may change a store, or replace an older one by it. */
bool pfw_folder_is_writable(const pfw_store_place *place);

/* Creates the folder if it is missing, with the permissions of its home narrowed to an audience. */
pfw_status pfw_folder_create(const pfw_store_place *place, pfw_audience audience, pfw_error *err);

/* Sets up the check of those to whom a store may show a file. */
void pfw_folder_begin_check(const pfw_store_place *place, pfw_access_check *check);

/* Shuts out of a store whoever is outside an audience. False if some may still enter. */
bool pfw_folder_restrict(const pfw_store_place *place, pfw_audience audience);

#define pfw_fail_too_open(err, folder)                                                             \
    pfw_fail_os(err, EPERM,                                                                        \
                "%s is another user's, and more users can read it than the traces; "               \
                "`pfw index --drop` removes it",                                                   \
                folder)

/* Whether home has a store of version 1 that others may enter. Those ignored their traces' modes.
 */
bool pfw_old_store_in(const char *home, char folder[PATH_MAX]);

/* Whether the folder, being ours, lets fewer in than a new one for that audience would. */
bool pfw_folder_can_widen(const pfw_store_place *place, pfw_audience audience);
void pfw_folder_widen(const pfw_store_place *place, pfw_audience audience);

/* Gives a file or a tree inside the store the store's permissions, as far as it is ours. */
void pfw_folder_share(const pfw_store_place *place, const char *path);

/* Creates a directory inside the store, with those permissions. Returns 0 or an errno value. */
int pfw_folder_make_directory(const pfw_store_place *place, const char *path);

/* The folder of uncommitted segments with an id. False if it is too long. */
bool pfw_uncommitted_folder(const char *folder, uint64_t id, char path[PATH_MAX]);
void pfw_remove_uncommitted(const char *folder, uint64_t id);

/* For the writer: removes what killed writers and older releases left. */
void pfw_folder_clear_leftovers(const char *folder);

/* Removes the stores of every version from an index folder. Returns 0 or an errno value. */
int pfw_remove_stores(const char *index_folder, bool *found);

/* Removes a file or a tree, without following links. Returns 0 or an errno value. */
int pfw_remove_tree(const char *path);

/* The bytes in the files of a tree. Adds its SST files and segments to *data_files, if not NULL. */
uint64_t pfw_folder_size(const char *directory, size_t *data_files);

#endif
