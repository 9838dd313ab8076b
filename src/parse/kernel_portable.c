/* kernel_portable.c - the matching primitives in plain C. kernel_body.h has their contracts. */
#include "base/hash.h"
#include "base/number.h"
#include "parse/pattern.h"

#define KERNEL static inline
#define KERNEL_ENTRY static

KERNEL uint32_t differing_bytes(const char *a, const char *b)
{
    const uint64_t lows = 0x7f7f7f7f7f7f7f7fU;
    uint32_t bits = 0;
    for (unsigned at = 0; at < 32; at += 8) {
        uint64_t x, y;
        memcpy(&x, a + at, 8);
        memcpy(&y, b + at, 8);
        x ^= y;
        uint64_t nonzero = (((x & lows) + lows) | x) & ~lows;
        /* The product gathers the top bit of each byte in the top byte. */
        bits |= (uint32_t)((nonzero >> 7) * 0x0102040810204080U >> 56) << at;
    }
    return bits;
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
