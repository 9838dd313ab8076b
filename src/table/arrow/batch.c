/*
 * batch.c - Arrow batches straight from a chunk's columns.
 *
 * Rows are grouped by shape, so that each inner loop copies from one source to
 * one column with nothing to decide, and absent values cost nothing.
 */
#include "table/arrow/fill.h"

/* The shapes of a chunk, as bits. */
enum { MOST_SHARING_SHAPES = 256 };
typedef struct {
    uint64_t bits[MOST_SHARING_SHAPES / 64];
} shape_set;

/* Buffers of one width, each with the shapes whose rows it holds values for. */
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
 * can share a buffer. Only batches that pile up do: a stream reuses its memory anyway. */
static bool allocate_column(const pfw_filling *f, size_t index, const pfw_transfer *transfers,
                            lenders by_width[2])
{
    pfw_piece_column *column = &f->piece->columns[index];
    pfw_arrow_type type = pfw_schema_type(f->piece->schema, index);
    size_t bits = pfw_values_size(PFW_ARROW_BOOL, f->piece->rows);
    size_t size = pfw_values_size(type, f->piece->rows);
    bool shares = f->slab && f->chunk->shape_count <= MOST_SHARING_SHAPES &&
                  (type == PFW_ARROW_INT || type == PFW_ARROW_UINT || type == PFW_ARROW_DOUBLE ||
                   type == PFW_ARROW_INT32) &&
                  !pfw_fills_all_places(f, transfers);
    lenders *from = &by_width[type == PFW_ARROW_INT32];
    shape_set shapes = {0};
    for (const pfw_transfer *t = transfers; shares && t; t = t->next)
        shapes.bits[t->shape / 64] |= (uint64_t)1 << t->shape % 64;
    column->validity = pfw_filling_take(f, bits);
    f->piece->size += bits + size;
    if ((column->borrows = shares && (column->values = borrow(from, &shapes))))
        return column->validity;
    column->values = pfw_filling_take(f, size);
    if (shares && from->count < MOST_LENDERS) {
        from->values[from->count] = column->values;
        from->taken[from->count++] = shapes;
    }
    return column->validity && column->values;
}

typedef struct {
    pfw_transfer *transfers;
    uint32_t owner; /* 1 + the shape that named it last */
} column_plan;

/* Goes through the sources backwards, since the last of a repeated name counts. */
static void plan_shape(const pfw_filling *f, const pfw_buf *sources, pfw_selection places,
                       uint32_t shape, column_plan *columns)
{
    const pfw_schema *schema = f->piece->schema;
    size_t mask_size = pfw_values_size(PFW_ARROW_BOOL, f->piece->rows);
    uint64_t *mask =
        places.count >= mask_size / 32 ? pfw_arena_zero(&f->chunk->scratch, mask_size) : NULL;
    if (mask)
        pfw_set_bits(mask, places);
    for (size_t i = PFW_LENGTH(sources, pfw_column_source); i-- > 0;) {
        const pfw_column_source *source = &PFW_ITEMS(sources, pfw_column_source)[i];
        const pfw_entry *entry = pfw_map_find(&schema->columns, source->name);
        if (!entry && schema->is_selection)
            continue;
        if (!entry) {
            pfw_fail_changed(f->chunk);
            return;
        }
        column_plan *column = &columns[entry->index];
        bool hidden = column->owner == shape + 1;
        column->owner = shape + 1;
        pfw_binding value = pfw_binding_settle(source->value, f->chunk, f->rows[places.rows[0]]);
        if (hidden || (value.type == PFW_BOUND_CONSTANT && !pfw_value_exists(value.value)))
            continue;
        pfw_transfer *transfer = pfw_chunk_alloc(f->chunk, sizeof *transfer);
        if (!transfer)
            return;
        *transfer = (pfw_transfer){column->transfers, shape, value, places, mask};
        column->transfers = transfer;
    }
}

static bool is_sound(const pfw_filling *f)
{
    return f->chunk->failure.code == PFW_OK;
}

static void fill_batch(pfw_filling *f, pfw_column_resolver *resolver, pfw_selection selection)
{
    size_t count = f->piece->schema->columns.count;
    const pfw_selection *by_shape = pfw_group_by_shape(f->chunk, selection, true);
    column_plan *columns = pfw_arena_zero(&f->chunk->scratch, count * sizeof *columns);
    if (!by_shape || !columns) {
        pfw_chunk_fail_memory(f->chunk);
        return;
    }
    f->rows = selection.rows;
    f->is_run = selection.rows[selection.count - 1] - selection.rows[0] + 1U == selection.count;
    for (uint32_t shape = 0; shape < f->chunk->shape_count; shape++)
        if (by_shape[shape].count && pfw_list_columns(resolver, shape))
            plan_shape(f, &resolver->sources, by_shape[shape], shape, columns);
    lenders by_width[2] = {0};
    for (size_t i = 0; i < count && is_sound(f); i++)
        if (columns[i].transfers && allocate_column(f, i, columns[i].transfers, by_width))
            pfw_fill_column(f, i, columns[i].transfers);
    if (!pfw_piece_seal(f->piece))
        pfw_chunk_fail_memory(f->chunk);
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
    pfw_chunk *chunk = events->chunk;
    pfw_filling f = {
        .chunk = chunk,
        .texts = pfw_chunk_alloc(chunk, PFW_MIN(most, selection.count) * sizeof(pfw_text)),
        .numbers = pfw_arena_zero(&chunk->scratch, chunk->shape_count * sizeof(int64_t))};
    if (!f.numbers)
        pfw_chunk_fail_memory(chunk);
    pfw_column_resolver resolver = {.choice = plan->choice,
                                    .events = events,
                                    .only =
                                        plan->schema->is_selection ? &plan->schema->columns : NULL};
    for (uint32_t done = 0; done < selection.count && is_sound(&f); done += most) {
        pfw_selection part = {selection.rows + done, PFW_MIN(selection.count - done, most)};
        if (!pfw_buf_room(pieces, sizeof(pfw_piece *)) ||
            !(f.piece = pfw_piece_of_rows(plan->schema, part.count))) {
            pfw_chunk_fail_memory(chunk);
            break;
        }
        pfw_buf_add(pieces, &f.piece, sizeof(pfw_piece *));
        /* Every live batch holds the schema. A stream has few, and malloc reuses their memory. */
        f.slab = plan->schema->holders > PILE && part.count >= SLAB_ROWS ? slab : NULL;
        fill_batch(&f, &resolver, part);
    }
    pfw_buf_free(&resolver.sources);
}
