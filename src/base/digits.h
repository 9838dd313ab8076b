/* digits.h - whole numbers as text, inline for the loops that write millions. */
#ifndef PFW_BASE_DIGITS_H
#define PFW_BASE_DIGITS_H

#include "base/number.h"

static inline unsigned pfw_count_digits(uint64_t value)
{
    /* 1233 / 4096 is just above log10(2). */
    unsigned guess = (unsigned)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return guess + ((value | 1) >= pfw_powers_of_ten[guess]);
}

/* A value under 10^8 as eight digits in memory order: each step halves every lane. */
static inline uint64_t pfw_eight_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | (value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007fU;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000fU;
    return (tens | (twos - tens * 10) << 8) + 0x3030303030303030U;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "libpfw needs a little-endian CPU");

static inline char *pfw_put_few_digits(char *out, uint64_t value, unsigned count)
{
    uint64_t digits = pfw_eight_digits(value) >> (8 * (8 - count));
    memcpy(out, &digits, 8);
    return out + count;
}

/* Writes the value padded to count digits, and may overwrite 7 bytes after them. */
static inline char *pfw_put_digits(char *out, uint64_t value, unsigned count)
{
    for (unsigned rest = 16; rest; rest -= 8) {
        if (count > rest) {
            uint64_t unit = rest == 16 ? 10000000000000000 : 100000000;
            out = pfw_put_few_digits(out, value / unit, count - rest);
            value %= unit;
            count = rest;
        }
    }
    return pfw_put_few_digits(out, value, count);
}

/* As pfw_format_fixed, with a scale of 0. */
static inline size_t pfw_format_whole(uint64_t value, char out[PFW_NUMBER_TEXT])
{
    return (size_t)(pfw_put_digits(out, value, pfw_count_digits(value)) - out);
}

#endif
