/* calls.c - the rules about how calls are made. */
#include <inttypes.h>
#include <math.h>

#include "event/times.h"
#include "ops/diagnose/rules/findings.h"
#include "json/writer.h"

enum { MOST_TAILS_IN_A_QUERY = 100, FEWEST_FOR_A_MAJORITY = 10, FEWEST_FOR_A_HABIT = 3 };

#define TRANSFERS " and io_kind in [\"read\", \"write\"]"

static const pfw_usage *usage_of(const pfw_diagnosis *d, const pfw_finding *f)
{
    return &d->profile.sets[f->rule->set];
}

/* Says how many the rule's calls are and what they cost, and returns their share of the time. */
static double describe_cost(const pfw_diagnosis *d, pfw_finding *f, const char *calls)
{
    const pfw_usage *usage = usage_of(d, f);
    double share = PFW_SHARE(usage->time, d->focus.total.time);
    pfw_buf_printf(&f->summary, "%s %s take %s, which is %s of the summed I/O time.",
                   PFW_FIGURE(usage->calls), calls, PFW_TIME(usage->time), PFW_PERCENT(share));
    pfw_json_put_real(&f->evidence, "share_of_io_time", share);
    return share;
}

static bool lacks_loader_workers(const pfw_profile *p)
{
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        pfw_text command = pfw_model_of(p, &PFW_PROCESSES(p)[i])->command;
        if (command.size &&
            memmem(command.data, command.size, "read_threads=0", strlen("read_threads=0")))
            return true;
    }
    return false;
}

pfw_outcome pfw_judge_exposure(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    const pfw_usage *usage = p->scopes[p->focus].usage;
    pfw_wide busy = 0, exposed = 0;
    d->work.items.size = 0;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[i];
        busy += process->busy[p->focus].length;
        exposed += PFW_MIN(process->cost.length, process->busy[p->focus].length);
        if (!pfw_is_helper(process) && process->stakes[PFW_SET_ALL].length)
            pfw_ranking_add(&d->work, process->stakes[PFW_SET_ALL].length, i);
    }
    if (p->scopes[p->focus].aggregates)
        return pfw_cannot_judge(f, "aggregated calls have no times of their own");
    double share = PFW_SHARE(exposed, busy), limit = p->settings->limits.exposed_share;
    size_t waiting = pfw_ranking_count(&d->work);
    pfw_typical typical = pfw_ranking_typical(&d->work);
    pfw_buf_printf(&f->summary, "%s of the I/O time is not hidden behind compute",
                   PFW_PERCENT(share));
    if (waiting > 1)
        pfw_buf_printf(&f->summary, ": %s on the median process, and %s on the slowest",
                       PFW_TIME(typical.median), PFW_TIME(typical.most));
    pfw_buf_char(&f->summary, '.');
    pfw_buf_printf(&f->threshold, "over %s of the I/O time is unoverlapped", PFW_PERCENT(limit));
    pfw_json_put_real(&f->evidence, "unoverlapped_share", share);
    if (d->costs.waited_io > d->costs.own_io)
        pfw_advise(f, "Move less data, use faster storage, or have more calls in flight at once.");
    else if (2 * usage[PFW_DOES_READ].time <= d->focus.total.time)
        pfw_buf_string(&f->advice, "hand the writing to another thread.");
    else
        pfw_buf_string(&f->advice, d->costs.starved ? "prefetch, with data loader workers."
                                                    : "prefetch on another thread.");
    if (lacks_loader_workers(p))
        pfw_buf_string(&f->advice, " The recorded command has read_threads=0: raise it.");
    return pfw_trips_if(share > limit);
}

pfw_outcome pfw_judge_small_calls(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_thresholds *limits = &d->profile.settings->limits;
    unsigned kind = f->rule->set == PFW_SET_SMALL_READS ? PFW_DOES_READ : PFW_DOES_WRITE;
    const pfw_usage *small = usage_of(d, f),
                    *all = &d->profile.scopes[d->profile.focus].usage[kind];
    double share = PFW_SHARE(small->calls, all->calls),
           mean = PFW_SHARE(small->bytes, small->calls);
    pfw_buf_printf(&f->summary, "%s of the %ss are under %s, with a mean of %s. ",
                   PFW_PERCENT(share), pfw_io_kind_names[kind], PFW_BYTES(limits->small_bytes),
                   PFW_BYTES(rint(mean)));
    describe_cost(d, f, "such calls");
    if (pfw_could_use_mpi_io(&d->profile))
        pfw_buf_string(&f->advice, " Where ranks share a file, use collective I/O.");
    pfw_buf_printf(&f->threshold,
                   "over %s calls and %s of all are small, or the mean call is small and they take "
                   "over %s of the I/O time",
                   PFW_FIGURE(limits->small_calls), PFW_PERCENT(limits->small_share),
                   PFW_PERCENT(limits->small_time_share));
    pfw_json_put_real(&f->evidence, "share_of_calls", share);
    pfw_json_put_real(&f->evidence, "mean_bytes", mean);
    pfw_buf_printf(&f->selection, " and io_kind == \"%s\" and bytes < %" PRId64,
                   pfw_io_kind_names[kind], (int64_t)ceil(limits->small_bytes));
    return pfw_trips_if(
        (share > limits->small_share && (double)small->calls > limits->small_calls) ||
        (small->calls >= FEWEST_FOR_A_MAJORITY &&
         PFW_SHARE(all->bytes, all->calls) < limits->small_bytes &&
         PFW_SHARE(all->time, d->focus.total.time) > limits->small_time_share));
}

pfw_outcome pfw_judge_metadata(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    const pfw_thresholds *limits = &p->settings->limits;
    double share = describe_cost(d, f, "metadata calls"), most = 0;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++)
        most = fmax(most, (double)PFW_PROCESSES(p)[i].usage[PFW_DOES_METADATA].time);
    for (size_t i = 0, named = 0, count = pfw_rank_groups(&d->work); i < count && named < 3; i++) {
        const pfw_call_group *group = &PFW_GROUPS(p)[pfw_ranking_at(&d->work, i).index];
        if (group->kind != PFW_DOES_METADATA)
            continue;
        pfw_buf_string(&f->summary, named++ ? ", " : " Most goes to ");
        pfw_buf_text(&f->summary, pfw_dictionary_text(&p->dictionary, group->name));
        pfw_buf_printf(&f->summary, " (%s)", PFW_TIME(group->usage.time));
    }
    pfw_buf_char(&f->summary, '.');
    if (usage_of(d, f)->calls < FEWEST_FOR_A_MAJORITY * PFW_PROCESS_COUNT(p))
        pfw_advise(f,
                   "The calls are few but slow: look at the load on that file system's metadata.");
    pfw_buf_printf(&f->threshold, "at least %s of the I/O time, or over %s on one process",
                   PFW_PERCENT(limits->metadata_share), PFW_TIME(limits->metadata_seconds * 1e9));
    pfw_json_put_real(&f->evidence, "most_on_a_process_s", most / 1e9);
    pfw_buf_string(&f->selection, " and io_kind == \"metadata\"");
    return pfw_trips_if(most > 0 &&
                        (share >= limits->metadata_share || most > limits->metadata_seconds * 1e9));
}

pfw_outcome pfw_judge_backward(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_thresholds *limits = &d->profile.settings->limits;
    uint64_t calls = usage_of(d, f)->calls;
    double share = PFW_SHARE(calls, d->profile.scopes[d->profile.focus].placed);
    pfw_buf_printf(&f->summary, "%s of the reads and writes go backwards in their file. ",
                   PFW_PERCENT(share));
    describe_cost(d, f, "such calls");
    pfw_buf_printf(&f->threshold, "over %s calls and %s go backwards, or over %s",
                   PFW_FIGURE(limits->backward_calls), PFW_PERCENT(limits->backward_share),
                   PFW_PERCENT(limits->backward_majority));
    pfw_json_put_real(&f->evidence, "share_of_calls", share);
    pfw_buf_string(&f->selection, TRANSFERS);
    pfw_select_files(d, f);
    f->selects_more = true;
    return pfw_trips_if(
        (share > limits->backward_share && (double)calls > limits->backward_calls) ||
        (share > limits->backward_majority && calls >= FEWEST_FOR_A_MAJORITY));
}

enum { SLOWEST_FROM_MEMORY = 10000 }; /* nanoseconds; no storage answers sooner */

pfw_outcome pfw_judge_tail(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    size_t tails = 0;
    uint64_t timed = 0;
    for (size_t i = 0, count = pfw_rank_groups(&d->work); i < count; i++) {
        const pfw_call_group *group = &PFW_GROUPS(p)[pfw_ranking_at(&d->work, i).index];
        timed += group->times.count;
        if (group->tail_from < 0 || tails++ >= MOST_TAILS_IN_A_QUERY)
            continue;
        pfw_buf_string(&f->selection, tails == 1 ? " and ((" : " or (");
        pfw_select_group(p, group, &f->selection);
        pfw_buf_string(&f->selection, " and dur > ");
        pfw_value_write_json(pfw_time_value(group->tail_from), &f->selection);
        pfw_buf_char(&f->selection, ')');
        if (tails > 1)
            continue;
        double deviation = pfw_relative_deviation(&group->times);
        pfw_buf_text(&f->summary, pfw_dictionary_text(&p->dictionary, group->name));
        if (group->size_class > 1)
            pfw_buf_printf(&f->summary, " of %s to %s",
                           PFW_BYTES(pfw_size_class_bounds(group->size_class).start),
                           PFW_BYTES(4 * (double)pfw_size_class_bounds(group->size_class).start));
        pfw_buf_printf(
            &f->summary,
            " has a median of %s, but takes up to %s; its deviation is %s times its mean.",
            PFW_TIME(group->tail_from), PFW_TIME(group->times.max), PFW_FIGURE(deviation));
        pfw_json_put_real(&f->evidence, "std_over_mean", deviation);
        if (group->tail_from < SLOWEST_FROM_MEMORY)
            pfw_advise(
                f, "Most of these calls end in memory. The slow ones reach the storage, or lose "
                   "the CPU: look at the load on both.");
    }
    if (timed == 0)
        return pfw_cannot_judge(f, "aggregated calls have no times of their own");
    if (tails > 1)
        pfw_buf_printf(&f->summary, " %s kinds of call have such a tail.", PFW_FIGURE(tails));
    pfw_buf_char(&f->selection, ')');
    pfw_json_put_count(&f->evidence, "classes", tails);
    pfw_buf_printf(&f->threshold,
                   "for one call and class of sizes, the deviation is over %s times the mean",
                   PFW_FIGURE(p->settings->limits.tail_spread));
    return pfw_trips_if(tails);
}

pfw_outcome pfw_judge_stdio(pfw_diagnosis *d, pfw_finding *f)
{
    double share = PFW_SHARE(usage_of(d, f)->bytes, d->focus.total.bytes),
           limit = d->profile.settings->limits.stdio_share;
    pfw_buf_printf(&f->summary, "%s of the bytes go through stdio. ", PFW_PERCENT(share));
    describe_cost(d, f, "such calls");
    pfw_buf_printf(&f->threshold, "over %s of the bytes", PFW_PERCENT(limit));
    pfw_json_put_real(&f->evidence, "share_of_bytes", share);
    pfw_buf_string(&f->selection, " and cat == \"STDIO\"" TRANSFERS);
    return pfw_trips_if(share > limit);
}

pfw_outcome pfw_judge_sync(pfw_diagnosis *d, pfw_finding *f)
{
    double limit = d->profile.settings->limits.sync_share;
    uint64_t most = 0;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(&d->profile); i++)
        most = PFW_MAX(most, PFW_PROCESSES(&d->profile)[i].usage[PFW_DOES_SYNC].calls);
    pfw_buf_printf(&f->threshold, "over %s of the I/O time, and %d calls on a process",
                   PFW_PERCENT(limit), FEWEST_FOR_A_HABIT);
    pfw_buf_string(&f->selection, " and io_kind == \"sync\"");
    if (usage_of(d, f)->calls <= pfw_rank_files(&d->work, PFW_SET_SYNC, 0))
        pfw_advise(
            f, "Each file is synced only once: write fewer files, or sync them in the background.");
    return pfw_trips_if(describe_cost(d, f, "sync calls") > limit && most >= FEWEST_FOR_A_HABIT);
}

pfw_outcome pfw_judge_failures(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    uint64_t calls = usage_of(d, f)->calls;
    bool trips = p->failed_writes || (double)calls > p->settings->limits.failed_calls;
    if (!trips && p->scopes[p->focus].aggregates)
        return pfw_cannot_judge(f, "aggregates do not say how many of their calls failed");
    if (calls > p->opens_in_vain)
        pfw_buf_printf(&f->summary, "Failed calls: at least %s, of which writes: %s.%s%s",
                       PFW_FIGURE(calls - p->opens_in_vain), PFW_FIGURE(p->failed_writes),
                       p->failed_writes ? " Output may be missing." : "",
                       p->opens_in_vain ? " " : "");
    if (p->opens_in_vain)
        pfw_buf_printf(&f->summary,
                       "%s opens with no close or transfer probably failed; the tracer records no "
                       "result for them.",
                       PFW_FIGURE(p->opens_in_vain));
    if (calls == p->opens_in_vain)
        pfw_advise(f, "Check that these paths exist, and remember which ones do not.");
    pfw_buf_printf(&f->threshold, "over %s calls, or any write",
                   PFW_FIGURE(p->settings->limits.failed_calls));
    pfw_json_put_count(&f->evidence, "failed_writes", p->failed_writes);
    pfw_json_put_count(&f->evidence, "probably_failed_opens", p->opens_in_vain);
    pfw_buf_string(&f->selection, p->opens_in_vain ? " and (args.ret < 0 or name like \"*open*\")"
                                                   : " and args.ret < 0");
    if ((f->selects_more = p->opens_in_vain))
        pfw_select_files(d, f);
    return pfw_trips_if(trips);
}

pfw_outcome pfw_judge_alignment(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_thresholds *limits = &d->profile.settings->limits;
    if (limits->stripe_bytes < 1)
        return pfw_cannot_judge(f, "traces hold no stripe size; set the threshold stripe_bytes");
    double share = PFW_SHARE(usage_of(d, f)->calls, d->profile.scopes[d->profile.focus].placed);
    pfw_buf_printf(&f->summary, "%s of the reads and writes start off a multiple of %s. ",
                   PFW_PERCENT(share), PFW_BYTES(limits->stripe_bytes));
    describe_cost(d, f, "such calls");
    pfw_buf_printf(&f->threshold, "over %s of the reads and writes",
                   PFW_PERCENT(limits->misaligned_share));
    pfw_json_put_real(&f->evidence, "share_of_calls", share);
    pfw_buf_string(&f->selection, TRANSFERS);
    pfw_select_files(d, f);
    f->selects_more = true;
    return pfw_trips_if(share > limits->misaligned_share);
}
