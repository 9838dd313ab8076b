/*
 * engine.h - what the parts of a scan share. Private to src/scan.
 *
 * A *job* is one block of a file's text. One worker takes it through all stages:
 *
 *   read    alone on its file, in order       text.c
 *   frame   in order: joins what the previous block left over
 *   parse   in parallel, once a seam is found; else as part of framing
 *   link    in order: positions, context, damage
 *   add     in parallel: the query and the consumer       select.c
 *   emit    one thread at a time, whichever is free       scan.c
 *
 * So the stages of neighbouring blocks overlap, and a block stays in one
 * core's cache. A worker only ever waits for an earlier job, which is under way.
 * On the way, build.c stores each chunk in the index.
 *
 * For a file that is in the index, a job is one stored chunk (stored.c), and goes
 * straight to `add`.
 */
#ifndef PFW_SCAN_ENGINE_H
#define PFW_SCAN_ENGINE_H

#include "base/keyset.h"
#include "index/codec/codec.h"
#include "input/sniff.h"
#include "input/source.h"
#include "parse/parser.h"
#include "query/hints.h"
#include "query/prune.h"
#include "scan/scan.h"

typedef struct pfw_engine pfw_engine;

/* A job's result on its way to `emit`. */
typedef struct pfw_delivery {
    struct pfw_delivery *next;
    struct pfw_file_scan *scan;
    uint64_t sequence;
    pfw_output_buffer buffer;
    pfw_totals totals;
    uint64_t nameless_row; /* the first whose name could not be resolved */
    size_t charged;        /* to the memory budget */
} pfw_delivery;

/* The state of reading a file's text. Each part belongs to the job whose turn it is. */
typedef struct {
    /* Where the index failed, if it did: the earlier rows have been delivered. */
    uint64_t first_sequence, first_byte;

    pfw_source *source;
    pfw_buf ahead; /* read for sniffing, and not yet handed out */
    size_t ahead_used;
    pfw_layout layout;
    uint64_t progress;

    uint64_t frame_turn;
    pfw_parse_state state;
    pfw_buf carry; /* PFW_TEXT_PADDING bytes, then the text that is left over */
    size_t retry_size;

    uint64_t link_turn;
    pfw_buf gzip_damage; /* of pfw_damage_place, whose line is not yet known */
} pfw_text_state;

/* The state of reading a file from the index. It belongs to the job that is reading. */
typedef struct {
    bool active;
    size_t next; /* chunk */
    pfw_position at;
    uint64_t progress;
    pfw_blob summaries;
    uint64_t summaries_id;
    pfw_chunk_summary summary;
    pfw_pruner pruner;
    bool knows_names;
} pfw_stored_state;

/* The state of adding a file to the index. */
typedef struct {
    bool active, unchanged;
    pthread_mutex_t lock; /* for all below */
    const char *obstacle; /* why it was given up */
    pfw_index_entry entry;
    pfw_buf summaries;  /* not yet stored */
    pfw_buf summarized; /* of size_t: their chunks */
    pfw_keyset used_hashes;
} pfw_build_state;

/* One file, from its first job until it is reported. */
typedef struct pfw_file_scan {
    pfw_engine *engine;
    size_t number; /* among the engine's inputs */
    size_t shown;  /* the number that the consumer knows it by */
    bool is_visit;
    const pfw_input *input;

    /* Under the engine's lock. */
    pthread_cond_t turn_passed;
    bool reading;
    bool drained; /* its last job has been handed out */
    uint64_t issued, emitted;
    pfw_delivery *first, *last; /* waiting, by sequence */
    size_t charged;

    pfw_entry_handle index;
    pfw_stored_state stored;
    pfw_text_state text;
    pfw_build_state build;
    pfw_report report;
    pfw_error *error; /* NULL unless the file failed */
    uint64_t nameless_row;

    pfw_context *context; /* grows as blocks are linked */
    pthread_mutex_t whole_lock;
    pfw_context *whole; /* from a pass of its own */
} pfw_file_scan;

typedef struct {
    unsigned index;
    size_t last_input;
    size_t learned_input; /* the one that its parser knows */
    pfw_parser *parser;
    pfw_encoder *encoder;
    pfw_decoder *decoder, *context_decoder;
    pfw_buf block, gzip_damage, links, key, encoded;
} pfw_worker;

/* The files that gave cause for one warning. */
typedef struct {
    size_t count;
    size_t first; /* among the trace's inputs */
} pfw_suspects;

struct pfw_engine {
    pfw_trace *trace;
    const pfw_consumer *consumer;
    const pfw_input *inputs;
    size_t input_count;
    const pfw_share *share; /* if the inputs are only some of the set */
    unsigned threads, needs;
    size_t block_bytes;
    pfw_engine *outer;  /* if this is a pass for another scan */
    pfw_stores *stores; /* NULL if the index is off */
    bool writes_index;
    pfw_stop stop;
    volatile int stopping;

    pthread_mutex_t lock;
    pthread_cond_t job_ready; /* idle workers wake one by one, each waking the next */
    pfw_file_scan **scans;    /* by input; NULL before head and from opened on */
    size_t head;              /* the first file not yet reported */
    size_t opened;            /* files that have had a run */
    pfw_file_scan **open;     /* runs that are not drained, in order; at most `threads` */
    size_t open_count;
    size_t roots, most_roots; /* begun by unreported files; each may keep a store open */
    size_t charged;           /* bytes that wait for their turn */
    bool emitting;
    pfw_delivery *unordered, *spare;
    size_t spare_count;
    pfw_progress progress;
    pfw_error failure; /* the first that ended the scan */
    pfw_map reasons;   /* for pruning, each with its count; only to explain */

    /* Of the thread that is emitting. */
    pfw_totals totals;
    pfw_file_scan *stopped_in; /* if the consumer ended the scan */
    uint64_t stop_row;
    uint64_t events_in_files;
    size_t files_by_state[PFW_ENTRY_FRESH + 1];
    size_t damaged_files;
    pfw_error first_file_error;
    pfw_suspects failed, colliding, nameless;

    pfw_buf messages; /* of a share; see pfw_trace */

    pfw_hints *hints;

    pthread_mutex_t set_lock;
    pfw_context *set;
    pfw_error set_failure;
};

/* scan.c */

/* A quiet scan of some of an engine's inputs, on its behalf. It reads the index
 * unless the consumer sets rebuilds_index, and never writes it. */
pfw_status pfw_scan_within(pfw_engine *outer, const pfw_input *inputs, size_t input_count,
                           unsigned threads, const pfw_consumer *consumer, pfw_error *err);

/* Lets the next job read. If this one was the last, the file is drained. */
void pfw_end_reading(pfw_file_scan *scan, bool last, uint64_t bytes_on_disk);

/* Waits until *turn is sequence. False if the scan is stopping. */
bool pfw_await_turn(pfw_file_scan *scan, const uint64_t *turn, uint64_t sequence);
void pfw_pass_turn(pfw_file_scan *scan, uint64_t *turn);

/* text.c */

/* Does one job. It is entered with scan->reading set. */
pfw_status pfw_text_job(pfw_file_scan *scan, pfw_worker *worker, pfw_delivery *delivery,
                        pfw_error *err);
void pfw_text_state_free(pfw_text_state *text);

/* link.c */

/* A chunk whose place in its file is known. */
typedef struct {
    pfw_chunk *chunk;
    const uint8_t *roles;
    pfw_position start;
    size_t number; /* among the chunks that are being indexed */
    bool is_stored, starts_are_plausible;
} pfw_linked;

/* Appends a parsed chunk to the file's report and context. */
pfw_status pfw_link_chunk(pfw_file_scan *scan, pfw_chunk *chunk, pfw_linked *linked,
                          pfw_error *err);
pfw_status pfw_link_end(pfw_file_scan *scan, pfw_error *err);

/* Marks the file as failed, unless the cause ends the whole scan: then returns it. */
pfw_status pfw_fail_file(pfw_file_scan *scan, const pfw_error *cause, pfw_error *err);

/* select.c */

pfw_status pfw_add_chunk(pfw_file_scan *scan, pfw_worker *worker, const pfw_linked *linked,
                         pfw_delivery *delivery, pfw_error *err);

/* Returns the failure that is recorded in a chunk, if any. */
pfw_status pfw_check_chunk(const pfw_file_scan *scan, const pfw_chunk *chunk, pfw_error *err);

/* stored.c */

pfw_status pfw_stored_job(pfw_file_scan *scan, pfw_worker *worker, pfw_delivery *delivery,
                          pfw_error *err);
void pfw_stored_state_free(pfw_stored_state *stored);

/* Makes the context from the stored chunks that have facts. Returns
 * PFW_ENOTFOUND, with no message, if the store fails. */
pfw_status pfw_stored_context(pfw_file_scan *scan, pfw_worker *worker, pfw_context **out,
                              pfw_error *err);

/* build.c: in the link stage; then in parallel; then, once all are in, the entry. */

void pfw_build_link(pfw_file_scan *scan, pfw_linked *linked, bool has_facts);
void pfw_build_chunk(pfw_file_scan *scan, pfw_worker *worker, const pfw_linked *linked);
bool pfw_build_end(pfw_file_scan *scan);
void pfw_build_state_free(pfw_build_state *build);

/* passes.c */

pfw_status pfw_whole_file(pfw_file_scan *scan, pfw_worker *worker, pfw_context **out,
                          pfw_error *err);
pfw_status pfw_whole_set(pfw_engine *engine, pfw_context **out, pfw_error *err);

/* Ends a rank's pass: if another rank needs the set's context, this one adds its files to it. */
pfw_status pfw_serve_set(pfw_engine *engine, pfw_error *err);

/* Shows the hints the chunks that pruning kept from them. In a team it is collective. */
pfw_status pfw_complete_hints(pfw_engine *engine, pfw_error *err);

/* outcome.c */

/* In place of pfw_conclude. */
pfw_status pfw_conclude_share(pfw_engine *engine, pfw_error *err);

/* Has rank 0 ingest the ranks' uncommitted tables, and gives all the result. */
pfw_status pfw_join_stores(pfw_trace *trace, const pfw_stores_options *options,
                           pfw_stores_result *result, pfw_error *err);

/* explain.c */

void pfw_explain_chunk(pfw_engine *engine, pfw_verdict verdict);
void pfw_explain(pfw_engine *engine, const pfw_stores_result *result);

/* warn.c */

/* Reports what is wrong with a file, as far as stop_row. */
void pfw_warn_of_file(pfw_file_scan *scan, uint64_t stop_row);

/* Gives the warnings on the set as a whole, and the scan's status. */
pfw_status pfw_conclude(pfw_engine *engine, pfw_error *err);

#endif
