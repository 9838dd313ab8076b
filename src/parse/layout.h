/*
 * layout.h - a pattern with the width of every slot fixed, so that one compare proves a whole row.
 *
 * A layout gives each byte of a line a lowest value and a span: none for a constant, '0' to '9'
 * for a digit, '#' to '~' in a string. A line within those bounds, and with no backslash, is one
 * that the pattern accepts, and its values lie at known places.
 */
#ifndef PFW_PARSE_LAYOUT_H
#define PFW_PARSE_LAYOUT_H

#include "chunk/chunk.h"

enum {
    PFW_LINE_WINDOW = 256,   /* the bytes that a kernel looks at without a branch */
    PFW_LONGEST_LINE = 1024, /* that has a layout */
    PFW_BOUNDS_BLOCK = 64,
    PFW_LAYOUT_BITS = 14
};

typedef struct {
    _Alignas(PFW_BOUNDS_BLOCK) uint8_t lowest[PFW_BOUNDS_BLOCK];
    uint8_t span[PFW_BOUNDS_BLOCK];
} pfw_bounds;

typedef struct pfw_row_layout {
    struct pfw_row_layout *next; /* in its chain */
    struct pfw_pattern *pattern;
    const pfw_place *places; /* by slot */
    uint32_t size;
    pfw_bounds bounds[]; /* any byte passes after the line's end */
} pfw_row_layout;

typedef struct {
    uint64_t first_bits[PFW_LINE_WINDOW + 1][PFW_LINE_WINDOW / 64]; /* masks, by their count */
    pfw_row_layout *chains[1 << PFW_LAYOUT_BITS];
    pfw_arena arena;
    size_t turned_away; /* lines that found it full */
} pfw_layouts;

/* For a zeroed one. */
void pfw_layouts_init(pfw_layouts *layouts);

static inline pfw_row_layout **pfw_layout_chain(pfw_layouts *layouts, uint64_t hash)
{
    return &layouts->chains[hash >> (64 - PFW_LAYOUT_BITS)];
}

static inline size_t pfw_bounds_blocks(size_t line_size)
{
    return (PFW_MAX(line_size, PFW_LINE_WINDOW) + PFW_BOUNDS_BLOCK - 1) / PFW_BOUNDS_BLOCK;
}

/* Makes the layout of a chunk's last row, which is one line that the pattern has just matched. It
 * goes in the first of two chains that has room. Some rows are declined, and all while it is full.
 */
void pfw_add_layout(pfw_layouts *layouts, pfw_row_layout **const chains[2],
                    struct pfw_pattern *pattern, const pfw_chunk *chunk, uint32_t size);

/* Whether it has been full for so long that starting afresh would pay. */
bool pfw_layouts_are_stale(const pfw_layouts *layouts);

/* Drops all layouts, and with them the places that chunks point to. */
void pfw_layouts_clear(pfw_layouts *layouts);

#endif
