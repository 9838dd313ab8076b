/* text.c - statistics for people. The titles are those of dftracer_stats, which scripts parse. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ops/stats/stats.h"
#include "output/grid.h"

enum {
    NAMES_IN_SUMMARY = 20,
    GROUPS_WITH_HISTOGRAMS = 5,
    BAR_WIDTH = 40,
};

static void add_label(const pfw_statistics *s, const pfw_groups *groups, const pfw_group *group,
                      pfw_buf *out)
{
    pfw_buf label = {0}, about = {0};
    pfw_stats_label(s, groups, group, &label);
    if (groups == s->threads)
        pfw_stats_describe_thread(s, group, &about);
    if (about.size) {
        pfw_buf_string(&label, " (");
        pfw_buf_text(&label, pfw_buf_view(&about));
        pfw_buf_char(&label, ')');
    }
    pfw_buf_printable(out, label.size ? pfw_buf_view(&label) : pfw_text_of("-"));
    out->failed |= label.failed || about.failed;
    pfw_buf_free(&label);
    pfw_buf_free(&about);
}

static void add_figures(const pfw_group *group, const pfw_group *all, pfw_grid *grid)
{
    pfw_tally time = pfw_group_time(group), size = pfw_group_size(group);
    pfw_tally all_time = pfw_group_time(all);
    double share = 100 * pfw_tally_total(&time) / pfw_tally_total(&all_time);
    pfw_grid_duration(grid, time.count ? pfw_tally_total(&time) : NAN);
    pfw_put_decimals(&grid->cell, share, 1);
    pfw_buf_add(&grid->cell, "%", !isnan(share));
    pfw_grid_end_cell(grid);
    pfw_grid_duration(grid, pfw_tally_mean(&time));
    for (int i = 0; i < 2; i++) {
        if (group->details)
            pfw_put_duration(&grid->cell,
                             pfw_sketch_quantile(&group->details->times, i ? 0.99 : 0.5));
        pfw_grid_end_cell(grid);
    }
    pfw_grid_duration(grid, time.count ? (double)time.max / 1000 : NAN);
    pfw_grid_bytes(grid, size.count ? pfw_tally_total(&size) : NAN);
}

static void add_list(const pfw_statistics *s, const char *title, const pfw_groups *groups,
                     uint64_t top, pfw_buf *out)
{
    size_t total;
    pfw_group_run run = pfw_stats_rank(s, groups, 0, top, &total);
    bool with_figures = !s->options.counts_only || groups == s->groups;
    pfw_grid grid = {.alignment = "lrrrrrrrr"};
    pfw_buf_printf(out, "\n%s (%zu):\n", title, total);
    if (with_figures && total)
        pfw_grid_header(&grid, groups->has_details ? "|count|total|share|mean|p50|p99|max|bytes"
                                                   : "|count|total|share|mean|||max|bytes");
    for (size_t i = 0; i < run.count; i++) {
        add_label(s, groups, run.rows[i], &grid.cell);
        pfw_grid_end_cell(&grid);
        pfw_grid_count(&grid, run.rows[i]->calls);
        if (with_figures)
            add_figures(run.rows[i], s->all.rows[0], &grid);
        pfw_grid_end_row(&grid, 0);
    }
    pfw_grid_render(&grid, 2, out);
    if (run.count < total && with_figures)
        pfw_buf_printf(out, "  ... and %zu more\n", total - run.count);
    out->failed |= !run.rows;
    free(run.rows);
}

typedef void (*quantity_writer)(pfw_buf *out, double quantity);

static void add_histogram(const pfw_statistics *s, const pfw_sketch *sketch, quantity_writer put,
                          pfw_buf *out)
{
    uint64_t counts[PFW_OCTAVES], most = 0;
    int first = PFW_OCTAVES, last = -1;
    pfw_sketch_octaves(sketch, counts);
    for (int k = 0; k < PFW_OCTAVES; k++) {
        most = PFW_MAX(most, counts[k]);
        first = counts[k] ? PFW_MIN(first, k) : first;
        last = counts[k] ? k : last;
    }
    pfw_grid grid = {.alignment = "rlrrl"};
    for (int k = first; k <= last; k++) {
        put(&grid.cell, k ? ldexp(1, k - 1) : 0);
        pfw_grid_end_cell(&grid);
        pfw_grid_text(&grid, pfw_text_of("to <"));
        put(&grid.cell, ldexp(1, k));
        pfw_grid_end_cell(&grid);
        pfw_grid_count(&grid, counts[k]);
        pfw_put_bar(&grid.cell, (double)counts[k] / (double)most, BAR_WIDTH, s->options.unicode);
        pfw_grid_end_cell(&grid);
        pfw_grid_end_row(&grid, 0);
    }
    pfw_grid_render(&grid, 4, out);
}

static void add_distribution(const pfw_statistics *s, pfw_tally tally, const pfw_sketch *sketch,
                             quantity_writer put, pfw_buf *out)
{
    double figures[] = {pfw_tally_total(&tally),
                        pfw_tally_mean(&tally),
                        sqrt(pfw_tally_variance(&tally, 1)),
                        (double)tally.min / (double)pfw_powers_of_ten[tally.scale],
                        pfw_sketch_quantile(sketch, 0.5),
                        pfw_sketch_quantile(sketch, 0.9),
                        pfw_sketch_quantile(sketch, 0.99),
                        (double)tally.max / (double)pfw_powers_of_ten[tally.scale]};
    pfw_grid grid = {.alignment = "rrrrrrrrr"};
    pfw_grid_header(&grid, "count|total|mean|stddev|min|p50|p90|p99|max");
    pfw_grid_count(&grid, tally.count);
    for (size_t i = 0; i < PFW_COUNT(figures); i++) {
        put(&grid.cell, tally.count ? figures[i] : NAN);
        pfw_grid_end_cell(&grid);
    }
    pfw_grid_end_row(&grid, 0);
    pfw_grid_render(&grid, 2, out);
    add_histogram(s, sketch, put, out);
}

static void add_transfers(const pfw_statistics *s, pfw_group_run run, pfw_buf *out)
{
    pfw_grid grid = {.alignment = "lrrrrrrr"};
    size_t rows = 0;
    for (size_t i = 0; i < run.count; i++) {
        const pfw_group *group = pfw_stats_transfers(s, run.rows[i]);
        if (!group)
            continue;
        if (rows++ == 0)
            pfw_grid_header(&grid, "|count|bytes|mean size|p50 size|max size|time|bytes/s");
        pfw_tally time = pfw_group_time(group), size = pfw_group_size(group);
        double seconds = pfw_tally_total(&time) / 1e6;
        add_label(s, s->groups, group, &grid.cell);
        pfw_grid_end_cell(&grid);
        pfw_grid_count(&grid, group->calls);
        pfw_grid_bytes(&grid, pfw_tally_total(&size));
        pfw_grid_bytes(&grid, pfw_tally_mean(&size));
        pfw_grid_bytes(&grid, pfw_sketch_quantile(&group->details->sizes, 0.5));
        pfw_grid_bytes(&grid, (double)size.max);
        pfw_grid_duration(&grid, seconds * 1e6);
        pfw_grid_bytes(&grid, seconds > 0 ? pfw_tally_total(&size) / seconds : NAN);
        pfw_grid_end_row(&grid, 0);
    }
    pfw_buf_string(out, rows ? "\nReads and writes:\n" : "");
    pfw_grid_render(&grid, 2, out);
}

static void add_group_title(const pfw_statistics *s, const char *what, const pfw_group *group,
                            pfw_buf *out)
{
    pfw_buf_printf(out, "\n%s of ", what);
    add_label(s, s->groups, group, out);
    pfw_buf_string(out, ":\n");
}

static void add_groups(const pfw_statistics *s, pfw_buf *out)
{
    size_t total;
    add_list(s, "Groups", s->groups, s->options.top, out);
    pfw_group_run run = pfw_stats_rank(s, s->groups, 0, s->options.top, &total);
    add_transfers(s, run, out);
    for (size_t i = 0;
         i < (s->options.top ? run.count : PFW_MIN(run.count, GROUPS_WITH_HISTOGRAMS)); i++) {
        const pfw_group *group = run.rows[i], *transfers = pfw_stats_transfers(s, group);
        add_group_title(s, "Duration", group, out);
        add_distribution(s, pfw_group_time(group), &group->details->times, pfw_put_duration, out);
        if (!transfers)
            continue;
        add_group_title(s, "Size", group, out);
        add_distribution(s, pfw_group_size(transfers), &transfers->details->sizes, pfw_put_bytes,
                         out);
    }
    out->failed |= !run.rows;
    free(run.rows);
}

static void add_time_span(const pfw_group *all, pfw_buf *out)
{
    char room[PFW_NUMBER_TEXT];
    pfw_datum seconds;
    pfw_datum_set_wide(&seconds, pfw_group_span(all), 9);
    pfw_buf_string(out, "Time Span: ");
    pfw_buf_text(out, pfw_value_text(seconds.value, room));
    pfw_buf_string(out, " seconds");
    for (int i = 0; pfw_group_has_time(all) && i < 2; i++) {
        pfw_buf_string(out, i ? " to " : " (ts ");
        pfw_buf_text(out, pfw_value_text(pfw_time_value(i ? all->last : all->first), room));
        pfw_buf_add(out, ")", (size_t)i);
    }
    pfw_buf_char(out, '\n');
}

void pfw_stats_write_text(const pfw_statistics *s, pfw_writer *writer)
{
    const pfw_group *all = s->all.count ? s->all.rows[0] : pfw_empty_group();
    pfw_report_kind report = s->report;
    bool is_summary = report == PFW_REPORT_SUMMARY;
    size_t files = s->trace->input_count;
    uint64_t top = s->options.top;
    pfw_buf out = {0};
    pfw_buf_printf(&out, "Consolidated (%zu files, %zu successful, %zu failed)\n", files,
                   files - s->failed_files, s->failed_files);
    pfw_buf_printf(&out, "Events Scanned: %" PRIu64 "\n", all->calls);
    if (is_summary || report == PFW_REPORT_TIME_RANGE)
        add_time_span(all, &out);
    if (is_summary || report == PFW_REPORT_CATEGORIES || report == PFW_REPORT_TOP_CATEGORIES)
        add_list(s, "Categories", &s->categories, top, &out);
    if (is_summary || report == PFW_REPORT_NAMES || report == PFW_REPORT_TOP_NAMES)
        add_list(s, "Names", &s->names, is_summary && !top ? NAMES_IN_SUMMARY : top, &out);
    if (is_summary || report == PFW_REPORT_THREADS)
        add_list(s, "Process/Thread Pairs", s->threads,
                 s->options.top_threads ? s->options.top_threads : top, &out);
    if (report == PFW_REPORT_DETAILED)
        add_groups(s, &out);
    if (is_summary || report == PFW_REPORT_DURATION || report == PFW_REPORT_DETAILED) {
        pfw_buf_string(&out, "\nDuration (all events):\n");
        add_distribution(s, pfw_group_time(all), &all->details->times, pfw_put_duration, &out);
    }
    pfw_write_buf(writer, &out);
    pfw_buf_free(&out);
}
