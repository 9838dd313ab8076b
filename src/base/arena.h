/* arena.h - many allocations with one lifetime. A zeroed pfw_arena is ready. */
#ifndef PFW_BASE_ARENA_H
#define PFW_BASE_ARENA_H

#include "base/text.h"

typedef struct {
    struct pfw_arena_page *pages;
    char *next;
    size_t left;
    size_t size; /* bytes held */
} pfw_arena;

/* Aligned to 8 bytes. Each returns NULL (in .data) if out of memory. */
void *pfw_arena_alloc(pfw_arena *arena, size_t size);
void *pfw_arena_zero(pfw_arena *arena, size_t size);
pfw_text pfw_arena_copy(pfw_arena *arena, pfw_text text); /* adds a terminator */

/* Ends all allocations, and keeps some memory for the next ones. */
void pfw_arena_reset(pfw_arena *arena);
void pfw_arena_free(pfw_arena *arena);

#endif
