/* diagnose.c - pfw analyze and pfw diagnose: how a job used its files, and what to fix. */
#include <pfw/diagnosis.h>

#include "args.h"

typedef struct {
    cli_args common;
    pfw_list baseline;
} diagnosis_args;

#define FIELD(member) offsetof(diagnosis_args, member)

static const pfw_option diagnose_flags[] = {
    {.name = "json",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(format),
     .implies = "json",
     .help = "write every figure and table as JSON"},
    {.name = "baseline",
     .value = "RUN",
     .type = PFW_OPTION_LIST,
     .offset = FIELD(baseline),
     .names = PFW_NAMES_FILE,
     .help = "also say what changed since this run; repeat it for several files"},
    {0},
};

/* The text shows less than the JSON. */
static void note_idle_flags(const cli_call *call, const diagnosis_args *args)
{
    const pfw_diagnosis_options *options = &args->common.options.diagnosis;
    if (call->command == &cli_diagnose &&
        (options->top || options->buckets || options->sort || options->preset))
        cli_note("--top, --sort, --buckets and --preset shape only the tables that --json adds");
    else if (!options->view && (options->top || options->sort))
        cli_note("--top and --sort shape only the tables of --view and --json");
}

static int examine(const cli_call *call, diagnosis_args *args, pfw_trace *baseline)
{
    pfw_output output = cli_args_output(&args->common);
    pfw_diagnosis_options *options = &args->common.options.diagnosis;
    options->color = !output.path && cli_terminal_has_color();
    options->unicode = !output.path && cli_terminal_has_unicode();
    const pfw_table_options *table = &options->table;
    bool is_text = output.format == PFW_FORMAT_DEFAULT || output.format == PFW_FORMAT_TABLE;
    if (is_text && !table->name && !table->having && !table->columns && !table->limit)
        note_idle_flags(call, args);
    pfw_error err;
    const pfw_filter *filter = &args->common.filter.parts;
    return cli_exit_code(
        call->command == &cli_analyze
            ? pfw_analyze(args->common.input.trace, filter, options, &output, &err)
            : pfw_diagnose(args->common.input.trace, baseline, filter, options, &output, &err),
        &err);
}

static int run(const cli_call *call, void *untyped)
{
    diagnosis_args *args = untyped;
    cli_input baseline = args->common.input;
    baseline.paths = args->baseline;
    int code = cli_input_open(call, &args->common.input);
    if (code == CLI_DONE && baseline.paths.count)
        code = cli_input_open(call, &baseline);
    if (code == CLI_DONE)
        code = examine(call, args, baseline.trace);
    cli_input_close(&baseline);
    return code;
}

#define GROUPS(own_options, format_flags)                                                          \
    CLI_READING_GROUPS(cli_thread_flags), CLI_INPUT(cli_budget_flags),                             \
        CLI_FILTERS(CLI_FILTER_FLAGS_BUT_PRESET), CLI_OPTIONS("Analysis", own_options),            \
        CLI_OUTPUT_GROUPS(format_flags)

static const cli_group analyze_groups[] = {GROUPS(pfw_options_of_analyze, cli_report_flags), {0}};
static const cli_group diagnose_groups[] = {GROUPS(PFW_OPTIONS_OF_DIAGNOSE, diagnose_flags), {0}};

static const cli_example analyze_examples[] = {
    {"The job on one screen", "pfw analyze traces"},
    {"Which rank moves the most data?", "pfw analyze traces --view process --sort bytes --top 5"},
    {0},
};

static const cli_example diagnose_examples[] = {
    {"Why is this job slow?", "pfw diagnose traces"},
    {"Did a change help?", "pfw diagnose traces --baseline traces/trace-0-of-4.pfw.gz"},
    {0},
};

const cli_command cli_analyze = {
    .name = "analyze",
    .operands = "[OPTION]... PATH...",
    .summary = "sum up a job's I/O on one screen",
    .description =
        "Prints the health of the traces, the time budget, files, bytes, bandwidth, I/O time and "
        "how much "
        "of it compute does not hide, the self time of each layer, and the I/O over time. "
        "Files of the system, shared memory and temporary files are counted apart from the "
        "application's.",
    .groups = analyze_groups,
    .examples = analyze_examples,
    .args_size = sizeof(diagnosis_args),
    .run = run,
};

const cli_command cli_diagnose = {
    .name = "diagnose",
    .operands = "[OPTION]... PATH...",
    .summary = "say why a job is slow, and what to try",
    .description =
        "Names the bottleneck, splits the job's time by what it waits for, and says whether I/O is "
        "the problem. "
        "Findings follow, ranked by the seconds that a fix could save. "
        "Each has evidence, advice, and a query for pfw view that selects its events, or their "
        "kind where no query can tell them apart. A # in a path stands for digits.",
    .groups = diagnose_groups,
    .examples = diagnose_examples,
    .args_size = sizeof(diagnosis_args),
    .run = run,
};
