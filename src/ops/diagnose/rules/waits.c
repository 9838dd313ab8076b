/* waits.c - the rules about what the leading threads wait for. */
#include <math.h>

#include "ops/diagnose/report/json.h"
#include "ops/diagnose/rules/findings.h"

/* ---- Input ---- */

/* The part of a wait in which no helper was at work yet. */
static int64_t starting_time(const pfw_process_figures *starved)
{
    const pfw_helper_time *helpers = pfw_helpers_of(starved);
    return helpers->count
               ? pfw_time_between(helpers->covered, starved->own.budget.parts[PFW_SPENT_INPUT_WAIT])
               : 0;
}

bool pfw_waits_for_start(const pfw_profile *p, const pfw_process_figures *starved)
{
    double in_firsts = 0, in_all = 0;
    for (size_t i = 0; i < PFW_STEP_COUNT(p); i++) {
        const pfw_step *step = &PFW_STEPS(p)[i];
        in_all += (double)step->budget.parts[PFW_SPENT_INPUT_WAIT];
        in_firsts +=
            !i || step->place_in_phase == 1 ? (double)step->budget.parts[PFW_SPENT_INPUT_WAIT] : 0;
    }
    bool has_later_steps = PFW_STEP_COUNT(p) > 2 * PFW_MAX(PFW_PHASE_COUNT(p), 1);
    return pfw_helpers_of(starved)->count &&
           (2 * starting_time(starved) > starved->own.budget.parts[PFW_SPENT_INPUT_WAIT] ||
            (has_later_steps && in_firsts > in_all / 2));
}

/* Whether several workers spend most of the wait neither in I/O nor on a CPU. */
static bool workers_sleep(const pfw_profile *p, const pfw_process_figures *starved)
{
    const pfw_kernel_usage *usage = pfw_model_of(p, starved)->usage;
    const pfw_helper_time *helpers = pfw_helpers_of(starved);
    if (helpers->at_once < 2 || !usage || usage->main_thread_time < 0 || usage->user_time < 0)
        return false;
    double on_cpu =
        (double)usage->user_time + (double)usage->system_time - (double)usage->main_thread_time;
    return on_cpu + (double)helpers->in_io < (double)helpers->covered / 2;
}

static void advise_on_input(const pfw_profile *p, const pfw_process_figures *starved,
                            pfw_finding *f)
{
    const pfw_helper_time *helpers = pfw_helpers_of(starved);
    const int64_t *parts = starved->own.budget.parts;
    int64_t wait = parts[PFW_SPENT_INPUT_WAIT], starting = starting_time(starved);
    /* The helpers took wait + busy to supply `busy` of work, which scales their number. */
    int64_t busy =
        (starved->own.in_steps ? starved->own.in_steps : pfw_interval_length(starved->life)) -
        wait - starved->own.io_in_waits;
    double workers = (double)helpers->at_once;
    /* Without spans, the consumer's own work on a GPU looks like waiting. */
    double needed = busy <= 0 || starved->standing.wait_is_inferred ? NAN
                    : helpers->count
                        ? ceil(workers * (1 + PFW_SHARE(wait - starting, busy)))
                        : ceil(PFW_SHARE((double)wait + (double)starved->own.io_in_waits, busy));
    pfw_json_put_count(&f->evidence, "workers", (uint64_t)helpers->at_once);
    pfw_json_put_real(&f->evidence, "workers_needed", needed);
    if (pfw_waits_for_start(p, starved)) {
        pfw_advise(
            f,
            "Start the workers earlier, and keep them alive between epochs (persistent_workers).");
        return;
    }
    if (workers_sleep(p, starved))
        pfw_advise(
            f,
            "The workers are mostly off the CPU: check that they do not wait for one another, or "
            "for a service. If not, add workers");
    else
        pfw_advise(f, helpers->count ? "Add workers" : "Prepare the input ahead, in workers");
    if (needed <= 1000)
        pfw_buf_printf(&f->advice, ": about %s would end the wait", PFW_FIGURE(needed));
    if (needed <= 1000 && helpers->count)
        pfw_buf_printf(&f->advice, ", in place of %s", PFW_FIGURE(workers));
    pfw_buf_string(&f->advice, starved->standing.waited_io > wait / 2
                                   ? ", if the storage can keep up."
                               : helpers->count ? ". With no CPUs to spare, make each item cheaper."
                                                : ".");
}

pfw_outcome pfw_judge_starvation(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    const pfw_process_figures *starved = f->culprit = d->costs.starved;
    for (size_t i = 0; !starved && i < PFW_PROCESS_COUNT(p); i++)
        if (!pfw_is_helper(&PFW_PROCESSES(p)[i]) &&
            (PFW_PROCESSES(p)[i].own.names[PFW_NAME_OF_WAITS] ||
             (PFW_PROCESSES(p)[i].standing.has_idle_readers && !d->costs.sleeps)))
            return PFW_PASSES;
    if (!starved)
        return pfw_cannot_judge(f, "nothing shows a wait for input; name such spans with --waits");
    int64_t wait = starved->own.budget.parts[PFW_SPENT_INPUT_WAIT],
            starting = starting_time(starved);
    int64_t in_io = PFW_MIN(starved->standing.waited_io, wait - starting),
            making = wait - starting - in_io;
    f->stake = d->costs.input_wait;
    pfw_buf_string(&f->summary, "The consumer, ");
    pfw_put_process_name(p, starved, &f->summary);
    pfw_buf_printf(&f->summary, ", waits %s of its %s for input.", PFW_TIME(wait),
                   PFW_TIME(pfw_interval_length(starved->life)));
    if (pfw_helpers_of(starved)->count)
        pfw_buf_printf(&f->summary,
                       " Meanwhile its workers spend %s decoding or in other work, %s in I/O, and "
                       "%s starting up or ending.",
                       PFW_TIME(making), PFW_TIME(in_io), PFW_TIME(starting));
    else if (starved->own.io_in_waits)
        pfw_buf_printf(&f->summary,
                       " It makes the input itself, and that is apart from %s of reading.",
                       PFW_TIME(starved->own.io_in_waits));
    else
        pfw_buf_string(&f->summary, " No worker or thread of the trace reads for it.");
    if (starved->standing.wait_is_inferred)
        pfw_buf_string(&f->summary,
                       " No span shows the wait; it follows from the workers never being idle.");
    pfw_buf_printf(&f->threshold, "a stake of %s of the job",
                   PFW_PERCENT(p->settings->limits.medium_share));
    pfw_json_put_seconds(&f->evidence, "wait_s", wait);
    pfw_json_put_seconds(&f->evidence, "io_s", in_io);
    pfw_json_put_seconds(&f->evidence, "decoding_s", making);
    pfw_json_put_seconds(&f->evidence, "starting_s", starting);
    advise_on_input(p, starved, f);
    pfw_select_member(starved, f);
    pfw_select_name(p, starved->own.names[PFW_NAME_OF_WAITS], f);
    return pfw_trips_if(pfw_urgency_of(d, f->stake) != PFW_ONLY_A_NOTE);
}

/* ---- Ranks ---- */

static void describe_late_rank(const pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_lateness *l = &d->profile.lateness;
    pfw_buf_printf(&f->summary, "Of %s ranks, ", PFW_FIGURE(l->ranks));
    pfw_put_process_name(&d->profile, f->culprit, &f->summary);
    if (l->drifts)
        pfw_buf_printf(&f->summary, " falls behind the others, by %s in the end.",
                       PFW_TIME(l->delay));
    else
        pfw_buf_printf(&f->summary,
                       " arrives %s late on average, in %s %s, and is last in %s of them.",
                       PFW_TIME(l->delay), PFW_FIGURE(l->rounds),
                       l->is_collective ? "collectives" : "steps", PFW_PERCENT(l->times_last));
    for (size_t i = 0; i < PFW_MIN(l->alike, PFW_COUNT(l->others)); i++) {
        pfw_buf_string(&f->summary, i ? ", " : " About as late: ");
        pfw_put_process_name(&d->profile, &PFW_PROCESSES(&d->profile)[l->others[i]], &f->summary);
    }
    if (l->alike) {
        pfw_buf_string(&f->summary, l->alike > PFW_COUNT(l->others) ? " and more." : ".");
        pfw_advise(f,
                   "Give those ranks less of the work; if the work is equal, check their nodes.");
    }
    if (!l->is_collective && !l->drifts)
        pfw_buf_string(&f->summary,
                       " No collective is recorded, so the ranks are compared at what they "
                       "all repeat, and taken to synchronise between them.");
    if (d->costs.late_by_itself < d->costs.late_by / 2)
        pfw_advise(f, "Its own I/O or input makes it late: fix that, or spread it over the ranks.");
    pfw_json_put_seconds(&f->evidence, "delay_s", l->delay);
    pfw_json_put_count(&f->evidence, "synchronisations", l->rounds);
    pfw_json_put_real(&f->evidence, "share_last", l->times_last);
    pfw_json_put_seconds(&f->evidence, "balancing_saves_s", d->costs.balancing_saves);
}

pfw_outcome pfw_judge_lateness(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    const pfw_lateness *l = &p->lateness;
    int64_t wait = d->costs.budget.parts[PFW_SPENT_RANK_WAIT];
    pfw_buf_printf(&f->threshold, "a delay beyond noise, which costs %s of the job",
                   PFW_PERCENT(p->settings->limits.late_share));
    if (l->process != PFW_NO_PROCESS) {
        f->culprit = d->costs.late;
        f->stake = d->costs.late_by;
        describe_late_rank(d, f);
        pfw_select_member(f->culprit, f);
        pfw_select_name(p, f->culprit->own.names[PFW_NAME_OF_BARRIERS], f);
        return PFW_TRIPS;
    }
    if (!l->is_compared && !wait)
        return pfw_cannot_judge(f, "no two ranks have collectives or repeated calls in common");
    f->stake = l->is_collective ? l->rotating : wait;
    f->is_no_waste = f->stake < p->yardstick / (l->is_collective ? 4 : 2);
    pfw_buf_printf(&f->summary,
                   l->is_collective
                       ? "A rank waits %s for the last one to arrive, which is another each time."
                       : "A rank spends %s in communication. The trace does not show which rank it "
                         "waits for, if any.",
                   PFW_TIME(f->stake));
    pfw_advise(f, l->is_collective
                      ? "Even out the work within each step, or synchronise less often."
                      : "Diagnose the traces of all ranks together; if none is late, communicate "
                        "less, or overlap it with compute.");
    pfw_buf_string(&f->selection, " and activity == \"communication\"");
    f->selects_more = true;
    return pfw_trips_if((double)f->stake >= p->settings->limits.late_share * (double)p->yardstick &&
                        f->stake);
}

/* ---- Holes ---- */

pfw_holes pfw_holes_of(const pfw_profile *p)
{
    pfw_holes holes = {0};
    int64_t most = 0;
    bool is_counted = true; /* the kernel's counts would show what a dup hides */
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[PFW_ITEMS(&p->order, uint32_t)[i]];
        const pfw_standing *s = &process->standing;
        is_counted &= s->parent != PFW_NO_PROCESS || s->is_counted;
        /* But few bytes can take long, so the CPU must also have been busy. */
        const pfw_kernel_usage *usage = pfw_model_of(p, process)->usage;
        is_counted &= !usage || (double)usage->user_time + (double)usage->system_time >=
                                    PFW_MOSTLY * (double)pfw_time_between(usage->start, usage->end);
        holes.jumps += process->own.jumps;
        holes.dups += process->own.idle_dups;
        pfw_add_to(&holes.jumped_bytes, process->own.unseen_bytes);
        pfw_add_to(&holes.missed_bytes, s->missed_bytes);
        pfw_add_to(&holes.kernel_bytes, s->missed_bytes ? s->kernel_bytes : 0);
        int64_t bytes = PFW_MAX(PFW_MAX(s->missed_bytes, process->own.unseen_bytes),
                                process->own.idle_dups > 0);
        holes.worst = bytes > most ? process : holes.worst;
        most = PFW_MAX(most, bytes);
    }
    holes.dups = is_counted && !holes.missed_bytes ? 0 : holes.dups;
    for (size_t i = 1; i < PFW_FILE_COUNT(p); PFW_NEXT_FILE(p, i))
        holes.mapped_files += PFW_FILES(p)[i].scope == p->focus && PFW_FILES(p)[i].is_mapped;
    return holes;
}

pfw_outcome pfw_judge_unseen(pfw_diagnosis *d, pfw_finding *f)
{
    pfw_holes holes = pfw_holes_of(&d->profile);
    f->stake = d->costs.unseen_io;
    f->culprit = holes.worst;
    if (holes.missed_bytes)
        pfw_buf_printf(&f->summary, "The tracer saw %s of the %s that the kernel counted. ",
                       PFW_BYTES(holes.kernel_bytes - holes.missed_bytes),
                       PFW_BYTES(holes.kernel_bytes));
    if (holes.jumps)
        pfw_buf_printf(&f->summary,
                       "A file's position jumps after a pause %s time%s, by %s in all, as when "
                       "numpy loads or saves an array. ",
                       PFW_FIGURE(holes.jumps), pfw_plural(holes.jumps),
                       PFW_BYTES(holes.jumped_bytes));
    if (holes.dups)
        pfw_buf_printf(&f->summary,
                       "Files that are redirected with dup, as by a shell's >: %s. The tracer sees "
                       "no transfer to those. ",
                       PFW_FIGURE(holes.dups));
    if (holes.mapped_files)
        pfw_buf_printf(&f->summary, "Mapped files, whose use leaves no events: %s. ",
                       PFW_FIGURE(holes.mapped_files));
    if (!f->summary.size)
        return PFW_PASSES;
    pfw_buf_printf(&f->summary,
                   f->stake ? "That accounts for %s of the time that is not traced."
                            : "The trace cannot show what that costs.",
                   PFW_TIME(f->stake));
    if (!f->stake)
        pfw_advise(
            f, d->costs.recorded_time
                   ? "To see the calls, use plain reads and writes."
                   : "Record the job with `pfw record`, which adds the kernel's count of bytes.");
    pfw_buf_string(&f->threshold, "any sign of transfers that left no events");
    pfw_json_put_count(&f->evidence, "unseen_bytes",
                       (uint64_t)PFW_MAX(holes.missed_bytes, holes.jumped_bytes));
    pfw_json_put_count(&f->evidence, "jumps", holes.jumps);
    pfw_json_put_count(&f->evidence, "dups", holes.dups);
    pfw_json_put_count(&f->evidence, "mapped_files", holes.mapped_files);
    pfw_buf_string(&f->selection,
                   " and (name like \"lseek*\" or name like \"dup*\" or name like \"mmap*\")");
    f->selects_more = true;
    return PFW_TRIPS;
}
