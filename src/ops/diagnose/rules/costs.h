/* costs.h - what each kind of waiting costs the job as a whole. Times are nanoseconds. */
#ifndef PFW_OPS_DIAGNOSE_RULES_COSTS_H
#define PFW_OPS_DIAGNOSE_RULES_COSTS_H

#include "ops/diagnose/measure/profile.h"

/* For JSON, and for a sentence. */
extern const char *const pfw_budget_keys[PFW_BUDGET_PARTS],
    *const pfw_budget_words[PFW_BUDGET_PARTS];

typedef struct {
    pfw_budget budget; /* along the critical path, or else the mean of some threads */
    size_t threads;
    pfw_gpu_time gpu;                /* the mean of the processes that have one */
    int64_t cpu_time, recorded_time; /* the kernel's count, and the lives that it is of */
    int64_t own_cpu_time; /* of that count, without what may be of workers that only read */
    bool sleeps;          /* that count is too low for its untraced time to be computation */

    /* I/O costs from `least_io` to `most_io`. The first is of the three after them. */
    int64_t least_io, most_io, own_io, unseen_io, waited_io;
    int64_t in_turns;       /* and of waits for other ranks that can only be for their I/O */
    int64_t between_stages; /* the time on the critical path in which no process lives */
    int64_t input_wait;
    int64_t making_input;               /* the part of that which is no I/O */
    const pfw_process_figures *starved; /* NULL if none waits for input */

    /* The rank or stage that holds up its peers; NULL if there is none. */
    const pfw_process_figures *late;
    int64_t late_by, balancing_saves;
    int64_t late_by_itself; /* less what its I/O and its waits for input explain */
    size_t late_peers;
} pfw_costs;

pfw_costs pfw_costs_of(const pfw_profile *profile);

/* The most that a fix to a set of calls can save. */
int64_t pfw_stake_of(const pfw_profile *profile, pfw_call_set set);

/* What removing a process's I/O would save at least. */
int64_t pfw_least_io(const pfw_process_figures *process);

/* Of a process on the critical path: whether it works there, and does not just start others. */
static inline bool pfw_is_path_stage(const pfw_process_figures *process)
{
    return !process->standing.is_driver && process->standing.weight > 0;
}

/* Its workers, or else its other threads. */
static inline const pfw_helper_time *pfw_helpers_of(const pfw_process_figures *process)
{
    return process->standing.workers.count ? &process->standing.workers : &process->own.threads;
}

#endif
