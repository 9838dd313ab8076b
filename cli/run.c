/* run.c - parses a call and runs it. */
#include "run.h"

#include <stdlib.h>

#include "args.h"
#include "parse.h"
#include "usage.h"

void cli_print_version(void)
{
    cli_print("%s %s\n", cli_program, pfw_version());
}

static int run(const cli_call *call, cli_args *args)
{
    args->options.struct_size = sizeof args->options;
    int code = call->alias && call->alias->prepare ? call->alias->prepare(call, args) : CLI_DONE;
    if (code == CLI_DONE)
        code = cli_filter_prepare(call, &args->filter);
    if (code == CLI_DONE)
        code = call->alias && call->alias->run ? call->alias->run(call, args)
                                               : call->command->run(call, args);
    cli_input_close(&args->input);
    cli_filter_release(&args->filter);
    return code;
}

int cli_run_call(const cli_call *call, char **words)
{
    size_t size = cli_args_size(call->command);
    void *args = calloc(2, size + 1);
    if (!args)
        return cli_out_of_memory();
    bool *given = (bool *)args + size;
    cli_request request = CLI_RUN;
    int code = cli_parse(call, words, args, given, &request);
    if (request == CLI_SHOW_HELP)
        cli_print_help(call);
    else if (request == CLI_SHOW_VERSION)
        cli_print_version();
    else if (code == CLI_DONE)
        code = run(&(cli_call){call->command, call->alias, given}, args);
    cli_parse_release(call, args);
    free(args);
    return code;
}
