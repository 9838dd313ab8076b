/*
 * search.c - finds one span: the one under a pointer, or the next one in time.
 *
 * Spans of one lane that start together, as instants may, are *ties*. A span's `nth` is its place
 * among them in the whole timeline, so it means the same in a selection.
 */
#include <inttypes.h>

#include "ops/timeline/timeline.h"
#include "json/writer.h"

typedef struct {
    pfw_lane_item found; /* its count is 0 while there is none */
    int64_t time, end;
} search;

static pfw_walk_step keep_longest(void *state, const pfw_lane_item *item)
{
    search *s = state;
    if (s->found.count && item->longest <= s->found.longest)
        return PFW_PASS_ITEM;
    if (!item->level)
        s->found = *item;
    return PFW_OPEN_ITEM;
}

static pfw_walk_step keep_first_from(void *state, const pfw_lane_item *item)
{
    search *s = state;
    if (item->level || item->start < s->time)
        return PFW_OPEN_ITEM;
    s->found = *item;
    return PFW_END_WALK;
}

static pfw_walk_step keep_same(void *state, const pfw_lane_item *item)
{
    search *s = state;
    if (item->level || item->start != s->time || item->end != s->end)
        return PFW_OPEN_ITEM;
    s->found = *item;
    return PFW_END_WALK;
}

static pfw_walk_step keep_last(void *state, const pfw_lane_item *item)
{
    ((search *)state)->found = *item;
    return PFW_PASS_ITEM;
}

static pfw_lane_item pick(pfw_lane_reader *reader, const pfw_lane *lane, pfw_interval window,
                          bool is_exact)
{
    search s = {.time = window.start, .end = window.end};
    /* Neighbours that only touch the window are not meant. */
    int64_t inset = !is_exact && pfw_interval_length(window) > 1;
    pfw_lane_walk(reader, lane, (pfw_interval){window.start + inset, window.end - inset},
                  is_exact ? keep_same : keep_longest, &s);
    if (!s.found.count && inset)
        pfw_lane_walk(reader, lane, window, keep_longest, &s);
    return s.found;
}

/* Both take a span that starts just at that time too. */

static pfw_lane_item first_from(pfw_lane_reader *reader, const pfw_lane *lane, int64_t time)
{
    search s = {.time = time};
    pfw_lane_walk(reader, lane, (pfw_interval){time, INT64_MAX}, keep_first_from, &s);
    return s.found;
}

static pfw_lane_item last_until(pfw_lane_reader *reader, pfw_lane lane, int64_t time)
{
    while (lane.root.level) {
        search s = {0};
        pfw_lane_walk(reader, &lane, (pfw_interval){INT64_MIN, time}, keep_last, &s);
        lane.root = s.found;
    }
    return lane.root;
}

/* ---- Ties ---- */

typedef struct {
    int64_t start, end;
    uint32_t label, nth;
} tie;

typedef struct {
    int64_t start;
    pfw_buf *list;
} tie_search;

static pfw_walk_step keep_tie(void *state, const pfw_lane_item *item)
{
    const tie_search *s = state;
    if (!item->level && item->start == s->start)
        pfw_buf_add(s->list,
                    &(tie){item->start, item->end, item->label, (uint32_t)PFW_LENGTH(s->list, tie)},
                    sizeof(tie));
    return PFW_OPEN_ITEM;
}

static pfw_status read_ties(const pfw_timeline *t, uint32_t lane, int64_t start, pfw_buf *list,
                            pfw_error *err)
{
    pfw_lane_reader reader;
    pfw_lane_reader_init(&reader, t->fd);
    list->size = 0;
    pfw_lane_walk(&reader, &PFW_LANES(t)[lane], (pfw_interval){start, start}, keep_tie,
                  &(tie_search){start, list});
    pfw_lane_reader_free(&reader);
    return list->failed ? pfw_fail_memory(err) : pfw_check_lane_reader(t, &reader, err);
}

/* Of identical spans, a selection holds the first ones, in their order. */
static pfw_status list_ties(const pfw_timeline *t, uint32_t lane, int64_t start, pfw_buf *list,
                            pfw_error *err)
{
    PFW_TRY(read_ties(t, lane, start, list, err));
    if (t == t->all)
        return PFW_OK;
    pfw_buf whole = {0};
    pfw_status st = read_ties(t->all, lane, start, &whole, err);
    for (size_t i = 0, k = 0; i < PFW_LENGTH(&whole, tie) && k < PFW_LENGTH(list, tie); i++) {
        const tie *any = &PFW_ITEMS(&whole, tie)[i], *own = &PFW_ITEMS(list, tie)[k];
        if (any->end == own->end && any->label == own->label)
            PFW_ITEMS(list, tie)[k++].nth = any->nth;
    }
    pfw_buf_free(&whole);
    return st;
}

/* The nearest after or before a place, or NULL. */
static const tie *tie_beyond(const pfw_buf *list, int64_t nth, bool forwards)
{
    size_t count = PFW_LENGTH(list, tie);
    for (size_t i = 0; i < count; i++) {
        const tie *each = &PFW_ITEMS(list, tie)[forwards ? i : count - 1 - i];
        if (forwards ? each->nth > nth : each->nth < nth)
            return each;
    }
    return NULL;
}

/* The one at a place, if it ends as the item does, and else the first that does. */
static const tie *tie_like(const pfw_buf *list, const pfw_lane_item *item, int64_t nth)
{
    const tie *found = NULL;
    for (size_t i = 0; i < PFW_LENGTH(list, tie); i++) {
        const tie *each = &PFW_ITEMS(list, tie)[i];
        if (each->end == item->end && (!found || each->nth == nth))
            found = each;
    }
    return found;
}

/* ---- Answers ---- */

/* In the order of starts, and then of lanes. It passes the ties of the span that it starts from. */
static pfw_lane_item find_neighbour(const pfw_timeline *t, const pfw_timeline_request *r,
                                    pfw_lane_reader *reader, uint32_t *found_in)
{
    bool forwards = r->question == PFW_TELL_NEXT;
    int64_t time = PFW_MIN(PFW_MAX(pfw_after_origin(t, r->from), INT64_MIN + 1), INT64_MAX - 1);
    pfw_stop stop = {.flag = r->cancel};
    pfw_lane_item best = {0};
    for (uint32_t i = 0; i < PFW_LANE_COUNT(t) && !pfw_stopped(&stop); i++) {
        const pfw_lane *lane = &PFW_LANES(t)[i];
        if (lane->kind != PFW_LANE_OF_SPANS)
            continue;
        pfw_lane_item item = forwards ? first_from(reader, lane, time + (i <= *r->numbers))
                                      : last_until(reader, *lane, time - (i >= *r->numbers));
        if (item.count &&
            (!best.count || (forwards ? item.start < best.start : item.start >= best.start))) {
            best = item;
            *found_in = i;
        }
    }
    return best;
}

static const pfw_track *track_of(const pfw_timeline *all, uint32_t lane)
{
    size_t low = 0;
    for (size_t high = PFW_TRACK_COUNT(all); high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(PFW_TRACKS(all)[middle].first_lane <= lane ? &low : &high) = middle;
    }
    return &PFW_TRACKS(all)[low];
}

static void put_span(const pfw_timeline *t, const pfw_lane_item *span, uint32_t lane, pfw_buf *out)
{
    pfw_json_put_label(out, t, span->label);
    pfw_json_put_count(out, "lane", lane);
    pfw_json_put_time(out, "start", t, span->start);
    pfw_json_put_time(out, "end", t, span->end);
}

static pfw_status put_parents(const pfw_timeline *all, const pfw_track *track, uint32_t lane,
                              const pfw_lane_item *span, pfw_buf *out, pfw_error *err)
{
    pfw_lane_reader reader;
    pfw_lane_reader_init(&reader, all->fd);
    pfw_json_open(out, "parents", '[');
    pfw_span inner = {.start = span->start, .end = span->end};
    for (bool is_first = true; lane-- > track->first_lane;) {
        pfw_lane_item above = last_until(&reader, PFW_LANES(all)[lane], inner.start);
        pfw_span outer = {.start = above.start, .end = above.end};
        if (!above.count || !pfw_span_holds(&outer, &inner))
            continue;
        pfw_buf_string(out, is_first ? "{" : ",{");
        put_span(all, &above, lane, out);
        pfw_buf_char(out, '}');
        is_first = false;
        inner = outer;
    }
    pfw_buf_char(out, ']');
    pfw_lane_reader_free(&reader);
    return pfw_check_lane_reader(all, &reader, err);
}

/* Sets *found to one of `ties`, or to NULL, and *lane to its lane. */
static pfw_status find(const pfw_timeline *t, const pfw_timeline_request *r,
                       pfw_lane_reader *reader, pfw_buf *ties, uint32_t *lane, const tie **found,
                       pfw_error *err)
{
    bool is_pick = r->question <= PFW_TELL_SAME, forwards = r->question == PFW_TELL_NEXT;
    bool has_lane = *lane < PFW_LANE_COUNT(t) && PFW_LANES(t)[*lane].kind <= PFW_LANE_OF_MARKS;
    int64_t nth = r->count > 1 ? (int64_t)r->numbers[1] : -1;
    pfw_interval window = {pfw_after_origin(t, r->from), pfw_after_origin(t, r->to)};
    if (is_pick && !has_lane)
        return pfw_fail(err, PFW_EINVAL, "%" PRIu32 " is no lane of spans", *lane);
    if (!is_pick && has_lane && nth >= 0) {
        PFW_TRY(list_ties(t, *lane, window.start, ties, err));
        if ((*found = tie_beyond(ties, nth, forwards)))
            return PFW_OK;
    }
    pfw_lane_item item =
        is_pick ? pick(reader, &PFW_LANES(t)[*lane], window, r->question == PFW_TELL_SAME)
                : find_neighbour(t, r, reader, lane);
    if (pfw_stopped(&(pfw_stop){.flag = r->cancel}))
        return pfw_fail_canceled(err);
    if (!item.count)
        return PFW_OK;
    PFW_TRY(list_ties(t, *lane, item.start, ties, err));
    *found = is_pick ? tie_like(ties, &item, nth)
                     : tie_beyond(ties, forwards ? -1 : INT64_MAX, forwards);
    return PFW_OK;
}

static pfw_status put_answer(const pfw_timeline *t, const tie *found, uint32_t lane, pfw_buf *out,
                             pfw_error *err)
{
    if (!found) {
        pfw_buf_string(out, "null");
        return PFW_OK;
    }
    pfw_lane_item span = {.start = found->start, .end = found->end, .label = found->label};
    if (PFW_LANES(t)[lane].kind == PFW_LANE_OF_MARKS) {
        pfw_buf_printf(out, "[%" PRId64 ",%" PRId64 "]", pfw_since_origin(t, span.start),
                       pfw_since_origin(t, span.end));
        return PFW_OK;
    }
    const pfw_timeline *all = t->all;
    const pfw_track *track = track_of(all, lane);
    pfw_buf_char(out, '{');
    put_span(t, &span, lane, out);
    pfw_json_put_count(out, "nth", found->nth);
    pfw_json_put_count(out, "process", track->process);
    pfw_json_key(out, "track");
    pfw_json_string(out, pfw_timeline_text(all, track->title));
    pfw_json_key(out, "tid");
    pfw_buf_text(out, pfw_timeline_text(all, track->tid));
    pfw_buf_char(out, ',');
    pfw_buf_text(out, pfw_timeline_text(all, PFW_TIMELINE_PROCESSES(all)[track->process].ids));
    PFW_TRY(put_parents(all, track, lane, &span, out, err));
    pfw_buf_char(out, '}');
    return PFW_OK;
}

pfw_status pfw_tell_span(const pfw_timeline *t, const pfw_timeline_request *r,
                         pfw_lane_reader *reader, pfw_buf *out, pfw_error *err)
{
    if (r->count != 1 && r->count != 2)
        return pfw_fail(err, PFW_EINVAL, "name one lane");
    uint32_t lane = *r->numbers;
    pfw_buf ties = {0};
    const tie *found = NULL;
    pfw_status st = find(t, r, reader, &ties, &lane, &found, err);
    if (st == PFW_OK)
        st = put_answer(t, found, lane, out, err);
    pfw_buf_free(&ties);
    return st;
}
