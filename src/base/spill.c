/*
 * spill.c - sorted runs in one unnamed file, merged at most FAN_IN at a time.
 *
 * A run is blocks of whole items, each compressed with LZ4 after a block_header.
 */
#include "base/spill.h"

#include <errno.h>
#include <lz4.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

enum { BLOCK_BYTES = 64 << 10, FAN_IN = 256, HASTIEST = 65537 };

typedef struct {
    uint64_t key, size;
} item_header;

typedef struct {
    uint32_t size, packed_size;
} block_header;

typedef struct {
    uint64_t key;
    size_t at;
} entry;

typedef struct {
    uint64_t start, end;
} run;

typedef struct pfw_spill_cursor {
    run left;
    size_t number; /* breaks ties */
    pfw_buf block;
    size_t at;
} cursor;

static size_t extent_of(const item_header *item)
{
    return sizeof *item + ((item->size + 7) & ~(size_t)7);
}

static item_header *item_at(const pfw_buf *buf, size_t at)
{
    return (item_header *)(void *)(buf->data + at);
}

static pfw_status fail_file(const pfw_spill *spill, int failure, pfw_error *err)
{
    return pfw_fail_os(err, failure, "cannot use a temporary file in %s",
                       spill->directory ? spill->directory : "TMPDIR; point it at more space");
}

static int order_of(const pfw_spill *spill, const item_header *a, const item_header *b)
{
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return spill->compare ? spill->compare(a + 1, b + 1, spill->state) : 0;
}

static int by_key_then_arrival(const void *a, const void *b, void *state)
{
    const pfw_spill *spill = state;
    const entry *x = a, *y = b;
    if (x->key != y->key)
        return x->key < y->key ? -1 : 1;
    int order = order_of(spill, item_at(&spill->items, x->at), item_at(&spill->items, y->at));
    return order ? order : (x->at > y->at) - (x->at < y->at);
}

static void sort_entries(pfw_spill *spill)
{
    if (spill->entries.size)
        qsort_r(spill->entries.data, PFW_LENGTH(&spill->entries, entry), sizeof(entry),
                by_key_then_arrival, spill);
}

static pfw_status write_block(pfw_spill *spill, pfw_error *err)
{
    PFW_TRY(pfw_buf_check(&spill->block, err));
    if (pfw_stopped(spill->stop))
        return pfw_fail_canceled(err);
    if (spill->block.size == 0)
        return PFW_OK;
    if (spill->block.size > LZ4_MAX_INPUT_SIZE)
        return pfw_fail(err, PFW_EINVAL, "a record is too large to be sorted");
    block_header header = {.size = (uint32_t)spill->block.size};
    int bound = LZ4_compressBound((int)header.size);
    char *packed = pfw_buf_room(&spill->packed, sizeof header + (size_t)bound);
    if (!packed)
        return pfw_fail_memory(err);
    header.packed_size =
        (uint32_t)LZ4_compress_fast(spill->block.data, packed + sizeof header, (int)header.size,
                                    bound, spill->is_dense ? HASTIEST : 1);
    memcpy(packed, &header, sizeof header);
    int failure = pfw_write_all(spill->fd, packed, sizeof header + header.packed_size);
    spill->file_size += sizeof header + header.packed_size;
    spill->block.size = 0;
    return failure ? fail_file(spill, failure, err) : PFW_OK;
}

static pfw_status write_item(pfw_spill *spill, const item_header *item, pfw_error *err)
{
    pfw_buf_add(&spill->block, item, extent_of(item));
    return spill->block.size >= BLOCK_BYTES ? write_block(spill, err) : PFW_OK;
}

static pfw_status end_run(pfw_spill *spill, uint64_t start, pfw_buf *runs, pfw_error *err)
{
    PFW_TRY(write_block(spill, err));
    pfw_buf_add(runs, &(run){start, spill->file_size}, sizeof(run));
    return pfw_buf_check(runs, err);
}

static pfw_status write_run(pfw_spill *spill, pfw_error *err)
{
    if (!spill->has_file && (spill->fd = pfw_open_unnamed(spill->directory)) < 0)
        return fail_file(spill, errno, err);
    spill->has_file = true;
    uint64_t start = spill->file_size;
    sort_entries(spill);
    for (size_t i = 0; i < PFW_LENGTH(&spill->entries, entry); i++)
        PFW_TRY(write_item(spill, item_at(&spill->items, PFW_ITEMS(&spill->entries, entry)[i].at),
                           err));
    spill->items.size = spill->entries.size = 0;
    return end_run(spill, start, &spill->runs, err);
}

void *pfw_spill_add(pfw_spill *spill, uint64_t key, size_t size, pfw_error *err)
{
    item_header header = {key, size};
    size_t extent = extent_of(&header);
    if (spill->items.size && spill->items.size + 2 * spill->entries.size + extent > spill->budget &&
        write_run(spill, err) != PFW_OK)
        return NULL;
    char *to = pfw_buf_room(&spill->items, extent);
    if (to)
        pfw_buf_add(&spill->entries, &(entry){key, spill->items.size}, sizeof(entry));
    if (!to || spill->entries.failed) {
        (void)pfw_fail_memory(err);
        return NULL;
    }
    memset(to + extent - 8, 0, 8);
    memcpy(to, &header, sizeof header);
    spill->items.size += extent;
    return to + sizeof header;
}

static int read_exactly(int fd, void *to, size_t size, uint64_t *offset)
{
    *offset += size;
    return pfw_read_all_at(fd, to, size, *offset - size);
}

/* Leaves the block empty at the end of the run. */
static pfw_status read_block(pfw_spill *spill, cursor *c, pfw_error *err)
{
    block_header header;
    c->at = c->block.size = 0;
    if (c->left.start == c->left.end)
        return PFW_OK;
    if (pfw_stopped(spill->stop))
        return pfw_fail_canceled(err);
    int failure = read_exactly(spill->fd, &header, sizeof header, &c->left.start);
    if (failure)
        return fail_file(spill, failure, err);
    char *packed = pfw_buf_room(&spill->packed, header.packed_size);
    if (!packed || !pfw_buf_room(&c->block, header.size))
        return pfw_fail_memory(err);
    failure = read_exactly(spill->fd, packed, header.packed_size, &c->left.start);
    if (!failure && LZ4_decompress_safe(packed, c->block.data, (int)header.packed_size,
                                        (int)header.size) != (int)header.size)
        failure = EIO;
    c->block.size = header.size;
    return failure ? fail_file(spill, failure, err) : PFW_OK;
}

static bool comes_first(const pfw_spill *spill, const cursor *a, const cursor *b)
{
    int order = order_of(spill, item_at(&a->block, a->at), item_at(&b->block, b->at));
    return order ? order < 0 : a->number < b->number;
}

static void sift_down(pfw_spill *spill, size_t at)
{
    cursor **heap = spill->heap, *moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < spill->heap_count; at = child) {
        child += child + 1 < spill->heap_count && comes_first(spill, heap[child + 1], heap[child]);
        if (comes_first(spill, moving, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static void free_cursor(cursor *c)
{
    pfw_buf_free(&c->block);
    free(c);
}

/* No run is empty. */
static pfw_status start_merge(pfw_spill *spill, const run *runs, size_t count, pfw_error *err)
{
    if (!spill->heap && !(spill->heap = calloc(FAN_IN, sizeof(cursor *))))
        return pfw_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        cursor *c = calloc(1, sizeof *c);
        if (!c)
            return pfw_fail_memory(err);
        *c = (cursor){.left = runs[i], .number = i};
        spill->heap[spill->heap_count++] = c;
        PFW_TRY(read_block(spill, c, err));
    }
    for (size_t at = count / 2; at-- > 0;)
        sift_down(spill, at);
    return PFW_OK;
}

static pfw_status next_merged(pfw_spill *spill, const item_header **item, pfw_error *err)
{
    if (spill->top_is_used) {
        cursor *top = spill->heap[0];
        top->at += extent_of(item_at(&top->block, top->at));
        if (top->at == top->block.size)
            PFW_TRY(read_block(spill, top, err));
        if (top->block.size == 0) {
            spill->heap[0] = spill->heap[--spill->heap_count];
            free_cursor(top);
        }
        if (spill->heap_count)
            sift_down(spill, 0);
    }
    spill->top_is_used = spill->heap_count > 0;
    *item = spill->heap_count ? item_at(&spill->heap[0]->block, spill->heap[0]->at) : NULL;
    return PFW_OK;
}

static pfw_status merge_round(pfw_spill *spill, pfw_buf *merged, pfw_error *err)
{
    size_t count = PFW_LENGTH(&spill->runs, run);
    for (size_t first = 0; first < count; first += FAN_IN) {
        uint64_t start = spill->file_size;
        const item_header *item;
        PFW_TRY(start_merge(spill, PFW_ITEMS(&spill->runs, run) + first,
                            PFW_MIN(count - first, FAN_IN), err));
        PFW_TRY(next_merged(spill, &item, err));
        while (item) {
            PFW_TRY(write_item(spill, item, err));
            PFW_TRY(next_merged(spill, &item, err));
        }
        PFW_TRY(end_run(spill, start, merged, err));
    }
    return PFW_OK;
}

pfw_status pfw_spill_sort(pfw_spill *spill, pfw_error *err)
{
    if (!spill->has_file) {
        sort_entries(spill);
        return PFW_OK;
    }
    if (spill->items.size)
        PFW_TRY(write_run(spill, err));
    pfw_buf_free(&spill->items);
    pfw_buf_free(&spill->entries);
    while (PFW_LENGTH(&spill->runs, run) > FAN_IN) {
        pfw_buf merged = {0};
        pfw_status st = merge_round(spill, &merged, err);
        pfw_buf_free(&spill->runs);
        spill->runs = merged;
        PFW_TRY(st);
    }
    return start_merge(spill, PFW_ITEMS(&spill->runs, run), PFW_LENGTH(&spill->runs, run), err);
}

pfw_status pfw_spill_next(pfw_spill *spill, pfw_text *item, pfw_error *err)
{
    const item_header *header = NULL;
    if (spill->has_file)
        PFW_TRY(next_merged(spill, &header, err));
    else if (spill->next_entry < PFW_LENGTH(&spill->entries, entry))
        header = item_at(&spill->items, PFW_ITEMS(&spill->entries, entry)[spill->next_entry++].at);
    *item = header ? (pfw_text){(const char *)(header + 1), header->size} : (pfw_text){0};
    return PFW_OK;
}

void pfw_spill_free(pfw_spill *spill)
{
    for (size_t i = 0; i < spill->heap_count; i++)
        free_cursor(spill->heap[i]);
    free(spill->heap);
    if (spill->has_file)
        close(spill->fd);
    pfw_buf *buffers[] = {&spill->items, &spill->entries, &spill->runs, &spill->block,
                          &spill->packed};
    for (size_t i = 0; i < PFW_COUNT(buffers); i++)
        pfw_buf_free(buffers[i]);
    *spill = (pfw_spill){0};
}
