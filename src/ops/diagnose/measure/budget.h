/*
 * budget.h - what a job waits for.
 *
 * Each process has a *leading thread*, whose progress is its progress, and that thread's life is
 * split into the parts below. A *helper* is any other thread of it, or a worker process that feeds
 * it. A helper's I/O costs time only while the leading thread waits. Times are nanoseconds.
 */
#ifndef PFW_OPS_DIAGNOSE_MEASURE_BUDGET_H
#define PFW_OPS_DIAGNOSE_MEASURE_BUDGET_H

#include "event/dictionary.h"
#include "stats/stretches.h"

typedef enum {
    PFW_SPENT_IO,
    PFW_SPENT_UNSEEN_IO,
    PFW_SPENT_INPUT_WAIT,
    PFW_SPENT_RANK_WAIT,
    PFW_SPENT_CHILD_WAIT,
    PFW_SPENT_COMPUTE,
    PFW_SPENT_COPIES, /* to or from a GPU */
    PFW_SPENT_UNTRACED,
    PFW_BUDGET_PARTS
} pfw_budget_part;

typedef struct {
    int64_t parts[PFW_BUDGET_PARTS];
} pfw_budget;

static inline int64_t pfw_budget_total(const pfw_budget *budget)
{
    int64_t total = 0;
    for (size_t i = 0; i < PFW_BUDGET_PARTS; i++)
        pfw_add_to(&total, budget->parts[i]);
    return total;
}

/* Moves up to `amount` between parts, and returns how much that was. */
static inline int64_t pfw_budget_move(pfw_budget *budget, pfw_budget_part from, pfw_budget_part to,
                                      int64_t amount)
{
    amount = PFW_MAX(PFW_MIN(amount, budget->parts[from]), 0);
    budget->parts[from] -= amount;
    pfw_add_to(&budget->parts[to], amount);
    return amount;
}

/* 0 if the whole is. */
#define PFW_SHARE(part, whole) ((whole) > 0 ? (double)(part) / (double)(whole) : 0)

/* The share of some time from which a thing counts as filling it. */
#define PFW_MOSTLY 0.75

/* A share of a time, which is never more than all of it. */
static inline int64_t pfw_scaled(int64_t time, double share)
{
    double scaled = (double)time * share;
    return scaled >= (double)time ? time : scaled > 0 ? (int64_t)(scaled + 0.5) : 0;
}

/* From the first kernel or copy to the last. Each instant counts for the first of the three. */
typedef struct {
    int64_t window, compute, communication, copies;
} pfw_gpu_time;

/* Of the helpers of one process, while it waits for them. */
typedef struct {
    int64_t count, at_once;
    int64_t covered; /* the waiting in which any of them was at work */
    int64_t at_work; /* the same, summed over them */
    int64_t in_io;   /* of that sum */
} pfw_helper_time;

/* What is sampled of the calls that all ranks repeat. In a list, its samples follow it. */
typedef struct {
    uint64_t signature; /* of the call's name, and of its file's pattern */
    uint64_t calls, samples;
    uint64_t rounds; /* the synchronisations that the samples stand for */
    int64_t period;  /* the usual time between two of those */
    int64_t time;    /* summed, if they are the program's own spans; else 0 */
    uint64_t
        is_collective; /* then a sample is minus a duration; else a call's start or span's end */
} pfw_series;

/* A file of a stage. */
typedef struct {
    uint64_t hash;
    int64_t first_read; /* INT64_MAX if it is not read */
    uint64_t is_written;
} pfw_stage_file;

/* What other processes need to know of one. The first three are sets of stretches, and are kept
 * only if it has children. */
enum {
    PFW_HIDDEN_LIST, /* in which it gets on, whatever its helpers do */
    PFW_WAIT_LIST,   /* in which it waits for input or for children */
    PFW_STEP_LIST,
    PFW_SERIES_LIST, /* of pfw_series */
    PFW_FILE_LIST,   /* of pfw_stage_file */
    PFW_LISTS
};

enum {
    PFW_NAME_OF_COMPUTE,
    PFW_NAME_OF_WAITS,
    PFW_NAME_OF_STEPS,
    PFW_NAME_OF_BARRIERS,
    PFW_CHOSEN_NAMES
};

/* What a leading thread with no spans did while other threads made calls. */
typedef enum {
    PFW_LEADER_UNKNOWN,
    PFW_LEADER_COMPUTES,
    PFW_LEADER_JOINS,
    PFW_LEADER_IS_FED /* it is mostly off the CPU, and a thread that is never idle reads for it */
} pfw_leader_sign;

/* Bursts of reads of data files. */
typedef struct {
    uint64_t count;
    int64_t time; /* from one to the next, before any queue can have filled */
} pfw_items;

/* Fewer show no pace. */
enum { PFW_FEWEST_ITEMS = 8 };

/* What one process shows by itself. */
typedef struct {
    pfw_budget budget;
    pfw_gpu_time gpu;
    pfw_id names[PFW_CHOSEN_NAMES]; /* of its longest spans of each kind */
    uint64_t steps;
    int64_t in_steps, io_in_waits; /* the second is its own I/O inside waits for input */

    pfw_leader_sign leader_sign;
    pfw_helper_time threads;
    int64_t threads_io;     /* the union of their calls that nothing is known to hide */
    int64_t busiest_thread; /* its time in I/O */
    int64_t fed_time;       /* in which a leader that is fed is off the CPU */
    uint64_t threads_read;  /* more of their time than they write */

    int64_t untraced_with_children;
    uint64_t has_children, calls_with_children;

    /* Its data files are those that are not the system's. */
    pfw_interval at_work; /* from the first read or write of one to the last */
    pfw_items items;
    int64_t read, written, writes;

    int64_t seen_bytes, unseen_bytes; /* of all files; the second by the jumps of positions */
    int64_t unseen_time;              /* on all threads */
    uint64_t jumps, idle_dups;
    int64_t longest_call;
} pfw_own_time;

/* What follows from the processes together. */
typedef struct {
    uint32_t parent; /* its place in the profile, or PFW_NO_PROCESS */
    uint32_t feeds;  /* likewise, if it is a helper */
    bool is_driver;  /* it mostly waits for children */
    bool wait_is_inferred;
    bool has_idle_readers; /* its workers only read, and no span or pace shows a wait for them */
    bool is_counted;       /* its bytes were set against the kernel's */
    pfw_helper_time workers;
    int64_t workers_io; /* summed over them, where nothing is known to hide it */
    int64_t waited_io;  /* the part of its waiting that is its helpers' I/O */
    int64_t missed_bytes, kernel_bytes, seen_bytes; /* the last two with its descendants */

    double weight;              /* the share of its life that is on the critical path */
    int64_t slack, whole_slack; /* the second with its ancestors' */
    int64_t lead; /* on the path: how much sooner it could end before another stage matters */
} pfw_standing;

/* The Nth step of the leading threads. Times are summed over them. */
typedef struct {
    pfw_interval extent;
    uint64_t threads, phase, place_in_phase; /* the last two from 1; 0 outside any phase */
    int64_t longest;
    uint64_t slowest; /* the process with that time, by its place in the job's model */
    pfw_budget budget;
    int64_t calls, bytes, io_time; /* with the helpers' */
} pfw_step;

#endif
