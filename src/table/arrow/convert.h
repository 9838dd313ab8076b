/*
 * convert.h - Arrow batches from lines of JSON.
 *
 * A view's output mixes rows of many chunks with definitions from other files,
 * in an order that only its last step knows. Parsing those lines again gives
 * chunks, and so keeps one way of making batches.
 */
#ifndef PFW_TABLE_ARROW_CONVERT_H
#define PFW_TABLE_ARROW_CONVERT_H

#include "parse/parser.h"
#include "table/arrow/piece.h"

/* Takes over a batch, also if it fails. */
typedef pfw_status (*pfw_batch_sink)(void *state, pfw_piece *batch, pfw_error *err);

/* Starts zeroed, with the first four members set. */
typedef struct {
    pfw_schema *schema;
    uint32_t batch_rows;
    pfw_batch_sink sink;
    void *sink_state;

    pfw_error failure;
    pfw_parser *parser;
    pfw_buf text, pieces;
    bool any_batch;
} pfw_converter;

/* A pfw_output's write function. Its times are in microseconds. After it fails,
 * the cause is in converter->failure. */
int pfw_converter_write(void *converter, const char *data, size_t size);

/* Converts what is left; if there was nothing at all, gives a batch of no rows. */
pfw_status pfw_converter_finish(pfw_converter *converter, pfw_error *err);
void pfw_converter_free(pfw_converter *converter);

/* Gives a sink a batch of no rows. */
pfw_status pfw_sink_empty(pfw_schema *schema, pfw_batch_sink sink, void *state, pfw_error *err);

#endif
