/* holding.c - a file's entry in its store: whether it is fresh, and its blobs. */
#include <errno.h>

#include "index/store.h"
#include "index/tidy.h"
#include "input/source.h"

/* If memory runs out, the next reader hashes the file again. */
static void keep_restamped(const pfw_holding *holding)
{
    pfw_buf text = {0};
    pfw_entry_write(&holding->entry, &text);
    pthread_mutex_lock(&holding->store->writing);
    if (!text.failed)
        (void)pfw_keep_entry(&holding->store->restamped, pfw_buf_view(&holding->key),
                             pfw_buf_view(&text));
    pthread_mutex_unlock(&holding->store->writing);
    pfw_buf_free(&text);
}

/* A copied, moved or touched file has another stamp and the same content. */
static bool is_fresh(pfw_holding *holding, const pfw_file *file)
{
    pfw_index_entry *entry = &holding->entry;
    if (!entry->stamp_in_doubt && pfw_stamp_equal(&entry->stamp, &file->stamp))
        return true;
    bool recent = pfw_stamp_is_recent(&file->stamp);
    uint64_t digest[2];
    if (entry->stamp.size != file->stamp.size ||
        !pfw_file_digest(file, holding->store->owner->options.stop, digest) ||
        memcmp(digest, entry->digest, sizeof digest) != 0)
        return false;
    entry->stamp = file->stamp;
    entry->stamp_in_doubt = false;
    if (!recent && holding->store->owner->options.writes)
        keep_restamped(holding);
    return true;
}

void pfw_stores_look_up(pfw_stores *stores, const pfw_file *file, pfw_holding *holding)
{
    if (file->is_pipe || file->is_stdin || file->os_errno)
        return;
    pfw_hold_store_of(stores, file, holding);
    if (holding->key.failed)
        pfw_holding_release(holding);
    if (!holding->store && stores->options.writes) {
        pfw_error cause;
        (void)pfw_fail_os(&cause, errno, "cannot find the place for the index of %s", file->path);
        pfw_stores_note_failure(stores, &cause);
    }
    holding->state = PFW_ENTRY_MISSING;
    pfw_store *store = holding->store;
    pfw_blob blob;
    pfw_status st = store && store->reader
                        ? pfw_db_get(store->reader, pfw_buf_view(&holding->key), &blob)
                        : PFW_ENOTFOUND;
    if (st == PFW_ENOTFOUND)
        return;
    bool readable = st == PFW_OK && pfw_entry_read(blob.data, &holding->entry);
    pfw_blob_release(&blob);
    if (!readable)
        store->suspect = true;
    holding->state = readable && is_fresh(holding, file) ? PFW_ENTRY_FRESH : PFW_ENTRY_STALE;
}

void pfw_holding_release(pfw_holding *holding)
{
    if (holding->store) {
        pfw_stores *stores = holding->store->owner;
        pthread_mutex_lock(&stores->lock);
        pfw_store_let_go(holding->store);
        pthread_mutex_unlock(&stores->lock);
    }
    pfw_buf_free(&holding->key);
    pfw_entry_free(&holding->entry);
    *holding = (pfw_holding){0};
}

bool pfw_holding_get(const pfw_holding *holding, uint64_t sequence, pfw_blob *blob)
{
    char room[PFW_BLOB_KEY_BYTES];
    pfw_text key = pfw_blob_key((pfw_blob_id){holding->entry.build, sequence}, room);
    if (pfw_db_get(holding->store->reader, key, blob) == PFW_OK)
        return true;
    holding->store->suspect = true;
    return false;
}
