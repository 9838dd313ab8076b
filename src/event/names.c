#include "event/names.h"

#include <stdlib.h>

#include "event/process.h"

static const pfw_fact *find_in_set(pfw_events *events)
{
    pfw_context *set;
    if (events->chunk->failure.code != PFW_OK ||
        events->facts.whole_set(events->facts.owner, &set, &events->chunk->failure) != PFW_OK)
        return NULL;
    return pfw_context_find(set, pfw_buf_view(events->key), 0).earlier;
}

static void search_contexts(pfw_events *events, pfw_fact_kind kind, pfw_value hash,
                            uint64_t file_row, pfw_hash_memo *memo)
{
    if (kind != PFW_FACT_HOST && events->facts.lacks_paths) {
        pfw_error cause;
        (void)pfw_fail(&cause, PFW_EINVAL,
                       "a scan needs paths that it did not ask for; this is a bug");
        pfw_chunk_fail(events->chunk, &cause);
    }
    pfw_hash_key(events->key, kind, hash);
    if (events->key->failed)
        pfw_chunk_fail_memory(events->chunk);

    pfw_neighbours found = {0};
    for (int complete = 0; complete <= 1 && !found.earlier && !found.later; complete++) {
        pfw_context *context = pfw_events_context(events, complete);
        if (context)
            found = pfw_context_find(context, pfw_buf_view(events->key), file_row);
    }
    const pfw_fact *fact = found.earlier ? found.earlier : found.later;
    *memo = (pfw_hash_memo){.hash = hash,
                            .fact = fact ? fact : find_in_set(events),
                            .from = found.earlier && fact->redefines ? fact->row : 0,
                            .until = found.later ? found.later->row : UINT64_MAX};
}

/* The chunk's memo for a file's hash; NULL after a failure. */
static pfw_hash_memo *shared_memo(pfw_events *events, pfw_value hash)
{
    pfw_chunk *chunk = events->chunk;
    if (!events->paths && !(events->paths = pfw_chunk_memo(
                                chunk, chunk->rows, sizeof *events->paths, &events->path_slots)))
        return NULL;
    /* Text that was just parsed has a new address in each row. Any part of a hash is random. */
    if (pfw_value_has_text(hash) && chunk->source) {
        size_t size = PFW_MIN(hash.size, sizeof hash.number);
        const char *tail = hash.text + hash.size - size;
        hash.number = 0;
        memcpy(&hash.number, tail, size);
    }
    return &events->paths[pfw_value_slot(hash, events->path_slots)];
}

const pfw_fact *pfw_look_up_hash(pfw_events *events, pfw_fact_kind kind, pfw_value hash,
                                 uint32_t row, pfw_hash_memo *memo)
{
    if (!pfw_value_exists(hash))
        return NULL;
    uint64_t file_row = events->first_row + row;
    pfw_hash_memo *shared = kind == PFW_FACT_FILE ? shared_memo(events, hash) : NULL;
    shared = shared ? shared : memo;
    if (!pfw_memo_holds(shared, hash, file_row))
        search_contexts(events, kind, hash, file_row, shared);
    *memo = *shared;
    return memo->fact;
}

static pfw_fact_kind kind_of_key(pfw_text key)
{
    if (pfw_text_is(key, "hhash"))
        return PFW_FACT_HOST;
    return pfw_text_among(key, "cmd_hash exec_hash shash") ? PFW_FACT_STRING : PFW_FACT_FILE;
}

static unsigned name_from_key(pfw_text key)
{
    if (pfw_text_is(key, "fhash"))
        return PFW_NEED_FILE_NAMES;
    return pfw_text_is(key, "hhash") ? PFW_NEED_HOST_NAMES : 0;
}

/* With `needs`, only those that give such names. */
static pfw_hash_uses uses_of(pfw_chunk *chunk, const pfw_shape *shape, unsigned needs)
{
    pfw_hash_uses found = {0};
    const pfw_object *record = &shape->record;
    const pfw_member *args = pfw_shape_find(shape, "args");
    uint32_t first = args ? (uint32_t)(args - record->members) + 1 : 0, end = args ? args->next : 0;
    /* The first round counts, and the second fills. */
    for (int round = 0; round < 2; round++) {
        uint32_t count = 0;
        for (uint32_t i = first; i < end; i = record->members[i].next) {
            const pfw_member *member = &record->members[i];
            pfw_text key = pfw_member_key(record, member);
            bool is_scalar = member->type == PFW_JSON_NUMBER || member->type == PFW_JSON_STRING;
            if (!is_scalar || !pfw_path_is_hash(key) || (needs && !(name_from_key(key) & needs)))
                continue;
            if (found.uses)
                found.uses[found.count++] =
                    (pfw_hash_use){.kind = kind_of_key(key),
                                   .gives = name_from_key(key),
                                   .value = pfw_bind_member(chunk, shape, member)};
            count++;
        }
        if (!found.uses &&
            (!count || !(found.uses = pfw_chunk_alloc(chunk, count * sizeof *found.uses))))
            break;
    }
    return found;
}

static pfw_hash_uses *uses_by_shape(pfw_events *events, unsigned needs)
{
    pfw_chunk *chunk = events->chunk;
    pfw_hash_uses *uses = pfw_chunk_alloc(chunk, chunk->shape_count * sizeof *uses);
    for (uint32_t i = 0; uses && i < chunk->shape_count; i++)
        uses[i] = uses_of(chunk, chunk->shapes[i], needs);
    return uses;
}

pfw_hash_uses *pfw_events_hash_uses(pfw_events *events)
{
    return uses_by_shape(events, 0);
}

uint32_t pfw_first_nameless_row(pfw_events *events, unsigned needs)
{
    const pfw_chunk *chunk = events->chunk;
    pfw_hash_uses *by_shape = uses_by_shape(events, needs);
    for (uint32_t row = 0; by_shape && row < chunk->rows; row++) {
        pfw_hash_uses uses = by_shape[chunk->shape_of[row]];
        if (!pfw_role_is_event(pfw_row_role(events, row)))
            continue;
        for (uint32_t i = 0; i < uses.count; i++)
            if (!pfw_resolve_use(events, &uses.uses[i], row))
                return row;
    }
    return chunk->rows;
}

uint64_t pfw_count_guessed_names(pfw_events *events, pfw_selection rows, unsigned needs)
{
    uint64_t count = 0;
    pfw_hash_memo memos[PFW_HASH_KINDS] = {0}; /* neighbours share a hash, whatever their shapes */
    pfw_hash_uses *by_shape = uses_by_shape(events, needs);
    for (uint32_t k = 0; by_shape && k < rows.count; k++) {
        uint32_t row = rows.rows[k];
        pfw_hash_uses uses = by_shape[events->chunk->shape_of[row]];
        bool is_guess = false;
        for (uint32_t i = 0; i < uses.count; i++) {
            const pfw_hash_use *use = &uses.uses[i];
            const pfw_fact *fact = pfw_resolve_hash(
                events, use->kind, pfw_binding_get(&use->value, events->chunk, row), row,
                &memos[use->kind]);
            is_guess |= fact && fact->redefines;
        }
        count += is_guess && pfw_role_is_event(pfw_row_role(events, row));
    }
    return count;
}

typedef struct {
    pfw_events *events;
    pfw_hash_use use;
} name_state;

static pfw_value compute_name(void *state, uint32_t row)
{
    name_state *s = state;
    const pfw_fact *fact = pfw_resolve_use(s->events, &s->use, row);
    return fact ? pfw_text_value(PFW_STRING, fact->value) : PFW_NO_VALUE;
}

static pfw_binding bind_name(pfw_events *events, pfw_fact_kind kind, pfw_binding hash)
{
    name_state state = {events, {.kind = kind, .value = hash}};
    return pfw_bind_function(events->chunk, compute_name, &state, sizeof state);
}

const pfw_binding *pfw_hash_behind(const pfw_binding *name)
{
    bool is_name = name->type == PFW_BOUND_COMPUTED && name->compute == compute_name;
    return is_name ? &((const name_state *)name->state)->use.value : NULL;
}

bool pfw_name_lasts(const pfw_binding *name)
{
    const pfw_hash_memo *memo = &((const name_state *)name->state)->use.memo;
    return memo->from == 0 && memo->until == UINT64_MAX;
}

pfw_binding pfw_bind_file_name(pfw_events *events, const pfw_shape *shape)
{
    pfw_binding hash = pfw_bind_path(events->chunk, shape, "args.fhash");
    return pfw_binding_is_missing(&hash) ? hash : bind_name(events, PFW_FACT_FILE, hash);
}

typedef struct {
    pfw_process process;
    bool or_file;
    pfw_value host;
} unnamed_host_state;

static pfw_value find_unnamed_host(unnamed_host_state *s)
{
    pfw_events *events = s->process.events;
    const pfw_fact *origin = pfw_process_find(&s->process, PFW_FACT_ORIGIN, false).earlier;
    pfw_text file = pfw_text_of(events->facts.path);
    if (origin) {
        file = (pfw_text){origin->value.data + 1, origin->value.size - 1};
        if (*origin->value.data == 'h')
            return pfw_text_value(PFW_STRING, file);
    } else {
        pfw_context *context = pfw_events_context(events, true);
        if (context && pfw_value_exists(pfw_context_only_host(context)))
            return pfw_context_only_host(context);
    }
    return s->or_file ? pfw_text_value(PFW_NESTED, file) : PFW_NO_VALUE;
}

static pfw_value compute_unnamed_host(void *state, uint32_t row)
{
    unnamed_host_state *s = state;
    if (pfw_process_move(&s->process, row))
        s->host = find_unnamed_host(s);
    return s->host;
}

/* The host of a record that names none. */
static pfw_binding bind_unnamed_host(pfw_events *events, const pfw_shape *shape, bool or_file)
{
    unnamed_host_state state = {.process = pfw_process_of(events, shape), .or_file = or_file};
    return pfw_bind_function(events->chunk, compute_unnamed_host, &state, sizeof state);
}

pfw_binding pfw_bind_host_name(pfw_events *events, const pfw_shape *shape)
{
    const pfw_member *hash = pfw_shape_find(shape, "args.hhash");
    if (hash && hash->type != PFW_JSON_NULL)
        return bind_name(events, PFW_FACT_HOST, pfw_bind_member(events->chunk, shape, hash));
    return bind_unnamed_host(events, shape, false);
}

/* Where "-of-" stands in a name like "trace-R-of-N.pfw", or NULL. Sets *rank to R. */
static const char *find_rank_in_name(const char *path, int64_t *rank)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (const char *of = name; (of = strstr(of, "-of-")); of++) {
        const char *first = of;
        while (first > name && pfw_is_digit(first[-1]))
            first--;
        if (first == of || of - first > 9 || first == name || first[-1] != '-' ||
            !pfw_is_digit(of[4]))
            continue;
        for (*rank = 0; first < of; first++)
            *rank = *rank * 10 + (*first - '0');
        return of;
    }
    return NULL;
}

int64_t pfw_rank_in_name(const char *path)
{
    int64_t rank;
    return find_rank_in_name(path, &rank) ? rank : -1;
}

int64_t pfw_ranks_in_name(const char *path)
{
    int64_t rank;
    const char *of = find_rank_in_name(path, &rank);
    int64_t count = of ? strtoll(of + strlen("-of-"), NULL, 10) : 0;
    return count <= INT32_MAX ? count : 0;
}

typedef struct {
    pfw_process process;
    pfw_binding host_name;
    bool asks_set, so_far;
    pfw_value rank;
} rank_state;

/* A copy may have been appended to another trace, so the answer holds on one side of its start. */
static bool is_in_a_copy(pfw_process *process)
{
    pfw_context *context = pfw_events_context(process->events, false);
    uint64_t start = context ? pfw_context_describe(context).copy_row : 0;
    if (start && process->row >= start) {
        process->from = PFW_MAX(process->from, start);
        return true;
    }
    process->until = start ? PFW_MIN(process->until, start) : process->until;
    return false;
}

static pfw_value find_rank(rank_state *s, uint32_t row)
{
    pfw_process *process = &s->process;
    pfw_events *events = process->events;
    pfw_neighbours found = pfw_process_find(process, PFW_FACT_RANK, false);
    int64_t wrapped = found.earlier ? -1 : pfw_process_ask_wrapper(process, PFW_WRAPPER_RANK);
    if (wrapped >= 0)
        return pfw_fixed_value(wrapped, 0);
    if (!found.earlier && is_in_a_copy(process))
        return PFW_NO_VALUE;
    if (!found.earlier && !found.later && s->so_far)
        return pfw_fixed_value(PFW_RANK_PENDING + events->facts.rank_in_name, 0);
    if (!found.earlier && !found.later)
        found = pfw_process_find(process, PFW_FACT_RANK, true);
    const pfw_fact *fact = found.earlier ? found.earlier : found.later;
    if (!fact && events->facts.rank_in_name >= 0)
        return pfw_fixed_value(events->facts.rank_in_name, 0);

    /* Across files, a pid alone could be another node's. */
    for (int by_name = 1; s->asks_set && !fact && by_name >= 0; by_name--) {
        char room[PFW_NUMBER_TEXT];
        pfw_value host =
            by_name ? pfw_binding_get(&s->host_name, events->chunk, row) : process->host;
        pfw_text text = pfw_value_text(host, room);
        if (!pfw_value_exists(host) || text.size == 0)
            continue;
        pfw_process_key(events->key, PFW_FACT_RANK, text, process->pid);
        fact = find_in_set(events);
    }
    return fact && fact->value.size ? pfw_number_value(fact->value) : PFW_NO_VALUE;
}

static pfw_value compute_rank(void *state, uint32_t row)
{
    rank_state *s = state;
    int64_t number;
    if (pfw_process_move(&s->process, row) &&
        !pfw_value_as_integer(s->rank = find_rank(s, row), &number))
        s->rank = PFW_NO_VALUE;
    return s->rank;
}

/* Only a record of these roles, or a wrapper, can give one process another rank. */
static bool may_change_ranks(const pfw_events *events)
{
    const pfw_chunk *chunk = events->chunk;
    for (uint32_t i = 0; i < chunk->shape_count; i++)
        if ((events->roles[i] >= PFW_ROLE_PROCESS && events->roles[i] <= PFW_ROLE_HOST) ||
            pfw_shape_is_wrapper(chunk->shapes[i]))
            return true;
    return false;
}

static pfw_binding bind_rank(pfw_events *events, const rank_state *state)
{
    pfw_binding rank = pfw_bind_function(events->chunk, compute_rank, state, sizeof *state);
    if (!events->ranks_checked)
        events->ranks_may_change = may_change_ranks(events);
    events->ranks_checked = true;
    rank.is_steady = !events->ranks_may_change &&
                     state->process.host_field.type == PFW_BOUND_CONSTANT &&
                     state->process.pid_field.type == PFW_BOUND_CONSTANT &&
                     (state->host_name.type == PFW_BOUND_CONSTANT ||
                      state->host_name.type == PFW_BOUND_COMPUTED);
    return rank;
}

pfw_binding pfw_bind_rank_in_file(pfw_events *events, const pfw_shape *shape)
{
    return bind_rank(events, &(rank_state){.process = pfw_process_of(events, shape)});
}

pfw_binding pfw_bind_rank_so_far(pfw_events *events, const pfw_shape *shape)
{
    return bind_rank(events,
                     &(rank_state){.process = pfw_process_of(events, shape), .so_far = true});
}

pfw_binding pfw_bind_rank(pfw_events *events, const pfw_shape *shape)
{
    rank_state state = {.process = pfw_process_of(events, shape),
                        .asks_set = true,
                        .host_name = pfw_bind_path(events->chunk, shape, "args.hostname")};
    if (pfw_binding_is_missing(&state.host_name))
        state.host_name = pfw_bind_host_name(events, shape);
    return bind_rank(events, &state);
}

typedef struct {
    pfw_process process;
    pfw_value value;
} process_state;

static pfw_value compute_world_size(void *state, uint32_t row)
{
    process_state *s = state;
    if (pfw_process_move(&s->process, row)) {
        int64_t size = pfw_process_ask_wrapper(&s->process, PFW_WRAPPER_WORLD_SIZE);
        s->value = size > 0 ? pfw_fixed_value(size, 0) : PFW_NO_VALUE;
    }
    return s->value;
}

pfw_binding pfw_bind_world_size(pfw_events *events, const pfw_shape *shape)
{
    pfw_context *context = pfw_events_context(events, false);
    int64_t named = pfw_ranks_in_name(events->facts.path);
    if (named || !context || !pfw_context_describe(context).has_wrapper)
        return pfw_bind_constant(named ? pfw_fixed_value(named, 0) : PFW_NO_VALUE);
    process_state state = {.process = pfw_process_of(events, shape)};
    return pfw_bind_function(events->chunk, compute_world_size, &state, sizeof state);
}

static pfw_value compute_program(void *state, uint32_t row)
{
    process_state *s = state;
    if (pfw_process_move(&s->process, row)) {
        const pfw_fact *fact = pfw_process_find(&s->process, PFW_FACT_PROGRAM, false).earlier;
        if (fact)
            fact =
                pfw_resolve_hash(s->process.events, PFW_FACT_STRING,
                                 pfw_text_value(PFW_STRING, fact->value), row, &(pfw_hash_memo){0});
        s->value = fact ? pfw_text_value(PFW_STRING, fact->value) : PFW_NO_VALUE;
    }
    return s->value;
}

pfw_binding pfw_bind_program(pfw_events *events, const pfw_shape *shape)
{
    process_state state = {.process = pfw_process_of(events, shape)};
    return pfw_bind_function(events->chunk, compute_program, &state, sizeof state);
}

typedef struct {
    pfw_chunk *chunk;
    pfw_binding name, value;
} given_name_state;

static pfw_value compute_given_name(void *state, uint32_t row)
{
    char room[PFW_NUMBER_TEXT];
    const given_name_state *s = state;
    pfw_value name = pfw_binding_get(&s->name, s->chunk, row);
    pfw_value value = pfw_binding_get(&s->value, s->chunk, row);
    bool is_key = pfw_text_among(pfw_value_text(name, room), "process_name thread_name");
    return is_key && pfw_value_exists(value) ? value : name;
}

pfw_binding pfw_bind_given_name(pfw_chunk *chunk, const pfw_shape *shape)
{
    given_name_state state = {chunk, pfw_bind_path(chunk, shape, "args.name"),
                              pfw_bind_path(chunk, shape, "args.value")};
    return pfw_bind_function(chunk, compute_given_name, &state, sizeof state);
}

pfw_binding pfw_bind_process_host(pfw_events *events, const pfw_shape *shape)
{
    pfw_chunk *chunk = events->chunk;
    pfw_binding key = pfw_bind_host_key(chunk, shape);
    pfw_binding inline_name = pfw_events_bind(events, shape, pfw_text_of("hostname"));
    bool has_key = key.type != PFW_BOUND_CONSTANT || pfw_value_exists(key.value);
    pfw_binding host =
        pfw_bind_either(chunk, inline_name,
                        has_key ? pfw_bind_either(chunk, pfw_bind_host_name(events, shape), key)
                                : bind_unnamed_host(events, shape, true));
    if (key.type != PFW_BOUND_CONSTANT || inline_name.type != PFW_BOUND_CONSTANT ||
        (!has_key && pfw_bind_path(chunk, shape, "pid").type != PFW_BOUND_CONSTANT) ||
        memchr(events->roles, has_key ? PFW_ROLE_HOST : PFW_ROLE_SETTING, chunk->shape_count))
        return host;
    /* No record in this chunk can change the answer, so any row will do. */
    return pfw_bind_constant(pfw_binding_get(&host, chunk, 0));
}
