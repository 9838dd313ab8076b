/* calls.h - which calls are I/O, of what kind, and how many bytes they moved. */
#ifndef PFW_EVENT_CALLS_H
#define PFW_EVENT_CALLS_H

#include "event/events.h"

/* Whether a shape's category is one whose events are libc or system calls. */
bool pfw_shape_is_call(const pfw_shape *shape);

/* The libc calls that wait for another process or thread. */
#define PFW_CHILD_WAITS "wait wait3 wait4 waitid waitpid system pclose pthread_join"

/* "read", "write", "sync" or "metadata" for the name of a libc call; missing for any other. */
pfw_value pfw_io_kind_of(pfw_value name);

/* The first five are the kinds; those from OPEN to CLOSE are metadata in more detail. */
typedef enum {
    PFW_DOES_READ,
    PFW_DOES_WRITE,
    PFW_DOES_SYNC,
    PFW_DOES_OTHER_IO,
    PFW_DOES_METADATA,
    PFW_DOES_OPEN,
    PFW_DOES_SEEK, /* returns the new position */
    PFW_DOES_STREAM_SEEK,
    PFW_DOES_REWIND,
    PFW_DOES_MAP,
    PFW_DOES_CLOSE,
    PFW_DOES_NO_IO
} pfw_call_action;

extern const char *const pfw_io_kind_names[PFW_DOES_METADATA + 1];

/* For a call of any layer. Only those of libc have more detail than their kind. */
pfw_call_action pfw_call_action_of(pfw_text cat, pfw_text name);
pfw_call_action pfw_libc_action_of(pfw_value name);

/* Whether a negative `ret` of a libc call is a failure, and not the end of the file. */
bool pfw_fails_if_negative(pfw_text name);

/* Binds a word that follows from cat and name, or is missing for NULL. */
typedef const char *(*pfw_labeller)(pfw_text cat, pfw_text name);
pfw_binding pfw_bind_label(pfw_chunk *chunk, const pfw_shape *shape, pfw_labeller label);

/* Whether the `ret` of a call of this name is its bytes. */
bool pfw_returns_bytes(pfw_value name);

/* Args by which `pfw aggregate` says what a row's cat, name and ret do not. */
#define PFW_STATED_PREFIX "dft_io_"
#define PFW_STATED_BYTES PFW_STATED_PREFIX "bytes"     /* with _sum, _min and _max */
#define PFW_STATED_WRITTEN PFW_STATED_PREFIX "written" /* of those bytes */
#define PFW_STATED_CALLS PFW_STATED_PREFIX "cnt"       /* that have a size, if not all do */
#define PFW_STATED_DURATION PFW_STATED_PREFIX "dur"    /* of those calls, in microseconds */

pfw_binding pfw_bind_io_kind(pfw_events *events, const pfw_shape *shape);
pfw_binding pfw_bind_bytes(pfw_events *events, const pfw_shape *shape);

/* The same for "_sum"; for "_min" and "_max", the bytes of an aggregate's smallest and largest
 * call. */
pfw_binding pfw_bind_bytes_of(pfw_events *events, const pfw_shape *shape, const char *suffix);

/* A counter's `ret` with such a suffix in the rows that are no known call, and `bytes` in others.
 */
pfw_binding pfw_bind_counter_size(pfw_events *events, const pfw_shape *shape, const char *suffix);

/* Where an aggregate record says how many calls it stands for. NULL for any other record. */
const pfw_member *pfw_find_call_count(pfw_chunk *chunk, const pfw_shape *shape);

/* How many of the rows are aggregates whose bytes are too low or unknown, because they mix in
 * failed calls or several item sizes. */
uint64_t pfw_count_lossy_aggregates(pfw_events *events, pfw_selection rows);

/* The column of `ret`, if the bytes of a binding are just its values, or 0 for negative ones. */
const int64_t *pfw_plain_returns(const pfw_binding *bytes);

#endif
