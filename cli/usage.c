/* usage.c - lays out help in 80 columns. */
#include "usage.h"

#include <stdio.h>
#include <string.h>

#include "output.h"

enum { COLUMNS = 80, FLAG_COLUMNS = 28, COMMAND_COLUMNS = 24 };

const char *const cli_exit_meanings[] = {
    "done, also when nothing matched",
    "something could not be read or written",
    "bad usage or a bad query",
    NULL,
};

cli_flag_help cli_describe_flag(const pfw_option *flag)
{
    cli_flag_help help;
    snprintf(help.text, sizeof help.text, "%s%s%s", flag->help, flag->choices ? ": " : "",
             flag->choices ? pfw_option_choices(flag).text : "");
    size_t used = strlen(help.text);
    if (flag->fallback)
        snprintf(help.text + used, sizeof help.text - used, " (default: %s)", flag->fallback);
    return help;
}

/* Fills lines from the cursor, which is at column indent. */
static void print_wrapped(const char *text, int indent)
{
    int column = indent;
    while (*text) {
        int size = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + size > COLUMNS) {
            cli_print("\n%*s", indent, "");
            column = indent;
        }
        bool space = column > indent;
        cli_print("%s%.*s", space ? " " : "", size, text);
        column += size + space;
        text += size;
        if (*text == '\n') {
            cli_print("\n\n%*s", indent, "");
            column = indent;
        }
        text += *text != '\0';
    }
    cli_print("\n");
}

static void print_row(const char *term, const char *meaning, int indent)
{
    if ((int)strlen(term) + 4 > indent)
        cli_print("  %s\n%*s", term, indent, "");
    else
        cli_print("  %-*s", indent - 2, term);
    print_wrapped(meaning, indent);
}

static void print_flag(const pfw_option *flag)
{
    char letter[] = "    ";
    if (flag->letter)
        snprintf(letter, sizeof letter, "-%c, ", flag->letter);
    char term[128];
    if (flag->name)
        snprintf(term, sizeof term, "%s--%s%s%s%s", letter, flag->name, flag->value ? " " : "",
                 flag->value ? flag->value : "", flag->greedy ? "..." : "");
    else
        snprintf(term, sizeof term, "%s%s", flag->value,
                 flag->type == PFW_OPTION_LIST ? "..." : "");
    print_row(term, cli_describe_flag(flag).text, FLAG_COLUMNS);
}

static void print_examples(const cli_example *examples)
{
    cli_print("\nExamples:");
    for (const cli_example *example = examples; example->line; example++)
        cli_print("\n  # %s\n  %s\n", example->purpose, example->line);
}

void cli_print_help(const cli_call *call)
{
    const cli_command *command = call->command;
    cli_print("Usage: %s%s%s\n\n", cli_call_label(call).text, *command->operands ? " " : "",
              command->operands);
    print_wrapped(command->description, 0);
    if (call->alias) {
        cli_print("\nThis is 'pfw %s' under the name that dftracer-utils gives it.\n",
                  command->name);
        print_wrapped(call->alias->differences, 0);
    }
    for (cli_walk at = {.call = call}; cli_walk_next(&at);) {
        if (at.flag == at.group->flags && at.group->title)
            cli_print("\n%s:\n", at.group->title);
        print_flag(at.flag);
    }
    cli_print("\nGeneral:\n");
    print_row("-h, --help", "print this help", FLAG_COLUMNS);
    print_row("    --version", "print the version", FLAG_COLUMNS);
    print_examples(call->alias ? call->alias->examples : command->examples);
}

void cli_print_overview(void)
{
    static const cli_example examples[] = {
        {"Make a trace to try things on", "pfw generate demo"},
        {"What is in it?", "pfw count demo --by cat,name"},
        {"The ten slowest I/O calls", "pfw view demo --preset io --sort dur -n 10 --format table"},
        {0},
    };

    cli_print("pfw - " CLI_PURPOSE "\n\nUsage: pfw COMMAND [ARGUMENT]...\n");
    cli_print("       pfw --help | --version\n\nCommands:\n");
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_row((*command)->name, (*command)->summary, COMMAND_COLUMNS);
    cli_print("\nCommands of the Python package:\n");
    print_row("serve", "look through a job on a timeline, in a browser", COMMAND_COLUMNS);
    print_row("sql", "answer SQL over the events and spans", COMMAND_COLUMNS);
    print_row("plot", "draw a chart of a job's I/O, or a flame graph", COMMAND_COLUMNS);
    print_row("report", "write the diagnosis and charts as one HTML file", COMMAND_COLUMNS);
    print_row("mcp", "serve these tools to an AI assistant", COMMAND_COLUMNS);
    cli_print("\n'pfw help COMMAND' shows a command's options and examples.\n");
    print_wrapped(CLI_EXTERNAL_RULE, 0);

    cli_print("\nNames from dftracer-utils:\n");
    for (const cli_alias *alias = cli_aliases; alias->name; alias++)
        print_row(alias->name, cli_call_label(&(cli_call){.command = alias->command}).text,
                  COMMAND_COLUMNS);

    cli_print("\nExit codes:\n");
    for (int code = 0; cli_exit_meanings[code]; code++)
        cli_print("  %d  %s\n", code, cli_exit_meanings[code]);
    print_examples(examples);
}
