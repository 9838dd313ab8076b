/* chains.c - pfw chains: sequences of events that match a pattern. */
#include <pfw/chains.h>
#include <string.h>

#include "filter.h"
#include "input.h"
#include "output.h"
#include "value.h"

typedef struct {
    cli_input input;
    cli_filter filter;
    const char *pattern, *name, *scope, *output, *format, *chain_pid;
    bool no_exclusive_wildcard, summary;
} chains_args;

#define FIELD(member) offsetof(chains_args, member)

static const char *const scopes[] = {"thread", "process", "all", NULL}; /* as in pfw_chain_scope */
static const char *const formats[] = {"ndjson", "json", "csv", "table", "chrome", NULL};

static const cli_flag flags[] = {
    {.name = "pattern",
     .letter = 'p',
     .value = "PATTERN",
     .type = CLI_TEXT,
     .offset = FIELD(pattern),
     .help = "terms such as open+ (begins), close- (ends) and mark! (any other event), with * for "
             "anything between"},
    {.name = "name",
     .value = "NAME",
     .type = CLI_TEXT,
     .offset = FIELD(name),
     .fallback = "chain",
     .help = "what to call the chains"},
    {.name = "scope",
     .value = "SCOPE",
     .type = CLI_TEXT,
     .offset = FIELD(scope),
     .choices = scopes,
     .fallback = "thread",
     .help = "whose events form one sequence"},
    {.name = "no-exclusive-wildcard",
     .type = CLI_SWITCH,
     .offset = FIELD(no_exclusive_wildcard),
     .help = "a * may also pass the begins that come open before it, and the ends that are needed "
             "after it"},
    {0},
};

static const cli_flag output_flags[] = {
    {.name = "summary",
     .type = CLI_SWITCH,
     .offset = FIELD(summary),
     .help = "print the count, duration percentiles and the slowest chains"},
    {.name = "format",
     .value = "FORMAT",
     .type = CLI_TEXT,
     .offset = FIELD(format),
     .choices = formats,
     .help = "chrome is the whole trace with the chains added (default: ndjson)"},
    {.name = "json",
     .type = CLI_TEXT,
     .offset = FIELD(format),
     .implies = "json",
     .help = "the same as --format json"},
    {.name = "chain-pid",
     .value = "PID",
     .type = CLI_TEXT,
     .offset = FIELD(chain_pid),
     .help = "the process under which chrome has the chains (default: 9999999)"},
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .type = CLI_TEXT,
     .offset = FIELD(output),
     .completes = CLI_FILES,
     .help = "write here, gzipped if the name ends in .gz"},
    {0},
};

static int find_chains(const cli_call *call, chains_args *args)
{
    static const cli_flag pid_flag = {.name = "chain-pid", .type = CLI_NUMBER, .max = INT64_MAX};
    pfw_output output = cli_output(args->output, args->format, args->input.force);
    if (!args->pattern)
        return cli_usage_error(call, "--pattern is needed, as in --pattern 'open+*close-'");
    if (args->chain_pid && output.format != PFW_FORMAT_CHROME)
        return cli_usage_error(call, "--chain-pid needs --format chrome");
    uint64_t pid = 9999999; /* above any that Linux gives */
    int code = args->chain_pid ? cli_value_store(call, &pid_flag, args->chain_pid, &pid) : CLI_DONE;
    if (code == CLI_DONE)
        code = cli_input_open(call, &args->input, NULL);
    if (code != CLI_DONE)
        return code;
    pfw_chains_options options = PFW_INIT(pfw_chains_options);
    options.pattern = args->pattern;
    options.name = args->name;
    options.no_exclusive_wildcard = args->no_exclusive_wildcard;
    options.summary = args->summary;
    options.chain_pid = (int64_t)pid;
    while (strcmp(scopes[options.scope], args->scope) != 0)
        options.scope++;
    pfw_error err;
    pfw_status status =
        pfw_chains(args->input.trace, &args->filter.parts, &options, &output, NULL, &err);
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
    {.title = "Matching", .flags = flags},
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
