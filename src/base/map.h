/*
 * map.h - byte strings to values, in the order of insertion.
 *
 * Keys are copied. Entries never move, and live until the map is freed.
 * A zeroed pfw_map is empty and ready.
 */
#ifndef PFW_BASE_MAP_H
#define PFW_BASE_MAP_H

#include "base/arena.h"

typedef struct {
    pfw_text key;
    size_t index; /* in the order of insertion */
} pfw_entry;

typedef struct {
    pfw_entry **entries;
    size_t count;
    struct pfw_map_slot *slots;
    size_t slot_count;
    pfw_arena arena; /* the owner may keep its values' parts here too */
} pfw_map;

/* An entry's value lies right after it. */
static inline void *pfw_entry_value(const pfw_entry *entry)
{
    return (void *)(entry + 1);
}

#define PFW_VALUE(entry, type) ((type *)pfw_entry_value(entry))

pfw_entry *pfw_map_find(const pfw_map *map, pfw_text key);

/* Finds the key, or adds it with value_size zero bytes. NULL if out of memory. */
pfw_entry *pfw_map_put(pfw_map *map, pfw_text key, size_t value_size);

/* Compares the keys of two pfw_entry pointers, for qsort. */
int pfw_entry_by_key(const void *a, const void *b);

void pfw_map_free(pfw_map *map);

#endif
