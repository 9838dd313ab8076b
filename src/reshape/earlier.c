/* earlier.c - finds the output of earlier calls, to keep it out of the input or to replace it. */
#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "reshape/stage.h"

typedef pfw_status (*visitor)(void *state, const char *name, const char *path, pfw_error *err);

/* A NULL prefix is any that ends in '-'. */
static bool is_in_series(const pfw_series *series, pfw_text name)
{
    name.size -= pfw_text_ends(name, ".gz") ? strlen(".gz") : 0;
    if (!pfw_text_ends(name, ".pfw"))
        return false;
    name.size -= strlen(".pfw");
    if (!pfw_text_ends(name, series->suffix))
        return false;
    size_t with_number = name.size -= strlen(series->suffix);
    while (name.size && pfw_is_digit(name.data[name.size - 1]))
        name.size--;
    return name.size < with_number &&
           (series->prefix ? pfw_text_is(name, series->prefix) : pfw_text_ends(name, "-"));
}

bool pfw_is_part_name(pfw_text name)
{
    return is_in_series(&(pfw_series){.suffix = PFW_CHUNK_SUFFIX}, name) ||
           is_in_series(&(pfw_series){.prefix = PFW_PIECE_PREFIX, .suffix = ""}, name);
}

/* subfolder is NULL for the directory itself. */
static pfw_status visit_folder(const pfw_series *series, const char *subfolder, visitor visit,
                               void *state, pfw_error *err)
{
    char folder[PATH_MAX], name[PATH_MAX], path[PATH_MAX];
    if (!pfw_join_path(folder, series->directory, subfolder ? subfolder : ""))
        return PFW_OK;
    DIR *stream = opendir(folder);
    if (!stream)
        return errno == ENOENT || errno == ENOTDIR || subfolder
                   ? PFW_OK
                   : pfw_fail_os(err, errno, "cannot list %s", folder);
    pfw_status st = PFW_OK;
    for (const struct dirent *entry; st == PFW_OK && (entry = readdir(stream));) {
        struct stat info;
        if (!pfw_join_path(path, folder, entry->d_name))
            continue;
        if (series->in_subfolders && !subfolder) {
            if (entry->d_name[0] != '.' && lstat(path, &info) == 0 && S_ISDIR(info.st_mode))
                st = visit_folder(series, entry->d_name, visit, state, err);
        } else if (is_in_series(series, pfw_text_of(entry->d_name))) {
            bool is_nested = subfolder && pfw_join_path(name, subfolder, entry->d_name);
            st = visit(state, is_nested ? name : entry->d_name, path, err);
        }
    }
    closedir(stream);
    return st;
}

static pfw_status list_path(void *state, const char *name, const char *path, pfw_error *err)
{
    (void)name;
    pfw_path_list *list = state;
    const char *kept = pfw_arena_copy(&list->arena, pfw_text_of(path)).data;
    pfw_buf_add(&list->paths, (const void *)&kept, sizeof kept);
    return kept ? pfw_buf_check(&list->paths, err) : pfw_fail_memory(err);
}

pfw_status pfw_series_list(const pfw_series *series, pfw_path_list *list, pfw_error *err)
{
    return visit_folder(series, NULL, list_path, list, err);
}

void pfw_path_list_free(pfw_path_list *list)
{
    pfw_buf_free(&list->paths);
    pfw_arena_free(&list->arena);
}

static bool share_a_root(const pfw_file *a, const pfw_file *b)
{
    return pfw_text_equal((pfw_text){a->path, a->root_size}, (pfw_text){b->path, b->root_size});
}

pfw_status pfw_leave_out(pfw_trace *trace, bool (*is_output)(void *state, const pfw_file *file),
                         void *state, pfw_error *err)
{
    size_t kept = 0, count = trace->input_count;
    const char *first = NULL;
    for (size_t i = 0; i < count; i++) {
        const pfw_file *file = trace->inputs[i].file;
        if (!is_output(state, file)) {
            trace->inputs[kept++] = trace->inputs[i];
            continue;
        }
        first = first ? first : file->path;
        bool root_has_more = (kept && share_a_root(file, trace->inputs[kept - 1].file)) ||
                             (i + 1 < count && share_a_root(file, trace->inputs[i + 1].file));
        if (file->named || !root_has_more)
            return pfw_fail_is_input(err, file->path);
    }
    trace->input_count = kept;
    if (first)
        pfw_say(trace, PFW_NOTE, "%zu file%s of earlier output, such as %s, will not be read",
                count - kept, pfw_plural(count - kept), first);
    return PFW_OK;
}

typedef struct {
    bool may_exist;
    pfw_keyset ids;
} claim;

static pfw_status note_file(void *state, const char *name, const char *path, pfw_error *err)
{
    (void)name;
    claim *c = state;
    struct stat info;
    if (!c->may_exist)
        return pfw_fail_exists(err, path);
    if (lstat(path, &info) == 0)
        pfw_keyset_add(&c->ids, pfw_file_id(info.st_dev, info.st_ino));
    return pfw_buf_check(&c->ids.keys, err);
}

static bool is_claimed(void *state, const pfw_file *file)
{
    return pfw_keyset_has(&((claim *)state)->ids,
                          pfw_file_id(file->stamp.device, file->stamp.inode));
}

/* Whether a search went down into the directory, rather than starting in it. */
static bool is_under_a_root(const pfw_trace *trace, const char *directory)
{
    char folder[PATH_MAX];
    struct stat wanted, info;
    for (size_t i = 0; i < trace->input_count && stat(directory, &wanted) == 0; i++) {
        const pfw_file *file = trace->inputs[i].file;
        if (!file->named && strchr(file->path + file->root_size + 1, '/') &&
            pfw_directory_of(file->path, folder) && stat(folder, &info) == 0 &&
            info.st_ino == wanted.st_ino && info.st_dev == wanted.st_dev)
            return true;
    }
    return false;
}

pfw_status pfw_series_claim(const pfw_series *series, pfw_stage *stage, pfw_trace *trace,
                            pfw_error *err)
{
    claim own = {.may_exist = stage->how.force || stage->how.verify == PFW_VERIFY_ONLY};
    claim unread = {.may_exist = true};
    pfw_series any_app = {series->directory, NULL, series->suffix, false};
    bool skips_any_app = !series->in_subfolders && is_under_a_root(trace, series->directory);
    pfw_status st = visit_folder(series, NULL, note_file, &own, err);
    stage->replaces = pfw_keyset_count(&own.ids) > 0;
    if (st == PFW_OK && skips_any_app)
        st = visit_folder(&any_app, NULL, note_file, &unread, err);
    if (st == PFW_OK)
        st = pfw_leave_out(trace, is_claimed, skips_any_app ? &unread : &own, err);
    if (st == PFW_OK)
        st = pfw_spare_only_copies(stage, trace, is_claimed, &own, err);
    for (size_t i = 0; st == PFW_OK && i < trace->input_count; i++)
        st = pfw_stage_protect(stage, trace->inputs[i].file->path, err);
    pfw_keyset_free(&own.ids);
    pfw_keyset_free(&unread.ids);
    return st;
}

static pfw_status remove_if_stale(void *stage, const char *name, const char *path, pfw_error *err)
{
    char folder[PATH_MAX];
    if (pfw_map_find(&((const pfw_stage *)stage)->files, pfw_text_of(name)))
        return PFW_OK;
    if (unlink(path) != 0 && errno != ENOENT)
        return pfw_fail_os(err, errno, "cannot remove the stale %s", path);
    if (strchr(name, '/') && pfw_directory_of(path, folder))
        rmdir(folder); /* if that was its last file */
    return PFW_OK;
}

pfw_status pfw_series_prune(const pfw_series *series, const pfw_stage *stage, pfw_error *err)
{
    return stage->how.force ? visit_folder(series, NULL, remove_if_stale, (void *)stage, err)
                            : PFW_OK;
}
