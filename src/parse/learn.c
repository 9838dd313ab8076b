#include "parse/learn.h"

#include "base/hash.h"
#include "base/number.h"

enum {
    MOST_NAMED = 1024, /* past this, names become slots */
    MOST_PER_NAME = 16,
    MOST_UNNAMED = 32,
    MOST_MEMBERS = 512,
    LONGEST_ROW = 64 << 10,
    MOST_BYTES = 8 << 20
};

typedef struct {
    pfw_text row;
    const pfw_object *record;
    bool name_is_slot;
} sample;

static bool is_top_level(const sample *s, uint32_t index)
{
    uint32_t i = 0;
    while (i < index)
        i = s->record->members[i].next;
    return i == index;
}

/* Whether a slot could ever take this member's value. */
static bool may_vary(const sample *s, uint32_t index)
{
    const pfw_member *member = &s->record->members[index];
    if (member->type == PFW_JSON_ARRAY) {
        pfw_text text = pfw_member_value(s->record, member);
        if (memchr(text.data, '\n', text.size) || memchr(text.data, '\r', text.size))
            return false;
    } else if (member->type != PFW_JSON_NUMBER && member->type != PFW_JSON_STRING) {
        return false;
    }
    if (member->key_size > 4 && !member->key_escaped)
        return true;
    bool fixed = pfw_member_named(s->record, member, "ph") ||
                 pfw_member_named(s->record, member, "cat") ||
                 (!s->name_is_slot && pfw_member_named(s->record, member, "name"));
    return !fixed || !is_top_level(s, index);
}

static uint64_t skeleton_of(const sample *s)
{
    uint64_t hash = s->name_is_slot;
    const char *from = s->row.data;
    for (uint32_t i = 0; i < s->record->count; i++) {
        if (!may_vary(s, i))
            continue;
        pfw_text value = pfw_member_value(s->record, &s->record->members[i]);
        hash = pfw_hash(pfw_text_between(from, value.data), 0) +
               pfw_mix(hash + s->record->members[i].type);
        from = value.data + value.size;
    }
    return pfw_hash(pfw_text_between(from, s->row.data + s->row.size), hash);
}

static bool name_must_be_constant(const pfw_object *record)
{
    const pfw_member *ph = pfw_json_find(record, NULL, pfw_text_of("ph"));
    return (ph && (ph->type != PFW_JSON_STRING || pfw_member_says(record, ph, "4")) &&
            pfw_text_starts(pfw_member_value(record, ph), "4")) ||
           pfw_member_says(record, ph, "M") ||
           pfw_member_says(record, pfw_json_find(record, NULL, pfw_text_of("cat")), "dftracer");
}

/* The narrowest slot that holds a member's value. */
static pfw_slot slot_for(const pfw_object *record, const pfw_member *member)
{
    if (member->type == PFW_JSON_ARRAY)
        return (pfw_slot){.type = PFW_SLOT_ARRAY};
    int64_t mantissa;
    unsigned scale;
    pfw_text value = pfw_member_value(record, member);
    /* A long hash is a name, not a quantity: it repeats, and has no neighbours. */
    bool is_long_hash = value.size > 9 && pfw_text_ends(pfw_member_key(record, member), "hash");
    bool is_fixed = !is_long_hash && pfw_parse_fixed(value, &mantissa, &scale);
    if (member->type == PFW_JSON_STRING)
        return (pfw_slot){.type = is_fixed && scale == 0 ? PFW_SLOT_QUOTED : PFW_SLOT_STRING};
    return is_fixed ? (pfw_slot){.type = PFW_SLOT_FIXED, .scale = (uint8_t)scale}
                    : (pfw_slot){.type = PFW_SLOT_NUMBER};
}

/* Chooses the slot for a member, given the older shape of the same skeleton if
 * there is one. Returns false if the member stays a constant. */
static bool choose_slot(const sample *s, uint32_t index, const pfw_shape *older, pfw_slot *slot)
{
    const pfw_member *member = &s->record->members[index];
    if (!may_vary(s, index))
        return false;
    if (!older) {
        const char *always = s->name_is_slot ? "id ts dur name" : "id ts dur";
        *slot = slot_for(s->record, member);
        return pfw_text_among(pfw_member_key(s->record, member), always) && is_top_level(s, index);
    }
    const pfw_member *before = &older->record.members[index];
    if (!before->tag && pfw_text_equal(pfw_member_value(&older->record, before),
                                       pfw_member_value(s->record, member)))
        return false;
    pfw_slot old = before->tag ? older->slots[before->tag - 1] : slot_for(&older->record, before);
    *slot = slot_for(s->record, member);
    if (slot->type != PFW_SLOT_ARRAY && (old.type != slot->type || old.scale != slot->scale))
        *slot =
            (pfw_slot){.type = member->type == PFW_JSON_STRING ? PFW_SLOT_STRING : PFW_SLOT_NUMBER};
    return true;
}

/* A path keeps its column, so that like values lie together and compress well.
 * Once all are handed out, paths share them. Returns -1 if the shape has used
 * all that could serve, or if out of memory. */
static int choose_column(pfw_learner *learner, uint64_t path, bool is_text, bool *taken)
{
    unsigned first = is_text ? PFW_NUMBER_COLUMNS : 0;
    unsigned count = is_text ? PFW_COLUMNS - PFW_NUMBER_COLUMNS : PFW_NUMBER_COLUMNS;
    path += is_text;
    size_t known = learner->columns.count;
    pfw_entry *entry = pfw_map_put(&learner->columns, (pfw_text){(const char *)&path, sizeof path},
                                   sizeof(unsigned));
    if (!entry)
        return -1;
    if (learner->columns.count > known) {
        unsigned order = learner->columns_used[is_text]++;
        /* The first columns hold the busiest fields, and are never shared. */
        *PFW_VALUE(entry, unsigned) = order < count ? order : count / 2 + order % (count / 2);
    }
    for (unsigned i = 0; i < count; i++) {
        unsigned column = first + (*PFW_VALUE(entry, unsigned) + i) % count;
        if (!taken[column]) {
            taken[column] = true;
            return (int)column;
        }
    }
    return -1;
}

/* Where a member stands in its record. */
typedef struct {
    uint64_t path;
    uint32_t end; /* the index of the first member outside it */
} enclosing;

/* Writes the row's text with placeholders to learner->text, and returns the slot count. */
static uint32_t plan_slots(pfw_learner *learner, const sample *s, const pfw_shape *older,
                           pfw_slot *slots, uint16_t *depths)
{
    enclosing stack[PFW_MAX_DEPTH + 1] = {{0, UINT32_MAX}};
    bool taken[PFW_COLUMNS] = {0};
    uint32_t count = 0, depth = 0;
    const char *from = s->row.data;
    learner->text.size = 0;
    for (uint32_t i = 0; i < s->record->count; i++) {
        const pfw_member *member = &s->record->members[i];
        while (i >= stack[depth].end)
            depth--;
        uint64_t path = pfw_hash(pfw_member_key(s->record, member), stack[depth].path);
        if (member->type == PFW_JSON_OBJECT)
            stack[++depth] = (enclosing){path, member->next};

        pfw_slot slot;
        if (!choose_slot(s, i, older, &slot))
            continue;
        int column = choose_column(learner, path, pfw_slot_is_text(slot.type), taken);
        if (column < 0)
            continue;
        pfw_text value = pfw_member_value(s->record, member);
        pfw_buf_text(&learner->text, pfw_text_between(from, value.data));
        slot.at = (uint32_t)learner->text.size;
        slot.column = (uint8_t)column;
        pfw_buf_char(&learner->text, '0');
        from = value.data + value.size;
        depths[count] = (uint16_t)(depth + 1);
        slots[count++] = slot;
    }
    pfw_buf_text(&learner->text, pfw_text_between(from, s->row.data + s->row.size));
    return count;
}

static pfw_step_type step_type(const pfw_slot *slot)
{
    switch (slot->type) {
    case PFW_SLOT_STRING:
        return PFW_STEP_STRING;
    case PFW_SLOT_NUMBER:
        return PFW_STEP_NUMBER;
    case PFW_SLOT_ARRAY:
        return PFW_STEP_ARRAY;
    default:
        return slot->scale ? PFW_STEP_DECIMAL : PFW_STEP_INTEGER;
    }
}

static void compile_steps(pfw_pattern *pattern, const uint16_t *depths)
{
    const pfw_shape *shape = pattern->shape;
    uint32_t from = 0;
    for (uint32_t i = 0; i <= shape->slot_count; i++) {
        const pfw_slot *slot = i < shape->slot_count ? &shape->slots[i] : NULL;
        uint32_t size = (slot ? slot->at : (uint32_t)shape->text.size) - from; /* never 0 */
        pfw_step *step = &pattern->steps[i];
        *step = (pfw_step){.text = shape->text.data + from,
                           .size = size,
                           .last_bits = UINT32_MAX >> (31 - (size - 1) % 32),
                           .type = PFW_STEP_END};
        if (slot) {
            step->type = step_type(slot);
            step->scale = slot->scale;
            step->column = slot->column;
            step->depth = depths[i];
            from = slot->at + 1;
        }
    }
}

static pfw_pattern *make_pattern(pfw_learner *learner, const sample *s, const pfw_shape *older)
{
    pfw_slot slots[PFW_COLUMNS];
    uint16_t depths[PFW_COLUMNS] = {0};
    pfw_shape_parts parts = {.kind = PFW_ROW_RECORD,
                             .start = (uint32_t)(s->record->text - s->row.data),
                             .slots = slots,
                             .slot_count = plan_slots(learner, s, older, slots, depths)};
    parts.text = pfw_buf_view(&learner->text);
    pfw_pattern *pattern = pfw_arena_zero(
        &learner->arena, sizeof *pattern + (parts.slot_count + 1) * sizeof(pfw_step));
    if (!pattern || learner->text.failed ||
        pfw_shape_build(&parts, &learner->arena, &learner->members, &pattern->shape) != PFW_OK)
        return NULL;
    compile_steps(pattern, depths);
    pattern->is_line = pattern->shape->newlines == 1 && pfw_text_ends(parts.text, "\n");
    return pattern;
}

/* Returns the link to the pattern with this skeleton, or else NULL and the
 * number of patterns that have this key. */
static pfw_pattern **find_kin(pfw_learner *learner, const sample *s, uint64_t key,
                              uint64_t skeleton, unsigned *others)
{
    *others = 0;
    pfw_pattern **link = pfw_chain_for(&learner->patterns, key);
    for (; *link; link = &(*link)->next) {
        if ((*link)->name_key != key)
            continue;
        if ((*link)->skeleton == skeleton && (*link)->shape->record.count == s->record->count)
            return link;
        ++*others;
    }
    return NULL;
}

static void drop_least_used(pfw_pattern **link)
{
    while ((*link)->next)
        link = &(*link)->next;
    (*link)->is_retired = true;
    *link = NULL;
}

bool pfw_learn(pfw_learner *learner, pfw_text row, const pfw_object *record, uint64_t name_key)
{
    if (row.size > LONGEST_ROW || record->count > MOST_MEMBERS || pfw_learner_full(learner))
        return true;
    /* The search for a name may have run on into the next row. */
    if (!memmem(row.data, row.size, "\"name\"", 6))
        name_key = 0;

    sample s = {row, record, false};
    uint64_t skeleton = skeleton_of(&s);
    unsigned others = 0;
    pfw_pattern **kin = name_key ? find_kin(learner, &s, name_key, skeleton, &others) : NULL;
    if (!kin && (!name_key || others >= MOST_PER_NAME || learner->named_count >= MOST_NAMED)) {
        name_key = 0;
        s.name_is_slot = !name_must_be_constant(record);
        skeleton = skeleton_of(&s);
        kin = find_kin(learner, &s, 0, skeleton, &others);
    }

    pfw_pattern *pattern = make_pattern(learner, &s, kin ? (*kin)->shape : NULL);
    if (!pattern)
        return false;
    pfw_pattern **chain = pfw_chain_for(&learner->patterns, name_key);
    if (kin) {
        (*kin)->is_retired = true;
        *kin = (*kin)->next;
    } else if (name_key) {
        learner->named_count++;
    } else if (others >= MOST_UNNAMED) {
        drop_least_used(chain);
    }
    pattern->name_key = name_key;
    pattern->skeleton = skeleton;
    pattern->next = *chain;
    *chain = pattern;
    return true;
}

bool pfw_learner_full(const pfw_learner *learner)
{
    return learner->arena.size > MOST_BYTES;
}

bool pfw_learner_crowded(const pfw_learner *learner)
{
    return learner->named_count > MOST_NAMED / 2;
}

void pfw_learner_forget(pfw_learner *learner)
{
    pfw_layouts_clear(&learner->patterns.layouts);
    if (learner->named_count)
        memset(learner->patterns.named, 0, sizeof learner->patterns.named);
    learner->patterns.unnamed = NULL;
    learner->named_count = 0;
    learner->columns_used[0] = learner->columns_used[1] = 0;
    pfw_map_free(&learner->columns);
    pfw_arena_reset(&learner->arena);
}

void pfw_learner_free(pfw_learner *learner)
{
    pfw_map_free(&learner->columns);
    pfw_arena_free(&learner->arena);
    pfw_arena_free(&learner->patterns.layouts.arena);
    pfw_buf_free(&learner->text);
    pfw_buf_free(&learner->members);
}
