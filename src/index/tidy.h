/* tidy.h - keeping a store small and sound. Only its writer does this. */
#ifndef PFW_INDEX_TIDY_H
#define PFW_INDEX_TIDY_H

#include "base/map.h"
#include "index/db.h"
#include "index/folder.h"

/* Copies an entry into a map of keys to pfw_text; NULL data stands for a deletion. */
bool pfw_keep_entry(pfw_map *entries, pfw_text key, pfw_text value);

/* Writes such a map, which is not empty, as a table file. */
pfw_status pfw_write_entries(pfw_map *entries, const char *path, pfw_error *err);

/* Drops the entries of files that are gone, and adds their number to *dropped.
 * If the store is suspect, also those that cannot be read whole. It may close
 * *db and open it again, or leave it NULL. */
pfw_status pfw_tidy(const pfw_store_paths *paths, pfw_db **db, bool suspect, uint64_t *dropped,
                    pfw_error *err);

#endif
