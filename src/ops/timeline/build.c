/* build.c - makes a timeline by watching a diagnosis, so that both come from the same scans. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "chunk/datum.h"
#include "event/names.h"
#include "ops/timeline/builder.h"
#include "json/writer.h"

typedef struct {
    pfw_timeline_builder b;
    pfw_buf summary;
} build;

static void begin_job(pfw_timeline_builder *b, const pfw_profile *p)
{
    pfw_interval job = PFW_NO_INTERVAL;
    for (size_t i = 0; i < PFW_JOB_PROCESS_COUNT(p->model); i++) {
        const pfw_job_process *process = &PFW_JOB_PROCESSES(p->model)[i];
        if (process->role != PFW_IS_MONITOR && process->start <= process->end &&
            pfw_plan_has_process(&p->plan, process))
            pfw_interval_widen(&job, (pfw_interval){process->start, process->end});
    }
    b->timeline->head.origin = p->model->origin;
    b->job = job.start <= job.end ? job : (pfw_interval){p->model->origin, p->model->origin};
    b->failed |= !pfw_begin_totals(b, b->job);
}

static void begin_process(pfw_timeline_builder *b, const pfw_profile *p,
                          const pfw_process_figures *figures, const pfw_thread *thread)
{
    pfw_timeline *t = b->timeline;
    const pfw_job_process *model = pfw_model_of(p, figures);
    pfw_timeline_process *process = &b->process;
    *process = (pfw_timeline_process){.first_track = (uint32_t)PFW_TRACK_COUNT(t),
                                      .is_monitor = model->role == PFW_IS_MONITOR,
                                      .life = PFW_NO_INTERVAL};
    b->is_in_process = true;
    b->last_span_end = INT64_MIN;
    b->leads = model->role != PFW_IS_WORKER;
    pfw_buf_add(&b->places, &figures->place, sizeof figures->place);

    size_t start = t->texts.size;
    pfw_put_process_key(&t->texts, thread);
    process->key = pfw_texts_since(t, start);
    start = t->texts.size;
    if (figures->place != PFW_NO_PROCESS)
        pfw_describe_process(p->model, model, &t->texts);
    process->title = pfw_texts_since(t, start);
    pfw_buf_char(&t->texts, '{'); /* so that no comma comes first */
    start = t->texts.size;
    pfw_json_put_value(&t->texts, "host", pfw_host_name(thread->host));
    pfw_json_put_value(&t->texts, "pid", thread->pid);
    pfw_json_put_value(&t->texts, "rank",
                       figures->rank < 0 ? PFW_NO_VALUE : pfw_fixed_value(figures->rank, 0));
    process->ids = pfw_texts_since(t, start);
}

static void take_thread(void *state, const pfw_profile *p, const pfw_process_figures *figures,
                        const pfw_thread *thread)
{
    pfw_timeline_builder *b = state;
    if (!b->overview->count)
        begin_job(b, p);
    if (!b->is_in_process)
        begin_process(b, p, figures, thread);
    pfw_lay_out_thread(b, p, thread);
}

/* Untraced time is what the strip leaves of the process's life, so it need not be stored. */
static void end_segment(pfw_timeline_builder *b)
{
    if (b->spent.start >= b->spent.end)
        return;
    pfw_add_to(&b->process.placed.parts[b->spent_on], pfw_interval_length(b->spent));
    if (b->spent_on != PFW_SPENT_UNTRACED)
        pfw_lane_add(&b->strip, b->spent, b->spent_on);
    if (b->leads)
        pfw_spread_amount(&b->overview[b->spent_on], b->spent,
                          (double)pfw_interval_length(b->spent));
    b->spent = PFW_NO_INTERVAL;
}

static void spend(void *state, pfw_interval span, pfw_budget_part part)
{
    pfw_timeline_builder *b = state;
    if (part != b->spent_on || span.start != b->spent.end)
        end_segment(b);
    pfw_interval_widen(&b->spent, span);
    b->spent_on = part;
}

static void transfer(void *state, const pfw_io_call *call, bool writes)
{
    pfw_timeline_builder *b = state;
    if (call->bytes <= 0 || call->flags & PFW_CALL_UNTIMED)
        return;
    b->transfers++;
    pfw_spread_amount(&b->moved[writes], (pfw_interval){call->start, call->start + call->extent},
                      (double)call->bytes);
}

static pfw_status end_process(void *state, pfw_error *err)
{
    pfw_timeline_builder *b = state;
    pfw_timeline *t = b->timeline;
    end_segment(b);
    pfw_lay_out_counters(b);
    b->process.track_count = (uint32_t)PFW_TRACK_COUNT(t) - b->process.first_track;
    b->process.strip = (uint32_t)PFW_LANE_COUNT(t);
    pfw_end_lane(t, &b->strip);
    pfw_buf_add(&t->processes, &b->process, sizeof b->process);
    b->is_in_process = false;
    if (b->failed || b->places.failed || t->processes.failed || t->lanes.failed || t->texts.failed)
        return pfw_fail_memory(err);
    return b->file.failure ? pfw_timeline_seal(t, &b->file, err) : PFW_OK;
}

/* ---- The summary ---- */

/* `numbers` has 1 + the place in the timeline of each process of the model. */
static void put_owner(const pfw_job_model *job, uint64_t place, const uint32_t *numbers,
                      pfw_buf *out)
{
    const pfw_job_process *model = place == PFW_NO_PROCESS ? NULL : &PFW_JOB_PROCESSES(job)[place];
    uint32_t owner =
        model && model->role == PFW_IS_WORKER && model->owner != place ? numbers[model->owner] : 0;
    pfw_json_put_string(out, "role", pfw_process_role_names[model ? model->role : PFW_IS_RANK]);
    pfw_json_put_value(out, "owner", owner ? pfw_fixed_value(owner - 1, 0) : PFW_NO_VALUE);
    pfw_text command = model && model->name.data ? model->name
                       : model                   ? model->command
                                                 : (pfw_text){0};
    pfw_json_put_value(out, "command",
                       command.data ? pfw_text_value(PFW_STRING, command) : PFW_NO_VALUE);
}

static void put_budget(pfw_buf *out, const char *key, const pfw_budget *budget)
{
    pfw_json_open(out, key, '[');
    for (size_t i = 0; i < PFW_BUDGET_PARTS; i++)
        pfw_buf_printf(out, "%s%" PRId64, i ? "," : "", budget->parts[i]);
    pfw_buf_char(out, ']');
}

static void put_process(const pfw_timeline *t, const pfw_timeline_process *process, pfw_buf *out)
{
    pfw_buf_text(out, pfw_timeline_text(t, process->ids));
    pfw_json_key(out, "title");
    pfw_json_string(out, pfw_timeline_text(t, process->title));
    pfw_json_put_time(out, "start", t, process->life.start);
    pfw_json_put_time(out, "end", t, process->life.end);
    pfw_json_put_count(out, "strip", process->strip);
    pfw_json_put_count(
        out, "lanes",
        process->track_count ? process->strip - PFW_TRACKS(t)[process->first_track].first_lane : 0);
    put_budget(out, "budget", &process->budget);
    put_budget(out, "placed", &process->placed);
}

static void put_processes(pfw_timeline_builder *b, const pfw_profile *p, pfw_buf *out)
{
    const pfw_timeline *t = b->timeline;
    const uint64_t *places = PFW_ITEMS(&b->places, uint64_t);
    size_t count = PFW_TIMELINE_PROCESS_COUNT(t);
    uint32_t *numbers = calloc(PFW_JOB_PROCESS_COUNT(p->model) + 1, sizeof *numbers); /* from 1 */
    out->failed |= !numbers;
    if (!numbers)
        return;
    for (size_t i = 0; i < count; i++)
        if (places[i] != PFW_NO_PROCESS)
            numbers[places[i]] = (uint32_t)i + 1;
    pfw_json_open(out, "processes", '[');
    for (size_t i = 0; i < count; i++) {
        pfw_buf_string(out, i ? ",{" : "{");
        put_process(t, &PFW_TIMELINE_PROCESSES(t)[i], out);
        put_owner(p->model, places[i], numbers, out);
        pfw_buf_char(out, '}');
    }
    pfw_buf_char(out, ']');
    free(numbers);
}

static void finish(void *state, const pfw_profile *p, pfw_text health)
{
    build *whole = state;
    pfw_timeline_builder *b = &whole->b;
    pfw_timeline *t = b->timeline;
    pfw_buf *out = &whole->summary;
    if (!b->overview->count)
        begin_job(b, p);
    if (b->failed)
        return;
    pfw_sectors_flush(&b->file);
    pfw_interval *extent = &t->head.extent, others = *extent = PFW_NO_INTERVAL;
    for (size_t i = 0, measured = 0; i < PFW_TIMELINE_PROCESS_COUNT(t); i++) {
        pfw_timeline_process *process = &PFW_TIMELINE_PROCESSES(t)[i];
        if (!process->is_monitor) {
            const pfw_process_figures *figures = &PFW_PROCESSES(p)[measured++];
            process->budget = figures->own.budget;
            pfw_interval_widen(&process->life, figures->life);
            if (pfw_model_of(p, figures)->role != PFW_IS_WORKER)
                pfw_spread_inferred(b, process, figures->life);
        }
        pfw_interval_widen(process->is_monitor ? &others : extent, process->life);
        if (process->life.start > process->life.end)
            process->life = (pfw_interval){t->head.origin, t->head.origin};
    }
    *extent = extent->start <= extent->end ? *extent : others;
    *extent =
        extent->start <= extent->end ? *extent : (pfw_interval){t->head.origin, t->head.origin};
    t->head.health = pfw_store_text(t, health);
    pfw_buf_char(out, '{');
    pfw_json_key(out, "origin"); /* a string, since a page's numbers have too few digits */
    pfw_buf_printf(out, "\"%" PRId64 "\"", t->head.origin);
    pfw_json_put_time(out, "start", t, extent->start);
    pfw_json_put_time(out, "end", t, extent->end);
    pfw_json_put_count(out, "spans", b->spans);
    pfw_json_put_count(out, "too_deep", b->too_deep);
    pfw_end_totals(b, p, out);
    pfw_json_put_count(out, "pyramid_bytes", b->file.node_bytes);
    put_processes(b, p, out);
    pfw_json_key(out, "diagnosis");
}

static int add_to_summary(void *summary, const char *data, size_t size)
{
    pfw_buf_add(summary, data, size);
    return ((pfw_buf *)summary)->failed ? ENOMEM : 0;
}

pfw_status pfw_timeline_build(pfw_timeline *t, pfw_sector_writer *file, pfw_trace *trace,
                              const pfw_filter *filter, const pfw_diagnosis_options *options,
                              pfw_error *err)
{
    build whole = {.b = {.timeline = t, .file.fd = t->fd, .spent = PFW_NO_INTERVAL}};
    pfw_timeline_builder *b = &whole.b;
    b->strip = (pfw_lane_writer){.file = &b->file, .kind = PFW_LANE_OF_BUDGET};
    pfw_buf_repeat(&t->lanes, 0, PFW_JOB_LANES * sizeof(pfw_lane));
    pfw_watcher watcher = {pfw_note_counter, take_thread, spend, transfer,
                           end_process,      finish,      &whole};
    pfw_output output = {.struct_size = sizeof output,
                         .format = PFW_FORMAT_JSON,
                         .write = add_to_summary,
                         .user = &whole.summary};
    pfw_status st = t->lanes.failed
                        ? pfw_fail_memory(err)
                        : pfw_diagnose_watched(trace, filter, options, &watcher, &output, err);
    pfw_buf_char(&whole.summary, '}');
    t->head.summary = pfw_store_text(t, pfw_buf_view(&whole.summary));
    t->texts.failed |= b->failed || whole.summary.failed;
    pfw_lane_finish(&b->strip);
    *file = b->file;
    pfw_free_totals(b);
    pfw_free_counters(b);
    pfw_map_free(&b->labels);
    pfw_buf *buffers[] = {&b->depths, &b->holders, &b->key, &b->places, &whole.summary};
    for (size_t i = 0; i < PFW_COUNT(buffers); i++)
        pfw_buf_free(buffers[i]);
    return st;
}
