#include "event/key.h"

#include "event/events.h"

pfw_key_style pfw_key_style_of(pfw_text path)
{
    if (pfw_path_is_numeric(path))
        return PFW_KEY_NUMERIC;
    return pfw_path_is_hash(path) ? PFW_KEY_HASH : PFW_KEY_PLAIN;
}

bool pfw_key_add(pfw_buf *key, pfw_value value, pfw_key_style style)
{
    if (style == PFW_KEY_NUMERIC && pfw_value_exists(pfw_value_as_number(value)))
        value = pfw_value_as_number(value);
    bool is_number = pfw_value_is_number(value);
    bool is_text = is_number || pfw_value_is_string(value);
    if (!pfw_value_exists(value))
        value = PFW_NO_VALUE;
    pfw_buf_char(key, (char)(is_text ? PFW_STRING : value.kind));

    char room[PFW_NUMBER_TEXT];
    uint32_t size = 0;
    size_t size_at = key->size;
    pfw_buf_add(key, &size, sizeof size);
    if (is_number && (value.kind != PFW_FIXED || value.scale) && style != PFW_KEY_HASH)
        pfw_number_normalize(pfw_value_text(value, room), 0, key);
    else
        pfw_buf_text(key, pfw_value_text(value, room));
    size = (uint32_t)(key->size - size_at - sizeof size);
    if (!key->failed)
        memcpy(key->data + size_at, &size, sizeof size);
    return is_number;
}

pfw_value pfw_key_next(const char **p, bool unquoted)
{
    uint32_t size;
    pfw_value_kind kind = (pfw_value_kind) * *p;
    memcpy(&size, *p + 1, sizeof size);
    pfw_text text = {*p + 1 + sizeof size, size};
    *p = text.data + size;
    if (kind == PFW_BOOL)
        return (pfw_value){.kind = PFW_BOOL, .number = pfw_text_is(text, "true")};
    return kind == PFW_MISSING ? PFW_NO_VALUE : pfw_text_value(unquoted ? PFW_NUMBER : kind, text);
}
