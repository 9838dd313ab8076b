/*
 * chains.h - finding sequences of events by a pattern, such as open+*close-.
 *
 * A term is a name and a sign: + for a begin, - for an end, ! for any other
 * event. Terms in a row match consecutive events, and * as few as will do.
 * Chains are found leftmost first, and do not overlap. Time is linear in the events.
 */
#ifndef PFW_CHAINS_H
#define PFW_CHAINS_H

#include <pfw/pfw.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { PFW_CHAIN_THREAD = 0, PFW_CHAIN_PROCESS = 1, PFW_CHAIN_ALL = 2 } pfw_chain_scope;

typedef struct {
    uint32_t struct_size;
    uint32_t scope; /* a pfw_chain_scope: whose events form one sequence */
    const char *pattern;
    const char *name; /* of the chains; default "chain" */
    /* A * may also pass the begins that the terms before it leave open, and the ends
     * that the terms after it need. */
    uint32_t no_exclusive_wildcard;
    uint32_t summary;  /* write figures and the slowest chains, as text or JSON */
    int64_t chain_pid; /* under which Chrome JSON has the chains; 0 is a pid like any other */
} pfw_chains_options;

/* Writes a row for each chain, as NDJSON, JSON, CSV or a table; or the whole trace and its
 * chains as Chrome JSON. count may be NULL. A bad pattern is PFW_EQUERY. */
PFW_API pfw_status pfw_chains(pfw_trace *trace, const pfw_filter *filter,
                              const pfw_chains_options *options, const pfw_output *output,
                              uint64_t *count, pfw_error *err);

/* Writes the one sequence of PFW_CHAIN_ALL as NDJSON: sign, name, ts, host, pid, tid and args. */
PFW_API pfw_status pfw_chain_sequence(pfw_trace *trace, const pfw_filter *filter,
                                      const pfw_output *output, pfw_error *err);

/* The layout is frozen. */
typedef struct {
    const char *name;
    size_t name_size;
    char sign; /* '+', '-' or '!' */
} pfw_chain_event;

/* Matches a sequence of the caller's own, and calls `found` with the places of each chain's
 * first and last event. Of the options it uses the pattern and no_exclusive_wildcard. */
PFW_API pfw_status pfw_chain_match(const pfw_chains_options *options, const pfw_chain_event *events,
                                   size_t count,
                                   void (*found)(void *user, size_t first, size_t last), void *user,
                                   pfw_error *err);

#ifdef __cplusplus
}
#endif

#endif
