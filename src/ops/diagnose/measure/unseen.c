/* unseen.c - sets the bytes that the kernel counted against those that the tracer saw. */
#include "ops/diagnose/measure/profile.h"

/* Loading a program and writing its trace explain smaller gaps. */
#define FEWEST_MISSED_BYTES (16 << 20)

/* In bytes a nanosecond. A program imports at up to this rate before its trace begins, and slower
 * transfers do not explain its time. */
#define LOADING_RATE 0.05
#define SLOWEST_RATE 0.02

static void judge_recording(pfw_process_figures *process, const pfw_kernel_usage *usage,
                            bool maps_files)
{
    pfw_standing *standing = &process->standing;
    standing->is_counted = true;
    /* What goes to children through pipes counts as moved, so then storage must confirm it. */
    int64_t counted =
        process->own.has_children ? PFW_MIN(usage->moved, usage->from_disk) : usage->moved;
    standing->kernel_bytes = maps_files ? PFW_MAX(counted, usage->from_disk) : counted;
    double missed = (double)standing->kernel_bytes - (double)standing->seen_bytes -
                    LOADING_RATE * (double)pfw_time_between(usage->start, process->life.start);
    if (missed < FEWEST_MISSED_BYTES || missed < 0.1 * (double)standing->seen_bytes)
        return;
    standing->missed_bytes = standing->kernel_bytes - standing->seen_bytes;
    if ((double)process->own.unseen_bytes >= PFW_MOSTLY * missed || process->own.has_children)
        return;
    pfw_budget *budget = &process->own.budget;
    int64_t blocked = budget->parts[PFW_SPENT_UNTRACED] -
                      PFW_MAX(usage->user_time - budget->parts[PFW_SPENT_COMPUTE], 0);
    if (missed >= SLOWEST_RATE * (double)blocked)
        pfw_budget_move(budget, PFW_SPENT_UNTRACED, PFW_SPENT_UNSEEN_IO, blocked);
}

void pfw_find_missed_bytes(pfw_profile *p)
{
    pfw_process_figures *all = PFW_PROCESSES(p), *end = all + PFW_PROCESS_COUNT(p);
    bool maps_files = false, lacks_sizes = p->scopes[PFW_ALL_SCOPES].unsized;
    for (size_t i = 1; i < PFW_FILE_COUNT(p); PFW_NEXT_FILE(p, i))
        maps_files |= PFW_FILES(p)[i].is_mapped && PFW_FILES(p)[i].scope <= PFW_TEMPORARY;
    if (lacks_sizes || pfw_is_filtered(p))
        return;
    for (const pfw_process_figures *process = all; process < end; process++) {
        uint32_t recorded = (uint32_t)(process - all);
        while (!pfw_model_of(p, &all[recorded])->usage &&
               all[recorded].standing.parent != PFW_NO_PROCESS)
            recorded = all[recorded].standing.parent;
        pfw_add_to(&all[recorded].standing.seen_bytes, process->own.seen_bytes);
    }
    for (pfw_process_figures *process = all; process < end; process++) {
        const pfw_kernel_usage *usage = pfw_model_of(p, process)->usage;
        if (usage && usage->moved >= 0)
            judge_recording(process, usage, maps_files);
    }
}
