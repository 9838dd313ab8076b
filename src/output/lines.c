#include "output/lines.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/hash.h"
#include "chunk/datum.h"
#include "event/names.h"
#include "event/times.h"
#include "output/chrome.h"
#include "output/chrome_processes.h"
#include "json/writer.h"

/* What a process's statements are made from. */
enum { HOST_KEY, PID, ORIGIN, UNIT, RANK, BASE, WORLD_SIZE, PROCESS_VALUES };

/* Each shape remembers its last row's statements. */
typedef struct {
    bool bound, has_process;
    pfw_binding fields[PROCESS_VALUES], ts;
    pfw_value values[PROCESS_VALUES];
    uint8_t varying[PROCESS_VALUES], varying_count; /* the fields that are no constants */
    const pfw_fact **facts;                         /* by hash use */
    pfw_statement **needs;
    uint32_t need_count;
    uint32_t process_needs; /* how many of the last of those are about its process */
    uint64_t digest;
} shape_memo;

enum { KNOWN_FACTS = 512 };

typedef struct {
    const pfw_fact *fact;
    pfw_statement *statement;
} known_fact;

typedef struct {
    const pfw_line_style *style;
    pfw_events *events;
    pfw_line_batch *line_batch;
    pfw_hash_uses *uses;
    pfw_statement *source;
    pfw_hash_memo host_memo;
    known_fact known[KNOWN_FACTS];
    bool needs_host; /* the row has a host's definition among its needs */
    pfw_buf key, value, record, members, needs; /* working memory */
    bool failed;
} loader;

static const pfw_text nothing = {"", 0};

/* The statement with l->key and this value. Its record is NULL if it is new. */
static pfw_statement *find_statement(loader *l, pfw_text value)
{
    size_t key_size = l->key.size;
    pfw_buf_char(&l->key, '\xfd');
    pfw_buf_text(&l->key, value);
    pfw_entry *entry = l->key.failed ? NULL
                                     : pfw_map_put(&l->line_batch->statements,
                                                   pfw_buf_view(&l->key), sizeof(pfw_statement));
    l->failed |= !entry;
    if (!entry)
        return NULL;
    pfw_statement *statement = PFW_VALUE(entry, pfw_statement);
    statement->key = (pfw_text){entry->key.data, key_size};
    statement->value = (pfw_text){entry->key.data + key_size + 1, value.size};
    return statement;
}

static void keep_record(loader *l, pfw_statement *statement)
{
    statement->record = pfw_arena_copy(&l->line_batch->statements.arena, pfw_buf_view(&l->record));
    l->failed |= l->record.failed || !statement->record.data;
}

static void need(loader *l, pfw_statement *statement)
{
    if (statement)
        pfw_buf_add(&l->needs, (void *)&statement, sizeof(pfw_statement *));
}

static void need_definition(loader *l, const pfw_fact *fact, uint32_t row)
{
    if (!fact)
        return;
    /* The definition is itself a record that uses a hash. */
    if (*fact->key.data != PFW_FACT_HOST && fact->host.size && !l->needs_host)
        need_definition(l,
                        pfw_resolve_hash(l->events, PFW_FACT_HOST,
                                         pfw_text_value(PFW_STRING, fact->host), row,
                                         &l->host_memo),
                        row);
    known_fact *known = &l->known[pfw_mix((uintptr_t)fact) % KNOWN_FACTS];
    if (known->fact == fact) {
        need(l, known->statement);
        return;
    }
    l->key.size = l->record.size = 0;
    pfw_buf_text(&l->key, fact->key);
    pfw_statement *statement = find_statement(l, fact->value);
    if (statement && !statement->record.data) {
        /* Readers that know only "M" would take each repeat for one more event. */
        pfw_chrome_metadata(fact->record, l->style->as_chrome, &l->members, &l->record);
        keep_record(l, statement);
    }
    *known = (known_fact){fact, statement};
    need(l, statement);
}

/* Leaves args open. */
static void begin_record(loader *l, const char *name, pfw_value pid)
{
    l->record.size = 0;
    pfw_buf_printf(&l->record, "{\"name\":\"%s\",\"cat\":\"dftracer\"", name);
    if (pid.kind != PFW_MISSING) {
        pfw_json_put_value(&l->record, "pid", pid);
        pfw_json_put_value(&l->record, "tid", pid);
    }
    pfw_buf_string(&l->record, ",\"ph\":\"M\",\"args\":{");
}

static pfw_statement *find_process_statement(loader *l, pfw_fact_kind kind, pfw_value host,
                                             pfw_value pid, pfw_text value)
{
    char room[PFW_NUMBER_TEXT];
    pfw_text host_text = pfw_value_exists(host) ? pfw_value_text(host, room) : nothing;
    pfw_process_key(&l->key, kind, host_text, pid);
    pfw_statement *statement = find_statement(l, value);
    if (statement)
        statement->family_size = statement->key.size - host_text.size;
    return statement;
}

typedef struct {
    pfw_fact_kind kind;
    const char *record_name, *name;
    pfw_text value;
    bool is_default;
} process_fact;

static void need_process_fact(loader *l, const pfw_shape *shape, const pfw_value *values,
                              process_fact fact)
{
    pfw_statement *statement =
        find_process_statement(l, fact.kind, values[HOST_KEY], values[PID], fact.value);
    if (statement && !statement->record.data) {
        begin_record(l, fact.record_name, values[PID]);
        if (pfw_value_exists(values[HOST_KEY]))
            pfw_json_put_value(&l->record,
                               pfw_shape_find(shape, "args.hhash") ? "hhash" : "hostname",
                               values[HOST_KEY]);
        pfw_json_put_string(&l->record, "name", fact.name);
        size_t mark = fact.kind == PFW_FACT_ORIGIN;
        pfw_text value = {fact.value.data + mark, fact.value.size - mark};
        pfw_json_put_value(&l->record, "value",
                           fact.value.size ? pfw_text_value(PFW_STRING, value) : PFW_NO_VALUE);
        pfw_buf_string(&l->record, "}}");
        statement->is_default = fact.is_default;
        keep_record(l, statement);
    }
    need(l, statement);
}

static pfw_text origin_text(loader *l, bool is_host, pfw_value value)
{
    char room[PFW_NUMBER_TEXT];
    l->value.size = 0;
    pfw_buf_char(&l->value, is_host ? 'h' : 'f');
    pfw_buf_text(&l->value, pfw_value_text(value, room));
    l->failed |= l->value.failed;
    return l->value.failed ? pfw_text_of("f") : pfw_buf_view(&l->value);
}

/* It is true of the whole job, so it is said once. */
static void need_world_size(loader *l, pfw_value size)
{
    char room[PFW_NUMBER_TEXT];
    if (!pfw_value_exists(size))
        return;
    l->key.size = 0;
    pfw_buf_char(&l->key, '\xfb');
    pfw_buf_text(&l->key, pfw_value_text(size, room));
    pfw_statement *statement = find_statement(l, nothing);
    if (statement && !statement->record.data) {
        begin_record(l, "CM", pfw_fixed_value(0, 0));
        pfw_json_put_string(&l->record, "name", PFW_WORLD_SETTING);
        pfw_json_put_value(&l->record, "value", size);
        pfw_buf_string(&l->record, "}}");
        keep_record(l, statement);
    }
    need(l, statement);
}

/* Not for Chrome JSON, whose writer states these under the pids that it gives. */
static void need_process(loader *l, const pfw_shape *shape, const pfw_value *values, bool is_event)
{
    static const char *const units[] = {"NS", "US", "MS", "SEC"};
    char room[PFW_NUMBER_TEXT];
    if (!pfw_value_exists(values[HOST_KEY])) {
        bool is_host = values[ORIGIN].kind != PFW_NESTED;
        need_process_fact(l, shape, values,
                          (process_fact){PFW_FACT_ORIGIN, "CM",
                                         is_host ? PFW_HOST_SETTING : PFW_FILE_SETTING,
                                         origin_text(l, is_host, values[ORIGIN]), false});
    }
    if (is_event) {
        need_process_fact(l, shape, values,
                          (process_fact){PFW_FACT_UNIT, "CM", "time_metric",
                                         pfw_text_of(units[values[UNIT].number / 3 + 1]),
                                         values[UNIT].number == 0});
        need_process_fact(l, shape, values,
                          (process_fact){PFW_FACT_BASE, "CM", PFW_BASE_SETTING,
                                         pfw_value_text(values[BASE], room),
                                         values[BASE].number == 0});
    }
    need_process_fact(l, shape, values,
                      (process_fact){PFW_FACT_RANK, "PR", "rank",
                                     pfw_value_text(values[RANK], room),
                                     !pfw_value_exists(values[RANK])});
}

static void bind_shape(loader *l, shape_memo *memo, uint32_t row)
{
    pfw_chunk *chunk = l->events->chunk;
    const pfw_shape *shape = pfw_row_shape(chunk, row);
    memo->bound = true;
    memo->facts = pfw_chunk_alloc(chunk, l->uses[chunk->shape_of[row]].count * sizeof(pfw_fact *));
    l->failed |= !memo->facts;
    pfw_role role = pfw_row_role(l->events, row);
    pfw_binding host_key = pfw_bind_host_key(chunk, shape);
    /* A thread's name, say, must stay with its process, though other files have that pid too. */
    memo->has_process = pfw_role_is_event(role) ||
                        (role == PFW_ROLE_METADATA && pfw_binding_is_missing(&host_key) &&
                         pfw_shape_find(shape, "pid"));
    if (!memo->has_process)
        return;
    memo->fields[HOST_KEY] = host_key;
    memo->fields[PID] = pfw_bind_path(chunk, shape, "pid");
    memo->fields[ORIGIN] = pfw_bind_process_host(l->events, shape);
    memo->fields[RANK] = pfw_bind_rank(l->events, shape);
    if (!pfw_role_is_event(role))
        return;
    memo->fields[UNIT] = pfw_bind_unit(l->events, shape);
    memo->fields[BASE] = pfw_bind_base_time(l->events, shape);
    memo->fields[WORLD_SIZE] = pfw_bind_world_size(l->events, shape);
    if (l->style->with_times && pfw_shape_find(shape, "ts"))
        memo->ts = pfw_events_bind(l->events, shape, pfw_text_of("ts"));
}

static void settle_fields(shape_memo *memo, pfw_chunk *chunk, uint32_t row)
{
    for (size_t i = 0; i < PROCESS_VALUES; i++) {
        memo->values[i] = pfw_binding_get(&memo->fields[i], chunk, row);
        if (memo->fields[i].type != PFW_BOUND_CONSTANT && !memo->fields[i].is_steady)
            memo->varying[memo->varying_count++] = (uint8_t)i;
    }
}

/* Each returns whether the row needs other statements than its shape's last one. */

static bool follow_names(loader *l, shape_memo *memo, uint32_t row)
{
    pfw_hash_uses uses = l->uses[l->events->chunk->shape_of[row]];
    bool changed = false, defines_host = pfw_row_role(l->events, row) == PFW_ROLE_HOST;
    for (uint32_t i = 0; i < uses.count; i++) {
        const pfw_fact *fact = defines_host ? NULL : pfw_resolve_use(l->events, &uses.uses[i], row);
        changed = changed || !memo->needs || fact != memo->facts[i];
        memo->facts[i] = fact;
    }
    return changed;
}

static bool follow_process(loader *l, shape_memo *memo, uint32_t row)
{
    bool changed = !memo->needs;
    for (size_t k = 0; k < memo->varying_count; k++) {
        size_t i = memo->varying[k];
        pfw_value value = pfw_binding_get(&memo->fields[i], l->events->chunk, row);
        changed = changed || !pfw_value_same(value, memo->values[i]);
        memo->values[i] = value;
    }
    return changed;
}

static void digest_chrome_process(shape_memo *memo, char phase)
{
    char room[PFW_NUMBER_TEXT];
    if (phase == 'C' || phase == 'A') /* a counter's hashes leave its args */
        memo->digest = 0;
    memo->digest = pfw_hash(pfw_value_text(memo->values[ORIGIN], room), memo->digest);
    memo->digest = pfw_hash(pfw_value_text(memo->values[RANK], room), memo->digest);
}

static void list_needs(loader *l, shape_memo *memo, uint32_t row, bool is_other_process)
{
    pfw_chunk *chunk = l->events->chunk;
    pfw_hash_uses uses = l->uses[chunk->shape_of[row]];
    l->needs.size = 0;
    need(l, l->source);
    l->needs_host = false;
    memo->digest = 0;
    for (int hosts = 1; hosts >= 0; hosts--) {
        for (uint32_t i = 0; i < uses.count; i++) {
            if (!memo->facts[i] || (uses.uses[i].kind == PFW_FACT_HOST) != hosts)
                continue;
            need_definition(l, memo->facts[i], row);
            l->needs_host |= hosts;
            if (l->style->with_digest)
                memo->digest = pfw_hash(memo->facts[i]->value, memo->digest);
        }
    }
    need_world_size(l, memo->values[WORLD_SIZE]);
    const pfw_shape *shape = pfw_row_shape(chunk, row);
    size_t before = PFW_LENGTH(&l->needs, pfw_statement *);
    if (l->style->as_chrome)
        digest_chrome_process(memo, pfw_shape_phase(chunk, shape));
    else if (!is_other_process)
        pfw_buf_add(&l->needs, (void *)(memo->needs + memo->need_count - memo->process_needs),
                    memo->process_needs * sizeof(pfw_statement *));
    else if (memo->has_process)
        need_process(l, shape, memo->values, pfw_role_is_event(pfw_row_role(l->events, row)));
    memo->need_count = (uint32_t)PFW_LENGTH(&l->needs, pfw_statement *);
    memo->process_needs = memo->need_count - (uint32_t)before;
    memo->needs =
        (void *)pfw_arena_copy(&l->line_batch->statements.arena, pfw_buf_view(&l->needs)).data;
    l->failed |= l->needs.failed || !memo->needs;
    for (size_t i = before; l->style->with_digest && !l->failed && i < memo->need_count; i++)
        memo->digest = pfw_hash(memo->needs[i]->value, memo->digest);
}

static pfw_value value_at(loader *l, uint32_t row, const char *path)
{
    pfw_chunk *chunk = l->events->chunk;
    const pfw_shape *shape = pfw_row_shape(chunk, row);
    pfw_binding binding =
        path ? pfw_bind_path(chunk, shape, path) : pfw_bind_host_key(chunk, shape);
    return pfw_binding_get(&binding, chunk, row);
}

/* What a metadata record says of a hash or a process, or NULL. */
static pfw_statement *statement_in(loader *l, uint32_t row, pfw_role role)
{
    char name_room[PFW_NUMBER_TEXT], room[PFW_NUMBER_TEXT];
    pfw_value name = value_at(l, row, "args.name"), value = value_at(l, row, "args.value");
    pfw_text key = pfw_value_text(name, name_room), text = pfw_value_text(value, room);
    if (pfw_role_defines_hash(role)) {
        pfw_hash_key(&l->key, pfw_fact_kind_of(role), value);
        return pfw_value_exists(name) && pfw_value_exists(value) ? find_statement(l, key) : NULL;
    }
    if (l->style->as_chrome)
        return NULL;
    pfw_fact_kind kind = PFW_FACT_UNIT;
    if (role == PFW_ROLE_PROCESS && pfw_text_is(key, "rank")) {
        kind = PFW_FACT_RANK;
        if (value.kind != PFW_NULL && !pfw_value_exists(pfw_value_as_number(value)))
            return NULL;
        text = pfw_value_text(pfw_value_as_number(value), room);
    } else if (role == PFW_ROLE_SETTING &&
               pfw_text_among(key, PFW_HOST_SETTING " " PFW_FILE_SETTING)) {
        kind = PFW_FACT_ORIGIN;
        text = origin_text(l, pfw_text_is(key, PFW_HOST_SETTING), value);
    } else if (role == PFW_ROLE_SETTING && pfw_text_is(key, PFW_BASE_SETTING)) {
        kind = PFW_FACT_BASE;
    } else if (role != PFW_ROLE_SETTING || !pfw_text_is(key, "time_metric")) {
        return NULL;
    }
    return find_process_statement(l, kind, value_at(l, row, NULL), value_at(l, row, "pid"), text);
}

static void state_source(loader *l, const pfw_file *file)
{
    l->key.size = 0;
    pfw_buf_char(&l->key, '\xfc');
    pfw_buf_text(&l->key, pfw_base_name(file->path));
    pfw_buf_add(&l->key, &file->stamp.size, sizeof file->stamp.size);
    if (!(l->source = find_statement(l, nothing)))
        return;
    begin_record(l, "CM", pfw_fixed_value(0, 0));
    pfw_json_put_string(&l->record, "name", PFW_SOURCE_SETTING);
    pfw_json_put_string(&l->record, "value", pfw_base_name(file->path).data);
    pfw_json_put_count(&l->record, "size", file->stamp.size);
    pfw_buf_string(&l->record, "}}");
    keep_record(l, l->source);
}

/* A pid of Chrome JSON may change as it is written, so it has no part in a digest. */
static pfw_text digested_text(loader *l, pfw_text line)
{
    if (!l->style->as_chrome)
        return line;
    l->record.size = 0;
    pfw_put_with_pid(pfw_without_tag(line), pfw_text_of("0"), &l->members, &l->record);
    l->failed |= l->record.failed;
    return pfw_buf_view(&l->record);
}

static void add_line(loader *l, shape_memo *memo, uint32_t row, pfw_chrome_edits *chrome,
                     pfw_buf *text)
{
    pfw_chunk *chunk = l->events->chunk;
    pfw_role role = pfw_row_role(l->events, row);
    if (chrome && pfw_chrome_omits(l->events, row))
        return;
    if (!memo->bound) {
        bind_shape(l, memo, row);
        settle_fields(memo, chunk, row);
    }
    bool is_other_process = follow_process(l, memo, row);
    if (!l->failed && (follow_names(l, memo, row) || is_other_process))
        list_needs(l, memo, row, is_other_process);
    size_t start = text->size;
    if (chrome)
        pfw_chrome_record(chrome, row, NULL, text);
    else
        pfw_render_record(chunk, row, text);
    pfw_line line = {.size = (uint32_t)(text->size - start),
                     .need_count = memo->need_count,
                     .needs = memo->needs,
                     .says = role > PFW_ROLE_METADATA ? statement_in(l, row, role) : NULL,
                     .row = row,
                     .is_event = pfw_role_is_event(role)};
    if (!l->style->with_times ||
        !pfw_to_nanoseconds(pfw_binding_get(&memo->ts, chunk, row), &line.time))
        line.time = INT64_MIN;
    pfw_buf_add(&l->line_batch->lines, &line, sizeof line);
    l->line_batch->digest.events += line.is_event;
    if (line.is_event && l->style->with_digest && !text->failed)
        l->line_batch->digest.sum +=
            pfw_hash(digested_text(l, (pfw_text){text->data + start, line.size}), memo->digest);
}

pfw_line_batch *pfw_line_batch_of(const pfw_output_buffer *buffer)
{
    return buffer->marks.size ? PFW_ITEMS(&buffer->marks, pfw_line_batch) : NULL;
}

pfw_line_batch *pfw_add_lines(const pfw_line_style *style, const pfw_selected_chunk *selected)
{
    return pfw_add_chosen_lines(style, selected, NULL, true);
}

pfw_line_batch *pfw_add_chosen_lines(const pfw_line_style *style,
                                     const pfw_selected_chunk *selected,
                                     const pfw_selection *chosen, bool with_definitions)
{
    pfw_output_buffer *buffer = selected->buffer;
    pfw_chunk *chunk = selected->events->chunk;
    if (buffer->marks.size == 0)
        pfw_buf_add(&buffer->marks, &(pfw_line_batch){0}, sizeof(pfw_line_batch));
    loader l = {.style = style,
                .events = selected->events,
                .line_batch = pfw_line_batch_of(buffer),
                .uses = pfw_events_hash_uses(selected->events)};
    shape_memo *memos = pfw_arena_zero(&chunk->scratch, chunk->shape_count * sizeof *memos);
    pfw_chrome_edits *chrome =
        style->as_chrome ? pfw_chrome_plan(selected->events, true, style->base_ns) : NULL;
    if (!l.line_batch || !l.uses || !memos || (style->as_chrome && !chrome))
        return NULL;
    state_source(&l, style->trace->inputs[selected->input].file);
    l.line_batch->input = selected->input;
    if (!chosen)
        pfw_buf_room(&buffer->text, chunk->bytes);
    for (uint32_t row = selected->first_row, next = 0; row < selected->end_row && !l.failed;
         row++) {
        pfw_role role = pfw_row_role(l.events, row);
        bool is_chosen = chosen && next < chosen->count && chosen->rows[next] == row;
        next += is_chosen;
        if (pfw_role_is_event(role) ? !chosen || is_chosen
                                    : pfw_role_is_copied(role, with_definitions))
            add_line(&l, &memos[chunk->shape_of[row]], row, chrome, &buffer->text);
    }
    buffer->held_bytes = l.line_batch->lines.capacity + l.line_batch->statements.arena.size;
    pfw_buf *working[] = {&l.key, &l.value, &l.record, &l.members, &l.needs};
    for (size_t i = 0; i < PFW_COUNT(working); i++)
        pfw_buf_free(working[i]);
    return l.failed || l.line_batch->lines.failed || buffer->text.failed ? NULL : l.line_batch;
}

void pfw_clear_line_batch(pfw_output_buffer *buffer)
{
    pfw_line_batch *line_batch = pfw_line_batch_of(buffer);
    if (!line_batch)
        return;
    pfw_buf_free(&line_batch->lines);
    pfw_buf_free(&line_batch->rows);
    pfw_map_free(&line_batch->statements);
    buffer->marks.size = 0;
}
