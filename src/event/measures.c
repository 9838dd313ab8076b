#include "event/measures.h"

#include "event/calls.h"

/* More calls in one record than a process can make; sums of such counts could overflow. */
#define MOST_CALLS ((int64_t)1 << 40)

static pfw_binding bind_time(pfw_events *events, const pfw_shape *shape, const char *path)
{
    return pfw_shape_find(shape, path) ? pfw_events_bind(events, shape, pfw_text_of(path))
                                       : pfw_bind_constant(PFW_NO_VALUE);
}

void pfw_measures_bind(pfw_measures *measures, pfw_events *events, const pfw_shape *shape,
                       unsigned omits)
{
    pfw_chunk *chunk = events->chunk;
    const pfw_member *calls = pfw_find_call_count(chunk, shape);
    char phase = pfw_shape_phase(chunk, shape);
    *measures = (pfw_measures){.chunk = chunk,
                               .is_aggregate = calls,
                               .is_counter = phase == 'C' || phase == 'A',
                               .dur = bind_time(events, shape, "dur")};
    /* An absurd start would make the duration count for nothing. */
    if (!(omits & PFW_OMIT_STARTS && events->facts.starts_are_plausible))
        measures->ts = bind_time(events, shape, "ts");
    if (!(omits & PFW_OMIT_BYTES))
        measures->bytes = pfw_bind_bytes(events, shape);
    if (!measures->is_aggregate && !measures->is_counter)
        return;
    measures->calls = pfw_bind_member(chunk, shape, calls);
    measures->each_dur = bind_time(events, shape, "args.dur");
    measures->dur_sum = bind_time(events, shape, "args.dur_sum");
    measures->dur_min = bind_time(events, shape, "args.dur_min");
    measures->dur_max = bind_time(events, shape, "args.dur_max");
    measures->bytes_min = pfw_bind_bytes_of(events, shape, "_min");
    measures->bytes_max = pfw_bind_bytes_of(events, shape, "_max");
    measures->sized_calls = pfw_bind_path(chunk, shape, "args." PFW_STATED_CALLS);
    if (!calls || !pfw_shape_find(shape, "args.ts") || !pfw_shape_find(shape, "args.te"))
        return;
    measures->first_start =
        pfw_bind_microseconds(events, shape, pfw_bind_path(chunk, shape, "args.ts"));
    measures->last_end =
        pfw_bind_microseconds(events, shape, pfw_bind_path(chunk, shape, "args.te"));
}

/* A bound that the record does not give is the mean. */
static pfw_amount spread(int64_t total, int64_t calls, pfw_value min, pfw_value max,
                         bool (*convert)(pfw_value value, int64_t *number))
{
    pfw_amount amount = {.known = calls > 0 && total >= 0, .total = total};
    if (amount.known && (!convert(min, &amount.min) || amount.min < 0))
        amount.min = total / calls;
    if (amount.known && (!convert(max, &amount.max) || amount.max < 0))
        amount.max = total / calls;
    return amount;
}

/* The record's own ts and dur then only say where a viewer should draw it. */
static void take_stated_extent(const pfw_measures *measures, uint32_t row, pfw_sample *sample)
{
    int64_t start, end, length;
    if (pfw_binding_is_missing(&measures->last_end) ||
        !pfw_to_nanoseconds(pfw_binding_get(&measures->first_start, measures->chunk, row),
                            &start) ||
        !pfw_to_nanoseconds(pfw_binding_get(&measures->last_end, measures->chunk, row), &end) ||
        __builtin_sub_overflow(end, start, &length) || length < 0)
        return;
    *sample = (pfw_sample){.calls = sample->calls, .has_time = true, .start = start, .end = end};
}

void pfw_measure_many(const pfw_measures *measures, uint32_t row, pfw_sample *sample)
{
    pfw_chunk *chunk = measures->chunk;
    if (measures->is_aggregate &&
        (!pfw_value_as_integer(pfw_binding_get(&measures->calls, chunk, row), &sample->calls) ||
         sample->calls < 0 || sample->calls > MOST_CALLS)) {
        *sample = (pfw_sample){.calls = 1, .implausible = true};
        return;
    }
    take_stated_extent(measures, row, sample);
    pfw_value sum = pfw_binding_get(&measures->dur_sum, chunk, row);
    pfw_value given =
        pfw_value_exists(sum) ? sum : pfw_binding_get(&measures->each_dur, chunk, row);
    int64_t total = 0;
    if (pfw_value_exists(given) &&
        (!pfw_to_nanoseconds(given, &total) ||
         __builtin_mul_overflow(total, pfw_value_exists(sum) ? 1 : sample->calls, &total) ||
         !pfw_duration_is_plausible(total))) {
        sample->implausible = true;
        sample->has_time = false;
    }
    if (sample->implausible || (!pfw_value_exists(given) && sample->calls != 1))
        sample->time.known = false;
    else if (pfw_value_exists(given))
        sample->time = spread(total, sample->calls, pfw_binding_get(&measures->dur_min, chunk, row),
                              pfw_binding_get(&measures->dur_max, chunk, row), pfw_to_nanoseconds);

    if (!pfw_value_as_integer(pfw_binding_get(&measures->sized_calls, chunk, row),
                              &sample->sized_calls) ||
        sample->sized_calls < 0 || sample->sized_calls > sample->calls)
        sample->sized_calls = sample->calls;
    sample->size.known = false;
    if (pfw_value_as_integer(pfw_binding_get(&measures->bytes, chunk, row), &total))
        sample->size =
            spread(total, sample->sized_calls, pfw_binding_get(&measures->bytes_min, chunk, row),
                   pfw_binding_get(&measures->bytes_max, chunk, row), pfw_value_as_integer);
}
