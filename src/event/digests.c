#include "event/digests.h"

#include <stdlib.h>

struct pfw_digest {
    uint64_t key;  /* 0 if the slot is free */
    uint64_t name; /* a hash of the latest; its lowest bit says that there was another */
};

static struct pfw_digest *probe(const pfw_digests *digests, uint64_t key)
{
    size_t mask = digests->slot_count - 1, at = key >> 1 & mask;
    while (digests->slots[at].key && digests->slots[at].key != key)
        at = (at + 1) & mask;
    return &digests->slots[at];
}

static bool grow(pfw_digests *digests)
{
    pfw_digests larger = {.count = digests->count,
                          .slot_count = PFW_MAX(2 * digests->slot_count, 64)};
    if (!(larger.slots = calloc(larger.slot_count, sizeof *larger.slots)))
        return false;
    for (size_t i = 0; i < digests->slot_count; i++)
        if (digests->slots[i].key)
            *probe(&larger, digests->slots[i].key) = digests->slots[i];
    free(digests->slots);
    *digests = larger;
    return true;
}

pfw_definition_news pfw_digests_add(pfw_digests *digests, uint64_t key, pfw_text name)
{
    if (digests->count >= digests->slot_count / 4 * 3 && !grow(digests))
        return PFW_DIGEST_NO_MEMORY;
    struct pfw_digest *slot = probe(digests, key), before = *slot;
    uint64_t digest = pfw_hash(name, 0) << 1;
    if (before.key && before.name >> 1 == digest >> 1)
        return PFW_SAME_NAME;
    *slot = (struct pfw_digest){key, digest | (before.key != 0)};
    digests->count += !before.key;
    return !before.key ? PFW_FIRST_NAME : before.name & 1 ? PFW_LATER_NAME : PFW_SECOND_NAME;
}

bool pfw_digests_have(const pfw_digests *digests, uint64_t key)
{
    return digests->count && probe(digests, key)->key;
}

void pfw_digests_free(pfw_digests *digests)
{
    free(digests->slots);
    *digests = (pfw_digests){0};
}
