#include "output/chrome.h"

#include <inttypes.h>

#include "event/names.h"
#include "event/times.h"
#include "output/chrome_counters.h"
#include "output/chrome_processes.h"

static pfw_status lower_base(void *state, const pfw_file_end *end, pfw_error *err)
{
    (void)err;
    uint64_t *least = state;
    if (end->report->events)
        *least = PFW_MIN(*least, end->report->context.least_base);
    return PFW_OK;
}

pfw_status pfw_choose_chrome_base(pfw_trace *trace, int64_t *base_ns, pfw_error *err)
{
    *base_ns = 0;
    for (size_t i = 0; i < trace->input_count; i++)
        if (pfw_has_trace_name(pfw_text_of(trace->inputs[i].file->path)) ||
            trace->inputs[i].file->is_pipe)
            return PFW_OK;
    uint64_t least = UINT64_MAX;
    pfw_consumer consumer = {
        .quiet = true, .keep_input = true, .end_file = lower_base, .state = &least};
    PFW_TRY(pfw_scan(trace, &consumer, NULL, err));
    *base_ns = least <= INT64_MAX ? (int64_t)least : 0;
    return PFW_OK;
}

void pfw_begin_chrome(int64_t base_ns, pfw_buf *out)
{
    pfw_buf_char(out, '{');
    if (base_ns)
        pfw_buf_printf(out, "\"baseTimeNanoseconds\":%" PRId64 ",", base_ns);
    pfw_buf_string(out, "\"traceEvents\":[");
}

typedef enum { TO_NUMBER, TO_START, TO_FLOW_ID, TO_PHASE, TO_US, TO_ARGS, TO_NAME } edit_type;

typedef struct {
    const pfw_member *member;
    edit_type type;
    pfw_binding value;
} edit;

/* Only the last member with each of these paths is changed, as only that one counts. */
static const struct {
    const char *path;
    edit_type type;
} editable[] = {
    {"ph", TO_PHASE},
    {"pid", TO_NUMBER},
    {"tid", TO_NUMBER},
    {"ts", TO_START},
    {"id", TO_FLOW_ID},
    {"dur", TO_NUMBER},
    {"args", TO_ARGS},
    {"args.dur", TO_NUMBER},
    {"args.dur_sum", TO_NUMBER},
    {"args.dur_min", TO_NUMBER},
    {"args.dur_max", TO_NUMBER},
    {"args.name", TO_NAME},
    {"args.value", TO_US},
    {"args.cfg.time_metric", TO_US},
};

typedef struct {
    bool planned, has_args, is_counter;
    pfw_tag_kind tag_kind; /* 0 if its records are of no process */
    pfw_binding host, pid, rank, program, key, file_name;
    size_t count;
    edit *edits; /* in the order of the text */
} shape_edits;

struct pfw_chrome_edits {
    pfw_events *events;
    bool is_copy;
    int64_t base_ns;
    shape_edits shapes[];
};

pfw_chrome_edits *pfw_chrome_plan(pfw_events *events, bool is_copy, int64_t base_ns)
{
    size_t size = sizeof(pfw_chrome_edits) + events->chunk->shape_count * sizeof(shape_edits);
    pfw_chrome_edits *edits = pfw_chunk_alloc(events->chunk, size);
    if (edits) {
        memset(edits, 0, size);
        edits->events = events;
        edits->is_copy = is_copy;
        edits->base_ns = base_ns;
    }
    return edits;
}

static bool is_named(const pfw_shape *shape, const char *name)
{
    return pfw_member_says(&shape->record, pfw_shape_find(shape, "name"), name);
}

static bool is_among(pfw_value value, const char *words)
{
    char room[PFW_NUMBER_TEXT];
    return pfw_text_among(pfw_value_text(value, room), words);
}

typedef struct {
    pfw_chunk *chunk;
    pfw_binding id, cat, rank;
} flow_state;

/* Each of Kineto's ranks numbers its flows alike, and a viewer would join those of two. So the rank
 * goes in the upper half of the id. */
static pfw_value compute_flow_id(void *state, uint32_t row)
{
    const flow_state *s = state;
    int64_t id, rank;
    if (!is_among(pfw_binding_get(&s->cat, s->chunk, row),
                  "ac2g fwdbwd async_gpu async_cpu_to_gpu forward_backward") ||
        !pfw_value_as_integer(pfw_binding_get(&s->id, s->chunk, row), &id) ||
        !pfw_value_as_integer(pfw_binding_get(&s->rank, s->chunk, row), &rank) || id < 0 ||
        id > UINT32_MAX || rank <= 0 || rank > INT32_MAX)
        return PFW_NO_VALUE;
    return pfw_fixed_value(rank << 32 | id, 0);
}

/* Binds the value that an edit depends on. False if the shape needs no such edit. */
static bool bind_edit(const pfw_chrome_edits *edits, const pfw_shape *shape, pfw_role role,
                      const char *path, edit *e)
{
    pfw_events *events = edits->events;
    pfw_text name = pfw_text_of(path);
    if (e->type == TO_FLOW_ID) {
        char phase = pfw_shape_phase(events->chunk, shape);
        if (phase != 's' && phase != 't' && phase != 'f')
            return false;
        flow_state state = {events->chunk, pfw_bind_path(events->chunk, shape, "id"),
                            pfw_bind_path(events->chunk, shape, "cat"),
                            pfw_bind_rank_in_file(events, shape)};
        e->value = pfw_bind_function(events->chunk, compute_flow_id, &state, sizeof state);
        return true;
    }
    if (e->type == TO_US) {
        bool is_setting = pfw_text_is(name, "args.value");
        e->value = is_setting
                       ? pfw_bind_path(events->chunk, shape, "args.name")
                       : pfw_bind_constant(pfw_text_value(PFW_STRING, pfw_text_of("time_metric")));
        return role == (is_setting ? PFW_ROLE_SETTING : PFW_ROLE_END);
    }
    if (e->type == TO_ARGS)
        return true;
    if (e->type == TO_NAME) {
        if (role != PFW_ROLE_METADATA || !pfw_shape_find(shape, "args.value"))
            return false;
        e->value = pfw_bind_given_name(events->chunk, shape);
        return is_named(shape, "process_name") || is_named(shape, "thread_name");
    }
    e->value = pfw_events_bind(events, shape, name);
    if (e->type == TO_PHASE)
        return e->member->type == PFW_JSON_NUMBER;
    return (e->member->type == PFW_JSON_STRING && pfw_path_is_numeric(name)) ||
           (pfw_path_is_time(name) && !pfw_events_in_microseconds(events)) ||
           (e->type == TO_START && (edits->base_ns || !pfw_events_count_from_zero(events)));
}

static void plan_shape(const pfw_chrome_edits *edits, uint32_t row, shape_edits *plan)
{
    pfw_events *events = edits->events;
    const pfw_shape *shape = pfw_row_shape(events->chunk, row);
    plan->planned = true;
    plan->edits = pfw_chunk_alloc(events->chunk, PFW_COUNT(editable) * sizeof(edit));
    for (size_t i = 0; plan->edits && i < PFW_COUNT(editable); i++) {
        edit e = {.member = pfw_shape_find(shape, editable[i].path), .type = editable[i].type};
        if (!e.member || !bind_edit(edits, shape, pfw_row_role(events, row), editable[i].path, &e))
            continue;
        plan->has_args |= e.type == TO_ARGS;
        size_t at = plan->count++;
        for (; at > 0 && plan->edits[at - 1].member > e.member; at--)
            plan->edits[at] = plan->edits[at - 1];
        plan->edits[at] = e;
    }
}

/* Viewers know no aggregate phase; the tracer's first aggregates were counters. */
static pfw_value viewer_phase(pfw_value ph)
{
    bool is_aggregate = ph.kind == PFW_STRING && pfw_text_is((pfw_text){ph.text, ph.size}, "A");
    return is_aggregate ? pfw_text_value(PFW_STRING, pfw_text_of("C")) : ph;
}

/* Missing if the member stays as it is. */
static pfw_value new_value(const pfw_chrome_edits *edits, uint32_t row, const edit *e,
                           const pfw_text *args)
{
    if (e->type == TO_ARGS)
        return args ? pfw_text_value(PFW_NESTED, *args) : PFW_NO_VALUE;
    char room[PFW_NUMBER_TEXT];
    pfw_value value = pfw_binding_get(&e->value, edits->events->chunk, row);
    if (e->type == TO_US)
        return pfw_text_is(pfw_value_text(value, room), "time_metric")
                   ? pfw_text_value(PFW_STRING, pfw_text_of("US"))
                   : PFW_NO_VALUE;
    if (e->type == TO_NAME)
        return value;
    if (e->type == TO_PHASE)
        return viewer_phase(value);
    return pfw_time_since(edits->events->chunk, pfw_value_as_number(value),
                          e->type == TO_START ? edits->base_ns : 0);
}

static void plan_tag(const pfw_chrome_edits *edits, uint32_t row, shape_edits *plan)
{
    pfw_events *events = edits->events;
    pfw_chunk *chunk = events->chunk;
    const pfw_shape *shape = pfw_row_shape(chunk, row);
    pfw_role role = pfw_row_role(events, row);
    if (pfw_role_is_event(role)) {
        char phase = pfw_shape_phase(chunk, shape);
        pfw_binding host = pfw_bind_host_key(chunk, shape);
        bool has_host = host.type != PFW_BOUND_CONSTANT || pfw_value_exists(host.value);
        plan->is_counter = phase == 'C' || phase == 'A';
        plan->tag_kind = has_host && !plan->is_counter ? PFW_TAG_EVENT : PFW_TAG_HOSTLESS_EVENT;
        plan->program = pfw_bind_program(events, shape);
        if (plan->is_counter)
            plan->file_name = pfw_bind_file_name(events, shape);
    } else if (role == PFW_ROLE_METADATA || role == PFW_ROLE_PROCESS || role == PFW_ROLE_SETTING) {
        plan->tag_kind = is_named(shape, "process_name") ? PFW_TAG_PROCESS_NAME : PFW_TAG_METADATA;
        if (role != PFW_ROLE_METADATA)
            plan->key = pfw_bind_path(chunk, shape, "args.name");
    } else {
        return;
    }
    plan->host = pfw_bind_process_host(events, shape);
    plan->pid = pfw_bind_path(chunk, shape, "pid");
    plan->rank = (edits->is_copy ? pfw_bind_rank : pfw_bind_rank_in_file)(events, shape);
}

static void put_tag(const pfw_chrome_edits *edits, const shape_edits *plan, uint32_t row,
                    pfw_buf *out)
{
    pfw_chunk *chunk = edits->events->chunk;
    pfw_value key = pfw_binding_get(&plan->key, chunk, row);
    if (!plan->tag_kind || (pfw_value_exists(key) &&
                            is_among(key, "time_metric " PFW_SOURCE_SETTING " " PFW_WORLD_SETTING)))
        return;
    bool is_rank = pfw_row_role(edits->events, row) == PFW_ROLE_PROCESS && is_among(key, "rank");
    pfw_process_tag tag = {
        pfw_binding_get(&plan->host, chunk, row), pfw_binding_get(&plan->pid, chunk, row),
        pfw_binding_get(&plan->rank, chunk, row), pfw_binding_get(&plan->program, chunk, row)};
    pfw_put_tag(is_rank ? PFW_TAG_RANK : plan->tag_kind, &tag, out);
}

bool pfw_chrome_omits(pfw_events *events, uint32_t row)
{
    pfw_role role = pfw_row_role(events, row);
    if (role != PFW_ROLE_SETTING && role != PFW_ROLE_PROCESS)
        return false;
    pfw_chunk *chunk = events->chunk;
    pfw_binding name = pfw_bind_path(chunk, pfw_row_shape(chunk, row), "args.name");
    pfw_binding value = pfw_bind_path(chunk, pfw_row_shape(chunk, row), "args.value");
    pfw_value key = pfw_binding_get(&name, chunk, row);
    if (role == PFW_ROLE_SETTING)
        return is_among(key, PFW_HOST_SETTING " " PFW_FILE_SETTING " " PFW_BASE_SETTING);
    return is_among(key, "rank") &&
           !pfw_value_exists(pfw_value_as_number(pfw_binding_get(&value, chunk, row)));
}

void pfw_chrome_record(pfw_chrome_edits *edits, uint32_t row, const pfw_text *args, pfw_buf *out)
{
    pfw_chunk *chunk = edits->events->chunk;
    shape_edits *plan = &edits->shapes[chunk->shape_of[row]];
    if (!plan->planned) {
        plan_shape(edits, row, plan);
        plan_tag(edits, row, plan);
    }
    put_tag(edits, plan, row, out);
    size_t start = out->size;
    size_t done = 0;
    for (size_t i = 0; i < plan->count; i++) {
        const pfw_member *member = plan->edits[i].member;
        size_t quotes = member->type == PFW_JSON_STRING, at = member->value_at - quotes;
        pfw_value value = at < done ? PFW_NO_VALUE : new_value(edits, row, &plan->edits[i], args);
        if (value.kind == PFW_MISSING)
            continue;
        pfw_render_part(chunk, row, done, at - done, out);
        pfw_value_write_json(value, out);
        done = member->value_at + member->value_size + quotes;
    }
    pfw_render_part(chunk, row, done, pfw_row_shape(chunk, row)->record.size - done, out);
    if (args && !plan->has_args && !out->failed) {
        out->size--; /* the closing brace */
        pfw_buf_string(out, ",\"args\":");
        pfw_buf_text(out, *args);
        pfw_buf_char(out, '}');
    }
    if (plan->is_counter &&
        !pfw_rewrite_counter(out, start, pfw_binding_get(&plan->file_name, chunk, row)))
        out->failed = true;
}

void pfw_chrome_metadata(pfw_text record, bool unquotes_ids, pfw_buf *members, pfw_buf *out)
{
    pfw_object object;
    const char *done = record.data;
    pfw_json_status status = pfw_json_read(record, members, &object);
    out->failed |= status == PFW_JSON_NO_MEMORY;
    for (uint32_t i = 0; status == PFW_JSON_OK && i < object.count; i = object.members[i].next) {
        const pfw_member *member = &object.members[i];
        pfw_text key = pfw_member_key(&object, member), value = pfw_member_value(&object, member);
        size_t quotes = member->type == PFW_JSON_STRING;
        bool is_phase = !quotes && pfw_text_is(key, "ph");
        bool is_quoted_id = quotes && pfw_text_among(key, "pid tid") && pfw_is_number(value);
        if (!is_phase && !(is_quoted_id && unquotes_ids))
            continue;
        pfw_buf_text(out, pfw_text_between(done, value.data - quotes));
        pfw_buf_text(out, is_phase ? pfw_text_of("\"M\"") : value);
        done = value.data + value.size + quotes;
    }
    pfw_buf_text(out, pfw_text_between(done, record.data + record.size));
}
