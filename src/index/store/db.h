/*
 * db.h - the little of RocksDB that the index uses.
 *
 * Data enters only by ingesting table files. That is atomic, needs no log, and
 * starts no background work, which would hang in a forked process.
 *
 * Keys:  'F' path from the store's home    a file's entry
 *        'T' build                         the table of that build's shapes
 */
#ifndef PFW_INDEX_STORE_DB_H
#define PFW_INDEX_STORE_DB_H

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

/* Visits keys that start with prefix, in order, while visit returns true.
 * Returns false if the store could not be read. */
bool pfw_db_each(pfw_db *db, pfw_text prefix,
                 bool (*visit)(void *state, pfw_text key, pfw_text value), void *state);

/* Moves a table file into the store: all of it or nothing. */
pfw_status pfw_db_ingest(pfw_db *db, const char *path, pfw_error *err);

/* A table file under construction, which only its owner can read. Keys go in in ascending order. */
typedef struct pfw_sst pfw_sst;

pfw_status pfw_sst_create(const char *path, pfw_sst **out, pfw_error *err);
/* A value with NULL data deletes the key. */
pfw_status pfw_sst_put(pfw_sst *table, pfw_text key, pfw_text value, pfw_error *err);
pfw_status pfw_sst_finish(pfw_sst *table, pfw_error *err);
void pfw_sst_free(pfw_sst *table);

#endif
