/* compare.c - pfw compare: what changed between runs. */
#include <inttypes.h>
#include <pfw/analysis.h>
#include <stdlib.h>

#include "filter.h"
#include "input.h"
#include "output.h"
#include "value.h"

typedef struct {
    cli_input input;
    cli_filter filter;
    cli_list baselines, variants, group_by;
    pfw_compare_options options;
    const char *runs[2], *output, *format, *threshold;
    double percent;
    bool no_color, fail_on_regression;
} compare_args;

#define FIELD(member) offsetof(compare_args, member)

static const char *const formats[] = {"table", "json", "csv", "ndjson", "arrow", NULL};
static const char *const orders[] = {"regression", "duration", "count", "name", NULL};

static const cli_flag run_flags[] = {
    {.value = "BASELINE",
     .type = CLI_TEXT,
     .offset = FIELD(runs[0]),
     .completes = CLI_FILES,
     .help = "the run before the change: a trace or a directory"},
    {.value = "VARIANT",
     .type = CLI_TEXT,
     .offset = FIELD(runs[1]),
     .completes = CLI_FILES,
     .help = "the run after it"},
    {.name = "baseline",
     .value = "RUN",
     .type = CLI_LIST,
     .offset = FIELD(baselines),
     .greedy = true,
     .completes = CLI_FILES,
     .help = "the same as BASELINE, but for any number of runs; may be repeated"},
    {.name = "variant",
     .value = "RUN",
     .type = CLI_LIST,
     .offset = FIELD(variants),
     .greedy = true,
     .completes = CLI_FILES,
     .help = "the same for VARIANT"},
    {.name = "config",
     .value = "FILE",
     .type = CLI_TEXT,
     .offset = FIELD(options.config),
     .completes = CLI_FILES,
     .help = "a JSON file with the runs, defaults and a tree of nodes to compare"},
    {.name = "baseline-index-dir",
     .value = "DIR",
     .type = CLI_TEXT,
     .offset = FIELD(options.baseline_index_dir),
     .completes = CLI_DIRECTORIES,
     .help = "--index-dir for the baseline alone"},
    {.name = "variant-index-dir",
     .value = "DIR",
     .type = CLI_TEXT,
     .offset = FIELD(options.variant_index_dir),
     .completes = CLI_DIRECTORIES,
     .help = "--index-dir for the variant alone"},
    {.name = "force",
     .letter = 'f',
     .type = CLI_SWITCH,
     .offset = FIELD(input.force),
     .help = "rebuild the index even where it is fresh, and let the output replace a trace"},
    {0},
};

static const cli_flag flags[] = {
    {.name = "group-by",
     .value = "FIELD,...",
     .type = CLI_LIST,
     .offset = FIELD(group_by),
     .help = "the levels of the tree (default: cat,name)"},
    {.name = "metrics",
     .value = "METRIC,...",
     .type = CLI_TEXT,
     .offset = FIELD(options.metrics),
     .help = "some of count, duration, size, transfer_size and bandwidth (default: all)"},
    {.name = "percentiles",
     .value = "Q,...",
     .type = CLI_TEXT,
     .offset = FIELD(options.percentiles),
     .may_be_empty = true,
     .help = "fractions (default: 0.5,0.95,0.99)"},
    {.name = "threshold",
     .value = "PERCENT",
     .type = CLI_TEXT,
     .offset = FIELD(threshold),
     .help =
         "a smaller change is no regression, and an operation with only such changes is hidden"},
    {.name = "time-interval",
     .letter = 't',
     .value = "MS",
     .type = CLI_TEXT,
     .offset = FIELD(options.interval),
     .help = "the buckets across which transfer_size and bandwidth deviate (default: 5000)"},
    {.name = "sort",
     .value = "ORDER",
     .type = CLI_TEXT,
     .offset = FIELD(options.sort),
     .choices = orders,
     .help = "the order of operations (default: the worst regression first)"},
    {.name = "fail-on-regression",
     .type = CLI_SWITCH,
     .offset = FIELD(fail_on_regression),
     .help = "exit with 1 if any metric regressed, or if nothing was compared"},
    {0},
};

static const cli_flag output_flags[] = {
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .type = CLI_TEXT,
     .offset = FIELD(output),
     .completes = CLI_FILES,
     .help = "write here instead of to standard output"},
    {.name = "format",
     .value = "FORMAT",
     .type = CLI_TEXT,
     .offset = FIELD(format),
     .choices = formats,
     .help = "table and json are trees; the others have a row for each metric"},
    {.name = "json",
     .type = CLI_TEXT,
     .offset = FIELD(format),
     .implies = "json",
     .help = "the same as --format json"},
    {.name = "no-color",
     .type = CLI_SWITCH,
     .offset = FIELD(no_color),
     .help = "no colours on a terminal, as with NO_COLOR set"},
    {0},
};

static int choose_runs(const cli_call *call, compare_args *args)
{
    pfw_compare_options *options = &args->options;
    if (args->runs[0] && (args->baselines.count || args->variants.count))
        return cli_usage_error(call,
                               "name the runs either in order or with --baseline and --variant");
    options->baselines = args->runs[0] ? &args->runs[0] : args->baselines.items;
    options->baseline_count = args->runs[0] ? 1 : args->baselines.count;
    options->variants = args->runs[1] ? &args->runs[1] : args->variants.items;
    options->variant_count = args->runs[1] ? 1 : args->variants.count;
    if (!options->config && !(options->baseline_count && options->variant_count))
        return cli_usage_error(call, "name a baseline and a variant, or a --config file");
    return CLI_DONE;
}

static int compare(const cli_call *call, compare_args *args)
{
    static const cli_flag percent = {.name = "threshold", .value = "PERCENT", .type = CLI_REAL};
    pfw_compare_options *options = &args->options;
    int code = args->threshold ? cli_value_store(call, &percent, args->threshold, &args->percent)
                               : CLI_DONE;
    if (code != CLI_DONE)
        return code;
    options->threshold = args->threshold ? &args->percent : NULL;
    pfw_output output = cli_report_output(args->output, args->format, args->input.force);
    options->struct_size = sizeof *options;
    options->rebuild = args->input.force;
    options->color = !output.path && !args->no_color && cli_terminal_has_color();
    options->unicode = !output.path && cli_terminal_has_unicode();

    pfw_options trace_options = cli_input_begin(&args->input);
    pfw_error err;
    pfw_compare_summary summary = PFW_INIT(pfw_compare_summary);
    pfw_status status =
        pfw_compare(&trace_options, &args->filter.parts, options, &output, &summary, &err);
    cli_input_close(&args->input);
    code = cli_exit_code(status, &err);
    uint64_t regressions = summary.regressions;
    if (code != CLI_DONE || !args->fail_on_regression || (summary.compared && !regressions))
        return code;
    if (summary.compared)
        cli_error("%" PRIu64 " metric%s regressed", regressions, regressions == 1 ? "" : "s");
    else
        cli_error("nothing was compared: a run has no selected event, or no metric has a value");
    return CLI_FAILED;
}

static int run(const cli_call *call, void *untyped)
{
    compare_args *args = untyped;
    char *group_by = NULL;
    int code = cli_filter_prepare(call, &args->filter);
    if (code == CLI_DONE)
        code = choose_runs(call, args);
    if (code == CLI_DONE)
        code = cli_join(&args->group_by, &group_by);
    args->options.group_by = group_by;
    if (code == CLI_DONE)
        code = compare(call, args);
    free(group_by);
    cli_filter_release(&args->filter);
    return code;
}

static const cli_group groups[] = {
    {.title = "Input", .flags = run_flags},
    {.flags = cli_long_thread_flags, .offset = FIELD(input)},
    {.flags = cli_input_flags, .offset = FIELD(input)},
    {.flags = cli_index_use_flags, .offset = FIELD(input)},
    {.title = "Filters", .flags = cli_filter_flags, .offset = FIELD(filter)},
    {.title = "Comparison", .flags = flags},
    {.title = "Output", .flags = output_flags},
    CLI_UPSTREAM_GROUP(FIELD(input)),
    {0},
};

static const cli_example examples[] = {
    {"What changed between two runs?",
     "pfw generate a 2 5000 && pfw generate b 2 5000 2 && pfw compare a b"},
    {"A check for CI", "pfw compare traces traces --metrics duration --fail-on-regression"},
    {0},
};

static const cli_example upstream_examples[] = {
    {"Two runs, as JSON", "dftracer_comparator --baseline traces --variant traces --format json"},
    {0},
};

const cli_command cli_compare = {
    .name = "compare",
    .operands = "[OPTION]... BASELINE VARIANT",
    .summary = "say what changed between runs",
    .description =
        "Compares POSIX and STDIO calls, or the events that the filters or a config "
        "file's nodes select.\nA regression is a rise (for bandwidth, a fall) by more than the "
        "threshold, which Cohen's d does not call negligible. With one run a side, d is "
        "taken across the events, and only for means. With more, values are means across runs, and "
        "d is taken across runs for every metric.",
    .groups = groups,
    .examples = examples,
    .upstream = {.name = "dftracer_comparator",
                 .differences = "It is the same under this name.",
                 .examples = upstream_examples},
    .args_size = sizeof(compare_args),
    .run = run,
};
