/* flags.c - the flags that only the programs of dftracer-utils have. */
#include "upstream/upstream.h"

static const pfw_option common_flags[] = {
    {.name = "executor-threads",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     .offset = CLI_AT(input.threads),
     .min = 1,
     .max = CLI_MAX_THREADS,
     .help = "the same as --threads"},
    {.name = "time-profiling",
     .type = PFW_OPTION_SWITCH,
     .offset = CLI_AT(input.time_profiling),
     .help = "report the time and memory used"},
    HINT("io-threads", "N", NUMBER, TUNING),
    HINT("checkpoint-size", "SIZE", SIZE, TUNING),
    {0},
};

static const pfw_option watchdog_flags[] = {
    HINT("disable-watchdog", NULL, SWITCH,
         .help = "a tuning hint; no effect on results, since there is no watchdog"),
    HINT("watchdog-global-timeout", "S", REAL, TUNING),
    HINT("watchdog-task-timeout", "S", REAL, TUNING),
    HINT("watchdog-interval", "S", REAL, TUNING),
    HINT("watchdog-warning-threshold", "S", REAL, TUNING),
    HINT("watchdog-idle-timeout", "S", REAL, TUNING),
    HINT("watchdog-deadlock-timeout", "S", REAL, TUNING),
    {0},
};

static const pfw_option view_flags[] = {
    {.name = "duql",
     .value = "QUERY",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(of_alias.query),
     .may_be_empty = true,
     .help = "a plain filter, as for --query; for a pipeline, use 'pfw sql'"},
    {.name = "group-by",
     .value = "FIELD,...",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(of_alias.groups),
     .help = "print a row for each value of these fields, or of file_path, host_name or arg:KEY"},
    {.name = "agg",
     .value = "REDUCER,...",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(of_alias.reducers),
     .help = "the columns of those rows: count (the default), or sum, min, max, mean, var or std "
             "with a field, as in sum:dur"},
    {0},
};

static const pfw_option aggregator_flags[] = {
    HINT("compression-level", "N", NUMBER, .max = 9, TUNING),
    HINT("chunk-size", "MIB", NUMBER, TUNING),
    HINT("read-batch-size", "MIB", NUMBER, TUNING),
    {0},
};

static const pfw_option tree_flags[] = {
    HINT("recursive", NULL, SWITCH, .letter = 'r',
         .help = "a hint; no effect on results, since subdirectories are always searched"),
    {.name = "no-save",
     .type = PFW_OPTION_SWITCH,
     .offset = CLI_AT(of_alias.switches[NO_SAVE]),
     .help = "write no Chrome JSON"},
    {.name = "text",
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     .offset = CLI_AT(of_alias.text),
     .names = PFW_NAMES_FILE,
     .help = "write the tree as text too"},
    {.name = "analyze",
     .type = PFW_OPTION_SWITCH,
     .offset = CLI_AT(of_alias.switches[ANALYZE]),
     .help = "print the statistics too"},
    {.name = "verbose",
     .letter = 'v',
     .type = PFW_OPTION_SWITCH,
     .offset = CLI_AT(input.time_profiling),
     .help = "the same as --time-profiling"},
    {0},
};

static const pfw_option index_flags[] = {
    HINT("dimensions", "FIELD,...", TEXT, .may_be_empty = true,
         .help = "a tuning hint; no effect on results, since every field is indexed"),
    HINT("expected-entries", "N", NUMBER, TUNING),
    HINT("false-positive-rate", "RATE", TEXT, TUNING),
    HINT("read-batch-size", "N", NUMBER, TUNING),
    HINT("manifest", NULL, SWITCH, TUNING),
    HINT("rebuild-summaries", NULL, SWITCH,
         .help = "a hint; no effect on results, since summaries are never out of date"),
    {0},
};

static const pfw_option merge_flags[] = {
    HINT("channel-capacity", "N", NUMBER, TUNING),
    HINT("batch-size", "N", NUMBER, TUNING),
    {0},
};

static const pfw_option organize_flags[] = {
    HINT("with-aggregation", NULL, SWITCH,
         .help =
             "a hint to cache aggregates; no effect on results, since they are computed from the "
             "index"),
    HINT("time-interval-ms", "MS", REAL, .min = 1,
         .help = "a hint for that cache; no effect on results"),
    HINT("memory-budget-mb", "N", NUMBER, TUNING),
    HINT("estimated-file-bytes-mb", "N", NUMBER, TUNING),
    {0},
};

static const pfw_option reader_flags[] = {
    HINT("checkpoint-size", "SIZE", SIZE, .letter = 'c', TUNING),
    HINT("read-buffer-size", "SIZE", SIZE, TUNING),
    {0},
};

static const pfw_option reconstruct_flags[] = {
    HINT("index-dir", "DIR", TEXT, .names = PFW_NAMES_DIRECTORY,
         .help = "a hint; no effect on results, since the provenance is in ordinary files"),
    {0},
};

#define TITLE .title = "From dftracer-utils"
#define COMMON {TITLE, .flags = common_flags}

const cli_group upstream_groups[] = {COMMON, {0}};
const cli_group upstream_view_groups[] = {COMMON, {.flags = view_flags}, {0}};
const cli_group upstream_aggregator_groups[] = {COMMON, {.flags = aggregator_flags}, {0}};
const cli_group upstream_tree_groups[] = {COMMON, {.flags = tree_flags}, {0}};
const cli_group upstream_index_groups[] = {COMMON, {.flags = index_flags}, {0}};
const cli_group upstream_merge_groups[] = {
    COMMON, {.flags = merge_flags}, {.flags = watchdog_flags}, {0}};
const cli_group upstream_organize_groups[] = {COMMON, {.flags = organize_flags}, {0}};
const cli_group upstream_reader_groups[] = {{TITLE, .flags = reader_flags}, {0}};
const cli_group upstream_reconstruct_groups[] = {COMMON, {.flags = reconstruct_flags}, {0}};
const cli_group upstream_split_groups[] = {COMMON, {.flags = watchdog_flags}, {0}};
