#include "chunk/shape.h"

#include "base/number.h"

static bool slot_fits(const pfw_slot *slot, const pfw_object *record, const pfw_member *member)
{
    bool quoted = slot->type == PFW_SLOT_QUOTED || slot->type == PFW_SLOT_STRING;
    return slot->type < PFW_SLOT_TYPES && slot->column < PFW_COLUMNS &&
           slot->scale <= (slot->type == PFW_SLOT_FIXED ? PFW_MAX_SCALE : 0) &&
           pfw_slot_is_text(slot->type) == (slot->column >= PFW_NUMBER_COLUMNS) &&
           member->type == (quoted ? PFW_JSON_STRING : PFW_JSON_NUMBER) &&
           pfw_text_is(pfw_member_value(record, member), "0");
}

/* Ties each slot to the member whose value it is. */
static bool tag_members(pfw_shape *shape, pfw_member *members)
{
    uint32_t next = 0;
    for (uint32_t i = 0; i < shape->record.count && next < shape->slot_count; i++) {
        const pfw_slot *slot = &shape->slots[next];
        if (members[i].value_at + shape->start != slot->at)
            continue;
        if (!slot_fits(slot, &shape->record, &members[i]) || pfw_shape_uses(shape, slot->column))
            return false;
        shape->columns[slot->column / 64] |= (uint64_t)1 << slot->column % 64;
        members[i].tag = (uint8_t)++next;
    }
    return next == shape->slot_count;
}

static pfw_status read_record(pfw_shape *shape, pfw_text json, pfw_arena *arena, pfw_buf *scratch)
{
    pfw_json_status status = pfw_json_read(json, scratch, &shape->record);
    if (status == PFW_JSON_NO_MEMORY)
        return PFW_ENOMEM;
    if (status != PFW_JSON_OK || shape->record.count == 0)
        return PFW_ECORRUPT;
    pfw_member *members = pfw_arena_alloc(arena, scratch->size);
    if (!members)
        return PFW_ENOMEM;
    shape->record.members = memcpy(members, scratch->data, scratch->size);
    for (uint32_t i = 0; i < shape->record.count; i++)
        shape->has_odd_keys |= members[i].key_escaped ||
                               memchr(json.data + members[i].key_at, '.', members[i].key_size);
    shape->multiline =
        memchr(json.data, '\n', shape->record.size) || memchr(json.data, '\r', shape->record.size);
    return tag_members(shape, members) ? PFW_OK : PFW_ECORRUPT;
}

static char *copy_padded(pfw_arena *arena, pfw_text text)
{
    char *copy = pfw_arena_alloc(arena, text.size + PFW_SHAPE_PADDING);
    if (copy) {
        memcpy(copy, text.data, text.size);
        memset(copy + text.size, 0, PFW_SHAPE_PADDING);
    }
    return copy;
}

pfw_status pfw_shape_build(const pfw_shape_parts *parts, pfw_arena *arena, pfw_buf *scratch,
                           const pfw_shape **out)
{
    if (parts->kind >= PFW_ROW_KINDS || parts->start > parts->text.size ||
        parts->slot_count > (parts->kind == PFW_ROW_RECORD ? PFW_COLUMNS : 0))
        return PFW_ECORRUPT;
    size_t slots_size = parts->slot_count * sizeof(pfw_slot);
    pfw_shape *shape = pfw_arena_alloc(arena, sizeof *shape + slots_size);
    const char *text = copy_padded(arena, parts->text);
    if (!shape || !text)
        return PFW_ENOMEM;
    *shape = (pfw_shape){.text = {text, parts->text.size},
                         .slots = slots_size ? memcpy(shape + 1, parts->slots, slots_size) : NULL,
                         .slot_count = parts->slot_count,
                         .start = parts->start,
                         .newlines = (uint32_t)pfw_count_newlines(parts->text),
                         .kind = parts->kind};
    *out = shape;
    if (!pfw_shape_is_record(shape))
        return PFW_OK;

    pfw_text json = {text + parts->start, parts->text.size - parts->start};
    if (parts->kind == PFW_ROW_REPAIRED)
        json = (pfw_text){copy_padded(arena, parts->repair), parts->repair.size};
    return json.data ? read_record(shape, json, arena, scratch) : PFW_ENOMEM;
}
