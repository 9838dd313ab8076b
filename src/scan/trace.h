/* trace.h - the pfw_trace handle: a caller's options, and the state of its call on a dataset. */
#ifndef PFW_SCAN_TRACE_H
#define PFW_SCAN_TRACE_H

#include <pfw/team.h>
#include <pthread.h>

#include "scan/dataset.h"

struct pfw_trace {
    pfw_dataset *dataset;
    pfw_arena arena;
    pfw_options options; /* with the defaults filled in */
    pfw_stop stop;
    pfw_team team; /* of size 0 if there is none */
    pfw_stop team_stop;
    volatile int abandoned; /* the team's check said to stop */
    size_t block_bytes;
    pfw_cache cache;
    pfw_input *all; /* with its own copy of each of the dataset's files, as last seen */
    size_t file_count;
    pfw_input *inputs; /* those that the current call reads */
    size_t input_count;
    /* If not NULL, the one input that scans read, except the quiet ones that learn about the set.
     */
    const pfw_input *only;
    const char *only_path;     /* from which each call sets `only` */
    size_t only_more;          /* the inputs after that one which are read too */
    pfw_text names;            /* of pfw_trace_use_names, unless its data is NULL */
    struct pfw_stores *stores; /* of the scan under way, if it uses the index */
    pfw_buf *held;             /* if not NULL, messages wait here, each with held_input */
    size_t held_input;
    uint64_t calls;
    struct pfw_job_model *job; /* of the current call, once something has needed it */
    pfw_status (*load_job)(pfw_trace *trace, pfw_error *err); /* src/model sets this */
    pfw_losses losses; /* that the last scan warned of, so far */
    bool copies_noted;
    bool index_noted; /* this call has said what is wrong with the index */
    bool wait_noted;  /* and that it waits for another writer */
    int64_t next_progress_ms;
    pthread_mutex_t callback_lock;
};

/* Starts a public call. The file that receives its output, at output_path or
 * else on standard output, is left out of the inputs. */
pfw_status pfw_trace_begin(pfw_trace *trace, const char *output_path, pfw_error *err);

/* The same, for a call that a team can make together. */
pfw_status pfw_trace_begin_together(pfw_trace *trace, const char *output_path, pfw_error *err);

/* The same, for a call that is about files and not their events, and so skips no copy. */
pfw_status pfw_trace_begin_with_copies(pfw_trace *trace, pfw_error *err);

/* Keeps a further output of the call apart from its inputs, in the same way. */
pfw_status pfw_trace_add_output(pfw_trace *trace, const char *output_path, pfw_error *err);

/* Fails unless the options let a call write the index. */
pfw_status pfw_check_index_writing(const pfw_trace *trace, pfw_error *err);

/* How the current call uses the index. One that insists writes .dftindex, whatever it takes. */
pfw_stores_options pfw_stores_options_for(pfw_trace *trace, bool insists);

/* Sends the caller a message, which may quote any text. */
void pfw_say(pfw_trace *trace, pfw_severity severity, const char *format, ...) PFW_PRINTF(3);

/* Tells the caller how far a scan is, if that is due. */
void pfw_show_progress(pfw_trace *trace, const pfw_progress *progress);

#endif
