/* run.c - parses a call and runs it. */
#include "run.h"

#include <stdlib.h>

#include "output.h"
#include "parse.h"
#include "usage.h"

void cli_print_version(void)
{
    cli_print("%s %s\n", cli_program, pfw_version());
}

int cli_run_call(const cli_call *call, char **words)
{
    size_t size = call->command->args_size;
    char *args = calloc(2, size + 1);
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
        code = call->command->run(&(cli_call){call->command, call->upstream, given}, args);
    cli_parse_release(call, args);
    free(args);
    return code;
}
