#include "args.h"

const pfw_option cli_output_flags[] = {
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(output),
     .names = PFW_NAMES_FILE,
     .help = "write here instead of to standard output, gzipped if the name ends in .gz"},
    {0},
};

static const char *const formats[] = {"table", "json", "csv", "ndjson", "arrow", NULL};

const pfw_option cli_report_flags[] = {
    CLI_FORMAT_FLAG(formats, "csv, ndjson and arrow write the main table (default: by a name "
                             "*.json, *.csv, *.ndjson or *.arrow, else table, which is text)"),
    CLI_JSON_FLAG("json"),
    {0},
};

pfw_output cli_args_output(const cli_args *args)
{
    bool is_json = !args->format && cli_has_ending(args->output, ".json");
    return cli_output(args->output, is_json ? "json" : args->format, args->input.force);
}

int cli_run_operation(const cli_call *call, void *untyped)
{
    cli_args *args = untyped;
    int code = cli_input_open(call, &args->input);
    if (code != CLI_DONE)
        return code;
    pfw_request request = {.trace = args->input.trace,
                           .filter = &args->filter.parts,
                           .options = {&args->options},
                           .outputs = {cli_args_output(args)},
                           .output_count = 1};
    pfw_error err;
    return cli_exit_code(pfw_find_operation(call->command->name)->run(&request, &err), &err);
}
