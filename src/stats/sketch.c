#include "stats/sketch.h"

#include <math.h>
#include <stdlib.h>

unsigned pfw_sketch_shift(double relative_accuracy)
{
    /* With k bits kept, a bin's middle is within 2^-(k+1) of its values. */
    unsigned kept = 0;
    while (ldexp(1, -(int)kept - 1) > relative_accuracy)
        kept++;
    return 52 - kept;
}

static uint64_t bin_of(double value, unsigned shift)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> shift;
}

static pfw_bin *find(const pfw_sketch *sketch, unsigned shift, double value)
{
    uint64_t wanted = bin_of(value, shift);
    uint32_t mask = sketch->slots - 1;
    for (uint32_t i = (uint32_t)(wanted * 0x9e3779b97f4a7c15U >> 32) & mask;; i = (i + 1) & mask)
        if (!sketch->bins[i].count || bin_of(sketch->bins[i].low, shift) == wanted)
            return &sketch->bins[i];
}

static bool grow(pfw_sketch *sketch, unsigned shift)
{
    pfw_sketch larger = {.used = sketch->used, .slots = sketch->slots ? 2 * sketch->slots : 2};
    if (!larger.slots || !(larger.bins = calloc(larger.slots, sizeof(pfw_bin))))
        return false;
    for (uint32_t i = 0; i < sketch->slots; i++)
        if (sketch->bins[i].count)
            *find(&larger, shift, sketch->bins[i].low) = sketch->bins[i];
    free(sketch->bins);
    *sketch = larger;
    return true;
}

bool pfw_sketch_add(pfw_sketch *sketch, unsigned shift, pfw_bin bin)
{
    pfw_bin *found = sketch->slots ? find(sketch, shift, bin.low) : NULL;
    if (found && found->count) {
        found->count += bin.count;
        found->low = PFW_MIN(found->low, bin.low);
        found->high = PFW_MAX(found->high, bin.high);
        return true;
    }
    if (sketch->used >= sketch->slots / 2 + sketch->slots / 8 && !grow(sketch, shift))
        return false;
    *find(sketch, shift, bin.low) = bin;
    sketch->used++;
    return true;
}

/* The slot to visit at a step. Bins that came in the order of their hashes would pile up in the
 * table that takes them, so the steps stride by the golden ratio. */
static const pfw_bin *visit(const pfw_sketch *sketch, uint32_t step)
{
    uint32_t mask = sketch->slots - 1;
    if (sketch->slots & mask) /* It is sealed, and so in the order of values. */
        return &sketch->bins[step];
    uint32_t stride = (uint32_t)((uint64_t)sketch->slots * 0x9e3779b9U >> 32) | 1;
    return &sketch->bins[step * stride & mask];
}

bool pfw_sketch_merge(pfw_sketch *into, const pfw_sketch *from, unsigned shift)
{
    for (uint32_t i = 0; i < from->slots; i++) {
        const pfw_bin *bin = visit(from, i);
        if (bin->count && !pfw_sketch_add(into, shift, *bin))
            return false;
    }
    return true;
}

static bool is_small_and_whole(double value)
{
    return !signbit(value) && value < 0x1p53 && value == (double)(int64_t)value;
}

/* A bin is its count, its low value and how much higher the high one is, if those are whole, as
 * most are. Any other is a 0 and its words. */
void pfw_sketch_put(const pfw_sketch *sketch, pfw_buf *out)
{
    pfw_put_varint(out, sketch->used);
    for (uint32_t i = 0; i < sketch->slots; i++) {
        const pfw_bin *bin = visit(sketch, i);
        if (!bin->count)
            continue;
        bool is_whole = is_small_and_whole(bin->low) && is_small_and_whole(bin->high);
        pfw_put_varint(out, is_whole ? bin->count : 0);
        if (!is_whole) {
            pfw_put_words(out, bin, sizeof *bin);
            continue;
        }
        pfw_put_varint(out, (uint64_t)bin->low);
        pfw_put_varint(out, (uint64_t)bin->high - (uint64_t)bin->low);
    }
}

bool pfw_sketch_take(pfw_sketch *into, unsigned shift, pfw_cursor *in)
{
    for (size_t left = pfw_get_count(in); left && !in->bad; left--) {
        pfw_bin bin = {.count = pfw_get_varint(in)};
        if (bin.count) {
            bin.low = (double)pfw_get_varint(in);
            bin.high = bin.low + (double)pfw_get_varint(in);
        } else {
            pfw_get_words(in, &bin, sizeof bin);
        }
        if (!bin.count)
            pfw_cursor_fail(in);
        else if (!pfw_sketch_add(into, shift, bin))
            return false;
    }
    return true;
}

static int by_value(const void *a, const void *b)
{
    const pfw_bin *x = a, *y = b;
    return (x->low > y->low) - (x->low < y->low);
}

void pfw_sketch_seal(pfw_sketch *sketch)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < sketch->slots; i++)
        if (sketch->bins[i].count)
            sketch->bins[kept++] = sketch->bins[i];
    sketch->slots = kept;
    if (kept)
        qsort(sketch->bins, kept, sizeof(pfw_bin), by_value);
}

/* A bin's first and last values are known exactly. */
static double value_at(const pfw_sketch *sketch, uint64_t rank)
{
    const pfw_bin *bin = sketch->bins;
    for (; rank >= bin->count; bin++)
        rank -= bin->count;
    if (rank == 0 || rank + 1 == bin->count)
        return rank ? bin->high : bin->low;
    return bin->low + (bin->high - bin->low) / 2;
}

double pfw_sketch_quantile(const pfw_sketch *sketch, double q)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < sketch->used; i++)
        count += sketch->bins[i].count;
    if (!count)
        return NAN;
    double place = q * (double)(count - 1);
    uint64_t rank = PFW_MIN((uint64_t)place, count - 1);
    double below = value_at(sketch, rank), above = value_at(sketch, PFW_MIN(rank + 1, count - 1));
    return below + (above - below) * (place - (double)rank);
}

void pfw_sketch_octaves(const pfw_sketch *sketch, uint64_t counts[PFW_OCTAVES])
{
    memset(counts, 0, PFW_OCTAVES * sizeof *counts);
    for (const pfw_bin *bin = sketch->bins; sketch->used && bin < sketch->bins + sketch->used;
         bin++)
        counts[bin->low < 1 ? 0 : PFW_MIN(ilogb(bin->low) + 1, PFW_OCTAVES - 1)] += bin->count;
}

void pfw_sketch_free(pfw_sketch *sketch)
{
    free(sketch->bins);
    *sketch = (pfw_sketch){0};
}
