#include "base/keyset.h"

#include <stdlib.h>

#include "base/hash.h"

static uint64_t *probe(const pfw_keyset *set, uint64_t key)
{
    size_t mask = set->slot_count - 1, at = pfw_mix(key) & mask;
    while (set->slots[at] && set->slots[at] != key)
        at = (at + 1) & mask;
    return &set->slots[at];
}

static bool grow(pfw_keyset *set)
{
    size_t slot_count = set->slot_count ? set->slot_count * 4 : 1024;
    uint64_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    for (size_t i = 0; i < pfw_keyset_count(set); i++)
        *probe(set, PFW_ITEMS(&set->keys, uint64_t)[i]) = PFW_ITEMS(&set->keys, uint64_t)[i];
    return true;
}

bool pfw_keyset_has(const pfw_keyset *set, uint64_t key)
{
    return key ? set->slots && *probe(set, key) : set->has_zero;
}

void pfw_keyset_add(pfw_keyset *set, uint64_t key)
{
    if (set->keys.failed || pfw_keyset_has(set, key))
        return;
    if (pfw_keyset_count(set) >= set->slot_count / 2 && !grow(set)) {
        set->keys.failed = true;
        return;
    }
    *probe(set, key) = key;
    set->has_zero |= key == 0;
    pfw_buf_add(&set->keys, &key, sizeof key);
}

void pfw_keyset_free(pfw_keyset *set)
{
    pfw_buf_free(&set->keys);
    free(set->slots);
    *set = (pfw_keyset){0};
}
