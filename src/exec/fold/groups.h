/* groups.h - the state of a fold: what is known of the events under each key. */
#ifndef PFW_EXEC_FOLD_GROUPS_H
#define PFW_EXEC_FOLD_GROUPS_H

#include "event/dictionary.h"
#include "stats/moments.h"
#include "stats/sketch.h"

enum { PFW_MOST_KEY_PARTS = 64 };

/* A field whose numbers are summed. */
typedef struct {
    pfw_id name;
    pfw_tally tally;
    pfw_sketch sketch;
} pfw_metric;

/* What only some folds keep, apart so that the others' groups stay small. */
typedef struct {
    uint64_t written[2];       /* of the group's bytes */
    uint64_t transfer_time[2]; /* of the calls that have a size */
    pfw_sketch times, sizes;   /* in microseconds and in bytes */
    pfw_metric *metrics;       /* in no order */
    uint32_t metric_count;
} pfw_details;

typedef struct {
    uint64_t calls;
    int64_t first, last; /* the earliest start and the latest end; first > last if there is none */
    pfw_moments time, size;
    pfw_details *details; /* NULL unless the groups have them */
    pfw_id key[];
} pfw_group;

/* Starts zeroed, with the first three members set. */
typedef struct {
    size_t parts;
    bool has_details;
    unsigned sketch_shift; /* 0 for no sketches */

    pfw_group **rows; /* a hash table; once sealed, `count` groups */
    size_t count, slots;
    pfw_arena arena;
} pfw_groups;

static inline pfw_groups pfw_groups_like(const pfw_groups *other, size_t parts)
{
    return (pfw_groups){
        .parts = parts, .has_details = other->has_details, .sketch_shift = other->sketch_shift};
}

/* Makes room for `more` new groups. Those of another table need that first: they come in the order
 * of their hashes, and would pile up before this one grew. False if out of memory. */
bool pfw_groups_reserve(pfw_groups *groups, size_t more);

/* Each finds or adds, and returns NULL if out of memory. */
pfw_group *pfw_groups_put(pfw_groups *groups, const pfw_id *key);
pfw_metric *pfw_group_put_metric(pfw_group *group, pfw_id name);

const pfw_metric *pfw_group_metric(const pfw_group *group, pfw_id name); /* or NULL */

void pfw_group_add(pfw_group *into, const pfw_group *from); /* all but the details */

/* Adds the groups of `from`, under keys made of the parts that `picked` lists,
 * or of the leading ones if that is NULL. False if out of memory. */
bool pfw_groups_merge(pfw_groups *into, const pfw_groups *from, const size_t *picked);

/* Ends all adding, and sorts the groups by key. The dictionary must be ranked. After it is
 * ranked anew, this must be done again. */
void pfw_groups_seal(pfw_groups *groups, const pfw_dictionary *dictionary);

/* Sets *into to sealed groups of fewer parts; see pfw_groups_merge. */
bool pfw_groups_roll_up(pfw_groups *into, const pfw_groups *from, const size_t *picked,
                        size_t parts, const pfw_dictionary *dictionary);

/* The run of sealed groups whose keys begin with `parts` given ids. */
typedef struct {
    pfw_group **rows;
    size_t count;
} pfw_group_run;

pfw_group_run pfw_groups_under(const pfw_groups *groups, const pfw_dictionary *dictionary,
                               const pfw_id *prefix, size_t parts);

/* Leaves it empty and ready. */
void pfw_groups_clear(pfw_groups *groups);

/* In microseconds and in bytes. */
static inline pfw_tally pfw_group_time(const pfw_group *group)
{
    return pfw_tally_of(&group->time, 3);
}

static inline pfw_tally pfw_group_size(const pfw_group *group)
{
    return pfw_tally_of(&group->size, 0);
}

static inline bool pfw_group_has_time(const pfw_group *group)
{
    return group->first <= group->last;
}

/* From the first start to the last end, in nanoseconds. */
static inline uint64_t pfw_group_span(const pfw_group *group)
{
    return pfw_group_has_time(group) ? (uint64_t)group->last - (uint64_t)group->first : 0;
}

/* A group of no events, with details and no key. */
const pfw_group *pfw_empty_group(void);

#endif
