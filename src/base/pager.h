/*
 * pager.h - keeps large buffers in temporary files, of which only a part is in memory.
 *
 * While a pager is on, a buffer that names it moves to a mapped file as it grows large. Whoever
 * goes through such buffers ticks for each item, and now and then a tick gives their pages back to
 * the kernel. Addresses stay valid. One thread at a time may use a pager and its buffers.
 */
#ifndef PFW_BASE_PAGER_H
#define PFW_BASE_PAGER_H

#include "base/buf.h"

/* Starts zeroed, and holds nothing once its buffers are freed. */
typedef struct pfw_pager {
    bool is_on;
    int failure; /* the errno for which a buffer failed, or 0 */
    uint16_t ticks;
    pfw_buf mappings;
} pfw_pager;

void pfw_pager_release(pfw_pager *pager);

/* The pager may be NULL. */
static inline void pfw_pager_tick(pfw_pager *pager)
{
    if (pager && pager->mappings.size && !++pager->ticks)
        pfw_pager_release(pager);
}

/* For buf.c. The first returns a buffer's data with that capacity, or NULL. */
char *pfw_pager_map(pfw_buf *buf, size_t capacity);
void pfw_pager_unmap(pfw_buf *buf);

#endif
