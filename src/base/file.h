/* file.h - whole-file reads, and outputs that appear complete or not at all. */
#ifndef PFW_BASE_FILE_H
#define PFW_BASE_FILE_H

#include <limits.h>

#include "base/access.h"
#include "base/buf.h"

/* False if the result would be too long. */
bool pfw_join_path(char out[PATH_MAX], const char *directory, const char *name);

static inline pfw_text pfw_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return pfw_text_of(slash ? slash + 1 : path);
}

/* Opens a file with no name in directory, or for NULL in $TMPDIR. Returns -1 and sets errno if it
 * cannot. */
int pfw_open_unnamed(const char *directory);

/* Each returns 0 or an errno value. */
int pfw_write_all(int fd, const void *data, size_t size);
int pfw_read_all_at(int fd, void *to, size_t size, uint64_t offset);

/* Appends a file's content, and refuses one of more than limit bytes. */
pfw_status pfw_read_file(const char *path, size_t limit, pfw_buf *out, pfw_error *err);

/* Whether both name one regular file. Either may be NULL. */
bool pfw_is_same_file(const char *a, const char *b);

/* Whether this process has a permission, such as R_OK. If not, errno says why. */
bool pfw_may(const char *path, int permission);

/* Creates a directory and its missing parents. The mode is as for mkdir. */
pfw_status pfw_make_directories(const char *path, mode_t mode, pfw_error *err);

/* Visits the entries of a directory, which is named as for openat and must be no link, until a
 * visit returns other than 0. Returns that, or an errno value, or 0. */
int pfw_each_entry(int parent, const char *name,
                   int (*visit)(void *state, int directory, const char *name), void *state);

pfw_status pfw_sync_directory(const char *path, pfw_error *err);

/* Copies the directory part of a path. False if it is too long. */
bool pfw_directory_of(const char *path, char directory[PATH_MAX]);

/* The real path of the directory in which a file is, or would be made. */
bool pfw_real_directory_of(const char *path, char real[PATH_MAX]);

/* Whether a relative path stays under the folder that it is joined to. */
bool pfw_is_safe_path(pfw_text path);

/* A number that no other thread, process or host is likely to draw. */
uint64_t pfw_unique_id(void);

/* Written under a hidden name and renamed by commit. A device or a pipe is
 * written in place. A zeroed one may be closed. */
typedef struct {
    int fd;
    char *path;      /* NULL unless open */
    char *temporary; /* NULL if written in place */
    size_t unsynced;
    bool replaces; /* an earlier file */
    bool marked;   /* set it to have pfw_has_output_mark know the file later */
} pfw_outfile;

/* No one outside the audience can read it. */
pfw_status pfw_outfile_open(pfw_outfile *file, const char *path, pfw_audience audience,
                            pfw_error *err);
pfw_status pfw_outfile_write(pfw_outfile *file, const void *data, size_t size, pfw_error *err);
pfw_status pfw_outfile_commit(pfw_outfile *file, pfw_error *err);

/* Whether a marked file is as commit left it. */
bool pfw_has_output_mark(const char *path, const struct stat *info);

/* Removes what was not committed. */
void pfw_outfile_close(pfw_outfile *file);

/* Sets a file's times to now, more finely than the kernel would. A failure is ignored. */
void pfw_touch(const char *path);

#endif
