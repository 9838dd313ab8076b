/* filter.c - builds a pfw_filter from flags. */
#include "filter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"

#define FIELD(member) offsetof(cli_filter, member)

static const char *const presets[] = {"io", "compute", "dlio", NULL};

const cli_flag cli_filter_flags[] = {
    {.name = "query",
     .letter = 'q',
     .value = "QUERY",
     .type = CLI_LIST,
     .offset = FIELD(queries),
     .may_be_empty = true,
     .help = "keep events that match, such as 'cat == \"POSIX\" and dur > 10ms'; may be repeated"},
    {.name = "preset",
     .value = "NAME",
     .type = CLI_TEXT,
     .offset = FIELD(parts.preset),
     .choices = presets,
     .help = "keep one kind of event"},
    {.name = "recipe",
     .value = "FILE",
     .type = CLI_TEXT,
     .offset = FIELD(parts.recipe),
     .completes = CLI_FILES,
     .help = "apply the filter saved in this file"},
    {.name = "time-range",
     .value = "MIN,MAX",
     .type = CLI_TEXT,
     .offset = FIELD(parts.time_range),
     .help = "keep events that start in this range; on a trace stamped with dates, 0,500ms is the "
             "job's first half second"},
    {.name = "min-duration",
     .value = "TIME",
     .type = CLI_TEXT,
     .offset = FIELD(parts.min_duration),
     .help = "keep events at least this long, in microseconds or with a unit, as in 10ms"},
    {.name = "max-duration",
     .value = "TIME",
     .type = CLI_TEXT,
     .offset = FIELD(parts.max_duration),
     .help = "keep events at most this long; 0 is no bound"},
    {0},
};

bool cli_filter_given(const cli_filter *filter)
{
    const pfw_filter *parts = &filter->parts;
    return filter->queries.count > 0 || parts->preset || parts->recipe || parts->time_range ||
           parts->min_duration || parts->max_duration;
}

static int check(const pfw_filter *filter)
{
    pfw_error err;
    return cli_exit_code(pfw_filter_check(filter, &err), &err);
}

/* Each query is checked alone first. An error then points into the text as it
 * was typed, and "a) or (b" cannot pair up with the parentheses added here. */
static int join_queries(cli_filter *filter)
{
    const cli_list *queries = &filter->queries;
    size_t size = 1;
    for (size_t i = 0; i < queries->count; i++) {
        pfw_filter alone = PFW_INIT(pfw_filter);
        alone.query = queries->items[i];
        int code = check(&alone);
        if (code != CLI_DONE)
            return code;
        size += strlen(alone.query) + strlen(" and ()");
    }

    char *joined = calloc(1, size);
    if (!joined)
        return cli_out_of_memory();
    size_t used = 0;
    for (size_t i = 0; i < queries->count; i++) {
        const char *query = queries->items[i];
        if (query[strspn(query, " \t\r\n")] == '\0')
            continue; /* selects everything */
        used += (size_t)snprintf(joined + used, size - used, "%s(%s)", used ? " and " : "", query);
    }
    filter->joined_query = joined;
    filter->parts.query = joined;
    return CLI_DONE;
}

int cli_filter_prepare(cli_filter *filter)
{
    filter->parts.struct_size = sizeof filter->parts;
    if (filter->queries.count == 1)
        filter->parts.query = filter->queries.items[0];
    int code = filter->queries.count > 1 ? join_queries(filter) : CLI_DONE;
    return code == CLI_DONE ? check(&filter->parts) : code;
}

void cli_filter_release(cli_filter *filter)
{
    free(filter->joined_query);
}
