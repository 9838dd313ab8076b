#include "exec/fold/groups.h"

#include <stdlib.h>

#include "base/hash.h"

static pfw_group **probe(const pfw_groups *groups, const pfw_id *key)
{
    size_t parts = groups->parts, mask = groups->slots - 1;
    uint64_t hash = 0;
    for (size_t k = 0; k < parts; k++)
        hash = (hash + key[k]) * 0x9e3779b97f4a7c15U;
    for (size_t i = pfw_mix(hash) & mask;; i = (i + 1) & mask) {
        size_t same = 0;
        while (groups->rows[i] && same < parts && groups->rows[i]->key[same] == key[same])
            same++;
        if (!groups->rows[i] || same == parts)
            return &groups->rows[i];
    }
}

static bool grow(pfw_groups *groups)
{
    pfw_groups larger = *groups;
    larger.slots = groups->slots ? 2 * groups->slots : 16;
    if (!(larger.rows = calloc(larger.slots, sizeof(pfw_group *))))
        return false;
    for (size_t i = 0; i < groups->slots; i++)
        if (groups->rows[i])
            *probe(&larger, groups->rows[i]->key) = groups->rows[i];
    free(groups->rows);
    *groups = larger;
    return true;
}

bool pfw_groups_reserve(pfw_groups *groups, size_t more)
{
    while (groups->count + more > groups->slots / 8 * 5)
        if (!grow(groups))
            return false;
    return true;
}

pfw_group *pfw_groups_put(pfw_groups *groups, const pfw_id *key)
{
    if (groups->count >= groups->slots / 8 * 5 && !grow(groups))
        return NULL;
    pfw_group **slot = probe(groups, key);
    if (*slot)
        return *slot;
    pfw_group *group = pfw_arena_zero(&groups->arena, sizeof *group + groups->parts * sizeof *key);
    if (!group || (groups->has_details &&
                   !(group->details = pfw_arena_zero(&groups->arena, sizeof(pfw_details)))))
        return NULL;
    group->first = INT64_MAX;
    group->last = INT64_MIN;
    memcpy(group->key, key, groups->parts * sizeof *key);
    groups->count++;
    return *slot = group;
}

/* Up to this many metrics are searched in turn. With more, their array has room for a power of two
 * of them, and is followed by a hash table of twice as many places, which count from 1. */
enum { FEW_METRICS = 16 };

static size_t room_for(uint32_t count)
{
    return count <= FEW_METRICS ? count : (size_t)2 << (31 - __builtin_clz(count - 1));
}

static uint32_t *probe_metrics(const pfw_details *details, pfw_id name)
{
    size_t room = room_for(details->metric_count), mask = 2 * room - 1;
    uint32_t *places = (uint32_t *)(details->metrics + room);
    for (size_t i = pfw_mix(name) & mask;; i = (i + 1) & mask)
        if (!places[i] || details->metrics[places[i] - 1].name == name)
            return &places[i];
}

static pfw_metric *find_metric(const pfw_details *details, pfw_id name)
{
    if (details->metric_count > FEW_METRICS) {
        uint32_t place = *probe_metrics(details, name);
        return place ? &details->metrics[place - 1] : NULL;
    }
    for (uint32_t i = 0; i < details->metric_count; i++)
        if (details->metrics[i].name == name)
            return &details->metrics[i];
    return NULL;
}

const pfw_metric *pfw_group_metric(const pfw_group *group, pfw_id name)
{
    return find_metric(group->details, name);
}

pfw_metric *pfw_group_put_metric(pfw_group *group, pfw_id name)
{
    pfw_details *details = group->details;
    pfw_metric *found = find_metric(details, name);
    if (found)
        return found;
    uint32_t place = details->metric_count, first_unhashed = place;
    size_t room = PFW_MAX(room_for(place + 1), 1);
    size_t table_size = room > FEW_METRICS ? 2 * room * sizeof(uint32_t) : 0;
    if (!details->metrics || place == room_for(place)) {
        pfw_metric *metrics = realloc(details->metrics, room * sizeof *metrics + table_size);
        if (!metrics)
            return NULL;
        memset(metrics + room, 0, table_size);
        details->metrics = metrics;
        first_unhashed = 0;
    }
    details->metrics[details->metric_count++] = (pfw_metric){.name = name};
    for (uint32_t i = first_unhashed; table_size && i <= place; i++)
        *probe_metrics(details, details->metrics[i].name) = i + 1;
    return &details->metrics[place];
}

static bool merge_details(pfw_group *into, const pfw_details *from, unsigned shift)
{
    pfw_details *details = into->details;
    pfw_limbs_add(details->written, pfw_limbs_get(from->written));
    pfw_limbs_add(details->transfer_time, pfw_limbs_get(from->transfer_time));
    for (uint32_t i = 0; i < from->metric_count; i++) {
        pfw_metric *metric = pfw_group_put_metric(into, from->metrics[i].name);
        if (!metric ||
            (shift && !pfw_sketch_merge(&metric->sketch, &from->metrics[i].sketch, shift)))
            return false;
        pfw_tally_merge(&metric->tally, &from->metrics[i].tally);
    }
    return !shift || (pfw_sketch_merge(&details->times, &from->times, shift) &&
                      pfw_sketch_merge(&details->sizes, &from->sizes, shift));
}

void pfw_group_add(pfw_group *into, const pfw_group *from)
{
    into->calls += from->calls;
    into->first = PFW_MIN(into->first, from->first);
    into->last = PFW_MAX(into->last, from->last);
    pfw_moments_merge(&into->time, &from->time);
    pfw_moments_merge(&into->size, &from->size);
}

bool pfw_groups_merge(pfw_groups *into, const pfw_groups *from, const size_t *picked)
{
    bool is_sealed = from->slots == from->count;
    if (!is_sealed && !pfw_groups_reserve(into, from->count))
        return false;
    pfw_id key[PFW_MOST_KEY_PARTS] = {0};
    for (size_t i = 0; i < from->slots; i++) {
        const pfw_group *part = from->rows[i];
        if (!part)
            continue;
        for (size_t k = 0; k < into->parts; k++)
            key[k] = part->key[picked ? picked[k] : k];
        pfw_group *group = pfw_groups_put(into, key);
        if (!group ||
            (into->has_details && !merge_details(group, part->details, into->sketch_shift)))
            return false;
        pfw_group_add(group, part);
    }
    return true;
}

static void each_sketch(pfw_groups *groups, void (*visit)(pfw_sketch *sketch))
{
    for (size_t i = 0; groups->sketch_shift && i < groups->slots; i++) {
        pfw_details *details = groups->rows[i] ? groups->rows[i]->details : NULL;
        if (!details)
            continue;
        visit(&details->times);
        visit(&details->sizes);
        for (uint32_t k = 0; k < details->metric_count; k++)
            visit(&details->metrics[k].sketch);
    }
}

typedef struct {
    const pfw_dictionary *dictionary;
    size_t parts;
} key_order;

static int compare_keys(const key_order *order, const pfw_id *a, const pfw_id *b)
{
    for (size_t i = 0; i < order->parts; i++)
        if (a[i] != b[i])
            return pfw_dictionary_order(order->dictionary, a[i], b[i]);
    return 0;
}

static int by_key(const void *a, const void *b, void *order)
{
    return compare_keys(order, (*(pfw_group *const *)a)->key, (*(pfw_group *const *)b)->key);
}

/* A group with as much of its key's ranks as fits a word, so that sorting seldom visits it. */
typedef struct {
    uint64_t prefix;
    pfw_group *group;
} sort_item;

static int by_prefix_then_key(const void *a, const void *b, void *order)
{
    const sort_item *x = a, *y = b;
    if (x->prefix != y->prefix)
        return x->prefix < y->prefix ? -1 : 1;
    return by_key(&x->group, &y->group, order);
}

static void make_prefixes(const pfw_groups *groups, const uint32_t *ranks, sort_item *items)
{
    uint32_t low[PFW_MOST_KEY_PARTS], high[PFW_MOST_KEY_PARTS] = {0};
    memset(low, 0xff, sizeof low);
    for (size_t i = 0; i < groups->count; i++) {
        const pfw_id *key = groups->rows[i]->key;
        for (size_t k = 0; k < groups->parts; k++) {
            low[k] = PFW_MIN(low[k], ranks[key[k]]);
            high[k] = key[k] ? PFW_MAX(high[k], ranks[key[k]]) : high[k];
        }
    }
    for (size_t i = 0; i < groups->count; i++) {
        items[i] = (sort_item){.group = groups->rows[i]};
        for (unsigned k = 0, used = 0; k < groups->parts; k++) {
            uint32_t missing = high[k] >= low[k] ? high[k] - low[k] + 1 : 1;
            unsigned bits = 32 - (unsigned)__builtin_clz(missing);
            if ((used += bits) > 64)
                break;
            uint32_t rank = ranks[items[i].group->key[k]] - low[k];
            items[i].prefix = items[i].prefix << bits | PFW_MIN(rank, missing);
        }
    }
}

void pfw_groups_seal(pfw_groups *groups, const pfw_dictionary *dictionary)
{
    each_sketch(groups, pfw_sketch_seal);
    size_t kept = 0;
    for (size_t i = 0; i < groups->slots; i++)
        if (groups->rows[i])
            groups->rows[kept++] = groups->rows[i];
    groups->slots = kept;
    if (kept < 2)
        return;
    pfw_group **fitted = realloc(groups->rows, kept * sizeof(pfw_group *));
    groups->rows = fitted ? fitted : groups->rows;

    key_order order = {dictionary, groups->parts};
    sort_item *items = malloc(kept * sizeof *items);
    if (!items) { /* slower, but it cannot fail */
        qsort_r(groups->rows, kept, sizeof(pfw_group *), by_key, &order);
        return;
    }
    make_prefixes(groups, dictionary->ranks, items);
    qsort_r(items, kept, sizeof *items, by_prefix_then_key, &order);
    for (size_t i = 0; i < kept; i++)
        groups->rows[i] = items[i].group;
    free(items);
}

bool pfw_groups_roll_up(pfw_groups *into, const pfw_groups *from, const size_t *picked,
                        size_t parts, const pfw_dictionary *dictionary)
{
    *into = pfw_groups_like(from, parts);
    bool merged = pfw_groups_merge(into, from, picked);
    pfw_groups_seal(into, dictionary);
    return merged;
}

/* The first group whose order against the prefix is at least `least`. */
static size_t search(const pfw_groups *groups, const key_order *order, const pfw_id *prefix,
                     int least)
{
    size_t low = 0;
    for (size_t high = groups->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_keys(order, groups->rows[middle]->key, prefix) < least)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

pfw_group_run pfw_groups_under(const pfw_groups *groups, const pfw_dictionary *dictionary,
                               const pfw_id *prefix, size_t parts)
{
    key_order order = {dictionary, parts};
    size_t first = search(groups, &order, prefix, 0), end = search(groups, &order, prefix, 1);
    return (pfw_group_run){first < end ? groups->rows + first : NULL, end - first};
}

void pfw_groups_clear(pfw_groups *groups)
{
    each_sketch(groups, pfw_sketch_free);
    for (size_t i = 0; groups->has_details && i < groups->slots; i++)
        if (groups->rows[i])
            free(groups->rows[i]->details->metrics);
    free(groups->rows);
    pfw_arena_free(&groups->arena);
    *groups = pfw_groups_like(groups, groups->parts);
}

const pfw_group *pfw_empty_group(void)
{
    static pfw_details details;
    static const pfw_group group = {.first = INT64_MAX, .last = INT64_MIN, .details = &details};
    return &group;
}
