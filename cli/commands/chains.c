/* chains.c - pfw chains: sequences of events that match a pattern. */
#include <pfw/chains.h>

#include "args.h"

static const char *const formats[] = {"ndjson", "json", "csv", "table", "chrome", NULL};

static const pfw_option output_flags[] = {
    CLI_FORMAT_FLAG(formats, "chrome is the whole trace with the chains added (default: ndjson)"),
    CLI_JSON_FLAG("json"),
    {0},
};

static int run(const cli_call *call, void *untyped)
{
    cli_args *args = untyped;
    pfw_output output = cli_output(args->output, args->format, args->input.force);
    if (!args->options.chains.pattern)
        return cli_usage_error(call, "--pattern is needed, as in --pattern 'open+*close-'");
    if (call->given[CLI_AT(options.chains.chain_pid)] && output.format != PFW_FORMAT_CHROME)
        return cli_usage_error(call, "--chain-pid needs --format chrome");
    int code = cli_input_open(call, &args->input);
    if (code != CLI_DONE)
        return code;
    pfw_error err;
    pfw_status status = pfw_chains(args->input.trace, &args->filter.parts, &args->options.chains,
                                   &output, NULL, &err);
    return cli_exit_code(status, &err);
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(cli_thread_flags), CLI_INPUT(cli_budget_flags),
    CLI_FILTERS(cli_filter_flags),        CLI_OPTIONS("Chains", pfw_options_of_chains),
    CLI_OUTPUT_GROUPS(output_flags),      {0},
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
    .run = run,
};
