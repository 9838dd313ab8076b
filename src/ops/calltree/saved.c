/* saved.c - pfw_tree_load, and from a file's loose nodes to lanes. */
#include "ops/calltree/saved.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "event/times.h"

#define ARROW_MAGIC "ARROW1"

void pfw_put_saved_host(pfw_value host, pfw_buf *out)
{
    char room[PFW_NUMBER_TEXT];
    if (pfw_value_exists(host))
        pfw_buf_char(out, host.kind == PFW_NESTED ? 'f' : 'h');
    pfw_buf_text(out, pfw_value_text(host, room));
}

bool pfw_node_number(pfw_map *seen, const pfw_lane *lane, uint32_t *number)
{
    uint32_t ids[] = {(uint32_t)pfw_id_number(lane->thread.pid),
                      (uint32_t)pfw_id_number(lane->thread.tid)};
    pfw_entry *entry = pfw_map_put(seen, (pfw_text){(const char *)ids, sizeof ids}, sizeof *number);
    *number = entry ? (*PFW_VALUE(entry, uint32_t))++ : 0;
    return entry;
}

pfw_id pfw_load_name(pfw_tree_loader *loader, pfw_text name)
{
    return pfw_intern(&loader->interner, PFW_NAME_DOMAIN, pfw_text_value(PFW_STRING, name),
                      PFW_KEY_HASH);
}

static pfw_status keep_value(pfw_tree_loader *loader, uint8_t domain, pfw_value value,
                             pfw_value *kept)
{
    pfw_id id = pfw_intern(&loader->interner, domain, value,
                           domain == PFW_ID_DOMAIN ? PFW_KEY_NUMERIC : PFW_KEY_HASH);
    *kept = pfw_dictionary_value(&loader->tree->dictionary, id);
    return pfw_buf_check(&loader->interner.key, loader->err);
}

static pfw_status load_id(pfw_tree_loader *loader, pfw_text json, pfw_value *id)
{
    pfw_buf wrapped = {0};
    pfw_buf_string(&wrapped, "{\"\":");
    pfw_buf_text(&wrapped, json);
    pfw_buf_char(&wrapped, '}');
    pfw_object object;
    pfw_status st = pfw_buf_check(&wrapped, loader->err);
    if (st == PFW_OK &&
        (json.size > INT32_MAX ||
         pfw_json_read(pfw_buf_view(&wrapped), &loader->work, &object) != PFW_JSON_OK ||
         object.size != wrapped.size || object.members[0].next != object.count))
        st = loader->work.failed ? pfw_fail_memory(loader->err)
                                 : pfw_fail_damaged(loader, "%s is not valid", "a pid or a tid");
    if (st == PFW_OK) {
        const pfw_member *member = object.members;
        pfw_text text = pfw_member_value(&object, member);
        pfw_value value = pfw_text_value(PFW_NESTED, text);
        if (member->type == PFW_JSON_STRING)
            value = pfw_text_value(PFW_STRING,
                                   (pfw_text){wrapped.data, pfw_json_unescape(text, wrapped.data)});
        else if (member->type == PFW_JSON_NUMBER)
            value = pfw_number_value(text);
        else if (member->type <= PFW_JSON_TRUE)
            value = (pfw_value){.kind = member->type ? PFW_BOOL : PFW_NULL,
                                .number = member->type == PFW_JSON_TRUE};
        st = keep_value(loader, PFW_ID_DOMAIN, value, id);
    }
    pfw_buf_free(&wrapped);
    return st;
}

pfw_status pfw_load_thread(pfw_tree_loader *loader, pfw_text host, pfw_text pid, pfw_text tid)
{
    pfw_value value = host.size ? pfw_text_value(*host.data == 'f' ? PFW_NESTED : PFW_STRING,
                                                 (pfw_text){host.data + 1, host.size - 1})
                                : PFW_NO_VALUE;
    PFW_TRY(keep_value(loader, PFW_HOST_DOMAIN, value, &loader->thread.host));
    PFW_TRY(load_id(loader, pid, &loader->thread.pid));
    return load_id(loader, tid, &loader->thread.tid);
}

pfw_status pfw_load_numbered_thread(pfw_tree_loader *loader, uint64_t node, uint64_t pid,
                                    uint64_t tid)
{
    char texts[3][PFW_NUMBER_TEXT];
    snprintf(texts[0], sizeof texts[0], "f%" PRIu64, node);
    snprintf(texts[1], sizeof texts[1], "%" PRIu64, pid);
    snprintf(texts[2], sizeof texts[2], "%" PRIu64, tid);
    return pfw_load_thread(loader, pfw_text_of(texts[0]), pfw_text_of(texts[1]),
                           pfw_text_of(texts[2]));
}

pfw_status pfw_load_node(pfw_tree_loader *loader, const pfw_loose_node *node)
{
    const pfw_call *call = &node->call;
    int64_t end;
    if (call->duration < 0 || call->bytes < -1 ||
        __builtin_add_overflow(call->start, call->duration, &end))
        return pfw_fail_damaged(loader, "the time or size of node %" PRIu64 " is out of range",
                                node->id);
    if (PFW_LENGTH(&loader->nodes, pfw_loose_node) == UINT32_MAX - 1)
        return pfw_fail_damaged(loader, "a thread has %s nodes", "over 2^32");
    PFW_TRY(pfw_buf_check(&loader->args, loader->err));
    pfw_text args = {pfw_buf_view(&loader->args).data + call->args, loader->args.size - call->args};
    pfw_object object;
    pfw_json_status status =
        args.size > INT32_MAX ? PFW_JSON_INVALID : pfw_json_read(args, &loader->work, &object);
    if (status != PFW_JSON_NO_MEMORY && (status != PFW_JSON_OK || object.size != args.size))
        return pfw_fail_damaged(loader, "the args of node %" PRIu64 " are not valid", node->id);
    pfw_buf_char(&loader->args, '\0');
    pfw_buf_add(&loader->nodes, node, sizeof *node);
    return status != PFW_JSON_OK || loader->args.failed || loader->nodes.failed ||
                   loader->interner.key.failed
               ? pfw_fail_memory(loader->err)
               : PFW_OK;
}

static const pfw_loose_node *node_at(const pfw_tree_loader *loader, uint32_t place)
{
    return &PFW_ITEMS(&loader->nodes, pfw_loose_node)[place];
}

static uint32_t node_count(const pfw_tree_loader *loader)
{
    return (uint32_t)PFW_LENGTH(&loader->nodes, pfw_loose_node);
}

static int by_id(const void *a, const void *b, void *loader)
{
    uint64_t x = node_at(loader, *(const uint32_t *)a)->id,
             y = node_at(loader, *(const uint32_t *)b)->id;
    return (x > y) - (x < y);
}

static pfw_status index_nodes(pfw_tree_loader *loader)
{
    uint32_t count = node_count(loader),
             *places = (void *)pfw_buf_room(&loader->by_id, count * sizeof count);
    if (!places)
        return pfw_fail_memory(loader->err);
    for (uint32_t i = 0; i < count; i++)
        places[i] = i;
    qsort_r(places, count, sizeof *places, by_id, loader);
    for (uint32_t i = 1; i < count; i++)
        if (by_id(&places[i - 1], &places[i], loader) == 0)
            return pfw_fail_damaged(loader, "two nodes have the id %" PRIu64,
                                    node_at(loader, places[i])->id);
    return PFW_OK;
}

static pfw_status find_node(pfw_tree_loader *loader, uint64_t id, uint32_t *place)
{
    const uint32_t *places = PFW_ITEMS(&loader->by_id, uint32_t);
    for (uint32_t low = 0, high = node_count(loader); low < high;) {
        uint32_t middle = low + (high - low) / 2;
        uint64_t found = node_at(loader, *place = places[middle])->id;
        if (found == id)
            return PFW_OK;
        if (found < id)
            low = middle + 1;
        else
            high = middle;
    }
    return pfw_fail_damaged(loader,
                            "the id %" PRIu64 " is out of range: its thread has no such node", id);
}

static pfw_status check_listed(pfw_tree_loader *loader, const pfw_buf *listed)
{
    const uint64_t *ids = PFW_ITEMS(listed, uint64_t);
    for (size_t i = 0; i < PFW_LENGTH(listed, uint64_t); i += 2) {
        uint32_t place;
        PFW_TRY(find_node(loader, ids[i], &place));
        if (node_at(loader, place)->parent_id != ids[i + 1])
            return pfw_fail_damaged(
                loader, "node %" PRIu64 " is listed under another than its parent, as in a cycle",
                ids[i]);
    }
    return pfw_buf_check(listed, loader->err);
}

static int by_start(const void *a, const void *b, void *loader)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    int64_t first = node_at(loader, x)->call.start, second = node_at(loader, y)->call.start;
    return first != second ? (first < second ? -1 : 1) : (x > y) - (x < y);
}

/* By a node's place in the file. The last one stands above the roots. */
typedef struct {
    uint32_t parent, next_child, next_sibling, new_place;
} links;

static pfw_status link_nodes(pfw_tree_loader *loader, links *linked)
{
    uint32_t count = node_count(loader), *places = PFW_ITEMS(&loader->by_id, uint32_t);
    memset(linked, 0xff, (count + (size_t)1) * sizeof *linked);
    for (uint32_t i = 0; i < count; i++) {
        linked[i].parent = count;
        if (node_at(loader, i)->parent_id)
            PFW_TRY(find_node(loader, node_at(loader, i)->parent_id, &linked[i].parent));
    }
    qsort_r(places, count, sizeof *places, by_start, loader);
    for (uint32_t i = count; i-- > 0;) {
        links *node = &linked[places[i]];
        node->next_sibling = linked[node->parent].next_child;
        linked[node->parent].next_child = places[i];
    }
    return PFW_OK;
}

/* Nodes on a cycle cannot be reached from a root. */
static pfw_status walk_nodes(pfw_tree_loader *loader, links *linked, pfw_lane *lane)
{
    uint32_t count = node_count(loader);
    for (uint32_t at = count; at != UINT32_MAX;) {
        uint32_t child = linked[at].next_child;
        if (child == UINT32_MAX) {
            at = linked[at].parent;
            continue;
        }
        linked[at].next_child = linked[child].next_sibling;
        linked[child].new_place = lane->count;
        lane->calls[lane->count] = node_at(loader, child)->call;
        lane->calls[lane->count++].parent = linked[at].new_place;
        at = child;
    }
    return lane->count == count
               ? PFW_OK
               : pfw_fail_damaged(loader, "the parents of %" PRIu32 " nodes form a cycle",
                                  count - lane->count);
}

pfw_status pfw_load_lane(pfw_tree_loader *loader, pfw_buf *listed)
{
    PFW_TRY(index_nodes(loader));
    PFW_TRY(check_listed(loader, listed));
    listed->size = 0;
    size_t room = node_count(loader) + (size_t)1;
    links *linked = malloc(room * sizeof *linked);
    pfw_lane lane = {
        .thread = loader->thread, .calls = malloc(room * sizeof(pfw_call)), .args = loader->args};
    loader->args = (pfw_buf){0};
    pfw_status st =
        linked && lane.calls ? link_nodes(loader, linked) : pfw_fail_memory(loader->err);
    if (st == PFW_OK)
        st = walk_nodes(loader, linked, &lane);
    free(linked);
    loader->nodes.size = 0;
    if (st != PFW_OK) {
        pfw_lane_free(&lane);
        return st;
    }
    pfw_lane_complete(&lane);
    return pfw_tree_add_lane(loader->tree, &lane, loader->err);
}

pfw_status pfw_tree_load_text(const char *path, pfw_text file, pfw_tree **tree, pfw_error *err)
{
    pfw_tree_loader loader = {.tree = pfw_tree_new(), .path = path, .err = err};
    if (!loader.tree)
        return pfw_fail_memory(err);
    loader.interner.dictionary = &loader.tree->dictionary;
    pfw_status st;
    if (pfw_text_starts(file, ARROW_MAGIC))
        st = pfw_load_arrow(&loader, file);
    else if (pfw_text_starts(file, PFW_CALLTREE_MAGIC))
        st = pfw_load_binary(&loader, file);
    else
        st = pfw_fail(err, PFW_EFORMAT,
                      "%s is no saved call tree, or is truncated: it begins like neither a "
                      ".calltree nor an Arrow file",
                      path);
    if (st == PFW_OK)
        st = pfw_tree_complete(loader.tree, err);
    pfw_losses_write(&loader.tree->losses, loader.tree->losses_text);
    loader.tree->was_loaded = true;
    if (st == PFW_OK &&
        !pfw_tree_keep_sources(loader.tree, &(pfw_input){.file = &(pfw_file){.path = path}}, 1))
        st = pfw_fail_memory(err);
    pfw_interner_free(&loader.interner);
    pfw_buf *buffers[] = {&loader.nodes, &loader.args, &loader.by_id, &loader.work};
    for (size_t i = 0; i < PFW_COUNT(buffers); i++)
        pfw_buf_free(buffers[i]);
    if (st == PFW_OK)
        *tree = loader.tree;
    else
        pfw_tree_free(loader.tree);
    return st;
}

pfw_status pfw_tree_load(const char *path, pfw_tree **tree, pfw_error *err)
{
    if (!path || !tree)
        return pfw_fail(err, PFW_EINVAL, "loading needs a path and a place for the tree");
    *tree = NULL;
    pfw_buf file = {0};
    pfw_status st = pfw_read_file(path, SIZE_MAX, &file, err);
    if (st == PFW_OK)
        st = pfw_tree_load_text(path, pfw_buf_view(&file), tree, err);
    pfw_buf_free(&file);
    return st;
}

int pfw_tree_is_saved(const char *path)
{
    char head[sizeof PFW_CALLTREE_MAGIC];
    struct stat info;
    int fd = path && stat(path, &info) == 0 && S_ISREG(info.st_mode)
                 ? open(path, O_RDONLY | O_CLOEXEC)
                 : -1;
    if (fd < 0)
        return false;
    ssize_t size = read(fd, head, sizeof head);
    close(fd);
    pfw_text text = {head, size > 0 ? (size_t)size : 0};
    return pfw_text_starts(text, ARROW_MAGIC) || pfw_text_starts(text, PFW_CALLTREE_MAGIC);
}
