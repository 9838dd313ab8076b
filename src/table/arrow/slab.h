/*
 * slab.h - zeroed memory in huge pages, for batches that pile up.
 *
 * Filling gigabytes of small pages spends more time on faults than on values.
 */
#ifndef PFW_TABLE_ARROW_SLAB_H
#define PFW_TABLE_ARROW_SLAB_H

#include "base/buf.h"

typedef struct pfw_slab pfw_slab;

enum { PFW_SLAB_LARGEST = 256 << 10 };

/* Takes up to PFW_SLAB_LARGEST bytes from one thread's *current slab, which it
 * replaces if that is NULL or full. `held` lists the slabs that the taker keeps
 * alive. Returns NULL if out of memory. */
void *pfw_slab_take(pfw_slab **current, size_t size, pfw_buf *held);

void pfw_slab_release(pfw_slab *slab); /* accepts NULL */

/* Whether memory came from one of the slabs in such a list. */
bool pfw_slabs_hold(const pfw_buf *held, const void *memory);
void pfw_slabs_release(pfw_buf *held); /* and frees the list */

#endif
