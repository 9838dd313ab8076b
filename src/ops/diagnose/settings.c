#include "ops/diagnose/settings.h"

#include "base/options.h"
#include "json/file.h"
#include "json/writer.h"

#define SCOPE_NAMES "application temporary shared_memory system"
#define EXAMPLE "{\"thresholds\": {\"small_bytes\": 65536}}"

/* Narrow on purpose: a span that wraps a whole run would hide all of its I/O. */
#define COMPUTE                                                                                    \
    "activity == \"compute\" or (cat == \"device\" and not exists(activity)) or args.comp in "     \
    "[\"cpu\", \"gpu\"]"
#define WAITS "activity == \"input_wait\""
#define PHASES "name in [\"epoch\", \"epoch.block\"] or name like \"*._train\""

enum { MOST_BUCKETS = 10000 };

static pfw_status add_rule(pfw_settings *s, pfw_scope scope, pfw_text pattern, const char *ending,
                           pfw_error *err)
{
    pfw_buf text = {0};
    pfw_buf_string(&text, "path like \"");
    pfw_json_escape(&text, pattern);
    pfw_buf_printf(&text, "%s\"", ending);
    pfw_scope_rule rule = {scope, text.failed ? (pfw_text){0}
                                              : pfw_arena_copy(&s->arena, pfw_buf_view(&text))};
    pfw_buf_free(&text);
    pfw_buf_add(&s->scope_rules, &rule, sizeof rule);
    if (!rule.condition.data || s->scope_rules.failed)
        return pfw_fail_memory(err);
    return pfw_query_add(&s->scope_query, rule.condition, false, err);
}

static pfw_status add_words(pfw_settings *s, pfw_scope scope, const char *words, const char *ending,
                            pfw_error *err)
{
    for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] == ' '))
        PFW_TRY(add_rule(s, scope, (pfw_text){words, size}, ending, err));
    return PFW_OK;
}

size_t pfw_scope_rule_of(const pfw_settings *s, pfw_text path)
{
    const pfw_condition *const *conditions =
        PFW_ITEMS(&s->scope_query.conditions, const pfw_condition *);
    size_t i = 0, count = PFW_LENGTH(&s->scope_rules, pfw_scope_rule);
    while (i < count && !pfw_condition_holds(conditions[i], pfw_text_value(PFW_STRING, path)))
        i++;
    return i;
}

/* ---- JSON ---- */

typedef struct {
    pfw_settings *settings;
    pfw_object json;
    pfw_error *err;
} reader;

static pfw_status decode(const reader *r, pfw_text escaped, pfw_text *out)
{
    char *text = pfw_arena_zero(&r->settings->arena, escaped.size + 1);
    *out = (pfw_text){text, text ? pfw_json_unescape(escaped, text) : 0};
    return text ? PFW_OK : pfw_fail_memory(r->err);
}

typedef pfw_status (*member_reader)(const reader *r, unsigned key, const pfw_member *member);

/* Reads each member of an object, or for NULL of the whole, which may have only the listed keys. */
static pfw_status read_members(const reader *r, const pfw_member *parent, const char *what,
                               const char *keys, member_reader read)
{
    if (parent && parent->type != PFW_JSON_OBJECT)
        return pfw_fail(r->err, PFW_EINVAL, "\"%ss\" must be an object", what);
    uint64_t seen = 0;
    uint32_t i = parent ? (uint32_t)(parent - r->json.members) + 1 : 0;
    for (; i < (parent ? parent->next : r->json.count); i = r->json.members[i].next) {
        pfw_text name;
        unsigned key;
        PFW_TRY(decode(r, pfw_member_key(&r->json, &r->json.members[i]), &name));
        PFW_TRY(pfw_choose(what, name.data, keys, &key, r->err));
        if (seen >> key & 1)
            return pfw_fail(r->err, PFW_EINVAL, "\"%s\" is given twice", name.data);
        seen |= (uint64_t)1 << key;
        PFW_TRY(read(r, key, &r->json.members[i]));
    }
    return PFW_OK;
}

static pfw_status read_threshold(const reader *r, unsigned key, const pfw_member *member)
{
#define X(name, value) {#name, &r->settings->limits.name},
    const struct {
        const char *name;
        double *value;
    } limits[] = {PFW_THRESHOLDS(X)};
#undef X
    double *value = limits[key].value;
    bool is_share = pfw_text_ends(pfw_text_of(limits[key].name), "_share");
    if (member->type == PFW_JSON_NUMBER &&
        !pfw_value_to_double(pfw_number_value(pfw_member_value(&r->json, member)), value))
        return pfw_fail_memory(r->err);
    if (member->type != PFW_JSON_NUMBER || *value < 0 || *value > (is_share ? 1 : 1e18))
        return pfw_fail(r->err, PFW_EINVAL, "\"%s\" must be a number from 0 to %s",
                        limits[key].name, is_share ? "1" : "1e18");
    return PFW_OK;
}

static pfw_status read_scope(const reader *r, unsigned scope, const pfw_member *member)
{
    pfw_text item = pfw_member_value(&r->json, member), pattern;
    bool fits = member->type == PFW_JSON_ARRAY;
    pfw_json_items items = pfw_json_items_of(fits ? item : pfw_text_of("[]"));
    while (fits && pfw_json_next_item(&items, &item) && (fits = *item.data == '"')) {
        PFW_TRY(decode(r, (pfw_text){item.data + 1, item.size - 2}, &pattern));
        PFW_TRY(add_rule(r->settings, scope, pattern, "", r->err));
    }
    return fits ? PFW_OK
                : pfw_fail(r->err, PFW_EINVAL,
                           "\"%s\" must be a list of patterns, such as [\"/scratch/*\"]",
                           pfw_scope_names[scope]);
}

static pfw_status read_setting(const reader *r, unsigned key, const pfw_member *member)
{
    enum { VERSION, SCOPES, THRESHOLDS, QUERIES };
    pfw_settings *s = r->settings;
    pfw_text *queries[] = {&s->compute_text, &s->waits_text, &s->steps_text, &s->phases_text};
    pfw_text value = pfw_member_value(&r->json, member);
    if (key == SCOPES)
        return read_members(r, member, "scope", SCOPE_NAMES, read_scope);
#define X(name, value) " " #name
    if (key == THRESHOLDS)
        return read_members(r, member, "threshold", &PFW_THRESHOLDS(X)[1], read_threshold);
#undef X
    if (key == VERSION)
        return pfw_text_is(value, "1")
                   ? PFW_OK
                   : pfw_fail(r->err, PFW_EINVAL, "only version 1 is known; upgrade pfwkit");
    if (member->type != PFW_JSON_STRING)
        return pfw_fail(r->err, PFW_EINVAL,
                        "compute, waits, steps and phases must be queries, as strings");
    return decode(r, value, queries[key - QUERIES]);
}

static pfw_status read_json(pfw_settings *s, const char *path, const char *given, pfw_error *err)
{
    pfw_buf text = {0}, members = {0};
    pfw_error cause;
    reader r = {.settings = s, .err = &cause};
    pfw_text trimmed = pfw_text_trim(pfw_text_of(path ? "" : given));
    pfw_status st = PFW_OK;
    if (path)
        st = pfw_json_read_file(path, "a file of settings", EXAMPLE, PFW_LARGEST_SETTINGS, &text,
                                &members, &r.json, err);
    else if (trimmed.size > PFW_LARGEST_SETTINGS ||
             pfw_json_read(trimmed, &members, &r.json) != PFW_JSON_OK ||
             r.json.size != trimmed.size)
        st = pfw_fail(err, PFW_EINVAL, "the settings must be one JSON object, like " EXAMPLE);
    if (st == PFW_OK && (st = read_members(&r, NULL, "setting",
                                           "version scopes thresholds compute waits steps phases",
                                           read_setting)) != PFW_OK)
        pfw_error_within(err, &cause, path ? path : "the settings");
    pfw_buf_free(&text);
    pfw_buf_free(&members);
    return st;
}

static pfw_status read_options(pfw_settings *s, const pfw_diagnosis_options *given, pfw_error *err)
{
    pfw_diagnosis_options *o = &s->options;
    unsigned sort, preset, scope;
    PFW_TRY(pfw_options_read(o, sizeof *o, given, err));
    PFW_TRY(pfw_choose("sort", o->sort, "time bytes", &sort, err));
    PFW_TRY(pfw_choose("preset", o->preset, "posix dlio", &preset, err));
    PFW_TRY(pfw_choose("scope", o->scope, SCOPE_NAMES, &scope, err));
    if (o->buckets > MOST_BUCKETS)
        return pfw_fail(err, PFW_EINVAL, "more than the limit of %d buckets", MOST_BUCKETS);
    o->top = o->top ? o->top : 20;
    o->buckets = o->buckets ? o->buckets : 60;
    s->by_bytes = sort;
    s->by_category = preset;
    s->scope = o->scope ? scope : PFW_SCOPES;
    return PFW_OK;
}

static pfw_status parse_query(pfw_query *query, pfw_text text, const char *what, pfw_error *err)
{
    pfw_error cause;
    pfw_status st = pfw_query_add(query, text, false, &cause);
    if (st != PFW_OK)
        pfw_error_within(err, &cause, what);
    return st;
}

pfw_status pfw_settings_read(pfw_settings *s, const pfw_diagnosis_options *options, pfw_error *err)
{
#define X(name, value) .name = (value),
    s->limits = (pfw_thresholds){PFW_THRESHOLDS(X)};
#undef X
    s->compute_text = pfw_text_of(COMPUTE);
    s->waits_text = pfw_text_of(WAITS);
    s->phases_text = pfw_text_of(PHASES);
    PFW_TRY(read_options(s, options, err));
    if (s->options.config)
        PFW_TRY(read_json(s, s->options.config, NULL, err));
    if (s->options.settings)
        PFW_TRY(read_json(s, NULL, s->options.settings, err));
    if (s->options.compute)
        s->compute_text = pfw_text_of(s->options.compute);
    if (s->options.waits)
        s->waits_text = pfw_text_of(s->options.waits);
    if (s->options.steps)
        s->steps_text = pfw_text_of(s->options.steps);
    if (s->limits.medium_share > s->limits.high_share)
        return pfw_fail(err, PFW_EINVAL, "the threshold medium_share is above high_share");
    for (size_t i = 0; i < PFW_SCOPE_RULES; i++) {
        PFW_TRY(add_words(s, pfw_scope_rules[i].scope, pfw_scope_rules[i].directories, "/*", err));
        PFW_TRY(add_words(s, pfw_scope_rules[i].scope, pfw_scope_rules[i].directories, "", err));
        PFW_TRY(add_words(s, pfw_scope_rules[i].scope, pfw_scope_rules[i].patterns, "", err));
    }
    s->has_own_compute = !pfw_text_is(s->compute_text, COMPUTE);
    PFW_TRY(parse_query(&s->compute, s->compute_text, "compute", err));
    PFW_TRY(parse_query(&s->waits, s->waits_text, "waits", err));
    if (s->steps_text.data)
        PFW_TRY(parse_query(&s->steps, s->steps_text, "steps", err));
    return parse_query(&s->phases, s->phases_text, "phases", err);
}

void pfw_settings_free(pfw_settings *s)
{
    pfw_query_free(&s->compute);
    pfw_query_free(&s->waits);
    pfw_query_free(&s->steps);
    pfw_query_free(&s->phases);
    pfw_query_free(&s->scope_query);
    pfw_buf_free(&s->scope_rules);
    pfw_arena_free(&s->arena);
}
