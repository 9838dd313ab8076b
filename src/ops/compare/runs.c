/*
 * runs.c - folds the chosen run of a trace, and says whether that run is complete.
 *
 * Most traces hold one run. So the first scan folds everything and learns the runs on its way, and
 * only a trace that turns out to hold several is read again.
 */
#include <inttypes.h>

#include "ops/compare/compare.h"

/* Flags of a file. */
enum { LOST_RECORDS = 1, IN_THIS_RUN = 2, IN_ANOTHER_RUN = 4 };

typedef struct {
    pfw_comparison *c;
    pfw_trace *trace;
    pfw_plan plan;
    pfw_job_observer *observer; /* during the scan that learns the runs */
    pfw_job_model *observed;
    pfw_buf files; /* a byte of flags for each input */
    bool has_scanned;
} run_reader;

static pfw_status observe(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    return pfw_job_observe_chunk(((run_reader *)state)->observer, selected, err);
}

static pfw_status end_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    run_reader *r = state;
    bool loses = end->error;
    for (pfw_damage_kind kind = 0; end->report && kind < PFW_DAMAGE_KINDS; kind++)
        loses |= end->report->damage.counts[kind] && pfw_damage_loses(kind);
    PFW_ITEMS(&r->files, uint8_t)[end->input] = loses ? LOST_RECORDS : 0;
    return r->observer ? pfw_job_observe_file(r->observer, end, err) : PFW_OK;
}

static pfw_status fold(run_reader *r, pfw_error *err)
{
    pfw_comparison *c = r->c;
    pfw_fold_job job = {.folds = c->folds,
                        .count = pfw_section_count(c) * PFW_FOLDS_PER_SECTION,
                        .dictionary = &c->dictionary,
                        .rebuilds_index = c->options.rebuild && !r->has_scanned,
                        .observe = r->observer ? observe : NULL,
                        .end_file = end_file,
                        .state = r};
    for (size_t i = 0; i < job.count; i++) { /* forget the previous scan */
        pfw_groups_clear(&c->folds[i].groups);
        c->folds[i].oddities = (pfw_oddities){0};
    }
    r->has_scanned = true;
    r->files.size = 0;
    pfw_buf_repeat(&r->files, 0, r->trace->input_count);
    PFW_TRY(pfw_buf_check(&r->files, err));
    return pfw_run_folds(r->trace, &r->plan, &job, err);
}

static bool needs_second_scan(const run_reader *r)
{
    return !r->observed || (PFW_JOB_RUN_COUNT(r->observed) > 1 && r->plan.run != PFW_ALL_RUNS);
}

static void say_held(pfw_trace *trace, const pfw_buf *held)
{
    for (pfw_cursor in = pfw_cursor_on(pfw_buf_view(held)); pfw_cursor_left(&in);) {
        (void)pfw_get_varint(&in); /* the input */
        pfw_severity severity = (pfw_severity)pfw_get_varint(&in);
        pfw_text text = pfw_get_text(&in);
        pfw_say(trace, severity, "%.*s", (int)text.size, text.data);
    }
}

/* Its messages wait until it is known that no second scan will replace them. */
static pfw_status fold_all_runs(run_reader *r, pfw_error *err)
{
    if (!(r->observer = pfw_job_observer_new(r->trace)))
        return pfw_fail_memory(err);
    pfw_buf held = {0};
    r->trace->held = &held;
    pfw_status st = fold(r, err);
    r->trace->held = NULL;
    if (pfw_scan_completed(st)) {
        pfw_status built = pfw_job_observer_finish(r->observer, &r->observed, err);
        st = built == PFW_OK ? st : built;
    }
    if (held.failed)
        st = pfw_fail_memory(err);
    else if (!pfw_scan_completed(st) || !needs_second_scan(r))
        say_held(r->trace, &held);
    pfw_buf_free(&held);
    pfw_job_observer_free(r->observer);
    r->observer = NULL;
    return st;
}

static pfw_status fold_chosen_run(run_reader *r, const pfw_filter *filter, const char *output_path,
                                  const char *path, pfw_error *err)
{
    PFW_TRY(pfw_plan_make(&r->plan, filter, err));
    bool needs_job_first = r->plan.overlap_count || (r->plan.run && r->plan.run != PFW_ALL_RUNS) ||
                           memcmp(&r->plan.part, &(pfw_text_range){0}, sizeof r->plan.part) != 0;
    bool names_run = r->plan.run > 0;
    if (!needs_job_first) {
        pfw_plan_free(&r->plan);
        r->plan = (pfw_plan){0};
        PFW_TRY(pfw_prepare(r->trace, filter, output_path, &r->plan, err));
        pfw_status st = fold_all_runs(r, err);
        if (!pfw_scan_completed(st) || !needs_second_scan(r))
            return st;
    }
    pfw_plan_free(&r->plan);
    r->plan = (pfw_plan){0};
    pfw_error cause;
    pfw_status st = pfw_prepare_for_run(r->trace, filter, output_path, &r->plan, &cause);
    if (st == PFW_OK)
        return fold(r, err);
    if (st != PFW_EINVAL || !names_run)
        return pfw_fail_as(err, &cause);
    pfw_error_within(err, &cause, path);
    return st;
}

/* ---- Completeness ---- */

static void begin_reason(pfw_buf *why)
{
    pfw_buf_string(why, why->size ? "; " : "");
}

static void explain_gaps(run_reader *r, const pfw_job_model *job, size_t number, pfw_buf *why)
{
    uint8_t *files = PFW_ITEMS(&r->files, uint8_t);
    size_t cut_off = 0, damaged = 0;
    for (size_t i = 0; i < PFW_JOB_PROCESS_COUNT(job); i++) {
        const pfw_job_process *process = &PFW_JOB_PROCESSES(job)[i];
        bool is_read = pfw_plan_has_process(&r->plan, process);
        cut_off += is_read && process->awaits_end && process->role != PFW_IS_MONITOR;
        if (process->last_input < r->files.size)
            files[process->last_input] |= is_read ? IN_THIS_RUN : IN_ANOTHER_RUN;
    }
    for (size_t i = 0; i < r->files.size; i++)
        damaged += files[i] & LOST_RECORDS && files[i] != (LOST_RECORDS | IN_ANOTHER_RUN);
    if (damaged)
        pfw_buf_printf(why, "%zu file%s lost records", damaged, pfw_plural(damaged));
    if (cut_off) {
        begin_reason(why);
        pfw_buf_printf(why, "%zu process%s started and never ended", cut_off,
                       cut_off == 1 ? "" : "es");
    }
    if (pfw_exit_code(job, number)) {
        begin_reason(why);
        pfw_buf_printf(why, "its command failed with exit code %" PRId64,
                       pfw_exit_code(job, number));
    }
    for (size_t i = 0; i < PFW_JOB_RUN_COUNT(job); i++) {
        const pfw_job_run *run = &PFW_JOB_RUNS(job)[i];
        if ((number && i + 1 != number) || run->ranks >= run->expected_ranks)
            continue;
        begin_reason(why);
        pfw_buf_printf(why, "it has %" PRIu32 " of %" PRIu64 " ranks", run->ranks,
                       run->expected_ranks);
    }
}

/* Between the first and the last event of some groups. */
static int64_t idle_time(const pfw_job_model *job, const pfw_groups *groups)
{
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (size_t i = 0; i < groups->count; i++) {
        first = PFW_MIN(first, groups->rows[i]->first);
        last = PFW_MAX(last, groups->rows[i]->last);
    }
    return first < last ? pfw_idle_time(job, first, last) : 0;
}

/* False if out of memory. */
static bool describe_run(run_reader *r, pfw_run_result *run)
{
    const pfw_job_model *job = r->trace->job ? r->trace->job : r->observed;
    run->found = PFW_JOB_RUN_COUNT(job);
    run->number = r->plan.is_one_of_many ? (size_t)r->plan.run : run->found == 1;
    run->sections = pfw_arena_zero(&r->c->arena, pfw_section_count(r->c) * sizeof *run->sections);
    if (!run->sections)
        return false;
    for (size_t i = 0; !run->number && i < pfw_section_count(r->c); i++)
        run->sections[i].idle_ns =
            idle_time(job, &r->c->folds[i * PFW_FOLDS_PER_SECTION + PFW_BY_THREAD].groups);

    pfw_buf why = {0};
    explain_gaps(r, job, run->number, &why);
    if (why.size)
        run->incomplete = pfw_arena_copy(&r->c->arena, pfw_buf_view(&why)).data;
    bool ok = !why.failed && (!why.size || run->incomplete);
    pfw_buf_free(&why);
    if (ok && run->incomplete) {
        r->c->incomplete_runs++;
        pfw_say(r->trace, PFW_WARNING, "%s is incomplete, and so may seem faster than it was: %s",
                run->path, run->incomplete);
    }
    return ok;
}

pfw_status pfw_fold_run(pfw_comparison *c, pfw_trace *trace, const pfw_filter *filter,
                        const char *output_path, pfw_run_result *run, pfw_error *err)
{
    run_reader r = {.c = c, .trace = trace};
    pfw_status st = fold_chosen_run(&r, filter, output_path, run->path, err);
    if (pfw_scan_completed(st) && !describe_run(&r, run))
        st = pfw_fail_memory(err);
    pfw_job_free(r.observed);
    pfw_buf_free(&r.files);
    pfw_plan_free(&r.plan);
    return st;
}
