/* extract.c - the parallel half of the scan by process: rows to spans. */
#include "event/halves.h"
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

/* What the scope of an async record is made of. An id2 is local or global. */
static const char *const scope_fields[] = {"cat", "scope", "id", "id2.global", "id2.local"};

typedef struct {
    bool bound, all_constant;
    bool is_half, is_mark, is_async;
    bool is_legacy; /* S or F */
    pfw_span_kind kind;
    id_field ids[ID_FIELDS];
    pfw_measures measures;
    pfw_binding level;
    const pfw_binding *fields; /* of the query, for a half */
    pfw_binding *scope;        /* by scope_fields, for an async one */
    void *note_memo;

    /* Of the process that was met last. */
    pfw_thread_key process;
    bool is_placed, is_foreign, needs_rank, has_rank_binding;
    id_field rank;
} shape_memo;

/* One chunk on its way to spans. */
typedef struct {
    const pfw_span_consumer *consumer;
    const pfw_query *query;
    pfw_span_worker *worker;
    const pfw_selected_chunk *selected;
    pfw_chunk *chunk;
    shape_memo *memos;
    void **note_memo;
    pfw_selection rows;
    uint64_t copy_row; /* as in pfw_context_state */
    bool ranks_vary;   /* some record in the chunk may change a process's rank */
} extractor;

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

static void bind_process(const pfw_span_worker *worker, pfw_events *events, const pfw_shape *shape,
                         shape_memo *memo)
{
    memo->bound = true;
    memo->ids[HOST].binding = pfw_bind_process_host(events, shape);
    memo->ids[PID].binding = worker->joins_tracks ? pfw_bind_real_pid(events, shape)
                                                  : pfw_bind_path(events->chunk, shape, "pid");
}

static void find_place(const extractor *x, shape_memo *memo)
{
    memo->is_placed = true;
    memo->process = (pfw_thread_key){.host = memo->ids[HOST].id, .pid = memo->ids[PID].id};
    const pfw_entry *entry = pfw_map_find(x->worker->places, pfw_process_id(&memo->process));
    const pfw_process_place *place = entry ? PFW_VALUE(entry, pfw_process_place) : NULL;
    memo->is_foreign = place && place->is_foreign;
    memo->needs_rank = x->consumer->wants_ranks || (place && place->is_in_several);
}

/* Looking for a rank may cost a pass, except in a copy, so it is done only where needed. */
static void find_rank(const extractor *x, shape_memo *memo, uint32_t row)
{
    pfw_events *events = x->selected->events;
    if (memo->is_foreign || (!memo->needs_rank && events->first_row + row < x->copy_row - 1))
        return;
    if (!memo->has_rank_binding)
        memo->rank.binding = pfw_bind_rank(events, pfw_row_shape(x->chunk, row));
    memo->has_rank_binding = true;
    pfw_value rank = pfw_binding_get(&memo->rank.binding, x->chunk, row);
    if (!pfw_value_same(rank, memo->rank.last))
        memo->rank.id = pfw_intern(&x->worker->interner, PFW_ID_DOMAIN, rank, PFW_KEY_NUMERIC);
    memo->rank.last = rank;
    memo->process.rank = memo->rank.id;
}

/* Finds a row's first `count` ids and its process. False if another rank has that. */
static inline bool locate(const extractor *x, shape_memo *memo, uint32_t row, size_t count)
{
    if (!memo->all_constant)
        follow_ids(&x->worker->interner, x->chunk, memo, row, count);
    bool has_moved = !memo->is_placed || memo->process.host != memo->ids[HOST].id ||
                     memo->process.pid != memo->ids[PID].id;
    if (has_moved)
        find_place(x, memo);
    if (has_moved || x->ranks_vary)
        find_rank(x, memo, row);
    return !memo->is_foreign;
}

static pfw_span_kind kind_of_half(pfw_half half)
{
    return half == PFW_OPENS ? PFW_SPAN_BEGIN : half == PFW_CLOSES ? PFW_SPAN_END : PFW_SPAN_OTHER;
}

static pfw_span_kind kind_of(const shape_memo *memo, const pfw_shape *shape)
{
    char phase = pfw_shape_phase(memo->measures.chunk, shape);
    bool is_complete =
        phase == 'X' || (!pfw_shape_find(shape, "ph") && pfw_shape_find(shape, "dur"));
    if (is_complete && !memo->measures.is_aggregate)
        return PFW_SPAN_COMPLETE;
    return kind_of_half(pfw_half_of_shape(memo->measures.chunk, shape));
}

static void bind_thread(const extractor *x, uint32_t row, unsigned omits, shape_memo *memo)
{
    pfw_events *events = x->selected->events;
    const pfw_shape *shape = pfw_row_shape(x->chunk, row);
    bind_process(x->worker, events, shape, memo);
    memo->ids[TID].binding = pfw_bind_path(x->chunk, shape, "tid");
    pfw_measures_bind(&memo->measures, events, shape, omits);
    memo->is_mark = pfw_row_role(events, row) == PFW_ROLE_SETTING;
    if (memo->is_mark)
        memo->measures.ts = pfw_events_bind(events, shape, pfw_text_of("ts"));
}

static pfw_status bind_shape(const extractor *x, uint32_t row, shape_memo *memo, pfw_error *err)
{
    pfw_events *events = x->selected->events;
    pfw_chunk *chunk = x->chunk;
    const pfw_shape *shape = pfw_row_shape(chunk, row);
    bind_thread(x, row, x->consumer->wants_bytes ? 0 : PFW_OMIT_BYTES, memo);
    memo->ids[NAME].binding = memo->is_mark ? pfw_events_bind(events, shape, pfw_text_of("name"))
                                            : pfw_bind_path(chunk, shape, "name");
    memo->ids[CAT].binding = pfw_bind_path(chunk, shape, "cat");
    memo->level = pfw_bind_path(chunk, shape, "args.level");
    memo->kind = kind_of(memo, shape);
    memo->is_half = memo->is_mark || memo->kind == PFW_SPAN_BEGIN || memo->kind == PFW_SPAN_END;
    if (!memo->is_half)
        return PFW_OK;
    PFW_TRY(pfw_check_pair_query(x->query, err));
    char phase = pfw_shape_phase(chunk, shape);
    memo->is_legacy = phase == 'S' || phase == 'F';
    memo->is_async = memo->is_legacy || phase == 'b' || phase == 'e';
    memo->measures.dur = pfw_bind_constant(PFW_NO_VALUE);
    memo->fields = pfw_bind_query(x->query, events, shape);
    memo->scope = pfw_chunk_alloc(chunk, PFW_COUNT(scope_fields) * sizeof *memo->scope);
    for (size_t i = 0; memo->scope && memo->is_async && i < PFW_COUNT(scope_fields); i++)
        memo->scope[i] = pfw_bind_path(chunk, shape, scope_fields[i]);
    return memo->fields && memo->scope ? PFW_OK : pfw_fail_memory(err);
}

static void add_scope(const extractor *x, const shape_memo *memo, uint32_t row, pfw_buf *notes)
{
    enum { ID = 2, GLOBAL_ID };
    pfw_value values[PFW_COUNT(scope_fields)];
    for (size_t i = 0; i < PFW_COUNT(values); i++)
        values[i] = pfw_binding_get(&memo->scope[i], x->chunk, row);
    values[ID] = pfw_value_exists(values[GLOBAL_ID]) ? values[GLOBAL_ID] : values[ID];
    values[GLOBAL_ID] = PFW_NO_VALUE;

    pfw_buf *text = &x->worker->scope;
    text->size = 0;
    pfw_buf_char(text, memo->is_legacy ? 'S' : 'b');
    for (size_t i = 0; i < PFW_COUNT(values); i++) {
        char room[PFW_NUMBER_TEXT];
        pfw_put_text(text, pfw_value_exists(values[i]) ? pfw_value_text(values[i], room)
                                                       : pfw_text_of(""));
    }
    pfw_id scope = pfw_intern(&x->worker->interner, PFW_SCOPE_DOMAIN,
                              pfw_text_value(PFW_STRING, pfw_buf_view(text)), PFW_KEY_PLAIN);
    pfw_buf_add(notes, &scope, sizeof scope);
    notes->failed |= text->failed;
}

static void add_note(const pfw_span_consumer *consumer, const pfw_span_source *source,
                     pfw_span *span, pfw_buf *notes)
{
    uint32_t size = 0;
    pfw_buf_add(notes, &size, sizeof size);
    if (consumer->annotate)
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

/* Returns whether the row makes a span, or half of one. */
static inline bool make_span(const extractor *x, shape_memo *memo, uint32_t row,
                             pfw_keyed_span *out)
{
    const pfw_span_consumer *consumer = x->consumer;
    pfw_span_worker *worker = x->worker;
    if ((consumer->only_pairs && !memo->is_half) || !locate(x, memo, row, ID_FIELDS))
        return false;
    worker->totals.aggregates += memo->measures.is_aggregate;
    if (memo->kind == PFW_SPAN_OTHER && !memo->is_mark && !consumer->wants_all)
        return false;
    pfw_sample sample;
    pfw_measure(&memo->measures, row, &sample);
    uint64_t met = memo->is_half ? pfw_conditions_met(x->query, memo->fields, x->chunk, row) : 0;
    /* The query waits for pairing, in which one with no time takes no part. */
    if (!sample.has_time && memo->is_half && !pfw_pair_matches(x->query, met, NULL, NULL))
        return false;
    worker->totals.untimed += !sample.has_time;
    if (!sample.has_time && !consumer->wants_untimed)
        return false;

    pfw_span_kind kind = !sample.has_time ? PFW_SPAN_UNTIMED
                         : memo->is_mark  ? kind_of_half(pfw_half_of_setting(x->chunk, row))
                                          : memo->kind;
    bool is_async = memo->is_async && sample.has_time;
    pfw_buf *notes = &x->selected->buffer->text;
    sample.start = sample.has_time ? sample.start : 0;
    *out = (pfw_keyed_span){.thread = memo->process,
                            .span = {.start = sample.start,
                                     .end = kind == PFW_SPAN_COMPLETE ? sample.end : sample.start,
                                     .bytes = sample.size.known ? sample.size.total : -1,
                                     .note = notes->size,
                                     .name = memo->ids[NAME].id,
                                     .cat = memo->ids[CAT].id,
                                     .order = (uint32_t)x->selected->input,
                                     .level = level_at(memo, row),
                                     .kind = (uint8_t)kind,
                                     .is_mark = memo->is_mark}};
    out->thread.tid = is_async ? PFW_ASYNC_TID : memo->ids[TID].id;
    if (consumer->annotate || is_async)
        add_note(consumer,
                 &(pfw_span_source){x->selected, x->selected->events, row, &sample,
                                    memo->measures.is_aggregate, &worker->interner,
                                    &memo->note_memo, x->note_memo},
                 &out->span, notes);
    if (is_async)
        add_scope(x, memo, row, notes);
    if (memo->is_half && sample.has_time)
        out->span.end = (int64_t)met;
    return true;
}

/* Returns room for a span for each row, or NULL if out of memory. */
static pfw_keyed_span *begin_chunk(extractor *x)
{
    pfw_events *events = x->selected->events;
    pfw_chunk *chunk = x->chunk = events->chunk;
    x->rows = pfw_span_rows(x->selected, x->query);
    events->reads_marks = true;
    pfw_context *context = x->rows.count ? pfw_events_context(events, false) : NULL;
    x->copy_row = context ? pfw_context_describe(context).copy_row : 0;
    x->ranks_vary = memchr(events->roles, PFW_ROLE_PROCESS, chunk->shape_count) ||
                    memchr(events->roles, PFW_ROLE_PROVENANCE, chunk->shape_count);
    x->memos = pfw_arena_zero(&chunk->scratch, chunk->shape_count * sizeof *x->memos);
    x->note_memo = pfw_arena_zero(&chunk->scratch, sizeof *x->note_memo);
    pfw_buf *marks = &x->selected->buffer->marks;
    return x->memos && x->note_memo
               ? (void *)pfw_buf_room(marks, x->rows.count * sizeof(pfw_keyed_span))
               : NULL;
}

static pfw_status end_chunk(const extractor *x, const pfw_keyed_span *end, pfw_error *err)
{
    pfw_buf *marks = &x->selected->buffer->marks;
    marks->size = (size_t)((const char *)end - marks->data);
    x->selected->events->reads_marks = false;
    return pfw_buf_check(&x->worker->interner.key, err);
}

pfw_status pfw_extract_spans(const pfw_span_consumer *consumer, const pfw_query *query,
                             pfw_span_worker *worker, const pfw_selected_chunk *selected,
                             pfw_error *err)
{
    extractor x = {.consumer = consumer, .query = query, .worker = worker, .selected = selected};
    pfw_keyed_span *out = begin_chunk(&x);
    if (!out)
        return pfw_fail_memory(err);
    for (uint32_t i = 0; i < x.rows.count; i++) {
        uint32_t row = x.rows.rows[i];
        shape_memo *memo = &x.memos[x.chunk->shape_of[row]];
        if (!memo->bound)
            PFW_TRY(bind_shape(&x, row, memo, err));
        out += make_span(&x, memo, row, out);
    }
    return end_chunk(&x, out, err);
}

pfw_status pfw_extract_last_times(const pfw_span_consumer *consumer, pfw_span_worker *worker,
                                  const pfw_selected_chunk *selected, pfw_error *err)
{
    extractor x = {.consumer = consumer, .worker = worker, .selected = selected};
    pfw_keyed_span *first = begin_chunk(&x), *out = first;
    if (!out)
        return pfw_fail_memory(err);
    for (uint32_t i = 0; i < x.rows.count; i++) {
        uint32_t row = x.rows.rows[i];
        shape_memo *memo = &x.memos[x.chunk->shape_of[row]];
        if (!memo->bound)
            bind_thread(&x, row, PFW_OMIT_BYTES, memo);
        pfw_sample sample;
        pfw_measure(&memo->measures, row, &sample);
        if (!sample.has_time || !locate(&x, memo, row, TID + 1))
            continue;
        pfw_thread_key key = memo->process;
        key.tid = memo->ids[TID].id;
        if (out > first && memcmp(&out[-1].thread, &key, sizeof key) == 0)
            out[-1].span.end = PFW_MAX(out[-1].span.end, sample.end);
        else
            *out++ = (pfw_keyed_span){key, {.end = sample.end, .kind = PFW_SPAN_LAST_TIME}};
    }
    return end_chunk(&x, out, err);
}

pfw_status pfw_extract_processes(pfw_span_worker *worker, const pfw_selected_chunk *selected,
                                 pfw_error *err)
{
    pfw_chunk *chunk = selected->events->chunk;
    shape_memo *memos = pfw_arena_zero(&chunk->scratch, chunk->shape_count * sizeof *memos);
    if (!memos)
        return pfw_fail_memory(err);
    pfw_thread_key last = {0};
    pfw_selection rows = pfw_span_rows(selected, NULL);
    for (uint32_t i = 0; i < rows.count; i++) {
        uint32_t row = rows.rows[i];
        shape_memo *memo = &memos[chunk->shape_of[row]];
        if (memo->all_constant)
            continue;
        if (!memo->bound)
            bind_process(worker, selected->events, pfw_row_shape(chunk, row), memo);
        follow_ids(&worker->interner, chunk, memo, row, PID + 1);
        if (i > 0 && last.host == memo->ids[HOST].id && last.pid == memo->ids[PID].id)
            continue;
        last = (pfw_thread_key){memo->ids[HOST].id, memo->ids[PID].id, (pfw_id)selected->input, 0};
        pfw_buf_add(&selected->buffer->marks, &last, sizeof last);
    }
    return pfw_buf_check(&worker->interner.key, err);
}
