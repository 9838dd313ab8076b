/* kernel_avx2.c - the matching primitives in AVX2. kernel_body.h has their contracts. */
#include "base/number.h"
#include "parse/pattern.h"

#if defined(__x86_64__) && !defined(PFW_PORTABLE)

#include <immintrin.h>

#define KERNEL_ENTRY static __attribute__((target("avx2,bmi,bmi2")))
#define KERNEL KERNEL_ENTRY inline __attribute__((always_inline))

KERNEL __m256i load(const char *p)
{
    return _mm256_loadu_si256((const __m256i *)p);
}

KERNEL __m256i equals(__m256i bytes, char c)
{
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(c));
}

KERNEL uint32_t bits_of(__m256i flags)
{
    return (uint32_t)_mm256_movemask_epi8(flags);
}

/* 32 bytes on, 32 off, 32 on: a load from the right place masks either end of a vector. */
static const uint64_t window[12] = {~0ULL, ~0ULL, ~0ULL, ~0ULL, 0,     0,
                                    0,     0,     ~0ULL, ~0ULL, ~0ULL, ~0ULL};

KERNEL uint32_t differing_bytes(const char *a, const char *b)
{
    return ~bits_of(_mm256_cmpeq_epi8(load(a), load(b)));
}

KERNEL uint64_t places_of(const char *p, char c)
{
    return bits_of(equals(load(p), c)) | (uint64_t)bits_of(equals(load(p + 32), c)) << 32;
}

KERNEL bool is_within(const char *p, const pfw_bounds *bounds, size_t blocks)
{
    __m256i faults = _mm256_setzero_si256();
    for (size_t block = 0; block < blocks; block++, p += PFW_BOUNDS_BLOCK) {
        for (size_t at = 0; at < PFW_BOUNDS_BLOCK; at += 32) {
            /* A byte below its lowest value wraps around, and so exceeds its span too. */
            __m256i bytes = load(p + at);
            __m256i above = _mm256_sub_epi8(bytes, load((const char *)bounds[block].lowest + at));
            __m256i excess = _mm256_subs_epu8(above, load((const char *)bounds[block].span + at));
            faults = _mm256_or_si256(faults, _mm256_or_si256(excess, equals(bytes, '\\')));
        }
    }
    return _mm256_testz_si256(faults, faults);
}

KERNEL size_t count_digits(const char *p)
{
    /* The addition moves '0' to the lowest signed byte, so one compare tests both bounds. */
    __m256i moved = _mm256_add_epi8(load(p), _mm256_set1_epi8(0x80 - '0'));
    return _tzcnt_u32(bits_of(_mm256_cmpgt_epi8(moved, _mm256_set1_epi8(-128 + 9))));
}

KERNEL uint64_t digits_value(const char *end, size_t count)
{
    __m128i keep_last = _mm_loadu_si128((const __m128i *)((const char *)window + 48 + count));
    __m128i text = _mm_loadu_si128((const __m128i *)(end - 16));
    __m128i digits = _mm_and_si128(_mm_and_si128(text, _mm_set1_epi8(0x0f)), keep_last);
    /* Each step joins neighbours: 16 digits, 8 pairs, 4 fours, 2 eights. */
    __m128i pairs = _mm_maddubs_epi16(digits, _mm_set1_epi16(1 << 8 | 10));
    __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
    __m128i eights =
        _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
    uint64_t both = (uint64_t)_mm_cvtsi128_si64(eights);
    return (both & UINT32_MAX) * 100000000 + (both >> 32);
}

KERNEL const char *skip_plain(const char *p)
{
    for (;; p += 32) {
        __m256i bytes = load(p);
        /* As signed bytes, non-ASCII ones are below the space too. */
        __m256i low = _mm256_cmpgt_epi8(_mm256_set1_epi8(' '), bytes);
        uint32_t stops =
            bits_of(_mm256_or_si256(low, _mm256_or_si256(equals(bytes, '"'), equals(bytes, '\\'))));
        if (stops)
            return p + _tzcnt_u32(stops);
    }
}

/* Hashes the text after the key, up to the string's closing quote. */
KERNEL uint64_t hash_name(const char *p)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < PFW_NAME_HASHED; at += 32) {
        __m256i bytes = load(p + at);
        uint32_t quotes = bits_of(equals(bytes, '"'));
        quotes = at ? quotes : _blsr_u32(quotes); /* the first one opens the string */
        uint32_t size = _tzcnt_u32(quotes | bits_of(equals(bytes, 0)));
        bytes = _mm256_and_si256(bytes, load((const char *)window + 32 - size));
        __m128i half = _mm_add_epi8(_mm256_castsi256_si128(bytes),
                                    _mm_slli_epi64(_mm256_extracti128_si256(bytes, 1), 1));
        hash = (hash + (uint64_t)_mm_cvtsi128_si64(half)) * 0x9e3779b97f4a7c15U +
               (uint64_t)_mm_extract_epi64(half, 1) * 0xbf58476d1ce4e5b9U;
        if (size < 32)
            break;
    }
    return hash | 1;
}

KERNEL uint64_t name_key(const char *p)
{
    for (const char *limit = p + PFW_NAME_SEARCH; p < limit; p += 32) {
        /* Four of the six bytes of "name" will do: a false hit only picks another chain. */
        __m256i first = load(p);
        __m256i left = _mm256_and_si256(equals(first, '"'), equals(load(p + 1), 'n'));
        __m256i right = _mm256_and_si256(equals(load(p + 3), 'm'), equals(load(p + 5), '"'));
        uint32_t hits = bits_of(_mm256_and_si256(left, right));
        if (hits)
            return hash_name(p + _tzcnt_u32(hits) + 6);
        if (bits_of(equals(first, 0)))
            break;
    }
    return 0;
}

#include "parse/kernel_body.h"

const pfw_kernel *pfw_avx2_kernel(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? &kernel : NULL;
}

#else

const pfw_kernel *pfw_avx2_kernel(void)
{
    return NULL;
}

#endif
