/* old_stores.c - closes the stores of version 1 that may show a private trace. */
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "index/store/internal.h"

/* Any open one in a directory or above it may have the file's text. Returns whether there is one.
 */
static bool restrict_those_above(pfw_stores *stores, const char *directory, const pfw_file *file)
{
    char home[PATH_MAX], folder[PATH_MAX];
    bool found = false;
    if (!realpath(directory, home))
        return false;
    for (char *slash; (slash = strrchr(home, '/')); *slash = '\0') {
        if (!pfw_old_store_in(home, folder))
            continue;
        found = true;
        pfw_store_place place = {.home = home, .folder = folder};
        pfw_access_check check;
        pfw_folder_begin_check(&place, &check);
        if (!pfw_folder_restrict(&place, pfw_audience_of_file(&check, file->path)))
            snprintf(stores->result.exposing, sizeof stores->result.exposing, "%s", folder);
        pfw_access_check_free(&check);
    }
    return found;
}

void pfw_restrict_old_stores(pfw_stores *stores, const pfw_file *file)
{
    char directory[PATH_MAX];
    if (!pfw_directory_of(file->path, directory))
        return;
    pthread_mutex_lock(&stores->result_lock);
    size_t before = stores->has_old_store.count;
    pfw_entry *entry = pfw_map_put(&stores->has_old_store, pfw_text_of(directory), sizeof(bool));
    if (entry && (stores->has_old_store.count > before || *PFW_VALUE(entry, bool)))
        *PFW_VALUE(entry, bool) = restrict_those_above(stores, directory, file);
    pthread_mutex_unlock(&stores->result_lock);
}
