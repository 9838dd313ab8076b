/*
 * db.h - the little of RocksDB that the index uses.
 *
 * A writer logs one batch and reopens the store, which turns the log into an SST file. Do not
 * flush: its background thread hangs after a fork. Do not ingest SST files: after a read error
 * there, RocksDB 7 aborts, or records wrong bounds for the file.
 *
 * Keys:  'F' path from the store's home    a file's entry
 *        'T' build                         the table of that build's shapes
 */
#ifndef PFW_INDEX_STORE_DB_H
#define PFW_INDEX_STORE_DB_H

#include "base/map.h"
#include "index/store/entry.h"

typedef struct pfw_db pfw_db;

/* A reader takes no lock and changes nothing. It sees the store as it was when opened, or fails
 * once that is replaced. A writer creates it if need be. A failure that says nothing about the
 * store, such as a lack of descriptors, has os_errno set. */
pfw_status pfw_db_open(const char *path, bool writable, pfw_db **out, pfw_error *err);
void pfw_db_close(pfw_db *db);

/* A value whose checksum was verified. A zeroed one may be released. */
typedef struct {
    pfw_text data;
    void *pin;
} pfw_db_value;

/* PFW_ENOTFOUND if there is none. Threads may call this side by side. */
pfw_status pfw_db_get(pfw_db *db, pfw_text key, pfw_db_value *value);
void pfw_db_value_release(pfw_db_value *value);

/* For one thread that gets many keys, mostly in ascending order. That reads each block once. */
typedef struct pfw_db_cursor pfw_db_cursor;

pfw_db_cursor *pfw_db_cursor_new(pfw_db *db);
void pfw_db_cursor_free(pfw_db_cursor *cursor); /* accepts NULL */

/* As pfw_db_get, but the value lasts until the cursor's next use. */
pfw_status pfw_db_cursor_get(pfw_db_cursor *cursor, pfw_text key, pfw_text *value);

enum { PFW_TABLE_KEY_BYTES = 9 };
pfw_text pfw_table_key(uint64_t build, char room[PFW_TABLE_KEY_BYTES]);

/* Visits keys that start with prefix, in order, while visit returns true. With no visit, it only
 * checks that they can be read. */
typedef bool pfw_db_visit(void *state, pfw_text key, pfw_text value);
pfw_status pfw_db_each(pfw_db *db, pfw_text prefix, pfw_db_visit *visit, void *state,
                       pfw_error *err);

/* Logs a map of keys to pfw_text: all of it or nothing. A value with NULL data deletes its key. */
pfw_status pfw_db_write(pfw_db *db, const pfw_map *entries, pfw_error *err);

#endif
