/*
 * digests.h - which hashes a file has defined, without their names.
 *
 * Building an index, or writing a trace, must know whether each hash is defined, and whether one is
 * given a second name. That takes 16 bytes a hash here, where its fact would take hundreds.
 */
#ifndef PFW_EVENT_DIGESTS_H
#define PFW_EVENT_DIGESTS_H

#include "base/hash.h"

/* A zeroed one is empty. */
typedef struct {
    struct pfw_digest *slots;
    size_t count, slot_count;
} pfw_digests;

/* Stands for a hash of one kind. Never 0. */
static inline uint64_t pfw_digest_key(unsigned kind, pfw_text hash)
{
    return pfw_hash(hash, kind) | 1;
}

typedef enum {
    PFW_DIGEST_NO_MEMORY,
    PFW_SAME_NAME,
    PFW_FIRST_NAME,
    PFW_SECOND_NAME,
    PFW_LATER_NAME
} pfw_definition_news;

pfw_definition_news pfw_digests_add(pfw_digests *digests, uint64_t key, pfw_text name);
bool pfw_digests_have(const pfw_digests *digests, uint64_t key);
void pfw_digests_free(pfw_digests *digests);

#endif
