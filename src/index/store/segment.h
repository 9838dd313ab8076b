/*
 * segment.h - the files that hold a store's chunks, summaries and figures, as *blobs*.
 *
 * A segment is written once and never changes. It is read with pread and not mapped: a mapped file
 * that is cut, or whose server fails, ends the process with SIGBUS, while a failed read only sends
 * the scan to the text.
 */
#ifndef PFW_INDEX_STORE_SEGMENT_H
#define PFW_INDEX_STORE_SEGMENT_H

#include <limits.h>
#include <pthread.h>

#include "base/buf.h"

#define PFW_SEGMENT_SUFFIX ".seg"

/* Where a blob is. One of no bytes is nowhere. */
typedef struct {
    uint64_t segment, at, size, checksum;
} pfw_blob;

/* False if the path would be too long. */
bool pfw_segment_path(const char *directory, uint64_t segment, char path[PATH_MAX]);

/* A zeroed one is closed. */
typedef struct {
    bool is_open;
    int fd;
    uint64_t segment, size;
    pfw_buf unwritten;
    char path[PATH_MAX];
} pfw_segment_writer;

/* Only the file's owner can read it. */
pfw_status pfw_segment_create(pfw_segment_writer *writer, const char *directory, uint64_t segment,
                              pfw_error *err);

/* The caller has set blob->checksum. */
pfw_status pfw_segment_add(pfw_segment_writer *writer, pfw_text data, pfw_blob *blob,
                           pfw_error *err);

/* It does not wait for the disk, since checksums catch what a crash of the machine loses. */
pfw_status pfw_segment_finish(pfw_segment_writer *writer, pfw_error *err);
void pfw_segment_close(pfw_segment_writer *writer);

enum { PFW_OPEN_SEGMENTS = 16 };

/* Reads the segments in one directory. Threads may share it. Starts zeroed, with the directory set
 * and the lock initialized. */
typedef struct {
    const char *directory;
    pthread_mutex_t lock;
    struct pfw_open_segment {
        uint64_t segment, size; /* the second as it was when the file was opened */
        int fd;
        unsigned readers;
        bool is_open;
    } open[PFW_OPEN_SEGMENTS];
    size_t next;
} pfw_segments;

/* Whether a blob's segment is there and long enough. Returns 0 or an errno value. */
int pfw_segments_find(pfw_segments *segments, const pfw_blob *blob);

/* Reads a part of a blob, unchecked. Returns 0 or an errno value. */
int pfw_segments_read(pfw_segments *segments, const pfw_blob *blob, size_t from, size_t size,
                      char *to);

/* Appends a whole blob, and leaves room for PFW_PACK_PADDING after it. Returns 0 or an errno value,
 * which is EBADMSG for a wrong checksum. */
int pfw_segments_get(pfw_segments *segments, const pfw_blob *blob, pfw_buf *out);

void pfw_segments_free(pfw_segments *segments);

#endif
