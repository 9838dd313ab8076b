/* compare.h - a comparison, from its settings to its tree of results. Private to this folder. */
#ifndef PFW_OPS_COMPARE_COMPARE_H
#define PFW_OPS_COMPARE_COMPARE_H

#include <pfw/analysis.h>

#include "exec/fold/fold.h"
#include "exec/tables.h"

enum { PFW_BASELINE, PFW_VARIANT, PFW_SIDES };

/* Bits, in the order of their names in a config file. */
enum {
    PFW_WANTS_COUNT = 1,
    PFW_WANTS_DURATION = 2,
    PFW_WANTS_SIZE = 4,
    PFW_WANTS_TRANSFER_SIZE = 8,
    PFW_WANTS_BANDWIDTH = 16
};

typedef enum {
    PFW_WORST_FIRST,
    PFW_LONGEST_FIRST,
    PFW_MOST_CALLS_FIRST,
    PFW_IN_KEY_ORDER
} pfw_order;

/* What a node passes on to its children. */
typedef struct {
    pfw_text group_by;
    unsigned metrics;
    bool names_metrics; /* the user chose them, so that more than time can regress */
    pfw_percentiles percentiles;
    double threshold;
    bool has_threshold; /* else it is 0 */
    pfw_order order;
} pfw_compare_settings;

/* A node of the config file, or the one that stands in for it. They are listed parents first. */
typedef struct {
    pfw_text name, query_text; /* the query includes its ancestors' */
    size_t depth;
    pfw_compare_settings settings;
    pfw_query query, sync_query; /* the latter selects its syncs */
    pfw_field_list fields;
} pfw_section;

/* What one run gave for one section. */
typedef struct {
    pfw_groups *levels;                     /* [k]: by the first k parts of the key */
    pfw_groups *buckets;                    /* [k]: the same, and then by time bucket */
    pfw_groups *sync_levels, *sync_buckets; /* both again, of the syncs alone */
    size_t processes, threads;
    int64_t idle_ns; /* between runs, if several were read as one */
} pfw_section_result;

typedef struct {
    const char *path;
    size_t files;
    pfw_section_result *sections;
    size_t number, found;   /* which of the runs found under the path was read; 0 for all */
    const char *incomplete; /* why, or NULL */
} pfw_run_result;

/* One metric of one operation or summary. */
typedef struct {
    const char *group, *name; /* "dur" and "mean" */
    char unit;                /* 't' for time, 'b' for bytes, 'r' for bytes a second, or 0 */
    double value[PFW_SIDES], deviation[PFW_SIDES];
    bool known[PFW_SIDES]; /* else the side has no sample, and its value is 0 */
    double delta, percent, effect;
    bool is_judged; /* it could have regressed */
    bool has_effect, is_regression, is_improvement;
} pfw_change;

typedef enum { PFW_NODE_SECTION, PFW_NODE_CATEGORY, PFW_NODE_OPERATION } pfw_outcome_kind;

/* The tree, in the order in which it is printed. */
typedef struct {
    pfw_outcome_kind kind;
    size_t depth;
    pfw_text label, query, path;
    pfw_change *changes;
    size_t change_count;
    bool present[PFW_SIDES];
    double weight; /* by which operations are sorted, heaviest first */
    size_t place;  /* before that */
} pfw_compare_node;

typedef struct {
    pfw_table_choice table;
    pfw_compare_options options; /* valid only during the call */
    pfw_buf sections;            /* of pfw_section * */
    bool has_nodes;              /* from a config file */
    int64_t interval_ns;
    pfw_buf runs[PFW_SIDES]; /* of pfw_run_result */
    pfw_text time_range;  /* "MIN,MAX" in microseconds, for each one that was given; may be empty */
    pfw_text filter_text; /* what all sections share */

    pfw_dictionary dictionary;
    pfw_fold *folds;  /* PFW_FOLDS_PER_SECTION for each */
    pfw_buf outcomes; /* of pfw_compare_node */
    uint64_t regressions, incomplete_runs;
    bool has_judged, has_empty_run;
    int64_t elapsed_ms;
    pfw_arena arena;
} pfw_comparison;

enum { PFW_BY_KEY, PFW_BY_BUCKET, PFW_BY_THREAD, PFW_SYNCS, PFW_FOLDS_PER_SECTION };
enum { PFW_RUN_LEVEL_CHANGES = 6 };

static inline size_t pfw_section_count(const pfw_comparison *c)
{
    return PFW_LENGTH(&c->sections, pfw_section *);
}

static inline pfw_section *pfw_section_at(const pfw_comparison *c, size_t index)
{
    return PFW_ITEMS(&c->sections, pfw_section *)[index];
}

static inline size_t pfw_run_count(const pfw_comparison *c, int side)
{
    return PFW_LENGTH(&c->runs[side], pfw_run_result);
}

static inline pfw_run_result *pfw_run_at(const pfw_comparison *c, int side, size_t index)
{
    return &PFW_ITEMS(&c->runs[side], pfw_run_result)[index];
}

/* config.c: fills in sections, interval_ns and the runs' paths. *overridden says whether
 * the file replaced other runs that the caller named. */
pfw_status pfw_read_comparison(pfw_comparison *c, bool *overridden, pfw_error *err);

/* runs.c: folds one run of a trace, by default the latest, into c->folds, and describes it. Of its
 * sections, it sets only idle_ns. */
pfw_status pfw_fold_run(pfw_comparison *c, pfw_trace *trace, const pfw_filter *filter,
                        const char *output_path, pfw_run_result *run, pfw_error *err);

/* changes.c: appends the pfw_change of each metric under the first `level` parts of key. */
void pfw_list_changes(const pfw_comparison *c, size_t section, const pfw_id *key, size_t level,
                      bool with_run_level, pfw_buf *changes);

/* tree.c: fills in outcomes and regressions. False if out of memory. */
bool pfw_grow_outcomes(pfw_comparison *c);

/* present.c and text.c */

extern const pfw_table_kind pfw_comparison_tables[];
void pfw_comparison_json(const pfw_comparison *c, pfw_buf *out);
void pfw_comparison_text(const pfw_comparison *c, pfw_buf *out);

static inline bool pfw_change_is_blank(const pfw_change *change)
{
    return change->value[PFW_BASELINE] == 0 && change->value[PFW_VARIANT] == 0;
}

/* 0 for negligible to 3 for large. */
static inline int pfw_significance(const pfw_change *change)
{
    double size = change->effect < 0 ? -change->effect : change->effect;
    return (size > 0.2) + (size > 0.5) + (size > 0.8);
}

#endif
