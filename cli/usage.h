/* usage.h - help for a terminal, and the words that it shares with the man page. */
#ifndef CLI_USAGE_H
#define CLI_USAGE_H

#include "command.h"

#define CLI_PURPOSE "query DFTracer and Chrome traces"
#define CLI_EXTERNAL_RULE                                                                          \
    "Any other COMMAND runs the program pfw-COMMAND, from beside pfw or from PATH."

/* The meaning of each exit code, from 0, ending in NULL. */
extern const char *const cli_exit_meanings[];

typedef struct {
    char text[512];
} cli_flag_help;

/* A flag's help, with its choices and its default. */
cli_flag_help cli_describe_flag(const pfw_option *flag);

void cli_print_overview(void);
void cli_print_help(const cli_call *call);

#endif
