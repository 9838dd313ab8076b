/*
 * codec.h - a chunk as a head and pages. A page decodes with the head alone, and each
 * of its columns by itself.
 *
 *   chunk      = head, after its size; then the pages
 *   head       = rows; for each page its size, checksum, newlines and bytes of text;
 *                the shape count, and for each shape its number in the table;
 *                the squeezed shapes that have no number;
 *                for each column in use its number and its column head, after that one's size
 *   column head = whether all fits 32 bits, predictor, base, what the predictor needs, favourites,
 * and for text a dictionary dictionary = entry count, each entry's size * 2 + escaped, and the
 * squeezed bytes page       = the rows' shapes, and then each column that has a predictor, each
 * after its size
 *
 * A text column is the numbers of its entries. A column lists only the rows whose shape has a slot
 * in it, as differences from a prediction. If it has favourites, a flag in each page says whether
 * those are coded (favourites.h). pack.h has how they are packed; other numbers are varints.
 */
#ifndef PFW_INDEX_CODEC_CODEC_H
#define PFW_INDEX_CODEC_CODEC_H

#include "chunk/chunk.h"
#include "index/codec/pack.h"
#include "index/codec/shape_table.h"

/* What a value is stored as the difference from. All but the first are zigzagged. */
typedef enum {
    PFW_FROM_BASE,     /* the column's least value */
    PFW_FROM_SHAPE,    /* the previous value of its shape in the page, or one that the head lists */
    PFW_FROM_PREVIOUS, /* a page starts with its first value, less the base */
    PFW_FROM_END,      /* the same plus the previous row's cell in a partner column: ts + dur */
    PFW_UNIFORM        /* every value is the base, and the pages have nothing */
} pfw_predictor;

uint32_t pfw_checksum(pfw_text data);

/* ---- Encoding ---- */

typedef struct pfw_encoder pfw_encoder;

/* It belongs to one thread. NULL if out of memory. */
pfw_encoder *pfw_encoder_new(void);
void pfw_encoder_free(pfw_encoder *encoder);

/* Fills `numbers` with what pfw_share_shape gives for each of a run of strings. */
typedef struct {
    void (*share)(void *state, pfw_text strings, uint32_t *numbers);
    void *state;
} pfw_shape_sharer;

/* What the encoder saw in a column: its numbers, or its distinct text cells. */
typedef struct {
    const int64_t *cells;
    size_t count;
    int64_t min, max;
} pfw_column_values;

/* Appends a parsed chunk. Returns its columns, which are valid until the
 * encoder's next use, or NULL if out of memory. */
const pfw_column_values *pfw_encode(pfw_encoder *encoder, pfw_chunk *chunk, pfw_shape_sharer sharer,
                                    pfw_buf *out);

/* ---- Decoding. No input need be trusted, but PFW_PACK_PADDING bytes must follow it. ---- */

typedef struct {
    size_t at, size; /* in the chunk's bytes */
    uint32_t checksum;
    pfw_position extent;
} pfw_page;

typedef struct {
    size_t head_size; /* which is where the first page starts */
    unsigned count;
    pfw_page pages[PFW_CHUNK_PAGES];
} pfw_page_list;

/* Finds the next run of pages in a set, from *end on. False if there is none below `count`. */
static inline bool pfw_next_page_run(pfw_page_set pages, unsigned count, unsigned *first,
                                     unsigned *end)
{
    for (*first = *end; *first < count && !(pages >> *first & 1);)
        ++*first;
    for (*end = *first; *end < count && pages >> *end & 1;)
        ++*end;
    return *first < *end;
}

/* It reads only the head of a chunk's bytes. False if that is malformed. */
bool pfw_list_pages(pfw_text data, pfw_page_list *list);

/* Flags the shared shapes that a chunk uses. False if its head is malformed. */
bool pfw_flag_shared_shapes(pfw_text data, bool used[PFW_MOST_SHARED_SHAPES]);

typedef struct pfw_decoder pfw_decoder;

/* It belongs to one thread. NULL if out of memory. */
pfw_decoder *pfw_decoder_new(void);
void pfw_decoder_free(pfw_decoder *decoder);

/* Forgets its parts. */
void pfw_decoder_clear(pfw_decoder *decoder);

/* Adds a stored chunk as a part. Its bytes and its table must last until the decoder is cleared.
 * Pages that will not be decoded may be left unread. */
pfw_status pfw_decoder_add(pfw_decoder *decoder, pfw_text data, pfw_shape_table *table,
                           pfw_error *err);

/* Makes one chunk of the pages [first, end) of every part. It decodes the shapes now, and each
 * column when it is first read. The chunk lasts until the decoder's next use. */
pfw_status pfw_decode(pfw_decoder *decoder, unsigned first, unsigned end, pfw_chunk **chunk,
                      pfw_error *err);

#endif
