#include "reshape/output_set.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/holder.h"
#include "base/number.h"
#include "base/options.h"

#define FOLDER_PREFIX ".pfw-drafts-"

enum { ID_DIGITS = 16 }; /* they end a folder's name */

pfw_status pfw_output_set_begin(pfw_output_set *outputs, const pfw_write_options *how,
                                unsigned threads, const pfw_stop *stop, pfw_error *err)
{
    outputs->summary.struct_size = sizeof outputs->summary;
    outputs->stop = stop;
    PFW_TRY(pfw_options_read(&outputs->how, sizeof outputs->how, how, err));
    if (outputs->how.level > 12 || outputs->how.verify > PFW_VERIFY_ONLY)
        return pfw_fail(err, PFW_EINVAL,
                        "the level must be at most 12, and verify a pfw_verification");
    if (outputs->how.plain && outputs->how.level)
        return pfw_fail(err, PFW_EINVAL, "plain output has no compression level");
    outputs->packer =
        pfw_packer_new(threads, outputs->how.level ? outputs->how.level : outputs->default_level);
    return outputs->packer ? PFW_OK : pfw_fail_memory(err);
}

/* Drafts lie directly in their folder. */
static void remove_folder(const char *path)
{
    DIR *stream = opendir(path);
    int fd = stream ? dirfd(stream) : -1;
    for (const struct dirent *entry; fd >= 0 && (entry = readdir(stream));)
        unlinkat(fd, entry->d_name, 0);
    if (stream)
        closedir(stream);
    rmdir(path);
}

/* A folder is abandoned if its lock is free. On a shared file system a lock may hold on one
 * node only, so the folder's name says which node made it. */
static void remove_abandoned(const char *directory, const char *prefix)
{
    DIR *stream = opendir(directory);
    for (const struct dirent *entry; stream && (entry = readdir(stream));) {
        char path[PATH_MAX], lock[PATH_MAX];
        struct stat info;
        if (!pfw_text_starts(pfw_text_of(entry->d_name), prefix) ||
            strlen(entry->d_name) != strlen(prefix) + ID_DIGITS ||
            !pfw_join_path(path, directory, entry->d_name) || !pfw_join_path(lock, path, "lock") ||
            lstat(path, &info) != 0 || !S_ISDIR(info.st_mode))
            continue;
        int fd = open(lock, O_RDWR | O_CLOEXEC);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && lseek(fd, 0, SEEK_END) > 0 &&
            pfw_holder_check(lock) != PFW_HOLDER_RUNS)
            remove_folder(path);
        if (fd >= 0)
            close(fd);
    }
    if (stream)
        closedir(stream);
}

static void close_folder(pfw_output_set *outputs)
{
    outputs->is_open = false;
    if (!outputs->folder)
        return;
    if (outputs->lock >= 0)
        close(outputs->lock);
    remove_folder(outputs->folder);
    free(outputs->folder);
    outputs->folder = NULL;
}

pfw_status pfw_output_set_open(pfw_output_set *outputs, const char *directory, pfw_error *err)
{
    char host[HOST_NAME_MAX + 1] = "", prefix[sizeof FOLDER_PREFIX + sizeof host + 1];
    char name[sizeof prefix + ID_DIGITS], path[PATH_MAX], lock[PATH_MAX];
    close_folder(outputs);
    pfw_map_free(&outputs->files);
    if (!(outputs->directory = pfw_arena_copy(&outputs->files.arena, pfw_text_of(directory)).data))
        return pfw_fail_memory(err);
    PFW_TRY(pfw_make_directories(directory, 0777, err));
    gethostname(host, sizeof host - 1);
    host[strcspn(host, "/")] = '\0';
    snprintf(prefix, sizeof prefix, FOLDER_PREFIX "%s-", host);
    snprintf(name, sizeof name, "%s%0*" PRIx64, prefix, ID_DIGITS, pfw_unique_id());
    remove_abandoned(directory, prefix);
    if (!pfw_join_path(path, directory, name) || !pfw_join_path(lock, path, "lock"))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot write in %s", directory);
    if (!(outputs->folder = strdup(path)))
        return pfw_fail_memory(err);
    outputs->lock = -1;
    if (mkdir(path, 0777) != 0 ||
        (outputs->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return pfw_fail_os(err, errno, "cannot write in %s", directory);
    /* The name says that the lock was taken. Without it the folder is never cleared. */
    if (flock(outputs->lock, LOCK_EX) == 0)
        (void)pfw_holder_write(outputs->lock);
    outputs->is_open = true;
    return PFW_OK;
}

void pfw_output_set_restrict(pfw_output_set *outputs, pfw_sources sources)
{
    char directory[PATH_MAX];
    outputs->audience = pfw_audience_of_both(
        outputs->audience,
        pfw_audience_of_sources(&sources,
                                realpath(outputs->directory, directory) ? directory : "/"));
}

static pfw_status add_file_id(pfw_keyset *set, const char *path, pfw_error *err)
{
    struct stat info;
    if (stat(path, &info) == 0)
        pfw_keyset_add(set, pfw_file_id(info.st_dev, info.st_ino));
    return pfw_buf_check(&set->keys, err);
}

pfw_status pfw_output_set_protect(pfw_output_set *outputs, const char *path, pfw_error *err)
{
    return add_file_id(&outputs->inputs, path, err);
}

pfw_status pfw_output_set_allow(pfw_output_set *outputs, const char *path, pfw_error *err)
{
    return add_file_id(&outputs->replaceable, path, err);
}

static pfw_status check_place(pfw_output_set *outputs, const char *path, pfw_error *err)
{
    struct stat info;
    if (lstat(path, &info) != 0)
        return PFW_OK;
    if (!S_ISREG(info.st_mode) && !S_ISLNK(info.st_mode))
        return pfw_fail_os(err, EEXIST, "cannot write %s, which is no regular file", path);
    if (stat(path, &info) == 0 &&
        pfw_keyset_has(&outputs->inputs, pfw_file_id(info.st_dev, info.st_ino)))
        return pfw_fail_is_input(err, path);
    outputs->replaces = true;
    return outputs->how.force ||
                   pfw_keyset_has(&outputs->replaceable, pfw_file_id(info.st_dev, info.st_ino))
               ? PFW_OK
               : pfw_fail_exists(err, path);
}

pfw_status pfw_output_set_add(pfw_output_set *outputs, const char *name,
                              const pfw_uncommitted **file, pfw_error *err)
{
    char path[PATH_MAX], draft[PATH_MAX], number[PFW_NUMBER_TEXT];
    snprintf(number, sizeof number, "%zu", outputs->files.count);
    if (!pfw_join_path(path, outputs->directory, name) ||
        !pfw_join_path(draft, outputs->folder, number))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot write %s", name);
    PFW_TRY(check_place(outputs, path, err));
    pfw_arena *arena = &outputs->files.arena;
    pfw_uncommitted uncommitted = {.path = pfw_arena_copy(arena, pfw_text_of(path)).data,
                                   .draft = pfw_arena_copy(arena, pfw_text_of(draft)).data};
    pfw_entry *entry = uncommitted.path && uncommitted.draft
                           ? pfw_map_put(&outputs->files, pfw_text_of(name), sizeof uncommitted)
                           : NULL;
    if (!entry)
        return pfw_fail_memory(err);
    if (PFW_VALUE(entry, pfw_uncommitted)->name)
        return pfw_fail(err, PFW_EINVAL, "two outputs would be named %s", path);
    int fd = pfw_create_in_place_of(draft, path, outputs->audience);
    if (fd < 0 || close(fd) != 0)
        return pfw_fail_os(err, errno, "cannot write %s", path);
    uncommitted.name = entry->key.data;
    *PFW_VALUE(entry, pfw_uncommitted) = uncommitted;
    *file = PFW_VALUE(entry, pfw_uncommitted);
    return PFW_OK;
}

bool pfw_may_publish(const pfw_output_set *outputs, const pfw_trace *trace, pfw_status scanned,
                     pfw_error *err)
{
    if (scanned != PFW_EPARTIAL)
        return scanned == PFW_OK;
    if (outputs->how.verify && trace->losses.counts[PFW_DAMAGE_CHECKSUM])
        pfw_error_set(err, PFW_EPARTIAL, 0,
                      "verification failed, so nothing was written: an input has a wrong gzip "
                      "checksum, and its values may be wrong");
    else if (outputs->replaces)
        pfw_error_set(err, PFW_EPARTIAL, 0,
                      "not every file could be read, so the earlier output stays as it is");
    else
        return true;
    return false;
}

/* A link among the folders could lead out of the output directory. */
static pfw_status make_parents(const pfw_uncommitted *file, pfw_error *err)
{
    char path[PATH_MAX];
    char *name = stpcpy(path, file->path) - strlen(file->name);
    for (char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        struct stat info;
        *slash = '\0';
        if ((mkdir(path, 0777) != 0 && errno != EEXIST) || lstat(path, &info) != 0)
            return pfw_fail_os(err, errno, "cannot create the directory %s", path);
        if (!S_ISDIR(info.st_mode))
            return pfw_fail_os(err, ENOTDIR, "cannot write in %s, which is a file or a link", path);
        *slash = '/';
    }
    return PFW_OK;
}

pfw_status pfw_output_set_publish_file(pfw_output_set *outputs, const pfw_uncommitted *file,
                                       pfw_error *err)
{
    PFW_TRY(make_parents(file, err));
    PFW_TRY(check_place(outputs, file->path, err));
    if (rename(file->draft, file->path) != 0)
        return pfw_fail_os(err, errno, "cannot write %s", file->path);
    outputs->summary.files_written++;
    if (outputs->how.on_written)
        outputs->how.on_written(outputs->how.user, file->path);
    return PFW_OK;
}

pfw_status pfw_output_set_publish(pfw_output_set *outputs, pfw_error *err)
{
    PFW_TRY(pfw_packer_drain(outputs->packer, err));
    if (pfw_stopped(outputs->stop))
        return pfw_fail_canceled(err);
    for (size_t i = 0; i < outputs->files.count; i++) {
        PFW_TRY(check_place(outputs, pfw_output_set_file(outputs, i)->path, err));
        PFW_TRY(make_parents(pfw_output_set_file(outputs, i), err));
    }
    for (size_t i = 0; i < outputs->files.count; i++)
        PFW_TRY(pfw_output_set_publish_file(outputs, pfw_output_set_file(outputs, i), err));
    char folder[PATH_MAX], synced[PATH_MAX] = "";
    for (size_t i = 0; i < outputs->files.count; i++) {
        if (!pfw_directory_of(pfw_output_set_file(outputs, i)->path, folder) ||
            strcmp(folder, synced) == 0)
            continue;
        PFW_TRY(pfw_sync_directory(folder, err));
        memcpy(synced, folder, strlen(folder) + 1);
    }
    return PFW_OK;
}

void pfw_output_set_end(pfw_output_set *outputs, pfw_reshape_summary *summary)
{
    if (outputs->summary.files_written)
        outputs->summary.bytes_written = pfw_packer_written(outputs->packer);
    else if (outputs->how.verify != PFW_VERIFY_ONLY)
        outputs->summary.events = 0;
    pfw_result_write(summary, &outputs->summary, sizeof outputs->summary);
    pfw_packer_free(outputs->packer);
    close_folder(outputs);
    pfw_map_free(&outputs->files);
    pfw_keyset_free(&outputs->inputs);
    pfw_keyset_free(&outputs->replaceable);
}
