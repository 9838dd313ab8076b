#include "table/arrow/slab.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum { SLAB_BYTES = 2 << 20, ALIGNMENT = 64 };

/* It lies at the start of its own memory, which is aligned to its size. */
struct pfw_slab {
    atomic_size_t holders;
    size_t used;
};

static pfw_slab *new_slab(void)
{
    char *room = mmap(NULL, (size_t)2 * SLAB_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    /* The upper end, so that it can merge with the slab before: mappings grow downwards. */
    size_t after = (uintptr_t)room % SLAB_BYTES;
    char *start = room + SLAB_BYTES - after;
    (void)munmap(room, SLAB_BYTES - after);
    if (after)
        (void)munmap(start + SLAB_BYTES, after);
    (void)madvise(start, SLAB_BYTES, MADV_HUGEPAGE);
    pfw_slab *slab = (void *)start;
    slab->holders = 1;
    slab->used = ALIGNMENT;
    return slab;
}

void *pfw_slab_take(pfw_slab **current, size_t size, pfw_buf *held)
{
    if (!*current || (*current)->used + size >= SLAB_BYTES) {
        pfw_slab_release(*current);
        if (!(*current = new_slab()))
            return NULL;
    }
    pfw_slab *slab = *current;
    if (!pfw_slabs_hold(held, slab)) {
        pfw_buf_add(held, &slab, sizeof(pfw_slab *));
        if (held->failed)
            return NULL;
        slab->holders++;
    }
    char *memory = (char *)slab + slab->used;
    slab->used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return memory;
}

void pfw_slab_release(pfw_slab *slab)
{
    if (slab && --slab->holders == 0)
        (void)munmap(slab, SLAB_BYTES);
}

bool pfw_slabs_hold(const pfw_buf *held, const void *memory)
{
    for (size_t i = 0; i < PFW_LENGTH(held, pfw_slab *); i++)
        if ((uintptr_t)memory - (uintptr_t)PFW_ITEMS(held, pfw_slab *)[i] < SLAB_BYTES)
            return true;
    return false;
}

void pfw_slabs_release(pfw_buf *held)
{
    for (size_t i = 0; i < PFW_LENGTH(held, pfw_slab *); i++)
        pfw_slab_release(PFW_ITEMS(held, pfw_slab *)[i]);
    pfw_buf_free(held);
}
