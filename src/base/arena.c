#include "base/arena.h"

#include <stdlib.h>

enum { FIRST_PAGE = 4096, LARGEST_PAGE = 1 << 20 };

struct pfw_arena_page {
    struct pfw_arena_page *older;
    size_t size;
    char data[];
};

void *pfw_arena_alloc(pfw_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = size ? (size + 7) & ~(size_t)7 : 8;
    if (size > arena->left) {
        size_t usual = PFW_MIN(arena->size + FIRST_PAGE, (size_t)LARGEST_PAGE);
        size_t page_size = PFW_MAX(size, usual);
        struct pfw_arena_page *page = malloc(sizeof *page + page_size);
        if (!page)
            return NULL;
        page->older = arena->pages;
        page->size = page_size;
        *arena = (pfw_arena){page, page->data, page_size, arena->size + page_size};
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *pfw_arena_zero(pfw_arena *arena, size_t size)
{
    void *memory = pfw_arena_alloc(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

pfw_text pfw_arena_copy(pfw_arena *arena, pfw_text text)
{
    char *copy = pfw_arena_alloc(arena, text.size + 1);
    if (!copy)
        return (pfw_text){NULL, 0};
    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return (pfw_text){copy, text.size};
}

void pfw_arena_reset(pfw_arena *arena)
{
    struct pfw_arena_page *kept = arena->pages;
    if (!kept || kept->size > LARGEST_PAGE) {
        pfw_arena_free(arena);
        return;
    }
    arena->pages = kept->older;
    pfw_arena_free(arena);
    kept->older = NULL;
    *arena = (pfw_arena){kept, kept->data, kept->size, kept->size};
}

void pfw_arena_free(pfw_arena *arena)
{
    for (struct pfw_arena_page *page = arena->pages, *older; page; page = older) {
        older = page->older;
        free(page);
    }
    *arena = (pfw_arena){0};
}
