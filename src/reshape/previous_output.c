/* previous_output.c - finds the output of earlier calls, to check it or to replace it. */
#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "reshape/output_set.h"

typedef pfw_status (*visitor)(void *state, const char *name, const char *path, pfw_error *err);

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
        } else if (pfw_is_numbered_name(pfw_text_of(entry->d_name), series->prefix,
                                        series->suffix)) {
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

pfw_status pfw_refuse_to_replace(const pfw_file *input, pfw_error *err)
{
    if (!input->is_only_copy || input->named)
        return pfw_fail_is_input(err, input->path);
    return pfw_fail(err, PFW_EINVAL,
                    "the earlier output, such as %s, was not made from these inputs alone, so it "
                    "may be the only copy of its events; write elsewhere, or delete it first",
                    input->path);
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

static bool is_claimed(const claim *c, const pfw_file *file)
{
    return pfw_keyset_has(&c->ids, pfw_file_id(file->stamp.device, file->stamp.inode));
}

/* Whoever names a directory that holds nothing but the series means it as an input. */
static pfw_status check_roots(const claim *c, const pfw_file_list *list, pfw_error *err)
{
    const pfw_file *files = PFW_ITEMS(&list->files, pfw_file);
    size_t count = PFW_LENGTH(&list->files, pfw_file);
    for (size_t first = 0, end = 0; first < count; first = end) {
        pfw_text root = {files[first].path, files[first].root_size};
        bool has_other = false;
        for (;
             end < count && pfw_text_equal(root, (pfw_text){files[end].path, files[end].root_size});
             end++)
            has_other |= !is_claimed(c, &files[end]);
        if (!has_other)
            return pfw_fail_is_input(err, files[first].path);
    }
    return PFW_OK;
}

pfw_status pfw_series_claim(const pfw_series *series, pfw_output_set *outputs, pfw_trace *trace,
                            pfw_error *err)
{
    claim own = {.may_exist = outputs->how.force || outputs->how.verify == PFW_VERIFY_ONLY};
    pfw_status st = visit_folder(series, NULL, note_file, &own, err);
    outputs->replaces = pfw_keyset_count(&own.ids) > 0;
    if (st == PFW_OK)
        st = check_roots(&own, &trace->dataset->list, err);
    for (size_t i = 0; st == PFW_OK && i < trace->input_count; i++) {
        const pfw_file *file = trace->inputs[i].file;
        st = is_claimed(&own, file) ? pfw_refuse_to_replace(file, err)
                                    : pfw_output_set_protect(outputs, file->path, err);
    }
    pfw_keyset_free(&own.ids);
    return st;
}

static pfw_status remove_if_stale(void *outputs, const char *name, const char *path, pfw_error *err)
{
    char folder[PATH_MAX];
    if (pfw_map_find(&((const pfw_output_set *)outputs)->files, pfw_text_of(name)))
        return PFW_OK;
    if (unlink(path) != 0 && errno != ENOENT)
        return pfw_fail_os(err, errno, "cannot remove the stale %s", path);
    if (strchr(name, '/') && pfw_directory_of(path, folder))
        rmdir(folder); /* if that was its last file */
    return PFW_OK;
}

pfw_status pfw_series_prune(const pfw_series *series, const pfw_output_set *outputs, pfw_error *err)
{
    return outputs->how.force ? visit_folder(series, NULL, remove_if_stale, (void *)outputs, err)
                              : PFW_OK;
}
