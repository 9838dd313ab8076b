/* shells.c - what the completion scripts have in common. */
#include "shells/shells.h"

#include "output.h"

void cli_each_call(void (*visit)(const cli_call *call))
{
    for (const cli_command *const *command = cli_commands; *command; command++)
        visit(&(cli_call){.command = *command});
    for (const cli_alias *alias = cli_aliases; alias->name; alias++)
        visit(&(cli_call){.command = alias->command, .alias = alias});
}

void cli_print_alias_names(void)
{
    for (const cli_alias *alias = cli_aliases; alias->name; alias++)
        cli_print(" %s", alias->name);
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
