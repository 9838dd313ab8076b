/*
 * team.h - messages between the ranks of a pfw_team.
 *
 * All ranks call the collective functions in the same order. Without a team those do nothing,
 * so one piece of code serves one process and many.
 */
#ifndef PFW_SCAN_TEAM_H
#define PFW_SCAN_TEAM_H

#include "base/bytes.h"
#include "scan/trace.h"

static inline bool pfw_has_team(const pfw_trace *trace)
{
    return trace && trace->team.size;
}

/* Whether this process concludes and writes. */
static inline bool pfw_leads(const pfw_trace *trace)
{
    return !trace || trace->team.rank == 0;
}

static inline pfw_status pfw_refuse_team(const pfw_trace *trace, pfw_error *err)
{
    return pfw_has_team(trace) ? pfw_fail(err, PFW_EINVAL, "this call cannot be shared among ranks")
                               : PFW_OK;
}

/* Of any size. The first takes over the buffer's failure; the second replaces its content. */
pfw_status pfw_team_send(pfw_trace *trace, uint32_t to, const pfw_buf *message, pfw_error *err);
pfw_status pfw_team_receive(pfw_trace *trace, uint32_t from, pfw_buf *message, pfw_error *err);

/* Writes a state, and adds such bytes to one. The second returns false if out of memory. */
typedef void (*pfw_put_state)(void *state, pfw_buf *out);
typedef bool (*pfw_take_state)(void *state, pfw_cursor *in);

/* Merges all ranks' states into that of rank 0, up a binomial tree. A rank only takes the state
 * of the ranks right after those that it has, so the order is kept. */
pfw_status pfw_team_reduce(pfw_trace *trace, pfw_put_state put, pfw_take_state take, void *state,
                           pfw_error *err);

/* Has the others take the state of rank 0, down the same tree. */
pfw_status pfw_team_spread(pfw_trace *trace, pfw_put_state put, pfw_take_state take, void *state,
                           pfw_error *err);

/* Each gives all ranks the value of rank 0. */
pfw_status pfw_team_broadcast(pfw_trace *trace, pfw_buf *bytes, pfw_error *err);
pfw_status pfw_team_tell(pfw_trace *trace, uint64_t *number, pfw_error *err);

/* Rank 0 returns only once all others have come this far. */
pfw_status pfw_team_report(pfw_trace *trace, pfw_error *err);

/* Sets the flag on all ranks if it is set on any. */
pfw_status pfw_team_any(pfw_trace *trace, bool *flag, pfw_error *err);

/* Fails unless a message was read to its end without fault. */
pfw_status pfw_check_message(const pfw_cursor *in, pfw_error *err);

#endif
