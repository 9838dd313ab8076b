/* gather.h - what the parts of the scan by process share. Private to this folder. */
#ifndef PFW_MODEL_SPANS_GATHER_H
#define PFW_MODEL_SPANS_GATHER_H

#include "model/spans/spans.h"

typedef struct {
    pfw_id host, pid, tid, rank;
} pfw_thread_key;

/* The tid under which a process's async halves wait. Each has a note, and after it its *scope*: a
 * pfw_id for its category, id and scope. */
#define PFW_ASYNC_TID UINT32_MAX

/* Kinds that no consumer sees. */
enum {
    PFW_SPAN_LAST_TIME = PFW_SPAN_UNTIMED + 1, /* some event of the thread ends at its `end` */
    PFW_SPAN_GONE
};

/* In an output buffer's marks. Until a half is paired, its `end` has a bit for each condition
 * of the query that its record meets. Until a thread is sorted, each `order` is an input. */
typedef struct {
    pfw_thread_key thread;
    pfw_span span;
} pfw_keyed_span;

/* The value in a map by pfw_process_id, which ranks with one host and pid share. */
typedef struct {
    size_t last_input;
    bool is_in_several;
    bool is_foreign; /* another rank has it */
} pfw_process_place;

static inline pfw_text pfw_process_id(const pfw_thread_key *key)
{
    return (pfw_text){(const char *)key, offsetof(pfw_thread_key, tid)};
}

typedef struct {
    pfw_interner interner;
    pfw_span_totals totals;
    bool joins_tracks;
    const pfw_map *places; /* NULL in the first pass */
    pfw_buf scope;         /* working memory */
} pfw_span_worker;

/* rows.c: the selected events and the marks, given the query before it was widened. */
pfw_selection pfw_span_rows(const pfw_selected_chunk *selected, const pfw_query *query);

/* extract.c: each adds to the chunk's output buffer: spans and their notes, the last times of the
 * threads, or the pfw_thread_key of some processes. */
pfw_status pfw_extract_spans(const pfw_span_consumer *consumer, const pfw_query *query,
                             pfw_span_worker *worker, const pfw_selected_chunk *selected,
                             pfw_error *err);
pfw_status pfw_extract_last_times(const pfw_span_consumer *consumer, pfw_span_worker *worker,
                                  const pfw_selected_chunk *selected, pfw_error *err);
pfw_status pfw_extract_processes(pfw_span_worker *worker, const pfw_selected_chunk *selected,
                                 pfw_error *err);

/* owners.c. In its keys, tid is an input in which the process was seen. */

bool pfw_note_place(pfw_map *places, const pfw_thread_key *key); /* false if out of memory */

/* Collective: gives each process to one rank. `found` has the keys that this rank saw in its
 * share by size, which `uses` is. Fills `places`, and changes `uses` to suit them. */
pfw_status pfw_deal_processes(pfw_trace *trace, pfw_dictionary *dictionary, pfw_map *found,
                              pfw_map *places, uint8_t *uses, pfw_error *err);

/* order.c */

/* Working memory. Starts zeroed. */
typedef struct {
    pfw_buf spare, halves, open, innermost;
    pfw_buf scopes; /* of pfw_id, by the order of an async record */
} pfw_span_sorter;

/* One thread's records, on their way to spans. */
typedef struct {
    pfw_span_sorter *sorter;
    pfw_span_consumer *consumer;
    const pfw_query *query;
    const pfw_job_model *job; /* may be NULL */
    pfw_buf *spans, *notes;
    bool is_async;
    bool has_halves, has_unfinished; /* pfw_pair_halves sets these */
} pfw_pairing;

/* The two steps that turn them into sorted spans, in place. False if out of memory. */
bool pfw_pair_halves(pfw_pairing *pairing);
bool pfw_order_spans(pfw_pairing *pairing, int64_t last_time);
void pfw_span_sorter_free(pfw_span_sorter *sorter);

/* tracks.c: sorts such async spans by track, and fills an empty buffer with the size_t at which
 * each track ends. False if out of memory. */
bool pfw_lay_out_tracks(pfw_span_sorter *sorter, pfw_buf *spans, pfw_buf *track_ends);

#endif
