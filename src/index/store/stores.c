/* stores.c - opens, writes and closes stores. */
#include "index/store/internal.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/file.h"
#include "index/codec/codec.h"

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

static void stop_for_size(pfw_store *store)
{
    stop_writing(store);
    store->unwritable = true;
    store->owner->too_large = true;
}

/* Makes the run's folder in the cache. Having no cache is no failure. */
static pfw_status enter_cache(pfw_store *store, pfw_error *err)
{
    const pfw_stores_options *options = &store->owner->options;
    if (store->owner->too_large ||
        pfw_cache_is_too_small(options->cache, &store->place, options->estimate)) {
        stop_for_size(store);
        return PFW_OK;
    }
    pfw_status st = pfw_cache_add_run(options->cache, &store->place, err);
    store->unwritable = st != PFW_OK;
    return st == PFW_ENOTFOUND ? PFW_OK : st;
}

static pfw_status new_builder(pfw_store *store, pfw_error *err)
{
    const pfw_stores_options *options = &store->owner->options;
    /* Waiting with another store's lock in hand could deadlock with another process. */
    bool waits = store->owner->builders++ == 0 && options->insists;
    pfw_status st =
        options->uncommitted
            ? pfw_builder_new_uncommitted(&store->place, store->audience, &store->builder, err)
            : pfw_builder_new(&store->place, store->audience, waits ? &options->waiting : NULL,
                              &store->builder, err);
    store->owner->builders -= st != PFW_OK;
    store->was_written |= st == PFW_OK;
    return st;
}

bool pfw_store_begin_writing(pfw_store *store)
{
    pfw_error err;
    pfw_status st = PFW_OK;
    pthread_mutex_lock(&store->writing);
    bool is_due = store->owner->options.writes && !store->builder;
    if (is_due && !store->unwritable && store->place.is_cache)
        st = enter_cache(store, &err);
    if (is_due && !store->unwritable)
        st = new_builder(store, &err);
    bool writing = pfw_store_check_writing(store, st, &err);
    pthread_mutex_unlock(&store->writing);
    return writing;
}

/* Under store->writing. Makes room in the cache step by step, or gives up. */
static void charge_cache(pfw_store *store, uint64_t bytes)
{
    const pfw_stores_options *options = &store->owner->options;
    uint64_t total = atomic_fetch_add(&store->owner->cached_bytes, bytes) + bytes;
    if (total > options->cache->limit) {
        pfw_cache_note_too_small(options->cache, &store->place, options->estimate);
        stop_for_size(store);
    } else if (total / PFW_CACHE_STEP > (total - bytes) / PFW_CACHE_STEP && !options->uncommitted) {
        pfw_cache_trim(options->cache, PFW_MIN(PFW_CACHE_STEP, options->cache->limit - total));
    }
}

uint64_t pfw_store_share_shapes(pfw_store *store, pfw_text strings, uint32_t *numbers)
{
    pthread_mutex_lock(&store->writing);
    uint64_t build =
        store->builder ? pfw_builder_share_shapes(store->builder, strings, numbers) : 0;
    for (pfw_cursor in = pfw_cursor_on(strings); !store->builder && pfw_cursor_left(&in);) {
        pfw_get_text(&in);
        *numbers++ = 0;
    }
    pthread_mutex_unlock(&store->writing);
    return build;
}

bool pfw_store_add_blob(pfw_store *store, pfw_text data, pfw_blob *blob)
{
    pfw_error err;
    blob->checksum = pfw_checksum(data);
    pthread_mutex_lock(&store->writing);
    if (store->builder && store->place.is_cache)
        charge_cache(store, data.size);
    bool added =
        store->builder && pfw_store_check_writing(
                              store, pfw_builder_add_blob(store->builder, data, blob, &err), &err);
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
        const char *folder = store->place.folder;
        pfw_error err;
        pthread_mutex_lock(&store->writing);
        if (store->builder && pfw_folder_is_wanted(folder))
            pfw_store_check_writing(
                store, pfw_fail_os(&err, EWOULDBLOCK, "another writer needs %s", folder), &err);
        pthread_mutex_unlock(&store->writing);
    }
    pthread_mutex_unlock(&stores->lock);
}

/* ---- Opening and closing. All under the lock of the stores. ---- */

bool pfw_store_exists(const char *folder, struct stat *info)
{
    char path[PATH_MAX];
    return pfw_join_path(path, folder, "db") && stat(path, info) == 0;
}

/* A writer replaces files as it commits, so one failure proves nothing. */
static void open_reader(pfw_store *store)
{
    enum { ATTEMPTS = 6 };
    const char *folder = store->place.folder;
    char path[PATH_MAX];
    struct stat info;
    store->is_open = true;
    for (int attempt = 0; pfw_join_path(path, folder, "db") && stat(path, &info) == 0; attempt++) {
        pfw_error cause;
        store->opened = pfw_stamp_of(&info);
        store->is_reusable = !pfw_stamp_is_recent(&store->opened);
        store->reader = pfw_reader_pool_take(store->owner->options.readers, &store->opened);
        if (store->reader || pfw_store_reader_open(path, &store->reader, &cause) == PFW_OK)
            return;
        if (attempt == ATTEMPTS) {
            store->suspect =
                !cause.os_errno && cause.code != PFW_ENOMEM && !pfw_folder_is_locked(folder);
            return;
        }
        (void)poll(NULL, 0, 1 << attempt);
    }
}

static bool note_any(void *found, pfw_text key, pfw_text value)
{
    (void)key;
    (void)value;
    *(bool *)found = true;
    return false;
}

bool pfw_store_has_prefix(const pfw_store *store, pfw_text prefix)
{
    bool found = false;
    if (store->reader)
        (void)pfw_db_each(store->reader->db, prefix, note_any, &found, NULL);
    return found;
}

static void add_restamped(pfw_store *store)
{
    pfw_error err;
    for (size_t i = 0; store->builder && i < store->restamped.count; i++) {
        const pfw_entry *entry = store->restamped.entries[i];
        if (PFW_VALUE(entry, pfw_text)->data)
            pfw_store_check_writing(store,
                                    pfw_builder_add_entry(store->builder, entry->key,
                                                          *PFW_VALUE(entry, pfw_text), &err),
                                    &err);
    }
}

static void commit_store(pfw_store *store)
{
    pfw_stores *stores = store->owner;
    pfw_error err;
    if (store->is_used && (store->suspect || store->restamped.count))
        pfw_store_begin_writing(store);
    add_restamped(store);
    if (stores->options.uncommitted) {
        if (store->is_used || store->exposes)
            pfw_store_describe_uncommitted(store, stores->options.uncommitted);
        store->exposes = false;
        return;
    }
    pfw_compact_options compaction = {.suspect = store->suspect, .widens = stores->options.insists};
    if (store->builder &&
        pfw_store_check_writing(
            store,
            pfw_builder_finish(store->builder, compaction, &stores->result.dropped_entries, &err),
            &err))
        store->exposes = false;
}

/* Takes out what the store must not show, even in a call that adds nothing or has failed. */
static void purge(pfw_store *store)
{
    pfw_stores_result *result = &store->owner->result;
    pfw_builder *builder;
    if (pfw_builder_new(&store->place, (pfw_audience){0}, NULL, &builder, NULL) != PFW_OK ||
        pfw_builder_finish(builder, (pfw_compact_options){0}, &result->dropped_entries, NULL) !=
            PFW_OK)
        snprintf(result->exposing, sizeof result->exposing, "%s", store->place.folder);
    pfw_builder_free(builder);
    store->exposes = false;
}

void pfw_store_close(pfw_store *store, bool commit)
{
    pfw_stores_result *result = &store->owner->result;
    const char *folder = store->place.folder;
    /* Files are opened late and by name, so a store that was replaced only looks damaged. */
    struct stat info;
    bool is_reusable = store->is_reusable && !store->suspect && !store->builder;
    if (store->reader && store->suspect &&
        (!pfw_store_exists(folder, &info) || info.st_ino != store->opened.inode))
        store->suspect = false;
    pfw_reader_pool_put(is_reusable ? store->owner->options.readers : NULL, &store->opened,
                        store->reader);
    store->reader = NULL;
    store->is_open = false;
    if (commit)
        commit_store(store);
    pfw_map_free(&store->restamped);
    stop_writing(store);
    if (store->exposes)
        purge(store);

    char db[PATH_MAX];
    if (store->is_used && !store->owner->options.uncommitted && pfw_join_path(db, folder, "db"))
        store->bytes = pfw_folder_size(db, NULL);
    if (store->is_used && store->suspect && result->damaged_stores++ == 0)
        snprintf(result->first_damaged, sizeof result->first_damaged, "%s", folder);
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
    pfw_store_close(PFW_ITEMS(idle, pfw_store *)[0],
                    !pfw_stopped(store->owner->options.waiting.stop));
    idle->size -= sizeof(pfw_store *);
    memmove(idle->data, idle->data + sizeof(pfw_store *), idle->size);
}

/* Brings the cache back within its limit. A run that exceeds it alone spares the others. */
static void fit_cache(pfw_stores *stores)
{
    const pfw_stores_options *options = &stores->options;
    bool was_written = false;
    uint64_t bytes = 0;
    for (size_t i = 0; i < stores->stores.count; i++) {
        pfw_store *store = PFW_VALUE(stores->stores.entries[i], pfw_store);
        char run[PATH_MAX];
        if (!store->place.is_cache || !store->was_written ||
            !pfw_directory_of(store->place.folder, run))
            continue;
        was_written = true;
        uint64_t size = pfw_folder_size(run, NULL);
        if (bytes + size <= options->cache->limit) {
            bytes += size;
            continue;
        }
        (void)pfw_drop_stores(&store->place, NULL, &(bool){false}, NULL);
        pfw_cache_note_too_small(options->cache, &store->place, options->estimate);
        stores->too_large = true;
        store->bytes = 0;
    }
    if (was_written)
        pfw_cache_trim(options->cache, 0);
}

void pfw_stores_close(pfw_stores *stores, bool commit, pfw_stores_result *result)
{
    for (size_t i = 0; i < stores->stores.count; i++) {
        pfw_store *store = PFW_VALUE(stores->stores.entries[i], pfw_store);
        if (store->is_open)
            pfw_store_close(store, commit);
    }
    if (!stores->options.uncommitted)
        fit_cache(stores);
    *result = stores->result;
    result->too_large |= stores->too_large;
    for (size_t i = 0; i < stores->stores.count; i++) {
        pfw_store *store = PFW_VALUE(stores->stores.entries[i], pfw_store);
        if (store->is_used && result->stores++ == 0)
            snprintf(result->first_folder, sizeof result->first_folder, "%s", store->place.folder);
        result->bytes += store->bytes;
        pfw_access_check_free(&store->access);
        pthread_mutex_destroy(&store->writing);
    }
    pfw_map_free(&stores->stores);
    pfw_map_free(&stores->roots);
    pfw_map_free(&stores->has_old_store);
    pfw_buf_free(&stores->idle);
    pthread_mutex_destroy(&stores->lock);
    pthread_mutex_destroy(&stores->result_lock);
    free(stores);
}

pfw_store *pfw_store_at(pfw_stores *stores, const pfw_store_place *place)
{
    pfw_entry *entry = pfw_map_find(&stores->stores, pfw_text_of(place->folder));
    if (entry)
        return PFW_VALUE(entry, pfw_store);
    const char *home = pfw_arena_copy(&stores->stores.arena, pfw_text_of(place->home)).data;
    if (!home ||
        !(entry = pfw_map_put(&stores->stores, pfw_text_of(place->folder), sizeof(pfw_store))))
        return NULL;
    pfw_store *store = PFW_VALUE(entry, pfw_store);
    store->owner = stores;
    store->place = (pfw_store_place){home, entry->key.data, place->is_cache};
    pthread_mutex_init(&store->writing, NULL);
    pfw_folder_begin_check(&store->place, &store->access);
    return store;
}
