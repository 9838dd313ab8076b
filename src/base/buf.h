/*
 * buf.h - a growable byte buffer, also used as an array of structs.
 *
 * A failed allocation sets `failed` and drops that write, so a run of appends
 * needs one check at its end. A zeroed pfw_buf is empty and ready.
 */
#ifndef PFW_BASE_BUF_H
#define PFW_BASE_BUF_H

#include "base/error.h"
#include "base/text.h"

typedef struct {
    char *data;
    size_t size, capacity;
    bool failed, is_mapped;
    struct pfw_pager *pager; /* usually NULL; it outlasts pfw_buf_free. See pager.h */
} pfw_buf;

static inline size_t pfw_buf_length(const pfw_buf *buf, size_t item_size)
{
    return buf->size / item_size;
}

/* A buffer's content as an array. */
#define PFW_ITEMS(buf, type) ((type *)(void *)(buf)->data)
#define PFW_LENGTH(buf, type) pfw_buf_length(buf, sizeof(type))

bool pfw_buf_grow(pfw_buf *buf, size_t extra);
void pfw_buf_free(pfw_buf *buf);

/* Makes room for extra bytes and returns where they go, or NULL. Leaves size alone. */
static inline char *pfw_buf_room(pfw_buf *buf, size_t extra)
{
    if (buf->capacity - buf->size <= extra && !pfw_buf_grow(buf, extra))
        return NULL;
    return buf->data + buf->size;
}

static inline void pfw_buf_add(pfw_buf *buf, const void *data, size_t size)
{
    char *to = pfw_buf_room(buf, size);
    if (to && size) {
        memcpy(to, data, size);
        buf->size += size;
    }
}

static inline void pfw_buf_text(pfw_buf *buf, pfw_text text)
{
    pfw_buf_add(buf, text.data, text.size);
}

static inline void pfw_buf_string(pfw_buf *buf, const char *string)
{
    pfw_buf_add(buf, string, strlen(string));
}

static inline void pfw_buf_char(pfw_buf *buf, char c)
{
    pfw_buf_add(buf, &c, 1);
}

static inline pfw_text pfw_buf_view(const pfw_buf *buf)
{
    return (pfw_text){buf->data ? buf->data : "", buf->size};
}

static inline pfw_status pfw_buf_check(const pfw_buf *buf, pfw_error *err)
{
    return buf->failed ? pfw_fail_memory(err) : PFW_OK;
}

void pfw_buf_repeat(pfw_buf *buf, char c, size_t count);

/* Adds zeros until it has at least that size. False if it has failed. */
static inline bool pfw_buf_reach(pfw_buf *buf, size_t size)
{
    if (buf->size < size)
        pfw_buf_repeat(buf, 0, size - buf->size);
    return !buf->failed;
}
void pfw_buf_printf(pfw_buf *buf, const char *format, ...) PFW_PRINTF(2);

/* Appends text in a form that is safe on a terminal. */
void pfw_buf_printable(pfw_buf *buf, pfw_text text);

/* Appends text with U+FFFD for each byte that is no UTF-8. */
void pfw_buf_utf8(pfw_buf *buf, pfw_text text);

/* The content with a terminator, which size does not count; "" after a failure. */
const char *pfw_buf_terminate(pfw_buf *buf);

#endif
