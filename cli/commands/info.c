/* info.c - pfw info: sizes, events, processes, time span and the state of the index. */
#include <string.h>

#include "args.h"

typedef struct {
    cli_args common;
    const char *report;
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
    {.name = "json",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(format),
     .implies = "json",
     .help = "write the report as JSON"},
    {0},
};

static int run(const cli_call *call, void *untyped)
{
    info_args *args = untyped;
    if (args->common.options.info.rebuild &&
        (args->common.input.no_index || args->common.input.no_auto_index))
        return cli_usage_error(call, "--force-rebuild conflicts with %s",
                               args->common.input.no_index ? "--no-index" : "--no-auto-index");
    args->common.options.info.detailed |= args->verbose || strcmp(args->report, "detailed") == 0;
    return cli_run_operation(call, &args->common);
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(cli_thread_flags),
    CLI_OPTIONS("Report", pfw_options_of_info),
    {.flags = flags},
    {.flags = cli_output_flags},
    CLI_INPUT(cli_long_force_flags),
    {0},
};

static const cli_example examples[] = {
    {"A run at a glance", "pfw info traces"},
    {"Each file, for a script", "pfw info traces -v --json"},
    {"See the state of the index without changing it", "pfw info traces --no-auto-index"},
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
    .args_size = sizeof(info_args),
    .run = run,
};
