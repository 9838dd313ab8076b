/* grid.h - aligned text for people, with quantities in the units that suit them. */
#ifndef PFW_OUTPUT_GRID_H
#define PFW_OUTPUT_GRID_H

#include "chunk/value.h"

/* Cells are appended to .cell and then ended. Starts zeroed, with `alignment` set. */
typedef struct {
    const char *alignment; /* 'l' or 'r' for each column */
    pfw_buf cell;          /* must be safe on a terminal */
    pfw_buf cells;
    size_t column;
} pfw_grid;

void pfw_grid_end_cell(pfw_grid *grid);

/* Each adds a whole cell. The text may be any. */
void pfw_grid_text(pfw_grid *grid, pfw_text text);
void pfw_grid_count(pfw_grid *grid, uint64_t count);
void pfw_grid_duration(pfw_grid *grid, double microseconds);
void pfw_grid_bytes(pfw_grid *grid, double bytes);

/* Adds a cell for each word of a list that '|' separates, and ends the row. */
void pfw_grid_header(pfw_grid *grid, const char *titles);

/* color is the parameter of an ANSI sequence, such as 31 for red, or 0. */
void pfw_grid_end_row(pfw_grid *grid, unsigned color);

/* Appends the lines, and frees the grid. */
void pfw_grid_render(pfw_grid *grid, size_t indent, pfw_buf *out);

/* Each appends a quantity, or "-" for a NaN. */
void pfw_put_decimals(pfw_buf *out, double number, unsigned decimals);
void pfw_put_duration(pfw_buf *out, double microseconds);
void pfw_put_bytes(pfw_buf *out, double bytes);

/* Appends a bar of share * width cells. */
void pfw_put_bar(pfw_buf *out, double share, unsigned width, bool unicode);

#endif
