/* spill.h - a stable sort of byte strings, which goes to disk past a budget of memory. */
#ifndef PFW_BASE_SPILL_H
#define PFW_BASE_SPILL_H

#include "base/buf.h"
#include "base/threads.h"

/* Starts zeroed, with the first six members set. */
typedef struct {
    size_t budget;
    const char *directory; /* of its file; NULL for $TMPDIR */
    const pfw_stop *stop;
    /* Orders items with equal keys. May be NULL. Items are aligned to 8 bytes. */
    int (*compare)(const void *a, const void *b, void *state);
    void *state;
    bool is_dense; /* its items are not worth the time that compressing takes */

    pfw_buf items, entries; /* in memory */
    size_t next_entry;
    bool has_file;
    int fd;
    uint64_t file_size;
    pfw_buf runs, block, packed;
    struct pfw_spill_cursor **heap;
    size_t heap_count;
    bool top_is_used;
} pfw_spill;

/* Adds an item of `size` bytes, and returns where they go, or NULL after a failure. */
void *pfw_spill_add(pfw_spill *spill, uint64_t key, size_t size, pfw_error *err);

/* Ends the adding. */
pfw_status pfw_spill_sort(pfw_spill *spill, pfw_error *err);

/* The item lasts until the next call. At the end its data is NULL. */
pfw_status pfw_spill_next(pfw_spill *spill, pfw_text *item, pfw_error *err);
void pfw_spill_free(pfw_spill *spill);

/* A key that orders signed numbers. */
static inline uint64_t pfw_signed_key(int64_t number)
{
    return (uint64_t)number ^ (uint64_t)1 << 63;
}

#endif
