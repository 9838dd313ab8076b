/* read.h - the scans behind a pfw_reader. Each hands its pieces to a sink, in order. */
#ifndef PFW_OPS_READ_READ_H
#define PFW_OPS_READ_READ_H

#include "model/prepare.h"
#include "table/arrow/packed_rows.h"

typedef struct {
    pfw_trace *trace;
    const pfw_plan *plan;
    pfw_batch_sink sink; /* takes text too */
    void *sink_state;
    pfw_totals totals;
} pfw_read;

/* text.c: the files' own text, in whole lines or exact bytes. */
pfw_status pfw_read_text(pfw_read *read, bool whole_lines, pfw_error *err);

/* records.c */
pfw_status pfw_read_records(pfw_read *read, pfw_error *err);
/* Infers the schema first, unless the plan has a schema. */
pfw_status pfw_read_batches(pfw_read *read, pfw_batch_plan plan, pfw_error *err);

/* events_table.c and spans_table.c. A table's columns are found first, and a read then fills a
 * selection of them. The caller releases *out even after a failure. */
pfw_status pfw_events_schema(pfw_trace *trace, pfw_schema **out, pfw_error *err);
pfw_status pfw_read_events_table(pfw_read *read, pfw_batch_plan plan, pfw_error *err);
pfw_status pfw_spans_schema(pfw_trace *trace, pfw_schema **out, pfw_error *err);
pfw_status pfw_read_spans_table(pfw_read *read, pfw_batch_plan plan, pfw_error *err);

/* Hands over a buffer's content, unless it is empty. */
pfw_status pfw_sink_text(const pfw_read *read, pfw_buf *text, pfw_error *err);

#endif
