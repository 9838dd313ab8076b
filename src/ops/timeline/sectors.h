/*
 * sectors.h - a file of bytes that is written once, and then read in small parts, each checked.
 *
 * Every 4 KiB of the file end in a checksum. Offsets here count only the bytes between those.
 */
#ifndef PFW_OPS_TIMELINE_SECTORS_H
#define PFW_OPS_TIMELINE_SECTORS_H

#include "base/buf.h"

/* Starts zeroed, with `fd` set. The first failure sticks. */
typedef struct {
    int fd;
    uint64_t size;
    uint64_t node_bytes; /* the part of `size` that is the pyramid; lane.c counts it */
    pfw_buf unwritten;
    int failure; /* an errno value */
} pfw_sector_writer;

/* Returns where the bytes begin. */
uint64_t pfw_sectors_add(pfw_sector_writer *writer, pfw_text bytes);

/* Fills the last sector and writes it, so that all that was added can be read. */
void pfw_sectors_flush(pfw_sector_writer *writer);

/* Ends the file with a last part, which pfw_sectors_read_last finds. Returns 0 or an errno value.
 */
int pfw_sectors_finish(pfw_sector_writer *writer, pfw_text last);

/* The part of a file that was read last. Starts zeroed, with `fd` set. The user frees `bytes`. */
typedef struct {
    int fd;
    uint64_t at;
    size_t ahead; /* sectors to read beyond a request; it grows while requests follow one another */
    pfw_buf bytes;
} pfw_sector_window;

/* Each returns 0 or an errno value, which is EBADMSG for damage. The text lasts until the next
 * call. */
int pfw_sectors_read(pfw_sector_window *window, uint64_t at, size_t size, pfw_text *out);
int pfw_sectors_read_last(pfw_sector_window *window, pfw_text *out);

#endif
