/* measures.h - an event's time, calls and bytes as plain integers, whether it is one call or many.
 */
#ifndef PFW_EVENT_MEASURES_H
#define PFW_EVENT_MEASURES_H

#include "event/times.h"

/* A quantity over the calls of one record. Never negative. */
typedef struct {
    bool known;
    int64_t total, min, max;
} pfw_amount;

typedef struct {
    int64_t calls;
    bool has_time;
    bool implausible;      /* and so its times were left out */
    int64_t start, end;    /* in nanoseconds */
    pfw_amount time, size; /* in nanoseconds and in bytes */
    int64_t sized_calls;   /* those that `size` is about */
} pfw_sample;

/* The bindings for one shape. */
typedef struct {
    pfw_chunk *chunk;
    bool is_aggregate, is_counter;
    pfw_binding ts, dur, bytes;

    /* Of an aggregate or a counter, whose `dur` is only the extent of the record. */
    pfw_binding calls, each_dur, dur_sum, dur_min, dur_max, bytes_min, bytes_max;
    pfw_binding first_start, last_end, sized_calls; /* as `pfw aggregate` states them */
} pfw_measures;

/* What a caller does not look at, so that its columns need not be decoded. */
enum {
    PFW_OMIT_BYTES = 1,
    PFW_OMIT_STARTS = 2 /* has_time, start and end; `time` and `implausible` stay as they are */
};

/* Needs PFW_NEED_TIMES. */
void pfw_measures_bind(pfw_measures *measures, pfw_events *events, const pfw_shape *shape,
                       unsigned omits);

/* Completes a sample of an aggregate or a counter. */
void pfw_measure_many(const pfw_measures *measures, uint32_t row, pfw_sample *sample);

/* Fast paths take whole microseconds and bytes below this, and starts below 2^15 times it. They fit
 * nanoseconds, and are plausible. */
#define PFW_PLAIN_LIMIT ((uint64_t)1 << 38)

static inline bool pfw_is_whole_column(const pfw_binding *binding)
{
    return binding->type == PFW_BOUND_NUMBERS && binding->value.scale == 0;
}

static inline bool pfw_duration_is_plausible(int64_t ns)
{
    return (uint64_t)ns <= PFW_LONGEST_DURATION * 1000;
}

static inline __attribute__((always_inline)) void pfw_measure(const pfw_measures *measures,
                                                              uint32_t row, pfw_sample *sample)
{
    pfw_value ts = pfw_binding_get(&measures->ts, measures->chunk, row);
    pfw_value dur = pfw_binding_get(&measures->dur, measures->chunk, row);
    pfw_value bytes = pfw_binding_get(&measures->bytes, measures->chunk, row);
    int64_t start = 0, length = 0, end = 0;
    bool plausible = (!pfw_value_exists(ts) || pfw_to_nanoseconds(ts, &start)) &&
                     (!pfw_value_exists(dur) || pfw_to_nanoseconds(dur, &length)) &&
                     pfw_duration_is_plausible(length) &&
                     !__builtin_add_overflow(start, length, &end);
    *sample = (pfw_sample){
        .calls = 1,
        .sized_calls = 1,
        .has_time = plausible && pfw_value_exists(ts),
        .implausible = !plausible,
        .start = start,
        .end = end,
        .time = {plausible && pfw_value_exists(dur), length, length, length},
        .size = {bytes.kind == PFW_FIXED, bytes.number, bytes.number, bytes.number},
    };
    if (measures->is_aggregate || measures->is_counter) {
        pfw_sample many = *sample; /* the copy lets `sample` stay in registers */
        pfw_measure_many(measures, row, &many);
        *sample = many;
    }
}

#endif
