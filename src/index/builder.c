#include "index/builder.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "index/tidy.h"

/* What a killed build loses at most, and the size of a table file. */
enum { BATCH_BYTES = 256 << 20 };

struct pfw_builder {
    pfw_store_paths paths;
    int lock; /* -1 if it stages */
    uint64_t staged_tables;
    pfw_db *db; /* opened by a commit */
    pfw_blob_id next;
    pfw_sst *blobs;
    size_t batch_bytes;
    pfw_map entries; /* each key to the pfw_text of its entry */
};

pfw_status pfw_builder_new(const char *home, const pfw_stop *stop, pfw_builder **out,
                           pfw_error *err)
{
    *out = NULL;
    pfw_builder *builder = calloc(1, sizeof *builder);
    if (!builder)
        return pfw_fail_memory(err);
    pfw_status st = pfw_store_paths_of(home, &builder->paths)
                        ? pfw_folder_lock(builder->paths.folder, stop, &builder->lock, err)
                        : pfw_fail_os(err, ENAMETOOLONG, "cannot write in %s", home);
    if (st != PFW_OK) {
        free(builder);
        return st;
    }
    builder->next.build = pfw_unique_id();
    *out = builder;
    return PFW_OK;
}

pfw_status pfw_builder_new_staged(const char *home, pfw_builder **out, pfw_error *err)
{
    pfw_builder *builder = *out = calloc(1, sizeof *builder);
    if (!builder)
        return pfw_fail_memory(err);
    builder->paths.home = home;
    builder->lock = -1;
    builder->next.build = pfw_unique_id();
    return PFW_OK;
}

void pfw_builder_free(pfw_builder *builder)
{
    if (!builder)
        return;
    pfw_sst_free(builder->blobs);
    pfw_db_close(builder->db);
    if (builder->lock >= 0)
        pfw_folder_unlock(builder->paths.folder, builder->lock);
    if (builder->staged_tables)
        pfw_remove_staged(builder->paths.home, builder->next.build);
    pfw_map_free(&builder->entries);

    free(builder);
}

/* No other writer is at work, so a store that cannot be read is beyond use. */
static pfw_status open_for_writing(pfw_builder *b, pfw_error *err)
{
    if (b->db)
        return PFW_OK;
    pfw_db *reader;
    pfw_error cause;
    bool unreadable = pfw_db_open(b->paths.db, false, &reader, &cause) == PFW_EIO;
    pfw_db_close(reader);
    if (unreadable && cause.os_errno)
        return pfw_fail_as(err, &cause);
    int failure = unreadable ? pfw_remove_tree(b->paths.db) : 0;
    if (failure)
        return pfw_fail_os(err, failure, "cannot replace the damaged store %s", b->paths.db);
    return pfw_db_open(b->paths.db, true, &b->db, err);
}

static pfw_status ingest(pfw_builder *b, const char *const *tables, size_t count, pfw_error *err)
{
    PFW_TRY(open_for_writing(b, err));
    if (pfw_db_ingest(b->db, tables, count, err) != PFW_OK) {
        /* Ingesting reads the tables that overlap, and fails if those are damaged. */
        uint64_t dropped = 0;
        PFW_TRY(pfw_tidy(&b->paths, &b->db, true, &dropped, err));
        PFW_TRY(open_for_writing(b, err));
        /* The first attempt may have spoilt the tables, so its error is the one to tell. */
        PFW_TRY(pfw_db_ingest(b->db, tables, count, NULL));
    }
    /* A leftover name would be a link to a live table, which the next batch would overwrite. */
    for (size_t i = 0; i < count; i++) {
        int failure = pfw_remove_tree(tables[i]);
        if (failure)
            return pfw_fail_os(err, failure, "cannot remove %s", tables[i]);
    }
    return PFW_OK;
}

static pfw_status end_blobs(pfw_builder *b, pfw_error *err)
{
    if (b->blobs)
        PFW_TRY(pfw_sst_finish(b->blobs, err));
    pfw_sst_free(b->blobs);
    b->blobs = NULL;
    b->batch_bytes = 0;
    return PFW_OK;
}

static pfw_status commit(pfw_builder *b, pfw_error *err)
{
    const char *tables[2];
    size_t count = 0;
    if (b->blobs)
        tables[count++] = b->paths.blob_table;
    PFW_TRY(end_blobs(b, err));
    if (b->entries.count) {
        PFW_TRY(pfw_write_entries(&b->entries, b->paths.entry_table, err));
        pfw_map_free(&b->entries);
        tables[count++] = b->paths.entry_table;
    }
    return count ? ingest(b, tables, count, err) : PFW_OK;
}

static pfw_status begin_blobs(pfw_builder *b, pfw_error *err)
{
    if (b->lock < 0) {
        char folder[PATH_MAX];
        const char *home = b->paths.home;
        if (!pfw_staged_folder(home, b->next.build, folder) ||
            !pfw_staged_table(home, b->next.build, b->staged_tables++, b->paths.blob_table))
            return pfw_fail_os(err, ENAMETOOLONG, "cannot write in %s", home);
        PFW_TRY(pfw_make_directories(folder, err));
    }
    return pfw_sst_create(b->paths.blob_table, &b->blobs, err);
}

pfw_status pfw_builder_add_blob(pfw_builder *b, pfw_text data, pfw_blob_id *id, pfw_error *err)
{
    if (b->batch_bytes > BATCH_BYTES) {
        PFW_TRY(b->lock < 0 ? end_blobs(b, err) : commit(b, err));
        pfw_db_close(b->db); /* a child that is forked while it is open could never open it */
        b->db = NULL;
    }
    if (!b->blobs)
        PFW_TRY(begin_blobs(b, err));
    char room[PFW_BLOB_KEY_BYTES];
    *id = b->next;
    b->next.sequence++;
    b->batch_bytes += data.size;
    return pfw_sst_put(b->blobs, pfw_blob_key(*id, room), data, err);
}

pfw_status pfw_builder_add_entry(pfw_builder *b, pfw_text key, pfw_text entry, pfw_error *err)
{
    b->batch_bytes += entry.size;
    return pfw_keep_entry(&b->entries, key, entry) ? PFW_OK : pfw_fail_memory(err);
}

pfw_status pfw_builder_finish(pfw_builder *b, bool suspect, uint64_t *dropped, pfw_error *err)
{
    PFW_TRY(commit(b, err));
    /* With nothing added, a look is enough, and leaves the store's files as they are. */
    if (!b->db && pfw_db_open(b->paths.db, false, &b->db, NULL) != PFW_OK)
        return PFW_OK;
    return pfw_tidy(&b->paths, &b->db, suspect, dropped, err);
}

pfw_status pfw_builder_hand_over(pfw_builder *b, pfw_buf *out, pfw_error *err)
{
    PFW_TRY(end_blobs(b, err));
    pfw_put_varint(out, b->next.build);
    pfw_put_varint(out, b->staged_tables);
    for (size_t i = 0; i < b->entries.count; i++) {
        pfw_put_text(out, b->entries.entries[i]->key);
        pfw_put_text(out, *PFW_VALUE(b->entries.entries[i], pfw_text));
    }
    PFW_TRY(pfw_buf_check(out, err));
    b->staged_tables = 0;
    return PFW_OK;
}

pfw_status pfw_builder_adopt(pfw_builder *b, pfw_text description, pfw_error *err)
{
    pfw_cursor in = pfw_cursor_on(description);
    uint64_t id = pfw_get_varint(&in), tables = pfw_get_varint(&in);
    for (uint64_t i = 0; i < tables; i++) {
        char table[PATH_MAX];
        if (!pfw_staged_table(b->paths.home, id, i, table) || access(table, R_OK) != 0)
            return pfw_fail_os(err, errno,
                               "the index in %s must be on a file system that all ranks share",
                               b->paths.home);
        PFW_TRY(ingest(b, (const char *[]){table}, 1, err));
    }
    while (pfw_cursor_left(&in)) {
        pfw_text key = pfw_get_text(&in);
        PFW_TRY(pfw_builder_add_entry(b, key, pfw_get_text(&in), err));
    }
    return PFW_OK;
}
