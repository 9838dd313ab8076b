/* json.c - a run's figures as JSON. Times are seconds, and what is unknown is null. */
#include <inttypes.h>
#include <math.h>

#include "event/names.h"
#include "event/times.h"
#include "ops/diagnose/report/json.h"
#include "ops/diagnose/rules/findings.h"

enum {
    MOST_PHASES = 500,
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

static void put_usage(pfw_buf *out, const pfw_usage *usage)
{
    pfw_json_put_count(out, "calls", usage->calls);
    pfw_json_put_wide(out, "bytes", usage->bytes, 0);
    pfw_json_put_seconds(out, "time_s", usage->time);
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

static void put_since_start(const pfw_profile *p, pfw_interval interval, pfw_buf *out)
{
    bool is_known = interval.start <= interval.end;
    pfw_json_put_real(out, "start_s",
                      is_known ? (double)((pfw_wide)interval.start - p->job.start) / 1e9 : NAN);
    pfw_json_put_real(out, "end_s",
                      is_known ? (double)((pfw_wide)interval.end - p->job.start) / 1e9 : NAN);
}

void pfw_json_put_process(pfw_buf *out, const pfw_process_figures *process)
{
    pfw_json_put_value(out, "rank",
                       process->rank >= 0 ? pfw_fixed_value(process->rank, 0) : PFW_NO_VALUE);
    pfw_json_put_value(out, "host", pfw_host_name(process->thread.host));
    pfw_json_put_value(out, "pid", process->thread.pid);
}

static void put_file_usage(const pfw_file_usage *usage, uint32_t processes, pfw_buf *out)
{
    pfw_json_put_count(out, "processes", processes);
    pfw_json_put_count(out, "calls", (uint64_t)usage->calls);
    pfw_json_put_count(out, "opens", (uint64_t)usage->opens);
    pfw_json_put_count(out, "bytes_read", (uint64_t)usage->read);
    pfw_json_put_count(out, "bytes_written", (uint64_t)usage->written);
    pfw_json_put_seconds(out, "time_s", usage->time);
    pfw_json_put_seconds(out, "metadata_time_s", usage->metadata_time);
    pfw_buf_char(out, '}');
}

static size_t at_most_top(const pfw_diagnosis *d, size_t count)
{
    return PFW_MIN(count, d->profile.settings->options.top);
}

static void list_files(pfw_diagnosis *d, pfw_buf *out)
{
    for (size_t i = 0, count = at_most_top(d, pfw_rank_files(&d->work, PFW_SETS)); i < count; i++) {
        const pfw_file_figures *file = &PFW_FILES(&d->profile)[pfw_ranking_at(&d->work, i).index];
        pfw_json_next_object(out);
        pfw_json_put_text(out, "file", file->name);
        put_file_usage(&file->usage, file->processes, out);
    }
}

static void list_patterns(pfw_diagnosis *d, pfw_buf *out)
{
    for (size_t i = 0, count = at_most_top(d, pfw_rank_patterns(&d->work, PFW_SETS)); i < count;
         i++) {
        uint32_t index = pfw_ranking_at(&d->work, i).index;
        const pfw_pattern_figures *pattern = pfw_pattern_at(&d->profile, index);
        pfw_json_next_object(out);
        pfw_json_put_text(out, "pattern", pfw_pattern_text(&d->profile, index));
        pfw_json_put_count(out, "files", pattern->files);
        put_file_usage(&pattern->usage, pattern->processes, out);
    }
}

/* Parts of a process's life that do not overlap. I/O of all scopes counts, unless compute hides it.
 */
static void put_breakdown(const pfw_process_figures *process, pfw_buf *out)
{
    int64_t reads = process->exposed_reads.length, data = process->exposed_data.length;
    int64_t io = process->exposed[PFW_ALL_SCOPES].length;
    pfw_json_open(out, "breakdown_s", '{');
    pfw_json_put_seconds(out, "compute", process->compute);
    pfw_json_put_seconds(out, "read", reads);
    pfw_json_put_seconds(out, "write", data - reads);
    pfw_json_put_seconds(out, "metadata", io - data);
    pfw_json_put_seconds(
        out, "other",
        PFW_MAX((pfw_wide)pfw_interval_length(process->life) - process->compute - io, 0));
    pfw_buf_char(out, '}');
}

static void list_processes(pfw_diagnosis *d, pfw_buf *out)
{
    const pfw_profile *p = &d->profile;
    for (size_t i = 0, count = at_most_top(d, pfw_rank_processes(&d->work, PFW_SETS)); i < count;
         i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[pfw_ranking_at(&d->work, i).index];
        bool knows_overlap = process->has_compute && !p->scopes[p->focus].aggregates;
        pfw_json_next_object(out);
        pfw_json_put_process(out, process);
        put_since_start(p, process->life, out);
        pfw_json_put_count(out, "calls", pfw_usage_total(process->usage).calls);
        pfw_json_put_wide(out, "bytes_read", process->usage[PFW_DOES_READ].bytes, 0);
        pfw_json_put_wide(out, "bytes_written", process->usage[PFW_DOES_WRITE].bytes, 0);
        pfw_json_put_seconds(out, "io_time_s", process->busy[p->focus].length);
        pfw_json_put_real(out, "unoverlapped_time_s",
                          knows_overlap ? (double)process->exposed[p->focus].length / 1e9 : NAN);
        put_breakdown(process, out);
        pfw_buf_char(out, '}');
    }
}

static void list_buckets(pfw_diagnosis *d, pfw_buf *out)
{
    const pfw_profile *p = &d->profile;
    for (size_t i = 0; i < p->axis.count; i++) {
        pfw_json_next_object(out);
        pfw_json_put_seconds(out, "start_s", (pfw_wide)p->axis.width * i);
        pfw_json_put_count(out, "calls", (uint64_t)p->series[PFW_SERIES_CALLS][i]);
        pfw_json_put_count(out, "bytes_read", (uint64_t)p->series[PFW_SERIES_READ][i]);
        pfw_json_put_count(out, "bytes_written", (uint64_t)p->series[PFW_SERIES_WRITTEN][i]);
        pfw_json_put_real(
            out, "busy_time_s",
            p->scopes[p->focus].aggregates ? NAN : (double)p->series[PFW_SERIES_BUSY][i] / 1e9);
        pfw_buf_char(out, '}');
    }
}

static void list_hosts(pfw_diagnosis *d, pfw_buf *out)
{
    const pfw_profile *p = &d->profile;
    for (size_t i = 0; i < PFW_MIN(PFW_LENGTH(&p->hosts, pfw_host_figures), MOST_HOSTS); i++) {
        const pfw_host_figures *host = &PFW_ITEMS(&p->hosts, pfw_host_figures)[i];
        pfw_json_next_object(out);
        pfw_json_put_value(out, "host", pfw_host_name(host->name));
        pfw_json_put_count(out, "processes", host->processes);
        put_since_start(p, host->life, out);
        pfw_buf_char(out, '}');
    }
}

static void list_layers(pfw_diagnosis *d, pfw_buf *out)
{
    pfw_buf name = {0};
    for (size_t i = 0, count = pfw_rank_layers(&d->work); i < PFW_MIN(count, MOST_LAYERS); i++) {
        const pfw_layer *layer = pfw_layer_at(&d->profile, pfw_ranking_at(&d->work, i).index);
        name.size = 0;
        pfw_put_layer_name(&d->profile, layer, &name);
        pfw_json_next_object(out);
        pfw_json_put_text(out, "layer", pfw_buf_view(&name));
        pfw_json_put_string(out, "kind",
                            layer->kind < PFW_IO_KINDS         ? pfw_io_kind_names[layer->kind]
                            : layer->kind == PFW_LAYER_COMPUTE ? "compute"
                                                               : "other");
        put_usage(out, &layer->usage);
        pfw_buf_char(out, '}');
    }
    out->failed |= name.failed;
    pfw_buf_free(&name);
}

static void list_phases(pfw_diagnosis *d, pfw_buf *out)
{
    for (size_t i = 0; i < PFW_MIN(PFW_PHASE_COUNT(&d->profile), MOST_PHASES); i++) {
        const pfw_phase *phase = &PFW_PHASES(&d->profile)[i];
        pfw_json_next_object(out);
        pfw_json_put_count(out, "phase", i + 1);
        put_since_start(&d->profile, phase->extent, out);
        pfw_json_put_seconds(out, "duration_s", phase->duration);
        pfw_json_put_seconds(out, "stake_s", phase->exposed);
        put_usage(out, &phase->usage);
        pfw_buf_char(out, '}');
    }
}

static void put_size_class(unsigned size_class, pfw_buf *out)
{
    pfw_interval bounds = pfw_size_class_bounds(size_class);
    pfw_json_put_value(out, "min_bytes",
                       size_class ? pfw_fixed_value(bounds.start, 0) : PFW_NO_VALUE);
    pfw_json_put_value(out, "max_bytes",
                       size_class ? pfw_fixed_value(bounds.end, 0) : PFW_NO_VALUE);
}

static void list_sizes(pfw_diagnosis *d, pfw_buf *out)
{
    const pfw_profile *p = &d->profile;
    pfw_usage usage[PFW_ANY_KIND][PFW_SIZE_CLASSES] = {0};
    for (const pfw_call_group *group = PFW_GROUPS(p); group < PFW_GROUPS(p) + PFW_GROUP_COUNT(p);
         group++)
        if (group->scope == p->focus && group->kind < PFW_ANY_KIND)
            pfw_usage_merge(&usage[group->kind][group->size_class], &group->usage);
    for (unsigned kind = 0; kind < PFW_ANY_KIND; kind++) {
        for (unsigned size_class = 0; size_class < PFW_SIZE_CLASSES; size_class++) {
            if (!usage[kind][size_class].calls)
                continue;
            pfw_json_next_object(out);
            pfw_json_put_string(out, "kind", pfw_io_kind_names[kind]);
            put_size_class(size_class, out);
            put_usage(out, &usage[kind][size_class]);
            pfw_buf_char(out, '}');
        }
    }
}

static void list_groups(pfw_diagnosis *d, pfw_buf *out)
{
    static const char *const keys[] = {"min_s", "p50_s", "p90_s", "p99_s", "max_s"};
    static const double fractions[] = {0, 0.5, 0.9, 0.99, 1};
    for (size_t i = 0, count = pfw_rank_groups(&d->work); i < PFW_MIN(count, MOST_GROUPS); i++) {
        const pfw_call_group *group = &PFW_GROUPS(&d->profile)[pfw_ranking_at(&d->work, i).index];
        pfw_json_next_object(out);
        pfw_json_put_text(out, "name", pfw_dictionary_text(&d->profile.dictionary, group->name));
        pfw_json_put_string(out, "kind", pfw_io_kind_names[group->kind]);
        put_size_class(group->size_class, out);
        put_usage(out, &group->usage);
        for (size_t k = 0; k < PFW_COUNT(keys); k++)
            pfw_json_put_real(out, keys[k],
                              pfw_sketch_quantile(&group->latency, fractions[k]) / 1e9);
        pfw_json_put_real(out, "std_over_mean", pfw_relative_deviation(&group->times));
        pfw_buf_char(out, '}');
    }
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
                out, &PFW_PROCESSES(p)[PFW_MEMBERS(p)[is_last ? end - 1 : first].slowest]);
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
    pfw_id first =
        PFW_PROCESS_COUNT(p) ? PFW_PROCESSES(p)[*PFW_ITEMS(&p->order, uint32_t)].command : 0;
    pfw_text command = pfw_dictionary_text(&p->dictionary, first);
    pfw_json_put_count(out, "traces", p->input.files);
    pfw_json_put_count(out, "events", p->events);
    pfw_json_put_count(out, "processes", PFW_PROCESS_COUNT(p));
    pfw_json_put_count(out, "ranks", PFW_MEMBER_COUNT(p));
    pfw_json_put_count(out, "hosts", PFW_LENGTH(&p->hosts, pfw_host_figures));
    pfw_json_put_count(out, "files", p->scopes[PFW_ALL_SCOPES].files);
    pfw_json_put_count(out, "phases", PFW_PHASE_COUNT(p));
    pfw_json_put_value(out, "start_ts", pfw_time_value(p->job.start));
    pfw_json_put_seconds(out, "job_time_s", (pfw_wide)p->job.end - p->job.start);
    put_bytes(out, &p->scopes[PFW_ALL_SCOPES]);
    pfw_json_put_text(out, "command",
                      first ? (pfw_text){command.data, PFW_MIN(command.size, LONGEST_COMMAND)}
                            : (pfw_text){0});
    pfw_json_put_string(out, "scope", pfw_scope_names[p->focus]);
    pfw_json_put_seconds(out, "bucket_s", p->axis.width);
}

void pfw_analysis_json(pfw_diagnosis *d, pfw_analysis_view view, pfw_buf *out)
{
    static const struct {
        const char *key;
        void (*list)(pfw_diagnosis *d, pfw_buf *out);
    } tables[] = {[PFW_VIEW_FILE] = {"by_file", list_files},
                  [PFW_VIEW_PROCESS] = {"by_process", list_processes},
                  [PFW_VIEW_TIME] = {"by_time", list_buckets},
                  {"by_pattern", list_patterns},
                  {"by_host", list_hosts},
                  {"by_layer", list_layers},
                  {"by_phase", list_phases},
                  {"by_size", list_sizes},
                  {"by_call", list_groups}};
    pfw_buf_char(out, '{');
    put_headline(&d->profile, out);
    pfw_json_open(out, "health", '[');
    list_caveats(d, out);
    pfw_buf_char(out, ']');
    pfw_json_open(out, "scopes", '{');
    for (unsigned scope = 0; scope <= PFW_ALL_SCOPES; scope++)
        put_scope(d, scope, out);
    pfw_buf_char(out, '}');
    for (size_t i = 0; i < PFW_COUNT(tables); i++) {
        if (view != PFW_VIEW_ALL && view != i)
            continue;
        pfw_json_open(out, tables[i].key, '[');
        tables[i].list(d, out);
        pfw_buf_char(out, ']');
    }
    if (d->profile.settings->options.heatmap)
        put_heatmap(&d->profile, out);
    pfw_buf_char(out, '}');
}
