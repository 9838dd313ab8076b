/* filter.c - builds a pfw_filter from flags. */
#include "filter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"

#define FIELD(member) offsetof(cli_filter, member)

static const char *const presets[] = {"io", "compute", "dlio", NULL};

const pfw_option cli_filter_flags[] = {
    {.name = "preset",
     .value = "NAME",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(parts.preset),
     .choices = presets,
     .help = "keep one kind of event"},
    {.name = "query",
     .letter = 'q',
     .value = "QUERY",
     .type = PFW_OPTION_LIST,
     .offset = FIELD(queries),
     .may_be_empty = true,
     .help = "keep events that match, such as 'cat == \"POSIX\" and dur > 10ms'; may be repeated. "
             "Beside the records' own fields there are derived ones, which 'pfw help view' lists"},
    {.name = "recipe",
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(parts.recipe),
     .names = PFW_NAMES_FILE,
     .help = "apply the filter saved in this file"},
    {.name = "time-range",
     .value = "MIN,MAX",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(parts.time_range),
     .help = "keep events that start in this range; on a trace stamped with dates, 0,500ms is the "
             "job's first half second"},
    {.name = "at",
     .value = "TIME",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(parts.at),
     .help = "keep events under way at this time after the job's start, as in 40s"},
    {.name = "during",
     .value = "FROM,TO",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(parts.during),
     .help = "keep events that overlap this part of the job, as in 40s,41s"},
    {.name = "run",
     .value = "N|latest|all",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(parts.run),
     .help = "where traces of several runs lie together, read this one; 'pfw info' lists them "
             "(default: latest for analyze, diagnose and compare, else all)"},
    {.name = "min-duration",
     .value = "TIME",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(parts.min_duration),
     .help = "keep events at least this long, in microseconds or with a unit, as in 10ms"},
    {.name = "max-duration",
     .value = "TIME",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(parts.max_duration),
     .help = "keep events at most this long; 0 is no bound"},
    {.name = "lines",
     .value = "FIRST,LAST",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(lines),
     .help = "keep records that start on these lines of each file, counted from 1; either side may "
             "be empty"},
    {.name = "bytes",
     .value = "START,END",
     .type = PFW_OPTION_TEXT,
     .offset = FIELD(bytes),
     .help = "keep records that start in these bytes of each file's text, counted from 0 and "
             "without END, as in 0,4MiB; either side may be empty"},
    {0},
};

bool cli_filter_given(const cli_filter *filter)
{
    const pfw_filter *parts = &filter->parts;
    return filter->queries.count > 0 || parts->preset || parts->recipe || parts->time_range ||
           parts->min_duration || parts->max_duration || filter->lines || filter->bytes ||
           parts->at || parts->during || parts->run;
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
    const pfw_list *queries = &filter->queries;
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

/* A flag whose value is two bounds. */
typedef struct {
    const char *name;
    pfw_option low, high;
} range_flag;

/* An upper bound of 0 would be no bound to the library, the opposite of what it says. */
static const range_flag line_range = {
    "--lines",
    {.value = "FIRST of --lines", .type = PFW_OPTION_NUMBER, .min = 1},
    {.value = "LAST of --lines", .type = PFW_OPTION_NUMBER, .min = 1}};
static const range_flag byte_range = {
    "--bytes",
    {.value = "START of --bytes", .type = PFW_OPTION_SIZE},
    {.value = "END of --bytes", .type = PFW_OPTION_SIZE, .min = 1}};

/* An empty side leaves its bound at 0. text may be NULL. */
static int read_range(const cli_call *call, const range_flag *flag, const char *text, uint64_t *low,
                      uint64_t *high)
{
    if (!text)
        return CLI_DONE;
    const char *comma = strchr(text, ',');
    if (!comma)
        return cli_usage_error(
            call, "%s must be two bounds with a comma between, such as '10,20' or '10,', not '%s'",
            flag->name, text);
    char *before = strndup(text, (size_t)(comma - text));
    if (!before)
        return cli_out_of_memory();
    int code = *before ? cli_value_store(call, &flag->low, before, low) : CLI_DONE;
    free(before);
    if (code != CLI_DONE || comma[1] == '\0')
        return code;
    code = cli_value_store(call, &flag->high, comma + 1, high);
    if (code == CLI_DONE && *high < *low)
        return cli_usage_error(call, "%s ends before it starts: '%s'", flag->name, text);
    return code;
}

int cli_filter_prepare(const cli_call *call, cli_filter *filter)
{
    pfw_filter *parts = &filter->parts;
    parts->struct_size = sizeof *parts;
    parts->names = filter->names.items;
    parts->name_count = filter->names.count;
    parts->categories = filter->categories.items;
    parts->category_count = filter->categories.count;
    if (filter->queries.count == 1)
        parts->query = filter->queries.items[0];
    int code = filter->queries.count > 1 ? join_queries(filter) : CLI_DONE;
    if (code == CLI_DONE)
        code = read_range(call, &line_range, filter->lines, &parts->first_line, &parts->last_line);
    if (code == CLI_DONE)
        code = read_range(call, &byte_range, filter->bytes, &parts->start_byte, &parts->end_byte);
    return code == CLI_DONE ? check(parts) : code;
}

void cli_filter_release(cli_filter *filter)
{
    free(filter->joined_query);
}
