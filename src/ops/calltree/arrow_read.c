/* arrow_read.c - loads a tree from an Arrow file: pfwkit's, or one with only the common columns. */
#include <inttypes.h>
#include <stdlib.h>

#include "ops/calltree/arrow_columns.h"
#include "ops/calltree/saved.h"
#include "table/arrow/ipc.h"
#include "table/arrow/ipc_read.h"
#include "json/writer.h"

typedef struct {
    pfw_tree_loader *loader;
    pfw_ipc_reader file;
    const pfw_ipc_column *columns[PFW_TREE_COLUMNS];
    bool is_whole; /* it has pfwkit's columns too */
    size_t row;
    bool in_lane;
    uint64_t lane[3];
    pfw_buf links; /* of uint64_t: a child and its parent */
    pfw_buf host;
    pfw_map lanes;
} reader;

static uint64_t number(const reader *r, pfw_tree_column column)
{
    return pfw_ipc_number(r->columns[column], r->row);
}

static pfw_text text(const reader *r, pfw_tree_column column)
{
    return pfw_ipc_text(r->columns[column], r->row);
}

static bool exists(const reader *r, pfw_tree_column column)
{
    return pfw_ipc_exists(r->columns[column], r->row);
}

static pfw_status end_lane(reader *r)
{
    return r->in_lane ? pfw_load_lane(r->loader, &r->links) : PFW_OK;
}

static pfw_status follow_lane(reader *r)
{
    uint64_t lane[] = {number(r, PFW_COLUMN_NODE), number(r, PFW_COLUMN_PID),
                       number(r, PFW_COLUMN_TID)};
    if (r->in_lane && memcmp(lane, r->lane, sizeof lane) == 0)
        return PFW_OK;
    size_t before = r->lanes.count;
    if (!pfw_map_put(&r->lanes, (pfw_text){(const char *)lane, sizeof lane}, 0))
        return pfw_fail_memory(r->loader->err);
    if (r->lanes.count == before)
        return pfw_fail_damaged(r->loader,
                                "the rows of pid %" PRIu64 ", tid %" PRIu64 " are not together",
                                lane[1], lane[2]);
    PFW_TRY(end_lane(r));
    r->in_lane = true;
    memcpy(r->lane, lane, sizeof lane);
    if (!r->is_whole)
        return pfw_load_numbered_thread(r->loader, lane[0], lane[1], lane[2]);
    r->host.size = 0;
    for (pfw_tree_column c = PFW_COLUMN_HOST; c <= PFW_COLUMN_HOST_FILE && !r->host.size; c++)
        if (exists(r, c))
            pfw_put_saved_host(
                pfw_text_value(c == PFW_COLUMN_HOST ? PFW_STRING : PFW_NESTED, text(r, c)),
                &r->host);
    PFW_TRY(pfw_buf_check(&r->host, r->loader->err));
    return pfw_load_thread(r->loader, pfw_buf_view(&r->host), text(r, PFW_COLUMN_PID_JSON),
                           text(r, PFW_COLUMN_TID_JSON));
}

/* Takes the text before the next separator. */
static pfw_text next_item(pfw_text *list, char separator)
{
    const char *end = memchr(list->data, separator, list->size);
    pfw_text item = {list->data, end ? (size_t)(end - list->data) : list->size};
    size_t taken = item.size + (end != NULL);
    *list = (pfw_text){list->data + taken, list->size - taken};
    return item;
}

/* Those columns have lost the types, so every value is a string. */
static void put_common_args(const reader *r, pfw_buf *out)
{
    bool has_id = false;
    pfw_buf_char(out, '{');
    for (pfw_text keys = text(r, PFW_COLUMN_ARG_KEYS), values = text(r, PFW_COLUMN_ARG_VALUES);
         keys.size;) {
        pfw_text key = next_item(&keys, PFW_ARG_SEPARATOR);
        has_id |= pfw_text_is(key, "id");
        pfw_json_text_key(out, key);
        pfw_json_string(out, next_item(&values, PFW_ARG_SEPARATOR));
    }
    if (!has_id)
        pfw_json_put_count(out, "id", number(r, PFW_COLUMN_ID));
    pfw_buf_char(out, '}');
}

static pfw_status list_children(reader *r, uint64_t id)
{
    for (pfw_text list = text(r, PFW_COLUMN_CHILDREN); list.size;) {
        uint64_t child;
        if (!pfw_parse_unsigned(next_item(&list, ','), &child))
            return pfw_fail_damaged(r->loader,
                                    "the children of node %" PRIu64 " are no list of ids", id);
        pfw_buf_add(&r->links, (uint64_t[]){child, id}, 2 * sizeof id);
    }
    return PFW_OK;
}

static pfw_status read_row(reader *r)
{
    pfw_tree_loader *loader = r->loader;
    PFW_TRY(follow_lane(r));
    pfw_loose_node node = {.id = number(r, PFW_COLUMN_ID),
                           .parent_id = number(r, PFW_COLUMN_PARENT),
                           .call = {.name = pfw_load_name(loader, text(r, PFW_COLUMN_NAME)),
                                    .cat = pfw_load_name(loader, text(r, PFW_COLUMN_CATEGORY)),
                                    .bytes = -1,
                                    .args = loader->args.size}};
    pfw_call *call = &node.call;
    if (r->is_whole) {
        call->start = (int64_t)number(r, PFW_COLUMN_START_NS);
        call->duration = (int64_t)number(r, PFW_COLUMN_DURATION_NS);
        call->bytes = exists(r, PFW_COLUMN_BYTES) ? (int64_t)number(r, PFW_COLUMN_BYTES) : -1;
        pfw_buf_text(&loader->args, text(r, PFW_COLUMN_ARGS));
    } else {
        if (__builtin_mul_overflow(number(r, PFW_COLUMN_START), 1000, &call->start) ||
            __builtin_mul_overflow(number(r, PFW_COLUMN_DURATION), 1000, &call->duration))
            call->duration = -1;
        put_common_args(r, &loader->args);
    }
    PFW_TRY(list_children(r, node.id));
    return pfw_load_node(loader, &node);
}

static pfw_status find_columns(reader *r)
{
    r->is_whole = true;
    for (size_t i = 0; i < PFW_TREE_COLUMNS; i++) {
        const pfw_tree_column_type *type = &pfw_tree_columns[i];
        const pfw_ipc_column *column = r->columns[i] = pfw_ipc_find(&r->file, type->name);
        bool wants_text = *type->format == 'u' || *type->format == 'i';
        bool fits =
            column && (wants_text ? column->kind == PFW_IPC_TEXT : column->kind <= PFW_IPC_BOOL);
        if (!fits && i < PFW_COMMON_COLUMNS)
            return pfw_fail(r->loader->err, PFW_EFORMAT,
                            "%s is an Arrow file but no call tree: it lacks a column \"%s\" of %s",
                            r->loader->path, type->name, wants_text ? "text" : "integers");
        r->is_whole &= fits;
    }
    return PFW_OK;
}

static pfw_status read_file(reader *r, pfw_text file)
{
    pfw_tree_loader *loader = r->loader;
    PFW_TRY(pfw_ipc_open(&r->file, loader->path, file, loader->err));
    PFW_TRY(find_columns(r));
    loader->tree->losses = pfw_losses_read(pfw_ipc_metadata(&r->file, PFW_LOSSES_KEY));
    pfw_text unmatched = pfw_ipc_metadata(&r->file, PFW_UNMATCHED_KEY);
    uint64_t *counts[] = {&loader->tree->figures.left_out.unmatched_begins,
                          &loader->tree->figures.left_out.unmatched_ends};
    for (size_t i = 0; i < PFW_COUNT(counts); i++) {
        int64_t count;
        if (pfw_value_as_integer(pfw_text_value(PFW_STRING, next_item(&unmatched, ',')), &count))
            *counts[i] = (uint64_t)count;
    }
    for (size_t batch = 0, rows; batch < r->file.batch_count; batch++) {
        PFW_TRY(pfw_ipc_load_batch(&r->file, batch, &rows, loader->err));
        for (r->row = 0; r->row < rows; r->row++)
            PFW_TRY(read_row(r));
    }
    return end_lane(r);
}

pfw_status pfw_load_arrow(pfw_tree_loader *loader, pfw_text file)
{
    reader r = {.loader = loader};
    pfw_status st = read_file(&r, file);
    pfw_ipc_reader_free(&r.file);
    pfw_buf_free(&r.links);
    pfw_buf_free(&r.host);
    pfw_map_free(&r.lanes);
    return st;
}
