/* option.c - checks the value of an option, and stores it. */
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <pfw/internal/operations.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* A value on its way to its member. */
typedef struct {
    const pfw_option *option;
    const char *label, *text;
    void *member;
} setting;

pfw_choices pfw_option_choices(const pfw_option *option)
{
    pfw_choices list = {{0}};
    for (const char *const *choice = option->choices; *choice; choice++) {
        const char *separator = choice[1] ? ", " : " or ";
        size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%s", used ? separator : "", *choice);
    }
    return list;
}

static pfw_status find_choice(const setting *s, uint64_t *place, pfw_error *err)
{
    pfw_suggestion suggestion = {.typed = s->text};
    for (*place = 0; s->option->choices[*place]; ++*place) {
        if (strcmp(s->option->choices[*place], s->text) == 0)
            return PFW_OK;
        pfw_suggest(&suggestion, s->option->choices[*place]);
    }
    const char *best = suggestion.best;
    return pfw_fail(err, PFW_EINVAL, "%s must be %s, not '%.200s'%s%s%s", s->label,
                    pfw_option_choices(s->option).text, s->text, best ? "; did you mean '" : "",
                    best ? best : "", best ? "'?" : "");
}

static pfw_status store_number(const setting *s, uint64_t number)
{
    if (s->option->is_32_bits)
        *(uint32_t *)s->member = (uint32_t)number;
    else if (s->option->type == PFW_OPTION_SWITCH)
        *(bool *)s->member = number;
    else
        *(uint64_t *)s->member = number;
    return PFW_OK;
}

static pfw_status set_number(const setting *s, pfw_error *err)
{
    const pfw_option *option = s->option;
    bool is_size = option->type == PFW_OPTION_SIZE;
    uint64_t number = 0;
    int failure = pfw_parse_size(s->text, &number);
    if (failure == EINVAL || (!is_size && s->text[strspn(s->text, "0123456789")]))
        return pfw_fail(err, PFW_EINVAL, "%s must be %s, not '%.200s'", s->label,
                        is_size ? "a size such as 65536 or 4MiB" : "a whole number", s->text);

    uint64_t max = option->max ? option->max : option->is_32_bits ? UINT32_MAX : UINT64_MAX;
    bool is_high = failure || number > max;
    if (is_high || number < option->min)
        return pfw_fail(err, PFW_EINVAL, "%s must be at %s %" PRIu64 ", not '%.200s'", s->label,
                        is_high ? "most" : "least", is_high ? max : option->min, s->text);
    return store_number(s, !number && option->zero_is_all ? max : number);
}

static pfw_status set_real(const setting *s, pfw_error *err)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* the caller's may have a decimal comma */
    if (!plain)
        return pfw_fail_memory(err);
    char *end = NULL;
    double number = strtod_l(s->text, &end, plain);
    freelocale(plain);
    if (*end || !isfinite(number) || number < 0 || (s->option->min && number == 0))
        return pfw_fail(err, PFW_EINVAL, "%s must be a number %s, not '%.200s'", s->label,
                        s->option->min ? "above 0" : "of 0 or more", s->text);
    double *place = s->member;
    if (s->option->type == PFW_OPTION_REAL_OR_NULL) {
        pfw_option_release(s->option, s->member);
        if (!(place = *(double **)s->member = malloc(sizeof number)))
            return pfw_fail_memory(err);
    }
    *place = number;
    return PFW_OK;
}

static pfw_status add_to_list(const setting *s, pfw_error *err)
{
    pfw_list *list = s->member;
    /* The capacity is the next power of two, so it needs no member. */
    if ((list->count & (list->count - 1)) == 0) {
        size_t capacity = list->count ? list->count * 2 : 1;
        const char **items = realloc(list->items, capacity * sizeof *items);
        if (!items)
            return pfw_fail_memory(err);
        list->items = items;
    }
    list->items[list->count++] = s->text;
    return PFW_OK;
}

static pfw_status add_after_comma(const setting *s, pfw_error *err)
{
    char *before = *(char **)s->member;
    size_t used = before ? strlen(before) : 0;
    char *joined = realloc(before, used + 1 + strlen(s->text) + 1);
    if (!joined)
        return pfw_fail_memory(err);
    stpcpy(stpcpy(joined + used, used ? "," : ""), s->text);
    *(char **)s->member = joined;
    return PFW_OK;
}

static pfw_status store(const setting *s, pfw_error *err)
{
    if (s->option->type == PFW_OPTION_SWITCH)
        return store_number(s, 1);
    /* An empty word is most often a shell variable that was never set. */
    if (!*s->text && !s->option->may_be_empty)
        return pfw_fail(err, PFW_EINVAL, "%s is empty", s->label);
    uint64_t place = 0;
    if (s->option->choices)
        PFW_TRY(find_choice(s, &place, err));
    switch (s->option->type) {
    case PFW_OPTION_CHOICE:
        return store_number(s, place);
    case PFW_OPTION_NUMBER:
    case PFW_OPTION_SIZE:
        return set_number(s, err);
    case PFW_OPTION_REAL:
    case PFW_OPTION_REAL_OR_NULL:
        return set_real(s, err);
    case PFW_OPTION_LIST:
        return add_to_list(s, err);
    default:
        if (s->option->repeats)
            return add_after_comma(s, err);
        *(const char **)s->member = s->text;
        return PFW_OK;
    }
}

/* Several options may share a member, so it is left empty. */
static void release(const pfw_option *option, void *member)
{
    if (option->type == PFW_OPTION_LIST) {
        free((void *)((pfw_list *)member)->items);
        *(pfw_list *)member = (pfw_list){0};
    } else if (option->repeats || option->type == PFW_OPTION_REAL_OR_NULL) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): no option that repeats is a switch */
        free(*(void **)member);
        *(void **)member = NULL;
    }
}

pfw_status pfw_option_set(const pfw_option *option, const char *label, const char *text,
                          void *member, pfw_error *err)
{
    if (!option->hint)
        return store(&(setting){option, label, text, member}, err);
    pfw_list unused = {0}; /* the largest kind of member */
    pfw_status st = store(&(setting){option, label, text, &unused}, err);
    release(option, &unused);
    return st;
}

void pfw_option_release(const pfw_option *option, void *member)
{
    if (!option->hint)
        release(option, member);
}
