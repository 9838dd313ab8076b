/* encode.c - a parsed chunk to the bytes that codec.h describes. */
#include <stdlib.h>
#include <zstd.h>

#include "base/hash.h"
#include "index/codec/codec.h"
#include "index/codec/row_list.h"

struct pfw_encoder {
    ZSTD_CCtx *zstd;
    pfw_column_values columns[PFW_COLUMNS];
    pfw_buf cells; /* of int64_t: each column's entries, one after another */
    pfw_row_list row_list;
    pfw_buf raw, packed, column;
    uint64_t residuals[PFW_CHUNK_ROWS];
    int64_t last_of_shape[PFW_CHUNK_ROWS];
    bool shape_flags[PFW_CHUNK_ROWS];
    uint16_t table[2 * PFW_CHUNK_ROWS]; /* 1 + the entry of a text, by its hash */
};

pfw_encoder *pfw_encoder_new(void)
{
    pfw_encoder *encoder = calloc(1, sizeof *encoder);
    if (encoder && !(encoder->zstd = ZSTD_createCCtx())) {
        free(encoder);
        return NULL;
    }
    /* Short matches in a plane are mostly chance: they cost time, and save nothing. */
    if (encoder) {
        (void)ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_compressionLevel, 1);
        (void)ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_minMatch, 7);
    }
    return encoder;
}

void pfw_encoder_free(pfw_encoder *encoder)
{
    if (!encoder)
        return;
    ZSTD_freeCCtx(encoder->zstd);
    pfw_buf_free(&encoder->cells);
    pfw_buf_free(&encoder->raw);
    pfw_buf_free(&encoder->packed);
    pfw_buf_free(&encoder->column);
    free(encoder);
}

static void put_packed(pfw_encoder *e, pfw_text data, pfw_buf *out)
{
    enum { NOT_WORTH_IT = 24 };
    size_t bound = ZSTD_compressBound(data.size), size = data.size;
    char *packed = data.size > NOT_WORTH_IT ? pfw_buf_room(&e->packed, bound) : NULL;
    if (packed)
        size = ZSTD_compress2(e->zstd, packed, bound, data.data, data.size);
    pfw_put_varint(out, data.size);
    pfw_put_text(out, !ZSTD_isError(size) && size < data.size ? (pfw_text){packed, size} : data);
}

/* Like bytes compress far better side by side than whole numbers do. */
static void put_planes(pfw_encoder *e, size_t count, pfw_buf *out)
{
    const uint64_t *restrict values = e->residuals;
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= values[i];
    size_t width = bits ? (size_t)(71 - __builtin_clzll(bits)) / 8 : 0;
    pfw_put_varint(out, width);
    e->raw.size = 0;
    char *restrict planes = pfw_buf_room(&e->raw, count * width);
    if (!planes)
        return;
    for (size_t plane = 0; plane < width; plane++)
        for (size_t i = 0; i < count; i++)
            planes[plane * count + i] = (char)(values[i] >> 8 * plane);
    size_t step = count < PFW_FEW_VALUES ? count * width : count;
    for (size_t at = 0; at < count * width; at += step)
        put_packed(e, (pfw_text){planes + at, step}, out);
}

static void put_shapes(pfw_encoder *e, const pfw_chunk *chunk, pfw_buf *out)
{
    e->raw.size = 0;
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        const pfw_shape *shape = chunk->shapes[i];
        size_t repair_size = shape->kind == PFW_ROW_REPAIRED ? shape->record.size : 0;
        pfw_put_varint(&e->raw, shape->kind);
        pfw_put_varint(&e->raw, shape->start);
        pfw_put_text(&e->raw, shape->text);
        pfw_put_text(&e->raw, (pfw_text){shape->record.text, repair_size});
        pfw_put_varint(&e->raw, shape->slot_count);
        for (uint32_t k = 0; k < shape->slot_count; k++) {
            const pfw_slot *slot = &shape->slots[k];
            pfw_put_varint(&e->raw, slot->at - (k ? slot[-1].at : 0));
            pfw_buf_add(&e->raw, (uint8_t[]){slot->type, slot->scale, slot->column}, 3);
        }
    }
    put_packed(e, pfw_buf_view(&e->raw), out);
    for (uint32_t row = 0; row < chunk->rows; row++)
        e->residuals[row] = chunk->shape_of[row];
    put_planes(e, chunk->rows, out);
}

/* One column's entries. */
typedef struct {
    const pfw_chunk *chunk;
    unsigned number;
    int64_t *cells;
    const pfw_row *rows;
    size_t count;
} column;

/* Marks the columns in use, and returns room for all of their entries; NULL if out of memory. */
static int64_t *make_room(pfw_encoder *e, const pfw_chunk *chunk, bool is_used[PFW_COLUMNS])
{
    size_t total = 0;
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        const pfw_shape *shape = chunk->shapes[i];
        total += (size_t)shape->slot_count * chunk->shape_rows[i];
        for (uint32_t k = 0; k < shape->slot_count; k++)
            is_used[shape->slots[k].column] |= chunk->shape_rows[i] > 0;
    }
    return (void *)pfw_buf_room(&e->cells, total * sizeof(int64_t));
}

/* Gathers the cells that mean something. */
static column gather(pfw_encoder *e, const pfw_chunk *chunk, unsigned number, int64_t *restrict to)
{
    const int64_t *restrict cells = pfw_chunk_column((pfw_chunk *)chunk, number);
    size_t count = pfw_list_rows(&e->row_list, number);
    for (size_t i = 0; i < count; i++)
        to[i] = cells[e->row_list.rows[i]];
    return (column){chunk, number, to, e->row_list.rows, count};
}

static int column_at(const pfw_shape *shape, const char *path)
{
    const pfw_member *member = pfw_shape_find(shape, path);
    return member && member->tag ? shape->slots[member->tag - 1].column : -1;
}

/* The columns of ts and dur in the commonest shape, or -1. */
static void find_times(const pfw_chunk *chunk, int *ts, int *dur)
{
    uint32_t commonest = 0;
    for (uint32_t i = 1; i < chunk->shape_count; i++)
        if (chunk->shape_rows[i] > chunk->shape_rows[commonest])
            commonest = i;
    *ts = column_at(chunk->shapes[commonest], "ts");
    *dur = column_at(chunk->shapes[commonest], "dur");
    if (*dur >= PFW_NUMBER_COLUMNS)
        *dur = -1;
}

static void predict_from_end(pfw_encoder *e, const column *c, size_t from, size_t to, int partner)
{
    const pfw_chunk *chunk = c->chunk;
    const int64_t *lengths = pfw_chunk_column((pfw_chunk *)chunk, (unsigned)partner);
    for (uint32_t i = 0; i < chunk->shape_count; i++)
        e->shape_flags[i] = pfw_shape_slot(chunk->shapes[i], (unsigned)partner);
    uint64_t expected = (uint64_t)c->cells[from];
    for (size_t i = from; i < to; i++) {
        pfw_row row = c->rows[i];
        e->residuals[i] = pfw_zigzag((uint64_t)c->cells[i] - expected);
        expected =
            (uint64_t)c->cells[i] + (uint64_t)lengths[row] * e->shape_flags[chunk->shape_of[row]];
    }
}

static void predict_from_shape(pfw_encoder *e, const column *c, size_t from, size_t to)
{
    memset(e->shape_flags, 0, c->chunk->shape_count);
    int64_t previous = c->cells[from];
    for (size_t i = from; i < to; i++) {
        unsigned shape = c->chunk->shape_of[c->rows[i]];
        int64_t expected = e->shape_flags[shape] ? e->last_of_shape[shape] : previous;
        e->residuals[i] = pfw_zigzag((uint64_t)c->cells[i] - (uint64_t)expected);
        e->shape_flags[shape] = true;
        e->last_of_shape[shape] = previous = c->cells[i];
    }
}

/* Fills e->residuals for a range of entries, as if the column began there. */
static void predict(pfw_encoder *e, const column *c, pfw_predictor predictor, size_t from,
                    size_t to, int partner)
{
    const uint64_t *restrict cells = (const uint64_t *)c->cells;
    uint64_t *restrict residuals = e->residuals;
    if (predictor == PFW_FROM_MINIMUM) {
        uint64_t min = (uint64_t)e->columns[c->number].min;
        for (size_t i = from; i < to; i++)
            residuals[i] = cells[i] - min;
    } else if (predictor == PFW_FROM_PREVIOUS) {
        residuals[from] = 0;
        for (size_t i = from + 1; i < to; i++)
            residuals[i] = pfw_zigzag(cells[i] - cells[i - 1]);
    } else if (predictor == PFW_FROM_SHAPE) {
        predict_from_shape(e, c, from, to);
    } else {
        predict_from_end(e, c, from, to, partner);
    }
}

/* Guesses the bits that residuals compress to: a value seen lately costs few. */
static size_t cost_of(const uint64_t *residuals, size_t count)
{
    enum { REPEAT_BITS = 2, RECENT = 64 };
    uint64_t recent[RECENT] = {0};
    size_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = residuals[i], *slot = &recent[value * 0x9e3779b97f4a7c15U >> 58];
        size_t length = value ? (size_t)(65 - __builtin_clzll(value)) : 0;
        bits += *slot == value && length > 8 ? REPEAT_BITS + length / 8 : length;
        *slot = value;
    }
    return bits;
}

static void put_numbers(pfw_encoder *e, const column *c, int partner, pfw_buf *out)
{
    enum { SAMPLE = 384 };
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (size_t i = 0; i < c->count; i++) {
        min = PFW_MIN(min, c->cells[i]);
        max = PFW_MAX(max, c->cells[i]);
    }
    e->columns[c->number] = (pfw_column_values){c->cells, c->count, min, max};

    size_t size = PFW_MIN(c->count, SAMPLE), from = (c->count - size) / 2, least = SIZE_MAX;
    pfw_predictor best = PFW_FROM_MINIMUM;
    for (pfw_predictor p = 0; p < (partner < 0 ? PFW_FROM_END : PFW_PREDICTORS); p++) {
        predict(e, c, p, from, from + size, partner);
        size_t cost = cost_of(e->residuals + from, size);
        if (cost < least) {
            least = cost;
            best = p;
        }
    }
    pfw_put_varint(out, best);
    pfw_put_varint(out, pfw_zigzag((uint64_t)(best == PFW_FROM_MINIMUM ? min : c->cells[0])));
    if (best == PFW_FROM_END)
        pfw_put_varint(out, (uint64_t)partner);
    predict(e, c, best, 0, c->count, partner);
    put_planes(e, c->count, out);
}

/* Leaves the codes in e->residuals, and the distinct cells at the start of c->cells. */
static size_t intern(pfw_encoder *e, const column *c, const char *base)
{
    enum { LOOKAHEAD = 16 };
    size_t mask = 63, entries = 0;
    while (mask + 1 < 2 * c->count)
        mask = mask * 2 + 1;
    memset(e->table, 0, (mask + 1) * sizeof *e->table);
    int64_t previous = 0;
    for (size_t i = 0; i < c->count; i++) {
        int64_t cell = c->cells[i];
        /* The block has left the nearer caches since it was parsed. */
        __builtin_prefetch(base + (uint32_t)c->cells[PFW_MIN(i + LOOKAHEAD, c->count - 1)]);
        e->residuals[i] = PFW_CODE_SAME;
        if (i && pfw_same_text(base, cell, previous))
            continue;
        previous = cell;
        size_t at = pfw_hash(pfw_slot_text(base, cell), 0) & mask;
        while (e->table[at] && !pfw_same_text(base, cell, c->cells[e->table[at] - 1]))
            at = (at + 1) & mask;
        e->residuals[i] = e->table[at] ? PFW_CODE_FIRST_ENTRY + e->table[at] - 1U : PFW_CODE_NEW;
        if (!e->table[at]) {
            c->cells[entries++] = cell;
            e->table[at] = (uint16_t)entries;
        }
    }
    return entries;
}

static void put_texts(pfw_encoder *e, const column *c, pfw_buf *out)
{
    const char *base = c->chunk->texts[c->number];
    size_t entries = intern(e, c, base);
    e->columns[c->number] = (pfw_column_values){.cells = c->cells, .count = entries};
    put_planes(e, c->count, out);
    pfw_put_varint(out, entries);
    for (size_t i = 0; i < entries; i++)
        e->residuals[i] = pfw_slot_text(base, c->cells[i]).size * 2 + (c->cells[i] < 0);
    put_planes(e, entries, out);
    e->raw.size = 0;
    for (size_t i = 0; i < entries; i++)
        pfw_buf_text(&e->raw, pfw_slot_text(base, c->cells[i]));
    put_packed(e, pfw_buf_view(&e->raw), out);
}

const pfw_column_values *pfw_encode(pfw_encoder *e, const pfw_chunk *chunk, pfw_buf *out)
{
    bool is_used[PFW_COLUMNS] = {false};
    int64_t *room = make_room(e, chunk, is_used);
    if (!room)
        return NULL;
    pfw_row_list_begin(&e->row_list, chunk);
    pfw_put_varint(out, chunk->rows);
    pfw_put_varint(out, chunk->bytes);
    pfw_put_varint(out, chunk->shape_count);
    put_shapes(e, chunk, out);

    int ts, dur;
    find_times(chunk, &ts, &dur);
    for (unsigned c = 0; c < PFW_COLUMNS; c++) {
        if (!is_used[c])
            continue;
        column entries = gather(e, chunk, c, room);
        room += entries.count;
        e->column.size = 0;
        if (c < PFW_NUMBER_COLUMNS)
            put_numbers(e, &entries, (int)c == ts ? dur : -1, &e->column);
        else
            put_texts(e, &entries, &e->column);
        pfw_put_varint(out, c);
        pfw_put_text(out, pfw_buf_view(&e->column));
    }
    return out->failed || e->raw.failed || e->column.failed ? NULL : e->columns;
}
