/* validate.c - pfw validate: says what is wrong with each trace. */
#include "input.h"
#include "output.h"

typedef struct {
    cli_input input;
    const char *output, *format;
} validate_args;

#define FIELD(member) offsetof(validate_args, member)

static const pfw_option flags[] = {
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
    validate_args *args = untyped;
    int code = cli_input_open(call, &args->input, NULL);
    if (code != CLI_DONE)
        return code;

    pfw_output output = cli_report_output(args->output, args->format, args->input.force);
    uint64_t damaged_files = 0;
    pfw_error err;
    pfw_status status = pfw_validate(args->input.trace, &output, &damaged_files, &err);
    cli_input_close(&args->input);
    if (status == PFW_OK && damaged_files > 0)
        return CLI_FAILED;
    return cli_exit_code(status, &err);
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(FIELD(input), cli_thread_flags),
    {.title = "Output", .flags = flags},
    {.flags = cli_force_flags, .offset = FIELD(input)},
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
    .args_size = sizeof(validate_args),
    .run = run,
};
