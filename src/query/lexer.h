/* lexer.h - the words, strings and numbers of the query language. */
#ifndef PFW_QUERY_LEXER_H
#define PFW_QUERY_LEXER_H

#include "base/buf.h"

typedef struct {
    pfw_text text;
    const char *p, *end; /* p never rests on white space */
    pfw_error *err;
    const char *subject; /* what an error calls the text */
} pfw_lexer;

pfw_lexer pfw_lexer_start(pfw_text text, pfw_error *err);

/* Records a fault at p, with the text and a caret under it. */
void pfw_lexer_report(const pfw_lexer *lexer, const char *format, ...) PFW_PRINTF(2);
#define pfw_lexer_fail(lexer, ...) (pfw_lexer_report(lexer, __VA_ARGS__), PFW_EQUERY)

/* The letters, digits and underscores at p; may be empty. */
pfw_text pfw_peek_word(const pfw_lexer *lexer);

/* Each consumes its token and returns true if it is next. Keywords take any case. */
bool pfw_take_symbol(pfw_lexer *lexer, const char *symbol);
bool pfw_take_keyword(pfw_lexer *lexer, const char *keyword);

static inline bool pfw_at_quote(const pfw_lexer *lexer)
{
    return lexer->p < lexer->end && (*lexer->p == '"' || *lexer->p == '\'');
}

typedef enum { PFW_UNIT_NONE, PFW_UNIT_TIME, PFW_UNIT_SIZE } pfw_unit_kind;

/* Each appends its token's value to out. In a pattern, a backslash that stands
 * for itself is doubled, so that it differs from one that guards `*` or `?`. */
pfw_status pfw_take_string(pfw_lexer *lexer, bool is_pattern, pfw_buf *out);
pfw_status pfw_take_number(pfw_lexer *lexer, pfw_buf *out, pfw_unit_kind *unit);
pfw_status pfw_take_path(pfw_lexer *lexer, pfw_buf *out);

#endif
