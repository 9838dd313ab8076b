/*
 * analysis.h - statistics, aggregation and the comparison of runs.
 *
 * Times are microseconds and sizes are bytes. An aggregate record counts as the
 * calls that it stands for. Lists of fields are separated by commas.
 */
#ifndef PFW_ANALYSIS_H
#define PFW_ANALYSIS_H

#include <pfw/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Tables ---- */

/* A result, from which Arrow batches are made on demand. It serves one thread at a
 * time, and may outlive its trace. */
typedef struct pfw_table pfw_table;

/* The next batch, which the caller frees, or NULL at the end. A table of no rows
 * gives one batch of no rows. */
PFW_API pfw_status pfw_table_next(pfw_table *table, uint32_t most_rows, pfw_piece **batch,
                                  pfw_error *err);
PFW_API void pfw_table_free(pfw_table *table); /* accepts NULL */

/* ---- Statistics ---- */

typedef struct {
    uint32_t struct_size;
    uint32_t merge; /* JSON has one object for all files, not one for each */
    /* "summary" (the default), "categories", "names", "pid_tids", "time_range", "duration",
     * "top-names", "top-categories" or "detailed" (the default with group_by) */
    const char *report;
    const char *group_by;    /* for "detailed"; default "name" */
    const char *sort;        /* "duration" (the default), "count", "bytes" or "name" */
    uint64_t top;            /* the most rows in a list; default: all */
    uint64_t top_threads;    /* the same for the threads in the text; default: `top` */
    uint32_t counts_only;    /* lists in the text have a name and a count, and no header */
    uint32_t unicode;        /* draw histograms with block characters */
    pfw_table_options table; /* "names", "categories", "threads", "groups" or "traces" */
} pfw_stats_options;

/* Writes a report, as text or JSON. */
PFW_API pfw_status pfw_stats(pfw_trace *trace, const pfw_filter *filter,
                             const pfw_stats_options *options, const pfw_output *output,
                             pfw_error *err);

/* ---- Processes and files ---- */

typedef struct {
    uint32_t struct_size;
    uint32_t reserved;
    pfw_table_options table;
} pfw_listing_options;

/* Each writes a table, in any format of rows: the tree of processes with their commands, roles,
 * times and I/O; or the files by their I/O time, with who wrote and who read each. The filter
 * selects the I/O calls that are summed. */
PFW_API pfw_status pfw_list_processes(pfw_trace *trace, const pfw_filter *filter,
                                      const pfw_listing_options *options, const pfw_output *output,
                                      pfw_error *err);
PFW_API pfw_status pfw_list_files(pfw_trace *trace, const pfw_filter *filter,
                                  const pfw_listing_options *options, const pfw_output *output,
                                  pfw_error *err);

/* ---- Aggregation ---- */

/* The bytes of a partial aggregation; see pfw_aggregate_part. The layout is frozen. */
typedef struct {
    const char *data;
    size_t size;
} pfw_partial;

typedef struct {
    uint32_t struct_size;
    uint32_t rebuild; /* replace index entries even if they are fresh */
    /* The whole key. Beside fields it may name time_bucket and batch_type. Default:
     * batch_type, cat, name, pid, tid, hhash, fhash and time_bucket, where a name stands in for
     * a hash that is absent or collides. "" puts all events in one row. */
    const char *by;
    const char *group_keys;   /* fields to add to the key, as text */
    const char *interval;     /* of time_bucket: milliseconds, or with a unit; default "5s" */
    const char *metrics;      /* fields to sum beside dur and size */
    const char *percentiles;  /* fractions, such as "0.5,0.99"; default: none */
    double relative_accuracy; /* of percentiles; default 0.01 */
    const char *having;       /* a query over the result's columns, which keeps rows */
    const char *boundaries;   /* a list of EVENT:FIELD:LABEL; needs the default key */
    const char
        *event_format;   /* for PFW_FORMAT_TRACE: "counter" (the default), "regular", "async" */
    uint32_t all_args;   /* every numeric arg is a metric */
    uint32_t no_parents; /* trace events leave out root_process and parent_pid */

    /* If there are any, these stand in for reading the events. */
    const pfw_partial *partials;
    size_t partial_count;

    /* Not for trace events. Default: every column and row, in the order of the keys. */
    const char *columns; /* to keep beside the key; what no column needs is not read */
    const char *sort;    /* a column, largest first; "COLUMN:asc" for the opposite */
    uint64_t limit;      /* the most rows */
} pfw_aggregate_options;

/* Writes one row for each key, in the order of the keys: as trace events (the
 * default), a table, CSV, NDJSON, JSON or Arrow. rows may be NULL. */
PFW_API pfw_status pfw_aggregate(pfw_trace *trace, const pfw_filter *filter,
                                 const pfw_aggregate_options *options, const pfw_output *output,
                                 uint64_t *rows, pfw_error *err);

/* The same as a table, which *table is whenever the result is complete or partial,
 * and NULL otherwise. A NULL trace stands for one without events. */
PFW_API pfw_status pfw_aggregate_table(pfw_trace *trace, const pfw_filter *filter,
                                       const pfw_aggregate_options *options, pfw_table **table,
                                       pfw_error *err);

/* An aggregation in parts, for workers that share only the files.
 *
 * The set's files are cut into `parts` runs of about the same size. This aggregates the run
 * numbered `part`, from 0, which may be empty, and writes a partial result. Names and relative
 * times resolve against the whole set. The output's format is the one that the final result will
 * have; only whether that is trace events (the default) matters.
 *
 * To finish, pass partials that cover each part once to pfw_aggregate or pfw_aggregate_table,
 * with the same files, filter and options; anything else is PFW_EINVAL. That call gives the
 * result, the warnings and the status of an ordinary one. It reads the set only for boundaries,
 * for the names and parents in trace events, and to explain a field or a query that met nothing.
 * Partials are for one release of the library, and not for storage. */
PFW_API pfw_status pfw_aggregate_part(pfw_trace *trace, const pfw_filter *filter,
                                      const pfw_aggregate_options *options, uint32_t part,
                                      uint32_t parts, const pfw_output *output, pfw_error *err);

/* Merges partials of different parts, in any order, into one. The output has no format. */
PFW_API pfw_status pfw_aggregate_merge(const pfw_partial *partials, size_t count,
                                       const pfw_output *output, pfw_error *err);

/* ---- Comparison ---- */

typedef struct {
    uint32_t struct_size;
    uint32_t rebuild; /* replace index entries even if they are fresh */
    /* Each is one run: a file or a directory. Those in a config file win. */
    const char *const *baselines, *const *variants;
    size_t baseline_count, variant_count;
    const char *baseline_index_dir, *variant_index_dir; /* default: that of pfw_options */
    const char *config;                                 /* the path of a JSON file */

    /* These win over the defaults of a config file, but not over its nodes' own settings. */
    const char *group_by;    /* default "cat,name" */
    const char *metrics;     /* of count, duration, size, transfer_size and bandwidth */
    const char *percentiles; /* default "0.5,0.95,0.99" */
    const char *sort;        /* "regression" (the default), "duration", "count" or "name" */
    const char *interval;    /* as in pfw_aggregate_options */
    const double *threshold; /* in percent; default 0 */

    uint32_t color, unicode; /* for the text */
    pfw_table_options table; /* "changes" */
} pfw_compare_options;

typedef struct {
    uint32_t struct_size;
    uint32_t compared;    /* every run had events, and some metric could have regressed */
    uint64_t regressions; /* the number of metrics that did */
    uint64_t incomplete;  /* the number of runs that lost records, were cut off or lack ranks */
} pfw_compare_summary;

/* Opens the runs with trace_options, and writes the comparison as a tree of text, as JSON,
 * or as rows of CSV, NDJSON or Arrow. Unless the filter has more than ranges, or a config file has
 * nodes, it compares POSIX and STDIO events, or all if a run has none of those. summary may be
 * NULL. */
PFW_API pfw_status pfw_compare(const pfw_options *trace_options, const pfw_filter *filter,
                               const pfw_compare_options *options, const pfw_output *output,
                               pfw_compare_summary *summary, pfw_error *err);

/* The rows as a table; see pfw_aggregate_table. */
PFW_API pfw_status pfw_compare_table(const pfw_options *trace_options, const pfw_filter *filter,
                                     const pfw_compare_options *options, pfw_table **table,
                                     pfw_error *err);

#ifdef __cplusplus
}
#endif

#endif
