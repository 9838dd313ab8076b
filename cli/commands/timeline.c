/* timeline.c - pfw timeline: the figures behind a picture of the job. */
#include "args.h"

static const pfw_option format_flags[] = {
    {.name = "json",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(format),
     .implies = "json",
     .help = "write JSON, which is the default"},
    {0},
};

static const cli_group groups[] = {
    CLI_READING_GROUPS(cli_thread_flags),     CLI_INPUT(cli_budget_flags),
    CLI_FILTERS(CLI_FILTER_FLAGS_BUT_PRESET), CLI_OPTIONS("Picture", pfw_options_of_timeline),
    CLI_OUTPUT_GROUPS(format_flags),          {0}};

static const cli_example examples[] = {
    {"What did each thread do in these 10 ms?",
     "pfw timeline traces --during 20ms,30ms --buckets 50"},
    {0},
};

const cli_command cli_timeline = {
    .name = "timeline",
    .operands = "[OPTION]... PATH...",
    .summary = "write the spans of a stretch of time as JSON, merged to fit a picture",
    .description = "Writes each process's time budget by column, and its threads' spans by depth. "
                   "--during is the window. 'pfw plot --kind timeline' draws this, and 'pfw serve' "
                   "lets you move through it.",
    .groups = groups,
    .examples = examples,
    .run = cli_run_operation,
};
