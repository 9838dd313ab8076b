/*
 * helpers.c - which processes work for others, and what their I/O costs those.
 *
 * A worker feeds its parent if that has spans of its own for compute or for waits, or if the
 * workers read item after item and save no results. Else it does the job's work itself. Where no
 * span shows a wait, helpers are waited for if they are never idle.
 */
#include <stdlib.h>

#include "ops/diagnose/measure/profile.h"

/* Of the workers of one process. */
typedef struct {
    uint64_t count, items;
    int64_t read, written, writes;
    int64_t paced; /* what their items would take at the pace of the first ones */
    int64_t at_work;
    pfw_buf times; /* a set of stretches in which any is at work */
    pfw_buf lives;
    const pfw_process_figures *last; /* to read or write */
    bool feeds;
} crew;

static bool link_parents(pfw_profile *p)
{
    size_t known = PFW_JOB_PROCESS_COUNT(p->model);
    uint32_t *by_place = calloc(known + 1, sizeof *by_place); /* plus 1 */
    pfw_process_figures *all = PFW_PROCESSES(p);
    for (uint32_t i = 0; by_place && i < PFW_PROCESS_COUNT(p); i++)
        if (all[i].place < known)
            by_place[all[i].place] = i + 1;
    for (uint32_t i = 0; by_place && i < PFW_PROCESS_COUNT(p); i++) {
        const pfw_job_process *model = pfw_model_of(p, &all[i]);
        uint32_t parent = model->parent == PFW_NO_PROCESS && model->role == PFW_IS_WORKER
                              ? model->owner
                              : model->parent;
        all[i].standing =
            (pfw_standing){.parent = parent < known ? by_place[parent] - 1 : PFW_NO_PROCESS,
                           .feeds = PFW_NO_PROCESS};
    }
    bool ok = by_place;
    free(by_place);
    return ok;
}

/* A worker goes on with its last item after it has read it. */
static pfw_interval time_at_work(const pfw_process_figures *worker)
{
    pfw_interval time = worker->own.at_work;
    if (time.start > time.end)
        return worker->own.steps ? worker->life : time;
    pfw_add_to(&time.end,
               PFW_MIN(worker->own.items.time, pfw_time_between(time.end, worker->life.end)));
    return time;
}

static bool is_worker(const pfw_profile *p, const pfw_process_figures *process)
{
    return pfw_model_of(p, process)->role == PFW_IS_WORKER &&
           process->standing.parent != PFW_NO_PROCESS;
}

static void add_to_crew(crew *c, const pfw_process_figures *worker)
{
    pfw_interval time = time_at_work(worker);
    if (time.start > time.end)
        return;
    c->count++;
    if (!c->last || worker->own.at_work.end > c->last->own.at_work.end ||
        (worker->own.at_work.end == c->last->own.at_work.end && worker->place < c->last->place))
        c->last = worker;
    c->items += worker->own.items.count;
    pfw_add_to(&c->writes, worker->own.writes);
    pfw_add_to(&c->read, worker->own.read);
    pfw_add_to(&c->written, worker->own.written);
    pfw_add_to(&c->at_work, pfw_interval_length(time));
    pfw_add_to(&c->paced, PFW_MAX(worker->own.budget.parts[PFW_SPENT_IO],
                                  pfw_scaled(pfw_interval_length(time),
                                             PFW_SHARE((double)worker->own.items.time *
                                                           (double)worker->own.items.count,
                                                       pfw_interval_length(time)))));
    pfw_note_stretch(&c->times, time);
    pfw_note_stretch(&c->lives, worker->life);
}

/* Workers that each keep a CPU busy for a silent parent are computing in parallel. */
static bool computes_in_parallel(const pfw_kernel_usage *usage, const pfw_own_time *parent,
                                 const crew *c, int64_t covered)
{
    return usage && parent->calls_with_children < PFW_FEWEST_ITEMS &&
           (double)c->at_work > 1.5 * (double)covered &&
           (double)usage->user_time > 1.5 * (double)covered;
}

/* Either they keep the pace of their first items, or the kernel counted them on CPUs throughout. */
static bool are_never_idle(const crew *c, const pfw_kernel_usage *usage)
{
    double on_cpus = usage && usage->main_thread_time >= 0
                         ? (double)usage->user_time + (double)usage->system_time -
                               (double)usage->main_thread_time
                         : 0;
    bool parent_sleeps =
        usage && usage->main_thread_time < pfw_time_between(usage->start, usage->end) / 2;
    return (double)c->paced >= PFW_MOSTLY * (double)c->at_work ||
           (parent_sleeps && on_cpus >= PFW_MOSTLY * (double)c->at_work);
}

/* The parent's silence while workers that are never idle read for it is a wait for input, but for
 * the CPU time that they cannot have used. */
static void infer_wait(pfw_process_figures *parent, const pfw_kernel_usage *usage, const crew *c,
                       int64_t covered)
{
    pfw_budget *budget = &parent->own.budget;
    if (!are_never_idle(c, usage) ||
        (double)covered < PFW_MOSTLY * (double)parent->own.untraced_with_children) {
        parent->standing.has_idle_readers = true;
        if (!parent->has_compute)
            pfw_budget_move(budget, PFW_SPENT_CHILD_WAIT, PFW_SPENT_UNTRACED, INT64_MAX);
        return;
    }
    int64_t silence = parent->own.untraced_with_children,
            cpu = usage && !parent->has_compute ? usage->user_time : 0;
    pfw_add_to(&silence,
               pfw_budget_move(budget, PFW_SPENT_CHILD_WAIT, PFW_SPENT_UNTRACED, INT64_MAX));
    cpu = (double)cpu >= PFW_MOSTLY * (double)c->at_work ? pfw_time_between(c->at_work, cpu) : cpu;
    parent->standing.wait_is_inferred =
        pfw_budget_move(budget, PFW_SPENT_UNTRACED, PFW_SPENT_INPUT_WAIT,
                        PFW_MIN(silence, covered) - PFW_MAX(cpu, 0)) > 0;
}

static void judge_crew(const pfw_profile *p, pfw_process_figures *parent, crew *c)
{
    const pfw_kernel_usage *usage = pfw_model_of(p, parent)->usage;
    const pfw_budget *budget = &parent->own.budget;
    int64_t at_once = pfw_first_overlap(&c->lives), covered = pfw_unite(&c->times);
    bool shows_waits = budget->parts[PFW_SPENT_INPUT_WAIT] > 0;
    bool only_read = c->items >= PFW_FEWEST_ITEMS && c->written < c->read / 10 &&
                     (uint64_t)c->writes < c->items / 2;
    c->feeds = shows_waits || parent->has_compute ||
               (only_read && !computes_in_parallel(usage, &parent->own, c, covered)) ||
               budget->parts[PFW_SPENT_CHILD_WAIT] < pfw_interval_length(parent->life) / 2;
    if (c->feeds && only_read && !shows_waits)
        infer_wait(parent, usage, c, covered);
    if (!c->feeds)
        return;
    pfw_helper_time *workers = &parent->standing.workers;
    workers->count = (int64_t)c->count;
    workers->at_once = at_once;
    for (size_t i = 0; i < PFW_STRETCH_COUNT(&c->times); i++)
        pfw_add_to(&workers->covered, pfw_covered_within(&parent->lists[PFW_WAIT_LIST],
                                                         PFW_STRETCHES(&c->times)[i].span));
    if (parent->standing.wait_is_inferred) {
        workers->covered = budget->parts[PFW_SPENT_INPUT_WAIT];
        workers->at_work =
            (int64_t)PFW_MIN((double)workers->covered * PFW_SHARE(c->at_work, covered), 9e18);
    }
}

static void infer_wait_for_feeder(pfw_process_figures *process)
{
    pfw_own_time *own = &process->own;
    int64_t wait =
        pfw_budget_move(&own->budget, PFW_SPENT_UNTRACED, PFW_SPENT_INPUT_WAIT, own->fed_time);
    own->threads.covered = own->threads.at_work = wait;
    own->threads.in_io = process->standing.waited_io = PFW_MIN(own->busiest_thread, wait);
    process->standing.wait_is_inferred = wait > 0;
}

/* Other threads whose I/O fills the leading one's untraced time hold it up, as do those it joins.
 */
static void infer_wait_for_threads(pfw_process_figures *process)
{
    pfw_own_time *own = &process->own;
    int64_t *parts = own->budget.parts;
    int64_t waited =
        pfw_scaled(own->threads.covered, PFW_SHARE(own->threads.in_io, own->threads.at_work));
    process->standing.waited_io = waited;
    if (!own->threads.count || parts[PFW_SPENT_INPUT_WAIT] ||
        parts[PFW_SPENT_RANK_WAIT] > parts[PFW_SPENT_UNTRACED])
        return;
    if (own->leader_sign == PFW_LEADER_IS_FED) {
        infer_wait_for_feeder(process);
        return;
    }
    int64_t unexplained = own->threads_io - own->threads.covered - parts[PFW_SPENT_IO];
    if (own->leader_sign != PFW_LEADER_JOINS &&
        (double)unexplained < PFW_MOSTLY * (double)parts[PFW_SPENT_UNTRACED])
        return;
    int64_t moved = pfw_budget_move(&own->budget, PFW_SPENT_UNTRACED,
                                    own->threads_read ? PFW_SPENT_INPUT_WAIT : PFW_SPENT_CHILD_WAIT,
                                    PFW_MIN(unexplained, own->busiest_thread));
    process->standing.wait_is_inferred |= moved > 0;
    pfw_add_to(&process->standing.waited_io, moved);
    pfw_add_to(&own->threads.covered, moved);
    pfw_add_to(&own->threads.at_work, moved);
    pfw_add_to(&own->threads.in_io, moved);
}

/* A pool keeps its idle workers alive. If it ends with its last saved result, each worker was done
 * at its own last one. */
static void end_at_last_result(pfw_process_figures *worker, const crew *c)
{
    const pfw_process_figures *last = c->last;
    if (!last || last == worker || !worker->own.writes || !last->own.writes ||
        pfw_time_between(last->own.at_work.end, last->life.end) >
            pfw_interval_length(last->life) / 10 ||
        pfw_time_between(worker->life.end, last->own.at_work.end))
        return;
    int64_t *untraced = &worker->own.budget.parts[PFW_SPENT_UNTRACED];
    int64_t idle = PFW_MIN(pfw_time_between(worker->own.at_work.end, worker->life.end), *untraced);
    *untraced -= idle;
    worker->life.end -= idle;
}

bool pfw_find_helpers(pfw_profile *p)
{
    size_t count = PFW_PROCESS_COUNT(p);
    pfw_process_figures *all = PFW_PROCESSES(p);
    crew *crews = calloc(count + 1, sizeof *crews);
    bool ok = crews && link_parents(p);
    for (size_t i = 0; ok && i < count; i++)
        if (is_worker(p, &all[i]))
            add_to_crew(&crews[all[i].standing.parent], &all[i]);
    for (size_t i = 0; ok && i < count; i++) {
        infer_wait_for_threads(&all[i]);
        judge_crew(p, &all[i], &crews[i]);
        all[i].standing.is_driver =
            all[i].own.has_children &&
            all[i].own.budget.parts[PFW_SPENT_CHILD_WAIT] > pfw_interval_length(all[i].life) / 2 &&
            !all[i].standing.workers.count;
    }
    for (size_t i = 0; ok && i < count; i++)
        if (is_worker(p, &all[i]) && crews[all[i].standing.parent].feeds)
            all[i].standing.feeds = all[i].standing.parent;
        else if (is_worker(p, &all[i]))
            end_at_last_result(&all[i], &crews[all[i].standing.parent]);
    for (size_t i = 0; crews && i < count; i++) {
        ok &= !crews[i].times.failed && !crews[i].lives.failed;
        pfw_buf_free(&crews[i].lives);
        pfw_buf_free(&crews[i].times);
    }
    free(crews);
    return ok;
}

/* Of several workers each delivers its share, so each one's I/O costs only that share. */
void pfw_charge_helpers(pfw_profile *p)
{
    pfw_process_figures *all = PFW_PROCESSES(p), *end = all + PFW_PROCESS_COUNT(p);
    for (const pfw_process_figures *worker = all; worker < end; worker++) {
        pfw_process_figures *owner = pfw_is_helper(worker) ? &all[worker->standing.feeds] : NULL;
        if (owner && !owner->standing.wait_is_inferred)
            pfw_add_to(&owner->standing.workers.at_work,
                       pfw_covered_within(&owner->lists[PFW_WAIT_LIST], time_at_work(worker)));
    }
    for (pfw_process_figures *worker = all; worker < end; worker++) {
        if (!pfw_is_helper(worker))
            continue;
        pfw_process_figures *owner = &all[worker->standing.feeds];
        pfw_standing *standing = &owner->standing;
        pfw_interval time = time_at_work(worker);
        double share = PFW_SHARE(standing->workers.covered, standing->workers.at_work);
        double in_waits = standing->wait_is_inferred
                              ? PFW_SHARE(standing->workers.covered,
                                          pfw_interval_length(owner->life) -
                                              owner->own.budget.parts[PFW_SPENT_COMPUTE])
                              : PFW_SHARE(pfw_covered_within(&owner->lists[PFW_WAIT_LIST], time),
                                          pfw_interval_length(time));
        int64_t in_io = standing->wait_is_inferred ? pfw_scaled(worker->cost.length, in_waits)
                                                   : worker->cost.length;
        pfw_add_to(&in_io, pfw_scaled(worker->own.unseen_time, in_waits));
        pfw_add_to(&standing->workers.in_io, in_io);
        pfw_add_to(&standing->waited_io, pfw_scaled(in_io, share));
        pfw_add_to(&standing->workers_io, worker->unhidden.length);
        for (size_t set = 0; set < PFW_SETS; set++) {
            worker->stakes[set].length = pfw_scaled(worker->stakes[set].length, share);
            pfw_add_to(&owner->stakes[set].length, worker->stakes[set].length);
        }
    }
}
