/* roots.c - finds the store that serves a file, and its key there. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "index/store/internal.h"

/* A directory that was searched, or that holds a named file, and one kind of store for it. */
typedef struct {
    bool resolved, is_writable;
    pfw_store *store;
    pfw_text prefix; /* of its files' keys */
} root;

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

/* False if there can be none. */
static bool place_for(const pfw_stores *stores, pfw_store_kind kind, const char *home,
                      char folder[PATH_MAX], pfw_store_place *place)
{
    *place = (pfw_store_place){home, folder, kind == PFW_IN_CACHE};
    return place->is_cache ? pfw_cache_store_folder(stores->options.cache, home, folder)
                           : pfw_join_path(folder, home, PFW_STORE_FOLDER);
}

/* A store further up serves a directory only if it already has files from
 * there. Otherwise one stray index in /tmp would capture everything below. */
static bool serves(pfw_store *store, const char *directory, pfw_buf *key)
{
    make_prefix(store->place.home, directory, key);
    pfw_store_hold(store);
    bool found = !key->failed && pfw_store_has_prefix(store, pfw_buf_view(key));
    pfw_store_let_go(store);
    return found;
}

static pfw_store *store_above(pfw_stores *stores, pfw_store_kind kind, const char *directory,
                              pfw_buf *key)
{
    char home[PATH_MAX], folder[PATH_MAX];
    struct stat own, info;
    if (stat(directory, &own) != 0)
        return NULL;
    memcpy(home, directory, strlen(directory) + 1);
    for (char *slash; (slash = strrchr(home, '/')) && home[1];) {
        slash[slash == home] = '\0';
        /* A stranger's store must not get to answer for these traces. */
        pfw_store_place place;
        if (!place_for(stores, kind, home, folder, &place) || !pfw_store_exists(folder, &info) ||
            (info.st_uid != geteuid() && info.st_uid != own.st_uid))
            continue;
        pfw_store *store = pfw_store_at(stores, &place);
        if (store && serves(store, directory, key))
            return store;
    }
    return NULL;
}

/* In a directory like /tmp, anyone can put a store beside traces that they cannot change. */
static bool is_planted(const pfw_store_place *place)
{
    struct stat home, folder;
    return !place->is_cache && stat(place->home, &home) == 0 && home.st_mode & S_ISVTX &&
           lstat(place->folder, &folder) == 0 && folder.st_uid != geteuid() &&
           folder.st_uid != home.st_uid;
}

static pfw_store *nearest_store(pfw_stores *stores, pfw_store_kind kind, const char *directory,
                                pfw_buf *key)
{
    char folder[PATH_MAX];
    pfw_store_place place;
    struct stat info;
    if (!place_for(stores, kind, directory, folder, &place))
        return NULL;
    if (is_planted(&place)) {
        pfw_error err;
        pfw_error_set(
            &err, PFW_EIO, 0,
            "%s is another user's, in a directory where anyone can leave one; remove it, or "
            "choose another directory for the index",
            folder);
        if (!stores->options.cache)
            pfw_stores_note_failure(stores, &err);
        return NULL;
    }
    pfw_store *above =
        pfw_store_exists(folder, &info) ? NULL : store_above(stores, kind, directory, key);
    if (above)
        return above;
    bool is_wanted = place.is_cache || !stores->options.cache || pfw_folder_exists_in(directory);
    return is_wanted ? pfw_store_at(stores, &place) : NULL;
}

const char *pfw_store_home(const pfw_store *store)
{
    return store && !store->place.is_cache ? store->place.home : NULL;
}

bool pfw_find_store_above(const char *directory, char home[PATH_MAX])
{
    pfw_stores *stores =
        realpath(directory, home) ? pfw_stores_new(&(pfw_stores_options){0}) : NULL;
    if (!stores)
        return false;
    pfw_buf key = {0};
    const pfw_store *store = store_above(stores, PFW_IN_DFTINDEX, home, &key);
    if (store)
        memcpy(home, store->place.home, strlen(store->place.home) + 1);
    pfw_buf_free(&key);
    pfw_stores_close(stores, false, &(pfw_stores_result){0});
    return store;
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
    char home[PATH_MAX], folder[PATH_MAX];
    pfw_store_place place;
    pfw_error err;
    scratch->size = 0;
    pfw_buf_text(scratch, pfw_home_of(stores->options.index_dir));
    const char *given = pfw_buf_terminate(scratch);
    if (scratch->failed)
        return NULL;
    if (stores->options.writes && pfw_make_directories(given, 0777, &err) != PFW_OK)
        pfw_stores_note_failure(stores, &err);
    return realpath(given, home) && place_for(stores, PFW_IN_DFTINDEX, home, folder, &place)
               ? pfw_store_at(stores, &place)
               : NULL;
}

static void resolve_root(pfw_stores *stores, pfw_store_kind kind, const char *given, root *r,
                         pfw_buf *key)
{
    char directory[PATH_MAX];
    r->resolved = true;
    if (!realpath(*given ? given : ".", directory))
        return;
    pfw_store *store = stores->options.index_dir ? chosen_store(stores, key)
                                                 : nearest_store(stores, kind, directory, key);
    if (!store)
        return;
    make_prefix(store->place.home, directory, key);
    r->prefix =
        key->failed ? (pfw_text){0} : pfw_arena_copy(&stores->roots.arena, pfw_buf_view(key));
    r->store = r->prefix.data ? store : NULL;
    /* Without the cache to turn to, the attempt is made, so that its failure is told. */
    r->is_writable =
        store->place.is_cache || !stores->options.cache || pfw_folder_is_writable(&store->place);
    if (store->place.is_cache)
        pfw_cache_note_use(&store->place);
    if (!store->is_used && store->is_open && !store->holders && stores->options.insists)
        pfw_store_close(store, false); /* it was only looked at; open it again under the lock */
    store->is_used |= stores->options.insists;
}

bool pfw_restrict_store(pfw_store *store, const pfw_file *file, bool *is_public)
{
    if (store->place.is_cache)
        return true;
    pfw_audience own = *is_public ? pfw_audience_of_folder(&store->access, file->path)
                                  : pfw_audience_of_file(&store->access, file->path);
    *is_public |= own.readers == PFW_EVERYONE;
    if (own.readers == PFW_EVERYONE)
        return true;
    pthread_mutex_lock(&store->writing);
    bool fits = pfw_folder_restrict(&store->place, own);
    if (fits)
        store->audience = pfw_audience_of_both(store->audience, own);
    pthread_mutex_unlock(&store->writing);
    return fits;
}

bool pfw_hold_store_of(pfw_stores *stores, const pfw_file *file, pfw_store_kind kind,
                       pfw_entry_handle *handle)
{
    pthread_mutex_lock(&stores->lock);
    pfw_entry *entry = pfw_map_put(&stores->roots, (pfw_text){file->path, file->root_size},
                                   PFW_STORE_KINDS * sizeof(root));
    root *r = entry ? &PFW_VALUE(entry, root)[kind] : NULL;
    if (r && !r->resolved)
        resolve_root(stores, kind, entry->key.data, r, &handle->key);
    if (r && (handle->store = r->store))
        pfw_store_hold(r->store);
    pthread_mutex_unlock(&stores->lock);
    if (!r || !r->store)
        return false;
    const char *rest = file->path + file->root_size;
    handle->key.size = 0;
    pfw_buf_text(&handle->key, r->prefix);
    pfw_buf_string(&handle->key, rest + (*rest == '/'));
    handle->may_add = r->is_writable && stores->options.writes;
    return !handle->key.failed;
}
