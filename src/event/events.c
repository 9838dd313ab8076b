#include "event/events.h"

#include "event/activity.h"
#include "event/calls.h"
#include "event/halves.h"
#include "event/names.h"
#include "event/paths.h"
#include "event/times.h"

static const struct {
    const char *name;
    pfw_binding (*bind)(pfw_events *events, const pfw_shape *shape);
    unsigned needs;
} derived[] = {
    {"fname", pfw_bind_file_name, PFW_NEED_FILE_NAMES},
    {"hostname", pfw_bind_host_name, PFW_NEED_HOST_NAMES},
    {"rank", pfw_bind_rank, PFW_NEED_PROCESSES},
    {"command", pfw_bind_command, PFW_NEEDS_OF_JOB},
    {"ppid", pfw_bind_parent_pid, PFW_NEEDS_OF_JOB},
    {"process_name", pfw_bind_process_name, PFW_NEEDS_OF_JOB},
    {"thread_name", pfw_bind_thread_name, PFW_NEEDS_OF_JOB},
    {"run", pfw_bind_run, PFW_NEEDS_OF_JOB},
    {"path", pfw_bind_file_path, PFW_NEEDS_OF_PATH},
    {"dir", pfw_bind_directory, PFW_NEEDS_OF_PATH},
    {"mount", pfw_bind_mount, PFW_NEEDS_OF_PATH},
    {"scope", pfw_bind_scope, PFW_NEEDS_OF_PATH},
    {"t", pfw_bind_relative_start, PFW_NEEDS_OF_JOB},
    {"t_end", pfw_bind_relative_end, PFW_NEEDS_OF_JOB},
    {"te", pfw_bind_end_time, PFW_NEED_TIMES},
    {"bytes", pfw_bind_bytes, 0},
    {"io_kind", pfw_bind_io_kind, 0},
    {"layer", pfw_bind_layer, 0},
    {"activity", pfw_bind_activity, 0},

    {PFW_PROCESS_FIELD, pfw_bind_process_number, PFW_NEEDS_OF_JOB},
    {PFW_PATH_FIELD, pfw_bind_file_path, PFW_NEEDS_OF_PATH},
};

/* The last two are for the library's own folds. */
enum { USERS_FIELDS = PFW_COUNT(derived) - 2 };

static int derived_index(pfw_text path)
{
    for (size_t i = 0; i < PFW_COUNT(derived); i++)
        if (pfw_text_is(path, derived[i].name))
            return (int)i;
    return -1;
}

bool pfw_path_is_derived(pfw_text path)
{
    return derived_index(path) >= 0;
}

void pfw_list_derived(pfw_buf *out)
{
    for (size_t i = 0; i < USERS_FIELDS; i++) {
        if (i)
            pfw_buf_string(out, i + 1 < USERS_FIELDS ? ", " : " and ");
        pfw_buf_string(out, derived[i].name);
    }
}

bool pfw_path_is_time(pfw_text path)
{
    if (pfw_text_is(path, "ts"))
        return true;
    size_t skip = pfw_text_starts(path, "args.") ? strlen("args.") : 0;
    path = (pfw_text){path.data + skip, path.size - skip};
    return pfw_text_starts(path, "dur") && pfw_text_among(path, "dur dur_sum dur_min dur_max");
}

bool pfw_path_is_hash(pfw_text path)
{
    return pfw_text_ends(path, "hash") || pfw_text_is(path, "cwd") || pfw_text_ends(path, ".cwd");
}

bool pfw_path_is_numeric(pfw_text path)
{
    return pfw_text_among(path, "id pid tid ts dur");
}

unsigned pfw_path_needs(pfw_text path)
{
    int index = derived_index(path);
    return index >= 0 ? derived[index].needs : pfw_path_is_time(path) ? PFW_NEED_TIMES : 0;
}

pfw_selection pfw_events_between(pfw_events *events, uint32_t first, uint32_t end,
                                 bool with_metadata)
{
    unsigned last_role = with_metadata ? PFW_ROLE_STRING : PFW_ROLE_END;
    const pfw_chunk *chunk = events->chunk;
    pfw_row *rows = pfw_chunk_alloc(events->chunk, chunk->rows * sizeof *rows);
    uint8_t *is_wanted = pfw_chunk_alloc(events->chunk, chunk->shape_count);
    if (!rows || !is_wanted)
        return (pfw_selection){rows, 0};
    bool wants_all = true;
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        is_wanted[i] = events->roles[i] >= PFW_ROLE_EVENT && events->roles[i] <= last_role;
        wants_all &= is_wanted[i];
    }
    uint32_t count = 0;
    if (wants_all) {
        for (; first + count < end; count++)
            rows[count] = (pfw_row)(first + count);
        return (pfw_selection){rows, count};
    }
    const uint16_t *shape_of = chunk->shape_of;
    for (uint32_t row = first; row < end; row++) {
        rows[count] = (pfw_row)row;
        count += is_wanted[shape_of[row]];
    }
    return (pfw_selection){rows, count};
}

static const pfw_member *find_member(const pfw_shape *shape, pfw_text path)
{
    const pfw_member *member = pfw_shape_find_in(shape, NULL, path);
    if (member || pfw_text_starts(path, "args."))
        return member;
    const pfw_member *args = pfw_shape_find(shape, "args");
    return args ? pfw_shape_find_in(shape, args, path) : NULL;
}

pfw_binding pfw_events_bind(pfw_events *events, const pfw_shape *shape, pfw_text path)
{
    pfw_binding binding;
    if (events->reads_marks && pfw_bind_mark(events, shape, path, &binding))
        return binding;
    binding = pfw_bind_member(events->chunk, shape, find_member(shape, path));
    if (pfw_binding_is_missing(&binding))
        return binding;
    if (binding.type == PFW_BOUND_CONSTANT && pfw_text_is(path, "ph") &&
        pfw_shape_find(shape, "ph"))
        return pfw_bind_constant(pfw_phase_letter(binding.value));
    if (pfw_text_is(path, "ts"))
        return pfw_bind_start_time(events, shape, binding);
    return pfw_path_is_time(path) ? pfw_bind_microseconds(events, shape, binding) : binding;
}

pfw_binding pfw_events_bind_any(pfw_events *events, const pfw_shape *shape, pfw_text path)
{
    pfw_binding binding = pfw_events_bind(events, shape, path);
    int index = pfw_binding_is_missing(&binding) ? derived_index(path) : -1;
    return index >= 0 ? derived[index].bind(events, shape) : binding;
}

const pfw_field *pfw_events_field(pfw_events *events, pfw_text path)
{
    pfw_chunk *chunk = events->chunk;
    pfw_field *field = pfw_field_new(chunk);
    for (uint32_t i = 0; field && i < chunk->shape_count; i++)
        if (events->roles[i] != PFW_ROLE_NONE)
            field->bindings[i] = pfw_events_bind_any(events, chunk->shapes[i], path);
    return field;
}

pfw_context *pfw_events_context(pfw_events *events, bool complete)
{
    pfw_fact_source *facts = &events->facts;
    if (facts->so_far && (!complete || pfw_context_describe(facts->so_far).complete))
        return facts->so_far;
    if (events->chunk->failure.code != PFW_OK ||
        facts->whole_file(facts->owner, &facts->so_far, &events->chunk->failure) != PFW_OK)
        return NULL;
    return facts->so_far;
}
