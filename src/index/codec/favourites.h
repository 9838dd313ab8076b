/*
 * favourites.h - short codes for the few numbers that a column mostly has.
 *
 * The commonest is 0, the next 1, and so on. Any other number is stored plus the count of those.
 */
#ifndef PFW_INDEX_CODEC_FAVOURITES_H
#define PFW_INDEX_CODEC_FAVOURITES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PFW_MOST_FAVOURITES = 128, PFW_FAVOURITE_SLOTS = 1024 };

/* A zeroed one has none. */
typedef struct {
    size_t count;
    uint64_t values[PFW_MOST_FAVOURITES];
    uint8_t codes[PFW_FAVOURITE_SLOTS]; /* by a value's hash; only a guess */
} pfw_favourites;

/* From a sample of at most a page. */
void pfw_choose_favourites(const uint64_t *sample, size_t count, pfw_favourites *favourites);

/* Replaces numbers by their codes. False, with nothing changed, if one is too large to have a code.
 */
bool pfw_to_codes(const pfw_favourites *favourites, uint64_t *numbers, size_t count);

/* The reverse. There is at least one favourite. */
void pfw_from_codes(const uint64_t *favourites, size_t favourite_count, uint64_t *numbers,
                    size_t count);

#endif
