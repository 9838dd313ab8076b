/* columns.c - an aggregation as a table. list_headings and fill_row keep the same order. */
#include <stdlib.h>

#include "ops/aggregate/aggregate.h"

static const char *const figure_names[PFW_FIGURES] = {"total", "min", "max", "mean", "std"};

static void add_heading(pfw_aggregation *a, const char *prefix, pfw_text name, const char *suffix,
                        pfw_heading heading)
{
    pfw_buf text = {0};
    pfw_buf_string(&text, prefix);
    pfw_buf_text(&text, name);
    pfw_buf_add(&text, "_", *suffix != '\0');
    pfw_buf_string(&text, suffix);
    heading.name = pfw_arena_copy(&a->arena, pfw_buf_view(&text));
    a->headings.failed |= text.failed || !heading.name.data;
    pfw_buf_add(&a->headings, &heading, sizeof heading);
    pfw_buf_free(&text);
}

static void add_plain(pfw_aggregation *a, const char *name, pfw_heading heading)
{
    add_heading(a, "", pfw_text_of(name), "", heading);
}

static bool is_text_part(const pfw_aggregation *a, size_t part)
{
    pfw_text path = a->fold.parts[part].path;
    return (part >= a->first_group_key && a->fold.parts[part].kind == PFW_PART_FIELD) ||
           pfw_path_is_hash(path) ||
           pfw_text_among(path, "cat name ph fname hostname io_kind activity");
}

static void add_key_heading(pfw_aggregation *a, size_t part)
{
    pfw_text path = a->fold.parts[part].path;
    bool is_bucket = a->fold.parts[part].kind == PFW_PART_BUCKET;
    pfw_heading heading = {.type = PFW_ARROW_INT, .is_time = is_bucket, .is_key = true};
    heading.empty_is_missing = a->has_default_key && part < a->first_group_key;
    a->is_text[part] = is_text_part(a, part);
    if (a->is_text[part])
        heading.type = PFW_ARROW_TEXT;
    else if (is_bucket || pfw_path_is_numeric(path))
        heading.type = PFW_ARROW_UINT;
    const char *prefix = pfw_text_among(path, "count bytes_read bytes_written") ? "args." : "";
    add_heading(a, pfw_text_among(path, "ts te") ? "event." : prefix, path, "", heading);
}

/* A field's columns step aside if it shares the name of the built-in `size`. */
static const char *prefix_of(pfw_text metric)
{
    return pfw_text_is(metric, "size") ? "args." : "";
}

/* `shown` has a bit for each figure that people get to see. */
static void add_figure_headings(pfw_aggregation *a, const char *prefix, pfw_text name,
                                unsigned shown)
{
    for (pfw_figure figure = 0; figure < PFW_FIGURES; figure++)
        add_heading(a, prefix, name, figure_names[figure],
                    (pfw_heading){.type = figure < PFW_MEAN ? PFW_ARROW_UINT : PFW_ARROW_DOUBLE,
                                  .is_detail = !(shown >> figure & 1)});
}

static void add_percentile_headings(pfw_aggregation *a, const char *prefix, pfw_text name)
{
    for (size_t i = 0; i < a->percentiles.count; i++)
        add_heading(a, prefix, name, a->percentiles.names[i],
                    (pfw_heading){.type = PFW_ARROW_DOUBLE});
}

static void list_headings(pfw_aggregation *a)
{
    const unsigned total = 1U << PFW_TOTAL, mean = 1U << PFW_MEAN;
    const pfw_heading count = {.type = PFW_ARROW_UINT};
    const pfw_heading time = {.type = PFW_ARROW_UINT, .is_time = true, .is_detail = true};
    a->headings.size = 0;
    for (size_t i = 0; i < a->first_group_key; i++)
        add_key_heading(a, i);
    add_plain(a, "count", count);
    add_figure_headings(a, "", pfw_text_of("dur"), total | mean | 1U << PFW_MOST);
    add_figure_headings(a, "", pfw_text_of("size"), a->has_default_key ? total : 0);
    add_plain(a, "ts", time);
    add_plain(a, "te", time);
    if (!a->has_default_key) {
        add_plain(a, "bytes_read", count);
        add_plain(a, "bytes_written", count);
    }
    for (size_t i = a->first_group_key; i < a->shown_parts; i++)
        add_key_heading(a, i);
    for (size_t i = 0; i < pfw_boundary_count(a); i++)
        add_heading(a, "", PFW_ITEMS(&a->boundaries, pfw_boundary)[i].label, "",
                    (pfw_heading){.type = PFW_ARROW_TEXT});
    add_percentile_headings(a, "", pfw_text_of("dur"));
    add_percentile_headings(a, "", pfw_text_of("size"));
    for (size_t i = 0; i < PFW_LENGTH(&a->metrics, pfw_metric_name); i++) {
        pfw_text name = PFW_ITEMS(&a->metrics, pfw_metric_name)[i].name;
        add_figure_headings(a, prefix_of(name), name, total | mean);
        add_percentile_headings(a, prefix_of(name), name);
    }
}

static pfw_datum *put_key(const pfw_aggregation *a, const pfw_group *group, size_t first,
                          size_t end, pfw_datum *cell)
{
    for (size_t i = first; i < end; i++, cell++) {
        bool is_text =
            a->is_text[i] && (group->key[i] || (a->has_default_key && i < PFW_DEFAULT_PARTS));
        pfw_value value = pfw_key_value(a, group, i);
        pfw_text text =
            pfw_dictionary_text(&a->dictionary, pfw_value_exists(value) ? group->key[i] : 0);
        pfw_datum_set(cell, is_text ? pfw_text_value(PFW_STRING, text) : value);
    }
    return cell;
}

static pfw_datum *put_figures(const pfw_tally *tally, pfw_datum *cell)
{
    for (pfw_figure figure = 0; figure < PFW_FIGURES; figure++, cell++) {
        if (tally)
            pfw_tally_figure(tally, figure, cell);
        else
            pfw_datum_set(cell, PFW_NO_VALUE);
    }
    return cell;
}

static pfw_datum *put_percentiles(const pfw_aggregation *a, const pfw_sketch *sketch,
                                  pfw_datum *cell)
{
    for (size_t i = 0; i < a->percentiles.count; i++)
        pfw_datum_set_real(cell++, pfw_sketch_quantile(sketch, a->percentiles.fractions[i]));
    return cell;
}

/* Counters that do not say when they end are taken to last for one interval. */
static int64_t end_of(const pfw_aggregation *a, const pfw_group *group)
{
    int64_t end;
    if (!a->has_default_key || a->fold.oddities.has_extents ||
        pfw_key_value(a, group, PFW_AT_TYPE).number == PFW_TYPE_EVENT ||
        __builtin_add_overflow(group->last, a->fold.interval_ns, &end))
        return group->last;
    return end;
}

static void fill_group(const pfw_aggregation *a, const pfw_group *group, pfw_datum *cell)
{
    static const pfw_sketch no_sketch;
    pfw_tally time = pfw_group_time(group), size = pfw_group_size(group);
    bool has_time = pfw_group_has_time(group);
    cell = put_key(a, group, 0, a->first_group_key, cell);
    pfw_datum_set_wide(cell++, group->calls, 0);
    cell = put_figures(&size, put_figures(&time, cell));
    pfw_datum_set(cell++, has_time ? pfw_time_value(group->first) : PFW_NO_VALUE);
    pfw_datum_set(cell++, has_time ? pfw_time_value(end_of(a, group)) : PFW_NO_VALUE);
    if (!a->has_default_key) {
        unsigned __int128 written = pfw_limbs_get(group->details->written);
        pfw_datum_set_wide(cell++, (__int128)(pfw_limbs_get(group->size.sum) - written), 0);
        pfw_datum_set_wide(cell++, (__int128)written, 0);
    }
    cell = put_key(a, group, a->first_group_key, a->shown_parts, cell);
    for (size_t i = 0; i < pfw_boundary_count(a); i++)
        pfw_datum_set(cell++, pfw_boundary_label(a, i, group));
    if (!group->details)
        return;
    cell = put_percentiles(a, &group->details->times, cell);
    cell = put_percentiles(a, &group->details->sizes, cell);
    for (size_t i = 0; i < PFW_LENGTH(&a->metrics, pfw_metric_name); i++) {
        const pfw_metric *metric =
            pfw_group_metric(group, PFW_ITEMS(&a->metrics, pfw_metric_name)[i].id);
        cell = put_figures(metric ? &metric->tally : NULL, cell);
        cell = put_percentiles(a, metric ? &metric->sketch : &no_sketch, cell);
    }
}

static void fill_row(void *state, size_t row, pfw_datum *cells)
{
    const pfw_aggregation *a = state;
    const pfw_groups *groups = &a->fold.groups;
    /* The groups lie scattered in memory. */
    for (size_t at = 0; row + 4 < groups->count && at <= sizeof(pfw_group) + 32; at += 64)
        __builtin_prefetch((const char *)groups->rows[row + 4] + at);
    fill_group(a, groups->rows[row], cells);
}

static bool begins_batch(void *state, size_t row)
{
    const pfw_aggregation *a = state;
    pfw_group *const *rows = a->fold.groups.rows;
    return a->has_default_key && rows[row]->key[PFW_AT_TYPE] != rows[row - 1]->key[PFW_AT_TYPE];
}

static int by_name(const void *a, const void *b)
{
    return pfw_text_compare(((const pfw_metric_name *)a)->name, ((const pfw_metric_name *)b)->name);
}

/* Those that were asked for, and those that any group has. */
static bool list_metrics(pfw_aggregation *a)
{
    const pfw_groups *groups = &a->fold.groups;
    pfw_map names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < a->fold.metric_count; i++)
        ok = pfw_map_put(&names, a->fold.metrics[i], sizeof(pfw_id));
    for (size_t i = 0; groups->has_details && i < groups->count; i++) {
        const pfw_details *details = groups->rows[i]->details;
        for (uint32_t k = 0; ok && k < details->metric_count; k++) {
            pfw_id id = details->metrics[k].name;
            pfw_entry *entry =
                pfw_map_put(&names, pfw_dictionary_text(&a->dictionary, id), sizeof id);
            if ((ok = entry))
                *PFW_VALUE(entry, pfw_id) = id;
        }
    }
    a->metrics.size = 0;
    for (size_t i = 0; ok && i < names.count; i++) {
        pfw_metric_name metric = {pfw_arena_copy(&a->arena, names.entries[i]->key),
                                  *PFW_VALUE(names.entries[i], pfw_id)};
        pfw_buf_add(&a->metrics, &metric, sizeof metric);
        ok = metric.name.data && !a->metrics.failed;
    }
    if (ok && names.count)
        qsort(a->metrics.data, names.count, sizeof(pfw_metric_name), by_name);
    pfw_map_free(&names);
    return ok;
}

pfw_status pfw_aggregation_lay_out(pfw_aggregation *a, pfw_error *err)
{
    const pfw_groups *groups = &a->fold.groups;
    if (!list_metrics(a))
        return pfw_fail_memory(err);
    for (size_t i = 1; a->has_default_key && i < groups->count && !a->has_many_hosts; i++)
        a->has_many_hosts = groups->rows[i]->key[PFW_AT_HOST] != groups->rows[0]->key[PFW_AT_HOST];
    list_headings(a);
    PFW_TRY(pfw_buf_check(&a->headings, err));
    pfw_table table = {.headings = PFW_ITEMS(&a->headings, pfw_heading),
                       .columns = PFW_LENGTH(&a->headings, pfw_heading),
                       .rows = groups->count,
                       .fill = fill_row,
                       .begins_batch = begins_batch,
                       .state = a};
    return pfw_select_apply(&a->select, &table, err);
}
