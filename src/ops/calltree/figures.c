/* figures.c - a tree's statistics. The labels are those of dftracer-utils. */
#include <inttypes.h>

#include "ops/calltree/tree.h"
#include "output/grid.h"
#include "stats/moments.h"
#include "json/writer.h"

bool pfw_figures_add_lane(pfw_tree_figures *f, const pfw_lane *lane)
{
    f->processes += f->threads++ == 0 || pfw_process_order(&f->last, &lane->thread) != 0;
    f->last = lane->thread;
    f->nodes += lane->count;
    for (const pfw_call *call = lane->calls; call && call < lane->calls + lane->count; call++) {
        if (call->depth == PFW_LENGTH(&f->levels, pfw_level))
            pfw_buf_repeat(&f->levels, 0, sizeof(pfw_level));
        if (f->levels.failed)
            return false;
        pfw_level *level = &PFW_ITEMS(&f->levels, pfw_level)[call->depth];
        level->calls++;
        pfw_limbs_add(level->time, (uint64_t)call->duration);
        f->leaves += call->children == 0;
    }
    return true;
}

double pfw_level_mean(const pfw_level *level)
{
    return (double)((long double)pfw_limbs_get(level->time) / 1000 / level->calls);
}

static void put_json(const pfw_tree_figures *f, const pfw_level *levels, size_t count, pfw_buf *out)
{
    pfw_buf_char(out, '{');
    pfw_json_put_count(out, "total_nodes", f->nodes);
    pfw_json_put_count(out, "num_levels", count);
    pfw_json_put_count(out, "num_leaf_nodes", f->leaves);
    pfw_json_put_count(out, "num_processes", f->processes);
    pfw_json_put_count(out, "num_threads", f->threads);
    pfw_json_put_count(out, "max_depth", count - (count > 0));
    pfw_json_put_count(out, "unmatched_begins", f->left_out.unmatched_begins);
    pfw_json_put_count(out, "unmatched_ends", f->left_out.unmatched_ends);
    pfw_buf_string(out, ",\"avg_time_per_level_us\":[");
    for (size_t i = 0; i < count; i++) {
        pfw_datum mean;
        pfw_datum_set_real(&mean, pfw_level_mean(&levels[i]));
        pfw_buf_add(out, ",", i > 0);
        pfw_value_write_json(pfw_datum_value(&mean, PFW_ALL_DECIMALS), out);
    }
    pfw_buf_string(out, "],\"nodes_per_level\":[");
    for (size_t i = 0; i < count; i++)
        pfw_buf_printf(out, "%s%" PRIu64, i ? "," : "", levels[i].calls);
    pfw_buf_string(out, "]}\n");
}

static void put_text(const pfw_tree_figures *f, const pfw_level *levels, size_t count, pfw_buf *out)
{
    pfw_buf_printf(out,
                   "Call Tree Statistics\n  Total nodes: %" PRIu64 "\n  Number of levels: %zu\n"
                   "  Leaf nodes: %" PRIu64 "\n  Unique processes: %" PRIu64 "\n  Threads: %" PRIu64
                   "\n\nPer-Level Statistics:\n",
                   f->nodes, count, f->leaves, f->processes, f->threads);
    pfw_grid grid = {.alignment = "rrr"};
    pfw_grid_header(&grid, "Level|Nodes|Avg Time (ms)");
    for (size_t i = 0; i < count; i++) {
        pfw_grid_count(&grid, i);
        pfw_grid_count(&grid, levels[i].calls);
        pfw_put_decimals(&grid.cell, pfw_level_mean(&levels[i]) / 1000, 3);
        pfw_grid_end_cell(&grid);
        pfw_grid_end_row(&grid, 0);
    }
    pfw_grid_render(&grid, 2, out);
}

void pfw_tabulate_levels(const pfw_tree_figures *f, pfw_table_builder *table)
{
    pfw_add_columns(table, (pfw_heading[]){PFW_ID_KEY("level"), PFW_COUNTS("nodes"),
                                           PFW_MICROSECONDS("mean_us"), PFW_NO_HEADING});
    for (size_t i = 0; i < PFW_LENGTH(&f->levels, pfw_level); i++) {
        const pfw_level *level = &PFW_ITEMS(&f->levels, pfw_level)[i];
        pfw_cell_count(table, i);
        pfw_cell_count(table, level->calls);
        pfw_cell_real(table, pfw_level_mean(level));
    }
}

void pfw_write_tree_figures(const pfw_tree_figures *f, pfw_writer *writer)
{
    pfw_buf out = {0};
    (writer->output.format == PFW_FORMAT_JSON ? put_json : put_text)(
        f, PFW_ITEMS(&f->levels, pfw_level), PFW_LENGTH(&f->levels, pfw_level), &out);
    pfw_write_buf(writer, &out);
    pfw_buf_free(&out);
}
