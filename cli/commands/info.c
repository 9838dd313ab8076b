/* info.c - pfw info: sizes, events, processes, time span and the state of the index. */
#include <string.h>

#include "input.h"
#include "output.h"

typedef struct {
    cli_input input;
    pfw_info_options options;
    const char *report, *output, *format;
    bool verbose;
} info_args;

#define FIELD(member) offsetof(info_args, member)

static const char *const reports[] = {"summary", "detailed", NULL};

static const pfw_option flags[] = {
    {.name = "query",
     .value = "REPORT",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(report),
     .choices = reports,
     .fallback = "summary",
     .help = "the totals alone, or each file too"},
    {.name = "verbose",
     .letter = 'v',
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(verbose),
     .help = "the same as --query detailed"},
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(output),
     .names = PFW_NAMES_FILE,
     .help = "write here, gzipped if the name ends in .gz"},
    {.name = "json",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(format),
     .implies = "json",
     .help = "write the report as JSON"},
    {0},
};

static int run(const cli_call *call, void *untyped)
{
    info_args *args = untyped;
    if (args->options.rebuild && (args->input.no_index || args->input.no_auto_index))
        return cli_usage_error(call, "--force-rebuild conflicts with %s",
                               args->input.no_index ? "--no-index" : "--no-auto-index");
    int code = cli_input_open(call, &args->input, NULL);
    if (code != CLI_DONE)
        return code;

    args->options.struct_size = sizeof args->options;
    args->options.detailed |= args->verbose || strcmp(args->report, "detailed") == 0;
    pfw_output output = cli_report_output(args->output, args->format, args->input.force);
    pfw_error err;
    pfw_status status = pfw_info(args->input.trace, &args->options, &output, &err);
    cli_input_close(&args->input);
    return cli_exit_code(status, &err);
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(FIELD(input), cli_thread_flags),
    {.title = "Report", .flags = pfw_options_of_info, .offset = FIELD(options)},
    {.flags = flags},
    {.flags = cli_long_force_flags, .offset = FIELD(input)},
    CLI_UPSTREAM_GROUP(FIELD(input)),
    {0},
};

static const cli_example examples[] = {
    {"A run at a glance", "pfw info traces"},
    {"Each file, for a script", "pfw info traces -v --json"},
    {"See the state of the index without changing it", "pfw info traces --no-auto-index"},
    {0},
};

static const cli_example upstream_examples[] = {
    {"The totals", "dftracer_info -d traces"},
    {"One file", "dftracer_info --files traces/trace-0-of-4.pfw.gz --query detailed"},
    {0},
};

const cli_command cli_info = {
    .name = "info",
    .operands = "[OPTION]... PATH...",
    .summary = "describe traces and their index",
    .description = "Reports the sizes, lines, events, processes, hosts and time span of the "
                   "traces, and how many of them the index holds.",
    .groups = groups,
    .examples = examples,
    .upstream = {.name = "dftracer_info",
                 .differences = "It is the same under this name.",
                 .examples = upstream_examples},
    .args_size = sizeof(info_args),
    .run = run,
};
