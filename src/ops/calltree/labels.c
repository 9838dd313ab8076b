#include "ops/calltree/labels.h"

#include "event/names.h"
#include "event/times.h"

typedef struct {
    uint64_t input, row;
    pfw_text text;
} label;

typedef struct {
    pfw_map *labels;
    pthread_mutex_t lock;
} collector;

static void make_key(pfw_buf *key, pfw_label_kind kind, const pfw_thread *thread)
{
    pfw_value parts[] = {thread->host, thread->pid,
                         kind == PFW_LABEL_THREAD ? thread->tid : PFW_NO_VALUE};
    key->size = 0;
    pfw_buf_char(key, (char)kind);
    for (size_t i = 0; i < PFW_COUNT(parts); i++) {
        char room[PFW_NUMBER_TEXT];
        pfw_put_text(key,
                     pfw_value_text(pfw_value_exists(parts[i]) ? parts[i] : PFW_NO_VALUE, room));
    }
}

pfw_value pfw_find_label(const pfw_map *labels, pfw_label_kind kind, const pfw_thread *thread,
                         pfw_buf *key)
{
    make_key(key, kind, thread);
    const pfw_entry *entry = pfw_map_find(labels, pfw_buf_view(key));
    return entry ? pfw_text_value(PFW_STRING, PFW_VALUE(entry, label)->text) : PFW_NO_VALUE;
}

/* False if out of memory. */
static bool add_label(pfw_map *labels, pfw_text key, label found)
{
    pfw_entry *entry = pfw_map_put(labels, key, sizeof(label));
    if (!entry)
        return false;
    label *known = PFW_VALUE(entry, label);
    if (known->input > found.input || (known->input == found.input && known->row > found.row))
        return true;
    found.text = pfw_text_equal(known->text, found.text)
                     ? known->text
                     : pfw_arena_copy(&labels->arena, found.text);
    *known = found;
    return found.text.data;
}

/* The fields of a shape, and the last row that gave labels. */
typedef struct {
    bool is_bound;
    pfw_binding host, pid, tid, texts[PFW_LABEL_THREAD + 1];
    pfw_thread thread;
    pfw_value values[PFW_LABEL_THREAD + 1];
} shape_memo;

static void bind_shape(pfw_events *events, uint32_t row, shape_memo *memo)
{
    pfw_chunk *chunk = events->chunk;
    const pfw_shape *shape = pfw_row_shape(chunk, row);
    memo->is_bound = true;
    memo->host = pfw_bind_process_host(events, shape);
    memo->pid = pfw_bind_path(chunk, shape, "pid");
    if (pfw_role_is_event(pfw_row_role(events, row))) {
        memo->texts[PFW_LABEL_RANK] = pfw_bind_rank_in_file(events, shape);
        memo->texts[PFW_LABEL_PROGRAM] = pfw_bind_program(events, shape);
        memo->texts[PFW_LABEL_BASE] = pfw_bind_base_time(events, shape);
        return;
    }
    const pfw_member *name = pfw_shape_find(shape, "name");
    memo->tid = pfw_bind_path(chunk, shape, "tid");
    if (pfw_member_says(&shape->record, name, "process_name"))
        memo->texts[PFW_LABEL_PROCESS] = pfw_bind_given_name(chunk, shape);
    else if (pfw_member_says(&shape->record, name, "thread_name"))
        memo->texts[PFW_LABEL_THREAD] = pfw_bind_given_name(chunk, shape);
}

/* False if out of memory. */
static bool add_row(collector *c, const pfw_selected_chunk *selected, uint32_t row,
                    shape_memo *memo, pfw_buf *key)
{
    pfw_chunk *chunk = selected->events->chunk;
    pfw_thread thread = {.host = pfw_binding_get(&memo->host, chunk, row),
                         .pid = pfw_binding_get(&memo->pid, chunk, row),
                         .tid = pfw_binding_get(&memo->tid, chunk, row)};
    bool is_same = pfw_role_is_event(pfw_row_role(selected->events, row)) &&
                   pfw_value_same(thread.host, memo->thread.host) &&
                   pfw_value_same(thread.pid, memo->thread.pid);
    memo->thread = thread;
    bool ok = true;
    for (pfw_label_kind kind = 0; ok && kind <= PFW_LABEL_THREAD; kind++) {
        char room[PFW_NUMBER_TEXT];
        pfw_value value = pfw_binding_get(&memo->texts[kind], chunk, row);
        bool is_repeat = is_same && pfw_value_same(value, memo->values[kind]);
        memo->values[kind] = value;
        if (is_repeat || !pfw_value_exists(value))
            continue;
        label found = {selected->input, selected->events->first_row + row,
                       pfw_value_text(value, room)};
        make_key(key, kind, &thread);
        pthread_mutex_lock(&c->lock);
        ok = !key->failed && (!found.text.size || add_label(c->labels, pfw_buf_view(key), found));
        pthread_mutex_unlock(&c->lock);
    }
    return ok;
}

static pfw_status add_chunk(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    pfw_events *events = selected->events;
    pfw_chunk *chunk = events->chunk;
    shape_memo *memos = pfw_arena_zero(&chunk->scratch, chunk->shape_count * sizeof *memos);
    pfw_buf key = {0};
    bool ok = memos;
    /* Backwards, so that the row which stands for a run of them is its last. */
    for (uint32_t row = selected->end_row; ok && row-- > selected->first_row;) {
        pfw_role role = pfw_row_role(events, row);
        if (!pfw_role_is_event(role) && role != PFW_ROLE_METADATA)
            continue;
        shape_memo *memo = &memos[chunk->shape_of[row]];
        if (!memo->is_bound)
            bind_shape(events, row, memo);
        ok = add_row(state, selected, row, memo, &key);
    }
    pfw_buf_free(&key);
    return ok ? PFW_OK : pfw_fail_memory(err);
}

static void put_labels(void *state, pfw_buf *out)
{
    const pfw_map *labels = state;
    pfw_put_varint(out, labels->count);
    for (size_t i = 0; i < labels->count; i++) {
        const label *known = PFW_VALUE(labels->entries[i], label);
        pfw_put_text(out, labels->entries[i]->key);
        pfw_put_varint(out, known->input);
        pfw_put_varint(out, known->row);
        pfw_put_text(out, known->text);
    }
}

static bool take_labels(void *labels, pfw_cursor *in)
{
    for (size_t left = pfw_get_count(in); left; left--) {
        pfw_text key = pfw_get_text(in);
        label found = {.input = pfw_get_varint(in)};
        found.row = pfw_get_varint(in);
        found.text = pfw_get_text(in);
        if (!in->bad && found.text.size && !add_label(labels, key, found))
            return false;
    }
    return true;
}

pfw_status pfw_read_labels(pfw_trace *trace, pfw_map *labels, pfw_error *err)
{
    collector c = {labels, PTHREAD_MUTEX_INITIALIZER};
    pfw_consumer consumer = {.needs = PFW_NEED_FACTS | PFW_NEED_TIMES,
                             .metadata = PFW_METADATA_KEPT,
                             .quiet = true,
                             .keep_input = true,
                             .add = add_chunk,
                             .state = &c};
    pfw_status st = pfw_scan(trace, &consumer, NULL, err);
    pthread_mutex_destroy(&c.lock);
    return st == PFW_OK ? pfw_team_reduce(trace, put_labels, take_labels, labels, err) : st;
}
