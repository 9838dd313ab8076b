/* tables.c - a run's figures by file, process, time and more. What is unknown is missing. */
#include <math.h>

#include "event/names.h"
#include "ops/diagnose/rules/findings.h"

#define USAGE_COLUMNS PFW_COUNTS("calls"), PFW_SIZES("bytes"), PFW_SECONDS("time_s")

static void add_usage(pfw_table_builder *table, const pfw_usage *usage)
{
    pfw_cell_count(table, usage->calls);
    pfw_cell_count(table, usage->bytes);
    pfw_cell_seconds(table, usage->time);
}

#define INTERVAL_COLUMNS PFW_SECONDS("start_s"), PFW_SECONDS("end_s")

static void add_interval(pfw_table_builder *table, const pfw_profile *p, pfw_interval interval)
{
    bool is_known = interval.start <= interval.end;
    pfw_cell_real(table, is_known ? (double)((pfw_wide)interval.start - p->job.start) / 1e9 : NAN);
    pfw_cell_real(table, is_known ? (double)((pfw_wide)interval.end - p->job.start) / 1e9 : NAN);
}

#define FILE_COLUMNS                                                                               \
    PFW_COUNTS("processes"), PFW_COUNTS("calls"), PFW_COUNTS("opens"), PFW_SIZES("bytes_read"),    \
        PFW_SIZES("bytes_written"), PFW_SECONDS("time_s"), PFW_SECONDS("metadata_time_s")

static void add_file_usage(pfw_table_builder *table, const pfw_file_usage *usage,
                           uint32_t processes)
{
    pfw_cell_count(table, processes);
    pfw_cell_count(table, usage->calls);
    pfw_cell_count(table, usage->opens);
    pfw_cell_count(table, usage->read);
    pfw_cell_count(table, usage->written);
    pfw_cell_seconds(table, usage->time);
    pfw_cell_seconds(table, usage->metadata_time);
}

static void build_files(void *state, pfw_table_builder *table)
{
    pfw_diagnosis *d = state;
    pfw_add_columns(table, (pfw_heading[]){PFW_TEXT_KEY("file"), FILE_COLUMNS, PFW_NO_HEADING});
    for (size_t i = 0,
                count = pfw_rows_wanted(
                    table, pfw_rank_files(&d->work, PFW_SETS, pfw_rows_wanted(table, SIZE_MAX)));
         i < count; i++) {
        const pfw_file_figures *file = &PFW_FILES(&d->profile)[pfw_ranking_at(&d->work, i).index];
        pfw_cell_text(table, file->name);
        add_file_usage(table, &file->usage, file->processes);
    }
}

static void build_patterns(void *state, pfw_table_builder *table)
{
    pfw_diagnosis *d = state;
    pfw_add_columns(table, (pfw_heading[]){PFW_TEXT_KEY("pattern"), PFW_COUNTS("files"),
                                           FILE_COLUMNS, PFW_NO_HEADING});
    for (size_t i = 0, count = pfw_rows_wanted(table, pfw_rank_patterns(&d->work, PFW_SETS));
         i < count; i++) {
        uint32_t index = pfw_ranking_at(&d->work, i).index;
        const pfw_pattern_figures *pattern = pfw_pattern_at(&d->profile, index);
        pfw_cell_text(table, pfw_pattern_text(&d->profile, index));
        pfw_cell_count(table, pattern->files);
        add_file_usage(table, &pattern->usage, pattern->processes);
    }
}

/* Parts of a process's life that do not overlap. I/O of all scopes counts, unless compute hides it.
 */
static void add_breakdown(pfw_table_builder *table, const pfw_process_figures *process)
{
    int64_t reads = process->exposed_reads.length, data = process->exposed_data.length;
    int64_t io = process->exposed[PFW_ALL_SCOPES].length;
    pfw_cell_seconds(table, process->compute);
    pfw_cell_seconds(table, reads);
    pfw_cell_seconds(table, data - reads);
    pfw_cell_seconds(table, io - data);
    pfw_cell_seconds(
        table, PFW_MAX((pfw_wide)pfw_interval_length(process->life) - process->compute - io, 0));
}

#define PART(name)                                                                                 \
    PFW_HEADING("breakdown_s." name, DOUBLE, .unit = PFW_IN_SECONDS, .is_detail = true)

static void build_processes(void *state, pfw_table_builder *table)
{
    static const pfw_heading headings[] = {PFW_ID_KEY("rank"),
                                           PFW_TEXT_KEY("host"),
                                           PFW_ID_KEY("pid"),
                                           INTERVAL_COLUMNS,
                                           PFW_COUNTS("calls"),
                                           PFW_SIZES("bytes_read"),
                                           PFW_SIZES("bytes_written"),
                                           PFW_SECONDS("io_time_s"),
                                           PFW_SECONDS("unoverlapped_time_s"),
                                           PART("compute"),
                                           PART("read"),
                                           PART("write"),
                                           PART("metadata"),
                                           PART("other"),
                                           PFW_NO_HEADING};
    pfw_diagnosis *d = state;
    const pfw_profile *p = &d->profile;
    pfw_add_columns(table, headings);
    for (size_t i = 0, count = pfw_rows_wanted(table, pfw_rank_processes(&d->work, PFW_SETS));
         i < count; i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[pfw_ranking_at(&d->work, i).index];
        bool knows_overlap = process->has_compute && !p->scopes[p->focus].aggregates;
        pfw_cell(table, process->rank >= 0 ? pfw_fixed_value(process->rank, 0) : PFW_NO_VALUE);
        pfw_cell(table, pfw_host_name(process->thread.host));
        pfw_cell(table, process->thread.pid);
        add_interval(table, p, process->life);
        pfw_cell_count(table, pfw_usage_total(process->usage).calls);
        pfw_cell_count(table, process->usage[PFW_DOES_READ].bytes);
        pfw_cell_count(table, process->usage[PFW_DOES_WRITE].bytes);
        pfw_cell_seconds(table, process->busy[p->focus].length);
        pfw_cell_real(table, knows_overlap ? (double)process->exposed[p->focus].length / 1e9 : NAN);
        add_breakdown(table, process);
    }
}

static void build_buckets(void *state, pfw_table_builder *table)
{
    static const pfw_heading headings[] = {
        PFW_HEADING("start_s", DOUBLE, .unit = PFW_IN_SECONDS, .is_key = true),
        PFW_COUNTS("calls"),
        PFW_SIZES("bytes_read"),
        PFW_SIZES("bytes_written"),
        PFW_SECONDS("busy_time_s"),
        PFW_NO_HEADING};
    const pfw_profile *p = &((pfw_diagnosis *)state)->profile;
    pfw_add_columns(table, headings);
    for (size_t i = 0; i < p->axis.count; i++) {
        pfw_cell_seconds(table, (pfw_wide)p->axis.width * i);
        pfw_cell_count(table, p->series[PFW_SERIES_CALLS][i]);
        pfw_cell_count(table, p->series[PFW_SERIES_READ][i]);
        pfw_cell_count(table, p->series[PFW_SERIES_WRITTEN][i]);
        pfw_cell_real(table, p->scopes[p->focus].aggregates
                                 ? NAN
                                 : (double)p->series[PFW_SERIES_BUSY][i] / 1e9);
    }
}

static void build_hosts(void *state, pfw_table_builder *table)
{
    const pfw_profile *p = &((pfw_diagnosis *)state)->profile;
    pfw_add_columns(table, (pfw_heading[]){PFW_TEXT_KEY("host"), PFW_COUNTS("processes"),
                                           INTERVAL_COLUMNS, PFW_NO_HEADING});
    for (size_t i = 0; i < PFW_LENGTH(&p->hosts, pfw_host_figures); i++) {
        const pfw_host_figures *host = &PFW_ITEMS(&p->hosts, pfw_host_figures)[i];
        pfw_cell(table, pfw_host_name(host->name));
        pfw_cell_count(table, host->processes);
        add_interval(table, p, host->life);
    }
}

static void build_layers(void *state, pfw_table_builder *table)
{
    pfw_diagnosis *d = state;
    pfw_buf name = {0};
    pfw_add_columns(table, (pfw_heading[]){PFW_TEXT_KEY("layer"), PFW_TEXT_KEY("kind"),
                                           USAGE_COLUMNS, PFW_NO_HEADING});
    for (size_t i = 0, count = pfw_rows_wanted(table, pfw_rank_layers(&d->work)); i < count; i++) {
        const pfw_layer *layer = pfw_layer_at(&d->profile, pfw_ranking_at(&d->work, i).index);
        name.size = 0;
        pfw_put_layer_name(&d->profile, layer, &name);
        pfw_cell_text(table, pfw_buf_view(&name));
        pfw_cell_string(table, layer->kind == PFW_DOES_OTHER_IO   ? "other_io"
                               : layer->kind < PFW_IO_KINDS       ? pfw_io_kind_names[layer->kind]
                               : layer->kind == PFW_LAYER_COMPUTE ? "compute"
                                                                  : "other");
        add_usage(table, &layer->usage);
    }
    table->cells.failed |= name.failed;
    pfw_buf_free(&name);
}

static void build_phases(void *state, pfw_table_builder *table)
{
    const pfw_profile *p = &((pfw_diagnosis *)state)->profile;
    pfw_add_columns(table, (pfw_heading[]){PFW_ID_KEY("phase"), INTERVAL_COLUMNS,
                                           PFW_SECONDS("duration_s"), PFW_SECONDS("stake_s"),
                                           USAGE_COLUMNS, PFW_NO_HEADING});
    for (size_t i = 0; i < pfw_rows_wanted(table, PFW_PHASE_COUNT(p)); i++) {
        const pfw_phase *phase = &PFW_PHASES(p)[i];
        pfw_cell_count(table, i + 1);
        add_interval(table, p, phase->extent);
        pfw_cell_seconds(table, phase->duration);
        pfw_cell_seconds(table, phase->exposed);
        add_usage(table, &phase->usage);
    }
}

#define CLASS_COLUMNS                                                                              \
    PFW_TEXT_KEY("kind"), PFW_HEADING("min_bytes", INT, .unit = PFW_IN_BYTES, .is_key = true),     \
        PFW_SIZES("max_bytes"), USAGE_COLUMNS

static void add_class(pfw_table_builder *table, unsigned kind, unsigned size_class,
                      const pfw_usage *usage)
{
    pfw_interval bounds = pfw_size_class_bounds(size_class);
    pfw_cell_string(table, pfw_io_kind_names[kind]);
    pfw_cell(table, size_class ? pfw_fixed_value(bounds.start, 0) : PFW_NO_VALUE);
    pfw_cell(table, size_class ? pfw_fixed_value(bounds.end, 0) : PFW_NO_VALUE);
    add_usage(table, usage);
}

static void build_sizes(void *state, pfw_table_builder *table)
{
    const pfw_profile *p = &((pfw_diagnosis *)state)->profile;
    pfw_usage usage[PFW_ANY_KIND][PFW_SIZE_CLASSES] = {0};
    pfw_add_columns(table, (pfw_heading[]){CLASS_COLUMNS, PFW_NO_HEADING});
    for (size_t i = 0; i < PFW_GROUP_COUNT(p); i++) {
        const pfw_call_group *group = &PFW_GROUPS(p)[i];
        if (group->scope == p->focus && group->kind < PFW_ANY_KIND)
            pfw_usage_merge(&usage[group->kind][group->size_class], &group->usage);
    }
    for (unsigned kind = 0; kind < PFW_ANY_KIND; kind++)
        for (unsigned size_class = 0; size_class < PFW_SIZE_CLASSES; size_class++)
            if (usage[kind][size_class].calls)
                add_class(table, kind, size_class, &usage[kind][size_class]);
}

static void build_calls(void *state, pfw_table_builder *table)
{
    static const pfw_heading headings[] = {PFW_TEXT_KEY("name"), CLASS_COLUMNS,
                                           PFW_SECONDS("min_s"), PFW_SECONDS("p50_s"),
                                           PFW_SECONDS("p90_s"), PFW_SECONDS("p99_s"),
                                           PFW_SECONDS("max_s"), PFW_REALS("std_over_mean"),
                                           PFW_NO_HEADING};
    static const double fractions[] = {0, 0.5, 0.9, 0.99, 1};
    pfw_diagnosis *d = state;
    pfw_add_columns(table, headings);
    for (size_t i = 0, count = pfw_rows_wanted(table, pfw_rank_groups(&d->work)); i < count; i++) {
        const pfw_call_group *group = &PFW_GROUPS(&d->profile)[pfw_ranking_at(&d->work, i).index];
        pfw_cell_text(table, pfw_dictionary_text(&d->profile.dictionary, group->name));
        add_class(table, group->kind, group->size_class, &group->usage);
        for (size_t k = 0; k < PFW_COUNT(fractions); k++)
            pfw_cell_real(table, pfw_sketch_quantile(&group->latency, fractions[k]) / 1e9);
        pfw_cell_real(table, pfw_relative_deviation(&group->times));
    }
}

const pfw_table_kind pfw_analysis_tables[] = {
    {"by_file", build_files},     {"by_process", build_processes}, {"by_time", build_buckets},
    {"by_step", pfw_build_steps}, {"by_rank", pfw_build_ranks},    {"by_pattern", build_patterns},
    {"by_host", build_hosts},     {"by_layer", build_layers},      {"by_phase", build_phases},
    {"by_size", build_sizes},     {"by_call", build_calls},        {0}};
