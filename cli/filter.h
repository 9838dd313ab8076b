/* filter.h - the flags that select events. */
#ifndef CLI_FILTER_H
#define CLI_FILTER_H

#include <pfw/pfw.h>

#include "command.h"

typedef struct {
    pfw_list queries, names, categories;
    const char *lines, *bytes;
    pfw_filter parts; /* complete after cli_filter_prepare */
    char *joined_query;
} cli_filter;

extern const pfw_option cli_filter_flags[];
#define CLI_FILTER_FLAGS_BUT_PRESET (&cli_filter_flags[1])

bool cli_filter_given(const cli_filter *filter);

/* Joins the queries, reads the ranges, and checks the whole without reading a
 * trace. Returns an exit code; whatever it is, call cli_filter_release. */
int cli_filter_prepare(const cli_call *call, cli_filter *filter);
void cli_filter_release(cli_filter *filter);

#endif
