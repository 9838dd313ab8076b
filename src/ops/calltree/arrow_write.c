/* arrow_write.c - a tree as an Arrow IPC file. */
#include <inttypes.h>
#include <stdio.h>

#include "ops/calltree/arrow_columns.h"
#include "ops/calltree/saved.h"
#include "table/arrow/ipc.h"

const pfw_tree_column_type pfw_tree_columns[PFW_TREE_COLUMNS] = {
    {"pid", "L"},         {"tid", "L"},       {"node_pkid", "L"},  {"id", "L"},
    {"name", "i"},        {"category", "i"},  {"start_time", "L"}, {"duration", "L"},
    {"level", "l"},       {"parent_id", "L"}, {"is_root", "b"},    {"seq_idx", "l"},
    {"children", "u"},    {"arg_keys", "u"},  {"arg_values", "u"}, {"start_ns", "l"},
    {"duration_ns", "l"}, {"self_ns", "l"},   {"bytes", "l"},      {"host", "u"},
    {"host_file", "u"},   {"pid_json", "u"},  {"tid_json", "u"},   {"args", "u"}};

enum { BATCH_ROWS = 1 << 16, BATCH_TEXT = 64 << 20 };

typedef struct {
    pfw_buf validity, values, text;
    size_t rows;
    const void *buffers[3];
    struct ArrowArray array;
} column;

typedef struct {
    const pfw_tree *tree;
    pfw_writer *writer;
    pfw_ipc *ipc;
    struct ArrowSchema schema, fields[PFW_TREE_COLUMNS], *field_list[PFW_TREE_COLUMNS], words;
    column columns[PFW_TREE_COLUMNS], dictionaries[2];
    pfw_map indexes[2]; /* of the names and the categories */
    pfw_map seen_ids;
    pfw_buf bytes, work[2];
    bool is_first_arg, failed;
} saver;

static void add_bit(pfw_buf *bits, size_t place, bool value)
{
    if (place % 8 == 0)
        pfw_buf_char(bits, 0);
    if (!bits->failed)
        ((uint8_t *)bits->data)[place / 8] |= (uint8_t)(value << place % 8);
}

static void end_cell(column *c, const void *value, size_t size, bool exists)
{
    pfw_buf_add(&c->values, value, size);
    add_bit(&c->validity, c->rows++, exists);
}

static void add_number(column *c, uint64_t number)
{
    end_cell(c, &number, sizeof number, true);
}

/* Ends a cell whose content was appended to c->text. */
static void end_text(column *c, bool exists)
{
    if (c->rows == 0)
        pfw_buf_repeat(&c->values, 0, sizeof(int32_t));
    c->text.failed |= c->text.size > INT32_MAX;
    end_cell(c, &(int32_t){(int32_t)c->text.size}, sizeof(int32_t), exists);
}

static void add_text(column *c, pfw_text text, bool exists)
{
    if (exists)
        pfw_buf_utf8(&c->text, text);
    end_text(c, exists);
}

/* Returns the name's place in its dictionary. */
static int32_t index_of(saver *s, int which, pfw_id name)
{
    pfw_text text = pfw_tree_name(s->tree, name);
    const pfw_entry *entry = pfw_map_put(&s->indexes[which], text, 0);
    s->failed |= !entry;
    if (entry && entry->index == s->dictionaries[which].rows)
        add_text(&s->dictionaries[which], text, true);
    return entry ? (int32_t)entry->index : 0;
}

static struct ArrowArray *export_column(saver *s, column *c)
{
    s->failed |= c->validity.failed || c->values.failed || c->text.failed;
    c->buffers[0] = c->validity.data;
    c->buffers[1] = c->values.data;
    c->buffers[2] = c->text.data;
    c->array = (struct ArrowArray){
        .length = (int64_t)c->rows, .null_count = -1, .n_buffers = 3, .buffers = c->buffers};
    return &c->array;
}

static void write_batch(saver *s)
{
    struct ArrowArray *children[PFW_TREE_COLUMNS];
    struct ArrowArray batch = {.length = (int64_t)s->columns[0].rows,
                               .n_children = PFW_TREE_COLUMNS,
                               .children = children};
    for (size_t i = 0; i < PFW_TREE_COLUMNS; i++)
        children[i] = export_column(s, &s->columns[i]);
    for (int i = 0; i < 2; i++)
        children[PFW_COLUMN_NAME + i]->dictionary = export_column(s, &s->dictionaries[i]);
    if (s->failed)
        (void)pfw_fail_memory(&s->writer->failure);
    else if (s->writer->failure.code == PFW_OK)
        pfw_ipc_batch(s->ipc, &s->schema, &batch, &s->bytes, &s->writer->failure);
    pfw_write_buf(s->writer, &s->bytes);
    for (column *c = s->columns; c < s->columns + PFW_TREE_COLUMNS; c++)
        c->rows = c->validity.size = c->values.size = c->text.size = 0;
}

static void add_arg(void *state, const pfw_tree_arg *arg)
{
    saver *s = state;
    pfw_text texts[] = {{arg->key, arg->key_size}, {arg->text, arg->text_size}};
    for (int i = 0; i < 2; i++) {
        pfw_buf *out = &s->columns[PFW_COLUMN_ARG_KEYS + i].text;
        pfw_buf_add(out, &(char){PFW_ARG_SEPARATOR}, !s->is_first_arg);
        size_t start = out->size;
        pfw_buf_text(out, texts[i]);
        for (; start < out->size; start++) /* the column `args` has it unchanged */
            if (out->data[start] == PFW_ARG_SEPARATOR)
                out->data[start] = ' ';
    }
    s->is_first_arg = false;
}

static void add_links(saver *s, const pfw_lane *lane, uint32_t place)
{
    column *c = s->columns;
    const pfw_call *call = &lane->calls[place];
    add_number(&c[PFW_COLUMN_ID], lane->first_id + place);
    add_number(&c[PFW_COLUMN_LEVEL], call->depth);
    add_number(&c[PFW_COLUMN_PARENT], pfw_parent_id(lane, call));
    add_number(&c[PFW_COLUMN_PLACE], place);
    add_bit(&c[PFW_COLUMN_IS_ROOT].values, c[PFW_COLUMN_IS_ROOT].rows, call->depth == 0);
    end_cell(&c[PFW_COLUMN_IS_ROOT], "", 0, true);
    for (uint32_t child = place + 1; child < place + call->size; child += lane->calls[child].size)
        pfw_buf_printf(&c[PFW_COLUMN_CHILDREN].text, "%s%" PRIu64, child > place + 1 ? "," : "",
                       lane->first_id + child);
    end_text(&c[PFW_COLUMN_CHILDREN], true);
}

static void add_call(saver *s, const pfw_lane *lane, const pfw_call *call)
{
    column *c = s->columns;
    end_cell(&c[PFW_COLUMN_NAME], &(int32_t){index_of(s, 0, call->name)}, sizeof(int32_t), true);
    end_cell(&c[PFW_COLUMN_CATEGORY], &(int32_t){index_of(s, 1, call->cat)}, sizeof(int32_t), true);
    add_number(&c[PFW_COLUMN_START], pfw_whole_microseconds(call->start));
    add_number(&c[PFW_COLUMN_DURATION], pfw_whole_microseconds(call->duration));
    add_number(&c[PFW_COLUMN_START_NS], (uint64_t)call->start);
    add_number(&c[PFW_COLUMN_DURATION_NS], (uint64_t)call->duration);
    add_number(&c[PFW_COLUMN_SELF_NS], (uint64_t)call->self);
    end_cell(&c[PFW_COLUMN_BYTES], &call->bytes, sizeof call->bytes, call->bytes >= 0);
    s->is_first_arg = true;
    s->failed |= !pfw_visit_args(pfw_call_args(lane, call), s->work, add_arg, s);
    end_text(&c[PFW_COLUMN_ARG_KEYS], true);
    end_text(&c[PFW_COLUMN_ARG_VALUES], true);
    add_text(&c[PFW_COLUMN_ARGS], pfw_text_of(pfw_call_args(lane, call)), true);
}

static void add_lane(saver *s, const pfw_lane *lane, const pfw_stop *stop)
{
    char room[PFW_NUMBER_TEXT];
    column *c = s->columns;
    pfw_text host = pfw_value_text(lane->thread.host, room);
    uint64_t pid = pfw_id_number(lane->thread.pid), tid = pfw_id_number(lane->thread.tid);
    uint32_t node_number;
    s->failed |= !pfw_node_number(&s->seen_ids, lane, &node_number);
    for (uint32_t i = 0; i < lane->count && pfw_writer_goes_on(s->writer, stop); i++) {
        add_number(&c[PFW_COLUMN_PID], pid);
        add_number(&c[PFW_COLUMN_TID], tid);
        add_number(&c[PFW_COLUMN_NODE], node_number);
        add_text(&c[PFW_COLUMN_HOST], host, lane->host);
        add_text(&c[PFW_COLUMN_HOST_FILE], host, lane->thread.host.kind == PFW_NESTED);
        add_text(&c[PFW_COLUMN_PID_JSON], pfw_text_of(lane->pid_json), true);
        add_text(&c[PFW_COLUMN_TID_JSON], pfw_text_of(lane->tid_json), true);
        add_links(s, lane, i);
        add_call(s, lane, &lane->calls[i]);
        if (c->rows == BATCH_ROWS || c[PFW_COLUMN_ARGS].text.size > BATCH_TEXT)
            write_batch(s);
    }
}

static void begin_file(saver *s)
{
    char unmatched[2 * PFW_NUMBER_TEXT];
    const pfw_span_totals *left_out = &s->tree->figures.left_out;
    snprintf(unmatched, sizeof unmatched, "%" PRIu64 ",%" PRIu64, left_out->unmatched_begins,
             left_out->unmatched_ends);
    s->words.format = "u";
    for (size_t i = 0; i < PFW_TREE_COLUMNS; i++) {
        const pfw_tree_column_type *type = &pfw_tree_columns[i];
        s->fields[i] = (struct ArrowSchema){.format = type->format,
                                            .name = type->name,
                                            .dictionary = *type->format == 'i' ? &s->words : NULL};
        s->field_list[i] = &s->fields[i];
    }
    s->schema = (struct ArrowSchema){
        .format = "+s", .n_children = PFW_TREE_COLUMNS, .children = s->field_list};
    pfw_ipc_begin(&s->schema, PFW_IPC_ZSTD, PFW_UNMATCHED_KEY, unmatched, &s->ipc, &s->bytes,
                  &s->writer->failure);
    if (s->ipc)
        pfw_ipc_set_losses(s->ipc, s->tree->losses_text, &s->writer->failure);

    /* A file has each dictionary once, so they are complete before the first batch. */
    for (size_t i = 0; i < pfw_lane_count(s->tree); i++) {
        const pfw_lane *lane = pfw_lane_load(s->tree, i, s->writer);
        for (const pfw_call *call = lane->calls; call < lane->calls + lane->count; call++) {
            index_of(s, 0, call->name);
            index_of(s, 1, call->cat);
        }
    }
}

static void free_column(column *c)
{
    pfw_buf_free(&c->validity);
    pfw_buf_free(&c->values);
    pfw_buf_free(&c->text);
}

void pfw_write_tree_arrow(const pfw_tree *tree, pfw_writer *writer, const pfw_stop *stop)
{
    saver s = {.tree = tree, .writer = writer};
    begin_file(&s);
    for (size_t i = 0; i < pfw_lane_count(tree); i++)
        add_lane(&s, pfw_lane_load(tree, i, writer), stop);
    write_batch(&s);
    if (writer->failure.code == PFW_OK && pfw_ipc_end(s.ipc, &s.bytes, &writer->failure) == PFW_OK)
        pfw_write_buf(writer, &s.bytes);
    pfw_ipc_free(s.ipc);
    for (size_t i = 0; i < PFW_TREE_COLUMNS; i++)
        free_column(&s.columns[i]);
    for (int i = 0; i < 2; i++) {
        free_column(&s.dictionaries[i]);
        pfw_map_free(&s.indexes[i]);
        pfw_buf_free(&s.work[i]);
    }
    pfw_map_free(&s.seen_ids);
    pfw_buf_free(&s.bytes);
}
