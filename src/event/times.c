#include "event/times.h"

#include "event/process.h"

bool pfw_events_in_microseconds(pfw_events *events)
{
    if (events->facts.in_microseconds)
        return true;
    pfw_context *context = pfw_events_context(events, false);
    pfw_context_state state = context ? pfw_context_describe(context) : (pfw_context_state){0};
    /* With declarations in hand, asking row by row may spare the pass. */
    if (!state.unit_settled && !state.has_units && (context = pfw_events_context(events, true)))
        state = pfw_context_describe(context);
    events->facts.in_microseconds =
        !state.has_other_units && (state.unit_settled || state.complete);
    return events->facts.in_microseconds;
}

static int find_shift(pfw_process *process)
{
    const pfw_fact *unit = pfw_process_find(process, PFW_FACT_UNIT, false).earlier;
    if (unit)
        return unit->shift;
    pfw_context *context = pfw_events_context(process->events, false);
    if (!context || pfw_context_describe(context).unit_settled)
        return 0;
    unit = pfw_process_find(process, PFW_FACT_UNIT, true).later;
    pfw_neighbours final = pfw_process_find(process, PFW_FACT_FINAL_UNIT, true);
    if (final.earlier && final.earlier->row == process->row) {
        process->until = process->row + 1;
        return final.earlier->shift;
    }
    if (final.later && (!unit || final.later->row < unit->row))
        unit = final.later;
    unit = unit ? unit : final.earlier; /* aggregates are written after `end` */
    return unit ? unit->shift : 0;
}

static pfw_value shift_time(pfw_chunk *chunk, pfw_value raw, int shift)
{
    pfw_value time = shift ? pfw_value_as_number(raw) : PFW_NO_VALUE;
    if (!pfw_value_exists(time))
        return raw;
    int scale = time.scale - shift;
    int64_t product;
    if (time.kind == PFW_FIXED && scale >= 0 && scale <= PFW_MAX_SCALE)
        return pfw_trimmed_value(time.number, (unsigned)scale);
    if (time.kind == PFW_FIXED && scale < 0 &&
        !__builtin_mul_overflow(time.number, (int64_t)pfw_powers_of_ten[-scale], &product))
        return pfw_fixed_value(product, 0);
    char room[PFW_NUMBER_TEXT];
    pfw_buf text = {0};
    pfw_number_normalize(pfw_value_text(time, room), shift, &text);
    return pfw_chunk_keep(chunk, PFW_NUMBER, &text);
}

typedef struct {
    pfw_process process;
    pfw_binding raw;
    int shift;
} time_state;

static pfw_value compute_unit(void *state, uint32_t row)
{
    time_state *s = state;
    if (pfw_process_move(&s->process, row))
        s->shift = find_shift(&s->process);
    return pfw_fixed_value(s->shift, 0);
}

static pfw_value compute_time(void *state, uint32_t row)
{
    time_state *s = state;
    pfw_chunk *chunk = s->process.events->chunk;
    int shift = (int)compute_unit(s, row).number;
    return shift_time(chunk, pfw_binding_get(&s->raw, chunk, row), shift);
}

pfw_binding pfw_bind_unit(pfw_events *events, const pfw_shape *shape)
{
    if (pfw_events_in_microseconds(events))
        return pfw_bind_constant(pfw_fixed_value(0, 0));
    time_state state = {.process = pfw_process_of(events, shape)};
    return pfw_bind_function(events->chunk, compute_unit, &state, sizeof state);
}

pfw_binding pfw_bind_microseconds(pfw_events *events, const pfw_shape *shape, pfw_binding raw)
{
    if (pfw_events_in_microseconds(events))
        return raw;
    time_state state = {.process = pfw_process_of(events, shape), .raw = raw};
    return pfw_bind_function(events->chunk, compute_time, &state, sizeof state);
}

/* In units of 10^-18. */
static bool to_wide(pfw_value number, __int128 *wide, bool *out_of_memory)
{
    char room[PFW_NUMBER_TEXT];
    pfw_buf digits = {0};
    pfw_number_normalize(pfw_value_text(number, room), PFW_MAX_SCALE, &digits);
    bool negative = digits.size && digits.data[0] == '-', fits = digits.size - negative <= 38;
    *wide = 0;
    for (size_t i = negative; fits && i < digits.size; i++) {
        fits = pfw_is_digit(digits.data[i]);
        *wide = *wide * 10 + (negative ? -1 : 1) * (fits ? digits.data[i] - '0' : 0);
    }
    *out_of_memory |= digits.failed;
    pfw_buf_free(&digits);
    return fits;
}

bool pfw_add_times(pfw_value a, pfw_value b, pfw_buf *sum)
{
    __int128 x, y;
    if (!to_wide(a, &x, &sum->failed) || !to_wide(b, &y, &sum->failed) ||
        __builtin_add_overflow(x, y, &x))
        return sum->failed; /* the caller reports that */
    char digits[48], *end = digits + sizeof digits, *p = end;
    __int128 rest = x;
    do {
        int digit = (int)(rest % 10);
        *--p = (char)('0' + (digit < 0 ? -digit : digit));
    } while (rest /= 10);
    if (x < 0)
        *--p = '-';
    pfw_number_normalize(pfw_text_between(p, end), -PFW_MAX_SCALE, sum);
    return true;
}

typedef struct {
    pfw_chunk *chunk;
    pfw_binding ts, dur;
} end_state;

static bool add_fixed(pfw_value a, pfw_value b, pfw_value *sum)
{
    int scale = PFW_MAX(a.scale, b.scale);
    int64_t x, y;
    if (a.kind != PFW_FIXED || b.kind != PFW_FIXED ||
        __builtin_mul_overflow(a.number, (int64_t)pfw_powers_of_ten[scale - a.scale], &x) ||
        __builtin_mul_overflow(b.number, (int64_t)pfw_powers_of_ten[scale - b.scale], &y) ||
        __builtin_add_overflow(x, y, &x))
        return false;
    *sum = pfw_trimmed_value(x, (unsigned)scale);
    return true;
}

/* Missing unless both are numbers. */
static pfw_value sum_of(pfw_chunk *chunk, pfw_value a, pfw_value b)
{
    pfw_value sum;
    if (add_fixed(a, b, &sum))
        return sum;
    pfw_buf text = {0};
    if (!pfw_value_exists(a) || !pfw_value_exists(b) || !pfw_add_times(a, b, &text))
        return PFW_NO_VALUE;
    return pfw_chunk_keep(chunk, PFW_NUMBER, &text);
}

pfw_value pfw_time_since(pfw_chunk *chunk, pfw_value time, int64_t base_ns)
{
    pfw_value since =
        base_ns ? sum_of(chunk, pfw_value_as_number(time), pfw_time_value(-base_ns)) : time;
    return pfw_value_exists(since) ? since : time;
}

bool pfw_events_count_from_zero(pfw_events *events)
{
    if (events->facts.counts_from_zero)
        return true;
    pfw_context *context = pfw_events_context(events, false);
    pfw_context_state state = context ? pfw_context_describe(context) : (pfw_context_state){0};
    if (state.awaits_base && !state.has_base && (context = pfw_events_context(events, true)))
        state = pfw_context_describe(context);
    return events->facts.counts_from_zero = !state.has_base;
}

typedef struct {
    pfw_process process;
    pfw_binding time;
    int64_t base_ns;
    pfw_value base; /* in microseconds */
} base_state;

static pfw_value compute_base(void *state, uint32_t row)
{
    base_state *s = state;
    if (pfw_process_move(&s->process, row)) {
        const pfw_fact *stated = pfw_process_find(&s->process, PFW_FACT_BASE, false).earlier;
        if (!stated || !pfw_value_as_integer(pfw_number_value(stated->value), &s->base_ns))
            s->base_ns = pfw_process_ask_wrapper(&s->process, PFW_WRAPPER_BASE);
        s->base_ns = PFW_MAX(s->base_ns, 0);
        s->base = pfw_time_value(s->base_ns);
    }
    return pfw_fixed_value(s->base_ns, 0);
}

static pfw_value compute_start(void *state, uint32_t row)
{
    base_state *s = state;
    pfw_chunk *chunk = s->process.events->chunk;
    pfw_value time = pfw_binding_get(&s->time, chunk, row);
    pfw_value number = pfw_value_as_number(time);
    if (!compute_base(s, row).number || !pfw_value_exists(number))
        return time;
    pfw_value sum = sum_of(chunk, number, s->base);
    int64_t ns; /* of a time with too many decimals to add */
    if (!pfw_value_exists(sum) && pfw_to_nanoseconds(number, &ns))
        sum = sum_of(chunk, pfw_time_value(ns), s->base);
    return pfw_value_exists(sum) ? sum : time;
}

pfw_binding pfw_bind_base_time(pfw_events *events, const pfw_shape *shape)
{
    if (pfw_events_count_from_zero(events))
        return pfw_bind_constant(pfw_fixed_value(0, 0));
    base_state state = {.process = pfw_process_of(events, shape)};
    return pfw_bind_function(events->chunk, compute_base, &state, sizeof state);
}

pfw_binding pfw_bind_start_time(pfw_events *events, const pfw_shape *shape, pfw_binding raw)
{
    pfw_binding time = pfw_bind_microseconds(events, shape, raw);
    if (pfw_events_count_from_zero(events))
        return time;
    base_state state = {.process = pfw_process_of(events, shape), .time = time};
    return pfw_bind_function(events->chunk, compute_start, &state, sizeof state);
}

static pfw_value compute_end(void *state, uint32_t row)
{
    const end_state *s = state;
    pfw_value ts = pfw_value_as_number(pfw_binding_get(&s->ts, s->chunk, row));
    pfw_value dur = pfw_binding_get(&s->dur, s->chunk, row);
    if (!pfw_value_exists(ts) || !pfw_value_exists(dur))
        return ts;
    return sum_of(s->chunk, ts, pfw_value_as_number(dur));
}

pfw_binding pfw_bind_end_time(pfw_events *events, const pfw_shape *shape)
{
    end_state state = {events->chunk, pfw_events_bind(events, shape, pfw_text_of("ts")),
                       pfw_events_bind(events, shape, pfw_text_of("dur"))};
    if (pfw_binding_is_missing(&state.ts))
        return state.ts;
    return pfw_bind_function(events->chunk, compute_end, &state, sizeof state);
}

bool pfw_time_is_plausible(pfw_value time, bool may_be_negative)
{
    if (!pfw_value_exists(time))
        return true;
    time = pfw_value_as_number(time);
    pfw_value lowest = pfw_fixed_value(may_be_negative ? -INT64_MAX : 0, 3);
    return pfw_value_exists(time) && pfw_value_compare_numbers(time, lowest) >= 0 &&
           pfw_value_compare_numbers(time, pfw_fixed_value(INT64_MAX, 3)) <= 0;
}

bool pfw_odd_time_to_nanoseconds(pfw_value time, int64_t *ns)
{
    char room[PFW_NUMBER_TEXT];
    time = pfw_value_as_number(time);
    if (time.kind == PFW_FIXED && time.scale <= 3)
        return !__builtin_mul_overflow(time.number, (int64_t)pfw_powers_of_ten[3 - time.scale], ns);
    return pfw_value_exists(time) &&
           pfw_number_floor(pfw_value_text(time, room), 3, ns) <= PFW_ROUNDED;
}

pfw_value pfw_time_value(int64_t ns)
{
    return pfw_trimmed_value(ns, 3);
}
