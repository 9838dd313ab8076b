#include "event/context.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/map.h"
#include "event/digests.h"

/* In process keys, in place of a host. Neither is valid UTF-8, so no host is called that. */
#define NO_HOST ((pfw_text){"\xff", 1})
#define KEY_SEPARATOR '\xfe'

/* The facts with one key, by row. */
typedef struct {
    const pfw_fact **facts;
    uint32_t count;
    bool collides;
} history;

struct pfw_context {
    pthread_mutex_t lock;
    atomic_bool complete; /* then nothing changes, and readers skip the lock */
    unsigned needs;
    bool lines, time_seen;
    pfw_context_state state;
    pfw_map histories;
    pfw_buf wrappers; /* of pfw_wrapper, by row */
    pfw_wrapper_reader wrapper_reader;
    pfw_text first_host;
    pfw_text last_host; /* of a fact; the next one mostly has the same, and shares the text */
    bool many_hosts;
    pfw_digests digests;
    unsigned added;      /* by the chunk being added */
    pfw_buf key, record; /* working memory of the adding thread */
};

pfw_context *pfw_context_new(unsigned needs, bool lines)
{
    pfw_context *context = malloc(sizeof *context);
    if (context)
        *context = (pfw_context){.lock = PTHREAD_MUTEX_INITIALIZER,
                                 .needs = needs,
                                 .lines = lines,
                                 .state.unit_settled = !lines};
    return context;
}

void pfw_context_free(pfw_context *context)
{
    if (!context)
        return;
    pthread_mutex_destroy(&context->lock);
    pfw_map_free(&context->histories);
    pfw_digests_free(&context->digests);
    pfw_buf_free(&context->wrappers);
    pfw_buf_free(&context->key);
    pfw_buf_free(&context->record);
    free(context);
}

void pfw_context_limit(pfw_context *context, size_t bytes)
{
    context->histories.arena.resident = bytes;
}

void pfw_context_page_out(pfw_context *context)
{
    pthread_mutex_lock(&context->lock);
    pfw_arena_page_out(&context->histories.arena);
    pthread_mutex_unlock(&context->lock);
}

void pfw_hash_key(pfw_buf *key, pfw_fact_kind kind, pfw_value hash)
{
    char room[PFW_NUMBER_TEXT];
    key->size = 0;
    pfw_buf_char(key, (char)kind);
    pfw_buf_text(key, pfw_value_text(hash, room));
}

void pfw_process_key(pfw_buf *key, pfw_fact_kind kind, pfw_text host, pfw_value pid)
{
    pfw_hash_key(key, kind, pid);
    pfw_buf_char(key, KEY_SEPARATOR);
    pfw_buf_text(key, host);
}

static pfw_neighbours find_unlocked(const pfw_context *context, pfw_text key, uint64_t row)
{
    const pfw_entry *entry = pfw_map_find(&context->histories, key);
    if (!entry)
        return (pfw_neighbours){0};
    const history *h = PFW_VALUE(entry, history);
    uint32_t low = 0, high = h->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (h->facts[middle]->row <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return (pfw_neighbours){low ? h->facts[low - 1] : NULL, low < h->count ? h->facts[low] : NULL};
}

pfw_neighbours pfw_context_find(pfw_context *context, pfw_text key, uint64_t row)
{
    if (context->complete)
        return find_unlocked(context, key, row);
    pthread_mutex_lock(&context->lock);
    pfw_neighbours found = find_unlocked(context, key, row);
    pthread_mutex_unlock(&context->lock);
    return found;
}

/* A fact is filed under its host, or under NO_HOST, and also under the empty
 * host for the records that name none. */
pfw_neighbours pfw_context_find_process(pfw_context *context, pfw_fact_kind kind, pfw_value host,
                                        pfw_value pid, uint64_t row, pfw_buf *key)
{
    char room[PFW_NUMBER_TEXT];
    pfw_text host_text = pfw_value_text(pfw_value_exists(host) ? host : PFW_NO_VALUE, room);
    pfw_process_key(key, kind, host_text, pid);
    pfw_neighbours own = pfw_context_find(context, pfw_buf_view(key), row);
    if (host_text.size == 0)
        return own;
    pfw_process_key(key, kind, NO_HOST, pid);
    pfw_neighbours any = pfw_context_find(context, pfw_buf_view(key), row);
    if (any.earlier && (!own.earlier || any.earlier->row > own.earlier->row))
        own.earlier = any.earlier;
    if (any.later && (!own.later || any.later->row < own.later->row))
        own.later = any.later;
    return own;
}

static bool keep_text(pfw_context *context, pfw_text *text)
{
    *text = text->size ? pfw_arena_copy(&context->histories.arena, *text) : pfw_text_of("");
    return text->data;
}

static void note_collision(pfw_context *context, pfw_fact_kind kind, uint64_t row)
{
    context->state.colliding_hashes++;
    if (!context->state.collision_rows[kind])
        context->state.collision_rows[kind] = row + 1;
}

/* Copies a fact whose texts are borrowed. False if out of memory. */
static bool add_fact(pfw_context *context, pfw_fact fact)
{
    pfw_arena *arena = &context->histories.arena;
    pfw_entry *entry = pfw_map_put(&context->histories, fact.key, sizeof(history));
    if (!entry)
        return false;
    history *h = PFW_VALUE(entry, history);
    pfw_fact_kind kind = (pfw_fact_kind)fact.key.data[0];
    if (h->count && kind <= PFW_FACT_STRING) {
        if (pfw_text_equal(h->facts[h->count - 1]->value, fact.value))
            return true;
        if (!h->collides)
            note_collision(context, kind, fact.row);
        h->collides = true;
    }
    context->state.has_ranks |= kind == PFW_FACT_RANK;
    context->state.depends_on_row |= (kind == PFW_FACT_HOST || kind == PFW_FACT_RANK) && h->count &&
                                     !pfw_text_equal(h->facts[0]->value, fact.value);
    context->state.depends_on_row |= kind == PFW_FACT_ORIGIN;
    if ((h->count & (h->count - 1)) == 0) { /* full at each power of two */
        size_t size = h->count * sizeof(const pfw_fact *);
        const pfw_fact **facts = pfw_arena_alloc(arena, size * 2 + sizeof(const pfw_fact *));
        if (!facts)
            return false;
        h->facts = size ? memcpy(facts, h->facts, size) : facts;
    }
    pfw_fact *kept = pfw_arena_alloc(arena, sizeof *kept);
    if (fact.host.size && pfw_text_equal(fact.host, context->last_host))
        fact.host = context->last_host;
    else if (!keep_text(context, &fact.host))
        return false;
    if (!kept || !keep_text(context, &fact.value) || !keep_text(context, &fact.record))
        return false;
    context->last_host = fact.host;
    *kept = fact;
    kept->key = entry->key;
    kept->redefines = h->collides;
    h->facts[h->count++] = kept;
    context->added |= kind == PFW_FACT_FILE || kind == PFW_FACT_STRING || kind == PFW_FACT_PROGRAM
                          ? PFW_ADDED_PATHS
                          : PFW_ADDED_OTHERS;
    return true;
}

static bool add_host(pfw_context *context, pfw_value name)
{
    char room[PFW_NUMBER_TEXT];
    if (!pfw_value_exists(name))
        return true;
    pfw_text text = pfw_value_text(name, room);
    if (context->first_host.data) {
        bool second = !context->many_hosts && !pfw_text_equal(context->first_host, text);
        context->many_hosts |= second;
        context->added |= second ? PFW_ADDED_OTHERS : 0;
        return true;
    }
    context->added |= PFW_ADDED_OTHERS;
    context->first_host = pfw_arena_copy(&context->histories.arena, text);
    return context->first_host.data;
}

/* The fields of one shape that facts are made from. */
typedef struct {
    pfw_binding name, value, host, pid;
} fact_fields;

typedef struct {
    pfw_context *context;
    pfw_chunk *chunk;
    uint32_t row;
    uint64_t file_row;
    const fact_fields *fields;
} fact_row;

static pfw_value get(const fact_row *at, const pfw_binding *binding)
{
    return pfw_binding_get(binding, at->chunk, at->row);
}

static bool add_hash(const fact_row *at, pfw_fact_kind kind)
{
    pfw_context *context = at->context;
    pfw_value name = get(at, &at->fields->name), hash = get(at, &at->fields->value);
    if (!pfw_value_exists(name) || !pfw_value_exists(hash))
        return true;
    char name_room[PFW_NUMBER_TEXT], host_room[PFW_NUMBER_TEXT];
    bool keeps_fact = kind != PFW_FACT_FILE || context->needs & PFW_NEED_PATHS;
    if (context->needs & PFW_NEED_DIGESTS) {
        pfw_definition_news news = pfw_digests_add(
            &context->digests, pfw_digest_key(kind, pfw_value_text(hash, host_room)),
            pfw_value_text(name, name_room));
        if (news == PFW_DIGEST_NO_MEMORY)
            return false;
        if (!keeps_fact && news == PFW_SECOND_NAME)
            note_collision(context, kind, at->file_row);
        context->added |= !keeps_fact && news != PFW_SAME_NAME ? PFW_ADDED_PATHS : 0;
    }
    if (!keeps_fact)
        return true;
    pfw_hash_key(&context->key, kind, hash);
    pfw_fact fact = {.key = pfw_buf_view(&context->key),
                     .row = at->file_row,
                     .value = pfw_value_text(name, name_room)};
    if (context->needs & PFW_NEED_RECORDS) {
        context->record.size = 0;
        pfw_render_record(at->chunk, at->row, &context->record);
        fact.record = pfw_buf_view(&context->record);
        fact.host = pfw_value_text(get(at, &at->fields->host), host_room);
    }
    return !context->key.failed && !context->record.failed && add_fact(context, fact) &&
           (kind != PFW_FACT_HOST || add_host(context, name));
}

static bool add_process_fact(const fact_row *at, pfw_fact_kind kind, pfw_text value, int shift)
{
    char room[PFW_NUMBER_TEXT];
    pfw_value host = get(at, &at->fields->host);
    pfw_text host_text = pfw_value_text(pfw_value_exists(host) ? host : PFW_NO_VALUE, room);
    pfw_text filed_under[] = {host_text.size ? host_text : NO_HOST, pfw_text_of("")};
    pfw_buf *key = &at->context->key;
    for (size_t i = 0; i < PFW_COUNT(filed_under); i++) {
        pfw_process_key(key, kind, filed_under[i], get(at, &at->fields->pid));
        pfw_fact fact = {
            .key = pfw_buf_view(key), .row = at->file_row, .value = value, .shift = shift};
        if (key->failed || !add_fact(at->context, fact))
            return false;
    }
    return true;
}

static bool has_earlier_unit(const fact_row *at)
{
    pfw_process_key(&at->context->key, PFW_FACT_UNIT, pfw_text_of(""), get(at, &at->fields->pid));
    return find_unlocked(at->context, pfw_buf_view(&at->context->key), at->file_row).earlier;
}

static bool add_unit(const fact_row *at, pfw_fact_kind kind)
{
    static const struct {
        const char *name;
        int shift;
    } units[] = {{"NS", -3}, {"US", 0}, {"MS", 3}, {"SEC", 6}, {"S", 6}};
    char room[PFW_NUMBER_TEXT];
    pfw_context_state *state = &at->context->state;
    pfw_value declared = get(at, &at->fields->value);
    for (size_t i = 0; i < PFW_COUNT(units); i++) {
        pfw_text name = pfw_text_of(units[i].name);
        if (!pfw_text_equal_nocase(pfw_value_text(declared, room), name))
            continue;
        if (kind == PFW_FACT_FINAL_UNIT && state->unit_settled) {
            state->unit_overruled |= units[i].shift && !has_earlier_unit(at);
            return true;
        }
        state->has_units = true;
        state->has_other_units |= units[i].shift != 0;
        return add_process_fact(at, kind, name, units[i].shift);
    }
    state->unit_overruled |= pfw_value_exists(declared);
    return true;
}

static void begin_copy(const fact_row *at)
{
    pfw_context *context = at->context;
    context->added |= PFW_ADDED_OTHERS;
    context->time_seen = context->state.unit_settled = context->state.depends_on_row = true;
    if (!context->state.copy_row)
        context->state.copy_row = at->file_row + 1;
}

static bool add_setting(const fact_row *at, pfw_text name)
{
    char room[PFW_NUMBER_TEXT];
    if (pfw_text_is(name, "time_metric"))
        return add_unit(at, PFW_FACT_UNIT);
    pfw_text value = pfw_value_text(get(at, &at->fields->value), room);
    if (pfw_text_is(name, PFW_SOURCE_SETTING))
        begin_copy(at);
    pfw_context_state *state = &at->context->state;
    uint64_t number;
    if (pfw_text_is(name, PFW_BASE_SETTING) && pfw_parse_unsigned(value, &number)) {
        state->has_base |= number != 0;
        return add_process_fact(at, PFW_FACT_BASE, value, 0);
    }
    if (pfw_text_is(name, PFW_WORLD_SETTING) && pfw_parse_unsigned(value, &number))
        state->world_size = PFW_MAX(state->world_size, number);
    if (!pfw_text_among(name, PFW_HOST_SETTING " " PFW_FILE_SETTING))
        return true;
    pfw_buf *origin = &at->context->record;
    origin->size = 0;
    pfw_buf_char(origin, pfw_text_is(name, PFW_HOST_SETTING) ? 'h' : 'f');
    pfw_buf_text(origin, value);
    return !origin->failed && add_process_fact(at, PFW_FACT_ORIGIN, pfw_buf_view(origin), 0);
}

static bool add_row(const fact_row *at, pfw_role role)
{
    char room[PFW_NUMBER_TEXT];
    if (pfw_role_defines_hash(role))
        return add_hash(at, pfw_fact_kind_of(role));
    if (role == PFW_ROLE_END)
        return add_unit(at, PFW_FACT_FINAL_UNIT);
    if (role == PFW_ROLE_START) {
        pfw_value hash = get(at, &at->fields->value);
        return !pfw_value_exists(hash) ||
               add_process_fact(at, PFW_FACT_PROGRAM, pfw_value_text(hash, room), 0);
    }
    pfw_text name = pfw_value_text(get(at, &at->fields->name), room);
    if (role == PFW_ROLE_SETTING)
        return add_setting(at, name);
    if (!pfw_text_is(name, "rank"))
        return true;
    pfw_value given = get(at, &at->fields->value), rank = pfw_value_as_number(given);
    bool is_retracted = given.kind == PFW_NULL && at->context->state.copy_row;
    return (!pfw_value_exists(rank) && !is_retracted) ||
           add_process_fact(at, PFW_FACT_RANK, pfw_value_text(rank, room), 0);
}

/* NULL if the shape has no facts that this context collects. */
static const fact_fields *bind_facts(const pfw_context *context, pfw_chunk *chunk,
                                     const pfw_shape *shape, pfw_role role)
{
    const char *value = role == PFW_ROLE_END     ? "args.cfg.time_metric"
                        : role == PFW_ROLE_START ? "args.exec_hash"
                                                 : "args.value";
    bool always = role == PFW_ROLE_END || role == PFW_ROLE_SETTING;
    bool has_facts = role == PFW_ROLE_START || role >= PFW_ROLE_PROCESS;
    unsigned needs = role == PFW_ROLE_FILE ? PFW_NEED_PATHS | PFW_NEED_DIGESTS : PFW_NEED_ANY_FACTS;
    if ((!always && !(has_facts && context->needs & needs)) ||
        (pfw_role_is_event(role) && !pfw_shape_find(shape, value)))
        return NULL;
    fact_fields *fields = pfw_chunk_alloc(chunk, sizeof *fields);
    if (fields)
        *fields = (fact_fields){.name = pfw_bind_path(chunk, shape, "args.name"),
                                .value = pfw_bind_path(chunk, shape, value),
                                .host = pfw_bind_host_key(chunk, shape),
                                .pid = pfw_bind_path(chunk, shape, "pid")};
    return fields;
}

static bool add_rows(pfw_context *context, pfw_chunk *chunk, const uint8_t *roles,
                     uint64_t first_row)
{
    const fact_fields **fields =
        pfw_chunk_alloc(chunk, chunk->shape_count * sizeof(const fact_fields *));
    if (!fields)
        return false;
    uint32_t left = 0;
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        fields[i] = bind_facts(context, chunk, chunk->shapes[i], roles[i]);
        left += fields[i] ? chunk->shape_rows[i] : 0;
    }
    for (uint32_t row = 0; left && row < chunk->rows; row++) {
        unsigned shape = chunk->shape_of[row];
        if (!fields[shape])
            continue;
        left--;
        if (!add_row(&(fact_row){context, chunk, row, first_row + row, fields[shape]},
                     roles[shape]))
            return false;
    }
    return true;
}

static bool add_inline_hosts(pfw_context *context, pfw_chunk *chunk)
{
    pfw_field *hosts = pfw_field_new(chunk);
    bool ok = hosts, varies = false;
    unsigned before = context->added;
    context->added = 0;
    for (uint32_t i = 0; ok && i < chunk->shape_count; i++) {
        hosts->bindings[i] = pfw_bind_path(chunk, chunk->shapes[i], "args.hostname");
        if (hosts->bindings[i].type == PFW_BOUND_CONSTANT)
            ok = add_host(context, hosts->bindings[i].value);
        else
            varies = true;
    }
    for (uint32_t row = 0; ok && varies && !context->many_hosts && row < chunk->rows; row++)
        ok = add_host(context, pfw_field_get(hosts, row));
    context->added = before | (context->added ? PFW_ADDED_BY_EVENTS : 0);
    return ok;
}

/* A first ts that is a date in microseconds cannot be meant in another unit. */
static void settle_unit(pfw_context *context, pfw_chunk *chunk, const uint8_t *roles)
{
    const int64_t year_2001 = 1000000000000000, year_2096 = 4000000000000000;
    for (uint32_t row = 0; row < chunk->rows && !context->time_seen; row++) {
        if (!pfw_role_is_event(roles[chunk->shape_of[row]]))
            continue;
        pfw_binding ts = pfw_bind_path(chunk, pfw_row_shape(chunk, row), "ts");
        pfw_value first = pfw_value_as_number(pfw_binding_get(&ts, chunk, row));
        context->time_seen = pfw_value_exists(first);
        context->added |= context->time_seen ? PFW_ADDED_BY_EVENTS : 0;
        context->state.unit_settled =
            context->time_seen &&
            pfw_value_compare_numbers(first, pfw_fixed_value(year_2001, 0)) >= 0 &&
            pfw_value_compare_numbers(first, pfw_fixed_value(year_2096, 0)) < 0;
    }
}

static bool add_wrapper_row(pfw_context *context, const pfw_shape *shape, uint64_t row)
{
    pfw_buf *wrappers = &context->wrappers;
    if (shape->kind == PFW_ROW_WRAPPER_START || !wrappers->size) {
        pfw_buf_add(wrappers, &(pfw_wrapper){.first_row = row, .end_row = UINT64_MAX},
                    sizeof(pfw_wrapper));
        context->wrapper_reader = (pfw_wrapper_reader){0};
    }
    if (wrappers->failed)
        return false;
    pfw_wrapper *last = &PFW_ITEMS(wrappers, pfw_wrapper)[PFW_LENGTH(wrappers, pfw_wrapper) - 1];
    pfw_wrapper_read(&context->wrapper_reader, shape->text, row, last);
    pfw_context_state *state = &context->state;
    state->has_wrapper = state->depends_on_row = true;
    state->has_base |= last->base_ns != 0;
    state->awaits_base |= last->has_events && !last->has_base;
    state->world_size = PFW_MAX(state->world_size, (uint64_t)last->world_size);
    context->added |= PFW_ADDED_OTHERS;
    return true;
}

static bool add_wrapper_rows(pfw_context *context, const pfw_chunk *chunk, uint64_t first_row)
{
    uint32_t left = 0;
    for (uint32_t i = 0; i < chunk->shape_count; i++)
        left += pfw_shape_is_wrapper(chunk->shapes[i]) ? chunk->shape_rows[i] : 0;
    for (uint32_t row = 0; left && row < chunk->rows; row++) {
        const pfw_shape *shape = pfw_row_shape(chunk, row);
        if (!pfw_shape_is_wrapper(shape))
            continue;
        left--;
        if (!add_wrapper_row(context, shape, first_row + row))
            return false;
    }
    return true;
}

pfw_wrapper pfw_context_wrapper(pfw_context *context, uint64_t row)
{
    pfw_wrapper found = {.first_row = row, .end_row = row + PFW_CHUNK_ROWS};
    if (context->lines)
        return found;
    pthread_mutex_lock(&context->lock);
    const pfw_wrapper *all = PFW_ITEMS(&context->wrappers, pfw_wrapper);
    size_t count = PFW_LENGTH(&context->wrappers, pfw_wrapper), low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].first_row <= row)
            low = middle + 1;
        else
            high = middle;
    }
    if (low && row < all[low - 1].end_row)
        found = all[low - 1];
    if (low < count)
        found.end_row = PFW_MIN(found.end_row, all[low].first_row);
    pthread_mutex_unlock(&context->lock);
    return found;
}

unsigned pfw_facts_of_role(pfw_role role, const pfw_shape *shape)
{
    if (role == PFW_ROLE_START || role == PFW_ROLE_FILE || role == PFW_ROLE_STRING)
        return PFW_ADDED_PATHS;
    return role == PFW_ROLE_END || role >= PFW_ROLE_PROCESS || pfw_shape_is_wrapper(shape)
               ? PFW_ADDED_OTHERS
               : 0;
}

unsigned pfw_context_add(pfw_context *context, pfw_chunk *chunk, const uint8_t *roles,
                         uint64_t first_row)
{
    pthread_mutex_lock(&context->lock);
    context->added = 0;
    if (context->lines)
        settle_unit(context, chunk, roles);
    bool ok = add_rows(context, chunk, roles, first_row) &&
              (context->lines || add_wrapper_rows(context, chunk, first_row));
    if (ok && context->needs & PFW_NEED_ANY_FACTS && !context->many_hosts)
        ok = add_inline_hosts(context, chunk);
    pfw_arena_page_out(&context->histories.arena);
    pthread_mutex_unlock(&context->lock);
    if (!ok)
        pfw_chunk_fail_memory(chunk);
    return context->added;
}

void pfw_context_complete(pfw_context *context)
{
    pthread_mutex_lock(&context->lock);
    uint64_t *least = &context->state.least_base;
    for (size_t i = 0; i < PFW_LENGTH(&context->wrappers, pfw_wrapper); i++) {
        uint64_t base = (uint64_t)PFW_ITEMS(&context->wrappers, pfw_wrapper)[i].base_ns;
        *least = i ? PFW_MIN(*least, base) : base;
    }
    context->complete = true;
    pthread_mutex_unlock(&context->lock);
}

/* Files may give one host in different ways, so a rank is also filed under its name. */
static bool add_rank_by_name(pfw_context *set, pfw_context *file, pfw_fact fact)
{
    const char *end = fact.key.data + fact.key.size;
    const char *separator = memchr(fact.key.data, KEY_SEPARATOR, fact.key.size);
    pfw_text host = pfw_text_between(separator + 1, end);
    pfw_hash_key(&set->key, PFW_FACT_HOST, pfw_text_value(PFW_STRING, host));
    pfw_neighbours found = find_unlocked(file, pfw_buf_view(&set->key), 0);
    const pfw_fact *definition = found.earlier ? found.earlier : found.later;
    pfw_value name = definition                      ? pfw_text_value(PFW_STRING, definition->value)
                     : pfw_text_equal(host, NO_HOST) ? pfw_context_only_host(file)
                                                     : PFW_NO_VALUE;
    if (!pfw_value_exists(name))
        return !set->key.failed;
    pfw_value pid = pfw_text_value(PFW_STRING, pfw_text_between(fact.key.data + 1, separator));
    pfw_process_key(&set->key, PFW_FACT_RANK, (pfw_text){name.text, name.size}, pid);
    fact.key = pfw_buf_view(&set->key);
    return !set->key.failed && (pfw_map_find(&set->histories, fact.key) || add_fact(set, fact));
}

bool pfw_context_absorb(pfw_context *set, pfw_context *file)
{
    for (size_t i = 0; i < file->histories.count; i++) {
        pfw_fact fact = *PFW_VALUE(file->histories.entries[i], history)->facts[0];
        fact.row = 0;
        if (fact.key.data[0] <= PFW_FACT_RANK && !pfw_map_find(&set->histories, fact.key) &&
            !add_fact(set, fact))
            return false;
        if (fact.key.data[0] == PFW_FACT_RANK && !add_rank_by_name(set, file, fact))
            return false;
    }
    return true;
}

void pfw_context_put(void *set, pfw_buf *out)
{
    const pfw_map *histories = &((pfw_context *)set)->histories;
    pfw_put_varint(out, histories->count);
    for (size_t i = 0; i < histories->count; i++) {
        const pfw_fact *fact = PFW_VALUE(histories->entries[i], history)->facts[0];
        pfw_put_text(out, fact->key);
        pfw_put_text(out, fact->value);
        pfw_put_text(out, fact->host);
        pfw_put_text(out, fact->record);
    }
}

bool pfw_context_take(void *set, pfw_cursor *in)
{
    pfw_context *context = set;
    for (size_t left = pfw_get_count(in); left && !in->bad; left--) {
        pfw_fact fact = {.key = pfw_get_text(in)};
        fact.value = pfw_get_text(in);
        fact.host = pfw_get_text(in);
        fact.record = pfw_get_text(in);
        if (!fact.key.size)
            pfw_cursor_fail(in);
        else if (!pfw_map_find(&context->histories, fact.key) && !add_fact(context, fact))
            return false;
    }
    return true;
}

pfw_context_state pfw_context_describe(pfw_context *context)
{
    pthread_mutex_lock(&context->lock);
    pfw_context_state state = context->state;
    state.complete = context->complete;
    state.bytes = context->histories.arena.size + context->histories.slot_count * 20 +
                  context->digests.slot_count * 16;
    pthread_mutex_unlock(&context->lock);
    return state;
}

size_t pfw_context_undefined(pfw_context *context, uint64_t *keys, size_t count)
{
    size_t kept = 0;
    pthread_mutex_lock(&context->lock);
    for (size_t i = 0; i < count; i++)
        if (!pfw_digests_have(&context->digests, keys[i]))
            keys[kept++] = keys[i];
    pthread_mutex_unlock(&context->lock);
    return kept;
}

pfw_value pfw_context_only_host(pfw_context *context)
{
    return context->first_host.data && !context->many_hosts
               ? pfw_text_value(PFW_STRING, context->first_host)
               : PFW_NO_VALUE;
}

void pfw_context_each(pfw_context *context, pfw_fact_kind kind,
                      void (*visit)(void *state, const pfw_fact *fact), void *state)
{
    for (size_t i = 0; i < context->histories.count; i++) {
        const pfw_entry *entry = context->histories.entries[i];
        const history *h = PFW_VALUE(entry, history);
        for (uint32_t k = 0; entry->key.data[0] == (char)kind && k < h->count; k++)
            visit(state, h->facts[k]);
    }
}
