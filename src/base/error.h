/* error.h - filling in a pfw_error. Every function here accepts a NULL err. */
#ifndef PFW_BASE_ERROR_H
#define PFW_BASE_ERROR_H

#include <pfw/pfw.h>

#define PFW_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Control characters in the message are spelled out, so it may quote any text.
 * A nonzero os_errno appends the system's reason. */
void pfw_error_set(pfw_error *err, pfw_status code, int os_errno, const char *format, ...)
    PFW_PRINTF(4);

/* These are macros so that analysers see that they never yield PFW_OK. */
#define pfw_fail(err, code, ...) (pfw_error_set(err, code, 0, __VA_ARGS__), (code))
#define pfw_fail_os(err, os_errno, ...)                                                            \
    (pfw_error_set(err, PFW_EIO, os_errno, __VA_ARGS__), PFW_EIO)
#define pfw_fail_memory(err)                                                                       \
    pfw_fail(err, PFW_ENOMEM, "out of memory; try fewer threads or a narrower query")
#define pfw_fail_canceled(err) pfw_fail(err, PFW_ECANCELED, "canceled")

/* Passes on an error that was recorded elsewhere. */
static inline pfw_status pfw_fail_as(pfw_error *err, const pfw_error *cause)
{
    if (err && err != cause)
        *err = *cause;
    return cause->code;
}

/* The same, with the name of the file in which it lies put before the message. */
void pfw_error_within(pfw_error *err, const pfw_error *cause, const char *path);

/* Returns from the calling function unless the call succeeds. */
#define PFW_TRY(call)                                                                              \
    do {                                                                                           \
        pfw_status tried = (call);                                                                 \
        if (tried != PFW_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

#endif
