/* ranges.h - sets of byte ranges, as treaps that share one pool of nodes. */
#ifndef PFW_STATS_RANGES_H
#define PFW_STATS_RANGES_H

#include "base/bytes.h"

typedef uint32_t pfw_ranges; /* 0 is the empty set */

/* Starts zeroed. nodes.failed says that memory ran out. */
typedef struct {
    pfw_buf nodes;
    pfw_ranges unused;
} pfw_range_pool;

/* Adds [start, end), and returns how many of those bytes are new. */
int64_t pfw_ranges_add(pfw_range_pool *pool, pfw_ranges *set, int64_t start, int64_t end);

/* The same for all of a set in another pool. */
int64_t pfw_ranges_add_all(pfw_range_pool *pool, pfw_ranges *set, const pfw_range_pool *from,
                           pfw_ranges other);

/* Writes a set, and adds such bytes to one. The second returns how many bytes are new. */
void pfw_ranges_put(const pfw_range_pool *pool, pfw_ranges set, pfw_buf *out);
int64_t pfw_ranges_take(pfw_range_pool *pool, pfw_ranges *set, pfw_cursor *in);

/* Ends all of its sets. */
static inline void pfw_range_pool_clear(pfw_range_pool *pool)
{
    pool->nodes.size = 0;
    pool->unused = 0;
}

#endif
