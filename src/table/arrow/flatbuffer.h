/*
 * flatbuffer.h - writing FlatBuffers, front to back.
 *
 * A reference always points forwards, so an object is written after whatever
 * refers to it: each function takes `from`, the position of that reference, and
 * fills it in. The buffer holds nothing else. Check its `failed` at the end.
 */
#ifndef PFW_TABLE_ARROW_FLATBUFFER_H
#define PFW_TABLE_ARROW_FLATBUFFER_H

#include "base/buf.h"

#define PFW_FLAT_ROOT 0 /* the position of the reference to the root table */

/* Empties the buffer and reserves the reference to the root table. */
void pfw_flat_begin(pfw_buf *buf);

/* A table with the fields whose bits are set in `present`, all zero. Returns its position. */
size_t pfw_flat_table(pfw_buf *buf, size_t from, unsigned present);

/* The position of a field of a table. */
size_t pfw_flat_field(size_t table, unsigned field);

/* Sets a field that is a scalar of any width. */
void pfw_flat_set(pfw_buf *buf, size_t table, unsigned field, uint64_t value);

void pfw_flat_string(pfw_buf *buf, size_t from, const char *string);

/* A vector of the structs in items, which are aligned to at most 8 bytes. */
void pfw_flat_structs(pfw_buf *buf, size_t from, const pfw_buf *items, size_t item_size);

/* A vector of references. Returns its position. */
size_t pfw_flat_vector(pfw_buf *buf, size_t from, size_t count);

/* The position of a reference in a vector. */
size_t pfw_flat_item(size_t vector, size_t index);

#endif
