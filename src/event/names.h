/* names.h - the names behind hashes, and the ranks of processes. */
#ifndef PFW_EVENT_NAMES_H
#define PFW_EVENT_NAMES_H

#include "event/events.h"

/* Remembers the last answer, since rows in a run tend to repeat their hash. Starts zeroed. */
typedef struct pfw_hash_memo {
    pfw_value hash;
    const pfw_fact *fact;
    uint64_t from, until; /* the rows for which it holds */
} pfw_hash_memo;

static inline bool pfw_memo_holds(const pfw_hash_memo *memo, pfw_value hash, uint64_t file_row)
{
    return file_row >= memo->from && file_row < memo->until && pfw_value_same(hash, memo->hash);
}

const pfw_fact *pfw_look_up_hash(pfw_events *events, pfw_fact_kind kind, pfw_value hash,
                                 uint32_t row, pfw_hash_memo *memo);

/* What a hash means in a row: the latest earlier definition in the file, else
 * the first later one, else the first in the set. NULL if there is none. */
static inline const pfw_fact *pfw_resolve_hash(pfw_events *events, pfw_fact_kind kind,
                                               pfw_value hash, uint32_t row, pfw_hash_memo *memo)
{
    return pfw_memo_holds(memo, hash, events->first_row + row)
               ? memo->fact
               : pfw_look_up_hash(events, kind, hash, row, memo);
}

/* One of the args of a shape that hold a hash. */
typedef struct {
    pfw_fact_kind kind;
    unsigned gives; /* PFW_NEED_FILE_NAMES for fhash, PFW_NEED_HOST_NAMES for hhash, else 0 */
    pfw_binding value;
    pfw_hash_memo memo;
} pfw_hash_use;

typedef struct {
    pfw_hash_use *uses;
    uint32_t count;
} pfw_hash_uses;

/* By shape, in scratch memory; NULL after a failure. */
pfw_hash_uses *pfw_events_hash_uses(pfw_events *events);

static inline const pfw_fact *pfw_resolve_use(pfw_events *events, pfw_hash_use *use, uint32_t row)
{
    pfw_value hash = pfw_binding_get(&use->value, events->chunk, row);
    return pfw_resolve_hash(events, use->kind, hash, row, &use->memo);
}

/* The first event with a needed name whose hash is defined nowhere, or the chunk's row count. */
uint32_t pfw_first_nameless_row(pfw_events *events, unsigned needs);

/* The events among some rows that use a hash after it has been given a second name. */
uint64_t pfw_count_guessed_names(pfw_events *events, pfw_selection rows, unsigned needs);

/* The R of a path like "dir/trace-R-of-N.pfw", or -1. */
int64_t pfw_rank_in_name(const char *path);
int64_t pfw_ranks_in_name(const char *path); /* the N of such a name, or 0 */

/* The hash's binding, if this one gives the name behind it; else NULL. */
const pfw_binding *pfw_hash_behind(const pfw_binding *name);

/* Of such a binding in a stored chunk: whether the hash that was read last has that name in all of
 * its file. */
bool pfw_name_lasts(const pfw_binding *name);

pfw_binding pfw_bind_file_name(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_host_name(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_rank(pfw_events *events, const pfw_shape *shape);
/* The same as far as the row's own file tells, which spares a pass over the others. */
pfw_binding pfw_bind_rank_in_file(pfw_events *events, const pfw_shape *shape);
/* The number of ranks, if the file's name or the wrapper around the row gives it. */
pfw_binding pfw_bind_world_size(pfw_events *events, const pfw_shape *shape);
/* The rank as far as the file has been read, which spares every pass. Where a record yet unread
 * could decide, it is PFW_RANK_PENDING plus the rank in the file's name, or minus 1. */
#define PFW_RANK_PENDING (INT64_C(1) << 62)
pfw_binding pfw_bind_rank_so_far(pfw_events *events, const pfw_shape *shape);
/* The executable of the row's process, from its `start` on. Needs PFW_NEED_FACTS. */
pfw_binding pfw_bind_program(pfw_events *events, const pfw_shape *shape);

/* The name that a process_name or thread_name record gives. DFTracer's have it in args.name or in
 * args.value, and the record's own name in the other. */
pfw_binding pfw_bind_given_name(pfw_chunk *chunk, const pfw_shape *shape);

/* What tells a process's host from others: its name, else its hash, else the path
 * of the file, marked by the kind PFW_NESTED. Needs PFW_NEED_PROCESSES. */
pfw_binding pfw_bind_process_host(pfw_events *events, const pfw_shape *shape);

/* Such a host as people are to see it: missing if only its file is known. */
static inline pfw_value pfw_host_name(pfw_value host)
{
    return host.kind == PFW_NESTED ? PFW_NO_VALUE : host;
}

#endif
