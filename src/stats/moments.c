#include "stats/moments.h"

#include <math.h>

enum { LONGEST = 6 }; /* limbs of count * squares */

static void add(uint64_t *into, const uint64_t *from, size_t limbs)
{
    unsigned __int128 carry = 0;
    for (size_t i = 0; i < limbs; i++, carry >>= 64) {
        carry += (unsigned __int128)into[i] + from[i];
        into[i] = (uint64_t)carry;
    }
}

static void negate(uint64_t *number, size_t limbs)
{
    bool carry = true;
    for (size_t i = 0; i < limbs; i++)
        carry = __builtin_add_overflow(~number[i], carry, &number[i]);
}

/* product starts zeroed, and has a_limbs + b_limbs. */
static void multiply(const uint64_t *a, size_t a_limbs, const uint64_t *b, size_t b_limbs,
                     uint64_t *product)
{
    for (size_t i = 0; i < a_limbs; i++) {
        unsigned __int128 carry = 0;
        for (size_t k = 0; k < b_limbs; k++, carry >>= 64) {
            carry += (unsigned __int128)a[i] * b[k] + product[i + k];
            product[i + k] = (uint64_t)carry;
        }
        product[i + b_limbs] = (uint64_t)carry;
    }
}

static void divide(uint64_t *number, size_t limbs, uint64_t divisor)
{
    for (unsigned __int128 rest = 0; limbs-- > 0; rest %= divisor) {
        rest = rest << 64 | number[limbs];
        number[limbs] = (uint64_t)(rest / divisor);
    }
}

static long double to_real(const uint64_t *number, size_t limbs)
{
    long double real = 0;
    while (limbs-- > 0)
        real = real * 0x1p64L + number[limbs];
    return real;
}

void pfw_moments_merge(pfw_moments *into, const pfw_moments *from)
{
    if (!from->count)
        return;
    into->min = into->count ? PFW_MIN(into->min, from->min) : from->min;
    into->max = PFW_MAX(into->max, from->max);
    into->count += from->count;
    add(into->sum, from->sum, PFW_COUNT(into->sum));
    add(into->squares, from->squares, PFW_COUNT(into->squares));
}

pfw_tally pfw_tally_of(const pfw_moments *moments, unsigned scale)
{
    pfw_tally tally = {
        .count = moments->count, .min = moments->min, .max = moments->max, .scale = scale};
    memcpy(tally.sum, moments->sum, sizeof moments->sum);
    memcpy(tally.squares, moments->squares, sizeof moments->squares);
    return tally;
}

void pfw_tally_add(pfw_tally *tally, __int128 total, __int128 min, __int128 max, int64_t calls)
{
    pfw_tally one = {.count = (uint64_t)calls, .min = min, .max = max, .scale = PFW_MAX_SCALE};
    pfw_limbs_add(one.sum, (unsigned __int128)(total < 0 ? -total : total));
    multiply(one.sum, 2, one.sum, 2, one.squares);
    if (calls > 1)
        divide(one.squares, 4, (uint64_t)calls);
    if (total < 0)
        negate(one.sum, PFW_COUNT(one.sum));
    pfw_tally_merge(tally, &one);
}

void pfw_tally_merge(pfw_tally *into, const pfw_tally *from)
{
    if (!from->count)
        return;
    into->min = into->count ? PFW_MIN(into->min, from->min) : from->min;
    into->max = into->count ? PFW_MAX(into->max, from->max) : from->max;
    into->count += from->count;
    into->scale = from->scale;
    add(into->sum, from->sum, PFW_COUNT(into->sum));
    add(into->squares, from->squares, PFW_COUNT(into->squares));
}

/* Returns whether the sum is negative. */
static bool size_of_sum(const pfw_tally *tally, uint64_t size[3])
{
    bool negative = tally->sum[2] >> 63;
    memcpy(size, tally->sum, sizeof tally->sum);
    if (negative)
        negate(size, 3);
    return negative;
}

static long double total_of(const pfw_tally *tally)
{
    uint64_t size[3];
    int sign = size_of_sum(tally, size) ? -1 : 1;
    return sign * to_real(size, 3) / pfw_powers_of_ten[tally->scale];
}

double pfw_tally_total(const pfw_tally *tally)
{
    return (double)total_of(tally);
}

double pfw_tally_mean(const pfw_tally *tally)
{
    return tally->count ? (double)(total_of(tally) / tally->count) : NAN;
}

double pfw_tally_variance(const pfw_tally *tally, unsigned lost)
{
    if (tally->count < 2)
        return tally->count ? 0 : NAN;
    uint64_t size[3], spread[LONGEST] = {0}, sum_squared[LONGEST] = {0};
    size_of_sum(tally, size);
    multiply(tally->squares, 5, &tally->count, 1, spread);
    multiply(size, 3, size, 3, sum_squared);
    negate(sum_squared, LONGEST);
    add(spread, sum_squared, LONGEST);
    if (spread[LONGEST - 1] >> 63) /* an aggregate's squares are rounded down */
        return 0;
    long double unit = pfw_powers_of_ten[tally->scale];
    return (double)(to_real(spread, LONGEST) / tally->count / (tally->count - lost) / unit / unit);
}

void pfw_tally_figure(const pfw_tally *tally, pfw_figure figure, pfw_datum *out)
{
    if (figure == PFW_TOTAL)
        pfw_datum_set_exact(out, tally->sum, tally->scale);
    else if (!tally->count)
        pfw_datum_set(out, PFW_NO_VALUE);
    else if (figure == PFW_LEAST || figure == PFW_MOST)
        pfw_datum_set_wide(out, figure == PFW_LEAST ? tally->min : tally->max, tally->scale);
    else if (figure == PFW_MEAN)
        pfw_datum_set_real(out, pfw_tally_mean(tally));
    else
        pfw_datum_set_real(out, sqrt(pfw_tally_variance(tally, 1)));
}

void pfw_tally_put(const pfw_tally *tally, pfw_buf *out)
{
    pfw_put_varint(out, tally->count);
    pfw_put_varint(out, tally->scale);
    pfw_put_words(out, tally->sum, sizeof tally->sum);
    pfw_put_words(out, tally->squares, sizeof tally->squares);
    pfw_put_words(out, &tally->min, sizeof tally->min);
    pfw_put_words(out, &tally->max, sizeof tally->max);
}

pfw_tally pfw_tally_get(pfw_cursor *in)
{
    pfw_tally tally = {.count = pfw_get_varint(in)};
    tally.scale = (unsigned)pfw_get_at_most(in, PFW_MAX_SCALE);
    pfw_get_words(in, tally.sum, sizeof tally.sum);
    pfw_get_words(in, tally.squares, sizeof tally.squares);
    pfw_get_words(in, &tally.min, sizeof tally.min);
    pfw_get_words(in, &tally.max, sizeof tally.max);
    return tally;
}
