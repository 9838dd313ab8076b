/* duql.c - tells a plain filter, which our queries can express, from the rest of duql. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "upstream/upstream.h"

typedef struct {
    bool has_pipe, has_like, has_negation;
} features;

static bool is_word_part(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '.';
}

static bool is_word_at(const char *p, const char *word)
{
    return strncasecmp(p, word, strlen(word)) == 0 && !is_word_part(p[strlen(word)]);
}

static const char *skip_token(const char *p)
{
    char first = *p++;
    if (first == '"' || first == '\'') {
        while (*p && *p != first)
            p += p[0] == '\\' && p[1] ? 2 : 1;
        return p + (*p != '\0');
    }
    while (is_word_part(first) && is_word_part(*p))
        p++;
    return p;
}

static features features_of(const char *query)
{
    features found = {0};
    for (const char *p = query; *p; p = skip_token(p)) {
        found.has_pipe |= *p == '|';
        found.has_like |= is_word_at(p, "like");
        if (is_word_at(p, "not")) {
            const char *next = skip_token(p);
            next += strspn(next, " \t\r\n");
            found.has_negation |= !is_word_at(next, "in") && !is_word_at(next, "exists");
        }
    }
    return found;
}

int upstream_take_duql(const cli_call *call, cli_args *args)
{
    const char *duql = args->of_alias.query;
    features found = features_of(duql ? duql : "");
    for (size_t i = 0; i < args->filter.queries.count; i++)
        found.has_pipe |= features_of(args->filter.queries.items[i]).has_pipe;
    if (found.has_pipe)
        return cli_usage_error(call, "a query must be a plain filter, with no '|'; for a pipeline, "
                                     "use 'pfw sql'");
    if (found.has_like)
        return cli_usage_error(call, "--duql does not take 'like'; use --query, whose wildcards "
                                     "are * and ?, or 'pfw sql'");
    if (found.has_negation)
        cli_warning("unlike in duql, 'not' keeps the events that lack the field; add 'and "
                    "exists(FIELD)' to leave them out");
    const pfw_option query = {.name = "duql", .type = PFW_OPTION_LIST, .may_be_empty = true};
    return duql ? cli_value_store(call, &query, duql, &args->filter.queries) : CLI_DONE;
}
