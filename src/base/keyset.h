/* keyset.h - a set of any 64-bit numbers, which it mixes itself. A zeroed one is empty. */
#ifndef PFW_BASE_KEYSET_H
#define PFW_BASE_KEYSET_H

#include "base/buf.h"

typedef struct {
    pfw_buf keys;    /* of uint64_t, in the order of insertion; `failed` if memory ran out */
    uint64_t *slots; /* open addressing, at most half full; 0 is free */
    size_t slot_count;
    bool has_zero;
} pfw_keyset;

static inline size_t pfw_keyset_count(const pfw_keyset *set)
{
    return PFW_LENGTH(&set->keys, uint64_t);
}

void pfw_keyset_add(pfw_keyset *set, uint64_t key);
bool pfw_keyset_has(const pfw_keyset *set, uint64_t key);
void pfw_keyset_free(pfw_keyset *set);

#endif
