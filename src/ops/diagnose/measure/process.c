/* process.c - adds a whole process to the profile, and its calls to the journal. */
#include "base/hash.h"
#include "ops/diagnose/measure/gather.h"

/* How many stretches of each of the process's sets have started. */
typedef struct {
    size_t compute, hidden, waits, phases;
} progress;

/* Moves a call to a clock that stands still within a set. An aggregate has no place on it. */
static pfw_interval outside(const pfw_buf *set, size_t *known, const pfw_io_call *call)
{
    if (!set->size || call->flags & PFW_CALL_AGGREGATE)
        return (pfw_interval){call->start, call->start + call->extent};
    int64_t start = call->start - pfw_covered_by(set, known, call->start),
            end = call->start + call->duration;
    size_t later = *known;
    return (pfw_interval){start, end - pfw_covered_by(set, &later, end)};
}

static void add_to_covers(pfw_gatherer *g, progress *at, const pfw_gathered_call *c)
{
    pfw_process_figures *process = &g->process;
    const pfw_io_call *call = &c->call;
    pfw_scope scope = PFW_FILES(g->profile)[call->file].scope;
    pfw_interval exposed = outside(&g->compute, &at->compute, call);
    int64_t length =
        call->flags & PFW_CALL_AGGREGATE ? call->duration : exposed.end - exposed.start;
    pfw_cover_call(&process->busy[scope], call, call->start, call->duration);
    pfw_cover_call(&process->busy[PFW_ALL_SCOPES], call, call->start, call->duration);
    pfw_cover_call(&process->exposed[scope], call, exposed.start, length);
    pfw_cover_call(&process->exposed[PFW_ALL_SCOPES], call, exposed.start, length);
    if (c->operation == PFW_DOES_READ)
        pfw_cover_call(&process->exposed_reads, call, exposed.start, length);
    if (c->operation <= PFW_DOES_WRITE)
        pfw_cover_call(&process->exposed_data, call, exposed.start, length);
}

/* The calls of the threads that do not lead. */
typedef struct {
    pfw_cover exposed;
    int64_t reading, writing;
} background;

static void place_in_time(pfw_gatherer *g, progress *at, background *others, pfw_gathered_call *c)
{
    pfw_io_call *call = &c->call;
    pfw_interval exposed = outside(&g->process.lists[PFW_HIDDEN_LIST], &at->hidden, call);
    call->exposed_start = exposed.start;
    call->exposed_duration =
        call->flags & PFW_CALL_AGGREGATE ? call->duration : exposed.end - exposed.start;
    call->phase =
        g->phases.size ? (uint32_t)pfw_stretch_at(&g->phases, &at->phases, call->start) : 0;
    pfw_thread_time *thread = &PFW_THREAD_TIMES(g)[c->thread];
    if (thread == g->leader)
        return;
    int64_t waited =
        !pfw_has_own_time(call)
            ? 0
            : call->duration -
                  pfw_interval_length(outside(&g->process.lists[PFW_WAIT_LIST], &at->waits, call));
    pfw_add_to(&thread->waited_io, waited);
    call->exposed_duration =
        g->process.own.leader_sign == PFW_LEADER_COMPUTES ? waited : call->exposed_duration;
    pfw_cover_call(&others->exposed, call, call->exposed_start, call->exposed_duration);
    pfw_add_to(c->operation == PFW_DOES_READ ? &others->reading : &others->writing,
               c->operation <= PFW_DOES_SYNC ? call->duration : 0);
}

static void total_background(pfw_gatherer *g, const background *others)
{
    pfw_own_time *own = &g->process.own;
    const pfw_buf *waits = &g->process.lists[PFW_WAIT_LIST];
    pfw_buf at_work = {0};
    for (const pfw_thread_time *t = PFW_THREAD_TIMES(g);
         t < PFW_THREAD_TIMES(g) + PFW_THREAD_COUNT(g); t++) {
        if (t == g->leader || t->at_work.start > t->at_work.end)
            continue;
        int64_t in_io = t->waited_io;
        for (size_t i = 0; i < PFW_LENGTH(&t->holes, pfw_segment); i++)
            pfw_add_to(&in_io,
                       pfw_covered_within(waits, PFW_ITEMS(&t->holes, pfw_segment)[i].span));
        own->threads.count++;
        pfw_add_to(&own->threads.in_io, in_io);
        pfw_add_to(&own->threads.at_work, PFW_MAX(in_io, pfw_covered_within(waits, t->at_work)));
        own->busiest_thread = PFW_MAX(own->busiest_thread, t->io_time);
        pfw_note_stretch(&at_work, t->at_work);
    }
    own->threads.at_once = pfw_first_overlap(&at_work);
    pfw_unite(&at_work);
    for (size_t i = 0; i < PFW_STRETCH_COUNT(&at_work); i++)
        pfw_add_to(&own->threads.covered,
                   pfw_covered_within(waits, PFW_STRETCHES(&at_work)[i].span));
    own->threads_io = others->exposed.length;
    own->threads_read = others->reading > others->writing;
    g->failed |= at_work.failed;
    pfw_buf_free(&at_work);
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
    if (c->operation == PFW_DOES_OPEN && c->is_special && call->file && !visit->is_in_use &&
        !visit->was_duplicated) {
        call->flags |= PFW_CALL_IN_VAIN;
        pfw_add_to(&file->usage.metadata_time, call->duration);
    } else if (c->operation >= PFW_DOES_METADATA) {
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
    pfw_add_to(&file->transfers[c->operation], call->count);
    pfw_own_time *own = &g->process.own;
    pfw_add_to(&own->seen_bytes, bytes);
    pfw_add_to(c->operation == PFW_DOES_READ ? &own->read : &own->written,
               file->scope == PFW_SYSTEM ? 0 : bytes);
    pfw_add_to(&visit->data_time, call->duration);
    file->has_unsized_calls |= call->bytes < 0;
    if (c->offset >= 0 && bytes)
        file->extent = PFW_MAX(file->extent, c->offset + bytes);
    if (c->operation == PFW_DOES_WRITE) {
        pfw_add_to(&own->writes, call->file && file->scope <= PFW_TEMPORARY ? call->count : 0);
        pfw_add_to(&visit->written, bytes);
        pfw_add_to(&visit->write_time, call->duration);
        return;
    }
    pfw_add_to(&file->usage.read, bytes);
    visit->first_read = bytes ? PFW_MIN(visit->first_read, call->start) : visit->first_read;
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
    bool is_data = visit->file && file->scope != PFW_SYSTEM;
    g->process.own.idle_dups += is_data && visit->was_duplicated && !visit->moves_data;
    if (is_data && visit->moves_data && pfw_model_of(g->profile, &g->process)->role == PFW_IS_STAGE)
        pfw_buf_add(
            &g->process.lists[PFW_FILE_LIST],
            &(pfw_stage_file){pfw_hash(file->name, 0), visit->first_read, visit->written > 0},
            sizeof(pfw_stage_file));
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
    pfw_pattern_figures *pattern = visit->file ? pfw_pattern_at(g->profile, file->pattern) : NULL;
    if (pattern && pattern->last_process != PFW_PROCESS_COUNT(g->profile) + 1) {
        pattern->last_process = (uint32_t)PFW_PROCESS_COUNT(g->profile) + 1;
        pattern->processes++;
    }
}

static void add_phases(pfw_gatherer *g)
{
    pfw_profile *p = g->profile;
    pfw_unite(&g->phases);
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

static const pfw_gathered_call *end_of_run(pfw_pager *pager, const pfw_gathered_call *call,
                                           const pfw_gathered_call *end)
{
    while (call < end && ++call < end && call[-1].call.start <= call->call.start)
        pfw_pager_tick(pager);
    return call;
}

/* Each thread's calls are sorted already, so this merges those runs. False if out of memory. */
static bool sort_calls(pfw_gatherer *g)
{
    size_t count = PFW_CALL_COUNT(g);
    pfw_buf spare = {.pager = g->calls.pager};
    for (bool is_sorted = false; !is_sorted && count;) {
        const pfw_gathered_call *a = PFW_CALLS(g), *end = a + count,
                                *middle = end_of_run(spare.pager, a, end);
        if ((is_sorted = middle == end) || !pfw_buf_room(&spare, g->calls.size))
            break;
        for (pfw_gathered_call *to = PFW_ITEMS(&spare, pfw_gathered_call); a < end;
             middle = end_of_run(spare.pager, a, end)) {
            const pfw_gathered_call *b = middle, *last = end_of_run(spare.pager, b, end);
            for (; a < middle || b < last; pfw_pager_tick(spare.pager))
                *to++ = b == last || (a < middle && a->call.start <= b->call.start) ? *a++ : *b++;
            a = last;
        }
        pfw_buf merged = spare;
        merged.size = g->calls.size;
        spare = g->calls;
        spare.size = 0;
        g->calls = merged;
    }
    bool ok = !spare.failed;
    pfw_buf_free(&spare);
    return ok;
}

static pfw_status add_calls(pfw_gatherer *g, pfw_error *err)
{
    pfw_profile *p = g->profile;
    progress at = {0};
    background others = {0};
    pfw_read_cpu_time(g);
    unsigned shift = pfw_sketch_shift(PFW_DEFAULT_ACCURACY);
    for (PFW_EACH_CALL(stored, g)) {
        pfw_gathered_call copy = *stored, *c = &copy; /* a write would dirty the page */
        if (g->failed)
            break;
        place_in_time(g, &at, &others, c);
        if (p->watcher && c->operation <= PFW_DOES_WRITE)
            p->watcher->transfer(p->watcher->state, &c->call, c->operation == PFW_DOES_WRITE);
        add_to_covers(g, &at, c);
        add_to_file(g, c);
        add_to_group(g, &c->call, shift);
        g->process.own.longest_call =
            PFW_MAX(g->process.own.longest_call, c->call.count == 1 ? c->call.exposed_duration : 0);
        PFW_TRY(pfw_journal_add(&p->journal, (uint32_t)PFW_PROCESS_COUNT(p), &c->call, err));
    }
    total_background(g, &others);
    return PFW_OK;
}

static void keep_lists(pfw_gatherer *g)
{
    pfw_buf *lists = g->process.lists;
    pfw_buf_text(&lists[PFW_STEP_LIST], pfw_buf_view(&g->leader->steps));
    for (size_t i = 0; i < PFW_LISTS; i++) {
        g->failed |= lists[i].failed;
        if (!lists[i].size || (i <= PFW_STEP_LIST && !g->process.own.has_children))
            pfw_buf_free(&lists[i]);
        if (lists[i].is_mapped) { /* it outlasts the process, and would keep a descriptor */
            pfw_buf copy = {0};
            pfw_buf_text(&copy, pfw_buf_view(&lists[i]));
            pfw_buf_free(&lists[i]);
            lists[i] = copy;
            g->failed |= copy.failed;
        }
    }
}

pfw_status pfw_gather_process(pfw_gatherer *g, pfw_error *err)
{
    pfw_profile *p = g->profile;
    if (!sort_calls(g))
        return pfw_fail_memory(err);
    g->process.has_compute = g->compute.size > 0;
    g->process.compute = pfw_unite(&g->compute);
    add_phases(g);
    pfw_gather_budget(g);
    PFW_TRY(add_calls(g, err));
    if (pfw_model_of(p, &g->process)->role == PFW_IS_WORKER)
        g->process.own.items = pfw_count_items(g, NULL);
    pfw_gather_series(g);
    for (size_t i = 0; i < PFW_LENGTH(&g->visits, pfw_visit); i++, pfw_pager_tick(&p->pager))
        end_visit(g, &PFW_ITEMS(&g->visits, pfw_visit)[i]);
    keep_lists(g);
    pfw_buf_add(&p->processes, &g->process, sizeof g->process);
    if (p->processes.failed)
        return pfw_fail_memory(err);

    g->process = PFW_NEW_PROCESS;
    pfw_forget_threads(g);
    pfw_buf *lists[] = {&g->calls, &g->visits, &g->compute, &g->phases};
    for (size_t i = 0; i < PFW_COUNT(lists); i++) {
        lists[i]->size = 0;
        if (lists[i]->is_mapped)
            pfw_buf_free(lists[i]);
    }
    for (size_t i = 0; i < PFW_GPU_LISTS; i++)
        g->gpu[i].size = 0;
    pfw_range_pool_clear(&g->ranges);
    if (g->failed || g->ranges.nodes.failed || p->ranges.nodes.failed)
        return pfw_fail_memory(err);
    return pfw_journal_flush(&p->journal, err);
}
