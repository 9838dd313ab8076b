/*
 * key.h - values as the keys of groups.
 *
 * A key's part is a kind, a size and a text. Numbers go in as normalized
 * strings, so that 7, 7.0 and "7" are one group.
 */
#ifndef PFW_EVENT_KEY_H
#define PFW_EVENT_KEY_H

#include "chunk/value.h"

typedef enum {
    PFW_KEY_PLAIN,
    PFW_KEY_NUMERIC, /* a quoted number counts as a number */
    PFW_KEY_HASH     /* numbers stay as they were written */
} pfw_key_style;

pfw_key_style pfw_key_style_of(pfw_text path);

/* Returns whether the value is a number. */
bool pfw_key_add(pfw_buf *key, pfw_value value, pfw_key_style style);

/* Reads the part at *p, and advances. `unquoted` says that it is a number. */
pfw_value pfw_key_next(const char **p, bool unquoted);

#endif
