/* shells.c - what the completion scripts have in common. */
#include "shells/shells.h"

#include "output.h"

void cli_each_call(void (*visit)(const cli_call *call))
{
    for (const cli_command *const *command = cli_commands; *command; command++) {
        visit(&(cli_call){.command = *command});
        if ((*command)->upstream.name)
            visit(&(cli_call){.command = *command, .upstream = true});
    }
}

void cli_print_upstream_names(void)
{
    for (const cli_command *const *command = cli_commands; *command; command++)
        if ((*command)->upstream.name)
            cli_print(" %s", (*command)->upstream.name);
}

bool cli_has_words(const pfw_option *flag)
{
    return flag->choices || flag->names == PFW_NAMES_COMMAND;
}

void cli_print_words(const pfw_option *flag)
{
    if (flag->choices) {
        for (size_t i = 0; flag->choices[i]; i++)
            cli_print("%s%s", i ? " " : "", flag->choices[i]);
        return;
    }
    for (size_t i = 0; cli_commands[i]; i++)
        cli_print("%s%s", i ? " " : "", cli_commands[i]->name);
}
