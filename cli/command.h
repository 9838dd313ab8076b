/*
 * command.h - commands as data.
 *
 * Parsing, help, the man page and completion all read these tables. An operation's
 * own options come from the library; a command adds those of its input and output.
 * To add a command, write commands/NAME.c and list it here and in command.c.
 */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <pfw/internal/operations.h>
#include <pfw/team.h>

enum { CLI_DONE = 0, CLI_FAILED = 1, CLI_USAGE = 2 }; /* exit codes */

/* "pfw" and NULL, unless pfw-mpi sets them before it runs a command. */
extern const char *cli_program;
extern const pfw_team *cli_team;

/* A table of flags and operands, which commands can share. Operands are filled in table order.
 * Groups end at one with no flags. */
typedef struct {
    const char *title; /* NULL continues the previous group */
    const pfw_option *flags;
    size_t offset; /* of the group's struct in the command's arguments */
} cli_group;

/* The tests run each line in a shell, next to the output of `pfw generate traces`. */
typedef struct {
    const char *purpose;
    const char *line;
} cli_example;

typedef struct cli_command cli_command;
typedef struct cli_alias cli_alias;
typedef struct cli_args cli_args; /* see args.h */

/* A command, and the name that it was called by. */
typedef struct {
    const cli_command *command;
    const cli_alias *alias; /* NULL under its own name */
    const bool *given; /* while it runs: by offset in its arguments, whether the user set that */
} cli_call;

struct cli_command {
    const char *name;
    const char *operands; /* for the usage line */
    const char *summary;
    const char *description; /* a newline separates paragraphs */
    const cli_group *groups;
    const cli_example *examples; /* ends at one with no line */
    bool runs_program; /* the first operand ends the options, since the rest are the program's */

    /* args is zeroed and then filled in. It begins with a cli_args, and args_size is 0 if that is
     * all. The filter has been checked, and the input is closed afterwards. Returns the exit code.
     */
    size_t args_size;
    int (*run)(const cli_call *call, void *args);
};

/* Another program's name for a command, with its own defaults, flags and printed results. */
struct cli_alias {
    const char *name; /* CMakeLists.txt makes the link */
    const cli_command *command;
    const char *differences;
    const cli_group *groups; /* after the command's own */
    const cli_example *examples;
    const char *default_path; /* read if no input is named; may be NULL */

    /* Each may be NULL. `prepare` comes before the filter is checked, and returns an exit code.
     * `run` stands in for the command's, which it may call. */
    int (*prepare)(const cli_call *call, cli_args *args);
    int (*run)(const cli_call *call, cli_args *args);
    void (*print_summary)(const cli_call *call, const void *summary); /* the library's struct */
    void (*print_line)(const cli_call *call, const char *line);       /* of cli_result_line */
    void (*end_lines)(const cli_call *call, pfw_status status);
    const char *title, *status_label; /* for those two */
};

/* upstream/aliases.c. It ends at one with no name. */
extern const cli_alias cli_aliases[];

extern const cli_command cli_view, cli_count, cli_index, cli_cache, cli_info, cli_validate,
    cli_generate;
extern const cli_command cli_stats, cli_aggregate, cli_compare, cli_call_tree, cli_chains;
extern const cli_command cli_record, cli_analyze, cli_diagnose, cli_processes, cli_files,
    cli_timeline;
extern const cli_command cli_split, cli_merge, cli_compress, cli_read, cli_organize,
    cli_reconstruct;
extern const cli_command cli_help, cli_completion_script, cli_man;

/* In the order of the help, ending in NULL. */
extern const cli_command *const cli_commands[];

/* These return NULL if there is no such command. */
const cli_command *cli_find_command(const char *name);
const cli_alias *cli_find_alias(const char *name);

size_t cli_args_size(const cli_command *command);

/* Walks the flags and operands that a call accepts. Start from {.call = call}. */
typedef struct {
    const cli_call *call;
    const cli_group *group;
    const pfw_option *flag;
    bool in_alias; /* the group is one that the alias adds */
} cli_walk;

bool cli_walk_next(cli_walk *walk);

/* Spells a call as it is typed: "pfw view" or "dftracer_view". */
typedef struct {
    char text[64];
} cli_label;

cli_label cli_call_label(const cli_call *call);

/* Spells a flag as "--limit", and an operand as its placeholder. */
cli_label cli_flag_label(const pfw_option *flag);

/* Checks a flag's value, and stores it in its field. Returns an exit code. */
int cli_value_store(const cli_call *call, const pfw_option *flag, const char *text, void *field);

#endif
