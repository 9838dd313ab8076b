/* roles.c - the tree of processes, and what each one is to the job. */
#include <stdlib.h>

#include "model/job/log.h"

static void link_parents(pfw_job_model *job, pfw_buf *key)
{
    pfw_job_process *all = PFW_JOB_PROCESSES(job);
    for (pfw_job_process *p = all; p < all + PFW_JOB_PROCESS_COUNT(job); p++) {
        pfw_process_id_key(key, p->host, p->ppid);
        const pfw_job_process *parent =
            pfw_value_exists(p->ppid)
                ? pfw_job_find(job, pfw_buf_view(key), p->recorded_rank, p->start)
                : NULL;
        /* A parent starts first, which also rules out cycles. One that was killed has no end. */
        bool is_earlier =
            parent && (parent->start < p->start || (parent->start == p->start && parent < p));
        if (is_earlier && parent->role != PFW_IS_MONITOR &&
            (double)p->start - (double)parent->end < (double)PFW_LONGEST_GAP)
            p->parent = (uint32_t)(parent - all);
    }
}

/* A fork that runs no other program, or an interpreter that multiprocessing started. */
static bool works_for(const pfw_job_process *child, const pfw_job_process *parent)
{
    if (child->recorded_rank >= 0 && child->recorded_rank != parent->rank)
        return false;
    return !child->command.size || pfw_command_order(child, parent) == 0 ||
           memmem(child->command.data, child->command.size, "multiprocessing",
                  strlen("multiprocessing"));
}

static int by_start(const void *a, const void *b)
{
    const pfw_job_process *x = *(pfw_job_process *const *)a, *y = *(pfw_job_process *const *)b;
    return x->start != y->start ? (x->start > y->start) - (x->start < y->start) : (x > y) - (x < y);
}

/* A profiler's file is of one rank, but has further pids for devices and for its own tracks. */
static bool is_from_profiler(const pfw_job_process *p)
{
    return p->host.kind == PFW_NESTED && p->rank >= 0 && !p->command.size;
}

static int by_program(const void *a, const void *b)
{
    const pfw_job_process *x = *(pfw_job_process *const *)a, *y = *(pfw_job_process *const *)b;
    int order = (x->rank > y->rank) - (x->rank < y->rank);
    order = order ? order : pfw_command_order(x, y);
    order = order ? order : is_from_profiler(x) - is_from_profiler(y);
    if (!order && is_from_profiler(x)) {
        order = pfw_value_order(x->host, y->host);
        order = order ? order : (x->pid.kind == PFW_STRING) - (y->pid.kind == PFW_STRING);
    }
    return order ? order : by_start(a, b);
}

static bool live_together(const pfw_job_process *a, const pfw_job_process *b)
{
    double gap = (double)PFW_MAX(a->start, b->start) - (double)PFW_MIN(a->end, b->end);
    if (is_from_profiler(a) && is_from_profiler(b) && pfw_value_same(a->host, b->host))
        return gap < (double)PFW_LONGEST_GAP;
    return b->start <= a->end && a->start <= b->end;
}

/* `mains` are the processes that are neither workers nor monitors, by rank, command and start.
 * Those of one program that live at the same time are peers. Where they share a rank too, and no
 * parent is recorded, the later ones work for the first. */
static void tell_ranks_from_stages(pfw_job_model *job, pfw_job_process **mains, size_t count)
{
    pfw_job_process *longest = NULL; /* the one of this program that ends last, so far */
    for (size_t i = 0; i < count; i++) {
        pfw_job_process *p = mains[i];
        bool overlaps = longest && longest->rank == p->rank && pfw_command_order(longest, p) == 0 &&
                        live_together(longest, p);
        p->role = p->rank >= 0 || overlaps ? PFW_IS_RANK : PFW_IS_STAGE;
        if (overlaps)
            longest->role = PFW_IS_RANK;
        if (overlaps && p->rank >= 0) {
            p->role = PFW_IS_WORKER;
            p->owner = (uint32_t)(longest - PFW_JOB_PROCESSES(job));
        } else if (!overlaps || p->end > longest->end) {
            longest = p;
        }
    }
}

bool pfw_assign_roles(pfw_job_model *job)
{
    pfw_job_process *all = PFW_JOB_PROCESSES(job);
    size_t count = PFW_JOB_PROCESS_COUNT(job), mains = 0;
    pfw_job_process **order = calloc(2 * count + 1, sizeof(pfw_job_process *)),
                    **main_list = order + count;
    if (!order)
        return false;
    bool has_calls = false;
    for (size_t i = 0; i < count; i++)
        has_calls |= all[i].role != PFW_IS_MONITOR;
    for (uint32_t i = 0; i < count; i++) {
        all[i].role = has_calls ? all[i].role : PFW_IS_RANK; /* counters are all that there is */
        all[i].owner = i;
        order[i] = &all[i];
    }
    pfw_buf key = {0};
    link_parents(job, &key);
    qsort((void *)order, count, sizeof(pfw_job_process *), by_start);
    for (size_t i = 0; i < count; i++) {
        pfw_job_process *p = order[i];
        const pfw_job_process *parent = p->parent == PFW_NO_PROCESS ? NULL : &all[p->parent];
        p->rank = p->rank < 0 && parent ? parent->rank : p->rank;
        if (parent && p->role != PFW_IS_MONITOR && works_for(p, parent)) {
            p->role = PFW_IS_WORKER;
            p->owner = parent->owner;
        } else if (p->role != PFW_IS_MONITOR) {
            main_list[mains++] = p;
        }
    }
    qsort((void *)main_list, mains, sizeof(pfw_job_process *), by_program);
    tell_ranks_from_stages(job, main_list, mains);
    for (size_t i = 0; i < count; i++) /* an owner may have become a worker itself */
        order[i]->owner = all[order[i]->owner].owner;
    bool ok = !key.failed;
    pfw_buf_free(&key);
    free((void *)order);
    return ok;
}
