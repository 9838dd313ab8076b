/*
 * activity.h - in which layer a span lies, and what it spends its time on.
 *
 * Category and name decide; either may be empty. These read the words of both, so call them once
 * for each name, not for each event.
 */
#ifndef PFW_EVENT_ACTIVITY_H
#define PFW_EVENT_ACTIVITY_H

#include "event/events.h"

typedef enum {
    PFW_IN_NO_LAYER, /* the tracer's own records */
    PFW_IN_POSIX,
    PFW_IN_STDIO,
    PFW_IN_HDF5,
    PFW_IN_MPIIO,
    PFW_IN_MPI,
    PFW_IN_GPU,
    PFW_IN_APPLICATION
} pfw_layer_kind;

typedef enum {
    PFW_ACTIVITY_NONE,
    PFW_ACTIVITY_IO,
    PFW_ACTIVITY_COMPUTE,
    PFW_ACTIVITY_COMMUNICATION,
    PFW_ACTIVITY_INPUT_WAIT,
    PFW_ACTIVITY_CHILD_WAIT
} pfw_activity;

pfw_layer_kind pfw_layer_of(pfw_text cat, pfw_text name);
pfw_activity pfw_activity_of(pfw_text cat, pfw_text name);

/* Whether all ranks of a group must make this call: a barrier, a collective, collective MPI-IO. */
bool pfw_is_collective(pfw_text cat, pfw_text name);

/* Whether the span is a GPU's time, not a thread's: a kernel, a copy or a memset. */
bool pfw_runs_on_device(pfw_text cat, pfw_text name);

/* Both are missing for metadata and counters. */
pfw_binding pfw_bind_layer(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_activity(pfw_events *events, const pfw_shape *shape);

#endif
