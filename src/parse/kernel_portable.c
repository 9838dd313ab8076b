/* kernel_portable.c - the matching primitives in plain C. kernel_body.h has their contracts. */
#include "base/hash.h"
#include "base/number.h"
#include "parse/pattern.h"

#define KERNEL static inline
#define KERNEL_ENTRY static

KERNEL uint64_t load(const char *p)
{
    uint64_t word;
    memcpy(&word, p, sizeof word);
    return word;
}

/* A bit for each of a word's bytes that is not zero. */
KERNEL uint64_t nonzero_bytes(uint64_t word)
{
    const uint64_t lows = 0x7f7f7f7f7f7f7f7fU;
    uint64_t tops = (((word & lows) + lows) | word) & ~lows;
    /* The product gathers the top bit of each byte in the top byte. */
    return (tops >> 7) * 0x0102040810204080U >> 56;
}

KERNEL uint32_t differing_bytes(const char *a, const char *b)
{
    uint32_t bits = 0;
    for (unsigned at = 0; at < 32; at += 8)
        bits |= (uint32_t)nonzero_bytes(load(a + at) ^ load(b + at)) << at;
    return bits;
}

KERNEL uint64_t places_of(const char *p, char c)
{
    uint64_t others = 0;
    for (unsigned at = 0; at < 64; at += 8)
        others |= nonzero_bytes(load(p + at) ^ (uint8_t)c * 0x0101010101010101U) << at;
    return ~others;
}

/* Compilers turn the inner loop into whatever vectors the machine has. */
KERNEL bool is_within(const char *p, const pfw_bounds *bounds, size_t blocks)
{
    uint8_t faults = 0;
    for (size_t block = 0; block < blocks; block++, p += PFW_BOUNDS_BLOCK)
        for (size_t at = 0; at < PFW_BOUNDS_BLOCK; at++)
            faults |= ((uint8_t)(p[at] - bounds[block].lowest[at]) > bounds[block].span[at]) |
                      (p[at] == '\\');
    return !faults;
}

KERNEL size_t count_digits(const char *p)
{
    size_t count = 0;
    while (count < 32 && pfw_is_digit(p[count]))
        count++;
    return count;
}

KERNEL uint64_t digits_value(const char *end, size_t count)
{
    uint64_t value = 0;
    for (const char *p = end - count; p < end; p++)
        value = value * 10 + (uint64_t)(*p - '0');
    return value;
}

KERNEL const char *skip_plain(const char *p)
{
    while ((signed char)*p >= ' ' && *p != '"' && *p != '\\')
        p++;
    return p;
}

KERNEL uint64_t name_key(const char *p)
{
    for (const char *limit = p + PFW_NAME_SEARCH; p < limit && *p; p++) {
        if (*p != '"' || memcmp(p, "\"name\"", 6) != 0)
            continue;
        const char *name = p + 6, *stop = name;
        for (int quotes = 0; quotes < 2 && *stop && stop < name + PFW_NAME_HASHED; stop++)
            quotes += *stop == '"';
        return pfw_hash(pfw_text_between(name, stop), 0) | 1;
    }
    return 0;
}

#include "parse/kernel_body.h"

const pfw_kernel *pfw_portable_kernel(void)
{
    return &kernel;
}
