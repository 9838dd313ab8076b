/* signs.c - what a process with no spans was doing, from its pace and the kernel's CPU time. */
#include "ops/diagnose/measure/gather.h"

/* A pause of this length ends a burst of calls. */
#define SHORTEST_PAUSE INT64_C(1000000)

/* The first items show a reader's pace, since a full queue cannot yet hold it up. */
pfw_items pfw_count_items(const pfw_gatherer *g, const pfw_thread_time *thread)
{
    enum { FIRST_ITEMS = 4 };
    pfw_items items = {0};
    int64_t began = 0, reached = INT64_MIN;
    for (PFW_EACH_CALL(c, g)) {
        if (c->operation != PFW_DOES_READ || !pfw_has_own_time(&c->call) ||
            (thread && thread != &PFW_THREAD_TIMES(g)[c->thread]) ||
            PFW_FILES(g->profile)[c->call.file].scope == PFW_SYSTEM)
            continue;
        if (pfw_time_between(reached, c->call.start) >= SHORTEST_PAUSE) {
            int64_t pace = pfw_time_between(began, c->call.start);
            if (items.count && items.count < FIRST_ITEMS)
                items.time = items.count == 1 ? pace : PFW_MIN(items.time, pace);
            items.count++;
            began = c->call.start;
        }
        reached = PFW_MAX(reached, c->call.start + c->call.duration);
    }
    return items;
}

static bool leader_is_silent(const pfw_gatherer *g, pfw_interval time)
{
    for (PFW_EACH_CALL(c, g))
        if (&PFW_THREAD_TIMES(g)[c->thread] == g->leader && c->call.start > time.start &&
            c->call.start < time.end)
            return false;
    return true;
}

/* A thread that only polls a file is never idle by its pace either, so it must also be on a CPU or
 * in its calls. */
static int64_t time_fed(const pfw_gatherer *g, const pfw_kernel_usage *usage,
                        const pfw_thread_time *reader)
{
    double at_work = (double)pfw_interval_length(reader->at_work),
           own = (double)usage->main_thread_time,
           others = (double)usage->user_time + (double)usage->system_time - own;
    if (own < 0 || !g->leader->is_main || own > PFW_MOSTLY * at_work ||
        others + (double)reader->io_time < PFW_MOSTLY * at_work)
        return 0;
    pfw_items items = pfw_count_items(g, reader);
    bool is_never_idle = items.count >= PFW_FEWEST_ITEMS &&
                         (double)items.time * (double)items.count >= PFW_MOSTLY * at_work;
    return is_never_idle
               ? pfw_time_between(usage->main_thread_time, pfw_interval_length(reader->at_work))
               : 0;
}

/* If the leading thread only joined the others, the CPU time is what those spent outside their
 * calls. */
void pfw_read_cpu_time(pfw_gatherer *g)
{
    const pfw_kernel_usage *usage = pfw_model_of(g->profile, &g->process)->usage;
    pfw_own_time *own = &g->process.own;
    if (!usage || usage->user_time < 0 || own->has_children || g->leader->annotated)
        return;
    double cpu = (double)usage->user_time,
           life = (double)pfw_time_between(usage->start, usage->end), between_calls = 0;
    const pfw_thread_time *busiest = NULL;
    pfw_interval at_work = PFW_NO_INTERVAL;
    for (const pfw_thread_time *t = PFW_THREAD_TIMES(g);
         t < PFW_THREAD_TIMES(g) + PFW_THREAD_COUNT(g); t++) {
        if (t == g->leader)
            continue;
        between_calls += (double)pfw_time_between(t->io_time, pfw_interval_length(t->at_work));
        busiest = !busiest || t->io_time > busiest->io_time ? t : busiest;
        pfw_interval_widen(&at_work, t->at_work);
    }
    if (!busiest)
        return;
    bool is_silent = leader_is_silent(g, at_work);
    double meanwhile = cpu - (life - (double)pfw_interval_length(at_work));
    bool is_on_cpu = g->leader->is_main && (double)usage->main_thread_time >= PFW_MOSTLY * life;
    if (!is_on_cpu && is_silent && cpu >= PFW_MOSTLY * between_calls &&
        meanwhile < between_calls + (double)busiest->io_time / 2)
        own->leader_sign = PFW_LEADER_JOINS;
    else if (!is_silent && (own->fed_time = time_fed(g, usage, busiest)))
        own->leader_sign = PFW_LEADER_IS_FED;
    else if (is_on_cpu || cpu >= PFW_MOSTLY * life)
        own->leader_sign = PFW_LEADER_COMPUTES;
}
