/* order.c - pairs a thread's B and E records, and sorts its spans for nesting. */
#include "event/times.h"
#include "model/spans/gather.h"

/* ---- Sorting ---- */

static inline bool nests_before(const pfw_span *a, const pfw_span *b)
{
    if (a->start != b->start)
        return a->start < b->start;
    if (a->end != b->end)
        return a->end > b->end;
    if ((a->kind > PFW_SPAN_COMPLETE) != (b->kind > PFW_SPAN_COMPLETE))
        return a->kind < b->kind;
    if (a->kind > PFW_SPAN_COMPLETE)
        return a->order < b->order;
    if (a->level != b->level)
        return a->level < b->level;
    if (a->kind != b->kind)
        return a->kind < b->kind;
    /* A complete event is written as it ends, so after those inside it. */
    return a->kind == PFW_SPAN_COMPLETE ? a->order > b->order : a->order < b->order;
}

static inline bool comes_before(const pfw_span *a, const pfw_span *b, bool by_record)
{
    if (by_record)
        return a->start != b->start ? a->start < b->start : a->order < b->order;
    return nests_before(a, b);
}

/* A merge sort that moves only what overlaps, since records are nearly in order. spare has
 * room for half of them. */
static void sort(pfw_span *spans, size_t count, pfw_span *spare, bool by_record)
{
    if (count < 2)
        return;
    size_t half = count / 2, first = 0;
    sort(spans, half, spare, by_record);
    sort(spans + half, count - half, spare, by_record);
    if (!comes_before(&spans[half], &spans[half - 1], by_record))
        return;
    for (size_t high = half - 1; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (comes_before(&spans[half], &spans[middle], by_record))
            high = middle;
        else
            first = middle + 1;
    }
    memcpy(spare, spans + first, (half - first) * sizeof *spans);
    const pfw_span *left = spare, *left_end = spare + (half - first), *right = spans + half;
    for (pfw_span *to = spans + first; left < left_end; to++)
        *to = right < spans + count && comes_before(right, left, by_record) ? *right++ : *left++;
}

/* ---- Pairing ---- */

enum { GONE = UINT8_MAX }; /* a kind, for spans that are to be dropped */

/* A B that may still be open. Links are 1 + a place in the stack, or 0. */
typedef struct {
    uint32_t span, outer_namesake;
} open_begin;

typedef struct {
    pfw_span_sorter *sorter;
    const pfw_query *query;
    pfw_span *spans;
    pfw_buf *notes;
    uint64_t untimed;
} pairer;

typedef struct {
    uint64_t met;
    const pfw_span *pair; /* NULL for a record alone */
} verdict;

static bool condition_holds(const pfw_condition *condition, const void *state)
{
    const verdict *v = state;
    if (v->pair && pfw_text_is(condition->path, "dur"))
        return pfw_condition_holds(condition, pfw_time_value(v->pair->end - v->pair->start));
    if (v->pair && pfw_text_is(condition->path, "te"))
        return pfw_condition_holds(condition, pfw_time_value(v->pair->end));
    return v->met >> condition->index & 1;
}

static void join_notes(pfw_buf *notes, pfw_span *begin, const pfw_span *end)
{
    uint32_t sizes[2], size;
    memcpy(&sizes[0], notes->data + begin->note, sizeof size);
    memcpy(&sizes[1], notes->data + end->note, sizeof size);
    size = sizes[0] + sizes[1];
    char *to = sizes[1] ? pfw_buf_room(notes, sizeof size + size) : NULL;
    if (!to)
        return;
    to = mempcpy(to, &size, sizeof size);
    to = mempcpy(to, notes->data + begin->note + sizeof size, sizes[0]);
    memcpy(to, notes->data + end->note + sizeof size, sizes[1]);
    begin->note = notes->size;
    notes->size += sizeof size + size;
}

/* The link to the innermost open B of a name; NULL if out of memory. */
static uint32_t *innermost_of(pfw_span_sorter *sorter, pfw_id name)
{
    size_t wanted = ((size_t)name + 1) * sizeof(uint32_t);
    if (sorter->innermost.size < wanted)
        pfw_buf_repeat(&sorter->innermost, 0, wanted - sorter->innermost.size);
    return sorter->innermost.failed ? NULL : &PFW_ITEMS(&sorter->innermost, uint32_t)[name];
}

/* An E ends the innermost open B of its name, or of any name if it has none. */
static void close_pair(pairer *p, pfw_span *end, uint32_t link)
{
    pfw_buf *stack = &p->sorter->open;
    open_begin *open = PFW_ITEMS(stack, open_begin);
    link = end->name ? link : (uint32_t)PFW_LENGTH(stack, open_begin);
    if (!link)
        return;
    pfw_span *begin = &p->spans[open[link - 1].span];
    PFW_ITEMS(&p->sorter->innermost, uint32_t)[begin->name] = open[link - 1].outer_namesake;
    verdict v = {(uint64_t)begin->end, begin};
    int64_t length;
    bool plausible = !__builtin_sub_overflow(end->start, begin->start, &length) &&
                     length <= PFW_LONGEST_DURATION * 1000;
    begin->end = end->start;
    begin->bytes = PFW_MAX(begin->bytes, end->bytes);
    begin->tag |= end->name == begin->name && end->cat == begin->cat ? end->tag : 0;
    begin->kind =
        plausible && pfw_query_decide(p->query, condition_holds, &v) ? PFW_SPAN_PAIR : GONE;
    p->untimed += !plausible;
    end->kind = GONE;
    if (p->notes->size && begin->kind != GONE)
        join_notes(p->notes, begin, end);
    while (stack->size &&
           p->spans[open[PFW_LENGTH(stack, open_begin) - 1].span].kind != PFW_SPAN_BEGIN)
        stack->size -= sizeof *open;
}

static bool pair_up(pairer *p, size_t count)
{
    pfw_buf *stack = &p->sorter->open;
    for (size_t i = 0; i < count; i++) {
        pfw_span *span = &p->spans[i];
        if (span->kind != PFW_SPAN_BEGIN && span->kind != PFW_SPAN_END)
            continue;
        uint32_t *innermost = innermost_of(p->sorter, span->name);
        if (!innermost || stack->failed)
            return false;
        if (span->kind == PFW_SPAN_END) {
            close_pair(p, span, *innermost);
            continue;
        }
        pfw_buf_add(stack, &(open_begin){(uint32_t)i, *innermost}, sizeof(open_begin));
        *innermost = (uint32_t)PFW_LENGTH(stack, open_begin);
    }
    for (size_t i = 0; i < PFW_LENGTH(stack, open_begin); i++)
        PFW_ITEMS(&p->sorter->innermost, uint32_t)
    [p->spans[PFW_ITEMS(stack, open_begin)[i].span].name] = 0;
    stack->size = 0;
    return !stack->failed && !p->notes->failed;
}

/* Returns how many spans are left. */
static size_t drop_leftovers(const pairer *p, size_t count, pfw_span_consumer *consumer)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        pfw_span span = p->spans[i];
        if (span.kind == PFW_SPAN_BEGIN || span.kind == PFW_SPAN_END) {
            consumer->totals.unmatched_begins += span.kind == PFW_SPAN_BEGIN;
            consumer->totals.unmatched_ends += span.kind == PFW_SPAN_END;
            if (!consumer->wants_all ||
                !pfw_query_decide(p->query, condition_holds, &(verdict){(uint64_t)span.end, NULL}))
                continue;
            span.end = span.start;
        }
        if (span.kind != GONE)
            p->spans[kept++] = span;
    }
    consumer->totals.untimed += p->untimed;
    return kept;
}

bool pfw_order_spans(pfw_span_sorter *sorter, pfw_span_consumer *consumer, const pfw_query *query,
                     pfw_buf *buffer, pfw_buf *notes)
{
    pfw_span *spans = PFW_ITEMS(buffer, pfw_span);
    size_t count = PFW_LENGTH(buffer, pfw_span);
    pfw_span *spare = (void *)pfw_buf_room(&sorter->spare, (count / 2 + 1) * sizeof *spans);
    if (!spare)
        return false;
    bool has_halves = false;
    for (size_t i = 0; i < count; i++) {
        spans[i].order = (uint32_t)i;
        has_halves |= spans[i].kind == PFW_SPAN_BEGIN || spans[i].kind == PFW_SPAN_END;
    }
    if (has_halves) {
        pairer p = {.sorter = sorter, .query = query, .spans = spans, .notes = notes};
        sort(spans, count, spare, true);
        if (!pair_up(&p, count))
            return false;
        count = drop_leftovers(&p, count, consumer);
        buffer->size = count * sizeof *spans;
    }
    sort(spans, count, spare, false);
    return true;
}

void pfw_span_sorter_free(pfw_span_sorter *sorter)
{
    pfw_buf_free(&sorter->spare);
    pfw_buf_free(&sorter->open);
    pfw_buf_free(&sorter->innermost);
}
