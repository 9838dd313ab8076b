/* text.h - byte strings and UTF-8. */
#ifndef PFW_BASE_TEXT_H
#define PFW_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PFW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PFW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PFW_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Borrowed bytes with no terminator. */
typedef struct {
    const char *data;
    size_t size;
} pfw_text;

static inline pfw_text pfw_text_of(const char *string)
{
    return (pfw_text){string, strlen(string)};
}

static inline pfw_text pfw_text_between(const char *start, const char *end)
{
    return (pfw_text){start, (size_t)(end - start)};
}

static inline bool pfw_text_equal(pfw_text a, pfw_text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool pfw_text_is(pfw_text text, const char *string)
{
    return pfw_text_equal(text, pfw_text_of(string));
}

static inline bool pfw_text_starts(pfw_text text, const char *prefix)
{
    size_t size = strlen(prefix);
    return text.size >= size && memcmp(text.data, prefix, size) == 0;
}

static inline bool pfw_text_ends(pfw_text text, const char *suffix)
{
    size_t size = strlen(suffix);
    return text.size >= size && memcmp(text.data + text.size - size, suffix, size) == 0;
}

static inline bool pfw_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool pfw_is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/* JSON's white space. */
static inline bool pfw_is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static inline const char *pfw_skip_space(const char *p, const char *end)
{
    while (p < end && pfw_is_space(*p))
        p++;
    return p;
}

/* The "s" of a plural. */
static inline const char *pfw_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

int pfw_text_compare(pfw_text a, pfw_text b);
bool pfw_text_equal_nocase(pfw_text a, pfw_text b); /* ASCII letters only */
bool pfw_text_ends_nocase(pfw_text text, const char *suffix);
pfw_text pfw_text_trim(pfw_text text);
size_t pfw_count_newlines(pfw_text text);

/* Whether text is one of the words in a list that single spaces separate. */
bool pfw_text_among(pfw_text text, const char *words);

/* The length of the valid UTF-8 character at p, or 0. p < end. */
size_t pfw_utf8_length(const char *p, const char *end);
bool pfw_text_is_utf8(pfw_text text);

enum { PFW_PRINTABLE_MAX = 4 };

/* Writes the character at *p in a form that is safe on a terminal, advances *p,
 * and returns the number of bytes written. *p < end. */
size_t pfw_printable_char(const char **p, const char *end, char out[PFW_PRINTABLE_MAX]);

/* The terminal cells that valid UTF-8 takes, near enough to align columns. */
size_t pfw_text_width(pfw_text text);

#endif
