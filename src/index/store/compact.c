/*
 * compact.c - a store is never compacted in place. When much of it is dead, or it
 * has too many files, or it is damaged, what is alive is copied to a new one.
 */
#include "index/store/compact.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

enum { TABLE_BYTES = 256 << 20 };

bool pfw_keep_entry(pfw_map *entries, pfw_text key, pfw_text value)
{
    pfw_entry *slot = pfw_map_put(entries, key, sizeof(pfw_text));
    if (slot && value.data)
        *PFW_VALUE(slot, pfw_text) = pfw_arena_copy(&entries->arena, value);
    return slot && (!value.data || PFW_VALUE(slot, pfw_text)->data);
}

static int by_key(const void *a, const void *b)
{
    return pfw_text_compare((*(pfw_entry *const *)a)->key, (*(pfw_entry *const *)b)->key);
}

pfw_status pfw_write_entries(pfw_map *entries, const char *path, pfw_error *err)
{
    pfw_sst *table;
    PFW_TRY(pfw_sst_create(path, &table, err));
    qsort(entries->entries, entries->count, sizeof(pfw_entry *), by_key);
    pfw_status st = PFW_OK;
    for (size_t i = 0; i < entries->count && st == PFW_OK; i++)
        st = pfw_sst_put(table, entries->entries[i]->key, *PFW_VALUE(entries->entries[i], pfw_text),
                         err);
    if (st == PFW_OK)
        st = pfw_sst_finish(table, err);
    pfw_sst_free(table);
    return st;
}

pfw_status pfw_open_for_writing(pfw_store_writer *writer, const char *path, pfw_db **db,
                                pfw_error *err)
{
    PFW_TRY(pfw_lock_check(&writer->lock, err));
    int failure = pfw_folder_make_directory(writer->place, path);
    if (failure)
        return pfw_fail_os(err, failure, "cannot create the directory %s", path);
    pfw_status st = pfw_db_open(path, true, db, err);
    pfw_folder_share(writer->place, path);
    return st;
}

pfw_status pfw_ingest_tables(pfw_store_writer *writer, const char *path, pfw_db *db,
                             const char *const *tables, size_t count, pfw_error *err)
{
    PFW_TRY(pfw_lock_check(&writer->lock, err));
    for (size_t i = 0; i < count; i++)
        pfw_folder_share(writer->place, tables[i]);
    pfw_status st = pfw_db_ingest(db, tables, count, err);
    pfw_folder_share(writer->place, path);
    /* A leftover name would be a link to a live table, which the next batch would overwrite. */
    for (size_t i = 0; st == PFW_OK && i < count; i++) {
        int failure = pfw_remove_tree(tables[i]);
        st = failure ? pfw_fail_os(err, failure, "cannot remove %s", tables[i]) : PFW_OK;
    }
    return st;
}

typedef struct {
    pfw_store_writer *writer;
    char copy[PATH_MAX], table[PATH_MAX], discard[PATH_MAX];
    pfw_db *db;
    bool check_blobs, out_of_memory;
    bool exposed;          /* an entry was dropped since not all may see it */
    pfw_audience audience; /* of the live entries' files */
    pfw_access_check access;
    pfw_map live, dead; /* as for pfw_keep_entry */
    pfw_buf blobs;      /* of pfw_blob_id, some more than once */
    uint64_t live_bytes, gone;
} census;

/* Narrows the store's permissions to a file's. False if that cannot be done. */
static bool restrict_to(census *c, const char *path)
{
    const pfw_store_place *place = c->writer->place;
    if (place->is_cache)
        return true;
    pfw_audience own = pfw_audience_of_file(&c->access, path);
    if (!pfw_folder_restrict(place, own))
        return false;
    c->audience = pfw_audience_of_both(c->audience, own);
    return true;
}

static bool may_stay(census *c, pfw_text key)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%.*s", c->writer->place->home, (int)key.size - 1,
                 key.data + 1) >= PATH_MAX)
        return false;
    int failure = pfw_may(path, R_OK) ? 0 : errno;
    bool gone = failure == ENOENT || failure == ENOTDIR;
    bool exposed = failure ? failure == EACCES : !restrict_to(c, path);
    c->gone += gone;
    c->exposed |= exposed;
    /* A file that cannot be looked at now keeps its entry, and the store its permissions. */
    if (failure && !gone && !exposed)
        c->audience = (pfw_audience){.readers = PFW_OWNER_ONLY};
    return !gone && !exposed;
}

static bool add_blob(census *c, pfw_blob_id id)
{
    char room[PFW_BLOB_KEY_BYTES];
    pfw_blob blob = {0};
    bool sound = !c->check_blobs || pfw_db_get(c->db, pfw_blob_key(id, room), &blob) == PFW_OK;
    pfw_blob_release(&blob);
    pfw_buf_add(&c->blobs, &id, sizeof id);
    return sound;
}

/* Adds an entry's blobs, unless one of them cannot be read. */
static bool add_blobs(census *c, const pfw_index_entry *entry)
{
    enum { OVERHEAD = 64 }; /* of a key, a block trailer and an index record */
    const pfw_stored_chunk *chunks = PFW_ITEMS(&entry->chunks, pfw_stored_chunk);
    size_t before = c->blobs.size;
    uint64_t bytes = OVERHEAD;
    for (size_t i = 0; i < PFW_LENGTH(&entry->chunks, pfw_stored_chunk); i++) {
        bool new_summaries = i == 0 || chunks[i].summary_blob != chunks[i - 1].summary_blob;
        if (!add_blob(c, (pfw_blob_id){entry->build, chunks[i].blob}) ||
            (new_summaries && !add_blob(c, (pfw_blob_id){entry->build, chunks[i].summary_blob}))) {
            c->blobs.size = before;
            return false;
        }
        bytes += chunks[i].size + chunks[i].summary_size + OVERHEAD;
    }
    c->live_bytes += bytes;
    return true;
}

static bool count_entry(void *state, pfw_text key, pfw_text value)
{
    census *c = state;
    pfw_index_entry entry = {0};
    pfw_lock_renew(&c->writer->lock);
    bool alive = may_stay(c, key) && pfw_entry_read(value, &entry) && add_blobs(c, &entry);
    pfw_entry_free(&entry);
    c->live_bytes += alive ? key.size + value.size : 0;
    c->out_of_memory = c->blobs.failed || !pfw_keep_entry(alive ? &c->live : &c->dead, key,
                                                          alive ? value : (pfw_text){0});
    return !c->out_of_memory;
}

static int by_id(const void *a, const void *b)
{
    const pfw_blob_id *x = a, *y = b;
    if (x->build != y->build)
        return x->build < y->build ? -1 : 1;
    return (x->sequence > y->sequence) - (x->sequence < y->sequence);
}

static pfw_status ingest(census *c, const char *path, pfw_db *db, pfw_error *err)
{
    return pfw_ingest_tables(c->writer, path, db, (const char *[]){c->table}, 1, err);
}

/* Copies blobs from *next on to one table. One that cannot be read is left out:
 * its file's next reader notices, and rebuilds the entry. */
static pfw_status copy_blobs(census *c, size_t *next, pfw_db *to, pfw_error *err)
{
    const pfw_blob_id *ids = PFW_ITEMS(&c->blobs, pfw_blob_id);
    pfw_sst *table;
    PFW_TRY(pfw_sst_create(c->table, &table, err));
    pfw_status st = PFW_OK;
    size_t bytes = 0;
    for (; st == PFW_OK && *next < PFW_LENGTH(&c->blobs, pfw_blob_id) && bytes < TABLE_BYTES;
         ++*next) {
        char room[PFW_BLOB_KEY_BYTES];
        pfw_text key = pfw_blob_key(ids[*next], room);
        pfw_blob blob;
        if ((*next && by_id(&ids[*next - 1], &ids[*next]) == 0) ||
            pfw_db_get(c->db, key, &blob) != PFW_OK)
            continue;
        st = pfw_sst_put(table, key, blob.data, err);
        bytes += key.size + blob.data.size;
        pfw_blob_release(&blob);
    }
    if (st == PFW_OK && bytes)
        st = pfw_sst_finish(table, err);
    pfw_sst_free(table);
    return st == PFW_OK && bytes ? ingest(c, c->copy, to, err) : st;
}

static pfw_status copy_live(census *c, pfw_error *err)
{
    pfw_db *copy;
    PFW_TRY(pfw_open_for_writing(c->writer, c->copy, &copy, err));
    size_t count = PFW_LENGTH(&c->blobs, pfw_blob_id);
    if (count)
        qsort(c->blobs.data, count, sizeof(pfw_blob_id), by_id);
    pfw_status st = PFW_OK;
    for (size_t next = 0; st == PFW_OK && next < count;)
        st = copy_blobs(c, &next, copy, err);
    if (st == PFW_OK && c->live.count)
        st = pfw_write_entries(&c->live, c->table, err);
    if (st == PFW_OK && c->live.count)
        st = ingest(c, c->copy, copy, err);
    pfw_db_close(copy);
    return st;
}

/* Between the renames there is no store, which readers take in their stride. */
static pfw_status replace_store(census *c, pfw_db **db, pfw_error *err)
{
    const char *path = c->writer->db;
    PFW_TRY(copy_live(c, err));
    pfw_db_close(*db);
    *db = NULL;
    PFW_TRY(pfw_lock_check(&c->writer->lock, err));
    if (rename(path, c->discard) != 0 || rename(c->copy, path) != 0)
        return pfw_fail_os(err, errno, "cannot replace %s", path);
    int failure = pfw_remove_tree(c->discard);
    return failure ? pfw_fail_os(err, failure, "cannot remove %s", c->discard) : PFW_OK;
}

static pfw_status delete_dead(census *c, pfw_db **db, pfw_error *err)
{
    pfw_db_close(*db);
    *db = NULL;
    PFW_TRY(pfw_open_for_writing(c->writer, c->writer->db, db, err));
    PFW_TRY(pfw_write_entries(&c->dead, c->table, err));
    return ingest(c, c->writer->db, *db, err);
}

static bool is_wasteful(const census *c)
{
    enum { FIXED_BYTES = 128 << 10, FEW_TABLES = 20, BYTES_PER_TABLE = 32 << 20 };
    size_t tables = 0;
    uint64_t bytes = pfw_folder_size(c->writer->db, &tables);
    return bytes > c->live_bytes + c->live_bytes / 4 + FIXED_BYTES ||
           tables > FEW_TABLES + bytes / BYTES_PER_TABLE;
}

pfw_status pfw_compact(pfw_store_writer *writer, pfw_db **db, pfw_compact_options options,
                       uint64_t *dropped, pfw_error *err)
{
    census c = {.writer = writer, .db = *db, .check_blobs = options.suspect};
    if (!pfw_join_path(c.copy, writer->temporary, "copy") ||
        !pfw_join_path(c.table, writer->temporary, "copy.sst") ||
        !pfw_join_path(c.discard, writer->temporary, "discard"))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot write in %s", writer->place->folder);
    pfw_folder_begin_check(writer->place, &c.access);
    bool suspect = !pfw_db_each(*db, pfw_text_of("F"), count_entry, &c) || options.suspect;
    /* Dead blobs may be of private traces, so only a new copy is opened to more users. */
    bool widens = options.widens && pfw_folder_can_widen(writer->place, c.audience);
    pfw_status st = PFW_OK;
    if (c.out_of_memory)
        st = pfw_fail_memory(err);
    else if (suspect || c.exposed || widens || is_wasteful(&c))
        st = replace_store(&c, db, err);
    else if (c.dead.count)
        st = delete_dead(&c, db, err);
    if (st == PFW_OK && widens)
        pfw_folder_widen(writer->place, c.audience);
    *dropped += st == PFW_OK ? c.gone : 0;
    pfw_access_check_free(&c.access);
    pfw_map_free(&c.live);
    pfw_map_free(&c.dead);
    pfw_buf_free(&c.blobs);
    return st;
}
