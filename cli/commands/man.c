/* man.c - pfw man: writes the manual page. */
#include "output.h"
#include "usage.h"

/* Prints text so that roff shows each character as typed, fit to paste into a shell. */
static void print_escaped(const char *text)
{
    for (const char *c = text; *c; c++) {
        if (*c == '.' && (c == text || c[-1] == '\n'))
            cli_print("\\&.");
        else if (*c == '\n')
            cli_print("\n.PP\n");
        else if (*c == '\\')
            cli_print("\\e");
        else if (*c == '-')
            cli_print("\\-");
        else if (*c == '\'')
            cli_print("\\(aq");
        else if (*c == '"')
            cli_print("\\(dq");
        else
            cli_print("%c", *c);
    }
}

/* before and after are roff. */
static void print_between(const char *before, const char *text, const char *after)
{
    cli_print("%s", before);
    print_escaped(text);
    cli_print("%s", after);
}

static void print_flag(const pfw_option *flag)
{
    cli_print(".TP\n");
    if (flag->letter)
        cli_print("\\fB\\-%c\\fR, ", flag->letter);
    if (flag->name)
        print_between("\\fB\\-\\-", flag->name, flag->value ? "\\fR " : "\\fR");
    if (flag->value)
        print_between("\\fI", flag->value, "\\fR");
    bool takes_many = flag->greedy || (!flag->name && flag->type == PFW_OPTION_LIST);
    print_between(takes_many ? "...\n" : "\n", cli_describe_flag(flag).text, "\n");
}

static void print_examples(const cli_example *examples)
{
    for (const cli_example *example = examples; example->line; example++) {
        print_between(".PP\n.nf\n# ", example->purpose, "\n");
        print_between("\\fB", example->line, "\\fR\n.fi\n");
    }
}

static void print_command(const cli_command *command)
{
    cli_call call = {.command = command};
    print_between(".SS \"", cli_call_label(&call).text, *command->operands ? " " : "");
    print_between("", command->operands, "\"\n");
    print_between("", command->description, "\n");
    for (cli_walk at = {.call = &call}; cli_walk_next(&at);)
        print_flag(at.flag);
    print_examples(command->examples);
}

static void print_alias(const cli_alias *alias)
{
    print_between(".SS ", alias->name, "\n");
    print_between("Runs \\fBpfw ", alias->command->name, "\\fR, with all of its options.\n");
    print_between("", alias->differences, "\n");
    cli_call call = {.command = alias->command, .alias = alias};
    for (cli_walk at = {.call = &call}; cli_walk_next(&at);)
        if (at.in_alias)
            print_flag(at.flag);
    print_examples(alias->examples);
}

static int run(const cli_call *call, void *args)
{
    (void)call;
    (void)args;
    cli_print(".TH PFW 1 \"\" \"pfwkit %s\" \"User Commands\"\n.nh\n.ad l\n", pfw_version());
    print_between(".SH NAME\npfw \\- ", CLI_PURPOSE, "\n");
    cli_print(".SH SYNOPSIS\n\\fBpfw\\fR \\fICOMMAND\\fR [\\fIARGUMENT\\fR]...\n");
    print_between(".SH DESCRIPTION\n",
                  "Results go to standard output; summaries, warnings and progress go to standard "
                  "error. Every command takes --help and --version.\n" CLI_EXTERNAL_RULE,
                  "\n");

    cli_print(".SH COMMANDS\n");
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_command(*command);
    cli_print(".SH \"NAMES FROM DFTRACER\\-UTILS\"\n");
    for (const cli_alias *alias = cli_aliases; alias->name; alias++)
        print_alias(alias);

    cli_print(".SH \"EXIT STATUS\"\n");
    for (int code = 0; cli_exit_meanings[code]; code++) {
        cli_print(".TP\n%d\n", code);
        print_between("", cli_exit_meanings[code], "\n");
    }
    return CLI_DONE;
}

static const cli_example examples[] = {
    {"Save the page, to read with 'man ./pfw.1'", "pfw man > pfw.1"},
    {0},
};

const cli_command cli_man = {
    .name = "man",
    .operands = "",
    .summary = "write the manual page",
    .description = "Writes the manual page, in roff, to standard output.",
    .examples = examples,
    .run = run,
};
