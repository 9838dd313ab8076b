#include "base/map.h"

#include <stdlib.h>

#include "base/hash.h"

/* Open addressing, at most half full. */
struct pfw_map_slot {
    uint64_t hash;
    pfw_entry *entry;
};

static struct pfw_map_slot *probe(const pfw_map *map, pfw_text key, uint64_t hash)
{
    size_t mask = map->slot_count - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        struct pfw_map_slot *slot = &map->slots[i];
        if (!slot->entry || (slot->hash == hash && pfw_text_equal(slot->entry->key, key)))
            return slot;
    }
}

static bool grow(pfw_map *map)
{
    enum { LARGE = 1 << 18 }; /* from there on, memory matters more than moving slots */
    size_t slot_count = map->slot_count ? map->slot_count * (map->slot_count < LARGE ? 4 : 2) : 16;
    pfw_entry **entries = realloc(map->entries, slot_count / 2 * sizeof(pfw_entry *));
    if (!entries)
        return false;
    map->entries = entries;
    struct pfw_map_slot *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t old = 0; old < map->slot_count; old++) {
        if (!map->slots[old].entry)
            continue;
        size_t i = map->slots[old].hash & (slot_count - 1);
        while (slots[i].entry)
            i = (i + 1) & (slot_count - 1);
        slots[i] = map->slots[old];
    }
    free(map->slots);
    map->slots = slots;
    map->slot_count = slot_count;
    return true;
}

pfw_entry *pfw_map_find(const pfw_map *map, pfw_text key)
{
    return map->count ? probe(map, key, pfw_hash(key, 0))->entry : NULL;
}

pfw_entry *pfw_map_put(pfw_map *map, pfw_text key, size_t value_size)
{
    if (map->count == map->slot_count / 2 && !grow(map))
        return NULL;
    uint64_t hash = pfw_hash(key, 0);
    struct pfw_map_slot *slot = probe(map, key, hash);
    if (slot->entry)
        return slot->entry;

    pfw_entry *entry = pfw_arena_zero(&map->arena, sizeof *entry + value_size);
    pfw_text copy = pfw_arena_copy(&map->arena, key);
    if (!entry || !copy.data)
        return NULL;
    entry->key = copy;
    entry->index = map->count;
    map->entries[map->count++] = entry;
    *slot = (struct pfw_map_slot){hash, entry};
    return entry;
}

void pfw_map_free(pfw_map *map)
{
    free(map->entries);
    free(map->slots);
    pfw_arena_free(&map->arena);
    *map = (pfw_map){0};
}

int pfw_entry_by_key(const void *a, const void *b)
{
    return pfw_text_compare((*(pfw_entry *const *)a)->key, (*(pfw_entry *const *)b)->key);
}
