/* present.c - a comparison for programs: as rows, and as JSON. */
#include <math.h>

#include "ops/compare/compare.h"
#include "json/writer.h"

static const char *const significances[] = {"NEGLIGIBLE", "SMALL", "MEDIUM", "LARGE"};
static const char *const side_names[PFW_SIDES] = {"baseline", "variant"};

/* Each is null where Cohen's d does not apply. */
static double effect_of(const pfw_change *change)
{
    return change->has_effect ? change->effect : NAN;
}

static pfw_value significance_of(const pfw_change *change)
{
    pfw_text word = pfw_text_of(significances[pfw_significance(change)]);
    return change->has_effect ? pfw_text_value(PFW_STRING, word) : PFW_NO_VALUE;
}

static void add_row(pfw_table_builder *table, pfw_text path, const pfw_change *change)
{
    const double reals[] = {change->value[PFW_BASELINE],
                            change->value[PFW_VARIANT],
                            change->deviation[PFW_BASELINE],
                            change->deviation[PFW_VARIANT],
                            change->delta,
                            change->percent,
                            effect_of(change)};
    pfw_cell_text(table, path);
    pfw_cell_string(table, change->group);
    pfw_cell_string(table, change->name);
    for (size_t i = 0; i < PFW_COUNT(reals); i++)
        pfw_cell_real(table, reals[i]);
    pfw_cell(table, significance_of(change));
    pfw_cell_bool(table, change->is_regression);
}

static void build_changes(void *state, pfw_table_builder *table)
{
    static const pfw_heading headings[] = {PFW_TEXT_KEY("node_path"),
                                           PFW_TEXT_KEY("metric_group"),
                                           PFW_TEXT_KEY("metric_name"),
                                           PFW_REALS("baseline"),
                                           PFW_REALS("variant"),
                                           PFW_REALS("baseline_stdev"),
                                           PFW_REALS("variant_stdev"),
                                           PFW_REALS("delta"),
                                           PFW_REALS("pct_change"),
                                           PFW_REALS("cohens_d"),
                                           PFW_TEXTS("significance"),
                                           PFW_FLAGS("is_regression"),
                                           PFW_NO_HEADING};
    const pfw_comparison *c = state;
    pfw_buf path = {0};
    pfw_add_columns(table, headings);
    for (size_t i = 0; i < PFW_LENGTH(&c->outcomes, pfw_compare_node); i++) {
        const pfw_compare_node *outcome = &PFW_ITEMS(&c->outcomes, pfw_compare_node)[i];
        if (!outcome->present[PFW_BASELINE] && !outcome->present[PFW_VARIANT])
            continue;
        path.size = 0;
        pfw_buf_text(&path, outcome->path);
        pfw_buf_string(&path, outcome->kind == PFW_NODE_OPERATION ? "" : "/SUMMARY");
        for (size_t k = 0; k < outcome->change_count; k++)
            if (!pfw_change_is_blank(&outcome->changes[k]))
                add_row(table, pfw_buf_view(&path), &outcome->changes[k]);
    }
    table->cells.failed |= path.failed;
    pfw_buf_free(&path);
}

const pfw_table_kind pfw_comparison_tables[] = {{"changes", build_changes}, {0}};

static void put_metrics(const pfw_compare_node *outcome, pfw_buf *out)
{
    pfw_json_key(out, "metrics");
    pfw_buf_char(out, '[');
    for (size_t i = 0; i < outcome->change_count; i++) {
        const pfw_change *change = &outcome->changes[i];
        pfw_buf_printf(out, "%s{\"name\":\"%s%s%s\"", i ? "," : "", change->group,
                       *change->group ? "_" : "", change->name);
        for (int side = 0; side < PFW_SIDES; side++)
            pfw_json_put_real(out, side_names[side], change->value[side]);
        pfw_json_put_real(out, "baseline_stdev", change->deviation[PFW_BASELINE]);
        pfw_json_put_real(out, "variant_stdev", change->deviation[PFW_VARIANT]);
        pfw_json_put_real(out, "delta", change->delta);
        pfw_json_put_real(out, "pct_change", change->percent);
        pfw_json_put_real(out, "cohens_d", effect_of(change));
        pfw_json_put_value(out, "significance", significance_of(change));
        pfw_json_put_bool(out, "is_regression", change->is_regression);
        pfw_buf_char(out, '}');
    }
    pfw_buf_char(out, ']');
}

static void begin_outcome(const pfw_compare_node *outcome, const char *label_key, pfw_buf *out)
{
    pfw_buf_string(out, out->size && out->data[out->size - 1] == '[' ? "{" : ",{");
    pfw_json_put_value(out, label_key, pfw_text_value(PFW_STRING, outcome->label));
    if (outcome->present[PFW_BASELINE] != outcome->present[PFW_VARIANT])
        pfw_json_put_string(out, "only_in", side_names[outcome->present[PFW_VARIANT]]);
}

/* Appends a node with all that is under it, and returns what follows. */
static const pfw_compare_node *put_node(const pfw_compare_node *node, const pfw_compare_node *end,
                                        pfw_buf *out)
{
    begin_outcome(node, "name", out);
    pfw_json_put_value(out, "query", pfw_text_value(PFW_STRING, node->query));
    pfw_buf_string(out, ",\"summary\":{");
    put_metrics(node, out);
    pfw_buf_string(out, "},\"groups\":[");
    const pfw_compare_node *next = node + 1;
    for (; next < end && next->kind == PFW_NODE_OPERATION; next++) {
        begin_outcome(next, "label", out);
        put_metrics(next, out);
        pfw_buf_char(out, '}');
    }
    pfw_buf_string(out, "],\"children\":[");
    while (next < end && next->depth > node->depth)
        next = put_node(next, end, out);
    pfw_buf_string(out, "]}");
    return next;
}

static void put_side(const pfw_comparison *c, int side, pfw_buf *out)
{
    static const char *const keys[PFW_RUN_LEVEL_CHANGES] = {
        "files", "processes", "threads", "makespan_us", "total_io_time_us", "total_bytes"};
    pfw_json_put_string(out, side_names[side], pfw_run_at(c, side, 0)->path);
    pfw_buf_printf(out, ",\"%s_runs\":[", side_names[side]);
    for (size_t i = 0; i < pfw_run_count(c, side); i++) {
        pfw_buf_add(out, ",", i > 0);
        pfw_json_string(out, pfw_text_of(pfw_run_at(c, side, i)->path));
    }
    pfw_buf_printf(out, "],\"%s_health\":[", side_names[side]);
    for (size_t i = 0; i < pfw_run_count(c, side); i++) {
        const pfw_run_result *run = pfw_run_at(c, side, i);
        pfw_buf_string(out, i ? ",{" : "{");
        pfw_json_put_value(out, "run",
                           run->number ? pfw_fixed_value((int64_t)run->number, 0) : PFW_NO_VALUE);
        pfw_json_put_count(out, "runs", run->found);
        pfw_json_put_string(out, "incomplete", run->incomplete);
        pfw_buf_char(out, '}');
    }
    pfw_buf_printf(out, "],\"%s_meta\":{", side_names[side]);
    for (size_t i = 0; i < PFW_COUNT(keys); i++)
        pfw_json_put_real(out, keys[i],
                          PFW_ITEMS(&c->outcomes, pfw_compare_node)->changes[i].value[side]);
    pfw_buf_char(out, '}');
}

void pfw_comparison_json(const pfw_comparison *c, pfw_buf *out)
{
    const pfw_compare_node *node = PFW_ITEMS(&c->outcomes, pfw_compare_node);
    const pfw_compare_node *end = node + PFW_LENGTH(&c->outcomes, pfw_compare_node);
    pfw_buf_char(out, '{');
    put_side(c, PFW_BASELINE, out);
    put_side(c, PFW_VARIANT, out);
    pfw_json_put_string(out, "time_range", c->time_range.size ? c->time_range.data : NULL);
    pfw_json_put_count(out, "regressions", c->regressions);
    pfw_json_put_count(out, "incomplete_runs", c->incomplete_runs);
    pfw_json_put_count(out, "execution_time_ms", (uint64_t)c->elapsed_ms);
    pfw_buf_string(out, ",\"nodes\":[");
    while (node < end)
        node = put_node(node, end, out);
    pfw_buf_string(out, "]}\n");
}
