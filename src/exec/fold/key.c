#include "exec/fold/key.h"

#include <stdlib.h>

#include "base/hash.h"
#include "event/names.h"

enum { NAME_MEMOS = 1 << 15 };

void pfw_name_memos_free(pfw_name_memos *names)
{
    free(names->memos);
    names->memos = NULL;
}

/* Never 0. `column` is 1 + that of a cell, or 0 for a value. */
static uint64_t source_of(size_t part, size_t column, bool is_hash, pfw_value like)
{
    return (uint64_t)like.size << 32 | (part + 1) << 24 | column << 16 | (size_t)is_hash << 15 |
           (size_t)like.scale << 8 | like.kind;
}

void pfw_key_bind(pfw_fold_key_state *key, size_t part, pfw_binding binding, pfw_key_style style)
{
    key->ids[part] = 0;
    if (binding.type == PFW_BOUND_CONSTANT) {
        key->ids[part] = pfw_intern(key->interner, (uint8_t)part, binding.value, style);
        return;
    }
    pfw_varying_part *v = &key->varying[key->varying_count++];
    *v = (pfw_varying_part){.part = (uint8_t)part, .style = style, .binding = binding};
    const pfw_chunk *chunk = key->selected->events->chunk;
    const pfw_binding *hash = pfw_hash_behind(&binding), *own = hash ? hash : &binding;
    if (chunk->source || (own->type != PFW_BOUND_NUMBERS && own->type != PFW_BOUND_TEXTS))
        return;
    v->stored = *own;
    v->source =
        source_of(part, (size_t)(own->cells - chunk->cells) / chunk->stride + 1, hash, own->value);
}

/* Two slots are tried, so that few values push each other out. NULL after a failure. */
static pfw_id_memo *memo_for(pfw_fold_key_state *key, int64_t bits, uint64_t source)
{
    const pfw_selected_chunk *selected = key->selected;
    if (!key->memos && (!selected || !(key->memos = pfw_chunk_memo(
                                           selected->events->chunk, selected->matched.count + 8,
                                           sizeof *key->memos, &key->memo_count))))
        return NULL;
    size_t at = pfw_value_slot((pfw_value){.number = bits}, key->memo_count);
    pfw_id_memo *memo = &key->memos[at];
    bool is_another = memo->source && (memo->bits != bits || memo->source != source);
    return &key->memos[at ^ is_another];
}

static bool recall(pfw_fold_key_state *key, size_t part, pfw_id_memo *memo, int64_t bits,
                   uint64_t source)
{
    key->latest = memo;
    key->latest_name = NULL;
    if (!memo || memo->bits != bits || memo->source != source)
        return false;
    key->ids[part] = memo->id;
    return true;
}

void pfw_key_set(pfw_fold_key_state *key, size_t part, pfw_value value, pfw_key_style style)
{
    uint64_t source = source_of(part, 0, false, value);
    pfw_id_memo *memo = memo_for(key, value.number, source);
    if (recall(key, part, memo, value.number, source))
        return;
    key->ids[part] = pfw_intern(key->interner, (uint8_t)part, value, style);
    if (memo)
        *memo = (pfw_id_memo){value.number, source, NULL, key->ids[part]};
}

/* The memo in which a hash of this file is or would be, and 64 bits that stand for it. NULL if
 * there is no memory for it. */
static pfw_id_memo *name_memo_for(pfw_fold_key_state *key, const pfw_varying_part *v, int64_t cell,
                                  int64_t *digest)
{
    pfw_name_memos *names = key->names;
    if (!names->memos && !(names->memos = calloc(NAME_MEMOS, sizeof *names->memos)))
        return NULL;
    pfw_text hash = v->stored.type == PFW_BOUND_TEXTS
                        ? pfw_slot_text(v->stored.texts, cell)
                        : (pfw_text){(const char *)&cell, sizeof cell};
    *digest = (int64_t)pfw_hash(hash, pfw_mix((uintptr_t)key->groups) + key->selected->input);
    pfw_id_memo *memo = &names->memos[(uint64_t)*digest % NAME_MEMOS];
    /* The digest has the file in it, and `source` has it too, so that an earlier file's gives way.
     */
    bool is_another =
        memo->source >> 32 == (uint32_t)key->selected->input + 1 && memo->bits != *digest;
    return &names->memos[(size_t)(memo - names->memos) ^ is_another];
}

/* Returns whether the cell means the same in every row. */
static bool read_cell(pfw_fold_key_state *key, pfw_varying_part *v, int64_t cell, uint32_t row)
{
    pfw_id_memo *memo = memo_for(key, cell, v->source);
    if (recall(key, v->part, memo, cell, v->source))
        return true;
    bool is_name = v->binding.type == PFW_BOUND_COMPUTED;
    int64_t digest = 0;
    uint64_t source = (uint32_t)v->source | ((uint64_t)key->selected->input + 1) << 32;
    pfw_id_memo *name = is_name ? name_memo_for(key, v, cell, &digest) : NULL, found = {0};
    if (name && name->bits == digest && name->source == source) {
        found = *name;
    } else {
        pfw_value value = pfw_binding_get(&v->binding, key->selected->events->chunk, row);
        if (is_name && !pfw_name_lasts(&v->binding)) {
            pfw_key_set(key, v->part, value, v->style);
            return false;
        }
        found.id = pfw_intern(key->interner, v->part, value, v->style);
        if (name)
            *name = (pfw_id_memo){digest, source, NULL, found.id};
    }
    key->ids[v->part] = found.id;
    key->latest_name = name;
    if (memo)
        *memo = (pfw_id_memo){cell, v->source, found.group, found.id};
    return true;
}

bool pfw_key_read(pfw_fold_key_state *key, pfw_varying_part *v, uint32_t row)
{
    if (v->stored.type != PFW_BOUND_CONSTANT) {
        v->last_cell = v->stored.cells[row];
        v->has_last_cell = read_cell(key, v, v->last_cell, row);
        return true;
    }
    pfw_value value = pfw_binding_get(&v->binding, key->selected->events->chunk, row);
    if (pfw_value_same(value, v->last))
        return false;
    pfw_key_set(key, v->part, v->last = value, v->style);
    return true;
}

pfw_group *pfw_key_group(pfw_fold_key_state *key)
{
    pfw_group *group = key->latest ? key->latest->group : NULL;
    for (size_t i = 0; group && i < key->groups->parts; i++)
        group = group->key[i] == key->ids[i] ? group : NULL;
    if (group)
        return group;
    group = pfw_groups_put(key->groups, key->ids);
    if (key->latest)
        key->latest->group = group;
    if (key->latest_name)
        key->latest_name->group = group;
    return group;
}
