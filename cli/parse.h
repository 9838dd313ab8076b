/* parse.h - fills a command's arguments from its words. */
#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include "command.h"

typedef enum { CLI_RUN = 0, CLI_SHOW_HELP, CLI_SHOW_VERSION } cli_request;

/* What a word asks for if it is one of the flags that every command has, else CLI_RUN. */
cli_request cli_request_of(const char *word);

/* words ends in NULL, and args is zeroed. `given` is as in cli_call. Returns an exit code; whatever
 * it is, pass args to cli_parse_release. */
int cli_parse(const cli_call *call, char **words, void *args, bool *given, cli_request *request);

/* Frees the lists in args. */
void cli_parse_release(const cli_call *call, void *args);

#endif
