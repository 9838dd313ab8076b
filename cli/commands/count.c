/* count.c - pfw count: counts events, in all or per group. */
#include <inttypes.h>

#include "filter.h"
#include "input.h"
#include "output.h"

typedef struct {
    cli_input input;
    cli_filter filter;
    pfw_count_options options;
    const char *output, *format;
} count_args;

#define FIELD(member) offsetof(count_args, member)

static const char *const formats[] = {"table", "csv", "ndjson", "json", NULL};

static const pfw_option flags[] = {
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(output),
     .names = PFW_NAMES_FILE,
     .help = "write the table of --by here, gzipped if the name ends in .gz"},
    {.name = "format",
     .value = "FORMAT",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(format),
     .choices = formats,
     .help = "how to write counts; a table unless the output is named *.csv, *.json or *.ndjson"},
    {.name = "json",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(format),
     .implies = "json",
     .help = "the same as --format json"},
    {0},
};

static pfw_status print_total(const count_args *args, pfw_format format, pfw_error *err)
{
    uint64_t total = 0;
    pfw_status status = pfw_count(args->input.trace, &args->filter.parts, &total, err);
    if (!cli_input_has_result(&args->input, status))
        return status;
    if (format == PFW_FORMAT_JSON || format == PFW_FORMAT_NDJSON)
        cli_print("{\"count\":%" PRIu64 "}\n", total);
    else
        cli_print("%s%" PRIu64 "\n", format == PFW_FORMAT_CSV ? "count\n" : "", total);
    return status;
}

static int count(const cli_call *call, count_args *args)
{
    pfw_output output = cli_report_output(args->output, args->format, args->input.force);
    if (output.path && !args->options.by)
        return cli_usage_error(call, "--output needs --by; to save a single count, use '> FILE'");
    int code = cli_input_open(call, &args->input, call->upstream ? "." : NULL);
    if (code != CLI_DONE)
        return code;

    pfw_error err;
    pfw_status status = args->options.by ? pfw_count_by(args->input.trace, &args->filter.parts,
                                                        args->options.by, &output, &err)
                                         : print_total(args, (pfw_format)output.format, &err);
    cli_input_close(&args->input);
    return cli_exit_code(status, &err);
}

static int run(const cli_call *call, void *untyped)
{
    count_args *args = untyped;
    int code = cli_filter_prepare(call, &args->filter);
    if (code == CLI_DONE)
        code = count(call, args);
    cli_filter_release(&args->filter);
    return code;
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(FIELD(input), cli_thread_flags),
    {.title = "Filters", .flags = cli_filter_flags, .offset = FIELD(filter)},
    {.title = "Output", .flags = pfw_options_of_count, .offset = FIELD(options)},
    {.flags = flags},
    {.flags = cli_force_flags, .offset = FIELD(input)},
    CLI_UPSTREAM_GROUP(FIELD(input)),
    {0},
};

static const cli_example examples[] = {
    {"Every event", "pfw count traces"},
    {"Slow POSIX calls", "pfw count traces -q 'cat == \"POSIX\" and dur > 1ms'"},
    {"What is in a trace?", "pfw count traces --by cat,name"},
    {"I/O calls per rank, as CSV", "pfw count traces --preset io --by rank,io_kind --format csv"},
    {0},
};

static const cli_example upstream_examples[] = {
    {"Every event", "dftracer_event_count -d traces"},
    {0},
};

const cli_command cli_count = {
    .name = "count",
    .operands = "[OPTION]... PATH...",
    .summary = "count events, in all or per group",
    .description = "Prints the number of events that pass every filter given, or with --by a table "
                   "of counts. Metadata records are not events, and an aggregate record is one. "
                   "'pfw help view' describes queries and fields.",
    .groups = groups,
    .examples = examples,
    .upstream = {.name = "dftracer_event_count",
                 .differences = "It reads the working directory if given no input.",
                 .examples = upstream_examples},
    .args_size = sizeof(count_args),
    .run = run,
};
