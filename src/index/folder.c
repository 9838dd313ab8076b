#include "index/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

bool pfw_store_paths_of(const char *home, pfw_store_paths *paths)
{
    paths->home = home;
    const char *folder = paths->folder;
    return pfw_join_path(paths->folder, home, PFW_STORE_FOLDER) &&
           pfw_join_path(paths->db, folder, "db") &&
           pfw_join_path(paths->blob_table, folder, "tmp/blobs.sst") &&
           pfw_join_path(paths->entry_table, folder, "tmp/entries.sst") &&
           pfw_join_path(paths->copy, folder, "tmp/copy") &&
           pfw_join_path(paths->copy_table, folder, "tmp/copy.sst") &&
           pfw_join_path(paths->discard, folder, "tmp/discard");
}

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

bool pfw_staged_folder(const char *home, uint64_t id, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/" PFW_STORE_FOLDER "/staged/%016" PRIx64, home, id) <
           PATH_MAX;
}

bool pfw_staged_table(const char *home, uint64_t id, uint64_t number, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    return pfw_staged_folder(home, id, folder) &&
           snprintf(path, PATH_MAX, "%s/%" PRIu64 ".sst", folder, number) < PATH_MAX;
}

void pfw_remove_staged(const char *home, uint64_t id)
{
    char path[PATH_MAX];
    if (pfw_staged_folder(home, id, path))
        (void)pfw_remove_tree(path);
}

/* Age is all that tells a killed job's tables, since a lock may not reach other nodes. */
static void remove_abandoned(const char *folder)
{
    enum { ABANDONED_SECONDS = 2 * 24 * 3600 };
    char staged[PATH_MAX], path[PATH_MAX];
    DIR *stream = pfw_join_path(staged, folder, "staged") ? opendir(staged) : NULL;
    if (!stream)
        return;
    struct stat info;
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (*entry->d_name != '.' && pfw_join_path(path, staged, entry->d_name) &&
            lstat(path, &info) == 0 && info.st_mtime < time(NULL) - ABANDONED_SECONDS)
            (void)pfw_remove_tree(path);
    closedir(stream);
}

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

/* Removes the stores below a version from an index folder. Returns 0 or an errno value. */
static int remove_stores(const char *index_folder, long below, bool *found)
{
    DIR *stream = opendir(index_folder);
    if (!stream)
        return errno == ENOENT || errno == ENOTDIR ? 0 : errno;
    int failure = 0;
    for (const struct dirent *entry; !failure && (entry = readdir(stream));) {
        char path[PATH_MAX];
        long version = version_of(entry->d_name);
        if (version < 0 || version >= below)
            continue;
        *found = true;
        failure =
            pfw_join_path(path, index_folder, entry->d_name) ? pfw_remove_tree(path) : ENAMETOOLONG;
    }
    closedir(stream);
    return failure;
}

/* Closing is not enough while a forked child has the descriptor too. */
static void release_lock(int fd)
{
    if (fd < 0)
        return;
    (void)flock(fd, LOCK_UN);
    close(fd);
}

/* Whoever waits shares a lock on the folder itself, for pfw_folder_is_wanted. */
static pfw_status wait_for_lock(int fd, const char *folder, const pfw_stop *stop, pfw_error *err)
{
    enum { RETRY_MS = 20 };
    pfw_status st = PFW_OK;
    int sign = -1;
    while (st == PFW_OK && flock(fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR) {
            st = pfw_fail_os(err, errno, "cannot lock %s/lock", folder);
        } else if (!stop) {
            st = pfw_fail_os(err, EWOULDBLOCK, "another process holds the lock %s/lock", folder);
        } else if (pfw_stopped(stop)) {
            st = pfw_fail_canceled(err);
        } else {
            if (sign >= 0 || (sign = open(folder, O_RDONLY | O_CLOEXEC)) >= 0)
                (void)flock(sign, LOCK_SH | LOCK_NB);
            (void)poll(NULL, 0, RETRY_MS);
        }
    }
    release_lock(sign);
    return st;
}

/* Whoever held the lock may have dropped the store, and the lock's file with it. */
static bool is_still_there(int fd, const char *path)
{
    struct stat held, named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

static pfw_status take_lock(const char *folder, const pfw_stop *stop, int *lock, pfw_error *err)
{
    enum { ATTEMPTS = 5 };
    char path[PATH_MAX];
    if (!pfw_join_path(path, folder, "lock"))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot create %s", folder);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        PFW_TRY(pfw_make_directories(folder, err));
        int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0)
            return pfw_fail_os(err, errno, "cannot write %s", path);
        pfw_status st = wait_for_lock(fd, folder, stop, err);
        if (st == PFW_OK && is_still_there(fd, path)) {
            *lock = fd;
            return PFW_OK;
        }
        close(fd);
        PFW_TRY(st);
    }
    return pfw_fail(err, PFW_EIO, "%s keeps being removed", path);
}

pfw_status pfw_folder_lock(const char *folder, const pfw_stop *stop, int *lock, pfw_error *err)
{
    PFW_TRY(take_lock(folder, stop, lock, err));
    char path[PATH_MAX];
    bool found;
    if (pfw_join_path(path, folder, ".."))
        (void)remove_stores(path, PFW_INDEX_VERSION, &found);
    remove_abandoned(folder);
    int failure = pfw_join_path(path, folder, "tmp") ? pfw_remove_tree(path) : ENAMETOOLONG;
    if (!failure && mkdir(path, 0777) != 0)
        failure = errno;
    if (!failure)
        return PFW_OK;
    pfw_folder_unlock(folder, *lock);
    return pfw_fail_os(err, failure, "cannot write in %s", folder);
}

void pfw_folder_unlock(const char *folder, int lock)
{
    char path[PATH_MAX];
    if (pfw_join_path(path, folder, "tmp"))
        (void)pfw_remove_tree(path);
    release_lock(lock);
}

static bool refuses_lock(const char *path, int kind)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool refused = fd >= 0 && flock(fd, kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    release_lock(fd);
    return refused;
}

bool pfw_folder_is_locked(const char *folder)
{
    char path[PATH_MAX];
    return pfw_join_path(path, folder, "lock") && refuses_lock(path, LOCK_SH);
}

bool pfw_folder_is_wanted(const char *folder)
{
    return refuses_lock(folder, LOCK_EX);
}

uint64_t pfw_folder_size(const char *directory, size_t *tables)
{
    uint64_t size = 0;
    *tables = 0;
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; stream && (entry = readdir(stream));) {
        struct stat info;
        if (fstatat(fd, entry->d_name, &info, 0) == 0 && S_ISREG(info.st_mode))
            size += (uint64_t)info.st_size;
        *tables += pfw_text_ends(pfw_text_of(entry->d_name), ".sst");
    }
    if (stream)
        closedir(stream);
    else if (fd >= 0)
        close(fd);
    return size;
}

pfw_status pfw_folder_drop(const char *home, bool *found, pfw_error *err)
{
    char index_folder[PATH_MAX], folder[PATH_MAX];
    if (!pfw_join_path(index_folder, home, PFW_INDEX_FOLDER) ||
        !pfw_join_path(folder, home, PFW_STORE_FOLDER))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot remove the index in %s", home);
    struct stat info;
    int lock = -1;
    if (lstat(folder, &info) == 0 && S_ISDIR(info.st_mode))
        PFW_TRY(take_lock(folder, &(pfw_stop){0}, &lock, err));
    int failure = remove_stores(index_folder, LONG_MAX, found);
    if (lock >= 0)
        close(lock);
    if (failure)
        return pfw_fail_os(err, failure, "cannot remove the index in %s", index_folder);
    if (*found)
        (void)rmdir(index_folder); /* fails if another tool's store is in it */
    return PFW_OK;
}
