/* args.h - the arguments that every command's own begin with, and the groups that fill them. */
#ifndef CLI_ARGS_H
#define CLI_ARGS_H

#include "filter.h"
#include "input.h"
#include "output.h"
#include "writing.h"

struct cli_args {
    cli_input input;
    cli_filter filter;
    cli_writing writing;
    const char *output, *format;
    pfw_any_options options;
    /* For the flags that only an alias has. */
    struct {
        const char *text;
        const char *query, *groups, *reducers;
        bool switches[3];
    } of_alias;
};

#define CLI_AT(member) offsetof(cli_args, member)

extern const pfw_option cli_output_flags[]; /* --output */
extern const pfw_option cli_report_flags[]; /* --format and --json, for a report with tables */

/* A row for --json, which stands for a format. */
#define CLI_JSON_FLAG(format_name)                                                                 \
    {.name = "json",                                                                               \
     .type = PFW_OPTION_TEXT,                                                                      \
     .offset = CLI_AT(format),                                                                     \
     .implies = format_name,                                                                       \
     .help = "the same as --format " format_name}
#define CLI_FORMAT_FLAG(names_, help_)                                                             \
    {.name = "format",                                                                             \
     .value = "FORMAT",                                                                            \
     .type = PFW_OPTION_TEXT,                                                                      \
     .offset = CLI_AT(format),                                                                     \
     .choices = (names_),                                                                          \
     .help = (help_)}

#define CLI_INPUT(table) {.flags = (table), .offset = CLI_AT(input)}
#define CLI_WRITING(table) {.flags = (table), .offset = CLI_AT(writing)}
#define CLI_FILTERS(table) {.title = "Filters", .flags = (table), .offset = CLI_AT(filter)}
#define CLI_OPTIONS(heading, table)                                                                \
    {.title = (heading), .flags = (table), .offset = CLI_AT(options)}
#define CLI_INPUT_GROUPS(thread_flags)                                                             \
    {.title = "Input", .flags = cli_path_flags, .offset = CLI_AT(input)}, CLI_INPUT(thread_flags), \
        CLI_INPUT(cli_input_flags)
#define CLI_READING_GROUPS(thread_flags)                                                           \
    CLI_INPUT_GROUPS(thread_flags), CLI_INPUT(cli_index_use_flags)
#define CLI_OUTPUT_GROUPS(format_flags)                                                            \
    {.title = "Output", .flags = cli_output_flags}, {.flags = (format_flags)},                     \
        CLI_INPUT(cli_force_flags)

/* Where a report goes, and in which format. */
pfw_output cli_args_output(const cli_args *args);

/* A command's `run` that opens the input, and runs the library's operation of the same name. */
int cli_run_operation(const cli_call *call, void *args);

#endif
