#include "table/arrow/columns.h"

#include "event/job.h"
#include "event/times.h"

/* The key, after a parent's name and a dot if there is a parent. */
static pfw_text name_of(pfw_chunk *chunk, const pfw_text *parent, const pfw_object *record,
                        const pfw_member *member)
{
    pfw_text key = pfw_member_key(record, member);
    if (!parent && !member->key_escaped)
        return key;
    /* Arrow names end at a NUL, so a key that holds one stays escaped. */
    bool has_nul = memmem(key.data, key.size, "\\u0000", 6);
    char *name = pfw_chunk_alloc(chunk, (parent ? parent->size + 1 : 0) + key.size + 1), *p = name;
    if (!name)
        return key;
    if (parent) {
        p = mempcpy(p, parent->data, parent->size);
        *p++ = '.';
    }
    return pfw_text_between(name, has_nul ? mempcpy(p, key.data, key.size)
                                          : p + pfw_json_unescape(key, p));
}

/* Binding decodes a stored column, so one that is not wanted must not be bound. */
static bool is_wanted(const pfw_column_resolver *l, pfw_text name)
{
    return !l->only || pfw_map_find(l->only, name);
}

static void add_member(pfw_column_resolver *l, const pfw_shape *shape, const pfw_member *member,
                       pfw_text name, bool nested)
{
    if (!is_wanted(l, name))
        return;
    bool reads_quoted = l->choice->normalize || l->choice->only_events;
    pfw_column_source source = {
        .name = name,
        .value = pfw_bind_member(l->events->chunk, shape, member),
        .numeric = nested ? reads_quoted && !pfw_path_is_hash(name) : pfw_path_is_numeric(name),
        .only_whole = l->choice->only_events,
        .is_time = pfw_path_is_time(name),
    };
    if (pfw_text_is(name, "ts"))
        source.value = pfw_bind_start_time(l->events, shape, source.value);
    else if (source.is_time)
        source.value = pfw_bind_microseconds(l->events, shape, source.value);
    else if (source.value.type == PFW_BOUND_CONSTANT && pfw_text_is(name, "ph"))
        source.value.value = pfw_phase_letter(source.value.value);
    pfw_buf_add(&l->sources, &source, sizeof source);
}

static bool is_repeated_later(const pfw_object *record, const pfw_member *member)
{
    for (uint32_t i = member->next; i < record->count; i = record->members[i].next)
        if (pfw_text_equal(pfw_member_key(record, &record->members[i]),
                           pfw_member_key(record, member)))
            return true;
    return false;
}

static void add_keys(pfw_column_resolver *l, const pfw_shape *shape)
{
    const pfw_object *record = &shape->record;
    pfw_chunk *chunk = l->events->chunk;
    for (uint32_t i = 0; i < record->count; i = record->members[i].next) {
        const pfw_member *member = &record->members[i];
        pfw_text name = name_of(chunk, NULL, record, member);
        if (l->choice->normalize && !pfw_text_is(name, "args"))
            continue;
        bool opens = l->choice->flatten && (!l->choice->only_events || pfw_text_is(name, "args"));
        if (!opens || member->type != PFW_JSON_OBJECT) {
            /* The table's t and t_end are always the derived ones. */
            if (l->choice->only_events && pfw_text_among(name, "t t_end"))
                name = pfw_text_of(pfw_text_is(name, "t") ? "recorded.t" : "recorded.t_end");
            add_member(l, shape, member, name, false);
            continue;
        }
        if (is_repeated_later(record, member))
            continue;
        for (uint32_t k = i + 1; k < member->next; k = record->members[k].next)
            add_member(l, shape, &record->members[k],
                       name_of(chunk, &name, record, &record->members[k]), true);
    }
}

static void add_fields(pfw_column_resolver *l, uint32_t shape)
{
    const pfw_field_list *paths = l->choice->fields;
    if (!l->fields) {
        l->fields = pfw_chunk_alloc(l->events->chunk, paths->count * sizeof(const pfw_field *));
        for (size_t i = 0; l->fields && i < paths->count; i++)
            l->fields[i] =
                is_wanted(l, paths->paths[i]) ? pfw_events_field(l->events, paths->paths[i]) : NULL;
    }
    for (size_t i = 0; l->fields && i < paths->count; i++) {
        if (!l->fields[i])
            continue;
        pfw_column_source source = {paths->paths[i], l->fields[i]->bindings[shape],
                                    paths->numeric[i],
                                    pfw_path_needs(paths->paths[i]) == PFW_NEED_TIMES ||
                                        pfw_text_among(paths->paths[i], "t t_end"),
                                    false};
        if (l->choice->only_events && pfw_text_among(source.name, "t t_end"))
            source.value = pfw_bind_seconds(l->events, l->events->chunk->shapes[shape],
                                            pfw_text_is(source.name, "t_end"));
        pfw_buf_add(&l->sources, &source, sizeof source);
    }
}

bool pfw_list_columns(pfw_column_resolver *l, uint32_t shape)
{
    pfw_chunk *chunk = l->events->chunk;
    const pfw_column_choice *choice = l->choice;
    l->sources.size = 0;
    if (choice->normalize)
        pfw_list_normalized(l->events, shape, &l->sources);
    if (choice->only_events || (!choice->fields && (choice->flatten || !choice->normalize)))
        add_keys(l, chunk->shapes[shape]);
    if (choice->fields)
        add_fields(l, shape);
    if (l->sources.failed)
        pfw_chunk_fail_memory(chunk);
    return chunk->failure.code == PFW_OK;
}
