/* paths_write.c - a tree merged by call path: as a table, as JSON, or folded for flame graphs. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ops/calltree/tree.h"
#include "output/grid.h"
#include "stats/moments.h"
#include "json/writer.h"

/* Each line of the folded form has its whole path. */
enum { DEEPEST_FOLDED = 4096 };

typedef struct {
    const pfw_call_paths *paths;
    const pfw_dictionary *dictionary;
    pfw_writer *writer;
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

static void put_sum(pfw_buf *out, const char *key, const uint64_t sum[2], unsigned scale)
{
    pfw_datum datum;
    pfw_datum_set_wide(&datum, (__int128)pfw_limbs_get(sum), scale);
    if (key)
        pfw_json_key(out, key);
    pfw_value_write_json(datum.value, out);
}

static void print_json(printer *p, uint32_t index)
{
    const pfw_call_path *it = pfw_call_path_at(p->paths, index);
    pfw_buf *out = &p->line;
    p->marks[index] = ++p->written;
    pfw_buf_string(out, p->written > 1 ? ",\n{" : "\n{");
    pfw_json_put_count(out, "id", p->written);
    pfw_json_put_count(out, "parent_id", it->depth ? p->marks[it->key.parent - 1] : 0);
    pfw_json_put_count(out, "level", it->depth);
    pfw_json_put_value(
        out, "name", pfw_text_value(PFW_STRING, pfw_dictionary_text(p->dictionary, it->key.name)));
    pfw_json_put_value(out, "category",
                       pfw_text_value(PFW_STRING, pfw_dictionary_text(p->dictionary, it->key.cat)));
    pfw_json_put_count(out, "calls", it->calls);
    put_sum(out, "total_us", it->total, 3);
    put_sum(out, "self_us", it->self, 3);
    if (it->has_bytes)
        put_sum(out, "bytes", it->bytes, 0);
    else
        pfw_json_put_string(out, "bytes", NULL);
    pfw_buf_char(out, '}');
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
    put_sum(&p->line, NULL, it->self, 3);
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
    for (uint32_t parent = 0; count && p->writer->failure.code == PFW_OK;) {
        uint32_t place = next[parent];
        if (place < count && pfw_call_path_at(p->paths, sorted[place])->key.parent == parent) {
            next[parent]++;
            print(p, sorted[place]);
            pfw_write_buf(p->writer, &p->line);
            parent = sorted[place] + 1;
        } else if (parent) {
            parent = pfw_call_path_at(p->paths, parent - 1)->key.parent;
        } else {
            break;
        }
    }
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
    bool as_json = writer->output.format == PFW_FORMAT_JSON;
    uint32_t *sorted = calloc(2 * count + 1, sizeof *sorted);
    printer p = {.paths = paths,
                 .dictionary = dictionary,
                 .writer = writer,
                 .grid = {.alignment = "rrrrrl"},
                 .marks = calloc(count + 1, sizeof(size_t))};
    p.line.failed = !sorted || !p.marks;
    if (as_json)
        pfw_buf_char(&p.line, '[');
    else if (!folded)
        pfw_grid_header(&p.grid, "total|share|self|calls|bytes|call");
    if (sorted && p.marks) {
        for (size_t i = 0; i < count; i++)
            sorted[i] = (uint32_t)i;
        qsort_r(sorted, count, sizeof *sorted, by_parent_then_weight, &p);
        walk(&p, sorted, sorted + count, as_json ? print_json : folded ? print_folded : print_row);
    }
    pfw_buf_string(&p.line, as_json ? "\n]\n" : "");
    pfw_grid_render(&p.grid, 0, &p.line);
    pfw_write_buf(writer, &p.line);
    pfw_buf_free(&p.line);
    pfw_buf_free(&p.frames);
    free(p.marks);
    free(sorted);
}
