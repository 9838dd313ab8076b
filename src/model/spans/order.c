/* order.c - pairs a thread's halves, and sorts its spans for nesting. */
#include <stdlib.h>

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

static void sort_few(pfw_span *spans, size_t count, bool by_record)
{
    for (size_t i = 1; i < count; i++) {
        if (!comes_before(&spans[i], &spans[i - 1], by_record))
            continue;
        pfw_span moving = spans[i];
        size_t at = i;
        do
            spans[at] = spans[at - 1];
        while (--at && comes_before(&moving, &spans[at - 1], by_record));
        spans[at] = moving;
    }
}

/* A merge sort that moves only what overlaps, since records are nearly in order. spare has
 * room for half of them. */
static void sort(pfw_span *spans, size_t count, pfw_span *spare, bool by_record, pfw_pager *pager)
{
    enum { FEW = 32 };
    if (count <= FEW) {
        for (size_t i = 0; pager && i < count; i++)
            pfw_pager_tick(pager);
        sort_few(spans, count, by_record);
        return;
    }
    size_t half = count / 2, first = 0;
    sort(spans, half, spare, by_record, pager);
    sort(spans + half, count - half, spare, by_record, pager);
    if (!comes_before(&spans[half], &spans[half - 1], by_record))
        return;
    for (size_t high = half - 1; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (comes_before(&spans[half], &spans[middle], by_record))
            high = middle;
        else
            first = middle + 1;
    }
    for (size_t i = first; i < half; i++, pfw_pager_tick(pager))
        spare[i - first] = spans[i];
    const pfw_span *left = spare, *left_end = spare + (half - first), *right = spans + half;
    for (pfw_span *to = spans + first; left < left_end; to++, pfw_pager_tick(pager))
        *to = right < spans + count && comes_before(right, left, by_record) ? *right++ : *left++;
}

/* ---- Pairing ---- */

/* Only halves of one scope close each other. A thread has two: its events, and its marks. */
typedef struct {
    pfw_id scope;
    uint32_t span;
} half;

/* A begin that may still be open. Links are 1 + a place in the stack, or 0. */
typedef struct {
    uint32_t span, outer_namesake;
} open_begin;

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

/* The link to the innermost open begin of a name; NULL if out of memory. */
static uint32_t *innermost_of(pfw_span_sorter *sorter, pfw_id name)
{
    return pfw_buf_reach(&sorter->innermost, ((size_t)name + 1) * sizeof(uint32_t))
               ? &PFW_ITEMS(&sorter->innermost, uint32_t)[name]
               : NULL;
}

/* Makes a begin a pair, which the query may then drop. */
static void end_at(const pfw_pairing *p, pfw_span *begin, int64_t end)
{
    uint64_t met = (uint64_t)begin->end;
    int64_t length;
    bool plausible =
        !__builtin_sub_overflow(end, begin->start, &length) && pfw_duration_is_plausible(length);
    begin->end = end;
    begin->kind =
        plausible && pfw_pair_matches(p->query, met, p->job, begin) ? PFW_SPAN_PAIR : PFW_SPAN_GONE;
    p->consumer->totals.untimed += !plausible;
}

static bool is_nameless(const pfw_pairing *p, const pfw_span *span)
{
    if (!span->name)
        return true;
    pfw_value name = pfw_dictionary_look_up(p->consumer->dictionary, span->name);
    return name.kind == PFW_STRING && name.size == 0;
}

/* An end closes the innermost open begin of its name, or of any name if it has none. */
static void close_pair(const pfw_pairing *p, pfw_span *end, uint32_t link)
{
    pfw_span *spans = PFW_ITEMS(p->spans, pfw_span);
    pfw_buf *stack = &p->sorter->open;
    open_begin *open = PFW_ITEMS(stack, open_begin);
    link = is_nameless(p, end) ? (uint32_t)PFW_LENGTH(stack, open_begin) : link;
    if (!link)
        return;
    pfw_span *begin = &spans[open[link - 1].span];
    PFW_ITEMS(&p->sorter->innermost, uint32_t)[begin->name] = open[link - 1].outer_namesake;
    begin->bytes = PFW_MAX(begin->bytes, end->bytes);
    begin->tag |= end->name == begin->name && end->cat == begin->cat ? end->tag : 0;
    end_at(p, begin, end->start);
    end->kind = PFW_SPAN_GONE;
    if (p->notes->size && begin->kind != PFW_SPAN_GONE)
        join_notes(p->notes, begin, end);
    while (stack->size &&
           spans[open[PFW_LENGTH(stack, open_begin) - 1].span].kind != PFW_SPAN_BEGIN)
        stack->size -= sizeof *open;
}

static bool pair_scope(pfw_pairing *p, const half *halves, size_t count)
{
    pfw_span *spans = PFW_ITEMS(p->spans, pfw_span);
    pfw_buf *stack = &p->sorter->open;
    for (size_t i = 0; i < count; i++) {
        pfw_pager_tick(p->consumer->pager);
        pfw_span *span = &spans[halves[i].span];
        uint32_t *innermost = innermost_of(p->sorter, span->name);
        if (!innermost || stack->failed)
            return false;
        if (span->kind == PFW_SPAN_END) {
            close_pair(p, span, *innermost);
            continue;
        }
        pfw_buf_add(stack, &(open_begin){halves[i].span, *innermost}, sizeof(open_begin));
        *innermost = (uint32_t)PFW_LENGTH(stack, open_begin);
    }
    uint32_t *innermost = PFW_ITEMS(&p->sorter->innermost, uint32_t);
    for (size_t i = 0; i < PFW_LENGTH(stack, open_begin); i++)
        innermost[spans[PFW_ITEMS(stack, open_begin)[i].span].name] = 0;
    p->has_unfinished |= stack->size > 0;
    stack->size = 0;
    return !stack->failed && !p->notes->failed;
}

static bool is_half(const pfw_span *span)
{
    return span->kind == PFW_SPAN_BEGIN || span->kind == PFW_SPAN_END;
}

static int by_scope(const void *a, const void *b)
{
    const half *x = a, *y = b;
    if (x->scope != y->scope)
        return x->scope < y->scope ? -1 : 1;
    return (x->span > y->span) - (x->span < y->span);
}

/* Lists the halves of spans that are in the order of time, scope by scope. */
static bool list_halves(const pfw_pairing *p)
{
    const pfw_span *spans = PFW_ITEMS(p->spans, pfw_span);
    const pfw_id *scopes = PFW_ITEMS(&p->sorter->scopes, pfw_id);
    pfw_buf *list = &p->sorter->halves;
    bool is_sorted = true;
    list->size = 0;
    for (uint32_t i = 0; i < PFW_LENGTH(p->spans, pfw_span); i++) {
        pfw_pager_tick(p->consumer->pager);
        if (!is_half(&spans[i]))
            continue;
        half found = {p->is_async ? scopes[spans[i].order] : spans[i].is_mark, i};
        is_sorted &= !found.scope;
        pfw_buf_add(list, &found, sizeof found);
    }
    if (!is_sorted && !list->failed)
        qsort(list->data, PFW_LENGTH(list, half), sizeof(half), by_scope);
    return !list->failed;
}

static bool read_scopes(const pfw_pairing *p)
{
    pfw_buf *scopes = &p->sorter->scopes;
    pfw_thread noted = {.notes = pfw_buf_view(p->notes)};
    scopes->size = 0;
    for (size_t i = 0; i < PFW_LENGTH(p->spans, pfw_span); i++) {
        pfw_pager_tick(p->consumer->pager);
        pfw_text note = pfw_span_note(&noted, &PFW_ITEMS(p->spans, pfw_span)[i]);
        pfw_buf_add(scopes, note.data + note.size, sizeof(pfw_id));
    }
    return !scopes->failed;
}

static bool sort_all(const pfw_pairing *p, bool by_record)
{
    size_t count = PFW_LENGTH(p->spans, pfw_span);
    pfw_span *spare = (void *)pfw_buf_room(&p->sorter->spare, (count / 2 + 1) * sizeof *spare);
    pfw_pager *pager = p->consumer->pager;
    if (spare)
        sort(PFW_ITEMS(p->spans, pfw_span), count, spare, by_record,
             pager && pager->is_on ? pager : NULL);
    return spare;
}

bool pfw_pair_halves(pfw_pairing *p)
{
    pfw_span *spans = PFW_ITEMS(p->spans, pfw_span);
    bool has_halves = false;
    for (size_t i = 0, count = PFW_LENGTH(p->spans, pfw_span); i < count; i++) {
        pfw_pager_tick(p->consumer->pager);
        spans[i].order = (uint32_t)i;
        has_halves |= is_half(&spans[i]);
    }
    if (!(p->has_halves = has_halves))
        return true;
    if ((p->is_async && !read_scopes(p)) || !sort_all(p, true) || !list_halves(p))
        return false;
    const half *halves = PFW_ITEMS(&p->sorter->halves, half);
    size_t count = PFW_LENGTH(&p->sorter->halves, half);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && halves[end].scope == halves[first].scope)
            end++;
        if (!pair_scope(p, halves + first, end - first))
            return false;
    }
    return true;
}

static void settle_leftovers(const pfw_pairing *p, int64_t last_time)
{
    pfw_span *spans = PFW_ITEMS(p->spans, pfw_span);
    size_t kept = 0;
    for (size_t i = 0; i < PFW_LENGTH(p->spans, pfw_span); i++) {
        pfw_pager_tick(p->consumer->pager);
        pfw_span span = spans[i];
        if (span.kind == PFW_SPAN_BEGIN) {
            p->consumer->totals.unmatched_begins++;
            span.is_unfinished = true;
            end_at(p, &span, PFW_MAX(last_time, span.start));
        } else if (span.kind == PFW_SPAN_END) {
            p->consumer->totals.unmatched_ends++;
            if (!p->consumer->wants_all ||
                !pfw_pair_matches(p->query, (uint64_t)span.end, NULL, NULL))
                continue;
            span.end = span.start;
        }
        if (span.kind != PFW_SPAN_GONE)
            spans[kept++] = span;
    }
    p->spans->size = kept * sizeof *spans;
}

bool pfw_order_spans(pfw_pairing *p, int64_t last_time)
{
    if (p->has_halves)
        settle_leftovers(p, last_time);
    return sort_all(p, false);
}

void pfw_span_sorter_free(pfw_span_sorter *sorter)
{
    pfw_buf_free(&sorter->spare);
    pfw_buf_free(&sorter->halves);
    pfw_buf_free(&sorter->scopes);
    pfw_buf_free(&sorter->open);
    pfw_buf_free(&sorter->innermost);
}
