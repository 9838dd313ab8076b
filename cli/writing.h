/* writing.h - the flags and the summary of the commands that write traces. */
#ifndef CLI_WRITING_H
#define CLI_WRITING_H

#include <pfw/reshape.h>

#include "input.h"

typedef struct {
    bool force, verify, verify_only, verbose, no_compress;
    const char *level;
    pfw_write_options how;       /* after cli_writing_prepare */
    pfw_reshape_summary summary; /* for the library to fill in */
} cli_writing;

/* Each of these fills a cli_writing. */
extern const pfw_option cli_writing_flags[], cli_level_flags[], cli_no_compress_flags[];

int cli_writing_prepare(const cli_call *call, cli_writing *writing); /* returns an exit code */

/* Whether a call that returned status left a result to be described. */
bool cli_writing_has_result(const cli_writing *writing, pfw_status status);

/* Says how verifying went, if that was asked for, and ends the result. */
void cli_writing_end_result(const cli_call *call, const cli_writing *writing, pfw_status status);

/* Mebibytes, as bytes; at least 1 unless it is 0. */
uint64_t cli_bytes_of(double mebibytes);

/* A result line with the files and events written, or with the events that were only checked. */
void cli_writing_count_output(const cli_call *call, const cli_writing *writing);

#endif
