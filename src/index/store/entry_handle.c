/* entry_handle.c - a file's entry in its store: whether it is fresh, and its blobs. */
#include <errno.h>
#include <unistd.h>

#include "base/file.h"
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

/* A copied, moved or touched file has another stamp and the same content. */
static bool is_fresh(pfw_entry_handle *handle, const pfw_file *file)
{
    pfw_index_entry *entry = &handle->entry;
    if (!entry->stamp_in_doubt && pfw_stamp_equal(&entry->stamp, &file->stamp))
        return true;
    bool recent = pfw_stamp_is_recent(&file->stamp);
    uint64_t digest[2];
    if (entry->stamp.size != file->stamp.size ||
        !pfw_file_digest(file, handle->store->owner->options.waiting.stop, digest) ||
        memcmp(digest, entry->digest, sizeof digest) != 0)
        return false;
    entry->stamp = file->stamp;
    entry->stamp_in_doubt = false;
    if (!recent && handle->may_add)
        keep_restamped(handle);
    return true;
}

static void read_entry(pfw_entry_handle *handle, const pfw_file *file)
{
    pfw_store *store = handle->store;
    pfw_blob blob;
    pfw_status st = store->reader ? pfw_db_get(store->reader, pfw_buf_view(&handle->key), &blob)
                                  : PFW_ENOTFOUND;
    if (st == PFW_ENOTFOUND)
        return;
    bool readable = st == PFW_OK && pfw_entry_read(blob.data, &handle->entry);
    pfw_blob_release(&blob);
    if (!readable)
        store->suspect = true;
    handle->state = readable && is_fresh(handle, file) ? PFW_ENTRY_FRESH : PFW_ENTRY_STALE;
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
                       pfw_entry_handle *handle)
{
    if (pfw_hold_store_of(stores, file, !denial, kind, handle)) {
        handle->state = PFW_ENTRY_MISSING;
        read_entry(handle, file);
        return;
    }
    pfw_store *store = handle->key.failed ? NULL : handle->store;
    if (!denial && stores->options.writes && !stores->options.cache)
        note_no_store(stores, file, store);
    /* The key of a directory that cannot be searched is the prefix of its files' keys. */
    if (store && pfw_store_has_prefix(store, pfw_buf_view(&handle->key)))
        store->exposes = true;
    pfw_entry_handle_release(handle);
    handle->state = PFW_ENTRY_MISSING;
}

void pfw_stores_look_up(pfw_stores *stores, const pfw_file *file, pfw_entry_handle *handle)
{
    if (file->is_pipe || file->is_stdin)
        return;
    int denial = file->os_errno ? file->os_errno : pfw_may(file->path, R_OK) ? 0 : errno;
    if (denial && denial != EACCES)
        return;
    if (!denial)
        pfw_restrict_old_stores(stores, file);
    look_up_in(stores, file, denial, PFW_IN_DFTINDEX, handle);
    if (stores->options.cache && handle->state != PFW_ENTRY_FRESH && !handle->may_add) {
        pfw_entry_handle cached = {0}, other = *handle;
        look_up_in(stores, file, denial, PFW_IN_CACHE, &cached);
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
    if (handle->store) {
        pfw_stores *stores = handle->store->owner;
        pthread_mutex_lock(&stores->lock);
        pfw_store_let_go(handle->store);
        pthread_mutex_unlock(&stores->lock);
    }
    pfw_buf_free(&handle->key);
    pfw_entry_free(&handle->entry);
    *handle = (pfw_entry_handle){0};
}

bool pfw_entry_handle_get(const pfw_entry_handle *handle, uint64_t sequence, pfw_blob *blob)
{
    char room[PFW_BLOB_KEY_BYTES];
    pfw_text key = pfw_blob_key((pfw_blob_id){handle->entry.build, sequence}, room);
    if (pfw_db_get(handle->store->reader, key, blob) == PFW_OK)
        return true;
    handle->store->suspect = true;
    return false;
}
