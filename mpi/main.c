/* main.c - pfw-mpi: every rank runs the same command of pfw, on a trace set that they share. */
#include <string.h>

#include "commands.h"
#include "job.h"
#include "output.h"
#include "parse.h"
#include "run.h"
#include "signals.h"

static void print_overview(void)
{
    cli_print("pfw-mpi - run a command of pfw on many nodes\n\n"
              "Usage: mpirun -n N pfw-mpi [--traffic] COMMAND [ARGUMENT]...\n"
              "       pfw-mpi --help | --version\n\nCommands:\n");
    for (const cli_command *const *command = shared_commands; *command; command++)
        cli_print("  %-12s%s\n", (*command)->name, (*command)->summary);
    cli_print(
        "\nEach has the options and the results that it has in pfw; 'pfw-mpi COMMAND --help'\n"
        "lists them. All ranks must see the traces under the same paths. Rank 0 writes.\n\n"
        "  --traffic   say how many bytes each rank sent and received\n\n"
        "Names from dftracer-utils: dftracer_call_tree_mpi, dftracer_aggregator_mpi\n");
}

static int dispatch(char **words)
{
    if (!*words)
        return cli_usage_error(NULL, "no command given; try 'pfw-mpi count PATH'");
    cli_request request = cli_request_of(*words);
    if (request != CLI_RUN) {
        (request == CLI_SHOW_HELP ? print_overview : cli_print_version)();
        return CLI_DONE;
    }
    for (const cli_command *const *command = shared_commands; *command; command++)
        if (strcmp((*command)->name, *words) == 0)
            return cli_run_call(&(cli_call){.command = *command}, words + 1);
    if (cli_find_command(*words))
        return cli_usage_error(NULL, "'%s' does not work across ranks; run 'pfw %s'", *words,
                               *words);
    return cli_usage_error(NULL, "unknown command '%s'", *words);
}

int main(int argc, char **argv)
{
    if (argc < 1 || !cli_output_start() || !(cli_team = job_start(&argc, &argv)))
        return CLI_FAILED;
    cli_program = "pfw-mpi";
    cli_signals_install();
    const char *slash = strrchr(argv[0], '/'), *name = slash ? slash + 1 : argv[0];
    const cli_alias *alias = find_upstream_program(name);
    char **words = argv + 1;
    bool traffic = false;
    int code;
    if (!job_has_same_words(alias ? name : "", words)) {
        code = cli_usage_error(NULL, "all ranks must run the same release with the same arguments");
    } else if (alias) {
        code = cli_run_call(&(cli_call){.command = alias->command, .alias = alias}, words);
    } else {
        traffic = *words && strcmp(*words, "--traffic") == 0;
        code = dispatch(words + traffic);
    }
    cli_signals_deliver();
    return job_end(cli_output_finish(code), traffic);
}
