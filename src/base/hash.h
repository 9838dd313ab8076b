/* hash.h - xxHash, inlined because most keys are short. */
#ifndef PFW_BASE_HASH_H
#define PFW_BASE_HASH_H

#include "base/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static inline uint64_t pfw_hash(pfw_text text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text.data, text.size, seed);
}

/* SplitMix64's finalizer: a bijection that spreads every bit. */
static inline uint64_t pfw_mix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

#endif
