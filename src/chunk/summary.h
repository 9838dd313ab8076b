/*
 * summary.h - what values each field takes in a chunk's events, in a few hundred bytes.
 *
 * A summary may claim values that are not there, but never leaves one out.
 * Values are raw, except that phases are letters.
 */
#ifndef PFW_CHUNK_SUMMARY_H
#define PFW_CHUNK_SUMMARY_H

#include "base/bytes.h"

enum {
    PFW_HAS_NUMBERS = 1,     /* quoted or not; they lie within min and max */
    PFW_HAS_OTHERS = 2,      /* values that are neither numbers nor null */
    PFW_HAS_STRINGS = 4,     /* quoted numbers too */
    PFW_HAS_UNLISTED = 8,    /* strings that the Bloom filter lacks */
    PFW_HAS_QUOTED = 16,     /* quoted integers that it lacks */
    PFW_HAS_ONE_STRING = 32, /* and no other value; `only` is its key */
    PFW_IN_EVERY_EVENT = 64, /* and is never null */
    PFW_HAS_ZONES = 128      /* the bounds of its numbers in each page */
};

typedef struct {
    pfw_text path;
    unsigned flags;
    int64_t min, max; /* rounded outwards; the extremes of int64_t stand for no bound */
    uint64_t only;
    pfw_text zones; /* of the pages that are still to come */
    int64_t zones_base;
} pfw_field_summary;

typedef struct {
    bool complete;  /* else a field that is not listed may exist all the same */
    pfw_buf fields; /* of pfw_field_summary */
    pfw_text bloom; /* of strings and hashes, by pfw_summary_key */
} pfw_chunk_summary;

/* Derived fields are listed under names that no key has. A rank is of another kind than a number
 * where the text before its row did not settle it. */
#define PFW_DERIVED_PREFIX "\xff"

uint64_t pfw_summary_key(pfw_text path, pfw_text value);

/* Appends a summary whose Bloom filter holds the given distinct keys. */
void pfw_summary_write(const pfw_chunk_summary *summary, const uint64_t *keys, size_t key_count,
                       pfw_buf *out);

/* Appends the next page's bounds to a field's zones. `page` has no numbers, or some of the field's.
 */
void pfw_put_zone(const pfw_field_summary *field, const pfw_field_summary *page, pfw_buf *zones);

/* Narrows a summary that was read to its first page, and then to each next one. Returns whether any
 * field has zones. */
bool pfw_summary_next_page(pfw_chunk_summary *summary);

/* Reuses summary->fields, and points into data. False if it is malformed or memory ran out. */
bool pfw_summary_read(pfw_text data, pfw_chunk_summary *summary);

/* The field at prefix + path, or NULL. */
const pfw_field_summary *pfw_summary_find(const pfw_chunk_summary *summary, const char *prefix,
                                          pfw_text path);

/* False only if the field never has this string, or this hash. */
bool pfw_summary_may_have(const pfw_chunk_summary *summary, const pfw_field_summary *field,
                          pfw_text value);

#endif
