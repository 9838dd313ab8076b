/*
 * scan.h - the only way to read events: in parallel, as chunks and selections.
 *
 * A consumer's `add` runs on every thread, in any order. Whatever it has to pass
 * on in order goes in an *output buffer*, which its `emit` receives one at a time.
 */
#ifndef PFW_SCAN_SCAN_H
#define PFW_SCAN_SCAN_H

#include "event/events.h"
#include "event/report.h"
#include "index/codec/figures.h"
#include "index/store/stores.h"
#include "query/query.h"
#include "query/range.h"
#include "scan/share.h"
#include "scan/team.h"

typedef struct {
    uint64_t chunks_scanned, chunks_skipped;
    uint64_t pages_skipped; /* of the chunks that were scanned */
    uint64_t events_scanned, events_matched;
    uint64_t undecided;     /* see pfw_query_select */
    uint64_t guessed_names; /* see pfw_count_guessed_names */
    uint64_t files_with_halves;
} pfw_totals;

static inline void pfw_totals_add(pfw_totals *into, const pfw_totals *from)
{
    into->chunks_scanned += from->chunks_scanned;
    into->chunks_skipped += from->chunks_skipped;
    into->pages_skipped += from->pages_skipped;
    into->events_scanned += from->events_scanned;
    into->events_matched += from->events_matched;
    into->undecided += from->undecided;
    into->guessed_names += from->guessed_names;
    into->files_with_halves += from->files_with_halves;
}

/* The output for one block of a file. It may point to that file's facts. */
typedef struct {
    pfw_buf text, marks; /* the consumer's to fill */
    size_t held_bytes;   /* that it keeps elsewhere until `clear` */
    /* `emit` sets this, to a row of the file, to end the scan just before that row. */
    uint64_t stop_row;
} pfw_output_buffer;

typedef struct {
    pfw_events *events;
    pfw_selection matched;       /* the events that the query selects */
    uint32_t first_row, end_row; /* the part of the chunk that is in range */
    pfw_position start;          /* of the chunk in its file */
    size_t input;                /* the index of that file among the trace's inputs */
    bool is_visit;               /* see PFW_VISITS */
    unsigned worker;             /* below the trace's thread count */
    void *local;                 /* that worker's own state, under pfw_reduce */
    pfw_output_buffer *buffer;
    /* NULL, unless the consumer takes figures: then each row is a key, and stands for many events.
     */
    const pfw_stored_figures *figures;
} pfw_selected_chunk;

/* How many events some rows of a chunk stand for. */
static inline uint64_t pfw_events_in(const pfw_selected_chunk *selected, pfw_selection rows)
{
    uint64_t count = selected->figures ? 0 : rows.count;
    for (uint32_t i = 0; selected->figures && i < rows.count; i++)
        count += selected->figures[rows.rows[i]].figures.calls;
    return count;
}

/* Whether a query, which may be NULL, needs only what the keys of stored figures have. */
bool pfw_keys_can_answer(const pfw_query *query);

typedef struct {
    pfw_position extent;
    bool may_match;
} pfw_chunk_outline;

typedef struct {
    size_t input;
    bool is_visit;
    const pfw_error *error; /* NULL unless the file could not be read to its end */
    const pfw_report *report;
    /* With PFW_READS_CONTEXTS, unless the file could not be opened. The consumer may
     * take it, leaving NULL. */
    pfw_context **context;
    pfw_entry_state entry_state; /* when the scan began */
    const char *index_home;      /* as pfw_store_home gives it */
    bool indexed_now;
    const char *obstacle; /* why it was not indexed, if that is the file's own fault */
} pfw_file_end;

typedef enum {
    PFW_READS_EVENTS,   /* `add` gets the events that the query selects */
    PFW_READS_TEXT,     /* `add` gets every chunk that the range touches, and no selection */
    PFW_READS_OUTLINES, /* nothing is decoded: marks get a pfw_chunk_outline for each stored chunk
                         */
    PFW_READS_CONTEXTS  /* there is no `add`, and end_file gets each file's context */
} pfw_reading;

typedef enum {
    PFW_METADATA_IGNORED, /* pruning considers events alone */
    PFW_METADATA_KEPT,    /* a chunk with metadata other than hashes is never pruned */
    PFW_METADATA_SELECTED /* the query selects metadata records as it does events */
} pfw_metadata_use;

typedef enum {
    PFW_INDEX_AS_BY_PRODUCT,
    PFW_INDEX_READ_ONLY, /* for a scan that may stop in the middle of a file */
    PFW_INDEX_REQUIRED   /* waits for other writers; the caller reports write errors */
} pfw_index_need;

typedef struct {
    pfw_index_need need;
    bool rebuild;              /* ignore fresh entries */
    pfw_stores_result *result; /* may be NULL */
    pfw_buf *uncommitted;      /* as in pfw_stores_options; not for a team */
} pfw_index_use;

/* These change speed and memory, and never a result. */
typedef struct {
    bool small_blocks;   /* per-chunk cost is low, so use cache-sized blocks */
    bool slow_emit;      /* do not read far ahead, which would only cost memory */
    bool low_latency;    /* do not wait for a slow pipe to fill a block */
    bool only_matches;   /* `add` reads no value outside the rows that the query selects */
    bool ignores_starts; /* set starts_are_plausible in pfw_fact_source, to save decoding ts */
} pfw_tuning;

typedef struct {
    const pfw_query *query; /* NULL selects every event */
    pfw_text_range range;
    const pfw_share *share; /* NULL for all files, or in a team for a share by size */
    unsigned needs;         /* PFW_NEED_* flags beyond the query's */
    pfw_reading reads;
    pfw_metadata_use metadata;
    pfw_index_use index;
    pfw_tuning tuning;
    bool ordered;     /* output buffers come in the order of files and lines */
    bool quiet;       /* no warnings, and unreadable files are no failure */
    bool keep_input;  /* another scan of the same trace follows */
    bool times_pairs; /* the query also applies to pairs, which the scan does not see */
    bool unpruned;    /* `add` also gets the chunks in which the query selects nothing */
    /* `add` reads only events, only the fields that keys have, and what figures hold. */
    bool takes_figures;
    /* A chunk or an output buffer may have the rows of several files, and `emit` stops no scan. */
    bool ignores_files;

    /* Each may be NULL. end_file comes in the order of the files, after their output buffers. */
    pfw_status (*add)(void *state, const pfw_selected_chunk *selected, pfw_error *err);
    pfw_status (*emit)(void *state, pfw_output_buffer *buffer, pfw_error *err);
    pfw_status (*end_file)(void *state, const pfw_file_end *end, pfw_error *err);
    void (*clear)(pfw_output_buffer *buffer); /* for every output buffer, emitted or not */
    void *state;
    char *locals; /* pfw_reduce sets these: a state of local_size bytes for each worker */
    size_t local_size;
} pfw_consumer;

/* Reads the trace's inputs. totals may be NULL. In a team it is collective: rank 0 gets the
 * totals, the warnings and the verdict for all, and pfw_reduce merges the states. */
pfw_status pfw_scan(pfw_trace *trace, const pfw_consumer *consumer, pfw_totals *totals,
                    pfw_error *err);

/* An end_file that adds each file's context to the set's, which is its state. */
pfw_status pfw_absorb_file(void *set, const pfw_file_end *end, pfw_error *err);

/* Adds the bytes of pfw_context_put to a set's context. */
pfw_status pfw_take_names(pfw_context *set, pfw_text names, pfw_error *err);

/* Each says nothing for a count of 0. A scan itself gives the first, for its own query. Whatever
 * sums bytes owes the second, with the counts of pfw_count_lossy_aggregates. */
void pfw_warn_of_undecided_aggregates(pfw_trace *trace, uint64_t count);
void pfw_warn_of_lossy_aggregates(pfw_trace *trace, uint64_t count);

/* Whether a scan that returned this saw all that could be read, so that its
 * consumer should finish and then pass the status on. */
static inline bool pfw_scan_completed(pfw_status status)
{
    return status == PFW_OK || status == PFW_EPARTIAL || status == PFW_ECORRUPT;
}

#endif
