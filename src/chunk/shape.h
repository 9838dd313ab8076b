/*
 * shape.h - the constant text that many rows share.
 *
 * A shape is one row's text with the byte '0' in place of each value that
 * varies. Such a place is a *slot*; its values are in a column of the chunk.
 * A row like no other is a shape with no slots, so any text can be held.
 *
 * A shape never changes once it is built.
 */
#ifndef PFW_CHUNK_SHAPE_H
#define PFW_CHUNK_SHAPE_H

#include "base/arena.h"
#include "json/reader.h"

enum {
    PFW_NUMBER_COLUMNS = 80, /* the first ones; the rest hold text */
    PFW_COLUMNS = 128
};

/* The index stores these numbers. */
typedef enum {
    PFW_SLOT_FIXED = 0,  /* a number with `scale` decimals */
    PFW_SLOT_QUOTED = 1, /* an integer in quotes */
    PFW_SLOT_STRING = 2,
    PFW_SLOT_NUMBER = 3, /* any number, as text */
    PFW_SLOT_ARRAY = 4,  /* on one line */
    PFW_SLOT_TYPES = 5
} pfw_slot_type;

typedef struct {
    uint32_t at; /* of the '0' in the shape's text */
    uint8_t type;
    uint8_t scale;
    uint8_t column; /* differs from that of every other slot in the shape */
} pfw_slot;

static inline bool pfw_slot_is_text(pfw_slot_type type)
{
    return type >= PFW_SLOT_STRING;
}

/* The index stores these numbers. */
typedef enum {
    PFW_ROW_RECORD = 0,
    PFW_ROW_REPAIRED = 1, /* a record whose valid JSON is kept beside its text */
    PFW_ROW_FRAMING = 2,  /* brackets and white space */
    PFW_ROW_LOST = 3,
    PFW_ROW_TOO_LONG = 4, /* its start; the rest follows as framing */
    PFW_ROW_TOO_DEEP = 5,
    PFW_ROW_WRAPPER_START = 6, /* framing too: the first row of the object around traceEvents */
    PFW_ROW_WRAPPER = 7,       /* and any other */
    PFW_ROW_KINDS = 8
} pfw_row_kind;

enum { PFW_SHAPE_PADDING = 32 }; /* readable bytes after a shape's text */

typedef struct {
    pfw_text text;
    /* The record. Its text lies within the row's, unless it was repaired. A
     * member's tag is 0 for a constant, else 1 + the index of its slot. */
    pfw_object record;
    const pfw_slot *slots;              /* in the order of the text */
    uint64_t columns[PFW_COLUMNS / 64]; /* a bit for each that a slot uses */
    uint32_t slot_count;
    uint32_t start; /* of the record or the damage, after the framing before it */
    uint32_t newlines;
    pfw_row_kind kind;
    bool has_odd_keys; /* with a dot or an escape */
    bool multiline;    /* the record has a line break inside */
} pfw_shape;

static inline bool pfw_shape_is_record(const pfw_shape *shape)
{
    return shape->kind <= PFW_ROW_REPAIRED;
}

static inline bool pfw_shape_is_wrapper(const pfw_shape *shape)
{
    return shape->kind >= PFW_ROW_WRAPPER_START;
}

typedef struct {
    pfw_row_kind kind;
    pfw_text text;
    uint32_t start;
    pfw_text repair; /* if kind is PFW_ROW_REPAIRED */
    const pfw_slot *slots;
    uint32_t slot_count;
} pfw_shape_parts;

/* Builds a shape in arena from parts that need not be trusted: PFW_ECORRUPT if
 * they do not fit together, or PFW_ENOMEM. scratch is working memory. */
pfw_status pfw_shape_build(const pfw_shape_parts *parts, pfw_arena *arena, pfw_buf *scratch,
                           const pfw_shape **out);

static inline bool pfw_shape_uses(const pfw_shape *shape, unsigned column)
{
    return shape->columns[column / 64] >> column % 64 & 1;
}

/* The slot that uses a column, or NULL. */
static inline const pfw_slot *pfw_shape_slot(const pfw_shape *shape, unsigned column)
{
    if (!pfw_shape_uses(shape, column))
        return NULL;
    const pfw_slot *slot = shape->slots;
    while (slot->column != column)
        slot++;
    return slot;
}

/* The same as pfw_json_find. Operations look for a dozen members in each shape of each chunk, so
 * the usual keys have a short way, which the compiler fits to a constant path. */
static inline __attribute__((always_inline)) const pfw_member *
pfw_shape_find_in(const pfw_shape *shape, const pfw_member *parent, pfw_text path)
{
    const pfw_object *record = &shape->record;
    const char *dot = memchr(path.data, '.', path.size);
    pfw_text first = {path.data, dot ? (size_t)(dot - path.data) : path.size};
    pfw_text rest = {dot ? dot + 1 : "", dot ? path.size - first.size - 1 : 0};
    if (shape->has_odd_keys || memchr(rest.data, '.', rest.size))
        return pfw_json_find(record, parent, path);
    const pfw_member *found = pfw_json_find_key(record, parent, first);
    return found && dot ? pfw_json_find_key(record, found, rest) : found;
}

/* The member at a dotted path, or NULL. */
static inline __attribute__((always_inline)) const pfw_member *
pfw_shape_find(const pfw_shape *shape, const char *path)
{
    return pfw_shape_find_in(shape, NULL, pfw_text_of(path));
}

#endif
