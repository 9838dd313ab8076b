/*
 * halves.h - the records that open or close a span.
 *
 * They are the events B and E, the async events b and e or S and F, and *marks*: pydftracer's CM
 * records X.start and X.end or X.stop, whose value is a time.
 */
#ifndef PFW_EVENT_HALVES_H
#define PFW_EVENT_HALVES_H

#include "event/events.h"

#define PFW_HALVES_QUERY "ph in [\"B\", \"E\", \"b\", \"e\", \"S\", \"F\"]"

typedef enum { PFW_NO_HALF, PFW_OPENS, PFW_CLOSES } pfw_half;

pfw_half pfw_half_of_phase(char phase);

/* Of a shape of events. An aggregate is no half, whatever its phase. */
pfw_half pfw_half_of_shape(pfw_chunk *chunk, const pfw_shape *shape);

/* Of a row whose role is PFW_ROLE_SETTING. */
pfw_half pfw_half_of_setting(pfw_chunk *chunk, uint32_t row);

bool pfw_chunk_has_halves(pfw_chunk *chunk, const uint8_t *roles);

/* Binds a field of a mark as if it were an event named X at that time. False if the field is the
 * record's own. */
bool pfw_bind_mark(pfw_events *events, const pfw_shape *shape, pfw_text path, pfw_binding *binding);

#endif
