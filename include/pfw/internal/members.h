/* members.h - the members of a record, for the Python package. Neither installed nor exported. */
#ifndef PFW_MEMBERS_H
#define PFW_MEMBERS_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    PFW_MEMBER_NULL = 0,
    PFW_MEMBER_FALSE = 1,
    PFW_MEMBER_TRUE = 2,
    PFW_MEMBER_NUMBER = 3,
    PFW_MEMBER_STRING = 4,
    PFW_MEMBER_ARRAY = 5,
    PFW_MEMBER_OBJECT = 6
} pfw_member_type;

/* Offsets into the object's text. Keys and strings are without quotes, and still escaped. */
typedef struct {
    uint32_t key_at, key_size;
    uint32_t value_at, value_size;
    uint8_t type; /* a pfw_member_type */
    uint8_t key_escaped, value_escaped;
    uint8_t reserved;
} pfw_record_member;

/* Lists the outermost members of a JSON object that a reader gave, or of one
 * nested in it. It is fast because it does not validate. Returns how many there
 * are, and fills in the first `capacity`. */
size_t pfw_record_members(const char *json, size_t size, pfw_record_member *members,
                          size_t capacity);

#endif
