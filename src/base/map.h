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
    uint64_t value[];
} pfw_entry;

typedef struct {
    pfw_entry **entries;
    size_t count;
    struct pfw_map_slot *slots;
    size_t slot_count;
    pfw_arena arena; /* the owner may keep its values' parts here too */
} pfw_map;

#define PFW_VALUE(entry, type) ((type *)(void *)(entry)->value)

pfw_entry *pfw_map_find(const pfw_map *map, pfw_text key);

/* Finds the key, or adds it with value_size zero bytes. NULL if out of memory. */
pfw_entry *pfw_map_put(pfw_map *map, pfw_text key, size_t value_size);

void pfw_map_free(pfw_map *map);

#endif
