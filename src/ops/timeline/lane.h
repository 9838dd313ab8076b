/*
 * lane.h - intervals that follow one another, under a pyramid that sums them up.
 *
 * A *node* stands for a block of up to 32 items of the level below, and level 0 has the intervals
 * themselves. A walk opens only the nodes that are wider than a pixel, so its work follows the
 * pixels. Nodes are cut by count and not by time, which suits bursts as well as steady rates.
 *
 *   block = the item count * 2 + whether times are whole microseconds; for nodes where the first
 *           one's block is; and the items
 *   item  = start less the previous end, length, and then the label or the value
 *   node  = those two times, block size, count, busy time, and what the lane's kind adds
 */
#ifndef PFW_OPS_TIMELINE_LANE_H
#define PFW_OPS_TIMELINE_LANE_H

#include "ops/diagnose/measure/budget.h"
#include "ops/timeline/sectors.h"

typedef enum {
    PFW_LANE_OF_SPANS,  /* a label is a place in the timeline's list */
    PFW_LANE_OF_MARKS,  /* a label is the number of a step or a phase */
    PFW_LANE_OF_BUDGET, /* a label is a pfw_budget_part */
    PFW_LANE_OF_VALUES
} pfw_lane_kind;

enum { PFW_BLOCK_ITEMS = 32, PFW_LANE_LEVELS = 14 };

/* Times are nanoseconds. */
typedef struct {
    int64_t start, end;
    uint64_t count;        /* of intervals */
    int64_t busy, longest; /* the sum of their lengths, and the largest */
    uint32_t label;        /* of the first that is that long */
    uint32_t level;
    union {
        pfw_budget budget; /* of a node */
        struct {
            double mean, least, most; /* the first by time */
        };
    };
    uint64_t at, size; /* of a node's block */
} pfw_lane_item;

typedef struct {
    uint64_t kind;
    pfw_lane_item root; /* its count is 0 if the lane is empty */
} pfw_lane;

/* Starts zeroed, with `file` and `kind` set. Failures are left in the file. */
typedef struct {
    pfw_sector_writer *file;
    pfw_lane_kind kind;
    pfw_buf waiting; /* of pfw_lane_item: the intervals of the next block */
    struct pfw_lane_level {
        pfw_buf blocks, nodes; /* that are not written yet, and a pfw_lane_item for each */
    } levels[PFW_LANE_LEVELS];
} pfw_lane_writer;

/* Intervals come in the order of their starts. */
void pfw_lane_add(pfw_lane_writer *writer, pfw_interval span, uint32_t label);
void pfw_lane_add_value(pfw_lane_writer *writer, pfw_interval span, double value);

/* Leaves the writer empty, and holding no memory. */
pfw_lane pfw_lane_finish(pfw_lane_writer *writer);

typedef enum { PFW_PASS_ITEM, PFW_OPEN_ITEM, PFW_END_WALK } pfw_walk_step;

/* It belongs to one thread. */
typedef struct {
    pfw_sector_window windows[PFW_LANE_LEVELS];
    int failure; /* an errno value, which sticks */
} pfw_lane_reader;

void pfw_lane_reader_init(pfw_lane_reader *reader, int fd);
void pfw_lane_reader_free(pfw_lane_reader *reader);

/* Visits in their order the items that overlap or touch a window, from the root down. Any node can
 * be a lane's root. An interval is never opened. */
void pfw_lane_walk(pfw_lane_reader *reader, const pfw_lane *lane, pfw_interval window,
                   pfw_walk_step (*visit)(void *state, const pfw_lane_item *item), void *state);

#endif
