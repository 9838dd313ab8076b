#include "base/arena.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

enum { FIRST_PAGE = 4096, LARGEST_PAGE = 1 << 20, MAPPED_PAGE = 32 << 20 };

struct pfw_arena_page {
    struct pfw_arena_page *older;
    size_t size;
    void *mapped; /* instead of `data` */
    char data[];
};

/* The space is reserved first, since a full disk would otherwise show as SIGBUS. */
static void *map_temporary_file(size_t size)
{
    int fd = pfw_open_unnamed(NULL);
    if (fd < 0)
        return NULL;
    void *data = posix_fallocate(fd, 0, (off_t)size) == 0
                     ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    close(fd);
    return data == MAP_FAILED ? NULL : data;
}

static bool add_page(pfw_arena *arena, size_t least)
{
    bool is_over = arena->resident && arena->size >= arena->resident && least <= MAPPED_PAGE;
    void *mapped = is_over ? map_temporary_file(MAPPED_PAGE) : NULL;
    size_t usual = PFW_MIN(arena->size + FIRST_PAGE, (size_t)LARGEST_PAGE);
    size_t size = mapped ? MAPPED_PAGE : PFW_MAX(least, usual);
    struct pfw_arena_page *page = malloc(sizeof *page + (mapped ? 0 : size));
    if (!page) {
        if (mapped)
            munmap(mapped, size);
        return false;
    }
    *page = (struct pfw_arena_page){arena->pages, size, mapped};
    *arena =
        (pfw_arena){page, mapped ? mapped : page->data, size, arena->size + size, arena->resident};
    return true;
}

void *pfw_arena_alloc(pfw_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = size ? (size + 7) & ~(size_t)7 : 8;
    if (size > arena->left && !add_page(arena, size))
        return NULL;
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

void pfw_arena_page_out(const pfw_arena *arena)
{
    for (const struct pfw_arena_page *page = arena->pages; page && page->mapped; page = page->older)
        (void)madvise(page->mapped, page->size, MADV_DONTNEED);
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
    *arena = (pfw_arena){kept, kept->data, kept->size, kept->size, arena->resident};
}

void pfw_arena_free(pfw_arena *arena)
{
    for (struct pfw_arena_page *page = arena->pages, *older; page; page = older) {
        older = page->older;
        if (page->mapped)
            munmap(page->mapped, page->size);
        free(page);
    }
    *arena = (pfw_arena){.resident = arena->resident};
}
