/* roots.c - finds the store that serves a file, and its key there. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "index/store.h"

/* A directory that was searched, or that holds a named file. */
typedef struct {
    bool resolved;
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
    pfw_store_hold(store);
    if (store->reader && !key->failed)
        (void)pfw_db_each(store->reader, pfw_buf_view(key), note_any, &found);
    pfw_store_let_go(store);
    return found;
}

static pfw_store *nearest_store(pfw_stores *stores, const char *directory, pfw_buf *key)
{
    char home[PATH_MAX];
    struct stat own, info;
    if (pfw_store_exists(directory, &info) || stat(directory, &own) != 0)
        return pfw_store_at(stores, directory);
    memcpy(home, directory, strlen(directory) + 1);
    for (char *slash; (slash = strrchr(home, '/')) && home[1];) {
        slash[slash == home] = '\0';
        /* A stranger's store must not get to answer for these traces. */
        if (!pfw_store_exists(home, &info) ||
            (info.st_uid != geteuid() && info.st_uid != own.st_uid))
            continue;
        pfw_store *store = pfw_store_at(stores, home);
        if (store && serves(store, directory, key))
            return store;
    }
    return pfw_store_at(stores, directory);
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
        pfw_stores_note_failure(stores, &err);
    return realpath(given, home) ? pfw_store_at(stores, home) : NULL;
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
        pfw_store_close(store, false); /* it was only looked at; open it again under the lock */
    store->is_used = true;
}

void pfw_hold_store_of(pfw_stores *stores, const pfw_file *file, pfw_holding *holding)
{
    pthread_mutex_lock(&stores->lock);
    pfw_entry *entry =
        pfw_map_put(&stores->roots, (pfw_text){file->path, file->root_size}, sizeof(root));
    root *r = entry ? PFW_VALUE(entry, root) : NULL;
    if (r && !r->resolved)
        resolve_root(stores, entry->key.data, r, &holding->key);
    if (r && (holding->store = r->store)) {
        pfw_store_hold(r->store);
        const char *rest = file->path + file->root_size;
        holding->key.size = 0;
        pfw_buf_text(&holding->key, r->prefix);
        pfw_buf_string(&holding->key, rest + (*rest == '/'));
    }
    pthread_mutex_unlock(&stores->lock);
}
