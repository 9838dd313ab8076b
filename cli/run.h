/* run.h - what pfw and pfw-mpi do once they know the command. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include "command.h"

void cli_print_version(void);

/* words are the arguments after the command, ending in NULL. Returns the exit code. */
int cli_run_call(const cli_call *call, char **words);

#endif
