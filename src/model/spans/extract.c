/* extract.c - the parallel half of the scan by process: rows to spans. */
#include "event/measures.h"
#include "event/names.h"
#include "model/spans/gather.h"

enum { HOST, PID, TID, NAME, CAT, ID_FIELDS };

/* A field with the id of its last value. */
typedef struct {
    pfw_binding binding;
    pfw_value last;
    pfw_id id;
} id_field;

typedef struct {
    bool bound, all_constant;
    pfw_span_kind kind;
    id_field ids[ID_FIELDS];
    pfw_measures measures;
    pfw_binding level;
    pfw_binding *fields; /* of the query, for a B or an E */
    void *note_memo;
    pfw_thread_key placed; /* the process of which is_foreign tells; its tid is 1 once set */
    bool is_foreign;
} shape_memo;

static void follow_ids(pfw_interner *interner, pfw_chunk *chunk, shape_memo *memo, uint32_t row,
                       size_t count)
{
    static const uint8_t domains[ID_FIELDS] = {PFW_HOST_DOMAIN, PFW_ID_DOMAIN, PFW_ID_DOMAIN,
                                               PFW_NAME_DOMAIN, PFW_NAME_DOMAIN};
    memo->all_constant = true;
    for (size_t i = 0; i < count; i++) {
        id_field *field = &memo->ids[i];
        pfw_value value = pfw_binding_get(&field->binding, chunk, row);
        memo->all_constant &= field->binding.type == PFW_BOUND_CONSTANT;
        if (pfw_value_same(value, field->last))
            continue;
        field->last = value;
        field->id = pfw_intern(interner, domains[i], value,
                               domains[i] == PFW_ID_DOMAIN ? PFW_KEY_NUMERIC : PFW_KEY_HASH);
    }
}

static void bind_process(pfw_events *events, const pfw_shape *shape, shape_memo *memo)
{
    memo->bound = true;
    memo->ids[HOST].binding = pfw_bind_process_host(events, shape);
    memo->ids[PID].binding = pfw_bind_path(events->chunk, shape, "pid");
}

static pfw_span_kind kind_of(const shape_memo *memo, const pfw_shape *shape)
{
    char phase = pfw_shape_phase(memo->measures.chunk, shape);
    bool is_complete =
        phase == 'X' || (!pfw_shape_find(shape, "ph") && pfw_shape_find(shape, "dur"));
    if (is_complete && !memo->measures.is_aggregate)
        return PFW_SPAN_COMPLETE;
    return phase == 'B' ? PFW_SPAN_BEGIN : phase == 'E' ? PFW_SPAN_END : PFW_SPAN_OTHER;
}

static bool is_half(pfw_span_kind kind)
{
    return kind == PFW_SPAN_BEGIN || kind == PFW_SPAN_END;
}

static bool bind_shape(const pfw_span_consumer *consumer, const pfw_query *query,
                       pfw_events *events, const pfw_shape *shape, shape_memo *memo)
{
    pfw_chunk *chunk = events->chunk;
    bind_process(events, shape, memo);
    memo->ids[TID].binding = pfw_bind_path(chunk, shape, "tid");
    memo->ids[NAME].binding = pfw_bind_path(chunk, shape, "name");
    memo->ids[CAT].binding = pfw_bind_path(chunk, shape, "cat");
    memo->level = pfw_bind_path(chunk, shape, "args.level");
    pfw_measures_bind(&memo->measures, events, shape, consumer->wants_bytes ? 0 : PFW_OMIT_BYTES);
    memo->kind = kind_of(memo, shape);
    if (!is_half(memo->kind))
        return true;
    memo->fields = pfw_chunk_alloc(chunk, query->fields.count * sizeof *memo->fields);
    for (size_t i = 0; memo->fields && i < query->fields.count; i++)
        memo->fields[i] = pfw_events_bind_any(events, shape, query->fields.entries[i]->key);
    return memo->fields;
}

/* The row of a B or an E. */
typedef struct {
    const shape_memo *memo;
    uint32_t row;
} half;

static bool half_meets(const pfw_condition *condition, const void *state)
{
    const half *h = state;
    return pfw_condition_holds(condition, pfw_binding_get(&h->memo->fields[condition->field],
                                                          h->memo->measures.chunk, h->row));
}

static uint64_t conditions_met(const pfw_query *query, const shape_memo *memo, uint32_t row)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < PFW_LENGTH(&query->conditions, const pfw_condition *); i++) {
        const pfw_condition *condition = PFW_ITEMS(&query->conditions, const pfw_condition *)[i];
        bits |= (uint64_t)half_meets(condition, &(half){memo, row}) << i;
    }
    return bits;
}

static void add_note(const pfw_span_consumer *consumer, const pfw_span_source *source,
                     pfw_span *span, pfw_buf *notes)
{
    uint32_t size = 0;
    span->note = notes->size;
    pfw_buf_add(notes, &size, sizeof size);
    consumer->annotate(consumer->state, source, span, notes);
    size = (uint32_t)(notes->size - span->note - sizeof size);
    if (!notes->failed)
        memcpy(notes->data + span->note, &size, sizeof size);
}

static int16_t level_at(const shape_memo *memo, uint32_t row)
{
    pfw_value value = pfw_binding_get(&memo->level, memo->measures.chunk, row);
    int64_t level = value.number;
    if ((value.kind != PFW_FIXED || value.scale) &&
        (value.kind == PFW_MISSING || !pfw_value_as_integer(value, &level)))
        return 0;
    return (int16_t)PFW_MAX(PFW_MIN(level, INT16_MAX), INT16_MIN);
}

static bool is_foreign(pfw_span_worker *worker, pfw_chunk *chunk, shape_memo *memo, uint32_t row)
{
    if (!memo->all_constant) {
        follow_ids(&worker->interner, chunk, memo, row, PID + 1);
        memo->all_constant = false;
    }
    pfw_thread_key key = {memo->ids[HOST].id, memo->ids[PID].id, 1};
    if (memcmp(&key, &memo->placed, sizeof key) != 0) {
        const pfw_entry *entry = pfw_map_find(worker->places, pfw_process_id(&key));
        memo->is_foreign = entry && PFW_VALUE(entry, pfw_process_place)->is_foreign;
        memo->placed = key;
    }
    return memo->is_foreign;
}

pfw_status pfw_extract_spans(const pfw_span_consumer *consumer, const pfw_query *query,
                             pfw_span_worker *worker, const pfw_selected_chunk *selected,
                             pfw_error *err)
{
    pfw_chunk *chunk = selected->events->chunk;
    pfw_buf *marks = &selected->buffer->marks;
    shape_memo *memos = pfw_arena_zero(&chunk->scratch, chunk->shape_count * sizeof *memos);
    pfw_keyed_span *out = (void *)pfw_buf_room(marks, selected->matched.count * sizeof *out);
    if (!memos || !out)
        return pfw_fail_memory(err);
    for (uint32_t i = 0; i < selected->matched.count; i++) {
        uint32_t row = selected->matched.rows[i];
        shape_memo *memo = &memos[chunk->shape_of[row]];
        if (!memo->bound &&
            !bind_shape(consumer, query, selected->events, pfw_row_shape(chunk, row), memo))
            return pfw_fail_memory(err);
        if (worker->places && is_foreign(worker, chunk, memo, row))
            continue;
        worker->totals.aggregates += memo->measures.is_aggregate;
        if (memo->kind == PFW_SPAN_OTHER && !consumer->wants_all)
            continue;
        pfw_sample sample;
        pfw_measure(&memo->measures, row, &sample);
        /* The query waits for pairing, in which one with no time takes no part. */
        if (!sample.has_time && is_half(memo->kind) &&
            !pfw_query_decide(query, half_meets, &(half){memo, row}))
            continue;
        worker->totals.untimed += !sample.has_time;
        if (!sample.has_time && !consumer->wants_untimed)
            continue;
        pfw_span_kind kind = sample.has_time ? memo->kind : PFW_SPAN_UNTIMED;
        sample.start = sample.has_time ? sample.start : 0;
        if (!memo->all_constant)
            follow_ids(&worker->interner, chunk, memo, row, ID_FIELDS);
        *out =
            (pfw_keyed_span){.thread = {memo->ids[HOST].id, memo->ids[PID].id, memo->ids[TID].id},
                             .span = {.start = sample.start,
                                      .end = kind == PFW_SPAN_COMPLETE ? sample.end : sample.start,
                                      .bytes = sample.size.known ? sample.size.total : -1,
                                      .name = memo->ids[NAME].id,
                                      .cat = memo->ids[CAT].id,
                                      .level = level_at(memo, row),
                                      .kind = (uint8_t)kind}};
        if (consumer->annotate)
            add_note(consumer,
                     &(pfw_span_source){selected->events, row, &sample, memo->measures.is_aggregate,
                                        &worker->interner, &memo->note_memo},
                     &out->span, &selected->buffer->text);
        if (is_half(kind)) {
            if (PFW_LENGTH(&query->conditions, const pfw_condition *) > PFW_MOST_PAIR_CONDITIONS)
                return pfw_fail(
                    err, PFW_EQUERY,
                    "a query on B and E events may have %d conditions; join some with `in`",
                    PFW_MOST_PAIR_CONDITIONS);
            out->span.end = (int64_t)conditions_met(query, memo, row);
        }
        out++;
    }
    marks->size = (size_t)((char *)out - marks->data);
    return pfw_buf_check(&worker->interner.key, err);
}

pfw_status pfw_extract_processes(pfw_span_worker *worker, const pfw_selected_chunk *selected,
                                 pfw_error *err)
{
    pfw_chunk *chunk = selected->events->chunk;
    shape_memo *memos = pfw_arena_zero(&chunk->scratch, chunk->shape_count * sizeof *memos);
    if (!memos)
        return pfw_fail_memory(err);
    pfw_thread_key last = {0};
    for (uint32_t i = 0; i < selected->matched.count; i++) {
        uint32_t row = selected->matched.rows[i];
        shape_memo *memo = &memos[chunk->shape_of[row]];
        if (memo->all_constant)
            continue;
        if (!memo->bound)
            bind_process(selected->events, pfw_row_shape(chunk, row), memo);
        follow_ids(&worker->interner, chunk, memo, row, PID + 1);
        if (i > 0 && last.host == memo->ids[HOST].id && last.pid == memo->ids[PID].id)
            continue;
        last = (pfw_thread_key){memo->ids[HOST].id, memo->ids[PID].id, (pfw_id)selected->input};
        pfw_buf_add(&selected->buffer->marks, &last, sizeof last);
    }
    return pfw_buf_check(&worker->interner.key, err);
}
