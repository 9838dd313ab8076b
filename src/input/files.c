#include "input/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "input/chrome_files.h"

typedef struct {
    pfw_file_list *list;
    bool recursive;
    unsigned threads;
    pfw_stop stop;
    const char *pattern;      /* or NULL */
    pfw_map seen_files;       /* by device and inode */
    pfw_map seen_directories; /* the same, for the path being searched */
    pfw_buf found;            /* of pfw_file, under that path */
    pfw_buf unchecked;        /* of pfw_file: regular ones in the directory at hand */
    pfw_buf pending;          /* of const char *: directories to search */
    pfw_buf links;            /* the same, reached through a symbolic link */
    size_t root_size;
    bool passed_json, passed_directory; /* hints for when nothing is found */
    bool passed_trace;                  /* which the pattern left out */
    bool wants_chrome;                  /* in the second search of a path */
} search;

pfw_stamp pfw_stamp_of(const struct stat *info)
{
    const uint64_t giga = 1000000000;
    return (pfw_stamp){
        .size = S_ISREG(info->st_mode) ? (uint64_t)info->st_size : 0,
        .device = info->st_dev,
        .inode = info->st_ino,
        .modified_ns =
            (int64_t)((uint64_t)info->st_mtim.tv_sec * giga + (uint64_t)info->st_mtim.tv_nsec),
        .changed_ns =
            (int64_t)((uint64_t)info->st_ctim.tv_sec * giga + (uint64_t)info->st_ctim.tv_nsec),
    };
}

static void note_status(pfw_file *file, const struct stat *info, uid_t user)
{
    file->stamp = pfw_stamp_of(info);
    /* A file server may treat root as nobody. */
    file->is_ours =
        info->st_uid == user && info->st_mode & S_IRUSR && (user || info->st_mode & S_IROTH);
}

void pfw_file_note_status(pfw_file *file, const struct stat *info)
{
    note_status(file, info, geteuid());
}

bool pfw_file_is_recent(const pfw_file *file)
{
    enum { RECENT_SECONDS = 300 };
    int64_t age = time(NULL) - file->stamp.modified_ns / 1000000000;
    /* A file server's clock may be ahead. */
    return !file->is_pipe && !file->is_stdin && age < RECENT_SECONDS && age > -RECENT_SECONDS;
}

bool pfw_file_is_of_fork(const pfw_file *file)
{
    pfw_text path = pfw_text_of(file->path);
    return pfw_text_ends(path, "-fork.pfw") || pfw_text_ends(path, "-fork.pfw.gz");
}

bool pfw_stamp_equal(const pfw_stamp *a, const pfw_stamp *b)
{
    return a->size == b->size && a->inode == b->inode && a->modified_ns == b->modified_ns &&
           a->changed_ns == b->changed_ns;
}

/* Gives a new inode the *number. For one that was seen before, *number becomes what it got then. */
static pfw_status note_visit(pfw_map *seen, const pfw_stamp *stamp, size_t *number, pfw_error *err)
{
    uint64_t key[2] = {stamp->device, stamp->inode};
    size_t before = seen->count;
    pfw_entry *entry = pfw_map_put(seen, (pfw_text){(const char *)key, sizeof key}, sizeof *number);
    if (!entry)
        return pfw_fail_memory(err);
    if (seen->count > before)
        *PFW_VALUE(entry, size_t) = *number;
    *number = *PFW_VALUE(entry, size_t);
    return PFW_OK;
}

static const char *join(pfw_arena *arena, const char *directory, const char *name)
{
    size_t size = strlen(directory), name_size = strlen(name);
    char *path = pfw_arena_alloc(arena, size + name_size + 2);
    if (!path)
        return NULL;
    char *p = stpcpy(path, directory);
    if (p[-1] != '/')
        *p++ = '/';
    memcpy(p, name, name_size + 1);
    return path;
}

bool pfw_has_trace_name(pfw_text name)
{
    return pfw_text_ends_nocase(name, ".pfw") || pfw_text_ends_nocase(name, ".pfw.gz");
}

bool pfw_has_json_name(pfw_text name)
{
    return pfw_text_ends_nocase(name, ".json") || pfw_text_ends_nocase(name, ".json.gz");
}

bool pfw_is_numbered_name(pfw_text name, const char *prefix, const char *suffix)
{
    name.size -= pfw_text_ends(name, ".gz") ? strlen(".gz") : 0;
    if (!pfw_text_ends(name, ".pfw"))
        return false;
    name.size -= strlen(".pfw");
    if (!pfw_text_ends(name, suffix))
        return false;
    size_t with_number = name.size -= strlen(suffix);
    while (name.size && pfw_is_digit(name.data[name.size - 1]))
        name.size--;
    return name.size < with_number &&
           (prefix ? pfw_text_is(name, prefix) : pfw_text_ends(name, "-"));
}

bool pfw_is_part_name(pfw_text name)
{
    return pfw_is_numbered_name(name, NULL, PFW_CHUNK_SUFFIX) ||
           pfw_is_numbered_name(name, PFW_PIECE_PREFIX, "");
}

static bool is_wanted(search *s, pfw_text name)
{
    bool is_json = pfw_has_json_name(name), is_trace = pfw_has_trace_name(name);
    if (!is_json && !is_trace)
        return false;
    bool matches =
        !s->pattern || (strpbrk(s->pattern, "*?[") ? fnmatch(s->pattern, name.data, 0) == 0
                                                   : strstr(name.data, s->pattern) != NULL);
    if (s->wants_chrome)
        return is_json && matches;
    bool is_taken = matches && (is_trace || (s->pattern && strstr(s->pattern, "json")));
    s->passed_json |= is_json && matches && !is_taken;
    s->passed_trace |= is_trace && !matches;
    return is_taken;
}

static pfw_status visit_entry(search *s, int fd, const char *directory, const struct dirent *entry,
                              pfw_error *err)
{
    pfw_text name = pfw_text_of(entry->d_name);
    bool is_trace = is_wanted(s, name);
    if (!is_trace && (entry->d_type == DT_REG || name.data[0] == '.'))
        return PFW_OK;
    if (entry->d_type == DT_REG) {
        pfw_file file = {.path = join(&s->list->arena, directory, name.data),
                         .root_size = s->root_size};
        pfw_buf_add(&s->unchecked, &file, sizeof file);
        return file.path ? pfw_buf_check(&s->unchecked, err) : pfw_fail_memory(err);
    }

    struct stat info;
    int failure = fstatat(fd, name.data, &info, 0) == 0 ? 0 : errno;
    bool is_directory = failure ? entry->d_type == DT_DIR : S_ISDIR(info.st_mode);
    if (is_directory) {
        s->passed_directory |= name.data[0] != '.';
        if (name.data[0] == '.' || !s->recursive)
            return PFW_OK;
    } else if (!is_trace && failure && entry->d_type == DT_LNK && !strchr(name.data, '.')) {
        if (s->recursive && !s->wants_chrome && s->list->broken_links++ == 0 &&
            !(s->list->first_broken_link = join(&s->list->arena, directory, name.data)))
            return pfw_fail_memory(err);
        return PFW_OK;
    } else if (!is_trace || (!failure && !S_ISREG(info.st_mode))) {
        return PFW_OK;
    }

    pfw_file file = {.path = join(&s->list->arena, directory, name.data),
                     .root_size = s->root_size,
                     .os_errno = failure};
    if (!file.path)
        return pfw_fail_memory(err);
    if (is_directory) {
        pfw_buf_add(entry->d_type == DT_LNK ? &s->links : &s->pending, &file.path,
                    sizeof file.path);
        return PFW_OK;
    }
    if (!failure)
        pfw_file_note_status(&file, &info);
    pfw_buf_add(&s->found, &file, sizeof file);
    return PFW_OK;
}

typedef struct {
    int directory;
    pfw_file *files;
    size_t count;
    atomic_size_t next;
} checks;

enum { CHECKS_AT_ONCE = 64 };

static void check_some(void *shared, unsigned worker)
{
    (void)worker;
    checks *c = shared;
    uid_t user = geteuid();
    for (size_t first; (first = atomic_fetch_add(&c->next, CHECKS_AT_ONCE)) < c->count;) {
        for (size_t i = first; i < PFW_MIN(first + CHECKS_AT_ONCE, c->count); i++) {
            pfw_file *file = &c->files[i];
            struct stat info;
            file->is_no_link = true;
            if (fstatat(c->directory, pfw_base_name(file->path).data, &info, 0) != 0)
                file->os_errno = errno;
            else if (S_ISREG(info.st_mode))
                note_status(file, &info, user);
            else
                file->os_errno = ENOENT; /* it was replaced just now */
        }
    }
}

/* On a parallel file system each stat is a round trip, so many are made side by side. */
static void check_files(search *s, int directory)
{
    enum { MOST_THREADS = 16 };
    checks c = {directory, PFW_ITEMS(&s->unchecked, pfw_file), PFW_LENGTH(&s->unchecked, pfw_file),
                0};
    size_t threads = PFW_MIN(PFW_MIN(s->threads, MOST_THREADS), c.count / CHECKS_AT_ONCE);
    pfw_run_workers((unsigned)PFW_MAX(threads, 1), check_some, &c);
    pfw_buf_text(&s->found, pfw_buf_view(&s->unchecked));
    s->unchecked.size = 0;
}

static pfw_status visit_directory(search *s, const char *path, pfw_error *err)
{
    pfw_status st = PFW_OK;
    struct stat info;
    DIR *stream = opendir(path);
    int fd = stream ? dirfd(stream) : -1;
    int failure = fd >= 0 && fstat(fd, &info) == 0 ? 0 : errno;
    bool first = false;
    if (fd >= 0 && !failure) {
        pfw_stamp stamp = pfw_stamp_of(&info);
        size_t visits = s->seen_directories.count, number = visits;
        st = note_visit(&s->seen_directories, &stamp, &number, err);
        first = number == visits;
    }
    while (st == PFW_OK && first) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            failure = errno;
            break;
        }
        st = visit_entry(s, fd, path, entry, err);
    }
    if (st == PFW_OK)
        check_files(s, fd);
    if (stream)
        closedir(stream);
    if (failure &&
        !s->wants_chrome) { /* it may hide traces, so it is reported like an unreadable one */
        pfw_file file = {.path = path, .root_size = s->root_size, .os_errno = failure};
        pfw_buf_add(&s->found, &file, sizeof file);
    }
    return st;
}

static int by_string(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const pfw_file *)a)->path, ((const pfw_file *)b)->path);
}

/* Real directories go before links, and links in sorted order, so that the name
 * under which a directory is read does not depend on the order of readdir. */
static pfw_status walk(search *s, const char *root, pfw_error *err)
{
    pfw_buf_add(&s->pending, &root, sizeof root);
    for (size_t next = 0; !s->pending.failed; next++) {
        if (next == PFW_LENGTH(&s->pending, const char *)) {
            if (!s->links.size)
                break;
            qsort(s->links.data, PFW_LENGTH(&s->links, const char *), sizeof root, by_string);
            pfw_buf_text(&s->pending, pfw_buf_view(&s->links));
            s->links.size = 0;
            if (s->pending.failed)
                break;
        }
        PFW_TRY(visit_directory(s, PFW_ITEMS(&s->pending, const char *)[next], err));
    }
    s->pending.size = 0;
    pfw_map_free(&s->seen_directories);
    return s->pending.failed || s->links.failed || s->found.failed ? pfw_fail_memory(err) : PFW_OK;
}

static pfw_status add_file(search *s, const pfw_file *file, pfw_error *err)
{
    pfw_buf *files = &s->list->files;
    size_t number = PFW_LENGTH(files, pfw_file), first = number;
    if (!file->os_errno)
        PFW_TRY(note_visit(&s->seen_files, &file->stamp, &first, err));
    if (first == number)
        pfw_buf_add(files, file, sizeof *file);
    else
        PFW_ITEMS(files, pfw_file)[first].named |= file->named;
    return pfw_buf_check(files, err);
}

/* Adds the Chrome traces under a path to what was found there. */
static pfw_status search_for_chrome(search *s, const char *path, pfw_error *err)
{
    size_t kept = PFW_LENGTH(&s->found, pfw_file);
    s->wants_chrome = true;
    PFW_TRY(walk(s, path, err));
    s->wants_chrome = false;
    pfw_file *found = PFW_ITEMS(&s->found, pfw_file);
    size_t count = PFW_LENGTH(&s->found, pfw_file);
    if (count > kept)
        qsort(found + kept, count - kept, sizeof *found, by_path);
    for (size_t i = kept; i < count; i++) {
        bool is_trace;
        PFW_TRY(pfw_is_chrome_file(&found[i], &s->stop, &is_trace, err));
        found[i].is_fallback = true;
        if (is_trace)
            found[kept++] = found[i];
        else if (s->list->other_json++ == 0)
            s->list->first_other_json = found[i].path;
    }
    s->found.size = kept * sizeof *found;
    return PFW_OK;
}

static pfw_status add_directory(search *s, const char *path, pfw_error *err)
{
    s->root_size = strlen(path);
    s->found.size = 0;
    s->passed_json = s->passed_trace = false;
    PFW_TRY(walk(s, path, err));
    bool is_chrome = s->passed_json && !s->passed_trace;
    if (is_chrome)
        PFW_TRY(pfw_are_made_from_chrome(PFW_ITEMS(&s->found, pfw_file),
                                         PFW_LENGTH(&s->found, pfw_file), &s->stop, &is_chrome,
                                         err));
    if (is_chrome)
        PFW_TRY(search_for_chrome(s, path, err));
    pfw_file *found = PFW_ITEMS(&s->found, pfw_file);
    size_t count = PFW_LENGTH(&s->found, pfw_file);
    if (count == 0)
        return pfw_fail(err, PFW_ENOTFOUND, "no .pfw or .pfw.gz files in %s%s%s%s%s", path,
                        s->pattern ? " match " : "", s->pattern ? s->pattern : "",
                        is_chrome ? ", and none of its JSON files is a Chrome trace; to read other "
                                    "JSON as a trace, name the file"
                        : s->passed_json ? "; to read a .json trace, name the file"
                                         : "",
                        s->passed_directory && !s->recursive ? "; subdirectories are not searched"
                                                             : "");
    qsort(found, count, sizeof *found, by_path);
    for (size_t i = 0; i < count; i++)
        PFW_TRY(add_file(s, &found[i], err));
    return PFW_OK;
}

static pfw_status add_path(search *s, const char *given, pfw_error *err)
{
    bool is_stdin = strcmp(given, "-") == 0;
    const char *path =
        is_stdin ? "standard input" : pfw_arena_copy(&s->list->arena, pfw_text_of(given)).data;
    if (!path)
        return pfw_fail_memory(err);
    struct stat info;
    if ((is_stdin ? fstat(STDIN_FILENO, &info) : stat(path, &info)) != 0) {
        pfw_status code = errno == ENOENT || errno == ENOTDIR ? PFW_ENOTFOUND : PFW_EIO;
        pfw_error_set(err, code, errno, "cannot read %s", *path ? path : "an empty path");
        return code;
    }
    if (S_ISDIR(info.st_mode) && !is_stdin)
        return add_directory(s, path, err);

    const char *slash = strrchr(path, '/');
    pfw_file file = {.path = path,
                     .root_size = slash ? (size_t)(slash + 1 - path) : 0,
                     .stamp = pfw_stamp_of(&info),
                     .named = true,
                     .is_stdin = is_stdin,
                     .is_pipe = !S_ISREG(info.st_mode)};
    return add_file(s, &file, err);
}

pfw_status pfw_find_files(const char *const *paths, size_t path_count, const pfw_options *options,
                          pfw_file_list *list, pfw_error *err)
{
    search s = {.list = list,
                .recursive = !options->no_recursion,
                .threads = options->threads,
                .stop.flag = options->cancel,
                .pattern = options->pattern && *options->pattern ? options->pattern : NULL};
    pfw_status st = PFW_OK;
    for (size_t i = 0; i < path_count && st == PFW_OK; i++)
        st = add_path(&s, paths[i], err);
    pfw_map_free(&s.seen_files);
    pfw_map_free(&s.seen_directories);
    pfw_buf_free(&s.found);
    pfw_buf_free(&s.unchecked);
    pfw_buf_free(&s.pending);
    pfw_buf_free(&s.links);
    return st;
}

void pfw_file_list_free(pfw_file_list *list)
{
    pfw_buf_free(&list->files);
    pfw_arena_free(&list->arena);
}

void pfw_file_list_put(void *list, pfw_buf *out)
{
    const pfw_buf *files = &((pfw_file_list *)list)->files;
    pfw_put_varint(out, PFW_LENGTH(files, pfw_file));
    for (size_t i = 0; i < PFW_LENGTH(files, pfw_file); i++) {
        const pfw_file *file = &PFW_ITEMS(files, pfw_file)[i];
        pfw_put_text(out, pfw_text_of(file->path));
        pfw_put_varint(out, file->root_size);
        pfw_put_words(out, &file->stamp, sizeof file->stamp);
        pfw_put_varint(out, (uint64_t)file->os_errno);
        pfw_put_varint(out, file->is_skipped);
        pfw_put_varint(out, file->opening);
    }
}

bool pfw_file_list_take(void *list, pfw_cursor *in)
{
    pfw_file_list *l = list;
    for (size_t left = pfw_get_count(in); left; left--) {
        pfw_text path = pfw_arena_copy(&l->arena, pfw_get_text(in));
        if (!path.data)
            return false;
        pfw_file file = {.path = path.data, .root_size = pfw_get_at_most(in, path.size)};
        pfw_get_words(in, &file.stamp, sizeof file.stamp);
        file.os_errno = (int)pfw_get_at_most(in, INT32_MAX);
        file.is_skipped = pfw_get_varint(in);
        file.opening = pfw_get_varint(in);
        pfw_buf_add(&l->files, &file, sizeof file);
    }
    return !l->files.failed;
}

pfw_status pfw_file_note_pass(pfw_file *file, int os_errno, pfw_error *err)
{
    if (os_errno)
        file->quiet_errno = os_errno;
    else
        file->was_read = true;
    return file->was_read && file->quiet_errno
               ? pfw_fail_os(err, file->quiet_errno, "cannot read %s in one of several passes",
                             file->path)
               : PFW_OK;
}
