/*
 * journal.h - every I/O call in about 15 bytes, to be replayed in the order of time.
 *
 * Some measures need facts about the whole job: its bounds, the median of a kind of call, the
 * size of a file. A replay is much cheaper than a second scan. Past its budget it is on disk.
 */
#ifndef PFW_OPS_DIAGNOSE_MEASURE_JOURNAL_H
#define PFW_OPS_DIAGNOSE_MEASURE_JOURNAL_H

#include "base/spill.h"

enum {
    PFW_CALL_STDIO = 1 << 0,
    PFW_CALL_REPEAT = 1 << 1,   /* its process had read most of those bytes before */
    PFW_CALL_PLACED = 1 << 2,   /* its offset is known */
    PFW_CALL_BACKWARD = 1 << 3, /* it starts before the end of its thread's last in that file */
    PFW_CALL_REOPENED = 1 << 4, /* metadata of a file that its process keeps opening */
    PFW_CALL_MISALIGNED = 1 << 5,
    PFW_CALL_FAILED = 1 << 6,
    PFW_CALL_IN_VAIN = 1 << 7, /* an open that records no result, and that nothing follows */
    PFW_CALL_AGGREGATE = 1 << 8,
    PFW_CALL_UNTIMED = 1 << 9,
    PFW_CALL_TIME_ONLY = 1 << 10 /* a library's time between the calls inside it; its count is 0 */
};

/* Times are nanoseconds. */
typedef struct {
    int64_t start, duration; /* of an aggregate: that of its record, and the sum over its calls */
    /* On its process's *exposed clock*, which stands still while the process gets on. */
    int64_t exposed_start, exposed_duration;
    int64_t bytes;         /* -1 if unknown */
    int64_t count, extent; /* 1 and the duration, unless it is an aggregate */
    uint32_t file, group;
    uint32_t phase; /* from 1; 0 outside any */
    uint32_t flags;
} pfw_io_call;

/* Starts zeroed, with the budget and the stop of `blocks` set. */
typedef struct {
    pfw_spill blocks;
    pfw_buf block;
    uint32_t count; /* of the calls in it */
    int64_t first_start;
    pfw_io_call last;
} pfw_journal;

/* A process's calls must come together, in the order of their starts, and then be flushed. */
pfw_status pfw_journal_add(pfw_journal *journal, uint32_t process, const pfw_io_call *call,
                           pfw_error *err);
pfw_status pfw_journal_flush(pfw_journal *journal, pfw_error *err);

typedef void (*pfw_call_visitor)(void *state, uint32_t process, const pfw_io_call *call);
pfw_status pfw_journal_replay(pfw_journal *journal, pfw_call_visitor visit, void *state,
                              pfw_error *err);
void pfw_journal_free(pfw_journal *journal);

#endif
