/* commands.c - a dftracer_*_mpi program is its plain namesake, with other defaults. */
#include "commands.h"

#include <string.h>

#include "commands/call_tree.h"
#include "upstream/upstream.h"

const cli_command *const shared_commands[] = {
    &cli_index,    &cli_count,     &cli_stats, &cli_aggregate, &cli_analyze,
    &cli_diagnose, &cli_processes, &cli_files, &cli_call_tree, NULL};

#define STAGING .help = "a hint; no effect on results, since ranks send their parts to rank 0"

static const pfw_option staging_flags[] = {
    HINT("shared-staging", "DIR", TEXT, STAGING), /* only the aggregator has this one */
    HINT("staging-dir", "DIR", TEXT, STAGING),
    {.name = "keep-staging",
     .type = PFW_OPTION_SWITCH,
     .offset = CLI_AT(of_alias.switches[KEEP_STAGING]),
     .help = "only notes that nothing is staged"},
    {0},
};

static void note_staging(const cli_args *args)
{
    if (args->of_alias.switches[KEEP_STAGING])
        cli_note("there are no staged files to keep: ranks send their parts to rank 0");
}

static int run_tree(const cli_call *call, cli_args *args)
{
    note_staging(args);
    if (!args->output && !cli_tree_has_format(call, (call_tree_args *)args) &&
        !args->of_alias.switches[NO_SAVE])
        args->output = "call_tree.pfw";
    return upstream_call_tree(call, args);
}

static int run_aggregator(const cli_call *call, cli_args *args)
{
    note_staging(args);
    *(bool *)upstream_field(call, args, "compress") = true;
    return upstream_aggregate(call, args);
}

static const cli_example tree_examples[] = {
    {"Chrome JSON, as tree.json.gz",
     "mpirun -n 2 dftracer_call_tree_mpi traces -o tree.json --gzip"},
    {0},
};

static const cli_example aggregator_examples[] = {
    {"Counters for every second", "mpirun -n 2 dftracer_aggregator_mpi -d traces -t 1000"},
    {0},
};

static const struct {
    const char *name, *plain_name, *differences;
    const pfw_option *flags;
    const cli_example *examples;
    int (*run)(const cli_call *call, cli_args *args);
} programs[] = {
    {"dftracer_call_tree_mpi", "dftracer_call_tree",
     "It writes Chrome JSON to call_tree.pfw by default.", staging_flags + 1, tree_examples,
     run_tree},
    {"dftracer_aggregator_mpi", "dftracer_aggregator",
     "It reads the working directory if given no input. It always gzips its output, which is "
     "aggregated_output.json.gz by default.",
     staging_flags, aggregator_examples, run_aggregator},
};

const cli_alias *find_upstream_program(const char *name)
{
    static cli_group groups[4];
    static cli_alias alias;
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        if (strcmp(programs[i].name, name) != 0)
            continue;
        alias = *cli_find_alias(programs[i].plain_name);
        groups[0] = alias.groups[0]; /* the common flags, and then the program's own */
        groups[1] = alias.groups[1];
        groups[2].flags = programs[i].flags;
        alias.groups = groups;
        alias.name = programs[i].name;
        alias.differences = programs[i].differences;
        alias.examples = programs[i].examples;
        alias.run = programs[i].run;
        return &alias;
    }
    return NULL;
}
