/* busy_line.h - a union of intervals in a few bytes each, which unlike a pfw_cover can be merged.
 */
#ifndef PFW_STATS_BUSY_LINE_H
#define PFW_STATS_BUSY_LINE_H

#include "base/bytes.h"

/* Starts zeroed. Times are as pfw_signed_key gives them. */
typedef struct {
    pfw_buf bytes;
    uint64_t written;    /* the end of the last interval in `bytes` */
    uint64_t start, end; /* of the one that may still grow */
} pfw_busy_line;

/* Intervals come in the order of their starts. */
void pfw_busy_line_add(pfw_busy_line *line, uint64_t start, uint64_t end);

/* Ends the adding, and returns the bytes. */
pfw_text pfw_busy_line_seal(pfw_busy_line *line);

/* Adds the bytes of another. False if out of memory. */
bool pfw_busy_line_merge(pfw_busy_line *into, pfw_text other);

/* Starts zeroed, with `in` on the bytes. */
typedef struct {
    pfw_cursor in;
    uint64_t start, end;
} pfw_busy_line_reader;

bool pfw_busy_line_next(pfw_busy_line_reader *reader);

#endif
