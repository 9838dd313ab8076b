#include "reshape/stage.h"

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

pfw_status pfw_stage_begin(pfw_stage *stage, const pfw_write_options *how, unsigned threads,
                           const pfw_stop *stop, pfw_error *err)
{
    stage->summary.struct_size = sizeof stage->summary;
    stage->stop = stop;
    PFW_TRY(pfw_options_read(&stage->how, sizeof stage->how, how, err));
    if (stage->how.level > 12 || stage->how.verify > PFW_VERIFY_ONLY)
        return pfw_fail(err, PFW_EINVAL,
                        "the level must be at most 12, and verify a pfw_verification");
    if (stage->how.plain && stage->how.level)
        return pfw_fail(err, PFW_EINVAL, "plain output has no compression level");
    stage->packer = pfw_packer_new(threads, stage->how.level);
    return stage->packer ? PFW_OK : pfw_fail_memory(err);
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

static void close_folder(pfw_stage *stage)
{
    stage->is_open = false;
    if (!stage->folder)
        return;
    if (stage->lock >= 0)
        close(stage->lock);
    remove_folder(stage->folder);
    free(stage->folder);
    stage->folder = NULL;
}

pfw_status pfw_stage_open(pfw_stage *stage, const char *directory, pfw_error *err)
{
    char host[HOST_NAME_MAX + 1] = "", prefix[sizeof FOLDER_PREFIX + sizeof host + 1];
    char name[sizeof prefix + ID_DIGITS], path[PATH_MAX], lock[PATH_MAX];
    close_folder(stage);
    pfw_map_free(&stage->files);
    if (!(stage->directory = pfw_arena_copy(&stage->files.arena, pfw_text_of(directory)).data))
        return pfw_fail_memory(err);
    PFW_TRY(pfw_make_directories(directory, 0777, err));
    gethostname(host, sizeof host - 1);
    host[strcspn(host, "/")] = '\0';
    snprintf(prefix, sizeof prefix, FOLDER_PREFIX "%s-", host);
    snprintf(name, sizeof name, "%s%0*" PRIx64, prefix, ID_DIGITS, pfw_unique_id());
    remove_abandoned(directory, prefix);
    if (!pfw_join_path(path, directory, name) || !pfw_join_path(lock, path, "lock"))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot write in %s", directory);
    if (!(stage->folder = strdup(path)))
        return pfw_fail_memory(err);
    stage->lock = -1;
    if (mkdir(path, 0777) != 0 ||
        (stage->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return pfw_fail_os(err, errno, "cannot write in %s", directory);
    /* The name says that the lock was taken. Without it the folder is never cleared. */
    if (flock(stage->lock, LOCK_EX) == 0)
        (void)pfw_holder_write(stage->lock);
    stage->is_open = true;
    return PFW_OK;
}

void pfw_stage_restrict(pfw_stage *stage, pfw_sources sources)
{
    char directory[PATH_MAX];
    stage->audience = pfw_audience_of_both(
        stage->audience,
        pfw_audience_of_sources(&sources, realpath(stage->directory, directory) ? directory : "/"));
}

static pfw_status add_file_id(pfw_keyset *set, const char *path, pfw_error *err)
{
    struct stat info;
    if (stat(path, &info) == 0)
        pfw_keyset_add(set, pfw_file_id(info.st_dev, info.st_ino));
    return pfw_buf_check(&set->keys, err);
}

pfw_status pfw_stage_protect(pfw_stage *stage, const char *path, pfw_error *err)
{
    return add_file_id(&stage->inputs, path, err);
}

pfw_status pfw_stage_allow(pfw_stage *stage, const char *path, pfw_error *err)
{
    return add_file_id(&stage->replaceable, path, err);
}

static pfw_status check_place(pfw_stage *stage, const char *path, pfw_error *err)
{
    struct stat info;
    if (lstat(path, &info) != 0)
        return PFW_OK;
    if (!S_ISREG(info.st_mode) && !S_ISLNK(info.st_mode))
        return pfw_fail_os(err, EEXIST, "cannot write %s, which is no regular file", path);
    if (stat(path, &info) == 0 &&
        pfw_keyset_has(&stage->inputs, pfw_file_id(info.st_dev, info.st_ino)))
        return pfw_fail_is_input(err, path);
    stage->replaces = true;
    return stage->how.force ||
                   pfw_keyset_has(&stage->replaceable, pfw_file_id(info.st_dev, info.st_ino))
               ? PFW_OK
               : pfw_fail_exists(err, path);
}

pfw_status pfw_stage_add(pfw_stage *stage, const char *name, const pfw_staged **file,
                         pfw_error *err)
{
    char path[PATH_MAX], draft[PATH_MAX], number[PFW_NUMBER_TEXT];
    snprintf(number, sizeof number, "%zu", stage->files.count);
    if (!pfw_join_path(path, stage->directory, name) ||
        !pfw_join_path(draft, stage->folder, number))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot write %s", name);
    PFW_TRY(check_place(stage, path, err));
    pfw_arena *arena = &stage->files.arena;
    pfw_staged staged = {.path = pfw_arena_copy(arena, pfw_text_of(path)).data,
                         .draft = pfw_arena_copy(arena, pfw_text_of(draft)).data};
    pfw_entry *entry = staged.path && staged.draft
                           ? pfw_map_put(&stage->files, pfw_text_of(name), sizeof staged)
                           : NULL;
    if (!entry)
        return pfw_fail_memory(err);
    if (PFW_VALUE(entry, pfw_staged)->name)
        return pfw_fail(err, PFW_EINVAL, "two outputs would be named %s", path);
    int fd = pfw_create_in_place_of(draft, path, stage->audience);
    if (fd < 0 || close(fd) != 0)
        return pfw_fail_os(err, errno, "cannot write %s", path);
    staged.name = entry->key.data;
    *PFW_VALUE(entry, pfw_staged) = staged;
    *file = PFW_VALUE(entry, pfw_staged);
    return PFW_OK;
}

bool pfw_may_publish(const pfw_stage *stage, const pfw_trace *trace, pfw_status scanned,
                     pfw_error *err)
{
    if (scanned != PFW_EPARTIAL)
        return scanned == PFW_OK;
    if (stage->how.verify && trace->losses.counts[PFW_DAMAGE_CHECKSUM])
        pfw_error_set(err, PFW_EPARTIAL, 0,
                      "verification failed, so nothing was written: an input has a wrong gzip "
                      "checksum, and its values may be wrong");
    else if (stage->replaces)
        pfw_error_set(err, PFW_EPARTIAL, 0,
                      "not every file could be read, so the earlier output stays as it is");
    else
        return true;
    return false;
}

/* A link among the folders could lead out of the output directory. */
static pfw_status make_parents(const pfw_staged *file, pfw_error *err)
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

pfw_status pfw_stage_publish_file(pfw_stage *stage, const pfw_staged *file, pfw_error *err)
{
    PFW_TRY(make_parents(file, err));
    PFW_TRY(check_place(stage, file->path, err));
    if (rename(file->draft, file->path) != 0)
        return pfw_fail_os(err, errno, "cannot write %s", file->path);
    stage->summary.files_written++;
    if (stage->how.on_written)
        stage->how.on_written(stage->how.user, file->path);
    return PFW_OK;
}

pfw_status pfw_stage_publish(pfw_stage *stage, pfw_error *err)
{
    PFW_TRY(pfw_packer_drain(stage->packer, err));
    if (pfw_stopped(stage->stop))
        return pfw_fail_canceled(err);
    for (size_t i = 0; i < stage->files.count; i++) {
        PFW_TRY(check_place(stage, pfw_stage_file(stage, i)->path, err));
        PFW_TRY(make_parents(pfw_stage_file(stage, i), err));
    }
    for (size_t i = 0; i < stage->files.count; i++)
        PFW_TRY(pfw_stage_publish_file(stage, pfw_stage_file(stage, i), err));
    char folder[PATH_MAX], synced[PATH_MAX] = "";
    for (size_t i = 0; i < stage->files.count; i++) {
        if (!pfw_directory_of(pfw_stage_file(stage, i)->path, folder) ||
            strcmp(folder, synced) == 0)
            continue;
        PFW_TRY(pfw_sync_directory(folder, err));
        memcpy(synced, folder, strlen(folder) + 1);
    }
    return PFW_OK;
}

void pfw_stage_end(pfw_stage *stage, pfw_reshape_summary *summary)
{
    if (stage->summary.files_written)
        stage->summary.bytes_written = pfw_packer_written(stage->packer);
    else if (stage->how.verify != PFW_VERIFY_ONLY)
        stage->summary.events = 0;
    pfw_result_write(summary, &stage->summary, sizeof stage->summary);
    pfw_packer_free(stage->packer);
    close_folder(stage);
    pfw_map_free(&stage->files);
    pfw_keyset_free(&stage->inputs);
    pfw_keyset_free(&stage->replaceable);
}
