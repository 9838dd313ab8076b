/* present.c - a comparison for programs: as rows, and as JSON. */
#include <math.h>

#include "ops/compare/compare.h"
#include "json/writer.h"

static const char *const significances[] = {"NEGLIGIBLE", "SMALL", "MEDIUM", "LARGE"};
static const char *const side_names[PFW_SIDES] = {"baseline", "variant"};

static pfw_datum *put_text(pfw_datum *cell, pfw_text text)
{
    pfw_datum_set(cell, pfw_text_value(PFW_STRING, text));
    return cell + 1;
}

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

static void fill_row(void *state, size_t index, pfw_datum *cell)
{
    const pfw_change_row *row = &PFW_ITEMS(&((pfw_comparison *)state)->rows, pfw_change_row)[index];
    const pfw_change *change = row->change;
    const double reals[] = {change->value[PFW_BASELINE],
                            change->value[PFW_VARIANT],
                            change->deviation[PFW_BASELINE],
                            change->deviation[PFW_VARIANT],
                            change->delta,
                            change->percent,
                            effect_of(change)};
    cell = put_text(cell, row->path);
    cell = put_text(cell, pfw_text_of(change->group));
    cell = put_text(cell, pfw_text_of(change->name));
    for (size_t i = 0; i < PFW_COUNT(reals); i++)
        pfw_datum_set_real(cell++, reals[i]);
    pfw_datum_set(cell++, significance_of(change));
    pfw_datum_set(cell, (pfw_value){.kind = PFW_BOOL, .number = change->is_regression});
}

#define HEADING(text, kind) {.name = {text, sizeof(text) - 1}, .type = PFW_ARROW_##kind}

bool pfw_lay_out_changes(pfw_comparison *c)
{
    static const pfw_heading headings[] = {
        HEADING("node_path", TEXT),       HEADING("metric_group", TEXT),
        HEADING("metric_name", TEXT),     HEADING("baseline", DOUBLE),
        HEADING("variant", DOUBLE),       HEADING("baseline_stdev", DOUBLE),
        HEADING("variant_stdev", DOUBLE), HEADING("delta", DOUBLE),
        HEADING("pct_change", DOUBLE),    HEADING("cohens_d", DOUBLE),
        HEADING("significance", TEXT),    HEADING("is_regression", BOOL)};
    for (size_t i = 0; i < PFW_LENGTH(&c->outcomes, pfw_compare_node); i++) {
        const pfw_compare_node *outcome = &PFW_ITEMS(&c->outcomes, pfw_compare_node)[i];
        if (!outcome->present[PFW_BASELINE] && !outcome->present[PFW_VARIANT])
            continue;
        char *path = pfw_arena_alloc(&c->arena, outcome->path.size + sizeof "/SUMMARY");
        if (!path)
            return false;
        char *end = stpcpy(mempcpy(path, outcome->path.data, outcome->path.size),
                           outcome->kind == PFW_NODE_OPERATION ? "" : "/SUMMARY");
        for (size_t k = 0; k < outcome->change_count; k++)
            if (!pfw_change_is_blank(&outcome->changes[k]))
                pfw_buf_add(&c->rows,
                            &(pfw_change_row){pfw_text_between(path, end), &outcome->changes[k]},
                            sizeof(pfw_change_row));
    }
    c->table.headings = headings;
    c->table.columns = PFW_COUNT(headings);
    c->table.rows = PFW_LENGTH(&c->rows, pfw_change_row);
    c->table.fill = fill_row;
    return !c->rows.failed;
}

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
    pfw_json_put_count(out, "execution_time_ms", (uint64_t)c->elapsed_ms);
    pfw_buf_string(out, ",\"nodes\":[");
    while (node < end)
        node = put_node(node, end, out);
    pfw_buf_string(out, "]}\n");
}
