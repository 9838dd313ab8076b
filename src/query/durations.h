/*
 * durations.h - conditions on `dur` for aggregate records.
 *
 * Such a record stands for calls of many durations, of which it gives only bounds. A
 * condition is decided if it fares alike for every duration between them.
 */
#ifndef PFW_QUERY_DURATIONS_H
#define PFW_QUERY_DURATIONS_H

#include "event/events.h"
#include "query/query.h"

static inline bool pfw_compares_duration(const pfw_condition *c)
{
    return c->numbers.count && pfw_text_is(c->path, "dur");
}

/* Whether a shape's records are aggregates that sum their calls' durations. */
bool pfw_sums_durations(pfw_chunk *chunk, const pfw_shape *shape);

/* For such a shape: a boolean that says whether the condition holds for a row's calls, or
 * the missing value if it may hold for only some. */
pfw_binding pfw_bind_duration_verdict(pfw_events *events, const pfw_shape *shape,
                                      const pfw_condition *condition);

#endif
