/* commands.h - the commands of pfw that ranks can share, and their names in dftracer-utils. */
#ifndef MPI_COMMANDS_H
#define MPI_COMMANDS_H

#include "command.h"

extern const cli_command *const shared_commands[]; /* ends in NULL */

/* The command of a dftracer_*_mpi program, or NULL. It lasts until the next call. */
const cli_alias *find_upstream_program(const char *name);

#endif
