/* input.c - opens a trace set as the flags ask. */
#include "input.h"

#include <sys/resource.h>

#include "message.h"
#include "progress.h"
#include "signals.h"

#define FIELD(member) offsetof(cli_input, member)

const pfw_option cli_path_flags[] = {
    {.value = "PATH",
     .type = PFW_OPTION_LIST,
     .offset = FIELD(paths),
     .names = PFW_NAMES_FILE,
     .help = "a trace, a directory to search for *.pfw and *.pfw.gz, or - for standard input"},
    {.name = "directory",
     .letter = 'd',
     .value = "DIR",
     .type = PFW_OPTION_LIST,
     .offset = FIELD(paths),
     .names = PFW_NAMES_DIRECTORY,
     .help = "read this directory too; may be repeated"},
    {.name = "files",
     .value = "FILE",
     .type = PFW_OPTION_LIST,
     .offset = FIELD(paths),
     .greedy = true,
     .names = PFW_NAMES_FILE,
     .help = "read these files too"},
    {0},
};

#define THREADS                                                                                    \
    .name = "threads", .value = "N", .type = PFW_OPTION_NUMBER, .offset = FIELD(threads),          \
    .min = 1, .max = CLI_MAX_THREADS,                                                              \
    .help = "threads to use (default: the CPUs that this job may use)"

const pfw_option cli_thread_flags[] = {{THREADS, .letter = 't'}, {0}};
const pfw_option cli_long_thread_flags[] = {{THREADS}, {0}};

#define FORCE                                                                                      \
    .name = "force", .type = PFW_OPTION_SWITCH, .offset = FIELD(force),                            \
    .help = "let the output replace a trace, and a partial result an earlier one"

const pfw_option cli_force_flags[] = {{FORCE, .letter = 'f'}, {0}};
const pfw_option cli_long_force_flags[] = {{FORCE}, {0}};

const pfw_option cli_input_flags[] = {
    {.name = "strict",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(strict),
     .help = "exit with 1 if a trace is damaged"},
    {.name = "index-dir",
     .value = "DIR",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(index_dir),
     .names = PFW_NAMES_DIRECTORY,
     .help = "keep the index in DIR/.dftindex, and use no other"},
    {0},
};

const pfw_option cli_index_use_flags[] = {
    {.name = "no-index",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(no_index),
     .help = "neither use nor build an index"},
    {.name = "no-auto-index",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(no_auto_index),
     .help = "use an index, but do not build one"},
    {.name = "explain",
     .type = PFW_OPTION_SWITCH,
     .offset = FIELD(explain),
     .help = "say what the index skipped, and why"},
    {0},
};

const pfw_option cli_budget_flags[] = {
    {.name = "memory-budget",
     .value = "SIZE",
     .type = PFW_OPTION_SIZE,
     .offset = FIELD(memory_budget),
     .min = 1,
     .help = "what may wait in memory before it goes to a file in $TMPDIR (default: 64MiB)"},
    {0},
};

static pfw_index_mode index_mode(const cli_input *input)
{
    if (input->no_index)
        return PFW_INDEX_OFF;
    return input->no_auto_index ? PFW_INDEX_USE_ONLY : PFW_INDEX_AUTO;
}

pfw_options cli_input_begin(cli_input *input)
{
    pfw_options options = PFW_INIT(pfw_options);
    options.threads = (uint32_t)input->threads;
    options.pattern = input->pattern;
    options.memory_budget = input->memory_budget;
    options.strict = input->strict;
    options.index_mode = index_mode(input);
    options.explain = input->explain;
    options.index_dir = input->index_dir;
    options.cancel = &cli_cancel;
    options.on_message = cli_on_message;
    options.on_progress = !cli_team && cli_progress_wanted() ? cli_on_progress : NULL;

    clock_gettime(CLOCK_MONOTONIC, &input->opened_at);
    return options;
}

pfw_list cli_input_paths(const cli_call *call, const cli_input *input)
{
    if (input->paths.count || !call->alias || !call->alias->default_path)
        return input->paths;
    return (pfw_list){(const char **)&call->alias->default_path, 1};
}

int cli_input_open(const cli_call *call, cli_input *input)
{
    pfw_list paths = cli_input_paths(call, input);
    if (paths.count == 0)
        return cli_usage_error(call, "no input given: name a trace, a directory, or - for "
                                     "standard input");

    pfw_options options = cli_input_begin(input);
    pfw_error err;
    pfw_status status =
        pfw_trace_open_together(paths.items, paths.count, &options, cli_team, &input->trace, &err);
    return cli_exit_code(status, &err);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void report_usage(const struct timespec *start)
{
    struct timespec now;
    struct rusage usage;
    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0 || getrusage(RUSAGE_SELF, &usage) != 0)
        return;
    double elapsed =
        (double)(now.tv_sec - start->tv_sec) + (double)(now.tv_nsec - start->tv_nsec) / 1e9;
    cli_note("took %.3f s, %.3f s of CPU time and %ld MiB of memory", elapsed,
             seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), usage.ru_maxrss / 1024);
}

void cli_input_close(cli_input *input)
{
    pfw_trace_close(input->trace);
    input->trace = NULL;
    if (input->time_profiling && input->opened_at.tv_sec)
        report_usage(&input->opened_at);
}

bool cli_input_has_result(const cli_input *input, pfw_status status)
{
    return status == PFW_OK || status == PFW_EPARTIAL || (status == PFW_ECORRUPT && input->strict);
}
