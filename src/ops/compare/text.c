/* text.c - a comparison as a tree for people. */
#include <inttypes.h>
#include <math.h>

#include "ops/compare/compare.h"
#include "output/grid.h"

enum { BOLD = 1, RED = 31, GREEN = 32 };

typedef struct {
    const pfw_comparison *c;
    const pfw_compare_node *end;
    pfw_grid grid;
    pfw_buf trunk; /* the lines of the branches that are still open */
} printer;

static void put_quantity(pfw_buf *out, char unit, double value)
{
    if (unit == 't')
        pfw_put_duration(out, value);
    else if (unit)
        pfw_put_bytes(out, value);
    else
        pfw_put_decimals(out, value, value != rint(value));
    pfw_buf_string(out, unit == 'r' ? "/s" : "");
}

static void add_change(printer *p, const pfw_change *change)
{
    static const char *const marks[] = {"~", "*", "**", "***"};
    pfw_grid *grid = &p->grid;
    bool comparable = change->known[PFW_BASELINE] && change->known[PFW_VARIANT];
    pfw_buf_text(&grid->cell, pfw_buf_view(&p->trunk));
    pfw_buf_printf(&grid->cell, "%s%s%s", change->group, *change->group ? "_" : "", change->name);
    pfw_grid_end_cell(grid);
    for (int side = 0; side < PFW_SIDES; side++) {
        if (change->known[side])
            put_quantity(&grid->cell, change->unit, change->value[side]);
        else
            pfw_buf_char(&grid->cell, '-');
        pfw_grid_end_cell(grid);
    }
    if (comparable) {
        pfw_buf_add(&grid->cell, "+", change->delta > 0);
        put_quantity(&grid->cell, change->unit, change->delta);
        pfw_grid_end_cell(grid);
        pfw_buf_add(&grid->cell, "+", change->delta > 0);
        pfw_put_decimals(&grid->cell, change->percent, 1);
        pfw_buf_char(&grid->cell, '%');
        pfw_grid_end_cell(grid);
        pfw_grid_text(grid, pfw_text_of(change->has_effect ? marks[pfw_significance(change)] : ""));
        pfw_grid_text(grid, pfw_text_of(change->is_regression ? "worse" : ""));
    }
    unsigned color = change->is_regression ? RED : change->is_improvement ? GREEN : 0;
    pfw_grid_end_row(grid, p->c->options.color ? color : 0);
}

static void add_title(printer *p, pfw_text label, const pfw_compare_node *outcome)
{
    pfw_buf_printable(&p->grid.cell, label);
    pfw_grid_end_cell(&p->grid);
    for (int side = 0; outcome && side < PFW_SIDES; side++)
        pfw_grid_text(
            &p->grid,
            pfw_text_of(!outcome->present[side] && outcome->present[!side] ? "absent" : ""));
    pfw_grid_end_row(&p->grid, p->c->options.color ? BOLD : 0);
}

/* Begins a title's cell, and lengthens the trunk for what is under it. */
static void branch(printer *p, bool is_last)
{
    static const char *const pieces[2][4] = {{"|-- ", "`-- ", "|   ", "    "},
                                             {"├── ", "└── ", "│   ", "    "}};
    const char *const *piece = pieces[p->c->options.unicode != 0];
    pfw_buf_text(&p->grid.cell, pfw_buf_view(&p->trunk));
    pfw_buf_string(&p->grid.cell, piece[is_last]);
    pfw_buf_string(&p->trunk, piece[2 + is_last]);
}

static void add_changes(printer *p, const pfw_compare_node *outcome)
{
    for (size_t i = 0; i < outcome->change_count; i++)
        if (!pfw_change_is_blank(&outcome->changes[i]))
            add_change(p, &outcome->changes[i]);
}

static const pfw_compare_node *after(const printer *p, const pfw_compare_node *node)
{
    const pfw_compare_node *next = node + 1;
    while (next < p->end && next->depth > node->depth)
        next++;
    return next;
}

static void add_node(printer *p, const pfw_compare_node *node)
{
    const pfw_compare_node *end = after(p, node);
    size_t trunk_size = p->trunk.size;
    add_title(p, node->label, node);
    if (node->kind != PFW_NODE_OPERATION) {
        branch(p, node + 1 == end);
        add_title(p, pfw_text_of("SUMMARY"), NULL);
    }
    add_changes(p, node);
    for (const pfw_compare_node *child = node + 1; child < end; child = after(p, child)) {
        p->trunk.size = trunk_size;
        branch(p, after(p, child) == end);
        add_node(p, child);
    }
    p->trunk.size = trunk_size;
}

static void put_choice(const pfw_run_result *run, pfw_buf *out)
{
    if (!run->number)
        pfw_buf_printf(out, "all %zu runs", run->found);
    else if (run->number == run->found)
        pfw_buf_printf(out, "the latest of %zu runs", run->found);
    else
        pfw_buf_printf(out, "run %zu of %zu", run->number, run->found);
}

/* Says which run was read of each path that holds several, and then lists the paths. */
static void put_runs(const pfw_comparison *c, pfw_buf *out)
{
    bool has_choice = false;
    pfw_buf_string(out, "Comparison:");
    for (int side = 0; side < PFW_SIDES; side++) {
        for (size_t i = 0; i < pfw_run_count(c, side); i++) {
            const pfw_run_result *run = pfw_run_at(c, side, i);
            if (run->found < 2)
                continue;
            pfw_buf_string(out, has_choice ? ", " : " ");
            put_choice(run, out);
            pfw_buf_string(out, " in ");
            pfw_buf_printable(out, pfw_text_of(run->path));
            has_choice = true;
        }
    }
    pfw_buf_string(out, has_choice ? " (--run chooses)\n" : "\n");
    for (int side = 0; side < PFW_SIDES; side++) {
        for (size_t i = 0; i < pfw_run_count(c, side); i++) {
            const pfw_run_result *run = pfw_run_at(c, side, i);
            pfw_buf_string(out, side == PFW_BASELINE ? "  baseline: " : "  variant:  ");
            pfw_buf_printable(out, pfw_text_of(run->path));
            if (run->incomplete)
                pfw_buf_printf(out, " (incomplete: %s)", run->incomplete);
            pfw_buf_char(out, '\n');
        }
    }
}

void pfw_comparison_text(const pfw_comparison *c, pfw_buf *out)
{
    const pfw_compare_node *first = PFW_ITEMS(&c->outcomes, pfw_compare_node);
    printer p = {.c = c,
                 .end = first + PFW_LENGTH(&c->outcomes, pfw_compare_node),
                 .grid = {.alignment = "lrrrrll"}};
    put_runs(c, out);
    if (c->filter_text.size) {
        pfw_buf_string(out, "  events:   ");
        pfw_buf_printable(out, c->filter_text);
        pfw_buf_char(out, '\n');
    }
    if (c->time_range.size)
        pfw_buf_printf(out, "  range:    %s us\n", c->time_range.data);
    pfw_buf_char(out, '\n');
    pfw_grid_header(&p.grid, "metric|baseline|variant|delta|change|sig");
    for (const pfw_compare_node *node = first; node < p.end; node = after(&p, node))
        add_node(&p, node);
    pfw_grid_render(&p.grid, 0, out);
    bool across_runs = pfw_run_count(c, PFW_BASELINE) + pfw_run_count(c, PFW_VARIANT) > 2;
    pfw_buf_printf(out,
                   "\nsig is Cohen's d across %s: ~ negligible, * small, ** medium, *** large\n"
                   "Regressions: %" PRIu64 "\nCompleted in %" PRId64 " ms\n",
                   across_runs ? "runs" : "events", c->regressions, c->elapsed_ms);
    out->failed |= p.trunk.failed;
    pfw_buf_free(&p.trunk);
}
