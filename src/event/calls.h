/* calls.h - which calls are I/O, of what kind, and how many bytes they moved. */
#ifndef PFW_EVENT_CALLS_H
#define PFW_EVENT_CALLS_H

#include "event/events.h"

/* Whether a shape's category is one whose events are libc or system calls. */
bool pfw_shape_is_call(const pfw_shape *shape);

/* "read", "write", "sync", "metadata" or missing, for a call's name. */
pfw_value pfw_io_kind_of(pfw_value name);

pfw_binding pfw_bind_io_kind(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_bytes(pfw_events *events, const pfw_shape *shape);

#endif
