/* value.h - checks a flag's value, and stores it. */
#ifndef CLI_VALUE_H
#define CLI_VALUE_H

#include "command.h"

/* Stores text in the field, whose type is the flag's. Returns an exit code. */
int cli_value_store(const cli_call *call, const cli_flag *flag, const char *text, void *field);

typedef struct {
    char text[256];
} cli_choices;

/* Spells a flag's choices as "a, b or c". */
cli_choices cli_value_choices(const cli_flag *flag);

/* Joins the items with commas, or sets NULL if there are none. The caller frees
 * the text. Returns an exit code. */
int cli_join(const cli_list *list, char **joined);

#endif
