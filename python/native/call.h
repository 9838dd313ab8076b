/*
 * call.h - one use of the library: its cancel flag, its messages and its reader.
 *
 * Nothing here needs the GIL, and any thread may use it. All calls are listed,
 * so that they can be stopped before the process exits.
 */
#ifndef PFW_NATIVE_CALL_H
#define PFW_NATIVE_CALL_H

#include <pfw/reader.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { POLL_MS = 50 }; /* the longest wait between two looks at signals */

typedef struct call call;

typedef struct message {
    struct message *next;
    pfw_severity severity;
    char text[];
} message;

/* Fills in err, and returns code. */
pfw_status set_error(pfw_error *err, pfw_status code, const char *text);

/* Installs the handlers for fork. Returns 0 or an errno value. */
int calls_setup(void);

/* Stops every call, and refuses new work. */
void calls_stop_all(void);

/* Points the cancel flag and the callbacks of options at a new call. NULL if out of memory. */
call *call_new(pfw_options *options);
const pfw_options *call_options(const call *c); /* their strings last while the job runs */
call *call_retain(call *c);
void call_release(call *c); /* the last owner stops the call; accepts NULL */

/* These enclose work in the library. call_enter fails if the call was stopped. */
pfw_status call_enter(call *c, pfw_error *err);
void call_leave(call *c);

void call_cancel(call *c); /* does not wait */
void call_stop(call *c);   /* cancels, waits for the work, and closes the reader */

/* Hands a reader over, between call_enter and call_leave. */
void call_set_reader(call *c, pfw_reader *reader);

/* pfw_reader_next, for at most POLL_MS. At the end it fills in summary, if not NULL. */
pfw_status call_next(call *c, pfw_piece **piece, pfw_summary *summary, pfw_error *err);

/* The oldest message, which the caller frees, or NULL. */
message *call_take_message(call *c);
bool call_has_messages(call *c);

pfw_progress call_progress(call *c); /* the latest; zeros before the first */

/* Makes a PFW_EPARTIAL name the first file that was left out. */
void call_explain(call *c, pfw_error *err);

#endif
