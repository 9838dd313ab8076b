#include "chunk/value.h"

#include <locale.h>
#include <stdlib.h>

#include "json/writer.h"

pfw_value pfw_number_value(pfw_text number)
{
    int64_t mantissa;
    unsigned scale;
    return pfw_parse_fixed(number, &mantissa, &scale) ? pfw_fixed_value(mantissa, scale)
                                                      : pfw_text_value(PFW_NUMBER, number);
}

pfw_text pfw_value_text(pfw_value value, char room[PFW_NUMBER_TEXT])
{
    if (pfw_value_has_text(value))
        return (pfw_text){value.text, value.size};
    if (value.kind == PFW_FIXED || value.kind == PFW_QUOTED)
        return (pfw_text){room, pfw_format_fixed(value.number, value.scale, room)};
    if (value.kind == PFW_BOOL)
        return pfw_text_of(value.number ? "true" : "false");
    return pfw_text_of(value.kind == PFW_NULL ? "null" : "");
}

pfw_value pfw_value_as_number(pfw_value value)
{
    if (value.kind == PFW_FIXED || value.kind == PFW_QUOTED)
        return pfw_fixed_value(value.number, value.scale);
    if (value.kind != PFW_NUMBER && value.kind != PFW_STRING)
        return PFW_NO_VALUE;
    pfw_text text = {value.text, value.size};
    return pfw_is_number(text) ? pfw_number_value(text) : PFW_NO_VALUE;
}

bool pfw_value_as_integer(pfw_value value, int64_t *integer)
{
    char room[PFW_NUMBER_TEXT];
    value = pfw_value_as_number(value);
    if (value.kind == PFW_FIXED && value.scale == 0) {
        *integer = value.number;
        return true;
    }
    return value.kind != PFW_MISSING &&
           pfw_number_floor(pfw_value_text(value, room), 0, integer) == PFW_EXACT;
}

bool pfw_value_to_double(pfw_value number, double *real)
{
    const int64_t exact = (int64_t)1 << 53;
    if (number.kind == PFW_FIXED && number.number < exact && number.number > -exact) {
        /* Both are exact, so the quotient is correctly rounded. */
        *real = (double)number.number / (double)pfw_powers_of_ten[number.scale];
        return true;
    }
    char room[PFW_NUMBER_TEXT];
    pfw_text text = pfw_value_text(number, room);
    char *terminated = strndup(text.data, text.size);
    locale_t locale = terminated ? newlocale(LC_ALL_MASK, "C", (locale_t)0) : (locale_t)0;
    if (locale) {
        *real = strtod_l(terminated, NULL, locale);
        freelocale(locale);
    }
    free(terminated);
    return locale != (locale_t)0;
}

/* The exponent at p, which may be absent, clamped to a size that no text can undo. */
static int64_t exponent_at(const char *p, const char *end)
{
    int64_t exponent = 0;
    bool negative = end - p > 1 && p[1] == '-';
    for (; p < end; p++)
        if (pfw_is_digit(*p) && exponent < UINT32_MAX)
            exponent = exponent * 10 + (*p - '0');
    return negative ? -exponent : exponent;
}

bool pfw_value_to_wide(pfw_value number, __int128 *wide)
{
    if (number.kind == PFW_FIXED) {
        *wide = (__int128)number.number * pfw_powers_of_ten[PFW_MAX_SCALE - number.scale];
        return true;
    }
    bool negative = *number.text == '-';
    const char *p = number.text + negative, *end = number.text + number.size, *point = p;
    while (point < end && pfw_is_digit(*point))
        point++;
    const char *digits_end = point;
    while (digits_end < end && (*digits_end | 0x20) != 'e')
        digits_end++;
    const __int128 limit = (__int128)pfw_powers_of_ten[19] * pfw_powers_of_ten[18];
    *wide = 0;
    for (int64_t wanted = point - p + exponent_at(digits_end, end) + PFW_MAX_SCALE;
         wanted > 0 && (*wide || p < digits_end); wanted--) {
        if (*wide >= limit)
            return false;
        p += p == point && p < digits_end;
        *wide = *wide * 10 + (p < digits_end ? *p++ - '0' : 0);
    }
    *wide = negative ? -*wide : *wide;
    return true;
}

int pfw_value_compare_numbers(pfw_value a, pfw_value b)
{
    char a_room[PFW_NUMBER_TEXT], b_room[PFW_NUMBER_TEXT];
    if (a.kind == PFW_FIXED && b.kind == PFW_FIXED)
        return pfw_compare_fixed(a.number, a.scale, b.number, b.scale);
    return pfw_compare_numbers(pfw_value_text(a, a_room), pfw_value_text(b, b_room));
}

int pfw_value_order(pfw_value a, pfw_value b)
{
    char a_room[PFW_NUMBER_TEXT], b_room[PFW_NUMBER_TEXT];
    pfw_value x = pfw_value_as_number(a), y = pfw_value_as_number(b);
    if (pfw_value_exists(x) && pfw_value_exists(y))
        return pfw_value_compare_numbers(x, y);
    if (pfw_value_exists(x) || pfw_value_exists(y))
        return pfw_value_exists(y) - pfw_value_exists(x);
    if (!pfw_value_exists(a) || !pfw_value_exists(b))
        return pfw_value_exists(b) - pfw_value_exists(a);
    return pfw_text_compare(pfw_value_text(a, a_room), pfw_value_text(b, b_room));
}

void pfw_value_write_json(pfw_value value, pfw_buf *out)
{
    char room[PFW_NUMBER_TEXT];
    if (pfw_value_is_string(value))
        pfw_json_string(out, pfw_value_text(value, room));
    else if (value.kind == PFW_MISSING)
        pfw_buf_string(out, "null");
    else
        pfw_buf_text(out, pfw_value_text(value, room));
}
