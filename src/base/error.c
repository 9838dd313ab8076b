#include "base/error.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* strerror is not thread-safe, and strerror_r has two incompatible forms. */
static void append_reason(char *text, size_t size, int os_errno)
{
    size_t used = strlen(text);
    locale_t locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!locale) {
        (void)snprintf(text + used, size - used, ": error %d", os_errno);
        return;
    }
    (void)snprintf(text + used, size - used, ": %s", strerror_l(os_errno, locale));
    freelocale(locale);
}

void pfw_error_set(pfw_error *err, pfw_status code, int os_errno, const char *format, ...)
{
    if (!err)
        return;
    char text[8192];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (os_errno)
        append_reason(text, sizeof text, os_errno);

    /* A long path must not push out the cause, which follows it. */
    enum { HEAD = 300, TAIL = 600 };
    size_t size = strlen(text);
    if (size > HEAD + TAIL + 3) {
        memset(text + HEAD, '.', 3);
        memmove(text + HEAD + 3, text + size - TAIL, TAIL + 1);
    }
    err->code = code;
    err->os_errno = os_errno;
    pfw_printable(text, err->message, sizeof err->message);
}

void pfw_error_within(pfw_error *err, const pfw_error *cause, const char *path)
{
    if (!err)
        return;
    char name[200];
    *err = (pfw_error){.code = cause->code, .os_errno = cause->os_errno};
    (void)snprintf(err->message, sizeof err->message, "%s: %.820s",
                   pfw_printable(path, name, sizeof name), cause->message);
}
