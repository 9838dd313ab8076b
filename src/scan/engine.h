/*
 * engine.h - one scan of some files. Private to src/scan.
 *
 * Each file calls only those below it:
 *
 *   reduce.c, partial.c                 merge a consumer's states
 *   scan.c                              sets a scan up, and concludes it
 *   scheduler.c                         hands out jobs, and delivers their output in order
 *   outcome.c, warn.c, explain.c        what the user is told
 *   bundle.c                            reads a run of small files as one job
 *   select.c                            runs the query and the consumer on a chunk
 *   passes.c                            reads ahead for names, ranks and units
 *   file_scan.c, text.c, stored.c, ...  turn a file into chunks
 */
#ifndef PFW_SCAN_ENGINE_H
#define PFW_SCAN_ENGINE_H

#include "query/hints.h"
#include "scan/passes.h"

/* The files that gave cause for one warning. */
typedef struct {
    size_t count;
    size_t first; /* among the trace's inputs */
} pfw_suspects;

/* What a scan found out beside its consumer's result. Those of shares merge. */
typedef struct {
    pfw_totals totals;
    uint64_t events_in_files;
    size_t files_by_state[PFW_ENTRY_FRESH + 1];
    size_t damaged_files;
    pfw_error first_file_error;
    pfw_suspects failed, colliding, nameless;
    pfw_hints *hints; /* NULL unless there is a query to explain */
    pfw_prune_log prune_log;
    pfw_buf messages; /* of a share; see pfw_trace */
    bool stopped;     /* the consumer ended the scan early */
} pfw_outcome;

typedef struct {
    pfw_pass pass;
    const pfw_input *inputs;
    size_t input_count;
    bool shows_progress;
    pfw_set_context *set;
    pfw_outcome outcome;
} pfw_engine;

/* What a job's chunks gave. */
typedef struct {
    pfw_output_buffer buffer;
    pfw_totals totals;
    uint64_t nameless_row; /* the first whose name could not be resolved */
} pfw_job_output;

/* The number by which the consumer knows a file. */
static inline size_t pfw_shown_number(const pfw_engine *engine, const pfw_input *input)
{
    return engine->pass.consumer->share ? input->number : (size_t)(input - engine->inputs);
}

/* scheduler.c: takes every input through the consumer, on all threads. */
pfw_status pfw_schedule(pfw_engine *engine, pfw_error *err);

/* bundle.c */

enum { PFW_MOST_BUNDLED = 128 };

typedef struct {
    pfw_file_scan *scans[PFW_MOST_BUNDLED];
    size_t count;
} pfw_bundle;

/* How many inputs, from one on, should be a bundle; 1 if none should. */
size_t pfw_bundle_size(const pfw_engine *engine, size_t first);
pfw_status pfw_read_bundle(pfw_engine *engine, const pfw_bundle *bundle, pfw_worker *worker,
                           unsigned index, pfw_job_output *output, pfw_error *err);

/* select.c */

/* Takes a job that has fetched through all its other stages. */
pfw_status pfw_finish_job(pfw_engine *engine, pfw_job *job, unsigned worker, pfw_job_output *output,
                          pfw_error *err);
pfw_status pfw_add_chunk(pfw_engine *engine, const pfw_job *job, const pfw_linked *linked,
                         unsigned worker, pfw_job_output *output, pfw_error *err);

/* outcome.c */

/* Writes an engine's outcome, and merges such bytes into one. */
void pfw_outcome_put(void *engine, pfw_buf *out);
bool pfw_outcome_take(void *engine, pfw_cursor *in);

/* Says what the shares held back, in the order of the files. */
pfw_status pfw_say_held_messages(pfw_engine *engine, pfw_error *err);

/* Rank 0 commits every rank's segments and entries, and all ranks get the result. */
pfw_status pfw_join_stores(pfw_trace *trace, const pfw_stores_options *options,
                           pfw_stores_result *result, pfw_error *err);

/* explain.c */
void pfw_explain(pfw_engine *engine, const pfw_stores_result *result);

/* warn.c */

/* Reports what is wrong with a file, as far as stop_row. */
void pfw_warn_of_file(pfw_engine *engine, pfw_file_scan *scan, uint64_t nameless_row,
                      uint64_t stop_row);

/* Gives the warnings on the set as a whole, and the scan's status. */
pfw_status pfw_conclude(pfw_engine *engine, pfw_error *err);

#endif
