/* row_list.h - lists the rows of a chunk that have a slot in a column. */
#ifndef PFW_INDEX_CODEC_ROW_LIST_H
#define PFW_INDEX_CODEC_ROW_LIST_H

#include "chunk/chunk.h"

enum { PFW_MOST_MAPPED_SHAPES = 256 };

/* Large, but most of it is seldom touched. */
typedef struct {
    pfw_row rows[PFW_CHUNK_ROWS];
    size_t count;

    const pfw_chunk *chunk;
    pfw_page_set unwanted; /* whose rows are left out */
    unsigned listings;
    uint8_t wanted[PFW_CHUNK_ROWS], listed[PFW_CHUNK_ROWS]; /* by shape */
    uint64_t bits[PFW_CHUNK_ROWS / 64];                     /* one for each row */
    uint64_t bits_by_shape[PFW_MOST_MAPPED_SHAPES * PFW_CHUNK_ROWS / 64];
} pfw_row_list;

/* The chunk's rows must have their shapes before the first listing. */
void pfw_row_list_begin(pfw_row_list *row_list, const pfw_chunk *chunk);

/* Fills row_list->rows, and returns their count. */
size_t pfw_list_rows(pfw_row_list *row_list, unsigned column);

/* The first place in [from, end) whose row is at least `row`, or end. */
static inline size_t pfw_rows_before(const pfw_row *rows, size_t from, size_t end, uint32_t row)
{
    if (from == end)
        return end;
    /* Halving with no branch: the comparisons could not be predicted. */
    for (size_t size = end - from; size > 1; size -= size / 2)
        from += rows[from + size / 2 - 1] < row ? size / 2 : 0;
    return from + (rows[from] < row);
}

#endif
