/* gather.h - what the parts of the scan by process share. Private to this folder. */
#ifndef PFW_SPANS_GATHER_H
#define PFW_SPANS_GATHER_H

#include "spans/spans.h"

typedef struct {
    pfw_id host, pid, tid;
} pfw_thread_key;

/* In a parcel's marks. Until a B or an E is paired, its `end` has a bit for each condition
 * of the query that its record meets. */
typedef struct {
    pfw_thread_key thread;
    pfw_span span;
} pfw_keyed_span;

enum { PFW_MOST_PAIR_CONDITIONS = 64 };

typedef struct {
    pfw_interner interner;
    pfw_span_totals totals;
} pfw_span_worker;

/* extract.c: each fills the batch's parcel; the first with spans and their notes, the second
 * with the pfw_thread_key of some processes. */
pfw_status pfw_extract_spans(const pfw_span_consumer *consumer, const pfw_query *query,
                             pfw_span_worker *worker, const pfw_batch *batch, pfw_error *err);
pfw_status pfw_extract_processes(pfw_span_worker *worker, const pfw_batch *batch, pfw_error *err);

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
