/*
 * wrapper.h - what the object around traceEvents says of its events.
 *
 * Kineto, PyTorch's profiler, puts there the date from which `ts` counts, and the rank. Either may
 * come before or after the events. Of a repeated key the first counts.
 */
#ifndef PFW_EVENT_WRAPPER_H
#define PFW_EVENT_WRAPPER_H

#include "base/text.h"

typedef struct {
    uint64_t first_row, end_row; /* the latter is UINT64_MAX while it is open */
    int64_t base_ns;             /* baseTimeNanoseconds */
    int64_t rank, world_size;    /* of distributedInfo */
    bool has_base, has_rank, has_world_size;
    bool has_events; /* traceEvents has begun */
} pfw_wrapper;

/* Follows a wrapper's text, without its events, in pieces of any size. Starts zeroed. */
typedef struct {
    uint64_t depth;
    bool in_string, escaped;
    uint8_t keys[2]; /* whose values are being read, at the two outer depths */
    uint8_t word_size;
    char word[32]; /* the last string or number; one that fills it is too long to matter */
} pfw_wrapper_reader;

/* Reads the text of a row. */
void pfw_wrapper_read(pfw_wrapper_reader *reader, pfw_text text, uint64_t row,
                      pfw_wrapper *wrapper);

#endif
