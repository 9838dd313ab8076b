#include "table/arrow/query_probe.h"

#include "query/select.h"

pfw_status pfw_query_probe_start(pfw_query_probe *r, const pfw_query *query, bool with_metadata,
                                 pfw_error *err)
{
    r->query = query;
    r->with_metadata = with_metadata;
    if (!pfw_query_is_empty(query) && !(r->hints = pfw_hints_new(query, with_metadata)))
        return pfw_fail_memory(err);
    return PFW_OK;
}

void pfw_query_probe_free(pfw_query_probe *r)
{
    pfw_hints_free(r->hints);
}

void pfw_query_probe_add(pfw_query_probe *r, const pfw_selected_chunk *selected)
{
    if (!r->hints || (r->has_matches && r->has_events && !(r->query->needs & PFW_NEED_ANY_FACTS)))
        return;
    pfw_events *events = selected->events;
    for (uint32_t i = 0; i < events->chunk->shape_count && !r->has_events; i++)
        if (pfw_role_is_event(events->roles[i]) && events->chunk->shape_rows[i])
            r->has_events = true;
    pfw_selection rows =
        pfw_events_between(events, selected->first_row, selected->end_row, r->with_metadata);
    pfw_query_select(r->query, events, &rows);
    if (rows.count)
        r->has_matches = true;
    if (!r->has_matches)
        pfw_hints_add(r->hints, events);
}

void pfw_query_probe_put(const pfw_query_probe *r, pfw_buf *out)
{
    if (!r->hints)
        return;
    pfw_put_varint(out, r->has_events);
    pfw_put_varint(out, r->has_matches);
    pfw_hints_put(r->hints, out);
}

void pfw_query_probe_take(pfw_query_probe *r, pfw_cursor *in)
{
    if (!r->hints)
        return;
    if (pfw_get_varint(in))
        r->has_events = true;
    if (pfw_get_varint(in))
        r->has_matches = true;
    pfw_hints_take(r->hints, in);
}

pfw_status pfw_query_probe_report(const pfw_query_probe *r, pfw_trace *trace, pfw_error *err)
{
    if (!r->has_events || r->has_matches)
        return PFW_OK;
    pfw_buf reason = {0};
    for (size_t i = 0; i < PFW_LENGTH(&r->query->conditions, const pfw_condition *); i++) {
        reason.size = 0;
        pfw_hints_describe(r->hints, i, &reason);
        if (reason.size)
            pfw_say(trace, PFW_NOTE, "nothing matched: %s", pfw_buf_terminate(&reason));
    }
    pfw_status st = pfw_buf_check(&reason, err);
    pfw_buf_free(&reason);
    return st;
}
