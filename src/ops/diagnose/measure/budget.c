/*
 * budget.c - splits the life of a process's leading thread, with nothing left over.
 *
 * At each instant the first of these has the time: a kernel that computes on the GPU; the thread's
 * own I/O call; a transfer that the tracer missed; its wait for input; the GPU's communication and
 * copies; its other spans; another thread's compute.
 */
#include <stdlib.h>

#include "ops/diagnose/measure/gather.h"

/* A parent that goes on this soon after a child's end was waiting for it. */
#define PROMPT_SHARE 0.1
#define PROMPT_TIME INT64_C(250000000)

typedef struct {
    pfw_gatherer *g;
    pfw_buf base, spare; /* of pfw_segment: all but the thread's calls */
    size_t next;         /* in `base` */
    int64_t now;
    pfw_buf lives, ends; /* of its children: a set, and an instant for each end */
    pfw_buf steps;       /* of pfw_step */
    size_t step;
    bool has_helpers; /* else nobody asks when it waits */
} splitter;

/* The main thread, unless it leaves the computing to another. */
static pfw_thread_time *choose_leader(const pfw_gatherer *g)
{
    pfw_thread_time *all = PFW_THREAD_TIMES(g), *main_thread = NULL, *busiest = all, *longest = all;
    for (pfw_thread_time *t = all; t < all + PFW_THREAD_COUNT(g); t++) {
        main_thread = !main_thread && t->is_main ? t : main_thread;
        busiest = t->annotated > busiest->annotated ? t : busiest;
        longest = t->io_time > longest->io_time ? t : longest;
    }
    if (busiest->annotated && !(main_thread && main_thread->annotated))
        return busiest;
    return main_thread ? main_thread : longest;
}

/* Lays one segment over the base. They come in the order of time, and end with `at` at its end. */
static void lay_over(splitter *s, size_t *at, pfw_segment top)
{
    pfw_pager_tick(s->base.pager);
    for (pfw_segment *below = PFW_ITEMS(&s->base, pfw_segment);
         *at < PFW_LENGTH(&s->base, pfw_segment); ++*at) {
        pfw_segment before = below[*at];
        before.span.end = PFW_MIN(before.span.end, top.span.start);
        if (before.span.start < before.span.end)
            pfw_buf_add(&s->spare, &before, sizeof before);
        if (below[*at].span.end > top.span.end) {
            below[*at].span.start = PFW_MAX(below[*at].span.start, top.span.end);
            break;
        }
    }
    if (top.span.start < top.span.end)
        pfw_buf_add(&s->spare, &top, sizeof top);
}

static void end_layer(splitter *s, size_t at)
{
    lay_over(s, &at, (pfw_segment){.span = {INT64_MAX, INT64_MAX}});
    pfw_buf laid = s->spare;
    s->spare = s->base;
    s->spare.size = 0;
    s->base = laid;
}

static void lay_set(splitter *s, const pfw_buf *set, pfw_budget_part part)
{
    size_t at = 0;
    for (size_t i = 0; i < PFW_STRETCH_COUNT(set); i++)
        lay_over(s, &at, (pfw_segment){PFW_STRETCHES(set)[i].span, part});
    if (set->size)
        end_layer(s, at);
}

/* Only those of one part, unless that is PFW_BUDGET_PARTS. */
static void lay_segments(splitter *s, const pfw_buf *list, pfw_budget_part only)
{
    size_t at = 0;
    for (size_t i = 0; i < PFW_LENGTH(list, pfw_segment); i++)
        if (only == PFW_BUDGET_PARTS || PFW_ITEMS(list, pfw_segment)[i].part == only)
            lay_over(s, &at, PFW_ITEMS(list, pfw_segment)[i]);
    if (list->size)
        end_layer(s, at);
}

static int by_start(const void *a, const void *b)
{
    const pfw_interval *x = a, *y = b;
    return (x->start > y->start) - (x->start < y->start);
}

static void measure_gpu(pfw_gatherer *g)
{
    pfw_buf all = {0};
    int64_t busy[PFW_GPU_LISTS];
    for (size_t i = 0; i < PFW_GPU_LISTS; i++) {
        pfw_unite(&g->gpu[i]);
        pfw_buf_text(&all, pfw_buf_view(&g->gpu[i]));
        busy[i] = pfw_unite(&all);
        g->failed |= g->gpu[i].failed || all.failed;
    }
    if (all.size)
        g->process.own.gpu = (pfw_gpu_time){
            pfw_time_between(PFW_STRETCHES(&all)->span.start,
                             PFW_STRETCHES(&all)[PFW_STRETCH_COUNT(&all) - 1].span.end),
            busy[0], busy[1] - busy[0], busy[2] - busy[1]};
    pfw_buf_free(&all);
}

static void lay_base(splitter *s)
{
    pfw_gatherer *g = s->g;
    pfw_buf *holes = &g->leader->holes;
    if (holes->size)
        qsort(holes->data, PFW_LENGTH(holes, pfw_segment), sizeof(pfw_segment), by_start);
    measure_gpu(g);
    lay_set(s, &g->compute, PFW_SPENT_COMPUTE);
    lay_segments(s, &g->leader->segments, PFW_BUDGET_PARTS);
    lay_set(s, &g->gpu[PFW_GPU_COPIES], PFW_SPENT_COPIES);
    lay_set(s, &g->gpu[PFW_GPU_COMMUNICATION], PFW_SPENT_RANK_WAIT);
    if (g->process.own.gpu.window)
        lay_segments(s, &g->leader->segments, PFW_SPENT_INPUT_WAIT);
    lay_segments(s, holes, PFW_BUDGET_PARTS);
    lay_set(s, &g->gpu[PFW_GPU_KERNELS], PFW_SPENT_COMPUTE);
}

/* The first child and the next sibling of each process of the model. */
static const uint32_t *family_tree(pfw_gatherer *g)
{
    const pfw_job_model *model = g->profile->model;
    uint32_t count = (uint32_t)PFW_JOB_PROCESS_COUNT(model);
    if (!g->children.size) {
        pfw_buf_repeat(&g->children, (char)0xff, (2 * (size_t)count + 1) * sizeof count);
        for (uint32_t i = 0, *links = PFW_ITEMS(&g->children, uint32_t);
             i < count && !g->children.failed; i++) {
            const pfw_job_process *child = &PFW_JOB_PROCESSES(model)[i];
            uint32_t parent = child->parent != PFW_NO_PROCESS ? child->parent : child->owner;
            if (parent == i || child->is_track || child->role == PFW_IS_MONITOR)
                continue;
            links[2 * i + 1] = links[2 * parent];
            links[2 * parent] = i;
        }
    }
    return (g->failed |= g->children.failed) ? NULL : PFW_ITEMS(&g->children, uint32_t);
}

static void list_children(splitter *s)
{
    const uint32_t *links = s->g->process.place == PFW_NO_PROCESS ? NULL : family_tree(s->g);
    for (uint32_t i = links ? links[2 * s->g->process.place] : PFW_NO_PROCESS; i != PFW_NO_PROCESS;
         i = links[2 * i + 1]) {
        const pfw_job_process *child = &PFW_JOB_PROCESSES(s->g->profile->model)[i];
        if (child->start > child->end)
            continue;
        pfw_note_stretch(&s->lives, (pfw_interval){child->start, child->end});
        pfw_note_stretch(&s->ends, (pfw_interval){child->end, child->end});
    }
    pfw_unite(&s->lives);
    pfw_unite(&s->ends);
}

static void begin_steps(splitter *s)
{
    pfw_gatherer *g = s->g;
    pfw_buf *list = &g->leader->steps;
    pfw_step step = {.threads = 1, .slowest = g->process.place};
    for (size_t i = 0, known = 0; i < PFW_STRETCH_COUNT(list); i++) {
        step.extent = PFW_STRETCHES(list)[i].span;
        step.longest = pfw_interval_length(step.extent);
        uint64_t phase = pfw_stretch_at(&g->phases, &known, step.extent.start);
        step.place_in_phase = !phase ? 0 : phase == step.phase ? step.place_in_phase + 1 : 1;
        step.phase = phase;
        pfw_buf_add(&s->steps, &step, sizeof step);
        pfw_add_to(&g->process.own.in_steps, step.longest);
    }
    g->process.own.steps = PFW_LENGTH(&s->steps, pfw_step);
}

/* Gives the time up to `until` to one part. */
static void spend(splitter *s, int64_t until, pfw_budget_part part)
{
    pfw_process_figures *process = &s->g->process;
    pfw_interval span = {s->now, until};
    if (until <= s->now)
        return;
    s->now = until;
    const pfw_watcher *watcher = s->g->profile->watcher;
    if (watcher)
        watcher->spend(watcher->state, span, part);
    pfw_pager_tick(s->base.pager);
    pfw_add_to(&process->own.budget.parts[part], pfw_interval_length(span));
    if (part == PFW_SPENT_COMPUTE)
        pfw_append_stretch(&process->lists[PFW_HIDDEN_LIST], span);
    else if (s->has_helpers && (part == PFW_SPENT_INPUT_WAIT || part == PFW_SPENT_CHILD_WAIT))
        pfw_append_stretch(&process->lists[PFW_WAIT_LIST], span);
    for (pfw_step *steps = PFW_ITEMS(&s->steps, pfw_step); s->step < process->own.steps;
         s->step++) {
        pfw_add_to(&steps[s->step].budget.parts[part],
                   pfw_interval_length(pfw_interval_common(span, steps[s->step].extent)));
        if (steps[s->step].extent.end > until)
            break;
    }
}

/* The tracer seldom sees a wait for a child, but the parent's silence ends with the child: just
 * after its end, or just before, if the parent then shuts it down. INT64_MIN if it does not. */
static int64_t end_of_wait(const splitter *s, int64_t until)
{
    const pfw_stretch *ends = PFW_STRETCHES(&s->ends);
    size_t ended = pfw_stretches_started(&s->ends, 0, until);
    int64_t prompt = pfw_scaled(pfw_time_between(s->now, until), PROMPT_SHARE);
    if (ended < PFW_STRETCH_COUNT(&s->ends) &&
        pfw_time_between(until, ends[ended].span.end) < prompt)
        return until;
    return ended &&
                   pfw_time_between(ends[ended - 1].span.end, until) <= PFW_MAX(PROMPT_TIME, prompt)
               ? ends[ended - 1].span.end
               : INT64_MIN;
}

static void spend_untraced(splitter *s, int64_t until)
{
    int64_t end = until > s->now && s->ends.size ? end_of_wait(s, until) : INT64_MIN;
    if (end > s->now) {
        size_t i = PFW_MAX(pfw_stretches_started(&s->lives, 0, s->now), 1) - 1;
        for (; i < PFW_STRETCH_COUNT(&s->lives) && s->now < end; i++) {
            spend(s, PFW_MIN(PFW_STRETCHES(&s->lives)[i].span.start, end), PFW_SPENT_UNTRACED);
            spend(s, PFW_MIN(PFW_STRETCHES(&s->lives)[i].span.end, end), PFW_SPENT_CHILD_WAIT);
        }
    }
    if (s->lives.size)
        pfw_add_to(&s->g->process.own.untraced_with_children,
                   pfw_covered_within(&s->lives, (pfw_interval){s->now, until}));
    spend(s, until, PFW_SPENT_UNTRACED);
}

static void spend_by_base(splitter *s, int64_t until)
{
    for (; s->next < PFW_LENGTH(&s->base, pfw_segment) && s->now < until; s->next++) {
        const pfw_segment *segment = &PFW_ITEMS(&s->base, pfw_segment)[s->next];
        spend_untraced(s, PFW_MIN(segment->span.start, until));
        spend(s, PFW_MIN(segment->span.end, until), segment->part);
        if (segment->span.end > until)
            break;
    }
    spend_untraced(s, until);
}

static void spend_in_call(splitter *s, int64_t end)
{
    const pfw_buf *kernels = &s->g->gpu[PFW_GPU_KERNELS];
    if (s->next < PFW_LENGTH(&s->base, pfw_segment)) {
        const pfw_segment *around = &PFW_ITEMS(&s->base, pfw_segment)[s->next];
        if (around->part == PFW_SPENT_INPUT_WAIT)
            pfw_add_to(&s->g->process.own.io_in_waits,
                       pfw_interval_length(
                           pfw_interval_common(around->span, (pfw_interval){s->now, end})));
    }
    for (size_t i = kernels->size ? PFW_MAX(pfw_stretches_started(kernels, 0, s->now), 1) - 1 : 0;
         i < PFW_STRETCH_COUNT(kernels) && s->now < end; i++) {
        spend(s, PFW_MIN(PFW_STRETCHES(kernels)[i].span.start, end), PFW_SPENT_IO);
        spend(s, PFW_MIN(PFW_STRETCHES(kernels)[i].span.end, end), PFW_SPENT_COMPUTE);
    }
    spend(s, end, PFW_SPENT_IO);
}

static void split_life(splitter *s)
{
    pfw_gatherer *g = s->g;
    pfw_own_time *own = &g->process.own;
    uint32_t leader = (uint32_t)(g->leader - PFW_THREAD_TIMES(g));
    int64_t aggregated = 0;
    size_t steps_started = 0, children_started = 0;
    for (PFW_EACH_CALL(c, g)) {
        if (!pfw_has_own_time(&c->call)) {
            pfw_add_to(&aggregated, c->thread == leader ? c->call.duration : 0);
            continue;
        }
        size_t place =
            own->steps ? pfw_stretch_at(&g->leader->steps, &steps_started, c->call.start) : 0;
        if (place && place <= own->steps) {
            pfw_step *step = &PFW_ITEMS(&s->steps, pfw_step)[place - 1];
            pfw_add_to(&step->calls, c->call.count);
            pfw_add_to(&step->bytes, PFW_MAX(c->call.bytes, 0));
            pfw_add_to(&step->io_time, c->call.duration);
        }
        if (c->thread != leader)
            continue;
        own->calls_with_children += s->lives.size && c->operation <= PFW_DOES_WRITE &&
                                    pfw_stretch_at(&s->lives, &children_started, c->call.start);
        spend_by_base(s, c->call.start);
        spend_in_call(s, c->call.start + c->call.duration);
    }
    spend_by_base(s, g->process.life.end);
    pfw_budget_move(&own->budget, PFW_SPENT_UNTRACED, PFW_SPENT_IO, aggregated);
    /* A thread that the kernel saw on a CPU was not waiting. */
    const pfw_kernel_usage *usage = pfw_model_of(g->profile, &g->process)->usage;
    if (usage && g->leader->is_main && usage->main_thread_time > 0)
        pfw_budget_move(&own->budget, PFW_SPENT_CHILD_WAIT, PFW_SPENT_UNTRACED,
                        own->budget.parts[PFW_SPENT_CHILD_WAIT] -
                            pfw_time_between(usage->main_thread_time,
                                             pfw_time_between(usage->start, usage->end)));
    /* A pid may be used again in a later run, and the time between runs is no part of its life. */
    own->budget.parts[PFW_SPENT_UNTRACED] = pfw_time_between(
        pfw_idle_time(g->profile->model, g->process.life.start, g->process.life.end),
        own->budget.parts[PFW_SPENT_UNTRACED]);
}

static void total_threads(pfw_gatherer *g)
{
    for (const pfw_thread_time *t = PFW_THREAD_TIMES(g);
         t < PFW_THREAD_TIMES(g) + PFW_THREAD_COUNT(g); t++) {
        pfw_interval_widen(&g->process.own.at_work, t->at_work);
        for (size_t i = 0; i < PFW_LENGTH(&t->holes, pfw_segment); i++)
            pfw_add_to(&g->process.own.unseen_time,
                       pfw_interval_length(PFW_ITEMS(&t->holes, pfw_segment)[i].span));
    }
}

void pfw_gather_budget(pfw_gatherer *g)
{
    pfw_process_figures *process = &g->process;
    pfw_pager *pager = &g->profile->pager;
    splitter s = {.g = g,
                  .now = process->life.start,
                  .base.pager = pager,
                  .spare.pager = pager,
                  .steps.pager = pager};
    process->lists[PFW_HIDDEN_LIST].pager = process->lists[PFW_WAIT_LIST].pager = pager;
    total_threads(g);
    g->leader = choose_leader(g);
    memcpy(process->own.names, g->leader->names, sizeof process->own.names);
    for (const pfw_thread_time *t = PFW_THREAD_TIMES(g);
         t < PFW_THREAD_TIMES(g) + PFW_THREAD_COUNT(g); t++)
        if (t->names[PFW_NAME_OF_COMPUTE] && !process->own.names[PFW_NAME_OF_COMPUTE])
            process->own.names[PFW_NAME_OF_COMPUTE] = t->names[PFW_NAME_OF_COMPUTE];
    lay_base(&s);
    list_children(&s);
    s.has_helpers = s.lives.size || PFW_THREAD_COUNT(g) > 1;
    begin_steps(&s);
    split_life(&s);
    /* A worker's repeated spans are its items, and no steps of the job. */
    for (size_t i = 0; i < process->own.steps && !g->failed &&
                       pfw_model_of(g->profile, process)->role != PFW_IS_WORKER;
         i++)
        g->failed = !pfw_merge_step(g->profile, i, &PFW_ITEMS(&s.steps, pfw_step)[i]);
    process->own.has_children = s.lives.size > 0;
    pfw_buf *buffers[] = {&s.base, &s.spare, &s.lives, &s.ends, &s.steps};
    for (size_t i = 0; i < PFW_COUNT(buffers); i++) {
        g->failed |= buffers[i]->failed;
        pfw_buf_free(buffers[i]);
    }
}
