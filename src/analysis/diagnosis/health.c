/* health.c - what about a trace limits the figures. */
#include "analysis/diagnosis/findings.h"

static pfw_buf *add(pfw_diagnosis *d, const char *kind, bool hides_io)
{
    d->caveats[d->caveat_count] = (pfw_caveat){.kind = kind, .hides_io = hides_io};
    return &d->caveats[d->caveat_count++].text;
}

static void check_files(pfw_diagnosis *d)
{
    const pfw_input_figures *in = &d->profile.input;
    if (in->unreadable)
        pfw_buf_printf(add(d, "unreadable", true), "%s of %s traces could not be read.",
                       PFW_FIGURE(in->unreadable), PFW_FIGURE(in->files));
    if (in->damaged)
        pfw_buf_printf(add(d, "damaged", true),
                       "%s of %s traces lost records; `pfw validate` says where.",
                       PFW_FIGURE(in->damaged), PFW_FIGURE(in->files));
    if (!pfw_query_is_empty(&d->profile.plan.query) || d->profile.input.is_in_part)
        pfw_buf_string(add(d, "filtered", false),
                       "Only the events that pass the filter are counted, also as compute and for "
                       "the job's time.");
    else if (in->starts > in->ends)
        pfw_buf_printf(add(d, "unfinished", true),
                       "%s of %s processes have no end event, so their traces may be cut short.",
                       PFW_FIGURE(in->starts - in->ends), PFW_FIGURE(in->starts));
    if (in->left_out.untimed)
        pfw_buf_printf(add(d, "untimed", true),
                       "Events with no usable time: %s. They count as calls and bytes only.",
                       PFW_FIGURE(in->left_out.untimed));
    if (in->left_out.unmatched_begins || in->left_out.unmatched_ends)
        pfw_buf_printf(
            add(d, "unmatched", true), "%s B and %s E events have no partner, and so no duration.",
            PFW_FIGURE(in->left_out.unmatched_begins), PFW_FIGURE(in->left_out.unmatched_ends));
    if (in->colliding)
        pfw_buf_printf(
            add(d, "colliding_hashes", false),
            "File hashes collide in %s of %s traces, so a few calls may have the wrong name.",
            PFW_FIGURE(in->colliding), PFW_FIGURE(in->files));
}

static void check_calls(pfw_diagnosis *d)
{
    const pfw_profile *p = &d->profile;
    const pfw_scope_figures *all = &p->scopes[PFW_ALL_SCOPES];
    uint64_t calls = pfw_usage_total(all->usage).calls,
             nameless = (uint64_t)PFW_FILES(p)->usage.calls;
    uint64_t transfers = all->usage[PFW_DOES_READ].calls + all->usage[PFW_DOES_WRITE].calls;
    if (calls && all->files == 0 && all->unsized == transfers) {
        pfw_buf_string(add(d, "no_arguments", true),
                       "No arguments were recorded, so files and bytes are unknown; trace again "
                       "with DFTRACER_INC_METADATA=1.");
    } else {
        if (all->unsized)
            pfw_buf_printf(
                add(d, "unknown_sizes", false),
                "%s of %s reads and writes have no recorded size, so the bytes are too low.",
                PFW_FIGURE(all->unsized), PFW_FIGURE(transfers));
        if (nameless > calls / 100)
            pfw_buf_printf(add(d, "unknown_files", false),
                           "%s of %s calls name no known file; they count as the application's.",
                           PFW_FIGURE(nameless), PFW_FIGURE(calls));
    }
    if (p->input.left_out.aggregates)
        pfw_buf_printf(add(d, "aggregated", false),
                       "%s records are aggregates. Their calls have no times of their own, so busy "
                       "time and overlap are unknown, and stakes count all of their time. Each "
                       "failed call in one takes a byte from its sum.",
                       PFW_FIGURE(p->input.left_out.aggregates));
}

static void check_job(pfw_diagnosis *d)
{
    const pfw_profile *p = &d->profile;
    uint64_t mapped = 0;
    int64_t in_compute = 0;
    for (size_t i = 1; i < PFW_FILE_COUNT(p); i++)
        mapped += PFW_FILES(p)[i].scope == p->focus && PFW_FILES(p)[i].is_mapped;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++)
        in_compute = PFW_MAX(in_compute, PFW_PROCESSES(p)[i].in_compute);
    if (mapped)
        pfw_buf_printf(add(d, "mapped_files", true),
                       "Files mapped into memory: %s. Access through a mapping leaves no events.",
                       PFW_FIGURE(mapped));
    if (in_compute && pfw_urgency_of(d, in_compute) != PFW_ONLY_A_NOTE)
        pfw_buf_printf(
            add(d, "io_in_compute", true),
            "Up to %s of a process's I/O lies inside compute spans of the same thread. It counts "
            "as hidden, but that thread was waiting; narrow the query for compute.",
            PFW_TIME(in_compute));
    if (p->clock_skew)
        pfw_buf_printf(add(d, "clock_skew", false),
                       "The hosts' clocks seem up to %s apart, which distorts job time, busy time "
                       "and bandwidth. Stakes hold; their shares are of the longest host's %s.",
                       PFW_TIME(p->clock_skew), PFW_TIME(p->yardstick));
    if (p->focus != PFW_APPLICATION && p->settings->scope == PFW_SCOPES)
        pfw_buf_printf(add(d, "no_application_files", false),
                       "No file counts as the application's, so the %s ones are judged.",
                       pfw_focus_name(d));
}

void pfw_check_health(pfw_diagnosis *d)
{
    check_files(d);
    check_calls(d);
    check_job(d);
}
