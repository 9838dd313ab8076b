#include "ops/diagnose/rules/costs.h"

#include <math.h>

const char *const pfw_budget_keys[] = {"io_s",         "unseen_io_s", "input_wait_s", "rank_wait_s",
                                       "child_wait_s", "compute_s",   "gpu_copy_s",   "untraced_s"};
const char *const pfw_budget_words[] = {"blocking I/O",         "I/O that the tracer missed",
                                        "waiting for input",    "waiting for other ranks",
                                        "waiting for children", "compute",
                                        "GPU copies",           "untraced"};

/* Below this share of its untraced time, a job's CPU time does not explain that time. It is low
 * because a job may also be waiting for a CPU. Where that wait is known, PFW_MOSTLY applies. */
#define LEAST_CPU_SHARE 0.25

typedef int64_t (*measure)(const pfw_process_figures *process, size_t which);

#define EACH_PROCESS(process, p)                                                                   \
    const pfw_process_figures *process = PFW_PROCESSES(p);                                         \
    process < PFW_PROCESSES(p) + PFW_PROCESS_COUNT(p);                                             \
    process++

/* Ranks run side by side, so the slowest one counts. A workflow's stages add up along its path, and
 * one beside the path counts beyond its slack. Whether a parent that goes on waits for such a
 * child is not certain. */
static int64_t over_job(const pfw_profile *p, measure of, size_t which, bool only_certain)
{
    int64_t along_path = 0, most = 0;
    for (EACH_PROCESS(process, p)) {
        const pfw_standing *s = &process->standing;
        if (pfw_is_helper(process))
            continue;
        pfw_add_to(&along_path, pfw_scaled(of(process, which), s->weight));
        bool is_certain = s->parent == PFW_NO_PROCESS ||
                          PFW_PROCESSES(p)[s->parent].standing.is_driver || pfw_is_rank(p, process);
        if (is_certain || !only_certain)
            most = PFW_MAX(most, of(process, which) - (p->path.size ? s->whole_slack : 0));
    }
    return PFW_MIN(PFW_MAX(along_path, most), p->yardstick);
}

static int64_t stake(const pfw_process_figures *process, size_t set)
{
    return process->stakes[set].length;
}

int64_t pfw_stake_of(const pfw_profile *p, pfw_call_set set)
{
    return over_job(p, stake, set, false);
}

static int64_t part(const pfw_process_figures *process, size_t which)
{
    return process->own.budget.parts[which];
}

int64_t pfw_least_io(const pfw_process_figures *process)
{
    int64_t time = part(process, PFW_SPENT_IO);
    pfw_add_to(&time, part(process, PFW_SPENT_UNSEEN_IO));
    pfw_add_to(&time, process->standing.waited_io);
    return time;
}

/* A thread that marks its waits for input does not wait for its workers at other times. */
static int64_t most_io(const pfw_process_figures *process)
{
    int64_t time = process->cost.length,
            idle = pfw_interval_length(process->life) - part(process, PFW_SPENT_COMPUTE);
    bool marks_waits = part(process, PFW_SPENT_INPUT_WAIT) > 0;
    pfw_add_to(&time, part(process, PFW_SPENT_UNSEEN_IO));
    if (process->own.leader_sign == PFW_LEADER_JOINS)
        return pfw_least_io(process);
    if (process->standing.workers.count)
        pfw_add_to(&time, marks_waits ? process->standing.waited_io : process->standing.workers_io);
    return PFW_MAX(process->standing.workers.count ? PFW_MIN(time, idle) : time,
                   pfw_least_io(process));
}

enum { LEAST_IO, MOST_IO, WAITED_IO, MAKING_INPUT };

static int64_t figure(const pfw_process_figures *process, size_t which)
{
    if (which == MAKING_INPUT)
        return pfw_time_between(process->standing.waited_io, part(process, PFW_SPENT_INPUT_WAIT));
    return which == LEAST_IO  ? pfw_least_io(process)
           : which == MOST_IO ? most_io(process)
                              : process->standing.waited_io;
}

/* A wait for a child on the path is replaced by what the child did. */
static void add_up_path(const pfw_profile *p, pfw_costs *c)
{
    int64_t *parts = c->budget.parts;
    for (EACH_PROCESS(process, p))
        for (size_t i = 0; i < PFW_BUDGET_PARTS; i++)
            pfw_add_to(&parts[i], pfw_scaled(part(process, i), process->standing.weight));
    for (EACH_PROCESS(process, p)) {
        int64_t left =
            process->standing.parent == PFW_NO_PROCESS
                ? 0
                : pfw_scaled(pfw_interval_length(process->life), process->standing.weight);
        int64_t replaced = PFW_MIN(left, parts[PFW_SPENT_CHILD_WAIT]);
        parts[PFW_SPENT_CHILD_WAIT] -= replaced;
        parts[PFW_SPENT_INPUT_WAIT] -= PFW_MIN(left - replaced, parts[PFW_SPENT_INPUT_WAIT]);
    }
    c->threads = 1;
    c->between_stages = pfw_time_between(pfw_budget_total(&c->budget), p->yardstick);
    pfw_add_to(&parts[PFW_SPENT_UNTRACED], c->between_stages);
}

static void average_ranks(const pfw_profile *p, pfw_costs *c)
{
    pfw_wide sums[PFW_BUDGET_PARTS] = {0};
    bool has_ranks = false;
    for (EACH_PROCESS(process, p))
        has_ranks |= pfw_is_rank(p, process);
    for (EACH_PROCESS(process, p)) {
        /* One that lives for a moment would only dilute the mean. */
        bool counts = has_ranks ? pfw_is_rank(p, process) : !pfw_is_helper(process);
        if (!counts ||
            (PFW_PROCESS_COUNT(p) > 1 && pfw_interval_length(process->life) < p->yardstick / 10))
            continue;
        c->threads++;
        for (size_t i = 0; i < PFW_BUDGET_PARTS; i++)
            sums[i] += part(process, i);
    }
    for (size_t i = 0; c->threads && i < PFW_BUDGET_PARTS; i++)
        c->budget.parts[i] = (int64_t)(sums[i] / c->threads);
}

static void total_machines(const pfw_profile *p, pfw_costs *c)
{
    int64_t gpus = 0, queued = 0;
    bool knows_queueing = !p->path.size;
    for (EACH_PROCESS(process, p))
        gpus += process->own.gpu.window > 0;
    for (EACH_PROCESS(process, p)) {
        const pfw_kernel_usage *usage = pfw_model_of(p, process)->usage;
        const pfw_gpu_time *gpu = &process->own.gpu;
        if (gpus)
            c->gpu = (pfw_gpu_time){c->gpu.window + gpu->window / gpus,
                                    c->gpu.compute + gpu->compute / gpus,
                                    c->gpu.communication + gpu->communication / gpus,
                                    c->gpu.copies + gpu->copies / gpus};
        if (!usage || usage->user_time < 0 || usage->system_time < 0)
            continue;
        pfw_add_to(&c->cpu_time, usage->user_time);
        pfw_add_to(&c->cpu_time, usage->system_time);
        pfw_add_to(&c->recorded_time, pfw_time_between(usage->start, usage->end));
        pfw_add_to(&queued, PFW_MAX(usage->main_queued_time, 0));
        int64_t own = usage->user_time;
        pfw_add_to(&own, usage->system_time);
        if (process->standing.has_idle_readers && usage->main_thread_time >= 0 &&
            usage->main_queued_time >= 0)
            own = usage->main_thread_time;
        pfw_add_to(&c->own_cpu_time, own);
        /* Only that of the main thread is counted. */
        knows_queueing &= usage->main_queued_time >= 0 && !process->standing.is_driver &&
                          usage->main_thread_time >= own / 2;
    }
    double untraced = fmin(PFW_SHARE(c->budget.parts[PFW_SPENT_UNTRACED], p->yardstick), 1);
    c->sleeps =
        (double)c->own_cpu_time + (double)queued <
        (knows_queueing ? PFW_MOSTLY : LEAST_CPU_SHARE) * untraced * (double)c->recorded_time;
}

/* While ranks wait in a collective, the last one does something else. What all their other work
 * cannot explain is its I/O. */
static void add_turns(const pfw_profile *p, pfw_costs *c)
{
    int64_t other_work = 0, own = c->budget.parts[PFW_SPENT_IO];
    for (EACH_PROCESS(process, p))
        if (pfw_is_rank(p, process))
            pfw_add_to(&other_work, pfw_budget_total(&process->own.budget) -
                                        part(process, PFW_SPENT_IO) -
                                        part(process, PFW_SPENT_RANK_WAIT));
    int64_t most =
        PFW_MIN(p->lateness.rotating,
                pfw_time_between(own, p->scopes[PFW_ALL_SCOPES].busy[PFW_ANY_KIND].length));
    int64_t least = PFW_MIN(most, pfw_time_between(other_work, p->lateness.rotating));
    c->in_turns = pfw_time_between(c->least_io, PFW_MIN(own + least, p->yardstick));
    c->least_io += c->in_turns;
    c->most_io = PFW_MAX(c->most_io, PFW_MIN(own + most, p->yardstick));
}

static int64_t own_delays(const pfw_process_figures *process)
{
    int64_t time = pfw_least_io(process);
    pfw_add_to(&time, figure(process, MAKING_INPUT));
    return time;
}

static void take_late_rank(const pfw_profile *p, pfw_costs *c)
{
    c->late = &PFW_PROCESSES(p)[p->lateness.process];
    c->late_by = PFW_MIN(p->lateness.cost, p->yardstick);
    c->balancing_saves = PFW_MIN(p->lateness.excess, c->late_by);
    c->late_peers = p->lateness.ranks;
    double others = 0;
    for (EACH_PROCESS(process, p))
        others += process != c->late && pfw_is_rank(p, process)
                      ? (double)own_delays(process) / (double)(c->late_peers - 1)
                      : 0;
    c->late_by_itself = pfw_time_between(
        pfw_time_between((int64_t)PFW_MIN(others, 9e18), own_delays(c->late)), c->late_by);
}

static bool run_one_program(const pfw_profile *p, const pfw_process_figures *a,
                            const pfw_process_figures *b)
{
    /* Those that multiprocessing spawns differ in their commands. */
    if (pfw_model_of(p, a)->role == PFW_IS_WORKER && pfw_model_of(p, b)->role == PFW_IS_WORKER)
        return true;
    pfw_text x = pfw_program_of(pfw_model_of(p, a)), y = pfw_program_of(pfw_model_of(p, b));
    return x.size == y.size && (!x.size || pfw_text_equal(x, y));
}

/* Its peers are the children of its parent that run the same program, and that began with it. */
static void judge_stage(const pfw_profile *p, const pfw_process_figures *stage, pfw_costs *c)
{
    int64_t life = pfw_interval_length(stage->life);
    double peers = 0, lives = 0, delays = 0;
    for (EACH_PROCESS(other, p)) {
        int64_t apart = pfw_time_between(PFW_MIN(other->life.start, stage->life.start),
                                         PFW_MAX(other->life.start, stage->life.start));
        if (other == stage || pfw_is_helper(other) ||
            other->standing.parent != stage->standing.parent || apart > life / 10 ||
            pfw_interval_length(pfw_interval_common(other->life, stage->life)) == 0 ||
            !run_one_program(p, other, stage))
            continue;
        peers++;
        lives += (double)pfw_interval_length(other->life);
        delays += (double)own_delays(other);
    }
    int64_t late_by =
        peers ? PFW_MIN(stage->standing.lead, pfw_time_between((int64_t)(lives / peers), life)) : 0;
    if (late_by <= c->late_by ||
        (double)late_by < p->settings->limits.late_share * (double)p->yardstick ||
        late_by < life / 5)
        return;
    c->late = stage;
    c->late_by = late_by;
    c->late_peers = (size_t)peers + 1;
    c->balancing_saves = pfw_time_between((int64_t)((lives + (double)life) / (peers + 1)), life);
    c->late_by_itself =
        pfw_time_between(pfw_time_between((int64_t)(delays / peers), own_delays(stage)), late_by);
}

pfw_costs pfw_costs_of(const pfw_profile *p)
{
    pfw_costs c = {.least_io = over_job(p, figure, LEAST_IO, true),
                   .own_io = over_job(p, part, PFW_SPENT_IO, true),
                   .unseen_io = over_job(p, part, PFW_SPENT_UNSEEN_IO, true),
                   .waited_io = over_job(p, figure, WAITED_IO, true),
                   .input_wait = over_job(p, part, PFW_SPENT_INPUT_WAIT, true),
                   .making_input = over_job(p, figure, MAKING_INPUT, true)};
    c.most_io = PFW_MAX(over_job(p, figure, MOST_IO, false), c.least_io);
    (p->path.size ? add_up_path : average_ranks)(p, &c);
    if (p->lateness.is_collective && p->lateness.process == PFW_NO_PROCESS && !p->path.size &&
        !p->clock_skew)
        add_turns(p, &c);
    total_machines(p, &c);
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[PFW_ITEMS(&p->order, uint32_t)[i]];
        if (!pfw_is_helper(process) && part(process, PFW_SPENT_INPUT_WAIT) >
                                           (c.starved ? part(c.starved, PFW_SPENT_INPUT_WAIT) : 0))
            c.starved = process;
    }
    if (p->lateness.process != PFW_NO_PROCESS)
        take_late_rank(p, &c);
    for (size_t i = 0; i < PFW_LENGTH(&p->path, uint32_t) && p->lateness.process == PFW_NO_PROCESS;
         i++) {
        const pfw_process_figures *stage = &PFW_PROCESSES(p)[PFW_ITEMS(&p->path, uint32_t)[i]];
        if ((double)stage->standing.lead >= p->settings->limits.late_share * (double)p->yardstick &&
            stage->standing.weight >= PFW_MOSTLY)
            judge_stage(p, stage, &c);
    }
    return c;
}
