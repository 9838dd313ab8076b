/* rules.c - the list of rules, and running them. */
#include "ops/diagnose/rules/findings.h"

const char *const pfw_urgency_names[] = {"high", "medium", "note"};

static const pfw_rule rules[PFW_RULES] = {
    {"exposed_io", "Blocking I/O", PFW_SET_ALL, 0, pfw_judge_exposure,
     "Move less data, or overlap the I/O with compute: "},
    {"small_reads", "Small reads", PFW_SET_SMALL_READS, PFW_NEEDS_SIZES, pfw_judge_small_calls,
     "Read larger blocks into a buffer."},
    {"small_writes", "Small writes", PFW_SET_SMALL_WRITES, PFW_NEEDS_SIZES, pfw_judge_small_calls,
     "Collect writes in a buffer."},
    {"metadata", "Metadata outweighs data", PFW_SET_METADATA, 0, pfw_judge_metadata,
     "Make fewer of these calls: use fewer files, keep them open, and remember what stat said."},
    {"many_small_files", "Many small files", PFW_SET_SMALL_FILES, PFW_NEEDS_NAMES | PFW_NEEDS_SIZES,
     pfw_judge_small_files, "Pack the data into fewer, larger files."},
    {"reopening", "Repeated opens", PFW_SET_REOPENED, PFW_NEEDS_NAMES, pfw_judge_reopening,
     "Keep these files open."},
    {"straggler", "I/O straggler", PFW_SET_ALL, 0, pfw_judge_straggler,
     "Spread that rank's I/O over the others; if their work is equal, check its node and its "
     "storage targets."},
    {"single_writer", "One rank does most of the writing", PFW_SET_WRITES, PFW_NEEDS_SIZES,
     pfw_judge_single_writer,
     "Write in parallel: MPI-IO, parallel HDF5, or a file for each group of ranks."},
    {"uneven_writes", "A shared file is written unevenly", PFW_SET_UNEVEN_WRITES,
     PFW_NEEDS_NAMES | PFW_NEEDS_SIZES, pfw_judge_uneven_writes,
     "Give the writers equal parts, or let collective buffering even them out."},
    {"rereads", "Redundant reads", PFW_SET_REPEATS, PFW_NEEDS_OFFSETS, pfw_judge_rereads,
     "Keep the data in memory, stage it to local storage, or read it once and broadcast it."},
    {"cold_start", "Cold cache", PFW_SET_FIRST_READS, PFW_NEEDS_OFFSETS, pfw_judge_cold_start,
     "Stage the data in before the job. A cache probably serves the repeats, so judge the storage "
     "by the first reads."},
    {"random_access", "Random access", PFW_SET_BACKWARD, PFW_NEEDS_OFFSETS, pfw_judge_backward,
     "Sort requests by offset, and merge neighbouring ones."},
    {"slow_tail", "Tail latency", PFW_SET_TAIL, 0, pfw_judge_tail,
     "Look for contention on the storage at those times, and check the striping."},
    {"stdio", "Much data goes through stdio", PFW_SET_STDIO, PFW_NEEDS_SIZES, pfw_judge_stdio,
     "Enlarge the buffers with setvbuf, or move bulk data in large binary blocks."},
    {"sync", "Frequent syncing", PFW_SET_SYNC, 0, pfw_judge_sync,
     "Sync less often: once for a batch of writes, or when a file is complete."},
    {"failures", "Calls fail", PFW_SET_FAILED, PFW_NEEDS_SIZES, pfw_judge_failures,
     "Fix the paths, and check the free space and the quota."},
    {"misaligned", "Requests are not aligned to stripes", PFW_SET_MISALIGNED, PFW_NEEDS_OFFSETS,
     pfw_judge_alignment, "Align requests to the stripe size."},
    {"start_up", "Start-up makes many calls", PFW_SET_START_UP, PFW_NEEDS_NAMES, pfw_judge_start_up,
     "Shorten library and module search paths, or start from a container image or a local copy."},
    {"other_scopes", "I/O on other files", PFW_SET_OTHER_SCOPES, PFW_NEEDS_NAMES,
     pfw_judge_other_scopes,
     "If these are the application's files, list them under scopes.application in a config file, "
     "or choose their scope."},
    {"slow_file_system", "Slow file system", PFW_SET_SLOW_MOUNT, PFW_NEEDS_NAMES, pfw_judge_mounts,
     "Move these files to the faster file system, or stage them there for the job."},
    {"input_starved", "Input starvation", PFW_NO_CALLS, 0, pfw_judge_starvation, ""},
    {"late_rank", "Late rank", PFW_NO_CALLS, 0, pfw_judge_lateness,
     "Give that rank less of the work; if the work is equal, check its node."},
    {"critical_path", "Critical path", PFW_NO_CALLS, 0, pfw_judge_path,
     "Shorten the stages on the path; a stage with slack gains nothing."},
    {"slow_steps", "Slow steps", PFW_NO_CALLS, 0, pfw_judge_steps, ""},
    {"unseen_io", "I/O that the tracer missed", PFW_NO_CALLS, 0, pfw_judge_unseen,
     "Move that data less often, or from faster storage. To see the calls, use plain reads and "
     "writes."},
};

const char *pfw_focus_name(const pfw_diagnosis *d)
{
    return d->profile.focus == PFW_SHARED_MEMORY ? "shared-memory"
                                                 : pfw_scope_names[d->profile.focus];
}

/* Why the trace will not do for a rule, or NULL. */
static const char *obstacle(const pfw_diagnosis *d, const pfw_rule *rule)
{
    const pfw_profile *p = &d->profile;
    const pfw_scope_figures *focus = &p->scopes[p->focus];
    uint64_t transfers = focus->usage[PFW_DOES_READ].calls + focus->usage[PFW_DOES_WRITE].calls;
    if (rule->set == PFW_NO_CALLS)
        return p->yardstick ? NULL : "the events have no times";
    if (d->focus.total.calls == 0 && rule->set != PFW_SET_OTHER_SCOPES)
        return "there are no I/O calls to judge";
    if (rule->needs & (PFW_NEEDS_NAMES | PFW_NEEDS_OFFSETS) && p->scopes[PFW_ALL_SCOPES].files == 0)
        return "no file names were recorded";
    if (rule->needs & (PFW_NEEDS_SIZES | PFW_NEEDS_OFFSETS) && transfers &&
        focus->unsized == transfers)
        return "no sizes or results were recorded";
    if (rule->set == PFW_SET_REPEATS || rule->set == PFW_SET_FIRST_READS) {
        pfw_wide placed = p->sets[PFW_SET_REPEATS].bytes + p->sets[PFW_SET_FIRST_READS].bytes;
        return 2 * placed < focus->usage[PFW_DOES_READ].bytes
                   ? "the offsets of most of the data read are unknown"
                   : NULL;
    }
    if (rule->needs & PFW_NEEDS_OFFSETS && focus->placed < transfers - focus->placed)
        return "the offsets of most reads and writes are unknown";
    return NULL;
}

void pfw_apply_rules(pfw_diagnosis *d)
{
    for (size_t i = 0; i < PFW_RULES; i++) {
        pfw_finding *f = &d->findings[i];
        *f = (pfw_finding){
            .rule = &rules[i],
            .stake = rules[i].set == PFW_NO_CALLS ? 0 : pfw_stake_of(&d->profile, rules[i].set)};
        pfw_buf_char(&f->evidence, '{');
        pfw_buf_string(&f->advice, rules[i].advice);
        const char *reason = obstacle(d, f->rule);
        f->outcome = reason ? pfw_cannot_judge(f, reason) : f->rule->judge(d, f);
        if (f->outcome != PFW_TRIPS)
            continue;
        f->stake = PFW_MAX(PFW_MIN(f->stake, d->profile.yardstick), 0);
        f->urgency = pfw_urgency_of(d, f->stake);
        bool may_be_hidden =
            f->rule->set != PFW_NO_CALLS && pfw_urgency_of(d, d->costs.least_io) != PFW_HIGH;
        if (f->urgency == PFW_HIGH && (may_be_hidden || f->is_no_waste))
            f->urgency = PFW_MEDIUM;
        pfw_complete_query(d, f);
        size_t at = d->trips++;
        for (; at > 0 && d->ranked[at - 1]->stake < f->stake; at--)
            d->ranked[at] = d->ranked[at - 1];
        d->ranked[at] = f;
    }
}

const pfw_finding *pfw_finding_of(const pfw_diagnosis *d, const char *rule)
{
    for (size_t i = 0; i < d->trips; i++)
        if (strcmp(d->ranked[i]->rule->name, rule) == 0)
            return d->ranked[i];
    return NULL;
}
