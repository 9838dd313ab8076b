/* encode.c - a parsed chunk to the bytes that codec.h describes. */
#include <stdlib.h>

#include "base/hash.h"
#include "index/codec/codec.h"
#include "index/codec/favourites.h"
#include "index/codec/row_list.h"
#include "index/codec/squeeze.h"

/* How a column is stored. Choosing costs about as much as storing, so a plan serves for a while. */
typedef struct {
    pfw_predictor predictor;
    pfw_favourites favourites;
    pfw_packing packing;
    size_t sample_size;
    unsigned uses_left;
} plan;

enum { SHAPE_IDS = PFW_COLUMNS }; /* the number of their plan */

struct pfw_encoder {
    pfw_chunk *chunk;
    unsigned page_count;
    pfw_column_values columns[PFW_COLUMNS];
    plan plans[PFW_COLUMNS + 1];
    pfw_buf cells; /* of int64_t: each column's values, one after another */
    pfw_buf head, raw, own_shapes, pages[PFW_CHUNK_PAGES];
    pfw_squeezer squeezer;
    pfw_row_list row_list;
    int64_t codes[PFW_CHUNK_ROWS];
    uint16_t table[2 * PFW_CHUNK_ROWS]; /* 1 + the entry of a text, by its hash */

    /* By shape. */
    uint32_t numbers[PFW_CHUNK_ROWS];
    int64_t first_value[PFW_CHUNK_ROWS], last_value[PFW_CHUNK_ROWS];
    bool has_partner[PFW_CHUNK_ROWS];
    uint16_t place_of[PFW_CHUNK_ROWS]; /* in the head's list */
    uint32_t listed[PFW_CHUNK_ROWS];   /* the shapes, in that order */
    uint16_t users[PFW_CHUNK_ROWS];    /* the shapes that use the column at hand */
};

uint32_t pfw_checksum(pfw_text data)
{
    return (uint32_t)pfw_hash(data, 0);
}

pfw_encoder *pfw_encoder_new(void)
{
    return calloc(1, sizeof(pfw_encoder));
}

void pfw_encoder_free(pfw_encoder *encoder)
{
    if (!encoder)
        return;
    pfw_squeezer_free(&encoder->squeezer);
    pfw_buf_free(&encoder->cells);
    pfw_buf_free(&encoder->head);
    pfw_buf_free(&encoder->raw);
    pfw_buf_free(&encoder->own_shapes);
    for (size_t i = 0; i < PFW_CHUNK_PAGES; i++)
        pfw_buf_free(&encoder->pages[i]);
    free(encoder);
}

static void put_residuals(pfw_buf *page, uint64_t *residuals, size_t count, pfw_packing packing)
{
    char *room = pfw_buf_room(page, PFW_MOST_PACKED);
    if (room)
        page->size += (size_t)(pfw_pack(residuals, count, packing, room) - room);
}

static bool needs_plan(plan *p, size_t sample_size)
{
    enum { USES = 16 };
    if (p->uses_left && p->sample_size >= sample_size / 2) {
        p->uses_left--;
        return false;
    }
    p->sample_size = sample_size;
    p->uses_left = USES;
    return true;
}

/* ---- Shapes ---- */

static int by_rows(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x < y) - (x > y);
}

/* The commonest shapes are listed first, so that most rows take few bits. */
static void list_shapes(pfw_encoder *e)
{
    const pfw_chunk *chunk = e->chunk;
    for (uint32_t i = 0; i < chunk->shape_count; i++)
        e->listed[i] = chunk->shape_rows[i] << 16 | i;
    qsort(e->listed, chunk->shape_count, sizeof *e->listed, by_rows);
    for (uint32_t place = 0; place < chunk->shape_count; place++)
        e->place_of[e->listed[place] &= UINT16_MAX] = (uint16_t)place;
}

static size_t places_in_page(const pfw_encoder *e, unsigned page, uint64_t *residuals)
{
    const uint16_t *shape_of = e->chunk->shape_of + (size_t)page * PFW_PAGE_ROWS;
    size_t count = PFW_MIN(e->chunk->rows - page * PFW_PAGE_ROWS, PFW_PAGE_ROWS);
    for (size_t i = 0; i < count; i++)
        residuals[i] = e->place_of[shape_of[i]];
    return count;
}

static void put_shape_ids(pfw_encoder *e)
{
    uint64_t residuals[PFW_PAGE_ROWS];
    plan *p = &e->plans[SHAPE_IDS];
    if (needs_plan(p, PFW_MIN(e->chunk->rows, PFW_PAGE_ROWS)))
        pfw_choose_packing(residuals, places_in_page(e, (e->page_count - 1) / 2, residuals),
                           &p->packing);
    for (unsigned page = 0; page < e->page_count; page++) {
        size_t start = pfw_begin_text(&e->pages[page]);
        put_residuals(&e->pages[page], residuals, places_in_page(e, page, residuals), p->packing);
        pfw_end_text(&e->pages[page], start);
    }
}

/* A shape with no slots is seldom met again, so it stays with its chunk. */
static void put_shapes(pfw_encoder *e, pfw_shape_sharer sharer)
{
    const pfw_chunk *chunk = e->chunk;
    e->raw.size = e->own_shapes.size = 0;
    list_shapes(e);
    for (uint32_t i = 0; i < chunk->shape_count; i++)
        if (chunk->shapes[e->listed[i]]->slot_count)
            pfw_put_shape(chunk->shapes[e->listed[i]], &e->raw);
    if (e->raw.failed)
        return;
    sharer.share(sharer.state, pfw_buf_view(&e->raw), e->numbers);
    pfw_put_varint(&e->head, chunk->shape_count);
    for (uint32_t i = 0, offered = 0; i < chunk->shape_count; i++) {
        const pfw_shape *shape = chunk->shapes[e->listed[i]];
        uint32_t number = shape->slot_count ? e->numbers[offered++] : 0;
        pfw_put_varint(&e->head, number);
        if (!number)
            pfw_put_shape(shape, &e->own_shapes);
    }
    size_t start = pfw_begin_text(&e->head);
    pfw_put_squeezed(&e->squeezer, pfw_buf_view(&e->own_shapes), &e->head);
    pfw_end_text(&e->head, start);
    put_shape_ids(e);
}

/* ---- Columns ---- */

/* The numbers of one column, for the rows that have it. */
typedef struct {
    const int64_t *values;
    const pfw_row *rows;
    size_t count, user_count;
    int64_t base;
    int partner; /* the column of dur, if this is that of ts; else -1 */
    const int64_t *lengths;
} column;

static void predict_from_shape(pfw_encoder *e, const column *c, size_t from, size_t to,
                               uint64_t *restrict residuals)
{
    const uint16_t *shape_of = e->chunk->shape_of;
    for (size_t i = 0; i < c->user_count; i++)
        e->last_value[e->users[i]] = e->first_value[e->users[i]];
    for (size_t i = from; i < to; i++) {
        int64_t *last = &e->last_value[shape_of[c->rows[i]]];
        residuals[i - from] = pfw_zigzag((uint64_t)c->values[i] - (uint64_t)*last);
        *last = c->values[i];
    }
}

static void predict_from_end(const pfw_encoder *e, const column *c, size_t from, size_t to,
                             uint64_t *restrict residuals)
{
    const uint16_t *shape_of = e->chunk->shape_of;
    uint64_t expected = (uint64_t)c->values[from];
    for (size_t i = from; i < to; i++) {
        pfw_row row = c->rows[i];
        residuals[i - from] = pfw_zigzag((uint64_t)c->values[i] - expected);
        expected =
            (uint64_t)c->values[i] + (uint64_t)c->lengths[row] * e->has_partner[shape_of[row]];
    }
}

/* For a range of values that is not empty, as if a page began there. */
static void predict(pfw_encoder *e, const column *c, pfw_predictor predictor, size_t from,
                    size_t to, uint64_t *restrict residuals)
{
    const uint64_t *restrict values = (const uint64_t *)c->values + from;
    if (predictor == PFW_FROM_BASE) {
        for (size_t i = 0; i < to - from; i++)
            residuals[i] = values[i] - (uint64_t)c->base;
    } else if (predictor == PFW_FROM_PREVIOUS) {
        residuals[0] = 0;
        for (size_t i = 1; i < to - from; i++)
            residuals[i] = pfw_zigzag(values[i] - values[i - 1]);
    } else if (predictor == PFW_FROM_SHAPE) {
        predict_from_shape(e, c, from, to, residuals);
    } else {
        predict_from_end(e, c, from, to, residuals);
    }
}

/* Lists the shapes that use a column, each with its first value. */
static void list_users(pfw_encoder *e, column *c)
{
    const pfw_selection *by_shape = pfw_rows_by_shape(e->chunk);
    c->user_count = 0;
    for (uint32_t shape = 0; shape < e->chunk->shape_count; shape++) {
        if (!e->row_list.wanted[shape])
            continue;
        e->users[c->user_count++] = (uint16_t)shape;
        e->first_value[shape] =
            c->values[pfw_rows_before(c->rows, 0, c->count, *by_shape[shape].rows)];
    }
}

static void keep_if_better(const plan *trial, size_t bits, size_t *least, plan *best)
{
    if (bits < *least) {
        *least = bits;
        *best = *trial;
    }
}

/* Tries each predictor on a few stretches of the column. */
static void choose_plan(pfw_encoder *e, const column *c, plan *best)
{
    enum { STRETCHES = 3 };
    uint64_t residuals[PFW_PAGE_ROWS];
    size_t stretches = c->count > PFW_PAGE_ROWS ? STRETCHES : 1;
    size_t size = best->sample_size / stretches, least = SIZE_MAX;
    plan trial = *best;
    for (pfw_predictor p = 0; p < (c->partner < 0 ? PFW_FROM_END : PFW_UNIFORM); p++) {
        for (size_t i = 0; i < stretches; i++) {
            size_t from = (c->count - size) * (2 * i + 1) / (2 * stretches);
            predict(e, c, p, from, from + size, residuals + i * size);
        }
        /* The head takes about three bytes for each shape, or each favourite. */
        size_t listed = p == PFW_FROM_SHAPE ? c->user_count : 0, count = stretches * size;
        trial.predictor = p;
        trial.favourites.count = 0;
        size_t bits = pfw_choose_packing(residuals, count, &trial.packing);
        keep_if_better(&trial, bits + 24 * listed * count / c->count, &least, best);
        if (bits < count) /* there is little left to save */
            continue;
        pfw_choose_favourites(residuals, count, &trial.favourites);
        if (!pfw_to_codes(&trial.favourites, residuals, count))
            continue;
        /* Codes take time, and a sample flatters them. */
        bits = pfw_choose_packing(residuals, count, &trial.packing) * 5 / 4;
        keep_if_better(&trial, bits + 24 * (listed + trial.favourites.count) * count / c->count,
                       &least, best);
    }
}

static void put_pages(pfw_encoder *e, const column *c, const plan *p)
{
    uint64_t residuals[PFW_PAGE_ROWS];
    for (size_t page = 0, from = 0, to; page < e->page_count; page++, from = to) {
        to = pfw_rows_before(c->rows, from, c->count, (uint32_t)(page + 1) * PFW_PAGE_ROWS);
        pfw_buf *out = &e->pages[page];
        size_t start = pfw_begin_text(out);
        if (from < to) {
            if (p->predictor >= PFW_FROM_PREVIOUS)
                pfw_put_varint(out, (uint64_t)c->values[from] - (uint64_t)c->base);
            predict(e, c, p->predictor, from, to, residuals);
            if (p->favourites.count)
                pfw_put_varint(out, pfw_to_codes(&p->favourites, residuals, to - from));
            put_residuals(out, residuals, to - from, p->packing);
        }
        pfw_end_text(out, start);
    }
}

static void put_numbers(pfw_encoder *e, column *c, plan *p)
{
    p->uses_left *= p->predictor != PFW_FROM_END || c->partner >= 0;
    bool chooses = needs_plan(p, PFW_MIN(c->count, PFW_PAGE_ROWS));
    if (chooses || p->predictor == PFW_FROM_SHAPE)
        list_users(e, c);
    if (chooses)
        choose_plan(e, c, p);
    pfw_put_varint(&e->head, p->predictor);
    pfw_put_signed(&e->head, c->base);
    if (p->predictor == PFW_FROM_END)
        pfw_put_varint(&e->head, (uint64_t)c->partner);
    if (p->predictor == PFW_FROM_SHAPE) {
        size_t start = pfw_begin_text(&e->head);
        for (size_t i = 0; i < c->user_count; i++) {
            pfw_put_varint(&e->head, e->place_of[e->users[i]]);
            pfw_put_varint(&e->head, (uint64_t)e->first_value[e->users[i]] - (uint64_t)c->base);
        }
        pfw_end_text(&e->head, start);
    }
    size_t start = pfw_begin_text(&e->head);
    for (size_t i = 0; i < p->favourites.count; i++)
        pfw_put_varint(&e->head, p->favourites.values[i]);
    pfw_end_text(&e->head, start);
    put_pages(e, c, p);
}

/* Leaves each row's entry in e->codes, and the distinct cells in `entries`. Returns their count. */
static size_t intern(pfw_encoder *e, const column *c, const int64_t *cells, const char *base,
                     int64_t *entries)
{
    size_t mask = 63, count = 0;
    while (mask + 1 < 2 * c->count)
        mask = mask * 2 + 1;
    memset(e->table, 0, (mask + 1) * sizeof *e->table);
    int64_t previous = 0;
    for (size_t i = 0, code = 0; i < c->count; e->codes[i++] = (int64_t)code) {
        int64_t cell = cells[c->rows[i]];
        if (i && pfw_same_text(base, cell, previous))
            continue;
        previous = cell;
        size_t at = pfw_hash(pfw_slot_text(base, cell), 0) & mask;
        while (e->table[at] && !pfw_same_text(base, cell, entries[e->table[at] - 1]))
            at = (at + 1) & mask;
        if (!e->table[at]) {
            entries[count++] = cell;
            e->table[at] = (uint16_t)count;
        }
        code = e->table[at] - 1U;
    }
    return count;
}

static void put_dictionary(pfw_encoder *e, const pfw_column_values *entries, const char *base)
{
    uint64_t sizes[PFW_PAGE_ROWS];
    e->raw.size = 0;
    pfw_put_varint(&e->head, entries->count);
    for (size_t first = 0; first < entries->count; first += PFW_PAGE_ROWS) {
        size_t count = PFW_MIN(entries->count - first, PFW_PAGE_ROWS), changes = 0;
        for (size_t i = 0; i < count; i++) {
            int64_t cell = entries->cells[first + i];
            sizes[i] = pfw_slot_text(base, cell).size * 2 + (cell < 0);
            changes += i && sizes[i] != sizes[i - 1];
            pfw_buf_text(&e->raw, pfw_slot_text(base, cell));
        }
        put_residuals(&e->head, sizes, count, (pfw_packing){.in_runs = 2 * changes + 8 < count});
    }
    pfw_put_squeezed(&e->squeezer, pfw_buf_view(&e->raw), &e->head);
}

static void gather_numbers(column *c, const int64_t *cells, int64_t *restrict to,
                           pfw_column_values *seen)
{
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (size_t i = 0; i < c->count; i++) {
        to[i] = cells[c->rows[i]];
        min = PFW_MIN(min, to[i]);
        max = PFW_MAX(max, to[i]);
    }
    *seen = (pfw_column_values){to, c->count, min, max};
    c->values = to;
    c->base = min;
}

static bool is_narrow(const pfw_column_values *numbers)
{
    return numbers->min >= INT32_MIN && numbers->max <= INT32_MAX;
}

/* `room` is for what e->columns is to hold. */
static void put_column(pfw_encoder *e, unsigned number, int partner, int64_t *room)
{
    pfw_chunk *chunk = e->chunk;
    const int64_t *cells = pfw_chunk_column(chunk, number);
    pfw_column_values *seen = &e->columns[number];
    bool is_text = number >= PFW_NUMBER_COLUMNS;
    pfw_put_varint(&e->head, number);
    size_t start = pfw_begin_text(&e->head);
    if (chunk->is_uniform[number]) {
        *room = chunk->only_cell[number];
        *seen = (pfw_column_values){room, 1, *room, *room};
        pfw_put_varint(&e->head, is_narrow(seen));
        pfw_put_varint(&e->head, PFW_UNIFORM);
        pfw_put_signed(&e->head, is_text ? 0 : *room);
    } else {
        column c = {.count = pfw_list_rows(&e->row_list, number),
                    .rows = e->row_list.rows,
                    .values = e->codes,
                    .partner = partner};
        if (is_text)
            *seen = (pfw_column_values){.cells = room,
                                        .count = intern(e, &c, cells, chunk->texts[number], room)};
        else
            gather_numbers(&c, cells, room, seen);
        c.lengths = partner < 0 ? NULL : pfw_chunk_column(chunk, (unsigned)partner);
        for (uint32_t i = 0; partner >= 0 && i < chunk->shape_count; i++)
            e->has_partner[i] = pfw_shape_uses(chunk->shapes[i], (unsigned)partner);
        pfw_put_varint(&e->head, is_narrow(seen));
        put_numbers(e, &c, &e->plans[number]);
    }
    if (is_text)
        put_dictionary(e, seen, chunk->texts[number]);
    pfw_end_text(&e->head, start);
}

static int number_column_at(const pfw_shape *shape, const char *path)
{
    const pfw_member *member = pfw_shape_find(shape, path);
    int number = member && member->tag ? shape->slots[member->tag - 1].column : -1;
    return number < PFW_NUMBER_COLUMNS ? number : -1;
}

static bool put_columns(pfw_encoder *e)
{
    const pfw_chunk *chunk = e->chunk;
    pfw_shape all = {0};
    size_t total = 0;
    uint32_t commonest = 0, most_rows = 0; /* of the shapes that have a duration */
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        total += (size_t)chunk->shapes[i]->slot_count * chunk->shape_rows[i];
        for (size_t k = 0; k < PFW_COUNT(all.columns); k++)
            all.columns[k] |= chunk->shapes[i]->columns[k];
        if (chunk->shape_rows[i] > most_rows && number_column_at(chunk->shapes[i], "dur") >= 0)
            most_rows = chunk->shape_rows[commonest = i];
    }
    int64_t *room = (void *)pfw_buf_room(&e->cells, total * sizeof *room);
    if (!room)
        return false;
    int ts = number_column_at(chunk->shapes[commonest], "ts");
    int dur = number_column_at(chunk->shapes[commonest], "dur");
    pfw_row_list_begin(&e->row_list, chunk);
    for (unsigned number = 0; number < PFW_COLUMNS; number++) {
        if (!pfw_shape_uses(&all, number))
            continue;
        put_column(e, number, (int)number == ts ? dur : -1, room);
        room += e->columns[number].count;
    }
    return true;
}

static void put_page_list(const pfw_encoder *e, pfw_buf *out)
{
    const pfw_chunk *chunk = e->chunk;
    bool all_lines = true;
    for (uint32_t i = 0; i < chunk->shape_count; i++)
        all_lines &= chunk->shapes[i]->newlines == 1;
    pfw_put_varint(out, chunk->rows);
    for (uint32_t page = 0; page < e->page_count; page++) {
        uint32_t first = page * PFW_PAGE_ROWS, end = PFW_MIN(first + PFW_PAGE_ROWS, chunk->rows);
        uint64_t newlines = all_lines ? end - first : 0;
        for (uint32_t row = first; !all_lines && row < end; row++)
            newlines += pfw_row_shape(chunk, row)->newlines;
        pfw_put_varint(out, e->pages[page].size);
        pfw_put_varint(out, pfw_checksum(pfw_buf_view(&e->pages[page])));
        pfw_put_varint(out, newlines);
        pfw_put_varint(out, chunk->row_at[end] - chunk->row_at[first]);
    }
}

const pfw_column_values *pfw_encode(pfw_encoder *e, pfw_chunk *chunk, pfw_shape_sharer sharer,
                                    pfw_buf *out)
{
    e->chunk = chunk;
    e->page_count = (chunk->rows + PFW_PAGE_ROWS - 1) / PFW_PAGE_ROWS;
    e->head.size = 0;
    for (unsigned page = 0; page < e->page_count; page++)
        e->pages[page].size = 0;
    put_shapes(e, sharer);
    bool failed = !put_columns(e) || e->head.failed || e->raw.failed || e->own_shapes.failed;

    size_t start = pfw_begin_text(out);
    put_page_list(e, out);
    pfw_buf_text(out, pfw_buf_view(&e->head));
    pfw_end_text(out, start);
    for (unsigned page = 0; page < e->page_count; page++) {
        pfw_buf_text(out, pfw_buf_view(&e->pages[page]));
        failed |= e->pages[page].failed;
    }
    return failed || out->failed ? NULL : e->columns;
}
