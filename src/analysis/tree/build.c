/* build.c - pfw_tree_build, pfw_tree_write and pfw_call_tree. */
#include "analysis/tree/tree.h"
#include "base/options.h"

typedef struct {
    pfw_tree *tree;
    pfw_tree_write_options options;
    pfw_writer writer;
    pfw_call_paths paths;
    bool keeps_lanes;
} builder;

static bool merges(const builder *b)
{
    return b->options.layout == PFW_TREE_MERGED || b->options.layout == PFW_TREE_FOLDED;
}

static pfw_status take_thread(void *state, const pfw_thread *thread, pfw_error *err)
{
    builder *b = state;
    pfw_lane lane;
    pfw_status st = pfw_lane_from_spans(&lane, thread, err);
    if (st == PFW_OK && b->keeps_lanes)
        return pfw_tree_add_lane(b->tree, &lane, err);
    if (st == PFW_OK && lane.count &&
        !(pfw_figures_add_lane(&b->tree->figures, &lane) &&
          (!merges(b) || pfw_paths_add_lane(&b->paths, &lane))))
        st = pfw_fail_memory(err);
    pfw_lane_free(&lane);
    return st;
}

/* Opens the writer too, if it has an output. */
static pfw_status build(builder *b, pfw_trace *trace, const pfw_filter *filter, bool with_args,
                        pfw_error *err)
{
    if (!(b->tree = pfw_tree_new()))
        return pfw_fail_memory(err);
    pfw_span_consumer consumer = {.dictionary = &b->tree->dictionary,
                                  .needs = with_args ? PFW_NEED_FILE_NAMES : 0,
                                  .wants_bytes = b->keeps_lanes || merges(b),
                                  .annotate = with_args ? pfw_annotate_args : NULL,
                                  .take_thread = take_thread,
                                  .state = b};
    pfw_plan plan = {0};
    pfw_status st = pfw_prepare(trace, filter, b->writer.output.path, &plan, err);
    if (st == PFW_OK)
        st = pfw_writer_open(&b->writer, err);
    if (st == PFW_OK)
        st = pfw_scan_spans(trace, &plan, &consumer, err);
    pfw_plan_free(&plan);
    if (!pfw_scan_completed(st))
        return st;
    b->tree->figures.left_out = consumer.totals;
    pfw_report_spans(trace, &consumer.totals);
    PFW_TRY(pfw_tree_complete(b->tree, err));
    if (b->tree->figures.nodes == 0)
        pfw_say(trace, PFW_NOTE,
                "the tree is empty: no selected event is an X event or a B/E pair");
    return st;
}

pfw_status pfw_tree_build(pfw_trace *trace, const pfw_filter *filter, const pfw_tree_options *given,
                          pfw_tree **tree, pfw_error *err)
{
    pfw_tree_options options;
    if (!tree)
        return pfw_fail(err, PFW_EINVAL, "no place for the tree");
    *tree = NULL;
    PFW_TRY(pfw_options_read(&options, sizeof options, given, err));
    builder b = {.keeps_lanes = true};
    pfw_status st = build(&b, trace, filter, !options.no_args, err);
    if (pfw_scan_completed(st))
        *tree = b.tree;
    else
        pfw_tree_free(b.tree);
    return st;
}

static pfw_status set_up(builder *b, const pfw_tree_write_options *given, const pfw_output *output,
                         pfw_error *err)
{
    PFW_TRY(pfw_options_read(&b->options, sizeof b->options, given, err));
    uint32_t layout = b->options.layout;
    if (layout > PFW_TREE_ARROW)
        return pfw_fail(err, PFW_EINVAL, "unknown layout %u", layout);
    if (b->options.max_depth && (layout == PFW_TREE_STATISTICS || layout >= PFW_TREE_BINARY))
        return pfw_fail(
            err, PFW_EINVAL,
            "statistics and saved trees cover every level, so they take no maximum depth");
    b->paths.max_depth = b->options.max_depth;
    pfw_format formats[] = {PFW_FORMAT_TABLE, layout <= PFW_TREE_STATISTICS ? PFW_FORMAT_JSON : 0,
                            0};
    PFW_TRY(pfw_writer_init(&b->writer, output, formats, err));
    const char *path = b->writer.output.path;
    if (layout >= PFW_TREE_BINARY && path && pfw_text_ends_nocase(pfw_text_of(path), ".gz"))
        return pfw_fail(err, PFW_EINVAL,
                        "a saved tree is not gzipped; the Arrow format is compressed");
    return PFW_OK;
}

static void write_tree(builder *b, const pfw_tree *tree, const pfw_stop *stop)
{
    switch ((pfw_tree_layout)b->options.layout) {
    case PFW_TREE_MERGED:
    case PFW_TREE_FOLDED:
        pfw_write_call_paths(&b->paths, &tree->dictionary, b->options.layout == PFW_TREE_FOLDED,
                             &b->writer);
        break;
    case PFW_TREE_STATISTICS:
        pfw_write_tree_figures(&tree->figures, &b->writer);
        break;
    case PFW_TREE_TEXT:
        pfw_write_tree_text(tree, b->options.max_depth, &b->writer, stop);
        break;
    case PFW_TREE_CHROME:
        pfw_write_tree_chrome(tree, b->options.max_depth, &b->writer, stop);
        break;
    case PFW_TREE_BINARY:
        pfw_write_tree_binary(tree, &b->writer, stop);
        break;
    case PFW_TREE_ARROW:
        pfw_write_tree_arrow(tree, &b->writer, stop);
        break;
    }
}

pfw_status pfw_tree_write(const pfw_tree *tree, const pfw_tree_write_options *options,
                          const pfw_output *output, pfw_error *err)
{
    builder b = {0};
    pfw_status st =
        tree ? set_up(&b, options, output, err) : pfw_fail(err, PFW_EINVAL, "no tree given");
    for (size_t i = 0; st == PFW_OK && merges(&b) && i < pfw_lane_count(tree); i++)
        st = pfw_paths_add_lane(&b.paths, pfw_lane_at(tree, i)) ? PFW_OK : pfw_fail_memory(err);
    if (st == PFW_OK && (st = pfw_writer_open(&b.writer, err)) == PFW_OK) {
        write_tree(&b, tree, NULL);
        st = pfw_writer_commit(&b.writer, st, err);
    }
    pfw_call_paths_free(&b.paths);
    pfw_writer_close(&b.writer);
    return st;
}

pfw_status pfw_call_tree(pfw_trace *trace, const pfw_filter *filter,
                         const pfw_tree_write_options *options, const pfw_output *output,
                         pfw_error *err)
{
    builder b = {0};
    pfw_status st = set_up(&b, options, output, err);
    b.keeps_lanes = b.options.layout >= PFW_TREE_TEXT;
    if (st == PFW_OK)
        st = build(&b, trace, filter, b.options.layout >= PFW_TREE_CHROME, err);
    if (b.tree && pfw_scan_completed(st)) {
        write_tree(&b, b.tree, &trace->stop);
        st = pfw_writer_commit(&b.writer, st, err);
    }
    pfw_tree_free(b.tree);
    pfw_call_paths_free(&b.paths);
    pfw_writer_close(&b.writer);
    return st;
}
