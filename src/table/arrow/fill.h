/* fill.h - one column of a batch, from the sources that the shapes have for it. */
#ifndef PFW_TABLE_ARROW_FILL_H
#define PFW_TABLE_ARROW_FILL_H

#include "table/arrow/piece.h"

/* One source of one shape, on its way into a column. */
typedef struct pfw_transfer {
    struct pfw_transfer *next; /* into the same column */
    uint32_t shape;
    pfw_binding value;
    pfw_selection places; /* in the batch */
    const uint64_t *mask; /* the same as bits; NULL if they are few */
} pfw_transfer;

typedef struct {
    pfw_chunk *chunk;
    const pfw_row *rows; /* by place */
    bool is_run;         /* the rows follow one another */
    pfw_piece *piece;
    pfw_slab **slab;  /* NULL if the batch is to use malloc */
    pfw_text *texts;  /* working memory, by place */
    int64_t *numbers; /* working memory, by shape */
} pfw_filling;

/* Zeroed memory that the piece will own. NULL after a failure, which is recorded in the chunk. */
void *pfw_filling_take(const pfw_filling *filling, size_t size);

/* Whether filling a column writes to the places of other shapes too, which is quicker. */
bool pfw_fills_all_places(const pfw_filling *filling, const pfw_transfer *transfers);

/* The column's validity and values must be there, and zeroed. Failures are recorded in the chunk.
 */
void pfw_fill_column(const pfw_filling *filling, size_t column, const pfw_transfer *transfers);

/* Schema inference saw every value, so only a changed file can hold one that does not fit. */
void pfw_fail_changed(pfw_chunk *chunk);

static inline void pfw_set_bits(void *bits, pfw_selection places)
{
    for (uint32_t i = 0; i < places.count; i++)
        pfw_set_bit(bits, places.rows[i]);
}

#endif
