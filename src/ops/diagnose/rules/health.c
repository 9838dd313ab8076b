/* health.c - what about a trace limits the figures. */
#include <inttypes.h>

#include "ops/diagnose/rules/findings.h"

#define LONGEST_JOB (90 * 86400 * INT64_C(1000000000))

static pfw_buf *add(pfw_diagnosis *d, const char *kind, bool hides_io)
{
    d->caveats[d->caveat_count] = (pfw_caveat){.kind = kind, .hides_io = hides_io};
    return &d->caveats[d->caveat_count++].text;
}

/* What `pfw record` knows beyond the traces. */
static void check_commands(pfw_diagnosis *d)
{
    const pfw_profile *p = &d->profile;
    size_t run = p->plan.is_one_of_many ? (size_t)p->plan.run : 0;
    if (pfw_exit_code(p->model, run))
        pfw_buf_printf(add(d, "failed", true),
                       "The command failed with exit code %" PRId64
                       ", so it may have done only part of its work.",
                       pfw_exit_code(p->model, run));
    int64_t longest = 0, counted = 0, seen = 0;
    for (size_t i = 0; i < PFW_LENGTH(&p->model->usages, pfw_kernel_usage *); i++) {
        const pfw_kernel_usage *usage = PFW_ITEMS(&p->model->usages, const pfw_kernel_usage *)[i];
        if (!usage->has_no_trace || !pfw_usage_is_in_run(p->model, usage, run))
            continue;
        longest = PFW_MAX(longest, pfw_time_between(usage->start, usage->end));
        pfw_add_to(&counted, PFW_MAX(PFW_MIN(usage->moved, usage->from_disk), 0));
    }
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++)
        pfw_add_to(&seen, PFW_PROCESSES(p)[i].own.seen_bytes);
    if (!pfw_is_filtered(p) && ((double)p->yardstick < PFW_MOSTLY * (double)longest ||
                                (double)seen < PFW_MOSTLY * (double)(counted - (1 << 20))))
        pfw_buf_printf(add(d, "untraced_command", true),
                       "The command left no trace of its own. It ran for %s and moved %s, of which "
                       "the traces show %s and %s.",
                       PFW_TIME(longest), PFW_BYTES(counted), PFW_TIME(p->yardstick),
                       PFW_BYTES(seen));
}

/* A child that left no trace matters if its parent may have waited long for it. */
static void check_children(pfw_diagnosis *d)
{
    const pfw_profile *p = &d->profile;
    uint64_t lost = 0;
    bool is_python = false;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[i];
        const pfw_job_process *model = pfw_model_of(p, process);
        const int64_t *parts = process->own.budget.parts;
        int64_t on_cpu = model->usage ? PFW_MAX(model->usage->main_thread_time, 0) : 0;
        int64_t idle =
            process->has_compute ? 0 : pfw_time_between(on_cpu, parts[PFW_SPENT_UNTRACED]);
        if (!pfw_helpers_of(process)->count && !process->own.io_in_waits)
            pfw_add_to(&idle, parts[PFW_SPENT_INPUT_WAIT]);
        pfw_add_to(&idle, process->own.has_children ? 0 : parts[PFW_SPENT_CHILD_WAIT]);
        if (pfw_urgency_of(d, idle) != PFW_HIGH || !model->lost_children)
            continue;
        lost += model->lost_children;
        is_python |= pfw_text_ends(pfw_program_of(model), ".py") ||
                     pfw_text_starts(model->command, "python");
    }
    if (lost)
        pfw_buf_printf(add(d, "lost_children", true),
                       "Child processes that left no trace: %s. The tracer cannot see some "
                       "programs, and loses the events of one that is killed%s.",
                       PFW_FIGURE(lost),
                       is_python ? ", as by `with Pool()`; call close() and join()" : "");
}

static void check_files(pfw_diagnosis *d)
{
    const pfw_input_figures *in = &d->profile.input;
    uint64_t started = 0, unfinished = 0;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(&d->profile); i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(&d->profile)[i];
        started += process->starts > 0;
        /* A parent that ends well often kills its idle workers. */
        bool was_killed = pfw_is_helper(process) &&
                          PFW_PROCESSES(&d->profile)[process->standing.feeds].ends &&
                          process->own.read;
        unfinished +=
            process->starts && pfw_model_of(&d->profile, process)->awaits_end && !was_killed;
    }
    const char *running = in->is_recent ? " The traces were " PFW_MAY_BE_RUNNING "." : "";
    if (in->unreadable)
        pfw_buf_printf(add(d, "unreadable", true), "%s of %s traces could not be read.",
                       PFW_FIGURE(in->unreadable), PFW_FIGURE(in->files));
    if (in->damaged)
        pfw_buf_printf(
            add(d, "damaged", true), "%s of %s traces lost records; `pfw validate` says where.%s",
            PFW_FIGURE(in->damaged), PFW_FIGURE(in->files), in->cut_short ? running : "");
    if (pfw_is_filtered(&d->profile))
        pfw_buf_string(add(d, "filtered", true),
                       "Only the events that pass the filter are counted, also as compute and for "
                       "the job's time.");
    else if (in->is_extract)
        pfw_buf_string(add(d, "filtered", true),
                       "These traces are an extract or a part of a run, so its other events are "
                       "missing, also as compute and for the job's time.");
    else if (unfinished)
        pfw_buf_printf(add(d, "unfinished", true),
                       "%s of %s processes have no end event, so their traces may be cut short.%s",
                       PFW_FIGURE(unfinished), PFW_FIGURE(started), running);
    if (in->left_out.repeats)
        pfw_buf_printf(add(d, "copies", true),
                       "Events that occur twice, in different files: %s. A copy or an extract is "
                       "read together with its source.",
                       PFW_FIGURE(in->left_out.repeats));
    if (in->earlier_runs)
        pfw_buf_printf(add(d, "mixed_runs", true),
                       "Copies of traces that others have replaced since: %s. They may be of an "
                       "earlier run.",
                       PFW_FIGURE(in->earlier_runs));
    if (in->differing_twins)
        pfw_buf_printf(add(d, "differing_twins", false),
                       "Traces that differ from the .gz of the same name: %s. Both files are read, "
                       "and may be different runs.",
                       PFW_FIGURE(in->differing_twins));
    if (in->unknown_units)
        pfw_buf_printf(
            add(d, "unknown_time_unit", true),
            "%s of %s traces declare a time unit that is unknown or comes too late. They "
            "are read as microseconds, so their times may be wrong.",
            PFW_FIGURE(in->unknown_units), PFW_FIGURE(in->files));
    if (in->left_out.untimed)
        pfw_buf_printf(add(d, "untimed", true),
                       "Events with no usable time: %s. They count as calls and bytes only.",
                       PFW_FIGURE(in->left_out.untimed));
    if (in->left_out.unmatched_begins || in->left_out.unmatched_ends)
        pfw_buf_printf(
            add(d, "unmatched", true),
            "%s B and %s E events have no partner. Such a B lasts until its thread's last time.",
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
    const pfw_file_usage *unnamed = &PFW_FILES(p)->usage;
    uint64_t calls = pfw_usage_total(all->usage).calls, nameless = (uint64_t)unnamed->calls;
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
        if (nameless > calls / 100 && (unnamed->read || unnamed->written ||
                                       unnamed->time >= pfw_usage_total(all->usage).time / 100))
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
    pfw_holes holes = pfw_holes_of(p);
    size_t runs = PFW_JOB_RUN_COUNT(p->model);
    if (p->plan.is_one_of_many)
        pfw_buf_printf(add(d, "several_runs", false),
                       "The traces hold %zu runs, and only run %zu is judged. `pfw info` lists "
                       "them, and --run chooses.",
                       runs, (size_t)p->plan.run);
    else if (runs > 1)
        pfw_buf_printf(
            add(d, "several_runs", false),
            "The traces hold %zu runs. They are added up, without the time between them.", runs);
    if (holes.mapped_files)
        pfw_buf_printf(add(d, "mapped_files", true),
                       "Files mapped into memory: %s. Access through a mapping leaves no events.",
                       PFW_FIGURE(holes.mapped_files));
    if (holes.dups || (holes.missed_bytes &&
                       (double)holes.jumped_bytes < PFW_MOSTLY * (double)holes.missed_bytes))
        pfw_buf_printf(add(d, "unseen_io", true),
                       holes.missed_bytes ? "The kernel counted %s that the tracer did not see."
                                          : "Files that are redirected with dup, whose transfers "
                                            "the tracer does not see: %s.",
                       holes.missed_bytes ? PFW_BYTES(holes.missed_bytes) : PFW_FIGURE(holes.dups));
    else if (holes.jumps)
        pfw_buf_printf(add(d, "unseen_io", false),
                       "Jumps of positions show %s that the tracer did not see. The cost of I/O "
                       "includes an estimate for that, but the figures of calls do not.",
                       PFW_BYTES(holes.jumped_bytes));
    if (p->clock_skew)
        pfw_buf_printf(add(d, "clock_skew", false),
                       "The hosts ran at different times, or their clocks are up to %s apart, "
                       "which distorts job time, busy time and bandwidth. Stakes hold; their "
                       "shares are of the longest host's %s.",
                       PFW_TIME(p->clock_skew), PFW_TIME(p->yardstick));
    if (p->focus != PFW_APPLICATION && p->settings->scope == PFW_SCOPES)
        pfw_buf_printf(add(d, "no_application_files", false),
                       "The time goes to %s files, so those are judged.", pfw_focus_name(d));
}

static void check_times(pfw_diagnosis *d)
{
    const pfw_profile *p = &d->profile;
    uint64_t instants = 0;
    int64_t in_libraries = 0;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        instants += PFW_PROCESSES(p)[i].instant_calls;
        in_libraries = PFW_MAX(in_libraries, PFW_PROCESSES(p)[i].in_libraries);
    }
    uint64_t timeless = d->focus.total.time ? instants : PFW_MAX(instants, d->focus.total.calls);
    if (timeless)
        pfw_buf_printf(add(d, "no_durations", true),
                       "%s calls have no duration, or one too short for the trace's clock.",
                       PFW_FIGURE(timeless));
    if (in_libraries && pfw_urgency_of(d, in_libraries) != PFW_ONLY_A_NOTE)
        pfw_buf_printf(add(d, "io_libraries", true),
                       "A process spends %s in aggregates of MPI-IO, HDF5 or the like. They are "
                       "left out, since they may hold other calls; `pfw stats` counts them.",
                       PFW_TIME(in_libraries));
    if (p->yardstick > LONGEST_JOB)
        pfw_buf_printf(add(d, "stray_times", true),
                       "The job seems to last %s, so some event has a stray time, and shares of "
                       "the job are too low.",
                       PFW_TIME(p->yardstick));
}

/* A stake is that of one process, which is too low where many follow one another. */
static void check_processes(pfw_diagnosis *d)
{
    const pfw_profile *p = &d->profile;
    int64_t in_brief = 0, last_rank = -1;
    uint64_t brief = 0, ranks = 0;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[PFW_ITEMS(&p->order, uint32_t)[i]];
        if (pfw_interval_length(process->life) < p->yardstick / 2 && !pfw_is_helper(process) &&
            !p->path.size) {
            brief++;
            pfw_add_to(&in_brief, process->stakes[PFW_SET_ALL].length);
        }
        ranks += process->rank > last_rank;
        last_rank = PFW_MAX(last_rank, process->rank);
    }
    size_t groups = ranks ? ranks : PFW_LENGTH(&p->hosts, pfw_host_figures);
    in_brief /= (int64_t)PFW_MAX(groups, 1);
    if (!p->scopes[p->focus].aggregates)
        in_brief = PFW_MIN(in_brief, p->scopes[p->focus].busy[PFW_ANY_KIND].length);
    if (pfw_urgency_of(d, in_brief) < pfw_urgency_of(d, pfw_stake_of(p, PFW_SET_ALL)))
        pfw_buf_printf(add(d, "short_lived_processes", true),
                       "%s short-lived processes together spend up to %s in I/O. Each stake is "
                       "that of one process, so it is too low.",
                       PFW_FIGURE(brief), PFW_TIME(in_brief));
    uint64_t expected = (uint64_t)(last_rank + 1);
    for (size_t i = 0; i < PFW_JOB_RUN_COUNT(p->model); i++)
        if (!p->plan.is_one_of_many || (int64_t)i + 1 == p->plan.run)
            expected = PFW_MAX(expected, PFW_JOB_RUNS(p->model)[i].expected_ranks);
    if (expected > PFW_MAX(ranks, ranks ? 0 : PFW_MEMBER_COUNT(p)) && !pfw_is_filtered(p))
        pfw_buf_printf(add(d, "missing_ranks", true),
                       "The run is incomplete: only %s of its %s ranks are here.",
                       PFW_FIGURE(ranks ? ranks : PFW_MEMBER_COUNT(p)), PFW_FIGURE(expected));
}

const pfw_caveat *pfw_blind_spot(const pfw_diagnosis *d, const char *kind)
{
    for (const pfw_caveat *caveat = d->caveats; caveat < d->caveats + d->caveat_count; caveat++)
        if (caveat->hides_io && (!kind || strcmp(caveat->kind, kind) == 0))
            return caveat;
    return NULL;
}

void pfw_check_health(pfw_diagnosis *d)
{
    check_commands(d);
    check_files(d);
    check_children(d);
    check_calls(d);
    check_job(d);
    check_times(d);
    check_processes(d);
}
