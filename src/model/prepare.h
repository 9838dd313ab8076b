/* prepare.h - the first step of every public call that filters events. */
#ifndef PFW_MODEL_PREPARE_H
#define PFW_MODEL_PREPARE_H

#include "model/job/job.h"
#include "query/filter.h"

/* Begins the call (see pfw_trace_begin), and fills a zeroed plan whose query is
 * the whole filter. That may take a pass to find the first event. The caller
 * frees the plan even after a failure. */
pfw_status pfw_prepare(pfw_trace *trace, const pfw_filter *filter, const char *output_path,
                       pfw_plan *plan, pfw_error *err);

/* The same, for a call that a team can make together. */
pfw_status pfw_prepare_together(pfw_trace *trace, const pfw_filter *filter, const char *output_path,
                                pfw_plan *plan, pfw_error *err);

/* The same, for an operation that judges one run: it takes the latest unless the filter says
 * otherwise, and has trace->job. */
pfw_status pfw_prepare_for_run(pfw_trace *trace, const pfw_filter *filter, const char *output_path,
                               pfw_plan *plan, pfw_error *err);

/* Whether a process of trace->job is of the runs that a plan reads. */
static inline bool pfw_plan_has_process(const pfw_plan *plan, const pfw_job_process *process)
{
    return !plan->is_one_of_many || process->role == PFW_IS_MONITOR ||
           process->run + 1 == plan->run;
}

/* Differs between plans that select different records. */
uint64_t pfw_plan_fingerprint(const pfw_plan *plan, uint64_t seed);

/* Fills in a whole summary, counting the events that matched as written. */
void pfw_summarize_scan(const pfw_trace *trace, const pfw_plan *plan, const pfw_totals *totals,
                        pfw_summary *summary);

/* Notes which of the fields that a user listed exist. Threads may share it. */
typedef struct {
    const pfw_field_list *paths;
    _Atomic bool *seen;
} pfw_field_watch;

pfw_status pfw_watch_start(pfw_field_watch *watch, pfw_field_list *paths, pfw_error *err);

/* Binds the fields for a batch, in its scratch memory; NULL after a failure. */
const pfw_field **pfw_watch_bind(const pfw_field_watch *watch, const pfw_selected_chunk *selected);

/* Tells the user of each field that no selected event had. */
void pfw_watch_report(const pfw_field_watch *watch, pfw_trace *trace);

#endif
