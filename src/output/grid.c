/* grid.c - until it is rendered, a cell ends in a tab, and a row in one byte, its color. */
#include "output/grid.h"

#include <inttypes.h>
#include <math.h>

#include "chunk/datum.h"

enum { MOST_COLUMNS = 24, WIDEST_PADDED = 90 };

void pfw_grid_end_cell(pfw_grid *grid)
{
    pfw_buf_text(&grid->cells, pfw_buf_view(&grid->cell));
    pfw_buf_char(&grid->cells, '\t');
    grid->cells.failed |= grid->cell.failed;
    grid->cell.size = 0;
    grid->column++;
}

void pfw_grid_text(pfw_grid *grid, pfw_text text)
{
    pfw_buf_printable(&grid->cell, text);
    pfw_grid_end_cell(grid);
}

void pfw_grid_count(pfw_grid *grid, uint64_t count)
{
    pfw_buf_printf(&grid->cell, "%" PRIu64, count);
    pfw_grid_end_cell(grid);
}

void pfw_grid_duration(pfw_grid *grid, double microseconds)
{
    pfw_put_duration(&grid->cell, microseconds);
    pfw_grid_end_cell(grid);
}

void pfw_grid_bytes(pfw_grid *grid, double bytes)
{
    pfw_put_bytes(&grid->cell, bytes);
    pfw_grid_end_cell(grid);
}

void pfw_grid_header(pfw_grid *grid, const char *titles)
{
    while (*titles) {
        size_t size = strcspn(titles, "|");
        pfw_grid_text(grid, (pfw_text){titles, size});
        titles += size + (titles[size] == '|');
    }
    pfw_grid_end_row(grid, 0);
}

void pfw_grid_end_row(pfw_grid *grid, unsigned color)
{
    while (grid->column < strlen(grid->alignment))
        pfw_grid_end_cell(grid);
    pfw_buf_char(&grid->cells, (char)color);
    grid->column = 0;
}

static pfw_text next_cell(const char **p)
{
    const char *start = *p;
    while (*(*p)++ != '\t') {
    }
    return pfw_text_between(start, *p - 1);
}

static void render_row(const pfw_grid *grid, const size_t *widths, const char **p, size_t indent,
                       pfw_buf *out)
{
    const char *row_end = *p;
    for (size_t i = 0; grid->alignment[i]; i++)
        next_cell(&row_end);
    if (*row_end)
        pfw_buf_printf(out, "\x1b[%dm", *row_end);
    size_t blanks = indent;
    for (size_t i = 0; grid->alignment[i]; i++) {
        pfw_text cell = next_cell(p);
        size_t padding = widths[i] - PFW_MIN(widths[i], pfw_text_width(cell));
        blanks += grid->alignment[i] == 'r' ? padding : 0;
        if (cell.size) {
            pfw_buf_repeat(out, ' ', blanks);
            pfw_buf_text(out, cell);
            blanks = 0;
        }
        blanks += (grid->alignment[i] == 'l' ? padding : 0) + (widths[i] ? 2 : 0);
    }
    pfw_buf_string(out, *row_end ? "\x1b[0m\n" : "\n");
    ++*p;
}

void pfw_grid_render(pfw_grid *grid, size_t indent, pfw_buf *out)
{
    size_t widths[MOST_COLUMNS] = {0};
    pfw_text cells = grid->cells.failed ? pfw_text_of("") : pfw_buf_view(&grid->cells);
    for (const char *p = cells.data; p < cells.data + cells.size; p++) {
        for (size_t i = 0; grid->alignment[i]; i++) {
            size_t width = pfw_text_width(next_cell(&p));
            widths[i] = PFW_MAX(widths[i], PFW_MIN(width, WIDEST_PADDED));
        }
    }
    for (const char *p = cells.data; p < cells.data + cells.size;)
        render_row(grid, widths, &p, indent, out);
    out->failed |= grid->cells.failed;
    pfw_buf_free(&grid->cell);
    pfw_buf_free(&grid->cells);
}

void pfw_put_decimals(pfw_buf *out, double number, unsigned decimals)
{
    char room[PFW_NUMBER_TEXT];
    pfw_datum datum;
    pfw_datum_set_real(&datum, number);
    double scaled = number * (double)pfw_powers_of_ten[decimals];
    if (!datum.is_real)
        pfw_buf_char(out, '-');
    else if (fabs(scaled) < 1e18)
        pfw_buf_add(out, room, pfw_format_fixed(llround(scaled), decimals, room));
    else
        pfw_buf_text(out, pfw_value_text(pfw_datum_value(&datum, 0), room));
}

/* Three digits, or a whole number in the smallest unit. */
static void put_in_unit(pfw_buf *out, double number, const char *unit, bool is_smallest)
{
    double size = fabs(number);
    unsigned decimals = size < 9.995 ? 2 : size < 99.95;
    pfw_put_decimals(out, number, is_smallest && number == rint(number) ? 0 : decimals);
    if (!isnan(number))
        pfw_buf_printf(out, " %s", unit);
}

void pfw_put_duration(pfw_buf *out, double microseconds)
{
    double size = fabs(microseconds);
    if (size >= 1e6)
        put_in_unit(out, microseconds / 1e6, "s", false);
    else if (size >= 1e3)
        put_in_unit(out, microseconds / 1e3, "ms", false);
    else if (size >= 1 || size == 0)
        put_in_unit(out, microseconds, "us", true);
    else
        put_in_unit(out, microseconds * 1e3, "ns", true);
}

void pfw_put_bytes(pfw_buf *out, double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; unit + 1 < PFW_COUNT(units) && fabs(bytes) >= 1024; unit++)
        bytes /= 1024;
    put_in_unit(out, bytes, units[unit], unit == 0);
}

void pfw_put_bar(pfw_buf *out, double share, unsigned width, bool unicode)
{
    static const char *const partial[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    if (!(share > 0))
        return;
    unsigned steps = unicode ? 8 : 1;
    unsigned length = (unsigned)ceil(fmin(share, 1) * width * steps);
    for (; length >= steps; length -= steps)
        pfw_buf_string(out, unicode ? "█" : "#");
    pfw_buf_string(out, partial[length]);
}
