/*
 * number.h - exact decimal numbers. Nothing here passes through a double.
 *
 * A number is either text in JSON's grammar, of any length, or *fixed*:
 * mantissa / 10^scale.
 */
#ifndef PFW_BASE_NUMBER_H
#define PFW_BASE_NUMBER_H

#include "base/buf.h"

enum {
    PFW_MAX_SCALE = 18,
    PFW_NUMBER_TEXT = 32 /* room to format a fixed number */
};

extern const uint64_t pfw_powers_of_ten[20];

/* The length of the longest JSON number at p, or 0. */
size_t pfw_number_length(const char *p, const char *end);

static inline bool pfw_is_number(pfw_text text)
{
    return text.size && pfw_number_length(text.data, text.data + text.size) == text.size;
}

/* Succeeds only if pfw_format_fixed gives the same text back. Takes any text. */
bool pfw_parse_fixed(pfw_text text, int64_t *mantissa, unsigned *scale);

/* Succeeds for nothing but digits, if they fit. No digits are 0. */
bool pfw_parse_unsigned(pfw_text digits, uint64_t *value);

/* The number in a word such as "part=3", among words that spaces separate; 0 if there is none. */
uint64_t pfw_labelled_number(pfw_text words, const char *label);

/* Returns the length. May write to all of out, and adds no terminator. */
size_t pfw_format_fixed(int64_t mantissa, unsigned scale, char out[PFW_NUMBER_TEXT]);

int pfw_compare_fixed(int64_t a, unsigned a_scale, int64_t b, unsigned b_scale);

/* The functions below take valid numbers. */

int pfw_compare_numbers(pfw_text a, pfw_text b);

typedef enum { PFW_EXACT, PFW_ROUNDED, PFW_TOO_LOW, PFW_TOO_HIGH } pfw_rounding;

/* Sets *floor to number * 10^shift, rounded down and clamped to int64_t. */
pfw_rounding pfw_number_floor(pfw_text number, int shift, int64_t *floor);

/* Appends number * 10^shift in the one spelling that all equal numbers share. */
void pfw_number_normalize(pfw_text number, int shift, pfw_buf *out);

#endif
