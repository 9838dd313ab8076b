/* files.c - the rules about which files are used, and how often. */
#include <math.h>

#include "event/times.h"
#include "ops/diagnose/report/json.h"
#include "ops/diagnose/rules/findings.h"

enum { FEWEST_FOR_A_MEDIAN = 3 };

pfw_outcome pfw_judge_small_files(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    const pfw_thresholds *limits = &p->settings->limits;
    uint64_t files = 0, small = 0;
    d->work.items.size = 0;
    for (size_t i = 1; i < PFW_FILE_COUNT(p); PFW_NEXT_FILE(p, i)) {
        const pfw_file_figures *file = &PFW_FILES(p)[i];
        if (file->scope != p->focus || pfw_file_size(file) < 0)
            continue;
        pfw_ranking_add(&d->work, pfw_file_size(file), i);
        files++;
        small += file->is_small;
    }
    double median = pfw_ranking_typical(&d->work).median;
    pfw_buf_printf(&f->summary,
                   "%s of the %s files of known size are under %s, and the median one has %s. "
                   "Their metadata calls take %s in sum.",
                   PFW_FIGURE(small), PFW_FIGURE(files), PFW_BYTES(limits->small_file_bytes),
                   PFW_BYTES(rint(median)), PFW_TIME(p->sets[PFW_SET_SMALL_FILES].time));
    pfw_buf_printf(&f->threshold, "at least %s files, with a median under %s",
                   PFW_FIGURE(limits->small_files), PFW_BYTES(limits->small_file_bytes));
    pfw_json_put_count(&f->evidence, "files", files);
    pfw_json_put_count(&f->evidence, "small_files", small);
    pfw_json_put_real(&f->evidence, "median_bytes", median);
    pfw_buf_string(&f->selection, " and io_kind == \"metadata\"");
    pfw_select_files(d, f);
    return pfw_trips_if((double)files >= limits->small_files && median < limits->small_file_bytes);
}

pfw_outcome pfw_judge_reopening(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    size_t count = pfw_rank_files(&d->work, PFW_SET_REOPENED, 1);
    if (count == 0)
        return PFW_PASSES;
    const pfw_file_figures *worst = &PFW_FILES(p)[pfw_ranking_at(&d->work, 0).index];
    pfw_buf_printf(&f->summary, "One process opens ");
    pfw_buf_text(&f->summary, worst->name);
    pfw_buf_printf(&f->summary, " %s times.", PFW_FIGURE(worst->most_opens));
    if (count > 1)
        pfw_buf_printf(&f->summary, " %s files are reopened like that.", PFW_FIGURE(count));
    pfw_buf_printf(&f->threshold, "a process opens one path at least %s times",
                   PFW_FIGURE(p->settings->limits.reopens));
    pfw_json_put_count(&f->evidence, "files", count);
    pfw_json_put_count(&f->evidence, "opens", (uint64_t)worst->most_opens);
    pfw_buf_string(&f->selection, " and io_kind == \"metadata\"");
    pfw_select_files(d, f);
    f->selects_more = true;
    return PFW_TRIPS;
}

/* As much as was written to a file may have been new at each read. */
static int64_t repeated_bytes(const pfw_profile *p, const pfw_file_figures *file)
{
    int64_t distinct = pfw_is_on_each_host(p, file) ? file->distinct_by_process : file->distinct;
    return PFW_MAX(file->placed - PFW_MAX(distinct, file->usage.written), 0);
}

pfw_outcome pfw_judge_rereads(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    pfw_wide read = p->scopes[p->focus].usage[PFW_DOES_READ].bytes, distinct = read;
    uint64_t files = 0;
    for (const pfw_file_figures *file = PFW_FILES(p); file < PFW_FILES(p) + PFW_FILE_COUNT(p);
         PFW_NEXT_FILE(p, file)) {
        distinct -= file->scope == p->focus ? repeated_bytes(p, file) : 0;
        files += file->scope == p->focus && file->usage.read;
    }
    double ratio = PFW_SHARE(read, distinct);
    pfw_buf_printf(&f->summary, "%s are read, %s times the %s of distinct data in %s file%s.",
                   PFW_BYTES(read), PFW_FIGURE(ratio), PFW_BYTES(distinct), PFW_FIGURE(files),
                   pfw_plural(files));
    pfw_buf_printf(&f->threshold, "at least %s times the distinct bytes are read",
                   PFW_FIGURE(p->settings->limits.reread_ratio));
    pfw_json_put_wide(&f->evidence, "bytes_read", read, 0);
    pfw_json_put_wide(&f->evidence, "distinct_bytes", distinct, 0);
    pfw_json_put_real(&f->evidence, "ratio", ratio);
    pfw_json_put_count(&f->evidence, "files", files);
    pfw_buf_string(&f->selection, " and io_kind == \"read\"");
    pfw_select_files(d, f);
    f->selects_more = true;
    return pfw_trips_if(read > distinct && ratio >= p->settings->limits.reread_ratio);
}

static uint64_t count_of(const pfw_sketch *sealed)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < sealed->used; i++)
        count += sealed->bins[i].count;
    return count;
}

/* The costliest kind of read that occurs both as a first and as a repeat. */
static const pfw_call_group *repeated_group(pfw_diagnosis *d)
{
    for (size_t i = 0, count = pfw_rank_groups(&d->work); i < count; i++) {
        const pfw_call_group *group = &PFW_GROUPS(&d->profile)[pfw_ranking_at(&d->work, i).index];
        if (count_of(&group->first_reads) >= FEWEST_FOR_A_MEDIAN &&
            count_of(&group->repeats) >= FEWEST_FOR_A_MEDIAN)
            return group;
    }
    return NULL;
}

pfw_outcome pfw_judge_cold_start(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    const pfw_call_group *group = repeated_group(d);
    if (!group)
        return p->sets[PFW_SET_FIRST_READS].calls
                   ? pfw_cannot_judge(
                         f, "too little is read twice to compare first reads with repeats")
                   : PFW_PASSES;
    double first = pfw_sketch_quantile(&group->first_reads, 0.5),
           again = pfw_sketch_quantile(&group->repeats, 0.5);
    pfw_buf_printf(&f->summary,
                   "The median read of about %s takes %s at first, and %s when it is repeated.",
                   PFW_BYTES(rint(PFW_SHARE(group->usage.bytes, group->usage.calls))),
                   PFW_TIME(first), PFW_TIME(again));
    pfw_buf_printf(&f->threshold, "first reads take at least %s times as long as repeats",
                   PFW_FIGURE(p->settings->limits.cold_ratio));
    pfw_json_put_real(&f->evidence, "first_median_s", first / 1e9);
    pfw_json_put_real(&f->evidence, "repeat_median_s", again / 1e9);
    pfw_buf_string(&f->selection, " and ");
    pfw_select_group(p, group, &f->selection);
    f->selects_more = true;

    d->work.items.size = 0;
    for (size_t i = 0; i < PFW_PHASE_COUNT(p); i++)
        pfw_ranking_add(&d->work, PFW_PHASES(p)[i].duration, i);
    double usual = pfw_ranking_typical(&d->work).median;
    if (PFW_PHASE_COUNT(p) >= FEWEST_FOR_A_MEDIAN && PFW_PHASES(p)->usage.calls) {
        pfw_buf_printf(&f->summary, " The first phase lasts %s, and the median one %s.",
                       PFW_TIME(PFW_PHASES(p)->duration), PFW_TIME(usual));
        f->stake = PFW_MIN(f->stake, PFW_PHASES(p)->duration - (int64_t)usual);
    } else {
        f->stake = (int64_t)((double)f->stake * fmax(1 - PFW_SHARE(again, first), 0) * (1 - 1e-15));
    }
    return pfw_trips_if(first > 0 && first >= p->settings->limits.cold_ratio * again);
}

static void select_start(const pfw_profile *p, pfw_finding *f, const char *relation)
{
    if (p->scopes[p->focus].first_start == INT64_MAX)
        return;
    pfw_buf_printf(&f->selection, " and ts %s ", relation);
    pfw_value_write_json(pfw_time_value(p->scopes[p->focus].first_start), &f->selection);
}

pfw_outcome pfw_judge_start_up(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    uint64_t calls = p->sets[PFW_SET_START_UP].calls;
    int64_t until =
        pfw_interval_length((pfw_interval){p->job.start, p->scopes[p->focus].first_start});
    pfw_buf_printf(
        &f->summary, "%s calls come before the first %s file, at %s. They are busy for %s.",
        PFW_FIGURE(calls), pfw_focus_name(d), PFW_TIME(until), PFW_TIME(p->start_up_busy.length));
    pfw_buf_printf(&f->threshold, "over %s calls, or a stake of %s of the job",
                   PFW_FIGURE(p->settings->limits.start_up_calls),
                   PFW_PERCENT(p->settings->limits.medium_share));
    pfw_json_put_wide(&f->evidence, "until_s", until, 9);
    pfw_json_put_wide(&f->evidence, "busy_time_s", p->start_up_busy.length, 9);
    select_start(p, f, "<");
    return pfw_trips_if(calls && ((double)calls > p->settings->limits.start_up_calls ||
                                  pfw_urgency_of(d, f->stake) != PFW_ONLY_A_NOTE));
}

pfw_outcome pfw_judge_other_scopes(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    const pfw_usage *usage = &p->sets[PFW_SET_OTHER_SCOPES];
    pfw_buf_printf(&f->summary,
                   "After start-up, %s calls move %s in files that are not %s ones. No other rule "
                   "looks at those.",
                   PFW_FIGURE(usage->calls), PFW_BYTES(usage->bytes), pfw_focus_name(d));
    pfw_buf_printf(&f->threshold, "a stake of %s of the job",
                   PFW_PERCENT(p->settings->limits.medium_share));
    select_start(p, f, ">=");
    return pfw_trips_if(usage->calls && pfw_urgency_of(d, f->stake) != PFW_ONLY_A_NOTE);
}

static void describe_mount(pfw_finding *f, unsigned kind, pfw_text mount, const pfw_usage *usage)
{
    if (kind == PFW_DOES_METADATA)
        pfw_buf_printf(&f->summary, "%s each on ", PFW_TIME(PFW_SHARE(usage->time, usage->calls)));
    else
        pfw_buf_printf(&f->summary, "%s/s, in calls of %s, on ",
                       PFW_BYTES(PFW_SHARE(usage->bytes, usage->time) * 1e9),
                       PFW_BYTES(rint(PFW_SHARE(usage->bytes, usage->calls))));
    pfw_buf_text(&f->summary, mount);
}

pfw_outcome pfw_judge_mounts(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_mount_gap *gap = &d->profile.mount_gap;
    if (gap->mounts < 2)
        return pfw_cannot_judge(f, "there is no second file system to compare with");
    if (!gap->slow.size)
        return PFW_PASSES;
    f->stake = pfw_scaled(f->stake, 1 - PFW_SHARE(gap->time_on_fast, gap->on_slow.time));
    pfw_buf_string(&f->summary, gap->kind == PFW_DOES_METADATA ? "Metadata calls take "
                                : gap->kind == PFW_DOES_READ   ? "Reads run at "
                                                               : "Writes run at ");
    describe_mount(f, gap->kind, gap->slow, &gap->on_slow);
    pfw_buf_string(&f->summary, ", against ");
    describe_mount(f, gap->kind, gap->fast, &gap->on_fast);
    pfw_buf_char(&f->summary, '.');
    pfw_buf_printf(&f->threshold, "like calls take %s times as long as on another mount",
                   PFW_FIGURE(d->profile.settings->limits.slow_mount_ratio));
    pfw_json_put_text(&f->evidence, "mount", gap->slow);
    pfw_json_put_text(&f->evidence, "faster_mount", gap->fast);
    pfw_json_put_real(&f->evidence, "ratio", PFW_SHARE(gap->on_slow.time, gap->time_on_fast));
    pfw_buf_printf(&f->selection,
                   " and io_kind == \"%s\" and mount == ", pfw_io_kind_names[gap->kind]);
    pfw_json_string(&f->selection, gap->slow);
    return PFW_TRIPS;
}
