#include "event/halves.h"

#include "event/calls.h"
#include "event/times.h"

pfw_half pfw_half_of_phase(char phase)
{
    if (phase == 'B' || phase == 'b' || phase == 'S')
        return PFW_OPENS;
    return phase == 'E' || phase == 'e' || phase == 'F' ? PFW_CLOSES : PFW_NO_HALF;
}

pfw_half pfw_half_of_shape(pfw_chunk *chunk, const pfw_shape *shape)
{
    pfw_half half = pfw_half_of_phase(pfw_shape_phase(chunk, shape));
    return half && !pfw_find_call_count(chunk, shape) ? half : PFW_NO_HALF;
}

/* Cuts the ending off a mark's key, which leaves the name of its span. */
static pfw_half split_key(pfw_value *key)
{
    static const char *const endings[] = {".start", ".end", ".stop"};
    for (size_t i = 0; key->kind == PFW_STRING && i < PFW_COUNT(endings); i++) {
        if (pfw_text_ends((pfw_text){key->text, key->size}, endings[i])) {
            *key =
                pfw_text_value(PFW_STRING, (pfw_text){key->text, key->size - strlen(endings[i])});
            return i == 0 ? PFW_OPENS : PFW_CLOSES;
        }
    }
    return PFW_NO_HALF;
}

static pfw_value value_at(pfw_chunk *chunk, uint32_t row, const char *path)
{
    pfw_binding binding = pfw_bind_path(chunk, pfw_row_shape(chunk, row), path);
    return pfw_binding_get(&binding, chunk, row);
}

pfw_half pfw_half_of_setting(pfw_chunk *chunk, uint32_t row)
{
    pfw_value key = value_at(chunk, row, "args.name");
    pfw_half half = split_key(&key);
    return half && pfw_value_exists(pfw_value_as_number(value_at(chunk, row, "args.value")))
               ? half
               : PFW_NO_HALF;
}

bool pfw_chunk_has_halves(pfw_chunk *chunk, const uint8_t *roles)
{
    uint32_t settings = 0;
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        if (pfw_role_is_event(roles[i]) && pfw_half_of_shape(chunk, chunk->shapes[i]))
            return true;
        settings += roles[i] == PFW_ROLE_SETTING ? chunk->shape_rows[i] : 0;
    }
    for (uint32_t row = 0; settings && row < chunk->rows; row++) {
        if (roles[chunk->shape_of[row]] != PFW_ROLE_SETTING)
            continue;
        if (pfw_half_of_setting(chunk, row))
            return true;
        settings--;
    }
    return false;
}

typedef struct {
    pfw_chunk *chunk;
} name_state;

static pfw_value compute_name(void *state, uint32_t row)
{
    pfw_value key = value_at(((name_state *)state)->chunk, row, "args.name");
    return split_key(&key) ? key : PFW_NO_VALUE;
}

bool pfw_bind_mark(pfw_events *events, const pfw_shape *shape, pfw_text path, pfw_binding *binding)
{
    pfw_chunk *chunk = events->chunk;
    if (!pfw_text_among(path, "name ts value args.name args.value") ||
        pfw_shape_phase(chunk, shape) != 'M')
        return false;
    if (pfw_text_is(path, "name"))
        *binding = pfw_bind_function(chunk, compute_name, &(name_state){chunk}, sizeof(name_state));
    else if (pfw_text_is(path, "ts"))
        *binding = pfw_bind_microseconds(events, shape, pfw_bind_path(chunk, shape, "args.value"));
    else
        *binding = pfw_bind_constant(PFW_NO_VALUE);
    return true;
}
