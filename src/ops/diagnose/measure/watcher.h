/* watcher.h - lets another operation see what a diagnosis measures, as it does so. Not for a team.
 */
#ifndef PFW_OPS_DIAGNOSE_MEASURE_WATCHER_H
#define PFW_OPS_DIAGNOSE_MEASURE_WATCHER_H

#include "ops/diagnose/measure/profile.h"

typedef struct pfw_watcher {
    /* On the workers, for a record that is no span and no aggregate. What it appends comes after
     * the span's short note, and is a multiple of 16 bytes. */
    void (*annotate)(const pfw_span_source *source, pfw_buf *note);

    /* One at a time, and in this order for each process. A monitor has only threads and its end. */
    void (*take_thread)(void *state, const pfw_profile *profile, const pfw_process_figures *process,
                        const pfw_thread *thread);
    void (*spend)(void *state, pfw_interval span, pfw_budget_part part);
    void (*transfer)(void *state, const pfw_io_call *call, bool writes);
    pfw_status (*end_process)(void *state, pfw_error *err);

    /* The profile has the processes that are no monitors in the order in which they ended. */
    void (*finish)(void *state, const pfw_profile *profile, pfw_text health_json);
    void *state;
} pfw_watcher;

/* pfw_diagnose, with no baseline. */
pfw_status pfw_diagnose_watched(pfw_trace *trace, const pfw_filter *filter,
                                const pfw_diagnosis_options *options, const pfw_watcher *watcher,
                                const pfw_output *output, pfw_error *err);

#endif
