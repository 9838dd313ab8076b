/* suggest.h - finds what a mistyped word was meant to be. */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

#include <stddef.h>

/* Start from {.typed = word}, and offer each candidate. */
typedef struct {
    const char *typed;
    const char *best; /* NULL while nothing is close */
    size_t distance;
} cli_suggestion;

void cli_suggest(cli_suggestion *suggestion, const char *candidate);

#endif
