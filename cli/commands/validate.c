/* validate.c - pfw validate: says what is wrong with each trace. */
#include "args.h"

static int run(const cli_call *call, void *untyped)
{
    cli_args *args = untyped;
    int code = cli_input_open(call, &args->input);
    if (code != CLI_DONE)
        return code;

    pfw_output output = cli_args_output(args);
    uint64_t damaged_files = 0;
    pfw_error err;
    pfw_status status = pfw_validate_files(args->input.trace, &args->options.validate, &output,
                                           &damaged_files, &err);
    if (status == PFW_OK && damaged_files > 0)
        return CLI_FAILED;
    return cli_exit_code(status, &err);
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(cli_thread_flags),
    CLI_OPTIONS("Table", pfw_options_of_validate),
    CLI_OUTPUT_GROUPS(cli_report_flags),
    {0},
};

static const cli_example examples[] = {
    {"Check a run", "pfw validate traces"},
    {"Check one file, for a script", "pfw validate traces/trace-0-of-4.pfw.gz --json"},
    {0},
};

const cli_command cli_validate = {
    .name = "validate",
    .operands = "[OPTION]... PATH...",
    .summary = "say what is wrong with each trace",
    .description =
        "Reports on each file: its dialect and events, repaired and lost lines with their "
        "positions, truncation, a missing end record, undefined or colliding hashes, implausible "
        "times, and whether arguments were recorded.\n"
        "Exits with 1 if any file lost something or is no trace.",
    .groups = groups,
    .examples = examples,
    .run = run,
};
