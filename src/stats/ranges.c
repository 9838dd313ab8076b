/* A set's ranges never touch, so they are in order by either end. Recursion is only as deep as a
 * treap, whose priorities do not depend on the input. */
#include "stats/ranges.h"

typedef struct {
    int64_t start, end;
    pfw_ranges left, right;
} node;

static node *at(const pfw_range_pool *pool, pfw_ranges set)
{
    return &PFW_ITEMS(&pool->nodes, node)[set - 1];
}

static uint32_t priority(pfw_ranges set)
{
    uint64_t mixed = set * 0x9e3779b97f4a7c15U;
    return (uint32_t)((mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U >> 32);
}

/* All of `low` comes before all of `high`. */
static pfw_ranges join(pfw_range_pool *pool, pfw_ranges low, pfw_ranges high)
{
    if (!low || !high)
        return low | high;
    if (priority(low) > priority(high)) {
        at(pool, low)->right = join(pool, at(pool, low)->right, high);
        return low;
    }
    at(pool, high)->left = join(pool, low, at(pool, high)->left);
    return high;
}

/* Parts the ranges that end before `place` from the others; or with by_start, those that start
 * at or before it. */
static void split(pfw_range_pool *pool, pfw_ranges set, int64_t place, bool by_start,
                  pfw_ranges *low, pfw_ranges *high)
{
    while (set) {
        node *n = at(pool, set);
        if (by_start ? n->start <= place : n->end < place) {
            *low = set;
            low = &n->right;
            set = n->right;
        } else {
            *high = set;
            high = &n->left;
            set = n->left;
        }
    }
    *low = *high = 0;
}

/* Frees a set, widens `hull` to hold it, and returns its bytes. */
static int64_t absorb(pfw_range_pool *pool, pfw_ranges set, node *hull)
{
    if (!set)
        return 0;
    node n = *at(pool, set);
    at(pool, set)->left = pool->unused;
    pool->unused = set;
    hull->start = PFW_MIN(hull->start, n.start);
    hull->end = PFW_MAX(hull->end, n.end);
    return n.end - n.start + absorb(pool, n.left, hull) + absorb(pool, n.right, hull);
}

static pfw_ranges make(pfw_range_pool *pool, node range)
{
    pfw_ranges set = pool->unused;
    if (set) {
        pool->unused = at(pool, set)->left;
        *at(pool, set) = range;
        return set;
    }
    pool->nodes.failed |= PFW_LENGTH(&pool->nodes, node) == UINT32_MAX;
    pfw_buf_add(&pool->nodes, &range, sizeof range);
    return pool->nodes.failed ? 0 : (pfw_ranges)PFW_LENGTH(&pool->nodes, node);
}

int64_t pfw_ranges_add(pfw_range_pool *pool, pfw_ranges *set, int64_t start, int64_t end)
{
    if (start >= end || (*set && at(pool, *set)->start <= start && end <= at(pool, *set)->end))
        return 0;
    pfw_ranges before, touching, after;
    split(pool, *set, start, false, &before, &after);
    split(pool, after, end, true, &touching, &after);
    node hull = {.start = start, .end = end};
    int64_t known = absorb(pool, touching, &hull);
    *set = join(pool, join(pool, before, make(pool, hull)), after);
    return hull.end - hull.start - known;
}

int64_t pfw_ranges_add_all(pfw_range_pool *pool, pfw_ranges *set, const pfw_range_pool *from,
                           pfw_ranges other)
{
    int64_t added = 0;
    for (; other; other = at(from, other)->right) {
        added += pfw_ranges_add_all(pool, set, from, at(from, other)->left);
        added += pfw_ranges_add(pool, set, at(from, other)->start, at(from, other)->end);
    }
    return added;
}

static void put_in_order(const pfw_range_pool *pool, pfw_ranges set, int64_t *reached, pfw_buf *out)
{
    for (; set; set = at(pool, set)->right) {
        const node *n = at(pool, set);
        put_in_order(pool, n->left, reached, out);
        pfw_put_varint(out, (uint64_t)(n->end - n->start));
        pfw_put_varint(out, (uint64_t)(n->start - *reached));
        *reached = n->end;
    }
}

/* Each range is its length and the gap before it. A length of 0 ends the set. */
void pfw_ranges_put(const pfw_range_pool *pool, pfw_ranges set, pfw_buf *out)
{
    put_in_order(pool, set, &(int64_t){0}, out);
    pfw_put_varint(out, 0);
}

int64_t pfw_ranges_take(pfw_range_pool *pool, pfw_ranges *set, pfw_cursor *in)
{
    int64_t added = 0;
    for (uint64_t length, reached = 0; (length = pfw_get_varint(in)); reached += length) {
        reached += pfw_get_varint(in);
        added += pfw_ranges_add(pool, set, (int64_t)reached, (int64_t)(reached + length));
    }
    return added;
}
