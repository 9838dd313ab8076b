#include "index/store/builder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "index/codec/shape_table.h"

/* What a killed build loses at most, and the size of a segment. */
enum { BATCH_BYTES = 256 << 20 };

struct pfw_builder {
    pfw_store_writer writer;
    pfw_db *db;                    /* opened by a commit */
    uint64_t build, segment_count; /* a segment's id is the build's plus its number */
    pfw_segment_writer segment;
    pfw_buf finished; /* of uint64_t: the segments that wait in the temporary folder */
    pfw_shape_list shapes;
    size_t batch_bytes;
    pfw_map entries; /* each key to the pfw_text of its entry */
};

static bool defers_commit(const pfw_builder *b)
{
    return !b->writer.lock.folder;
}

static pfw_builder *allocate(const pfw_store_place *place)
{
    pfw_builder *builder = calloc(1, sizeof *builder);
    if (builder) {
        builder->writer.place = place;
        builder->build = pfw_unique_id();
    }
    return builder;
}

/* Its folder is its own, so that a writer who lost the lease cannot spoil another's files. */
static pfw_status make_temporary_folder(pfw_builder *b, pfw_error *err)
{
    pfw_store_writer *w = &b->writer;
    char name[32];
    snprintf(name, sizeof name, "tmp-%016" PRIx64, b->build);
    int failure = pfw_join_path(w->db, w->place->folder, "db") &&
                          pfw_join_path(w->temporary, w->place->folder, name)
                      ? pfw_folder_make_directory(w->place, w->temporary)
                      : ENAMETOOLONG;
    return failure ? pfw_fail_os(err, failure, "cannot write in %s", w->place->folder) : PFW_OK;
}

/* Another process may have made the folder since the files were looked up. */
static pfw_status check_audience(const pfw_store_place *place, pfw_audience audience,
                                 pfw_error *err)
{
    return pfw_folder_restrict(place, audience) ? PFW_OK : pfw_fail_too_open(err, place->folder);
}

pfw_status pfw_builder_new(const pfw_store_place *place, pfw_audience audience,
                           const pfw_waiting *waiting, pfw_builder **out, pfw_error *err)
{
    *out = NULL;
    pfw_builder *builder = allocate(place);
    if (!builder)
        return pfw_fail_memory(err);
    pfw_status st = pfw_lock_take(&builder->writer.lock, place, audience, waiting, err);
    if (st == PFW_OK && (st = check_audience(place, audience, err)) == PFW_OK) {
        pfw_folder_clear_leftovers(place->folder);
        st = make_temporary_folder(builder, err);
    }
    if (st == PFW_OK)
        *out = builder;
    else
        pfw_builder_free(builder);
    return st;
}

pfw_status pfw_builder_new_uncommitted(const pfw_store_place *place, pfw_audience audience,
                                       pfw_builder **out, pfw_error *err)
{
    PFW_TRY(pfw_folder_create(place, audience, err));
    return (*out = allocate(place)) ? PFW_OK : pfw_fail_memory(err);
}

void pfw_builder_free(pfw_builder *builder)
{
    if (!builder)
        return;
    pfw_segment_close(&builder->segment);
    pfw_db_close(builder->db);
    if (*builder->writer.temporary)
        (void)pfw_remove_tree(builder->writer.temporary);
    pfw_lock_release(&builder->writer.lock);
    if (defers_commit(builder) && builder->segment_count)
        pfw_remove_uncommitted(builder->writer.place->folder, builder->build);
    pfw_map_free(&builder->entries);
    pfw_map_free(&builder->shapes.numbers);
    pfw_buf_free(&builder->finished);
    free(builder);
}

/* No other writer is at work, so a store that cannot be read is beyond use. */
static pfw_status open_for_writing(pfw_builder *b, pfw_error *err)
{
    const char *path = b->writer.db;
    if (b->db)
        return PFW_OK;
    PFW_TRY(pfw_lock_check(&b->writer.lock, err));
    pfw_db *reader;
    pfw_error cause;
    pfw_status st = pfw_db_open(path, false, &reader, &cause);
    if (st == PFW_OK)
        st = pfw_db_each(reader, pfw_text_of(""), NULL, NULL, &cause);
    bool unreadable = st == PFW_EIO;
    pfw_db_close(reader);
    if (unreadable && cause.os_errno)
        return pfw_fail_as(err, &cause);
    int failure = unreadable ? pfw_remove_tree(path) : 0;
    if (failure)
        return pfw_fail_os(err, failure, "cannot replace the damaged store %s", path);
    return pfw_open_for_writing(&b->writer, path, &b->db, err);
}

static pfw_status end_segment(pfw_builder *b, pfw_error *err)
{
    b->batch_bytes = 0;
    if (!b->segment.is_open)
        return PFW_OK;
    PFW_TRY(pfw_segment_finish(&b->segment, err));
    pfw_buf_add(&b->finished, &b->segment.segment, sizeof(uint64_t));
    return pfw_buf_check(&b->finished, err);
}

/* A table only grows, so the latest serves all of the build's entries. */
static pfw_status add_table(pfw_builder *b, pfw_error *err)
{
    if (!b->segment_count || !b->entries.count)
        return PFW_OK;
    char room[PFW_TABLE_KEY_BYTES];
    pfw_buf table = {0};
    pfw_shape_list_write(&b->shapes, &table);
    bool kept = !table.failed &&
                pfw_keep_entry(&b->entries, pfw_table_key(b->build, room), pfw_buf_view(&table));
    pfw_buf_free(&table);
    return kept ? PFW_OK : pfw_fail_memory(err);
}

static pfw_status commit(pfw_builder *b, pfw_error *err)
{
    PFW_TRY(end_segment(b, err));
    PFW_TRY(add_table(b, err));
    if (!b->entries.count && !b->finished.size)
        return PFW_OK;
    pfw_store_writer *w = &b->writer;
    PFW_TRY(open_for_writing(b, err));
    for (size_t i = 0; i < PFW_LENGTH(&b->finished, uint64_t); i++)
        PFW_TRY(
            pfw_move_segment(w, PFW_ITEMS(&b->finished, uint64_t)[i], w->temporary, w->db, err));
    b->finished.size = 0;
    if (b->entries.count)
        PFW_TRY(pfw_commit_entries(w, w->db, &b->db, &b->entries, err));
    pfw_map_free(&b->entries);
    return PFW_OK;
}

static pfw_status begin_segment(pfw_builder *b, pfw_error *err)
{
    const pfw_store_place *place = b->writer.place;
    uint64_t segment = b->build + b->segment_count++;
    if (!defers_commit(b))
        return pfw_segment_create(&b->segment, b->writer.temporary, segment, err);
    char all[PATH_MAX], own[PATH_MAX];
    int failure = pfw_join_path(all, place->folder, "uncommitted") &&
                          pfw_uncommitted_folder(place->folder, b->build, own)
                      ? pfw_folder_make_directory(place, all)
                      : ENAMETOOLONG;
    failure = failure ? failure : pfw_folder_make_directory(place, own);
    return failure ? pfw_fail_os(err, failure, "cannot write in %s", place->folder)
                   : pfw_segment_create(&b->segment, own, segment, err);
}

uint64_t pfw_builder_share_shapes(pfw_builder *b, pfw_text strings, uint32_t *numbers)
{
    for (pfw_cursor in = pfw_cursor_on(strings); pfw_cursor_left(&in);)
        *numbers++ = pfw_share_shape(&b->shapes, pfw_get_text(&in));
    return b->build;
}

pfw_status pfw_builder_add_blob(pfw_builder *b, pfw_text data, pfw_blob *blob, pfw_error *err)
{
    if (b->batch_bytes > BATCH_BYTES) {
        PFW_TRY(defers_commit(b) ? end_segment(b, err) : commit(b, err));
        pfw_db_close(b->db); /* a child that is forked while it is open could never open it */
        b->db = NULL;
    }
    if (!b->segment.is_open)
        PFW_TRY(begin_segment(b, err));
    pfw_lock_renew(&b->writer.lock);
    b->batch_bytes += data.size;
    return pfw_segment_add(&b->segment, data, blob, err);
}

pfw_status pfw_builder_add_entry(pfw_builder *b, pfw_text key, pfw_text entry, pfw_error *err)
{
    b->batch_bytes += entry.size;
    return pfw_keep_entry(&b->entries, key, entry) ? PFW_OK : pfw_fail_memory(err);
}

pfw_status pfw_builder_finish(pfw_builder *b, pfw_compact_options options, uint64_t *dropped,
                              pfw_error *err)
{
    PFW_TRY(commit(b, err));
    /* With nothing added, a look is enough, and leaves the store's files as they are. */
    if (!b->db && pfw_db_open(b->writer.db, false, &b->db, NULL) != PFW_OK)
        return PFW_OK;
    return pfw_compact(&b->writer, &b->db, options, dropped, err);
}

pfw_status pfw_builder_hand_over(pfw_builder *b, pfw_buf *out, pfw_error *err)
{
    PFW_TRY(end_segment(b, err));
    PFW_TRY(add_table(b, err));
    pfw_put_varint(out, b->build);
    pfw_put_varint(out, b->segment_count);
    for (size_t i = 0; i < b->entries.count; i++) {
        pfw_put_text(out, b->entries.entries[i]->key);
        pfw_put_text(out, *PFW_VALUE(b->entries.entries[i], pfw_text));
    }
    PFW_TRY(pfw_buf_check(out, err));
    b->segment_count = 0;
    return PFW_OK;
}

pfw_status pfw_builder_adopt(pfw_builder *b, pfw_text description, pfw_audience audience,
                             pfw_error *err)
{
    PFW_TRY(check_audience(b->writer.place, audience, err));
    pfw_cursor in = pfw_cursor_on(description);
    uint64_t id = pfw_get_varint(&in), count = pfw_get_varint(&in);
    const char *folder = b->writer.place->folder;
    for (uint64_t segment = id; segment != id + count; segment++) {
        char from[PATH_MAX], path[PATH_MAX];
        if (!pfw_uncommitted_folder(folder, id, from) || !pfw_segment_path(from, segment, path) ||
            access(path, R_OK) != 0)
            return pfw_fail_os(err, errno,
                               "the index in %s must be on a file system that all ranks share",
                               folder);
        PFW_TRY(pfw_move_segment(&b->writer, segment, from, b->writer.temporary, err));
        pfw_buf_add(&b->finished, &segment, sizeof segment);
    }
    PFW_TRY(pfw_buf_check(&b->finished, err));
    while (pfw_cursor_left(&in)) {
        pfw_text key = pfw_get_text(&in);
        PFW_TRY(pfw_builder_add_entry(b, key, pfw_get_text(&in), err));
    }
    return PFW_OK;
}
