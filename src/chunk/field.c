#include "chunk/field.h"

pfw_field *pfw_field_new(pfw_chunk *chunk)
{
    size_t size = chunk->shape_count * sizeof(pfw_binding);
    pfw_field *field = pfw_chunk_alloc(chunk, sizeof *field + size);
    if (field) {
        field->chunk = chunk;
        memset(field->bindings, 0, size);
    }
    return field;
}

pfw_value pfw_chunk_unescape(pfw_chunk *chunk, pfw_text text)
{
    char *decoded = pfw_chunk_alloc(chunk, text.size);
    if (!decoded)
        return PFW_NO_VALUE;
    return pfw_text_value(PFW_STRING, (pfw_text){decoded, pfw_json_unescape(text, decoded)});
}

pfw_value pfw_chunk_keep(pfw_chunk *chunk, pfw_value_kind kind, pfw_buf *text)
{
    pfw_text copy = {0};
    if (!text->failed)
        copy = pfw_arena_copy(&chunk->scratch, pfw_buf_view(text));
    pfw_buf_free(text);
    if (copy.data)
        return pfw_text_value(kind, copy);
    pfw_chunk_fail_memory(chunk);
    return PFW_NO_VALUE;
}

pfw_binding pfw_bind_function(pfw_chunk *chunk, pfw_value (*compute)(void *state, uint32_t row),
                              const void *state, size_t state_size)
{
    void *copy = pfw_chunk_alloc(chunk, state_size);
    if (!copy)
        return pfw_bind_constant(PFW_NO_VALUE);
    return (pfw_binding){
        .type = PFW_BOUND_COMPUTED, .compute = compute, .state = memcpy(copy, state, state_size)};
}

typedef struct {
    pfw_chunk *chunk;
    const pfw_member *member;
} nested_member;

static pfw_value render_nested(void *state, uint32_t row)
{
    const nested_member *nested = state;
    pfw_buf json = {0};
    pfw_render_member(nested->chunk, row, nested->member, &json);
    return pfw_chunk_keep(nested->chunk, PFW_NESTED, &json);
}

/* The very value that the slot would have as a constant of its shape. */
static pfw_value only_value(pfw_chunk *chunk, const pfw_slot *slot)
{
    int64_t cell = chunk->only_cell[slot->column];
    if (slot->type == PFW_SLOT_FIXED)
        return pfw_fixed_value(cell, slot->scale);
    if (slot->type == PFW_SLOT_QUOTED) {
        char *room = pfw_chunk_alloc(chunk, PFW_NUMBER_TEXT);
        return room ? pfw_text_value(PFW_STRING, (pfw_text){room, pfw_format_fixed(cell, 0, room)})
                    : PFW_NO_VALUE;
    }
    pfw_text text = pfw_slot_text(chunk->texts[slot->column], cell);
    if (slot->type == PFW_SLOT_NUMBER)
        return pfw_number_value(text);
    if (slot->type == PFW_SLOT_ARRAY)
        return pfw_text_value(PFW_NESTED, text);
    return cell < 0 ? pfw_chunk_unescape(chunk, text) : pfw_text_value(PFW_STRING, text);
}

static pfw_binding bind_slot(pfw_chunk *chunk, const pfw_slot *slot)
{
    static const uint8_t kinds[PFW_SLOT_TYPES] = {
        [PFW_SLOT_FIXED] = PFW_FIXED,   [PFW_SLOT_QUOTED] = PFW_QUOTED,
        [PFW_SLOT_STRING] = PFW_STRING, [PFW_SLOT_NUMBER] = PFW_NUMBER,
        [PFW_SLOT_ARRAY] = PFW_NESTED,
    };
    const bool *is_uniform = &chunk->is_uniform[slot->column];
    const int64_t *cells = *is_uniform ? NULL : pfw_chunk_column(chunk, slot->column);
    if (*is_uniform)
        return pfw_bind_constant(only_value(chunk, slot));
    return (pfw_binding){
        .type = pfw_slot_is_text(slot->type) ? PFW_BOUND_TEXTS : PFW_BOUND_NUMBERS,
        .value = {.kind = kinds[slot->type], .scale = slot->scale},
        .cells = cells,
        .texts = chunk->texts[slot->column],
    };
}

pfw_binding pfw_bind_member(pfw_chunk *chunk, const pfw_shape *shape, const pfw_member *member)
{
    if (!member)
        return pfw_bind_constant(PFW_NO_VALUE);
    if (member->tag)
        return bind_slot(chunk, &shape->slots[member->tag - 1]);
    pfw_text text = pfw_member_value(&shape->record, member);
    switch ((pfw_json_type)member->type) {
    case PFW_JSON_NULL:
        return pfw_bind_constant((pfw_value){.kind = PFW_NULL});
    case PFW_JSON_FALSE:
    case PFW_JSON_TRUE:
        return pfw_bind_constant(
            (pfw_value){.kind = PFW_BOOL, .number = member->type == PFW_JSON_TRUE});
    case PFW_JSON_NUMBER:
        return pfw_bind_constant(pfw_number_value(text));
    case PFW_JSON_STRING:
        return pfw_bind_constant(member->value_escaped ? pfw_chunk_unescape(chunk, text)
                                                       : pfw_text_value(PFW_STRING, text));
    default:
        return pfw_bind_function(chunk, render_nested, &(nested_member){chunk, member},
                                 sizeof(nested_member));
    }
}

typedef struct {
    pfw_chunk *chunk;
    pfw_binding first, second;
} either;

static pfw_value compute_either(void *state, uint32_t row)
{
    const either *e = state;
    pfw_value value = pfw_binding_get(&e->first, e->chunk, row);
    return pfw_value_exists(value) ? value : pfw_binding_get(&e->second, e->chunk, row);
}

pfw_binding pfw_bind_either(pfw_chunk *chunk, pfw_binding first, pfw_binding second)
{
    if (first.type == PFW_BOUND_CONSTANT)
        return pfw_value_exists(first.value) ? first : second;
    if (first.type != PFW_BOUND_COMPUTED || pfw_binding_is_missing(&second))
        return first;
    return pfw_bind_function(chunk, compute_either, &(either){chunk, first, second},
                             sizeof(either));
}
