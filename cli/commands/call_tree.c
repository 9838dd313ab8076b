/* call_tree.c - pfw call-tree: which calls lie inside which. */
#include <pfw/call_tree.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "filter.h"
#include "input.h"
#include "output.h"

typedef struct {
    cli_input input;
    cli_filter filter;
    pfw_tree_write_options options;
    const char *output, *text;
    bool stats_only, json, gzip, no_save, analyze;
    pfw_tree *saved; /* if the input is one */
} call_tree_args;

#define FIELD(member) offsetof(call_tree_args, member)

static const pfw_option input_flags[] = {
    {.name = "pattern",
     .value = "GLOB",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(input.pattern),
     .help = "in a directory, read only the traces whose names match, as in '*.pfw.gz'"},
    {0},
};

static const pfw_option flags[] = {
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(output),
     .names = PFW_NAMES_FILE,
     .help = "write here instead of to standard output"},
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

static const pfw_option upstream_flags[] = {
    {.name = "recursive",
     .letter = 'r',
     .type = PFW_OPTION_SWITCH,
     .hint = true,
     .help = "a hint; no effect on results, since subdirectories are always searched"},
    {.name = "no-save",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(no_save),
     .help = "write no Chrome JSON"},
    {.name = "text",
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(text),
     .names = PFW_NAMES_FILE,
     .help = "write the tree as text too"},
    {.name = "analyze",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(analyze),
     .help = "print the statistics too"},
    {.name = "verbose",
     .letter = 'v',
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(input.time_profiling),
     .help = "the same as --time-profiling"},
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

static bool has_format(const cli_call *call, const call_tree_args *args)
{
    return call->given[FIELD(options.layout)] || args->stats_only;
}

static pfw_tree_layout layout_of(const cli_call *call, const call_tree_args *args)
{
    static const char *const endings[] = {[PFW_TREE_FOLDED] = ".folded",
                                          [PFW_TREE_TEXT] = ".txt",
                                          [PFW_TREE_BINARY] = ".calltree",
                                          [PFW_TREE_ARROW] = ".arrow"};
    if (has_format(call, args))
        return args->stats_only ? PFW_TREE_STATISTICS : args->options.layout;
    if (cli_has_ending(args->output, ".arrows"))
        return PFW_TREE_ARROW;
    for (pfw_tree_layout i = 0; i <= PFW_TREE_ARROW; i++)
        if (endings[i] && cli_has_ending(args->output, endings[i]))
            return i;
    return call->upstream || (names_a_file(args->output) && !args->json) ? PFW_TREE_CHROME
                                                                         : PFW_TREE_MERGED;
}

/* The first input's own name, without its endings, in the working directory. */
static void name_after(const char *input, cli_path *name)
{
    char resolved[PATH_MAX];
    struct stat info;
    const char *base = realpath(input, resolved) ? strrchr(resolved, '/') + 1 : "";
    bool is_file = *base && stat(resolved, &info) == 0 && !S_ISDIR(info.st_mode);
    int size = (int)strlen(base) - (is_file && ends_with(base, ".gz") ? 3 : 0);
    const char *dot = is_file ? memrchr(base, '.', (size_t)size) : NULL;
    size = dot ? (int)(dot - base) : size;
    snprintf(name->text, sizeof name->text, "%.*s%s.pfw", size, base, size ? "" : "call_tree");
}

enum { MOST_OUTPUTS = 3 }; /* the main one, --text and --analyze */

typedef struct {
    pfw_tree_write_options options[MOST_OUTPUTS];
    pfw_output outputs[MOST_OUTPUTS];
    pfw_tree_target targets[MOST_OUTPUTS];
    size_t count;
} output_list;

static void add_output(output_list *list, const call_tree_args *args, pfw_tree_layout layout,
                       const char *path, uint32_t max_depth)
{
    size_t i = list->count++;
    list->options[i] = args->options;
    list->options[i].struct_size = sizeof args->options;
    list->options[i].layout = layout;
    list->options[i].max_depth = max_depth;
    list->outputs[i] = cli_output(
        path, args->json && layout <= PFW_TREE_STATISTICS ? "json" : "table", args->input.force);
    list->targets[i] = (pfw_tree_target){&list->options[i], &list->outputs[i]};
}

static int write_outputs(const cli_call *call, const call_tree_args *args, const output_list *list)
{
    const char *first = list->outputs[0].path;
    for (size_t i = 0; i < list->count; i++) {
        const char *path = list->outputs[i].path;
        if (path && args->saved && cli_is_same_file(path, *args->input.paths.items))
            return cli_usage_error(call, "%s is both the input and the output", path);
        if (path && first && i > 0 && cli_is_same_file(path, first))
            return cli_usage_error(call, "%s is named for two outputs", path);
    }
    pfw_error err;
    pfw_status status = PFW_OK;
    if (!args->saved)
        status =
            pfw_call_tree(args->input.trace, &args->filter.parts, list->targets, list->count, &err);
    for (size_t i = 0; args->saved && status == PFW_OK && i < list->count; i++)
        status = pfw_tree_write(args->saved, &list->options[i], &list->outputs[i], &err);
    return cli_exit_code(status, &err);
}

static int write_all(const cli_call *call, const call_tree_args *args)
{
    pfw_tree_layout layout = layout_of(call, args);
    cli_path named, path;
    const char *output = args->output;
    if (!output && call->upstream && !has_format(call, args)) {
        name_after(*args->input.paths.items, &named);
        output = named.text;
    }
    if (args->json && layout > PFW_TREE_STATISTICS && layout != PFW_TREE_CHROME)
        return cli_usage_error(call, "--json goes only with the formats merged, stats and chrome");
    if (args->stats_only && call->given[FIELD(options.layout)] && args->options.layout != layout)
        return cli_usage_error(call, "--stats-only conflicts with --format");
    if ((args->gzip && !names_a_file(output)) || (args->no_save && args->output))
        return cli_usage_error(call, args->gzip && !args->no_save
                                         ? "--gzip needs --output"
                                         : "--no-save conflicts with an output file");
    int code = cli_path_ending(output ? output : "-", args->gzip ? ".gz" : "", &path);
    if (code != CLI_DONE)
        return code;
    /* With --text, the depth is that of what is meant for reading. */
    bool is_whole = args->text && (layout == PFW_TREE_STATISTICS || layout >= PFW_TREE_CHROME);
    output_list list = {0};
    if (!args->no_save || layout != PFW_TREE_CHROME)
        add_output(&list, args, layout, path.text, is_whole ? 0 : args->options.max_depth);
    else if (!args->text && (!args->analyze || args->options.max_depth))
        add_output(&list, args, PFW_TREE_MERGED, NULL, args->options.max_depth);
    if (args->text)
        add_output(&list, args, PFW_TREE_TEXT, args->text, args->options.max_depth);
    if (args->analyze && layout != PFW_TREE_STATISTICS)
        add_output(&list, args, PFW_TREE_STATISTICS, NULL, 0);
    return write_outputs(call, args, &list);
}

static int open_input(const cli_call *call, call_tree_args *args)
{
    const pfw_list *paths = &args->input.paths;
    bool has_saved = false;
    for (size_t i = 0; i < paths->count; i++)
        has_saved |= pfw_tree_is_saved(paths->items[i]) ||
                     ends_with(paths->items[i], ".calltree") ||
                     ends_with(paths->items[i], ".arrow");
    if (!has_saved)
        return cli_input_open(call, &args->input, NULL);
    if (cli_team)
        return cli_usage_error(call, "a saved tree is read by one process; run 'pfw call-tree'");
    if (paths->count > 1 || cli_filter_given(&args->filter) || args->input.pattern)
        return cli_usage_error(
            call, "a saved tree is read alone and whole: it takes no other input and no filter");
    (void)cli_input_begin(&args->input);
    pfw_error err;
    pfw_status status = pfw_tree_load(*paths->items, &args->saved, &err);
    if (*pfw_tree_losses(args->saved))
        cli_warning("%s was made from damaged traces (%s)", *paths->items,
                    pfw_tree_losses(args->saved));
    return cli_exit_code(status, &err);
}

static int run(const cli_call *call, void *untyped)
{
    call_tree_args *args = untyped;
    int code = cli_filter_prepare(call, &args->filter);
    if (code == CLI_DONE && (code = open_input(call, args)) == CLI_DONE) {
        code = write_all(call, args);
        cli_input_close(&args->input);
    }
    pfw_tree_free(args->saved);
    cli_filter_release(&args->filter);
    return code;
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(FIELD(input), cli_thread_flags),
    {.flags = input_flags},
    {.flags = cli_budget_flags, .offset = FIELD(input)},
    {.title = "Filters", .flags = cli_filter_flags, .offset = FIELD(filter)},
    {.title = "Output", .flags = pfw_options_of_call_tree, .offset = FIELD(options)},
    {.flags = flags},
    {.flags = cli_force_flags, .offset = FIELD(input)},
    CLI_UPSTREAM_GROUP(FIELD(input)),
    {.flags = upstream_flags, .upstream_only = true},
    {0},
};

static const cli_example examples[] = {
    {"Which calls take the time, and under what?", "pfw call-tree traces --max-depth 4"},
    {"Input for a flame graph", "pfw call-tree traces -o run.folded"},
    {"Save the tree of the slow calls", "pfw call-tree traces --min-duration 1ms -o slow.calltree"},
    {"Look at it later", "pfw call-tree slow.calltree --stats-only"},
    {0},
};

static const cli_example upstream_examples[] = {
    {"Chrome JSON, as tree.json.gz", "dftracer_call_tree traces -o tree.json --gzip"},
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
    .upstream = {.name = "dftracer_call_tree",
                 .differences = "It writes Chrome JSON by default, to the first input's name with "
                                ".pfw in the working directory.",
                 .examples = upstream_examples},
    .args_size = sizeof(call_tree_args),
    .run = run,
};
