/* job.h - makes the model of the job (event/job.h), in a pass over all inputs. */
#ifndef PFW_MODEL_JOB_JOB_H
#define PFW_MODEL_JOB_JOB_H

#include "event/job.h"
#include "scan/reduce.h"

/* Sets trace->job for the current call, unless it is set. In a team it is collective. */
pfw_status pfw_load_job(pfw_trace *trace, pfw_error *err);

#endif
