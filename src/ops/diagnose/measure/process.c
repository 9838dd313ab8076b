/* process.c - adds a whole process to the profile, and its calls to the journal. */
#include <stdlib.h>

#include "ops/diagnose/measure/gather.h"

static int by_stretch(const void *a, const void *b)
{
    const pfw_interval *x = a, *y = b;
    return x->start != y->start ? (x->start > y->start) - (x->start < y->start)
                                : (x->end < y->end) - (x->end > y->end);
}

/* Sorts the stretches, and joins those that overlap. Returns their total length. */
static int64_t unite(pfw_buf *buffer)
{
    pfw_stretch *all = PFW_ITEMS(buffer, pfw_stretch);
    size_t count = PFW_LENGTH(buffer, pfw_stretch), last = 0;
    if (count == 0)
        return 0;
    qsort(all, count, sizeof *all, by_stretch);
    for (size_t i = 1; i < count; i++) {
        if (all[i].span.start < all[last].span.end)
            all[last].span.end = PFW_MAX(all[last].span.end, all[i].span.end);
        else
            all[++last] = all[i];
    }
    buffer->size = (last + 1) * sizeof *all;
    int64_t total = 0;
    for (size_t i = 0; i <= last; i++) {
        all[i].before = total;
        pfw_add_to(&total, pfw_interval_length(all[i].span));
    }
    return total;
}

/* How many stretches start by `time`, given that the first `known` do. */
static size_t started_by(const pfw_buf *buffer, size_t known, int64_t time)
{
    const pfw_stretch *all = PFW_ITEMS(buffer, pfw_stretch);
    size_t high = PFW_LENGTH(buffer, pfw_stretch);
    if (known == high || all[known].span.start > time)
        return known;
    while (known < high) {
        size_t middle = known + (high - known) / 2;
        if (all[middle].span.start <= time)
            known = middle + 1;
        else
            high = middle;
    }
    return known;
}

static int64_t computed_by(const pfw_buf *compute, size_t started, int64_t time)
{
    if (started == 0)
        return 0;
    const pfw_stretch *last = &PFW_ITEMS(compute, pfw_stretch)[started - 1];
    int64_t total = last->before;
    pfw_add_to(&total, pfw_interval_length(
                           (pfw_interval){last->span.start, PFW_MIN(last->span.end, time)}));
    return total;
}

/* How many of the process's compute stretches and phases have started. */
typedef struct {
    size_t compute, phases;
} progress;

static void place_in_time(const pfw_gatherer *g, progress *at, pfw_io_call *call)
{
    at->compute = started_by(&g->compute, at->compute, call->start);
    at->phases = started_by(&g->phases, at->phases, call->start);
    int64_t hidden = computed_by(&g->compute, at->compute, call->start);
    call->exposed_start = call->start - hidden;
    call->exposed_duration = call->duration;
    if (!(call->flags & PFW_CALL_AGGREGATE)) {
        int64_t end = call->start + call->duration;
        call->exposed_duration -=
            computed_by(&g->compute, started_by(&g->compute, at->compute, end), end) - hidden;
    }
    bool is_in_phase =
        at->phases && call->start < PFW_ITEMS(&g->phases, pfw_stretch)[at->phases - 1].span.end;
    call->phase = is_in_phase ? (uint32_t)at->phases : 0;
}

void pfw_note_read(const pfw_profile *p, pfw_file_figures *file, int64_t start,
                   const pfw_thread *reader, uint32_t number)
{
    if (start < file->first_read ||
        (start == file->first_read && file->first_reader < PFW_PROCESS_COUNT(p) &&
         pfw_process_order(reader, &PFW_PROCESSES(p)[file->first_reader].thread) < 0)) {
        file->first_read = start;
        file->first_reader = number;
    }
}

static void add_read(pfw_gatherer *g, pfw_file_figures *file, pfw_visit *visit,
                     pfw_gathered_call *c)
{
    pfw_profile *p = g->profile;
    int64_t fresh =
        pfw_ranges_add(&g->ranges, &visit->ranges, c->offset, c->offset + c->call.bytes);
    c->call.flags |= fresh < c->call.bytes - fresh ? PFW_CALL_REPEAT : 0;
    pfw_add_to(&file->placed, c->call.bytes);
    pfw_add_to(&file->distinct_by_process, fresh);
    pfw_note_read(p, file, c->call.start, &g->process.thread, (uint32_t)PFW_PROCESS_COUNT(p));
}

static void add_to_file(pfw_gatherer *g, pfw_gathered_call *c)
{
    pfw_io_call *call = &c->call;
    pfw_file_figures *file = &PFW_FILES(g->profile)[call->file];
    pfw_visit *visit = pfw_visit_of(g, call->file);
    int64_t bytes = PFW_MAX(call->bytes, 0);
    pfw_add_to(&file->usage.calls, call->count);
    pfw_add_to(&file->usage.time, call->duration);
    if (c->operation >= PFW_DOES_METADATA) {
        bool is_first_open =
            c->operation == PFW_DOES_OPEN && !visit->was_opened && call->count == 1;
        visit->was_opened |= c->operation == PFW_DOES_OPEN;
        if (call->file && !is_first_open &&
            (double)visit->opens >= g->profile->settings->limits.reopens)
            call->flags |= PFW_CALL_REOPENED;
        pfw_add_to(&file->usage.metadata_time, call->duration);
        file->is_mapped |= c->operation == PFW_DOES_MAP && call->file;
    }
    if (c->operation > PFW_DOES_WRITE)
        return;
    visit->moves_data = true;
    pfw_add_to(&visit->data_time, call->duration);
    file->has_unsized_calls |= call->bytes < 0;
    if (c->offset >= 0 && bytes)
        file->extent = PFW_MAX(file->extent, c->offset + bytes);
    if (c->operation == PFW_DOES_WRITE) {
        pfw_add_to(&visit->written, bytes);
        pfw_add_to(&visit->write_time, call->duration);
        return;
    }
    pfw_add_to(&file->usage.read, bytes);
    if (c->offset >= 0 && bytes)
        add_read(g, file, visit, c);
}

static void add_to_group(pfw_gatherer *g, const pfw_io_call *call, unsigned shift)
{
    pfw_call_group *group = &PFW_GROUPS(g->profile)[call->group];
    pfw_scope_figures *scope = &g->profile->scopes[group->scope];
    pfw_usage_add(&group->usage, call);
    scope->failures += call->flags & PFW_CALL_FAILED ? (uint64_t)call->count : 0;
    scope->unsized += group->kind <= PFW_DOES_WRITE && call->bytes < 0 ? (uint64_t)call->count : 0;
    scope->aggregates += (call->flags & PFW_CALL_AGGREGATE) != 0;
    scope->placed += (call->flags & PFW_CALL_PLACED) != 0;
    if (!(call->flags & PFW_CALL_UNTIMED))
        scope->first_start = PFW_MIN(scope->first_start, call->start);
    if (call->flags & (PFW_CALL_AGGREGATE | PFW_CALL_UNTIMED | PFW_CALL_TIME_ONLY))
        return;
    double time = (double)call->duration;
    pfw_moments_add(&group->times,
                    &(pfw_amount){true, call->duration, call->duration, call->duration}, 1);
    g->failed |= !pfw_sketch_add(&group->latency, shift, (pfw_bin){1, time, time});
}

static void add_to_spread(pfw_spread *spread, int64_t amount)
{
    spread->least = spread->processes++ ? PFW_MIN(spread->least, amount) : amount;
    spread->most = PFW_MAX(spread->most, amount);
    pfw_add_to(&spread->total, amount);
}

static void end_visit(pfw_gatherer *g, const pfw_visit *visit)
{
    pfw_file_figures *file = &PFW_FILES(g->profile)[visit->file];
    file->visit = 0;
    file->processes++;
    file->most_opens = PFW_MAX(file->most_opens, visit->opens);
    pfw_add_to(&file->usage.opens, visit->opens);
    pfw_add_to(&file->usage.written, visit->written);
    file->distinct +=
        pfw_ranges_add_all(&g->profile->ranges, &file->ranges, &g->ranges, visit->ranges);
    if (visit->moves_data)
        add_to_spread(&file->data_time, visit->data_time);
    if (visit->written) {
        add_to_spread(&file->writes, visit->written);
        add_to_spread(&file->write_time, visit->write_time);
    }
    pfw_pattern_figures *pattern =
        visit->file ? PFW_VALUE(g->profile->patterns.entries[file->pattern], pfw_pattern_figures)
                    : NULL;
    if (pattern && pattern->last_process != PFW_PROCESS_COUNT(g->profile) + 1) {
        pattern->last_process = (uint32_t)PFW_PROCESS_COUNT(g->profile) + 1;
        pattern->processes++;
    }
}

static void add_phases(pfw_gatherer *g)
{
    pfw_profile *p = g->profile;
    unite(&g->phases);
    for (size_t i = 0; i < PFW_LENGTH(&g->phases, pfw_stretch); i++) {
        if (i == PFW_PHASE_COUNT(p))
            pfw_buf_add(&p->phases, &(pfw_phase){.extent = PFW_NO_INTERVAL}, sizeof(pfw_phase));
        if ((g->failed |= p->phases.failed))
            return;
        pfw_interval span = PFW_ITEMS(&g->phases, pfw_stretch)[i].span;
        pfw_interval_widen(&PFW_PHASES(p)[i].extent, span);
        PFW_PHASES(p)[i].duration = PFW_MAX(PFW_PHASES(p)[i].duration, pfw_interval_length(span));
    }
}

static int by_start(const void *a, const void *b)
{
    const pfw_gathered_call *x = a, *y = b;
    if (x->call.start != y->call.start)
        return x->call.start < y->call.start ? -1 : 1;
    return (x->order > y->order) - (x->order < y->order);
}

pfw_status pfw_gather_process(pfw_gatherer *g, pfw_error *err)
{
    pfw_profile *p = g->profile;
    pfw_gathered_call *calls = PFW_ITEMS(&g->calls, pfw_gathered_call);
    size_t count = PFW_LENGTH(&g->calls, pfw_gathered_call), sorted = 1;
    while (sorted < count && calls[sorted - 1].call.start <= calls[sorted].call.start)
        sorted++;
    if (sorted < count)
        qsort(calls, count, sizeof *calls, by_start);
    g->process.has_compute = g->compute.size > 0;
    g->process.compute = unite(&g->compute);
    add_phases(g);

    progress at = {0};
    unsigned shift = pfw_sketch_shift(PFW_DEFAULT_ACCURACY);
    for (size_t i = 0; i < count && !g->failed; i++) {
        place_in_time(g, &at, &calls[i].call);
        add_to_file(g, &calls[i]);
        add_to_group(g, &calls[i].call, shift);
        PFW_TRY(pfw_journal_add(&p->journal, (uint32_t)PFW_PROCESS_COUNT(p), &calls[i].call, err));
    }
    for (size_t i = 0; i < PFW_LENGTH(&g->visits, pfw_visit); i++)
        end_visit(g, &PFW_ITEMS(&g->visits, pfw_visit)[i]);
    pfw_buf_add(&p->processes, &g->process, sizeof g->process);

    g->process = PFW_NEW_PROCESS;
    g->has_events = false;
    g->calls.size = g->visits.size = g->compute.size = g->phases.size = 0;
    pfw_range_pool_clear(&g->ranges);
    if (g->failed || g->ranges.nodes.failed || p->ranges.nodes.failed || p->processes.failed)
        return pfw_fail_memory(err);
    return pfw_journal_flush(&p->journal, err);
}
