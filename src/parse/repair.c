#include "parse/repair.h"

#include "base/number.h"
#include "json/reader.h"
#include "json/writer.h"

typedef struct {
    const char *p, *end;
    pfw_buf *out;
    unsigned depth;
    char closers[PFW_MAX_DEPTH]; /* of the open objects and arrays */
} mender;

static bool next_is(const char *p, const char *end, char c)
{
    return p < end && *p == c;
}

static void copy_space(mender *m)
{
    const char *start = m->p;
    m->p = pfw_skip_space(start, m->end);
    pfw_buf_text(m->out, pfw_text_between(start, m->p));
}

static bool copy_char(mender *m, char c)
{
    copy_space(m);
    if (!next_is(m->p, m->end, c))
        return false;
    pfw_buf_char(m->out, *m->p++);
    return true;
}

/* The length of nan, inf or infinity at p, in any case and with any sign; or 0. */
static size_t non_finite_length(const char *p, const char *end)
{
    static const char *const words[] = {"infinity", "inf", "nan(ind)", "nan"};
    size_t sign = next_is(p, end, '-') || next_is(p, end, '+');
    for (size_t i = 0; i < PFW_COUNT(words); i++) {
        pfw_text word = pfw_text_of(words[i]);
        if ((size_t)(end - p) >= sign + word.size &&
            pfw_text_equal_nocase((pfw_text){p + sign, word.size}, word))
            return sign + word.size;
    }
    return 0;
}

/* The length of a number such as 0x262ca50 at p, or 0. */
static size_t hex_length(const char *p, const char *end)
{
    if (!next_is(p, end, '0') || !(next_is(p + 1, end, 'x') || next_is(p + 1, end, 'X')))
        return 0;
    const char *digit = p + 2;
    while (digit < end &&
           (pfw_is_digit(*digit) || ((*digit | 0x20) >= 'a' && (*digit | 0x20) <= 'f')))
        digit++;
    return digit > p + 2 ? (size_t)(digit - p) : 0;
}

static size_t literal_length(const char *p, const char *end)
{
    pfw_text rest = pfw_text_between(p, end);
    if (pfw_text_starts(rest, "true") || pfw_text_starts(rest, "null"))
        return 4;
    return pfw_text_starts(rest, "false") ? 5 : pfw_number_length(p, end);
}

static bool starts_value(const char *p, const char *end)
{
    return p < end && (*p == '"' || *p == '{' || *p == '[' || literal_length(p, end) ||
                       non_finite_length(p, end));
}

/* Whether `"key":` and a value stand at p. */
static bool starts_member(const char *p, const char *end)
{
    enum { LONGEST_KEY = 256 };
    if (!next_is(p, end, '"'))
        return false;
    const char *quote = memchr(p + 1, '"', (size_t)PFW_MIN(end - p - 1, LONGEST_KEY));
    p = quote ? pfw_skip_space(quote + 1, end) : end;
    return next_is(p, end, ':') && starts_value(pfw_skip_space(p + 1, end), end);
}

/* Whether the text after a quote continues the JSON around the string. */
static bool quote_ends_value(const mender *m, const char *p)
{
    for (unsigned depth = m->depth; depth > 0; depth--) {
        char closer = m->closers[depth - 1];
        p = pfw_skip_space(p, m->end);
        bool comma = next_is(p, m->end, ',');
        p = pfw_skip_space(p + comma, m->end);
        if (!next_is(p, m->end, closer))
            return comma && (closer == ']' ? starts_value(p, m->end) : starts_member(p, m->end));
        p++;
    }
    /* The record has closed; no more of the string may follow on its line. */
    while (p < m->end && (*p == ' ' || *p == ','))
        p++;
    return p == m->end || *p == '\n' || *p == '\r' || *p == ']' || *p == '{';
}

static bool quote_ends_string(const mender *m, const char *quote, bool is_key)
{
    return is_key ? next_is(pfw_skip_space(quote + 1, m->end), m->end, ':')
                  : quote_ends_value(m, quote + 1);
}

/* Copies text whose escapes are all valid, and escapes what still needs it. */
static void copy_with_escapes(mender *m, const char *p, const char *end)
{
    for (const char *slash; (slash = memchr(p, '\\', (size_t)(end - p)));) {
        pfw_json_escape(m->out, pfw_text_between(p, slash));
        p = slash + pfw_json_escape_length(slash, end);
        pfw_buf_text(m->out, pfw_text_between(slash, p));
    }
    pfw_json_escape(m->out, pfw_text_between(p, end));
}

static bool escapes_are_valid(const char *p, const char *end)
{
    while ((p = memchr(p, '\\', (size_t)(end - p)))) {
        size_t length = pfw_json_escape_length(p, end);
        if (!length)
            return false;
        p += length;
    }
    return true;
}

static bool mend_string(mender *m, bool is_key)
{
    const char *start = m->p;
    bool escaped;
    const char *quote = pfw_json_check_string(start, m->end, &escaped);
    if (quote && quote_ends_string(m, quote, is_key)) {
        pfw_buf_text(m->out, pfw_text_between(start, quote));
    } else {
        for (quote = start;; quote++) {
            if (!(quote = memchr(quote, '"', (size_t)(m->end - quote))))
                return false;
            if (quote_ends_string(m, quote, is_key))
                break;
        }
        /* A writer that left one backslash bare escaped none: C:\temp\x has no tab. */
        if (escapes_are_valid(start, quote))
            copy_with_escapes(m, start, quote);
        else
            pfw_json_escape(m->out, pfw_text_between(start, quote));
    }
    m->p = quote;
    return copy_char(m, '"');
}

static bool mend_container(mender *m, char closer);

static bool mend_value(mender *m)
{
    if (copy_char(m, '"'))
        return mend_string(m, false);
    if (copy_char(m, '{'))
        return mend_container(m, '}');
    if (copy_char(m, '['))
        return mend_container(m, ']');
    size_t size = hex_length(m->p, m->end);
    if (size) { /* as a string, which is how Chrome writes ids and addresses */
        pfw_buf_char(m->out, '"');
        pfw_buf_add(m->out, m->p, size);
        pfw_buf_char(m->out, '"');
    } else if ((size = literal_length(m->p, m->end))) {
        pfw_buf_add(m->out, m->p, size);
        size += pfw_is_digit(m->p[size - 1]) && next_is(m->p + size, m->end, 'q');
    } else {
        size = non_finite_length(m->p, m->end);
        pfw_buf_string(m->out, "null");
    }
    m->p += size;
    return size > 0;
}

static bool mend_container(mender *m, char closer)
{
    if (m->depth == PFW_MAX_DEPTH)
        return false;
    m->closers[m->depth++] = closer;
    while (!copy_char(m, closer)) {
        if (closer == '}' && !(copy_char(m, '"') && mend_string(m, true) && copy_char(m, ':')))
            return false;
        if (!mend_value(m))
            return false;
        copy_space(m);
        bool comma = next_is(m->p, m->end, ',');
        m->p += comma;
        if (next_is(pfw_skip_space(m->p, m->end), m->end, closer))
            continue;
        if (!comma)
            return false;
        pfw_buf_char(m->out, ',');
    }
    m->depth--;
    return true;
}

size_t pfw_repair(pfw_text text, pfw_buf *out)
{
    mender m = {.p = text.data, .end = text.data + text.size, .out = out};
    out->size = 0;
    return copy_char(&m, '{') && mend_container(&m, '}') ? (size_t)(m.p - text.data) : 0;
}
