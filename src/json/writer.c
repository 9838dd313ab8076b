#include "json/writer.h"

#include <inttypes.h>

static void escape_byte(pfw_buf *out, unsigned char byte)
{
    if (byte == '"' || byte == '\\')
        pfw_buf_add(out, (char[]){'\\', (char)byte}, 2);
    else if (byte == '\n')
        pfw_buf_string(out, "\\n");
    else if (byte == '\t')
        pfw_buf_string(out, "\\t");
    else if (byte < 0x80)
        pfw_buf_printf(out, "\\u%04x", byte);
    else
        pfw_buf_string(out, "\xef\xbf\xbd");
}

void pfw_json_escape(pfw_buf *out, pfw_text text)
{
    const char *end = text.data + text.size, *run = text.data;
    for (const char *p = run; p < end;) {
        unsigned char byte = (unsigned char)*p;
        size_t length = byte >= 0x80 ? pfw_utf8_length(p, end)
                                     : byte >= ' ' && byte != '"' && byte != '\\' && byte != 0x7f;
        if (length) {
            p += length;
            continue;
        }
        pfw_buf_text(out, pfw_text_between(run, p));
        escape_byte(out, byte);
        run = ++p;
    }
    pfw_buf_text(out, pfw_text_between(run, end));
}

void pfw_json_string(pfw_buf *out, pfw_text text)
{
    pfw_buf_char(out, '"');
    pfw_json_escape(out, text);
    pfw_buf_char(out, '"');
}

void pfw_json_key(pfw_buf *out, const char *key)
{
    pfw_json_text_key(out, pfw_text_of(key));
}

void pfw_json_text_key(pfw_buf *out, pfw_text key)
{
    if (out->size && out->data[out->size - 1] != '{')
        pfw_buf_char(out, ',');
    pfw_json_string(out, key);
    pfw_buf_char(out, ':');
}

void pfw_json_open(pfw_buf *out, const char *key, char bracket)
{
    if (key)
        pfw_json_key(out, key);
    pfw_buf_char(out, bracket);
}

void pfw_json_put_string(pfw_buf *out, const char *key, const char *string)
{
    pfw_json_key(out, key);
    if (string)
        pfw_json_string(out, pfw_text_of(string));
    else
        pfw_buf_string(out, "null");
}

void pfw_json_put_count(pfw_buf *out, const char *key, uint64_t count)
{
    pfw_json_key(out, key);
    pfw_buf_printf(out, "%" PRIu64, count);
}

void pfw_json_put_bool(pfw_buf *out, const char *key, bool value)
{
    pfw_json_key(out, key);
    pfw_buf_string(out, value ? "true" : "false");
}

void pfw_json_join_lines(pfw_buf *json, size_t from)
{
    if (from >= json->size)
        return;
    const char *end = json->data + json->size;
    char *to = json->data + from;
    for (const char *p = to; p < end;) {
        if (*p == '\n' || *p == '\r')
            p = pfw_skip_space(p, end);
        else
            *to++ = *p++;
    }
    json->size = (size_t)(to - json->data);
}
