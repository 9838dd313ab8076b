#include "index/store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

/* ---- Trees of files ---- */

static int remove_one(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info;
    (void)type;
    (void)place;
    return remove(path) == 0 || errno == ENOENT ? 0 : errno;
}

int pfw_remove_tree(const char *path)
{
    int result = nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    return result >= 0 ? result : errno == ENOENT ? 0 : errno;
}

typedef struct {
    uint64_t bytes;
    size_t data_files;
} tree_size;

static int add_size(void *state, int directory, const char *name)
{
    tree_size *size = state;
    struct stat info;
    if (fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return 0;
    if (S_ISDIR(info.st_mode))
        (void)pfw_each_entry(directory, name, add_size, size);
    else
        size->bytes += (uint64_t)info.st_size;
    size->data_files += pfw_text_ends(pfw_text_of(name), ".sst") ||
                        pfw_text_ends(pfw_text_of(name), PFW_SEGMENT_SUFFIX);
    return 0;
}

uint64_t pfw_folder_size(const char *directory, size_t *data_files)
{
    tree_size size = {0};
    (void)pfw_each_entry(AT_FDCWD, directory, add_size, &size);
    if (data_files)
        *data_files += size.data_files;
    return size.bytes;
}

/* ---- Versions ---- */

/* The version in a name like pfw-v1, or -1. */
static long version_of(const char *name)
{
    if (!pfw_text_starts(pfw_text_of(name), PFW_STORE_PREFIX))
        return -1;
    const char *digits = name + strlen(PFW_STORE_PREFIX);
    char *rest;
    long version = strtol(digits, &rest, 10);
    return pfw_is_digit(*digits) && !*rest ? version : -1;
}

typedef struct {
    const char *index_folder;
    long below;
    bool removes, found;
} version_search;

static int visit_version(void *state, int directory, const char *name)
{
    version_search *search = state;
    char path[PATH_MAX];
    struct stat info;
    long version = version_of(name);
    if (version < 0 || version >= search->below ||
        fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(info.st_mode))
        return 0;
    search->found = true;
    if (!search->removes)
        return 0;
    return pfw_join_path(path, search->index_folder, name) ? pfw_remove_tree(path) : ENAMETOOLONG;
}

/* The index folder may be a link, as to a faster disk. */
static int each_version(version_search *search)
{
    char inside[PATH_MAX];
    int failure = pfw_join_path(inside, search->index_folder, ".")
                      ? pfw_each_entry(AT_FDCWD, inside, visit_version, search)
                      : ENAMETOOLONG;
    return failure == ENOENT || failure == ENOTDIR ? 0 : failure;
}

bool pfw_folder_exists_in(const char *home)
{
    char index_folder[PATH_MAX];
    version_search search = {.index_folder = index_folder, .below = PFW_INDEX_VERSION + 1};
    return pfw_join_path(index_folder, home, PFW_INDEX_FOLDER) && each_version(&search) == 0 &&
           search.found;
}

int pfw_remove_stores(const char *index_folder, bool *found)
{
    version_search search = {.index_folder = index_folder, .below = LONG_MAX, .removes = true};
    int failure = each_version(&search);
    *found |= search.found;
    return failure;
}

/* ---- Permissions ---- */

bool pfw_folder_is_writable(const pfw_store_place *place)
{
    char index_folder[PATH_MAX];
    return pfw_may(place->folder, R_OK | W_OK | X_OK) ||
           (errno == ENOENT && pfw_directory_of(place->folder, index_folder) &&
            pfw_may(index_folder, W_OK | X_OK));
}

static bool permissions_for(const pfw_store_place *place, pfw_audience audience,
                            pfw_permissions *permissions)
{
    struct stat home;
    if (stat(place->home, &home) != 0)
        return false;
    *permissions = pfw_permissions_under(&home, audience);
    return true;
}

/* Links are never followed, since others may be able to write here. */
static int open_entry(int directory, const char *name)
{
    return openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static void set_permissions_at(int directory, const char *name, const pfw_permissions *permissions)
{
    int fd = open_entry(directory, name);
    if (fd < 0)
        return;
    (void)pfw_set_permissions(fd, permissions);
    close(fd);
}

static int share_tree(void *permissions, int directory, const char *name)
{
    set_permissions_at(directory, name, permissions);
    (void)pfw_each_entry(directory, name, share_tree, permissions);
    return 0;
}

/* Inside the folder nothing can leak, so the home's owner may always be the keeper. */
static bool inner_permissions(const pfw_store_place *place, pfw_permissions *permissions)
{
    struct stat folder, home;
    if (stat(place->folder, &folder) != 0 || (!place->is_cache && stat(place->home, &home) != 0))
        return false;
    *permissions = (pfw_permissions){.mode = folder.st_mode & 02777,
                                     .group = folder.st_gid,
                                     .keeper = place->is_cache ? 0 : home.st_uid};
    /* Root gives files away, and the folder's owner must stay able to read them. */
    if (geteuid() == 0)
        permissions->keeper = folder.st_uid;
    return true;
}

void pfw_folder_share(const pfw_store_place *place, const char *path)
{
    pfw_permissions permissions;
    if (inner_permissions(place, &permissions))
        (void)share_tree(&permissions, AT_FDCWD, path);
}

int pfw_folder_make_directory(const pfw_store_place *place, const char *path)
{
    if (mkdir(path, 0700) != 0)
        return errno == EEXIST ? 0 : errno;
    pfw_folder_share(place, path);
    return 0;
}

static void set_audience(const pfw_store_place *place, pfw_audience audience)
{
    pfw_permissions permissions;
    if (permissions_for(place, audience, &permissions))
        set_permissions_at(AT_FDCWD, place->folder, &permissions);
    if (inner_permissions(place, &permissions))
        (void)pfw_each_entry(AT_FDCWD, place->folder, share_tree, &permissions);
}

pfw_status pfw_folder_create(const pfw_store_place *place, pfw_audience audience, pfw_error *err)
{
    char index_folder[PATH_MAX];
    pfw_permissions permissions;
    if (!pfw_directory_of(place->folder, index_folder))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot create %s", place->folder);
    bool is_new = mkdir(index_folder, 0700) == 0;
    if (!is_new && errno != EEXIST)
        return pfw_fail_os(err, errno, "cannot create the directory %s", index_folder);
    if (is_new && !place->is_cache && permissions_for(place, (pfw_audience){0}, &permissions))
        set_permissions_at(AT_FDCWD, index_folder, &permissions);
    if (mkdir(place->folder, 0700) != 0)
        return errno == EEXIST
                   ? PFW_OK
                   : pfw_fail_os(err, errno, "cannot create the directory %s", place->folder);
    if (!place->is_cache)
        set_audience(place, audience);
    return PFW_OK;
}

void pfw_folder_begin_check(const pfw_store_place *place, pfw_access_check *check)
{
    /* The directories above the home guard the store too, unless a link leads it elsewhere. */
    char index_folder[PATH_MAX], real[PATH_MAX];
    struct stat info;
    bool is_linked = pfw_join_path(index_folder, place->home, PFW_INDEX_FOLDER) &&
                     lstat(index_folder, &info) == 0 && S_ISLNK(info.st_mode);
    pfw_access_check_init(check, !is_linked                     ? place->home
                                 : realpath(index_folder, real) ? real
                                                                : "/");
}

bool pfw_folder_restrict(const pfw_store_place *place, pfw_audience audience)
{
    pfw_audience now;
    if (place->is_cache || audience.readers == PFW_EVERYONE)
        return true;
    if (!pfw_audience_of_directory(place->folder, &now))
        return errno == ENOENT;
    if (pfw_audience_covers(audience, now))
        return true;
    set_audience(place, pfw_audience_of_both(audience, now));
    return pfw_audience_of_directory(place->folder, &now) && pfw_audience_covers(audience, now);
}

bool pfw_old_store_in(const char *home, char folder[PATH_MAX])
{
    struct stat info;
    return pfw_join_path(folder, home, PFW_INDEX_FOLDER "/" PFW_STORE_PREFIX "1") &&
           lstat(folder, &info) == 0 && S_ISDIR(info.st_mode) && info.st_mode & 077;
}

bool pfw_folder_can_widen(const pfw_store_place *place, pfw_audience audience)
{
    pfw_permissions wanted;
    struct stat now;
    return !place->is_cache && permissions_for(place, audience, &wanted) &&
           stat(place->folder, &now) == 0 && (now.st_uid == geteuid() || geteuid() == 0) &&
           (wanted.mode & ~now.st_mode & 0777 || (wanted.mode & 070 && wanted.group != now.st_gid));
}

void pfw_folder_widen(const pfw_store_place *place, pfw_audience audience)
{
    char index_folder[PATH_MAX];
    pfw_permissions permissions;
    if (pfw_directory_of(place->folder, index_folder) &&
        permissions_for(place, (pfw_audience){0}, &permissions))
        set_permissions_at(AT_FDCWD, index_folder, &permissions);
    set_audience(place, audience);
}

/* ---- Unfinished work ---- */

bool pfw_uncommitted_folder(const char *folder, uint64_t id, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/uncommitted/%016" PRIx64, folder, id) < PATH_MAX;
}

void pfw_remove_uncommitted(const char *folder, uint64_t id)
{
    char path[PATH_MAX];
    if (pfw_uncommitted_folder(folder, id, path))
        (void)pfw_remove_tree(path);
}

/* Age is all that tells a killed job's segments, since their writers take no lock. */
static int remove_if_abandoned(void *uncommitted, int directory, const char *name)
{
    enum { ABANDONED_SECONDS = 2 * 24 * 3600 };
    char path[PATH_MAX];
    struct stat info;
    if (fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        info.st_mtime < time(NULL) - ABANDONED_SECONDS && pfw_join_path(path, uncommitted, name))
        (void)pfw_remove_tree(path);
    return 0;
}

static int remove_if_temporary(void *folder, int directory, const char *name)
{
    (void)directory;
    char path[PATH_MAX];
    if (pfw_text_starts(pfw_text_of(name), "tmp-") && pfw_join_path(path, folder, name))
        (void)pfw_remove_tree(path);
    return 0;
}

void pfw_folder_clear_leftovers(const char *folder)
{
    char path[PATH_MAX];
    if (pfw_directory_of(folder, path))
        (void)each_version(
            &(version_search){.index_folder = path, .below = PFW_INDEX_VERSION, .removes = true});
    if (pfw_join_path(path, folder, "uncommitted"))
        (void)pfw_each_entry(AT_FDCWD, path, remove_if_abandoned, path);
    (void)pfw_each_entry(AT_FDCWD, folder, remove_if_temporary, (void *)folder);
}
