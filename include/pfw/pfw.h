/*
 * pfw.h - the public API of libpfw, a reader for DFTracer and Chrome traces.
 *
 * Conventions:
 *  - A function that can fail returns a pfw_status and describes the failure
 *    in *err, which may be NULL. The library never prints or exits.
 *  - Structs that begin with struct_size only ever grow at the end. Start from
 *    PFW_INIT(type); zero means the default, and NULL options mean all defaults.
 *    A member named `reserved` is padding, and never gets a meaning.
 *  - Strings are UTF-8 and borrowed for the length of the call.
 *  - Callbacks may run on any of the library's threads, one at a time.
 *  - A call that reads a trace set carries on past a file that it cannot read.
 *    It reports that file through on_message, completes its result from the
 *    other files, and then returns PFW_EPARTIAL. So does one that meets a wrong
 *    gzip checksum.
 */
#ifndef PFW_PFW_H
#define PFW_PFW_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#define PFW_INIT(type) (pfw_init_struct<type>())
#else
#define PFW_INIT(type) ((type){.struct_size = sizeof(type)})
#endif

#define PFW_API __attribute__((visibility("default")))

#define PFW_VERSION "0.2.0"

/* The version of the library that is loaded. */
PFW_API const char *pfw_version(void);

/* The CPUs that affinity and cgroup limits allow this process. */
PFW_API uint32_t pfw_default_threads(void);

/* Reads a number of bytes with an optional unit, as in 4MiB. Returns 0, EINVAL or ERANGE. */
PFW_API int pfw_parse_size(const char *text, uint64_t *bytes);

/* ---- Errors ---- */

typedef enum {
    PFW_OK = 0,
    PFW_EINVAL = 1,    /* a bad argument or option */
    PFW_ENOMEM = 2,    /* out of memory */
    PFW_EIO = 3,       /* a read or write failed; see os_errno */
    PFW_ECORRUPT = 4,  /* a stored file is damaged; with `strict`, a trace is */
    PFW_EQUERY = 5,    /* a bad query or field name; the message points at the column */
    PFW_ENOTFOUND = 6, /* a trace's path does not exist or holds none; no such node */
    PFW_EFORMAT = 7,   /* a file is not of the kind expected, or is of a newer version */
    PFW_ECANCELED = 8, /* stopped through `cancel` */
    PFW_EPARTIAL = 9,  /* there is a result, but a file was unreadable or failed its checksum */
    PFW_ETIMEOUT = 10, /* nothing yet; ask again */
    PFW_ENAMES = 11    /* names from other files are needed; see pfw_trace_use_names */
} pfw_status;

/* Caller-owned, written only on failure. The layout is frozen. */
typedef struct {
    pfw_status code;
    int os_errno;       /* 0 if none */
    char message[1024]; /* which file, what failed, what to try; safe for a terminal */
} pfw_error;

/* Copies text with control characters and invalid UTF-8 spelled out (\x1b), so
 * that it is safe on a terminal. Cuts it to fit, and returns out. size > 0. */
PFW_API char *pfw_printable(const char *text, char *out, size_t size);

/* ---- Trace sets ---- */

typedef enum {
    PFW_NOTE = 0,    /* worth knowing: why nothing matched, why no index was written */
    PFW_WARNING = 1, /* damage, or a result that may mislead */
    PFW_ERROR = 2    /* a file was left out */
} pfw_severity;

/* Lent by the library, and may grow at the end. */
typedef struct {
    uint64_t files_done, files_total;
    uint64_t bytes_done, bytes_total; /* on disk; the total is 0 if unknown */
} pfw_progress;

typedef enum {
    /* Use the index, and build what is missing while scanning: in a .dftindex that exists and
     * may be written, or else in the user's cache. */
    PFW_INDEX_AUTO = 0,
    PFW_INDEX_USE_ONLY = 1, /* use it, but add nothing */
    PFW_INDEX_OFF = 2,
    PFW_INDEX_CREATE = 3 /* use and build .dftindex alone, creating it if it is missing */
} pfw_index_mode;

typedef struct {
    uint32_t struct_size;
    uint32_t threads;       /* default: pfw_default_threads */
    uint32_t no_recursion;  /* take only the files directly in a directory */
    uint32_t strict;        /* damage makes a completed call return PFW_ECORRUPT */
    uint32_t index_mode;    /* a pfw_index_mode */
    uint32_t explain;       /* say in notes what the index pruned, and why */
    const char *index_dir;  /* keep .dftindex here, and use no other index */
    uint64_t memory_budget; /* bytes that may wait in memory, or else spill; default 64 MiB */

    /* Calls stop soon after *cancel becomes nonzero. A signal handler may set it. */
    const volatile int *cancel;
    /* message has no final newline and is safe for a terminal. */
    void (*on_message)(void *user, pfw_severity severity, const char *message);
    /* At most ten times a second, and not in a call's first half second. */
    void (*on_progress)(void *user, const pfw_progress *progress);
    void *user;

    /* In a directory, take only the traces whose names match this glob, or hold it if it
     * has no wildcard. If it holds "json", JSON files count as traces. */
    const char *pattern;
    /* Look into no file to tell copies, and so skip none. For a reader's only_path. */
    uint32_t with_copies;
    uint32_t reserved;
} pfw_options;

/* A list of trace files. It serves one call at a time. */
typedef struct pfw_trace pfw_trace;

/* Finds the traces under paths: files, directories, or "-" for standard input.
 * A search skips a file whose events another file has.
 * On failure *out is NULL; otherwise pass it to pfw_trace_close. */
PFW_API pfw_status pfw_trace_open(const char *const *paths, size_t path_count,
                                  const pfw_options *options, pfw_trace **out, pfw_error *err);
PFW_API void pfw_trace_close(pfw_trace *trace); /* accepts NULL */

/* Makes another handle on the same files, so that calls can run side by side. The handles share
 * open index stores and the names behind hashes, which last until all of them are closed. Any
 * thread may call this at any time. Options that find files play no part; streams are refused. */
PFW_API pfw_status pfw_trace_clone(const pfw_trace *trace, const pfw_options *options,
                                   pfw_trace **out, pfw_error *err);

/* ---- Output ---- */

typedef enum {
    PFW_FORMAT_DEFAULT = 0, /* NDJSON for pfw_view, a table for reports */
    PFW_FORMAT_NDJSON = 1,
    PFW_FORMAT_TABLE = 2,
    PFW_FORMAT_CSV = 3,
    PFW_FORMAT_CHROME = 4,
    PFW_FORMAT_JSON = 5,
    PFW_FORMAT_ARROW = 6, /* an IPC file, compressed with zstd */
    PFW_FORMAT_TRACE = 7  /* as the tracer writes: a record a line, between lines of [ and ] */
} pfw_format;

/* Where a result goes: to path if that is set, else to write. */
typedef struct {
    uint32_t struct_size;
    uint32_t format; /* a pfw_format; one that the call does not offer is PFW_EINVAL */
    /* Replaced atomically, gzipped if it ends in ".gz", and no more readable than
     * the traces. If it is one of the inputs the call is refused, unless a search
     * of a directory found it and it is an earlier result: then it is not read. */
    const char *path;
    /* Takes all size bytes. Returns 0, or an errno value, which ends the call
     * with PFW_EIO. */
    int (*write)(void *user, const char *data, size_t size);
    void *user;
    /* Replace even a trace that is no earlier result, and even by a partial result. */
    uint32_t force;
    uint32_t reserved;
} pfw_output;

/* Asks an operation for one of its tables in place of its report. So does a format of rows: CSV,
 * NDJSON or Arrow. JSON is then an array of rows. The layout is frozen. */
typedef struct {
    const char *name;    /* default: the operation's main table */
    const char *having;  /* a query over the table's columns, which keeps rows */
    const char *columns; /* to keep beside the key, with commas between; default: all */
    const char *sort;    /* a column, largest first; "COLUMN:asc" for the opposite */
    uint64_t limit;      /* the most rows; default: all */
} pfw_table_options;

/* ---- Filters ---- */

/* All the parts that are set must hold. A number may carry a unit: "10ms". */
typedef struct {
    uint32_t struct_size;
    uint32_t reserved;
    const char *query;
    const char *preset;       /* "io", "compute" or "dlio" */
    const char *recipe;       /* the path of a recipe file */
    const char *time_range;   /* "MIN,MAX", inclusive on ts; either may be empty */
    const char *min_duration; /* inclusive; "0" is no bound */
    const char *max_duration; /* inclusive; "0" is no bound */

    /* A part of each file's decompressed text; 0 is no bound. A record belongs
     * to the part that holds its first byte. A recipe cannot hold these. */
    uint64_t first_line, last_line; /* from 1, both inclusive */
    uint64_t start_byte, end_byte;  /* from 0, the end exclusive */

    /* The values of `cat` and `name` to keep. A count of 0 keeps all. */
    const char *const *categories, *const *names;
    size_t category_count, name_count;

    /* What overlaps a time, or "FROM,TO", counted from the job's start. A recipe cannot hold these
     * or `run`. */
    const char *at, *during;
    /* Where the traces are of several runs: a number from 1, "latest" or "all". The default is
     * "latest" for analysis, diagnosis and comparison, and else "all". */
    const char *run;
} pfw_filter;

/* Checks a filter without reading any trace. */
PFW_API pfw_status pfw_filter_check(const pfw_filter *filter, pfw_error *err);

/* Saves a filter as a recipe file, replacing path atomically. */
PFW_API pfw_status pfw_recipe_save(const pfw_filter *filter, int no_metadata, const char *path,
                                   pfw_error *err);

/* ---- Reading events ---- */

/* What a call read. */
typedef struct {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t files;
    uint64_t chunks_scanned;
    uint64_t chunks_skipped;
    uint64_t events_scanned;
    uint64_t events_matched;   /* for pfw_view: written */
    uint64_t metadata_written; /* pfw_view only */
    char name[64];             /* of the preset or recipe, else "custom"; safe for a terminal */
    char losses[256];          /* such as "lost=3 truncated=1"; empty if nothing was lost */
} pfw_summary;

typedef struct {
    uint32_t struct_size;
    uint32_t no_metadata;
    uint32_t unordered; /* give up file and line order for speed */
    uint32_t stream;    /* pass on each result at once, also from a slow pipe */
    uint64_t limit;     /* most events to write; default: all */
    const char *sort;   /* "FIELD" or "FIELD:desc" for largest first, or "FIELD:asc" */
    const char *fields; /* comma-separated fields to write instead of whole records */
} pfw_view_options;

/* Writes the events that match, as NDJSON, a table, CSV, Chrome JSON or Arrow.
 * filter, options and summary may be NULL. */
PFW_API pfw_status pfw_view(pfw_trace *trace, const pfw_filter *filter,
                            const pfw_view_options *options, const pfw_output *output,
                            pfw_summary *summary, pfw_error *err);

/* Counts the events that match. */
PFW_API pfw_status pfw_count(pfw_trace *trace, const pfw_filter *filter, uint64_t *count,
                             pfw_error *err);

/* Counts them per value of comma-separated fields, and writes a table, CSV,
 * NDJSON or JSON with the largest count first. */
PFW_API pfw_status pfw_count_by(pfw_trace *trace, const pfw_filter *filter, const char *fields,
                                const pfw_output *output, pfw_error *err);

/* Writes a health report for each file, as text or JSON. *damaged_files, if
 * not NULL, is the number of files that lost something or are no trace. */
PFW_API pfw_status pfw_validate(pfw_trace *trace, const pfw_output *output, uint64_t *damaged_files,
                                pfw_error *err);

typedef struct {
    uint32_t struct_size;
    uint32_t detailed; /* describe each file too */
    uint32_t rebuild;  /* replace index entries even if they are fresh */
    uint32_t reserved;
} pfw_info_options;

/* Writes sizes, lines, events, processes, hosts, the time span and the state of
 * the index, as text or JSON. */
PFW_API pfw_status pfw_info(pfw_trace *trace, const pfw_info_options *options,
                            const pfw_output *output, pfw_error *err);

/* ---- The index ---- */

typedef struct {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t files_indexed;
    uint64_t files_fresh; /* were in the index already */
    uint64_t files_failed;
    uint64_t entries_dropped; /* of files that are gone */
    uint64_t events_indexed;  /* in files_indexed */
    uint64_t trace_bytes;     /* of all the files, on disk */
    uint64_t index_bytes;     /* of the stores that hold them */
} pfw_index_summary;

typedef struct {
    uint32_t struct_size;
    uint32_t rebuild; /* replace entries even if they are fresh */
} pfw_index_options;

/* Indexes the files that are new or changed, in .dftindex. It waits for any other writer, and
 * fails if the index cannot be written. options and summary may be NULL. */
PFW_API pfw_status pfw_index_build(pfw_trace *trace, const pfw_index_options *options,
                                   pfw_index_summary *summary, pfw_error *err);

/* Removes pfwkit's store from the .dftindex in a directory, or beside a file.
 * Anything else in .dftindex stays. *found, if not NULL, says if there was one.
 * It fails with PFW_ENOTFOUND if only a store further up serves the path. */
PFW_API pfw_status pfw_index_drop(const char *path, int *found, pfw_error *err);

/* Writes the place and the limit of the user's cache, and the runs in it, as text or JSON. */
PFW_API pfw_status pfw_cache_describe(const pfw_output *output, pfw_error *err);

/* Removes every run that is not being written. *runs, if not NULL, says how many it removed. */
PFW_API pfw_status pfw_cache_clear(uint64_t *runs, pfw_error *err);

/* ---- Synthetic traces ---- */

typedef struct {
    uint32_t struct_size;
    uint32_t threads;
    uint32_t ranks;        /* one file each; default 4 */
    uint32_t plain;        /* write .pfw instead of .pfw.gz */
    uint64_t records;      /* per rank, metadata included; at least 7; default 100000 */
    uint64_t seed;         /* the same seed gives the same text */
    uint64_t member_bytes; /* start a new gzip member after this much text; default: never */
    uint32_t force;        /* replace existing files instead of refusing */
    uint32_t reserved;
    const volatile int *cancel;
} pfw_generate_options;

/* Writes directory/trace-R-of-N.pfw.gz, the traces of a made-up training job.
 * Creates the directory if it is missing. */
PFW_API pfw_status pfw_generate(const char *directory, const pfw_generate_options *options,
                                pfw_error *err);

#ifdef __cplusplus
}

template <typename T> inline T pfw_init_struct()
{
    T value{};
    value.struct_size = sizeof(T);
    return value;
}
#endif

#endif
