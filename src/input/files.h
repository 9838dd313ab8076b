/* files.h - finding the trace files under the paths that a user gave. */
#ifndef PFW_INPUT_FILES_H
#define PFW_INPUT_FILES_H

#include <sys/stat.h>

#include "base/arena.h"
#include "base/bytes.h"

/* What stat says of a file's content. While none of it changes, nor has the content. */
typedef struct {
    uint64_t size, device, inode;
    int64_t modified_ns, changed_ns;
} pfw_stamp;

pfw_stamp pfw_stamp_of(const struct stat *info);

/* Leaves out the device, whose number differs between the nodes of a cluster. */
bool pfw_stamp_equal(const pfw_stamp *a, const pfw_stamp *b);

typedef struct {
    const char *path; /* as the user would write it */
    size_t root_size; /* of the directory, at the start of path, that was searched or holds it */
    pfw_stamp stamp;
    int os_errno;  /* nonzero if it was found but cannot be read, like a dangling link */
    bool named;    /* given by its own path, not found by a search */
    bool is_stdin; /* then path is only a name for messages */
    bool is_pipe;  /* or anything else that can be read only once */

    /* Of the call under way. Passes on other threads set them too. */
    _Atomic bool was_read;   /* to its end, by a scan that reports failures */
    _Atomic int quiet_errno; /* with which a scan that does not could not read it */
} pfw_file;

typedef struct {
    pfw_buf files;       /* of pfw_file */
    pfw_buf twins;       /* of const char *: each x.pfw that was found beside x.pfw.gz */
    size_t split_copies; /* each D/split/X that was found beside D/X */
    const char *first_split_copy;
    pfw_arena arena;
} pfw_file_list;

/* Fills a zeroed list, which the caller frees even after a failure. */
pfw_status pfw_find_files(const char *const *paths, size_t path_count, const pfw_options *options,
                          pfw_file_list *list, pfw_error *err);
void pfw_file_list_free(pfw_file_list *list);

/* Writes the files of a pfw_file_list for another process, and fills a zeroed list with them.
 * False if out of memory. */
void pfw_file_list_put(void *list, pfw_buf *out);
bool pfw_file_list_take(void *list, pfw_cursor *in);

#endif
