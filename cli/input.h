/* input.h - the flags of every command that reads traces. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include <time.h>

#include <pfw/pfw.h>

#include "command.h"

enum { CLI_MAX_THREADS = 4096 };

typedef struct {
    pfw_list paths;
    uint64_t threads, memory_budget;
    const char *index_dir, *pattern;
    bool strict, no_index, no_auto_index, explain, time_profiling;
    bool force; /* the output may replace a trace */

    pfw_trace *trace; /* between cli_input_open and cli_input_close */
    struct timespec opened_at;
} cli_input;

/* Each of these fills a cli_input. */
extern const pfw_option cli_path_flags[], cli_thread_flags[], cli_input_flags[];
extern const pfw_option cli_long_thread_flags[]; /* where -t means something else */
extern const pfw_option cli_index_use_flags[];   /* for commands that can do without an index */
extern const pfw_option cli_budget_flags[];      /* for commands that read by process */
extern const pfw_option cli_force_flags[], cli_long_force_flags[]; /* for commands with --output */

/* The options, for a call that opens its traces itself. */
pfw_options cli_input_begin(cli_input *input);

/* The paths that were named, or else the default of the call's alias. */
pfw_list cli_input_paths(const cli_call *call, const cli_input *input);

/* Finds the traces. No path is a usage error. Returns an exit code. */
int cli_input_open(const cli_call *call, cli_input *input);
void cli_input_close(cli_input *input);

/* Whether a call that returned status has a result, despite any damage or unread file. */
bool cli_input_has_result(const cli_input *input, pfw_status status);

#endif
