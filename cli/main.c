/* main.c - picks the command, by the program's name or by its first word, and runs it. */
#include <stdlib.h>
#include <string.h>

#include "external.h"
#include "output.h"
#include "parse.h"
#include "progress.h"
#include "signals.h"
#include "suggest.h"
#include "usage.h"

static void print_version(void)
{
    cli_print("pfw %s\n", pfw_version());
}

static int run_call(const cli_call *call, char **words)
{
    void *args = calloc(1, call->command->args_size + 1);
    if (!args)
        return cli_out_of_memory();
    cli_request request = CLI_RUN;
    int code = cli_parse(call, words, args, &request);
    if (request == CLI_SHOW_HELP)
        cli_print_help(call);
    else if (request == CLI_SHOW_VERSION)
        print_version();
    else if (code == CLI_DONE)
        code = call->command->run(call, args);
    cli_parse_release(call, args);
    free(args);
    return code;
}

static int refuse_leading_flag(const char *word)
{
    cli_suggestion suggestion = {.typed = word + strspn(word, "-")};
    cli_suggest(&suggestion, "help");
    cli_suggest(&suggestion, "version");
    if (suggestion.best)
        return cli_usage_error(NULL, "unknown option '%s'; did you mean '--%s'?", word,
                               suggestion.best);
    return cli_usage_error(NULL, "a command must come before '%s', as in 'pfw view'", word);
}

static int dispatch(const char *program, char **words)
{
    const char *slash = strrchr(program, '/');
    cli_call call = {cli_find_upstream(slash ? slash + 1 : program), true};
    if (call.command)
        return run_call(&call, words);

    if (!*words)
        return cli_usage_error(NULL, "no command given; try 'pfw view PATH' or 'pfw count PATH'");
    cli_request request = cli_request_of(*words);
    if (request == CLI_SHOW_VERSION) {
        print_version();
        return CLI_DONE;
    }
    call = (cli_call){request == CLI_SHOW_HELP ? &cli_help : cli_find_command(*words), false};
    if (call.command)
        return run_call(&call, words + 1);
    return **words == '-' ? refuse_leading_flag(*words) : cli_run_external(words);
}

int main(int argc, char **argv)
{
    if (argc < 1 || !cli_output_start())
        return CLI_FAILED;
    cli_signals_install();
    int code = dispatch(argv[0], argv + 1);
    cli_progress_stop();
    cli_signals_deliver();
    code = cli_output_finish(code);
    cli_signals_deliver();
    return code;
}
