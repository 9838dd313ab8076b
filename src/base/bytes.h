/* bytes.h - writing and reading the varints and strings that stored formats are made of. */
#ifndef PFW_BASE_BYTES_H
#define PFW_BASE_BYTES_H

#include "base/buf.h"

static inline void pfw_put_varint(pfw_buf *out, uint64_t value)
{
    char *p = pfw_buf_room(out, 10);
    if (!p)
        return;
    for (; value >= 0x80; value >>= 7)
        *p++ = (char)(value | 0x80);
    *p++ = (char)value;
    out->size = (size_t)(p - out->data);
}

static inline void pfw_put_text(pfw_buf *out, pfw_text text)
{
    pfw_put_varint(out, text.size);
    pfw_buf_text(out, text);
}

/* What is appended between these two becomes a string, as by pfw_put_text. */
static inline size_t pfw_begin_text(pfw_buf *out)
{
    pfw_buf_char(out, 0);
    return out->size;
}

static inline void pfw_end_text(pfw_buf *out, size_t start)
{
    size_t size = out->size - start, more = 0;
    for (size_t rest = size; rest >= 0x80; rest >>= 7)
        more++;
    if (!pfw_buf_room(out, more) || out->failed)
        return;
    char *p = out->data + start - 1;
    if (more)
        memmove(p + 1 + more, p + 1, size);
    out->size += more;
    for (; size >= 0x80; size >>= 7)
        *p++ = (char)(size | 0x80);
    *p = (char)size;
}

/* Maps small numbers of either sign to small unsigned ones. */
static inline uint64_t pfw_zigzag(uint64_t value)
{
    return value << 1 ^ (0 - (value >> 63));
}

static inline uint64_t pfw_unzigzag(uint64_t value)
{
    return value >> 1 ^ (0 - (value & 1));
}

static inline void pfw_put_signed(pfw_buf *out, int64_t value)
{
    pfw_put_varint(out, pfw_zigzag((uint64_t)value));
}

/* A read that does not fit sets `bad`, and it and all later ones yield nothing. */
typedef struct {
    const char *p, *end;
    bool bad;
} pfw_cursor;

static inline pfw_cursor pfw_cursor_on(pfw_text text)
{
    return (pfw_cursor){text.data, text.data + text.size, false};
}

static inline size_t pfw_cursor_left(const pfw_cursor *in)
{
    return (size_t)(in->end - in->p);
}

static inline void pfw_cursor_fail(pfw_cursor *in)
{
    in->p = in->end;
    in->bad = true;
}

static inline uint64_t pfw_get_varint(pfw_cursor *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->p < in->end; shift += 7) {
        unsigned char byte = (unsigned char)*in->p++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    pfw_cursor_fail(in);
    return 0;
}

static inline int64_t pfw_get_signed(pfw_cursor *in)
{
    return (int64_t)pfw_unzigzag(pfw_get_varint(in));
}

static inline uint64_t pfw_get_at_most(pfw_cursor *in, uint64_t most)
{
    uint64_t value = pfw_get_varint(in);
    if (value <= most)
        return value;
    pfw_cursor_fail(in);
    return 0;
}

static inline pfw_text pfw_get_text(pfw_cursor *in)
{
    uint64_t size = pfw_get_varint(in);
    if (size > pfw_cursor_left(in)) {
        pfw_cursor_fail(in);
        size = 0;
    }
    in->p += size;
    return (pfw_text){in->p - size, (size_t)size};
}

/* A struct of numbers whose size is a multiple of 8, word by word. Only the same build of the
 * library can read it, so it is for exchange and not for storage. */
static inline void pfw_put_words(pfw_buf *out, const void *from, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)from + at, sizeof word);
        pfw_put_varint(out, pfw_zigzag(word));
    }
}

static inline void pfw_get_words(pfw_cursor *in, void *into, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = pfw_unzigzag(pfw_get_varint(in));
        memcpy((char *)into + at, &word, sizeof word);
    }
}

/* The length of a list whose items take a byte or more each. */
static inline size_t pfw_get_count(pfw_cursor *in)
{
    return (size_t)pfw_get_at_most(in, pfw_cursor_left(in));
}

static inline void pfw_put_error(pfw_buf *out, const pfw_error *error)
{
    pfw_put_varint(out, error->code);
    pfw_put_varint(out, (uint64_t)error->os_errno);
    pfw_put_text(out, pfw_text_of(error->message));
}

static inline pfw_error pfw_get_error(pfw_cursor *in)
{
    pfw_error error = {.code = (pfw_status)pfw_get_at_most(in, PFW_ENAMES)};
    error.os_errno = (int)pfw_get_at_most(in, INT32_MAX);
    pfw_text message = pfw_get_text(in);
    memcpy(error.message, message.data, PFW_MIN(message.size, sizeof error.message - 1));
    return error;
}

#endif
