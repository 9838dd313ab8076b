/*
 * decode.c - the bytes that codec.h describes, back to a chunk.
 *
 * Readers of a chunk check no bounds, so every size, id and offset is proved here.
 */
#include <stdlib.h>
#include <zstd.h>

#include "base/number.h"
#include "index/codec/codec.h"
#include "index/codec/row_list.h"

/* A block holds at most a record of 64 MiB, and as much again of other text. */
enum { LARGEST_TEXT = 160 << 20 };

struct pfw_decoder {
    ZSTD_DCtx *zstd;
    pfw_chunk chunk;
    pfw_text columns[PFW_COLUMNS];
    pfw_buf raw, members;
    bool out_of_memory;
    uint64_t residuals[PFW_CHUNK_ROWS];
    int64_t values[PFW_CHUNK_ROWS]; /* by shape, or by entry of a text column */
    uint8_t shape_flags[PFW_CHUNK_ROWS];
    pfw_row_list row_list; /* has the rows of the column under way */
};

pfw_decoder *pfw_decoder_new(void)
{
    pfw_decoder *decoder = calloc(1, sizeof *decoder);
    if (decoder && !(decoder->zstd = ZSTD_createDCtx())) {
        free(decoder);
        return NULL;
    }
    return decoder;
}

void pfw_decoder_free(pfw_decoder *decoder)
{
    if (!decoder)
        return;
    ZSTD_freeDCtx(decoder->zstd);
    pfw_chunk_free(&decoder->chunk);
    pfw_buf_free(&decoder->raw);
    pfw_buf_free(&decoder->members);
    free(decoder);
}

/* The result lies in the input or in d->raw. */
static pfw_text get_packed(pfw_decoder *d, pfw_cursor *in, uint64_t largest)
{
    size_t size = (size_t)pfw_get_at_most(in, largest);
    pfw_text data = pfw_get_text(in);
    if (data.size == size)
        return data;
    char *raw = NULL;
    if (!in->bad && ZSTD_getFrameContentSize(data.data, data.size) == size) {
        raw = pfw_buf_room(&d->raw, size);
        d->out_of_memory |= !raw;
    }
    if (raw && ZSTD_decompressDCtx(d->zstd, raw, size, data.data, data.size) == size)
        return (pfw_text){raw, size};
    pfw_cursor_fail(in);
    return pfw_text_of("");
}

/* Fills d->residuals. After a failure they may be any numbers. */
static void get_planes(pfw_decoder *d, pfw_cursor *in, size_t count)
{
    uint64_t *restrict values = d->residuals;
    size_t width = (size_t)pfw_get_at_most(in, 8);
    size_t step = count < PFW_FEW_VALUES ? count * width : count;
    if (width == 0)
        memset(values, 0, count * sizeof *values);
    pfw_text planes = {0};
    for (size_t plane = 0; plane < width && count; plane++) {
        if (planes.size == 0 && (planes = get_packed(d, in, step)).size != step) {
            pfw_cursor_fail(in);
            return;
        }
        const unsigned char *restrict bytes = (const unsigned char *)planes.data;
        if (plane == 0)
            for (size_t i = 0; i < count; i++)
                values[i] = bytes[i];
        else
            for (size_t i = 0; i < count; i++)
                values[i] |= (uint64_t)bytes[i] << 8 * plane;
        planes = (pfw_text){planes.data + count, planes.size - count};
    }
}

/* Sets d->shape_flags to whether each shape has a slot in the column. */
static void flag_shapes(pfw_decoder *d, unsigned column)
{
    for (uint32_t i = 0; i < d->chunk.shape_count; i++)
        d->shape_flags[i] = pfw_shape_slot(d->chunk.shapes[i], column) != NULL;
}

static void undo_from_shape(pfw_decoder *d, uint64_t previous, size_t count, int64_t *cells)
{
    memset(d->shape_flags, 0, d->chunk.shape_count);
    for (size_t i = 0; i < count; i++) {
        unsigned shape = d->chunk.shape_of[d->row_list.rows[i]];
        previous = (d->shape_flags[shape] ? (uint64_t)d->values[shape] : previous) +
                   pfw_unzigzag(d->residuals[i]);
        d->shape_flags[shape] = true;
        cells[d->row_list.rows[i]] = d->values[shape] = (int64_t)previous;
    }
}

static void undo_from_end(pfw_decoder *d, uint64_t expected, size_t count, unsigned partner,
                          int64_t *cells)
{
    const int64_t *lengths = pfw_chunk_column(&d->chunk, partner);
    flag_shapes(d, partner);
    for (size_t i = 0; i < count; i++) {
        pfw_row row = d->row_list.rows[i];
        expected += pfw_unzigzag(d->residuals[i]);
        cells[row] = (int64_t)expected;
        expected += (uint64_t)lengths[row] * d->shape_flags[d->chunk.shape_of[row]];
    }
}

static void get_numbers(pfw_decoder *d, pfw_cursor *in, unsigned column, int64_t *cells)
{
    pfw_predictor predictor = (pfw_predictor)pfw_get_at_most(in, PFW_PREDICTORS - 1);
    uint64_t value = pfw_unzigzag(pfw_get_varint(in));
    unsigned partner = 0;
    if (predictor == PFW_FROM_END) {
        /* First, since it uses the same working memory. A cycle ends at the `loaded` flag. */
        partner = (unsigned)pfw_get_at_most(in, PFW_NUMBER_COLUMNS - 1);
        pfw_chunk_column(&d->chunk, partner);
    }
    size_t count = pfw_list_rows(&d->row_list, column);
    get_planes(d, in, count);
    if (predictor == PFW_FROM_MINIMUM) {
        for (size_t i = 0; i < count; i++)
            cells[d->row_list.rows[i]] = (int64_t)(value + d->residuals[i]);
    } else if (predictor == PFW_FROM_PREVIOUS) {
        for (size_t i = 0; i < count; i++)
            cells[d->row_list.rows[i]] = (int64_t)(value += pfw_unzigzag(d->residuals[i]));
    } else if (predictor == PFW_FROM_SHAPE) {
        undo_from_shape(d, value, count, cells);
    } else {
        undo_from_end(d, value, count, partner, cells);
    }
}

/* Reads the distinct texts into d->values, as cells, and returns their count. */
static size_t get_entries(pfw_decoder *d, pfw_cursor *in, unsigned column, size_t most)
{
    size_t entries = (size_t)pfw_get_at_most(in, most), offset = 0;
    get_planes(d, in, entries);
    pfw_text bytes = pfw_arena_copy(&d->chunk.scratch, get_packed(d, in, d->chunk.bytes));
    d->out_of_memory |= !bytes.data;
    for (size_t i = 0; i < entries; i++) {
        uint64_t size = d->residuals[i] / 2;
        if (!bytes.data || size > bytes.size - offset)
            return 0;
        d->values[i] = pfw_text_cell(offset, (size_t)size, d->residuals[i] & 1);
        offset += (size_t)size;
    }
    d->chunk.texts[column] = bytes.data;
    return entries;
}

static bool numbers_are_valid(pfw_decoder *d, unsigned column, size_t count, const int64_t *cells)
{
    bool any = false;
    for (uint32_t i = 0; i < d->chunk.shape_count; i++) {
        const pfw_slot *slot = pfw_shape_slot(d->chunk.shapes[i], column);
        any |= d->shape_flags[i] = slot && slot->type == PFW_SLOT_NUMBER;
    }
    int64_t checked = -1;
    for (size_t i = 0; any && i < count; i++) {
        int64_t cell = cells[d->row_list.rows[i]];
        if (!d->shape_flags[d->chunk.shape_of[d->row_list.rows[i]]] || cell == checked)
            continue;
        if (cell < 0 || !pfw_is_number(pfw_slot_text(d->chunk.texts[column], cell)))
            return false;
        checked = cell;
    }
    return true;
}

static void get_texts(pfw_decoder *d, pfw_cursor *in, unsigned column, int64_t *cells)
{
    size_t count = pfw_list_rows(&d->row_list, column);
    get_planes(d, in, count);
    /* The codes wait in the cells while the entries use the working memory. */
    for (size_t i = 0; i < count; i++)
        cells[d->row_list.rows[i]] = (int64_t)d->residuals[i];
    uint64_t entries = get_entries(d, in, column, count), entry = 0, introduced = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t code = (uint64_t)cells[d->row_list.rows[i]];
        entry = code >= PFW_CODE_FIRST_ENTRY ? code - PFW_CODE_FIRST_ENTRY : entry;
        entry = code == PFW_CODE_NEW ? introduced : entry;
        introduced += code == PFW_CODE_NEW;
        if (entry >= entries) {
            pfw_cursor_fail(in);
            return;
        }
        cells[d->row_list.rows[i]] = d->values[entry];
    }
    if (!numbers_are_valid(d, column, count, cells))
        pfw_cursor_fail(in);
}

static pfw_status fail_decoding(const pfw_decoder *d, pfw_error *err)
{
    if (d->out_of_memory)
        return pfw_fail_memory(err);
    return pfw_fail(err, PFW_EIO, "its entry in the index is malformed; run `pfw index --force`");
}

static void load_column(pfw_chunk *chunk, unsigned column)
{
    pfw_decoder *d = chunk->loader;
    int64_t *cells = chunk->cells + (size_t)column * chunk->stride;
    pfw_cursor in = pfw_cursor_on(d->columns[column]);
    if (column < PFW_NUMBER_COLUMNS)
        get_numbers(d, &in, column, cells);
    else
        get_texts(d, &in, column, cells);
    if (!in.bad)
        return;
    /* "0" is valid in a slot of any type. */
    chunk->texts[column] = "0";
    for (uint32_t row = 0; row < chunk->rows; row++)
        cells[row] = pfw_text_cell(0, 1, false);
    pfw_error cause;
    (void)fail_decoding(d, &cause);
    pfw_chunk_fail(chunk, &cause);
}

static bool get_shape(pfw_decoder *d, pfw_cursor *in, const pfw_shape **shape)
{
    pfw_slot slots[PFW_COLUMNS];
    pfw_shape_parts parts = {.slots = slots};
    parts.kind = (pfw_row_kind)pfw_get_at_most(in, PFW_ROW_KINDS - 1);
    parts.start = (uint32_t)pfw_get_at_most(in, UINT32_MAX);
    parts.text = pfw_get_text(in);
    parts.repair = pfw_get_text(in);
    parts.slot_count = (uint32_t)pfw_get_at_most(in, PFW_COLUMNS);
    for (uint32_t k = 0, at = 0; k < parts.slot_count; k++) {
        slots[k].at = at += (uint32_t)pfw_get_at_most(in, UINT32_MAX);
        slots[k].type = (uint8_t)pfw_get_at_most(in, UINT8_MAX);
        slots[k].scale = (uint8_t)pfw_get_at_most(in, UINT8_MAX);
        slots[k].column = (uint8_t)pfw_get_at_most(in, UINT8_MAX);
    }
    pfw_status st =
        in->bad ? PFW_ECORRUPT : pfw_shape_build(&parts, &d->chunk.scratch, &d->members, shape);
    d->out_of_memory |= st == PFW_ENOMEM;
    return st == PFW_OK;
}

static bool get_rows(pfw_decoder *d, pfw_cursor *in)
{
    enum { REPAIR_GROWTH = 8, SHAPE_OVERHEAD = 1024 };
    pfw_chunk *chunk = &d->chunk;
    uint32_t shape_count = (uint32_t)pfw_get_at_most(in, chunk->rows);
    pfw_cursor shapes = pfw_cursor_on(
        get_packed(d, in, chunk->bytes * REPAIR_GROWTH + (uint64_t)shape_count * SHAPE_OVERHEAD));
    for (uint32_t i = 0; i < shape_count; i++) {
        if (!get_shape(d, &shapes, &chunk->shapes[i]))
            return false;
        chunk->shape_rows[i] = 0;
    }
    chunk->shape_count = shape_count;
    pfw_row_list_begin(&d->row_list, chunk);
    get_planes(d, in, chunk->rows);
    uint32_t *restrict shape_rows = chunk->shape_rows;
    uint16_t *restrict shape_of = chunk->shape_of;
    for (uint32_t row = 0, rows = chunk->rows; row < rows; row++) {
        uint64_t shape = d->residuals[row];
        if (shape >= shape_count)
            return false;
        shape_of[row] = (uint16_t)shape;
        shape_rows[shape]++;
    }
    return !in->bad;
}

pfw_status pfw_decode(pfw_decoder *d, pfw_text data, pfw_chunk **chunk, pfw_error *err)
{
    pfw_cursor in = pfw_cursor_on(data);
    uint32_t rows = (uint32_t)pfw_get_at_most(&in, PFW_CHUNK_ROWS);
    if (!pfw_chunk_reset(&d->chunk, rows))
        return pfw_fail_memory(err);
    d->out_of_memory = false;
    d->chunk.rows = rows;
    d->chunk.bytes = pfw_get_at_most(&in, LARGEST_TEXT);
    if (!get_rows(d, &in))
        return fail_decoding(d, err);
    for (unsigned column = 0; column < PFW_COLUMNS; column++)
        d->columns[column] = pfw_text_of("");
    while (pfw_cursor_left(&in)) {
        uint64_t column = pfw_get_at_most(&in, PFW_COLUMNS - 1);
        d->columns[column] = pfw_get_text(&in);
    }
    d->chunk.load = load_column;
    d->chunk.loader = d;
    *chunk = &d->chunk;
    return in.bad ? fail_decoding(d, err) : PFW_OK;
}
