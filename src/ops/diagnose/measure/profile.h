/*
 * profile.h - all that is measured of one run.
 *
 * It is made in three steps: gather.c takes each process from the scan, job_totals.c looks at the
 * job as a whole, and replay.c goes through the calls again with that knowledge. Times are
 * nanoseconds. No figure depends on the order of the processes, or on how files were cut.
 * A new figure must also be merged among ranks; see team.h.
 */
#ifndef PFW_OPS_DIAGNOSE_MEASURE_PROFILE_H
#define PFW_OPS_DIAGNOSE_MEASURE_PROFILE_H

#include "event/calls.h"
#include "model/spans/spans.h"
#include "ops/diagnose/measure/budget.h"
#include "ops/diagnose/measure/journal.h"
#include "ops/diagnose/settings.h"
#include "stats/moments.h"
#include "stats/ranges.h"
#include "stats/sketch.h"

enum { PFW_IO_KINDS = PFW_DOES_METADATA + 1 };
enum { PFW_ANY_KIND = PFW_DOES_WRITE + 1 }; /* follows read and write, as an index */
enum { PFW_ALL_SCOPES = PFW_SCOPES };

typedef struct {
    pfw_wide bytes, time; /* the time is summed */
    uint64_t calls;
} pfw_usage;

static inline void pfw_usage_add(pfw_usage *usage, const pfw_io_call *call)
{
    usage->calls += (uint64_t)call->count;
    usage->bytes += PFW_MAX(call->bytes, 0);
    usage->time += call->duration;
}

static inline void pfw_usage_merge(pfw_usage *into, const pfw_usage *from)
{
    *into =
        (pfw_usage){into->bytes + from->bytes, into->time + from->time, into->calls + from->calls};
}

/* The length of a union of intervals, which come in the order of their starts. Starts zeroed. */
typedef struct {
    uint64_t reached; /* as a pfw_signed_key */
    int64_t length;
} pfw_cover;

/* Returns how much is new, which is at the interval's end. */
static inline int64_t pfw_cover_add(pfw_cover *cover, int64_t start, int64_t duration)
{
    uint64_t from = pfw_signed_key(start), to = from + (uint64_t)duration;
    int64_t added = to > cover->reached ? (int64_t)(to - PFW_MAX(from, cover->reached)) : 0;
    cover->reached = PFW_MAX(cover->reached, to);
    pfw_add_to(&cover->length, added);
    return added;
}

/* An aggregate's calls have no places in time, so all of their time is taken to be new. */
static inline int64_t pfw_cover_call(pfw_cover *cover, const pfw_io_call *call, int64_t start,
                                     int64_t duration)
{
    if (!(call->flags & PFW_CALL_AGGREGATE))
        return pfw_cover_add(cover, start, duration);
    pfw_add_to(&cover->length, duration);
    return duration;
}

/* The sets of calls that rules are about. All but the last two lie in the scope in focus. */
typedef enum {
    PFW_SET_ALL,
    PFW_SET_WRITES,
    PFW_SET_SMALL_READS,
    PFW_SET_SMALL_WRITES,
    PFW_SET_METADATA,
    PFW_SET_SMALL_FILES,
    PFW_SET_REOPENED,
    PFW_SET_UNEVEN_WRITES,
    PFW_SET_FIRST_READS,
    PFW_SET_REPEATS,
    PFW_SET_BACKWARD,
    PFW_SET_TAIL,
    PFW_SET_STDIO,
    PFW_SET_SYNC,
    PFW_SET_FAILED,
    PFW_SET_MISALIGNED,
    PFW_SET_SLOW_MOUNT,
    PFW_SET_START_UP,
    PFW_SET_OTHER_SCOPES,
    PFW_SETS
} pfw_call_set;

typedef struct {
    pfw_thread thread; /* only its host and pid */
    pfw_buf lists[PFW_LISTS];
    pfw_standing standing;
    uint32_t member; /* see pfw_member_figures */

    /* From the first step. Ranks exchange the rest as it lies in memory. */
    int64_t rank;   /* -1 if unknown */
    uint64_t place; /* in the job's model, or PFW_NO_PROCESS */
    pfw_interval life;
    bool has_compute;
    int64_t compute;
    uint64_t starts, ends;  /* the tracer's own events */
    uint64_t instant_calls; /* recorded with no duration */
    int64_t in_libraries;   /* summed time in aggregates of MPI-IO, HDF5 and the like */
    uint64_t mpi_io_calls;
    pfw_cover busy[PFW_SCOPES + 1], exposed[PFW_SCOPES + 1]; /* the second outside its compute */
    pfw_cover exposed_reads, exposed_data;                   /* of all scopes */
    pfw_own_time own;

    /* From the replay. */
    pfw_usage usage[PFW_IO_KINDS]; /* of the scope in focus */
    pfw_cover stakes[PFW_SETS];    /* once it is over, with those of its workers */
    pfw_cover cost;                /* the same for all of its calls */
    pfw_cover unhidden;            /* of a worker: its calls while its owner may be waiting */
    pfw_cover heat;
    uint32_t phase;
    int64_t phase_exposed;
} pfw_process_figures;

/* A rank with all of its processes, or a process that has no rank with its workers. */
typedef struct {
    uint32_t slowest; /* its process with the most exposed I/O */
    uint32_t processes;
    int64_t exposed, exposed_writes; /* the most of any of them */
    pfw_wide written;
} pfw_member_figures;

/* One amount, over the processes that have some. */
typedef struct {
    int64_t least, most, total;
    uint32_t processes;
} pfw_spread;

/* By how much the most exceeds the mean. */
static inline double pfw_spread_lag(const pfw_spread *spread)
{
    return (double)spread->most - (double)spread->total / spread->processes;
}

typedef struct {
    int64_t calls, opens, read, written, time, metadata_time;
} pfw_file_usage;

static inline void pfw_file_usage_merge(pfw_file_usage *into, const pfw_file_usage *from)
{
    pfw_add_to(&into->calls, from->calls);
    pfw_add_to(&into->opens, from->opens);
    pfw_add_to(&into->read, from->read);
    pfw_add_to(&into->written, from->written);
    pfw_add_to(&into->time, from->time);
    pfw_add_to(&into->metadata_time, from->metadata_time);
}

/* The first stands for the calls that name no file. */
typedef struct {
    pfw_text name;
    pfw_id id; /* of the name */
    pfw_scope scope;
    uint32_t processes, pattern;
    uint32_t visit; /* gather.c's */
    pfw_file_usage usage;
    pfw_spread data_time, write_time, writes;
    int64_t most_opens; /* by one process */
    int64_t transfers[PFW_ANY_KIND];
    bool is_mapped, has_unsized_calls;

    pfw_ranges ranges;           /* that were read */
    int64_t placed, distinct;    /* bytes read at known offsets, and those in `ranges` */
    int64_t distinct_by_process; /* the sum of each process's own */
    int64_t extent;
    int64_t first_read;
    uint32_t first_reader;

    bool is_small; /* and counts for the rule on many small files */
    bool is_on_slow_mount;
} pfw_file_figures;

/* The files whose names differ only in their digits. */
typedef struct {
    pfw_file_usage usage;
    uint32_t files, small_files;
    uint32_t processes, last_process;
    uint32_t example; /* one of its files */
    uint64_t varying; /* a bit for each run of digits that its files do not share */
    pfw_text text;    /* with a # for each of those */
} pfw_pattern_figures;

enum { PFW_SIZE_CLASSES = 34 }; /* none, 0, and then each power of 4 */

/* Calls of one name, scope and class of sizes. */
typedef struct {
    pfw_id name;
    uint8_t kind, scope, size_class;
    pfw_usage usage;
    pfw_moments times; /* these three leave out aggregates */
    pfw_sketch latency, first_reads, repeats;
    int64_t tail_from; /* the median, if it has a slow tail; else -1 */
} pfw_call_group;

/* Spans of one category and kind. Each instant of a thread belongs to its innermost span. */
typedef struct {
    pfw_id category;
    uint32_t kind;   /* that of I/O calls, or one of these two: */
    pfw_usage usage; /* with self time */
} pfw_layer;

enum { PFW_LAYER_COMPUTE = PFW_IO_KINDS, PFW_LAYER_OTHER };

/* The Nth phase of every process. Times are the most of any. */
typedef struct {
    pfw_interval extent;
    int64_t duration, exposed;
    pfw_usage usage;
} pfw_phase;

typedef struct {
    pfw_usage usage[PFW_IO_KINDS];
    uint64_t failures, unsized, aggregates, placed, files;
    int64_t first_start;
    pfw_cover busy[PFW_ANY_KIND + 1];
} pfw_scope_figures;

typedef struct {
    pfw_value name;
    pfw_interval life;
    uint32_t processes;
} pfw_host_figures;

/* Equal buckets over the job. */
typedef struct {
    int64_t origin;
    uint64_t width;
    uint32_t count;
} pfw_axis;

enum { PFW_SERIES_READ, PFW_SERIES_WRITTEN, PFW_SERIES_CALLS, PFW_SERIES_BUSY, PFW_SERIES };

typedef struct {
    uint64_t files, unreadable, damaged, colliding, unknown_units;
    uint64_t cut_short; /* empty, or ending in the midst of its data */
    bool is_in_part;    /* a range of lines or bytes is read */
    bool is_extract;    /* copies are read that lack events of their originals */
    bool is_recent;     /* some file may still be growing */
    uint64_t earlier_runs, differing_twins;
    pfw_span_totals left_out;
} pfw_input_figures;

/* The mount that loses most time against another one, in one kind of call. */
typedef struct {
    pfw_text slow, fast; /* empty if there is none */
    unsigned kind;
    pfw_usage on_slow, on_fast;
    double time_on_fast; /* that the slow one's calls would take there, at most */
    uint64_t mounts;
} pfw_mount_gap;

/* The rank that others wait for most. */
typedef struct {
    bool is_compared; /* the ranks have some call in common */
    bool is_collective, drifts, trusts_clocks;
    uint32_t process;          /* PFW_NO_PROCESS if no rank is late beyond noise */
    uint32_t alike, others[4]; /* how many more are about as late, and the first of those */
    uint64_t ranks, rounds;
    double times_last; /* the share of the rounds */
    int64_t delay;     /* the mean */
    int64_t cost;      /* behind the median of the others */
    int64_t excess;    /* behind the mean of all */
    int64_t rotating;  /* what waiting for the last one costs, whoever that is */
} pfw_lateness;

typedef struct {
    const pfw_settings *settings;
    pfw_job_model *model;
    pfw_dictionary dictionary;
    pfw_plan plan;
    pfw_input_figures input;
    uint64_t events;
    pfw_buf processes, files, groups, phases, steps; /* of the structs above */
    pfw_map layers, patterns;
    pfw_scope_figures scopes[PFW_SCOPES + 1];
    pfw_buf used_scope_rules; /* of bool */
    pfw_range_pool ranges;
    pfw_journal journal;
    pfw_pager pager;
    struct pfw_profile_share *share; /* NULL without a team */

    /* From job_totals.c. */
    pfw_scope focus;
    pfw_interval job;
    int64_t yardstick; /* for shares: the job's time, or if clocks disagree the longest host's */
    int64_t clock_skew;
    pfw_buf order; /* of uint32_t: the processes by rank, host and pid */
    pfw_buf members, hosts;
    uint32_t uneven_file; /* 0 if none */
    pfw_mount_gap mount_gap;
    bool uses_mpi_io;
    pfw_lateness lateness;
    const struct pfw_watcher *watcher; /* may be NULL */
    pfw_buf path; /* of uint32_t: the critical path's processes by their starts; may be empty */

    /* From the replay. */
    pfw_usage sets[PFW_SETS];
    int64_t *time_by_file[PFW_SETS]; /* plus 1; 0 if the set has no call on that file */
    pfw_cover start_up_busy;
    uint64_t failed_writes, opens_in_vain;
    pfw_axis axis, heat_axis;
    int64_t *series[PFW_SERIES];
    uint32_t heat_rows; /* 0 without a heat map */
    int64_t *heat_bytes, *heat_busy;
    pfw_buf workers_steps; /* of int64_t: the last three members of each step, for workers */
} pfw_profile;

#define PFW_PROCESSES(profile) PFW_ITEMS(&(profile)->processes, pfw_process_figures)
#define PFW_PROCESS_COUNT(profile) PFW_LENGTH(&(profile)->processes, pfw_process_figures)
#define PFW_MEMBERS(profile) PFW_ITEMS(&(profile)->members, pfw_member_figures)
#define PFW_MEMBER_COUNT(profile) PFW_LENGTH(&(profile)->members, pfw_member_figures)
#define PFW_FILES(profile) PFW_ITEMS(&(profile)->files, pfw_file_figures)
#define PFW_FILE_COUNT(profile) PFW_LENGTH(&(profile)->files, pfw_file_figures)
#define PFW_NEXT_FILE(profile, file) ((file)++, pfw_pager_tick((profile)->files.pager))
#define PFW_GROUPS(profile) PFW_ITEMS(&(profile)->groups, pfw_call_group)
#define PFW_GROUP_COUNT(profile) PFW_LENGTH(&(profile)->groups, pfw_call_group)
#define PFW_PHASES(profile) PFW_ITEMS(&(profile)->phases, pfw_phase)
#define PFW_PHASE_COUNT(profile) PFW_LENGTH(&(profile)->phases, pfw_phase)

#define PFW_STEPS(profile) PFW_ITEMS(&(profile)->steps, pfw_step)
#define PFW_STEP_COUNT(profile) PFW_LENGTH(&(profile)->steps, pfw_step)

static inline pfw_pattern_figures *pfw_pattern_at(const pfw_profile *profile, size_t pattern)
{
    return PFW_VALUE(profile->patterns.entries[pattern], pfw_pattern_figures);
}

/* What the job's model says of a process. One that it lacks is a rank of which nothing is known. */
const pfw_job_process *pfw_model_of(const pfw_profile *profile, const pfw_process_figures *process);

/* Without the time between runs. */
static inline int64_t pfw_job_time(const pfw_profile *profile)
{
    return pfw_time_between(pfw_idle_time(profile->model, profile->job.start, profile->job.end),
                            pfw_interval_length(profile->job));
}

/* Whether something other than the choice of a run leaves events out. */
static inline bool pfw_is_filtered(const pfw_profile *profile)
{
    return profile->plan.selects_in_run || profile->input.is_in_part;
}

static inline bool pfw_is_helper(const pfw_process_figures *process)
{
    return process->standing.feeds != PFW_NO_PROCESS;
}

/* Whether it is one of the processes that progress side by side. */
static inline bool pfw_is_rank(const pfw_profile *profile, const pfw_process_figures *process)
{
    return !pfw_is_helper(process) && !process->standing.is_driver &&
           pfw_model_of(profile, process)->role == PFW_IS_RANK;
}

/* profile.c */

/* Fills a zeroed profile, which the caller frees even after a failure. */
pfw_status pfw_profile_make(pfw_profile *profile, pfw_trace *trace, const pfw_filter *filter,
                            const pfw_settings *settings, const char *output_path, pfw_error *err);
void pfw_profile_free(pfw_profile *profile);

pfw_usage pfw_usage_total(const pfw_usage usage[PFW_IO_KINDS]);
uint8_t pfw_size_class_of(int64_t bytes);
pfw_interval pfw_size_class_bounds(unsigned size_class); /* both inclusive; not for class 0 */

/* The three steps. */
pfw_status pfw_profile_gather(pfw_profile *profile, pfw_trace *trace, pfw_error *err);
pfw_status pfw_profile_total(pfw_profile *profile, pfw_error *err);
pfw_status pfw_profile_replay(pfw_profile *profile, pfw_trace *trace, pfw_error *err);

/* Parts of the second step, in this order. Each returns false if out of memory. */
bool pfw_find_helpers(pfw_profile *profile);       /* helpers.c */
bool pfw_find_late_rank(pfw_profile *profile);     /* lateness.c */
bool pfw_find_critical_path(pfw_profile *profile); /* critical_path.c */
bool pfw_compare_mounts(pfw_profile *profile);     /* mounts.c */
bool pfw_name_patterns(pfw_profile *profile);      /* patterns.c */

/* unseen.c: sets the kernel's counts against what the tracer saw. */
void pfw_find_missed_bytes(pfw_profile *profile);

/* helpers.c, after the replay: gives each process the cost of its helpers' I/O. */
void pfw_charge_helpers(pfw_profile *profile);

/* steps.c: adds one thread's Nth step, or the sum of several. False if out of memory. */
bool pfw_merge_step(pfw_profile *profile, size_t number, const pfw_step *step);

/* Frees what the first step found, and zeroes it; the journal and the dictionary stay. */
void pfw_profile_forget(pfw_profile *profile);

/* Adds a stretch in which the scope in focus is busy to the series. */
void pfw_add_busy_time(pfw_profile *profile, int64_t start, int64_t duration);

/* The standard deviation over the mean. */
double pfw_relative_deviation(const pfw_moments *times);

/* Whether equal paths on different hosts are different files. Needs pfw_profile_total. */
static inline bool pfw_is_on_each_host(const pfw_profile *profile, const pfw_file_figures *file)
{
    return (file->scope == PFW_TEMPORARY || file->scope == PFW_SHARED_MEMORY) &&
           PFW_LENGTH(&profile->hosts, pfw_host_figures) > 1;
}

/* How much of a file is used, or -1 if that is unknown or nothing. */
int64_t pfw_file_size(const pfw_file_figures *file);

static inline uint32_t pfw_heat_row(const pfw_profile *profile, size_t member)
{
    return (uint32_t)(member * profile->heat_rows / PFW_MEMBER_COUNT(profile));
}

#endif
