/*
 * matcher.h - runs a pattern over a stream of events, never looking back.
 *
 * Every attempt that could still succeed is kept, best first: an earlier start, and
 * then a shorter wildcard. Of two that wait for the same term only the better
 * matters, so an event costs at most one step for each term.
 *
 * When an attempt completes, all worse ones end, and the search goes on after it.
 * Its chain stays pending while a better attempt lives, since that one's chain
 * would replace it and all that were found since.
 */
#ifndef PFW_OPS_CHAINS_MATCHER_H
#define PFW_OPS_CHAINS_MATCHER_H

#include "ops/chains/pattern.h"

/* A place between two events of a sequence, with what the caller wants to know of it. */
typedef struct {
    uint64_t events, bytes; /* so far */
    int64_t time;
    size_t thread;
} pfw_chain_mark;

typedef struct {
    pfw_chain_mark first, last; /* before the first event, and after the last */
} pfw_chain;

typedef struct {
    uint32_t term;   /* that it waits for */
    uint64_t chains; /* that come before it */
    pfw_chain_mark first;
} pfw_attempt;

/* Starts zeroed, with the first three members set. */
typedef struct {
    const pfw_chain_pattern *pattern;
    void (*found)(void *state, const pfw_chain *chain);
    void *state;

    pfw_chain_mark at;
    pfw_attempt attempts[2][PFW_MOST_TERMS];
    size_t live, side;
    uint64_t step, taken_at[PFW_MOST_TERMS];
    pfw_buf pending;  /* of pfw_chain; `failed` if memory ran out */
    size_t reported;  /* of those */
    uint64_t dropped; /* chains before the first pending one */
} pfw_matcher;

/* bytes is negative if the event has none. */
void pfw_matcher_feed(pfw_matcher *matcher, uint32_t symbol, int64_t time, int64_t bytes,
                      size_t thread);

/* Ends a sequence. The matcher is then ready for another. */
void pfw_matcher_finish(pfw_matcher *matcher);

#endif
