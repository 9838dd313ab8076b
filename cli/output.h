/* output.h - everything that goes to standard output. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <limits.h>
#include <pfw/pfw.h>

#include "message.h"

/* Call before opening any file. Returns false if the standard streams are unusable. */
bool cli_output_start(void);

/* Buffered; cli_output_finish reports a failure. */
CLI_PRINTF(1) void cli_print(const char *format, ...);

/* Where the library writes a result: to path, or for NULL and "-" to standard
 * output. format is a value of --format, or NULL for the call's default. */
pfw_output cli_output(const char *path, const char *format, bool force);

typedef struct {
    char text[PATH_MAX];
} cli_path;

/* In any letter case, and also before .gz. The path may be NULL. */
bool cli_has_ending(const char *path, const char *ending);

/* Either may be NULL. */
bool cli_is_same_file(const char *a, const char *b);

/* Copies path, and adds an ending that it lacks. Returns an exit code. */
int cli_path_ending(const char *path, const char *ending, cli_path *out);

/* What standard output can show. */
bool cli_terminal_has_color(void);
bool cli_terminal_has_unicode(void);

/* What a command that writes files did: on standard error, or as its alias prints it. */
CLI_PRINTF(2) void cli_result_line(const cli_call *call, const char *format, ...);
void cli_result_note(const cli_call *call, const char *text,
                     const char *path); /* instead of lines */
void cli_result_end(const cli_call *call, pfw_status status);

void cli_print_view_summary(const pfw_summary *summary);

/* Closes standard output. Returns code, or CLI_FAILED if something was not written. */
int cli_output_finish(int code);

#endif
