/*
 * packed_rows.h - Arrow batches from rows that were picked one by one.
 *
 * A view mixes rows of many chunks with definitions from other files, in an order that only its
 * last step knows. So workers pack each row's values, and those are put into columns at the end.
 */
#ifndef PFW_TABLE_ARROW_PACKED_ROWS_H
#define PFW_TABLE_ARROW_PACKED_ROWS_H

#include "parse/parser.h"
#include "table/arrow/piece.h"

/* Packs the rows of one chunk. Starts zeroed, with schema, resolver.choice and resolver.events set.
 */
typedef struct {
    const pfw_schema *schema;
    pfw_column_resolver resolver; /* the user frees its sources */
    struct pfw_packed_shape *shapes;
} pfw_row_packer;

/* Failures are recorded in the chunk or in `out`. */
void pfw_pack_row(pfw_row_packer *packer, uint32_t row, pfw_buf *out);

/* Takes over a batch, also if it fails. */
typedef pfw_status (*pfw_batch_sink)(void *state, pfw_piece *batch, pfw_error *err);

/* Starts zeroed, with the first five members set. */
typedef struct {
    pfw_schema *schema;
    uint32_t batch_rows;
    pfw_batch_sink sink;
    void *sink_state;
    bool flatten;

    pfw_error failure;
    pfw_parser *parser;
    pfw_buf rows, record;
    size_t counted; /* of the bytes in `rows` */
    uint32_t row_count;
    bool any_batch;
} pfw_batcher;

/* Packs the record that defines a hash, which a context has only as its original text. Failures go
 * to batcher->failure. */
void pfw_pack_definition(pfw_batcher *batcher, pfw_text record, pfw_buf *out);

/* A pfw_output's write function, for packed rows. After it fails, the cause is in
 * batcher->failure. */
int pfw_batcher_write(void *batcher, const char *data, size_t size);

/* Converts what is left; if there was nothing at all, gives a batch of no rows. */
pfw_status pfw_batcher_finish(pfw_batcher *batcher, pfw_error *err);
void pfw_batcher_free(pfw_batcher *batcher);

/* Gives a sink a batch of no rows. */
pfw_status pfw_sink_empty(pfw_schema *schema, pfw_batch_sink sink, void *state, pfw_error *err);

#endif
