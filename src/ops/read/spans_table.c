/* spans_table.c - a row for each span, nested as in the call tree, thread by thread. */
#include "ops/calltree/tree.h"
#include "ops/read/read.h"

typedef enum {
    ID,
    PARENT_ID,
    DEPTH,
    NAME,
    CAT,
    T,
    T_END,
    DUR,
    SELF,
    TRACK,
    RANK,
    PID,
    TID,
    BYTES,
    IS_ASYNC,
    IS_UNFINISHED,
    /* These are fields of the span's record. */
    HOSTNAME,
    IO_KIND,
    PATH,
    LAYER,
    ACTIVITY,
    RUN,
    ARGS,
    COLUMN_COUNT
} column;

enum { FIELD_COUNT = ARGS - HOSTNAME };

static const struct {
    const char *name;
    pfw_arrow_type least;
} columns[] = {
    [ID] = {"id", PFW_ARROW_INT},
    [PARENT_ID] = {"parent_id", PFW_ARROW_INT},
    [DEPTH] = {"depth", PFW_ARROW_INT},
    [NAME] = {"name", PFW_ARROW_TEXT},
    [CAT] = {"cat", PFW_ARROW_TEXT},
    [T] = {"t", PFW_ARROW_DOUBLE},
    [T_END] = {"t_end", PFW_ARROW_DOUBLE},
    [DUR] = {"dur", PFW_ARROW_DOUBLE},
    [SELF] = {"self", PFW_ARROW_DOUBLE},
    [TRACK] = {"track", PFW_ARROW_INT},
    [RANK] = {"rank", PFW_ARROW_INT},
    [PID] = {"pid", PFW_ARROW_INT},
    [TID] = {"tid", PFW_ARROW_INT},
    [BYTES] = {"bytes", PFW_ARROW_INT},
    [IS_ASYNC] = {"is_async", PFW_ARROW_BOOL},
    [IS_UNFINISHED] = {"is_unfinished", PFW_ARROW_BOOL},
    [HOSTNAME] = {"hostname", PFW_ARROW_TEXT},
    [IO_KIND] = {"io_kind", PFW_ARROW_TEXT},
    [PATH] = {"path", PFW_ARROW_TEXT},
    [LAYER] = {"layer", PFW_ARROW_TEXT},
    [ACTIVITY] = {"activity", PFW_ARROW_TEXT},
    [RUN] = {"run", PFW_ARROW_INT},
    [ARGS] = {"args", PFW_ARROW_TEXT},
};

pfw_status pfw_spans_schema(pfw_trace *trace, pfw_schema **out, pfw_error *err)
{
    pfw_text ids[] = {pfw_text_of("pid"), pfw_text_of("tid")};
    pfw_field_list fields = {.paths = ids, .numeric = (bool[]){true, true}, .count = 2};
    pfw_schema *recorded = NULL;
    pfw_status st =
        pfw_schema_infer(trace, &(pfw_column_choice){.fields = &fields}, &recorded, err);
    if (st == PFW_OK)
        st = pfw_schema_new(out, err);
    for (size_t i = 0; st == PFW_OK && i < COLUMN_COUNT; i++) {
        pfw_text name = pfw_text_of(columns[i].name);
        st = pfw_schema_add_plain(*out, name, columns[i].least, recorded, &name, 1, err);
    }
    pfw_schema_release(recorded);
    return st;
}

typedef struct {
    pfw_read *read;
    pfw_batch_plan plan;
    int places[COLUMN_COUNT]; /* in the schema; -1 if not wanted */
    pfw_dictionary dictionary;
    int64_t spans, tracks; /* handed over so far */
    pfw_buf args;
} tabulator;

/* ---- Notes ---- */

/* The note of one record; the members of its args follow. A pair has one for each half. */
typedef struct {
    pfw_id fields[FIELD_COUNT];
    uint32_t args_size;
} note_head;

typedef struct {
    pfw_binding fields[FIELD_COUNT];
    pfw_value last[FIELD_COUNT];
    note_head head; /* with the ids of those values */
    void *args;
} shape_memo;

static shape_memo *bind_fields(const tabulator *t, const pfw_span_source *source)
{
    pfw_chunk *chunk = source->events->chunk;
    const pfw_shape *shape = pfw_row_shape(chunk, source->row);
    shape_memo *memo = pfw_chunk_alloc(chunk, sizeof *memo);
    if (!memo)
        return NULL;
    *memo = (shape_memo){0};
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        pfw_text name = pfw_text_of(columns[HOSTNAME + i].name);
        memo->last[i] = PFW_NO_VALUE;
        if (t->places[HOSTNAME + i] < 0)
            memo->fields[i] = pfw_bind_constant(PFW_NO_VALUE);
        else /* an arg that is called run may be of any type */
            memo->fields[i] = HOSTNAME + i == RUN
                                  ? pfw_bind_run(source->events, shape)
                                  : pfw_events_bind_any(source->events, shape, name);
    }
    return memo;
}

static void annotate(void *state, const pfw_span_source *source, pfw_span *span, pfw_buf *note)
{
    const tabulator *t = state;
    shape_memo *memo = *source->memo ? *source->memo : (*source->memo = bind_fields(t, source));
    if (!memo)
        return;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        pfw_value value = pfw_binding_get(&memo->fields[i], source->events->chunk, source->row);
        if (pfw_value_same(value, memo->last[i]))
            continue;
        memo->last[i] = value;
        memo->head.fields[i] =
            pfw_value_exists(value)
                ? pfw_intern(source->interner, PFW_FREE_DOMAIN, value, PFW_KEY_PLAIN)
                : 0;
    }
    size_t start = note->size;
    pfw_buf_add(note, &memo->head, sizeof memo->head);
    if (t->places[ARGS] < 0 || note->failed)
        return;
    pfw_span_source own = *source;
    own.memo = &memo->args;
    pfw_annotate_args(NULL, &own, span, note);
    uint32_t size = (uint32_t)(note->size - start - sizeof(note_head));
    if (!note->failed)
        memcpy(note->data + start + offsetof(note_head, args_size), &size, sizeof size);
}

/* The opening half's fields come first. Leaves the args of both in t->args, as an object. */
static note_head read_note(tabulator *t, pfw_text note)
{
    note_head all = {0}, half;
    t->args.size = 0;
    for (size_t at = 0; at + sizeof half <= note.size; at += sizeof half + half.args_size) {
        memcpy(&half, note.data + at, sizeof half);
        for (size_t i = 0; i < FIELD_COUNT; i++)
            all.fields[i] = all.fields[i] ? all.fields[i] : half.fields[i];
        pfw_buf_add(&t->args, note.data + at + sizeof half, half.args_size);
    }
    if (t->args.size)
        t->args.data[0] = '{'; /* each member comes after a comma */
    pfw_buf_string(&t->args, t->args.size ? "}" : "{}");
    return all;
}

/* ---- Rows ---- */

static pfw_value flag(bool is_set)
{
    return (pfw_value){.kind = PFW_BOOL, .number = is_set};
}

static pfw_value seconds(const tabulator *t, int64_t time)
{
    return __builtin_sub_overflow(time, t->read->trace->job->origin, &time)
               ? PFW_NO_VALUE
               : pfw_fixed_value(time, 9);
}

static pfw_value named(tabulator *t, pfw_id id)
{
    return id ? pfw_dictionary_look_up(&t->dictionary, id) : PFW_NO_VALUE;
}

static pfw_value value_of(tabulator *t, column which, const pfw_thread *thread, uint32_t index,
                          const pfw_call *call, const note_head *note)
{
    switch (which) {
    case ID:
        return pfw_fixed_value(t->spans + index + 1, 0);
    case PARENT_ID:
        return call->parent == PFW_NO_PARENT ? PFW_NO_VALUE
                                             : pfw_fixed_value(t->spans + call->parent + 1, 0);
    case DEPTH:
        return pfw_fixed_value(call->depth, 0);
    case NAME:
        return named(t, call->name);
    case CAT:
        return named(t, call->cat);
    case T:
        return seconds(t, call->start);
    case T_END:
        return seconds(t, call->start + call->duration);
    case DUR:
        return pfw_time_value(call->duration);
    case SELF:
        return pfw_time_value(call->self);
    case TRACK:
        return pfw_fixed_value(t->tracks + 1, 0);
    case RANK:
        return thread->rank;
    case PID:
        return thread->pid;
    case TID:
        return thread->is_async ? PFW_NO_VALUE : thread->tid;
    case BYTES:
        return call->bytes < 0 ? PFW_NO_VALUE : pfw_fixed_value(call->bytes, 0);
    case IS_ASYNC:
        return flag(thread->is_async);
    case IS_UNFINISHED:
        return flag(thread->spans[index].is_unfinished);
    case ARGS:
        return pfw_text_value(PFW_STRING, pfw_buf_view(&t->args));
    default:
        return named(t, note->fields[which - HOSTNAME]);
    }
}

static pfw_status write_batch(tabulator *t, const pfw_thread *thread, const pfw_lane *lane,
                              uint32_t first, uint32_t count, pfw_error *err)
{
    pfw_cell_writer writer;
    bool fits = true, has_memory = pfw_begin_cells(&writer, t->plan.schema, count);
    for (uint32_t i = first; has_memory && fits && i < first + count; i++) {
        note_head note = {0};
        if (thread->notes.size)
            note = read_note(t, pfw_span_note(thread, &thread->spans[i]));
        for (column k = 0; fits && k < COLUMN_COUNT; k++) {
            if (t->places[k] < 0)
                continue;
            pfw_datum cell;
            pfw_datum_set(&cell, value_of(t, k, thread, i, &lane->calls[i], &note));
            fits = pfw_write_cell(&writer, (size_t)t->places[k], i - first, &cell);
        }
        has_memory = !writer.is_out_of_memory && !t->args.failed;
        pfw_pager_tick(thread->pager);
    }
    pfw_piece *piece = pfw_end_cells(&writer, has_memory && fits);
    if (has_memory && !fits)
        return pfw_fail(err, PFW_EIO, "a trace changed while it was read; read it again");
    return piece ? t->read->sink(t->read->sink_state, piece, err) : pfw_fail_memory(err);
}

static pfw_status take_thread(void *state, const pfw_thread *thread, pfw_error *err)
{
    tabulator *t = state;
    pfw_lane lane;
    pfw_status st = pfw_nest_spans(&lane, thread, err);
    for (uint64_t first = 0; st == PFW_OK && first < lane.count; first += t->plan.batch_rows)
        st = write_batch(t, thread, &lane, (uint32_t)first,
                         (uint32_t)PFW_MIN(t->plan.batch_rows, lane.count - first), err);
    t->spans += lane.count;
    t->tracks += lane.count > 0;
    pfw_lane_free(&lane);
    return st;
}

pfw_status pfw_read_spans_table(pfw_read *read, pfw_batch_plan plan, pfw_error *err)
{
    tabulator t = {.read = read, .plan = plan, .dictionary = PFW_DICTIONARY_INIT};
    pfw_span_consumer consumer = {.dictionary = &t.dictionary,
                                  .needs = PFW_NEEDS_OF_JOB,
                                  .take_thread = take_thread,
                                  .state = &t};
    for (column k = 0; k < COLUMN_COUNT; k++) {
        pfw_text name = pfw_text_of(columns[k].name);
        const pfw_entry *entry = pfw_map_find(&plan.schema->columns, name);
        t.places[k] = entry ? (int)entry->index : -1;
        if (entry && k >= HOSTNAME) {
            consumer.annotate = annotate;
            consumer.needs |= k == ARGS ? PFW_NEED_FILE_NAMES : pfw_path_needs(name);
        }
    }
    consumer.wants_bytes = t.places[BYTES] >= 0;
    consumer.wants_ranks = t.places[RANK] >= 0;
    pfw_status st = pfw_scan_spans(read->trace, read->plan, &consumer, err);
    pfw_dictionary_free(&t.dictionary);
    pfw_buf_free(&t.args);
    if (!pfw_scan_completed(st))
        return st;
    pfw_report_spans(read->trace, &consumer.totals);
    if (!t.spans)
        PFW_TRY(pfw_sink_empty(plan.schema, read->sink, read->sink_state, err));
    return st;
}
