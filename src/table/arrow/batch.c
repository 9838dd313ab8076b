/*
 * batch.c - Arrow buffers straight from a chunk's columns.
 *
 * Rows are grouped by shape, so that each inner loop copies from one source to
 * one column with nothing to decide, and absent values cost nothing.
 */
#include <stdlib.h>

#include "table/arrow/piece.h"

/* One source of one shape, on its way into a column. */
typedef struct {
    size_t column;
    uint32_t shape;
    pfw_binding value;
    pfw_selection places; /* in the batch */
    const uint64_t *mask; /* the same as bits; NULL if they are few */
    pfw_text *texts;      /* for a text column, by place; one if the value is constant */
} transfer;

typedef struct {
    const pfw_batch_plan *plan;
    pfw_chunk *chunk;
    const pfw_row *rows; /* by place */
    pfw_piece *piece;
    pfw_slab **slab; /* NULL if the batch is to use malloc */
    pfw_buf transfers;
} builder;

/* Schema inference saw every value, so only a changed file can hold one that does not fit. */
static void fail_changed(pfw_chunk *chunk)
{
    pfw_error cause;
    (void)pfw_fail(&cause, PFW_EIO, "a trace changed while it was read; read it again");
    pfw_chunk_fail(chunk, &cause);
}

/* Integers, which most values are. Returns false if the transfer is of another kind. */
static bool copy_integers(const builder *b, const transfer *t, pfw_piece_column *column)
{
    int64_t *restrict values = column->values, constant;
    const pfw_row *places = t->places.rows;
    if (t->value.type == PFW_BOUND_NUMBERS && t->value.value.scale == 0) {
        for (uint32_t i = 0; i < t->places.count; i++)
            values[places[i]] = t->value.cells[b->rows[places[i]]];
    } else if (t->value.type == PFW_BOUND_CONSTANT &&
               pfw_value_as_integer(t->value.value, &constant)) {
        for (uint32_t i = 0; i < t->places.count; i++)
            values[places[i]] = constant;
    } else {
        return false;
    }
    return true;
}

static void set_bits(void *bits, pfw_selection places)
{
    for (uint32_t i = 0; i < places.count; i++)
        pfw_set_bit(bits, places.rows[i]);
}

static void mark_present(const builder *b, const transfer *t, pfw_piece_column *column)
{
    uint64_t *restrict words = (void *)column->validity;
    const uint64_t *mask = t->mask;
    if (mask)
        for (size_t i = 0, count = (b->piece->rows + 63) / 64; i < count; i++)
            words[i] |= mask[i];
    else
        set_bits(words, t->places);
    column->present += t->places.count;
}

static void copy_values(const builder *b, const transfer *t, pfw_arrow_type type)
{
    pfw_piece_column *column = &b->piece->columns[t->column];
    if (type == PFW_ARROW_INT && copy_integers(b, t, column)) {
        mark_present(b, t, column);
        return;
    }
    /* Converting a number from text is slow, and 64-bit hashes come in runs. */
    bool has_words = type != PFW_ARROW_BOOL && type != PFW_ARROW_DECIMAL;
    uint64_t *words = column->values;
    pfw_value last = PFW_NO_VALUE;
    pfw_row last_place = 0;
    for (uint32_t i = 0; i < t->places.count; i++) {
        pfw_row place = t->places.rows[i];
        pfw_value value = pfw_binding_get(&t->value, b->chunk, b->rows[place]);
        if (!pfw_value_exists(value))
            continue;
        if (has_words && pfw_value_same(value, last))
            memcpy(&words[place], &words[last_place], sizeof *words);
        else if (!pfw_put_value(type, value, column->values, place))
            fail_changed(b->chunk);
        last = value;
        last_place = place;
        pfw_set_bit(column->validity, place);
        column->present++;
    }
}

static pfw_text lasting_text(pfw_chunk *chunk, pfw_value value)
{
    if (pfw_value_has_text(value))
        return (pfw_text){value.text, value.size};
    char *room = pfw_chunk_alloc(chunk, PFW_NUMBER_TEXT);
    return room ? pfw_value_text(value, room) : pfw_text_of("");
}

static void measure_cells(const builder *b, const transfer *t, int32_t *restrict sizes)
{
    const pfw_row *places = t->places.rows, *rows = b->rows;
    const int64_t *cells = t->value.cells;
    const char *base = t->value.texts;
    pfw_text *restrict texts = t->texts;
    uint32_t count = t->places.count;
    for (uint32_t i = 0; i < count; i++) {
        int64_t cell = cells[rows[places[i]]];
        texts[i] = pfw_slot_text(base, cell);
        if (cell < 0)
            texts[i] = lasting_text(b->chunk, pfw_chunk_unescape(b->chunk, texts[i]));
    }
    for (uint32_t i = 0; i < count; i++)
        sizes[places[i]] = (int32_t)texts[i].size;
}

/* The first of two steps for text: finds each value, and leaves its size in the offsets. */
static void measure_texts(const builder *b, transfer *t)
{
    pfw_piece_column *column = &b->piece->columns[t->column];
    int32_t *sizes = (int32_t *)column->values + 1;
    bool constant = t->value.type == PFW_BOUND_CONSTANT;
    if (!(t->texts =
              pfw_chunk_alloc(b->chunk, (constant ? 1 : t->places.count) * sizeof(pfw_text))))
        return;
    if (constant) {
        t->texts[0] = lasting_text(b->chunk, t->value.value);
        for (uint32_t i = 0; i < t->places.count; i++)
            sizes[t->places.rows[i]] = (int32_t)t->texts[0].size;
        mark_present(b, t, column);
        return;
    }
    if (t->value.type == PFW_BOUND_TEXTS) {
        measure_cells(b, t, sizes);
        mark_present(b, t, column);
        return;
    }
    for (uint32_t i = 0; i < t->places.count; i++) {
        pfw_row place = t->places.rows[i];
        pfw_value value = pfw_binding_get(&t->value, b->chunk, b->rows[place]);
        t->texts[i] = pfw_value_exists(value) ? lasting_text(b->chunk, value) : pfw_text_of("");
        sizes[place] = (int32_t)t->texts[i].size;
        if (pfw_value_exists(value)) {
            pfw_set_bit(column->validity, place);
            column->present++;
        }
    }
}

static void *allocate(const builder *b, size_t size, bool zeroed)
{
    if (b->slab && size <= PFW_SLAB_LARGEST)
        return pfw_slab_take(b->slab, size, &b->piece->slabs);
    return zeroed ? calloc(1, size) : malloc(size);
}

static void allocate_text(const builder *b, pfw_piece_column *column)
{
    int32_t *offsets = column->values;
    size_t total = 0;
    for (size_t place = 1, rows = b->piece->rows; place <= rows; place++)
        offsets[place] = (int32_t)(total += (size_t)offsets[place]);
    pfw_error cause;
    if (total > INT32_MAX) {
        (void)pfw_fail(&cause, PFW_EINVAL,
                       "a column of one batch is over 2 GiB; use smaller batches");
        pfw_chunk_fail(b->chunk, &cause);
    } else if (!(column->text = allocate(b, total + 1, false))) {
        pfw_chunk_fail_memory(b->chunk);
    }
    b->piece->size += total;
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

static void copy_texts(const builder *b, const transfer *t)
{
    const pfw_piece_column *column = &b->piece->columns[t->column];
    const int32_t *offsets = column->values;
    size_t step = t->value.type != PFW_BOUND_CONSTANT;
    /* Copies, since a store of a char could change anything that is behind a pointer. */
    char *to = column->text;
    const pfw_text *texts = t->texts;
    pfw_selection places = t->places;
    for (uint32_t i = 0; i < places.count; i++)
        copy_text(to + offsets[places.rows[i]], texts[i * step]);
}

/* The shapes of a chunk, as bits. */
enum { MOST_SHARING_SHAPES = 256 };
typedef struct {
    uint64_t bits[MOST_SHARING_SHAPES / 64];
} shape_set;

/* Buffers of 8-byte values, each with the shapes whose rows it holds values for. */
enum { MOST_LENDERS = 32 };
typedef struct {
    size_t count;
    void *values[MOST_LENDERS];
    shape_set taken[MOST_LENDERS];
} lenders;

/* A buffer whose places for these shapes are free, and are now taken; or NULL. */
static void *borrow(lenders *from, const shape_set *shapes)
{
    for (size_t i = 0; i < from->count; i++) {
        uint64_t clash = 0;
        for (size_t k = 0; k < PFW_COUNT(shapes->bits); k++)
            clash |= from->taken[i].bits[k] & shapes->bits[k];
        if (clash)
            continue;
        for (size_t k = 0; k < PFW_COUNT(shapes->bits); k++)
            from->taken[i].bits[k] |= shapes->bits[k];
        return from->values[i];
    }
    return NULL;
}

/* Arrow leaves the value under a null undefined, so numeric columns that no record has together
 * can share a buffer. shapes is NULL if this one is not to. */
static bool allocate_column(const builder *b, size_t index, const shape_set *shapes, lenders *from)
{
    pfw_piece_column *column = &b->piece->columns[index];
    pfw_arrow_type type = pfw_schema_type(b->plan->schema, index);
    size_t bits = pfw_values_size(PFW_ARROW_BOOL, b->piece->rows);
    size_t size = pfw_values_size(type, b->piece->rows);
    bool shares =
        shapes && (type == PFW_ARROW_INT || type == PFW_ARROW_UINT || type == PFW_ARROW_DOUBLE);
    column->validity = allocate(b, bits, true);
    b->piece->size += bits + size;
    if ((column->borrows = shares && (column->values = borrow(from, shapes))))
        return column->validity;
    column->values = allocate(b, size, true);
    if (shares && from->count < MOST_LENDERS) {
        from->values[from->count] = column->values;
        from->taken[from->count++] = *shapes;
    }
    return column->validity && column->values;
}

/* Only batches that pile up share: a stream reuses its memory anyway. */
static void allocate_columns(const builder *b, const transfer *transfers, size_t count)
{
    shape_set *shapes = NULL;
    if (b->slab && b->chunk->shape_count <= MOST_SHARING_SHAPES)
        shapes =
            pfw_arena_zero(&b->chunk->scratch, b->plan->schema->columns.count * sizeof *shapes);
    for (const transfer *t = transfers; shapes && t < transfers + count; t++)
        shapes[t->column].bits[t->shape / 64] |= (uint64_t)1 << t->shape % 64;
    lenders from = {0};
    for (const transfer *t = transfers; t < transfers + count; t++) {
        if (!b->piece->columns[t->column].values &&
            !allocate_column(b, t->column, shapes ? &shapes[t->column] : NULL, &from)) {
            pfw_chunk_fail_memory(b->chunk);
            return;
        }
    }
}

/* Goes through the sources backwards, since the last of a repeated name counts. */
static void plan_shape(builder *b, const pfw_buf *sources, pfw_selection places, uint32_t *owners,
                       uint32_t shape)
{
    size_t mask_size = pfw_values_size(PFW_ARROW_BOOL, b->piece->rows);
    uint64_t *mask =
        places.count >= mask_size / 32 ? pfw_arena_zero(&b->chunk->scratch, mask_size) : NULL;
    if (mask)
        set_bits(mask, places);
    for (size_t i = PFW_LENGTH(sources, pfw_column_source); i-- > 0;) {
        const pfw_column_source *source = &PFW_ITEMS(sources, pfw_column_source)[i];
        const pfw_entry *entry = pfw_map_find(&b->plan->schema->columns, source->name);
        if (!entry && b->plan->schema->is_selection)
            continue;
        if (!entry) {
            fail_changed(b->chunk);
            return;
        }
        bool hidden = owners[entry->index] == shape + 1;
        owners[entry->index] = shape + 1;
        if (hidden ||
            (source->value.type == PFW_BOUND_CONSTANT && !pfw_value_exists(source->value.value)))
            continue;
        pfw_buf_add(&b->transfers,
                    &(transfer){entry->index, shape, source->value, places, mask, NULL},
                    sizeof(transfer));
        if (b->transfers.failed)
            pfw_chunk_fail_memory(b->chunk);
    }
}

static bool is_sound(const builder *b)
{
    return b->chunk->failure.code == PFW_OK;
}

static void fill_batch(builder *b, pfw_column_resolver *resolver, pfw_selection selection)
{
    const pfw_schema *schema = b->plan->schema;
    const pfw_selection *by_shape = pfw_group_by_shape(b->chunk, selection, true);
    uint32_t *owners = pfw_arena_zero(&b->chunk->scratch, schema->columns.count * sizeof *owners);
    if (!owners)
        pfw_chunk_fail_memory(b->chunk);
    b->rows = selection.rows;
    b->transfers.size = 0;
    for (uint32_t shape = 0; by_shape && owners && shape < b->chunk->shape_count; shape++)
        if (by_shape[shape].count && pfw_list_columns(resolver, shape))
            plan_shape(b, &resolver->sources, by_shape[shape], owners, shape);

    transfer *transfers = PFW_ITEMS(&b->transfers, transfer);
    size_t count = PFW_LENGTH(&b->transfers, transfer);
    if (count)
        allocate_columns(b, transfers, count);
    for (size_t i = 0; i < count && is_sound(b); i++) {
        pfw_arrow_type type = pfw_schema_type(schema, transfers[i].column);
        if (type == PFW_ARROW_TEXT)
            measure_texts(b, &transfers[i]);
        else
            copy_values(b, &transfers[i], type);
    }
    for (size_t i = 0; i < schema->columns.count && is_sound(b); i++)
        if (b->piece->columns[i].values && pfw_schema_type(schema, i) == PFW_ARROW_TEXT)
            allocate_text(b, &b->piece->columns[i]);
    for (size_t i = 0; i < count && is_sound(b); i++)
        if (transfers[i].texts)
            copy_texts(b, &transfers[i]);
    if (!pfw_piece_seal(b->piece))
        pfw_chunk_fail_memory(b->chunk);
}

static void drop_nameless(pfw_events *events, pfw_selection *selection)
{
    const pfw_field *name = pfw_events_field(events, pfw_text_of("name"));
    uint32_t kept = 0;
    for (uint32_t i = 0; name && i < selection->count; i++) {
        pfw_row row = selection->rows[kept] = selection->rows[i];
        kept += pfw_value_exists(pfw_field_get(name, row));
    }
    selection->count = kept;
}

void pfw_make_batches(const pfw_batch_plan *plan, pfw_events *events, pfw_selection selection,
                      pfw_slab **slab, pfw_buf *pieces)
{
    enum { PILE = 128, SLAB_ROWS = 1000 };
    enum { MOST_CELLS = 1 << 22 }; /* keeps a batch of a very wide table small */
    if (plan->choice->normalize)
        drop_nameless(events, &selection);
    uint32_t most =
        (uint32_t)PFW_MIN(plan->batch_rows, MOST_CELLS / (plan->schema->columns.count + 1));
    builder b = {.plan = plan, .chunk = events->chunk};
    pfw_column_resolver resolver = {.choice = plan->choice,
                                    .events = events,
                                    .only =
                                        plan->schema->is_selection ? &plan->schema->columns : NULL};
    for (uint32_t done = 0; done < selection.count && is_sound(&b); done += most) {
        pfw_selection part = {selection.rows + done, PFW_MIN(selection.count - done, most)};
        if (!pfw_buf_room(pieces, sizeof(pfw_piece *)) ||
            !(b.piece = pfw_piece_of_rows(plan->schema, part.count))) {
            pfw_chunk_fail_memory(b.chunk);
            break;
        }
        pfw_buf_add(pieces, &b.piece, sizeof(pfw_piece *));
        /* Every live batch holds the schema. A stream has few, and malloc reuses their memory. */
        b.slab = plan->schema->holders > PILE && part.count >= SLAB_ROWS ? slab : NULL;
        fill_batch(&b, &resolver, part);
    }
    pfw_buf_free(&resolver.sources);
    pfw_buf_free(&b.transfers);
}
