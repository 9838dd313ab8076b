/* totals.c - what a timeline shows of the whole job: its overview, bandwidth, steps and phases. */
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "chunk/datum.h"
#include "ops/timeline/builder.h"
#include "json/writer.h"

static bool begin_spreader(pfw_spreader *s, pfw_interval job, size_t count, int64_t least_width)
{
    *s = (pfw_spreader){.start = job.start,
                        .width = (pfw_interval_length(job) / (int64_t)count / least_width + 1) *
                                 least_width,
                        .count = count,
                        .own = calloc(2 * count, sizeof(double))};
    s->rises = s->own ? s->own + count : NULL;
    return s->own;
}

bool pfw_begin_totals(pfw_timeline_builder *b, pfw_interval job)
{
    bool ok = true;
    for (size_t i = 0; i < PFW_COUNT(b->overview); i++)
        ok = ok && begin_spreader(&b->overview[i], job, PFW_OVERVIEW_BUCKETS, 1) &&
             begin_spreader(&b->taken[i], job, PFW_OVERVIEW_BUCKETS, 1) &&
             begin_spreader(&b->inferred[i], job, PFW_OVERVIEW_BUCKETS, 1);
    for (size_t i = 0; i < PFW_COUNT(b->moved); i++)
        ok = ok && begin_spreader(&b->moved[i], job, PFW_BANDWIDTH_BUCKETS, 1000);
    return ok;
}

void pfw_free_totals(pfw_timeline_builder *b)
{
    for (size_t i = 0; i < PFW_COUNT(b->overview); i++) {
        free(b->overview[i].own);
        free(b->taken[i].own);
        free(b->inferred[i].own);
    }
    for (size_t i = 0; i < PFW_COUNT(b->moved); i++)
        free(b->moved[i].own);
}

void pfw_spread_amount(pfw_spreader *s, pfw_interval span, double amount)
{
    if (!s->own)
        return;
    double from = (double)pfw_time_between(s->start, span.start) / (double)s->width;
    double to = (double)pfw_time_between(s->start, span.end) / (double)s->width;
    size_t first = (size_t)PFW_MIN(from, (double)s->count - 1),
           last = (size_t)PFW_MIN(to, (double)s->count - 1);
    if (first >= last) {
        s->own[first] += amount;
        return;
    }
    double each = amount / (to - from);
    s->own[first] += each * ((double)first + 1 - from);
    s->own[last] += each * (to - (double)last);
    if (first + 1 < last) {
        s->rises[first + 1] += each;
        s->rises[last] -= each;
    }
}

/* An inferred wait has no place in time, so it takes an even share of the parts that it came from.
 */
typedef struct {
    pfw_timeline_builder *b;
    double losses[PFW_BUDGET_PARTS]; /* the share of each part of the strip that goes to others */
    double gains[PFW_BUDGET_PARTS];  /* the share of all that which each part gets */
    int64_t reached;
} inference;

/* What `placed` leaves of the span is untraced. */
static void infer_in(inference *in, pfw_interval span, pfw_budget placed)
{
    placed.parts[PFW_SPENT_UNTRACED] =
        pfw_time_between(pfw_budget_total(&placed), pfw_time_between(span.start, span.end));
    double lost = 0;
    for (size_t i = 0; i < PFW_BUDGET_PARTS; i++) {
        double amount = in->losses[i] * (double)placed.parts[i];
        lost += amount;
        if (amount > 0)
            pfw_spread_amount(&in->b->taken[i], span, amount);
    }
    for (size_t i = 0; lost > 0 && i < PFW_BUDGET_PARTS; i++)
        if (in->gains[i] > 0)
            pfw_spread_amount(&in->b->inferred[i], span, lost * in->gains[i]);
    in->reached = span.end;
}

/* A node is taken whole if it lies in one bucket. */
static pfw_walk_step infer_in_item(void *state, const pfw_lane_item *item)
{
    inference *in = state;
    const pfw_spreader *s = in->b->overview;
    if (item->level && pfw_time_between(s->start, item->start) / s->width !=
                           pfw_time_between(s->start, item->end) / s->width)
        return PFW_OPEN_ITEM;
    pfw_budget placed = {0};
    infer_in(in, (pfw_interval){in->reached, item->start}, placed);
    if (item->level)
        placed = item->budget;
    else
        placed.parts[item->label] = item->busy;
    infer_in(in, (pfw_interval){item->start, item->end}, placed);
    return PFW_PASS_ITEM;
}

void pfw_spread_inferred(pfw_timeline_builder *b, const pfw_timeline_process *process,
                         pfw_interval life)
{
    const int64_t *placed = process->placed.parts, *budget = process->budget.parts;
    inference in = {.b = b, .reached = life.start};
    double lost = 0;
    for (size_t i = 0; i < PFW_BUDGET_PARTS; i++) {
        in.losses[i] = PFW_SHARE(pfw_time_between(budget[i], placed[i]), placed[i]);
        lost += (double)pfw_time_between(budget[i], placed[i]);
    }
    if (lost <= 0 || b->file.failure)
        return;
    for (size_t i = 0; i < PFW_BUDGET_PARTS; i++)
        in.gains[i] = (double)pfw_time_between(placed[i], budget[i]) / lost;
    pfw_lane_reader reader;
    pfw_lane_reader_init(&reader, b->file.fd);
    pfw_lane_walk(&reader, &PFW_LANES(b->timeline)[process->strip], life, infer_in_item, &in);
    infer_in(&in, (pfw_interval){in.reached, life.end}, (pfw_budget){0});
    b->file.failure = reader.failure;
    pfw_lane_reader_free(&reader);
}

/* Leaves each bucket's whole amount in `own`. */
static void settle(pfw_spreader *s)
{
    double through = 0, most = 0;
    for (size_t i = 0; i < s->count; i++) {
        through += s->rises[i];
        most = PFW_MAX(most, through);
        through =
            through > most * 1e-12 ? through : 0; /* rounding leaves a trace of what has ended */
        s->own[i] += through;
    }
}

/* Buckets are joined until they are few beside the transfers. Returns their width. */
static int64_t write_bandwidth(pfw_timeline_builder *b, pfw_spreader *s, uint32_t lane, int64_t end)
{
    enum { FEWEST_BUCKETS = 1 << 14, TRANSFERS_IN_A_BUCKET = 16 };
    size_t joined = 1;
    while (s->count / joined > PFW_MAX(b->transfers / TRANSFERS_IN_A_BUCKET, FEWEST_BUCKETS))
        joined *= 2;
    int64_t width = s->width * (int64_t)joined;
    pfw_lane_writer writer = {.file = &b->file, .kind = PFW_LANE_OF_VALUES};
    settle(s);
    pfw_interval run = {s->start, s->start};
    double rate = 0;
    for (size_t i = 0; i < s->count && run.end <= PFW_MIN(end, INT64_MAX - width);
         i += joined, run.end += width) {
        double bytes = 0;
        for (size_t k = i; k < i + joined; k++)
            bytes += s->own[k];
        if (i && bytes / (double)width * 1e9 != rate) {
            pfw_lane_add_value(&writer, run, rate);
            run.start = run.end;
        }
        rate = bytes / (double)width * 1e9;
    }
    pfw_lane_add_value(&writer, run, rate);
    PFW_LANES(b->timeline)[lane] = pfw_lane_finish(&writer);
    return width;
}

/* The ranks' Nth steps overlap, so a mark ends where the next begins. */
static void write_marks(pfw_timeline_builder *b, const pfw_buf *list, size_t item_size,
                        uint32_t lane)
{
    pfw_lane_writer writer = {.file = &b->file, .kind = PFW_LANE_OF_MARKS};
    int64_t reached = INT64_MIN;
    for (size_t at = 0; at < list->size; at += item_size) {
        pfw_interval mark, next = {INT64_MAX, INT64_MAX};
        memcpy(&mark, list->data + at, sizeof mark);
        if (at + item_size < list->size)
            memcpy(&next, list->data + at + item_size, sizeof next);
        mark.start = PFW_MAX(mark.start, reached);
        reached = mark.end = PFW_MAX(mark.start, PFW_MIN(mark.end, next.start));
        pfw_lane_add(&writer, mark, (uint32_t)(at / item_size + 1));
    }
    PFW_LANES(b->timeline)[lane] = pfw_lane_finish(&writer);
}

/* For each part, the mean number of processes that are in it, by bucket. */
static void put_parts(pfw_buf *out, const char *key, const pfw_spreader *parts)
{
    pfw_json_open(out, key, '[');
    for (const pfw_spreader *s = parts; s < parts + PFW_BUDGET_PARTS; s++) {
        pfw_buf_string(out, s > parts ? ",[" : "[");
        for (size_t i = 0; i < s->count; i++) {
            int64_t thousandths = (int64_t)(PFW_MAX(s->own[i], 0) / (double)s->width * 1000 + 0.5);
            pfw_buf_printf(out, "%s%" PRId64 "%s", i ? "," : "", thousandths,
                           thousandths ? "e-3" : "");
        }
        pfw_buf_char(out, ']');
    }
    pfw_buf_char(out, ']');
}

/* A part's `placed` and `inferred` times add up to the budgets. */
static void put_overview(pfw_timeline_builder *b, pfw_buf *out)
{
    for (size_t part = 0; part < PFW_BUDGET_PARTS; part++) {
        settle(&b->overview[part]);
        settle(&b->taken[part]);
        settle(&b->inferred[part]);
        for (size_t i = 0; i < PFW_OVERVIEW_BUCKETS; i++)
            b->overview[part].own[i] -= b->taken[part].own[i];
    }
    pfw_json_open(out, "overview", '{');
    pfw_json_put_time(out, "start", b->timeline, b->overview->start);
    pfw_json_put_count(out, "step", (uint64_t)b->overview->width);
    put_parts(out, "placed", b->overview);
    put_parts(out, "inferred", b->inferred);
    pfw_buf_char(out, '}');
}

void pfw_end_totals(pfw_timeline_builder *b, const pfw_profile *p, pfw_buf *out)
{
    static_assert(offsetof(pfw_step, extent) == 0 && offsetof(pfw_phase, extent) == 0,
                  "for write_marks");
    int64_t end = b->timeline->head.extent.end;
    write_bandwidth(b, &b->moved[0], PFW_READ_LANE, end);
    pfw_json_put_count(out, "bandwidth_step",
                       (uint64_t)write_bandwidth(b, &b->moved[1], PFW_WRITE_LANE, end));
    write_marks(b, &p->steps, sizeof(pfw_step), PFW_STEP_LANE);
    write_marks(b, &p->phases, sizeof(pfw_phase), PFW_PHASE_LANE);
    pfw_json_put_count(out, "transfers", b->transfers);
    pfw_json_put_count(out, "steps", PFW_STEP_COUNT(p));
    pfw_json_put_count(out, "phases", PFW_PHASE_COUNT(p));
    put_overview(b, out);
}
