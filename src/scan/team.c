/* team.c - a message is a head with its size, and then pieces that any transport can carry. */
#include "scan/team.h"

#include <errno.h>

typedef struct {
    uint64_t size, piece;
} head;

static pfw_status check_callback(int failure, uint32_t rank, pfw_error *err)
{
    return failure ? pfw_fail_os(err, failure, "cannot reach rank %u", rank) : PFW_OK;
}

pfw_status pfw_team_send(pfw_trace *trace, uint32_t to, const pfw_buf *message, pfw_error *err)
{
    enum { SMALLEST_PIECE = 256 };
    const pfw_team *team = &trace->team;
    PFW_TRY(pfw_buf_check(message, err));
    const char *data = pfw_buf_view(message).data;
    head h = {message->size, PFW_MAX(trace->block_bytes, SMALLEST_PIECE)};
    pthread_mutex_lock(&trace->callback_lock);
    int failure = team->send(team->user, to, &h, sizeof h);
    for (size_t at = 0; !failure && at < h.size; at += h.piece)
        failure = team->send(team->user, to, data + at, PFW_MIN(h.piece, h.size - at));
    pthread_mutex_unlock(&trace->callback_lock);
    return check_callback(failure, to, err);
}

pfw_status pfw_team_receive(pfw_trace *trace, uint32_t from, pfw_buf *message, pfw_error *err)
{
    const pfw_team *team = &trace->team;
    head h = {0};
    message->size = 0;
    pthread_mutex_lock(&trace->callback_lock);
    int failure = team->receive(team->user, from, &h, sizeof h);
    failure = !failure && h.piece == 0 ? EPROTO : failure;
    char *to = failure ? NULL : pfw_buf_room(message, h.size);
    for (size_t at = 0; to && !failure && at < h.size; at += h.piece)
        failure = team->receive(team->user, from, to + at, PFW_MIN(h.piece, h.size - at));
    pthread_mutex_unlock(&trace->callback_lock);
    PFW_TRY(check_callback(failure, from, err));
    message->size = to ? h.size : 0;
    return pfw_buf_check(message, err);
}

pfw_status pfw_check_message(const pfw_cursor *in, pfw_error *err)
{
    return in->bad || pfw_cursor_left(in)
               ? pfw_fail(err, PFW_EIO,
                          "a message from another rank makes no sense; all ranks must run the "
                          "same program with the same arguments")
               : PFW_OK;
}

static pfw_status take_message(pfw_take_state take, void *state, const pfw_buf *message,
                               pfw_error *err)
{
    pfw_cursor in = pfw_cursor_on(pfw_buf_view(message));
    return take(state, &in) ? pfw_check_message(&in, err) : pfw_fail_memory(err);
}

/* A rank's children are at each power of two below this, and its parent is as far before it. */
static uint64_t reach_of(const pfw_team *team)
{
    uint64_t reach = 1;
    while (reach < team->size && !(team->rank & reach))
        reach *= 2;
    return reach;
}

pfw_status pfw_team_reduce(pfw_trace *trace, pfw_put_state put, pfw_take_state take, void *state,
                           pfw_error *err)
{
    const pfw_team *team = &trace->team;
    uint64_t reach = reach_of(team);
    pfw_buf message = {0};
    pfw_status st = PFW_OK;
    for (uint64_t step = 1; st == PFW_OK && step < reach && team->rank + step < team->size;
         step *= 2)
        if ((st = pfw_team_receive(trace, (uint32_t)(team->rank + step), &message, err)) == PFW_OK)
            st = take_message(take, state, &message, err);
    if (st == PFW_OK && team->rank) {
        message.size = 0;
        put(state, &message);
        st = pfw_team_send(trace, (uint32_t)(team->rank - reach), &message, err);
    }
    pfw_buf_free(&message);
    return st;
}

pfw_status pfw_team_broadcast(pfw_trace *trace, pfw_buf *bytes, pfw_error *err)
{
    const pfw_team *team = &trace->team;
    uint64_t reach = reach_of(team);
    if (team->rank)
        PFW_TRY(pfw_team_receive(trace, (uint32_t)(team->rank - reach), bytes, err));
    for (uint64_t step = reach / 2; step; step /= 2)
        if (team->rank + step < team->size)
            PFW_TRY(pfw_team_send(trace, (uint32_t)(team->rank + step), bytes, err));
    return pfw_buf_check(bytes, err);
}

pfw_status pfw_team_spread(pfw_trace *trace, pfw_put_state put, pfw_take_state take, void *state,
                           pfw_error *err)
{
    if (trace->team.size < 2)
        return PFW_OK;
    pfw_buf message = {0};
    if (pfw_leads(trace))
        put(state, &message);
    pfw_status st = pfw_team_broadcast(trace, &message, err);
    if (st == PFW_OK && !pfw_leads(trace))
        st = take_message(take, state, &message, err);
    pfw_buf_free(&message);
    return st;
}

static void put_number(void *number, pfw_buf *out)
{
    pfw_put_varint(out, *(uint64_t *)number);
}

static bool take_number(void *number, pfw_cursor *in)
{
    *(uint64_t *)number = pfw_get_varint(in);
    return true;
}

static bool take_bits(void *number, pfw_cursor *in)
{
    *(uint64_t *)number |= pfw_get_varint(in);
    return true;
}

pfw_status pfw_team_tell(pfw_trace *trace, uint64_t *number, pfw_error *err)
{
    return pfw_team_spread(trace, put_number, take_number, number, err);
}

pfw_status pfw_team_report(pfw_trace *trace, pfw_error *err)
{
    return pfw_team_reduce(trace, put_number, take_bits, &(uint64_t){0}, err);
}

pfw_status pfw_team_any(pfw_trace *trace, bool *flag, pfw_error *err)
{
    uint64_t any = *flag;
    PFW_TRY(pfw_team_reduce(trace, put_number, take_bits, &any, err));
    PFW_TRY(pfw_team_tell(trace, &any, err));
    *flag = any;
    return PFW_OK;
}
