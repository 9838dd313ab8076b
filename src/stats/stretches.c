#include "stats/stretches.h"

#include <stdlib.h>

static int by_start(const void *a, const void *b)
{
    const pfw_interval *x = a, *y = b;
    return x->start != y->start ? (x->start > y->start) - (x->start < y->start)
                                : (x->end < y->end) - (x->end > y->end);
}

int64_t pfw_first_overlap(const pfw_buf *list)
{
    int64_t end = INT64_MAX, count = 0;
    for (size_t i = 0; i < PFW_STRETCH_COUNT(list); i++)
        end = PFW_MIN(end, PFW_STRETCHES(list)[i].span.end);
    for (size_t i = 0; i < PFW_STRETCH_COUNT(list); i++)
        count += PFW_STRETCHES(list)[i].span.start <= end;
    return count;
}

int64_t pfw_unite(pfw_buf *list)
{
    pfw_stretch *all = PFW_STRETCHES(list);
    size_t count = PFW_STRETCH_COUNT(list), last = 0, sorted = 1;
    if (count == 0)
        return 0;
    while (sorted < count && by_start(&all[sorted - 1], &all[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        qsort(all, count, sizeof *all, by_start);
    for (size_t i = 1; i < count; i++) {
        if (all[i].span.start < all[last].span.end)
            all[last].span.end = PFW_MAX(all[last].span.end, all[i].span.end);
        else
            all[++last] = all[i];
    }
    list->size = (last + 1) * sizeof *all;
    int64_t total = 0;
    for (size_t i = 0; i <= last; i++) {
        all[i].before = total;
        pfw_add_to(&total, pfw_interval_length(all[i].span));
    }
    return total;
}

void pfw_append_stretch(pfw_buf *set, pfw_interval span)
{
    pfw_stretch next = {span, 0};
    if (set->size) {
        pfw_stretch *last = &PFW_STRETCHES(set)[PFW_STRETCH_COUNT(set) - 1];
        if (span.start <= last->span.end) {
            last->span.end = PFW_MAX(last->span.end, span.end);
            return;
        }
        next.before = last->before;
        pfw_add_to(&next.before, pfw_interval_length(last->span));
    }
    pfw_buf_add(set, &next, sizeof next);
}

size_t pfw_search_stretches(const pfw_buf *set, size_t known, int64_t time)
{
    const pfw_stretch *all = PFW_STRETCHES(set);
    size_t high = PFW_STRETCH_COUNT(set);
    if (known + 1 == high || all[known + 1].span.start > time)
        return known + 1;
    while (known < high) {
        size_t middle = known + (high - known) / 2;
        if (all[middle].span.start <= time)
            known = middle + 1;
        else
            high = middle;
    }
    return known;
}

int64_t pfw_covered_within(const pfw_buf *set, pfw_interval span)
{
    size_t known = 0;
    int64_t before = pfw_covered_by(set, &known, span.start);
    return span.end > span.start ? pfw_covered_by(set, &known, span.end) - before : 0;
}
