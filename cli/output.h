/* output.h - everything that goes to standard output. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <pfw/pfw.h>

#include "message.h"

/* Call before opening any file. Returns false if the standard streams are unusable. */
bool cli_output_start(void);

/* Buffered; cli_output_finish reports a failure. */
CLI_PRINTF(1) void cli_print(const char *format, ...);

/* Where the library writes a result: to path, or for NULL and "-" to standard
 * output. format is a value of --format, or NULL for the call's default. */
pfw_output cli_output(const char *path, const char *format);

/* Closes standard output. Returns code, or CLI_FAILED if something was not written. */
int cli_output_finish(int code);

#endif
