/* job_fields.c - the derived fields that come from a row's process, or from the job's start. */
#include "event/job.h"
#include "event/key.h"
#include "event/names.h"
#include "event/times.h"

pfw_process_finder pfw_process_finder_of(pfw_events *events, const pfw_shape *shape)
{
    return (pfw_process_finder){.events = events,
                                .host = pfw_bind_process_host(events, shape),
                                .pid = pfw_bind_path(events->chunk, shape, "pid"),
                                .rank = pfw_bind_rank(events, shape),
                                .ts = pfw_events_bind(events, shape, pfw_text_of("ts"))};
}

int64_t pfw_row_time(const pfw_process_finder *f, uint32_t row)
{
    int64_t ns;
    return pfw_to_nanoseconds(pfw_binding_get(&f->ts, f->events->chunk, row), &ns) ? ns : INT64_MIN;
}

/* The process that had the same host and pid next, or NULL. */
static const pfw_job_process *next_life(const pfw_job_model *job, const pfw_job_process *life)
{
    bool is_last = life + 1 == PFW_JOB_PROCESSES(job) + PFW_JOB_PROCESS_COUNT(job) ||
                   !pfw_value_same(life->pid, life[1].pid) ||
                   !pfw_value_same(life->host, life[1].host);
    return is_last ? NULL : life + 1;
}

const pfw_job_process *pfw_find_process(pfw_process_finder *f, uint32_t row)
{
    pfw_chunk *chunk = f->events->chunk;
    const pfw_job_model *job = f->events->facts.job;
    pfw_value host = pfw_binding_get(&f->host, chunk, row),
              pid = pfw_binding_get(&f->pid, chunk, row);
    bool is_same =
        f->found && pfw_value_same(host, f->last_host) && pfw_value_same(pid, f->last_pid);
    if (!job || (is_same && f->is_only))
        return f->found;
    pfw_buf *key = f->events->key;
    if (!is_same) {
        f->last_host = host;
        f->last_pid = pid;
        pfw_process_id_key(key, host, pid);
        f->found = pfw_job_find(job, pfw_buf_view(key), -2, INT64_MIN);
        f->is_only = !f->found || !next_life(job, f->found);
    }
    if (!f->is_only) {
        int64_t rank, time = pfw_row_time(f, row);
        rank = pfw_value_as_integer(pfw_binding_get(&f->rank, chunk, row), &rank) ? rank : -1;
        const pfw_job_process *next = next_life(job, f->found);
        if (rank == f->found->recorded_rank && f->found->start <= time &&
            (!next || time < next->start))
            return f->found;
        pfw_process_id_key(key, host, pid); /* the lookups above use the same memory */
        f->found = pfw_job_find(job, pfw_buf_view(key), rank, time);
    }
    if (key->failed)
        pfw_chunk_fail_memory(chunk);
    return f->found;
}

typedef enum { NUMBER, REAL_PID, COMMAND, PARENT_PID, NAME, RUN, THREAD_NAME } process_field;

typedef struct {
    pfw_process_finder finder;
    process_field field;
    pfw_binding tid;
} field_state;

static pfw_value text_or_missing(pfw_text text)
{
    return text.data ? pfw_text_value(PFW_STRING, text) : PFW_NO_VALUE;
}

static pfw_value thread_name(const field_state *s, const pfw_job_process *process, uint32_t row)
{
    pfw_events *events = s->finder.events;
    pfw_process_id_key(events->key, process->host, process->pid);
    pfw_key_add(events->key, pfw_binding_get(&s->tid, events->chunk, row), PFW_KEY_NUMERIC);
    const pfw_entry *entry =
        pfw_map_find(&events->facts.job->thread_names, pfw_buf_view(events->key));
    return entry ? text_or_missing(*PFW_VALUE(entry, pfw_text)) : PFW_NO_VALUE;
}

static pfw_value compute_field(void *state, uint32_t row)
{
    field_state *s = state;
    const pfw_job_process *process = pfw_find_process(&s->finder, row);
    if (!process)
        return PFW_NO_VALUE;
    switch (s->field) {
    case NUMBER:
        return pfw_fixed_value(process - PFW_JOB_PROCESSES(s->finder.events->facts.job), 0);
    case REAL_PID:
        return process->is_track
                   ? PFW_JOB_PROCESSES(s->finder.events->facts.job)[process->owner].pid
                   : process->pid;
    case COMMAND:
        return text_or_missing(process->command);
    case PARENT_PID:
        return process->ppid;
    case NAME:
        return text_or_missing(process->name);
    case RUN:
        return process->role == PFW_IS_MONITOR ? PFW_NO_VALUE
                                               : pfw_fixed_value(process->run + 1, 0);
    default:
        return thread_name(s, process, row);
    }
}

static pfw_binding bind_field(pfw_events *events, const pfw_shape *shape, process_field field)
{
    field_state state = {.finder = pfw_process_finder_of(events, shape), .field = field};
    if (field == THREAD_NAME)
        state.tid = pfw_bind_path(events->chunk, shape, "tid");
    return pfw_bind_function(events->chunk, compute_field, &state, sizeof state);
}

pfw_binding pfw_bind_process_number(pfw_events *events, const pfw_shape *shape)
{
    return bind_field(events, shape, NUMBER);
}

pfw_binding pfw_bind_real_pid(pfw_events *events, const pfw_shape *shape)
{
    return bind_field(events, shape, REAL_PID);
}

pfw_binding pfw_bind_command(pfw_events *events, const pfw_shape *shape)
{
    return bind_field(events, shape, COMMAND);
}

pfw_binding pfw_bind_parent_pid(pfw_events *events, const pfw_shape *shape)
{
    return bind_field(events, shape, PARENT_PID);
}

pfw_binding pfw_bind_process_name(pfw_events *events, const pfw_shape *shape)
{
    return bind_field(events, shape, NAME);
}

pfw_binding pfw_bind_thread_name(pfw_events *events, const pfw_shape *shape)
{
    return bind_field(events, shape, THREAD_NAME);
}

pfw_binding pfw_bind_run(pfw_events *events, const pfw_shape *shape)
{
    return bind_field(events, shape, RUN);
}

typedef struct {
    pfw_events *events;
    pfw_binding time;
    bool in_seconds;
} time_state;

static pfw_value compute_relative(void *state, uint32_t row)
{
    const time_state *s = state;
    const pfw_job_model *job = s->events->facts.job;
    int64_t ns;
    if (!job || !pfw_to_nanoseconds(pfw_binding_get(&s->time, s->events->chunk, row), &ns) ||
        __builtin_sub_overflow(ns, job->origin, &ns))
        return PFW_NO_VALUE;
    return s->in_seconds ? pfw_fixed_value(ns, 9) : pfw_time_value(ns);
}

pfw_binding pfw_bind_relative_start(pfw_events *events, const pfw_shape *shape)
{
    time_state state = {events, pfw_events_bind(events, shape, pfw_text_of("ts")), false};
    return pfw_bind_function(events->chunk, compute_relative, &state, sizeof state);
}

pfw_binding pfw_bind_relative_end(pfw_events *events, const pfw_shape *shape)
{
    time_state state = {events, pfw_bind_end_time(events, shape), false};
    return pfw_bind_function(events->chunk, compute_relative, &state, sizeof state);
}

pfw_binding pfw_bind_seconds(pfw_events *events, const pfw_shape *shape, bool of_end)
{
    time_state state = {events,
                        of_end ? pfw_bind_end_time(events, shape)
                               : pfw_events_bind(events, shape, pfw_text_of("ts")),
                        true};
    return pfw_bind_function(events->chunk, compute_relative, &state, sizeof state);
}
