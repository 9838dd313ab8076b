#include "index/stores.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "index/tidy.h"
#include "input/source.h"

/* Each open store has its own file descriptors. */
enum { MOST_IDLE = 2 };

struct pfw_store {
    pfw_stores *owner;
    const char *home; /* a real path */
    size_t holders;
    bool is_open, is_used;
    pfw_db *reader; /* NULL if there is no store yet */
    ino_t inode;    /* of the reader's folder */
    atomic_bool suspect;
    uint64_t bytes;

    pthread_mutex_t writing;
    pfw_builder *builder;
    bool unwritable;
    /* Entries with a new stamp, as for pfw_keep_entry. They wait for the end, so
     * that a slow reader does not hold the lock. */
    pfw_map restamped;
};

/* A directory that was searched, or that holds a named file. */
typedef struct {
    bool resolved;
    pfw_store *store;
    pfw_text prefix; /* of its files' keys */
} root;

struct pfw_stores {
    pfw_stores_options options;
    pthread_mutex_t lock;
    pfw_map stores;       /* by home */
    pfw_map roots;        /* by the path as given */
    pfw_buf idle;         /* of pfw_store *: open and not held, oldest first */
    atomic_uint builders; /* that hold a lock, or wait for one */
    pthread_mutex_t result_lock;
    pfw_stores_result result;
};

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

static void note_failure(pfw_stores *stores, const pfw_error *cause)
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

/* Under store->writing. Returns whether the store is still being written. */
static bool check_writing(pfw_store *store, pfw_status st, const pfw_error *cause)
{
    if (st != PFW_OK) {
        note_failure(store->owner, cause);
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
    bool writing = check_writing(store, st, &err);
    pthread_mutex_unlock(&store->writing);
    return writing;
}

bool pfw_store_add_blob(pfw_store *store, pfw_text data, pfw_blob_id *id)
{
    pfw_error err;
    pthread_mutex_lock(&store->writing);
    bool added = store->builder &&
                 check_writing(store, pfw_builder_add_blob(store->builder, data, id, &err), &err);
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
    bool added = check_writing(store, st, &err);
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
            check_writing(store, pfw_fail_os(&err, EWOULDBLOCK, "another writer needs %s", folder),
                          &err);
        pthread_mutex_unlock(&store->writing);
    }
    pthread_mutex_unlock(&stores->lock);
}

/* ---- Opening and closing. All under the lock of the stores. ---- */

static bool store_exists(const char *home, struct stat *info)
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
         pfw_store_paths_of(store->home, &paths) && store_exists(store->home, &info); attempt++) {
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

/* Adds the store's home, whether it is suspect, and what its builder staged, if it has one. */
static void describe_staged(pfw_store *store, pfw_buf *out)
{
    pfw_buf work = {0};
    pfw_error err;
    if (store->builder)
        check_writing(store, pfw_builder_hand_over(store->builder, &work, &err), &err);
    pfw_put_text(out, (pfw_text){store->home, strlen(store->home) + 1});
    pfw_put_varint(out, store->suspect);
    pfw_put_text(out, store->builder ? pfw_buf_view(&work) : pfw_text_of(""));
    pfw_buf_free(&work);
}

static void close_store(pfw_store *store, bool commit)
{
    pfw_stores_result *result = &store->owner->result;
    /* Tables are opened late and by name, so a store that was replaced only looks damaged. */
    struct stat info;
    if (store->reader && store->suspect &&
        (!store_exists(store->home, &info) || info.st_ino != store->inode))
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
            check_writing(store,
                          pfw_builder_add_entry(store->builder, entry->key,
                                                *PFW_VALUE(entry, pfw_text), &err),
                          &err);
    }
    pfw_map_free(&store->restamped);
    pfw_buf *staged = store->owner->options.staged;
    if (commit && staged && store->is_used)
        describe_staged(store, staged);
    else if (commit && store->builder)
        check_writing(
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

static void hold(pfw_store *store)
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

static void let_go(pfw_store *store)
{
    pfw_buf *idle = &store->owner->idle;
    if (--store->holders)
        return;
    pfw_buf_add(idle, &store, sizeof(pfw_store *));
    if (PFW_LENGTH(idle, pfw_store *) <= MOST_IDLE)
        return;
    close_store(PFW_ITEMS(idle, pfw_store *)[0], !pfw_stopped(store->owner->options.stop));
    idle->size -= sizeof(pfw_store *);
    memmove(idle->data, idle->data + sizeof(pfw_store *), idle->size);
}

void pfw_stores_close(pfw_stores *stores, bool commit, pfw_stores_result *result)
{
    for (size_t i = 0; i < stores->stores.count; i++) {
        pfw_store *store = PFW_VALUE(stores->stores.entries[i], pfw_store);
        if (store->is_open)
            close_store(store, commit);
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

/* ---- Finding a root's store. Also under the lock. ---- */

static pfw_store *store_at(pfw_stores *stores, const char *home)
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

/* Keys are relative, so a store that moves with its traces still knows them. */
static void make_prefix(const char *home, const char *directory, pfw_buf *key)
{
    size_t common = 0;
    for (size_t i = 0;; i++) {
        if ((!home[i] || home[i] == '/') && (!directory[i] || directory[i] == '/'))
            common = i;
        if (!home[i] || home[i] != directory[i])
            break;
    }
    key->size = 0;
    pfw_buf_char(key, 'F');
    for (const char *p = home + common; *p; p++)
        if (*p == '/' && p[1])
            pfw_buf_string(key, "../");
    if (directory[common] && directory[common + 1])
        pfw_buf_printf(key, "%s/", directory + common + 1);
}

static bool note_any(void *found, pfw_text key, pfw_text value)
{
    (void)key;
    (void)value;
    *(bool *)found = true;
    return false;
}

/* A store further up serves a directory only if it already has files from
 * there. Otherwise one stray index in /tmp would capture everything below. */
static bool serves(pfw_store *store, const char *directory, pfw_buf *key)
{
    bool found = false;
    make_prefix(store->home, directory, key);
    hold(store);
    if (store->reader && !key->failed)
        (void)pfw_db_each(store->reader, pfw_buf_view(key), note_any, &found);
    let_go(store);
    return found;
}

static pfw_store *nearest_store(pfw_stores *stores, const char *directory, pfw_buf *key)
{
    char home[PATH_MAX];
    struct stat own, info;
    if (store_exists(directory, &info) || stat(directory, &own) != 0)
        return store_at(stores, directory);
    memcpy(home, directory, strlen(directory) + 1);
    for (char *slash; (slash = strrchr(home, '/')) && home[1];) {
        slash[slash == home] = '\0';
        /* A stranger's store must not get to answer for these traces. */
        if (!store_exists(home, &info) || (info.st_uid != geteuid() && info.st_uid != own.st_uid))
            continue;
        pfw_store *store = store_at(stores, home);
        if (store && serves(store, directory, key))
            return store;
    }
    return store_at(stores, directory);
}

const char *pfw_store_home(const pfw_store *store)
{
    return store ? store->home : NULL;
}

bool pfw_find_store_above(const char *directory, char home[PATH_MAX])
{
    const pfw_stop never = {0};
    pfw_stores *stores =
        realpath(directory, home) ? pfw_stores_new(&(pfw_stores_options){.stop = &never}) : NULL;
    if (!stores)
        return false;
    pfw_buf key = {0};
    const pfw_store *store = nearest_store(stores, home, &key);
    bool is_above = store && strcmp(store->home, home) != 0;
    if (is_above)
        memcpy(home, store->home, strlen(store->home) + 1);
    pfw_buf_free(&key);
    pfw_stores_close(stores, false, &(pfw_stores_result){0});
    return is_above;
}

pfw_text pfw_home_of(const char *directory)
{
    pfw_text home = pfw_text_of(directory);
    while (home.size > 1 && home.data[home.size - 1] == '/')
        home.size--;
    if (pfw_text_is(home, PFW_INDEX_FOLDER))
        return pfw_text_of(".");
    if (pfw_text_ends(home, "/" PFW_INDEX_FOLDER))
        home.size -= strlen(PFW_INDEX_FOLDER);
    return home;
}

static pfw_store *chosen_store(pfw_stores *stores, pfw_buf *scratch)
{
    char home[PATH_MAX];
    pfw_error err;
    scratch->size = 0;
    pfw_buf_text(scratch, pfw_home_of(stores->options.index_dir));
    const char *given = pfw_buf_terminate(scratch);
    if (scratch->failed)
        return NULL;
    if (stores->options.writes && pfw_make_directories(given, &err) != PFW_OK)
        note_failure(stores, &err);
    return realpath(given, home) ? store_at(stores, home) : NULL;
}

static void resolve_root(pfw_stores *stores, const char *given, root *r, pfw_buf *key)
{
    char directory[PATH_MAX];
    r->resolved = true;
    if (!realpath(*given ? given : ".", directory))
        return;
    pfw_store *store = stores->options.index_dir ? chosen_store(stores, key)
                                                 : nearest_store(stores, directory, key);
    if (!store)
        return;
    make_prefix(store->home, directory, key);
    r->prefix =
        key->failed ? (pfw_text){0} : pfw_arena_copy(&stores->roots.arena, pfw_buf_view(key));
    r->store = r->prefix.data ? store : NULL;
    if (!store->is_used && store->is_open && !store->holders && stores->options.insists)
        close_store(store, false); /* it was only looked at; open it again under the lock */
    store->is_used = true;
}

static void hold_store_of(pfw_stores *stores, const pfw_file *file, pfw_holding *holding)
{
    pthread_mutex_lock(&stores->lock);
    pfw_entry *entry =
        pfw_map_put(&stores->roots, (pfw_text){file->path, file->root_size}, sizeof(root));
    root *r = entry ? PFW_VALUE(entry, root) : NULL;
    if (r && !r->resolved)
        resolve_root(stores, entry->key.data, r, &holding->key);
    if (r && (holding->store = r->store)) {
        hold(r->store);
        const char *rest = file->path + file->root_size;
        holding->key.size = 0;
        pfw_buf_text(&holding->key, r->prefix);
        pfw_buf_string(&holding->key, rest + (*rest == '/'));
    }
    pthread_mutex_unlock(&stores->lock);
}

/* ---- What was staged ---- */

typedef struct {
    const char *home;
    bool suspect;
    pfw_text work;
} staging;

static bool next_staging(pfw_cursor *in, staging *out)
{
    pfw_text home = pfw_get_text(in);
    *out = (staging){.home = home.data, .suspect = pfw_get_varint(in)};
    out->work = pfw_get_text(in);
    return !in->bad && home.size && !home.data[home.size - 1];
}

static int by_home(const void *a, const void *b)
{
    const staging *x = a, *y = b;
    int order = strcmp(x->home, y->home);
    return order ? order : (x->home > y->home) - (x->home < y->home);
}

/* One store after another, so that one lock is held at a time. False if out of memory. */
static bool adopt_all(pfw_stores *stores, staging *all, size_t count)
{
    if (count)
        qsort(all, count, sizeof *all, by_home);
    for (size_t i = 0; i < count; i++) {
        pfw_store *store = store_at(stores, all[i].home);
        pfw_error err;
        if (!store)
            return false;
        store->is_used = store->is_open = true;
        store->suspect |= all[i].suspect;
        if (all[i].work.size && pfw_store_begin_writing(store))
            check_writing(store, pfw_builder_adopt(store->builder, all[i].work, &err), &err);
        if (i + 1 == count || strcmp(all[i].home, all[i + 1].home) != 0)
            close_store(store, true);
    }
    return true;
}

pfw_status pfw_stores_ingest(const pfw_stores_options *options, pfw_text staged,
                             pfw_stores_result *result, pfw_error *err)
{
    pfw_stores *stores = pfw_stores_new(options);
    if (!stores)
        return pfw_fail_memory(err);
    stores->options.staged = NULL;
    stores->result.write_error = result->write_error;
    pfw_buf list = {0};
    staging next;
    for (pfw_cursor in = pfw_cursor_on(staged); next_staging(&in, &next);)
        pfw_buf_add(&list, &next, sizeof next);
    bool ok =
        !list.failed && adopt_all(stores, PFW_ITEMS(&list, staging), PFW_LENGTH(&list, staging));
    pfw_stores_close(stores, false, result);
    pfw_buf_free(&list);
    return ok ? PFW_OK : pfw_fail_memory(err);
}

void pfw_stores_unstage(pfw_text staged)
{
    staging next;
    for (pfw_cursor in = pfw_cursor_on(staged); next_staging(&in, &next);) {
        pfw_cursor work = pfw_cursor_on(next.work);
        if (next.work.size)
            pfw_remove_staged(next.home, pfw_get_varint(&work));
    }
}

/* ---- Entries ---- */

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
    hold_store_of(stores, file, holding);
    if (holding->key.failed)
        pfw_holding_release(holding);
    if (!holding->store && stores->options.writes) {
        pfw_error cause;
        (void)pfw_fail_os(&cause, errno, "cannot find the place for the index of %s", file->path);
        note_failure(stores, &cause);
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
        let_go(holding->store);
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
