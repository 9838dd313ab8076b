/* config.c - the settings of a comparison, from the caller's options and a config file. */
#include <math.h>

#include "base/options.h"
#include "ops/compare/compare.h"
#include "json/file.h"

enum { MOST_SECTIONS = 256 };

#define SETTING_KEYS "group_by metrics percentiles threshold_pct sort_by"

typedef struct {
    pfw_comparison *c;
    pfw_object json;
    pfw_error *err;
} reader;

static pfw_status set_metrics(pfw_compare_settings *settings, const char *list, pfw_error *err)
{
    settings->metrics = 0;
    do {
        char word[32] = "";
        size_t size = strcspn(list, ",");
        pfw_text trimmed = pfw_text_trim((pfw_text){list, size});
        memcpy(word, trimmed.data, PFW_MIN(trimmed.size, sizeof word - 1));
        unsigned bit;
        PFW_TRY(
            pfw_choose("metric", word, "count duration size transfer_size bandwidth", &bit, err));
        settings->metrics |= 1U << bit;
        list += size;
    } while (*list++);
    return PFW_OK;
}

/* Each text may be NULL. */
static pfw_status apply(pfw_compare_settings *settings, const pfw_compare_options *given,
                        pfw_error *err)
{
    unsigned order;
    PFW_TRY(pfw_choose("order", given->sort, "regression duration count name", &order, err));
    if (given->sort)
        settings->order = (pfw_order)order;
    if (given->group_by)
        settings->group_by = pfw_text_of(given->group_by);
    settings->names_metrics |= given->metrics != NULL;
    if (given->metrics)
        PFW_TRY(set_metrics(settings, given->metrics, err));
    if (given->percentiles)
        PFW_TRY(
            pfw_percentiles_parse(pfw_text_of(given->percentiles), &settings->percentiles, err));
    if (!given->threshold)
        return PFW_OK;
    if (!(*given->threshold >= 0) || isinf(*given->threshold))
        return pfw_fail(err, PFW_EINVAL, "the threshold must be a percentage of 0 or more");
    settings->threshold = *given->threshold;
    settings->has_threshold = true;
    return PFW_OK;
}

static const pfw_member *find(const reader *r, const pfw_member *parent, const char *key)
{
    return pfw_json_find(&r->json, parent, pfw_text_of(key));
}

static pfw_status check_keys(const reader *r, const pfw_member *parent, const char *where,
                             const char *keys)
{
    uint32_t first = parent ? (uint32_t)(parent - r->json.members) + 1 : 0;
    for (uint32_t i = first; i < (parent ? parent->next : r->json.count);
         i = r->json.members[i].next) {
        pfw_text key = pfw_arena_copy(&r->c->arena, pfw_member_key(&r->json, &r->json.members[i]));
        unsigned unused;
        PFW_TRY(key.data ? pfw_choose(where, key.data, keys, &unused, r->err)
                         : pfw_fail_memory(r->err));
        if (pfw_json_find(&r->json, parent, key) != &r->json.members[i])
            return pfw_fail(r->err, PFW_EINVAL, "the key \"%s\" is given twice", key.data);
        if (r->json.members[i].type == PFW_JSON_NULL)
            return pfw_fail(r->err, PFW_EINVAL, "\"%s\" is null; give it a value, or leave it out",
                            key.data);
    }
    return PFW_OK;
}

/* The text of a string or a number, in the arena. */
static pfw_status read_scalar(const reader *r, pfw_text json, const char *key, const char **out)
{
    bool is_string = *json.data == '"';
    if (!is_string && !pfw_is_number(json))
        return pfw_fail(r->err, PFW_EINVAL, "\"%s\" must hold strings or numbers", key);
    char *text = pfw_arena_zero(&r->c->arena, json.size + 1);
    if (!text)
        return pfw_fail_memory(r->err);
    pfw_text inside = {json.data + is_string, json.size - 2 * is_string};
    if (memchr(text, 0, pfw_json_unescape(inside, text)))
        return pfw_fail(r->err, PFW_EINVAL, "\"%s\" holds a null character; remove it", key);
    *out = text;
    return PFW_OK;
}

/* A member's value with its quotes. */
static pfw_text json_of(const reader *r, const pfw_member *member)
{
    pfw_text value = pfw_member_value(&r->json, member);
    size_t quotes = member->type == PFW_JSON_STRING;
    return (pfw_text){value.data - quotes, value.size + 2 * quotes};
}

/* Leaves *out alone if the key is absent. */
static pfw_status read_one(const reader *r, const pfw_member *parent, const char *key,
                           const char **out)
{
    const pfw_member *member = find(r, parent, key);
    if (member && member->type > PFW_JSON_STRING)
        return pfw_fail(r->err, PFW_EINVAL, "\"%s\" must be a single value", key);
    return member ? read_scalar(r, json_of(r, member), key, out) : PFW_OK;
}

/* The same for a list, whose items it joins with commas. A single value is a list too. */
static pfw_status read_list(const reader *r, const pfw_member *parent, const char *key,
                            const char **out)
{
    const pfw_member *member = find(r, parent, key);
    if (!member)
        return PFW_OK;
    pfw_text rest = json_of(r, member), item;
    char *joined = pfw_arena_zero(&r->c->arena, rest.size + 1), *end = joined;
    if (!joined)
        return pfw_fail_memory(r->err);
    for (pfw_json_items items = pfw_json_items_of(rest); pfw_json_next_item(&items, &item);) {
        const char *text;
        PFW_TRY(read_scalar(r, item, key, &text));
        end = stpcpy(stpcpy(end, end > joined ? "," : ""), text);
    }
    *out = joined;
    return PFW_OK;
}

/* A mistake that shows only later could not name the file. The list may be NULL or empty. */
static pfw_status check_fields(const char *list, pfw_error *err)
{
    pfw_field_list fields = {0};
    pfw_status st = list && *list ? pfw_field_list_parse(&fields, pfw_text_of(list), err) : PFW_OK;
    pfw_field_list_free(&fields);
    return st;
}

static pfw_status read_settings(const reader *r, const pfw_member *parent,
                                pfw_compare_settings *settings)
{
    pfw_compare_options given = {0};
    const char *threshold = NULL;
    PFW_TRY(read_list(r, parent, "group_by", &given.group_by));
    PFW_TRY(read_list(r, parent, "metrics", &given.metrics));
    PFW_TRY(read_list(r, parent, "percentiles", &given.percentiles));
    PFW_TRY(read_one(r, parent, "sort_by", &given.sort));
    PFW_TRY(read_one(r, parent, "threshold_pct", &threshold));
    double percent;
    if (threshold) {
        given.threshold = &percent;
        if (!pfw_is_number(pfw_text_of(threshold)))
            return pfw_fail(r->err, PFW_EINVAL, "\"threshold_pct\" must be a number, such as 5");
        if (!pfw_value_to_double(pfw_number_value(pfw_text_of(threshold)), &percent))
            return pfw_fail_memory(r->err);
    }
    PFW_TRY(check_fields(given.group_by, r->err));
    return apply(settings, &given, r->err);
}

static pfw_status add_section(pfw_comparison *c, const pfw_section *parent, const char *name,
                              const char *query, const pfw_compare_settings *settings,
                              pfw_error *err)
{
    if (pfw_section_count(c) == MOST_SECTIONS)
        return pfw_fail(err, PFW_EINVAL, "more than the limit of %d nodes", MOST_SECTIONS);
    pfw_section *section = pfw_arena_zero(&c->arena, sizeof *section);
    if (section)
        pfw_buf_add(&c->sections, (void *)&section, sizeof(pfw_section *));
    if (!section || c->sections.failed)
        return pfw_fail_memory(err);
    *section = (pfw_section){
        .name = pfw_text_of(name), .depth = parent ? parent->depth + 1 : 0, .settings = *settings};
    /* Each part is parsed alone, so that none can reach out of its parentheses. */
    pfw_text inherited = parent ? parent->query_text : pfw_text_of(""), own = pfw_text_of(query);
    PFW_TRY(pfw_query_add(&section->query, inherited, true, err));
    PFW_TRY(pfw_query_add(&section->query, own, true, err));
    if (!(section->query_text = pfw_join_queries(&c->arena, inherited, own)).data)
        return pfw_fail_memory(err);
    const pfw_text syncs[] = {pfw_text_of("io_kind == \"sync\""), inherited, own};
    for (size_t i = 0; i < PFW_COUNT(syncs); i++)
        PFW_TRY(pfw_query_add(&section->sync_query, syncs[i], true, err));
    return settings->group_by.size ? pfw_field_list_parse(&section->fields, settings->group_by, err)
                                   : PFW_OK;
}

static bool has_sibling_named(const pfw_comparison *c, const pfw_section *parent, const char *name)
{
    size_t depth = parent ? parent->depth + 1 : 0;
    for (size_t i = pfw_section_count(c); i-- > 0 && pfw_section_at(c, i) != parent;)
        if (pfw_section_at(c, i)->depth == depth && pfw_text_is(pfw_section_at(c, i)->name, name))
            return true;
    return false;
}

static pfw_status read_nodes(const reader *r, const char *key, const pfw_section *parent,
                             const pfw_compare_settings *inherited);

static pfw_status read_node(const reader *r, const pfw_section *parent,
                            pfw_compare_settings settings)
{
    const char *name = "", *query = "";
    PFW_TRY(check_keys(r, NULL, "key in a node", "name query children " SETTING_KEYS));
    PFW_TRY(read_one(r, NULL, "name", &name));
    PFW_TRY(read_one(r, NULL, "query", &query));
    if (!*name)
        return pfw_fail(r->err, PFW_EINVAL, "every node needs a \"name\"");
    if (has_sibling_named(r->c, parent, name))
        return pfw_fail(r->err, PFW_EINVAL, "two nodes side by side are named \"%.100s\"", name);
    PFW_TRY(read_settings(r, NULL, &settings));
    PFW_TRY(add_section(r->c, parent, name, query, &settings, r->err));
    const pfw_section *section = pfw_section_at(r->c, pfw_section_count(r->c) - 1);
    return read_nodes(r, "children", section, &section->settings);
}

static pfw_status read_nodes(const reader *r, const char *key, const pfw_section *parent,
                             const pfw_compare_settings *inherited)
{
    const pfw_member *list = find(r, NULL, key);
    if (!list)
        return PFW_OK;
    pfw_status st = PFW_OK;
    pfw_buf members = {0};
    pfw_text item;
    for (pfw_json_items items = pfw_json_items_of(json_of(r, list));
         st == PFW_OK && pfw_json_next_item(&items, &item);) {
        reader inner = {.c = r->c, .err = r->err};
        if (*item.data != '{')
            st = pfw_fail(r->err, PFW_EINVAL, "\"%s\" must be a list of objects", key);
        else if (pfw_json_read(item, &members, &inner.json) != PFW_JSON_OK)
            st = pfw_fail_memory(r->err);
        else
            st = read_node(&inner, parent, *inherited);
    }
    pfw_buf_free(&members);
    return st;
}

static pfw_status add_run(pfw_comparison *c, int side, const char *path, pfw_error *err)
{
    if (!path || !*path)
        return pfw_fail(err, PFW_EINVAL, "the path of a run is empty");
    pfw_run_result run = {.path = pfw_arena_copy(&c->arena, pfw_text_of(path)).data};
    pfw_buf_add(&c->runs[side], &run, sizeof run);
    return run.path ? pfw_buf_check(&c->runs[side], err) : pfw_fail_memory(err);
}

static pfw_status read_runs(const reader *r, const char *key, int side)
{
    const pfw_member *member = find(r, NULL, key);
    pfw_text item;
    if (!member)
        return PFW_OK;
    for (pfw_json_items items = pfw_json_items_of(json_of(r, member));
         pfw_json_next_item(&items, &item);) {
        const char *path;
        PFW_TRY(read_scalar(r, item, key, &path));
        PFW_TRY(add_run(r->c, side, path, r->err));
    }
    return PFW_OK;
}

static pfw_status read_top(const reader *r, pfw_compare_settings *settings)
{
    pfw_comparison *c = r->c;
    const char *version = "1";
    PFW_TRY(read_one(r, NULL, "version", &version));
    if (strcmp(version, "1") != 0)
        return pfw_fail(r->err, PFW_EINVAL, "only version 1 is known; upgrade pfwkit");
    PFW_TRY(check_keys(r, NULL, "key", "version baseline variant defaults nodes"));
    PFW_TRY(read_runs(r, "baseline", PFW_BASELINE));
    PFW_TRY(read_runs(r, "variant", PFW_VARIANT));
    const pfw_member *defaults = find(r, NULL, "defaults");
    if (defaults && defaults->type != PFW_JSON_OBJECT)
        return pfw_fail(r->err, PFW_EINVAL, "\"defaults\" must be an object");
    if (defaults) {
        const char *interval = NULL;
        PFW_TRY(check_keys(r, defaults, "key in defaults", SETTING_KEYS " time_interval_ms"));
        PFW_TRY(read_settings(r, defaults, settings));
        PFW_TRY(read_one(r, defaults, "time_interval_ms", &interval));
        PFW_TRY(pfw_parse_interval(interval, &c->interval_ns, r->err));
    }
    PFW_TRY(apply(settings, &c->options, r->err));
    return read_nodes(r, "nodes", NULL, settings);
}

static pfw_status read_file(pfw_comparison *c, pfw_compare_settings *settings, pfw_error *err)
{
    pfw_error cause;
    reader r = {.c = c, .err = &cause};
    pfw_buf text = {0}, members = {0};
    pfw_status st = pfw_json_read_file(c->options.config, "a comparison's config",
                                       "{\"baseline\": \"a\", \"variant\": \"b\"}",
                                       PFW_LARGEST_SETTINGS, &text, &members, &r.json, err);
    if (st == PFW_OK && (st = read_top(&r, settings)) != PFW_OK)
        pfw_error_within(err, &cause, c->options.config);
    pfw_buf_free(&text);
    pfw_buf_free(&members);
    return st;
}

static pfw_status settle_runs(pfw_comparison *c, int side, bool *overridden, pfw_error *err)
{
    const pfw_compare_options *o = &c->options;
    const char *const *paths = side == PFW_BASELINE ? o->baselines : o->variants;
    size_t count = !paths ? 0 : side == PFW_BASELINE ? o->baseline_count : o->variant_count;
    size_t from_file = pfw_run_count(c, side);
    for (size_t i = 0; i < count; i++) {
        if (!from_file)
            PFW_TRY(add_run(c, side, paths[i], err));
        else if (i >= from_file || !paths[i] || strcmp(paths[i], pfw_run_at(c, side, i)->path) != 0)
            *overridden = true;
    }
    return pfw_run_count(c, side)
               ? PFW_OK
               : pfw_fail(err, PFW_EINVAL, "no %s given: name a trace or a directory",
                          side == PFW_BASELINE ? "baseline" : "variant");
}

pfw_status pfw_read_comparison(pfw_comparison *c, bool *overridden, pfw_error *err)
{
    const pfw_compare_options defaults = {.group_by = "cat,name",
                                          .metrics = "count,duration,size,transfer_size,bandwidth",
                                          .percentiles = "0.5,0.95,0.99"};
    pfw_compare_settings settings = {0};
    PFW_TRY(apply(&settings, &defaults, err));
    settings.names_metrics = false;
    PFW_TRY(apply(&settings, &c->options, err));
    PFW_TRY(pfw_parse_interval(NULL, &c->interval_ns, err));
    if (c->options.config)
        PFW_TRY(read_file(c, &settings, err));
    if (c->options.interval)
        PFW_TRY(pfw_parse_interval(c->options.interval, &c->interval_ns, err));
    c->has_nodes = pfw_section_count(c) > 0;
    if (!c->has_nodes)
        PFW_TRY(add_section(c, NULL, "root", "", &settings, err));
    PFW_TRY(settle_runs(c, PFW_BASELINE, overridden, err));
    return settle_runs(c, PFW_VARIANT, overridden, err);
}
