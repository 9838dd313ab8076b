/* lane.c - nesting. */
#include <stdlib.h>

#include "base/hash.h"
#include "ops/calltree/tree.h"

static void add_args(pfw_lane *lane, pfw_call *call, pfw_text members, bool is_unfinished)
{
    call->args = lane->args.size;
    pfw_buf_string(&lane->args, is_unfinished ? PFW_UNFINISHED_ARGS : "{");
    size_t comma = !is_unfinished;
    if (members.size)
        pfw_buf_add(&lane->args, members.data + comma, members.size - comma);
    pfw_buf_add(&lane->args, "}", sizeof "}");
}

pfw_status pfw_nest_spans(pfw_lane *lane, const pfw_thread *thread, pfw_error *err)
{
    *lane = (pfw_lane){.thread = pfw_thread_ids(thread),
                       .calls = malloc((thread->count + 1) * sizeof(pfw_call)),
                       .count = (uint32_t)thread->count};
    if (!lane->calls)
        return pfw_fail_memory(err);
    /* The last span and its ancestors are all that can hold the next. */
    uint32_t parent = PFW_NO_PARENT;
    for (uint32_t i = 0; i < lane->count; parent = i++) {
        const pfw_span *span = &thread->spans[i];
        while (parent != PFW_NO_PARENT && !pfw_span_holds(&thread->spans[parent], span))
            parent = lane->calls[parent].parent;
        lane->calls[i] = (pfw_call){.start = span->start,
                                    .duration = span->end - span->start,
                                    .bytes = span->bytes,
                                    .name = span->name,
                                    .cat = span->cat,
                                    .parent = parent};
    }
    pfw_lane_complete(lane);
    return PFW_OK;
}

pfw_status pfw_lane_from_spans(pfw_lane *lane, const pfw_thread *thread, pfw_error *err)
{
    PFW_TRY(pfw_nest_spans(lane, thread, err));
    bool has_args = thread->notes.size;
    for (size_t i = 0; !has_args && i < thread->count; i++)
        has_args = thread->spans[i].is_unfinished;
    for (uint32_t i = 0; has_args && i < lane->count; i++)
        add_args(lane, &lane->calls[i],
                 thread->notes.size ? pfw_span_note(thread, &thread->spans[i]) : pfw_text_of(""),
                 thread->spans[i].is_unfinished);
    return pfw_buf_check(&lane->args, err);
}

/* Children may overlap one another, and their parent's ends too. */
static int64_t self_time(const pfw_call *parent)
{
    int64_t reached = parent->start, end = parent->start + parent->duration,
            self = parent->duration;
    for (const pfw_call *child = parent + 1; child < parent + parent->size; child += child->size) {
        int64_t from = PFW_MAX(child->start, reached),
                to = PFW_MIN(child->start + child->duration, end);
        if (to > from) {
            self -= to - from;
            reached = to;
        }
    }
    return self;
}

void pfw_lane_complete(pfw_lane *lane)
{
    pfw_call *calls = lane->calls;
    lane->start = lane->count ? calls[0].start : 0;
    for (uint32_t i = 0; i < lane->count; i++)
        calls[i].depth = calls[i].parent == PFW_NO_PARENT ? 0 : calls[calls[i].parent].depth + 1;
    for (uint32_t i = lane->count; i-- > 0;) {
        pfw_call *call = &calls[i];
        call->size++;
        call->self = self_time(call);
        if (call->parent == PFW_NO_PARENT) {
            lane->roots++;
        } else {
            calls[call->parent].size += call->size;
            calls[call->parent].children++;
        }
    }
}

void pfw_lane_free(pfw_lane *lane)
{
    free(lane->calls);
    pfw_buf_free(&lane->args);
    lane->calls = NULL;
}

uint64_t pfw_id_number(pfw_value id)
{
    char room[PFW_NUMBER_TEXT];
    __int128 wide;
    const __int128 unit = pfw_powers_of_ten[PFW_MAX_SCALE];
    if (!pfw_value_exists(id))
        return 0;
    if (pfw_value_is_number(id) && pfw_value_to_wide(id, &wide) && wide % unit == 0 &&
        wide / unit >= INT64_MIN && wide / unit <= UINT64_MAX)
        return (uint64_t)(wide / unit);
    /* High enough to be no real pid, and still within 32 bits. */
    return (uint32_t)pfw_hash(pfw_value_text(id, room), 0) >> 2 | 1U << 30;
}
