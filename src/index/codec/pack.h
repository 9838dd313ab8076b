/*
 * pack.h - up to a page of unsigned numbers, in few bits and quick to read.
 *
 *   numbers = level, or the byte RUNS, the places where the value changes, and a level of new
 * values level   = a byte with the width, and that many low bits of each value. If the byte's top
 * bit is set, then the places of the values that have more bits, and a level of those bits places
 * = their count; then the byte BITMAP and a bitmap, or a width and the gaps between them
 *
 * So small values take the first level's width, and an outlier costs only itself.
 */
#ifndef PFW_INDEX_CODEC_PACK_H
#define PFW_INDEX_CODEC_PACK_H

#include "base/bytes.h"
#include "chunk/chunk.h"

enum {
    PFW_MOST_LEVELS = 4,
    PFW_PACK_PADDING = 8,                /* bytes after packed numbers that are read, and ignored */
    PFW_PACK_SLACK = 4,                  /* values after the last one that unpacking may write */
    PFW_MOST_PACKED = 20 * PFW_PAGE_ROWS /* bytes */
};

/* A zeroed one packs all values to one width. */
typedef struct {
    bool in_runs;
    uint8_t cuts;
    uint8_t widths[PFW_MOST_LEVELS - 1]; /* of the levels before the last */
} pfw_packing;

/* Finds the packing that suits a sample, and returns about how many bits that would take. */
size_t pfw_choose_packing(const uint64_t *sample, size_t count, pfw_packing *packing);

/* Spoils the values. Returns the end of what it wrote. */
char *pfw_pack(uint64_t *values, size_t count, pfw_packing packing, char out[PFW_MOST_PACKED]);

/* The input need not be trusted. After a failure the values may be any numbers. */
void pfw_unpack(pfw_cursor *in, uint64_t *values, size_t count);

#endif
