/* stats.c - pfw stats: counts, times and distributions. */
#include <pfw/analysis.h>

#include "filter.h"
#include "input.h"
#include "output.h"

typedef struct {
    cli_input input;
    cli_filter filter;
    pfw_list names, categories;
    pfw_stats_options options;
    const char *output, *format;
} stats_args;

#define FIELD(member) offsetof(stats_args, member)

static const pfw_option filter_flags[] = {
    {.name = "filter-names",
     .value = "NAME",
     .type = PFW_OPTION_LIST,
     .offset = FIELD(names),
     .greedy = true,
     .help = "keep the events with these names"},
    {.name = "filter-cats",
     .value = "CAT",
     .type = PFW_OPTION_LIST,
     .offset = FIELD(categories),
     .greedy = true,
     .help = "keep the events of these categories"},
    {0},
};

static const pfw_option flags[] = {
    {.name = "json",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(format),
     .implies = "json",
     .help = "write a JSON array with an object for each file"},
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(output),
     .names = PFW_NAMES_FILE,
     .help = "write here instead of to standard output"},
    {0},
};

static int report(const cli_call *call, stats_args *args)
{
    pfw_stats_options *options = &args->options;
    pfw_output output = cli_report_output(args->output, args->format, args->input.force);
    options->struct_size = sizeof *options;
    if (!options->top && !options->top_threads)
        options->top_threads = 10;
    options->counts_only = call->upstream;
    options->unicode = !output.path && cli_terminal_has_unicode();
    if (call->upstream && !options->sort)
        options->sort = "count";
    int code = cli_input_open(call, &args->input, call->upstream ? "." : NULL);
    if (code != CLI_DONE)
        return code;
    pfw_error err;
    pfw_status status = pfw_stats(args->input.trace, &args->filter.parts, options, &output, &err);
    cli_input_close(&args->input);
    return cli_exit_code(status, &err);
}

static int run(const cli_call *call, void *untyped)
{
    stats_args *args = untyped;
    pfw_filter *filter = &args->filter.parts;
    filter->names = args->names.items;
    filter->name_count = args->names.count;
    filter->categories = args->categories.items;
    filter->category_count = args->categories.count;
    int code = cli_filter_prepare(call, &args->filter);
    if (code == CLI_DONE)
        code = report(call, args);
    cli_filter_release(&args->filter);
    return code;
}

static const cli_group groups[] = {
    CLI_READING_GROUPS(FIELD(input), cli_thread_flags),
    {.title = "Filters", .flags = cli_filter_flags, .offset = FIELD(filter)},
    {.flags = filter_flags},
    {.title = "Report", .flags = pfw_options_of_stats, .offset = FIELD(options)},
    {.flags = flags},
    {.flags = cli_force_flags, .offset = FIELD(input)},
    CLI_UPSTREAM_GROUP(FIELD(input)),
    {0},
};

static const cli_example examples[] = {
    {"Where does the time go?", "pfw stats traces"},
    {"The five files that cost the most, with histograms",
     "pfw stats traces --preset io --group-by fname -n 5"},
    {"Percentiles of reads and writes, as JSON",
     "pfw stats traces --report detailed --json --merge --filter-names read write"},
    {0},
};

static const cli_example upstream_examples[] = {
    {"The most frequent calls", "dftracer_stats -d traces --report top-names --top-n 5"},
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
    .upstream = {.name = "dftracer_stats",
                 .differences = "It reads the working directory if given no input. Its lists have "
                                "only counts, and are ranked by them.",
                 .examples = upstream_examples},
    .args_size = sizeof(stats_args),
    .run = run,
};
