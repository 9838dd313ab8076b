/* chains.c - pfw chains: sequences of events that match a pattern. */
#include <pfw/chains.h>

#include "filter.h"
#include "input.h"
#include "output.h"

typedef struct {
    cli_input input;
    cli_filter filter;
    pfw_chains_options options;
    const char *output, *format;
} chains_args;

#define FIELD(member) offsetof(chains_args, member)

static const char *const formats[] = {"ndjson", "json", "csv", "table", "chrome", NULL};

static const pfw_option output_flags[] = {
    {.name = "format",
     .value = "FORMAT",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(format),
     .choices = formats,
     .help = "chrome is the whole trace with the chains added (default: ndjson)"},
    {.name = "json",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(format),
     .implies = "json",
     .help = "the same as --format json"},
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(output),
     .names = PFW_NAMES_FILE,
     .help = "write here, gzipped if the name ends in .gz"},
    {0},
};

static int find_chains(const cli_call *call, chains_args *args)
{
    pfw_output output = cli_output(args->output, args->format, args->input.force);
    if (!args->options.pattern)
        return cli_usage_error(call, "--pattern is needed, as in --pattern 'open+*close-'");
    if (call->given[FIELD(options.chain_pid)] && output.format != PFW_FORMAT_CHROME)
        return cli_usage_error(call, "--chain-pid needs --format chrome");
    int code = cli_input_open(call, &args->input, NULL);
    if (code != CLI_DONE)
        return code;
    args->options.struct_size = sizeof args->options;
    pfw_error err;
    pfw_status status =
        pfw_chains(args->input.trace, &args->filter.parts, &args->options, &output, NULL, &err);
    cli_input_close(&args->input);
    return cli_exit_code(status, &err);
}

static int run(const cli_call *call, void *untyped)
{
    chains_args *args = untyped;
    int code = cli_filter_prepare(call, &args->filter);
    if (code == CLI_DONE)
        code = find_chains(call, args);
    cli_filter_release(&args->filter);
    return code;
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(FIELD(input), cli_thread_flags),
    {.flags = cli_budget_flags, .offset = FIELD(input)},
    {.title = "Filters", .flags = cli_filter_flags, .offset = FIELD(filter)},
    {.title = "Chains", .flags = pfw_options_of_chains, .offset = FIELD(options)},
    {.title = "Output", .flags = output_flags},
    {.flags = cli_force_flags, .offset = FIELD(input)},
    {0},
};

static const cli_example examples[] = {
    {"How long are files open?",
     "pfw chains traces -q 'cat == \"POSIX\"' --pattern 'open64+*close-' --summary"},
    {"The same chains beside the trace, for Perfetto",
     "pfw chains traces -p 'open64+*close-' --format chrome -o chains.json.gz"},
    {0},
};

const cli_command cli_chains = {
    .name = "chains",
    .operands = "[OPTION]... PATH... --pattern PATTERN",
    .summary = "find and time sequences of events",
    .description =
        "Turns each span that passes the filters into a begin and an end, in the order of "
        "time and nesting, and prints each chain that the pattern matches: its start, "
        "duration, events and bytes.\nTerms in a row match consecutive events, and * as few "
        "as will do. Chains do not overlap. Quote a name that has other characters than "
        "letters, digits, _, . and :, as in '\"my-span\"+'.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(chains_args),
    .run = run,
};
