#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"

bool pfw_join_path(char out[PATH_MAX], const char *directory, const char *name)
{
    const char *slash = pfw_text_ends(pfw_text_of(directory), "/") ? "" : "/";
    return snprintf(out, PATH_MAX, "%s%s%s", directory, slash, name) < PATH_MAX;
}

int pfw_open_unnamed(const char *directory)
{
    char path[PATH_MAX];
    directory = directory ? directory : getenv("TMPDIR");
    if (!pfw_join_path(path, directory && *directory ? directory : "/tmp", "pfw-XXXXXX")) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

int pfw_write_all(int fd, const void *data, size_t size)
{
    for (const char *p = data; size;) {
        ssize_t written = write(fd, p, size);
        if (written < 0 && errno != EINTR)
            return errno;
        if (written > 0) {
            p += written;
            size -= (size_t)written;
        }
    }
    return 0;
}

int pfw_read_all_at(int fd, void *to, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, (char *)to + done, size - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            return got ? errno : EIO;
        done += got > 0 ? (size_t)got : 0;
    }
    return 0;
}

pfw_status pfw_read_file(const char *path, size_t limit, pfw_buf *out, pfw_error *err)
{
    enum { STEP = 1 << 16 };
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return pfw_fail_os(err, errno, "cannot open %s", path);
    pfw_status st = PFW_OK;
    for (ssize_t got = 1; got && st == PFW_OK;) {
        char *to = pfw_buf_room(out, STEP);
        got = to ? read(fd, to, STEP) : 0;
        if (got > 0)
            out->size += (size_t)got;
        if (!to)
            st = pfw_fail_memory(err);
        else if (got < 0 && errno != EINTR)
            st = pfw_fail_os(err, errno, "cannot read %s", path);
        else if (out->size > limit)
            st = pfw_fail(err, PFW_EINVAL, "%s is larger than the limit of %zu bytes", path, limit);
    }
    close(fd);
    return st;
}

bool pfw_may(const char *path, int permission)
{
    return faccessat(AT_FDCWD, path, permission, AT_EACCESS) == 0;
}

int pfw_each_entry(int parent, const char *name,
                   int (*visit)(void *state, int directory, const char *name), void *state)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    int result = stream ? 0 : errno;
    while (stream && !result) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            result = errno;
            break;
        }
        if (!pfw_text_among(pfw_text_of(entry->d_name), ". .."))
            result = visit(state, fd, entry->d_name);
    }
    if (stream)
        closedir(stream);
    else if (fd >= 0)
        close(fd);
    return result;
}

pfw_status pfw_make_directories(const char *path, mode_t mode, pfw_error *err)
{
    char *part = strdup(path);
    if (!part)
        return pfw_fail_memory(err);
    int failure = *path ? 0 : ENOENT;
    for (size_t i = 1; !failure && path[i - 1]; i++) {
        if (path[i] && path[i] != '/')
            continue;
        struct stat info;
        part[i] = '\0';
        failure = mkdir(part, mode) == 0 ? 0 : errno;
        if (failure && stat(part, &info) == 0)
            failure = S_ISDIR(info.st_mode) ? 0 : ENOTDIR;
        part[i] = path[i];
    }
    free(part);
    return failure ? pfw_fail_os(err, failure, "cannot create the directory %s", path) : PFW_OK;
}

uint64_t pfw_unique_id(void)
{
    uint64_t id;
    if (getentropy(&id, sizeof id) == 0)
        return id;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return pfw_mix(pfw_mix((uint64_t)now.tv_sec ^ (uintptr_t)&id) ^ (uint64_t)now.tv_nsec) ^
           (uint64_t)getpid();
}

/* In the same directory, since rename cannot cross file systems. */
static char *temporary_beside(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *name;
    int directory = slash ? (int)(slash + 1 - path) : 0;
    if (asprintf(&name, "%.*s.pfw-%016" PRIx64 ".tmp", directory, path, pfw_unique_id()) < 0)
        return NULL;
    return name;
}

bool pfw_real_directory_of(const char *path, char real[PATH_MAX])
{
    char target[PATH_MAX], directory[PATH_MAX];
    return pfw_directory_of(realpath(path, target) ? target : path, directory) &&
           realpath(directory, real);
}

pfw_status pfw_outfile_open(pfw_outfile *file, const char *path, pfw_audience audience,
                            pfw_error *err)
{
    struct stat info;
    bool exists = stat(path, &info) == 0;
    bool in_place = exists && !S_ISREG(info.st_mode);
    /* Through a symbolic link, replace the file that it points to. */
    char *target = exists && !in_place ? realpath(path, NULL) : NULL;
    if (!target)
        target = strdup(path);
    char *temporary = target && !in_place ? temporary_beside(target) : NULL;

    pfw_status st = PFW_OK;
    int fd = -1;
    if (!target || (!in_place && !temporary))
        st = pfw_fail_memory(err);
    else if (in_place)
        fd = open(target, O_WRONLY | O_CLOEXEC);
    else
        fd = pfw_create_in_place_of(temporary, target, audience);
    if (st == PFW_OK && fd < 0)
        st = pfw_fail_os(err, errno, "cannot write %s", path);
    if (st != PFW_OK) {
        free(target);
        free(temporary);
        return st;
    }
    *file = (pfw_outfile){
        .fd = fd, .path = target, .temporary = temporary, .replaces = exists && !in_place};
    return PFW_OK;
}

pfw_status pfw_outfile_write(pfw_outfile *file, const void *data, size_t size, pfw_error *err)
{
    enum { SYNC_BYTES = 32 << 20 };
    int failure = pfw_write_all(file->fd, data, size);
    /* The disk starts now, so that the commit waits less. It also hears of any failure. */
    if (file->temporary && (file->unsynced += size) > SYNC_BYTES) {
        (void)sync_file_range(file->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        file->unsynced = 0;
    }
    return failure ? pfw_fail_os(err, failure, "cannot write %s", file->path) : PFW_OK;
}

/* The mark follows from the file's size, so that it lapses if the file is written over. It is an
 * extended attribute, or where there are none, the last six digits of the modification time. */
#define OUTPUT_MARK "user.pfwkit.output"

enum { MARKED_NANOSECONDS = 1000000 };

static long time_mark(const struct stat *info)
{
    return 1 + (long)(pfw_mix((uint64_t)info->st_size) % (MARKED_NANOSECONDS - 1));
}

bool pfw_has_output_mark(const char *path, const struct stat *info)
{
    uint64_t marked;
    if (getxattr(path, OUTPUT_MARK, &marked, sizeof marked) == sizeof marked)
        return marked == (uint64_t)info->st_size;
    return errno == ENOTSUP && info->st_mtim.tv_nsec % MARKED_NANOSECONDS == time_mark(info);
}

static void mark_output(int fd)
{
    struct stat info;
    if (fstat(fd, &info) != 0 ||
        fsetxattr(fd, OUTPUT_MARK, &(uint64_t){(uint64_t)info.st_size}, sizeof(uint64_t), 0) == 0)
        return;
    info.st_mtim.tv_nsec += time_mark(&info) - info.st_mtim.tv_nsec % MARKED_NANOSECONDS;
    (void)futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, info.st_mtim});
}

pfw_status pfw_outfile_commit(pfw_outfile *file, pfw_error *err)
{
    if (file->temporary && file->marked)
        mark_output(file->fd);
    int failure = file->temporary && fsync(file->fd) != 0 && errno != EINVAL ? errno : 0;
    if (close(file->fd) != 0 && !failure)
        failure = errno;
    file->fd = -1;
    if (!failure && file->temporary && rename(file->temporary, file->path) != 0)
        failure = errno;
    if (failure)
        return pfw_fail_os(err, failure, "cannot write %s", file->path);
    free(file->temporary);
    file->temporary = NULL;
    return PFW_OK;
}

void pfw_outfile_close(pfw_outfile *file)
{
    if (file->path && file->fd >= 0)
        close(file->fd);
    if (file->temporary)
        unlink(file->temporary);
    free(file->path);
    free(file->temporary);
    *file = (pfw_outfile){0};
}

bool pfw_is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return a && b && stat(a, &x) == 0 && stat(b, &y) == 0 && S_ISREG(x.st_mode) &&
           x.st_ino == y.st_ino && x.st_dev == y.st_dev;
}

pfw_status pfw_sync_directory(const char *path, pfw_error *err)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int failure = fd < 0 || (fsync(fd) != 0 && errno != EINVAL) ? errno : 0;
    if (fd >= 0)
        close(fd);
    return failure ? pfw_fail_os(err, failure, "cannot sync the directory %s", path) : PFW_OK;
}

bool pfw_directory_of(const char *path, char directory[PATH_MAX])
{
    size_t size = (size_t)(pfw_base_name(path).data - path);
    if (size >= PATH_MAX)
        return false;
    *(char *)mempcpy(directory, size ? path : ".", size ? size : 1) = '\0';
    return true;
}

bool pfw_is_safe_path(pfw_text path)
{
    if (path.size == 0 || memchr(path.data, '\0', path.size))
        return false;
    for (const char *p = path.data, *end = p + path.size;;) {
        const char *slash = memchr(p, '/', (size_t)(end - p));
        pfw_text part = pfw_text_between(p, slash ? slash : end);
        if (part.size == 0 || pfw_text_among(part, ". .."))
            return false;
        if (!slash)
            return true;
        p = slash + 1;
    }
}

void pfw_touch(const char *path)
{
    struct timespec now;
    if (clock_gettime(CLOCK_REALTIME, &now) == 0)
        (void)utimensat(AT_FDCWD, path, (struct timespec[]){now, now}, 0);
}
