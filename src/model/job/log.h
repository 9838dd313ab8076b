/*
 * log.h - the few facts from which the job's model is built. Private to this folder.
 *
 * Workers and ranks each write a log, and these are joined in any order. The model is built from
 * the sorted entries, so it does not depend on how the files were cut.
 */
#ifndef PFW_MODEL_JOB_LOG_H
#define PFW_MODEL_JOB_LOG_H

#include "model/job/job.h"

/* In the order in which those of one time are applied. */
typedef enum {
    PFW_LOG_START,  /* texts: command, cwd, executable; numbers[0]: ppid */
    PFW_LOG_EVENTS, /* from numbers[0] to `time`; numbers[1]: the input; numbers[2]: PFW_HAS_* */
    PFW_LOG_FORK,   /* numbers[0]: the child's pid */
    PFW_LOG_CHDIR,  /* texts[0] */
    PFW_LOG_RENAME, /* texts: old, new */
    PFW_LOG_OPEN,   /* texts[0] */
    PFW_LOG_END,
    PFW_LOG_NAME,  /* texts[0]; for a thread texts[1] is the key of its tid */
    PFW_LOG_MOUNT, /* texts[0] */
    PFW_LOG_USAGE, /* numbers: the members of pfw_kernel_usage but for the end */
    PFW_LOG_WORLD  /* numbers[0]: how many ranks there should be; [1]: the input; [2]: it has halves
                    */
} pfw_log_kind;

enum {
    PFW_HAS_CALLS = 1, /* any event that is no counter */
    PFW_HAS_CODE = 2,  /* see runs_code */
    PFW_HAS_DEVICE = 4
};

/* Activity that is closer than this is never of two processes with one pid, unless one ended. */
#define PFW_LONGEST_PAUSE INT64_C(10000000000)

/* Longer than clocks are skewed, and than a script waits between stages. */
#define PFW_LONGEST_GAP INT64_C(600000000000)

typedef struct {
    pfw_log_kind kind;
    pfw_text process; /* see pfw_process_id_key */
    int64_t rank, time;
    int64_t numbers[8];
    pfw_text texts[3];
} pfw_log_entry;

/* log.c */

void pfw_log_put(pfw_buf *log, const pfw_log_entry *entry);
pfw_log_entry pfw_log_get(pfw_cursor *in);

/* collect.c: each appends to a log, and gives all ranks the whole. */

pfw_status pfw_log_job(pfw_trace *trace, pfw_buf *log, pfw_error *err);

/* The opens of names whose meaning may change while they are open. It needs trace->job. */
pfw_status pfw_log_opens(pfw_trace *trace, pfw_buf *log, pfw_error *err);

/* ranks.c: copies a log, with each pending rank (see pfw_bind_rank_so_far) replaced by what the
 * rank records say. Those are a log too, in which numbers[0] marks a record that names no host.
 * *is_certain is false if the answer depends on where a record stands. False if out of memory. */
bool pfw_settle_ranks(const pfw_buf *log, const pfw_buf *ranks, pfw_buf *out, bool *is_certain);

/* build.c: the model without its opens. */
pfw_status pfw_job_of_log(const pfw_trace *trace, const pfw_buf *log, pfw_job_model **job,
                          pfw_error *err);

/* roles.c and runs.c. False if out of memory. */
bool pfw_assign_roles(pfw_job_model *job);
bool pfw_find_runs(pfw_job_model *job);

/* Orders commands, an unknown one first. */
static inline int pfw_command_order(const pfw_job_process *a, const pfw_job_process *b)
{
    return a->command.size && b->command.size ? pfw_text_compare(a->command, b->command)
                                              : (a->command.size > 0) - (b->command.size > 0);
}

#endif
