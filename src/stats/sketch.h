/*
 * sketch.h - percentiles within a relative error, from bins that never collapse.
 *
 * A value's bin is the sign, the exponent and the first bits of its double. A
 * bin keeps its lowest and highest value and answers with their middle, so one
 * that holds a single value, as most sizes do, is exact. Merging in any order
 * gives the same bins.
 */
#ifndef PFW_STATS_SKETCH_H
#define PFW_STATS_SKETCH_H

#include "base/bytes.h"

typedef struct {
    uint64_t count; /* 0 if the slot is free */
    double low, high;
} pfw_bin;

/* A zeroed one is empty. */
typedef struct {
    pfw_bin *bins; /* a hash table; after pfw_sketch_seal, `used` bins in order */
    uint32_t used, slots;
} pfw_sketch;

#define PFW_DEFAULT_ACCURACY 0.01
#define PFW_FINEST_ACCURACY 1e-6

/* The low bits of a double that bins of this accuracy can ignore. */
unsigned pfw_sketch_shift(double relative_accuracy);

/* Each returns false if out of memory. */
bool pfw_sketch_add(pfw_sketch *sketch, unsigned shift, pfw_bin bin);
bool pfw_sketch_merge(pfw_sketch *into, const pfw_sketch *from, unsigned shift);

/* Writes the bins, and adds such bins. False if out of memory. */
void pfw_sketch_put(const pfw_sketch *sketch, pfw_buf *out);
bool pfw_sketch_take(pfw_sketch *into, unsigned shift, pfw_cursor *in);

/* Ends all adding. It may still be merged into another. */
void pfw_sketch_seal(pfw_sketch *sketch);

/* Of a sealed sketch; q is from 0 to 1. It interpolates between the two nearest
 * ranks, as NumPy does. NaN if the sketch is empty. */
double pfw_sketch_quantile(const pfw_sketch *sketch, double q);

enum { PFW_OCTAVES = 68 };

/* Counts the values from 2^(k-1) to below 2^k in counts[k], and those below 1 in counts[0]. */
void pfw_sketch_octaves(const pfw_sketch *sketch, uint64_t counts[PFW_OCTAVES]);

void pfw_sketch_free(pfw_sketch *sketch);

#endif
