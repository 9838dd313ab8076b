#include "query/lexer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/number.h"
#include "json/reader.h"

static const struct {
    const char *name;
    pfw_unit_kind kind;
    int shift;
    uint64_t factor;
} units[] = {
    {"ns", PFW_UNIT_TIME, -3, 1},
    {"us", PFW_UNIT_TIME, 0, 1},
    {"\xc2\xb5s", PFW_UNIT_TIME, 0, 1},
    {"ms", PFW_UNIT_TIME, 3, 1},
    {"s", PFW_UNIT_TIME, 6, 1},
    {"min", PFW_UNIT_TIME, 6, 60},
    {"h", PFW_UNIT_TIME, 6, 3600},
    {"B", PFW_UNIT_SIZE, 0, 1},
    {"KB", PFW_UNIT_SIZE, 3, 1},
    {"MB", PFW_UNIT_SIZE, 6, 1},
    {"GB", PFW_UNIT_SIZE, 9, 1},
    {"TB", PFW_UNIT_SIZE, 12, 1},
    {"KiB", PFW_UNIT_SIZE, 0, 1ULL << 10},
    {"MiB", PFW_UNIT_SIZE, 0, 1ULL << 20},
    {"GiB", PFW_UNIT_SIZE, 0, 1ULL << 30},
    {"TiB", PFW_UNIT_SIZE, 0, 1ULL << 40},
};

pfw_lexer pfw_lexer_start(pfw_text text, pfw_error *err)
{
    const char *end = text.data + text.size;
    return (pfw_lexer){text, pfw_skip_space(text.data, end), end, err, "query"};
}

static bool continues_character(char c)
{
    return (c & 0xc0) == 0x80;
}

static void add_excerpt(pfw_buf *out, const char *from, const char *to)
{
    while (from < to) {
        char spelled[PFW_PRINTABLE_MAX] = " ";
        size_t size = 1;
        if (pfw_is_space(*from))
            from++;
        else
            size = pfw_printable_char(&from, to, spelled);
        pfw_buf_add(out, spelled, size);
    }
}

void pfw_lexer_report(const pfw_lexer *lexer, const char *format, ...)
{
    enum { BEFORE = 50, AFTER = 25 };
    if (!lexer->err)
        return;
    char problem[256];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(problem, sizeof problem, format, args);
    va_end(args);
    size_t column = 1;
    for (const char *p = lexer->text.data; p < lexer->p; p++)
        column += !continues_character(*p);
    pfw_error_set(lexer->err, PFW_EQUERY, 0, "bad %s at column %zu: %s", lexer->subject, column,
                  problem);

    const char *from = lexer->p - PFW_MIN(lexer->p - lexer->text.data, BEFORE);
    const char *to = lexer->p + PFW_MIN(lexer->end - lexer->p, AFTER);
    while (from < lexer->p && continues_character(*from))
        from++;
    while (to > lexer->p && to < lexer->end && continues_character(*to))
        to--;
    pfw_buf lines = {0};
    pfw_buf_string(&lines, from > lexer->text.data ? "\n  ..." : "\n  ");
    add_excerpt(&lines, from, lexer->p);
    size_t indent = pfw_text_width(pfw_buf_view(&lines));
    add_excerpt(&lines, lexer->p, to);
    pfw_buf_string(&lines, to < lexer->end ? "...\n" : "\n");
    pfw_buf_repeat(&lines, ' ', indent ? indent - 1 : 0);
    pfw_buf_char(&lines, '^');
    char *message = lexer->err->message;
    size_t used = strlen(message);
    (void)snprintf(message + used, sizeof lexer->err->message - used, "%s",
                   pfw_buf_terminate(&lines));
    pfw_buf_free(&lines);
}

static void advance(pfw_lexer *lexer, size_t size)
{
    lexer->p = pfw_skip_space(lexer->p + size, lexer->end);
}

pfw_text pfw_peek_word(const pfw_lexer *lexer)
{
    const char *p = lexer->p;
    /* 0xe2 starts the curly quotes of word processors, which deserve their own message. */
    while (p < lexer->end &&
           (pfw_is_letter(*p) || pfw_is_digit(*p) || *p == '_' || (*p & 0x80 && *p != '\xe2')))
        p++;
    return pfw_text_between(lexer->p, p);
}

bool pfw_take_symbol(pfw_lexer *lexer, const char *symbol)
{
    if (!pfw_text_starts(pfw_text_between(lexer->p, lexer->end), symbol))
        return false;
    advance(lexer, strlen(symbol));
    return true;
}

bool pfw_take_keyword(pfw_lexer *lexer, const char *keyword)
{
    pfw_text word = pfw_peek_word(lexer);
    const char *after = word.data + word.size;
    if (!pfw_text_equal_nocase(word, pfw_text_of(keyword)) || (after < lexer->end && *after == '.'))
        return false;
    advance(lexer, word.size);
    return true;
}

/* Decodes the escape or the lone backslash at p, and returns its end. */
static const char *take_escape(const char *p, const char *end, bool is_pattern, pfw_buf *out)
{
    bool has_next = end - p > 1;
    if (has_next && (p[1] == '\'' || (is_pattern && (p[1] == '*' || p[1] == '?')))) {
        pfw_buf_text(out, pfw_text_between(p + (p[1] == '\''), p + 2));
        return p + 2;
    }
    size_t size = pfw_json_escape_length(p, end);
    bool opens_pair = size == 6 && (p[2] | 0x20) == 'd' && strchr("89abAB", p[3]);
    if (opens_pair && end - p > 6 && p[6] == '\\' && pfw_json_escape_length(p + 6, end) == 6)
        size = 12;
    char decoded[12] = "\\";
    size_t length = size ? pfw_json_unescape((pfw_text){p, size}, decoded) : 1;
    if (is_pattern && decoded[0] == '\\')
        pfw_buf_char(out, '\\');
    pfw_buf_add(out, decoded, length);
    return p + (size ? size : 1);
}

/* Leaves p just past the closing quote. */
static pfw_status read_quoted(pfw_lexer *lexer, bool is_pattern, pfw_buf *out)
{
    char quote = *lexer->p;
    const char *p = lexer->p + 1;
    while (p < lexer->end && *p != quote) {
        if (*p == '\\')
            p = take_escape(p, lexer->end, is_pattern, out);
        else
            pfw_buf_char(out, *p++);
    }
    if (p == lexer->end)
        return pfw_lexer_fail(lexer, "expected a closing %c for the string that starts here",
                              quote);
    lexer->p = p + 1;
    return pfw_buf_check(out, lexer->err);
}

pfw_status pfw_take_string(pfw_lexer *lexer, bool is_pattern, pfw_buf *out)
{
    PFW_TRY(read_quoted(lexer, is_pattern, out));
    advance(lexer, 0);
    return PFW_OK;
}

/* Appends number * factor * 10^shift by long multiplication. */
static void apply_unit(pfw_text number, uint64_t factor, int shift, pfw_buf *out)
{
    enum { CARRY_DIGITS = 16 };
    pfw_buf product = {0};
    bool negative = number.data[0] == '-';
    pfw_buf_add(&product, "-", negative);
    pfw_buf_repeat(&product, '0', CARRY_DIGITS);
    pfw_buf_add(&product, number.data + negative, number.size - negative);
    if (product.failed) {
        out->failed = true;
    } else {
        size_t end = negative;
        while (end < product.size && (product.data[end] | 0x20) != 'e')
            end++;
        for (uint64_t carry = 0; end-- > negative;) {
            if (product.data[end] == '.')
                continue;
            carry += (uint64_t)(product.data[end] - '0') * factor;
            product.data[end] = (char)('0' + carry % 10);
            carry /= 10;
        }
        pfw_number_normalize(pfw_buf_view(&product), shift, out);
    }
    pfw_buf_free(&product);
}

pfw_status pfw_take_number(pfw_lexer *lexer, pfw_buf *out, pfw_unit_kind *unit)
{
    pfw_text number = {lexer->p, pfw_number_length(lexer->p, lexer->end)};
    if (number.size == 0)
        return pfw_lexer_fail(lexer, "expected a number");
    if (lexer->p + number.size < lexer->end && pfw_is_digit(lexer->p[number.size]))
        return pfw_lexer_fail(lexer, "expected a number without leading zeros; quote a hash");
    const char *after = lexer->p + number.size;
    advance(lexer, number.size);

    pfw_text word = pfw_peek_word(lexer);
    for (size_t i = 0; i < PFW_COUNT(units); i++) {
        if (pfw_text_equal_nocase(word, pfw_text_of(units[i].name))) {
            *unit = units[i].kind;
            apply_unit(number, units[i].factor, units[i].shift, out);
            advance(lexer, word.size);
            return pfw_buf_check(out, lexer->err);
        }
    }
    if (word.size && word.data == after)
        return pfw_lexer_fail(lexer, "expected a unit (ns, us, ms, s, min, h, B, KB, MB, GB, TB, "
                                     "KiB, MiB, GiB, TiB); quote the value if it is text");
    *unit = PFW_UNIT_NONE;
    pfw_buf_text(out, number);
    return pfw_buf_check(out, lexer->err);
}

pfw_status pfw_take_path(pfw_lexer *lexer, pfw_buf *out)
{
    for (bool first = true;; first = false) {
        pfw_text word = pfw_peek_word(lexer);
        if (pfw_at_quote(lexer) || (lexer->p < lexer->end && *lexer->p == '`')) {
            PFW_TRY(read_quoted(lexer, false, out));
        } else if (word.size && !(first && pfw_is_digit(word.data[0]))) {
            pfw_buf_text(out, word);
            lexer->p += word.size;
        } else {
            return pfw_lexer_fail(lexer, first ? "expected a field name, such as name or args.ret"
                                               : "expected a key after the dot");
        }
        if (lexer->p == lexer->end || *lexer->p != '.')
            break;
        pfw_buf_char(out, *lexer->p++);
    }
    advance(lexer, 0);
    return pfw_buf_check(out, lexer->err);
}
