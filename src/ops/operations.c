/* operations.c - the list of operations, and how a request reaches each. */
#include <pfw/internal/operations.h>
#include <pfw/internal/timeline.h>
#include <string.h>

static void add_figure(pfw_request *r, const char *name, uint64_t value)
{
    r->figures[r->figure_count].name = name;
    r->figures[r->figure_count++].value = value;
}

static pfw_status run_view(pfw_request *r, pfw_error *err)
{
    pfw_summary s = PFW_INIT(pfw_summary);
    pfw_status status = pfw_view(r->trace, r->filter, &r->options[0]->view, r->outputs, &s, err);
    add_figure(r, "matched", s.events_matched);
    add_figure(r, "scanned", s.events_scanned);
    add_figure(r, "files", s.files);
    add_figure(r, "chunks_scanned", s.chunks_scanned);
    add_figure(r, "chunks_skipped", s.chunks_skipped);
    return status;
}

static pfw_status run_validate(pfw_request *r, pfw_error *err)
{
    uint64_t damaged = 0;
    pfw_status status =
        pfw_validate_files(r->trace, &r->options[0]->validate, r->outputs, &damaged, err);
    add_figure(r, "damaged_files", damaged);
    return status;
}

static pfw_status run_index(pfw_request *r, pfw_error *err)
{
    pfw_index_summary s = PFW_INIT(pfw_index_summary);
    pfw_status status = pfw_index_build(r->trace, &r->options[0]->index, &s, err);
    add_figure(r, "files_indexed", s.files_indexed);
    add_figure(r, "files_fresh", s.files_fresh);
    add_figure(r, "files_failed", s.files_failed);
    add_figure(r, "entries_dropped", s.entries_dropped);
    add_figure(r, "events_indexed", s.events_indexed);
    add_figure(r, "trace_bytes", s.trace_bytes);
    add_figure(r, "index_bytes", s.index_bytes);
    return status;
}

static pfw_status run_count(pfw_request *r, pfw_error *err)
{
    const pfw_table_options *table = &r->options[0]->count.table;
    if (r->options[0]->count.by || table->having || table->columns || table->sort || table->limit)
        return pfw_count_groups(r->trace, r->filter, &r->options[0]->count, r->outputs, err);
    uint64_t count = 0;
    pfw_status status = pfw_count(r->trace, r->filter, &count, err);
    add_figure(r, "count", count);
    return status;
}

static pfw_status run_info(pfw_request *r, pfw_error *err)
{
    return pfw_info(r->trace, &r->options[0]->info, r->outputs, err);
}

static pfw_status run_stats(pfw_request *r, pfw_error *err)
{
    return pfw_stats(r->trace, r->filter, &r->options[0]->stats, r->outputs, err);
}

static pfw_status run_aggregate(pfw_request *r, pfw_error *err)
{
    const pfw_aggregate_options *options = &r->options[0]->aggregate;
    if (!r->output_count)
        return pfw_aggregate_table(r->trace, r->filter, options, &r->table, err);
    uint64_t rows = 0;
    pfw_status status = pfw_aggregate(r->trace, r->filter, options, r->outputs, &rows, err);
    add_figure(r, "row_count", rows);
    return status;
}

static pfw_status run_compare(pfw_request *r, pfw_error *err)
{
    pfw_compare_options options = r->options[0]->compare;
    options.baselines = r->baselines.items;
    options.baseline_count = r->baselines.count;
    options.variants = r->variants.items;
    options.variant_count = r->variants.count;
    if (!r->output_count)
        return pfw_compare_table(r->trace_options, r->filter, &options, &r->table, err);
    pfw_compare_summary s = PFW_INIT(pfw_compare_summary);
    pfw_status status = pfw_compare(r->trace_options, r->filter, &options, r->outputs, &s, err);
    add_figure(r, "compared", s.compared);
    add_figure(r, "regressions", s.regressions);
    add_figure(r, "incomplete_runs", s.incomplete);
    return status;
}

static pfw_status run_analyze(pfw_request *r, pfw_error *err)
{
    return pfw_analyze(r->trace, r->filter, &r->options[0]->diagnosis, r->outputs, err);
}

static pfw_status run_diagnose(pfw_request *r, pfw_error *err)
{
    pfw_trace *baseline = NULL;
    pfw_status status = r->baselines.count ? pfw_trace_open(r->baselines.items, r->baselines.count,
                                                            r->trace_options, &baseline, err)
                                           : PFW_OK;
    if (status == PFW_OK)
        status =
            pfw_diagnose(r->trace, baseline, r->filter, &r->options[0]->diagnosis, r->outputs, err);
    pfw_trace_close(baseline);
    return status;
}

static pfw_status run_timeline(pfw_request *r, pfw_error *err)
{
    return pfw_write_timeline(r->trace, r->filter, &r->options[0]->diagnosis, r->outputs, err);
}

static pfw_status run_chains(pfw_request *r, pfw_error *err)
{
    uint64_t count = 0;
    pfw_status status =
        pfw_chains(r->trace, r->filter, &r->options[0]->chains, r->outputs, &count, err);
    add_figure(r, "count", count);
    return status;
}

static pfw_status run_call_tree(pfw_request *r, pfw_error *err)
{
    pfw_tree_target targets[PFW_MOST_OUTPUTS];
    for (size_t i = 0; i < r->output_count; i++)
        targets[i] = (pfw_tree_target){&r->options[i]->tree, &r->outputs[i]};
    return pfw_call_tree(r->trace, r->filter, targets, r->output_count, err);
}

static pfw_status run_processes(pfw_request *r, pfw_error *err)
{
    return pfw_list_processes(r->trace, r->filter, &r->options[0]->listing, r->outputs, err);
}

static pfw_status run_files(pfw_request *r, pfw_error *err)
{
    return pfw_list_files(r->trace, r->filter, &r->options[0]->listing, r->outputs, err);
}

const pfw_operation pfw_operations[] = {
    {"view", pfw_options_of_view, run_view},
    {"count", pfw_options_of_count, run_count},
    {"stats", pfw_options_of_stats, run_stats},
    {"aggregate", pfw_options_of_aggregate, run_aggregate},
    {"compare", pfw_options_of_compare, run_compare},
    {"analyze", pfw_options_of_analyze, run_analyze},
    {"diagnose", PFW_OPTIONS_OF_DIAGNOSE, run_diagnose},
    {"timeline", pfw_options_of_timeline, run_timeline},
    {"call-tree", pfw_options_of_call_tree, run_call_tree},
    {"chains", pfw_options_of_chains, run_chains},
    {"processes", pfw_options_of_processes, run_processes},
    {"files", pfw_options_of_files, run_files},
    {"info", pfw_options_of_info, run_info},
    {"validate", pfw_options_of_validate, run_validate},
    {"index", pfw_options_of_index, run_index},
    {0},
};

const pfw_operation *pfw_find_operation(const char *name)
{
    const pfw_operation *operation = pfw_operations;
    while (operation->name && strcmp(operation->name, name) != 0)
        operation++;
    return operation->name ? operation : NULL;
}
