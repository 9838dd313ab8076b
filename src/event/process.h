/* process.h - looking up facts about the process of each row of one shape. */
#ifndef PFW_EVENT_PROCESS_H
#define PFW_EVENT_PROCESS_H

#include "event/events.h"

typedef struct {
    pfw_events *events;
    pfw_binding host_field, pid_field;
    pfw_value host, pid;  /* of the current row */
    uint64_t row;         /* in the file */
    uint64_t from, until; /* the rows for which all facts found since the last move hold */
} pfw_process;

pfw_process pfw_process_of(pfw_events *events, const pfw_shape *shape);

/* Goes to a row. Returns false if the facts found before still hold there. */
bool pfw_process_move(pfw_process *process, uint32_t row);

/* `complete` looks ahead to the end of the file, which may cost a pass over it. */
pfw_neighbours pfw_process_find(pfw_process *process, pfw_fact_kind kind, bool complete);

typedef enum { PFW_WRAPPER_BASE, PFW_WRAPPER_RANK, PFW_WRAPPER_WORLD_SIZE } pfw_wrapper_key;

/* What the wrapper around the row gives for a key, or -1. It costs a pass over the file if the
 * wrapper is open and has not given it yet. */
int64_t pfw_process_ask_wrapper(pfw_process *process, pfw_wrapper_key key);

#endif
