/*
 * reshape.h - writing traces anew: split, merge, compress, organize, reconstruct.
 *
 * Files get their names only when they are complete and on disk, and none is
 * replaced without `force`. Every trace that is written can be read alone: it
 * says what each hash, host, rank and time unit meant in its source.
 */
#ifndef PFW_RESHAPE_H
#define PFW_RESHAPE_H

#include <pfw/pfw.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Filled in even after a failure. */
typedef struct {
    uint32_t struct_size;
    uint32_t verified; /* the output was read back, and was right */
    uint64_t files_read, files_failed, files_written;
    uint64_t events;
    uint64_t bytes_written; /* on disk */
} pfw_reshape_summary;

typedef enum {
    PFW_VERIFY_NOT = 0,
    PFW_VERIFY = 1,     /* read the output back before naming it; PFW_ECORRUPT if it differs */
    PFW_VERIFY_ONLY = 2 /* write nothing, and check the output of an earlier call */
} pfw_verification;

/* What all the calls below share. */
typedef struct {
    uint32_t struct_size;
    uint32_t force;
    uint32_t verify; /* a pfw_verification */
    int32_t level;   /* of gzip, from 1 to 12; a negative one stores. 0 is 4 for pfw_compress, and
                        else a quicker deflater */
    uint32_t plain;  /* no gzip at all */
    uint32_t reserved;
    /* Called with the path of each file, once it has its name. May be NULL. */
    void (*on_written)(void *user, const char *path);
    void *user;
} pfw_write_options;

typedef struct {
    uint32_t struct_size;
    uint32_t reserved;
    const char *app_name; /* default "app" */
    uint64_t chunk_bytes; /* of the input on disk; default 4 MiB */
} pfw_split_options;

/* Writes directory/APP-N_chunk0.pfw.gz, with N from 1. With `force` it removes the
 * other chunks of that name. Chunks in the directory are not read. */
PFW_API pfw_status pfw_split(pfw_trace *trace, const char *directory,
                             const pfw_split_options *options, const pfw_write_options *how,
                             pfw_reshape_summary *summary, pfw_error *err);

typedef struct {
    uint32_t struct_size;
    uint32_t format;    /* PFW_FORMAT_TRACE (the default) or PFW_FORMAT_CHROME */
    uint32_t sort;      /* by ts, within the trace's memory_budget */
    uint32_t gzip_only; /* leave out the inputs whose names do not end in .gz */
} pfw_merge_options;

/* Writes every record to one file, which is gzipped if path ends in ".gz". */
PFW_API pfw_status pfw_merge(pfw_trace *trace, const char *path, const pfw_merge_options *options,
                             const pfw_write_options *how, pfw_reshape_summary *summary,
                             pfw_error *err);

typedef struct {
    uint32_t struct_size;
    uint32_t remove_sources; /* each after its copy is on disk and verified */
    uint64_t member_bytes;   /* of text; default 4 MiB */
} pfw_compress_options;

/* Writes X.gz beside each input X whose name does not end in .gz. It counts no events. */
PFW_API pfw_status pfw_compress(pfw_trace *trace, const pfw_compress_options *options,
                                const pfw_write_options *how, pfw_reshape_summary *summary,
                                pfw_error *err);

typedef struct {
    uint32_t struct_size;
    uint32_t group_count; /* at most 250 */
    /* An event goes to the first group whose query it matches; failing that to the
     * first with an empty query, or else to one named "remainder". */
    const char *const *names, *const *queries;
    uint64_t chunk_bytes;      /* of text in a piece; default 256 MiB */
    uint64_t checkpoint_bytes; /* of a source's text; default 32 MiB */
} pfw_organize_options;

/* Writes directory/GROUP/chunk_chunkN.pfw.gz, with N from 0, and the provenance from
 * which pfw_reconstruct makes the originals. */
PFW_API pfw_status pfw_organize(pfw_trace *trace, const char *directory,
                                const pfw_organize_options *options, const pfw_write_options *how,
                                pfw_reshape_summary *summary, pfw_error *err);

/* Writes, as JSON, which groups have events in each checkpoint of an indexed file, or
 * anywhere in another file. */
PFW_API pfw_status pfw_organize_plan(pfw_trace *trace, const pfw_organize_options *options,
                                     const pfw_output *output, pfw_error *err);

typedef struct {
    uint32_t struct_size;
    uint32_t original_names; /* instead of STEM_chunk0.pfw.gz; gzipped as the original was */
} pfw_reconstruct_options;

/* Writes the exact text of each trace that was organized into `organized`, or into
 * folders under it. It always verifies; a missing or altered piece is PFW_ECORRUPT.
 * Of run_options it uses the threads, `cancel` and on_message. */
PFW_API pfw_status pfw_reconstruct(const char *organized, const char *directory,
                                   const pfw_options *run_options,
                                   const pfw_reconstruct_options *options,
                                   const pfw_write_options *how, pfw_reshape_summary *summary,
                                   pfw_error *err);

#ifdef __cplusplus
}
#endif

#endif
