/*
 * output_set.h - what every reshaping call has: its options, its packer, and a hidden
 * folder in which files grow until all of them can be given their names.
 */
#ifndef PFW_RESHAPE_OUTPUT_SET_H
#define PFW_RESHAPE_OUTPUT_SET_H

#include <errno.h>
#include <pfw/reshape.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/keyset.h"
#include "base/map.h"
#include "output/ancestry.h"
#include "output/packer.h"
#include "scan/scan.h"

typedef struct {
    const char *name; /* under the output directory */
    const char *path; /* there */
    const char *draft;
} pfw_uncommitted;

typedef struct {
    int32_t default_level; /* if `how` gives none; 0 is the quickest */
    pfw_write_options how;
    pfw_reshape_summary summary;
    const pfw_stop *stop;
    pfw_packer *packer;
    const char *directory;
    char *folder; /* NULL unless it exists */
    int lock;
    bool is_open, replaces;
    pfw_audience audience;          /* of the files that are added from now on */
    uint64_t stamps;                /* see pfw_stated */
    pfw_map files;                  /* each name to its pfw_uncommitted */
    pfw_keyset inputs, replaceable; /* of pfw_file_id */
} pfw_output_set;

/* Checks the options, and touches no file. The caller ends the output set even after a failure. */
pfw_status pfw_output_set_begin(pfw_output_set *outputs, const pfw_write_options *how,
                                unsigned threads, const pfw_stop *stop, pfw_error *err);

/* Creates the directory and the hidden folder, and removes those that killed calls left. It may
 * be called again, for another directory, once the packer is drained. */
pfw_status pfw_output_set_open(pfw_output_set *outputs, const char *directory, pfw_error *err);

/* Once it is open: keeps its files from those who cannot read these sources. */
void pfw_output_set_restrict(pfw_output_set *outputs, pfw_sources sources);

static inline uint64_t pfw_file_id(uint64_t device, uint64_t inode)
{
    return pfw_mix(pfw_mix(device) ^ inode);
}

/* Marks a file that no output may replace, even with `force`. */
pfw_status pfw_output_set_protect(pfw_output_set *outputs, const char *path, pfw_error *err);

/* Marks a file that an output may replace, even without `force`. */
pfw_status pfw_output_set_allow(pfw_output_set *outputs, const char *path, pfw_error *err);

#define pfw_fail_is_input(err, path)                                                               \
    pfw_fail(err, PFW_EINVAL, "%s is both an input and the output; write elsewhere", path)

/* Lists a new file, and creates its draft. It fails if that exists, unless `force` is set. */
pfw_status pfw_output_set_add(pfw_output_set *outputs, const char *name,
                              const pfw_uncommitted **file, pfw_error *err);

static inline const pfw_uncommitted *pfw_output_set_file(const pfw_output_set *outputs,
                                                         size_t index)
{
    return PFW_VALUE(outputs->files.entries[index], pfw_uncommitted);
}

static inline pfw_destination pfw_destination_of(const pfw_uncommitted *file, bool gzip,
                                                 bool is_last)
{
    return (pfw_destination){
        .path = file->draft, .shown = file->path, .gzip = gzip, .is_last = is_last};
}

/* Whether the output of a scan that ended so gets its names. One that lacks a file does not
 * replace earlier output, which may be all that is left of that file, and a wrong checksum
 * fails a verification; err then says so. */
bool pfw_may_publish(const pfw_output_set *outputs, const pfw_trace *trace, pfw_status scanned,
                     pfw_error *err);

#define pfw_fail_exists(err, path)                                                                 \
    pfw_fail_os(err, EEXIST, "%s is not replaced without --force", path)

/* Gives one complete file its name. */
pfw_status pfw_output_set_publish_file(pfw_output_set *outputs, const pfw_uncommitted *file,
                                       pfw_error *err);

/* The same for all, in the order of their listing, and makes the names durable. */
pfw_status pfw_output_set_publish(pfw_output_set *outputs, pfw_error *err);

/* Removes what is unpublished, and fills in the caller's summary. */
void pfw_output_set_end(pfw_output_set *outputs, pfw_reshape_summary *summary);

/* previous_output.c: the output of earlier calls. */

/* Files named PREFIX + a number + SUFFIX + .pfw or .pfw.gz, in a directory or one level down. */
typedef struct {
    const char *directory, *prefix, *suffix;
    bool in_subfolders;
} pfw_series;

typedef struct {
    pfw_buf paths; /* of const char * */
    pfw_arena arena;
} pfw_path_list;

/* Fills a zeroed list, which the caller frees even after a failure. */
pfw_status pfw_series_list(const pfw_series *series, pfw_path_list *list, pfw_error *err);
void pfw_path_list_free(pfw_path_list *list);

/* Protects the trace's inputs, and fails if the series has one of them. Unless `force` is set or
 * nothing will be written, it fails if the series has any file. */
pfw_status pfw_series_claim(const pfw_series *series, pfw_output_set *outputs, pfw_trace *trace,
                            pfw_error *err);

/* Removes the files of the series that the output set did not write. */
pfw_status pfw_series_prune(const pfw_series *series, const pfw_output_set *outputs,
                            pfw_error *err);

/* The error for an input that the call would replace. */
pfw_status pfw_refuse_to_replace(const pfw_file *input, pfw_error *err);

#endif
