/* input.h - the flags of every command that reads traces. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include <time.h>

#include <pfw/pfw.h>

#include "command.h"

enum { CLI_MAX_THREADS = 4096 };

typedef struct {
    cli_list paths;
    uint64_t threads;
    const char *index_dir;
    bool strict, no_index, no_auto_index, explain, time_profiling;

    pfw_trace *trace; /* between cli_input_open and cli_input_close */
    struct timespec opened_at;
} cli_input;

/* Each of these fills a cli_input. */
extern const cli_flag cli_input_flags[];
extern const cli_flag cli_index_use_flags[]; /* for commands that can do without an index */
extern const cli_flag cli_upstream_flags[];

/* Finds the traces. With no path, reads default_path; if that is NULL too, it
 * is a usage error. Returns an exit code. */
int cli_input_open(const cli_call *call, cli_input *input, const char *default_path);
void cli_input_close(cli_input *input);

/* Whether a call that returned status has a result, despite any damage or unread file. */
bool cli_input_has_result(const cli_input *input, pfw_status status);

#endif
