/* fish.c - completion for fish. */
#include "output.h"
#include "shells/shells.h"

static void print_description(const char *text)
{
    cli_print(" -d '");
    for (const char *c = text; *c; c++)
        cli_print("%s%c", *c == '\'' || *c == '\\' ? "\\" : "", *c);
    cli_print("'\n");
}

static void begin_rule(const cli_call *call)
{
    if (call->alias)
        cli_print("complete -c %s", call->alias->name);
    else
        cli_print("complete -c pfw -n '__pfw_runs %s'", call->command->name);
}

static void print_value(const pfw_option *flag)
{
    if (cli_has_words(flag)) {
        cli_print(" -f -a '");
        cli_print_words(flag);
        cli_print("'");
    } else if (flag->names == PFW_NAMES_DIRECTORY) {
        cli_print(" -f -a '(__fish_complete_directories)'");
    } else {
        cli_print(" %s", flag->names == PFW_NAMES_FILE ? "-F" : "-f");
    }
}

static void print_call(const cli_call *call)
{
    for (cli_walk at = {.call = call}; cli_walk_next(&at);) {
        const pfw_option *flag = at.flag;
        begin_rule(call);
        if (flag->name)
            cli_print(" -l %s%s", flag->name, flag->value ? " -r" : "");
        if (flag->letter)
            cli_print(" -s %c", flag->letter);
        if (flag->value)
            print_value(flag);
        print_description(flag->help);
    }
}

void cli_print_fish(void)
{
    cli_print("# Written by 'pfw completion fish'.\n"
              "function __pfw_runs\n"
              "    set -l words (commandline -opc)\n"
              "    test \"$words[2]\" = \"$argv[1]\"\n"
              "end\n"
              "for name in pfw");
    cli_print_alias_names();
    cli_print("\n"
              "    complete -c $name -e\n"
              "    complete -c $name -l help -s h -d 'print help'\n"
              "    complete -c $name -l version -d 'print the version'\n"
              "end\n");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        cli_print("complete -c pfw -n __pfw_runs -f -a %s", (*command)->name);
        print_description((*command)->summary);
    }
    cli_each_call(print_call);
}
