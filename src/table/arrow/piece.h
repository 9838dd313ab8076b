/* piece.h - what a reader hands out: some text, or one Arrow batch. */
#ifndef PFW_TABLE_ARROW_PIECE_H
#define PFW_TABLE_ARROW_PIECE_H

#include "chunk/datum.h"
#include "table/arrow/schema.h"
#include "table/arrow/slab.h"

/* NULL buffers stand for zeros: a column with no values has none. */
typedef struct {
    uint8_t *validity;
    void *values; /* for text, offsets */
    char *text;
    int32_t *entries; /* of a dictionary: the offsets of its texts */
    uint32_t entry_count;
    uint64_t present;
    bool borrows; /* its values lie under the nulls of another column, in that one's buffer */
} pfw_piece_column;

struct pfw_piece {
    atomic_size_t holders;
    struct pfw_piece *next; /* for whoever queues it */
    size_t size;
    char *text;

    pfw_schema *schema; /* NULL for text */
    uint32_t rows;
    pfw_buf slabs; /* that hold some of the buffers; the others are from malloc */
    void *zeros;   /* enough for any buffer */
    pfw_piece_column columns[];
};

/* Takes the buffer's content and leaves it empty. NULL if out of memory. */
pfw_piece *pfw_piece_of_text(pfw_buf *text);

/* A batch of nulls, to be filled. NULL if out of memory. */
pfw_piece *pfw_piece_of_rows(pfw_schema *schema, uint32_t rows);

/* Ends the filling. False if out of memory. */
bool pfw_piece_seal(pfw_piece *piece);

/* The bytes of a column's values or offsets. */
static inline size_t pfw_values_size(pfw_arrow_type type, size_t rows)
{
    if (type == PFW_ARROW_BOOL)
        return (rows + 63) / 64 * 8;
    if (type == PFW_ARROW_TEXT || type >= PFW_ARROW_INT32)
        return (rows + 1) * sizeof(int32_t);
    return rows * (type == PFW_ARROW_DECIMAL ? 16 : 8);
}

static inline void pfw_set_bit(uint8_t *bits, size_t place)
{
    bits[place / 8] |= (uint8_t)(1U << place % 8);
}

/* cell.c: false if the value does not fit the type, which is not text. */
bool pfw_put_value(pfw_arrow_type type, pfw_value value, void *values, size_t place);

/* Fills a batch value by value, each column in the order of its rows. The rest are nulls. */
typedef struct {
    pfw_piece *piece;
    pfw_buf *texts; /* by column */
    bool is_out_of_memory;
} pfw_cell_writer;

/* False if out of memory. Call pfw_end_cells in any case. */
bool pfw_begin_cells(pfw_cell_writer *writer, pfw_schema *schema, uint32_t rows);

/* False if out of memory, or if the value does not fit the column's type. */
bool pfw_write_cell(pfw_cell_writer *writer, size_t column, uint32_t place, pfw_datum *cell);

/* The batch; or NULL, if it is not wanted or memory is out. */
pfw_piece *pfw_end_cells(pfw_cell_writer *writer, bool is_wanted);

/* batch.c */

typedef struct {
    pfw_schema *schema;
    const pfw_column_choice *choice;
    uint32_t batch_rows;
} pfw_batch_plan;

/* Appends to pieces a pfw_piece * for each batch of the selected records.
 * Failures are recorded in the chunk. slab is NULL, or the thread's current one. */
void pfw_make_batches(const pfw_batch_plan *plan, pfw_events *events, pfw_selection selection,
                      pfw_slab **slab, pfw_buf *pieces);

/* Frees such a list's pieces, and empties it. */
void pfw_free_pieces(pfw_buf *pieces);

#endif
