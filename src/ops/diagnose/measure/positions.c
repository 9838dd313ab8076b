/*
 * positions.c - follows a thread's position in each file, and finds the transfers that it hides.
 *
 * Most calls record no offset, so the position is followed from the open. None records a
 * descriptor either, so with two opens alive it is unknown.
 *
 * A library may move data through a descriptor of its own, as numpy does. Then the position jumps
 * ahead after a pause. An ordinary seek does too, so a jump counts only if the program asked for
 * the position, first set it to where it was, or closes the file next.
 */
#include "ops/diagnose/measure/gather.h"

enum { SHORTEST_JUMP = 64 << 10 };

/* In bytes a nanosecond: from a crowded disk to a copy in memory. */
#define SLOWEST_TRANSFER 0.001
#define FASTEST_TRANSFER 50.0

static void note_hole(pfw_gatherer *g, pfw_visit *visit, int64_t bytes)
{
    double time = (double)pfw_interval_length(visit->pause);
    if (bytes < SHORTEST_JUMP || (double)bytes < SLOWEST_TRANSFER * time ||
        (double)bytes > FASTEST_TRANSFER * time)
        return;
    pfw_buf_add(&pfw_current_thread(g)->holes, &(pfw_segment){visit->pause, PFW_SPENT_UNSEEN_IO},
                sizeof(pfw_segment));
    g->process.own.jumps++;
    pfw_add_to(&g->process.own.unseen_bytes, bytes);
    visit->pause = (pfw_interval){0};
}

static void watch_for_jumps(pfw_gatherer *g, pfw_visit *visit, const pfw_gathered_call *c,
                            pfw_interval pause, int64_t target)
{
    bool is_seek = c->operation == PFW_DOES_SEEK && visit->position >= 0 && visit->live_opens == 1;
    int64_t ahead = is_seek ? pfw_time_between(visit->position, target) : 0;
    if (c->operation == PFW_DOES_CLOSE && visit->jump)
        note_hole(g, visit, visit->jump);
    if (!is_seek)
        visit->pause = (pfw_interval){0};
    else if (pfw_interval_length(pause) > pfw_interval_length(visit->pause))
        visit->pause = pause;
    if (ahead && (c->is_special || visit->sought_in_place))
        note_hole(g, visit, ahead);
    visit->jump = ahead;
    visit->sought_in_place = is_seek && !c->is_special && target == visit->position;
}

void pfw_follow_position(pfw_gatherer *g, pfw_visit *visit, pfw_gathered_call *c)
{
    if (visit->thread != g->threads)
        visit->live_opens = visit->jump = 0;
    if (visit->thread != g->threads || !pfw_has_own_time(&c->call)) {
        visit->thread = g->threads;
        visit->position = visit->last_end = -1;
    }
    int64_t given = c->offset, end = -1;
    c->offset = -1;
    if (!pfw_has_own_time(&c->call))
        return;
    pfw_interval pause = {g->last_call_end, c->call.start};
    g->last_call_end = PFW_MAX(g->last_call_end, c->call.start + c->call.duration);
    if (!c->call.file || c->call.flags & PFW_CALL_FAILED)
        return;
    watch_for_jumps(g, visit, c, pause, given);
    visit->live_opens += c->operation == PFW_DOES_OPEN;
    visit->live_opens -= c->operation == PFW_DOES_CLOSE && visit->live_opens;
    if (c->operation >= PFW_DOES_OPEN && c->operation <= PFW_DOES_REWIND)
        visit->position = visit->live_opens > 1 ? -1 : given;
    if (c->operation == PFW_DOES_OPEN)
        visit->last_end = -1;
    if (c->operation > PFW_DOES_WRITE)
        return;
    int64_t offset = given >= 0 ? given : visit->position;
    bool is_known =
        offset >= 0 && c->call.bytes >= 0 && !__builtin_add_overflow(offset, c->call.bytes, &end);
    if (given < 0)
        visit->position = is_known ? end : -1;
    if (is_known) {
        int64_t stripe = (int64_t)g->profile->settings->limits.stripe_bytes;
        c->offset = offset;
        c->call.flags |= PFW_CALL_PLACED | (offset < visit->last_end ? PFW_CALL_BACKWARD : 0) |
                         (stripe && offset % stripe ? PFW_CALL_MISALIGNED : 0);
    }
    visit->last_end = is_known ? end : -1;
}
