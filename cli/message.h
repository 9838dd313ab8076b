/* message.h - everything that goes to standard error. */
#ifndef CLI_MESSAGE_H
#define CLI_MESSAGE_H

#include <pfw/pfw.h>

#include "command.h"

#define CLI_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

/* If set, it is offered each line first, and returns whether it has dealt with it. */
extern bool (*cli_intercept)(bool is_error, const char *text);

/* These print one line through pfw_printable, so their arguments may be any text. */
CLI_PRINTF(1) void cli_warning(const char *format, ...);
CLI_PRINTF(1) void cli_note(const char *format, ...);
CLI_PRINTF(1) void cli_summary(const char *format, ...); /* no prefix: scripts parse it */
CLI_PRINTF(1) void cli_error(const char *format, ...);

/* Also points to the call's help, or with NULL to the overview. Returns CLI_USAGE. */
CLI_PRINTF(2) int cli_usage_error(const cli_call *call, const char *format, ...);

int cli_out_of_memory(void); /* returns CLI_FAILED */

/* The on_message of pfw_options. */
void cli_on_message(void *user, pfw_severity severity, const char *message);

/* Reports a library call's failure, if it is one worth a word, and returns the exit code. */
int cli_exit_code(pfw_status status, const pfw_error *err);

#endif
