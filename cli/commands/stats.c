/* stats.c - pfw stats: counts, times and distributions. */
#include <pfw/analysis.h>

#include "args.h"

static const pfw_option filter_flags[] = {
    {.name = "filter-names",
     .value = "NAME",
     .type = PFW_OPTION_LIST,
     .offset = CLI_AT(filter.names),
     .greedy = true,
     .help = "keep the events with these names"},
    {.name = "filter-cats",
     .value = "CAT",
     .type = PFW_OPTION_LIST,
     .offset = CLI_AT(filter.categories),
     .greedy = true,
     .help = "keep the events of these categories"},
    {0},
};

static int run(const cli_call *call, void *untyped)
{
    cli_args *args = untyped;
    pfw_stats_options *options = &args->options.stats;
    if (!options->top && !options->top_threads)
        options->top_threads = 10;
    options->unicode = !cli_args_output(args).path && cli_terminal_has_unicode();
    return cli_run_operation(call, args);
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(cli_thread_flags),
    CLI_FILTERS(cli_filter_flags),
    {.flags = filter_flags},
    CLI_OPTIONS("Report", pfw_options_of_stats),
    CLI_OUTPUT_GROUPS(cli_report_flags),
    {0},
};

static const cli_example examples[] = {
    {"Where does the time go?", "pfw stats traces"},
    {"The five files that cost the most, with histograms",
     "pfw stats traces --preset io --group-by fname -n 5"},
    {"Calls by their 99th percentile, as CSV",
     "pfw stats traces --table names --sort p99_us --format csv"},
    {"Percentiles of reads and writes, as JSON",
     "pfw stats traces --report detailed --json --merge --filter-names read write"},
    {0},
};

const cli_command cli_stats = {
    .name = "stats",
    .operands = "[OPTION]... PATH...",
    .summary = "report counts, times, percentiles and histograms",
    .description =
        "Sums up the events that pass every filter given. Lists are ranked by total "
        "duration, since the most frequent call is seldom the costly one. Nested events "
        "each count in full, so totals can exceed the job's time. Percentiles are within 1%.",
    .groups = groups,
    .examples = examples,
    .run = run,
};
