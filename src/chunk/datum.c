/* datum.c - numbers are spelled without printf's %f and %g, which follow the caller's locale. */
#include "chunk/datum.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "json/writer.h"

void pfw_datum_set_real(pfw_datum *datum, double real)
{
    datum->value = PFW_NO_VALUE;
    datum->is_real = isfinite(real);
    datum->real = real;
}

/* Divides in place, and returns the remainder. */
static uint64_t divide(uint64_t limbs[3], uint64_t divisor)
{
    unsigned __int128 rest = 0;
    for (int i = 2; i >= 0; i--) {
        rest = rest << 64 | limbs[i];
        limbs[i] = (uint64_t)(rest / divisor);
        rest %= divisor;
    }
    return (uint64_t)rest;
}

void pfw_datum_set_exact(pfw_datum *datum, const uint64_t limbs[3], unsigned scale)
{
    if (!limbs[2] && !limbs[1] && limbs[0] <= INT64_MAX) {
        pfw_datum_set(datum, pfw_trimmed_value((int64_t)limbs[0], scale));
        return;
    }
    bool negative = limbs[2] >> 63, carry = negative;
    uint64_t rest[3];
    for (int i = 0; i < 3; i++)
        carry = __builtin_add_overflow(negative ? ~limbs[i] : limbs[i], carry, &rest[i]);

    char *end = datum->room + sizeof datum->room, *p = end;
    pfw_value fraction = pfw_trimmed_value((int64_t)divide(rest, pfw_powers_of_ten[scale]), scale);
    for (unsigned i = 0; i < fraction.scale; i++, fraction.number /= 10)
        *--p = (char)('0' + fraction.number % 10);
    if (fraction.scale)
        *--p = '.';
    do
        *--p = (char)('0' + divide(rest, 10));
    while (rest[0] | rest[1] | rest[2]);
    if (negative)
        *--p = '-';
    pfw_datum_set(datum, pfw_number_value(pfw_text_between(p, end)));
}

void pfw_datum_set_wide(pfw_datum *datum, __int128 number, unsigned scale)
{
    uint64_t limbs[3] = {(uint64_t)number, (uint64_t)(number >> 64), number < 0 ? UINT64_MAX : 0};
    pfw_datum_set_exact(datum, limbs, scale);
}

pfw_value pfw_datum_value(pfw_datum *datum, unsigned most_decimals)
{
    if (!datum->is_real)
        return datum->value;
    if (datum->real == 0)
        return pfw_fixed_value(0, 0);
    int decimals = 14 - (int)floor(log10(fabs(datum->real)));
    decimals = PFW_MIN(decimals, (int)most_decimals);
    if (decimals < 0 && decimals > -4)
        decimals = 0;
    if (decimals >= 0 && decimals <= PFW_MAX_SCALE)
        return pfw_trimmed_value(llroundl((long double)datum->real * pfw_powers_of_ten[decimals]),
                                 (unsigned)decimals);
    int64_t mantissa = llroundl(datum->real * powl(10, decimals));
    for (; mantissa && mantissa % 10 == 0; decimals--)
        mantissa /= 10;
    int size = snprintf(datum->room, sizeof datum->room, "%" PRId64 "e%d", mantissa, -decimals);
    return pfw_text_value(PFW_NUMBER, (pfw_text){datum->room, (size_t)size});
}

void pfw_json_put_value(pfw_buf *out, const char *key, pfw_value value)
{
    pfw_json_key(out, key);
    pfw_value_write_json(value, out);
}

void pfw_json_put_datum(pfw_buf *out, const char *key, pfw_datum *datum)
{
    pfw_json_put_value(out, key, pfw_datum_value(datum, PFW_ALL_DECIMALS));
}

void pfw_json_put_real(pfw_buf *out, const char *key, double real)
{
    pfw_datum datum;
    pfw_datum_set_real(&datum, real);
    pfw_json_put_datum(out, key, &datum);
}

void pfw_json_put_wide(pfw_buf *out, const char *key, __int128 number, unsigned scale)
{
    pfw_datum datum;
    pfw_datum_set_wide(&datum, number, scale);
    pfw_json_put_datum(out, key, &datum);
}
