/* listings.c - pfw processes and pfw files. */
#include "args.h"

#define GROUPS(options)                                                                            \
    CLI_READING_GROUPS(cli_thread_flags), CLI_FILTERS(cli_filter_flags),                           \
        CLI_OPTIONS("Table", options), CLI_OUTPUT_GROUPS(cli_report_flags)

static const cli_group process_groups[] = {GROUPS(pfw_options_of_processes), {0}};
static const cli_group file_groups[] = {GROUPS(pfw_options_of_files), {0}};

static const cli_example process_examples[] = {
    {"What ran, and when?", "pfw processes traces"},
    {"The three that wrote most", "pfw processes traces --sort bytes_written -n 3"},
    {0},
};

static const cli_example file_examples[] = {
    {"The ten files that cost most", "pfw files traces -n 10"},
    {"Files that were written and read back",
     "pfw files traces --having 'writers > 0 and readers > 0'"},
    {0},
};

const cli_command cli_processes = {
    .name = "processes",
    .operands = "[OPTION]... PATH...",
    .summary = "show the tree of processes, with their times and I/O",
    .description = "Lists each process under its parent, with its command and its role: a rank, a "
                   "worker of a rank, a stage of a workflow, or a monitor. Times count from the "
                   "job's start. Filters select the I/O calls that are summed.",
    .groups = process_groups,
    .examples = process_examples,
    .run = cli_run_operation,
};

const cli_command cli_files = {
    .name = "files",
    .operands = "[OPTION]... PATH...",
    .summary = "list the files, with who wrote and who read each",
    .description = "Lists the files by their I/O time. A file is known by its last path: relative "
                   "names are resolved, and renames are followed.",
    .groups = file_groups,
    .examples = file_examples,
    .run = cli_run_operation,
};
