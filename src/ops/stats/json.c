/* json.c - statistics as JSON, with the keys of dftracer_stats and some more. */
#include <inttypes.h>
#include <stdlib.h>

#include "ops/stats/stats.h"
#include "json/writer.h"

static void put_figure(pfw_buf *out, const char *key, const pfw_tally *tally, pfw_figure figure)
{
    pfw_datum datum;
    pfw_tally_figure(tally, figure, &datum);
    pfw_json_put_datum(out, key, &datum);
}

static void put_distribution(pfw_buf *out, const char *key, pfw_tally tally,
                             const pfw_sketch *sketch, bool with_units)
{
    static const char *const keys[2][PFW_FIGURES] = {
        {"sum", "min", "max", "mean", "stddev"},
        {"total_us", "min_us", "max_us", "mean_us", "stddev_us"}};
    static const struct {
        const char *key;
        double fraction;
    } percentiles[] = {{"p10", 0.1}, {"p25", 0.25}, {"p50", 0.5}, {"p75", 0.75},
                       {"p90", 0.9}, {"p95", 0.95}, {"p99", 0.99}};
    pfw_json_open(out, key, '{');
    pfw_json_put_count(out, "count", tally.count);
    for (pfw_figure figure = 0; figure < PFW_FIGURES; figure++)
        put_figure(out, keys[with_units][figure], &tally, figure);
    pfw_json_open(out, "percentiles", '{');
    for (size_t i = 0; i < PFW_COUNT(percentiles); i++)
        pfw_json_put_real(out, percentiles[i].key,
                          pfw_sketch_quantile(sketch, percentiles[i].fraction));
    pfw_buf_string(out, "},\"histogram\":[");
    uint64_t counts[PFW_OCTAVES];
    pfw_sketch_octaves(sketch, counts);
    for (unsigned k = 0, written = 0; k < PFW_OCTAVES; k++)
        if (counts[k])
            pfw_buf_printf(out, "%s[%u,%" PRIu64 "]", written++ ? "," : "", k, counts[k]);
    pfw_buf_string(out, "]}");
}

static void put_label(const pfw_statistics *s, const pfw_groups *groups, const pfw_group *group,
                      pfw_buf *out)
{
    pfw_buf label = {0};
    pfw_stats_label(s, groups, group, &label);
    pfw_json_string(out, pfw_buf_view(&label));
    out->failed |= label.failed;
    pfw_buf_free(&label);
}

static void put_results(const pfw_statistics *s, const pfw_groups *groups, pfw_id file,
                        pfw_buf *out)
{
    size_t total;
    pfw_group_run run = pfw_stats_rank(s, groups, file, s->options.top, &total);
    pfw_json_key(out, "results");
    pfw_buf_char(out, '[');
    for (size_t i = 0; i < run.count; i++) {
        pfw_tally time = pfw_group_time(run.rows[i]), size = pfw_group_size(run.rows[i]);
        pfw_buf_string(out, i ? ",{\"name\":" : "{\"name\":");
        put_label(s, groups, run.rows[i], out);
        pfw_json_put_count(out, "count", run.rows[i]->calls);
        put_figure(out, "total_us", &time, PFW_TOTAL);
        put_figure(out, "bytes", &size, PFW_TOTAL);
        pfw_buf_char(out, '}');
    }
    pfw_buf_char(out, ']');
    out->failed |= !run.rows;
    free(run.rows);
}

static void put_time_range(const pfw_group *all, pfw_buf *out)
{
    pfw_datum span;
    pfw_datum_set_wide(&span, pfw_group_span(all), 9);
    pfw_json_open(out, "time_range", '{');
    pfw_json_put_value(out, "min_timestamp_us", pfw_time_value(all->first));
    pfw_json_put_value(out, "max_timestamp_us", pfw_time_value(all->last));
    pfw_json_put_datum(out, "time_span_seconds", &span);
    pfw_buf_char(out, '}');
}

static void put_transfers(const pfw_statistics *s, const pfw_group *group, pfw_buf *out)
{
    static const char *const metrics[] = {"bandwidth", "offset"};
    pfw_buf_string(out, ":{");
    put_distribution(out, "duration", pfw_group_time(group), &group->details->times, false);
    put_distribution(out, "size", pfw_group_size(group), &group->details->sizes, false);
    for (size_t i = 0; i < PFW_COUNT(metrics); i++) {
        const pfw_metric *metric = pfw_stats_metric(s, group, metrics[i]);
        if (metric)
            put_distribution(out, metrics[i], metric->tally, &metric->sketch, false);
    }
    pfw_buf_char(out, '}');
}

static void put_detailed(const pfw_statistics *s, const pfw_group *all, pfw_id file, pfw_buf *out)
{
    size_t total;
    pfw_group_run run = pfw_stats_rank(s, s->groups, file, s->options.top, &total);
    pfw_json_open(out, "detailed", '{');
    pfw_json_put_count(out, "events_scanned", all->calls);
    put_distribution(out, "duration", pfw_group_time(all), &all->details->times, false);
    pfw_json_open(out, "grouped_duration", '{');
    for (size_t i = 0; i < run.count; i++) {
        pfw_buf_add(out, ",", i > 0);
        put_label(s, s->groups, run.rows[i], out);
        pfw_buf_char(out, ':');
        put_distribution(out, NULL, pfw_group_time(run.rows[i]), &run.rows[i]->details->times,
                         false);
    }
    pfw_buf_string(out, "},\"grouped_io\":{");
    for (size_t i = 0, written = 0; i < run.count; i++) {
        const pfw_group *transfers = pfw_stats_transfers(s, run.rows[i]);
        if (!transfers)
            continue;
        pfw_buf_add(out, ",", written++ > 0);
        put_label(s, s->groups, run.rows[i], out);
        put_transfers(s, transfers, out);
    }
    pfw_buf_string(out, "}}");
    out->failed |= !run.rows;
    free(run.rows);
}

static const pfw_groups *list_of(const pfw_statistics *s)
{
    switch (s->report) {
    case PFW_REPORT_SUMMARY:
    case PFW_REPORT_CATEGORIES:
    case PFW_REPORT_TOP_CATEGORIES:
        return &s->categories;
    case PFW_REPORT_NAMES:
    case PFW_REPORT_TOP_NAMES:
        return &s->names;
    case PFW_REPORT_THREADS:
        return s->threads;
    default:
        return NULL;
    }
}

static void put_report(const pfw_statistics *s, const pfw_group *all, pfw_id file, pfw_buf *out)
{
    static const char *const types[] = {"summary",     "categories",       "names",
                                        "pid_tids",    "time_range",       "duration_stats",
                                        "top_n_names", "top_n_categories", "detailed"};
    bool is_summary = s->report == PFW_REPORT_SUMMARY;
    pfw_json_put_string(out, "query_type", types[s->report]);
    pfw_json_put_count(out, "total_events", all->calls);
    if (list_of(s))
        put_results(s, list_of(s), file, out);
    if (is_summary) {
        const pfw_dictionary *d = &s->dictionary;
        pfw_json_put_count(out, "num_categories",
                           pfw_groups_under(&s->categories, d, &file, 1).count);
        pfw_json_put_count(out, "num_unique_names", pfw_groups_under(&s->names, d, &file, 1).count);
        pfw_json_put_count(out, "num_pid_tids", pfw_groups_under(s->threads, d, &file, 1).count);
    }
    if ((is_summary || s->report == PFW_REPORT_TIME_RANGE) && pfw_group_has_time(all))
        put_time_range(all, out);
    if ((is_summary || s->report == PFW_REPORT_DURATION) && all->time.count)
        put_distribution(out, "duration", pfw_group_time(all), &all->details->times, true);
    if (s->report == PFW_REPORT_DETAILED)
        put_detailed(s, all, file, out);
}

static void put_file(const pfw_statistics *s, size_t input, pfw_buf *out)
{
    const pfw_stats_file *file = &s->files[input];
    pfw_json_put_string(out, "file_path", s->trace->inputs[input].file->path);
    pfw_json_put_bool(out, "success", !file->error);
    if (file->error)
        pfw_json_put_string(out, "error", file->error);
    pfw_json_put_count(out, "uncompressed_bytes", file->text_bytes);
}

static void put_set(const pfw_statistics *s, pfw_buf *out)
{
    uint64_t text_bytes = 0;
    for (size_t i = 0; i < s->trace->input_count; i++)
        text_bytes += s->files[i].text_bytes;
    pfw_json_put_count(out, "files", s->trace->input_count);
    pfw_json_put_count(out, "failed_files", s->failed_files);
    pfw_json_put_count(out, "uncompressed_bytes", text_bytes);
}

void pfw_stats_write_json(const pfw_statistics *s, pfw_writer *writer)
{
    pfw_buf out = {0};
    size_t objects = s->per_file ? s->trace->input_count : 1, next = 0;
    pfw_write(writer, pfw_text_of("["));
    for (size_t i = 0; i < objects && pfw_writer_goes_on(writer, &s->trace->stop); i++) {
        const pfw_group *all = next < s->all.count ? s->all.rows[next] : NULL;
        if (all && s->per_file &&
            pfw_dictionary_value(&s->dictionary, all->key[0]).number != (int64_t)i)
            all = NULL; /* a later file's */
        next += all != NULL;
        pfw_buf_string(&out, i ? ",\n{" : "\n{");
        if (s->per_file) {
            put_file(s, i, &out);
        } else {
            put_set(s, &out);
        }
        put_report(s, all ? all : pfw_empty_group(), all ? all->key[0] : 0, &out);
        pfw_buf_char(&out, '}');
        pfw_write_buf(writer, &out);
    }
    pfw_write(writer, pfw_text_of("\n]\n"));
    pfw_buf_free(&out);
}
