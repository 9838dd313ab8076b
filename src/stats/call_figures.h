/* call_figures.h - the count, extent, times and sizes of some calls, and a fast way to sum them. */
#ifndef PFW_STATS_CALL_FIGURES_H
#define PFW_STATS_CALL_FIGURES_H

#include "stats/moments.h"
#include "stats/sketch.h"

typedef struct {
    uint64_t calls;
    int64_t first, last; /* the earliest start and the latest end; first > last if there is none */
    pfw_moments time, size;
    uint64_t transfer_time[2]; /* of the calls that have a size */
} pfw_call_figures;

#define PFW_NO_FIGURES ((pfw_call_figures){.first = INT64_MAX, .last = INT64_MIN})

void pfw_call_figures_merge(pfw_call_figures *into, const pfw_call_figures *from);

/* The columns of a shape whose rows are single calls in whole microseconds, as most of a tracer's
 * are. */
typedef struct {
    const int64_t *starts; /* NULL if they are of no interest */
    const int64_t *lengths;
    const int64_t *returns; /* NULL if all have one size, or none */
    bool has_size;
    uint64_t size;
} pfw_plain_calls;

/* False if the shape is not of that kind. */
bool pfw_find_plain_calls(const pfw_measures *measures, bool may_lack_starts,
                          pfw_plain_calls *calls);

/* What pfw_measure would give. False if the row's numbers are not ordinary. */
static inline __attribute__((always_inline)) bool
pfw_measure_plain(const pfw_plain_calls *calls, uint32_t row, pfw_sample *sample)
{
    uint64_t length = (uint64_t)calls->lengths[row];
    uint64_t start = calls->starts ? (uint64_t)calls->starts[row] : 0;
    int64_t size = calls->returns ? PFW_MAX(calls->returns[row], 0) : (int64_t)calls->size;
    int64_t time = (int64_t)(length * 1000);
    *sample = (pfw_sample){.calls = 1,
                           .sized_calls = 1,
                           .has_time = calls->starts,
                           .start = (int64_t)(start * 1000),
                           .end = (int64_t)((start + length) * 1000),
                           .time = {true, time, time, time},
                           .size = {calls->has_size, size, size, size}};
    return (start >> 15 | length) < PFW_PLAIN_LIMIT && start + length <= INT64_MAX / 1000;
}

/* The calls whose middle, in nanoseconds, is from `start` on and less than `size` after it. */
typedef struct {
    uint64_t start, size;
} pfw_bucket;

#define PFW_ALL_TIME ((pfw_bucket){0, UINT64_MAX})

/* Sums up leading rows while they are in the bucket and their numbers are ordinary. The figures say
 * how many that was. */
pfw_call_figures pfw_sum_plain_calls(const pfw_plain_calls *calls, pfw_selection rows,
                                     pfw_bucket bucket);

/* For rows that were summed: times in microseconds, and bytes. False if out of memory. */
bool pfw_sketch_plain_calls(const pfw_plain_calls *calls, pfw_selection rows, unsigned shift,
                            pfw_sketch *times, pfw_sketch *sizes);

#endif
