/* bottleneck.c - the first line of a diagnosis: what the job waits for most, and the fix. */
#include "ops/diagnose/rules/findings.h"

static void put_amount(pfw_diagnosis *d, int64_t time)
{
    pfw_buf_printf(&d->headline, "%s of %s (%s)", PFW_TIME(time), PFW_TIME(d->profile.yardstick),
                   PFW_PERCENT(pfw_share_of_job(d, time)));
}

static void put_fix(pfw_diagnosis *d, const pfw_finding *f)
{
    pfw_buf_string(&d->headline, ". ");
    pfw_buf_text(&d->headline,
                 f ? pfw_buf_view(&f->advice)
                   : pfw_text_of("Move less data, or overlap more of it with compute."));
}

/* The most particular finding that explains much of the I/O: a cause comes before its symptoms. */
static const pfw_finding *main_cause(const pfw_diagnosis *d)
{
    static const char *const rules[] = {
        "unseen_io",        "failures",     "single_writer",    "sync",
        "slow_file_system", "reopening",    "many_small_files", "rereads",
        "straggler",        "small_writes", "small_reads",      "random_access",
        "uneven_writes",    "start_up",     "other_scopes",     "metadata"};
    const pfw_process_figures *starved = d->costs.starved;
    if (starved && 2 * starved->own.io_in_waits > d->costs.least_io &&
        pfw_finding_of(d, "exposed_io"))
        return pfw_finding_of(d, "exposed_io");
    for (size_t i = 0; i < PFW_COUNT(rules); i++) {
        const pfw_finding *f = pfw_finding_of(d, rules[i]);
        if (f && f->stake >= d->costs.least_io / 3)
            return f;
    }
    return pfw_finding_of(d, d->costs.waited_io > d->costs.own_io && starved ? "input_starved"
                                                                             : "exposed_io");
}

static void name_io(pfw_diagnosis *d)
{
    const pfw_costs *c = &d->costs;
    const pfw_finding *cause = main_cause(d);
    d->bottleneck = "io";
    /* A stage gains only until the one beside it is the last to end. */
    d->saving = c->least_io;
    if (c->late && c->late->standing.weight > 0)
        d->saving = pfw_time_between(
            pfw_scaled(pfw_time_between(c->late->standing.lead, pfw_least_io(c->late)),
                       c->late->standing.weight),
            d->saving);
    pfw_buf_string(&d->headline, "I/O is the bottleneck: the job waits ");
    put_amount(d, c->least_io);
    pfw_buf_string(&d->headline,
                   c->unseen_io > c->least_io / 2   ? " for transfers that the tracer did not see"
                   : c->in_turns > c->least_io / 2  ? " for ranks that do their I/O in turn"
                   : c->waited_io > c->least_io / 2 ? " for the I/O of its workers"
                                                    : " in blocking calls");
    if (c->in_turns > c->least_io / 2)
        pfw_buf_string(&d->headline, ". Let them do it at the same time.");
    else
        put_fix(d, cause);
}

static void name_input(pfw_diagnosis *d)
{
    const pfw_costs *c = &d->costs;
    d->bottleneck = "input_pipeline";
    d->saving = c->input_wait;
    pfw_buf_string(&d->headline, "The input pipeline is the bottleneck: the job waits ");
    put_amount(d, c->input_wait);
    pfw_buf_string(&d->headline, !pfw_helpers_of(c->starved)->count ? " for input"
                                 : pfw_waits_for_start(&d->profile, c->starved)
                                     ? " for input, mostly for its workers' first items"
                                     : " for its workers to prepare input, not for I/O");
    put_fix(d, pfw_finding_of(d, "input_starved"));
}

static void name_imbalance(pfw_diagnosis *d, const pfw_finding *late)
{
    const pfw_costs *c = &d->costs;
    d->bottleneck = "imbalance";
    d->saving = c->late ? c->balancing_saves : late->stake;
    if (c->late) {
        pfw_buf_string(&d->headline, "Imbalance is the bottleneck: ");
        pfw_put_process_name(&d->profile, c->late, &d->headline);
        uint32_t alike =
            d->profile.lateness.process == PFW_NO_PROCESS ? 0 : d->profile.lateness.alike;
        if (alike)
            pfw_buf_printf(&d->headline, " and %s more", PFW_FIGURE(alike));
        pfw_buf_printf(&d->headline, " hold%s up the others for ", alike ? "" : "s");
    } else {
        pfw_buf_string(&d->headline, "Waiting for other ranks is the bottleneck: it takes ");
    }
    put_amount(d, late->stake);
    if (!c->late && pfw_urgency_of(d, c->most_io - c->least_io) == PFW_HIGH)
        pfw_buf_printf(&d->headline, ", while other threads do I/O for %s, which may be the cause",
                       PFW_TIME(c->most_io - c->least_io));
    put_fix(d, late);
}

static pfw_budget_part largest_part(const pfw_budget *budget)
{
    pfw_budget_part largest = PFW_SPENT_UNTRACED;
    for (pfw_budget_part part = 0; part < PFW_BUDGET_PARTS; part++)
        largest = budget->parts[part] > budget->parts[largest] ? part : largest;
    return largest;
}

static bool has_workers(const pfw_profile *p)
{
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++)
        if (pfw_is_helper(&PFW_PROCESSES(p)[i]))
            return true;
    return false;
}

/* Says why the rest cannot be taken for computation, if so. */
static bool has_doubt(pfw_diagnosis *d)
{
    const pfw_costs *c = &d->costs;
    const pfw_profile *p = &d->profile;
    pfw_budget_part largest = largest_part(&c->budget);
    int64_t time = c->budget.parts[largest];
    bool has_calls = pfw_usage_total(p->scopes[PFW_ALL_SCOPES].usage).calls;
    double cpu = PFW_SHARE(c->own_cpu_time, c->recorded_time);
    pfw_buf *out = &d->headline;
    if (!time)
        pfw_buf_string(out, "the events have no durations.");
    else if (pfw_urgency_of(d, c->most_io) == PFW_HIGH && largest != PFW_SPENT_RANK_WAIT)
        pfw_buf_printf(out,
                       "I/O costs between %s and %s of its %s. Name the spans of compute with "
                       "--compute, or those of waiting with --waits.",
                       PFW_TIME(c->least_io), PFW_TIME(c->most_io), PFW_TIME(p->yardstick));
    else if (largest == PFW_SPENT_UNTRACED && c->between_stages > time / 2)
        pfw_buf_printf(out, "for %s of its %s, no traced process is alive.",
                       PFW_TIME(c->between_stages), PFW_TIME(p->yardstick));
    else if (pfw_blind_spot(d, NULL))
        pfw_buf_printf(out, "its known I/O takes %s, but the trace does not show everything.",
                       PFW_PERCENT(pfw_share_of_job(d, c->least_io)));
    else if (largest != PFW_SPENT_COMPUTE && largest != PFW_SPENT_UNTRACED)
        pfw_buf_printf(out, "%s of its %s is %s, and the trace does not show why.", PFW_TIME(time),
                       PFW_TIME(p->yardstick), pfw_budget_words[largest]);
    else if (largest == PFW_SPENT_UNTRACED && !has_calls && !c->gpu.window)
        pfw_buf_string(out, "the trace has no I/O calls, and few spans that are known as compute. "
                            "Name those with --compute.");
    else if (largest == PFW_SPENT_UNTRACED && c->sleeps)
        pfw_buf_printf(
            out, "%s of its %s is untraced, and it used a CPU for only %s of the time. %s",
            PFW_TIME(time), PFW_TIME(p->yardstick), PFW_PERCENT(cpu),
            has_workers(p) ? "It may wait for its workers, as when they share a lock, or "
                             "for a GPU. A span around its wait for input would tell."
                           : "It sleeps, or waits for a GPU, a lock or the network.");
    else
        return false;
    return true;
}

static void name_computation(pfw_diagnosis *d)
{
    const pfw_costs *c = &d->costs;
    int64_t time = c->budget.parts[PFW_SPENT_COMPUTE],
            idle = c->gpu.window - c->gpu.compute - c->gpu.communication - c->gpu.copies;
    bool is_assumed = c->budget.parts[PFW_SPENT_UNTRACED] > time;
    pfw_add_to(&time, is_assumed ? c->budget.parts[PFW_SPENT_UNTRACED] : 0);
    d->bottleneck = "computation";
    pfw_buf_string(&d->headline, "Computation is the bottleneck: it takes ");
    put_amount(d, time);
    if (idle > c->gpu.window / 2)
        pfw_buf_printf(&d->headline,
                       ", mostly on the host, since the GPU is idle for %s of its time. Use larger "
                       "batches, or launch fewer kernels.",
                       PFW_PERCENT(PFW_SHARE(idle, c->gpu.window)));
    else if (c->gpu.window)
        pfw_buf_printf(&d->headline,
                       ", and the GPU is busy for %s of its time. Tune the longest kernels.",
                       PFW_PERCENT(1 - PFW_SHARE(idle, c->gpu.window)));
    else if (!pfw_usage_total(d->profile.scopes[PFW_ALL_SCOPES].usage).calls)
        pfw_buf_string(&d->headline, ". Profile the code itself.");
    else
        pfw_buf_printf(&d->headline, ", and I/O %s. Profile the code itself.",
                       PFW_PERCENT(pfw_share_of_job(d, c->least_io)));
}

/* A rank that waits in MPI keeps a CPU busy, and so seems to compute. */
static bool may_wait_for_ranks(const pfw_diagnosis *d)
{
    const pfw_profile *p = &d->profile;
    const int64_t *parts = d->costs.budget.parts;
    size_t ranks = 0;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++)
        ranks += PFW_PROCESSES(p)[i].rank >= 0 && pfw_is_rank(p, &PFW_PROCESSES(p)[i]);
    return ranks > 1 && !p->lateness.is_collective && !parts[PFW_SPENT_RANK_WAIT] &&
           parts[PFW_SPENT_UNTRACED] > parts[PFW_SPENT_COMPUTE];
}

/* Where the time of a workflow goes is known even if its cause is not. */
static void name_longest_stage(pfw_diagnosis *d)
{
    pfw_stage_time stage = pfw_longest_stage(d);
    if (!stage.runs || pfw_urgency_of(d, stage.time) != PFW_HIGH ||
        stage.first->standing.parent == PFW_NO_PROCESS)
        return;
    pfw_buf_string(&d->headline, "The longest stage is ");
    pfw_put_stage_name(&d->profile, stage, &d->headline);
    pfw_buf_string(&d->headline, ", with ");
    put_amount(d, stage.time);
    pfw_buf_string(&d->headline,
                   stage.runs > 1 ? ". If they are independent, run them side by side or as one. "
                                  : ". ");
}

void pfw_name_bottleneck(pfw_diagnosis *d)
{
    const pfw_costs *c = &d->costs;
    const pfw_finding *late =
        pfw_finding_of(d, c->late && d->profile.lateness.process == PFW_NO_PROCESS ? "critical_path"
                                                                                   : "late_rank");
    int64_t imbalance = c->late                             ? c->late_by_itself
                        : late && late->urgency == PFW_HIGH ? late->stake
                                                            : 0;
    int64_t most = PFW_MAX(PFW_MAX(c->least_io, c->making_input), late ? imbalance : 0);
    d->saving = -1;
    pfw_put_run(&d->profile, &d->headline);
    if (pfw_blind_spot(d, "failed"))
        pfw_buf_string(&d->headline, "The command failed. ");
    if (most && pfw_urgency_of(d, most) == PFW_HIGH) {
        if (most == c->least_io)
            name_io(d);
        else if (most == c->making_input)
            name_input(d);
        else if (late)
            name_imbalance(d, late);
        return;
    }
    name_longest_stage(d);
    size_t start = d->headline.size;
    d->bottleneck = "unknown";
    pfw_buf_string(&d->headline, "Cannot tell what this job waits for: ");
    if (has_doubt(d))
        return;
    d->headline.size = start;
    name_computation(d);
    if (may_wait_for_ranks(d))
        pfw_buf_string(&d->headline, " No collective is recorded, so some of that time may be "
                                     "waiting for a late rank.");
}
