/* entry_handle.c - a file's entry in its store: whether it is fresh, and its blobs. */
#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "index/codec/codec.h"
#include "index/store/internal.h"
#include "input/source.h"

/* If memory runs out, the next reader hashes the file again. */
static void keep_restamped(const pfw_entry_handle *handle)
{
    pfw_buf text = {0};
    pfw_entry_write(&handle->entry, &text);
    pthread_mutex_lock(&handle->store->writing);
    if (!text.failed)
        (void)pfw_keep_entry(&handle->store->restamped, pfw_buf_view(&handle->key),
                             pfw_buf_view(&text));
    pthread_mutex_unlock(&handle->store->writing);
    pfw_buf_free(&text);
}

static bool is_unchanged(const pfw_index_entry *entry, const pfw_file *file)
{
    return !entry->stamp_in_doubt && pfw_stamp_equal(&entry->stamp, &file->stamp);
}

/* A copied, moved or touched file has another stamp and the same content. */
static bool is_fresh(pfw_entry_handle *handle, const pfw_file *file)
{
    pfw_index_entry *entry = &handle->entry;
    if (is_unchanged(entry, file))
        return true;
    bool recent = pfw_stamp_is_recent(&file->stamp);
    uint64_t digest[2];
    if (entry->stamp.size != file->stamp.size ||
        !pfw_file_digest(file, handle->store->owner->options.waiting.stop, digest) ||
        memcmp(digest, entry->digest, sizeof digest) != 0)
        return false;
    entry->stamp = file->stamp;
    entry->stamp_in_doubt = false;
    entry->is_public = handle->is_public;
    entry->opening = file->opening;
    if (!recent && handle->may_add)
        keep_restamped(handle);
    return true;
}

static void let_go(pfw_store *store)
{
    if (!store)
        return;
    pfw_stores *stores = store->owner;
    pthread_mutex_lock(&stores->lock);
    pfw_store_let_go(store);
    pthread_mutex_unlock(&stores->lock);
}

static void end_lookups_in(pfw_lookups *lookups, pfw_store_kind kind)
{
    pfw_db_cursor_free(lookups->cursors[kind]);
    let_go(lookups->stores[kind]);
    lookups->cursors[kind] = NULL;
    lookups->stores[kind] = NULL;
}

void pfw_lookups_end(pfw_lookups *lookups)
{
    for (pfw_store_kind kind = 0; kind < PFW_STORE_KINDS; kind++)
        end_lookups_in(lookups, kind);
}

/* The cursor on a store that is held and has a reader. */
static pfw_db_cursor *cursor_on(pfw_lookups *lookups, pfw_store_kind kind, pfw_store *store)
{
    if (lookups->stores[kind] != store) {
        end_lookups_in(lookups, kind);
        pthread_mutex_lock(&store->owner->lock);
        pfw_store_hold(store);
        pthread_mutex_unlock(&store->owner->lock);
        lookups->stores[kind] = store;
        lookups->cursors[kind] = pfw_db_cursor_new(store->reader->db);
    }
    return lookups->cursors[kind];
}

/* Fails with PFW_ENOTFOUND if there is none, and otherwise if it is damaged. */
static pfw_status read_entry(pfw_entry_handle *handle, pfw_store_kind kind, pfw_lookups *lookups)
{
    pfw_store *store = handle->store;
    pfw_text key = pfw_buf_view(&handle->key);
    pfw_db_value value = {0};
    if (!store->reader)
        return PFW_ENOTFOUND;
    pfw_status st = lookups ? pfw_db_cursor_get(cursor_on(lookups, kind, store), key, &value.data)
                            : pfw_db_get(store->reader->db, key, &value);
    if (st == PFW_OK && !pfw_entry_read(value.data, &handle->entry))
        st = PFW_ECORRUPT;
    pfw_db_value_release(&value);
    return st;
}

/* Some failures say nothing about the store. */
static bool has_read(const pfw_entry_handle *handle, int failure)
{
    if (failure && failure != ENOMEM && failure != EMFILE && failure != ENFILE)
        handle->store->suspect = true;
    return !failure;
}

/* Whether no segment of the entry is missing or cut short. Many scans read few of its blobs or
 * none, and would leave such an entry unrepaired. */
static bool has_its_blobs(const pfw_entry_handle *handle)
{
    const pfw_index_entry *entry = &handle->entry;
    pfw_segments *segments = &handle->store->reader->segments;
    const pfw_stored_chunk *chunks = PFW_ITEMS(&entry->chunks, pfw_stored_chunk);
    size_t count = PFW_LENGTH(&entry->chunks, pfw_stored_chunk);
    size_t summaries = PFW_LENGTH(&entry->summaries, pfw_blob);
    if (!summaries)
        return true;
    /* The blob that was written last stands for all others in its segment. */
    const pfw_blob *last = entry->figures.size
                               ? &entry->figures
                               : &PFW_ITEMS(&entry->summaries, pfw_blob)[summaries - 1];
    int failure = pfw_segments_find(segments, last);
    for (size_t i = 0; !failure && i < count; i++)
        if (chunks[i].blob.segment != last->segment)
            failure = pfw_segments_find(segments, &chunks[i].blob);
    return has_read(handle, failure);
}

/* False if some who can read the store cannot open the file. */
static bool use_store(pfw_entry_handle *handle, const pfw_file *file, pfw_store_kind kind,
                      pfw_lookups *lookups)
{
    pfw_status st = read_entry(handle, kind, lookups);
    /* A change of mode or ACL changes the stamp. */
    handle->is_public = st == PFW_OK && file->is_no_link && handle->entry.is_public &&
                        is_unchanged(&handle->entry, file);
    if (!pfw_restrict_store(handle->store, file, &handle->is_public))
        return false;
    if (st != PFW_OK && st != PFW_ENOTFOUND)
        handle->store->suspect = true;
    bool is_usable = st == PFW_OK && has_its_blobs(handle) && is_fresh(handle, file);
    handle->state = is_usable             ? PFW_ENTRY_FRESH
                    : st == PFW_ENOTFOUND ? PFW_ENTRY_MISSING
                                          : PFW_ENTRY_STALE;
    return true;
}

/* Tells why a file gets no entry, where there is no cache to turn to. */
static void note_no_store(pfw_stores *stores, const pfw_file *file, const pfw_store *too_open)
{
    pfw_error cause;
    if (too_open)
        (void)pfw_fail_too_open(&cause, too_open->place.folder);
    else
        (void)pfw_fail_os(&cause, errno, "cannot find the place for the index of %s", file->path);
    pfw_stores_note_failure(stores, &cause);
}

/* denial is the errno with which the file cannot be opened, or 0. */
static void look_up_in(pfw_stores *stores, const pfw_file *file, int denial, pfw_store_kind kind,
                       pfw_lookups *lookups, pfw_entry_handle *handle)
{
    if (pfw_hold_store_of(stores, file, kind, handle) && !denial &&
        use_store(handle, file, kind, lookups))
        return;
    pfw_store *store = handle->key.failed ? NULL : handle->store;
    if (!denial && stores->options.writes && !stores->options.cache)
        note_no_store(stores, file, store);
    /* The key of a directory that cannot be searched is the prefix of its files' keys. */
    if (store && pfw_store_has_prefix(store, pfw_buf_view(&handle->key)))
        store->exposes = true;
    pfw_entry_handle_release(handle);
    handle->state = PFW_ENTRY_MISSING;
}

void pfw_stores_look_up(pfw_stores *stores, const pfw_file *file, pfw_lookups *lookups,
                        pfw_entry_handle *handle)
{
    if (file->is_pipe || file->is_stdin)
        return;
    int denial = file->os_errno                               ? file->os_errno
                 : file->is_ours || pfw_may(file->path, R_OK) ? 0
                                                              : errno;
    if (denial && denial != EACCES)
        return;
    if (!denial)
        pfw_restrict_old_stores(stores, file);
    look_up_in(stores, file, denial, PFW_IN_DFTINDEX, lookups, handle);
    if (stores->options.cache && handle->state != PFW_ENTRY_FRESH && !handle->may_add) {
        pfw_entry_handle cached = {0}, other = *handle;
        look_up_in(stores, file, denial, PFW_IN_CACHE, lookups, &cached);
        if (cached.may_add || cached.state != PFW_ENTRY_MISSING)
            *handle = cached;
        else
            other = cached;
        pfw_entry_handle_release(&other);
    }
    if (handle->store)
        handle->store->is_used = true;
}

void pfw_entry_handle_release(pfw_entry_handle *handle)
{
    let_go(handle->store);
    pfw_buf_free(&handle->key);
    pfw_entry_free(&handle->entry);
    *handle = (pfw_entry_handle){0};
}

void pfw_stores_recall(pfw_stores *stores, pfw_file *file, pfw_lookups *lookups)
{
    pfw_store_kind kinds = stores->options.cache ? PFW_STORE_KINDS : PFW_IN_CACHE;
    for (pfw_store_kind kind = 0; kind < kinds && file->is_ours && !file->opening; kind++) {
        pfw_entry_handle handle = {0};
        if (pfw_hold_store_of(stores, file, kind, &handle) &&
            read_entry(&handle, kind, lookups) == PFW_OK && is_unchanged(&handle.entry, file))
            file->opening = handle.entry.opening;
        pfw_entry_handle_release(&handle);
    }
}

bool pfw_entry_handle_get(const pfw_entry_handle *handle, const pfw_blob *blob, pfw_buf *out)
{
    return has_read(handle, pfw_segments_get(&handle->store->reader->segments, blob, out));
}

pfw_shape_table *pfw_entry_handle_table(const pfw_entry_handle *handle)
{
    pfw_shape_table *table = pfw_store_reader_table(handle->store->reader, handle->entry.build);
    return has_read(handle, table ? 0 : EBADMSG) ? table : NULL;
}

static int read_pages(pfw_segments *segments, const pfw_stored_chunk *chunk, pfw_page_set wanted,
                      char *to)
{
    pfw_page_list list;
    int failure = pfw_segments_read(segments, &chunk->blob, 0, chunk->head_size, to);
    if (failure)
        return failure;
    if (pfw_checksum((pfw_text){to, chunk->head_size}) != chunk->head_checksum ||
        !pfw_list_pages((pfw_text){to, chunk->blob.size}, &list) ||
        list.head_size != chunk->head_size)
        return EBADMSG;
    for (unsigned first = 0, end = 0; pfw_next_page_run(wanted, list.count, &first, &end);) {
        const pfw_page *page = &list.pages[first], *last = &list.pages[end - 1];
        failure = pfw_segments_read(segments, &chunk->blob, page->at,
                                    last->at + last->size - page->at, to + page->at);
        for (; !failure && page <= last; page++)
            failure =
                pfw_checksum((pfw_text){to + page->at, page->size}) == page->checksum ? 0 : EBADMSG;
        if (failure)
            return failure;
    }
    return 0;
}

bool pfw_entry_handle_get_pages(const pfw_entry_handle *handle, const pfw_stored_chunk *chunk,
                                pfw_page_set wanted, pfw_buf *out)
{
    if (wanted == PFW_ALL_PAGES)
        return pfw_entry_handle_get(handle, &chunk->blob, out);
    char *room = pfw_buf_room(out, chunk->blob.size + PFW_PACK_PADDING);
    if (!has_read(handle, room ? read_pages(&handle->store->reader->segments, chunk, wanted, room)
                               : ENOMEM))
        return false;
    out->size += chunk->blob.size;
    return true;
}
