#include "index/store/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/holder.h"

enum { LEASE_SECONDS = 120, RENEW_MS = 5000, RETRY_MS = 20 };

/* Closing is not enough while a forked child has the descriptor too. */
static void release_flock(int fd)
{
    if (fd < 0)
        return;
    (void)flock(fd, LOCK_UN);
    close(fd);
}

/* Whether a descriptor is still that of a file in the folder. */
static bool is_still_there(int fd, const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat held, named;
    return pfw_join_path(path, folder, name) && fstat(fd, &held) == 0 && stat(path, &named) == 0 &&
           held.st_ino == named.st_ino;
}

/* A writer signs its lease at once, so one that stays empty was killed in between. If it was only
 * slow, it learns of its loss before it commits. */
static bool is_leased(const char *path)
{
    enum { SIGNING_MS = 200 };
    struct stat info;
    for (int waited = 0; waited < SIGNING_MS; waited += RETRY_MS) {
        /* The check opens the file, which makes NFS fetch its size and time anew. */
        if (pfw_holder_check(path) == PFW_HOLDER_GONE || lstat(path, &info) != 0 ||
            info.st_mtime < time(NULL) - LEASE_SECONDS)
            return false;
        if (info.st_size)
            return true;
        (void)poll(NULL, 0, RETRY_MS);
    }
    return false;
}

/* Each of the next two returns 0 or an errno value, which for a busy lock is EWOULDBLOCK. */

static int try_lease(pfw_store_lock *lock, const pfw_store_place *place)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    char path[PATH_MAX];
    if (!pfw_join_path(path, place->folder, "writer"))
        return ENAMETOOLONG;
    if ((lock->lease = open(path, flags, 0600)) < 0 && errno == EEXIST) {
        if (is_leased(path))
            return EWOULDBLOCK;
        if (unlink(path) == 0 || errno == ENOENT)
            lock->lease = open(path, flags, 0600);
    }
    if (lock->lease < 0)
        return errno == EEXIST ? EWOULDBLOCK : errno;
    int failure = pfw_holder_write(lock->lease);
    if (failure) {
        unlink(path);
        close(lock->lease);
        return failure;
    }
    pfw_folder_share(place, path);
    lock->renewed_ms = pfw_now_ms();
    return 0;
}

static int try_lock(pfw_store_lock *lock, const pfw_store_place *place)
{
    char path[PATH_MAX];
    if (!pfw_join_path(path, place->folder, "lock"))
        return ENAMETOOLONG;
    if ((lock->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)) < 0)
        return errno;
    pfw_folder_share(place, path);
    /* A file system that has no flock at all leaves it to the lease. */
    bool is_busy = flock(lock->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    /* Whoever held the lock may have dropped the store, and the lock's file with it. */
    int failure = is_busy                                              ? EWOULDBLOCK
                  : !is_still_there(lock->lock, place->folder, "lock") ? ENOENT
                                                                       : try_lease(lock, place);
    if (failure)
        release_flock(lock->lock);
    return failure;
}

/* Whoever waits shares a flock on the folder itself, for pfw_folder_is_wanted. */
static void wait_a_moment(const char *folder, const pfw_waiting *waiting, int *sign, int *moments)
{
    enum { UNNOTICED_MS = 1000 };
    if (++*moments == UNNOTICED_MS / RETRY_MS && waiting->on_wait)
        waiting->on_wait(waiting->state, folder);
    if (*sign >= 0 || (*sign = open(folder, O_RDONLY | O_CLOEXEC)) >= 0)
        (void)flock(*sign, LOCK_SH | LOCK_NB);
    (void)poll(NULL, 0, RETRY_MS);
}

pfw_status pfw_lock_take(pfw_store_lock *lock, const pfw_store_place *place, pfw_audience audience,
                         const pfw_waiting *waiting, pfw_error *err)
{
    enum { MOST_REMOVALS = 5 };
    const char *folder = place->folder;
    pfw_status st = PFW_OK;
    int sign = -1, removals = 0, moments = 0;
    while (st == PFW_OK && (st = pfw_folder_create(place, audience, err)) == PFW_OK) {
        int failure = try_lock(lock, place);
        if (!failure)
            break;
        if (failure == ENOENT && removals++ < MOST_REMOVALS)
            continue;
        if (failure != EWOULDBLOCK)
            st = pfw_fail_os(err, failure, "cannot write in %s", folder);
        else if (!waiting)
            st = pfw_fail_os(err, EWOULDBLOCK, "another process holds the lock %s/lock", folder);
        else if (pfw_stopped(waiting->stop))
            st = pfw_fail_canceled(err);
        else
            wait_a_moment(folder, waiting, &sign, &moments);
    }
    release_flock(sign);
    lock->folder = st == PFW_OK ? folder : NULL;
    return st;
}

void pfw_lock_renew(pfw_store_lock *lock)
{
    int64_t now = pfw_now_ms();
    if (lock->folder && now - lock->renewed_ms > RENEW_MS && futimens(lock->lease, NULL) == 0)
        lock->renewed_ms = now;
}

pfw_status pfw_lock_check(pfw_store_lock *lock, pfw_error *err)
{
    pfw_lock_renew(lock);
    return is_still_there(lock->lease, lock->folder, "writer")
               ? PFW_OK
               : pfw_fail_os(err, EWOULDBLOCK, "another process took over writing %s",
                             lock->folder);
}

void pfw_lock_release(pfw_store_lock *lock)
{
    char path[PATH_MAX];
    if (!lock->folder)
        return;
    bool is_ours = is_still_there(lock->lease, lock->folder, "writer");
    close(lock->lease); /* first, or NFS would keep the file under another name */
    if (is_ours && pfw_join_path(path, lock->folder, "writer"))
        unlink(path);
    release_flock(lock->lock);
    lock->folder = NULL;
}

static bool refuses_flock(const char *path, int kind)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool refused = fd >= 0 && flock(fd, kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    release_flock(fd);
    return refused;
}

bool pfw_folder_is_locked(const char *folder)
{
    char path[PATH_MAX];
    return (pfw_join_path(path, folder, "lock") && refuses_flock(path, LOCK_SH)) ||
           (pfw_join_path(path, folder, "writer") && is_leased(path));
}

bool pfw_folder_is_wanted(const char *folder)
{
    return refuses_flock(folder, LOCK_EX);
}

pfw_status pfw_drop_stores(const pfw_store_place *place, const pfw_waiting *waiting, bool *found,
                           pfw_error *err)
{
    char index_folder[PATH_MAX];
    struct stat info;
    pfw_store_lock lock = {0};
    if (!pfw_directory_of(place->folder, index_folder))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot remove %s", place->folder);
    if (lstat(place->folder, &info) == 0 && S_ISDIR(info.st_mode))
        PFW_TRY(
            pfw_lock_take(&lock, place, (pfw_audience){.readers = PFW_OWNER_ONLY}, waiting, err));
    int failure = pfw_remove_stores(index_folder, found);
    pfw_lock_release(&lock);
    if (failure == ENOTEMPTY) /* NFS kept the open locks under other names */
        failure = pfw_remove_stores(index_folder, found);
    if (failure)
        return pfw_fail_os(err, failure, "cannot remove the index in %s", index_folder);
    if (*found)
        (void)rmdir(index_folder); /* fails if another tool's store is in it */
    return PFW_OK;
}
