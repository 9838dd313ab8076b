/* value.c - numbers, sizes, choices and lists on the command line. */
#include "value.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "suggest.h"

cli_choices cli_value_choices(const cli_flag *flag)
{
    cli_choices list = {{0}};
    for (const char *const *choice = flag->choices; *choice; choice++) {
        const char *separator = choice[1] ? ", " : " or ";
        size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%s", used ? separator : "", *choice);
    }
    return list;
}

static int check_choice(const cli_call *call, const cli_flag *flag, const char *text)
{
    cli_suggestion suggestion = {.typed = text};
    for (const char *const *choice = flag->choices; *choice; choice++) {
        if (strcmp(*choice, text) == 0)
            return CLI_DONE;
        cli_suggest(&suggestion, *choice);
    }
    if (suggestion.best)
        return cli_usage_error(call, "%s must be %s, not '%s'; did you mean '%s'?",
                               cli_flag_label(flag).text, cli_value_choices(flag).text, text,
                               suggestion.best);
    return cli_usage_error(call, "%s must be %s, not '%s'", cli_flag_label(flag).text,
                           cli_value_choices(flag).text, text);
}

static int read_number(const cli_call *call, const cli_flag *flag, const char *text, uint64_t *out)
{
    bool is_size = flag->type == CLI_SIZE;
    uint64_t number = 0;
    int failure = pfw_parse_size(text, &number);
    if (failure == EINVAL || (!is_size && text[strspn(text, "0123456789")]))
        return cli_usage_error(call, "%s must be %s, not '%s'", cli_flag_label(flag).text,
                               is_size ? "a size such as 65536 or 4MiB" : "a whole number", text);

    uint64_t max = flag->max ? flag->max : UINT64_MAX;
    if (failure || number > max)
        return cli_usage_error(call, "%s must be at most %" PRIu64 ", not '%s'",
                               cli_flag_label(flag).text, max, text);
    if (number < flag->min)
        return cli_usage_error(call, "%s must be at least %" PRIu64 ", not '%s'",
                               cli_flag_label(flag).text, flag->min, text);
    *out = number;
    return CLI_DONE;
}

static int read_real(const cli_call *call, const cli_flag *flag, const char *text, double *out)
{
    char *end = NULL;
    double number = strtod(text, &end);
    if (*end || !isfinite(number) || number < 0 || (flag->min && number == 0))
        return cli_usage_error(call, "%s must be a number %s, not '%s'", cli_flag_label(flag).text,
                               flag->min ? "above 0" : "of 0 or more", text);
    if (!flag->hint)
        *out = number;
    return CLI_DONE;
}

static int append(cli_list *list, const char *text)
{
    /* The capacity is the next power of two, so it needs no field. */
    if ((list->count & (list->count - 1)) == 0) {
        size_t capacity = list->count ? list->count * 2 : 1;
        const char **items = realloc(list->items, capacity * sizeof *items);
        if (!items)
            return cli_out_of_memory();
        list->items = items;
    }
    list->items[list->count++] = text;
    return CLI_DONE;
}

int cli_value_store(const cli_call *call, const cli_flag *flag, const char *text, void *field)
{
    if (flag->type == CLI_SWITCH) {
        if (!flag->hint)
            *(bool *)field = true;
        return CLI_DONE;
    }
    /* An empty word is most often a shell variable that was never set. */
    if (!*text && !flag->may_be_empty)
        return cli_usage_error(call, "%s is empty", cli_flag_label(flag).text);
    if (flag->type == CLI_REAL)
        return read_real(call, flag, text, field);
    if (flag->type == CLI_NUMBER || flag->type == CLI_SIZE) {
        uint64_t unused = 0;
        return read_number(call, flag, text, flag->hint ? &unused : field);
    }

    int code = flag->choices ? check_choice(call, flag, text) : CLI_DONE;
    if (code != CLI_DONE || flag->hint)
        return code;
    if (flag->type == CLI_LIST)
        return append(field, text);
    *(const char **)field = text;
    return CLI_DONE;
}

int cli_join(const cli_list *list, char **joined)
{
    size_t size = 0;
    for (size_t i = 0; i < list->count; i++)
        size += strlen(list->items[i]) + 1;
    char *end = *joined = size ? malloc(size) : NULL;
    for (size_t i = 0; end && i < list->count; i++)
        end = stpcpy(stpcpy(end, i ? "," : ""), list->items[i]);
    return size && !end ? cli_out_of_memory() : CLI_DONE;
}
