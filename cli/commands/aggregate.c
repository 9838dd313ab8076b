/* aggregate.c - pfw aggregate: one row for each key. */
#include <inttypes.h>
#include <pfw/analysis.h>
#include <stdio.h>
#include <string.h>

#include "args.h"

typedef struct {
    cli_args common;
    bool compress, with_percentiles, no_default_args;
} aggregate_args;

#define FIELD(member) offsetof(aggregate_args, member)

static const char *const formats[] = {"json", "table", "csv", "ndjson", "rows", "arrow", NULL};

static const pfw_option metric_flags[] = {
    {.name = "no-default-args",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(no_default_args),
     .help = "sum only duration, size and --metric-fields"},
    {.name = "compute-percentiles",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(with_percentiles),
     .help = "add the percentiles 0.25,0.5,0.75,0.9 of every metric"},
    {0},
};

static const pfw_option output_flags[] = {
    CLI_FORMAT_FLAG(formats, "json is trace events, and rows is a JSON array (default: by a name "
                             "*.csv, *.ndjson or *.arrow, else json, but a table on standard "
                             "output for --by, --having, --columns, --sort or --limit)"),
    CLI_JSON_FLAG("rows"),
    {.name = "compress",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(compress),
     .help = "gzip the output file, and add .gz to its name"},
    {.name = "force",
     .letter = 'f',
     .type = PFW_OPTION_SWITCH,
     .offset = CLI_AT(input.force),
     .help = "rebuild the index even where it is fresh, and let the output replace a trace"},
    {0},
};

static pfw_format format_of(const aggregate_args *args, const char *path)
{
    if (args->common.format && strcmp(args->common.format, "rows") == 0)
        return PFW_FORMAT_JSON;
    pfw_output named = cli_output(path, args->common.format, false);
    if (named.format != PFW_FORMAT_DEFAULT && named.format != PFW_FORMAT_JSON)
        return (pfw_format)named.format;
    const pfw_aggregate_options *o = &args->common.options.aggregate;
    bool wants_rows = o->by || o->having || o->columns || o->sort || o->limit;
    bool for_people = !args->common.format && !named.path && wants_rows && !o->event_format;
    return for_people ? PFW_FORMAT_TABLE : PFW_FORMAT_TRACE;
}

static int choose_output(const cli_call *call, const aggregate_args *args, cli_path *path,
                         pfw_output *output)
{
    const char *given = args->common.output;
    pfw_format format = format_of(args, given);
    *output = cli_output(given, NULL, args->common.input.force);
    output->format = format;
    if (args->compress && (!output->path || format == PFW_FORMAT_ARROW))
        return cli_usage_error(call, "--compress needs --output, and Arrow is compressed anyway");
    if (!output->path)
        return CLI_DONE;
    output->path = path->text;
    return cli_path_ending(given, args->compress ? ".gz" : "", path);
}

static int run(const cli_call *call, void *untyped)
{
    aggregate_args *args = untyped;
    pfw_aggregate_options *options = &args->common.options.aggregate;
    options->rebuild |= args->common.input.force;
    if (options->all_args && args->no_default_args)
        return cli_usage_error(call, "--default-args conflicts with --no-default-args");
    options->all_args |= !options->by && !args->no_default_args;
    if (args->with_percentiles && !options->percentiles)
        options->percentiles = "0.25,0.5,0.75,0.9";

    cli_path path;
    pfw_output output;
    int code = choose_output(call, args, &path, &output);
    if (code == CLI_DONE)
        code = cli_input_open(call, &args->common.input);
    if (code != CLI_DONE)
        return code;
    pfw_error err;
    uint64_t rows = 0;
    pfw_status status = pfw_aggregate(args->common.input.trace, &args->common.filter.parts, options,
                                      &output, &rows, &err);
    if (output.path && cli_input_has_result(&args->common.input, status)) {
        cli_result_line(call, "%s: %" PRIu64,
                        options->limit || options->having ? "Rows kept" : "Unique aggregation keys",
                        rows);
        cli_result_line(call, "Output file: %s", output.path);
        cli_result_end(call, PFW_OK);
    }
    return cli_exit_code(status, &err);
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(cli_long_thread_flags),
    CLI_FILTERS(cli_filter_flags),
    CLI_OPTIONS("Rows and metrics", pfw_options_of_aggregate),
    {.flags = metric_flags},
    {.title = "Output", .flags = cli_output_flags},
    {.flags = output_flags},
    {0},
};

static const cli_example examples[] = {
    {"Who read and wrote how many bytes?", "pfw aggregate traces --preset io --by rank"},
    {"Which five files take the most time?",
     "pfw aggregate traces --preset io --by fname --sort dur_total -n 5"},
    {"How long did each rank spend writing?",
     "pfw aggregate traces --by rank -q 'io_kind == \"write\"'"},
    {"Each call, second by second, with its tail",
     "pfw aggregate traces --by name,time_bucket -t 1s --percentiles 0.99 -o t.csv"},
    {"A small trace of counters in place of a large one",
     "pfw aggregate traces -o counters.json.gz"},
    {0},
};

const cli_command cli_aggregate = {
    .name = "aggregate",
    .operands = "[OPTION]... PATH...",
    .summary = "sum up events by key and time bucket",
    .description =
        "Writes one row for each key, in the order of the keys: the count, and the total, "
        "minimum, maximum, mean and deviation of duration, size and other metrics. An "
        "event belongs to the time bucket that holds its middle. Times are microseconds.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(aggregate_args),
    .run = run,
};
