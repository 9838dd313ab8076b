/* rules.c - the list of rules, and running them. */
#include "ops/diagnose/rules/findings.h"

const char *const pfw_urgency_names[] = {"high", "medium", "note"};

static const pfw_rule rules[PFW_RULES] = {
    {"exposed_io", "I/O stalls the computation", PFW_SET_ALL, 0, pfw_judge_exposure,
     "Overlap I/O with compute: prefetch, add data loader workers, or write asynchronously."},
    {"small_reads", "Small reads", PFW_SET_SMALL_READS, PFW_NEEDS_SIZES, pfw_judge_small_calls,
     "Read larger blocks into a buffer, or use collective I/O."},
    {"small_writes", "Small writes", PFW_SET_SMALL_WRITES, PFW_NEEDS_SIZES, pfw_judge_small_calls,
     "Collect writes in a buffer, or use collective I/O."},
    {"metadata", "Metadata outweighs data", PFW_SET_METADATA, 0, pfw_judge_metadata,
     "Use fewer files, open each once, and drop needless stat calls."},
    {"many_small_files", "Many small files", PFW_SET_SMALL_FILES, PFW_NEEDS_NAMES | PFW_NEEDS_SIZES,
     pfw_judge_small_files, "Let ranks share files, or pack samples into larger ones."},
    {"reopening", "Files are opened again and again", PFW_SET_REOPENED, PFW_NEEDS_NAMES,
     pfw_judge_reopening, "Keep these files open."},
    {"straggler", "One rank lags behind", PFW_SET_ALL, 0, pfw_judge_straggler,
     "Spread that rank's I/O over the others; if their work is equal, check its node and its "
     "storage targets."},
    {"single_writer", "One rank does most of the writing", PFW_SET_WRITES, PFW_NEEDS_SIZES,
     pfw_judge_single_writer,
     "Write in parallel: MPI-IO, parallel HDF5, or a file for each group of ranks."},
    {"uneven_writes", "A shared file is written unevenly", PFW_SET_UNEVEN_WRITES,
     PFW_NEEDS_NAMES | PFW_NEEDS_SIZES, pfw_judge_uneven_writes,
     "Give the writers equal parts, or let collective buffering even them out."},
    {"rereads", "The same data is read several times", PFW_SET_REPEATS, PFW_NEEDS_OFFSETS,
     pfw_judge_rereads,
     "Keep the data in memory, stage it to local storage, or read it once and broadcast it."},
    {"cold_start", "First reads are slow", PFW_SET_FIRST_READS, PFW_NEEDS_OFFSETS,
     pfw_judge_cold_start,
     "Stage the data in before the job. A cache probably serves the repeats, so judge the storage "
     "by the first reads."},
    {"random_access", "Random access", PFW_SET_BACKWARD, PFW_NEEDS_OFFSETS, pfw_judge_backward,
     "Sort requests by offset, and merge neighbouring ones."},
    {"slow_tail", "A few calls are far slower than their like", PFW_SET_TAIL, 0, pfw_judge_tail,
     "Look for contention on the storage at those times, and check the striping."},
    {"stdio", "Much data goes through stdio", PFW_SET_STDIO, PFW_NEEDS_SIZES, pfw_judge_stdio,
     "Enlarge the buffers with setvbuf, or move bulk data with POSIX calls or MPI-IO."},
    {"sync", "Frequent syncing", PFW_SET_SYNC, 0, pfw_judge_sync, "Sync less often."},
    {"failures", "Calls fail", PFW_SET_FAILED, PFW_NEEDS_SIZES, pfw_judge_failures,
     "Fix the paths, and check the free space and the quota."},
    {"misaligned", "Requests are not aligned to stripes", PFW_SET_MISALIGNED, PFW_NEEDS_OFFSETS,
     pfw_judge_alignment, "Align requests to the stripe size."},
    {"start_up", "Start-up makes many calls", PFW_SET_START_UP, PFW_NEEDS_NAMES, pfw_judge_start_up,
     "Shorten library and module search paths, or start from a container image or a local copy."},
    {"other_scopes", "Time goes to files that were left aside", PFW_SET_OTHER_SCOPES,
     PFW_NEEDS_NAMES, pfw_judge_other_scopes,
     "If these are the application's files, list them under scopes.application in a config file, "
     "or choose their scope."},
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
        *f = (pfw_finding){.rule = &rules[i], .stake = pfw_stake_of(&d->profile, rules[i].set)};
        pfw_buf_char(&f->evidence, '{');
        pfw_buf_string(&f->advice, rules[i].advice);
        const char *reason = obstacle(d, f->rule);
        f->outcome = reason ? pfw_cannot_judge(f, reason) : f->rule->judge(d, f);
        if (f->outcome != PFW_TRIPS)
            continue;
        f->stake = PFW_MAX(PFW_MIN(f->stake, d->profile.yardstick), 0);
        f->urgency = pfw_urgency_of(d, f->stake);
        pfw_complete_query(d, f);
        size_t at = d->trips++;
        for (; at > 0 && d->ranked[at - 1]->stake < f->stake; at--)
            d->ranked[at] = d->ranked[at - 1];
        d->ranked[at] = f;
    }
}
