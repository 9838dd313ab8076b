/* gather.h - what the parts of the scan by process share. Private to this folder. */
#ifndef PFW_MODEL_SPANS_GATHER_H
#define PFW_MODEL_SPANS_GATHER_H

#include "model/spans/spans.h"

typedef struct {
    pfw_id host, pid, tid;
} pfw_thread_key;

/* In an output buffer's marks. Until a B or an E is paired, its `end` has a bit for each condition
 * of the query that its record meets. */
typedef struct {
    pfw_thread_key thread;
    pfw_span span;
} pfw_keyed_span;

enum { PFW_MOST_PAIR_CONDITIONS = 64 };

/* The value in a map by pfw_process_id. */
typedef struct {
    size_t last_input;
    bool is_foreign; /* another rank has it */
} pfw_process_place;

static inline pfw_text pfw_process_id(const pfw_thread_key *key)
{
    return (pfw_text){(const char *)key, offsetof(pfw_thread_key, tid)};
}

typedef struct {
    pfw_interner interner;
    pfw_span_totals totals;
    const pfw_map *places; /* NULL unless some processes are foreign */
} pfw_span_worker;

/* extract.c: each fills the batch's output buffer; the first with spans and their notes, the second
 * with the pfw_thread_key of some processes. */
pfw_status pfw_extract_spans(const pfw_span_consumer *consumer, const pfw_query *query,
                             pfw_span_worker *worker, const pfw_selected_chunk *selected,
                             pfw_error *err);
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
    pfw_buf spare, open, innermost;
} pfw_span_sorter;

/* Turns a thread's records into sorted spans, in place. False if out of memory. */
bool pfw_order_spans(pfw_span_sorter *sorter, pfw_span_consumer *consumer, const pfw_query *query,
                     pfw_buf *spans, pfw_buf *notes);
void pfw_span_sorter_free(pfw_span_sorter *sorter);

#endif
