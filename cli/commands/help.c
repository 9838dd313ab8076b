/* help.c - pfw help: describes the commands. */
#include "args.h"
#include "external.h"
#include "usage.h"

typedef struct {
    cli_args common;
    const char *command;
} help_args;

static const pfw_option operands[] = {
    {.value = "COMMAND",
     .type = PFW_OPTION_TEXT,
     .offset = offsetof(help_args, command),
     .names = PFW_NAMES_COMMAND,
     .help = "a command of pfw, or its name in dftracer-utils"},
    {0},
};

static int run(const cli_call *call, void *untyped)
{
    (void)call;
    const char *name = ((const help_args *)untyped)->command;
    if (!name) {
        cli_print_overview();
        return CLI_DONE;
    }

    cli_call topic = {.alias = cli_find_alias(name)};
    topic.command = topic.alias ? topic.alias->command : cli_find_command(name);
    if (!topic.command)
        return cli_run_external((char *[]){(char *)name, "--help", NULL});
    cli_print_help(&topic);
    return CLI_DONE;
}

static const cli_group groups[] = {
    {.title = "Arguments", .flags = operands},
    {0},
};

static const cli_example examples[] = {
    {"The options of view", "pfw help view"},
    {0},
};

const cli_command cli_help = {
    .name = "help",
    .operands = "[COMMAND]",
    .summary = "describe a command, with examples",
    .description = "Lists the commands, or describes one of them.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(help_args),
    .run = run,
};
