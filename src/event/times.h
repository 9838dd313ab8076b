/* times.h - times in exact microseconds, whatever unit the trace declares. */
#ifndef PFW_EVENT_TIMES_H
#define PFW_EVENT_TIMES_H

#include "event/events.h"

/* Whether every time in the chunk is certain to be in microseconds as written. */
bool pfw_events_in_microseconds(pfw_events *events);

pfw_binding pfw_bind_microseconds(pfw_events *events, const pfw_shape *shape, pfw_binding raw);
/* A row's unit, as the power of ten that turns it into microseconds. */
pfw_binding pfw_bind_unit(pfw_events *events, const pfw_shape *shape);

/* Whether no ts in the chunk counts from a base time. Asking may cost a pass over a Chrome file. */
bool pfw_events_count_from_zero(pfw_events *events);
/* A row's base time, in nanoseconds. */
pfw_binding pfw_bind_base_time(pfw_events *events, const pfw_shape *shape);
/* A raw ts in microseconds, with its base time added. */
pfw_binding pfw_bind_start_time(pfw_events *events, const pfw_shape *shape, pfw_binding raw);
pfw_binding pfw_bind_end_time(pfw_events *events, const pfw_shape *shape);

/* Appends the exact sum of two numbers. False if either has more than 20 digits
 * before the point or 18 after it. */
bool pfw_add_times(pfw_value a, pfw_value b, pfw_buf *sum);

/* A time in microseconds, counted from a base. What is no number stays as it is. */
pfw_value pfw_time_since(pfw_chunk *chunk, pfw_value time, int64_t base_ns);

/* Ten years, in microseconds. A longer `dur` is a fault of the clock. */
#define PFW_LONGEST_DURATION 315576000000000

/* Whether a time is a number within the range of 64-bit nanoseconds, or is absent. */
bool pfw_time_is_plausible(pfw_value time, bool may_be_negative);

bool pfw_odd_time_to_nanoseconds(pfw_value time, int64_t *ns);

/* False if there is no such time, or none within the range of 64-bit nanoseconds. */
static inline bool pfw_to_nanoseconds(pfw_value time, int64_t *ns)
{
    if ((time.kind == PFW_FIXED || time.kind == PFW_QUOTED) && time.scale == 0)
        return !__builtin_mul_overflow(time.number, 1000, ns);
    return pfw_odd_time_to_nanoseconds(time, ns);
}

/* In microseconds, without trailing zeros. */
pfw_value pfw_time_value(int64_t ns);

#endif
