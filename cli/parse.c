/*
 * parse.c - matches words against a command's tables.
 *
 * Flags and operands mix freely until "--". No word is ever dropped: a second,
 * different value for a field that holds only one is an error.
 */
#include "parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "message.h"

/* The word that set a field. */
typedef struct {
    const pfw_option *flag;
    const char *text;
} setting;

typedef struct {
    const cli_call *call;
    char **words; /* those still to read */
    char *args;
    setting *settings; /* by the field's offset in args */
    size_t operands_seen;
    setting swallowed; /* a path that a list of other things took */
} parser;

static size_t field_offset(const cli_walk *at)
{
    return at->group->offset + at->flag->offset;
}

/* "-" alone is standard input. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] != '\0';
}

static int assign(parser *p, const cli_walk *at, const char *text)
{
    const pfw_option *flag = at->flag;
    size_t offset = field_offset(at);
    if (flag->type != PFW_OPTION_SWITCH && flag->type != PFW_OPTION_LIST && !flag->repeats &&
        !flag->hint) {
        setting earlier = p->settings[offset];
        if (earlier.flag && strcmp(earlier.text, text) != 0) {
            if (earlier.flag == flag)
                return cli_usage_error(p->call, "%s is given twice, as '%.200s' and as '%.200s'",
                                       cli_flag_label(flag).text, earlier.text, text);
            return cli_usage_error(p->call, "%s conflicts with %s: '%.200s' or '%.200s'?",
                                   cli_flag_label(flag).text, cli_flag_label(earlier.flag).text,
                                   text, earlier.text);
        }
        p->settings[offset] = (setting){flag, text};
    }
    return cli_value_store(p->call, flag, text, p->args + offset);
}

static int take_operand(parser *p, const char *word)
{
    size_t position = 0;
    for (cli_walk at = {.call = p->call}; cli_walk_next(&at);) {
        if (at.flag->name)
            continue;
        if (position++ == p->operands_seen || at.flag->type == PFW_OPTION_LIST) {
            p->operands_seen++;
            return assign(p, &at, word);
        }
    }
    return cli_usage_error(p->call, "unexpected argument '%s'", word);
}

/* attached is the value within the flag's own word, or NULL. */
static int take_flag(parser *p, const cli_walk *at, const char *attached)
{
    const pfw_option *flag = at->flag;
    if (!flag->value) {
        if (attached)
            return cli_usage_error(p->call, "--%s takes no value", flag->name);
        return assign(p, at, flag->implies ? flag->implies : "");
    }

    const char *text = attached;
    if (!text) {
        /* One dash may begin a negative number; two mean that the value was forgotten. */
        text = *p->words;
        if (!text || strncmp(text, "--", 2) == 0 || (flag->greedy && is_flag(text)))
            return cli_usage_error(p->call, "--%s needs a value: %s", flag->name,
                                   flag->choices ? pfw_option_choices(flag).text : flag->value);
        p->words++;
    }
    int code = assign(p, at, text);
    while (code == CLI_DONE && flag->greedy && *p->words && !is_flag(*p->words)) {
        if (flag->names == PFW_NAMES_NOTHING && access(*p->words, F_OK) == 0)
            p->swallowed = (setting){flag, *p->words};
        code = assign(p, at, *p->words++);
    }
    return code;
}

static bool find_named(const cli_call *call, const char *name, size_t size, cli_walk *at)
{
    for (*at = (cli_walk){.call = call}; cli_walk_next(at);)
        if (at->flag->name && strlen(at->flag->name) == size &&
            memcmp(at->flag->name, name, size) == 0)
            return true;
    return false;
}

static bool find_letter(const cli_call *call, char letter, cli_walk *at)
{
    for (*at = (cli_walk){.call = call}; cli_walk_next(at);)
        if (at->flag->letter == letter)
            return true;
    return false;
}

static int refuse_flag(const cli_call *call, const char *word)
{
    char typed[200];
    snprintf(typed, sizeof typed, "%s", word);
    typed[strcspn(typed, "=")] = '\0';

    pfw_suggestion suggestion = {.typed = typed + strspn(typed, "-")};
    for (cli_walk at = {.call = call}; cli_walk_next(&at);)
        if (at.flag->name)
            pfw_suggest(&suggestion, at.flag->name);
    pfw_suggest(&suggestion, "help");
    pfw_suggest(&suggestion, "version");
    if (suggestion.best)
        return cli_usage_error(call, "unknown option '%s'; did you mean '--%s'?", typed,
                               suggestion.best);
    return cli_usage_error(call, "unknown option '%s'", typed);
}

/* --name or --name=VALUE */
static int take_long(parser *p, const char *word)
{
    const char *name = word + 2;
    size_t size = strcspn(name, "=");
    cli_walk at;
    if (!find_named(p->call, name, size, &at))
        return refuse_flag(p->call, word);
    return take_flag(p, &at, name[size] ? name + size + 1 : NULL);
}

/* -a, -ab, -aVALUE or -a=VALUE */
static int take_letters(parser *p, const char *word)
{
    cli_walk at;
    /* "-output" lacks a dash; it does not mean a file named "utput". */
    if (find_named(p->call, word + 1, strcspn(word + 1, "="), &at))
        return refuse_flag(p->call, word);

    int code = CLI_DONE;
    for (const char *letter = word + 1; code == CLI_DONE && *letter; letter++) {
        if (!find_letter(p->call, *letter, &at))
            return refuse_flag(p->call, word);
        if (at.flag->value && letter[1])
            return take_flag(p, &at, letter + (letter[1] == '=' ? 2 : 1));
        code = take_flag(p, &at, NULL);
    }
    return code;
}

static int take_words(parser *p, cli_request *request)
{
    bool only_operands = false;
    int code = CLI_DONE;
    while (code == CLI_DONE && *request == CLI_RUN && *p->words) {
        const char *word = *p->words++;
        only_operands |= p->call->command->runs_program && !is_flag(word);
        if (only_operands || !is_flag(word))
            code = take_operand(p, word);
        else if (strcmp(word, "--") == 0)
            only_operands = true;
        else if (cli_request_of(word) != CLI_RUN)
            *request = cli_request_of(word);
        else
            code = word[1] == '-' ? take_long(p, word) : take_letters(p, word);
    }
    return code;
}

/* An alias may need no operand, since it reads the working directory. */
static int check_swallowed(const parser *p)
{
    if (!p->swallowed.flag || p->call->alias)
        return CLI_DONE;
    for (cli_walk at = {.call = p->call}; cli_walk_next(&at);)
        if (!at.flag->name && at.flag->type == PFW_OPTION_LIST &&
            ((const pfw_list *)(p->args + field_offset(&at)))->count == 0)
            return cli_usage_error(p->call,
                                   "no input given: --%s takes every word up to the next option, "
                                   "'%.200s' too; name the input first",
                                   p->swallowed.flag->name, p->swallowed.text);
    return CLI_DONE;
}

static int take_fallbacks(parser *p, bool *given)
{
    int code = CLI_DONE;
    for (size_t i = 0; i < cli_args_size(p->call->command); i++)
        given[i] = p->settings[i].flag;
    for (cli_walk at = {.call = p->call}; code == CLI_DONE && cli_walk_next(&at);)
        if (at.flag->fallback && !p->settings[field_offset(&at)].flag)
            code = assign(p, &at, at.flag->fallback);
    return code;
}

cli_request cli_request_of(const char *word)
{
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        return CLI_SHOW_HELP;
    return strcmp(word, "--version") == 0 ? CLI_SHOW_VERSION : CLI_RUN;
}

int cli_parse(const cli_call *call, char **words, void *args, bool *given, cli_request *request)
{
    *request = CLI_RUN;
    parser p = {.call = call, .words = words, .args = args};
    p.settings = calloc(cli_args_size(call->command) + 1, sizeof *p.settings);
    if (!p.settings)
        return cli_out_of_memory();
    int code = take_words(&p, request);
    if (code == CLI_DONE && *request == CLI_RUN)
        code = check_swallowed(&p);
    if (code == CLI_DONE)
        code = take_fallbacks(&p, given);
    free(p.settings);
    return code;
}

void cli_parse_release(const cli_call *call, void *args)
{
    for (cli_walk at = {.call = call}; cli_walk_next(&at);)
        pfw_option_release(at.flag, (char *)args + field_offset(&at));
}
