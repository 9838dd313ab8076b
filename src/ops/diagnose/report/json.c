/* json.c - a run's figures as JSON. Times are seconds, and what is unknown is null. */
#include <inttypes.h>
#include <math.h>

#include "event/names.h"
#include "event/times.h"
#include "ops/diagnose/report/json.h"
#include "ops/diagnose/rules/findings.h"
#include "output/table_file.h"

enum {
    MOST_PHASES = 500,
    MOST_DRAWN = 100000,
    MOST_STEPS = 1000,
    MOST_RANKS = 500,
    MOST_HOSTS = 500,
    MOST_LAYERS = 100,
    MOST_GROUPS = 200,
    LONGEST_COMMAND = 4000
};

static void put_rate(pfw_buf *out, const char *key, pfw_wide bytes, double ns)
{
    pfw_json_put_real(out, key, ns > 0 ? (double)bytes / ns * 1e9 : NAN);
}

static void put_typical(pfw_buf *out, const char *key, pfw_typical typical)
{
    pfw_json_key(out, key);
    pfw_buf_string(out, isnan(typical.most) ? "null" : "{");
    if (isnan(typical.most))
        return;
    pfw_json_put_real(out, "median", typical.median / 1e9);
    pfw_json_put_real(out, "max", typical.most / 1e9);
    pfw_buf_char(out, '}');
}

/* Null if there were calls, and none of them had a size. */
static void put_bytes(pfw_buf *out, const pfw_scope_figures *scope)
{
    const pfw_usage *usage = scope->usage;
    bool is_unknown = scope->unsized &&
                      scope->unsized == usage[PFW_DOES_READ].calls + usage[PFW_DOES_WRITE].calls;
    for (unsigned kind = PFW_DOES_READ; kind <= PFW_DOES_WRITE; kind++) {
        const char *key = kind == PFW_DOES_READ ? "bytes_read" : "bytes_written";
        if (is_unknown && usage[kind].calls)
            pfw_json_put_string(out, key, NULL);
        else
            pfw_json_put_wide(out, key, usage[kind].bytes, 0);
    }
}

static void put_scope(pfw_diagnosis *d, unsigned number, pfw_buf *out)
{
    const pfw_scope_figures *scope = &d->profile.scopes[number];
    pfw_scope_summary s = pfw_summarize_scope(&d->work, number);
    double unless_unsized = scope->unsized && s.total.bytes == 0 ? NAN : 1;
    pfw_json_open(out, number == PFW_ALL_SCOPES ? "all" : pfw_scope_names[number], '{');
    pfw_json_put_count(out, "files", scope->files);
    pfw_json_put_count(out, "calls", s.total.calls);
    pfw_json_put_count(out, "failed_calls", scope->failures);
    put_bytes(out, scope);
    pfw_json_put_seconds(out, "summed_time_s", s.total.time);
    pfw_json_put_real(out, "busy_time_s", s.busy[PFW_ANY_KIND] / 1e9);
    put_typical(out, "process_time_s", s.process_time);
    put_typical(out, "unoverlapped_time_s", s.unoverlapped);
    put_rate(out, "bandwidth_bytes_per_s", s.total.bytes, s.busy[PFW_ANY_KIND] * unless_unsized);
    put_rate(out, "slowest_process_bandwidth_bytes_per_s", s.total.bytes,
             s.process_time.most * unless_unsized);
    for (unsigned kind = 0; kind < PFW_IO_KINDS; kind++) {
        const pfw_usage *usage = &scope->usage[kind];
        pfw_json_open(out, pfw_io_kind_names[kind], '{');
        pfw_json_put_count(out, "calls", usage->calls);
        pfw_json_put_seconds(out, "summed_time_s", usage->time);
        if (kind < PFW_ANY_KIND) {
            pfw_json_put_real(out, "busy_time_s", s.busy[kind] / 1e9);
            put_rate(out, "bandwidth_bytes_per_s", usage->bytes, s.busy[kind] * unless_unsized);
            pfw_json_put_real(out, "mean_transfer_bytes",
                              (double)usage->bytes / (double)usage->calls * unless_unsized);
        }
        pfw_buf_char(out, '}');
    }
    pfw_buf_char(out, '}');
}

static void put_command(pfw_buf *out, const pfw_profile *p, const pfw_process_figures *process,
                        size_t longest)
{
    pfw_text command = process ? pfw_model_of(p, process)->command : (pfw_text){0};
    pfw_json_put_text(out, "command", (pfw_text){command.data, PFW_MIN(command.size, longest)});
}

void pfw_json_put_process(pfw_buf *out, const pfw_profile *p, const pfw_process_figures *process)
{
    pfw_json_put_value(out, "rank",
                       process->rank >= 0 ? pfw_fixed_value(process->rank, 0) : PFW_NO_VALUE);
    pfw_json_put_value(out, "host", pfw_host_name(process->thread.host));
    pfw_json_put_value(out, "pid", process->thread.pid);
    put_command(out, p, process, LONGEST_COMMAND / 10);
}

static void put_cells(const pfw_profile *p, const char *key, const int64_t *cells, int64_t unit,
                      pfw_buf *out)
{
    pfw_json_open(out, key, '[');
    for (size_t i = 0; i < p->heat_axis.count; i++)
        pfw_buf_printf(out, "%s%" PRId64, i ? "," : "", cells[i] / unit + (cells[i] % unit != 0));
    pfw_buf_char(out, ']');
}

/* A row has one rank, or several that follow one another. */
static void put_heatmap(const pfw_profile *p, pfw_buf *out)
{
    pfw_json_open(out, "heatmap", '{');
    pfw_json_put_seconds(out, "bucket_s", p->heat_axis.width);
    pfw_json_open(out, "rows", '[');
    for (size_t first = 0, end; first < PFW_MEMBER_COUNT(p); first = end) {
        size_t row = pfw_heat_row(p, first), processes = 0;
        for (end = first; end < PFW_MEMBER_COUNT(p) && pfw_heat_row(p, end) == row; end++)
            processes += PFW_MEMBERS(p)[end].processes;
        pfw_json_next_object(out);
        for (int is_last = 0; is_last <= 1; is_last++) {
            pfw_json_open(out, is_last ? "last" : "first", '{');
            pfw_json_put_process(
                out, p, &PFW_PROCESSES(p)[PFW_MEMBERS(p)[is_last ? end - 1 : first].slowest]);
            pfw_buf_char(out, '}');
        }
        pfw_json_put_count(out, "processes", processes);
        put_cells(p, "bytes", p->heat_bytes + row * p->heat_axis.count, 1, out);
        put_cells(p, "busy_us", p->heat_busy + row * p->heat_axis.count, 1000, out);
        pfw_buf_char(out, '}');
    }
    pfw_buf_string(out, "]}");
}

static void list_caveats(pfw_diagnosis *d, pfw_buf *out)
{
    for (size_t i = 0; i < d->caveat_count; i++) {
        pfw_json_next_object(out);
        pfw_json_put_string(out, "kind", d->caveats[i].kind);
        pfw_json_put_text(out, "message", pfw_buf_view(&d->caveats[i].text));
        pfw_buf_char(out, '}');
    }
}

static void put_headline(const pfw_profile *p, pfw_buf *out)
{
    pfw_json_put_count(out, "traces", p->input.files);
    pfw_json_put_count(out, "events", p->events);
    pfw_json_put_count(out, "processes", PFW_PROCESS_COUNT(p));
    pfw_json_put_count(out, "ranks", PFW_MEMBER_COUNT(p));
    pfw_json_put_count(out, "hosts", PFW_LENGTH(&p->hosts, pfw_host_figures));
    pfw_json_put_count(out, "files", p->scopes[PFW_ALL_SCOPES].files);
    pfw_json_put_count(out, "phases", PFW_PHASE_COUNT(p));
    pfw_json_put_count(out, "steps", PFW_STEP_COUNT(p));
    pfw_json_put_value(out, "start_ts", pfw_time_value(p->job.start));
    pfw_json_put_seconds(out, "job_time_s", pfw_job_time(p));
    put_bytes(out, &p->scopes[PFW_ALL_SCOPES]);
    put_command(out, p,
                PFW_PROCESS_COUNT(p) ? &PFW_PROCESSES(p)[*PFW_ITEMS(&p->order, uint32_t)] : NULL,
                LONGEST_COMMAND);
    pfw_json_put_count(out, "runs", PFW_JOB_RUN_COUNT(p->model));
    pfw_json_put_value(out, "run",
                       p->plan.run > 0 ? pfw_fixed_value(p->plan.run, 0) : PFW_NO_VALUE);
    pfw_json_put_string(out, "scope", pfw_scope_names[p->focus]);
    pfw_json_put_seconds(out, "bucket_s", p->axis.width);
}

void pfw_analysis_json(pfw_diagnosis *d, pfw_analysis_view view, pfw_buf *out)
{
    uint64_t top = d->profile.settings->options.top;
    bool is_drawn = d->profile.settings->options.heatmap;
    uint64_t steps = is_drawn ? MOST_DRAWN : MOST_STEPS, ranks = is_drawn ? MOST_DRAWN : MOST_RANKS;
    /* In the order of pfw_analysis_tables. */
    const uint64_t most_rows[] = {top,        top,         0,           steps, ranks,      top,
                                  MOST_HOSTS, MOST_LAYERS, MOST_PHASES, 0,     MOST_GROUPS};
    pfw_buf_char(out, '{');
    put_headline(&d->profile, out);
    pfw_json_open(out, "health", '[');
    list_caveats(d, out);
    pfw_buf_char(out, ']');
    pfw_budget_json(d, out);
    pfw_json_open(out, "scopes", '{');
    for (unsigned scope = 0; scope <= PFW_ALL_SCOPES; scope++)
        put_scope(d, scope, out);
    pfw_buf_char(out, '}');
    for (size_t i = 0; i < PFW_COUNT(most_rows); i++)
        if (view == PFW_VIEW_ALL || view == i)
            pfw_json_put_table(out, &pfw_analysis_tables[i], d, most_rows[i]);
    if (is_drawn)
        put_heatmap(&d->profile, out);
    pfw_buf_char(out, '}');
}
