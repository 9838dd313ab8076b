/* operation.c - pfw_write_timeline: one picture as JSON, for charts and scripts. */
#include <pfw/internal/operations.h>
#include <stdlib.h>

#include "base/options.h"
#include "chunk/datum.h"
#include "ops/diagnose/rules/findings.h"
#include "ops/timeline/timeline.h"
#include "output/writer.h"
#include "json/writer.h"

enum { DEFAULT_PROCESSES = 20, DEFAULT_COLUMNS = 600, MOST_LANES = 80 };

#define MEMBER(name) PFW_MEMBER(pfw_diagnosis_options, name)

const pfw_option pfw_options_of_timeline[] = {
    PFW_SETTING_OPTIONS,
    {.name = "top",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     MEMBER(top),
     .min = 1,
     .max = 200,
     .help = "of more processes than this, show the most unlike the others (default: 20)"},
    {.name = "buckets",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     MEMBER(buckets),
     .min = 1,
     .max = PFW_MOST_COLUMNS,
     .help = "the columns; spans that are shorter than one are merged (default: 600)"},
    {0},
};

typedef struct {
    const pfw_timeline *timeline;
    pfw_lane_reader reader;
    pfw_interval window;
    uint32_t columns;
    pfw_buf drawn, out;
} painter;

typedef struct {
    uint32_t process;
    double oddness;
} candidate;

static int by_oddness(const void *a, const void *b)
{
    const candidate *x = a, *y = b;
    return x->oddness != y->oddness ? (x->oddness < y->oddness ? 1 : -1)
                                    : (x->process > y->process) - (x->process < y->process);
}

static int by_place(const void *a, const void *b)
{
    const candidate *x = a, *y = b;
    return (x->process > y->process) - (x->process < y->process);
}

/* Lists those that live in the window, each with the distance of its budget from their mean. */
static void list_candidates(const painter *p, pfw_buf *list)
{
    const pfw_timeline_process *all = PFW_TIMELINE_PROCESSES(p->timeline);
    double totals[PFW_BUDGET_PARTS] = {0};
    for (uint32_t i = 0; i < PFW_TIMELINE_PROCESS_COUNT(p->timeline); i++) {
        if (all[i].is_monitor || all[i].life.end < p->window.start ||
            all[i].life.start > p->window.end)
            continue;
        pfw_buf_add(list, &(candidate){.process = i}, sizeof(candidate));
        for (size_t k = 0; k < PFW_BUDGET_PARTS; k++)
            totals[k] += (double)all[i].budget.parts[k];
    }
    size_t count = PFW_LENGTH(list, candidate);
    for (size_t i = 0; i < count * PFW_BUDGET_PARTS; i++) {
        candidate *c = &PFW_ITEMS(list, candidate)[i / PFW_BUDGET_PARTS];
        double distance = (double)all[c->process].budget.parts[i % PFW_BUDGET_PARTS] -
                          totals[i % PFW_BUDGET_PARTS] / (double)count;
        c->oddness += PFW_MAX(distance, -distance);
    }
}

static void put_seconds(pfw_buf *out, const char *key, double ns)
{
    pfw_json_put_real(out, key, ns / 1e9);
}

static void put_bars(painter *p, const pfw_track *track)
{
    pfw_json_open(&p->out, "bars", '[');
    for (uint32_t depth = 0, listed = 0; depth < track->lane_count; depth++) {
        p->drawn.size = 0;
        pfw_draw_lane(p->timeline, &p->reader, track->first_lane + depth, p->window, p->columns,
                      &p->drawn);
        for (size_t i = 0; i < PFW_LENGTH(&p->drawn, pfw_bar); i++) {
            const pfw_bar *bar = &PFW_ITEMS(&p->drawn, pfw_bar)[i];
            pfw_buf_string(&p->out, listed++ ? ",{" : "{");
            pfw_json_put_count(&p->out, "depth", depth);
            put_seconds(&p->out, "start_s", bar->start);
            put_seconds(&p->out, "end_s", bar->end);
            pfw_json_put_count(&p->out, "count", bar->count);
            put_seconds(&p->out, "busy_s", bar->busy);
            pfw_json_put_label(&p->out, p->timeline, bar->label);
            pfw_buf_char(&p->out, '}');
        }
    }
    pfw_buf_char(&p->out, ']');
}

/* For each part that the window has, its share of each column. */
static void put_strip(painter *p, const pfw_timeline_process *process)
{
    p->drawn.size = 0;
    pfw_draw_lane(p->timeline, &p->reader, process->strip, p->window, p->columns, &p->drawn);
    const pfw_budget_cell *cells = PFW_ITEMS(&p->drawn, pfw_budget_cell);
    size_t count = PFW_LENGTH(&p->drawn, pfw_budget_cell);
    pfw_json_open(&p->out, "strip", '{');
    for (size_t part = 0; part < PFW_BUDGET_PARTS; part++) {
        size_t first = 0;
        while (first < count && !cells[first].parts[part])
            first++;
        if (first == count)
            continue;
        pfw_json_open(&p->out, pfw_budget_keys[part], '[');
        for (size_t i = 0; i < count; i++)
            pfw_buf_printf(&p->out, "%s%de-3", i ? "," : "",
                           (cells[i].parts[part] * 1000 + 127) / 255);
        pfw_buf_char(&p->out, ']');
    }
    pfw_buf_char(&p->out, '}');
}

static void put_process(painter *p, const pfw_timeline_process *process, bool with_threads)
{
    const pfw_timeline *t = p->timeline;
    pfw_buf_text(&p->out, pfw_timeline_text(t, process->ids));
    pfw_json_key(&p->out, "title");
    pfw_json_string(&p->out, pfw_timeline_text(t, process->title));
    put_seconds(&p->out, "start_s", (double)pfw_since_origin(t, process->life.start));
    put_seconds(&p->out, "end_s", (double)pfw_since_origin(t, process->life.end));
    put_strip(p, process);
    pfw_json_open(&p->out, "threads", '[');
    for (uint32_t i = 0, listed = 0; with_threads && i < process->track_count; i++) {
        const pfw_track *track = &PFW_TRACKS(t)[process->first_track + i];
        if (track->kind == PFW_COUNTER_TRACK)
            continue;
        pfw_buf_string(&p->out, listed++ ? ",{" : "{");
        pfw_json_key(&p->out, "title");
        pfw_json_string(&p->out, pfw_timeline_text(t, track->title));
        put_bars(p, track);
        pfw_buf_char(&p->out, '}');
    }
    pfw_buf_char(&p->out, ']');
}

static size_t lanes_of(const pfw_timeline *t, const pfw_timeline_process *process)
{
    size_t lanes = 0;
    for (uint32_t i = process->first_track; i < process->first_track + process->track_count; i++)
        lanes += PFW_TRACKS(t)[i].kind == PFW_COUNTER_TRACK ? 0 : PFW_TRACKS(t)[i].lane_count;
    return lanes;
}

static void paint(painter *p, size_t most)
{
    const pfw_timeline *t = p->timeline;
    pfw_buf list = {0};
    list_candidates(p, &list);
    candidate *chosen = PFW_ITEMS(&list, candidate);
    size_t alive = PFW_LENGTH(&list, candidate), count = PFW_MIN(alive, most), lanes = 0;
    if (count < alive) {
        qsort(chosen, alive, sizeof *chosen, by_oddness);
        qsort(chosen, count, sizeof *chosen, by_place);
    }
    for (size_t i = 0; i < count; i++)
        lanes += lanes_of(t, &PFW_TIMELINE_PROCESSES(t)[chosen[i].process]);
    pfw_buf_char(&p->out, '{');
    put_seconds(&p->out, "from_s", (double)pfw_since_origin(t, p->window.start));
    put_seconds(&p->out, "to_s", (double)pfw_since_origin(t, p->window.end));
    pfw_json_put_count(&p->out, "buckets", p->columns);
    pfw_json_put_count(&p->out, "processes_left_out", alive - count);
    pfw_json_put_bool(&p->out, "has_threads", lanes <= MOST_LANES);
    pfw_json_key(&p->out, "health");
    pfw_buf_text(&p->out, pfw_timeline_text(t, t->head.health));
    pfw_json_open(&p->out, "processes", '[');
    for (size_t i = 0; i < count; i++) {
        pfw_buf_string(&p->out, i ? ",\n{" : "\n{");
        put_process(p, &PFW_TIMELINE_PROCESSES(t)[chosen[i].process], lanes <= MOST_LANES);
        pfw_buf_char(&p->out, '}');
    }
    pfw_buf_string(&p->out, "]}\n");
    p->out.failed |= list.failed || p->drawn.failed;
    pfw_buf_free(&list);
}

/* Takes `during` out of a filter. A bound that it leaves open stays as it is. */
static pfw_status take_window(pfw_filter *filter, pfw_interval *window, pfw_error *err)
{
    pfw_plan plan = {0};
    pfw_status st = pfw_plan_make(
        &plan, &(pfw_filter){.struct_size = sizeof *filter, .during = filter->during}, err);
    const pfw_text bounds[] = {plan.overlaps->min, plan.overlaps->max};
    for (size_t i = 0; st == PFW_OK && plan.overlap_count && i < PFW_COUNT(bounds); i++)
        if (bounds[i].size && !pfw_to_nanoseconds(pfw_text_value(PFW_NUMBER, bounds[i]),
                                                  i ? &window->end : &window->start))
            st = pfw_fail(err, PFW_EINVAL, "a time of `during` is too large");
    pfw_plan_free(&plan);
    filter->during = NULL;
    if (st == PFW_OK && filter->at)
        return pfw_fail(err, PFW_EINVAL,
                        "a timeline needs a stretch of time; give `during` in place of `at`");
    return st;
}

static pfw_status write_picture(const pfw_timeline *t, pfw_interval window,
                                const pfw_diagnosis_options *options, pfw_writer *writer,
                                pfw_error *err)
{
    painter p = {
        .timeline = t,
        .window = {window.start == INT64_MIN ? t->head.extent.start
                                             : pfw_after_origin(t, window.start),
                   window.end == INT64_MAX ? t->head.extent.end : pfw_after_origin(t, window.end)},
        .columns = options->buckets ? options->buckets : DEFAULT_COLUMNS};
    p.window.end = PFW_MAX(p.window.end, p.window.start + (p.window.start < INT64_MAX));
    pfw_lane_reader_init(&p.reader, t->fd);
    paint(&p, options->top ? options->top : DEFAULT_PROCESSES);
    pfw_status st = pfw_check_lane_reader(t, &p.reader, err);
    if (st == PFW_OK)
        pfw_write_buf(writer, &p.out);
    pfw_lane_reader_free(&p.reader);
    pfw_buf_free(&p.drawn);
    pfw_buf_free(&p.out);
    return st;
}

static pfw_status run(pfw_trace *trace, pfw_filter *filter, const pfw_diagnosis_options *options,
                      pfw_writer *writer, pfw_timeline **timeline, pfw_error *err)
{
    pfw_interval window = {INT64_MIN, INT64_MAX};
    PFW_TRY(take_window(filter, &window, err));
    PFW_TRY(pfw_trace_begin(trace, writer->output.path, err));
    PFW_TRY(pfw_writer_open(writer, trace, err));
    pfw_status st = pfw_timeline_open(trace, filter, options, timeline, err);
    if (!pfw_scan_completed(st))
        return st;
    PFW_TRY(write_picture(*timeline, window, options, writer, err));
    return pfw_writer_commit(writer, st, err);
}

pfw_status pfw_write_timeline(pfw_trace *trace, const pfw_filter *given,
                              const pfw_diagnosis_options *options, const pfw_output *output,
                              pfw_error *err)
{
    pfw_filter filter;
    PFW_TRY(pfw_options_read(&filter, sizeof filter, given, err));
    filter.struct_size = sizeof filter;
    pfw_writer writer = {0};
    pfw_timeline *timeline = NULL;
    pfw_status st = pfw_writer_init(&writer, output, (pfw_format[]){PFW_FORMAT_JSON, 0}, err);
    if (st == PFW_OK)
        st = run(trace, &filter, options, &writer, &timeline, err);
    pfw_timeline_free(timeline);
    pfw_writer_close(&writer);
    return st;
}
