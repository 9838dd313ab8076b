/*
 * spans.h - the scan by process: each thread's events as spans, sorted by time.
 *
 * A first pass finds the last file of each process. The second gathers spans, and
 * hands a process over once that file has ended, so memory follows the largest
 * process. What waits beyond the memory budget goes to a temporary file.
 */
#ifndef PFW_MODEL_SPANS_SPANS_H
#define PFW_MODEL_SPANS_SPANS_H

#include "base/pager.h"
#include "event/dictionary.h"
#include "event/measures.h"
#include "model/prepare.h"

/* In the order in which equal intervals nest, outermost first. */
typedef enum {
    PFW_SPAN_PAIR,     /* two halves; see halves.h */
    PFW_SPAN_COMPLETE, /* X */
    PFW_SPAN_BEGIN,    /* only `annotate` sees one; these and the rest have no length */
    PFW_SPAN_END,      /* a closing half with no partner */
    PFW_SPAN_OTHER,    /* an instant, a counter, an aggregate... */
    PFW_SPAN_UNTIMED   /* any record with no usable time; its start is 0 */
} pfw_span_kind;

typedef struct {
    int64_t start, end; /* in nanoseconds */
    int64_t bytes;      /* -1 if unknown */
    uint64_t note;      /* see pfw_span_note */
    pfw_id name, cat;
    uint32_t order; /* of its record in the thread */
    int16_t level;  /* args.level, or 0 */
    uint8_t kind : 4;
    bool is_unfinished : 1; /* a pair that nothing closed; it ends at its thread's last time */
    bool is_mark : 1;       /* made of metadata records */
    uint8_t tag;            /* the consumer's */
} pfw_span;

/* Whether a span holds one that comes after it. A tracer rounds starts and durations apart, so a
 * child may end one tick late: a microsecond if the times are whole ones, else a nanosecond. */
static inline bool pfw_span_holds(const pfw_span *outer, const pfw_span *inner)
{
    if (inner->end <= outer->end || inner->start >= outer->end)
        return inner->end <= outer->end;
    int64_t excess = inner->end - outer->end;
    return excess == 1 || (excess == 1000 && outer->start % 1000 == 0 && outer->end % 1000 == 0 &&
                           inner->start % 1000 == 0);
}

/* Spans are sorted by start, and each comes before those inside it. */
typedef struct {
    pfw_value host, pid, tid; /* see pfw_bind_process_host; their text is the dictionary's */
    /* Missing if unknown. Without wants_ranks it is looked up only where two ranks could share a
     * host and a pid: for a pid in several files, and in a copy. */
    pfw_value rank;
    bool is_async; /* a track of its process's async spans, whose tid is "async N" */
    bool ends_process;
    const pfw_span *spans;
    size_t count;
    pfw_text notes;
    pfw_pager *pager; /* the consumer's */
} pfw_thread;

#define PFW_EACH_SPAN(span, thread)                                                                \
    const pfw_span *span = (thread)->spans;                                                        \
    (span) < (thread)->spans + (thread)->count;                                                    \
    (span)++, pfw_pager_tick((thread)->pager)

/* A thread without its spans. */
static inline pfw_thread pfw_thread_ids(const pfw_thread *thread)
{
    return (pfw_thread){.host = thread->host,
                        .pid = thread->pid,
                        .tid = thread->tid,
                        .rank = thread->rank,
                        .is_async = thread->is_async};
}

static inline pfw_text pfw_span_note(const pfw_thread *thread, const pfw_span *span)
{
    uint32_t size;
    memcpy(&size, thread->notes.data + span->note, sizeof size);
    return (pfw_text){thread->notes.data + span->note + sizeof size, size};
}

typedef struct {
    uint64_t unmatched_begins, unmatched_ends; /* the first are the unfinished spans */
    uint64_t untimed;                          /* left out for a missing or implausible time */
    uint64_t aggregates; /* records that stand for many calls, and so are no spans */
    uint64_t repeats;    /* spans that another file has too */
} pfw_span_totals;

/* The record from which a span is made. */
typedef struct {
    const pfw_selected_chunk *selected;
    pfw_events *events;
    uint32_t row;
    const pfw_sample *sample;
    bool is_aggregate;
    pfw_interner *interner;
    void **memo;       /* the consumer's; *memo is NULL for a shape's first row in a chunk */
    void **chunk_memo; /* likewise, for all of its shapes */
} pfw_span_source;

/* Domains in the dictionary. */
enum { PFW_NAME_DOMAIN, PFW_HOST_DOMAIN, PFW_ID_DOMAIN, PFW_SCOPE_DOMAIN, PFW_FREE_DOMAIN };

typedef struct {
    pfw_dictionary *dictionary;
    pfw_pager *pager; /* unless NULL, it is on while a process beyond the budget is handed over */
    unsigned needs;
    bool wants_all; /* else only pairs and complete events */
    bool wants_untimed;
    bool wants_bytes;
    bool wants_ranks;
    bool joins_tracks; /* a GPU's spans go to its process; needs trace->job */
    /* For a caller whose own scan took the other events, found halves, and gave the warnings. */
    bool only_pairs;

    /* On the workers, unless NULL: appends a record's note, and may set the span's tag. A pair's
     * note is that of its opening and then of its closing half; if they have one name and category,
     * its tag has the bits of both. */
    void (*annotate)(void *state, const pfw_span_source *source, pfw_span *span, pfw_buf *note);
    /* One at a time. The threads of a process come together, in the order of their ids and then its
     * async tracks; processes come in the order of their last files. Use pfw_dictionary_look_up
     * here. */
    pfw_status (*take_thread)(void *state, const pfw_thread *thread, pfw_error *err);
    pfw_status (*end_file)(void *state, const pfw_file_end *end, pfw_error *err); /* may be NULL */
    void *state;

    pfw_span_totals totals;
} pfw_span_consumer;

/* Reads a prepared trace. The plan's query applies to a pair as to one event with the fields
 * of its opening half, and a `dur`. In a team each rank gets a run of the processes and ends some
 * of the files, and rank 0 gets the totals of all. */
pfw_status pfw_scan_spans(pfw_trace *trace, const pfw_plan *plan, pfw_span_consumer *consumer,
                          pfw_error *err);

/* Warns of the records that made no span, or the same one again. */
void pfw_report_spans(pfw_trace *trace, const pfw_span_totals *totals);

/* rows.c: a query on a pair. The conditions that its opening half meets are noted as bits, and
 * decided once it has an end. A query may be NULL. */

pfw_status pfw_check_pair_query(const pfw_query *query, pfw_error *err); /* that the bits suffice */

/* The query's fields for one shape, in scratch memory; NULL after a failure. */
const pfw_binding *pfw_bind_query(const pfw_query *query, pfw_events *events,
                                  const pfw_shape *shape);
uint64_t pfw_conditions_met(const pfw_query *query, const pfw_binding *fields, pfw_chunk *chunk,
                            uint32_t row);

/* pair is NULL for a half alone. job may be NULL if no field needs it. */
bool pfw_pair_matches(const pfw_query *query, uint64_t met, const pfw_job_model *job,
                      const pfw_span *pair);

/* Gets a field that depends on the pair's end. False for any other. */
bool pfw_pair_field(const pfw_job_model *job, const pfw_span *pair, pfw_text path,
                    pfw_value *value);

/* ids.c: orders threads by host, pid and rank; the second also by tid. */
int pfw_process_order(const pfw_thread *a, const pfw_thread *b);
int pfw_thread_order(const pfw_thread *a, const pfw_thread *b);

/* A thread's ids, for another rank. The second returns false if out of memory. */
void pfw_put_thread_ids(pfw_buf *out, const pfw_thread *thread);
bool pfw_get_thread_ids(pfw_cursor *in, pfw_arena *arena, pfw_thread *thread);

/* args.c: an `annotate` whose note is the members of the record's args as JSON, each after a
 * comma, with its own id and the name behind its fhash. Needs PFW_NEED_FILE_NAMES. */
void pfw_annotate_args(void *state, const pfw_span_source *source, pfw_span *span, pfw_buf *note);

#endif
