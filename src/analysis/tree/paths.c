/* paths.c - a tree merged by call path: as a table, as JSON, or folded for flame graphs. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/fold/moments.h"
#include "analysis/tree/tree.h"
#include "output/grid.h"
#include "json/writer.h"

/* Each line of the folded form has its whole path. */
enum { DEEPEST_FOLDED = 4096 };

typedef struct {
    uint32_t parent; /* 1 + its index, or 0 */
    pfw_id name, cat;
} path_key;

typedef struct {
    path_key key;
    uint32_t depth;
    uint64_t calls, total[2], self[2], bytes[2];
    bool has_bytes;
} path;

static path *path_at(const pfw_call_paths *paths, size_t index)
{
    return PFW_VALUE(paths->paths.entries[index], path);
}

/* A call's bytes are its own, or else those of the calls inside it: a read inside an fread
 * moves the same data. */
static void add_bytes(pfw_call_paths *paths, const pfw_lane *lane, const uint32_t *of_call,
                      int64_t *inside)
{
    memset(inside, 0xff, lane->count * sizeof *inside);
    for (uint32_t i = lane->count; i-- > 0;) {
        const pfw_call *call = &lane->calls[i];
        int64_t bytes = call->bytes >= 0 ? call->bytes : inside[i];
        if (bytes < 0)
            continue;
        int64_t *outer = call->parent == PFW_NO_PARENT ? NULL : &inside[call->parent];
        if (outer && __builtin_add_overflow(PFW_MAX(*outer, 0), bytes, outer))
            *outer = INT64_MAX;
        if (!of_call[i])
            continue;
        pfw_limbs_add(path_at(paths, of_call[i] - 1)->bytes, (uint64_t)bytes);
        path_at(paths, of_call[i] - 1)->has_bytes = true;
    }
}

/* Finds or adds a path, and sets *number to 1 + its index. NULL if out of memory. */
static path *put_path(pfw_call_paths *paths, path_key key, uint32_t depth, uint32_t *number)
{
    pfw_entry *entry =
        pfw_map_put(&paths->paths, (pfw_text){(const char *)&key, sizeof key}, sizeof(path));
    if (!entry)
        return NULL;
    *number = (uint32_t)entry->index + 1;
    path *p = PFW_VALUE(entry, path);
    p->key = key;
    p->depth = depth;
    return p;
}

bool pfw_paths_add_lane(pfw_call_paths *paths, const pfw_lane *lane)
{
    uint32_t *of_call = (void *)pfw_buf_room(&paths->of_call, lane->count * sizeof *of_call);
    int64_t *inside = (void *)pfw_buf_room(&paths->bytes, lane->count * sizeof *inside);
    if (!of_call || !inside || paths->paths.count >= UINT32_MAX - lane->count)
        return false;
    for (uint32_t i = 0; i < lane->count; i++) {
        const pfw_call *call = &lane->calls[i];
        of_call[i] = 0;
        if (paths->max_depth && call->depth >= paths->max_depth)
            continue;
        path_key key = {call->depth ? of_call[call->parent] : 0, call->name, call->cat};
        path *p = put_path(paths, key, call->depth, &of_call[i]);
        if (!p)
            return false;
        p->calls++;
        pfw_limbs_add(p->total, (uint64_t)call->duration);
        /* The last level shown takes in all that is below it. */
        pfw_limbs_add(
            p->self, (uint64_t)(call->depth + 1 == paths->max_depth ? call->duration : call->self));
    }
    add_bytes(paths, lane, of_call, inside);
    return true;
}

void pfw_call_paths_put(const pfw_call_paths *paths, pfw_buf *out)
{
    pfw_put_varint(out, paths->paths.count);
    for (size_t i = 0; i < paths->paths.count; i++)
        pfw_put_words(out, path_at(paths, i), sizeof(path));
}

/* A path comes after its parent. */
bool pfw_call_paths_take(pfw_call_paths *paths, const pfw_buf *ids, pfw_cursor *in)
{
    size_t count = pfw_get_count(in);
    uint32_t *own = (void *)pfw_buf_room(&paths->of_call, (count + 1) * sizeof *own);
    if (!own || paths->paths.count + count >= UINT32_MAX)
        return false;
    own[0] = 0;
    for (size_t i = 0; i < count && !in->bad; i++) {
        path other;
        pfw_get_words(in, &other, sizeof other);
        if (other.key.parent > i) {
            pfw_cursor_fail(in);
            break;
        }
        path_key key = {own[other.key.parent], pfw_own_id(ids, other.key.name, in),
                        pfw_own_id(ids, other.key.cat, in)};
        path *p = put_path(paths, key, other.depth, &own[i + 1]);
        if (!p)
            return false;
        p->calls += other.calls;
        pfw_limbs_add(p->total, pfw_limbs_get(other.total));
        pfw_limbs_add(p->self, pfw_limbs_get(other.self));
        pfw_limbs_add(p->bytes, pfw_limbs_get(other.bytes));
        p->has_bytes |= other.has_bytes;
    }
    return true;
}

void pfw_call_paths_free(pfw_call_paths *paths)
{
    pfw_map_free(&paths->paths);
    pfw_buf_free(&paths->of_call);
    pfw_buf_free(&paths->bytes);
}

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
    const path *x = path_at(p->paths, *(const uint32_t *)a),
               *y = path_at(p->paths, *(const uint32_t *)b);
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
    const path *it = path_at(p->paths, index);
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
    const path *it = path_at(p->paths, index);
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
    const path *it = path_at(p->paths, index);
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
        const path *it = path_at(p->paths, sorted[i]);
        next[it->key.parent] = (uint32_t)i;
        p->all_time += it->depth ? 0 : (double)pfw_limbs_get(it->total);
    }
    for (uint32_t parent = 0; count && p->writer->failure.code == PFW_OK;) {
        uint32_t place = next[parent];
        if (place < count && path_at(p->paths, sorted[place])->key.parent == parent) {
            next[parent]++;
            print(p, sorted[place]);
            pfw_write_buf(p->writer, &p->line);
            parent = sorted[place] + 1;
        } else if (parent) {
            parent = path_at(p->paths, parent - 1)->key.parent;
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
        if (path_at(paths, i)->depth >= DEEPEST_FOLDED) {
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
