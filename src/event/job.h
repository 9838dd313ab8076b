/*
 * job.h - what is known of the job as a whole: its processes, its runs, and how files moved.
 *
 * src/model makes it, in a pass of its own. Once made it never changes. Times are nanoseconds.
 */
#ifndef PFW_EVENT_JOB_H
#define PFW_EVENT_JOB_H

#include "base/map.h"
#include "event/events.h"

typedef enum {
    PFW_IS_RANK,   /* one of the job's peers, or its only main process */
    PFW_IS_WORKER, /* works for its owner, as a data loader's process does */
    PFW_IS_STAGE,  /* a program of a workflow, or the script that drives it */
    PFW_IS_MONITOR /* wrote only counters, and so does not define the job */
} pfw_process_role;

extern const char *const pfw_process_role_names[];

#define PFW_NO_PROCESS UINT32_MAX

/* The kernel's counts for a recorded command and the children that it reaped. -1 if unknown. */
typedef struct {
    int64_t start, end, user_time, system_time;
    int64_t moved;            /* by read, write and their like, through pipes too */
    int64_t from_disk;        /* read from storage or written to it, through mappings too */
    int64_t main_thread_time; /* on a CPU */
    int64_t main_queued_time; /* waiting for one */
    int64_t exit_code;
    bool has_no_trace; /* the command's own process left none */
} pfw_kernel_usage;

/* The places of the processes with one host and pid, which are in the order of their starts. */
typedef struct {
    uint32_t first, end;
} pfw_lives;

/* A pid that is used again, as in a later run, is another process. */
typedef struct {
    pfw_value host, pid, ppid; /* see pfw_bind_process_host */
    int64_t recorded_rank;     /* -1 if there is none */
    int64_t rank;              /* that, or else its nearest ancestor's */
    pfw_text command, name;    /* their data is NULL if unknown */
    int64_t start, end;        /* start > end if none of its events has a time */
    bool awaits_end;           /* it has the tracer's start record, and no end record */
    uint32_t lost_children;    /* that it forked, and that left no trace */
    size_t last_input;
    pfw_process_role role;
    bool runs_code; /* some span of it is a thread's time, not a GPU's or the profiler's */
    bool uses_device;
    bool is_track; /* a GPU or the profiler under a pid of its own; its owner is the real process */
    uint32_t parent;
    uint32_t owner; /* of a worker, the nearest ancestor that is none; else itself */
    uint32_t run;
    uint32_t first_folder, folder_count; /* its working directories, in the order of time */
    const pfw_kernel_usage *usage;       /* may be NULL */
} pfw_job_process;

/* From `time` on. */
typedef struct {
    int64_t time;
    pfw_text path;
    pfw_text last; /* of a rename: where all later ones take that path */
} pfw_timed_path;

typedef struct {
    int64_t start, end;
    uint32_t processes, ranks;
    uint64_t expected_ranks; /* by file names or a world size; 0 if nothing says */
} pfw_job_run;

typedef struct pfw_job_model {
    pfw_buf processes; /* of pfw_job_process, by host, pid and then start */
    pfw_map by_id;     /* of pfw_lives, by pfw_process_id_key */
    pfw_buf runs;      /* of pfw_job_run, which do not overlap, the earliest first */
    int64_t origin;    /* from which t counts: the start of the first run that is read */

    bool has_tracks, has_halves;

    pfw_buf usages;       /* of const pfw_kernel_usage *, for each recorded command */
    pfw_map thread_names; /* of pfw_text, by that key and the tid */
    pfw_buf folders;      /* of pfw_timed_path */
    pfw_map renames;      /* of a pfw_buf of pfw_timed_path, by the old path */
    pfw_map opens;        /* of a pfw_buf of times, by that key and a name that may have moved */
    pfw_map mounts;
    pfw_arena arena;
} pfw_job_model;

#define PFW_JOB_PROCESSES(job) PFW_ITEMS(&(job)->processes, pfw_job_process)
#define PFW_JOB_PROCESS_COUNT(job) PFW_LENGTH(&(job)->processes, pfw_job_process)
#define PFW_JOB_RUNS(job) PFW_ITEMS(&(job)->runs, pfw_job_run)
#define PFW_JOB_RUN_COUNT(job) PFW_LENGTH(&(job)->runs, pfw_job_run)

void pfw_job_free(pfw_job_model *job); /* accepts NULL */

/* Replaces the key's content. */
void pfw_process_id_key(pfw_buf *key, pfw_value host, pfw_value pid);

/* The process with that key that has the rank, if any has, and lived at the time or nearest before
 * it. NULL if there is none. */
const pfw_job_process *pfw_job_find(const pfw_job_model *job, pfw_text key, int64_t rank,
                                    int64_t time);

/* Whether a recorded command belongs to a run, counted from 1; 0 stands for all. */
bool pfw_usage_is_in_run(const pfw_job_model *job, const pfw_kernel_usage *usage, size_t run);

/* The highest exit code of such commands, or 0. */
int64_t pfw_exit_code(const pfw_job_model *job, size_t run);

/* The part of an interval in which no run was under way. */
int64_t pfw_idle_time(const pfw_job_model *job, int64_t start, int64_t end);

/* What a process runs: for an interpreter its script or module, and after -c the whole command.
 * Empty if unknown. The tracer's own name for it is often "DEFAULT", or an option's value. */
pfw_text pfw_program_of(const pfw_job_process *process);

/* Appends a command line without directories and interpreter, cut to a few words. */
void pfw_put_short_command(pfw_text command, pfw_buf *out);

/* Appends what a process is, such as "rank 3", "worker of rank 3" or "stage.py slow". */
void pfw_describe_process(const pfw_job_model *job, const pfw_job_process *process, pfw_buf *out);

/* ---- Derived fields. All need PFW_NEEDS_OF_JOB. ---- */

enum { PFW_NEEDS_OF_JOB = PFW_NEED_JOB | PFW_NEED_FACTS | PFW_NEED_TIMES };

/* Finds the process of each row of one shape. */
typedef struct {
    pfw_events *events;
    pfw_binding host, pid, rank, ts;
    pfw_value last_host, last_pid;
    const pfw_job_process *found;
    bool is_only; /* no other process has its host and pid */
} pfw_process_finder;

pfw_process_finder pfw_process_finder_of(pfw_events *events, const pfw_shape *shape);
const pfw_job_process *pfw_find_process(pfw_process_finder *finder, uint32_t row); /* or NULL */

/* INT64_MIN if the row has none. */
int64_t pfw_row_time(const pfw_process_finder *finder, uint32_t row);

/* A row's place among the job's processes, for keys of folds. */
#define PFW_PROCESS_FIELD "pfwkit_process"

pfw_binding pfw_bind_process_number(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_real_pid(pfw_events *events, const pfw_shape *shape); /* a track's owner's */
pfw_binding pfw_bind_command(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_parent_pid(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_process_name(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_thread_name(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_run(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_relative_start(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_relative_end(pfw_events *events, const pfw_shape *shape);

/* Either of those two, in seconds. */
pfw_binding pfw_bind_seconds(pfw_events *events, const pfw_shape *shape, bool of_end);

#endif
