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

/* The keys under which a track looks for its process: with its file, and else without. */
static pfw_text neighbour_key(const pfw_job_process *p, bool with_file, pfw_buf *key)
{
    pfw_process_id_key(key, p->host, pfw_fixed_value(p->recorded_rank, 0));
    pfw_put_varint(key, with_file ? p->last_input + 1 : 0);
    return pfw_buf_view(key);
}

/* Kineto gives each GPU a pid, and the profiler some more. False if out of memory. */
static bool find_tracks(pfw_job_model *job, pfw_buf *key)
{
    pfw_job_process *all = PFW_JOB_PROCESSES(job);
    uint32_t count = (uint32_t)PFW_JOB_PROCESS_COUNT(job);
    pfw_map owners = {0};
    bool ok = true;
    for (uint32_t i = 2 * count; ok && i-- > 0;) {
        if (!all[i / 2].runs_code)
            continue;
        const pfw_entry *entry =
            pfw_map_put(&owners, neighbour_key(&all[i / 2], i % 2, key), sizeof i);
        if ((ok = entry))
            *PFW_VALUE(entry, uint32_t) = i / 2;
    }
    for (pfw_job_process *p = all; ok && p < all + count; p++) {
        if (p->runs_code || p->role == PFW_IS_MONITOR ||
            !(p->uses_device || p->pid.kind == PFW_STRING))
            continue;
        const pfw_entry *entry = pfw_map_find(&owners, neighbour_key(p, true, key));
        if (!entry && !(entry = pfw_map_find(&owners, neighbour_key(p, false, key))))
            continue;
        job->has_tracks = p->is_track = true;
        p->role = PFW_IS_WORKER;
        p->parent = p->owner = *PFW_VALUE(entry, uint32_t);
    }
    pfw_map_free(&owners);
    return ok;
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

static int by_program(const void *a, const void *b)
{
    const pfw_job_process *x = *(pfw_job_process *const *)a, *y = *(pfw_job_process *const *)b;
    int order = (x->rank > y->rank) - (x->rank < y->rank);
    order = order ? order : pfw_command_order(x, y);
    return order ? order : by_start(a, b);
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
                        p->start <= longest->end;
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
    bool ok = find_tracks(job, &key);
    qsort((void *)order, count, sizeof(pfw_job_process *), by_start);
    for (size_t i = 0; i < count; i++) {
        pfw_job_process *p = order[i];
        const pfw_job_process *parent = p->parent == PFW_NO_PROCESS ? NULL : &all[p->parent];
        p->rank = p->rank < 0 && parent ? parent->rank : p->rank;
        if (p->is_track)
            continue;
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
    ok &= !key.failed;
    pfw_buf_free(&key);
    free((void *)order);
    return ok;
}
