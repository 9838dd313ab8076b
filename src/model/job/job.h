/* job.h - makes the model of the job (event/job.h), in a pass over all inputs. */
#ifndef PFW_MODEL_JOB_JOB_H
#define PFW_MODEL_JOB_JOB_H

#include "event/job.h"
#include "scan/reduce.h"

/* Sets trace->job for the current call, unless it is set. In a team it is collective. */
pfw_status pfw_load_job(pfw_trace *trace, pfw_error *err);

/* Learns the processes and runs from a scan that has another purpose, which saves the pass. That
 * scan must be of one process, have PFW_NEED_FACTS and PFW_NEED_TIMES, and skip no chunk. */
typedef struct pfw_job_observer pfw_job_observer;

pfw_job_observer *pfw_job_observer_new(pfw_trace *trace); /* NULL if out of memory */
void pfw_job_observer_free(pfw_job_observer *observer);   /* accepts NULL */
pfw_status pfw_job_observe_chunk(pfw_job_observer *observer, const pfw_selected_chunk *selected,
                                 pfw_error *err);
pfw_status pfw_job_observe_file(pfw_job_observer *observer, const pfw_file_end *end,
                                pfw_error *err);

/* The caller frees *job. It lacks the opens, and so must not serve the fields of paths. It is NULL
 * in the rare case that only pfw_load_job can tell the ranks. */
pfw_status pfw_job_observer_finish(pfw_job_observer *observer, pfw_job_model **job, pfw_error *err);

#endif
