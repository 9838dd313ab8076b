/* stats.h - what pfw_stats has found, for its reports and tables. Private to this folder. */
#ifndef PFW_OPS_STATS_STATS_H
#define PFW_OPS_STATS_STATS_H

#include <pfw/analysis.h>

#include "exec/fold/fold.h"
#include "exec/steps.h"

/* In the order of their names in pfw_stats_options. */
typedef enum {
    PFW_REPORT_SUMMARY,
    PFW_REPORT_CATEGORIES,
    PFW_REPORT_NAMES,
    PFW_REPORT_THREADS,
    PFW_REPORT_TIME_RANGE,
    PFW_REPORT_DURATION,
    PFW_REPORT_TOP_NAMES,
    PFW_REPORT_TOP_CATEGORIES,
    PFW_REPORT_DETAILED
} pfw_report_kind;

typedef enum { PFW_BY_DURATION, PFW_BY_COUNT, PFW_BY_BYTES, PFW_BY_NAME } pfw_stats_order;

typedef struct {
    uint64_t text_bytes;
    const char *error; /* NULL unless it could not be read */
} pfw_stats_file;

/* Every key begins with the file, which is the missing value if the files are merged. */
typedef struct {
    pfw_trace *trace;
    pfw_stats_options options;
    pfw_report_kind report;
    pfw_stats_order ranking;
    bool per_file;

    pfw_stats_file *files;
    size_t failed_files;

    pfw_dictionary dictionary;
    pfw_arena arena;

    pfw_field_list fields;
    pfw_query has_size;
    pfw_fold folds[2];
    size_t fold_count;
    const pfw_groups *threads;   /* by pid, tid and host */
    const pfw_groups *groups;    /* by the user's fields */
    const pfw_groups *transfers; /* the same, of the calls that have a size */
    pfw_groups all, categories, names;
} pfw_statistics;

/* One file's part of some groups, ranked and cut to `top`, which may be 0. *total is how
 * many there were. The caller frees the rows; they are NULL if out of memory. */
pfw_group_run pfw_stats_rank(const pfw_statistics *s, const pfw_groups *groups, pfw_id file,
                             uint64_t top, size_t *total);

/* Fills an empty buffer with what a group of `threads` is, if the call has needed the job's model.
 * That takes a pass, which a label is not worth. */
void pfw_stats_describe_thread(const pfw_statistics *s, const pfw_group *group, pfw_buf *out);

/* Appends a group's key, without the file. */
void pfw_stats_label(const pfw_statistics *s, const pfw_groups *groups, const pfw_group *group,
                     pfw_buf *out);

/* The group with the same key among the transfers, or NULL. */
const pfw_group *pfw_stats_transfers(const pfw_statistics *s, const pfw_group *group);

/* A transfer's metric by its name, or NULL. */
const pfw_metric *pfw_stats_metric(const pfw_statistics *s, const pfw_group *group,
                                   const char *name);

extern const pfw_table_kind pfw_stats_tables[]; /* tables.c */

/* text.c and json.c. Failures go to the writer. */
void pfw_stats_write_text(const pfw_statistics *s, pfw_writer *writer);
void pfw_stats_write_json(const pfw_statistics *s, pfw_writer *writer);

#endif
