/* defaults.c - where the programs of dftracer-utils behave otherwise than our commands. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "commands/call_tree.h"
#include "upstream/upstream.h"

void *upstream_field(const cli_call *call, cli_args *args, const char *flag)
{
    cli_walk at = {.call = call};
    while (cli_walk_next(&at) && !(at.flag->name && strcmp(at.flag->name, flag) == 0))
        ;
    return (char *)args + at.group->offset + at.flag->offset;
}

int upstream_view(const cli_call *call, cli_args *args)
{
    if (args->of_alias.groups || args->of_alias.reducers)
        return upstream_view_grouped(call, args);
    if (!cli_filter_given(&args->filter))
        return cli_usage_error(call, "no filter given: use --query, --preset, --recipe, "
                                     "--time-range or a duration, or 'pfw view' for every event");
    return call->command->run(call, args);
}

int upstream_stats(const cli_call *call, cli_args *args)
{
    pfw_stats_options *options = &args->options.stats;
    options->counts_only = true;
    options->sort = options->sort ? options->sort : "count";
    return call->command->run(call, args);
}

int upstream_aggregate(const cli_call *call, cli_args *args)
{
    static cli_path path;
    args->output = args->output ? args->output : "aggregated_output.json";
    pfw_output output = cli_output(args->output, args->format, false);
    bool is_rows = args->format && strcmp(args->format, "rows") == 0;
    if (output.path && output.format == PFW_FORMAT_ARROW && !is_rows) {
        int code = cli_path_ending(args->output, ".arrows", &path);
        if (code != CLI_DONE)
            return code;
        args->output = path.text;
    }
    return call->command->run(call, args);
}

static bool is_directory_without_traces(pfw_list paths)
{
    struct stat info;
    if (paths.count != 1 || stat(*paths.items, &info) != 0 || !S_ISDIR(info.st_mode))
        return false;
    pfw_trace *trace;
    pfw_options options = PFW_INIT(pfw_options);
    options.with_copies = true;
    pfw_status status = pfw_trace_open(paths.items, 1, &options, &trace, NULL);
    pfw_trace_close(trace);
    return status == PFW_ENOTFOUND;
}

int upstream_pgzip(const cli_call *call, cli_args *args)
{
    const char **sources = upstream_field(call, args, "remove");
    pfw_list paths = cli_input_paths(call, &args->input);
    if (!*sources && !args->writing.verify_only)
        *sources = "remove";
    if (!is_directory_without_traces(paths))
        return call->command->run(call, args);
    cli_result_note(call, "No .pfw files found in", *paths.items);
    return CLI_DONE;
}

/* The first input's own name, without its endings, in the working directory. */
static void name_after(const char *input, cli_path *name)
{
    char resolved[PATH_MAX];
    struct stat info;
    const char *base = realpath(input, resolved) ? strrchr(resolved, '/') + 1 : "";
    bool is_file = *base && stat(resolved, &info) == 0 && !S_ISDIR(info.st_mode);
    int size = (int)strlen(base) -
               (is_file && strlen(base) > 3 && strcmp(base + strlen(base) - 3, ".gz") == 0 ? 3 : 0);
    const char *dot = is_file ? memrchr(base, '.', (size_t)size) : NULL;
    size = dot ? (int)(dot - base) : size;
    snprintf(name->text, sizeof name->text, "%.*s%s.pfw", size, base, size ? "" : "call_tree");
}

int upstream_call_tree(const cli_call *call, cli_args *common)
{
    static cli_path named;
    call_tree_args *args = (call_tree_args *)common;
    const char *text = common->of_alias.text;
    bool no_save = common->of_alias.switches[NO_SAVE], analyze = common->of_alias.switches[ANALYZE];
    uint32_t depth = common->options.tree.max_depth;
    pfw_tree_layout layout = cli_tree_layout(call, args, PFW_TREE_CHROME);
    if (no_save && common->output)
        return cli_usage_error(call, "--no-save conflicts with an output file");
    if (!common->output && !cli_tree_has_format(call, args) && common->input.paths.count) {
        name_after(*common->input.paths.items, &named);
        common->output = named.text;
    }
    int code = cli_tree_check(call, args, layout);
    if (code != CLI_DONE)
        return code;
    /* With --text, the depth is that of what is meant for reading. */
    bool is_whole = text && (layout == PFW_TREE_STATISTICS || layout >= PFW_TREE_CHROME);
    if (!no_save || layout != PFW_TREE_CHROME)
        cli_tree_add_output(args, layout, args->path.text, is_whole ? 0 : depth);
    else if (!text && (!analyze || depth))
        cli_tree_add_output(args, PFW_TREE_MERGED, NULL, depth);
    if (text)
        cli_tree_add_output(args, PFW_TREE_TEXT, text, depth);
    if (analyze && layout != PFW_TREE_STATISTICS)
        cli_tree_add_output(args, PFW_TREE_STATISTICS, NULL, 0);
    return cli_tree_write(call, args);
}
