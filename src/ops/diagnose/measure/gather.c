/* gather.c - turns each thread's spans into I/O calls. */
#include "ops/diagnose/measure/gather.h"

enum { MOST_PAGED_THREADS = 16 }; /* each paged list holds a descriptor */

typedef uint32_t group_table[PFW_SCOPES][PFW_SIZE_CLASSES]; /* 1 + the place of each, or 0 */

/* NULL if out of memory. */
static uint32_t *slot_of(pfw_gatherer *g, pfw_id id)
{
    return pfw_buf_reach(&g->by_id, ((size_t)id + 1) * sizeof(uint32_t))
               ? &PFW_ITEMS(&g->by_id, uint32_t)[id]
               : NULL;
}

static void add_file(pfw_gatherer *g, pfw_id id)
{
    pfw_profile *p = g->profile;
    pfw_value name = pfw_dictionary_look_up(&p->dictionary, id);
    char room[PFW_NUMBER_TEXT];
    pfw_file_figures file = {.name = pfw_value_text(name, room), .id = id, .first_read = INT64_MAX};
    if (!pfw_value_has_text(name))
        p->files.failed |= !(file.name = pfw_arena_copy(&p->patterns.arena, file.name)).data;
    size_t rule = pfw_scope_rule_of(p->settings, file.name);
    if (rule < p->used_scope_rules.size) {
        p->used_scope_rules.data[rule] = true;
        file.scope = PFW_ITEMS(&p->settings->scope_rules, pfw_scope_rule)[rule].scope;
    }
    p->files.failed |= !pfw_place_pattern(g, &file);
    pfw_buf_add(&p->files, &file, sizeof file);
}

bool pfw_place_file(pfw_gatherer *g, pfw_id name, uint32_t *place)
{
    pfw_profile *p = g->profile;
    uint32_t *slot = slot_of(g, name);
    if (slot && name && !*slot) {
        *slot = (uint32_t)PFW_FILE_COUNT(p);
        add_file(g, name);
    }
    *place = slot && name ? *slot : 0; /* the slot of no name is that of calls with none */
    return slot && !p->files.failed;
}

/* Sets call->file, and returns the process's visit to it; NULL if out of memory. */
static pfw_visit *visit_file(pfw_gatherer *g, pfw_id name, pfw_io_call *call)
{
    if (!pfw_place_file(g, name, &call->file))
        return NULL;
    pfw_file_figures *file = &PFW_FILES(g->profile)[call->file];
    if (!file->visit) {
        pfw_buf_add(&g->visits, &(pfw_visit){.file = call->file, .first_read = INT64_MAX},
                    sizeof(pfw_visit));
        file->visit = (uint32_t)PFW_LENGTH(&g->visits, pfw_visit);
    }
    return g->visits.failed ? NULL : pfw_visit_of(g, call->file);
}

/* A call's name leads to 1 + the place of its group_table. */
bool pfw_place_group(pfw_gatherer *g, pfw_id name, uint8_t kind, uint8_t scope, uint8_t size_class,
                     uint32_t *place)
{
    pfw_buf *groups = &g->profile->groups;
    uint32_t *slot = slot_of(g, name);
    if (slot && !*slot) {
        pfw_buf_repeat(&g->group_tables, 0, sizeof(group_table));
        *slot = (uint32_t)PFW_LENGTH(&g->group_tables, group_table);
    }
    if (!slot || g->group_tables.failed)
        return false;
    uint32_t *cell = &((group_table *)(void *)g->group_tables.data)[*slot - 1][scope][size_class];
    if (!*cell) {
        pfw_call_group group = {
            .name = name, .kind = kind, .scope = scope, .size_class = size_class};
        pfw_buf_add(groups, &group, sizeof group);
        *cell = (uint32_t)PFW_GROUP_COUNT(g->profile);
    }
    *place = *cell - 1;
    return !groups->failed;
}

static void add_to_thread(pfw_gatherer *g, const pfw_gathered_call *c, pfw_id name)
{
    pfw_thread_time *thread = pfw_current_thread(g);
    const pfw_file_figures *file = &PFW_FILES(g->profile)[c->call.file];
    pfw_add_to(&thread->io_time, c->call.duration);
    if (!pfw_has_own_time(&c->call) || file->scope == PFW_SYSTEM)
        return;
    if (c->operation <= PFW_DOES_OTHER_IO)
        pfw_interval_widen(&thread->at_work,
                           (pfw_interval){c->call.start, c->call.start + c->call.duration});
    if (g->has_peers && c->call.file && file->scope <= PFW_TEMPORARY)
        pfw_buf_add(&thread->calls, &(pfw_call_start){name, file->pattern, c->call.start},
                    sizeof(pfw_call_start));
}

static bool add_call(pfw_gatherer *g, const pfw_span *span, const pfw_note *note)
{
    pfw_gathered_call *c = (void *)pfw_buf_room(&g->calls, sizeof *c);
    if (!c)
        return false;
    bool is_aggregate = note->count >= 0;
    /* Member by member: zeroing the whole first takes longer than all the rest. */
    c->call.start = span->start;
    c->call.duration = is_aggregate ? note->time : span->end - span->start;
    c->call.bytes = span->bytes;
    c->call.count = is_aggregate ? note->count : 1;
    c->call.extent = is_aggregate ? note->extent : span->end - span->start;
    c->call.flags = (span->tag & PFW_TAG_STDIO ? PFW_CALL_STDIO : 0) |
                    (span->tag & PFW_TAG_FAILED ? PFW_CALL_FAILED : 0) |
                    (is_aggregate ? PFW_CALL_AGGREGATE : 0) |
                    (span->kind == PFW_SPAN_UNTIMED ? PFW_CALL_UNTIMED : 0);
    c->offset = note->offset;
    c->thread = (uint32_t)PFW_THREAD_COUNT(g) - 1;
    c->is_special = span->tag & PFW_TAG_SPECIAL;
    c->operation = span->tag & PFW_TAG_OPERATION;
    pfw_visit *visit = visit_file(g, note->text, &c->call);
    if (!visit)
        return false;
    g->calls.size += sizeof *c;
    g->process.instant_calls += span->kind == PFW_SPAN_OTHER && !is_aggregate;
    pfw_follow_position(g, visit, c);
    add_to_thread(g, c, span->name);
    visit->is_in_use |= c->operation > PFW_DOES_OPEN || c->operation < PFW_DOES_METADATA;
    visit->was_duplicated |=
        c->is_special && c->operation == PFW_DOES_METADATA && !(span->tag & PFW_TAG_LIBRARY);
    if (c->operation == PFW_DOES_OPEN && !(c->call.flags & PFW_CALL_FAILED))
        pfw_add_to(&visit->opens, c->call.count);
    int64_t each =
        is_aggregate && span->bytes > 0 ? span->bytes / PFW_MAX(note->count, 1) : span->bytes;
    return pfw_place_group(g, span->name, PFW_MIN(c->operation, (uint8_t)PFW_DOES_METADATA),
                           (uint8_t)PFW_FILES(g->profile)[c->call.file].scope,
                           pfw_size_class_of(each), &c->call.group);
}

void pfw_gather_time(pfw_gatherer *g, const pfw_span *span, pfw_interval part, pfw_id file)
{
    int64_t length = pfw_interval_length(part);
    pfw_gathered_call c = {.call = {.start = part.start,
                                    .duration = length,
                                    .extent = length,
                                    .flags = PFW_CALL_TIME_ONLY},
                           .offset = -1,
                           .thread = (uint32_t)PFW_THREAD_COUNT(g) - 1,
                           .operation = PFW_MIN(span->tag & PFW_TAG_OPERATION, PFW_DOES_METADATA)};
    g->failed |=
        !visit_file(g, file, &c.call) ||
        !pfw_place_group(g, span->name, c.operation,
                         (uint8_t)PFW_FILES(g->profile)[c.call.file].scope, 0, &c.call.group);
    if (g->failed)
        return;
    add_to_thread(g, &c, span->name);
    pfw_buf_add(&g->calls, &c, sizeof c);
    g->failed |= g->calls.failed;
}

static void add_other(pfw_gatherer *g, const pfw_span *span)
{
    pfw_interval time = {span->start, span->end};
    if (span->kind <= PFW_SPAN_COMPLETE && span->tag & PFW_TAG_COMPUTE)
        pfw_note_stretch(&g->compute, time);
    if (span->kind <= PFW_SPAN_COMPLETE && span->tag & PFW_TAG_PHASE)
        pfw_note_stretch(&g->phases, time);
    g->process.starts += (span->tag & PFW_TAG_START) != 0;
    g->process.ends += (span->tag & PFW_TAG_END) != 0;
    pfw_current_thread(g)->is_main |= (span->tag & PFW_TAG_START) != 0;
}

/* Finds a process in the job's model, by one of its threads. */
static void begin_process(pfw_gatherer *g, const pfw_thread *thread)
{
    const pfw_job_model *model = g->profile->model;
    int64_t rank;
    rank = pfw_value_as_integer(thread->rank, &rank) && rank >= 0 && rank <= INT32_MAX ? rank : -1;
    pfw_process_id_key(&g->key, thread->host, thread->pid);
    const pfw_job_process *found =
        pfw_job_find(model, pfw_buf_view(&g->key), rank, thread->spans[thread->count - 1].start);
    g->has_events = true;
    g->failed |= g->key.failed;
    g->process.thread =
        (pfw_thread){.host = thread->host, .pid = thread->pid, .rank = thread->rank};
    g->process.place = found ? (uint64_t)(found - PFW_JOB_PROCESSES(model)) : PFW_NO_PROCESS;
    g->process.rank = found && rank < 0 && found->rank <= INT32_MAX ? found->rank : rank;
    g->has_peers = PFW_JOB_PROCESS_COUNT(model) > 1 &&
                   pfw_model_of(g->profile, &g->process)->role == PFW_IS_RANK;
}

static void add_thread(pfw_gatherer *g, const pfw_thread *thread)
{
    pfw_thread_time time = {.is_main = pfw_value_order(thread->tid, thread->pid) == 0,
                            .at_work = PFW_NO_INTERVAL};
    if (PFW_THREAD_COUNT(g) < MOST_PAGED_THREADS)
        time.calls.pager = time.segments.pager = time.steps.pager = time.work.pager =
            time.collectives.pager = thread->pager;
    pfw_buf_add(&g->thread_times, &time, sizeof time);
    if ((g->failed |= g->thread_times.failed))
        return;
    g->threads += !thread->is_async;
    g->stream_call = NULL;
    g->last_call_end = INT64_MIN;
    bool has_others = false;
    for (PFW_EACH_SPAN(span, thread)) {
        if (g->failed)
            return;
        pfw_note note = pfw_read_note(thread, span);
        g->profile->events +=
            span->is_mark ? 0 : 1 + (span->kind == PFW_SPAN_PAIR && !span->is_unfinished);
        if (span->kind != PFW_SPAN_UNTIMED)
            pfw_interval_widen(&g->process.life,
                               (pfw_interval){span->start, span->end + note.extent});
        if ((span->tag & PFW_TAG_OPERATION) == PFW_DOES_NO_IO) {
            add_other(g, span);
            has_others |= span->end > span->start;
            continue;
        }
        has_others |= note.is_collective;
        g->process.mpi_io_calls += span->tag & PFW_TAG_LIBRARY && span->tag & PFW_TAG_SPECIAL;
        pfw_span issued = *span; /* an async call blocks no thread, so it has no time */
        issued.end = thread->is_async ? span->start : span->end;
        if (pfw_counts_as_call(g, thread, span, &note))
            g->failed |= !add_call(g, &issued, &note);
    }
    if (thread->is_async)
        return;
    pfw_gather_layers(g, thread);
    if (has_others) {
        pfw_gather_segments(g, thread);
        pfw_gather_steps(g, thread);
    }
}

static pfw_status take_thread(void *state, const pfw_thread *thread, pfw_error *err)
{
    pfw_gatherer *g = state;
    if (thread->count && !g->has_events)
        begin_process(g, thread);
    bool is_monitor =
        g->has_events && pfw_model_of(g->profile, &g->process)->role == PFW_IS_MONITOR;
    const pfw_watcher *watcher = g->profile->watcher;
    if (thread->count && watcher)
        watcher->take_thread(watcher->state, g->profile, &g->process, thread);
    if (thread->count && !is_monitor)
        add_thread(g, thread);
    if (g->failed || g->compute.failed || g->phases.failed)
        return pfw_fail_memory(err);
    if (!thread->ends_process || !g->has_events)
        return PFW_OK;
    g->has_events = false;
    if (!is_monitor)
        PFW_TRY(pfw_gather_process(g, err));
    return watcher ? watcher->end_process(watcher->state, err) : PFW_OK;
}

static pfw_status end_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    (void)err;
    pfw_input_figures *input = &((pfw_gatherer *)state)->profile->input;
    bool has_lost = false;
    for (pfw_damage_kind kind = 0; end->report && kind < PFW_DAMAGE_KINDS; kind++)
        has_lost |= end->report->damage.counts[kind] && pfw_damage_loses(kind);
    input->files++;
    input->cut_short += end->report && pfw_damage_ends_early(&end->report->damage);
    input->unreadable += end->error != NULL;
    input->damaged += has_lost;
    input->unknown_units += end->report && end->report->context.unit_overruled;
    input->colliding += end->report && end->report->context.collision_rows[PFW_FACT_FILE];
    return PFW_OK;
}

static void annotate(void *state, const pfw_span_source *source, pfw_span *span, pfw_buf *note)
{
    const pfw_profile *p = ((const pfw_gatherer *)state)->profile;
    pfw_write_note(p->settings, source, span, note);
    if (p->watcher && span->kind == PFW_SPAN_OTHER && !source->is_aggregate)
        p->watcher->annotate(source, note);
}

bool pfw_gatherer_start(pfw_gatherer *g, pfw_profile *p)
{
    *g = (pfw_gatherer){.profile = p, .process = PFW_NEW_PROCESS};
    g->calls.pager = g->visits.pager = g->compute.pager = p->files.pager = &p->pager;
    g->ranges.nodes.pager = p->ranges.nodes.pager = &p->pager;
    for (size_t i = 0; i <= PFW_SCOPES; i++)
        p->scopes[i].first_start = INT64_MAX;
    pfw_buf_add(&p->files, &(pfw_file_figures){0}, sizeof(pfw_file_figures));
    pfw_buf_repeat(&p->used_scope_rules, false,
                   PFW_LENGTH(&p->settings->scope_rules, pfw_scope_rule));
    return !p->files.failed && !p->used_scope_rules.failed;
}

void pfw_forget_threads(pfw_gatherer *g)
{
    for (size_t i = 0; i < PFW_THREAD_COUNT(g); i++) {
        pfw_thread_time *t = &PFW_THREAD_TIMES(g)[i];
        pfw_buf *lists[] = {&t->segments,    &t->holes, &t->steps,
                            &t->collectives, &t->work,  &t->calls};
        for (size_t k = 0; k < PFW_COUNT(lists); k++) {
            g->failed |= lists[k]->failed;
            pfw_buf_free(lists[k]);
        }
    }
    g->thread_times.size = 0;
}

void pfw_gatherer_free(pfw_gatherer *g)
{
    pfw_forget_threads(g);
    pfw_buf *buffers[] = {&g->by_id,        &g->group_tables, &g->key,       &g->children,
                          &g->thread_times, &g->calls,        &g->visits,    &g->compute,
                          &g->phases,       &g->ranges.nodes, &g->open_spans};
    for (size_t i = 0; i < PFW_COUNT(buffers); i++)
        pfw_buf_free(buffers[i]);
    for (size_t i = 0; i < PFW_GPU_LISTS; i++)
        pfw_buf_free(&g->gpu[i]);
    for (size_t i = 0; i < PFW_LISTS; i++)
        pfw_buf_free(&g->process.lists[i]);
}

pfw_status pfw_profile_gather(pfw_profile *p, pfw_trace *trace, pfw_error *err)
{
    pfw_gatherer g;
    pfw_span_consumer consumer = {.dictionary = &p->dictionary,
                                  .pager = &p->pager,
                                  .needs = PFW_NEEDS_OF_PATH | p->settings->compute.needs |
                                           p->settings->waits.needs | p->settings->steps.needs |
                                           p->settings->phases.needs,
                                  .wants_all = true,
                                  .wants_untimed = true,
                                  .wants_bytes = true,
                                  .wants_ranks = true,
                                  .joins_tracks = true,
                                  .annotate = annotate,
                                  .take_thread = take_thread,
                                  .end_file = end_file,
                                  .state = &g};
    pfw_status st = !pfw_gatherer_start(&g, p) ? pfw_fail_memory(err)
                                               : pfw_scan_spans(trace, &p->plan, &consumer, err);
    p->pager.is_on = false;
    p->input.left_out = consumer.totals;
    pfw_gatherer_free(&g);
    return st;
}
