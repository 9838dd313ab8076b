/* message.c - errors, warnings, notes and summaries on standard error. */
#include "message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "progress.h"
#include "signals.h"

enum { MESSAGE_BYTES = 2048, LONGEST_ESCAPE = 4 };

bool (*cli_intercept)(bool is_error, const char *text);

static const char *prefix_of(pfw_severity severity)
{
    if (severity == PFW_ERROR)
        return "pfw: error: ";
    return severity == PFW_WARNING ? "pfw: warning: " : "pfw: note: ";
}

/* A failure to write here has nowhere to be reported. */
static void print_line(const char *prefix, const char *text)
{
    if (cli_intercept && cli_intercept(strcmp(prefix, prefix_of(PFW_ERROR)) == 0, text))
        return;
    cli_progress_erase();
    (void)fprintf(stderr, "%s%s\n", prefix, text);
}

__attribute__((format(printf, 2, 0))) static void print_safely(const char *prefix,
                                                               const char *format, va_list args)
{
    char text[MESSAGE_BYTES];
    char safe[MESSAGE_BYTES * LONGEST_ESCAPE];
    vsnprintf(text, sizeof text, format, args);
    print_line(prefix, pfw_printable(text, safe, sizeof safe));
}

void cli_warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_safely(prefix_of(PFW_WARNING), format, args);
    va_end(args);
}

void cli_note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_safely(prefix_of(PFW_NOTE), format, args);
    va_end(args);
}

void cli_summary(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_safely("", format, args);
    va_end(args);
}

void cli_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_safely(prefix_of(PFW_ERROR), format, args);
    va_end(args);
}

int cli_usage_error(const cli_call *call, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_safely(prefix_of(PFW_ERROR), format, args);
    va_end(args);
    if (call)
        cli_note("'%s --help' lists the options, with examples", cli_call_label(call).text);
    else
        cli_note("'%s --help' lists the commands", cli_program);
    return CLI_USAGE;
}

int cli_out_of_memory(void)
{
    cli_error("out of memory");
    return CLI_FAILED;
}

void cli_on_message(void *user, pfw_severity severity, const char *message)
{
    (void)user;
    print_line(prefix_of(severity), message);
}

int cli_exit_code(pfw_status status, const pfw_error *err)
{
    if (status == PFW_OK)
        return CLI_DONE;
    if (cli_cancel)
        return CLI_FAILED; /* the signal says it all */
    if (status == PFW_EIO && err->os_errno == EPIPE)
        return CLI_DONE; /* the reader has what it wanted */
    cli_on_message(NULL, PFW_ERROR, err->message);
    return status == PFW_EINVAL || status == PFW_EQUERY ? CLI_USAGE : CLI_FAILED;
}
