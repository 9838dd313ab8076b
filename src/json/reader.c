#include "json/reader.h"

#include "base/number.h"

typedef struct {
    const char *start, *p, *end;
    pfw_buf *members; /* NULL while inside an array */
} reader;

static int hex_value(char c)
{
    if (pfw_is_digit(c))
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

size_t pfw_json_escape_length(const char *p, const char *end)
{
    if (end - p < 2)
        return 0;
    if (p[1] != 'u')
        return p[1] && strchr("\"\\/bfnrt", p[1]) ? 2 : 0;
    if (end - p < 6)
        return 0;
    for (int i = 2; i < 6; i++)
        if (hex_value(p[i]) < 0)
            return 0;
    return 6;
}

/* Skips ASCII that stands for itself in a string, eight bytes at a time. */
static const char *skip_plain(const char *p, const char *end)
{
    const uint64_t ones = 0x0101010101010101U, highs = ones * 0x80;
    for (; end - p >= 8; p += 8) {
        uint64_t word;
        memcpy(&word, p, 8);
        /* A borrow can flag a byte wrongly, but only above one that is flagged rightly. */
        uint64_t special = (word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
                            ((word ^ ones * '\\') - ones)) &
                           highs;
        if (special)
            return p + __builtin_ctzll(special) / 8;
    }
    while (p < end && (signed char)*p >= ' ' && *p != '"' && *p != '\\')
        p++;
    return p;
}

/* Returns the closing quote, or else where the string stops being valid. */
static const char *scan_string(const char *p, const char *end, bool *escaped)
{
    *escaped = false;
    while ((p = skip_plain(p, end)) < end) {
        size_t length = 0;
        if (*p == '\\') {
            length = pfw_json_escape_length(p, end);
            *escaped = true;
        } else if (*p & 0x80) {
            length = pfw_utf8_length(p, end);
        }
        if (!length)
            break;
        p += length;
    }
    return p;
}

const char *pfw_json_check_string(const char *p, const char *end, bool *escaped)
{
    p = scan_string(p, end, escaped);
    return p < end && *p == '"' ? p : NULL;
}

/* A fault this near the end may be a token that more text would complete. */
static pfw_json_status fault(const reader *r)
{
    enum { LONGEST_PART = 5 }; /* "\u123" */
    if (r->end - r->p > LONGEST_PART)
        return PFW_JSON_INVALID;
    for (const char *p = r->p; p < r->end; p++)
        if (pfw_is_space(*p) || *p == '}')
            return PFW_JSON_INVALID;
    return PFW_JSON_CUT;
}

static bool take(reader *r, char c)
{
    r->p = pfw_skip_space(r->p, r->end);
    if (r->p == r->end || *r->p != c)
        return false;
    r->p++;
    return true;
}

static bool take_word(reader *r, const char *word)
{
    if (!pfw_text_starts(pfw_text_between(r->p, r->end), word))
        return false;
    r->p += strlen(word);
    return true;
}

static bool take_string(reader *r, uint32_t *at, uint32_t *size, bool *escaped)
{
    if (!take(r, '"'))
        return false;
    const char *first = r->p;
    r->p = scan_string(first, r->end, escaped);
    if (r->p == r->end || *r->p != '"')
        return false;
    *at = (uint32_t)(first - r->start);
    *size = (uint32_t)(r->p++ - first);
    return true;
}

static pfw_json_status read_value(reader *r, unsigned depth, pfw_member *member);

static pfw_json_status read_array(reader *r, unsigned depth)
{
    if (depth > PFW_MAX_DEPTH)
        return PFW_JSON_TOO_DEEP;
    if (take(r, ']'))
        return PFW_JSON_OK;
    pfw_buf *members = r->members;
    r->members = NULL;
    pfw_json_status status;
    do {
        pfw_member element;
        status = read_value(r, depth, &element);
    } while (status == PFW_JSON_OK && take(r, ','));
    r->members = members;
    return status != PFW_JSON_OK || take(r, ']') ? status : fault(r);
}

static pfw_json_status read_member(reader *r, unsigned depth)
{
    pfw_member member = {0};
    if (!take_string(r, &member.key_at, &member.key_size, &member.key_escaped) || !take(r, ':'))
        return fault(r);
    if (!r->members)
        return read_value(r, depth, &member);

    /* Its place comes before those of the members nested in it. */
    size_t index = PFW_LENGTH(r->members, pfw_member);
    pfw_buf_add(r->members, &member, sizeof member);
    if (r->members->failed)
        return PFW_JSON_NO_MEMORY;
    pfw_json_status status = read_value(r, depth, &member);
    member.next = (uint32_t)PFW_LENGTH(r->members, pfw_member);
    PFW_ITEMS(r->members, pfw_member)[index] = member;
    return status;
}

static pfw_json_status read_object(reader *r, unsigned depth)
{
    if (depth > PFW_MAX_DEPTH)
        return PFW_JSON_TOO_DEEP;
    if (take(r, '}'))
        return PFW_JSON_OK;
    pfw_json_status status;
    do {
        status = read_member(r, depth);
    } while (status == PFW_JSON_OK && take(r, ','));
    return status != PFW_JSON_OK || take(r, '}') ? status : fault(r);
}

static pfw_json_status read_value(reader *r, unsigned depth, pfw_member *member)
{
    r->p = pfw_skip_space(r->p, r->end);
    if (r->p == r->end)
        return PFW_JSON_CUT;
    if (*r->p == '"') {
        member->type = PFW_JSON_STRING;
        return take_string(r, &member->value_at, &member->value_size, &member->value_escaped)
                   ? PFW_JSON_OK
                   : fault(r);
    }
    const char *first = r->p;
    pfw_json_status status = PFW_JSON_OK;
    size_t digits = pfw_number_length(r->p, r->end);
    if (digits) {
        member->type = PFW_JSON_NUMBER;
        r->p += digits;
    } else if (take(r, '{')) {
        member->type = PFW_JSON_OBJECT;
        status = read_object(r, depth + 1);
    } else if (take(r, '[')) {
        member->type = PFW_JSON_ARRAY;
        status = read_array(r, depth + 1);
    } else if (take_word(r, "null")) {
        member->type = PFW_JSON_NULL;
    } else if (take_word(r, "true")) {
        member->type = PFW_JSON_TRUE;
    } else if (take_word(r, "false")) {
        member->type = PFW_JSON_FALSE;
    } else {
        status = fault(r);
    }
    member->value_at = (uint32_t)(first - r->start);
    member->value_size = (uint32_t)(r->p - first);
    return status;
}

pfw_json_status pfw_json_read(pfw_text text, pfw_buf *storage, pfw_object *object)
{
    reader r = {text.data, text.data, text.data + text.size, storage};
    storage->size = 0;
    pfw_json_status status = take(&r, '{') ? read_object(&r, 1) : fault(&r);
    *object = (pfw_object){text.data, PFW_ITEMS(storage, pfw_member), (uint32_t)(r.p - r.start),
                           (uint32_t)PFW_LENGTH(storage, pfw_member)};
    return status;
}

const char *pfw_json_check_array(const char *p, const char *end, unsigned depth_around)
{
    reader r = {p, p + 1, end, NULL};
    return p < end && *p == '[' && read_array(&r, depth_around + 1) == PFW_JSON_OK ? r.p : NULL;
}

pfw_json_items pfw_json_items_of(pfw_text json)
{
    bool is_array = *json.data == '[';
    return (pfw_json_items){json.data + is_array, json.data + json.size - is_array};
}

bool pfw_json_next_item(pfw_json_items *items, pfw_text *item)
{
    const char *start = pfw_skip_space(items->p, items->end);
    reader r = {start, start, items->end, NULL};
    pfw_member unused;
    if (start == items->end || read_value(&r, 0, &unused) != PFW_JSON_OK)
        return false;
    *item = pfw_text_between(start, r.p);
    items->p = pfw_skip_space(r.p, items->end);
    items->p += items->p < items->end;
    return true;
}

static uint32_t hex4(const char *p)
{
    uint32_t code = 0;
    for (int i = 0; i < 4; i++)
        code = code << 4 | (uint32_t)hex_value(p[i]);
    return code;
}

static size_t put_utf8(uint32_t code, char *out)
{
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(length == 1 ? code : (0xf00U >> length) | code);
    return length;
}

/* Decodes one byte or one escape, and advances *at. */
static size_t decode_next(const char **at, const char *end, char *out)
{
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    const char *p = *at;
    if (*p != '\\' || !pfw_json_escape_length(p, end)) {
        *out = *(*at)++;
        return 1;
    }
    if (p[1] != 'u') {
        const char *letter = strchr(letters, p[1]);
        *out = *(letter ? &controls[letter - letters] : &p[1]);
        *at += 2;
        return 1;
    }
    uint32_t code = hex4(p + 2);
    p += 6;
    if (code >> 10 == 0xd800 >> 10 && p < end && *p == '\\' &&
        pfw_json_escape_length(p, end) == 6 && hex4(p + 2) >> 10 == 0xdc00 >> 10) {
        code = 0x10000 + ((code & 0x3ff) << 10 | (hex4(p + 2) & 0x3ff));
        p += 6;
    }
    *at = p;
    return put_utf8(code >> 11 == 0xd800 >> 11 ? 0xfffd : code, out);
}

size_t pfw_json_unescape(pfw_text text, char *out)
{
    size_t size = 0;
    for (const char *p = text.data, *end = p + text.size; p < end;)
        size += decode_next(&p, end, out + size);
    return size;
}

/* If text starts with the decoded string, the decoded length; else SIZE_MAX. */
static size_t match_prefix(pfw_text string, bool escaped, pfw_text text)
{
    if (!escaped) {
        bool same = string.size <= text.size && (string.size == 0 || *string.data == *text.data) &&
                    memcmp(string.data, text.data, string.size) == 0;
        return same ? string.size : SIZE_MAX;
    }
    size_t matched = 0;
    for (const char *p = string.data, *end = p + string.size; p < end;) {
        char decoded[4];
        size_t size = decode_next(&p, end, decoded);
        if (size > text.size - matched || memcmp(decoded, text.data + matched, size) != 0)
            return SIZE_MAX;
        matched += size;
    }
    return matched;
}

bool pfw_member_named(const pfw_object *object, const pfw_member *member, const char *key)
{
    pfw_text text = pfw_text_of(key);
    return match_prefix(pfw_member_key(object, member), member->key_escaped, text) == text.size;
}

bool pfw_member_says(const pfw_object *object, const pfw_member *member, const char *string)
{
    pfw_text text = pfw_text_of(string);
    return member && member->type == PFW_JSON_STRING &&
           match_prefix(pfw_member_value(object, member), member->value_escaped, text) == text.size;
}

const pfw_member *pfw_json_find(const pfw_object *object, const pfw_member *parent, pfw_text path)
{
    const pfw_member *whole = NULL, *nested = NULL;
    size_t nested_key_size = SIZE_MAX;
    uint32_t end = parent ? parent->next : object->count;
    uint32_t i = parent ? (uint32_t)(parent - object->members) + 1 : 0;
    for (; i < end; i = object->members[i].next) {
        const pfw_member *member = &object->members[i];
        size_t size = match_prefix(pfw_member_key(object, member), member->key_escaped, path);
        if (size == path.size) {
            whole = member;
        } else if (size != SIZE_MAX && path.data[size] == '.') {
            pfw_text rest = {path.data + size + 1, path.size - size - 1};
            const pfw_member *found = pfw_json_find(object, member, rest);
            if (found || size == nested_key_size) { /* a repeated key hides the earlier one */
                nested = found;
                nested_key_size = size;
            }
        }
    }
    return whole ? whole : nested;
}
