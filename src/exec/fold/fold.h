/*
 * fold.h - groups events by a key, and sums up their calls, times, sizes and metrics.
 *
 * Statistics, aggregation and comparison are all views of such folds. One scan
 * feeds any number of them. Where a file has halves, a second one adds each pair as one call.
 */
#ifndef PFW_EXEC_FOLD_FOLD_H
#define PFW_EXEC_FOLD_FOLD_H

#include "exec/fold/groups.h"
#include "model/prepare.h"
#include "stats/percentiles.h"

typedef enum {
    PFW_PART_FIELD,        /* .path */
    PFW_PART_NAME,         /* .path, which is fhash or hhash, as its name where that is known */
    PFW_PART_FILE_KEY,     /* fhash, or else an inline fname */
    PFW_PART_FILE_NAME,    /* fname, with no warning where a hash is undefined */
    PFW_PART_HOST_KEY,     /* see pfw_bind_hash_or_host */
    PFW_PART_HOST_NAME,    /* hostname, with no warning where a hash is undefined */
    PFW_PART_PROCESS_HOST, /* see pfw_bind_process_host */
    PFW_PART_RANK,         /* the process's, whatever the record's args say */
    PFW_PART_TYPE,         /* a pfw_record_type */
    PFW_PART_BUCKET,       /* the start of the interval that holds the event's middle */
    PFW_PART_INPUT,        /* the file's number */
    PFW_PART_NOTHING
} pfw_part_kind;

typedef enum { PFW_TYPE_EVENT, PFW_TYPE_PROFILE, PFW_TYPE_SYSTEM } pfw_record_type;

typedef struct {
    pfw_part_kind kind;
    pfw_text path;
    bool joins_previous; /* the tid of pid_tid */
} pfw_key_part;

/* Domains in the dictionary. Those of a key's parts are their positions. */
enum { PFW_METRIC_DOMAIN = PFW_MOST_KEY_PARTS, PFW_OTHER_DOMAIN };

/* Counts of skipped and doubtful records, for the warnings. */
typedef struct {
    uint64_t implausible, unusable_metrics;
    uint64_t aggregates, lossy, undecided;
    uint64_t has_halves;  /* some file has, as the first fold notes */
    uint64_t has_extents; /* some aggregates said when their calls began and ended */
} pfw_oddities;

static inline void pfw_oddities_add(pfw_oddities *sum, const pfw_oddities *found)
{
    sum->implausible += found->implausible;
    sum->unusable_metrics += found->unusable_metrics;
    sum->aggregates += found->aggregates;
    sum->lossy += found->lossy;
    sum->undecided += found->undecided;
    sum->has_halves |= found->has_halves;
    sum->has_extents |= found->has_extents;
}

/* Starts zeroed. The caller sets what it wants, and gets `groups`. */
typedef struct {
    pfw_key_part parts[PFW_MOST_KEY_PARTS];
    size_t part_count;
    int64_t interval_ns;
    const pfw_query *query; /* narrows the scan's selection; may be NULL */
    bool skips_counters;    /* those that stand for no calls */
    bool sizes_counters;    /* the `ret_sum` of one that is no known call is its size */
    unsigned omits;         /* PFW_OMIT_* flags; the groups' figures of that kind mean nothing */

    bool splits_bytes;       /* keep `written` and `transfer_time` */
    double accuracy;         /* of sketches; 0 for none */
    const pfw_text *metrics; /* fields */
    size_t metric_count;
    bool all_args;   /* every numeric arg is a metric too */
    bool bandwidths; /* and each call's bytes per second, named "bandwidth" */

    pfw_groups groups;
    pfw_oddities oddities;
} pfw_fold;

/* hhash, or else what pfw_bind_process_host gives. Needs PFW_NEED_PROCESSES. */
pfw_binding pfw_bind_hash_or_host(pfw_events *events, const pfw_shape *shape);

static inline void pfw_fold_key(pfw_fold *fold, pfw_part_kind kind, const char *path)
{
    fold->parts[fold->part_count++] = (pfw_key_part){.kind = kind, .path = pfw_text_of(path)};
}

/* Adds a user's fields to the key, leaving room for one more part. fhash and hhash
 * stand for their names, and pid_tid for two parts. */
pfw_status pfw_fold_key_by_names(pfw_fold *fold, const pfw_field_list *fields, pfw_error *err);

typedef struct {
    pfw_fold *folds;
    size_t count;
    pfw_dictionary *dictionary;
    bool rebuilds_index;
    pfw_parts *parts; /* may be NULL; the fingerprint is set for the caller */
    /* Each may be NULL. See pfw_consumer. `observe` gets every chunk, with PFW_NEED_FACTS. */
    pfw_status (*observe)(void *state, const pfw_selected_chunk *selected, pfw_error *err);
    pfw_status (*end_file)(void *state, const pfw_file_end *end, pfw_error *err);
    void *state;
} pfw_fold_job;

/* Reduces a prepared trace into the folds. Where pfw_holds_result, the dictionary is ranked and the
 * groups are sealed; elsewhere both are empty. The caller clears them in any case. */
pfw_status pfw_run_folds(pfw_trace *trace, const pfw_plan *plan, pfw_fold_job *job, pfw_error *err);

/* pfw_merge_partials, for those of a job with one fold. */
pfw_status pfw_merge_fold_partials(const pfw_partial *partials, size_t count, pfw_buf *out,
                                   pfw_error *err);

/* Reads a positive interval in milliseconds, or with a unit. NULL is five seconds. */
pfw_status pfw_parse_interval(const char *text, int64_t *ns, pfw_error *err);

/* state.c */

/* Writes all that a pfw_fold_job holds before it is sealed. */
void pfw_folds_put(const pfw_fold_job *job, pfw_buf *out);

/* Adds that to a job with as many folds. One with no groups yet takes the shape of the other's.
 * False if out of memory. */
bool pfw_folds_take(const pfw_fold_job *job, pfw_cursor *in);

/* Differs between folds that measure different things. */
uint64_t pfw_fold_fingerprint(const pfw_fold *fold, uint64_t seed);

/* fields.c */

/* Fails, listing the fields that there are, if the fold's key names one that no event
 * of the trace has, or if that goes for all of its metrics. */
pfw_status pfw_check_fields(pfw_trace *trace, const pfw_fold *fold,
                            const pfw_dictionary *dictionary, pfw_error *err);

#endif
