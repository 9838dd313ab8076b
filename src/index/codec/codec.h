/*
 * codec.h - a chunk as compressed bytes, each column by itself.
 *
 *   chunk   = rows, bytes of text, shape count, packed shapes, planes of shape ids,
 *             then for each column in use: its number and its data, after their size
 *   shape   = kind, start, text, repair, slot count, and each slot: gap, type, scale, column
 *   numbers = predictor, its argument, any partner column, planes of residuals
 *   texts   = planes of codes, entry count, planes of (size * 2 + escaped), packed bytes
 *   planes  = width, then each byte of the values as its own packed string; if there
 *             are few values, as one string
 *   packed  = size, and a string that is zstd data unless it has that size
 *
 * Numbers are varints. A column lists only the rows whose shape has a slot in it.
 */
#ifndef PFW_INDEX_CODEC_CODEC_H
#define PFW_INDEX_CODEC_CODEC_H

#include "base/bytes.h"
#include "chunk/chunk.h"

/* What a value is stored as the difference from. */
typedef enum {
    PFW_FROM_MINIMUM,  /* the argument */
    PFW_FROM_PREVIOUS, /* the argument at first; differences are zigzagged from here on */
    PFW_FROM_SHAPE,    /* the previous value in a row of the same shape; at first, the previous */
    PFW_FROM_END,      /* the previous value plus that row's cell in a partner column: ts + dur */
    PFW_PREDICTORS
} pfw_predictor;

/* The codes of a text column; higher ones are entries. */
enum { PFW_CODE_SAME, PFW_CODE_NEW, PFW_CODE_FIRST_ENTRY };

enum { PFW_FEW_VALUES = 256 };

typedef struct pfw_encoder pfw_encoder;
typedef struct pfw_decoder pfw_decoder;

/* Each belongs to one thread. NULL if out of memory. */
pfw_encoder *pfw_encoder_new(void);
void pfw_encoder_free(pfw_encoder *encoder);

/* What the encoder saw in a column: its numbers, or its distinct text cells. */
typedef struct {
    const int64_t *cells;
    size_t count;
    int64_t min, max;
} pfw_column_values;

/* Appends a parsed chunk. Returns its columns, which are valid until the
 * encoder's next use, or NULL if out of memory. */
const pfw_column_values *pfw_encode(pfw_encoder *encoder, const pfw_chunk *chunk, pfw_buf *out);

pfw_decoder *pfw_decoder_new(void);
void pfw_decoder_free(pfw_decoder *decoder);

/* Decodes the shapes now, and each column when it is first read. data need not
 * be trusted, and must outlive the chunk, which lasts until the decoder's next use. */
pfw_status pfw_decode(pfw_decoder *decoder, pfw_text data, pfw_chunk **chunk, pfw_error *err);

#endif
