#include "base/number.h"

#include "base/digits.h"

#include <inttypes.h>

const uint64_t pfw_powers_of_ten[20] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

static const char *skip_digits(const char *p, const char *end)
{
    while (p < end && pfw_is_digit(*p))
        p++;
    return p;
}

size_t pfw_number_length(const char *start, const char *end)
{
    const char *p = start + (start < end && *start == '-');
    if (p == end || !pfw_is_digit(*p))
        return 0;
    p = *p == '0' ? p + 1 : skip_digits(p, end);
    if (end - p > 1 && *p == '.' && pfw_is_digit(p[1]))
        p = skip_digits(p + 1, end);
    if (end - p > 1 && (*p | 0x20) == 'e') {
        const char *digits = p + 1 + (p[1] == '+' || p[1] == '-');
        if (digits < end && pfw_is_digit(*digits))
            p = skip_digits(digits, end);
    }
    return (size_t)(p - start);
}

bool pfw_parse_fixed(pfw_text text, int64_t *mantissa, unsigned *scale)
{
    if (text.size > PFW_NUMBER_TEXT || !pfw_is_number(text))
        return false;
    bool negative = text.data[0] == '-';
    int64_t value = 0;
    size_t decimals = 0;
    for (size_t i = negative; i < text.size; i++) {
        if (text.data[i] == '.')
            decimals = text.size - i - 1;
        else if (!pfw_is_digit(text.data[i]) || __builtin_mul_overflow(value, 10, &value) ||
                 __builtin_add_overflow(value, text.data[i] - '0', &value))
            return false;
    }
    if (decimals > PFW_MAX_SCALE || (negative && value == 0))
        return false;
    *mantissa = negative ? -value : value;
    *scale = (unsigned)decimals;
    return true;
}

bool pfw_parse_unsigned(pfw_text digits, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < digits.size; i++)
        if (!pfw_is_digit(digits.data[i]) || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, digits.data[i] - '0', value))
            return false;
    return true;
}

size_t pfw_format_fixed(int64_t mantissa, unsigned scale, char out[PFW_NUMBER_TEXT])
{
    uint64_t magnitude = mantissa < 0 ? 0 - (uint64_t)mantissa : (uint64_t)mantissa;
    out[0] = '-';
    char *p = out + (mantissa < 0);
    if (scale == 0)
        return (size_t)(pfw_put_digits(p, magnitude, pfw_count_digits(magnitude)) - out);
    uint64_t whole = magnitude / pfw_powers_of_ten[scale];
    p = pfw_put_digits(p, whole, pfw_count_digits(whole));
    *p++ = '.';
    return (size_t)(pfw_put_digits(p, magnitude % pfw_powers_of_ten[scale], scale) - out);
}

int pfw_compare_fixed(int64_t a, unsigned a_scale, int64_t b, unsigned b_scale)
{
    __int128 x = (__int128)a * pfw_powers_of_ten[b_scale];
    __int128 y = (__int128)b * pfw_powers_of_ten[a_scale];
    return (x > y) - (x < y);
}

/* sign * 0.DIGITS * 10^exponent. The digits begin and end with a nonzero one,
 * and may have the decimal point among them. */
typedef struct {
    int sign;
    const char *next, *end;
    int64_t exponent;
} decimal;

/* Exponents saturate at 10^17, so that sums of them cannot overflow. */
static int64_t read_exponent(const char *p, const char *end)
{
    bool negative = *p == '-';
    int64_t value = 0;
    for (p += !pfw_is_digit(*p); p < end; p++)
        value = PFW_MIN(value * 10 + (*p - '0'), (int64_t)pfw_powers_of_ten[17]);
    return negative ? -value : value;
}

static decimal read_decimal(pfw_text number)
{
    const char *end = number.data + number.size;
    decimal d = {.sign = number.data[0] == '-' ? -1 : 1};
    d.next = number.data + (d.sign < 0);
    d.end = skip_digits(d.next, end);
    d.exponent = d.end - d.next;
    if (d.end < end && *d.end == '.')
        d.end = skip_digits(d.end + 1, end);
    if (d.end < end)
        d.exponent += read_exponent(d.end + 1, end);
    for (; d.next < d.end && (*d.next == '0' || *d.next == '.'); d.next++)
        d.exponent -= *d.next == '0';
    while (d.end > d.next && (d.end[-1] == '0' || d.end[-1] == '.'))
        d.end--;
    if (d.next == d.end)
        d.sign = 0;
    return d;
}

/* Zeros follow the last digit for ever. */
static char next_digit(decimal *d)
{
    if (d->next == d->end)
        return '0';
    d->next += *d->next == '.';
    return *d->next++;
}

int pfw_compare_numbers(pfw_text a, pfw_text b)
{
    decimal x = read_decimal(a), y = read_decimal(b);
    if (x.sign != y.sign || x.sign == 0)
        return (x.sign > y.sign) - (x.sign < y.sign);
    if (x.exponent != y.exponent)
        return x.exponent > y.exponent ? x.sign : -x.sign;
    while (x.next < x.end || y.next < y.end) {
        int difference = next_digit(&x) - next_digit(&y);
        if (difference)
            return difference > 0 ? x.sign : -x.sign;
    }
    return 0;
}

pfw_rounding pfw_number_floor(pfw_text number, int shift, int64_t *floor)
{
    decimal d = read_decimal(number);
    int64_t whole_digits = d.sign ? PFW_MIN(d.exponent + shift, 21) : 0;
    __int128 value = 0;
    for (int64_t i = 0; i < whole_digits; i++)
        value = value * 10 + (next_digit(&d) - '0');
    bool rounded = d.next < d.end;
    if (d.sign < 0)
        value = -value - rounded;
    if (value < INT64_MIN || value > INT64_MAX) {
        *floor = d.sign < 0 ? INT64_MIN : INT64_MAX;
        return d.sign < 0 ? PFW_TOO_LOW : PFW_TOO_HIGH;
    }
    *floor = (int64_t)value;
    return rounded ? PFW_ROUNDED : PFW_EXACT;
}

void pfw_number_normalize(pfw_text number, int shift, pfw_buf *out)
{
    enum { LONGEST_PLAIN = 40 }; /* zeros to write before an exponent is clearer */
    decimal d = read_decimal(number);
    int64_t point = d.sign ? d.exponent + shift : 1;
    bool plain = point >= -LONGEST_PLAIN && point <= LONGEST_PLAIN;
    int64_t whole_digits = plain ? point : 1;

    if (d.sign < 0)
        pfw_buf_char(out, '-');
    if (whole_digits <= 0)
        pfw_buf_char(out, '0');
    for (int64_t i = 0; i < whole_digits; i++)
        pfw_buf_char(out, next_digit(&d));
    if (d.next < d.end)
        pfw_buf_char(out, '.');
    if (whole_digits < 0)
        pfw_buf_repeat(out, '0', (size_t)-whole_digits);
    while (d.next < d.end)
        pfw_buf_char(out, next_digit(&d));
    if (!plain)
        pfw_buf_printf(out, "e%" PRId64, point - 1);
}

uint64_t pfw_labelled_number(pfw_text words, const char *label)
{
    size_t size = strlen(label);
    for (const char *p = words.data, *end = p + words.size; p < end;) {
        const char *space = memchr(p, ' ', (size_t)(end - p));
        pfw_text word = pfw_text_between(p, space ? space : end);
        uint64_t number;
        if (word.size > size && pfw_text_starts(word, label) && p[size] == '=')
            return pfw_parse_unsigned((pfw_text){p + size + 1, word.size - size - 1}, &number)
                       ? number
                       : 0;
        p = space ? space + 1 : end;
    }
    return 0;
}
