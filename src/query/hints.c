#include "query/hints.h"

#include <pthread.h>
#include <stdlib.h>

#include "json/writer.h"

enum { LONGEST_SHOWN = 200 };

typedef struct {
    bool field_seen;
    bool value_seen; /* or there is no value to look for */
    /* The least value that would match but for its case or its quotes. */
    bool near_is_number;
    size_t near_size;
    char near[LONGEST_SHOWN];
} sighting;

struct pfw_hints {
    pthread_mutex_t lock;
    const pfw_query *query;
    size_t count;
    sighting sightings[];
};

static const pfw_condition *condition_at(const pfw_hints *hints, size_t index)
{
    return PFW_ITEMS(&hints->query->conditions, const pfw_condition *)[index];
}

pfw_hints *pfw_hints_new(const pfw_query *query)
{
    enum { LONGEST_LIST = 16 };
    size_t count = PFW_LENGTH(&query->conditions, const pfw_condition *);
    pfw_hints *hints = calloc(1, sizeof *hints + count * sizeof(sighting));
    if (!hints)
        return NULL;
    *hints = (pfw_hints){.lock = PTHREAD_MUTEX_INITIALIZER, .query = query, .count = count};
    for (size_t i = 0; i < count; i++) {
        const pfw_condition *c = condition_at(hints, i);
        bool compares_text = c->op != PFW_OP_NOT_IN && c->op < PFW_OP_LIKE && c->strings.count &&
                             c->strings.count <= LONGEST_LIST;
        hints->sightings[i].field_seen = !c->from_user;
        hints->sightings[i].value_seen = !c->from_user || !compares_text;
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

static void look_at(sighting *s, const pfw_condition *c, pfw_value value)
{
    if (!pfw_value_exists(value))
        return;
    s->field_seen = true;
    s->value_seen |= pfw_condition_holds(c, value);
    char room[PFW_NUMBER_TEXT];
    pfw_text text = pfw_value_text(value, room);
    bool is_number = pfw_value_is_number(value) && !c->as_written;
    for (size_t i = 0; i < c->strings.count && !s->value_seen; i++) {
        pfw_text literal = {c->strings.items[i].text, c->strings.items[i].size};
        if (is_number && pfw_is_number(literal))
            note_near(s, literal, true);
        else if (c->op == PFW_OP_IN && pfw_value_is_string(value) &&
                 pfw_text_equal_nocase(text, literal))
            note_near(s, text, false);
    }
}

static void look_through(sighting *s, const pfw_condition *c, pfw_events *events)
{
    const pfw_chunk *chunk = events->chunk;
    const pfw_field *field = pfw_events_field(events, c->path);
    bool varies = false;
    for (uint32_t i = 0; field && i < chunk->shape_count; i++) {
        const pfw_binding *binding = &field->bindings[i];
        if (!pfw_role_is_event(events->roles[i]))
            continue;
        if (binding->type == PFW_BOUND_CONSTANT)
            look_at(s, c, binding->value);
        else
            varies = true;
    }
    pfw_value last = PFW_NO_VALUE;
    for (uint32_t row = 0; varies && row < chunk->rows && !is_settled(s); row++) {
        if (!pfw_role_is_event(pfw_row_role(events, row)))
            continue;
        pfw_value value = pfw_field_get(field, row);
        if (!pfw_value_same(value, last))
            look_at(s, c, last = value);
    }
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
        look_through(&own, condition_at(hints, i), events);
        pthread_mutex_lock(&hints->lock);
        shared->field_seen |= own.field_seen;
        shared->value_seen |= own.value_seen;
        note_near(shared, (pfw_text){own.near, own.near_size}, own.near_is_number);
        pthread_mutex_unlock(&hints->lock);
    }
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
                       "values are case-sensitive, and some events have %.*s == ", (int)path.size,
                       path.data);
        pfw_json_string(out, (pfw_text){s->near, s->near_size});
    } else if (!s->value_seen && asks_for_metadata(c)) {
        pfw_buf_string(out, "a query selects events, not metadata records; view without a filter "
                            "prints them all");
    }
}
