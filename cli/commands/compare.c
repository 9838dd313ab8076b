/* compare.c - pfw compare: what changed between runs. */
#include <inttypes.h>
#include <pfw/analysis.h>

#include "args.h"

typedef struct {
    cli_args common;
    pfw_list baselines, variants;
    const char *runs[2];
    bool no_color, fail_on_regression;
} compare_args;

#define FIELD(member) offsetof(compare_args, member)

static const pfw_option run_flags[] = {
    {.value = "BASELINE",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(runs[0]),
     .names = PFW_NAMES_FILE,
     .help = "the run before the change: a trace or a directory"},
    {.value = "VARIANT",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(runs[1]),
     .names = PFW_NAMES_FILE,
     .help = "the run after it"},
    {.name = "baseline",
     .value = "RUN",
     .type = PFW_OPTION_LIST,
     .offset = FIELD(baselines),
     .greedy = true,
     .names = PFW_NAMES_FILE,
     .help = "the same as BASELINE, but for any number of runs; may be repeated"},
    {.name = "variant",
     .value = "RUN",
     .type = PFW_OPTION_LIST,
     .offset = FIELD(variants),
     .greedy = true,
     .names = PFW_NAMES_FILE,
     .help = "the same for VARIANT"},
    {.name = "force",
     .letter = 'f',
     .type = PFW_OPTION_SWITCH,
     .offset = CLI_AT(input.force),
     .help = "rebuild the index even where it is fresh, and let the output replace a trace"},
    {0},
};

static const pfw_option flags[] = {
    {.name = "fail-on-regression",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(fail_on_regression),
     .help = "exit with 1 if any metric regressed, a run is incomplete, or nothing was compared"},
    {0},
};

static const pfw_option output_flags[] = {
    {.name = "no-color",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(no_color),
     .help = "no colours on a terminal, as with NO_COLOR set"},
    {0},
};

static int choose_runs(const cli_call *call, compare_args *args)
{
    pfw_compare_options *options = &args->common.options.compare;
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

static int compare(compare_args *args)
{
    pfw_compare_options *options = &args->common.options.compare;
    pfw_output output = cli_args_output(&args->common);
    options->rebuild |= args->common.input.force;
    options->color = !output.path && !args->no_color && cli_terminal_has_color();
    options->unicode = !output.path && cli_terminal_has_unicode();

    pfw_options trace_options = cli_input_begin(&args->common.input);
    pfw_error err;
    pfw_compare_summary summary = PFW_INIT(pfw_compare_summary);
    pfw_status status =
        pfw_compare(&trace_options, &args->common.filter.parts, options, &output, &summary, &err);
    int code = cli_exit_code(status, &err);
    uint64_t regressions = summary.regressions;
    if (code != CLI_DONE || !args->fail_on_regression)
        return code;
    if (!summary.compared)
        cli_error("nothing was compared: a run has no selected event, or no metric has a value");
    else if (regressions)
        cli_error("%" PRIu64 " metric%s regressed", regressions, regressions == 1 ? "" : "s");
    if (summary.incomplete)
        cli_error("an incomplete run cannot pass the check; record it again");
    return summary.compared && !regressions && !summary.incomplete ? CLI_DONE : CLI_FAILED;
}

static int run(const cli_call *call, void *untyped)
{
    compare_args *args = untyped;
    int code = choose_runs(call, args);
    return code == CLI_DONE ? compare(args) : code;
}

static const cli_group groups[] = {
    {.title = "Input", .flags = run_flags},
    CLI_INPUT(cli_long_thread_flags),
    CLI_INPUT(cli_input_flags),
    CLI_INPUT(cli_index_use_flags),
    CLI_FILTERS(cli_filter_flags),
    CLI_OPTIONS("Comparison", pfw_options_of_compare),
    {.flags = flags},
    {.title = "Output", .flags = cli_output_flags},
    {.flags = cli_report_flags},
    {.flags = output_flags},
    {0},
};

static const cli_example examples[] = {
    {"What changed between two runs?",
     "pfw generate a 2 5000 && pfw generate b 2 5000 2 && pfw compare a b"},
    {"A check for CI", "pfw compare traces traces --fail-on-regression"},
    {0},
};

const cli_command cli_compare = {
    .name = "compare",
    .operands = "[OPTION]... BASELINE VARIANT",
    .summary = "say what changed between runs",
    .description =
        "Compares POSIX and STDIO calls (all events, if a run has none), or the events that the "
        "filters or a config file's nodes select. Of a folder with several runs it takes the "
        "latest.\n"
        "By default only time regresses: an operation's total, or its mean at like count and size, "
        "if that adds over 5% to the time of all compared calls. Fewer, larger calls are only a "
        "change. "
        "A regression also exceeds the threshold, and Cohen's d does not call it negligible. With "
        "one run a side, d is "
        "taken across the events, and only for means. With more, values are means across runs, and "
        "d is taken across runs for every metric.",
    .groups = groups,
    .examples = examples,
    .args_size = sizeof(compare_args),
    .run = run,
};
