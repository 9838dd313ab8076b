/* binary_write.c - a .calltree. Its strings come first, so a first pass only collects them. */
#include "base/bytes.h"
#include "base/hash.h"
#include "ops/calltree/saved.h"

typedef struct {
    const pfw_tree *tree;
    pfw_writer *writer;
    const pfw_stop *stop;
    bool collecting;
    pfw_map strings, seen_ids;
    pfw_buf out, trailer, exact, text, work[2];
    uint32_t arg_count;
    XXH3_state_t hasher;
} saver;

static void put32(saver *s, uint32_t number)
{
    pfw_buf_add(&s->out, &number, sizeof number);
}

static void put64(saver *s, uint64_t number)
{
    pfw_buf_add(&s->out, &number, sizeof number);
}

static void put_string(saver *s, pfw_text text)
{
    const pfw_entry *entry = pfw_map_put(&s->strings, text, 0);
    s->out.failed |= !entry || entry->index >= UINT32_MAX;
    put32(s, entry ? (uint32_t)entry->index : 0);
}

static void flush(saver *s)
{
    if (s->collecting && !s->out.failed)
        s->out.size = 0;
    XXH3_64bits_update(&s->hasher, s->out.data, s->out.size);
    pfw_write_buf(s->writer, &s->out);
}

static void put_arg(void *state, const pfw_tree_arg *arg)
{
    saver *s = state;
    pfw_text text = {arg->text, arg->text_size};
    pfw_arg_type type = arg->type == PFW_ARG_JSON ? PFW_ARG_STRING : arg->type;
    put_string(s, (pfw_text){arg->key, arg->key_size});
    pfw_buf_char(&s->out, (char)type);
    if (type == PFW_ARG_STRING)
        put_string(s, text);
    else if (type == PFW_ARG_BOOL)
        pfw_buf_char(&s->out, (char)arg->as_uint);
    else if (type == PFW_ARG_DOUBLE)
        pfw_buf_add(&s->out, &arg->as_double, sizeof arg->as_double);
    else
        put64(s, (uint64_t)arg->as_int);
    if (arg->type == PFW_ARG_JSON || arg->type == PFW_ARG_DOUBLE) {
        pfw_put_varint(&s->exact, s->arg_count + (uint64_t)1);
        pfw_put_text(&s->exact, text);
    }
    s->arg_count++;
}

static void put_node(saver *s, const pfw_lane *lane, uint32_t place)
{
    const pfw_call *call = &lane->calls[place];
    uint64_t start = pfw_whole_microseconds(call->start);
    put64(s, lane->first_id + place);
    put_string(s, pfw_tree_name(s->tree, call->name));
    put_string(s, pfw_tree_name(s->tree, call->cat));
    put64(s, start);
    put64(s, pfw_whole_microseconds(call->duration));
    put32(s, call->depth);
    put64(s, pfw_parent_id(lane, call));
    put32(s, call->children);
    for (uint32_t child = place + 1; child < place + call->size; child += lane->calls[child].size)
        put64(s, lane->first_id + child);

    size_t count_at = s->out.size;
    put32(s, s->arg_count = 0);
    s->exact.size = 0;
    s->out.failed |=
        !pfw_visit_args(pfw_call_args(lane, call), s->work, put_arg, s) || s->exact.failed;
    if (!s->out.failed)
        memcpy(s->out.data + count_at, &s->arg_count, sizeof s->arg_count);
    if (!s->collecting)
        return;
    pfw_put_varint(&s->trailer, pfw_zigzag((uint64_t)call->start - start * 1000));
    pfw_put_varint(&s->trailer, (uint64_t)call->duration % 1000);
    pfw_put_varint(&s->trailer, (uint64_t)call->bytes + 1);
    pfw_put_text(&s->trailer, pfw_buf_view(&s->exact));
}

static void put_lane(saver *s, const pfw_lane *lane)
{
    uint32_t node_number = 0;
    s->out.failed |= !s->collecting && !pfw_node_number(&s->seen_ids, lane, &node_number);
    put32(s, (uint32_t)pfw_id_number(lane->thread.pid));
    put32(s, (uint32_t)pfw_id_number(lane->thread.tid));
    put32(s, node_number);
    put32(s, lane->count);
    if (s->collecting) {
        s->text.size = 0;
        pfw_put_saved_host(lane->thread.host, &s->text);
        s->trailer.failed |= s->text.failed;
        pfw_put_text(&s->trailer, pfw_buf_view(&s->text));
        pfw_put_text(&s->trailer, pfw_text_of(lane->pid_json));
        pfw_put_text(&s->trailer, pfw_text_of(lane->tid_json));
    }
    for (uint32_t i = 0; i < lane->count && pfw_writer_goes_on(s->writer, s->stop); i++) {
        put_node(s, lane, i);
        flush(s);
    }
    put32(s, lane->roots);
    for (uint32_t i = 0; i < lane->count; i += lane->calls[i].size)
        put64(s, lane->first_id + i);
    put32(s, lane->count);
    for (uint32_t i = 0; i < lane->count; i++)
        put64(s, lane->first_id + i);
    flush(s);
}

static void put_lanes(saver *s)
{
    put32(s, (uint32_t)pfw_lane_count(s->tree));
    for (size_t i = 0; i < pfw_lane_count(s->tree); i++)
        put_lane(s, pfw_lane_load(s->tree, i, s->writer));
    flush(s);
}

static void put_strings(saver *s)
{
    put32(s, (uint32_t)s->strings.count);
    for (size_t i = 0; i < s->strings.count; i++) {
        put32(s, (uint32_t)s->strings.entries[i]->key.size);
        pfw_buf_text(&s->out, s->strings.entries[i]->key);
        flush(s);
    }
}

static void put_trailer(saver *s)
{
    s->out.failed |= s->trailer.failed;
    pfw_buf_text(&s->out, pfw_buf_view(&s->trailer));
    put64(s, s->trailer.size);
    flush(s);
    put64(s, XXH3_64bits_digest(&s->hasher));
    pfw_buf_string(&s->out, PFW_TRAILER_MAGIC);
    flush(s);
}

void pfw_write_tree_binary(const pfw_tree *tree, pfw_writer *writer, const pfw_stop *stop)
{
    const pfw_span_totals *left_out = &tree->figures.left_out;
    bool has_trailer =
        pfw_lane_count(tree) || left_out->unmatched_begins || left_out->unmatched_ends;
    saver s = {.tree = tree, .writer = writer, .stop = stop, .collecting = true};
    XXH3_64bits_reset(&s.hasher);
    pfw_put_varint(&s.trailer, PFW_TRAILER_VERSION);
    pfw_put_varint(&s.trailer, left_out->unmatched_begins);
    pfw_put_varint(&s.trailer, left_out->unmatched_ends);
    put_lanes(&s);
    s.out.failed |= has_trailer && !pfw_map_put(&s.strings, pfw_text_of(PFW_TRAILER_MARK), 0);
    char losses[sizeof PFW_LOSSES_MARK + PFW_LOSSES_TEXT] = PFW_LOSSES_MARK;
    s.out.failed |= *pfw_losses_write(&tree->losses, losses + strlen(PFW_LOSSES_MARK)) &&
                    !pfw_map_put(&s.strings, pfw_text_of(losses), 0);

    s.collecting = false;
    pfw_buf_string(&s.out, PFW_CALLTREE_MAGIC);
    put32(&s, PFW_CALLTREE_VERSION);
    put32(&s, 0);
    put_strings(&s);
    put_lanes(&s);
    if (has_trailer)
        put_trailer(&s);
    pfw_map_free(&s.strings);
    pfw_map_free(&s.seen_ids);
    pfw_buf *buffers[] = {&s.out, &s.trailer, &s.exact, &s.text, &s.work[0], &s.work[1]};
    for (size_t i = 0; i < PFW_COUNT(buffers); i++)
        pfw_buf_free(buffers[i]);
}
