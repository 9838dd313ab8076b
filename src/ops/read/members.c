/* members.c - pfw_record_members. The text is valid, but no read depends on that. */
#include <pfw/internal/members.h>

#include "base/text.h"

static bool is_ending(char c)
{
    return c == ',' || c == '}' || pfw_is_space(c);
}

/* From after an opening quote to the closing one, eight bytes at a time. */
static inline const char *string_end(const char *p, const char *end, uint8_t *escaped)
{
    const uint64_t ones = 0x0101010101010101U;
    while (p < end) {
        if (end - p >= 8) {
            uint64_t word;
            memcpy(&word, p, 8);
            uint64_t quotes = word ^ ones * '"', slashes = word ^ ones * '\\';
            uint64_t found =
                (((quotes - ones) & ~quotes) | ((slashes - ones) & ~slashes)) & ones * 0x80;
            p += found ? __builtin_ctzll(found) / 8 : 8;
            if (!found)
                continue;
        }
        if (*p == '"')
            return p;
        *escaped |= *p == '\\';
        p += *p == '\\' && end - p > 1 ? 2 : 1;
    }
    return end;
}

static const char *container_end(const char *p, const char *end)
{
    uint8_t escaped = 0;
    for (size_t depth = 0; p < end; p++) {
        if (*p == '"' && (p = string_end(p + 1, end, &escaped)) == end)
            break;
        depth += (*p | 0x20) == '{';
        if ((*p | 0x20) == '}' && --depth == 0)
            return p + 1;
    }
    return end;
}

static pfw_member_type type_at(char first)
{
    switch (first) {
    case '"':
        return PFW_MEMBER_STRING;
    case '{':
        return PFW_MEMBER_OBJECT;
    case '[':
        return PFW_MEMBER_ARRAY;
    case 'n':
        return PFW_MEMBER_NULL;
    case 't':
        return PFW_MEMBER_TRUE;
    case 'f':
        return PFW_MEMBER_FALSE;
    default:
        return PFW_MEMBER_NUMBER;
    }
}

size_t pfw_record_members(const char *json, size_t size, pfw_record_member *members,
                          size_t capacity)
{
    const char *end = json + size, *p = json;
    size_t count = 0;
    for (;; count++) {
        while (p < end && *p != '"')
            p++;
        if (p == end)
            return count;
        pfw_record_member m = {.key_at = (uint32_t)(++p - json)};
        p = string_end(p, end, &m.key_escaped);
        m.key_size = (uint32_t)(p - json) - m.key_at;
        for (p += p < end; p < end && (*p == ':' || pfw_is_space(*p));)
            p++;
        if (p == end)
            return count;

        m.type = (uint8_t)type_at(*p);
        p += m.type == PFW_MEMBER_STRING;
        m.value_at = (uint32_t)(p - json);
        if (m.type == PFW_MEMBER_STRING)
            p = string_end(p, end, &m.value_escaped);
        else if (m.type >= PFW_MEMBER_ARRAY)
            p = container_end(p, end);
        while (m.type < PFW_MEMBER_STRING && p < end && !is_ending(*p))
            p++;
        m.value_size = (uint32_t)(p - json) - m.value_at;
        p += m.type == PFW_MEMBER_STRING && p < end;
        if (count < capacity)
            members[count] = m;
    }
}
