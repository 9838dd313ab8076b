/* value.h - one field of one row. */
#ifndef PFW_CHUNK_VALUE_H
#define PFW_CHUNK_VALUE_H

#include "base/number.h"

typedef enum {
    PFW_MISSING,
    PFW_NULL,
    PFW_BOOL,   /* .number is 0 or 1 */
    PFW_FIXED,  /* .number / 10^.scale */
    PFW_QUOTED, /* a string that spells the integer .number */
    PFW_NUMBER, /* .text; one that PFW_FIXED may not be able to hold */
    PFW_STRING, /* .text, decoded */
    PFW_NESTED  /* .text, the JSON of an object or an array */
} pfw_value_kind;

/* Text is borrowed, usually from a chunk. The same value may come in either of
 * two kinds: FIXED or NUMBER, and QUOTED or STRING. */
typedef struct {
    uint8_t kind;
    uint8_t scale;
    uint32_t size;
    union {
        int64_t number;
        const char *text;
    };
} pfw_value;

#define PFW_NO_VALUE ((pfw_value){.kind = PFW_MISSING})

static inline pfw_value pfw_fixed_value(int64_t number, unsigned scale)
{
    return (pfw_value){.kind = PFW_FIXED, .scale = (uint8_t)scale, .number = number};
}

/* The same, without zeros at the end of its fraction. */
static inline pfw_value pfw_trimmed_value(int64_t number, unsigned scale)
{
    for (; scale > 0 && number % 10 == 0; scale--)
        number /= 10;
    return pfw_fixed_value(number, scale);
}

static inline pfw_value pfw_text_value(pfw_value_kind kind, pfw_text text)
{
    return (pfw_value){.kind = (uint8_t)kind, .size = (uint32_t)text.size, .text = text.data};
}

/* From a valid JSON number; FIXED where that can hold it. */
pfw_value pfw_number_value(pfw_text number);

static inline bool pfw_value_exists(pfw_value value)
{
    return value.kind > PFW_NULL;
}

static inline bool pfw_value_has_text(pfw_value value)
{
    return value.kind >= PFW_NUMBER;
}

static inline bool pfw_value_is_string(pfw_value value)
{
    return value.kind == PFW_STRING || value.kind == PFW_QUOTED;
}

static inline bool pfw_value_is_number(pfw_value value)
{
    return value.kind == PFW_FIXED || value.kind == PFW_NUMBER;
}

/* Whether two values are the very same; equal ones need not be. */
static inline bool pfw_value_same(pfw_value a, pfw_value b)
{
    return a.kind == b.kind && a.scale == b.scale && a.size == b.size &&
           (a.number == b.number || (pfw_value_has_text(a) && memcmp(a.text, b.text, a.size) == 0));
}

/* For a memo in which a miss only costs time. Equal texts mostly have one address, since they come
 * from a fact or from a stored dictionary, so it hashes that. */
static inline size_t pfw_value_slot(pfw_value value, size_t slot_count)
{
    return (size_t)((uint64_t)value.number * 0x9e3779b97f4a7c15U >> 40) & (slot_count - 1);
}

/* The value as written, without quotes; empty if missing. May use room. */
pfw_text pfw_value_text(pfw_value value, char room[PFW_NUMBER_TEXT]);

/* A number, also from a string that is wholly one; else missing. */
pfw_value pfw_value_as_number(pfw_value value);

/* Succeeds for a whole number that fits, quoted or not. */
bool pfw_value_as_integer(pfw_value value, int64_t *integer);

/* The nearest double to a number. False if out of memory. */
bool pfw_value_to_double(pfw_value number, double *real);

/* A number in units of 10^-18, rounded toward zero. False from 10^20 on. */
bool pfw_value_to_wide(pfw_value number, __int128 *wide);

/* Both must be numbers. */
int pfw_value_compare_numbers(pfw_value a, pfw_value b);

/* A total order: numbers (quoted ones too), then all else by its text, then missing and null. */
int pfw_value_order(pfw_value a, pfw_value b);

void pfw_value_write_json(pfw_value value, pfw_buf *out);

#endif
