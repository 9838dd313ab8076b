/*
 * chunk.h - a run of rows, as shapes and columns.
 *
 * Invariants:
 *  1. Rendering every row in order gives back the original text, byte for byte.
 *  2. Columns are indexed by row. A cell means something only if the row's shape
 *     has a slot in that column; the shape also says which field it is.
 *  3. Values are raw. What they mean is decided later, with the file's context.
 *
 * A chunk belongs to one thread at a time.
 */
#ifndef PFW_CHUNK_CHUNK_H
#define PFW_CHUNK_CHUNK_H

#include "chunk/shape.h"

enum {
    PFW_CHUNK_ROWS = 1 << 15,
    PFW_PAGE_ROWS = 1024, /* what the index can decode alone */
    PFW_CHUNK_PAGES = PFW_CHUNK_ROWS / PFW_PAGE_ROWS
};

/* A bit for each page of a chunk. */
typedef uint64_t pfw_page_set;
#define PFW_ALL_PAGES UINT64_MAX

typedef uint16_t pfw_row;

/* Rows of one chunk, ascending. */
typedef struct {
    pfw_row *rows;
    uint32_t count;
} pfw_selection;

/* A place in a file's text, or the extent of a piece of it. */
typedef struct {
    uint64_t rows, newlines, bytes;
} pfw_position;

/* Where a value lies in its row. */
typedef struct {
    uint16_t at, size;
} pfw_place;

typedef struct pfw_chunk {
    uint32_t rows, shape_count;
    uint16_t *shape_of; /* by row */
    const pfw_shape **shapes;
    uint32_t *shape_rows; /* how many rows have each shape */
    uint64_t bytes;       /* of the text */

    uint32_t stride; /* cells from one column to the next; at least the rows it can hold */
    int64_t *cells;
    const char *texts[PFW_COLUMNS]; /* what each text column's cells point into */

    /* A parsed chunk still has its text; a stored one has NULL. */
    const char *source;
    uint32_t *row_at;         /* each row's offset in source, and the end of the last */
    const pfw_place **places; /* by row and slot; NULL for a row whose cells are already set */

    /* A column is converted or decoded on first use. If that fails, load leaves
     * harmless values in it and calls pfw_chunk_fail. */
    void (*load)(struct pfw_chunk *chunk, unsigned column);
    void *loader;
    bool loaded[PFW_COLUMNS];
    bool can_narrow;
    pfw_page_set unwanted; /* see pfw_chunk_narrow */

    struct pfw_template **templates; /* by shape, as they are rendered; NULL before the first */

    /* A column that is known to hold one value is bound as a constant, and need not be loaded. */
    bool is_uniform[PFW_COLUMNS];
    int64_t only_cell[PFW_COLUMNS];
    bool is_narrow[PFW_NUMBER_COLUMNS]; /* of a stored chunk: all its cells fit 32 bits */

    /* Room for pfw_rows_by_shape. */
    pfw_selection *by_shape;
    pfw_row *sorted_rows;
    bool is_sorted;

    /* For whatever is derived from the chunk and dies with it. */
    pfw_arena scratch;
    /* Readers of values cannot stop to return errors: they record the first one
     * here and go on with missing values. Whoever lent them the chunk checks. */
    pfw_error failure;
} pfw_chunk;

/* Empties a zeroed or used chunk, and makes room for up to PFW_CHUNK_ROWS rows. */
bool pfw_chunk_reset(pfw_chunk *chunk, uint32_t rows);
void pfw_chunk_free(pfw_chunk *chunk);

void pfw_chunk_fail(pfw_chunk *chunk, const pfw_error *cause);
void pfw_chunk_fail_memory(pfw_chunk *chunk);

/* Scratch memory, or NULL after recording the failure. */
void *pfw_chunk_alloc(pfw_chunk *chunk, size_t size);

/* A zeroed table in scratch memory, with a power of two of slots that suits so many rows. NULL
 * after a failure. */
void *pfw_chunk_memo(pfw_chunk *chunk, uint32_t rows, size_t slot_size, size_t *slot_count);

/* Splits a selection by shape, in scratch memory; NULL after a failure. With
 * as_places, each part lists positions in the selection instead of rows. */
pfw_selection *pfw_group_by_shape(pfw_chunk *chunk, pfw_selection selection, bool as_places);

/* The same for all rows. It is made once, and cannot fail. */
const pfw_selection *pfw_rows_by_shape(pfw_chunk *chunk);

/* Promises that from now on no value is read outside these rows, so that less need be decoded. */
void pfw_chunk_narrow(pfw_chunk *chunk, pfw_selection rows);

/* For a loader, once it has filled a column. */
void pfw_note_if_uniform(pfw_chunk *chunk, unsigned column);

pfw_position pfw_chunk_extent(const pfw_chunk *chunk);

static inline void pfw_position_add(pfw_position *position, pfw_position extent)
{
    position->rows += extent.rows;
    position->newlines += extent.newlines;
    position->bytes += extent.bytes;
}

static inline const pfw_shape *pfw_row_shape(const pfw_chunk *chunk, uint32_t row)
{
    return chunk->shapes[chunk->shape_of[row]];
}

static inline const int64_t *pfw_chunk_column(pfw_chunk *chunk, unsigned column)
{
    if (chunk->load && !chunk->loaded[column]) {
        chunk->loaded[column] = true;
        chunk->load(chunk, column);
    }
    return chunk->cells + (size_t)column * chunk->stride;
}

static inline unsigned pfw_column_of(const pfw_chunk *chunk, const int64_t *cells)
{
    return (unsigned)((size_t)(cells - chunk->cells) / chunk->stride);
}

/* A text cell is an offset, a size, and in the sign bit whether it has escapes. */
static inline int64_t pfw_text_cell(size_t offset, size_t size, bool escaped)
{
    return (int64_t)((uint64_t)offset | (uint64_t)size << 32 | (uint64_t)escaped << 63);
}

static inline pfw_text pfw_slot_text(const char *base, int64_t cell)
{
    return (pfw_text){base + (uint32_t)cell, (size_t)((uint64_t)cell >> 32 & INT32_MAX)};
}

/* Whether two cells with one base have the same text. */
static inline bool pfw_same_text(const char *base, int64_t a, int64_t b)
{
    if ((uint64_t)(a ^ b) >> 32)
        return false;
    pfw_text x = pfw_slot_text(base, a), y = pfw_slot_text(base, b);
    if (x.size < 8)
        return pfw_text_equal(x, y);
    /* Word by word, the last one overlapping: most texts are too short for a call to pay. */
    for (size_t at = 0; at < x.size - 8; at += 8)
        if (memcmp(x.data + at, y.data + at, 8) != 0)
            return false;
    return memcmp(x.data + x.size - 8, y.data + x.size - 8, 8) == 0;
}

/* Each appends to out: a row's original text; its record as valid JSON on one
 * line; one member's value, likewise. */
void pfw_render_row(pfw_chunk *chunk, uint32_t row, pfw_buf *out);
void pfw_render_record(pfw_chunk *chunk, uint32_t row, pfw_buf *out);
void pfw_render_member(pfw_chunk *chunk, uint32_t row, const pfw_member *member, pfw_buf *out);

/* The same for any part of the record, given by offsets in its shape, that cuts no value. */
void pfw_render_part(pfw_chunk *chunk, uint32_t row, size_t at, size_t size, pfw_buf *out);

#endif
