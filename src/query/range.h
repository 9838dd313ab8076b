/* range.h - a part of each file, by lines and by bytes. */
#ifndef PFW_QUERY_RANGE_H
#define PFW_QUERY_RANGE_H

#include "chunk/chunk.h"

/* As in pfw_filter: 0 is no bound. A record belongs where its first byte does. */
typedef struct {
    uint64_t first_line, last_line;
    uint64_t start_byte, end_byte;
} pfw_text_range;

typedef enum { PFW_OUTSIDE, PFW_PARTLY, PFW_INSIDE } pfw_overlap;

static inline bool pfw_range_is_all(const pfw_text_range *range)
{
    return !range->first_line && !range->last_line && !range->start_byte && !range->end_byte;
}

pfw_overlap pfw_range_overlap(const pfw_text_range *range, pfw_position start, pfw_position extent);

/* Sets [*first, *end) to the rows of a chunk that belong to the range. */
void pfw_range_rows(const pfw_text_range *range, pfw_chunk *chunk, pfw_position start,
                    uint32_t *first, uint32_t *end);

#endif
