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
#include "index/codec/codec.h"

bool pfw_keep_entry(pfw_map *entries, pfw_text key, pfw_text value)
{
    pfw_entry *slot = pfw_map_put(entries, key, sizeof(pfw_text));
    if (slot && value.data)
        *PFW_VALUE(slot, pfw_text) = pfw_arena_copy(&entries->arena, value);
    return slot && (!value.data || PFW_VALUE(slot, pfw_text)->data);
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

pfw_status pfw_commit_entries(pfw_store_writer *writer, const char *path, pfw_db **db,
                              const pfw_map *entries, pfw_error *err)
{
    PFW_TRY(pfw_lock_check(&writer->lock, err));
    PFW_TRY(pfw_db_write(*db, entries, err));
    pfw_db_close(*db);
    *db = NULL;
    return pfw_open_for_writing(writer, path, db, err);
}

pfw_status pfw_move_segment(pfw_store_writer *writer, uint64_t segment, const char *from,
                            const char *to, pfw_error *err)
{
    char old_path[PATH_MAX], new_path[PATH_MAX];
    PFW_TRY(pfw_lock_check(&writer->lock, err));
    if (!pfw_segment_path(from, segment, old_path) || !pfw_segment_path(to, segment, new_path))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot write in %s", to);
    pfw_folder_share(writer->place, old_path);
    return rename(old_path, new_path) == 0 ? PFW_OK
                                           : pfw_fail_os(err, errno, "cannot write %s", new_path);
}

typedef struct {
    pfw_store_writer *writer;
    char copy[PATH_MAX], discard[PATH_MAX];
    pfw_db *db;
    bool out_of_memory;
    bool exposed;          /* an entry was dropped since not all may see it */
    pfw_audience audience; /* of the live entries' files */
    pfw_access_check access;
    pfw_map live, dead; /* as for pfw_keep_entry */
    pfw_map builds;     /* of the live entries, by their tables' keys */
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

static uint64_t bytes_of(const pfw_index_entry *entry)
{
    uint64_t bytes = entry->figures.size;
    for (size_t i = 0; i < PFW_LENGTH(&entry->chunks, pfw_stored_chunk); i++) {
        const pfw_stored_chunk *chunk = &PFW_ITEMS(&entry->chunks, pfw_stored_chunk)[i];
        bytes += chunk->blob.size + chunk->summary_size;
    }
    return bytes;
}

/* Tables of shapes sort after all entries, so c->builds is complete by then. */
static bool count_value(void *state, pfw_text key, pfw_text value)
{
    enum { OVERHEAD = 16 }; /* of a key in RocksDB */
    census *c = state;
    pfw_index_entry entry = {0};
    char room[PFW_TABLE_KEY_BYTES];
    pfw_lock_renew(&c->writer->lock);
    bool is_entry = pfw_text_starts(key, "F");
    bool alive = is_entry ? may_stay(c, key) && pfw_entry_read(value, &entry)
                          : pfw_map_find(&c->builds, key) != NULL;
    c->live_bytes += alive ? bytes_of(&entry) + key.size + value.size + OVERHEAD : 0;
    if (alive && is_entry)
        c->out_of_memory = !pfw_map_put(&c->builds, pfw_table_key(entry.build, room), 0) ||
                           !pfw_keep_entry(&c->live, key, value);
    else if (!alive)
        c->out_of_memory = !pfw_keep_entry(&c->dead, key, (pfw_text){0});
    pfw_entry_free(&entry);
    return !c->out_of_memory;
}

/* ---- Copying what is alive, build by build ---- */

typedef struct {
    census *census;
    pfw_segments from;
    pfw_segment_writer to;
    pfw_map copied; /* as for pfw_keep_entry */
    pfw_buf bytes;
    bool used_shapes[PFW_MOST_SHARED_SHAPES];
} copier;

/* Leaves the bytes in k->bytes. PFW_ENOTFOUND if they cannot be read. */
static pfw_status copy_blob(copier *k, pfw_blob *blob, pfw_error *err)
{
    k->bytes.size = 0;
    if (pfw_segments_get(&k->from, blob, &k->bytes) != 0)
        return k->bytes.failed ? pfw_fail_memory(err) : PFW_ENOTFOUND;
    pfw_lock_renew(&k->census->writer->lock);
    return pfw_segment_add(&k->to, pfw_buf_view(&k->bytes), blob, err);
}

static pfw_status copy_entry(copier *k, pfw_text key, pfw_index_entry *entry, pfw_error *err)
{
    for (size_t i = 0; i < PFW_LENGTH(&entry->chunks, pfw_stored_chunk); i++) {
        PFW_TRY(copy_blob(k, &PFW_ITEMS(&entry->chunks, pfw_stored_chunk)[i].blob, err));
        if (!pfw_flag_shared_shapes(pfw_buf_view(&k->bytes), k->used_shapes))
            return PFW_ENOTFOUND;
    }
    for (size_t i = 0; i < PFW_LENGTH(&entry->summaries, pfw_blob); i++)
        PFW_TRY(copy_blob(k, &PFW_ITEMS(&entry->summaries, pfw_blob)[i], err));
    PFW_TRY(copy_blob(k, &entry->figures, err));
    k->bytes.size = 0;
    pfw_entry_write(entry, &k->bytes);
    return !k->bytes.failed && pfw_keep_entry(&k->copied, key, pfw_buf_view(&k->bytes))
               ? PFW_OK
               : pfw_fail_memory(err);
}

typedef struct {
    uint64_t build;
    const pfw_entry *item; /* of the census's live ones */
} built_entry;

/* An entry that cannot be read whole is left out, so that its file is indexed again. Shapes have
 * text from the traces, so the table keeps only those that are still in use. */
static pfw_status copy_build(copier *k, const built_entry *entries, size_t count, pfw_error *err)
{
    char room[PFW_TABLE_KEY_BYTES];
    pfw_text key = pfw_table_key(entries->build, room);
    pfw_db_value value;
    pfw_shape_table *table =
        pfw_db_get(k->census->db, key, &value) == PFW_OK ? pfw_shape_table_read(value.data) : NULL;
    pfw_db_value_release(&value);
    memset(k->used_shapes, 0, sizeof k->used_shapes);
    pfw_status st = PFW_OK;
    for (size_t i = 0; st == PFW_OK && i < count; i++) {
        pfw_index_entry entry = {0};
        /* An empty file has no chunks, and needs no table. */
        if (pfw_entry_read(*PFW_VALUE(entries[i].item, pfw_text), &entry) &&
            (table || !entry.chunks.size))
            st = copy_entry(k, entries[i].item->key, &entry, err);
        st = st == PFW_ENOTFOUND ? PFW_OK : st;
        pfw_entry_free(&entry);
    }
    if (st == PFW_OK && table) {
        k->bytes.size = 0;
        pfw_shape_table_write(table, k->used_shapes, &k->bytes);
        if (k->bytes.failed || !pfw_keep_entry(&k->copied, key, pfw_buf_view(&k->bytes)))
            st = pfw_fail_memory(err);
    }
    pfw_shape_table_free(table);
    return st;
}

static int by_build(const void *a, const void *b)
{
    const built_entry *x = a, *y = b;
    if (x->build != y->build)
        return x->build < y->build ? -1 : 1;
    return pfw_text_compare(x->item->key, y->item->key);
}

static pfw_status copy_builds(copier *k, pfw_error *err)
{
    const pfw_map *live = &k->census->live;
    built_entry *all = calloc(live->count, sizeof *all);
    if (!all)
        return pfw_fail_memory(err);
    for (size_t i = 0; i < live->count; i++) {
        pfw_index_entry entry = {0};
        (void)pfw_entry_read(*PFW_VALUE(live->entries[i], pfw_text), &entry);
        all[i] = (built_entry){entry.build, live->entries[i]};
        pfw_entry_free(&entry);
    }
    qsort(all, live->count, sizeof *all, by_build);
    pfw_status st = PFW_OK;
    for (size_t first = 0, end = 0; st == PFW_OK && first < live->count; first = end) {
        while (end < live->count && all[end].build == all[first].build)
            end++;
        st = copy_build(k, all + first, end - first, err);
    }
    free(all);
    return st;
}

static pfw_status fill_copy(copier *k, pfw_db **copy, pfw_error *err)
{
    census *c = k->census;
    PFW_TRY(pfw_segment_create(&k->to, c->copy, pfw_unique_id(), err));
    PFW_TRY(copy_builds(k, err));
    PFW_TRY(pfw_segment_finish(&k->to, err));
    return k->copied.count ? pfw_commit_entries(c->writer, c->copy, copy, &k->copied, err) : PFW_OK;
}

static pfw_status copy_live(census *c, pfw_error *err)
{
    pfw_db *copy;
    PFW_TRY(pfw_open_for_writing(c->writer, c->copy, &copy, err));
    copier k = {.census = c,
                .from = {.directory = c->writer->db, .lock = PTHREAD_MUTEX_INITIALIZER}};
    pfw_status st = c->live.count ? fill_copy(&k, &copy, err) : PFW_OK;
    pfw_segment_close(&k.to);
    pfw_segments_free(&k.from);
    pfw_map_free(&k.copied);
    pfw_buf_free(&k.bytes);
    pfw_db_close(copy);
    return st;
}

/* Between the renames there is no store, so readers use the text. */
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
    return pfw_commit_entries(c->writer, c->writer->db, db, &c->dead, err);
}

static bool is_wasteful(const census *c)
{
    enum { FIXED_BYTES = 128 << 10, FEW_FILES = 20, BYTES_PER_FILE = 32 << 20 };
    size_t data_files = 0;
    uint64_t bytes = pfw_folder_size(c->writer->db, &data_files);
    return bytes > c->live_bytes + c->live_bytes / 4 + FIXED_BYTES ||
           data_files > FEW_FILES + bytes / BYTES_PER_FILE;
}

pfw_status pfw_compact(pfw_store_writer *writer, pfw_db **db, pfw_compact_options options,
                       uint64_t *dropped, pfw_error *err)
{
    census c = {.writer = writer, .db = *db};
    if (!pfw_join_path(c.copy, writer->temporary, "copy") ||
        !pfw_join_path(c.discard, writer->temporary, "discard"))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot write in %s", writer->place->folder);
    pfw_folder_begin_check(writer->place, &c.access);
    bool suspect =
        pfw_db_each(*db, pfw_text_of(""), count_value, &c, NULL) != PFW_OK || options.suspect;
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
    pfw_map_free(&c.builds);
    return st;
}
