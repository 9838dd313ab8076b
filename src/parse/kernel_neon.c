/* kernel_neon.c - the matching primitives in NEON. kernel_body.h has their contracts. */
#include "base/number.h"
#include "parse/pattern.h"

#if defined(__aarch64__) && defined(__AARCH64EL__) && !defined(PFW_PORTABLE)

#include <arm_neon.h>

#define KERNEL_ENTRY static
#define KERNEL static inline __attribute__((always_inline))

KERNEL uint8x16_t load(const void *p)
{
    return vld1q_u8(p);
}

KERNEL uint8x16_t equals(uint8x16_t bytes, char c)
{
    return vceqq_u8(bytes, vdupq_n_u8((uint8_t)c));
}

/* NEON cannot gather a bit from each byte. So each flag keeps the bit for its place, and three
 * rounds of adding neighbours join eight of them. */
KERNEL uint64_t bits_of(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d)
{
    const uint8x16_t place = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201U));
    uint8x16_t fours = vpaddq_u8(vpaddq_u8(vandq_u8(a, place), vandq_u8(b, place)),
                                 vpaddq_u8(vandq_u8(c, place), vandq_u8(d, place)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0);
}

/* The place of the first flag, or 16. Narrowing leaves four bits of each. */
KERNEL size_t first_of(uint8x16_t flags)
{
    uint64_t nibbles =
        vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(flags), 4)), 0);
    return nibbles ? (size_t)__builtin_ctzll(nibbles) / 4 : 16;
}

/* 16 bytes on, 16 off, 16 on: a load from the right place masks either end of a vector. */
static const uint64_t window[6] = {~0ULL, ~0ULL, 0, 0, ~0ULL, ~0ULL};

KERNEL uint32_t differing_bytes(const char *a, const char *b)
{
    uint8x16_t low = vceqq_u8(load(a), load(b)), high = vceqq_u8(load(a + 16), load(b + 16));
    return ~(uint32_t)bits_of(low, high, low, high);
}

KERNEL uint64_t places_of(const char *p, char c)
{
    return bits_of(equals(load(p), c), equals(load(p + 16), c), equals(load(p + 32), c),
                   equals(load(p + 48), c));
}

KERNEL bool is_within(const char *p, const pfw_bounds *bounds, size_t blocks)
{
    uint8x16_t faults = vdupq_n_u8(0);
    for (size_t block = 0; block < blocks; block++, p += PFW_BOUNDS_BLOCK) {
        for (size_t at = 0; at < PFW_BOUNDS_BLOCK; at += 16) {
            /* A byte below its lowest value wraps around, and so exceeds its span too. */
            uint8x16_t bytes = load(p + at);
            uint8x16_t excess = vqsubq_u8(vsubq_u8(bytes, load(bounds[block].lowest + at)),
                                          load(bounds[block].span + at));
            faults = vorrq_u8(faults, vorrq_u8(excess, equals(bytes, '\\')));
        }
    }
    return vmaxvq_u8(faults) == 0;
}

KERNEL size_t leading_digits(const char *p)
{
    return first_of(vcgtq_u8(vsubq_u8(load(p), vdupq_n_u8('0')), vdupq_n_u8(9)));
}

KERNEL size_t count_digits(const char *p)
{
    size_t count = leading_digits(p);
    return count < 16 ? count : count + leading_digits(p + 16);
}

KERNEL uint64_t digits_value(const char *end, size_t count)
{
    uint8x16_t keep_last = load((const char *)window + 16 + count);
    uint8x16_t digits = vandq_u8(vandq_u8(load(end - 16), vdupq_n_u8(0x0f)), keep_last);
    /* Each step weighs and joins neighbours: 16 digits, 8 pairs, 4 fours, 2 eights. */
    uint16x8_t pairs = vpaddlq_u8(vmulq_u8(digits, vreinterpretq_u8_u16(vdupq_n_u16(1 << 8 | 10))));
    uint32x4_t fours =
        vpaddlq_u16(vmulq_u16(pairs, vreinterpretq_u16_u32(vdupq_n_u32(1 << 16 | 100))));
    uint64x2_t eights = vpaddlq_u32(
        vmulq_u32(fours, vreinterpretq_u32_u64(vdupq_n_u64((uint64_t)1 << 32 | 10000))));
    return vgetq_lane_u64(eights, 0) * 100000000 + vgetq_lane_u64(eights, 1);
}

KERNEL const char *skip_plain(const char *p)
{
    for (;; p += 16) {
        uint8x16_t bytes = load(p);
        /* As signed bytes, non-ASCII ones are below the space too. */
        uint8x16_t low = vcltq_s8(vreinterpretq_s8_u8(bytes), vdupq_n_s8(' '));
        size_t stop = first_of(vorrq_u8(low, vorrq_u8(equals(bytes, '"'), equals(bytes, '\\'))));
        if (stop < 16)
            return p + stop;
    }
}

/* Hashes the text after the key, up to the string's closing quote. */
KERNEL uint64_t hash_name(const char *p)
{
    uint64_t hash = 0;
    size_t opening = first_of(equals(load(p), '"'));
    if (first_of(equals(load(p), 0)) < opening)
        return 1;
    p += opening + (opening < 16);
    for (size_t at = 0; at < PFW_NAME_HASHED; at += 16) {
        uint8x16_t bytes = load(p + at);
        size_t size = first_of(vorrq_u8(equals(bytes, '"'), equals(bytes, 0)));
        uint64x2_t kept =
            vreinterpretq_u64_u8(vandq_u8(bytes, load((const char *)window + 16 - size)));
        hash = (hash + vgetq_lane_u64(kept, 0)) * 0x9e3779b97f4a7c15U +
               vgetq_lane_u64(kept, 1) * 0xbf58476d1ce4e5b9U;
        if (size < 16)
            break;
    }
    return hash | 1;
}

KERNEL uint64_t name_key(const char *p)
{
    for (const char *limit = p + PFW_NAME_SEARCH; p < limit; p += 16) {
        /* Four of the six bytes of "name" will do: a false hit only picks another chain. */
        uint8x16_t first = load(p);
        uint8x16_t left = vandq_u8(equals(first, '"'), equals(load(p + 1), 'n'));
        uint8x16_t right = vandq_u8(equals(load(p + 3), 'm'), equals(load(p + 5), '"'));
        size_t hit = first_of(vandq_u8(left, right));
        if (hit < 16)
            return hash_name(p + hit + 6);
        if (vminvq_u8(first) == 0)
            break;
    }
    return 0;
}

#include "parse/kernel_body.h"

const pfw_kernel *pfw_neon_kernel(void)
{
    return &kernel;
}

#else

const pfw_kernel *pfw_neon_kernel(void)
{
    return NULL;
}

#endif
