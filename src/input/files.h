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
    int os_errno;      /* nonzero if it was found but cannot be read, like a dangling link */
    bool named;        /* given by its own path, not found by a search */
    bool is_fallback;  /* Chrome JSON that a search took for want of .pfw files */
    bool is_stdin;     /* then path is only a name for messages */
    bool is_pipe;      /* or anything else that can be read only once */
    bool is_skipped;   /* another file has its events */
    bool is_only_copy; /* we wrote it, and what it was made from is not here */
    bool is_no_link;   /* as its directory said; false if that is not known */
    bool is_ours;      /* it is this user's, with a mode that lets its owner read it */
    uint64_t opening;  /* a digest of its first text, if that shows it to be no copy; else 0 */

    /* Of the call under way. Passes on other threads set them too. */
    _Atomic bool was_read;   /* to its end, by a scan that reports failures */
    _Atomic int quiet_errno; /* with which a scan that does not could not read it */
} pfw_file;

/* Takes what stat has said of it. */
void pfw_file_note_status(pfw_file *file, const struct stat *info);

static inline bool pfw_files_share_root(const pfw_file *a, const pfw_file *b)
{
    return pfw_text_equal((pfw_text){a->path, a->root_size}, (pfw_text){b->path, b->root_size});
}

/* Whether it was modified in the last five minutes. */
bool pfw_file_is_recent(const pfw_file *file);

/* Whether the tracer opened it for a forked child. One that goes on to exec leaves it empty. */
bool pfw_file_is_of_fork(const pfw_file *file);

/* Records that the main pass read a file (os_errno 0), or that a quiet one could not. A quiet pass
 * leaves an unreadable file for the main one to report. If that one does read it, this fails,
 * since the result would lack the quiet pass's part without a word. */
pfw_status pfw_file_note_pass(pfw_file *file, int os_errno, pfw_error *err);

typedef enum {
    PFW_SKIPPED_COPY,
    PFW_ORPHANED_RESULT, /* skipped too, though not all its sources are known to be here */
    PFW_STAND_IN,        /* read in place of its originals, since it has more */
    PFW_EARLIER_RUN,     /* read, since other traces have replaced its sources */
    PFW_DOUBLED_COPY,    /* read, though other files have or may have its events */
    PFW_ENTANGLED_COPY,  /* neither reading nor skipping it gives each event once */
    PFW_DIFFERING_TWIN,  /* x.pfw, beside an x.pfw.gz with other events */
    PFW_REMARK_KINDS
} pfw_remark_kind;

typedef struct {
    uint64_t count, first; /* the first such file, in the list */
} pfw_remark;

static inline void pfw_add_remark(pfw_remark *remark, size_t file)
{
    remark->first = remark->count++ ? PFW_MIN(remark->first, file) : file;
}

typedef struct {
    pfw_buf files; /* of pfw_file */
    pfw_remark remarks[PFW_REMARK_KINDS];
    bool is_partial;     /* some files that are read are an extract, or a part of a copy */
    size_t broken_links; /* that may have led to directories */
    const char *first_broken_link;
    size_t other_json; /* files that a search for Chrome traces passed over */
    const char *first_other_json;
    pfw_arena arena;
} pfw_file_list;

/* Whether a search takes a file of this name for a trace. */
bool pfw_has_trace_name(pfw_text name);

/* Whether a search for Chrome traces looks into it. */
bool pfw_has_json_name(pfw_text name);

/* Files named PREFIX + a number + SUFFIX + .pfw or .pfw.gz. A NULL prefix is any that ends in '-'.
 */
bool pfw_is_numbered_name(pfw_text name, const char *prefix, const char *suffix);

#define PFW_CHUNK_SUFFIX "_chunk0"
#define PFW_PIECE_PREFIX "chunk_chunk"

/* Whether split or organize could have given a file this base name. */
bool pfw_is_part_name(pfw_text name);

/* The options have their thread count. Fills a zeroed list, which the caller frees even after a
 * failure. */
pfw_status pfw_find_files(const char *const *paths, size_t path_count, const pfw_options *options,
                          pfw_file_list *list, pfw_error *err);
void pfw_file_list_free(pfw_file_list *list);

/* Writes the files of a pfw_file_list for another process, and fills a zeroed list with them.
 * False if out of memory. */
void pfw_file_list_put(void *list, pfw_buf *out);
bool pfw_file_list_take(void *list, pfw_cursor *in);

#endif
