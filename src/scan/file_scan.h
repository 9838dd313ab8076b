/*
 * file_scan.h - turns one file into chunks, from its text or from the index. Private to src/scan.
 *
 * A *job* is one block of the file. One worker takes it through all stages:
 *
 *   fetch   alone on its file, in order: inflates a block, or reads a stored chunk
 *   frame   in order: joins what the previous block left over
 *   parse   in parallel, once a line start is found; else as part of framing
 *   link    in order: positions, context, damage
 *
 * So the stages of neighbouring blocks overlap, and a block stays in one core's cache. A worker
 * only ever waits for an earlier job, which is under way. A stored chunk is only fetched and
 * decoded. Nothing here knows who hands out the jobs.
 */
#ifndef PFW_SCAN_FILE_SCAN_H
#define PFW_SCAN_FILE_SCAN_H

#include "base/keyset.h"
#include "index/codec/codec.h"
#include "input/sniff.h"
#include "input/source.h"
#include "parse/parser.h"
#include "query/prune.h"
#include "scan/lazy.h"
#include "scan/scan.h"

/* Why chunks were pruned, for --explain. */
typedef struct {
    pthread_mutex_t lock;
    pfw_map counts; /* of uint64_t, by reason */
} pfw_prune_log;

/* The settings that all files of one pass share. */
typedef struct {
    pfw_trace *trace;
    const pfw_consumer *consumer;
    unsigned needs;
    size_t block_bytes;
    pfw_stores *stores; /* NULL if the index is off */
    bool writes_index;
    pfw_prune_log *prune_log;    /* may be NULL */
    const pfw_input *last_input; /* of the scheduler, whose idle workers inflate; else NULL */
    pfw_stop stop;
} pfw_pass;

/* NULL if out of memory. */
pfw_context *pfw_new_file_context(const pfw_pass *pass, unsigned needs, bool lines);

/* The state of reading a file's text. Each part belongs to the job whose turn it is. */
typedef struct {
    /* Where the index failed, if it did: the earlier rows have been delivered. */
    uint64_t first_sequence, first_byte;

    pfw_source *source;
    _Atomic(pfw_members *) members; /* for idle workers; may be NULL */
    pfw_buf ahead;                  /* read for sniffing, and not yet handed out */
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
    pfw_buf summaries;
    uint64_t summaries_place; /* in the entry's list */
    pfw_chunk_summary summary;
    pfw_pruner pruner;
    bool knows_names;
} pfw_stored_state;

/* The state of adding a file to the index. */
typedef struct {
    bool active, unchanged;
    pfw_figure_sums figures;
    pthread_mutex_t lock; /* for all below */
    const char *obstacle; /* why it was given up */
    pfw_index_entry entry;
    pfw_buf summaries;    /* not yet stored; they are to be the next in the entry's list */
    pfw_keyset undefined; /* the hashes that were used before their definitions */
} pfw_build_state;

typedef struct {
    const pfw_pass *pass;
    const pfw_input *input;
    bool is_visit;

    pthread_mutex_t turn_lock;
    pthread_cond_t turn_passed;
    bool is_abandoned; /* no further turn will come */

    pfw_entry_handle index;
    pfw_stored_state stored;
    pfw_text_state text;
    pfw_build_state build;
    pfw_report report;
    pfw_error *error;      /* NULL unless the file failed */
    uint64_t nameless_row; /* the first whose name could not be resolved */

    pfw_context *context;   /* grows as blocks are linked */
    pfw_lazy_context whole; /* from a pass of its own */
} pfw_file_scan;

/* A thread's working memory. Starts zeroed. */
typedef struct {
    const pfw_input *learned; /* the file that its parser saw last */
    pfw_parser *parser;
    pfw_encoder *encoder;
    pfw_decoder *decoder, *context_decoder;
    pfw_chunk keys;  /* of stored figures */
    pfw_buf fetched; /* from the index; whoever starts a job empties it */
    pfw_buf block, gzip_damage, links, key, encoded, context_bytes, used_hashes;
} pfw_worker;

/* A chunk whose place in its file is known. */
typedef struct {
    pfw_chunk *chunk;
    const uint8_t *roles;
    pfw_position start;
    size_t number; /* among the chunks that are being indexed */
    bool is_stored, starts_are_plausible;
    const pfw_stored_figures *figures; /* see pfw_selected_chunk */
} pfw_linked;

/* A stored chunk, or a file's figures, that was read into a buffer. */
typedef struct {
    size_t at, size;        /* in that buffer; no bytes if there is nothing */
    pfw_shape_table *table; /* NULL for figures */
    pfw_page_set pages;     /* that were read */
    uint64_t rows;
    pfw_position start;
    bool starts_are_plausible;
} pfw_fetched;

/* Starts zeroed, with the first three members set. */
typedef struct {
    pfw_file_scan *scan;
    pfw_worker *worker;
    uint64_t sequence;
    pfw_buf *outlines;    /* for PFW_READS_OUTLINES */
    pfw_lookups *lookups; /* may be NULL */

    /* Set by pfw_job_fetch. */
    bool is_last;
    uint64_t bytes_on_disk;
    pfw_totals pruned;

    size_t next_chunk; /* of the text; of a stored chunk, its next page */

    bool is_text;
    char *text;
    size_t size;
    pfw_error fault; /* that ended the reading of the text */
    pfw_parsed parsed;

    pfw_fetched fetched;
    pfw_linked stored;
} pfw_job;

/* file_scan.c */

void pfw_file_scan_init(pfw_file_scan *scan, const pfw_pass *pass, const pfw_input *input);
void pfw_file_scan_free(pfw_file_scan *scan);
void pfw_worker_free(pfw_worker *worker);

/* One job of a file fetches at a time, in the order of their sequence. */
pfw_status pfw_job_fetch(pfw_job *job, pfw_error *err);
pfw_status pfw_job_parse(pfw_job *job, pfw_error *err);

/* Then gives the job's chunks in turn, and at last NULL. Each lasts until the next. */
pfw_status pfw_job_next(pfw_job *job, const pfw_linked **linked, pfw_error *err);

/* For a file that has ended. See pfw_file_note_pass. */
pfw_status pfw_check_passes_agree(const pfw_file_scan *scan, pfw_error *err);

/* turns.c */

/* Waits until *turn is sequence. False if the file was abandoned. */
bool pfw_await_turn(pfw_file_scan *scan, const uint64_t *turn, uint64_t sequence);
void pfw_pass_turn(pfw_file_scan *scan, uint64_t *turn);
void pfw_abandon_file(pfw_file_scan *scan);

/* text.c */

pfw_status pfw_text_fetch(pfw_job *job, pfw_error *err);
pfw_status pfw_text_parse(pfw_job *job, pfw_error *err);
void pfw_text_state_free(pfw_text_state *text);

/* link.c */

/* Appends a parsed chunk to the file's report and context. */
pfw_status pfw_link_chunk(pfw_file_scan *scan, pfw_chunk *chunk, pfw_linked *linked,
                          pfw_error *err);
pfw_status pfw_link_end(pfw_file_scan *scan, pfw_error *err);

/* Marks the file as failed. The scan goes on. */
pfw_status pfw_fail_file(pfw_file_scan *scan, const pfw_error *cause, pfw_error *err);

/* stored.c */

/* If the store fails, it clears scan->stored.active, and the job has to read the text. */
pfw_status pfw_stored_fetch(pfw_job *job, pfw_error *err);
pfw_status pfw_stored_next(pfw_job *job, const pfw_linked **linked, pfw_error *err);
void pfw_stored_state_free(pfw_stored_state *stored);

/* Makes chunks that lie in `bytes` the parts of a decoder, which it creates if need be; and makes
 * one chunk of some of their pages. The file is named in errors. */
pfw_status pfw_start_decoding(const pfw_file_scan *scan, pfw_decoder **decoder,
                              const pfw_buf *bytes, const pfw_fetched *parts, size_t count,
                              pfw_error *err);
pfw_status pfw_decode_pages(const pfw_file_scan *scan, pfw_decoder *decoder, unsigned first,
                            unsigned end, pfw_linked *linked, pfw_error *err);

/* The file's complete context, from the stored chunks that have facts. Returns PFW_ENOTFOUND, with
 * no message, if the store fails. */
pfw_status pfw_stored_context(pfw_file_scan *scan, pfw_worker *worker, pfw_context **out,
                              pfw_error *err);

/* Returns the failure that is recorded in a chunk, if any. */
pfw_status pfw_check_chunk(const pfw_file_scan *scan, const pfw_chunk *chunk, pfw_error *err);

/* judge.c */

typedef struct {
    pfw_verdict verdict; /* has a reason if the chunk need not be read */
    pfw_page_set pages;  /* that must be read otherwise */
    uint32_t pages_skipped;
    uint64_t events_matched; /* that are known without reading */
} pfw_judgement;

/* For the next chunk of a file that is read from the index. */
pfw_status pfw_judge_chunk(pfw_file_scan *scan, pfw_worker *worker, const pfw_stored_chunk *chunk,
                           pfw_judgement *judgement, pfw_error *err);

/* Whether every ts is a number to which any plausible duration can be added. */
bool pfw_has_plausible_starts(pfw_file_scan *scan, const pfw_stored_chunk *chunk);

/* Whether the file's stored figures give the consumer all that it needs. */
bool pfw_figures_suffice(const pfw_file_scan *scan);

/* build.c: in the link stage; then in parallel; then, once all are in, the entry. */

void pfw_build_link(pfw_file_scan *scan, pfw_linked *linked, unsigned facts);
void pfw_build_chunk(const pfw_job *job, const pfw_linked *linked);
bool pfw_build_end(pfw_file_scan *scan);
void pfw_build_state_free(pfw_build_state *build);

#endif
