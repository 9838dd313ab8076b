/*
 * lineage.c - forks, boundary events and the names behind hashes.
 *
 * A second scan selects these few records whatever the user's filter is. A
 * process is a pair of ids of the default key: its host's name, or else its
 * hhash, and its pid.
 */
#include <stdlib.h>

#include "ops/aggregate/aggregate.h"

#include "event/role.h"
#include "json/writer.h"

typedef struct {
    uint32_t boundary;
    pfw_id host, pid, label;
    int64_t start, end;
    int64_t latest_end; /* of this and the earlier spans of its process */
} span;

typedef struct {
    pfw_id parent;
    int64_t time;
} birth;

typedef struct {
    pfw_id name;
    bool collides;
} definition;

struct pfw_lineage {
    pfw_aggregation *a;
    pthread_mutex_t lock; /* for all below */
    pfw_interner interner;
    pfw_buf spans;
    pfw_map births;      /* by host and pid */
    pfw_map definitions; /* by kind and hash */
    bool failed;
};

typedef struct pfw_lineage lineage;

static pfw_text next_word(const char **p, char separator)
{
    const char *start = *p, *end = strchrnul(start, separator);
    *p = *end ? end + 1 : end;
    return pfw_text_trim(pfw_text_between(start, end));
}

pfw_status pfw_parse_boundaries(pfw_aggregation *a, const char *list, pfw_error *err)
{
    for (const char *p = list; *p;) {
        /* From the right, since a C++ name has colons of its own. */
        pfw_text item = pfw_arena_copy(&a->arena, next_word(&p, ','));
        if (!item.data)
            return pfw_fail_memory(err);
        const char *second = strrchr(item.data, ':');
        const char *first = second ? memrchr(item.data, ':', (size_t)(second - item.data)) : NULL;
        if (!first || first == item.data || !second[1])
            return pfw_fail(err, PFW_EINVAL,
                            "bad boundary event '%.100s': expected EVENT:FIELD:LABEL, such as "
                            "epoch.block:iter_count:epoch; FIELD may be empty",
                            item.data);
        pfw_boundary boundary = {pfw_text_between(item.data, first),
                                 pfw_text_between(first + 1, second), pfw_text_of(second + 1)};
        pfw_buf_add(&a->boundaries, &boundary, sizeof boundary);
    }
    return pfw_buf_check(&a->boundaries, err);
}

static pfw_id intern_part(lineage *l, size_t part, pfw_value value)
{
    return pfw_intern(&l->interner, (uint8_t)part, value,
                      pfw_key_style_of(l->a->fold.parts[part].path));
}

static pfw_id intern_text(lineage *l, pfw_value value)
{
    char room[PFW_NUMBER_TEXT];
    if (pfw_value_exists(value))
        value = pfw_text_value(PFW_STRING, pfw_value_text(value, room));
    return pfw_intern(&l->interner, PFW_OTHER_DOMAIN, value, PFW_KEY_PLAIN);
}

static pfw_text pair(const uint32_t ids[2])
{
    return (pfw_text){(const char *)ids, 2 * sizeof *ids};
}

typedef struct {
    pfw_events *events;
    const pfw_shape *shape;
    uint32_t row;
} record;

static pfw_value field_of(const record *r, pfw_text path)
{
    pfw_binding binding = pfw_events_bind_any(r->events, r->shape, path);
    return pfw_binding_get(&binding, r->events->chunk, r->row);
}

static void merge_definition(lineage *l, const uint32_t key[2], definition found)
{
    pfw_entry *entry = pfw_map_put(&l->definitions, pair(key), sizeof(definition));
    l->failed |= !entry;
    if (!entry || !found.name)
        return;
    definition *known = PFW_VALUE(entry, definition);
    known->collides |= found.collides || (known->name && known->name != found.name);
    known->name = found.name;
}

static void add_definition(lineage *l, const record *r, pfw_fact_kind kind)
{
    int part = pfw_place_of_hashes(l->a, kind);
    if (part < 0)
        return;
    uint32_t key[2] = {kind, intern_part(l, (size_t)part, field_of(r, pfw_text_of("args.value")))};
    pfw_id name = intern_text(l, field_of(r, pfw_text_of("args.name")));
    merge_definition(l, key, (definition){.name = name});
}

/* Ties go by the parent, since batches come in any order. */
static bool is_earlier(const lineage *l, birth found, const birth *known)
{
    const pfw_dictionary *dictionary = &l->a->dictionary;
    if (found.time != known->time)
        return found.time < known->time;
    return pfw_text_compare(pfw_dictionary_text(dictionary, found.parent),
                            pfw_dictionary_text(dictionary, known->parent)) < 0;
}

static void merge_birth(lineage *l, const uint32_t key[2], birth found)
{
    pfw_entry *entry = pfw_map_put(&l->births, pair(key), sizeof(birth));
    l->failed |= !entry;
    birth *known = entry ? PFW_VALUE(entry, birth) : NULL;
    if (known && (!known->parent || is_earlier(l, found, known)))
        *known = found;
}

static void add_birth(lineage *l, const record *r, const span *s)
{
    int64_t child;
    if (!pfw_value_as_integer(field_of(r, pfw_text_of("args.ret")), &child) || child <= 0)
        return;
    uint32_t key[2] = {s->host, intern_part(l, PFW_AT_PID, pfw_fixed_value(child, 0))};
    if (key[1] != s->pid && s->pid)
        merge_birth(l, key, (birth){s->pid, s->start});
}

static pfw_id host_of_record(lineage *l, const record *r)
{
    pfw_value name = field_of(r, pfw_text_of("hostname"));
    if (pfw_value_exists(name))
        return intern_part(l, l->a->shown_parts + PFW_HIDDEN_HOST, name);
    pfw_binding host = pfw_bind_hash_or_host(r->events, r->shape);
    return intern_part(l, PFW_AT_HOST, pfw_binding_get(&host, r->events->chunk, r->row));
}

static pfw_id host_of_row(const pfw_aggregation *a, const pfw_group *group)
{
    pfw_id name = pfw_name_in_key(a, group, PFW_FACT_HOST);
    return name ? name : group->key[PFW_AT_HOST];
}

static void add_event(lineage *l, const record *r)
{
    char room[PFW_NUMBER_TEXT];
    pfw_measures measures;
    pfw_sample sample;
    pfw_measures_bind(&measures, r->events, r->shape, PFW_OMIT_BYTES);
    pfw_measure(&measures, r->row, &sample);
    span s = {.host = host_of_record(l, r),
              .pid = intern_part(l, PFW_AT_PID, field_of(r, pfw_text_of("pid"))),
              .start = sample.start,
              .end = sample.end};
    pfw_text name = pfw_value_text(field_of(r, pfw_text_of("name")), room);
    if (l->a->tracks_parents && pfw_text_among(name, "fork spawn"))
        add_birth(l, r, &s);
    for (s.boundary = 0; sample.has_time && s.boundary < pfw_boundary_count(l->a); s.boundary++) {
        const pfw_boundary *boundary = &PFW_ITEMS(&l->a->boundaries, pfw_boundary)[s.boundary];
        if (!pfw_text_equal(boundary->event, name))
            continue;
        s.label = boundary->field.size ? intern_text(l, field_of(r, boundary->field)) : 0;
        pfw_buf_add(&l->spans, &s, sizeof s);
    }
}

static pfw_status add_batch(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    lineage *l = state;
    pthread_mutex_lock(&l->lock);
    for (uint32_t i = 0; i < selected->matched.count; i++) {
        uint32_t row = selected->matched.rows[i];
        record r = {selected->events, pfw_row_shape(selected->events->chunk, row), row};
        pfw_role role = pfw_row_role(selected->events, row);
        if (role == PFW_ROLE_HOST || role == PFW_ROLE_FILE)
            add_definition(l, &r, pfw_fact_kind_of(role));
        else if (pfw_role_is_event(role) && l->a->has_default_key)
            add_event(l, &r);
    }
    bool failed = l->failed || l->interner.key.failed || l->spans.failed;
    pthread_mutex_unlock(&l->lock);
    return failed ? pfw_fail_memory(err) : PFW_OK;
}

static void put_pair(pfw_buf *out, const pfw_entry *entry)
{
    uint32_t ids[2];
    memcpy(ids, entry->key.data, sizeof ids);
    pfw_put_varint(out, ids[0]);
    pfw_put_varint(out, ids[1]);
}

static void put_lineage(void *state, pfw_buf *out)
{
    const lineage *l = state;
    pfw_dictionary_put(&l->a->dictionary, out);
    pfw_put_varint(out, l->definitions.count);
    for (size_t i = 0; i < l->definitions.count; i++) {
        const pfw_entry *entry = l->definitions.entries[i];
        put_pair(out, entry);
        pfw_put_varint(out, PFW_VALUE(entry, definition)->name);
        pfw_put_varint(out, PFW_VALUE(entry, definition)->collides);
    }
    pfw_put_varint(out, l->births.count);
    for (size_t i = 0; i < l->births.count; i++) {
        const pfw_entry *entry = l->births.entries[i];
        put_pair(out, entry);
        pfw_put_varint(out, PFW_VALUE(entry, birth)->parent);
        pfw_put_varint(out, (uint64_t)PFW_VALUE(entry, birth)->time);
    }
    pfw_put_words(out, l->spans.data, l->spans.size);
}

static bool take_lineage(void *state, pfw_cursor *in)
{
    lineage *l = state;
    pfw_buf ids = {0};
    if (!pfw_dictionary_take(&l->a->dictionary, in, &ids)) {
        pfw_buf_free(&ids);
        return false;
    }
    for (size_t left = pfw_get_count(in); left; left--) {
        uint32_t key[2] = {(uint32_t)pfw_get_varint(in)};
        key[1] = pfw_get_id(in, &ids);
        pfw_id name = pfw_get_id(in, &ids);
        merge_definition(l, key, (definition){name, pfw_get_varint(in)});
    }
    for (size_t left = pfw_get_count(in); left; left--) {
        uint32_t key[2] = {pfw_get_id(in, &ids)};
        key[1] = pfw_get_id(in, &ids);
        pfw_id parent = pfw_get_id(in, &ids);
        merge_birth(l, key, (birth){parent, (int64_t)pfw_get_varint(in)});
    }
    while (pfw_cursor_left(in)) {
        span s;
        pfw_get_words(in, &s, sizeof s);
        s.host = pfw_own_id(&ids, s.host, in);
        s.pid = pfw_own_id(&ids, s.pid, in);
        s.label = pfw_own_id(&ids, s.label, in);
        pfw_buf_add(&l->spans, &s, sizeof s);
    }
    pfw_buf_free(&ids);
    return !l->failed && !l->spans.failed;
}

static int by_owner(const span *x, const span *y)
{
    uint32_t a[] = {x->boundary, x->host, x->pid}, b[] = {y->boundary, y->host, y->pid};
    return memcmp(a, b, sizeof a);
}

static int by_owner_then_time(const void *a, const void *b, void *dictionary)
{
    const span *x = a, *y = b;
    if (by_owner(x, y))
        return by_owner(x, y);
    if (x->start != y->start)
        return x->start < y->start ? -1 : 1;
    if (x->end != y->end)
        return x->end > y->end ? -1 : 1;
    return pfw_text_compare(pfw_dictionary_text(dictionary, x->label),
                            pfw_dictionary_text(dictionary, y->label));
}

static pfw_status check_boundary(const lineage *l, uint32_t index, pfw_error *err)
{
    const pfw_boundary *boundary = &PFW_ITEMS(&l->a->boundaries, pfw_boundary)[index];
    int event_size = (int)PFW_MIN(boundary->event.size, 100);
    bool has_event = false;
    for (size_t i = 0; i < PFW_LENGTH(&l->spans, span); i++) {
        const span *s = &PFW_ITEMS(&l->spans, span)[i];
        if (s->boundary == index && (s->label || !boundary->field.size))
            return PFW_OK;
        has_event |= s->boundary == index;
    }
    if (has_event)
        return pfw_fail(err, PFW_EINVAL,
                        "no event named \"%.*s\" has the field \"%.*s\"; leave FIELD empty to "
                        "number the events",
                        event_size, boundary->event.data, (int)PFW_MIN(boundary->field.size, 100),
                        boundary->field.data);
    return pfw_fail(err, PFW_EINVAL,
                    "no event is named \"%.*s\", so it marks no boundary; "
                    "`pfw count --by name` lists the names",
                    event_size, boundary->event.data);
}

static pfw_status settle_spans(void *state, pfw_error *err)
{
    lineage *l = state;
    for (uint32_t k = 0; k < pfw_boundary_count(l->a); k++)
        PFW_TRY(check_boundary(l, k, err));
    span *spans = PFW_ITEMS(&l->spans, span);
    size_t count = PFW_LENGTH(&l->spans, span);
    if (count)
        qsort_r(spans, count, sizeof *spans, by_owner_then_time, &l->a->dictionary);
    int64_t number = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_first = i == 0 || by_owner(&spans[i - 1], &spans[i]);
        number = is_first ? 1 : number + 1;
        spans[i].latest_end =
            is_first ? spans[i].end : PFW_MAX(spans[i].end, spans[i - 1].latest_end);
        if (!spans[i].label)
            spans[i].label = intern_text(l, pfw_fixed_value(number, 0));
    }
    return pfw_buf_check(&l->interner.key, err);
}

pfw_status pfw_find_lineage(pfw_aggregation *a, pfw_trace *trace, bool for_trace, pfw_error *err)
{
    bool wants_names =
        for_trace && !a->has_default_key &&
        (pfw_place_of_hashes(a, PFW_FACT_HOST) >= 0 || pfw_place_of_hashes(a, PFW_FACT_FILE) >= 0);
    uint64_t rows = a->fold.groups.count;
    PFW_TRY(pfw_agree(trace, &rows, err));
    if (!rows || (!wants_names && !a->tracks_parents && !pfw_boundary_count(a)))
        return PFW_OK;
    lineage *l = a->lineage = calloc(1, sizeof *l);
    if (!l)
        return pfw_fail_memory(err);
    *l =
        (lineage){.a = a, .lock = PTHREAD_MUTEX_INITIALIZER, .interner.dictionary = &a->dictionary};

    static const pfw_reducer reducer = {
        .save = put_lineage, .load = take_lineage, .finish = settle_spans};
    pfw_query query = {0};
    pfw_consumer consumer = {.query = &query,
                             .needs = PFW_NEED_TIMES | PFW_NEED_FACTS,
                             .quiet = true,
                             .metadata = wants_names ? PFW_METADATA_SELECTED : PFW_METADATA_IGNORED,
                             .add = add_batch,
                             .state = l};
    pfw_buf text = {0};
    pfw_buf_string(&text, "name in [\"FH\", \"HH\", \"fork\", \"spawn\"");
    for (size_t i = 0; i < pfw_boundary_count(a); i++) {
        const pfw_boundary *boundary = &PFW_ITEMS(&a->boundaries, pfw_boundary)[i];
        consumer.needs |= pfw_path_needs(boundary->field);
        pfw_buf_char(&text, ',');
        pfw_json_string(&text, boundary->event);
    }
    pfw_buf_char(&text, ']');
    pfw_status st =
        text.failed ? pfw_fail_memory(err) : pfw_query_add(&query, pfw_buf_view(&text), false, err);
    if (st == PFW_OK)
        st = pfw_reduce(trace, &consumer, &reducer, NULL, err);
    pfw_query_free(&query);
    pfw_buf_free(&text);
    return st;
}

void pfw_lineage_free(lineage *l)
{
    if (!l)
        return;
    pthread_mutex_destroy(&l->lock);
    pfw_interner_free(&l->interner);
    pfw_buf_free(&l->spans);
    pfw_map_free(&l->births);
    pfw_map_free(&l->definitions);
    free(l);
}

/* Of the spans that cover the row's middle, the one that began last. */
pfw_value pfw_boundary_label(const pfw_aggregation *a, size_t boundary, const pfw_group *group)
{
    if (!a->lineage || !pfw_group_has_time(group))
        return PFW_NO_VALUE;
    const span *spans = PFW_ITEMS(&a->lineage->spans, span);
    span wanted = {.boundary = (uint32_t)boundary,
                   .host = host_of_row(a, group),
                   .pid = group->key[PFW_AT_PID],
                   .start = group->first + (int64_t)(pfw_group_span(group) / 2)};
    size_t after = 0;
    for (size_t high = PFW_LENGTH(&a->lineage->spans, span); after < high;) {
        size_t middle = after + (high - after) / 2;
        int order = by_owner(&spans[middle], &wanted);
        if (order < 0 || (order == 0 && spans[middle].start <= wanted.start))
            after = middle + 1;
        else
            high = middle;
    }
    while (after-- > 0 && !by_owner(&spans[after], &wanted) &&
           spans[after].latest_end >= wanted.start)
        if (spans[after].end >= wanted.start)
            return pfw_dictionary_value(&a->dictionary, spans[after].label);
    return PFW_NO_VALUE;
}

pfw_value pfw_parent_pid(const pfw_aggregation *a, const pfw_group *group)
{
    const pfw_entry *entry =
        a->tracks_parents
            ? pfw_map_find(&a->lineage->births,
                           pair((uint32_t[]){host_of_row(a, group), group->key[PFW_AT_PID]}))
            : NULL;
    return pfw_dictionary_value(&a->dictionary, entry ? PFW_VALUE(entry, birth)->parent : 0);
}

pfw_value pfw_name_of_hash(const pfw_aggregation *a, pfw_fact_kind kind, pfw_id hash,
                           bool *collides)
{
    const pfw_entry *entry = pfw_map_find(&a->lineage->definitions, pair((uint32_t[]){kind, hash}));
    *collides = entry && PFW_VALUE(entry, definition)->collides;
    return pfw_dictionary_value(&a->dictionary,
                                entry && !*collides ? PFW_VALUE(entry, definition)->name : 0);
}

static int by_boundary_then_label(const void *a, const void *b, void *dictionary)
{
    const span *x = a, *y = b;
    if (x->boundary != y->boundary)
        return x->boundary < y->boundary ? -1 : 1;
    pfw_value first = pfw_dictionary_value(dictionary, x->label);
    pfw_value second = pfw_dictionary_value(dictionary, y->label);
    int order = pfw_value_order(first, second);
    return order ? order
                 : pfw_text_compare(pfw_dictionary_text(dictionary, x->label),
                                    pfw_dictionary_text(dictionary, y->label));
}

void pfw_put_boundary_ranges(const pfw_aggregation *a, pfw_buf *out)
{
    pfw_buf copy = {0};
    pfw_buf_text(&copy, pfw_buf_view(&a->lineage->spans));
    span *spans = PFW_ITEMS(&copy, span);
    size_t count = PFW_LENGTH(&copy, span);
    if (count)
        qsort_r(spans, count, sizeof *spans, by_boundary_then_label, &a->lineage->a->dictionary);
    for (size_t i = 0; i < count;) {
        span all = spans[i];
        if (i == 0 || spans[i - 1].boundary != all.boundary) {
            pfw_json_text_key(out, PFW_ITEMS(&a->boundaries, pfw_boundary)[all.boundary].label);
            pfw_buf_char(out, '{');
        }
        for (; i < count && spans[i].boundary == all.boundary && spans[i].label == all.label; i++) {
            all.start = PFW_MIN(all.start, spans[i].start);
            all.end = PFW_MAX(all.end, spans[i].end);
        }
        pfw_json_text_key(out, pfw_dictionary_text(&a->dictionary, all.label));
        pfw_buf_char(out, '{');
        pfw_json_put_value(out, "ts", pfw_time_value(all.start));
        pfw_json_put_value(out, "te", pfw_time_value(all.end));
        pfw_buf_string(out, i == count || spans[i].boundary != all.boundary ? "}}" : "}");
    }
    out->failed |= copy.failed;
    pfw_buf_free(&copy);
}
