#include "query/durations.h"

#include "event/calls.h"

typedef struct {
    pfw_chunk *chunk;
    const pfw_condition *condition;
    pfw_binding calls, sum, min, max;
} verdict_state;

bool pfw_sums_durations(pfw_chunk *chunk, const pfw_shape *shape)
{
    return pfw_shape_find(shape, "args.dur_sum") && pfw_find_call_count(chunk, shape);
}

static pfw_value number_or(const verdict_state *s, const pfw_binding *binding, uint32_t row,
                           pfw_value fallback)
{
    pfw_value number = pfw_value_as_number(pfw_binding_get(binding, s->chunk, row));
    return pfw_value_exists(number) ? number : fallback;
}

static bool lists_a_number_between(const pfw_condition *c, pfw_value low, pfw_value high)
{
    for (size_t i = 0; i < c->numbers.count; i++)
        if (pfw_value_compare_numbers(low, c->numbers.items[i]) <= 0 &&
            pfw_value_compare_numbers(c->numbers.items[i], high) <= 0)
            return true;
    return false;
}

static pfw_value compute_verdict(void *state, uint32_t row)
{
    const verdict_state *s = state;
    const pfw_condition *c = s->condition;
    pfw_value sum = number_or(s, &s->sum, row, PFW_NO_VALUE);
    int64_t calls;
    bool is_one =
        pfw_value_as_integer(pfw_binding_get(&s->calls, s->chunk, row), &calls) && calls == 1;
    pfw_value low = number_or(s, &s->min, row, is_one ? sum : pfw_fixed_value(0, 0));
    pfw_value high = number_or(s, &s->max, row, sum);
    if (!pfw_value_exists(low) || !pfw_value_exists(high))
        return PFW_NO_VALUE;
    bool holds = pfw_condition_holds(c, low);
    bool is_decided = c->op > PFW_OP_NOT_EQUAL ? holds == pfw_condition_holds(c, high)
                                               : pfw_value_compare_numbers(low, high) == 0 ||
                                                     !lists_a_number_between(c, low, high);
    return is_decided ? (pfw_value){.kind = PFW_BOOL, .number = holds} : PFW_NO_VALUE;
}

pfw_binding pfw_bind_duration_verdict(pfw_events *events, const pfw_shape *shape,
                                      const pfw_condition *condition)
{
    pfw_chunk *chunk = events->chunk;
    verdict_state state = {chunk,
                           condition,
                           pfw_bind_member(chunk, shape, pfw_find_call_count(chunk, shape)),
                           pfw_events_bind(events, shape, pfw_text_of("args.dur_sum")),
                           pfw_events_bind(events, shape, pfw_text_of("args.dur_min")),
                           pfw_events_bind(events, shape, pfw_text_of("args.dur_max"))};
    return pfw_bind_function(chunk, compute_verdict, &state, sizeof state);
}
