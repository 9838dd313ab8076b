#include "index/codec/favourites.h"

#include <stdlib.h>
#include <string.h>

static size_t slot_of(uint64_t value)
{
    return value * 0x9e3779b97f4a7c15U >> 54;
}

typedef struct {
    uint64_t value;
    size_t votes;
} candidate;

static int by_votes(const void *a, const void *b)
{
    const candidate *x = a, *y = b;
    if (x->votes != y->votes)
        return x->votes > y->votes ? -1 : 1;
    return (x->value > y->value) - (x->value < y->value);
}

void pfw_choose_favourites(const uint64_t *sample, size_t count, pfw_favourites *favourites)
{
    enum { FEWEST_VOTES = 3 };
    /* Where two values share a slot, the commoner one wins it. */
    candidate slots[PFW_FAVOURITE_SLOTS] = {0};
    for (size_t i = 0; i < count; i++) {
        candidate *slot = &slots[slot_of(sample[i])];
        slot->value = slot->votes ? slot->value : sample[i];
        slot->votes += slot->value == sample[i] ? 1 : -1;
    }
    size_t kept = 0;
    for (size_t i = 0; i < PFW_FAVOURITE_SLOTS; i++) {
        slots[kept] = slots[i];
        kept += slots[i].votes >= FEWEST_VOTES;
    }
    qsort(slots, kept, sizeof *slots, by_votes);
    memset(favourites->codes, 0, sizeof favourites->codes);
    favourites->count = kept < PFW_MOST_FAVOURITES ? kept : PFW_MOST_FAVOURITES;
    for (size_t code = 0; code < favourites->count; code++) {
        favourites->values[code] = slots[code].value;
        favourites->codes[slot_of(slots[code].value)] = (uint8_t)code;
    }
}

bool pfw_to_codes(const pfw_favourites *favourites, uint64_t *numbers, size_t count)
{
    uint64_t any = 0, offset = favourites->count;
    for (size_t i = 0; i < count; i++)
        any |= numbers[i];
    if (any >> 63 || !offset)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t code = favourites->codes[slot_of(numbers[i])];
        uint64_t is_other = -(uint64_t)(favourites->values[code] != numbers[i]);
        numbers[i] = (code & ~is_other) | ((numbers[i] + offset) & is_other);
    }
    return true;
}

void pfw_from_codes(const uint64_t *favourites, size_t favourite_count, uint64_t *numbers,
                    size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t code = numbers[i], is_known = -(uint64_t)(code < favourite_count);
        numbers[i] =
            (favourites[code & is_known] & is_known) | ((code - favourite_count) & ~is_known);
    }
}
