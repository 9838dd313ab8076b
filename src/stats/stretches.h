/* stretches.h - intervals of time, and sets of them that can say how much of a span they cover. */
#ifndef PFW_STATS_STRETCHES_H
#define PFW_STATS_STRETCHES_H

#include "base/buf.h"

/* Both are not negative. A sum stops at the largest number instead of wrapping. */
static inline void pfw_add_to(int64_t *sum, int64_t amount)
{
    if (__builtin_add_overflow(*sum, amount, sum))
        *sum = INT64_MAX;
}

typedef struct {
    int64_t start, end;
} pfw_interval;

#define PFW_NO_INTERVAL ((pfw_interval){INT64_MAX, INT64_MIN})

static inline void pfw_interval_widen(pfw_interval *interval, pfw_interval other)
{
    *interval =
        (pfw_interval){PFW_MIN(interval->start, other.start), PFW_MAX(interval->end, other.end)};
}

static inline pfw_interval pfw_interval_common(pfw_interval a, pfw_interval b)
{
    return (pfw_interval){PFW_MAX(a.start, b.start), PFW_MIN(a.end, b.end)};
}

/* 0 unless `to` is later. */
static inline int64_t pfw_time_between(int64_t from, int64_t to)
{
    return to > from ? (int64_t)PFW_MIN((uint64_t)to - (uint64_t)from, INT64_MAX) : 0;
}

static inline int64_t pfw_interval_length(pfw_interval interval)
{
    return pfw_time_between(interval.start, interval.end);
}

/* A set is a pfw_buf of these, sorted and disjoint. */
typedef struct {
    pfw_interval span;
    int64_t before; /* the length of the earlier ones */
} pfw_stretch;

#define PFW_STRETCHES(set) PFW_ITEMS(set, pfw_stretch)
#define PFW_STRETCH_COUNT(set) PFW_LENGTH(set, pfw_stretch)

/* Adds an interval in any order; pfw_unite then makes a set of them. */
static inline void pfw_note_stretch(pfw_buf *list, pfw_interval span)
{
    pfw_buf_add(list, &(pfw_stretch){.span = span}, sizeof(pfw_stretch));
}

/* How many of such a list have started when the first one ends. */
int64_t pfw_first_overlap(const pfw_buf *list);

/* Sorts the stretches, and joins those that overlap. Returns their total length. */
int64_t pfw_unite(pfw_buf *list);

/* Adds to a set an interval that starts no earlier than its last. */
void pfw_append_stretch(pfw_buf *set, pfw_interval span);

/* As the next function, if stretch number `known` starts by then too. */
size_t pfw_search_stretches(const pfw_buf *set, size_t known, int64_t time);

/* How many stretches start by `time`, given that the first `known` do. */
static inline size_t pfw_stretches_started(const pfw_buf *set, size_t known, int64_t time)
{
    return known * sizeof(pfw_stretch) == set->size || PFW_STRETCHES(set)[known].span.start > time
               ? known
               : pfw_search_stretches(set, known, time);
}

/* The length of the set up to `time`. *known is as above, and moves on to that time. */
static inline int64_t pfw_covered_by(const pfw_buf *set, size_t *known, int64_t time)
{
    if (!(*known = pfw_stretches_started(set, *known, time)))
        return 0;
    const pfw_stretch *last = &PFW_STRETCHES(set)[*known - 1];
    int64_t total = last->before;
    pfw_add_to(&total, pfw_time_between(last->span.start, PFW_MIN(last->span.end, time)));
    return total;
}

int64_t pfw_covered_within(const pfw_buf *set, pfw_interval span);

/* The place from 1 of the stretch that holds `time`, or 0. *known is as above. */
static inline size_t pfw_stretch_at(const pfw_buf *set, size_t *known, int64_t time)
{
    *known = pfw_stretches_started(set, *known, time);
    return *known && time < PFW_STRETCHES(set)[*known - 1].span.end ? *known : 0;
}

#endif
