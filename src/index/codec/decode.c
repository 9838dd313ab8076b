/*
 * decode.c - the bytes that codec.h describes, back to a chunk.
 *
 * Readers of a chunk check no bounds, so every size, id and offset is proved here.
 */
#include <stdlib.h>

#include "base/number.h"
#include "index/codec/codec.h"
#include "index/codec/favourites.h"
#include "index/codec/row_list.h"
#include "index/codec/squeeze.h"

/* A block holds at most a record of 64 MiB, and as much again of other text. */
enum { LARGEST_TEXT = 160 << 20, UNSEEN = UINT16_MAX };

typedef struct {
    uint64_t base;
    pfw_predictor predictor;
    unsigned partner;
    unsigned place; /* among the streams of a page */
    bool is_narrow;
    bool all_numbers;      /* known once the dictionary has been read */
    pfw_text first_values; /* of shapes */
    pfw_text favourites, dictionary;

    /* Once the dictionary has been read. */
    const int64_t *entries;
    size_t entry_count;
} column_head;

typedef struct {
    uint32_t number; /* 1 + that in the table; 0 for one of the chunk's own */
    uint16_t id;     /* in the chunk that is being made, or UNSEEN */
    const pfw_shape *own;
} listed_shape;

/* A stored chunk. */
typedef struct {
    const char *data;
    pfw_shape_table *table;
    pfw_page *pages;
    unsigned page_count, stream_count;
    uint64_t text_bytes;
    listed_shape *shapes;
    uint32_t shape_count;
    pfw_text own_shapes;
    column_head *columns;
    uint8_t column_at[PFW_COLUMNS]; /* 1 + each one's place in that list; 0 if it is not in use */
} part;

/* A page of the chunk that is being made. */
typedef struct {
    part *part;
    uint32_t first_row, end_row;
    pfw_text *streams;
} open_page;

struct pfw_decoder {
    pfw_chunk chunk;
    pfw_arena arena; /* for the parts */
    pfw_buf parts;   /* of part * */
    pfw_buf pages;   /* of open_page */
    pfw_buf
        texts[PFW_COLUMNS - PFW_NUMBER_COLUMNS]; /* the parts' dictionaries, one after another */
    pfw_buf raw, members;
    pfw_squeezer squeezer;
    bool out_of_memory;
    uint16_t shared_ids[PFW_MOST_SHARED_SHAPES]; /* the last that each shared shape had */
    uint16_t listed_as[PFW_CHUNK_ROWS];          /* each row's shape, as its part numbers them */
    uint64_t last_value[PFW_CHUNK_ROWS];         /* by that number */
    bool shape_flags[PFW_CHUNK_ROWS];
    pfw_row_list row_list; /* has the rows of the column under way */
};

pfw_decoder *pfw_decoder_new(void)
{
    return calloc(1, sizeof(pfw_decoder));
}

void pfw_decoder_free(pfw_decoder *decoder)
{
    if (!decoder)
        return;
    pfw_squeezer_free(&decoder->squeezer);
    pfw_chunk_free(&decoder->chunk);
    pfw_arena_free(&decoder->arena);
    pfw_buf_free(&decoder->parts);
    pfw_buf_free(&decoder->pages);
    for (size_t i = 0; i < PFW_COUNT(decoder->texts); i++)
        pfw_buf_free(&decoder->texts[i]);
    pfw_buf_free(&decoder->raw);
    pfw_buf_free(&decoder->members);
    free(decoder);
}

void pfw_decoder_clear(pfw_decoder *d)
{
    pfw_arena_reset(&d->arena);
    d->parts.size = 0;
    for (size_t i = 0; i < PFW_COUNT(d->texts); i++)
        d->texts[i].size = 0;
}

static pfw_status fail_decoding(const pfw_decoder *d, pfw_error *err)
{
    if (d->out_of_memory)
        return pfw_fail_memory(err);
    return pfw_fail(err, PFW_EIO, "its entry in the index is malformed; run `pfw index --force`");
}

static void *allocate(pfw_decoder *d, pfw_arena *arena, size_t size)
{
    void *memory = pfw_arena_alloc(arena, size);
    d->out_of_memory |= !memory;
    return memory;
}

/* ---- Heads ---- */

/* Returns a cursor on the rest of the head. */
static pfw_cursor get_page_list(pfw_text data, pfw_page_list *list)
{
    pfw_cursor whole = pfw_cursor_on(data), in = pfw_cursor_on(pfw_get_text(&whole));
    uint64_t rows = pfw_get_at_most(&in, PFW_CHUNK_ROWS), bytes = 0;
    size_t at = list->head_size = (size_t)(whole.p - data.data);
    for (list->count = 0; rows; at += list->pages[list->count++].size) {
        pfw_page *page = &list->pages[list->count];
        page->at = at;
        page->size = (size_t)pfw_get_at_most(&in, data.size - at);
        page->checksum = (uint32_t)pfw_get_at_most(&in, UINT32_MAX);
        rows -= page->extent.rows = PFW_MIN(rows, PFW_PAGE_ROWS);
        page->extent.newlines = pfw_get_at_most(&in, LARGEST_TEXT);
        bytes += page->extent.bytes = pfw_get_at_most(&in, LARGEST_TEXT - bytes);
    }
    if (!list->count || at != data.size)
        pfw_cursor_fail(&in);
    return in;
}

bool pfw_list_pages(pfw_text data, pfw_page_list *list)
{
    return !get_page_list(data, list).bad;
}

bool pfw_flag_shared_shapes(pfw_text data, bool used[PFW_MOST_SHARED_SHAPES])
{
    pfw_page_list list;
    pfw_cursor in = get_page_list(data, &list);
    for (size_t left = pfw_get_count(&in); left; left--) {
        uint64_t number = pfw_get_at_most(&in, PFW_MOST_SHARED_SHAPES);
        if (number)
            used[number - 1] = true;
    }
    return !in.bad;
}

static bool get_shape_list(pfw_decoder *d, pfw_cursor *in, part *p)
{
    p->shape_count = (uint32_t)pfw_get_at_most(in, PFW_MIN(pfw_cursor_left(in), PFW_CHUNK_ROWS));
    if (!p->shape_count ||
        !(p->shapes = allocate(d, &d->arena, p->shape_count * sizeof *p->shapes)))
        return false;
    for (uint32_t i = 0; i < p->shape_count; i++) {
        p->shapes[i].number = (uint32_t)pfw_get_at_most(in, PFW_MOST_SHARED_SHAPES);
        p->shapes[i].own = NULL;
    }
    p->own_shapes = pfw_get_text(in);
    return true;
}

static bool get_column_heads(pfw_decoder *d, pfw_cursor *in, part *p)
{
    column_head heads[PFW_COLUMNS];
    unsigned count = 0;
    p->stream_count = 1; /* that of the shapes */
    while (pfw_cursor_left(in)) {
        unsigned number = (unsigned)pfw_get_at_most(in, PFW_COLUMNS - 1);
        pfw_cursor own = pfw_cursor_on(pfw_get_text(in));
        if (p->column_at[number])
            return false;
        column_head *head = &heads[count++];
        p->column_at[number] = (uint8_t)count;
        *head = (column_head){.is_narrow = pfw_get_at_most(&own, 1)};
        head->predictor = (pfw_predictor)pfw_get_at_most(&own, PFW_UNIFORM);
        head->base = (uint64_t)pfw_get_signed(&own);
        if (head->predictor == PFW_FROM_END)
            head->partner = (unsigned)pfw_get_at_most(&own, PFW_NUMBER_COLUMNS - 1);
        if (head->predictor == PFW_FROM_SHAPE)
            head->first_values = pfw_get_text(&own);
        if (head->predictor != PFW_UNIFORM) {
            head->favourites = pfw_get_text(&own);
            head->place = p->stream_count++;
        }
        head->dictionary = pfw_text_between(own.p, own.end);
        if (own.bad)
            return false;
    }
    if (!(p->columns = allocate(d, &d->arena, count * sizeof *heads)))
        return false;
    memcpy(p->columns, heads, count * sizeof *heads);
    return !in->bad;
}

pfw_status pfw_decoder_add(pfw_decoder *d, pfw_text data, pfw_shape_table *table, pfw_error *err)
{
    pfw_page_list list;
    pfw_cursor in = get_page_list(data, &list);
    d->out_of_memory = false;
    part *p = allocate(d, &d->arena, sizeof *p + list.count * sizeof(pfw_page));
    if (!p)
        return fail_decoding(d, err);
    *p = (part){.data = data.data,
                .table = table,
                .pages = memcpy(p + 1, list.pages, list.count * sizeof(pfw_page)),
                .page_count = list.count};
    for (unsigned i = 0; i < list.count; i++)
        p->text_bytes += list.pages[i].extent.bytes;
    if (!get_shape_list(d, &in, p) || !get_column_heads(d, &in, p))
        return fail_decoding(d, err);
    pfw_buf_add(&d->parts, (void *)&p, sizeof(part *));
    return pfw_buf_check(&d->parts, err);
}

static column_head *head_of(const part *p, unsigned column)
{
    return p->column_at[column] ? &p->columns[p->column_at[column] - 1] : NULL;
}

/* ---- Dictionaries ---- */

static bool get_dictionary(pfw_decoder *d, const part *p, unsigned column, column_head *head)
{
    pfw_buf *texts = &d->texts[column - PFW_NUMBER_COLUMNS];
    pfw_cursor in = pfw_cursor_on(head->dictionary);
    size_t count = (size_t)pfw_get_at_most(&in, PFW_CHUNK_ROWS), offset = texts->size;
    uint64_t *cells = allocate(d, &d->arena, (count + PFW_PACK_SLACK) * sizeof *cells);
    if (!cells)
        return false;
    for (size_t first = 0; first < count; first += PFW_PAGE_ROWS)
        pfw_unpack(&in, cells + first, PFW_MIN(count - first, PFW_PAGE_ROWS));
    pfw_get_squeezed(&d->squeezer, &in, PFW_MIN(p->text_bytes, INT32_MAX - offset), texts);
    d->out_of_memory |= texts->failed;
    head->all_numbers = true;
    for (size_t i = 0; i < count && !in.bad; i++) {
        pfw_text text = {pfw_buf_view(texts).data + offset, (size_t)(cells[i] / 2)};
        if (text.size > texts->size - offset)
            return false;
        head->all_numbers = head->all_numbers && !(cells[i] & 1) && pfw_is_number(text);
        cells[i] = (uint64_t)pfw_text_cell(offset, text.size, cells[i] & 1);
        offset += text.size;
    }
    head->entries = in.bad ? NULL : (const int64_t *)cells;
    head->entry_count = count;
    return !in.bad;
}

/* Has the chunk's texts of a column hold a part's dictionary. */
static bool open_dictionary(pfw_decoder *d, const part *p, unsigned column, column_head *head)
{
    bool ok = head->entries || get_dictionary(d, p, column, head);
    d->chunk.texts[column] = pfw_buf_view(&d->texts[column - PFW_NUMBER_COLUMNS]).data;
    return ok;
}

/* Sets d->shape_flags to whether each shape has a number's text in the column; and says if any has.
 */
static bool flag_number_slots(pfw_decoder *d, unsigned column)
{
    bool any = false;
    for (uint32_t i = 0; i < d->chunk.shape_count; i++) {
        const pfw_slot *slot = pfw_shape_slot(d->chunk.shapes[i], column);
        any |= d->shape_flags[i] = slot && slot->type == PFW_SLOT_NUMBER;
    }
    return any;
}

static bool numbers_are_valid(const pfw_decoder *d, unsigned column, size_t count,
                              const int64_t *cells)
{
    int64_t checked = -1;
    for (size_t i = 0; i < count; i++) {
        pfw_row row = d->row_list.rows[i];
        if (!d->shape_flags[d->chunk.shape_of[row]] || (cells[row] == checked && checked >= 0))
            continue;
        checked = cells[row];
        if (checked < 0 || !pfw_is_number(pfw_slot_text(d->chunk.texts[column], checked)))
            return false;
    }
    return true;
}

/* ---- Columns ---- */

/* One page's share of a column. */
typedef struct {
    const open_page *page;
    const column_head *head;
    const pfw_row *rows;
    size_t count;
    int64_t *cells;
} slice;

static bool undo_from_shape(pfw_decoder *d, slice s, const uint64_t *residuals)
{
    pfw_cursor in = pfw_cursor_on(s.head->first_values);
    while (pfw_cursor_left(&in)) {
        uint64_t shape = pfw_get_at_most(&in, s.page->part->shape_count - 1);
        d->last_value[shape] = s.head->base + pfw_get_varint(&in);
    }
    for (size_t i = 0; i < s.count; i++)
        s.cells[s.rows[i]] =
            (int64_t)(d->last_value[d->listed_as[s.rows[i]]] += pfw_unzigzag(residuals[i]));
    return !in.bad;
}

static void undo_from_end(pfw_decoder *d, slice s, uint64_t expected, const uint64_t *residuals)
{
    const pfw_chunk *chunk = &d->chunk;
    const int64_t *lengths = chunk->cells + (size_t)s.head->partner * chunk->stride;
    const part *p = s.page->part;
    for (uint32_t i = 0; i < p->shape_count; i++)
        d->shape_flags[i] = p->shapes[i].id != UNSEEN &&
                            pfw_shape_uses(chunk->shapes[p->shapes[i].id], s.head->partner);
    for (size_t i = 0; i < s.count; i++) {
        pfw_row row = s.rows[i];
        expected += pfw_unzigzag(residuals[i]);
        s.cells[row] = (int64_t)expected;
        expected += (uint64_t)lengths[row] * d->shape_flags[d->listed_as[row]];
    }
}

static void undo_codes(slice s, uint64_t *residuals)
{
    uint64_t favourites[PFW_MOST_FAVOURITES];
    size_t count = 0;
    pfw_cursor in = pfw_cursor_on(s.head->favourites);
    do
        favourites[count++] = pfw_get_varint(&in);
    while (pfw_cursor_left(&in) && count < PFW_MOST_FAVOURITES);
    pfw_from_codes(favourites, count, residuals, s.count);
}

static bool get_numbers(pfw_decoder *d, slice s)
{
    uint64_t residuals[PFW_PAGE_ROWS + PFW_PACK_SLACK], value = s.head->base;
    pfw_predictor predictor = s.head->predictor;
    if (predictor == PFW_UNIFORM) {
        for (size_t i = 0; i < s.count; i++)
            s.cells[s.rows[i]] = (int64_t)value;
        return true;
    }
    pfw_cursor in = pfw_cursor_on(s.page->streams[s.head->place]);
    value += predictor >= PFW_FROM_PREVIOUS ? pfw_get_varint(&in) : 0;
    bool has_codes = s.head->favourites.size && pfw_get_varint(&in);
    pfw_unpack(&in, residuals, s.count);
    if (has_codes)
        undo_codes(s, residuals);
    if (predictor == PFW_FROM_BASE) {
        for (size_t i = 0; i < s.count; i++)
            s.cells[s.rows[i]] = (int64_t)(value + residuals[i]);
    } else if (predictor == PFW_FROM_PREVIOUS) {
        for (size_t i = 0; i < s.count; i++)
            s.cells[s.rows[i]] = (int64_t)(value += pfw_unzigzag(residuals[i]));
    } else if (predictor == PFW_FROM_END) {
        undo_from_end(d, s, value, residuals);
    } else if (!undo_from_shape(d, s, residuals)) {
        return false;
    }
    return !in.bad;
}

static bool look_up_entries(slice s)
{
    for (size_t i = 0; i < s.count; i++) {
        uint64_t code = (uint64_t)s.cells[s.rows[i]];
        if (code >= s.head->entry_count)
            return false;
        s.cells[s.rows[i]] = s.head->entries[code];
    }
    return true;
}

static bool get_column(pfw_decoder *d, unsigned column, int64_t *cells)
{
    const open_page *pages = PFW_ITEMS(&d->pages, open_page);
    size_t page_count = PFW_LENGTH(&d->pages, open_page);
    bool is_text = column >= PFW_NUMBER_COLUMNS, all_numbers = true;
    /* Partners first, since they use the same working memory. A cycle ends at the `loaded` flag. */
    for (size_t i = 0; i < page_count; i++) {
        const column_head *head = head_of(pages[i].part, column);
        if (head && head->predictor == PFW_FROM_END)
            pfw_chunk_column(&d->chunk, head->partner);
    }
    const pfw_row *rows = d->row_list.rows;
    size_t count = pfw_list_rows(&d->row_list, column);
    /* Rows that are left out get an empty text, and not one from an earlier chunk. */
    if (is_text && d->chunk.unwanted)
        memset(cells, 0, d->chunk.rows * sizeof *cells);
    for (size_t i = 0, from = 0, to; i < page_count; i++, from = to) {
        to = pfw_rows_before(rows, from, count, pages[i].end_row);
        if (from == to)
            continue;
        column_head *head = head_of(pages[i].part, column);
        slice s = {&pages[i], head, rows + from, to - from, cells};
        if (!head || !get_numbers(d, s) ||
            (is_text && !(open_dictionary(d, pages[i].part, column, head) && look_up_entries(s))))
            return false;
        all_numbers &= head->all_numbers;
    }
    return !is_text || all_numbers || !flag_number_slots(d, column) ||
           numbers_are_valid(d, column, count, cells);
}

static void load_column(pfw_chunk *chunk, unsigned column)
{
    pfw_decoder *d = chunk->loader;
    int64_t *cells = chunk->cells + (size_t)column * chunk->stride;
    if (get_column(d, column, cells))
        return;
    /* "0" is valid in a slot of any type. */
    chunk->texts[column] = "0";
    chunk->is_uniform[column] = false;
    for (uint32_t row = 0; row < chunk->rows; row++)
        cells[row] = pfw_text_cell(0, 1, false);
    pfw_error cause;
    (void)fail_decoding(d, &cause);
    pfw_chunk_fail(chunk, &cause);
}

/* Leaves a column that is malformed for load_column to report. */
static void note_uniform_columns(pfw_decoder *d, part *p)
{
    for (unsigned column = 0; column < PFW_COLUMNS; column++) {
        column_head *head = head_of(p, column);
        if (!head || head->predictor != PFW_UNIFORM)
            continue;
        bool is_text = column >= PFW_NUMBER_COLUMNS;
        if (is_text && (!open_dictionary(d, p, column, head) || head->entry_count != 1 ||
                        (!head->all_numbers && flag_number_slots(d, column))))
            continue;
        d->chunk.is_uniform[column] = true;
        d->chunk.only_cell[column] = is_text ? head->entries[0] : (int64_t)head->base;
    }
}

static void note_narrow_columns(pfw_chunk *chunk, part *const *parts, size_t count)
{
    memset(chunk->is_narrow, true, sizeof chunk->is_narrow);
    for (size_t i = 0; i < count; i++) {
        for (unsigned column = 0; column < PFW_NUMBER_COLUMNS; column++) {
            const column_head *head = head_of(parts[i], column);
            chunk->is_narrow[column] &= !head || head->is_narrow;
        }
    }
}

/* ---- Shapes ---- */

static bool build_own_shapes(pfw_decoder *d, part *p)
{
    enum { REPAIR_GROWTH = 8, SHAPE_OVERHEAD = 1024 };
    pfw_cursor in = pfw_cursor_on(p->own_shapes);
    d->raw.size = 0;
    pfw_get_squeezed(&d->squeezer, &in,
                     p->text_bytes * REPAIR_GROWTH + (uint64_t)p->shape_count * SHAPE_OVERHEAD,
                     &d->raw);
    pfw_status st = d->raw.failed ? PFW_ENOMEM : in.bad ? PFW_ECORRUPT : PFW_OK;
    in = pfw_cursor_on(pfw_buf_view(&d->raw));
    for (uint32_t i = 0; st == PFW_OK && i < p->shape_count; i++)
        if (!p->shapes[i].number)
            st = pfw_get_shape(pfw_get_text(&in), &d->arena, &d->members, &p->shapes[i].own);
    d->out_of_memory |= st == PFW_ENOMEM;
    return st == PFW_OK;
}

/* Gives a shape its id in the chunk, which an earlier part may have done. */
static bool enter_shape(pfw_decoder *d, part *p, listed_shape *listed)
{
    pfw_chunk *chunk = &d->chunk;
    if (!listed->number && !listed->own && !build_own_shapes(d, p))
        return false;
    const pfw_shape *shape = listed->own;
    if (listed->number) {
        pfw_status st = pfw_shared_shape(p->table, listed->number - 1, &shape);
        d->out_of_memory |= st == PFW_ENOMEM;
        if (st != PFW_OK)
            return false;
        uint16_t *id = &d->shared_ids[listed->number - 1];
        if (*id < chunk->shape_count && chunk->shapes[*id] == shape) {
            listed->id = *id;
            return true;
        }
        *id = (uint16_t)chunk->shape_count;
    }
    listed->id = (uint16_t)chunk->shape_count++;
    chunk->shapes[listed->id] = shape;
    chunk->shape_rows[listed->id] = 0;
    return true;
}

static bool get_shapes_of_rows(pfw_decoder *d, const open_page *page)
{
    uint64_t places[PFW_PAGE_ROWS + PFW_PACK_SLACK];
    part *p = page->part;
    pfw_cursor in = pfw_cursor_on(page->streams[0]);
    pfw_unpack(&in, places, page->end_row - page->first_row);
    uint32_t *restrict shape_rows = d->chunk.shape_rows;
    uint16_t *restrict shape_of = d->chunk.shape_of;
    listed_shape *shapes = p->shapes;
    uint64_t count = p->shape_count;
    for (uint32_t row = page->first_row, end = page->end_row, i = 0; row < end; row++, i++) {
        uint64_t place = places[i];
        if (place >= count || (shapes[place].id == UNSEEN && !enter_shape(d, p, &shapes[place])))
            return false;
        uint16_t id = shapes[place].id;
        d->listed_as[row] = (uint16_t)place;
        shape_of[row] = id;
        shape_rows[id]++;
    }
    return !in.bad;
}

static bool add_page(pfw_decoder *d, part *p, const pfw_page *stored)
{
    pfw_chunk *chunk = &d->chunk;
    open_page page = {p, chunk->rows, chunk->rows + (uint32_t)stored->extent.rows,
                      allocate(d, &chunk->scratch, p->stream_count * sizeof(pfw_text))};
    if (!page.streams)
        return false;
    pfw_cursor in = pfw_cursor_on((pfw_text){p->data + stored->at, stored->size});
    for (unsigned i = 0; i < p->stream_count; i++)
        page.streams[i] = pfw_get_text(&in);
    chunk->rows = page.end_row;
    chunk->bytes += stored->extent.bytes;
    pfw_buf_add(&d->pages, &page, sizeof page);
    d->out_of_memory |= d->pages.failed;
    return !in.bad && !d->pages.failed && get_shapes_of_rows(d, &page);
}

pfw_status pfw_decode(pfw_decoder *d, unsigned first, unsigned end, pfw_chunk **chunk,
                      pfw_error *err)
{
    part *const *parts = PFW_ITEMS(&d->parts, part *);
    size_t part_count = PFW_LENGTH(&d->parts, part *);
    uint64_t rows = 0;
    for (size_t i = 0; i < part_count; i++)
        for (unsigned k = first; k < PFW_MIN(end, parts[i]->page_count); k++)
            rows += parts[i]->pages[k].extent.rows;
    d->out_of_memory = false;
    d->pages.size = 0;
    if (rows == 0 || rows > PFW_CHUNK_ROWS)
        return fail_decoding(d, err);
    if (!pfw_chunk_reset(&d->chunk, (uint32_t)rows))
        return pfw_fail_memory(err);
    for (size_t i = 0; i < part_count; i++) {
        for (uint32_t k = 0; k < parts[i]->shape_count; k++)
            parts[i]->shapes[k].id = UNSEEN;
        for (unsigned k = first; k < PFW_MIN(end, parts[i]->page_count); k++)
            if (!add_page(d, parts[i], &parts[i]->pages[k]))
                return fail_decoding(d, err);
    }
    pfw_row_list_begin(&d->row_list, &d->chunk);
    d->chunk.can_narrow = part_count == 1;
    if (part_count == 1)
        note_uniform_columns(d, parts[0]);
    note_narrow_columns(&d->chunk, parts, part_count);
    d->chunk.load = load_column;
    d->chunk.loader = d;
    *chunk = &d->chunk;
    return PFW_OK;
}
