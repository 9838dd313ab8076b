/*
 * moments.h - count, sum, sum of squares, minimum and maximum, all exact.
 *
 * Being integers, they merge to the same bits in any order, and the variance
 * suffers no cancellation. Wide numbers are 64-bit limbs, lowest first. Of many
 * calls that one record stands for, each is taken to have their mean.
 */
#ifndef PFW_STATS_MOMENTS_H
#define PFW_STATS_MOMENTS_H

#include "base/bytes.h"
#include "chunk/datum.h"
#include "event/measures.h"

/* For times and sizes. A zeroed one is empty. */
typedef struct {
    uint64_t count, sum[2], squares[3];
    int64_t min, max;
} pfw_moments;

static inline unsigned __int128 pfw_limbs_get(const uint64_t limbs[2])
{
    return (unsigned __int128)limbs[1] << 64 | limbs[0];
}

/* Returns the carry. */
static inline bool pfw_limbs_add(uint64_t limbs[2], unsigned __int128 number)
{
    unsigned __int128 sum = pfw_limbs_get(limbs) + number;
    limbs[0] = (uint64_t)sum;
    limbs[1] = (uint64_t)(sum >> 64);
    return sum < number;
}

static inline void pfw_moments_add(pfw_moments *m, const pfw_amount *amount, int64_t calls)
{
    uint64_t total = (uint64_t)amount->total;
    unsigned __int128 square = (unsigned __int128)total * total;
    m->min = m->count && m->min < amount->min ? m->min : amount->min;
    m->max = PFW_MAX(m->max, amount->max);
    m->count += (uint64_t)calls;
    pfw_limbs_add(m->sum, total);
    m->squares[2] += pfw_limbs_add(m->squares, calls == 1 ? square : square / (uint64_t)calls);
}

void pfw_moments_merge(pfw_moments *into, const pfw_moments *from);

typedef __int128 pfw_wide __attribute__((aligned(8)));

/* For any number, in units of 10^-scale. A zeroed one is empty. */
typedef struct {
    uint64_t count, sum[3], squares[5];
    pfw_wide min, max;
    unsigned scale;
} pfw_tally;

pfw_tally pfw_tally_of(const pfw_moments *moments, unsigned scale);

/* The numbers have a scale of PFW_MAX_SCALE. calls > 0. */
void pfw_tally_add(pfw_tally *tally, __int128 total, __int128 min, __int128 max, int64_t calls);
void pfw_tally_merge(pfw_tally *into, const pfw_tally *from);

/* As bytes, for another process. */
void pfw_tally_put(const pfw_tally *tally, pfw_buf *out);
pfw_tally pfw_tally_get(pfw_cursor *in);

double pfw_tally_total(const pfw_tally *tally);
double pfw_tally_mean(const pfw_tally *tally); /* NaN if it is empty */

/* Divides by count - lost: 1 for a sample, 0 for a population. 0 for one value, NaN for none. */
double pfw_tally_variance(const pfw_tally *tally, unsigned lost);

typedef enum { PFW_TOTAL, PFW_LEAST, PFW_MOST, PFW_MEAN, PFW_DEVIATION, PFW_FIGURES } pfw_figure;

/* Of an empty tally, the total is 0 and the others are missing. The deviation is a sample's. */
void pfw_tally_figure(const pfw_tally *tally, pfw_figure figure, pfw_datum *out);

#endif
