/* view.c - pfw view: prints the events that match. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "args.h"

typedef struct {
    cli_args common;
    const char *save_recipe;
} view_args;

#define FIELD(member) offsetof(view_args, member)

static const char *const formats[] = {"ndjson", "table", "csv", "chrome", "arrow", NULL};

static const pfw_option flags[] = {
    CLI_FORMAT_FLAG(formats,
                    "how to write events; ndjson unless the output is named *.csv or *.arrow"),
    CLI_JSON_FLAG("ndjson"),
    {.name = "save-recipe",
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(save_recipe),
     .names = PFW_NAMES_FILE,
     .help = "save the filter for --recipe; needs no input"},
    {0},
};

/* Whether path is a named input, or has a name that the search of a directory takes. */
static bool may_be_input(const cli_input *input, const char *path)
{
    for (size_t i = 0; i < input->paths.count; i++)
        if (cli_is_same_file(input->paths.items[i], path))
            return true;
    return fnmatch("*.pfw", path, FNM_CASEFOLD) == 0 ||
           fnmatch("*.pfw.gz", path, FNM_CASEFOLD) == 0;
}

/* The library guards the traces against --output, but sees recipes in a separate call. */
static int check_recipe_paths(const cli_call *call, const view_args *args)
{
    if (cli_is_same_file(args->common.output, args->save_recipe) ||
        cli_is_same_file(args->common.output, args->common.filter.parts.recipe))
        return cli_usage_error(call, "--output would overwrite the recipe %s", args->common.output);
    if (args->save_recipe && may_be_input(&args->common.input, args->save_recipe))
        return cli_usage_error(call,
                               "--save-recipe names a trace, %s; use a name such as "
                               "recipe.json",
                               args->save_recipe);
    return CLI_DONE;
}

static int save_recipe(const view_args *args)
{
    const pfw_view_options *options = &args->common.options.view;
    pfw_error err;
    pfw_status status = pfw_recipe_save(&args->common.filter.parts, (int)options->no_metadata,
                                        args->save_recipe, &err);
    if (status != PFW_OK)
        return cli_exit_code(status, &err);
    cli_summary("View recipe saved to: %s", args->save_recipe);
    if (options->fields || options->sort || options->limit || options->unordered ||
        options->stream || (args->common.format && strcmp(args->common.format, "ndjson") != 0))
        cli_note("a recipe holds the filter and --no-metadata, but no other output option");
    return CLI_DONE;
}

static int view(const cli_call *call, view_args *args)
{
    int code = cli_input_open(call, &args->common.input);
    if (code != CLI_DONE)
        return code;

    pfw_output output =
        cli_output(args->common.output, args->common.format, args->common.input.force);
    pfw_summary summary = PFW_INIT(pfw_summary);
    pfw_error err;
    pfw_status status = pfw_view(args->common.input.trace, &args->common.filter.parts,
                                 &args->common.options.view, &output, &summary, &err);
    if (cli_input_has_result(&args->common.input, status) && call->alias)
        call->alias->print_summary(call, &summary);
    else if (cli_input_has_result(&args->common.input, status))
        cli_print_view_summary(&summary);
    return cli_exit_code(status, &err);
}

static int run(const cli_call *call, void *untyped)
{
    view_args *args = untyped;
    bool only_saves =
        args->save_recipe && args->common.input.paths.count == 0 && !args->common.output;

    int code = check_recipe_paths(call, args);
    if (code == CLI_DONE && args->save_recipe)
        code = save_recipe(args);
    if (code == CLI_DONE && !only_saves)
        code = view(call, args);
    return code;
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(cli_thread_flags),
    CLI_FILTERS(cli_filter_flags),
    CLI_OPTIONS("Events", pfw_options_of_view),
    CLI_OUTPUT_GROUPS(flags),
    {0},
};

static const cli_example examples[] = {
    {"Slow writes, as one JSON record a line",
     "pfw view traces -q 'cat == \"POSIX\" and name == \"write\" and dur > 10ms'"},
    {"The ten slowest I/O calls, with file names",
     "pfw view traces --preset io --sort dur -n 10 --format table"},
    {"Reads of some files, for a spreadsheet",
     "pfw view traces -q 'fname like \"*.npz\"' --format csv --fields ts,dur,fname"},
    {"The first two seconds, for Perfetto",
     "pfw view traces --time-range 0,2s --format chrome -o start.json.gz"},
    {"Save a filter", "pfw view --preset io --min-duration 10ms --save-recipe slow-io.json"},
    {"Use it on standard input", "pfw view --recipe slow-io.json - < traces/trace-0-of-4.pfw.gz"},
    {0},
};

const cli_command cli_view = {
    .name = "view",
    .operands = "[OPTION]... PATH...",
    .summary = "print the events that match a filter",
    .description =
        "Prints the events that pass every filter given, in file order and then line order. A "
        "summary goes to standard error.\n"
        "A query compares fields with ==, !=, <, <=, >, >=, in [...] and like \"*.h5\", tests them "
        "with exists(FIELD), and combines those with and, or, not and parentheses. A field is any "
        "key of a record or of its args, or one of these: of a file, fname, path, dir, mount and "
        "scope; of a process, hostname, rank, command, ppid, process_name, thread_name and run; of "
        "time, te, t and t_end; of a call, bytes, io_kind, layer and activity. "
        "Numbers may have a unit, as in 10ms or 4KiB.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(view_args),
    .run = run,
};
