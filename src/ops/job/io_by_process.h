/* io_by_process.h - what pfw processes and pfw files share: a fold of the I/O calls. */
#ifndef PFW_OPS_JOB_IO_BY_PROCESS_H
#define PFW_OPS_JOB_IO_BY_PROCESS_H

#include "exec/fold/fold.h"
#include "exec/steps.h"

/* The key is the caller's fields, then the process, and last the kind of the calls. */
typedef struct {
    pfw_op_call call;
    const pfw_job_model *job; /* NULL before the scan */
    pfw_plan io;
    pfw_dictionary dictionary;
    pfw_fold fold;
} pfw_io_fold;

typedef struct {
    uint64_t calls;
    unsigned __int128 read, written, time;
    bool reads, writes;
} pfw_io_sum;

/* NULL if the group's process is unknown. */
const pfw_job_process *pfw_process_of_group(const pfw_io_fold *f, const pfw_group *group);
void pfw_io_sum_add(pfw_io_sum *sum, const pfw_io_fold *f, const pfw_group *group);

#define PFW_IO_COLUMNS                                                                             \
    PFW_COUNTS("calls"), PFW_SIZES("bytes_read"), PFW_SIZES("bytes_written"),                      \
        PFW_SECONDS("io_time_s")
void pfw_add_io_cells(pfw_table_builder *table, const pfw_io_sum *sum);

/* Runs an operation whose only table is made from such a fold. `fields` ends with NULL. */
pfw_status pfw_run_io_fold(const pfw_table_kind *tables, const char *const *fields,
                           pfw_op_call call, const pfw_output *output, pfw_error *err);

#endif
