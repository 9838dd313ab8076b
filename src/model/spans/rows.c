/* rows.c - the rows of a chunk that the scan by process reads, and what a query says of a pair. */
#include "event/halves.h"
#include "model/spans/gather.h"
#include "query/select.h"

/* Such an aggregate passed the widened query without being a half. */
static bool resembles_half(const pfw_events *events, uint32_t shape)
{
    pfw_chunk *chunk = events->chunk;
    return pfw_role_is_event(events->roles[shape]) &&
           pfw_half_of_phase(pfw_shape_phase(chunk, chunk->shapes[shape])) &&
           !pfw_half_of_shape(chunk, chunk->shapes[shape]);
}

pfw_selection pfw_span_rows(const pfw_selected_chunk *selected, const pfw_query *query)
{
    pfw_events *events = selected->events;
    pfw_chunk *chunk = events->chunk;
    bool *is_doubtful = pfw_chunk_alloc(chunk, chunk->shape_count), is_plain = true;
    for (uint32_t i = 0; is_doubtful && i < chunk->shape_count; i++) {
        is_doubtful[i] = !pfw_query_is_empty(query) && resembles_half(events, i);
        is_plain &= !is_doubtful[i] && events->roles[i] != PFW_ROLE_SETTING;
    }
    if (is_plain)
        return selected->matched;

    bool *is_read = pfw_chunk_alloc(chunk, chunk->rows);
    pfw_selection found = {pfw_chunk_alloc(chunk, chunk->rows * sizeof(pfw_row)), 0};
    if (!is_read || !found.rows)
        return found;
    memset(is_read, 0, chunk->rows);
    for (uint32_t i = 0; i < selected->matched.count; i++) {
        pfw_row row = selected->matched.rows[i];
        if (is_doubtful[chunk->shape_of[row]])
            found.rows[found.count++] = row;
        else
            is_read[row] = true;
    }
    if (found.count)
        (void)pfw_query_select(query, events, &found);
    while (found.count)
        is_read[found.rows[--found.count]] = true;
    for (uint32_t row = selected->first_row; row < selected->end_row; row++)
        if (is_read[row] ||
            (pfw_row_role(events, row) == PFW_ROLE_SETTING && pfw_half_of_setting(chunk, row)))
            found.rows[found.count++] = (pfw_row)row;
    return found;
}

pfw_status pfw_check_pair_query(const pfw_query *query, pfw_error *err)
{
    if (!query || PFW_LENGTH(&query->conditions, const pfw_condition *) <= 64)
        return PFW_OK;
    return pfw_fail(err, PFW_EQUERY,
                    "a query on pairs such as B and E may have 64 conditions; join some with `in`");
}

const pfw_binding *pfw_bind_query(const pfw_query *query, pfw_events *events,
                                  const pfw_shape *shape)
{
    size_t count = query ? query->fields.count : 0;
    pfw_binding *fields = pfw_chunk_alloc(events->chunk, count * sizeof *fields);
    for (size_t i = 0; fields && i < count; i++)
        fields[i] = pfw_events_bind_any(events, shape, query->fields.entries[i]->key);
    return fields;
}

uint64_t pfw_conditions_met(const pfw_query *query, const pfw_binding *fields, pfw_chunk *chunk,
                            uint32_t row)
{
    uint64_t bits = 0;
    for (size_t i = 0; query && i < PFW_LENGTH(&query->conditions, const pfw_condition *); i++) {
        const pfw_condition *condition = PFW_ITEMS(&query->conditions, const pfw_condition *)[i];
        pfw_value value = pfw_binding_get(&fields[condition->field], chunk, row);
        bits |= (uint64_t)pfw_condition_holds(condition, value) << i;
    }
    return bits;
}

bool pfw_pair_field(const pfw_job_model *job, const pfw_span *pair, pfw_text path, pfw_value *value)
{
    int64_t ns;
    if (pfw_text_is(path, "dur"))
        *value = pfw_time_value(pair->end - pair->start);
    else if (pfw_text_is(path, "te"))
        *value = pfw_time_value(pair->end);
    else if (job && pfw_text_is(path, "t_end"))
        *value =
            __builtin_sub_overflow(pair->end, job->origin, &ns) ? PFW_NO_VALUE : pfw_time_value(ns);
    else
        return false;
    return true;
}

typedef struct {
    const pfw_job_model *job;
    uint64_t met;
    const pfw_span *pair;
} verdict;

static bool condition_holds(const pfw_condition *condition, const void *state)
{
    const verdict *v = state;
    pfw_value value;
    if (v->pair && pfw_pair_field(v->job, v->pair, condition->path, &value))
        return pfw_condition_holds(condition, value);
    return v->met >> condition->index & 1;
}

bool pfw_pair_matches(const pfw_query *query, uint64_t met, const pfw_job_model *job,
                      const pfw_span *pair)
{
    return pfw_query_is_empty(query) ||
           pfw_query_decide(query, condition_holds, &(verdict){job, met, pair});
}
