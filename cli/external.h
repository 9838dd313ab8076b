/* external.h - commands that are programs of their own. */
#ifndef CLI_EXTERNAL_H
#define CLI_EXTERNAL_H

/* Replaces this process with pfw-NAME, from beside this executable or else from
 * PATH. words is NAME and its arguments, ending in NULL. If there is no such
 * program, says so with a suggestion, and returns the exit code. */
int cli_run_external(char **words);

#endif
