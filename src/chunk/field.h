/*
 * field.h - typed access to one field across a chunk's rows.
 *
 * The search for the field happens once for each shape, and yields a *binding*:
 * a constant, a column, or a function. Reading a row is then a table lookup.
 */
#ifndef PFW_CHUNK_FIELD_H
#define PFW_CHUNK_FIELD_H

#include "chunk/chunk.h"
#include "chunk/value.h"

typedef enum {
    PFW_BOUND_CONSTANT, /* .value, which may be missing */
    PFW_BOUND_NUMBERS,  /* .cells, with the kind and scale of .value */
    PFW_BOUND_TEXTS,    /* .cells and .texts, with the kind of .value */
    PFW_BOUND_COMPUTED  /* .compute(.state, row) */
} pfw_binding_type;

typedef struct {
    pfw_binding_type type;
    bool is_steady; /* a computed value is the same in every row of the shape */
    pfw_value value;
    union {
        struct {
            const int64_t *cells;
            const char *texts;
        };
        struct {
            pfw_value (*compute)(void *state, uint32_t row);
            void *state;
        };
    };
} pfw_binding;

/* It lives in the chunk's scratch memory, as do the values that it yields. */
typedef struct {
    pfw_chunk *chunk;
    pfw_binding bindings[]; /* by shape */
} pfw_field;

/* A field that is missing in every row, or NULL after a failure. */
pfw_field *pfw_field_new(pfw_chunk *chunk);

/* Binds a member of a shape; NULL is missing. */
pfw_binding pfw_bind_member(pfw_chunk *chunk, const pfw_shape *shape, const pfw_member *member);

static inline pfw_binding pfw_bind_path(pfw_chunk *chunk, const pfw_shape *shape, const char *path)
{
    return pfw_bind_member(chunk, shape, pfw_shape_find(shape, path));
}

static inline pfw_binding pfw_bind_constant(pfw_value value)
{
    return (pfw_binding){.type = PFW_BOUND_CONSTANT, .value = value};
}

/* Copies state to scratch memory. */
pfw_binding pfw_bind_function(pfw_chunk *chunk, pfw_value (*compute)(void *state, uint32_t row),
                              const void *state, size_t state_size);

/* The first's value where that exists, else the second's. */
pfw_binding pfw_bind_either(pfw_chunk *chunk, pfw_binding first, pfw_binding second);

static inline bool pfw_binding_is_missing(const pfw_binding *binding)
{
    return binding->type == PFW_BOUND_CONSTANT && binding->value.kind == PFW_MISSING;
}

/* Decodes the inside of a JSON string into scratch memory. */
pfw_value pfw_chunk_unescape(pfw_chunk *chunk, pfw_text text);

/* Moves a buffer's content to scratch memory, and frees the buffer. */
pfw_value pfw_chunk_keep(pfw_chunk *chunk, pfw_value_kind kind, pfw_buf *text);

static inline pfw_value pfw_binding_get(const pfw_binding *binding, pfw_chunk *chunk, uint32_t row)
{
    pfw_value value = binding->value;
    if (binding->type == PFW_BOUND_NUMBERS) {
        value.number = binding->cells[row];
    } else if (binding->type == PFW_BOUND_TEXTS) {
        pfw_text text = pfw_slot_text(binding->texts, binding->cells[row]);
        value = binding->cells[row] < 0 ? pfw_chunk_unescape(chunk, text)
                                        : pfw_text_value(value.kind, text);
    } else if (binding->type == PFW_BOUND_COMPUTED) {
        value = binding->compute(binding->state, row);
    }
    return value;
}

/* A constant if the binding is steady, given any row of its shape. */
static inline pfw_binding pfw_binding_settle(pfw_binding binding, pfw_chunk *chunk, uint32_t row)
{
    return binding.is_steady ? pfw_bind_constant(pfw_binding_get(&binding, chunk, row)) : binding;
}

static inline pfw_value pfw_field_get(const pfw_field *field, uint32_t row)
{
    return pfw_binding_get(&field->bindings[field->chunk->shape_of[row]], field->chunk, row);
}

#endif
