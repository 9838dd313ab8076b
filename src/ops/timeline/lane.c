#include "ops/timeline/lane.h"

#include <errno.h>

#include "base/bytes.h"

/* So many blocks of one level are written together, so that a walk reads them in one go. */
enum { BLOCKS_IN_A_ROW = 64 * PFW_BLOCK_ITEMS, LARGEST_BLOCK = 8192 };

/* ---- Writing ---- */

static int64_t difference(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static pfw_lane_item sum_up(pfw_lane_kind kind, const pfw_lane_item *items, size_t count)
{
    pfw_lane_item node = {
        .start = items->start, .end = items->end, .longest = -1, .level = items->level + 1};
    if (kind == PFW_LANE_OF_VALUES) {
        node.least = items->least;
        node.most = items->most;
    }
    for (const pfw_lane_item *item = items; item < items + count; item++) {
        node.end = PFW_MAX(node.end, item->end);
        node.count += item->count;
        pfw_add_to(&node.busy, item->busy);
        node.label = item->longest > node.longest ? item->label : node.label;
        node.longest = PFW_MAX(node.longest, item->longest);
        if (kind == PFW_LANE_OF_VALUES) {
            double share = PFW_SHARE(item->busy, node.busy);
            node.mean = node.mean * (1 - share) + item->mean * share;
            node.least = PFW_MIN(node.least, item->least);
            node.most = PFW_MAX(node.most, item->most);
        } else if (kind == PFW_LANE_OF_BUDGET && !item->level) {
            pfw_add_to(&node.budget.parts[item->label], item->busy);
        } else if (kind == PFW_LANE_OF_BUDGET) {
            for (size_t i = 0; i < PFW_BUDGET_PARTS; i++)
                pfw_add_to(&node.budget.parts[i], item->budget.parts[i]);
        }
    }
    return node;
}

static bool has_whole_microseconds(pfw_lane_kind kind, const pfw_lane_item *items, size_t count)
{
    for (const pfw_lane_item *item = items; item < items + count; item++) {
        int64_t gap = item > items ? difference(item->start, item[-1].end) : 0;
        if (gap % 1000 || item->busy % 1000)
            return false;
        if (item->level && (difference(item->end, item->start) % 1000 || item->longest % 1000))
            return false;
        for (size_t i = 0; kind == PFW_LANE_OF_BUDGET && item->level && i < PFW_BUDGET_PARTS; i++)
            if (item->budget.parts[i] % 1000)
                return false;
    }
    return true;
}

static int64_t in_unit(int64_t time, bool is_whole)
{
    return is_whole ? time / 1000 : time;
}

static void put_node(pfw_lane_kind kind, const pfw_lane_item *node, bool is_whole, pfw_buf *out)
{
    pfw_put_varint(out, node->size);
    pfw_put_varint(out, node->count);
    pfw_put_varint(out, (uint64_t)in_unit(node->busy, is_whole));
    if (kind == PFW_LANE_OF_VALUES) {
        pfw_buf_add(out, (double[]){node->mean, node->least, node->most}, 3 * sizeof(double));
    } else if (kind == PFW_LANE_OF_BUDGET) {
        unsigned present = 0;
        for (unsigned i = 0; i < PFW_BUDGET_PARTS; i++)
            present |= (unsigned)(node->budget.parts[i] != 0) << i;
        pfw_put_varint(out, present);
        /* The last part is what the others leave of the busy time. */
        for (; present & (present - 1); present &= present - 1)
            pfw_put_varint(out,
                           (uint64_t)in_unit(node->budget.parts[__builtin_ctz(present)], is_whole));
    } else {
        pfw_put_varint(out, (uint64_t)in_unit(node->longest, is_whole));
        pfw_put_varint(out, node->label);
    }
}

static void add_block(pfw_lane_writer *w, const pfw_lane_item *items, size_t count)
{
    struct pfw_lane_level *level = &w->levels[items->level];
    pfw_buf *out = &level->blocks;
    pfw_lane_item node = sum_up(w->kind, items, count);
    bool is_whole = has_whole_microseconds(w->kind, items, count);
    node.at = out->size;
    pfw_put_varint(out, count * 2 + is_whole);
    if (items->level)
        pfw_put_varint(out, items->at);
    int64_t reached = node.start;
    for (const pfw_lane_item *item = items; item < items + count; reached = item++->end) {
        pfw_put_signed(out, in_unit(difference(item->start, reached), is_whole));
        pfw_put_varint(out, (uint64_t)in_unit(difference(item->end, item->start), is_whole));
        if (item->level)
            put_node(w->kind, item, is_whole, out);
        else if (w->kind == PFW_LANE_OF_VALUES)
            pfw_buf_add(out, &item->mean, sizeof item->mean);
        else
            pfw_put_varint(out, item->label);
    }
    node.size = out->size - node.at;
    w->file->node_bytes += items->level ? node.size : 0;
    pfw_buf_add(&level->nodes, &node, sizeof node);
    w->file->unwritten.failed |= out->failed || level->nodes.failed;
}

/* Writes a level's blocks, and so learns where its nodes point. */
static void write_level(pfw_lane_writer *w, struct pfw_lane_level *level)
{
    uint64_t at = pfw_sectors_add(w->file, pfw_buf_view(&level->blocks));
    for (size_t i = 0; i < PFW_LENGTH(&level->nodes, pfw_lane_item); i++)
        PFW_ITEMS(&level->nodes, pfw_lane_item)[i].at += at;
    level->blocks.size = 0;
}

static void raise_level(pfw_lane_writer *w, struct pfw_lane_level *level)
{
    write_level(w, level);
    size_t count = PFW_LENGTH(&level->nodes, pfw_lane_item);
    for (size_t i = 0; i < count; i += PFW_BLOCK_ITEMS)
        add_block(w, PFW_ITEMS(&level->nodes, pfw_lane_item) + i,
                  PFW_MIN(count - i, PFW_BLOCK_ITEMS));
    level->nodes.size = 0;
}

static void end_block(pfw_lane_writer *w)
{
    if (w->waiting.size)
        add_block(w, PFW_ITEMS(&w->waiting, pfw_lane_item), PFW_LENGTH(&w->waiting, pfw_lane_item));
    w->waiting.size = 0;
    for (struct pfw_lane_level *level = w->levels;
         PFW_LENGTH(&level->nodes, pfw_lane_item) >= BLOCKS_IN_A_ROW; level++)
        raise_level(w, level);
}

static pfw_lane_item *add_interval(pfw_lane_writer *w, pfw_interval span, uint32_t label)
{
    if (w->waiting.size == PFW_BLOCK_ITEMS * sizeof(pfw_lane_item))
        end_block(w);
    pfw_lane_item *item = (void *)pfw_buf_room(&w->waiting, sizeof *item);
    w->file->unwritten.failed |= !item;
    if (!item)
        return NULL;
    w->waiting.size += sizeof *item;
    item->start = span.start;
    item->end = span.end;
    item->count = 1;
    item->busy = item->longest = pfw_interval_length(span);
    item->label = label;
    item->level = 0;
    return item;
}

void pfw_lane_add(pfw_lane_writer *w, pfw_interval span, uint32_t label)
{
    add_interval(w, span, label);
}

void pfw_lane_add_value(pfw_lane_writer *w, pfw_interval span, double value)
{
    pfw_lane_item *item = add_interval(w, span, 0);
    if (item)
        item->mean = item->least = item->most = value;
}

pfw_lane pfw_lane_finish(pfw_lane_writer *w)
{
    pfw_lane lane = {.kind = w->kind};
    end_block(w);
    struct pfw_lane_level *top = w->levels + PFW_LANE_LEVELS - 1;
    while (top > w->levels && !top->nodes.size)
        top--;
    struct pfw_lane_level *level = w->levels;
    for (; level < top || PFW_LENGTH(&level->nodes, pfw_lane_item) > 1; level++)
        raise_level(w, level);
    write_level(w, level);
    if (level->nodes.size)
        lane.root = *PFW_ITEMS(&level->nodes, pfw_lane_item);
    pfw_buf_free(&w->waiting);
    for (size_t i = 0; i < PFW_LANE_LEVELS; i++) {
        pfw_buf_free(&w->levels[i].blocks);
        pfw_buf_free(&w->levels[i].nodes);
    }
    return lane;
}

/* ---- Reading ---- */

void pfw_lane_reader_init(pfw_lane_reader *reader, int fd)
{
    reader->failure = 0;
    for (size_t i = 0; i < PFW_LANE_LEVELS; i++)
        reader->windows[i] = (pfw_sector_window){.fd = fd};
}

void pfw_lane_reader_free(pfw_lane_reader *reader)
{
    for (size_t i = 0; i < PFW_LANE_LEVELS; i++)
        pfw_buf_free(&reader->windows[i].bytes);
}

typedef struct {
    pfw_lane_reader *reader;
    pfw_lane_kind kind;
    pfw_interval window;
    pfw_walk_step (*visit)(void *state, const pfw_lane_item *item);
    void *state;
} walk;

static double get_double(pfw_cursor *in)
{
    double value = 0;
    if (pfw_cursor_left(in) < sizeof value) {
        pfw_cursor_fail(in);
        return 0;
    }
    memcpy(&value, in->p, sizeof value);
    in->p += sizeof value;
    return value;
}

static void get_node(pfw_lane_kind kind, pfw_cursor *in, uint64_t unit, pfw_lane_item *node)
{
    node->at += node->size;
    node->size = pfw_get_at_most(in, LARGEST_BLOCK);
    node->count = pfw_get_varint(in);
    node->busy = (int64_t)(pfw_get_varint(in) * unit);
    if (kind == PFW_LANE_OF_VALUES) {
        node->mean = get_double(in);
        node->least = get_double(in);
        node->most = get_double(in);
    } else if (kind == PFW_LANE_OF_BUDGET) {
        node->budget = (pfw_budget){0};
        uint64_t rest = (uint64_t)node->busy;
        for (uint64_t present = pfw_get_at_most(in, (1 << PFW_BUDGET_PARTS) - 1); present;
             present &= present - 1) {
            uint64_t time = present & (present - 1) ? pfw_get_varint(in) * unit : rest;
            node->budget.parts[__builtin_ctzll(present)] = (int64_t)time;
            rest -= time;
        }
    } else {
        node->longest = (int64_t)(pfw_get_varint(in) * unit);
        node->label = (uint32_t)pfw_get_varint(in);
    }
}

/* Returns whether the walk goes on. */
static bool open_node(const walk *w, const pfw_lane_item *node)
{
    pfw_text block;
    pfw_lane_item item = {.end = node->start, .count = 1, .level = node->level - 1};
    if ((w->reader->failure =
             pfw_sectors_read(&w->reader->windows[item.level], node->at, node->size, &block)))
        return false;
    pfw_cursor in = pfw_cursor_on(block);
    uint64_t head = pfw_get_at_most(&in, 2 * PFW_BLOCK_ITEMS + 1), unit = head & 1 ? 1000 : 1;
    uint64_t last_label = w->kind == PFW_LANE_OF_BUDGET ? PFW_BUDGET_PARTS - 1 : UINT32_MAX;
    item.at = item.level ? pfw_get_varint(&in) : 0;
    for (uint64_t left = head / 2; left; left--) {
        item.start = (int64_t)((uint64_t)item.end + pfw_unzigzag(pfw_get_varint(&in)) * unit);
        item.busy = item.longest = (int64_t)(pfw_get_varint(&in) * unit);
        item.end = (int64_t)((uint64_t)item.start + (uint64_t)item.busy);
        if (item.level)
            get_node(w->kind, &in, unit, &item);
        else if (w->kind == PFW_LANE_OF_VALUES)
            item.mean = item.least = item.most = get_double(&in);
        else
            item.label = (uint32_t)pfw_get_at_most(&in, last_label);
        if (in.bad)
            w->reader->failure = EBADMSG;
        if (in.bad || item.start > w->window.end)
            return false;
        pfw_walk_step step = item.end < w->window.start ? PFW_PASS_ITEM : w->visit(w->state, &item);
        if (step == PFW_END_WALK || (step == PFW_OPEN_ITEM && item.level && !open_node(w, &item)))
            return false;
    }
    return true;
}

void pfw_lane_walk(pfw_lane_reader *reader, const pfw_lane *lane, pfw_interval window,
                   pfw_walk_step (*visit)(void *state, const pfw_lane_item *item), void *state)
{
    const pfw_lane_item *root = &lane->root;
    if (!reader->failure && root->count && root->end >= window.start && root->start <= window.end)
        open_node(&(walk){reader, (pfw_lane_kind)lane->kind, window, visit, state}, root);
}
