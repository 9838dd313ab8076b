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
        ok = ok && begin_spreader(&b->overview[i], job, PFW_OVERVIEW_BUCKETS, 1);
    for (size_t i = 0; i < PFW_COUNT(b->moved); i++)
        ok = ok && begin_spreader(&b->moved[i], job, PFW_BANDWIDTH_BUCKETS, 1000);
    return ok;
}

void pfw_free_totals(pfw_timeline_builder *b)
{
    for (size_t i = 0; i < PFW_COUNT(b->overview); i++)
        free(b->overview[i].own);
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
static void put_overview(pfw_timeline_builder *b, pfw_buf *out)
{
    pfw_json_open(out, "overview", '{');
    pfw_json_put_time(out, "start", b->timeline, b->overview->start);
    pfw_json_put_count(out, "step", (uint64_t)b->overview->width);
    pfw_json_open(out, "parts", '[');
    for (pfw_spreader *s = b->overview; s < b->overview + PFW_BUDGET_PARTS; s++) {
        settle(s);
        pfw_buf_string(out, s > b->overview ? ",[" : "[");
        for (size_t i = 0; i < s->count; i++)
            pfw_buf_printf(out, "%s%" PRId64 "e-3", i ? "," : "",
                           (int64_t)(s->own[i] / (double)s->width * 1000 + 0.5));
        pfw_buf_char(out, ']');
    }
    pfw_buf_string(out, "]}");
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
