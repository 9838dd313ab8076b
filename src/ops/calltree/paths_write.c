/* paths_write.c - a tree merged by call path: as a table, as indented text, or folded for flame
 * graphs. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ops/calltree/tree.h"
#include "output/grid.h"
#include "stats/moments.h"

/* Each line of the folded form has its whole path. */
enum { DEEPEST_FOLDED = 4096 };

typedef struct {
    const pfw_call_paths *paths;
    const pfw_dictionary *dictionary;
    pfw_writer *writer; /* NULL for a table */
    pfw_table_builder *table;
    pfw_buf line, frames; /* frames: the folded path so far */
    pfw_grid grid;
    double all_time;
    size_t *marks; /* by path: its number in the output, or where its frame ends */
    size_t written;
} printer;

static int by_parent_then_weight(const void *a, const void *b, void *state)
{
    const printer *p = state;
    const pfw_call_path *x = pfw_call_path_at(p->paths, *(const uint32_t *)a),
                        *y = pfw_call_path_at(p->paths, *(const uint32_t *)b);
    if (x->key.parent != y->key.parent)
        return x->key.parent < y->key.parent ? -1 : 1;
    if (pfw_limbs_get(x->total) != pfw_limbs_get(y->total))
        return pfw_limbs_get(x->total) > pfw_limbs_get(y->total) ? -1 : 1;
    int order = pfw_text_compare(pfw_dictionary_text(p->dictionary, x->key.name),
                                 pfw_dictionary_text(p->dictionary, y->key.name));
    return order ? order
                 : pfw_text_compare(pfw_dictionary_text(p->dictionary, x->key.cat),
                                    pfw_dictionary_text(p->dictionary, y->key.cat));
}

static void add_table_row(printer *p, uint32_t index)
{
    const pfw_call_path *it = pfw_call_path_at(p->paths, index);
    pfw_table_builder *table = p->table;
    p->marks[index] = ++p->written;
    pfw_cell_count(table, p->written);
    pfw_cell_count(table, it->depth ? p->marks[it->key.parent - 1] : 0);
    pfw_cell_count(table, it->depth);
    pfw_cell_text(table, pfw_dictionary_text(p->dictionary, it->key.name));
    pfw_cell_text(table, pfw_dictionary_text(p->dictionary, it->key.cat));
    pfw_cell_count(table, it->calls);
    pfw_cell_wide(table, (__int128)pfw_limbs_get(it->total), 3);
    pfw_cell_wide(table, (__int128)pfw_limbs_get(it->self), 3);
    if (it->has_bytes)
        pfw_cell_count(table, (__int128)pfw_limbs_get(it->bytes));
    else
        pfw_cell(table, PFW_NO_VALUE);
    pfw_cell_count(table, it->unfinished);
}

static void print_folded(printer *p, uint32_t index)
{
    const pfw_call_path *it = pfw_call_path_at(p->paths, index);
    pfw_text name = pfw_dictionary_text(p->dictionary, it->key.name);
    p->frames.size = it->depth ? p->marks[it->key.parent - 1] : 0;
    pfw_buf_add(&p->frames, ";", it->depth > 0);
    size_t start = p->frames.size;
    pfw_buf_printable(&p->frames, name.size ? name : pfw_text_of("-"));
    for (size_t i = start; i < p->frames.size; i++)
        if (p->frames.data[i] == ';')
            p->frames.data[i] = ':';
    p->marks[index] = p->frames.size;
    p->line.failed |= p->frames.failed;
    if (pfw_limbs_get(it->self) == 0)
        return;
    pfw_buf_text(&p->line, pfw_buf_view(&p->frames));
    pfw_buf_char(&p->line, ' ');
    pfw_datum self;
    pfw_datum_set_wide(&self, (__int128)pfw_limbs_get(it->self), 3);
    pfw_value_write_json(self.value, &p->line);
    pfw_buf_char(&p->line, '\n');
}

static void print_row(printer *p, uint32_t index)
{
    const pfw_call_path *it = pfw_call_path_at(p->paths, index);
    pfw_grid *grid = &p->grid;
    double total = (double)pfw_limbs_get(it->total);
    pfw_text cat = pfw_dictionary_text(p->dictionary, it->key.cat);
    pfw_grid_duration(grid, total / 1000);
    pfw_put_decimals(&grid->cell, p->all_time > 0 ? 100 * total / p->all_time : 0, 1);
    pfw_buf_char(&grid->cell, '%');
    pfw_grid_end_cell(grid);
    pfw_grid_duration(grid, (double)pfw_limbs_get(it->self) / 1000);
    pfw_grid_count(grid, it->calls);
    pfw_grid_bytes(grid, it->has_bytes ? (double)pfw_limbs_get(it->bytes) : NAN);
    pfw_buf_repeat(&grid->cell, ' ', 2 * (size_t)PFW_MIN(it->depth, PFW_DEEPEST_INDENT));
    if (it->depth > PFW_DEEPEST_INDENT)
        pfw_buf_printf(&grid->cell, "(level %" PRIu32 ") ", it->depth);
    pfw_buf_printable(&grid->cell, pfw_dictionary_text(p->dictionary, it->key.name));
    pfw_buf_string(&grid->cell, cat.size ? " [" : "");
    pfw_buf_printable(&grid->cell, cat);
    pfw_buf_string(&grid->cell, cat.size ? "]" : "");
    if (it->unfinished)
        pfw_buf_printf(&grid->cell, " (%" PRIu64 " unfinished)", it->unfinished);
    pfw_grid_end_cell(grid);
    pfw_grid_end_row(grid, 0);
}

/* `sorted` has the children of each path together; next[1 + path] is where its next one is. */
static void walk(printer *p, const uint32_t *sorted, uint32_t *next,
                 void (*print)(printer *, uint32_t))
{
    size_t count = p->paths->paths.count;
    for (size_t i = count; i-- > 0;) {
        const pfw_call_path *it = pfw_call_path_at(p->paths, sorted[i]);
        next[it->key.parent] = (uint32_t)i;
        p->all_time += it->depth ? 0 : (double)pfw_limbs_get(it->total);
    }
    for (uint32_t parent = 0; count && (!p->writer || p->writer->failure.code == PFW_OK);) {
        uint32_t place = next[parent];
        if (place < count && pfw_call_path_at(p->paths, sorted[place])->key.parent == parent) {
            next[parent]++;
            print(p, sorted[place]);
            if (p->writer)
                pfw_write_buf(p->writer, &p->line);
            parent = sorted[place] + 1;
        } else if (parent) {
            parent = pfw_call_path_at(p->paths, parent - 1)->key.parent;
        } else {
            break;
        }
    }
}

/* Visits the paths depth first, the heaviest of siblings first. False if out of memory. */
static bool print_all(printer *p, void (*print)(printer *, uint32_t))
{
    size_t count = p->paths->paths.count;
    uint32_t *sorted = calloc(2 * count + 1, sizeof *sorted);
    p->marks = calloc(count + 1, sizeof(size_t));
    bool ok = sorted && p->marks;
    if (ok) {
        for (size_t i = 0; i < count; i++)
            sorted[i] = (uint32_t)i;
        qsort_r(sorted, count, sizeof *sorted, by_parent_then_weight, p);
        walk(p, sorted, sorted + count, print);
    }
    free(p->marks);
    free(sorted);
    return ok;
}

void pfw_tabulate_paths(const pfw_call_paths *paths, const pfw_dictionary *dictionary,
                        pfw_table_builder *table)
{
    static const pfw_heading headings[] = {PFW_ID_KEY("id"),
                                           PFW_COUNTS("parent_id"),
                                           PFW_COUNTS("level"),
                                           PFW_TEXT_KEY("name"),
                                           PFW_TEXTS("category"),
                                           PFW_COUNTS("calls"),
                                           PFW_MICROSECONDS("total_us"),
                                           PFW_MICROSECONDS("self_us"),
                                           PFW_SIZES("bytes"),
                                           PFW_COUNTS("unfinished"),
                                           PFW_NO_HEADING};
    pfw_add_columns(table, headings);
    printer p = {.paths = paths, .dictionary = dictionary, .table = table};
    table->cells.failed |= !print_all(&p, add_table_row);
}

void pfw_write_call_paths(const pfw_call_paths *paths, const pfw_dictionary *dictionary,
                          bool folded, pfw_writer *writer)
{
    size_t count = paths->paths.count;
    for (size_t i = 0; folded && i < count; i++) {
        if (pfw_call_path_at(paths, i)->depth >= DEEPEST_FOLDED) {
            (void)pfw_fail(&writer->failure, PFW_EINVAL,
                           "the tree is over %d deep, too much to fold; set a maximum depth",
                           DEEPEST_FOLDED);
            return;
        }
    }
    printer p = {.paths = paths,
                 .dictionary = dictionary,
                 .writer = writer,
                 .grid = {.alignment = "rrrrrl"}};
    if (!folded)
        pfw_grid_header(&p.grid, "total|share|self|calls|bytes|call");
    p.line.failed |= !print_all(&p, folded ? print_folded : print_row);
    pfw_grid_render(&p.grid, 0, &p.line);
    pfw_write_buf(writer, &p.line);
    pfw_buf_free(&p.line);
    pfw_buf_free(&p.frames);
}
