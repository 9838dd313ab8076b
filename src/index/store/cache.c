#include "index/store/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

#define RUN_PREFIX "run-"
#define DEFAULT_LIMIT (UINT64_C(2) << 30)

/* Each run takes a dozen inodes, of which quotas allow few too. */
enum { HASH_DIGITS = 16, MOST_RUNS = 1000 };

/* ---- Where it is ---- */

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Under sudo, HOME may be another user's, who could not remove what we left there. */
static bool is_our_directory(const char *path)
{
    struct stat info;
    return path && *path == '/' && stat(path, &info) == 0 && S_ISDIR(info.st_mode) &&
           info.st_uid == geteuid();
}

static bool find_directory(char directory[PATH_MAX])
{
    const char *chosen = variable("PFW_CACHE_DIR"), *xdg = variable("XDG_CACHE_HOME");
    char here[PATH_MAX];
    if (chosen) /* absolute, since ranks and workers pass it on */
        return *chosen == '/' ? pfw_join_path(directory, "/", chosen + 1)
                              : getcwd(here, sizeof here) && pfw_join_path(directory, here, chosen);
    if (xdg && *xdg == '/')
        return pfw_join_path(directory, xdg, "pfwkit");
    return is_our_directory(variable("HOME")) &&
           pfw_join_path(directory, variable("HOME"), ".cache/pfwkit");
}

pfw_status pfw_cache_locate(pfw_cache *cache, pfw_error *err)
{
    const char *size = variable("PFW_CACHE_SIZE");
    cache->limit = DEFAULT_LIMIT;
    if (size && pfw_parse_size(size, &cache->limit) != 0)
        return pfw_fail(err, PFW_EINVAL,
                        "PFW_CACHE_SIZE is '%.100s'; set it to a number of bytes, or to one with a "
                        "unit, as in 500MiB",
                        size);
    if (!find_directory(cache->directory))
        *cache->directory = '\0';
    return PFW_OK;
}

static bool is_run_name(const char *name)
{
    return pfw_text_starts(pfw_text_of(name), RUN_PREFIX) &&
           strlen(name) == strlen(RUN_PREFIX) + HASH_DIGITS &&
           strspn(name + strlen(RUN_PREFIX), "0123456789abcdef") == HASH_DIGITS;
}

/* In a directory that others can change, they could swap a run's folder for one of theirs. */
static bool is_safe_directory(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return errno == ENOENT;
    return S_ISDIR(info.st_mode) && (info.st_uid == geteuid() || info.st_uid == 0) &&
           (!(info.st_mode & 022) || info.st_mode & S_ISVTX);
}

static bool is_our_run(const struct stat *info)
{
    return S_ISDIR(info->st_mode) && info->st_uid == geteuid();
}

static int find_other_entry(void *state, int directory, const char *name)
{
    (void)state;
    (void)directory;
    return is_run_name(name) ? 0 : EEXIST;
}

/* A directory that also serves other ends keeps its mode. Each run's own is private anyway. */
static void make_private(const char *directory)
{
    struct stat info;
    if (stat(directory, &info) == 0 && is_our_run(&info) && info.st_mode & 077 &&
        !(info.st_mode & S_ISVTX) &&
        pfw_each_entry(AT_FDCWD, directory, find_other_entry, NULL) == 0)
        (void)chmod(directory, 0700);
}

bool pfw_cache_store_folder(const pfw_cache *cache, const char *home, char folder[PATH_MAX])
{
    char run[PATH_MAX];
    struct stat info;
    if (!*cache->directory || !cache->limit)
        return false;
    make_private(cache->directory);
    return is_safe_directory(cache->directory) &&
           snprintf(run, sizeof run, "%s/" RUN_PREFIX "%0*" PRIx64, cache->directory, HASH_DIGITS,
                    pfw_hash(pfw_text_of(home), geteuid())) < PATH_MAX &&
           (lstat(run, &info) == 0 ? is_our_run(&info) : errno == ENOENT) &&
           pfw_join_path(folder, run, PFW_STORE_NAME);
}

/* ---- A run's folder ---- */

static bool run_file(const pfw_store_place *place, const char *name, char path[PATH_MAX])
{
    char run[PATH_MAX];
    return pfw_directory_of(place->folder, run) && pfw_join_path(path, run, name);
}

static bool write_run_file(const pfw_store_place *place, const char *name, pfw_text text)
{
    char path[PATH_MAX];
    int fd = run_file(place, name, path) ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    bool written = fd >= 0 && pfw_write_all(fd, text.data, text.size) == 0;
    return fd >= 0 && close(fd) == 0 && written;
}

pfw_status pfw_cache_add_run(const pfw_cache *cache, const pfw_store_place *place, pfw_error *err)
{
    char run[PATH_MAX], folder[PATH_MAX];
    pfw_error cause;
    if (!pfw_directory_of(place->folder, run))
        return PFW_ENOTFOUND;
    if (pfw_make_directories(run, 0700, &cause) != PFW_OK)
        return cause.os_errno == ENOSPC || cause.os_errno == EDQUOT ? pfw_fail_as(err, &cause)
                                                                    : PFW_ENOTFOUND;
    /* This second look is at what exists now, whoever made it. */
    if (!pfw_cache_store_folder(cache, place->home, folder))
        return PFW_ENOTFOUND;
    if (!write_run_file(place, "path", pfw_text_of(place->home)))
        return pfw_fail_os(err, errno, "cannot write in %s", run);
    pfw_cache_note_use(place);
    return PFW_OK;
}

void pfw_cache_note_use(const pfw_store_place *place)
{
    char path[PATH_MAX];
    if (run_file(place, "path", path))
        pfw_touch(path);
}

/* ---- Its size ---- */

uint64_t pfw_cache_estimate(const pfw_file *file)
{
    /* A little under what real traces take, so that a run which might fit is tried. */
    return file->stamp.size / (pfw_text_ends_nocase(pfw_text_of(file->path), ".gz") ? 4 : 64);
}

typedef struct {
    uint64_t limit, estimate;
} failed_attempt;

bool pfw_cache_is_too_small(const pfw_cache *cache, const pfw_store_place *place, uint64_t estimate)
{
    /* Below one step, trying costs little and evicts nothing. */
    if (estimate > cache->limit && estimate > PFW_CACHE_STEP)
        return true;
    char path[PATH_MAX];
    failed_attempt last;
    int fd = run_file(place, "too-large", path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool known = pfw_read_all_at(fd, &last, sizeof last, 0) == 0;
    close(fd);
    return known && cache->limit <= last.limit && estimate >= last.estimate;
}

void pfw_cache_note_too_small(const pfw_cache *cache, const pfw_store_place *place,
                              uint64_t estimate)
{
    failed_attempt attempt = {cache->limit, estimate};
    (void)write_run_file(place, "too-large", (pfw_text){(const char *)&attempt, sizeof attempt});
}

typedef struct {
    const pfw_cache *cache;
    pfw_cache_list *list;
    pfw_buf text;
} listing;

static int list_run(void *state, int directory, const char *name)
{
    listing *l = state;
    char folder[PATH_MAX], record[PATH_MAX];
    struct stat info;
    if (!is_run_name(name) || fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW) != 0 ||
        !is_our_run(&info) || !pfw_join_path(folder, l->cache->directory, name) ||
        !pfw_join_path(record, folder, "path"))
        return 0;
    l->text.size = 0;
    /* A run that was killed before it had a record goes by its folder's time. */
    if (stat(record, &info) == 0 && pfw_read_file(record, PATH_MAX, &l->text, NULL) == PFW_ENOMEM)
        return ENOMEM;
    pfw_arena *arena = &l->list->arena;
    pfw_cached_run run = {.folder = pfw_arena_copy(arena, pfw_text_of(folder)).data,
                          .path = pfw_arena_copy(arena, pfw_buf_view(&l->text)).data,
                          .bytes = pfw_folder_size(folder, NULL),
                          .used_ns = pfw_stamp_of(&info).modified_ns};
    pfw_buf_add(&l->list->runs, &run, sizeof run);
    l->list->bytes += run.bytes;
    return run.folder && run.path && !l->list->runs.failed ? 0 : ENOMEM;
}

static int by_last_use(const void *a, const void *b)
{
    const pfw_cached_run *x = a, *y = b;
    return (x->used_ns < y->used_ns) - (x->used_ns > y->used_ns);
}

pfw_status pfw_cache_list_runs(const pfw_cache *cache, pfw_cache_list *list, pfw_error *err)
{
    char inside[PATH_MAX]; /* since the cache may be a link */
    listing l = {.cache = cache, .list = list};
    int failure = *cache->directory && pfw_join_path(inside, cache->directory, ".")
                      ? pfw_each_entry(AT_FDCWD, inside, list_run, &l)
                      : 0;
    pfw_buf_free(&l.text);
    if (failure && failure != ENOENT && failure != ENOTDIR)
        return pfw_fail_os(err, failure, "cannot list the cache in %s", cache->directory);
    if (list->runs.size)
        qsort(list->runs.data, PFW_LENGTH(&list->runs, pfw_cached_run), sizeof(pfw_cached_run),
              by_last_use);
    return PFW_OK;
}

void pfw_cache_list_free(pfw_cache_list *list)
{
    pfw_buf_free(&list->runs);
    pfw_arena_free(&list->arena);
}

pfw_status pfw_cache_evict(const pfw_cached_run *run, const pfw_waiting *waiting, pfw_error *err)
{
    char folder[PATH_MAX];
    bool found = false;
    if (pfw_join_path(folder, run->folder, PFW_STORE_NAME))
        PFW_TRY(pfw_drop_stores(&(pfw_store_place){run->path, folder, true}, waiting, &found, err));
    int failure = pfw_remove_tree(run->folder);
    return failure ? pfw_fail_os(err, failure, "cannot remove %s", run->folder) : PFW_OK;
}

void pfw_cache_trim(const pfw_cache *cache, uint64_t room)
{
    pfw_cache_list list = {0};
    size_t count = pfw_cache_list_runs(cache, &list, NULL) == PFW_OK
                       ? PFW_LENGTH(&list.runs, pfw_cached_run)
                       : 0;
    for (size_t i = count; i-- > 0 && (list.bytes + room > cache->limit || count > MOST_RUNS);) {
        const pfw_cached_run *run = &PFW_ITEMS(&list.runs, pfw_cached_run)[i];
        if (pfw_cache_evict(run, NULL, NULL) != PFW_OK) /* it is being written */
            continue;
        list.bytes -= run->bytes;
        count--;
    }
    pfw_cache_list_free(&list);
}
