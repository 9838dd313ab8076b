#include "event/process.h"

pfw_process pfw_process_of(pfw_events *events, const pfw_shape *shape)
{
    return (pfw_process){.events = events,
                         .host_field = pfw_bind_host_key(events->chunk, shape),
                         .pid_field = pfw_bind_path(events->chunk, shape, "pid")};
}

bool pfw_process_move(pfw_process *process, uint32_t row)
{
    pfw_chunk *chunk = process->events->chunk;
    pfw_value host = pfw_binding_get(&process->host_field, chunk, row);
    pfw_value pid = pfw_binding_get(&process->pid_field, chunk, row);
    process->row = process->events->first_row + row;
    if (process->row >= process->from && process->row < process->until &&
        pfw_value_same(pid, process->pid) && pfw_value_same(host, process->host))
        return false;
    process->host = host;
    process->pid = pid;
    process->from = 0;
    process->until = UINT64_MAX;
    return true;
}

pfw_neighbours pfw_process_find(pfw_process *process, pfw_fact_kind kind, bool complete)
{
    pfw_events *events = process->events;
    pfw_context *context = pfw_events_context(events, complete);
    if (!context)
        return (pfw_neighbours){0};
    pfw_neighbours found = pfw_context_find_process(context, kind, process->host, process->pid,
                                                    process->row, events->key);
    if (events->key->failed)
        pfw_chunk_fail_memory(events->chunk);
    if (found.earlier)
        process->from = PFW_MAX(process->from, found.earlier->row);
    if (found.later)
        process->until = PFW_MIN(process->until, found.later->row);
    return found;
}

int64_t pfw_process_ask_wrapper(pfw_process *process, pfw_wrapper_key key)
{
    for (int complete = 0;; complete++) {
        pfw_context *context = pfw_events_context(process->events, complete);
        if (!context)
            return -1;
        pfw_wrapper w = pfw_context_wrapper(context, process->row);
        int64_t values[] = {w.has_base ? w.base_ns : -1, w.has_rank ? w.rank : -1,
                            w.has_world_size ? w.world_size : -1};
        if (values[key] >= 0 || complete || w.end_row != UINT64_MAX) {
            process->from = PFW_MAX(process->from, w.first_row);
            process->until = PFW_MIN(process->until, w.end_row);
            return values[key];
        }
    }
}
