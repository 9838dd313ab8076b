/*
 * packer.h - the parallel gzip writer. Each block of text becomes one member.
 *
 * One thread at a time submits blocks, of any number of files, and does the
 * writing, in order. No file stays open between blocks.
 */
#ifndef PFW_OUTPUT_PACKER_H
#define PFW_OUTPUT_PACKER_H

#include "base/buf.h"

typedef struct pfw_packer pfw_packer;

typedef struct {
    const char *path;  /* is appended to; must last until the block is written */
    const char *shown; /* the same in messages */
    bool gzip;
    bool is_last; /* the file is then synced */
    /* Called once the last block is on disk. May be NULL. */
    pfw_status (*on_done)(void *state, pfw_error *err);
    void *state;
} pfw_destination;

/* level is as in pfw_write_options, and 0 is ISA-L's. NULL if out of memory. */
pfw_packer *pfw_packer_new(unsigned threads, int level);

/* Takes the block's content, and leaves an empty buffer. It may fail for an earlier block. */
pfw_status pfw_packer_submit(pfw_packer *packer, const pfw_destination *to, pfw_buf *block,
                             pfw_error *err);
pfw_status pfw_packer_drain(pfw_packer *packer, pfw_error *err);
uint64_t pfw_packer_written(const pfw_packer *packer); /* bytes */
void pfw_packer_free(pfw_packer *packer);              /* drops what is unwritten; accepts NULL */

#endif
