/* call_tree.c - pfw call-tree: which calls lie inside which. */
#include <pfw/call_tree.h>
#include <string.h>

#include "commands/call_tree.h"

#define FIELD(member) offsetof(call_tree_args, member)

static const pfw_option input_flags[] = {
    {.name = "pattern",
     .value = "GLOB",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(input.pattern),
     .help = "in a directory, read only the traces whose names match, as in '*.pfw.gz'"},
    {0},
};

static const pfw_option flags[] = {
    {.name = "gzip",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(gzip),
     .help = "gzip the output file, and add .gz to its name"},
    {.name = "stats-only",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(stats_only),
     .help = "the same as --format stats"},
    {.name = "json",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(json),
     .help = "write the merged tree or the statistics as JSON"},
    {0},
};

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) &&
           strcmp(text + strlen(text) - strlen(ending), ending) == 0;
}

static bool names_a_file(const char *output)
{
    return output && strcmp(output, "-") != 0;
}

bool cli_tree_has_format(const cli_call *call, const call_tree_args *args)
{
    return call->given[CLI_AT(options.tree.layout)] || args->stats_only;
}

pfw_tree_layout cli_tree_layout(const cli_call *call, const call_tree_args *args,
                                pfw_tree_layout fallback)
{
    static const char *const endings[] = {
        [PFW_TREE_FOLDED] = ".folded", [PFW_TREE_TEXT] = ".txt", [PFW_TREE_BINARY] = ".calltree",
        [PFW_TREE_ARROW] = ".arrow",   [PFW_TREE_CSV] = ".csv",  [PFW_TREE_NDJSON] = ".ndjson"};
    if (cli_tree_has_format(call, args))
        return args->stats_only ? PFW_TREE_STATISTICS : args->common.options.tree.layout;
    if (cli_has_ending(args->common.output, ".arrows"))
        return PFW_TREE_ARROW;
    for (pfw_tree_layout i = 0; i <= PFW_TREE_NDJSON; i++)
        if (endings[i] && cli_has_ending(args->common.output, endings[i]))
            return i;
    return fallback;
}

int cli_tree_check(const cli_call *call, call_tree_args *args, pfw_tree_layout layout)
{
    const char *output = args->common.output;
    if (args->json && layout > PFW_TREE_STATISTICS && layout != PFW_TREE_CHROME)
        return cli_usage_error(call, "--json goes only with the formats merged, stats and chrome");
    if (args->stats_only && call->given[CLI_AT(options.tree.layout)] &&
        args->common.options.tree.layout != layout)
        return cli_usage_error(call, "--stats-only conflicts with --format");
    if (args->gzip && !names_a_file(output))
        return cli_usage_error(call, "--gzip needs --output");
    return cli_path_ending(output ? output : "-", args->gzip ? ".gz" : "", &args->path);
}

void cli_tree_add_output(call_tree_args *args, pfw_tree_layout layout, const char *path,
                         uint32_t max_depth)
{
    size_t i = args->output_count++;
    args->options[i] = args->common.options.tree;
    args->options[i].struct_size = sizeof args->options[i];
    args->options[i].layout = layout;
    args->options[i].max_depth = max_depth;
    args->outputs[i] =
        cli_output(path, args->json && layout <= PFW_TREE_STATISTICS ? "json" : "table",
                   args->common.input.force);
}

static int rewrite_saved(const cli_call *call, call_tree_args *args)
{
    cli_input *input = &args->common.input;
    const char *path = *input->paths.items;
    if (cli_team)
        return cli_usage_error(call, "a saved tree is read by one process; run 'pfw call-tree'");
    if (input->paths.count > 1 || cli_filter_given(&args->common.filter) || input->pattern)
        return cli_usage_error(
            call, "a saved tree is read alone and whole: it takes no other input and no filter");
    for (size_t i = 0; i < args->output_count; i++)
        if (cli_is_same_file(args->outputs[i].path, path))
            return cli_usage_error(call, "%s is both the input and the output",
                                   args->outputs[i].path);
    (void)cli_input_begin(input);
    pfw_error err;
    pfw_tree *tree;
    pfw_status status = pfw_tree_load(path, &tree, &err);
    if (*pfw_tree_losses(tree))
        cli_warning("%s was made from damaged traces (%s)", path, pfw_tree_losses(tree));
    for (size_t i = 0; status == PFW_OK && i < args->output_count; i++)
        status = pfw_tree_write(tree, &args->options[i], &args->outputs[i], &err);
    pfw_tree_free(tree);
    return cli_exit_code(status, &err);
}

int cli_tree_write(const cli_call *call, call_tree_args *args)
{
    cli_input *input = &args->common.input;
    pfw_tree_target targets[PFW_MOST_OUTPUTS];
    for (size_t i = 0; i < args->output_count; i++) {
        if (i > 0 && cli_is_same_file(args->outputs[i].path, args->outputs[0].path))
            return cli_usage_error(call, "%s is named for two outputs", args->outputs[i].path);
        targets[i] = (pfw_tree_target){&args->options[i], &args->outputs[i]};
    }
    for (size_t i = 0; i < input->paths.count; i++) {
        const char *path = input->paths.items[i];
        if (pfw_tree_is_saved(path) || ends_with(path, ".calltree") || ends_with(path, ".arrow"))
            return rewrite_saved(call, args);
    }
    int code = cli_input_open(call, input);
    if (code != CLI_DONE)
        return code;
    pfw_error err;
    return cli_exit_code(
        pfw_call_tree(input->trace, &args->common.filter.parts, targets, args->output_count, &err),
        &err);
}

static int run(const cli_call *call, void *untyped)
{
    call_tree_args *args = untyped;
    bool saves = names_a_file(args->common.output) && !args->json;
    pfw_tree_layout layout = cli_tree_layout(call, args, saves ? PFW_TREE_CHROME : PFW_TREE_MERGED);
    int code = cli_tree_check(call, args, layout);
    if (code != CLI_DONE)
        return code;
    cli_tree_add_output(args, layout, args->path.text, args->common.options.tree.max_depth);
    return cli_tree_write(call, args);
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(cli_thread_flags),
    {.flags = input_flags},
    CLI_INPUT(cli_budget_flags),
    CLI_FILTERS(cli_filter_flags),
    CLI_OPTIONS("Output", pfw_options_of_call_tree),
    {.flags = cli_output_flags},
    {.flags = flags},
    CLI_INPUT(cli_force_flags),
    {0},
};

static const cli_example examples[] = {
    {"Which calls take the time, and under what?", "pfw call-tree traces --max-depth 4"},
    {"Input for a flame graph", "pfw call-tree traces -o run.folded"},
    {"Save the tree of the slow calls", "pfw call-tree traces --min-duration 1ms -o slow.calltree"},
    {"Look at it later", "pfw call-tree slow.calltree --stats-only"},
    {0},
};

const cli_command cli_call_tree = {
    .name = "call-tree",
    .operands = "[OPTION]... PATH...",
    .summary = "show which calls lie inside which",
    .description =
        "Nests each thread's X events and B/E pairs by time. It prints the tree merged by "
        "call path, heaviest first, with total and self time, calls and bytes. Other "
        "formats have every node. PATH may also be a tree that was saved as binary or arrow.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(call_tree_args),
    .run = run,
};
