#include "index/codec/shape_table.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "index/codec/squeeze.h"

/* Even a query of one small file reads all of its table. */
enum { MOST_BYTES = 2 << 20, LARGEST_TABLE = 2 * MOST_BYTES };

static void put_parts(const pfw_shape *shape, pfw_buf *out)
{
    size_t repair_size = shape->kind == PFW_ROW_REPAIRED ? shape->record.size : 0;
    pfw_put_varint(out, shape->kind);
    pfw_put_varint(out, shape->start);
    pfw_put_text(out, shape->text);
    pfw_put_text(out, (pfw_text){shape->record.text, repair_size});
    pfw_put_varint(out, shape->slot_count);
    for (uint32_t k = 0; k < shape->slot_count; k++) {
        const pfw_slot *slot = &shape->slots[k];
        pfw_put_varint(out, slot->at - (k ? slot[-1].at : 0));
        pfw_buf_add(out, (uint8_t[]){slot->type, slot->scale, slot->column}, 3);
    }
}

void pfw_put_shape(const pfw_shape *shape, pfw_buf *out)
{
    size_t start = pfw_begin_text(out);
    put_parts(shape, out);
    pfw_end_text(out, start);
}

pfw_status pfw_get_shape(pfw_text stored, pfw_arena *arena, pfw_buf *scratch, const pfw_shape **out)
{
    pfw_cursor in = pfw_cursor_on(stored);
    pfw_slot slots[PFW_COLUMNS];
    pfw_shape_parts parts = {.slots = slots};
    parts.kind = (pfw_row_kind)pfw_get_at_most(&in, PFW_ROW_KINDS - 1);
    parts.start = (uint32_t)pfw_get_at_most(&in, UINT32_MAX);
    parts.text = pfw_get_text(&in);
    parts.repair = pfw_get_text(&in);
    parts.slot_count = (uint32_t)pfw_get_at_most(&in, PFW_COLUMNS);
    for (uint32_t k = 0, at = 0; k < parts.slot_count; k++) {
        slots[k].at = at += (uint32_t)pfw_get_at_most(&in, UINT32_MAX);
        slots[k].type = (uint8_t)pfw_get_at_most(&in, UINT8_MAX);
        slots[k].scale = (uint8_t)pfw_get_at_most(&in, UINT8_MAX);
        slots[k].column = (uint8_t)pfw_get_at_most(&in, UINT8_MAX);
    }
    return in.bad ? PFW_ECORRUPT : pfw_shape_build(&parts, arena, scratch, out);
}

uint32_t pfw_share_shape(pfw_shape_list *list, pfw_text stored)
{
    const pfw_entry *entry = pfw_map_find(&list->numbers, stored);
    if (!entry && list->numbers.count < PFW_MOST_SHARED_SHAPES &&
        list->bytes + stored.size <= MOST_BYTES && (entry = pfw_map_put(&list->numbers, stored, 0)))
        list->bytes += stored.size;
    return entry ? (uint32_t)entry->index + 1 : 0;
}

/* Frees the strings. */
static void put_table(pfw_buf *strings, pfw_buf *out)
{
    pfw_squeezer squeezer = {0};
    pfw_put_squeezed(&squeezer, pfw_buf_view(strings), out);
    out->failed |= strings->failed;
    pfw_squeezer_free(&squeezer);
    pfw_buf_free(strings);
}

void pfw_shape_list_write(const pfw_shape_list *list, pfw_buf *out)
{
    pfw_buf strings = {0};
    for (size_t i = 0; i < list->numbers.count; i++)
        pfw_put_text(&strings, list->numbers.entries[i]->key);
    put_table(&strings, out);
}

typedef struct {
    pfw_text stored;
    _Atomic(const pfw_shape *) built;
} shared_shape;

struct pfw_shape_table {
    pfw_buf strings, shapes; /* the second of shared_shape */
    pthread_mutex_t lock;    /* for the rest */
    pfw_arena arena;
    pfw_buf members;
};

pfw_shape_table *pfw_shape_table_read(pfw_text data)
{
    pfw_shape_table *table = malloc(sizeof *table);
    if (!table)
        return NULL;
    *table = (pfw_shape_table){.lock = PTHREAD_MUTEX_INITIALIZER};
    pfw_squeezer squeezer = {0};
    pfw_cursor in = pfw_cursor_on(data);
    pfw_get_squeezed(&squeezer, &in, LARGEST_TABLE, &table->strings);
    pfw_squeezer_free(&squeezer);
    pfw_cursor strings = pfw_cursor_on(pfw_buf_view(&table->strings));
    for (size_t i = 0; i < PFW_MOST_SHARED_SHAPES && pfw_cursor_left(&strings); i++)
        pfw_buf_add(&table->shapes, &(shared_shape){.stored = pfw_get_text(&strings)},
                    sizeof(shared_shape));
    if (!in.bad && !strings.bad && !table->shapes.failed)
        return table;
    pfw_shape_table_free(table);
    return NULL;
}

void pfw_shape_table_free(pfw_shape_table *table)
{
    if (!table)
        return;
    pfw_buf_free(&table->strings);
    pfw_buf_free(&table->shapes);
    pfw_buf_free(&table->members);
    pfw_arena_free(&table->arena);
    pthread_mutex_destroy(&table->lock);
    free(table);
}

pfw_status pfw_shared_shape(pfw_shape_table *table, size_t number, const pfw_shape **out)
{
    if (number >= PFW_LENGTH(&table->shapes, shared_shape))
        return PFW_ECORRUPT;
    shared_shape *shape = &PFW_ITEMS(&table->shapes, shared_shape)[number];
    if ((*out = atomic_load_explicit(&shape->built, memory_order_acquire)))
        return PFW_OK;
    pthread_mutex_lock(&table->lock);
    *out = atomic_load(&shape->built);
    pfw_status st =
        *out ? PFW_OK : pfw_get_shape(shape->stored, &table->arena, &table->members, out);
    if (st == PFW_OK)
        atomic_store(&shape->built, *out);
    pthread_mutex_unlock(&table->lock);
    return st;
}

void pfw_shape_table_write(const pfw_shape_table *table, const bool used[PFW_MOST_SHARED_SHAPES],
                           pfw_buf *out)
{
    pfw_buf strings = {0};
    const shared_shape *shapes = PFW_ITEMS(&table->shapes, shared_shape);
    for (size_t i = 0; i < PFW_LENGTH(&table->shapes, shared_shape); i++)
        pfw_put_text(&strings, used[i] ? shapes[i].stored : pfw_text_of(""));
    put_table(&strings, out);
}
