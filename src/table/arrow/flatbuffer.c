#include "table/arrow/flatbuffer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are written as they lie");

/* References and lengths are words. Every field gets a slot, which fits any scalar. */
enum { WORD = 4, SLOT = 8 };

static void add16(pfw_buf *buf, size_t value)
{
    uint16_t narrow = (uint16_t)value;
    pfw_buf_add(buf, &narrow, sizeof narrow);
}

static void put(pfw_buf *buf, size_t at, const void *value, size_t size)
{
    if (!buf->failed)
        memcpy(buf->data + at, value, size);
}

/* Where the next object goes: its first word is followed by an aligned slot. */
static size_t next_object(const pfw_buf *buf)
{
    return buf->size + (SLOT + WORD - buf->size % SLOT) % SLOT;
}

/* Starts an object with its first word, and makes `from` refer to it. */
static size_t start_object(pfw_buf *buf, size_t from, size_t first)
{
    size_t at = next_object(buf);
    uint32_t distance = (uint32_t)(at - from), word = (uint32_t)first;
    pfw_buf_repeat(buf, 0, at - buf->size);
    pfw_buf_add(buf, &word, WORD);
    put(buf, from, &distance, WORD);
    return at;
}

void pfw_flat_begin(pfw_buf *buf)
{
    buf->size = 0;
    pfw_buf_repeat(buf, 0, WORD);
}

size_t pfw_flat_table(pfw_buf *buf, size_t from, unsigned present)
{
    unsigned count = 0;
    while (present >> count)
        count++;

    pfw_buf_repeat(buf, 0, buf->size % 2);
    size_t vtable = buf->size;
    add16(buf, (2 + count) * sizeof(uint16_t));
    add16(buf, WORD + count * SLOT);
    for (unsigned field = 0; field < count; field++)
        add16(buf, present >> field & 1 ? pfw_flat_field(0, field) : 0);

    size_t table = start_object(buf, from, next_object(buf) - vtable);
    pfw_buf_repeat(buf, 0, count * SLOT);
    return table;
}

size_t pfw_flat_field(size_t table, unsigned field)
{
    return table + WORD + field * SLOT;
}

void pfw_flat_set(pfw_buf *buf, size_t table, unsigned field, uint64_t value)
{
    put(buf, pfw_flat_field(table, field), &value, SLOT);
}

void pfw_flat_string(pfw_buf *buf, size_t from, const char *string)
{
    size_t size = strlen(string);
    start_object(buf, from, size);
    pfw_buf_add(buf, string, size + 1);
}

void pfw_flat_structs(pfw_buf *buf, size_t from, const pfw_buf *items, size_t item_size)
{
    start_object(buf, from, items->size / item_size);
    pfw_buf_text(buf, pfw_buf_view(items));
    buf->failed |= items->failed;
}

size_t pfw_flat_vector(pfw_buf *buf, size_t from, size_t count)
{
    size_t vector = start_object(buf, from, count);
    pfw_buf_repeat(buf, 0, count * WORD);
    return vector;
}

size_t pfw_flat_item(size_t vector, size_t index)
{
    return vector + WORD + index * WORD;
}
