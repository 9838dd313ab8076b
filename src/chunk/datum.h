/* datum.h - a computed value: an exact number, a text, or a double. */
#ifndef PFW_CHUNK_DATUM_H
#define PFW_CHUNK_DATUM_H

#include "chunk/value.h"

enum { PFW_DATUM_TEXT = 72 };

/* value may point into room, so a datum is filled in place and never copied. */
typedef struct {
    pfw_value value;
    bool is_real; /* then `real` holds it, and value is missing */
    double real;
    char room[PFW_DATUM_TEXT];
} pfw_datum;

static inline void pfw_datum_set(pfw_datum *datum, pfw_value value)
{
    datum->value = value;
    datum->is_real = false;
}

/* A NaN is missing. */
void pfw_datum_set_real(pfw_datum *datum, double real);

/* Sets limbs / 10^scale, from a 192-bit integer in two's complement, lowest limb first. */
void pfw_datum_set_exact(pfw_datum *datum, const uint64_t limbs[3], unsigned scale);
void pfw_datum_set_wide(pfw_datum *datum, __int128 number, unsigned scale);

/* A double comes with 15 significant digits, or fewer if it would have more than most_decimals. */
pfw_value pfw_datum_value(pfw_datum *datum, unsigned most_decimals);

enum { PFW_ALL_DECIMALS = 400 };

/* Each appends a member, as those in json/writer.h do. */
void pfw_json_put_datum(pfw_buf *out, const char *key, pfw_datum *datum);
void pfw_json_put_value(pfw_buf *out, const char *key, pfw_value value);
void pfw_json_put_real(pfw_buf *out, const char *key, double real);
void pfw_json_put_wide(pfw_buf *out, const char *key, __int128 number,
                       unsigned scale); /* number / 10^scale */

#endif
