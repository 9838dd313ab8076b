/* main.c - picks the command, by the program's name or by its first word, and runs it. */
#include <string.h>

#include "external.h"
#include "output.h"
#include "parse.h"
#include "progress.h"
#include "run.h"
#include "signals.h"

static int refuse_leading_flag(const char *word)
{
    pfw_suggestion suggestion = {.typed = word + strspn(word, "-")};
    pfw_suggest(&suggestion, "help");
    pfw_suggest(&suggestion, "version");
    if (suggestion.best)
        return cli_usage_error(NULL, "unknown option '%s'; did you mean '--%s'?", word,
                               suggestion.best);
    return cli_usage_error(NULL, "a command must come before '%s', as in 'pfw view'", word);
}

static int dispatch(const char *program, char **words)
{
    const char *slash = strrchr(program, '/');
    const cli_alias *alias = cli_find_alias(slash ? slash + 1 : program);
    if (alias)
        return cli_run_call(&(cli_call){.command = alias->command, .alias = alias}, words);

    if (!*words)
        return cli_usage_error(NULL, "no command given; try 'pfw view PATH' or 'pfw count PATH'");
    cli_request request = cli_request_of(*words);
    if (request == CLI_SHOW_VERSION) {
        cli_print_version();
        return CLI_DONE;
    }
    cli_call call = {.command = request == CLI_SHOW_HELP ? &cli_help : cli_find_command(*words)};
    if (call.command)
        return cli_run_call(&call, words + 1);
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
