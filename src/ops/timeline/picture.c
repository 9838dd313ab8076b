/*
 * picture.c - a window of time in so many columns.
 *
 * A picture is meant for a page on the same machine, so its numbers are as they lie in memory:
 *
 *   picture = for each lane a uint64_t size and that many bytes of bars or cells; then JSON
 *             with the labels that the bars of spans have, by number
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ops/timeline/timeline.h"

typedef struct {
    const pfw_timeline *timeline;
    pfw_interval window;
    double width; /* of a column */
    uint32_t columns;
    pfw_buf *out;
    pfw_lane_item merged; /* the bar under way; its count is 0 if there is none */
    double *cells;        /* for each column: times by part, or the members of value_sums */
} drawing;

/* A node is taken whole if it is no wider than a column, and lies in the window. */
static bool must_open(const drawing *d, const pfw_lane_item *item)
{
    return item->level && ((double)pfw_time_between(item->start, item->end) > d->width ||
                           item->start < d->window.start || item->end > d->window.end);
}

/* ---- Bars ---- */

static void end_bar(drawing *d)
{
    const pfw_lane_item *item = &d->merged;
    pfw_bar bar = {(double)pfw_since_origin(d->timeline, item->start),
                   (double)pfw_since_origin(d->timeline, item->end), (double)item->busy,
                   (uint32_t)PFW_MIN(item->count, UINT32_MAX), item->label};
    if (item->count)
        pfw_buf_add(d->out, &bar, sizeof bar);
    d->merged.count = 0;
}

static pfw_walk_step add_to_bars(void *state, const pfw_lane_item *item)
{
    drawing *d = state;
    pfw_lane_item *bar = &d->merged;
    if (must_open(d, item))
        return PFW_OPEN_ITEM;
    bool stands_alone = (double)item->longest > d->width;
    if (stands_alone || (double)pfw_time_between(bar->start, item->start) >= d->width)
        end_bar(d);
    if (!bar->count) {
        bar->start = item->start;
        bar->end = item->end;
        bar->busy = 0;
        bar->longest = -1;
    }
    bar->end = PFW_MAX(bar->end, item->end);
    bar->count += item->count;
    pfw_add_to(&bar->busy, item->busy);
    bar->label = item->longest > bar->longest ? item->label : bar->label;
    bar->longest = PFW_MAX(bar->longest, item->longest);
    if (stands_alone)
        end_bar(d);
    return PFW_PASS_ITEM;
}

/* ---- Cells ---- */

/* The columns that an item covers, from one place between them to another. */
typedef struct {
    double from, to;
    uint32_t first, last;
} column_range;

static column_range columns_of(const drawing *d, const pfw_lane_item *item)
{
    column_range r = {
        .from = (double)pfw_time_between(d->window.start, item->start) / d->width,
        .to = (double)pfw_time_between(d->window.start, PFW_MIN(item->end, d->window.end)) /
              d->width};
    r.first = PFW_MIN((uint32_t)r.from, d->columns - 1);
    r.last = PFW_MIN((uint32_t)r.to, d->columns - 1);
    r.last -= r.last > r.first && r.to == r.last;
    return r;
}

static double share_in(column_range r, uint32_t column)
{
    return PFW_MIN(r.to, column + 1.0) - PFW_MAX(r.from, (double)column);
}

static pfw_walk_step add_to_budget(void *state, const pfw_lane_item *item)
{
    drawing *d = state;
    if (must_open(d, item))
        return PFW_OPEN_ITEM;
    column_range r = columns_of(d, item);
    for (uint32_t column = r.first; column <= r.last; column++) {
        double *cell = d->cells + (size_t)column * PFW_BUDGET_PARTS, share = share_in(r, column);
        if (!item->level) {
            cell[item->label] += share;
            continue;
        }
        share = PFW_MAX(share, 0) / (double)PFW_MAX(item->end - item->start, 1);
        for (size_t i = 0; i < PFW_BUDGET_PARTS; i++)
            cell[i] += share * (double)item->budget.parts[i];
    }
    return PFW_PASS_ITEM;
}

/* Any time at all shows as 1. */
static void write_budget(const drawing *d)
{
    size_t size = d->columns * sizeof(pfw_budget_cell);
    uint8_t *to = (uint8_t *)pfw_buf_room(d->out, size);
    for (size_t i = 0; to && i < size; i++)
        to[i] = d->cells[i] > 0 ? (uint8_t)PFW_MIN(PFW_MAX(d->cells[i] * 255 + 0.5, 1), 255) : 0;
    d->out->size += to ? size : 0;
}

typedef struct {
    double items, share, total, least, most;
} value_sums;

static pfw_walk_step add_to_values(void *state, const pfw_lane_item *item)
{
    drawing *d = state;
    if (must_open(d, item))
        return PFW_OPEN_ITEM;
    if (item->end == d->window.start && item->start < item->end)
        return PFW_PASS_ITEM;
    column_range r = columns_of(d, item);
    double density = item->level ? PFW_SHARE(item->busy, item->end - item->start) : 1;
    for (uint32_t column = r.first; column <= r.last; column++) {
        value_sums *sums = (value_sums *)d->cells + column;
        double share = share_in(r, column) * density;
        sums->least = sums->items ? PFW_MIN(sums->least, item->least) : item->least;
        sums->most = sums->items++ ? PFW_MAX(sums->most, item->most) : item->most;
        sums->share += share;
        sums->total += share * item->mean;
    }
    return PFW_PASS_ITEM;
}

static void write_values(const drawing *d)
{
    for (const value_sums *s = (const value_sums *)d->cells;
         s < (const value_sums *)d->cells + d->columns; s++) {
        pfw_value_cell cell = {NAN, NAN, NAN};
        if (s->items)
            cell =
                (pfw_value_cell){s->share > 0 ? s->total / s->share : s->most, s->least, s->most};
        pfw_buf_add(d->out, &cell, sizeof cell);
    }
}

void pfw_draw_lane(const pfw_timeline *t, pfw_lane_reader *reader, uint32_t number,
                   pfw_interval window, uint32_t columns, pfw_buf *out)
{
    const pfw_lane *lane = &PFW_LANES(t)[number];
    drawing d = {.timeline = t,
                 .window = window,
                 .width = (double)PFW_MAX(pfw_interval_length(window), 1) / columns,
                 .columns = columns,
                 .out = out};
    if (lane->kind <= PFW_LANE_OF_MARKS) {
        pfw_lane_walk(reader, lane, window, add_to_bars, &d);
        end_bar(&d);
        return;
    }
    bool is_budget = lane->kind == PFW_LANE_OF_BUDGET;
    if (!(d.cells = calloc(columns,
                           is_budget ? PFW_BUDGET_PARTS * sizeof(double) : sizeof(value_sums)))) {
        out->failed = true;
        return;
    }
    pfw_lane_walk(reader, lane, window, is_budget ? add_to_budget : add_to_values, &d);
    (is_budget ? write_budget : write_values)(&d);
    free(d.cells);
}

static pfw_status check_request(const pfw_timeline *t, const pfw_timeline_request *r,
                                pfw_error *err)
{
    if (r->from >= r->to)
        return pfw_fail(err, PFW_EINVAL, "the window must end after it begins");
    if (!r->columns || r->columns > PFW_MOST_COLUMNS || r->count > PFW_MOST_CELLS / r->columns)
        return pfw_fail(err, PFW_EINVAL,
                        "a picture has 1 to %d columns, and at most %d of those in all its lanes",
                        PFW_MOST_COLUMNS, PFW_MOST_CELLS);
    for (size_t i = 0; i < r->count; i++)
        if (r->numbers[i] >= PFW_LANE_COUNT(t))
            return pfw_fail(err, PFW_EINVAL, "there is no lane %" PRIu32, r->numbers[i]);
    return PFW_OK;
}

static void add_labels(const pfw_timeline *t, const pfw_bar *bar, const pfw_bar *end,
                       bool *is_listed, pfw_buf *labels)
{
    for (; bar < end; bar++) {
        if (is_listed[bar->label])
            continue;
        is_listed[bar->label] = true;
        pfw_buf_printf(labels, "%s\"%" PRIu32 "\":{", labels->size ? "," : "", bar->label);
        pfw_json_put_label(labels, t, bar->label);
        pfw_buf_char(labels, '}');
    }
}

pfw_status pfw_tell_picture(const pfw_timeline *t, const pfw_timeline_request *r,
                            pfw_lane_reader *reader, pfw_buf *out, pfw_error *err)
{
    PFW_TRY(check_request(t, r, err));
    pfw_interval window = {pfw_after_origin(t, r->from), pfw_after_origin(t, r->to)};
    pfw_stop stop = {.flag = r->cancel};
    pfw_buf labels = {0};
    bool *is_listed = calloc(PFW_LABEL_COUNT(t->all) + 1, sizeof *is_listed);
    out->failed |= !is_listed;
    for (size_t i = 0; is_listed && i < r->count && !pfw_stopped(&stop); i++) {
        uint64_t size = 0;
        pfw_buf_add(out, &size, sizeof size);
        size_t start = out->size;
        pfw_draw_lane(t, reader, r->numbers[i], window, r->columns, out);
        if (out->failed)
            break;
        size = out->size - start;
        memcpy(out->data + start - sizeof size, &size, sizeof size);
        if (PFW_LANES(t)[r->numbers[i]].kind == PFW_LANE_OF_SPANS)
            add_labels(t, (const void *)(out->data + start), (const void *)(out->data + out->size),
                       is_listed, &labels);
    }
    pfw_buf_char(out, '{');
    pfw_buf_text(out, pfw_buf_view(&labels));
    pfw_buf_char(out, '}');
    out->failed |= labels.failed;
    pfw_buf_free(&labels);
    free(is_listed);
    return pfw_stopped(&stop) ? pfw_fail_canceled(err) : pfw_buf_check(out, err);
}
