/* build.c - pfw_tree_build, pfw_tree_write and pfw_call_tree. */
#include <pfw/internal/operations.h>
#include <stdlib.h>

#include "base/options.h"
#include "ops/calltree/labels.h"
#include "ops/calltree/tree.h"

#define MEMBER(name) PFW_MEMBER(pfw_tree_write_options, name)

/* In the order of pfw_tree_layout. */
static const char *const layouts[] = {"merged", "stats", "folded", "text",   "chrome",
                                      "binary", "arrow", "csv",    "ndjson", NULL};
static const char *const table_choices[] = {"paths", "levels", NULL};

const pfw_option pfw_options_of_call_tree[] = {
    {.name = "format",
     .value = "FORMAT",
     .type = PFW_OPTION_CHOICE,
     MEMBER(layout),
     .choices = layouts,
     .help = "default: merged, or by the output's name: *.calltree, *.arrow, *.txt, *.folded, "
             "*.csv, *.ndjson, else "
             "chrome"},
    {.name = "max-depth",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     MEMBER(max_depth),
     .help = "the levels to show (default: 0 for all)"},
    PFW_TABLE_OPTION(pfw_tree_write_options, table_choices),
    PFW_SORT_OPTION(pfw_tree_write_options, table.sort),
    PFW_ROW_OPTIONS(pfw_tree_write_options, 'n'),
    {0},
};

typedef struct {
    pfw_tree_write_options options;
    pfw_writer writer;
    pfw_call_paths paths;
    pfw_table_choice table;
    const pfw_tree *tree; /* while it is written */
} target;

typedef struct {
    pfw_tree *tree;
    target *targets;
    size_t count;
    bool keeps_lanes, with_args, with_bytes, with_labels;
} builder;

static bool merges(const target *t)
{
    return t->options.layout == PFW_TREE_MERGED || t->options.layout == PFW_TREE_FOLDED;
}

static pfw_status take_thread(void *state, const pfw_thread *thread, pfw_error *err)
{
    builder *b = state;
    pfw_lane lane;
    pfw_status st = pfw_lane_from_spans(&lane, thread, err);
    for (size_t i = 0; st == PFW_OK && lane.count && i < b->count; i++)
        if (merges(&b->targets[i]) && !pfw_call_paths_add_lane(&b->targets[i].paths, &lane))
            st = pfw_fail_memory(err);
    if (st == PFW_OK && b->keeps_lanes)
        return pfw_tree_add_lane(b->tree, &lane, err);
    if (st == PFW_OK && lane.count && !pfw_figures_add_lane(&b->tree->figures, &lane))
        st = pfw_fail_memory(err);
    pfw_lane_free(&lane);
    return st;
}

static pfw_status join(builder *b, pfw_trace *trace, pfw_error *err)
{
    pfw_call_paths **paths = calloc(b->count + 1, sizeof(pfw_call_paths *));
    if (!paths)
        return pfw_fail_memory(err);
    for (size_t i = 0; i < b->count; i++)
        paths[i] = &b->targets[i].paths;
    pfw_status st = pfw_join_trees(trace, b->tree, paths, b->count, b->keeps_lanes, err);
    free(paths);
    return st == PFW_OK && b->keeps_lanes ? pfw_serve_lanes(trace, b->tree, err) : st;
}

/* Opens the targets' writers too. */
static pfw_status build(builder *b, pfw_trace *trace, const pfw_filter *filter, pfw_error *err)
{
    if (!(b->tree = pfw_tree_new()))
        return pfw_fail_memory(err);
    pfw_span_consumer consumer = {.dictionary = &b->tree->dictionary,
                                  .needs = b->with_args ? PFW_NEED_FILE_NAMES : 0,
                                  .wants_bytes = b->with_bytes,
                                  .annotate = b->with_args ? pfw_annotate_args : NULL,
                                  .take_thread = take_thread,
                                  .state = b};
    pfw_plan plan = {0};
    pfw_status st = pfw_prepare_together(
        trace, filter, b->count ? b->targets[0].writer.output.path : NULL, &plan, err);
    for (size_t i = 1; st == PFW_OK && i < b->count; i++)
        st = pfw_trace_add_output(trace, b->targets[i].writer.output.path, err);
    for (size_t i = 0; st == PFW_OK && i < b->count; i++)
        st = pfw_writer_open_for(&b->targets[i].writer, trace, err);
    if (st == PFW_OK && b->with_labels)
        st = pfw_read_labels(trace, &b->tree->labels, err);
    if (st == PFW_OK)
        st = pfw_scan_spans(trace, &plan, &consumer, err);
    pfw_plan_free(&plan);
    if (!pfw_scan_completed(st))
        return st;
    if (pfw_has_team(trace))
        PFW_TRY(join(b, trace, err));
    if (!pfw_holds_result(trace, st))
        return st;
    b->tree->figures.left_out = consumer.totals;
    b->tree->losses = trace->losses;
    pfw_losses_write(&trace->losses, b->tree->losses_text);
    if (!pfw_tree_keep_sources(b->tree, trace->inputs, trace->input_count))
        return pfw_fail_memory(err);
    pfw_report_spans(trace, &consumer.totals);
    PFW_TRY(pfw_tree_complete(b->tree, err));
    if (b->tree->figures.nodes == 0)
        pfw_say(trace, PFW_NOTE,
                "the tree is empty: no selected event is an X event or a pair such as B and E");
    return st;
}

pfw_status pfw_tree_build(pfw_trace *trace, const pfw_filter *filter, const pfw_tree_options *given,
                          pfw_tree **tree, pfw_error *err)
{
    pfw_tree_options options;
    if (!tree)
        return pfw_fail(err, PFW_EINVAL, "no place for the tree");
    *tree = NULL;
    PFW_TRY(pfw_refuse_team(trace, err));
    PFW_TRY(pfw_options_read(&options, sizeof options, given, err));
    builder b = {.keeps_lanes = true, .with_args = !options.no_args, .with_bytes = true};
    pfw_status st = build(&b, trace, filter, err);
    if (pfw_scan_completed(st))
        *tree = b.tree;
    else
        pfw_tree_free(b.tree);
    return st;
}

static void build_paths(void *state, pfw_table_builder *table)
{
    const target *t = state;
    pfw_tabulate_paths(&t->paths, t->tree ? &t->tree->dictionary : NULL, table);
}

static void build_levels(void *state, pfw_table_builder *table)
{
    const target *t = state;
    pfw_tabulate_levels(t->tree ? &t->tree->figures : &(pfw_tree_figures){0}, table);
}

/* If the target is a table, gives it the layout that has the table's figures. */
static pfw_status choose_table(target *t, pfw_error *err)
{
    static const pfw_table_kind tables[] = {{"paths", build_paths}, {"levels", build_levels}, {0}};
    uint32_t *layout = &t->options.layout, *format = &t->writer.output.format;
    bool is_merged_json = *layout == PFW_TREE_MERGED && *format == PFW_FORMAT_JSON;
    if (*layout < PFW_TREE_CSV && !is_merged_json &&
        !pfw_wants_table(&t->options.table, &t->writer))
        return PFW_OK;
    if (*layout > PFW_TREE_STATISTICS && *layout < PFW_TREE_ARROW)
        return pfw_fail(err, PFW_EINVAL,
                        "a table cannot be written as %s; choose csv, ndjson, arrow or JSON",
                        layouts[*layout]);
    if (*layout >= PFW_TREE_ARROW)
        *format = (pfw_format[]){PFW_FORMAT_ARROW, PFW_FORMAT_CSV,
                                 PFW_FORMAT_NDJSON}[*layout - PFW_TREE_ARROW];
    PFW_TRY(pfw_choose_table(&t->table, tables, *layout == PFW_TREE_STATISTICS ? "levels" : "paths",
                             &t->options.table, t, err));
    *layout = t->table.kind == tables ? PFW_TREE_MERGED : PFW_TREE_STATISTICS;
    return PFW_OK;
}

static pfw_status set_up(target *t, const pfw_tree_write_options *given, const pfw_output *output,
                         pfw_error *err)
{
    PFW_TRY(pfw_options_read(&t->options, sizeof t->options, given, err));
    if (t->options.layout > PFW_TREE_NDJSON)
        return pfw_fail(err, PFW_EINVAL, "unknown layout %u", t->options.layout);
    bool has_formats = t->options.layout <= PFW_TREE_STATISTICS;
    PFW_TRY(pfw_writer_init(&t->writer, output,
                            has_formats ? pfw_table_formats : (pfw_format[]){PFW_FORMAT_TABLE, 0},
                            err));
    PFW_TRY(choose_table(t, err));
    uint32_t layout = t->options.layout;
    if (t->options.max_depth && (layout == PFW_TREE_STATISTICS || layout >= PFW_TREE_BINARY))
        return pfw_fail(
            err, PFW_EINVAL,
            "statistics and saved trees cover every level, so they take no maximum depth");
    t->paths.max_depth = t->options.max_depth;
    const char *path = t->writer.output.path;
    if (layout >= PFW_TREE_BINARY && path && pfw_text_ends_nocase(pfw_text_of(path), ".gz"))
        return pfw_fail(err, PFW_EINVAL,
                        "a saved tree is not gzipped; the Arrow format is compressed");
    return PFW_OK;
}

static void write_tree(target *t, const pfw_tree *tree, const pfw_stop *stop)
{
    t->tree = tree;
    if (t->table.kind) {
        pfw_write_chosen(&t->table, t, &t->writer, stop);
        return;
    }
    switch (t->options.layout) {
    case PFW_TREE_MERGED:
    case PFW_TREE_FOLDED:
        pfw_write_call_paths(&t->paths, &tree->dictionary, t->options.layout == PFW_TREE_FOLDED,
                             &t->writer);
        break;
    case PFW_TREE_STATISTICS:
        pfw_write_tree_figures(&tree->figures, &t->writer);
        break;
    case PFW_TREE_TEXT:
        pfw_write_tree_text(tree, t->options.max_depth, &t->writer, stop);
        break;
    case PFW_TREE_CHROME:
        pfw_write_tree_chrome(tree, t->options.max_depth, &t->writer, stop);
        break;
    case PFW_TREE_BINARY:
        pfw_write_tree_binary(tree, &t->writer, stop);
        break;
    default:
        pfw_write_tree_arrow(tree, &t->writer, stop);
        break;
    }
}

static void free_target(target *t)
{
    pfw_call_paths_free(&t->paths);
    pfw_table_choice_free(&t->table);
    pfw_writer_close(&t->writer);
}

pfw_status pfw_tree_write(const pfw_tree *tree, const pfw_tree_write_options *options,
                          const pfw_output *output, pfw_error *err)
{
    if (!tree)
        return pfw_fail(err, PFW_EINVAL, "no tree given");
    target t = {0};
    pfw_status st = set_up(&t, options, output, err);
    for (size_t i = 0; st == PFW_OK && merges(&t) && i < pfw_lane_count(tree); i++)
        st =
            pfw_call_paths_add_lane(&t.paths, pfw_lane_at(tree, i)) ? PFW_OK : pfw_fail_memory(err);
    pfw_writer_restrict(&t.writer, tree->sources);
    if (st == PFW_OK && (st = pfw_writer_open(&t.writer, NULL, err)) == PFW_OK) {
        write_tree(&t, tree, NULL);
        st = pfw_writer_commit(&t.writer, st, err);
    }
    free_target(&t);
    return st;
}

/* No file gets its name until all are written. Returns `status` unless that fails. */
static pfw_status write_targets(builder *b, pfw_trace *trace, pfw_status status, pfw_error *err)
{
    for (target *t = b->targets; t < b->targets + b->count; t++) {
        write_tree(t, b->tree, &trace->stop);
        pfw_writer_flush(&t->writer);
        PFW_TRY(pfw_writer_check(&t->writer, err));
    }
    if (b->tree->source)
        PFW_TRY(pfw_end_serving(trace, err));
    for (target *t = b->targets; t < b->targets + b->count; t++) {
        pfw_status st = pfw_writer_commit(&t->writer, status, err);
        if (st != status)
            return st;
    }
    return status;
}

pfw_status pfw_call_tree(pfw_trace *trace, const pfw_filter *filter, const pfw_tree_target *targets,
                         size_t count, pfw_error *err)
{
    if (!targets || !count)
        return pfw_fail(err, PFW_EINVAL, "no target given");
    builder b = {.targets = calloc(count, sizeof(target)), .count = count};
    if (!b.targets)
        return pfw_fail_memory(err);
    pfw_status st = PFW_OK;
    for (size_t i = 0; st == PFW_OK && i < count; i++) {
        target *t = &b.targets[i];
        st = set_up(t, targets[i].options, targets[i].output, err);
        b.keeps_lanes |= t->options.layout >= PFW_TREE_TEXT;
        b.with_args |= t->options.layout >= PFW_TREE_CHROME;
        b.with_labels |= t->options.layout == PFW_TREE_CHROME;
        b.with_bytes |=
            t->options.layout == PFW_TREE_MERGED || t->options.layout >= PFW_TREE_BINARY;
    }
    if (st == PFW_OK)
        st = build(&b, trace, filter, err);
    if (b.tree && pfw_holds_result(trace, st))
        st = write_targets(&b, trace, st, err);
    for (size_t i = 0; i < count; i++)
        free_target(&b.targets[i]);
    pfw_tree_free(b.tree);
    free(b.targets);
    return st;
}
