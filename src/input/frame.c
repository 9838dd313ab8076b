#include "input/frame.h"

const char *pfw_skip_framing(const char *p, const char *end)
{
    for (;;) {
        while (p < end && (pfw_is_space(*p) || *p == ','))
            p++;
        if (!pfw_text_starts(pfw_text_between(p, end), "\xef\xbb\xbf"))
            return p;
        p += 3;
    }
}

static bool is_seam(const char *line, const char *end)
{
    while (line < end && (*line == ' ' || *line == '\t'))
        line++;
    return line < end && *line == '{';
}

const char *pfw_first_seam(const char *p, const char *end)
{
    while ((p = memchr(p, '\n', (size_t)(end - p))))
        if (is_seam(++p, end))
            return p;
    return NULL;
}

const char *pfw_last_seam(const char *p, const char *end)
{
    for (const char *before = end; (before = memrchr(p, '\n', (size_t)(before - p)));)
        if (is_seam(before + 1, end))
            return before + 1;
    return NULL;
}

/* If `"word":` stands at p, the word; else empty. */
static pfw_text key_at(const char *p, const char *end)
{
    pfw_text none = {"", 0};
    if (p == end || *p != '"')
        return none;
    const char *word = ++p;
    while (p < end && (pfw_is_letter(*p) || pfw_is_digit(*p) || *p == '_' || *p == ' '))
        p++;
    if (p == end || *p != '"')
        return none;
    const char *colon = pfw_skip_space(p + 1, end);
    return colon < end && *colon == ':' ? pfw_text_between(word, p) : none;
}

static pfw_text first_key(const char *brace, const char *end)
{
    return key_at(pfw_skip_space(brace + 1, end), end);
}

static char byte_before(const char *start, const char *p)
{
    while (p > start && pfw_is_space(p[-1]))
        p--;
    return *(p > start ? p - 1 : "");
}

/* Whether p is at a bracket that the rest of a wrapper follows. */
static bool ends_records(const char *p, const char *end)
{
    if (p == end || *p != ']' || (p = pfw_skip_space(p + 1, end)) == end)
        return false;
    return *p == '}' || (*p == ',' && key_at(pfw_skip_space(p + 1, end), end).size);
}

static bool has_record_keys(pfw_text text)
{
    enum { SEARCHED = 1024 };
    text.size = PFW_MIN(text.size, SEARCHED);
    return memmem(text.data, text.size, "\"cat\"", 5) && memmem(text.data, text.size, "\"pid\"", 5);
}

/*
 * Quotes cannot be trusted here, so braces count only where their neighbours
 * look like JSON. A record is then an object that has a `ph` key of its own, or
 * any object that opens after the damaged record has closed.
 */
const char *pfw_next_record(const char *start, const char *end)
{
    enum { TRACKED = 16 }; /* the innermost open braces; deeper ones overwrite the rest */
    const char *open[TRACKED] = {start};
    bool in_record = *start == '{';
    pfw_text own_key = in_record ? first_key(start, end) : (pfw_text){"", 0};
    size_t depth = in_record;

    for (const char *p = start + 1; p < end; p++) {
        if (*p == '{') {
            const char *next = pfw_skip_space(p + 1, end);
            bool has_key = next < end && *next == '"' && key_at(next, end).size;
            if (has_key && in_record && depth == 0 && byte_before(start, p) != ':')
                return p;
            if (has_key || (next < end && *next == '}') || byte_before(start, p) == ':')
                open[depth++ % TRACKED] = p;
        } else if (*p == '}' && depth) {
            const char *next = pfw_skip_space(p + 1, end);
            depth -= next < end && (*next == ',' || *next == '}' || *next == ']' || *next == '{');
            if (in_record && depth == 0 && ends_records(next, end))
                return next;
        } else if (*p == '"' && depth && pfw_text_is(key_at(p, end), "ph")) {
            const char *owner = open[(depth - 1) % TRACKED];
            /* After a colon it is a nested value, unless a record was cut right there. */
            bool nested = byte_before(start, owner) == ':' &&
                          !pfw_text_equal(first_key(owner, end), own_key) &&
                          !has_record_keys(pfw_text_between(owner, p));
            if (owner > start && !nested)
                return owner;
        }
    }
    return NULL;
}

/* A raw newline ends a string, so that a stray quote costs one line at most. */
static void skip_string_byte(pfw_skipper *s, char c)
{
    if (c == '\n' || (c == '"' && !s->escaped))
        s->in_string = false;
    else if (s->key_size < sizeof s->key)
        s->key[s->key_size++] = c;
    s->escaped = c == '\\' && !s->escaped;
}

/* Stops when the depth falls to floor. */
static pfw_skip_result skip_to(pfw_skipper *s, const char **at, const char *end, uint64_t floor)
{
    while (*at < end) {
        char c = *(*at)++;
        if (s->in_string) {
            skip_string_byte(s, c);
            continue;
        }
        if (pfw_is_space(c))
            continue;
        char before = s->last;
        pfw_text key = {s->key, s->key_size};
        s->last = c;
        if (c == '"') {
            s->in_string = true;
            s->key_size = 0;
        } else if (c == ':') {
            if (s->depth == 1 && pfw_text_is(key, "ph"))
                return PFW_SKIP_RECORD;
        } else if (c == '{' || c == '[') {
            bool is_value = before == ':' || (s->depth != 1 && (before == ',' || before == '['));
            if (floor == 0 && s->depth && c == '{' && !is_value) {
                --*at;
                return PFW_SKIP_STRAY;
            }
            /* A second array right after the first is an appended run. */
            if (s->depth == 1 && c == '[' &&
                (before == ':' ? pfw_text_is(key, "traceEvents") : before == ']' || before == ','))
                return PFW_SKIP_EVENTS;
            s->depth++;
        } else if ((c == '}' || c == ']') && s->depth && --s->depth == floor) {
            return PFW_SKIP_CLOSED;
        }
    }
    return PFW_SKIP_MORE;
}

pfw_skip_result pfw_skip(pfw_skipper *skipper, const char **p, const char *end)
{
    return skip_to(skipper, p, end, 0);
}

bool pfw_skip_nested(pfw_skipper *skipper, const char **p, const char *end)
{
    return skip_to(skipper, p, end, 1) == PFW_SKIP_CLOSED;
}
