#include "table/arrow/fill.h"

#include <stdlib.h>

void pfw_fail_changed(pfw_chunk *chunk)
{
    pfw_error cause;
    (void)pfw_fail(&cause, PFW_EIO, "a trace changed while it was read; read it again");
    pfw_chunk_fail(chunk, &cause);
}

void *pfw_filling_take(const pfw_filling *f, size_t size)
{
    void *memory = f->slab && size <= PFW_SLAB_LARGEST
                       ? pfw_slab_take(f->slab, size, &f->piece->slabs)
                       : calloc(1, size);
    if (!memory)
        pfw_chunk_fail_memory(f->chunk);
    return memory;
}

static void mark_present(const pfw_filling *f, const pfw_transfer *t, pfw_piece_column *column)
{
    uint64_t *restrict words = (void *)column->validity;
    const uint64_t *mask = t->mask;
    if (mask)
        for (size_t i = 0, count = (f->piece->rows + 63) / 64; i < count; i++)
            words[i] |= mask[i];
    else
        pfw_set_bits(words, t->places);
    column->present += t->places.count;
}

static void mark_one_present(pfw_piece_column *column, pfw_row place)
{
    pfw_set_bit(column->validity, place);
    column->present++;
}

bool pfw_fills_all_places(const pfw_filling *f, const pfw_transfer *transfers)
{
    size_t covered = 0;
    for (const pfw_transfer *t = transfers; t; t = t->next)
        covered += t->places.count;
    return f->is_run && covered >= f->piece->rows / 2;
}

/* ---- Words: values of 4 or 8 bytes ---- */

typedef struct {
    void *values;
    bool is_narrow;
} words;

static void scatter_constant(words to, pfw_selection places, int64_t value)
{
    if (to.is_narrow)
        for (uint32_t i = 0; i < places.count; i++)
            ((int32_t *)to.values)[places.rows[i]] = (int32_t)value;
    else
        for (uint32_t i = 0; i < places.count; i++)
            ((int64_t *)to.values)[places.rows[i]] = value;
}

static void scatter_cells(const pfw_filling *f, words to, pfw_selection places,
                          const int64_t *cells)
{
    const pfw_row *rows = f->rows;
    if (to.is_narrow)
        for (uint32_t i = 0; i < places.count; i++)
            ((int32_t *)to.values)[places.rows[i]] = (int32_t)cells[rows[places.rows[i]]];
    else
        for (uint32_t i = 0; i < places.count; i++)
            ((int64_t *)to.values)[places.rows[i]] = cells[rows[places.rows[i]]];
}

/* These two write every place of a run of rows. */

static void copy_cells(const pfw_filling *f, words to, const int64_t *cells)
{
    size_t count = f->piece->rows;
    cells += f->rows[0];
    if (!to.is_narrow)
        memcpy(to.values, cells, count * sizeof *cells);
    for (size_t i = 0; to.is_narrow && i < count; i++)
        ((int32_t *)to.values)[i] = (int32_t)cells[i];
}

static void spread_by_shape(const pfw_filling *f, words to)
{
    const uint16_t *shape_of = f->chunk->shape_of + f->rows[0];
    const int64_t *numbers = f->numbers;
    size_t count = f->piece->rows;
    if (to.is_narrow)
        for (size_t i = 0; i < count; i++)
            ((int32_t *)to.values)[i] = (int32_t)numbers[shape_of[i]];
    else
        for (size_t i = 0; i < count; i++)
            ((int64_t *)to.values)[i] = numbers[shape_of[i]];
}

/* Writes the constants, whose values are in f->numbers. */
static void write_constants(const pfw_filling *f, words to, const pfw_transfer *transfers,
                            bool may_spread)
{
    size_t covered = 0;
    for (const pfw_transfer *t = transfers; t; t = t->next)
        covered += t->value.type == PFW_BOUND_CONSTANT ? t->places.count : 0;
    if (may_spread && covered >= f->piece->rows / 2) {
        spread_by_shape(f, to);
        return;
    }
    for (const pfw_transfer *t = transfers; t; t = t->next)
        if (t->value.type == PFW_BOUND_CONSTANT)
            scatter_constant(to, t->places, f->numbers[t->shape]);
}

/* ---- Numbers ---- */

static bool has_integer_cells(const pfw_transfer *t)
{
    return t->value.type == PFW_BOUND_NUMBERS && t->value.value.scale == 0;
}

/* The cells that most places take their value from, or NULL. */
static const int64_t *main_cells(const pfw_filling *f, const pfw_transfer *transfers)
{
    const pfw_transfer *largest = transfers;
    size_t covered = 0;
    for (const pfw_transfer *t = transfers; t; t = t->next)
        largest = t->places.count > largest->places.count ? t : largest;
    if (!largest || !has_integer_cells(largest))
        return NULL;
    for (const pfw_transfer *t = transfers; t; t = t->next)
        if (has_integer_cells(t) && t->value.cells == largest->value.cells)
            covered += t->places.count;
    return covered >= f->piece->rows / 2 ? largest->value.cells : NULL;
}

static void convert_values(const pfw_filling *f, const pfw_transfer *t, pfw_arrow_type type,
                           pfw_piece_column *column)
{
    /* Converting a number from text is slow, and 64-bit hashes come in runs. */
    bool has_words = type == PFW_ARROW_INT || type == PFW_ARROW_UINT || type == PFW_ARROW_DOUBLE;
    uint64_t *values = column->values;
    pfw_value last = PFW_NO_VALUE;
    pfw_row last_place = 0;
    for (uint32_t i = 0; i < t->places.count; i++) {
        pfw_row place = t->places.rows[i];
        pfw_value value = pfw_binding_get(&t->value, f->chunk, f->rows[place]);
        if (!pfw_value_exists(value))
            continue;
        if (has_words && pfw_value_same(value, last))
            memcpy(&values[place], &values[last_place], sizeof *values);
        else if (!pfw_put_value(type, value, column->values, place))
            pfw_fail_changed(f->chunk);
        last = value;
        last_place = place;
        mark_one_present(column, place);
    }
}

/* The schema has found that they do, unless the file has changed since. */
static void check_narrow(const pfw_filling *f, const pfw_transfer *t)
{
    if (!f->chunk->source && f->chunk->is_narrow[pfw_column_of(f->chunk, t->value.cells)])
        return;
    bool fits = true;
    for (uint32_t i = 0; i < t->places.count; i++) {
        int64_t cell = t->value.cells[f->rows[t->places.rows[i]]];
        fits &= cell == (int32_t)cell;
    }
    if (!fits)
        pfw_fail_changed(f->chunk);
}

static void fill_words(const pfw_filling *f, pfw_arrow_type type, pfw_piece_column *column,
                       const pfw_transfer *transfers)
{
    words to = {column->values, type == PFW_ARROW_INT32};
    bool is_signed = type == PFW_ARROW_INT || to.is_narrow,
         fills_all = pfw_fills_all_places(f, transfers);
    for (const pfw_transfer *t = transfers; t; t = t->next) {
        int64_t *word = &f->numbers[t->shape];
        if (t->value.type == PFW_BOUND_CONSTANT &&
            (!pfw_put_value(is_signed ? PFW_ARROW_INT : type, t->value.value, word, 0) ||
             (to.is_narrow && *word != (int32_t)*word)))
            pfw_fail_changed(f->chunk);
    }
    const int64_t *copied = fills_all && is_signed ? main_cells(f, transfers) : NULL;
    if (copied)
        copy_cells(f, to, copied);
    write_constants(f, to, transfers, fills_all && !copied);
    for (const pfw_transfer *t = transfers; t; t = t->next) {
        bool is_copy = is_signed && has_integer_cells(t);
        if (is_copy && to.is_narrow)
            check_narrow(f, t);
        if (is_copy && t->value.cells != copied)
            scatter_cells(f, to, t->places, t->value.cells);
        if (is_copy || t->value.type == PFW_BOUND_CONSTANT)
            mark_present(f, t, column);
        else
            convert_values(f, t, type, column);
    }
}

/* ---- Text ---- */

static pfw_text lasting_text(pfw_chunk *chunk, pfw_value value)
{
    if (pfw_value_has_text(value))
        return (pfw_text){value.text, value.size};
    char *room = pfw_chunk_alloc(chunk, PFW_NUMBER_TEXT);
    return room ? pfw_value_text(value, room) : pfw_text_of("");
}

static pfw_text text_of_cell(const pfw_filling *f, const char *base, int64_t cell)
{
    pfw_text text = pfw_slot_text(base, cell);
    return cell < 0 ? lasting_text(f->chunk, pfw_chunk_unescape(f->chunk, text)) : text;
}

/* Leaves the transfer's texts in f->texts, and returns their bytes. */
static size_t find_texts(const pfw_filling *f, const pfw_transfer *t, pfw_piece_column *column)
{
    const pfw_row *places = t->places.rows, *rows = f->rows;
    pfw_text *restrict texts = f->texts;
    uint32_t count = t->places.count;
    size_t total = 0;
    if (t->value.type == PFW_BOUND_CONSTANT) {
        pfw_text text = lasting_text(f->chunk, t->value.value);
        for (uint32_t i = 0; i < count; i++)
            texts[places[i]] = text;
        mark_present(f, t, column);
        return text.size * count;
    }
    if (t->value.type == PFW_BOUND_TEXTS) {
        const int64_t *cells = t->value.cells;
        const char *base = t->value.texts;
        for (uint32_t i = 0; i < count; i++)
            total += (texts[places[i]] = text_of_cell(f, base, cells[rows[places[i]]])).size;
        mark_present(f, t, column);
        return total;
    }
    for (uint32_t i = 0; i < count; i++) {
        pfw_value value = pfw_binding_get(&t->value, f->chunk, rows[places[i]]);
        if (!pfw_value_exists(value))
            continue;
        total += (texts[places[i]] = lasting_text(f->chunk, value)).size;
        mark_one_present(column, places[i]);
    }
    return total;
}

/* Texts are short, and two overlapping moves beat a call. */
static inline void copy_text(char *to, pfw_text text)
{
    const char *from = text.data;
    size_t size = text.size;
    if (size > 16) {
        memcpy(to, from, size);
    } else if (size >= 8) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
}

static bool allocate_text(const pfw_filling *f, pfw_piece_column *column, size_t bytes)
{
    if (bytes > INT32_MAX) {
        pfw_error cause;
        (void)pfw_fail(&cause, PFW_EINVAL,
                       "a column of one batch is over 2 GiB; use smaller batches");
        pfw_chunk_fail(f->chunk, &cause);
        return false;
    }
    f->piece->size += bytes;
    return (column->text = pfw_filling_take(f, bytes + 1));
}

static void fill_text(const pfw_filling *f, pfw_piece_column *column, const pfw_transfer *transfers)
{
    size_t total = 0;
    for (const pfw_transfer *t = transfers; t; t = t->next)
        total += find_texts(f, t, column);
    if (!allocate_text(f, column, total))
        return;
    /* Copies, since a store of a char could change anything that is behind a pointer. */
    char *to = column->text;
    int32_t *ends = (int32_t *)column->values + 1, size = 0;
    const pfw_text *texts = f->texts;
    const uint64_t *present = (const void *)column->validity;
    for (size_t first = 0, rows = f->piece->rows; first < rows; first += 64) {
        uint64_t bits = present[first / 64];
        size_t place = first, end = PFW_MIN(first + 64, rows);
        for (; bits; bits >>= 1, ends[place++] = size) {
            if (bits & 1) {
                copy_text(to + size, texts[place]);
                size += (int32_t)texts[place].size;
            }
        }
        while (place < end)
            ends[place++] = size;
    }
}

/* ---- Dictionaries ---- */

/* A stored chunk has one cell for each text of a column, so cells spare most lookups by text. */
enum { KNOWN_CELLS = 256 };

typedef struct {
    pfw_map codes;
    size_t bytes;
    const char *base; /* of the known cells */
    struct {
        int64_t cell;
        int32_t code;
        bool is_set;
    } known[KNOWN_CELLS];
} dictionary;

static int32_t code_of(const pfw_filling *f, dictionary *d, pfw_text text)
{
    size_t before = d->codes.count;
    const pfw_entry *entry = pfw_map_put(&d->codes, text, 0);
    if (!entry)
        pfw_chunk_fail_memory(f->chunk);
    d->bytes += d->codes.count > before ? text.size : 0;
    return entry ? (int32_t)entry->index : 0;
}

static void encode_cells(const pfw_filling *f, dictionary *d, const pfw_transfer *t, int32_t *codes)
{
    if (!d->base || d->base != t->value.texts)
        memset(d->known, 0, sizeof d->known);
    d->base = t->value.texts;
    for (uint32_t i = 0; i < t->places.count; i++) {
        pfw_row place = t->places.rows[i];
        int64_t cell = t->value.cells[f->rows[place]];
        size_t at = (uint64_t)cell * 0x9e3779b97f4a7c15U >> 56;
        if (!d->known[at].is_set || d->known[at].cell != cell) {
            d->known[at].cell = cell;
            d->known[at].code = code_of(f, d, text_of_cell(f, t->value.texts, cell));
            d->known[at].is_set = true;
        }
        codes[place] = d->known[at].code;
    }
}

static void encode_values(const pfw_filling *f, dictionary *d, const pfw_transfer *t,
                          pfw_piece_column *column)
{
    char room[PFW_NUMBER_TEXT];
    pfw_value last = PFW_NO_VALUE;
    int32_t code = 0;
    for (uint32_t i = 0; i < t->places.count; i++) {
        pfw_row place = t->places.rows[i];
        pfw_value value = pfw_binding_get(&t->value, f->chunk, f->rows[place]);
        if (!pfw_value_exists(value))
            continue;
        if (!pfw_value_same(value, last))
            code = code_of(f, d, pfw_value_text(last = value, room));
        ((int32_t *)column->values)[place] = code;
        mark_one_present(column, place);
    }
}

static void write_dictionary(const pfw_filling *f, const dictionary *d, pfw_piece_column *column)
{
    size_t count = d->codes.count, size = (count + 1) * sizeof *column->entries;
    if (!allocate_text(f, column, d->bytes) || !(column->entries = pfw_filling_take(f, size)))
        return;
    f->piece->size += size;
    column->entry_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        pfw_text text = d->codes.entries[i]->key;
        copy_text(column->text + column->entries[i], text);
        column->entries[i + 1] = column->entries[i] + (int32_t)text.size;
    }
}

static void fill_codes(const pfw_filling *f, pfw_piece_column *column,
                       const pfw_transfer *transfers)
{
    char room[PFW_NUMBER_TEXT];
    dictionary d = {0};
    /* Some readers look up the code under a null too. */
    memset(f->numbers, 0, f->chunk->shape_count * sizeof *f->numbers);
    for (const pfw_transfer *t = transfers; t; t = t->next)
        if (t->value.type == PFW_BOUND_CONSTANT)
            f->numbers[t->shape] = code_of(f, &d, pfw_value_text(t->value.value, room));
    write_constants(f, (words){column->values, true}, transfers, f->is_run);
    for (const pfw_transfer *t = transfers; t; t = t->next) {
        if (t->value.type == PFW_BOUND_TEXTS)
            encode_cells(f, &d, t, column->values);
        if (t->value.type == PFW_BOUND_TEXTS || t->value.type == PFW_BOUND_CONSTANT)
            mark_present(f, t, column);
        else
            encode_values(f, &d, t, column);
    }
    write_dictionary(f, &d, column);
    pfw_map_free(&d.codes);
}

void pfw_fill_column(const pfw_filling *f, size_t index, const pfw_transfer *transfers)
{
    pfw_piece_column *column = &f->piece->columns[index];
    pfw_arrow_type type = pfw_schema_type(f->piece->schema, index);
    if (type == PFW_ARROW_TEXT)
        fill_text(f, column, transfers);
    else if (type == PFW_ARROW_CODES)
        fill_codes(f, column, transfers);
    else if (type != PFW_ARROW_BOOL && type != PFW_ARROW_DECIMAL)
        fill_words(f, type, column, transfers);
    else
        for (const pfw_transfer *t = transfers; t; t = t->next)
            convert_values(f, t, type, column);
}
