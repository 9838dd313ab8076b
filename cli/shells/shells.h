/* shells.h - completion scripts, written from the command tables. */
#ifndef CLI_SHELLS_H
#define CLI_SHELLS_H

#include "command.h"

void cli_print_bash(void);
void cli_print_zsh(void);
void cli_print_fish(void);

/* Calls visit for each command under each of its names. */
void cli_each_call(void (*visit)(const cli_call *call));

/* Prints the dftracer_* names, each after a space. */
void cli_print_alias_names(void);

/* Prints the words that a flag's value can be, between spaces. */
bool cli_has_words(const pfw_option *flag);
void cli_print_words(const pfw_option *flag);

#endif
