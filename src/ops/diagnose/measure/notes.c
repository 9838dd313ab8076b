#include "ops/diagnose/measure/notes.h"

#include "base/hash.h"
#include "event/activity.h"
#include "event/words.h"

/* One of the settings' queries, for one shape. An empty one selects nothing. */
typedef struct {
    const pfw_query *query;
    pfw_binding *fields;
    pfw_chunk *chunk;
    uint32_t row;
    bool is_constant, holds;
} span_test;

typedef struct {
    bool call_is_bound, tests_are_bound;
    bool is_classified, fails_if_negative, is_collective;
    pfw_meaning meaning;
    uint8_t call_tag;
    pfw_id cat, name;
    pfw_call_action operation; /* of that category and name */
    pfw_binding cat_field, name_field, ret, offset, whence, file;
    span_test compute, waits, steps, phase;
} shape_memo;

/* Calls on one file mostly follow one another, whatever their shapes. */
typedef struct {
    pfw_value last_file;
    pfw_id file_id;
} chunk_memo;

static bool condition_holds(const pfw_condition *condition, const void *state)
{
    const span_test *test = state;
    return pfw_condition_holds(
        condition, pfw_binding_get(&test->fields[condition->field], test->chunk, test->row));
}

static span_test bind_test(const pfw_query *query, pfw_events *events, const pfw_shape *shape)
{
    span_test test = {.query = query, .chunk = events->chunk, .is_constant = true};
    if (pfw_query_is_empty(query) ||
        !(test.fields = pfw_chunk_alloc(test.chunk, query->fields.count * sizeof *test.fields)))
        return test;
    for (size_t i = 0; i < query->fields.count; i++) {
        test.fields[i] = pfw_events_bind_any(events, shape, query->fields.entries[i]->key);
        test.is_constant &= test.fields[i].type == PFW_BOUND_CONSTANT;
    }
    test.holds = test.is_constant && pfw_query_decide(query, condition_holds, &test);
    return test;
}

static bool passes(span_test *test, uint32_t row)
{
    test->row = row;
    return test->is_constant ? test->holds : pfw_query_decide(test->query, condition_holds, test);
}

static shape_memo *bind_shape(pfw_chunk *chunk, const pfw_shape *shape)
{
    shape_memo *memo = pfw_chunk_alloc(chunk, sizeof *memo);
    if (!memo)
        return NULL;
    *memo = (shape_memo){.cat_field = pfw_bind_path(chunk, shape, "cat"),
                         .name_field = pfw_bind_path(chunk, shape, "name")};
    return memo;
}

static void bind_call(shape_memo *memo, pfw_events *events, const pfw_shape *shape)
{
    pfw_chunk *chunk = events->chunk;
    memo->call_is_bound = true;
    memo->ret = pfw_bind_path(chunk, shape, "args.ret");
    memo->offset = pfw_bind_path(chunk, shape, "args.offset");
    memo->whence = pfw_bind_path(chunk, shape, "args.whence");
    memo->file = pfw_bind_file_path(events, shape);
}

static pfw_step_sign step_sign_of(pfw_text cat, pfw_text name)
{
    pfw_words words;
    pfw_split_words(name, &words);
    if (pfw_layer_of(cat, name) != PFW_IN_APPLICATION ||
        pfw_text_among(cat, "cpu_op python_function") ||
        pfw_words_have(&words, "epoch optimizer optim scheduler"))
        return PFW_NO_STEP;
    if (pfw_text_ends(name, ".iter"))
        return PFW_LOOP_STEP;
    return pfw_words_have(&words, "step timestep iteration") ? PFW_NAMED_STEP : PFW_MAY_BE_STEP;
}

/* What the name alone says. Compute and waits for input are left to the settings' queries. */
static pfw_meaning meaning_of(pfw_text cat, pfw_text name)
{
    pfw_activity activity = pfw_activity_of(cat, name);
    pfw_meaning meaning = {.part = PFW_SPENT_UNTRACED,
                           .step = step_sign_of(cat, name),
                           .is_on_device = pfw_runs_on_device(cat, name)};
    meaning.is_loop_body = pfw_text_ends(name, ".block") || pfw_text_ends(name, ".yield");
    if (activity == PFW_ACTIVITY_COMMUNICATION)
        meaning.part = PFW_SPENT_RANK_WAIT;
    else if (activity == PFW_ACTIVITY_CHILD_WAIT)
        meaning.part = PFW_SPENT_CHILD_WAIT;
    else if (activity == PFW_ACTIVITY_IO)
        meaning.part = PFW_SPENT_IO;
    else if (meaning.is_on_device && activity == PFW_ACTIVITY_NONE)
        meaning.part = PFW_SPENT_COPIES;
    if (pfw_text_is(cat, "gpu_user_annotation")) /* it only repeats the host's, on a stream */
        meaning.part = PFW_SPENT_UNTRACED;
    while (name.size > 1 && pfw_is_digit(name.data[name.size - 1]))
        name.size--;
    meaning.hash = (uint32_t)pfw_hash(name, 0);
    return meaning;
}

static void classify(shape_memo *memo, const pfw_span_source *source, const pfw_span *span)
{
    pfw_chunk *chunk = source->events->chunk;
    char cat_room[PFW_NUMBER_TEXT], name_room[PFW_NUMBER_TEXT];
    pfw_text cat = pfw_value_text(pfw_binding_get(&memo->cat_field, chunk, source->row), cat_room),
             name =
                 pfw_value_text(pfw_binding_get(&memo->name_field, chunk, source->row), name_room);
    memo->is_classified = true;
    memo->cat = span->cat;
    memo->name = span->name;
    memo->operation = pfw_call_action_of(cat, name);
    pfw_layer_kind layer = pfw_layer_of(cat, name);
    memo->is_collective = layer > PFW_IN_STDIO && pfw_is_collective(cat, name);
    if (memo->operation == PFW_DOES_NO_IO) {
        memo->meaning = meaning_of(cat, name);
        return;
    }
    memo->call_tag = layer == PFW_IN_POSIX   ? 0
                     : layer == PFW_IN_STDIO ? PFW_TAG_STDIO
                                             : PFW_TAG_LIBRARY;
    memo->call_tag |=
        layer == PFW_IN_MPIIO || pfw_text_among(name, "dup dup2 dup3") ? PFW_TAG_SPECIAL : 0;
    memo->fails_if_negative = pfw_fails_if_negative(name);
    if (!memo->call_is_bound)
        bind_call(memo, source->events, pfw_row_shape(chunk, source->row));
}

static inline int64_t integer_or(const pfw_binding *binding, const pfw_span_source *source,
                                 int64_t fallback)
{
    pfw_value value = pfw_binding_get(binding, source->events->chunk, source->row);
    int64_t number = value.number;
    if (value.kind == PFW_FIXED && value.scale == 0)
        return number;
    return value.kind != PFW_MISSING && pfw_value_as_integer(value, &number) ? number : fallback;
}

static int64_t offset_of(const shape_memo *memo, const pfw_span_source *source)
{
    if (memo->call_tag & PFW_TAG_LIBRARY) /* MPI-IO's offsets count items of a view */
        return -1;
    if (memo->operation <= PFW_DOES_WRITE)
        return integer_or(&memo->offset, source, -1);
    if (memo->operation == PFW_DOES_OPEN || memo->operation == PFW_DOES_REWIND)
        return 0;
    if (memo->operation != PFW_DOES_SEEK && memo->operation != PFW_DOES_STREAM_SEEK)
        return -1;
    if (integer_or(&memo->whence, source, -1) == 0) /* SEEK_SET */
        return integer_or(&memo->offset, source, -1);
    return memo->operation == PFW_DOES_SEEK ? integer_or(&memo->ret, source, -1) : -1;
}

static void describe_call(shape_memo *memo, const pfw_span_source *source, pfw_span *span,
                          pfw_note *note)
{
    pfw_value file = pfw_binding_get(&memo->file, source->events->chunk, source->row);
    chunk_memo *shared = *source->chunk_memo;
    if (!pfw_value_same(file, shared->last_file))
        *shared =
            (chunk_memo){file, pfw_intern(source->interner, PFW_FREE_DOMAIN, file, PFW_KEY_HASH)};
    note->text = shared->file_id;
    note->offset = offset_of(memo, source);
    bool has_failed = memo->fails_if_negative && integer_or(&memo->ret, source, 0) < 0;
    span->tag |= memo->call_tag | (has_failed ? PFW_TAG_FAILED : 0);
    if (memo->operation == PFW_DOES_OPEN && pfw_binding_is_missing(&memo->ret))
        span->tag |= PFW_TAG_SPECIAL;
    int64_t whence = memo->operation == PFW_DOES_SEEK ? integer_or(&memo->whence, source, -1) : 0;
    if (whence == 1 && integer_or(&memo->offset, source, -1) == 0) /* SEEK_CUR */
        span->tag |= PFW_TAG_SPECIAL;
    else if (whence) /* it says where the position is now, but not where it was */
        span->tag += PFW_DOES_REWIND - PFW_DOES_SEEK;
}

static void describe_other(const pfw_settings *settings, shape_memo *memo,
                           const pfw_span_source *source, pfw_span *span, pfw_note *note)
{
    const pfw_shape *shape = pfw_row_shape(source->events->chunk, source->row);
    if (!memo->tests_are_bound) {
        memo->tests_are_bound = true;
        memo->compute = bind_test(&settings->compute, source->events, shape);
        memo->waits = bind_test(&settings->waits, source->events, shape);
        memo->steps = bind_test(&settings->steps, source->events, shape);
        memo->phase = bind_test(&settings->phases, source->events, shape);
    }
    pfw_role role = pfw_row_role(source->events, source->row);
    bool computes = passes(&memo->compute, source->row),
         is_phase = passes(&memo->phase, source->row);
    span->tag |= (computes ? PFW_TAG_COMPUTE : 0) | (is_phase ? PFW_TAG_PHASE : 0) |
                 (role == PFW_ROLE_START ? PFW_TAG_START : 0) |
                 (role == PFW_ROLE_END ? PFW_TAG_END : 0);
    pfw_meaning *meaning = &note->meaning;
    *meaning = memo->meaning;
    meaning->is_loop_body &= !is_phase;
    if (computes || (meaning->is_loop_body && !settings->has_own_compute))
        meaning->part = PFW_SPENT_COMPUTE;
    if (!(computes && settings->has_own_compute) && passes(&memo->waits, source->row))
        meaning->part = PFW_SPENT_INPUT_WAIT;
    if (settings->steps_text.data)
        meaning->step = passes(&memo->steps, source->row) ? PFW_CHOSEN_STEP : PFW_NO_STEP;
    else if (is_phase)
        meaning->step = PFW_NO_STEP;
    else if (meaning->step == PFW_MAY_BE_STEP && computes)
        meaning->step = PFW_COMPUTE_STEP;
}

void pfw_write_note(const pfw_settings *settings, const pfw_span_source *source, pfw_span *span,
                    pfw_buf *out)
{
    pfw_chunk *chunk = source->events->chunk;
    if (!*source->memo)
        *source->memo = bind_shape(chunk, pfw_row_shape(chunk, source->row));
    if (!*source->chunk_memo)
        *source->chunk_memo = pfw_arena_zero(&chunk->scratch, sizeof(chunk_memo));
    shape_memo *memo = *source->memo;
    if (!memo || !*source->chunk_memo) {
        out->failed = true;
        return;
    }
    if (!memo->is_classified || span->name != memo->name || span->cat != memo->cat)
        classify(memo, source, span);
    const pfw_sample *sample = source->sample;
    pfw_note note = {.offset = -1,
                     .is_collective = memo->is_collective,
                     .count = sample->calls,
                     .time = sample->time.known ? sample->time.total : 0,
                     .extent = sample->has_time ? sample->end - sample->start : 0};
    span->tag = (uint8_t)memo->operation;
    if (memo->operation == PFW_DOES_NO_IO)
        describe_other(settings, memo, source, span, &note);
    else
        describe_call(memo, source, span, &note);
    if (source->is_aggregate)
        pfw_buf_add(out, &note, sizeof note);
    else
        pfw_buf_add(out, &note, PFW_SHORT_NOTE);
}
