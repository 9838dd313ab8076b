/* ranks.c - the rules about who does the work. */
#include <math.h>

#include "ops/diagnose/report/json.h"
#include "ops/diagnose/rules/findings.h"

#define LARGE_WRITER 10000000 /* bytes; others may only keep a log */

static void name_member(const pfw_profile *p, pfw_finding *f, const pfw_process_figures *process)
{
    pfw_buf_string(&f->summary, "The top one is ");
    f->culprit = process;
    pfw_put_process_name(p, process, &f->summary);
    pfw_json_put_process(&f->evidence, p, process);
    pfw_select_member(process, f);
}

/* The widest gap between the users of one of the files that take a tenth of the time. */
static double gap_in_shared_files(const pfw_diagnosis *d)
{
    const pfw_profile *p = &d->profile;
    double gap = 0;
    for (size_t i = 1; i < PFW_FILE_COUNT(p); PFW_NEXT_FILE(p, i)) {
        const pfw_spread *time = &PFW_FILES(p)[i].data_time;
        if (PFW_FILES(p)[i].scope == p->focus && time->total >= d->focus.total.time / 10)
            gap = fmax(gap, PFW_SHARE(time->most - time->least, time->total));
    }
    return gap;
}

/* Stages, drivers and idle processes are nobody's peers. */
static bool are_peers(const pfw_profile *p, const pfw_process_figures *a,
                      const pfw_process_figures *b)
{
    if (!pfw_is_rank(p, a) || !pfw_is_rank(p, b))
        return false;
    if (a->rank >= 0 || b->rank >= 0)
        return a->rank >= 0 && b->rank >= 0;
    return a->has_compute == b->has_compute && (a->has_compute || pfw_usage_total(a->usage).calls);
}

pfw_outcome pfw_judge_straggler(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    const pfw_thresholds *limits = &p->settings->limits;
    const pfw_member_figures *members = PFW_MEMBERS(p), *slowest = members;
    size_t count = PFW_MEMBER_COUNT(p);
    for (size_t i = 0; i < count; i++)
        slowest = members[i].exposed > slowest->exposed ? &members[i] : slowest;
    pfw_moments times = {0};
    d->work.items.size = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t time = members[i].exposed;
        if (!are_peers(p, &PFW_PROCESSES(p)[members[i].slowest],
                       &PFW_PROCESSES(p)[slowest->slowest]))
            continue;
        pfw_moments_add(&times, &(pfw_amount){true, time, time, time}, 1);
        pfw_ranking_add(&d->work, time, i);
    }
    if (times.count < 2)
        return pfw_cannot_judge(f, "there are no two ranks to compare");
    pfw_typical typical = pfw_ranking_typical(&d->work);
    if (!(typical.most > typical.median))
        return PFW_PASSES;
    double deviation = pfw_relative_deviation(&times), gap = gap_in_shared_files(d);
    f->stake = slowest->exposed - (int64_t)typical.median;
    /* One slow call is chance, unless it alone holds up the job. MPI-IO's aggregators write for
     * all by design. */
    const pfw_process_figures *top = &PFW_PROCESSES(p)[slowest->slowest];
    if ((top->own.longest_call >= f->stake / 2 && pfw_urgency_of(d, f->stake) != PFW_HIGH) ||
        (p->uses_mpi_io && 2 * slowest->written > p->sets[PFW_SET_WRITES].bytes))
        return PFW_PASSES;
    pfw_buf_printf(&f->summary, "The median rank waits %s for I/O. ", PFW_TIME(typical.median));
    name_member(p, f, top);
    pfw_buf_printf(&f->summary, ", with %s", PFW_TIME(typical.most));
    if (typical.median > 0)
        pfw_buf_printf(&f->summary, ": %s times as long",
                       PFW_FIGURE(typical.most / typical.median));
    pfw_buf_char(&f->summary, '.');
    pfw_buf_printf(&f->threshold,
                   "the slowest takes %s times the median, the deviation is over %s of the mean, "
                   "or in a shared file the slowest and the fastest differ by over %s of its time",
                   PFW_FIGURE(limits->straggler_ratio), PFW_PERCENT(limits->straggler_spread),
                   PFW_PERCENT(limits->shared_file_gap));
    pfw_json_put_real(&f->evidence, "max_s", typical.most / 1e9);
    pfw_json_put_real(&f->evidence, "median_s", typical.median / 1e9);
    pfw_json_put_real(&f->evidence, "std_over_mean", deviation);
    pfw_json_put_real(&f->evidence, "shared_file_gap", gap);
    return pfw_trips_if(typical.most >= limits->straggler_ratio * typical.median ||
                        deviation > limits->straggler_spread || gap > limits->shared_file_gap);
}

pfw_outcome pfw_judge_single_writer(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    const pfw_thresholds *limits = &p->settings->limits;
    const pfw_member_figures *members = PFW_MEMBERS(p), *top = members;
    size_t count = PFW_MEMBER_COUNT(p), large = 0;
    if (count < 2 || (double)count < limits->writer_ranks || p->path.size)
        return pfw_cannot_judge(f, "there are too few ranks");
    for (size_t i = 0; i < count; i++) {
        top = members[i].written > top->written ? &members[i] : top;
        large += members[i].written > LARGE_WRITER;
    }
    double share = PFW_SHARE(top->written, p->sets[PFW_SET_WRITES].bytes);
    f->stake = top->exposed_writes - top->exposed_writes / (int64_t)count;
    pfw_buf_printf(&f->summary, "Ranks that write over 10 MB: %s of %s. ", PFW_FIGURE(large),
                   PFW_FIGURE(count));
    pfw_buf_string(&f->selection, " and io_kind == \"write\"");
    name_member(p, f, &PFW_PROCESSES(p)[top->slowest]);
    pfw_buf_printf(&f->summary, ", with %s: %s of all bytes written.", PFW_BYTES(top->written),
                   PFW_PERCENT(share));
    if (p->uses_mpi_io) {
        pfw_buf_string(&f->summary, " The job uses MPI-IO, and that rank is its aggregator.");
        pfw_advise(f, "Raise the number of aggregators (the hint cb_nodes), and the file's stripe "
                      "count with it.");
    }
    pfw_buf_printf(&f->threshold,
                   "one of at least %s ranks writes over %s of the bytes, and at least %s",
                   PFW_FIGURE(limits->writer_ranks), PFW_PERCENT(limits->writer_share),
                   PFW_BYTES(limits->writer_bytes));
    pfw_json_put_real(&f->evidence, "top_rank_share", share);
    pfw_json_put_wide(&f->evidence, "top_rank_bytes", top->written, 0);
    pfw_json_put_count(&f->evidence, "ranks_above_10mb", large);
    pfw_json_put_count(&f->evidence, "ranks", count);
    return pfw_trips_if(share > limits->writer_share &&
                        (double)top->written >= limits->writer_bytes);
}

pfw_outcome pfw_judge_uneven_writes(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    const pfw_file_figures *file = &PFW_FILES(p)[p->uneven_file];
    if (!p->uneven_file)
        return PFW_PASSES;
    f->stake = PFW_MIN(f->stake,
                       file->write_time.most - file->write_time.total / file->write_time.processes);
    pfw_buf_printf(&f->summary, "%s processes write between %s and %s to ",
                   PFW_FIGURE(file->writes.processes), PFW_BYTES(file->writes.least),
                   PFW_BYTES(file->writes.most));
    pfw_buf_text(&f->summary, file->name);
    pfw_buf_char(&f->summary, '.');
    pfw_buf_printf(&f->threshold, "the smallest part is over %s below the largest",
                   PFW_PERCENT(p->settings->limits.uneven_gap));
    pfw_json_put_count(&f->evidence, "least_bytes", (uint64_t)file->writes.least);
    pfw_json_put_count(&f->evidence, "most_bytes", (uint64_t)file->writes.most);
    pfw_buf_string(&f->selection, " and io_kind == \"write\"");
    pfw_select_files(d, f);
    return PFW_TRIPS;
}
