#include "query/hints.h"

#include <pthread.h>
#include <stdlib.h>

#include "query/durations.h"
#include "json/writer.h"

enum { LONGEST_SHOWN = 200 };

typedef struct {
    bool field_seen;
    bool value_seen; /* or there is no value to look for */
    /* The least value that would match but for its case, its quotes or its directory. */
    bool near_is_number;
    size_t near_size;
    char near[LONGEST_SHOWN];
    pfw_value earliest, latest; /* of a time stamp; FIXED or missing */
} sighting;

struct pfw_hints {
    pthread_mutex_t lock;
    const pfw_query *query;
    size_t count;
    bool with_metadata;
    sighting sightings[];
};

static const pfw_condition *condition_at(const pfw_hints *hints, size_t index)
{
    return PFW_ITEMS(&hints->query->conditions, const pfw_condition *)[index];
}

static bool bounds_a_stamp(const pfw_condition *c)
{
    return c->op >= PFW_OP_LESS && c->op <= PFW_OP_GREATER_EQUAL && c->numbers.count &&
           pfw_text_among(c->path, "ts te");
}

pfw_hints *pfw_hints_new(const pfw_query *query, bool with_metadata)
{
    enum { LONGEST_LIST = 16 };
    size_t count = PFW_LENGTH(&query->conditions, const pfw_condition *);
    pfw_hints *hints = calloc(1, sizeof *hints + count * sizeof(sighting));
    if (!hints)
        return NULL;
    *hints = (pfw_hints){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .query = query,
                         .count = count,
                         .with_metadata = with_metadata};
    for (size_t i = 0; i < count; i++) {
        const pfw_condition *c = condition_at(hints, i);
        bool compares_text = c->op != PFW_OP_NOT_IN && c->op < PFW_OP_LIKE && c->strings.count &&
                             c->strings.count <= LONGEST_LIST;
        hints->sightings[i].field_seen = !c->from_user;
        hints->sightings[i].value_seen = !(c->from_user && compares_text) && !bounds_a_stamp(c);
    }
    return hints;
}

void pfw_hints_free(pfw_hints *hints)
{
    if (hints)
        pthread_mutex_destroy(&hints->lock);
    free(hints);
}

static bool is_settled(const sighting *s)
{
    return s->field_seen && s->value_seen;
}

static void note_near(sighting *s, pfw_text text, bool is_number)
{
    int order = s->near_size ? pfw_text_compare(text, (pfw_text){s->near, s->near_size}) : -1;
    if (text.size && text.size <= sizeof s->near && (order < 0 || (order == 0 && is_number))) {
        memcpy(s->near, text.data, text.size);
        s->near_size = text.size;
        s->near_is_number = is_number;
    }
}

static void note_stamp(sighting *s, pfw_value stamp)
{
    if (stamp.kind != PFW_FIXED)
        return;
    if (!pfw_value_exists(s->earliest) || pfw_value_compare_numbers(stamp, s->earliest) < 0)
        s->earliest = stamp;
    if (!pfw_value_exists(s->latest) || pfw_value_compare_numbers(stamp, s->latest) > 0)
        s->latest = stamp;
}

static bool is_base_name(pfw_text name, pfw_text path)
{
    return path.size > name.size && path.data[path.size - name.size - 1] == '/' &&
           pfw_text_equal((pfw_text){path.data + path.size - name.size, name.size}, name);
}

static void look_at(sighting *s, const pfw_condition *c, pfw_value value)
{
    if (!pfw_value_exists(value))
        return;
    s->field_seen = true;
    s->value_seen |= pfw_condition_holds(c, value);
    if (!c->strings.count)
        note_stamp(s, pfw_value_as_number(value));
    char room[PFW_NUMBER_TEXT];
    pfw_text text = pfw_value_text(value, room);
    bool is_number = pfw_value_is_number(value) && !c->as_written;
    for (size_t i = 0; i < c->strings.count && !s->value_seen; i++) {
        pfw_text literal = {c->strings.items[i].text, c->strings.items[i].size};
        if (is_number && literal.size &&
            pfw_number_length(literal.data, literal.data + literal.size))
            note_near(s, literal, true);
        else if (c->op == PFW_OP_IN && pfw_value_is_string(value) &&
                 (pfw_text_equal_nocase(text, literal) || is_base_name(literal, text)))
            note_near(s, text, false);
    }
}

static bool is_selectable(const pfw_hints *hints, pfw_role role)
{
    return hints->with_metadata ? role != PFW_ROLE_NONE : pfw_role_is_event(role);
}

static void look_through(const pfw_hints *hints, sighting *s, const pfw_condition *c,
                         pfw_events *events)
{
    const pfw_chunk *chunk = events->chunk;
    const pfw_field *field = pfw_events_field(events, c->path);
    bool varies = false;
    for (uint32_t i = 0; field && i < chunk->shape_count; i++) {
        const pfw_binding *binding = &field->bindings[i];
        if (!is_selectable(hints, events->roles[i]))
            continue;
        if (!s->field_seen && pfw_compares_duration(c))
            s->field_seen = pfw_sums_durations(events->chunk, chunk->shapes[i]);
        if (binding->type == PFW_BOUND_CONSTANT)
            look_at(s, c, binding->value);
        else
            varies = true;
    }
    pfw_value last = PFW_NO_VALUE;
    for (uint32_t row = 0; varies && row < chunk->rows && !is_settled(s); row++) {
        if (!is_selectable(hints, pfw_row_role(events, row)))
            continue;
        pfw_value value = pfw_field_get(field, row);
        if (!pfw_value_same(value, last))
            look_at(s, c, last = value);
    }
}

static void merge_sighting(sighting *into, const sighting *from)
{
    into->field_seen |= from->field_seen;
    into->value_seen |= from->value_seen;
    note_near(into, (pfw_text){from->near, from->near_size}, from->near_is_number);
    note_stamp(into, from->earliest);
    note_stamp(into, from->latest);
}

void pfw_hints_add(pfw_hints *hints, pfw_events *events)
{
    for (size_t i = 0; i < hints->count; i++) {
        sighting *shared = &hints->sightings[i];
        pthread_mutex_lock(&hints->lock);
        sighting own = *shared;
        pthread_mutex_unlock(&hints->lock);
        if (is_settled(&own))
            continue;
        look_through(hints, &own, condition_at(hints, i), events);
        pthread_mutex_lock(&hints->lock);
        merge_sighting(shared, &own);
        pthread_mutex_unlock(&hints->lock);
    }
}

static void put_stamp(pfw_buf *out, pfw_value stamp)
{
    pfw_put_varint(out, stamp.kind == PFW_FIXED ? stamp.scale + 1U : 0);
    pfw_put_words(out, &stamp.number, sizeof stamp.number);
}

static pfw_value get_stamp(pfw_cursor *in)
{
    unsigned scale = (unsigned)pfw_get_at_most(in, PFW_MAX_SCALE + 1);
    int64_t number;
    pfw_get_words(in, &number, sizeof number);
    return scale ? pfw_fixed_value(number, scale - 1) : PFW_NO_VALUE;
}

void pfw_hints_put(const pfw_hints *hints, pfw_buf *out)
{
    for (const sighting *s = hints->sightings; s < hints->sightings + hints->count; s++) {
        pfw_put_varint(out, s->field_seen);
        pfw_put_varint(out, s->value_seen);
        pfw_put_varint(out, s->near_is_number);
        pfw_put_text(out, (pfw_text){s->near, s->near_size});
        put_stamp(out, s->earliest);
        put_stamp(out, s->latest);
    }
}

void pfw_hints_take(pfw_hints *hints, pfw_cursor *in)
{
    for (size_t i = 0; i < hints->count; i++) {
        sighting other = {.field_seen = pfw_get_varint(in)};
        other.value_seen = pfw_get_varint(in);
        bool is_number = pfw_get_varint(in);
        note_near(&other, pfw_get_text(in), is_number);
        other.earliest = get_stamp(in);
        other.latest = get_stamp(in);
        merge_sighting(&hints->sightings[i], &other);
    }
}

void pfw_hints_matched(pfw_hints *hints)
{
    pthread_mutex_lock(&hints->lock);
    for (size_t i = 0; i < hints->count; i++)
        hints->sightings[i].value_seen = true;
    pthread_mutex_unlock(&hints->lock);
}

bool pfw_hints_open(pfw_hints *hints)
{
    bool open = false;
    pthread_mutex_lock(&hints->lock);
    for (size_t i = 0; i < hints->count; i++)
        open |= !is_settled(&hints->sightings[i]);
    pthread_mutex_unlock(&hints->lock);
    return open;
}

static bool asks_for_metadata(const pfw_condition *c)
{
    const char *values = pfw_text_is(c->path, "ph")     ? "M"
                         : pfw_text_is(c->path, "name") ? "FH HH SH PR CM thread_name process_name"
                                                        : "";
    for (size_t i = 0; c->op == PFW_OP_IN && i < c->strings.count; i++)
        if (pfw_text_among((pfw_text){c->strings.items[i].text, c->strings.items[i].size}, values))
            return true;
    return false;
}

static bool asks_for_no_kind(const pfw_condition *c)
{
    for (size_t i = 0; pfw_text_is(c->path, "io_kind") && i < c->strings.count; i++)
        if (!pfw_text_among((pfw_text){c->strings.items[i].text, c->strings.items[i].size},
                            "read write sync metadata other"))
            return c->op == PFW_OP_IN;
    return false;
}

static bool has_wildcard(const pfw_condition *c)
{
    return c->op == PFW_OP_IN && c->strings.count == 1 &&
           memchr(c->strings.items->text, '*', c->strings.items->size);
}

static bool has_comma(const pfw_condition *c)
{
    for (size_t i = 0; c->op == PFW_OP_IN && i < c->strings.count; i++)
        if (memchr(c->strings.items[i].text, ',', c->strings.items[i].size))
            return true;
    return false;
}

static void add_number(pfw_buf *out, pfw_value number)
{
    char room[PFW_NUMBER_TEXT];
    pfw_number_normalize(pfw_value_text(number, room), 0, out);
}

void pfw_hints_describe(pfw_hints *hints, size_t condition, pfw_buf *out)
{
    const pfw_condition *c = condition_at(hints, condition);
    const sighting *s = &hints->sightings[condition];
    pfw_text path = {c->path.data, PFW_MIN(c->path.size, LONGEST_SHOWN)};
    if (!s->field_seen) {
        for (size_t i = 0; i < condition; i++) /* once for each field */
            if (condition_at(hints, i)->field == c->field && condition_at(hints, i)->from_user)
                return;
        pfw_buf_string(out, "no event has the field ");
        pfw_json_string(out, path);
    } else if (!s->value_seen && s->near_size && s->near_is_number) {
        pfw_buf_printf(out, "%.*s is a number; write %.*s without quotes", (int)path.size,
                       path.data, (int)s->near_size, s->near);
    } else if (!s->value_seen && s->near_size) {
        pfw_buf_printf(out,
                       "== compares whole values and is case-sensitive; some events have %.*s == ",
                       (int)path.size, path.data);
        pfw_json_string(out, (pfw_text){s->near, s->near_size});
    } else if (!s->value_seen && pfw_value_exists(s->earliest)) {
        pfw_buf_printf(out, "%.*s runs from ", (int)path.size, path.data);
        add_number(out, s->earliest);
        pfw_buf_string(out, " to ");
        add_number(out, s->latest);
        pfw_buf_string(out, " microseconds");
    } else if (!s->value_seen && asks_for_no_kind(c)) {
        pfw_buf_string(
            out, "io_kind is one of \"read\", \"write\", \"sync\", \"metadata\" and \"other\"");
    } else if (!s->value_seen && has_wildcard(c)) {
        pfw_buf_string(out, "== takes * as itself; for a pattern, use like");
    } else if (!s->value_seen && has_comma(c)) {
        pfw_buf_printf(out, "a comma is part of the %.*s; give several values as separate words",
                       (int)path.size, path.data);
    } else if (!s->value_seen && !hints->with_metadata && asks_for_metadata(c)) {
        pfw_buf_string(out, "a query selects events, not metadata records; view without a filter "
                            "prints them all");
    }
}
