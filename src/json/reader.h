/*
 * reader.h - the general validating JSON reader.
 *
 * It copies nothing: an object becomes a flat list of members, in document
 * order, that point into the text. An array is one value and is only checked.
 */
#ifndef PFW_JSON_READER_H
#define PFW_JSON_READER_H

#include "base/buf.h"

enum { PFW_MAX_DEPTH = 256 };

typedef enum {
    PFW_JSON_NULL,
    PFW_JSON_FALSE,
    PFW_JSON_TRUE,
    PFW_JSON_NUMBER,
    PFW_JSON_STRING,
    PFW_JSON_ARRAY,
    PFW_JSON_OBJECT
} pfw_json_type;

/* Offsets count from the outer '{'. Keys and strings are without their quotes. */
typedef struct {
    uint32_t key_at, key_size;
    uint32_t value_at, value_size;
    uint32_t next; /* the member after this one and those nested in it */
    uint8_t type;  /* a pfw_json_type */
    bool key_escaped, value_escaped;
    uint8_t tag; /* 0; free for the caller's use */
} pfw_member;

typedef struct {
    const char *text;
    const pfw_member *members;
    uint32_t size, count;
} pfw_object;

typedef enum {
    PFW_JSON_OK,
    PFW_JSON_CUT, /* valid as far as it goes */
    PFW_JSON_INVALID,
    PFW_JSON_TOO_DEEP,
    PFW_JSON_NO_MEMORY
} pfw_json_status;

/* Reads the object at the start of text, which is under 4 GiB. The members live
 * in storage until its next use. After a failure, object->size is the offset of
 * the fault, and the members are those begun so far: only their keys, types and
 * `next` are meaningful. */
pfw_json_status pfw_json_read(pfw_text text, pfw_buf *storage, pfw_object *object);

/* Each checks the value that starts at p, and returns its end or NULL. For a
 * string, p follows the opening quote and the end is the closing one. */
const char *pfw_json_check_string(const char *p, const char *end, bool *escaped);
const char *pfw_json_check_array(const char *p, const char *end, unsigned depth_around);

/* Walks the items of a valid array. Any other valid value is its own only item. */
typedef struct {
    const char *p, *end;
} pfw_json_items;

pfw_json_items pfw_json_items_of(pfw_text json);
bool pfw_json_next_item(pfw_json_items *items, pfw_text *item); /* a string keeps its quotes */

/* The length of the valid escape at the backslash p, or 0. */
size_t pfw_json_escape_length(const char *p, const char *end);

/* Decodes the inside of a valid string, which never makes it longer. A lone
 * surrogate becomes U+FFFD. Returns the length. */
size_t pfw_json_unescape(pfw_text text, char *out);

static inline pfw_text pfw_member_key(const pfw_object *object, const pfw_member *member)
{
    return (pfw_text){object->text + member->key_at, member->key_size};
}

static inline pfw_text pfw_member_value(const pfw_object *object, const pfw_member *member)
{
    return (pfw_text){object->text + member->value_at, member->value_size};
}

/* Whether a member's decoded key, or its decoded string value, is this text. */
bool pfw_member_named(const pfw_object *object, const pfw_member *member, const char *key);
bool pfw_member_says(const pfw_object *object, const pfw_member *member, const char *string);

/* The member at a dotted path inside parent (NULL: the whole object), or NULL.
 * Keys may hold dots: a key that is the whole path wins over nested ones. Of
 * repeated keys the last counts. */
const pfw_member *pfw_json_find(const pfw_object *object, const pfw_member *parent, pfw_text path);

/* The same for one key, where no key is escaped. */
static inline const pfw_member *pfw_json_find_key(const pfw_object *object,
                                                  const pfw_member *parent, pfw_text key)
{
    const pfw_member *members = object->members, *found = NULL;
    uint32_t end = parent ? parent->next : object->count;
    for (uint32_t i = parent ? (uint32_t)(parent - members) + 1 : 0; i < end; i = members[i].next)
        if (members[i].key_size == key.size &&
            memcmp(object->text + members[i].key_at, key.data, key.size) == 0)
            found = &members[i];
    return found;
}

#endif
