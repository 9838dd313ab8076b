#include "base/text.h"

#include <pfw/pfw.h>

int pfw_text_compare(pfw_text a, pfw_text b)
{
    size_t common = PFW_MIN(a.size, b.size);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool pfw_text_equal_nocase(pfw_text a, pfw_text b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++) {
        char x = a.data[i], y = b.data[i];
        if (x != y && !(pfw_is_letter(x) && (x ^ y) == 0x20))
            return false;
    }
    return true;
}

bool pfw_text_ends_nocase(pfw_text text, const char *suffix)
{
    size_t size = strlen(suffix);
    return text.size >= size &&
           pfw_text_equal_nocase((pfw_text){text.data + text.size - size, size},
                                 pfw_text_of(suffix));
}

pfw_text pfw_text_trim(pfw_text text)
{
    const char *end = text.data + text.size;
    const char *start = pfw_skip_space(text.data, end);
    while (end > start && pfw_is_space(end[-1]))
        end--;
    return pfw_text_between(start, end);
}

size_t pfw_count_newlines(pfw_text text)
{
    size_t count = 0;
    const char *end = text.data + text.size;
    for (const char *p = text.data; p < end && (p = memchr(p, '\n', (size_t)(end - p))); p++)
        count++;
    return count;
}

bool pfw_text_among(pfw_text text, const char *words)
{
    while (*words) {
        size_t size = 0;
        while (words[size] && words[size] != ' ')
            size++;
        if (pfw_text_equal(text, (pfw_text){words, size}))
            return true;
        words += size + (words[size] == ' ');
    }
    return false;
}

size_t pfw_utf8_length(const char *p, const char *end)
{
    const unsigned char *s = (const unsigned char *)p;
    if (s[0] < 0x80)
        return 1;
    if (s[0] < 0xc2 || s[0] > 0xf4)
        return 0;
    size_t length = s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
    if ((size_t)(end - p) < length)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
    unsigned low = s[0] == 0xe0 ? 0xa0 : s[0] == 0xf0 ? 0x90 : 0x80;
    unsigned high = s[0] == 0xed ? 0x9f : s[0] == 0xf4 ? 0x8f : 0xbf;
    if (s[1] < low || s[1] > high)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((s[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

static uint32_t code_point(const char *p, size_t length)
{
    const unsigned char *s = (const unsigned char *)p;
    uint32_t code = length == 1 ? s[0] : s[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (s[i] & 0x3fU);
    return code;
}

/* C0 and C1 controls, and the marks that reorder the text around them. */
static bool steers_terminal(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

size_t pfw_printable_char(const char **p, const char *end, char out[PFW_PRINTABLE_MAX])
{
    size_t length = pfw_utf8_length(*p, end);
    if (length && !steers_terminal(code_point(*p, length))) {
        memcpy(out, *p, length);
        *p += length;
        return length;
    }
    unsigned char byte = (unsigned char)*(*p)++;
    out[0] = '\\';
    if (byte == '\n' || byte == '\t') {
        out[1] = byte == '\n' ? 'n' : 't';
        return 2;
    }
    out[1] = 'x';
    out[2] = "0123456789abcdef"[byte >> 4];
    out[3] = "0123456789abcdef"[byte & 15];
    return 4;
}

char *pfw_printable(const char *text, char *out, size_t size)
{
    const char *end = text + strlen(text);
    size_t used = 0;
    while (text < end) {
        char spelled[PFW_PRINTABLE_MAX];
        size_t length = pfw_printable_char(&text, end, spelled);
        if (used + length >= size)
            break;
        memcpy(out + used, spelled, length);
        used += length;
    }
    out[used] = '\0';
    return out;
}

static size_t cells_of(uint32_t code)
{
    if (code >= 0x300 && code <= 0x36f)
        return 0;
    bool wide =
        (code >= 0x2e80 && code <= 0xd7a3) || (code >= 0xff01 && code <= 0xff60) || code >= 0x1f300;
    return wide ? 2 : 1;
}

size_t pfw_text_width(pfw_text text)
{
    size_t width = 0;
    const char *end = text.data + text.size;
    for (const char *p = text.data; p < end;) {
        size_t length = pfw_utf8_length(p, end);
        width += length > 1 ? cells_of(code_point(p, length)) : 1;
        p += length ? length : 1;
    }
    return width;
}

bool pfw_text_is_utf8(pfw_text text)
{
    for (size_t i = 0, size; i < text.size; i += size)
        if (!(size = pfw_utf8_length(text.data + i, text.data + text.size)))
            return false;
    return true;
}
