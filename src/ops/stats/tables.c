/* tables.c - the lists of the statistics as tables, for all files together. */
#include <math.h>
#include <stdlib.h>

#include "event/names.h"
#include "ops/stats/stats.h"

static void add_figures(const pfw_group *group, pfw_table_builder *table)
{
    static const double fractions[] = {0.5, 0.9, 0.99};
    pfw_tally time = pfw_group_time(group), size = pfw_group_size(group);
    pfw_cell_count(table, group->calls);
    for (pfw_figure figure = 0; figure < PFW_FIGURES; figure++) {
        pfw_datum datum;
        pfw_tally_figure(&time, figure, &datum);
        pfw_cell(table, time.count ? pfw_datum_value(&datum, PFW_ALL_DECIMALS) : PFW_NO_VALUE);
    }
    for (size_t i = 0; group->details && i < PFW_COUNT(fractions); i++)
        pfw_cell_real(table, pfw_sketch_quantile(&group->details->times, fractions[i]));
    if (size.count)
        pfw_cell_count(table, (__int128)pfw_limbs_get(group->size.sum));
    else
        pfw_cell(table, PFW_NO_VALUE);
}

/* Follows the columns of the key, which is that of the groups without the file. */
static void add_groups(const pfw_statistics *s, const pfw_groups *groups, pfw_table_builder *table)
{
    static const pfw_heading times[] = {PFW_COUNTS("count"),
                                        PFW_MICROSECONDS("total_us"),
                                        PFW_MICROSECONDS("min_us"),
                                        PFW_MICROSECONDS("max_us"),
                                        PFW_MICROSECONDS("mean_us"),
                                        PFW_MICROSECONDS("stddev_us"),
                                        PFW_NO_HEADING};
    static const pfw_heading percentiles[] = {PFW_MICROSECONDS("p50_us"),
                                              PFW_MICROSECONDS("p90_us"),
                                              PFW_MICROSECONDS("p99_us"), PFW_NO_HEADING};
    pfw_add_columns(table, times);
    if (groups != s->threads)
        pfw_add_columns(table, percentiles);
    pfw_add_column(table, (pfw_heading)PFW_SIZES("bytes"));
    if (!groups->count)
        return;
    size_t total;
    pfw_group_run run = pfw_stats_rank(s, groups, 0, table->most_rows, &total);
    for (size_t i = 0; i < run.count; i++) {
        for (size_t part = 1; part < groups->parts; part++) {
            pfw_value value = pfw_dictionary_value(&s->dictionary, run.rows[i]->key[part]);
            pfw_cell_borrowed(table, groups == s->threads ? pfw_host_name(value) : value);
        }
        add_figures(run.rows[i], table);
    }
    table->cells.failed |= !run.rows;
    free(run.rows);
}

static void build_names(void *state, pfw_table_builder *table)
{
    const pfw_statistics *s = state;
    pfw_add_column(table, (pfw_heading)PFW_TEXT_KEY("name"));
    add_groups(s, &s->names, table);
}

static void build_categories(void *state, pfw_table_builder *table)
{
    const pfw_statistics *s = state;
    pfw_add_column(table, (pfw_heading)PFW_TEXT_KEY("cat"));
    add_groups(s, &s->categories, table);
}

static void build_threads(void *state, pfw_table_builder *table)
{
    const pfw_statistics *s = state;
    pfw_add_columns(table, (pfw_heading[]){PFW_ID_KEY("pid"), PFW_ID_KEY("tid"),
                                           PFW_TEXT_KEY("host"), PFW_NO_HEADING});
    add_groups(s, s->threads, table);
}

static void build_groups(void *state, pfw_table_builder *table)
{
    const pfw_statistics *s = state;
    for (size_t i = 1; i < s->folds[0].part_count; i++) {
        pfw_text path = s->folds[0].parts[i].path;
        path = pfw_text_among(path, "count bytes")
                   ? pfw_text_of(*path.data == 'c' ? "args.count" : "size")
                   : path;
        pfw_add_column(table, (pfw_heading){.name = path, .type = PFW_ARROW_INT, .is_key = true});
    }
    add_groups(s, s->groups, table);
}

static void build_traces(void *state, pfw_table_builder *table)
{
    const pfw_statistics *s = state;
    pfw_add_columns(table,
                    (pfw_heading[]){PFW_TEXT_KEY("file_path"), PFW_SIZES("uncompressed_bytes"),
                                    PFW_TEXTS("error"), PFW_NO_HEADING});
    for (size_t i = 0; s->files && i < s->trace->input_count; i++) {
        pfw_cell_string(table, s->trace->inputs[i].file->path);
        pfw_cell_count(table, s->files[i].text_bytes);
        pfw_cell_string(table, s->files[i].error);
    }
}

const pfw_table_kind pfw_stats_tables[] = {
    {"names", build_names},   {"categories", build_categories}, {"threads", build_threads},
    {"groups", build_groups}, {"traces", build_traces},         {0}};
