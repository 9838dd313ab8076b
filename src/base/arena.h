/* arena.h - many allocations with one lifetime. A zeroed pfw_arena is ready. */
#ifndef PFW_BASE_ARENA_H
#define PFW_BASE_ARENA_H

#include "base/text.h"

typedef struct {
    struct pfw_arena_page *pages;
    char *next;
    size_t left;
    size_t size; /* bytes held */
    /* Unless it is 0, what comes after so many bytes lies in temporary files, where there is room.
     */
    size_t resident;
} pfw_arena;

/* Aligned to 8 bytes. Each returns NULL (in .data) if out of memory. */
void *pfw_arena_alloc(pfw_arena *arena, size_t size);
void *pfw_arena_zero(pfw_arena *arena, size_t size);
pfw_text pfw_arena_copy(pfw_arena *arena, pfw_text text); /* adds a terminator */

/* Gives the kernel back the pages that lie in files. They return when they are read, by any thread.
 */
void pfw_arena_page_out(const pfw_arena *arena);

/* Ends all allocations, and keeps some memory for the next ones. */
void pfw_arena_reset(pfw_arena *arena);
void pfw_arena_free(pfw_arena *arena);

#endif
