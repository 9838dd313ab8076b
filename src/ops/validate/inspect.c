/* inspect.c - looks through a chunk for dialect traits and for suspect values. */
#include "event/calls.h"
#include "event/names.h"
#include "event/times.h"
#include "ops/validate/health.h"

static bool has_type(const pfw_shape *shape, const char *path, pfw_json_type type)
{
    const pfw_member *member = pfw_shape_find(shape, path);
    return member && member->type == type;
}

static unsigned traits_of(pfw_chunk *chunk, const pfw_shape *shape, pfw_role role)
{
    const pfw_member *args = pfw_shape_find(shape, "args");
    bool has_args = args && args->next > (uint32_t)(args - shape->record.members) + 1;
    bool is_call = pfw_role_is_event(role) && pfw_shape_is_call(shape);
    char phase = pfw_shape_phase(chunk, shape);
    bool is_aggregate = phase == 'A' || (phase == 'C' && (pfw_shape_find(shape, "args.dft_cnt") ||
                                                          pfw_shape_find(shape, "args.dur_sum")));
    bool is_own = pfw_member_says(&shape->record, pfw_shape_find(shape, "cat"), "dftracer");
    return (is_own ? PFW_SEEN_TRACER : 0) |
           (has_type(shape, "ts", PFW_JSON_STRING) ? PFW_SEEN_QUOTED : 0) |
           (has_type(shape, "ph", PFW_JSON_NUMBER) ? PFW_SEEN_NUMERIC_PHASE : 0) |
           (pfw_shape_find(shape, "args.hostname") ? PFW_SEEN_INLINE_NAMES : 0) |
           (is_aggregate ? PFW_SEEN_AGGREGATES : 0) |
           (phase == 'C' && !is_aggregate ? PFW_SEEN_COUNTERS : 0) |
           (is_call ? PFW_SEEN_CALLS : 0) | (is_call && has_args ? PFW_SEEN_CALL_ARGS : 0);
}

static unsigned width_of(pfw_value hash)
{
    char room[PFW_NUMBER_TEXT];
    size_t digits = pfw_value_text(hash, room).size;
    if (pfw_value_is_string(hash))
        return PFW_SEEN_HASH_HEX;
    return digits <= 5 ? PFW_SEEN_HASH_16 : digits <= 20 ? PFW_SEEN_HASH_64 : PFW_SEEN_HASH_128;
}

static void check_hashes(pfw_events *events, pfw_inspection *tally, pfw_map *undefined)
{
    pfw_chunk *chunk = events->chunk;
    pfw_hash_uses *by_shape = pfw_events_hash_uses(events);
    for (uint32_t row = 0; by_shape && row < chunk->rows; row++) {
        pfw_hash_uses uses = by_shape[chunk->shape_of[row]];
        for (pfw_hash_use *use = uses.uses; use && use < uses.uses + uses.count; use++) {
            pfw_value hash = pfw_binding_get(&use->value, chunk, row);
            if (use->gives && !pfw_value_same(hash, use->memo.hash))
                tally->seen |= width_of(hash);
            if (pfw_resolve_hash(events, use->kind, hash, row, &use->memo))
                continue;
            pfw_hash_key(events->key, use->kind, hash);
            if (events->key->failed || !pfw_map_put(undefined, pfw_buf_view(events->key), 0))
                pfw_chunk_fail_memory(chunk);
        }
    }
}

static uint64_t line_of(const pfw_selected_chunk *selected, uint32_t row)
{
    const pfw_chunk *chunk = selected->events->chunk;
    const pfw_shape *shape = pfw_row_shape(chunk, row);
    uint64_t line = selected->start.newlines + 1;
    for (uint32_t before = 0; before < row; before++)
        line += pfw_row_shape(chunk, before)->newlines;
    return line + pfw_count_newlines((pfw_text){shape->text.data, shape->start});
}

static void check_times(const pfw_selected_chunk *selected, pfw_inspection *tally)
{
    const pfw_value ten_years = pfw_fixed_value(PFW_LONGEST_DURATION, 0);
    const pfw_field *ts = pfw_events_field(selected->events, pfw_text_of("ts"));
    const pfw_field *dur = pfw_events_field(selected->events, pfw_text_of("dur"));
    for (uint32_t i = 0; ts && dur && i < selected->matched.count; i++) {
        uint32_t row = selected->matched.rows[i];
        pfw_value duration = pfw_field_get(dur, row);
        if (pfw_time_is_plausible(pfw_field_get(ts, row), true) &&
            pfw_time_is_plausible(duration, false) &&
            (!pfw_value_exists(duration) || pfw_value_order(duration, ten_years) <= 0))
            continue;
        if (tally->implausible_times++ == 0)
            tally->first_implausible_line = line_of(selected, row);
    }
}

void pfw_inspect(const pfw_selected_chunk *selected, pfw_inspection *tally, pfw_map *undefined)
{
    pfw_events *events = selected->events;
    pfw_chunk *chunk = events->chunk;
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        pfw_role role = events->roles[i];
        if (role != PFW_ROLE_NONE)
            tally->seen |= traits_of(chunk, chunk->shapes[i], role);
        tally->starts += role == PFW_ROLE_START ? chunk->shape_rows[i] : 0;
        tally->ends += role == PFW_ROLE_END ? chunk->shape_rows[i] : 0;
    }
    check_hashes(events, tally, undefined);
    check_times(selected, tally);
    if (tally->seen & PFW_SEEN_AGGREGATES)
        tally->inexact_aggregates += pfw_count_lossy_aggregates(events, selected->matched);
}
