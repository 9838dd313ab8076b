/* commands.c - a dftracer_*_mpi program is its plain namesake, with other defaults. */
#include "commands.h"

#include <string.h>

#include "message.h"

const cli_command *const shared_commands[] = {&cli_index,     &cli_count,   &cli_stats,
                                              &cli_aggregate, &cli_analyze, &cli_diagnose,
                                              &cli_call_tree, NULL};

#define STAGING_FLAG(word)                                                                         \
    .name = (word), .value = "DIR", .type = PFW_OPTION_TEXT, .hint = true,                         \
    .help = "a hint; no effect on results, since ranks send their parts to rank 0"

/* Its field is a bool that follows the plain command's arguments. */
#define KEEP_FLAG                                                                                  \
    .name = "keep-staging", .type = PFW_OPTION_SWITCH, .help = "only notes that nothing is staged"

static const pfw_option tree_flags[] = {{STAGING_FLAG("staging-dir")}, {KEEP_FLAG}, {0}};
static const pfw_option aggregator_flags[] = {
    {STAGING_FLAG("staging-dir")}, {STAGING_FLAG("shared-staging")}, {KEEP_FLAG}, {0}};

/* The field of a flag that the call has. */
static void *field_of(const cli_call *call, void *args, const char *name)
{
    cli_walk at = {.call = call};
    while (cli_walk_next(&at) && !(at.flag->name && strcmp(at.flag->name, name) == 0))
        ;
    return (char *)args + at.group->offset + at.flag->offset;
}

static int run_plain(const cli_command *plain, const cli_call *call, void *args)
{
    if (*(bool *)field_of(call, args, "keep-staging"))
        cli_note("there are no staged files to keep: ranks send their parts to rank 0");
    return plain->run(call, args);
}

static int run_tree(const cli_call *call, void *args)
{
    const char **output = (const char **)field_of(call, args, "output");
    bool has_format = call->given[(char *)field_of(call, args, "format") - (char *)args];
    if (!*output && !has_format && !*(bool *)field_of(call, args, "stats-only") &&
        !*(bool *)field_of(call, args, "no-save"))
        *output = "call_tree.pfw";
    return run_plain(&cli_call_tree, call, args);
}

static int run_aggregator(const cli_call *call, void *args)
{
    *(bool *)field_of(call, args, "compress") = true;
    return run_plain(&cli_aggregate, call, args);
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
    const char *name, *differences;
    const cli_command *plain;
    const pfw_option *flags;
    const cli_example *examples;
    int (*run)(const cli_call *call, void *args);
} programs[] = {
    {"dftracer_call_tree_mpi", "It writes Chrome JSON to call_tree.pfw by default.", &cli_call_tree,
     tree_flags, tree_examples, run_tree},
    {"dftracer_aggregator_mpi",
     "It reads the working directory if given no input. It always gzips its output, which is "
     "aggregated_output.json.gz by default.",
     &cli_aggregate, aggregator_flags, aggregator_examples, run_aggregator},
};

const cli_command *find_upstream_program(const char *name)
{
    enum { MOST_GROUPS = 32 };
    static cli_group groups[MOST_GROUPS + 2];
    static cli_command command;
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        if (strcmp(programs[i].name, name) != 0)
            continue;
        command = *programs[i].plain;
        size_t count = 0;
        for (; count < MOST_GROUPS && command.groups[count].flags; count++)
            groups[count] = command.groups[count];
        groups[count] = (cli_group){.flags = programs[i].flags, .offset = command.args_size};
        groups[count + 1] = (cli_group){0};
        command.groups = groups;
        command.args_size += sizeof(bool);
        command.run = programs[i].run;
        command.upstream.name = programs[i].name;
        command.upstream.differences = programs[i].differences;
        command.upstream.examples = programs[i].examples;
        return &command;
    }
    return NULL;
}
