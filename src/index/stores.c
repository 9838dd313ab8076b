/* stores.c - opens, writes and closes stores. */
#include "index/store.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/file.h"
#include "index/tidy.h"

/* Each open store has its own file descriptors. */
enum { MOST_IDLE = 2 };

pfw_stores *pfw_stores_new(const pfw_stores_options *options)
{
    pfw_stores *stores = calloc(1, sizeof *stores);
    if (stores) {
        stores->options = *options;
        pthread_mutex_init(&stores->lock, NULL);
        pthread_mutex_init(&stores->result_lock, NULL);
    }
    return stores;
}

size_t pfw_stores_at_once(void)
{
    enum { FILES_PER_STORE = 48 };
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? PFW_MAX(limit.rlim_cur / FILES_PER_STORE, 1) : 1;
}

/* ---- Writing ---- */

void pfw_stores_note_failure(pfw_stores *stores, const pfw_error *cause)
{
    pthread_mutex_lock(&stores->result_lock);
    if (stores->result.write_error.code == PFW_OK)
        stores->result.write_error = *cause;
    pthread_mutex_unlock(&stores->result_lock);
}

static void stop_writing(pfw_store *store)
{
    store->owner->builders -= store->builder != NULL;
    pfw_builder_free(store->builder);
    store->builder = NULL;
}

bool pfw_store_check_writing(pfw_store *store, pfw_status st, const pfw_error *cause)
{
    if (st != PFW_OK) {
        pfw_stores_note_failure(store->owner, cause);
        stop_writing(store);
        store->unwritable = true;
    }
    return store->builder;
}

bool pfw_store_begin_writing(pfw_store *store)
{
    const pfw_stores_options *options = &store->owner->options;
    pfw_error err;
    pfw_status st = PFW_OK;
    pthread_mutex_lock(&store->writing);
    if (options->writes && !store->builder && !store->unwritable) {
        /* Waiting with another store's lock in hand could deadlock with another process. */
        bool waits = store->owner->builders++ == 0 && options->insists;
        st = options->staged ? pfw_builder_new_staged(store->home, &store->builder, &err)
                             : pfw_builder_new(store->home, waits ? options->stop : NULL,
                                               &store->builder, &err);
        store->owner->builders -= st != PFW_OK;
    }
    bool writing = pfw_store_check_writing(store, st, &err);
    pthread_mutex_unlock(&store->writing);
    return writing;
}

bool pfw_store_add_blob(pfw_store *store, pfw_text data, pfw_blob_id *id)
{
    pfw_error err;
    pthread_mutex_lock(&store->writing);
    bool added =
        store->builder &&
        pfw_store_check_writing(store, pfw_builder_add_blob(store->builder, data, id, &err), &err);
    pthread_mutex_unlock(&store->writing);
    return added;
}

bool pfw_store_add_entry(pfw_store *store, pfw_text key, const pfw_index_entry *entry)
{
    pfw_error err;
    pfw_buf text = {0};
    pfw_entry_write(entry, &text);
    pthread_mutex_lock(&store->writing);
    const pfw_entry *older = pfw_map_find(&store->restamped, key);
    if (older)
        PFW_VALUE(older, pfw_text)->data = NULL;
    pfw_status st = pfw_buf_check(&text, &err);
    if (store->builder && st == PFW_OK)
        st = pfw_builder_add_entry(store->builder, key, pfw_buf_view(&text), &err);
    bool added = pfw_store_check_writing(store, st, &err);
    pthread_mutex_unlock(&store->writing);
    pfw_buf_free(&text);
    return added;
}

void pfw_stores_give_way(pfw_stores *stores)
{
    pthread_mutex_lock(&stores->lock);
    for (size_t i = 0; stores->builders && i < stores->stores.count; i++) {
        pfw_store *store = PFW_VALUE(stores->stores.entries[i], pfw_store);
        char folder[PATH_MAX];
        pfw_error err;
        pthread_mutex_lock(&store->writing);
        if (store->builder && pfw_join_path(folder, store->home, PFW_STORE_FOLDER) &&
            pfw_folder_is_wanted(folder))
            pfw_store_check_writing(
                store, pfw_fail_os(&err, EWOULDBLOCK, "another writer needs %s", folder), &err);
        pthread_mutex_unlock(&store->writing);
    }
    pthread_mutex_unlock(&stores->lock);
}

/* ---- Opening and closing. All under the lock of the stores. ---- */

bool pfw_store_exists(const char *home, struct stat *info)
{
    char path[PATH_MAX];
    return pfw_join_path(path, home, PFW_STORE_FOLDER "/db") && stat(path, info) == 0;
}

/* A writer replaces files as it commits, so one failure proves nothing. */
static void open_reader(pfw_store *store)
{
    enum { ATTEMPTS = 6 };
    pfw_store_paths paths;
    struct stat info;
    store->is_open = true;
    for (int attempt = 0;
         pfw_store_paths_of(store->home, &paths) && pfw_store_exists(store->home, &info);
         attempt++) {
        store->inode = info.st_ino;
        if (pfw_db_open(paths.db, false, &store->reader, NULL) == PFW_OK)
            return;
        if (attempt == ATTEMPTS) {
            store->suspect = !pfw_folder_is_locked(paths.folder);
            return;
        }
        (void)poll(NULL, 0, 1 << attempt);
    }
}

void pfw_store_close(pfw_store *store, bool commit)
{
    pfw_stores_result *result = &store->owner->result;
    /* Tables are opened late and by name, so a store that was replaced only looks damaged. */
    struct stat info;
    if (store->reader && store->suspect &&
        (!pfw_store_exists(store->home, &info) || info.st_ino != store->inode))
        store->suspect = false;
    pfw_db_close(store->reader);
    store->reader = NULL;
    store->is_open = false;
    if (commit && store->is_used && (store->suspect || store->restamped.count))
        pfw_store_begin_writing(store);
    pfw_error err;
    for (size_t i = 0; commit && store->builder && i < store->restamped.count; i++) {
        const pfw_entry *entry = store->restamped.entries[i];
        if (PFW_VALUE(entry, pfw_text)->data)
            pfw_store_check_writing(store,
                                    pfw_builder_add_entry(store->builder, entry->key,
                                                          *PFW_VALUE(entry, pfw_text), &err),
                                    &err);
    }
    pfw_map_free(&store->restamped);
    pfw_buf *staged = store->owner->options.staged;
    if (commit && staged && store->is_used)
        pfw_store_describe_staged(store, staged);
    else if (commit && store->builder)
        pfw_store_check_writing(
            store,
            pfw_builder_finish(store->builder, store->suspect, &result->dropped_entries, &err),
            &err);
    stop_writing(store);

    char db[PATH_MAX];
    size_t tables;
    if (store->is_used && !staged && pfw_join_path(db, store->home, PFW_STORE_FOLDER "/db"))
        store->bytes = pfw_folder_size(db, &tables);
    if (store->is_used && store->suspect && result->damaged_stores++ == 0)
        (void)pfw_join_path(result->first_damaged, store->home, PFW_STORE_FOLDER);
    store->suspect = false;
}

void pfw_store_hold(pfw_store *store)
{
    pfw_buf *idle = &store->owner->idle;
    pfw_store **list = PFW_ITEMS(idle, pfw_store *);
    size_t kept = 0;
    for (size_t i = 0; i < PFW_LENGTH(idle, pfw_store *); i++)
        if (list[i] != store)
            list[kept++] = list[i];
    idle->size = kept * sizeof(pfw_store *);
    store->holders++;
    if (store->is_open)
        return;
    /* The lock comes first, so that the reader sees the work of the writer before. */
    if (store->is_used && store->owner->options.insists)
        pfw_store_begin_writing(store);
    open_reader(store);
}

void pfw_store_let_go(pfw_store *store)
{
    pfw_buf *idle = &store->owner->idle;
    if (--store->holders)
        return;
    pfw_buf_add(idle, &store, sizeof(pfw_store *));
    if (PFW_LENGTH(idle, pfw_store *) <= MOST_IDLE)
        return;
    pfw_store_close(PFW_ITEMS(idle, pfw_store *)[0], !pfw_stopped(store->owner->options.stop));
    idle->size -= sizeof(pfw_store *);
    memmove(idle->data, idle->data + sizeof(pfw_store *), idle->size);
}

void pfw_stores_close(pfw_stores *stores, bool commit, pfw_stores_result *result)
{
    for (size_t i = 0; i < stores->stores.count; i++) {
        pfw_store *store = PFW_VALUE(stores->stores.entries[i], pfw_store);
        if (store->is_open)
            pfw_store_close(store, commit);
        if (store->is_used && stores->result.stores++ == 0)
            (void)pfw_join_path(stores->result.first_folder, store->home, PFW_STORE_FOLDER);
        stores->result.bytes += store->bytes;
        pthread_mutex_destroy(&store->writing);
    }
    *result = stores->result;
    pfw_map_free(&stores->stores);
    pfw_map_free(&stores->roots);
    pfw_buf_free(&stores->idle);
    pthread_mutex_destroy(&stores->lock);
    pthread_mutex_destroy(&stores->result_lock);
    free(stores);
}

pfw_store *pfw_store_at(pfw_stores *stores, const char *home)
{
    pfw_entry *entry = pfw_map_put(&stores->stores, pfw_text_of(home), sizeof(pfw_store));
    pfw_store *store = entry ? PFW_VALUE(entry, pfw_store) : NULL;
    if (store && !store->owner) {
        store->owner = stores;
        store->home = entry->key.data;
        pthread_mutex_init(&store->writing, NULL);
    }
    return store;
}
