/*
 * shape_table.h - the shapes that the chunks of one build share, by number.
 *
 *   table = squeezed strings, each a shape, or empty for one that no chunk uses any more
 *   shape = kind, start, text, repair, slot count, and each slot: gap, type, scale, column
 */
#ifndef PFW_INDEX_CODEC_SHAPE_TABLE_H
#define PFW_INDEX_CODEC_SHAPE_TABLE_H

#include "base/map.h"
#include "chunk/shape.h"

enum { PFW_MOST_SHARED_SHAPES = 1 << 14 };

/* Appends a shape as a string. */
void pfw_put_shape(const pfw_shape *shape, pfw_buf *out);

/* Builds the shape in such a string, as pfw_shape_build does. */
pfw_status pfw_get_shape(pfw_text stored, pfw_arena *arena, pfw_buf *scratch,
                         const pfw_shape **out);

/* A table that is being written. A zeroed one is empty. */
typedef struct {
    pfw_map numbers;
    size_t bytes;
} pfw_shape_list;

/* 1 + the number of a stored shape, which it gets if it has none. 0 if there is no room for it. */
uint32_t pfw_share_shape(pfw_shape_list *list, pfw_text stored);

void pfw_shape_list_write(const pfw_shape_list *list, pfw_buf *out);

/* A table that was read. Threads may share it. */
typedef struct pfw_shape_table pfw_shape_table;

/* NULL if the data is malformed or memory is out. */
pfw_shape_table *pfw_shape_table_read(pfw_text data);
void pfw_shape_table_free(pfw_shape_table *table); /* accepts NULL */

/* Builds a shape on first use. It lasts as long as the table. Fails as pfw_shape_build does. */
pfw_status pfw_shared_shape(pfw_shape_table *table, size_t number, const pfw_shape **out);

/* Writes it again, with only the shapes that are flagged. */
void pfw_shape_table_write(const pfw_shape_table *table, const bool used[PFW_MOST_SHARED_SHAPES],
                           pfw_buf *out);

#endif
