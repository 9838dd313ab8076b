/* zsh.c - completion for zsh, as a file for $fpath that can also be sourced. */
#include <string.h>

#include "output.h"
#include "shells/shells.h"

/* Prints text between single quotes, as part of a specification for _arguments. */
static void print_escaped(const char *text)
{
    for (const char *c = text; *c; c++) {
        if (*c == '\'')
            cli_print("'\\''");
        else
            cli_print("%s%c", strchr("[]:\\", *c) ? "\\" : "", *c);
    }
}

static void print_value(const pfw_option *flag)
{
    cli_print(":");
    print_escaped(flag->value);
    if (cli_has_words(flag)) {
        cli_print(":(");
        cli_print_words(flag);
        cli_print(")");
    } else if (flag->names == PFW_NAMES_NOTHING) {
        cli_print(": ");
    } else {
        cli_print(":_files%s", flag->names == PFW_NAMES_DIRECTORY ? " -/" : "");
    }
}

static void print_flag(const pfw_option *flag, bool by_letter)
{
    cli_print(" \\\n            '%s", flag->type == PFW_OPTION_LIST || flag->repeats ? "*" : "");
    if (flag->name) {
        if (by_letter)
            cli_print("-%c%s[", flag->letter, flag->value ? "+" : "");
        else
            cli_print("--%s%s[", flag->name, flag->value ? "=" : "");
        print_escaped(flag->help);
        cli_print("]");
    }
    if (flag->value)
        print_value(flag);
    cli_print("'");
}

static void print_call(const cli_call *call)
{
    cli_print("    '%s')\n        _arguments -S $general", cli_call_label(call).text);
    for (cli_walk at = {.call = call}; cli_walk_next(&at);) {
        print_flag(at.flag, false);
        if (at.flag->letter)
            print_flag(at.flag, true);
    }
    cli_print(" ;;\n");
}

void cli_print_zsh(void)
{
    cli_print("#compdef pfw");
    cli_print_alias_names();
    cli_print("\n# Written by 'pfw completion zsh'.\n"
              "_pfw() {\n"
              "    local call=${words[1]:t}\n"
              "    local -a general=('--help[print help]' '--version[print the version]')\n"
              "    local -a names=(\n");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        cli_print("        '%s:", (*command)->name);
        print_escaped((*command)->summary);
        cli_print("'\n");
    }
    cli_print("    )\n"
              "    if [[ $call != dftracer_* ]]; then\n"
              "        if ((CURRENT == 2)); then\n"
              "            _arguments $general ':command:{_describe command names}'\n"
              "            return\n"
              "        fi\n"
              "        call=\"pfw $words[2]\"\n"
              "        shift words\n"
              "        ((CURRENT--))\n"
              "    fi\n"
              "    case $call in\n");
    cli_each_call(print_call);
    cli_print("    *) _files ;;\n"
              "    esac\n"
              "}\n"
              "if [[ $funcstack[1] == _pfw ]]; then\n"
              "    _pfw \"$@\"\n"
              "else\n"
              "    compdef _pfw pfw");
    cli_print_alias_names();
    cli_print("\nfi\n");
}
