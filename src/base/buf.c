#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/pager.h"

enum { SMALLEST_PAGED = 1 << 20 };

bool pfw_buf_grow(pfw_buf *buf, size_t extra)
{
    char *data = NULL;
    size_t capacity = 0;
    if (!buf->failed && extra < SIZE_MAX / 4 - buf->size) {
        capacity = PFW_MAX(buf->size + extra + 64, buf->capacity * 2);
        bool is_paged =
            buf->is_mapped || (buf->pager && buf->pager->is_on && capacity >= SMALLEST_PAGED);
        data = is_paged ? pfw_pager_map(buf, capacity) : realloc(buf->data, capacity);
    }
    if (!data) {
        buf->failed = true;
        return false;
    }
    buf->data = data;
    buf->capacity = capacity;
    return true;
}

void pfw_buf_free(pfw_buf *buf)
{
    if (buf->is_mapped)
        pfw_pager_unmap(buf);
    else
        free(buf->data);
    *buf = (pfw_buf){.pager = buf->pager};
}

void pfw_buf_repeat(pfw_buf *buf, char c, size_t count)
{
    char *to = pfw_buf_room(buf, count);
    if (to) {
        memset(to, c, count);
        buf->size += count;
    }
}

void pfw_buf_printf(pfw_buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int size = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *to = size < 0 ? NULL : pfw_buf_room(buf, (size_t)size + 1);
    if (!to) {
        buf->failed = true;
        return;
    }
    va_start(args, format);
    (void)vsnprintf(to, (size_t)size + 1, format, args);
    va_end(args);
    buf->size += (size_t)size;
}

void pfw_buf_printable(pfw_buf *buf, pfw_text text)
{
    const char *end = text.data + text.size;
    for (const char *p = text.data; p < end;) {
        const char *run = p;
        while (p < end && *p >= ' ' && *p <= '~')
            p++;
        pfw_buf_text(buf, pfw_text_between(run, p));
        if (p < end) {
            char spelled[PFW_PRINTABLE_MAX];
            size_t size = pfw_printable_char(&p, end, spelled);
            pfw_buf_add(buf, spelled, size);
        }
    }
}

const char *pfw_buf_terminate(pfw_buf *buf)
{
    char *end = pfw_buf_room(buf, 1);
    if (!end || buf->failed)
        return "";
    *end = '\0';
    return buf->data;
}

void pfw_buf_utf8(pfw_buf *buf, pfw_text text)
{
    const char *valid = text.data, *end = text.data + text.size;
    for (const char *p = valid; p < end;) {
        size_t size = (unsigned char)*p < 0x80 ? 1 : pfw_utf8_length(p, end);
        p += size;
        if (size)
            continue;
        pfw_buf_text(buf, pfw_text_between(valid, p));
        pfw_buf_string(buf, "\xef\xbf\xbd");
        valid = ++p;
    }
    pfw_buf_text(buf, pfw_text_between(valid, end));
}
