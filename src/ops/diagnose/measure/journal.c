/* A block has some consecutive calls of one process, each as varints relative to the one before.
 * Blocks are sorted by their first starts, so a replay holds about one for each process. */
#include "ops/diagnose/measure/journal.h"

#include <stdlib.h>

#include "base/bytes.h"

enum { BLOCK_CALLS = 256 };

static uint64_t difference(int64_t a, int64_t b)
{
    return (uint64_t)a - (uint64_t)b;
}

pfw_status pfw_journal_add(pfw_journal *j, uint32_t process, const pfw_io_call *call,
                           pfw_error *err)
{
    pfw_buf *out = &j->block;
    if (j->count++ == 0) {
        j->first_start = call->start;
        j->last = (pfw_io_call){0};
        pfw_put_varint(out, process);
    }
    uint64_t step = difference(call->start, j->last.start);
    pfw_put_varint(out, call->flags);
    pfw_put_varint(out, step);
    pfw_put_varint(out, step - difference(call->exposed_start, j->last.exposed_start));
    pfw_put_varint(out, (uint64_t)call->duration);
    pfw_put_varint(out, difference(call->duration, call->exposed_duration));
    pfw_put_varint(out, (uint64_t)call->bytes + 1);
    pfw_put_varint(out, call->file ^ j->last.file);
    pfw_put_varint(out, call->group);
    pfw_put_varint(out, call->phase ^ j->last.phase);
    if (call->flags & PFW_CALL_AGGREGATE) {
        pfw_put_varint(out, (uint64_t)call->count);
        pfw_put_varint(out, (uint64_t)call->extent);
    }
    j->last = *call;
    return j->count == BLOCK_CALLS ? pfw_journal_flush(j, err) : PFW_OK;
}

pfw_status pfw_journal_flush(pfw_journal *j, pfw_error *err)
{
    pfw_error failure;
    PFW_TRY(pfw_buf_check(&j->block, err));
    if (j->count == 0)
        return PFW_OK;
    void *item = pfw_spill_add(&j->blocks, pfw_signed_key(j->first_start), j->block.size, &failure);
    if (!item)
        return pfw_fail_as(err, &failure);
    memcpy(item, j->block.data, j->block.size);
    j->block.size = j->count = 0;
    return PFW_OK;
}

/* A block that is being replayed. */
typedef struct {
    pfw_io_call call;
    uint32_t process;
    pfw_cursor in;
    char bytes[];
} playing;

typedef struct {
    int64_t start;
    playing *block;
} turn;

static void read_call(playing *block)
{
    pfw_io_call *call = &block->call;
    pfw_cursor in = block->in;
    call->flags = (uint32_t)pfw_get_varint(&in);
    uint64_t step = pfw_get_varint(&in);
    call->start = (int64_t)((uint64_t)call->start + step);
    call->exposed_start = (int64_t)((uint64_t)call->exposed_start + step - pfw_get_varint(&in));
    call->duration = (int64_t)pfw_get_varint(&in);
    call->exposed_duration = call->duration - (int64_t)pfw_get_varint(&in);
    call->bytes = (int64_t)(pfw_get_varint(&in) - 1);
    call->file ^= (uint32_t)pfw_get_varint(&in);
    call->group = (uint32_t)pfw_get_varint(&in);
    call->phase ^= (uint32_t)pfw_get_varint(&in);
    call->count = call->flags & PFW_CALL_AGGREGATE ? (int64_t)pfw_get_varint(&in)
                                                   : !(call->flags & PFW_CALL_TIME_ONLY);
    call->extent = call->flags & PFW_CALL_AGGREGATE ? (int64_t)pfw_get_varint(&in) : call->duration;
    block->in = in;
}

/* *out is NULL at the end. */
static pfw_status next_block(pfw_journal *j, playing **out, pfw_error *err)
{
    pfw_text item;
    *out = NULL;
    PFW_TRY(pfw_stopped(j->blocks.stop) ? pfw_fail_canceled(err)
                                        : pfw_spill_next(&j->blocks, &item, err));
    if (!item.data)
        return PFW_OK;
    playing *block = *out = malloc(sizeof *block + item.size);
    if (!block)
        return pfw_fail_memory(err);
    *block = (playing){
        .in = pfw_cursor_on((pfw_text){memcpy(block + 1, item.data, item.size), item.size})};
    block->process = (uint32_t)pfw_get_varint(&block->in);
    read_call(block);
    return PFW_OK;
}

static void sift_up(turn *heap, size_t at)
{
    turn moving = heap[at];
    for (; at > 0 && moving.start < heap[(at - 1) / 2].start; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = moving;
}

static void replace_first(turn *heap, size_t count, turn moving)
{
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].start < heap[child].start;
        if (moving.start <= heap[child].start)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

/* Plays the calls that start no later than `until`. */
static void play(pfw_buf *turns, int64_t until, pfw_call_visitor visit, void *state)
{
    turn *heap = PFW_ITEMS(turns, turn);
    size_t count = PFW_LENGTH(turns, turn);
    while (count && heap->start <= until) {
        playing *block = heap->block;
        visit(state, block->process, &block->call);
        if (pfw_cursor_left(&block->in)) {
            read_call(block);
            replace_first(heap, count, (turn){block->call.start, block});
        } else {
            count--;
            replace_first(heap, count, heap[count]);
            free(block);
        }
    }
    turns->size = count * sizeof *heap;
}

pfw_status pfw_journal_replay(pfw_journal *j, pfw_call_visitor visit, void *state, pfw_error *err)
{
    pfw_buf turns = {0};
    playing *block;
    pfw_status st = pfw_spill_sort(&j->blocks, err);
    while (st == PFW_OK && (st = next_block(j, &block, err)) == PFW_OK) {
        play(&turns, block ? block->call.start : INT64_MAX, visit, state);
        if (!block)
            break;
        pfw_buf_add(&turns, &(turn){block->call.start, block}, sizeof(turn));
        if ((st = pfw_buf_check(&turns, err)) == PFW_OK)
            sift_up(PFW_ITEMS(&turns, turn), PFW_LENGTH(&turns, turn) - 1);
        else
            free(block);
    }
    for (size_t i = 0; i < PFW_LENGTH(&turns, turn); i++)
        free(PFW_ITEMS(&turns, turn)[i].block);
    pfw_buf_free(&turns);
    return st;
}

void pfw_journal_free(pfw_journal *j)
{
    pfw_spill_free(&j->blocks);
    pfw_buf_free(&j->block);
}
