#include "index/store/db.h"

#include <errno.h>
#include <rocksdb/c.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/threads.h"

struct pfw_db {
    rocksdb_t *handle;
    rocksdb_readoptions_t *reading;
};

/* RocksDB reports a failure as a string that the caller owns. */
static pfw_status check(char *failure, pfw_error *err)
{
    if (!failure)
        return PFW_OK;
    pfw_status st = pfw_fail(err, PFW_EIO, "%s", failure);
    static const int passing[] = {EMFILE, ENFILE, ENOMEM, ESTALE};
    for (size_t i = 0; err && i < PFW_COUNT(passing); i++)
        if (strstr(failure, strerror(passing[i])))
            err->os_errno = passing[i];
    rocksdb_free(failure);
    return st;
}

static rocksdb_options_t *make_options(void)
{
    enum { OPEN_FILES = 20, HEADER_LEVEL = 5 };
    rocksdb_block_based_table_options_t *table = rocksdb_block_based_options_create();
    /* Newer formats are "corrupt" to the RocksDB of Debian 12. */
    rocksdb_block_based_options_set_format_version(table, 5);
    rocksdb_block_based_options_set_no_block_cache(table, 1);
    rocksdb_block_based_options_set_block_size(table, 8192);

    rocksdb_options_t *options = rocksdb_options_create();
    rocksdb_options_set_block_based_table_factory(options, table);
    rocksdb_block_based_options_destroy(table);
    rocksdb_options_set_compression(options, rocksdb_no_compression);
    rocksdb_options_set_disable_auto_compactions(options, 1);
    rocksdb_options_set_max_open_files(options, OPEN_FILES);
    rocksdb_options_set_table_cache_numshardbits(options, 0);
    rocksdb_options_set_max_file_opening_threads(options, 1);
    rocksdb_options_set_skip_stats_update_on_db_open(options, 1);
    rocksdb_options_set_stats_dump_period_sec(options, 0);
    rocksdb_options_set_stats_persist_period_sec(options, 0);
    rocksdb_options_set_advise_random_on_open(options, 0);
    rocksdb_options_set_info_log_level(options, HEADER_LEVEL);
    rocksdb_options_set_keep_log_file_num(options, 1);
    rocksdb_options_set_manifest_preallocation_size(options, 4096);
    rocksdb_options_set_max_total_wal_size(options, 1 << 16); /* else a log preallocates 70 MB */
    return options;
}

/* RocksDB ends the process if it cannot start a thread. It starts two for good at the first
 * open, and one more for as long as a store is open for writing. */
static atomic_bool has_pool;

static pfw_status check_threads(bool writable, pfw_error *err)
{
    if (pfw_can_start_threads((has_pool ? 0 : 2) + writable))
        return PFW_OK;
    pfw_error_set(err, PFW_EIO, 0, "RocksDB needs three more threads than `ulimit -u` allows");
    if (err)
        err->os_errno = ENOMEM;
    return PFW_EIO;
}

pfw_status pfw_db_open(const char *path, bool writable, pfw_db **out, pfw_error *err)
{
    *out = NULL;
    PFW_TRY(check_threads(writable, err));
    pfw_db *db = malloc(sizeof *db);
    if (!db)
        return pfw_fail_memory(err);
    char *failure = NULL;
    rocksdb_options_t *options = make_options();
    rocksdb_options_set_create_if_missing(options, writable);
    db->handle = writable ? rocksdb_open(options, path, &failure)
                          : rocksdb_open_for_read_only(options, path, 0, &failure);
    rocksdb_options_destroy(options);
    if (!db->handle) {
        free(db);
        return failure ? check(failure, err) : pfw_fail_memory(err); /* for the message */
    }
    has_pool = true;
    db->reading = rocksdb_readoptions_create();
    rocksdb_readoptions_set_verify_checksums(db->reading, 1);
    *out = db;
    return PFW_OK;
}

void pfw_db_close(pfw_db *db)
{
    if (!db)
        return;
    rocksdb_readoptions_destroy(db->reading);
    rocksdb_close(db->handle);
    free(db);
}

pfw_status pfw_db_get(pfw_db *db, pfw_text key, pfw_db_value *value)
{
    char *failure = NULL;
    *value = (pfw_db_value){0};
    value->pin = rocksdb_get_pinned(db->handle, db->reading, key.data, key.size, &failure);
    PFW_TRY(check(failure, NULL));
    if (!value->pin)
        return PFW_ENOTFOUND;
    value->data.data = rocksdb_pinnableslice_value(value->pin, &value->data.size);
    return PFW_OK;
}

void pfw_db_value_release(pfw_db_value *value)
{
    if (value->pin)
        rocksdb_pinnableslice_destroy(value->pin);
    *value = (pfw_db_value){0};
}

pfw_db_cursor *pfw_db_cursor_new(pfw_db *db)
{
    return (pfw_db_cursor *)rocksdb_create_iterator(db->handle, db->reading);
}

void pfw_db_cursor_free(pfw_db_cursor *cursor)
{
    if (cursor)
        rocksdb_iter_destroy((rocksdb_iterator_t *)cursor);
}

static bool is_at(const rocksdb_iterator_t *it, pfw_text key)
{
    pfw_text here = {0};
    if (rocksdb_iter_valid(it))
        here.data = rocksdb_iter_key(it, &here.size);
    return here.data && pfw_text_equal(here, key);
}

pfw_status pfw_db_cursor_get(pfw_db_cursor *cursor, pfw_text key, pfw_text *value)
{
    rocksdb_iterator_t *it = (rocksdb_iterator_t *)cursor;
    if (rocksdb_iter_valid(it))
        rocksdb_iter_next(it);
    if (!is_at(it, key))
        rocksdb_iter_seek(it, key.data, key.size);
    if (is_at(it, key)) {
        value->data = rocksdb_iter_value(it, &value->size);
        return PFW_OK;
    }
    char *failure = NULL;
    rocksdb_iter_get_error(it, &failure);
    PFW_TRY(check(failure, NULL));
    return PFW_ENOTFOUND;
}

pfw_text pfw_table_key(uint64_t build, char room[PFW_TABLE_KEY_BYTES])
{
    room[0] = 'T';
    memcpy(room + 1, &build, sizeof build);
    return (pfw_text){room, PFW_TABLE_KEY_BYTES};
}

pfw_status pfw_db_each(pfw_db *db, pfw_text prefix, pfw_db_visit *visit, void *state,
                       pfw_error *err)
{
    rocksdb_iterator_t *it = rocksdb_create_iterator(db->handle, db->reading);
    rocksdb_iter_seek(it, prefix.data, prefix.size);
    for (; rocksdb_iter_valid(it); rocksdb_iter_next(it)) {
        pfw_text key, value;
        key.data = rocksdb_iter_key(it, &key.size);
        value.data = rocksdb_iter_value(it, &value.size);
        if (key.size < prefix.size || memcmp(key.data, prefix.data, prefix.size) != 0 ||
            (visit && !visit(state, key, value)))
            break;
    }
    char *failure = NULL;
    rocksdb_iter_get_error(it, &failure);
    rocksdb_iter_destroy(it);
    return check(failure, err);
}

pfw_status pfw_db_write(pfw_db *db, const pfw_map *entries, pfw_error *err)
{
    rocksdb_writebatch_t *batch = rocksdb_writebatch_create();
    for (size_t i = 0; i < entries->count; i++) {
        pfw_text key = entries->entries[i]->key, value = *PFW_VALUE(entries->entries[i], pfw_text);
        if (value.data)
            rocksdb_writebatch_put(batch, key.data, key.size, value.data, value.size);
        else
            rocksdb_writebatch_delete(batch, key.data, key.size);
    }
    char *failure = NULL;
    rocksdb_writeoptions_t *options = rocksdb_writeoptions_create();
    rocksdb_write(db->handle, options, batch, &failure);
    rocksdb_writeoptions_destroy(options);
    rocksdb_writebatch_destroy(batch);
    return check(failure, err);
}
