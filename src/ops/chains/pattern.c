#include "ops/chains/pattern.h"

#include "query/lexer.h"

#include "json/reader.h"

typedef struct {
    pfw_chain_pattern *pattern;
    pfw_text text;
    const char *p, *end;
    pfw_error *err;
} parser;

static pfw_status refuse(const parser *s, const char *expected)
{
    pfw_lexer at = {s->text, s->p, s->text.data + s->text.size, s->err, "pattern"};
    return pfw_lexer_fail(&at, "%s", expected);
}

static bool is_bare(char c)
{
    return pfw_is_letter(c) || pfw_is_digit(c) || c == '_' || c == '.' || c == ':' || (c & 0x80);
}

static bool take(parser *s, char c)
{
    s->p = pfw_skip_space(s->p, s->end);
    return s->p < s->end && *s->p == c && ++s->p;
}

static pfw_status read_name(parser *s, pfw_text *name)
{
    if (!take(s, '"')) {
        for (name->data = s->p; s->p < s->end && is_bare(*s->p);)
            s->p++;
        name->size = (size_t)(s->p - name->data);
        return name->size ? PFW_OK
                          : refuse(s, "expected an event's name; a * goes between two terms");
    }
    bool escaped;
    const char *close = pfw_json_check_string(s->p, s->end, &escaped);
    if (!close) {
        s->p--;
        return refuse(s, "expected a closing quote, and escapes as in JSON");
    }
    char *decoded = pfw_arena_alloc(&s->pattern->names.arena, (size_t)(close - s->p));
    if (!decoded)
        return pfw_fail_memory(s->err);
    *name = (pfw_text){decoded, pfw_json_unescape(pfw_text_between(s->p, close), decoded)};
    s->p = close + 1;
    return PFW_OK;
}

static pfw_status read_term(parser *s)
{
    pfw_chain_pattern *pattern = s->pattern;
    pfw_text name;
    if (pattern->count == PFW_MOST_TERMS)
        return refuse(s, "expected the end: a pattern may have 256 terms");
    PFW_TRY(read_name(s, &name));
    if (!pfw_map_put(&pattern->names, name, 0))
        return pfw_fail_memory(s->err);
    for (pfw_sign sign = PFW_BEGINS; sign <= PFW_HAPPENS; sign++) {
        if (take(s, "+-!"[sign])) {
            pattern->terms[pattern->count++].symbol =
                pfw_symbol(pfw_pattern_name(pattern, name), sign);
            return PFW_OK;
        }
    }
    return refuse(s, "expected +, - or ! after a name; quote a name that has other characters");
}

/* Stops a wildcard at the begins that the run before it leaves open, or at the ends that the
 * run after it leaves open or has without their begins. */
static void exclude(const pfw_term *run, const pfw_term *end, bool is_before, bool *stops)
{
    unsigned open[PFW_MOST_TERMS + 1] = {0};
    for (const pfw_term *term = run; term < end; term++) {
        uint32_t name = term->symbol / PFW_SIGNS, sign = term->symbol % PFW_SIGNS;
        if (sign == PFW_BEGINS)
            open[name]++;
        else if (sign == PFW_ENDS && open[name])
            open[name]--;
        else if (sign == PFW_ENDS && !is_before)
            stops[term->symbol] = true;
    }
    for (uint32_t name = 0; name <= PFW_MOST_TERMS; name++)
        if (open[name])
            stops[pfw_symbol(name, is_before ? PFW_BEGINS : PFW_ENDS)] = true;
}

pfw_status pfw_chain_pattern_parse(pfw_chain_pattern *pattern, const char *text, bool exclusive,
                                   pfw_error *err)
{
    parser s = {.pattern = pattern, .text = pfw_text_of(text ? text : ""), .err = err};
    s.p = s.text.data;
    s.end = s.p + s.text.size;
    size_t run_starts[PFW_MOST_TERMS + 2] = {0}, runs = 1;
    do {
        PFW_TRY(read_term(&s));
        if (take(&s, '*')) {
            take(&s, '-'); /* trazer's own example has it, and it means nothing */
            run_starts[runs++] = pattern->count;
        }
    } while (s.p < s.end || run_starts[runs - 1] == pattern->count);
    run_starts[runs] = pattern->count;

    pfw_term *terms = pattern->terms;
    for (size_t i = 1; i < runs; i++) {
        bool *stops = pfw_arena_zero(&pattern->names.arena, (pattern->names.count + 1) * PFW_SIGNS);
        if (!(terms[run_starts[i]].stops = stops))
            return pfw_fail_memory(err);
        if (exclusive) {
            exclude(terms + run_starts[i - 1], terms + run_starts[i], true, stops);
            exclude(terms + run_starts[i], terms + run_starts[i + 1], false, stops);
        }
    }
    return PFW_OK;
}

void pfw_chain_pattern_free(pfw_chain_pattern *pattern)
{
    pfw_map_free(&pattern->names);
}
