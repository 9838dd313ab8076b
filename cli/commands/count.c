/* count.c - pfw count: counts events, in all or per group. */
#include <inttypes.h>

#include "args.h"

static pfw_status print_total(const cli_args *args, pfw_format format, pfw_error *err)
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

static int run(const cli_call *call, void *untyped)
{
    cli_args *args = untyped;
    pfw_output output = cli_args_output(args);
    const pfw_count_options *o = &args->options.count;
    if (o->by || o->table.having || o->table.columns || o->table.sort || o->table.limit)
        return cli_run_operation(call, args);
    if (output.path || output.format == PFW_FORMAT_ARROW)
        return cli_usage_error(call, "%s needs --by; to save a single count, use '> FILE'",
                               output.path ? "--output" : "Arrow");
    pfw_error err;
    int code = cli_input_open(call, &args->input);
    return code == CLI_DONE
               ? cli_exit_code(print_total(args, (pfw_format)output.format, &err), &err)
               : code;
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(cli_thread_flags),
    CLI_FILTERS(cli_filter_flags),
    CLI_OPTIONS("Groups", pfw_options_of_count),
    CLI_OUTPUT_GROUPS(cli_report_flags),
    {0},
};

static const cli_example examples[] = {
    {"Every event", "pfw count traces"},
    {"Slow POSIX calls", "pfw count traces -q 'cat == \"POSIX\" and dur > 1ms'"},
    {"What is in a trace?", "pfw count traces --by cat,name"},
    {"I/O calls per rank, as CSV", "pfw count traces --preset io --by rank,io_kind --format csv"},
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
    .run = run,
};
