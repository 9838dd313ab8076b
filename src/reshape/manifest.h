/*
 * manifest.h - how organized pieces turn back into their sources.
 *
 * Users keep these files, so every later release must read version 1.
 *
 *   manifest.json      groups, group_queries, and provenance: its version, and the name, bytes and
 *                      digest of each source, of each piece and of the rows file; losses, if there
 *                      are any
 *   segments.ndjson    for each piece, source and 32 MiB of source text: the first_line, last_line
 *                      and number of events in the piece
 *   provenance.bin.gz  the rows file: steps that make the sources in turn
 *
 * A step is a varint and its operands. A text is a varint size and that many bytes.
 *
 *   0                  the source ends
 *   1 TEXT             the next row is this text
 *   2 TEXT TEXT        these go before and after each record from now on
 *   3 GROUP COUNT      skip so many records of the group's pieces
 *   4 + GROUP          the next row is the group's next record
 *
 * A piece's digest is the 64-bit XXH3 of its text. A source's is the sum of its rows' XXH3, each
 * seeded with the row's offset.
 */
#ifndef PFW_RESHAPE_MANIFEST_H
#define PFW_RESHAPE_MANIFEST_H

#include "base/hash.h"
#include "input/text_file.h"
#include "reshape/output_set.h"

#define PFW_MANIFEST "manifest.json"
#define PFW_ROWS_FILE "provenance.bin.gz"
#define PFW_SEGMENTS_FILE "segments.ndjson"
#define PFW_MANIFEST_VERSION 1

/* The steps in the rows file. Each begins with its number, as a varint. */
enum {
    PFW_STEP_END,     /* of a source */
    PFW_STEP_TEXT,    /* a text: the next row itself */
    PFW_STEP_FRAMING, /* two texts: what goes before and after the records that follow */
    PFW_STEP_SKIP,    /* a group and a count: lines in its pieces that are no row */
    PFW_STEP_RECORD   /* plus a group: the next row is that group's next line */
};

/* A source's digest is the sum of this over its rows. */
static inline uint64_t pfw_row_digest(pfw_text row, uint64_t offset)
{
    return pfw_hash(row, offset);
}

/* A file that organize wrote. */
typedef struct {
    const char *name; /* under the manifest's folder */
    const char *path; /* where it is now */
    size_t group;
    pfw_text_identity text;
} pfw_piece_record;

typedef struct {
    const char *path; /* as it was read */
    const char *name; /* under the directory that was searched */
    pfw_text_identity text;
    uint64_t events;
    bool is_gzip;
    bool is_whole;     /* else it could not be read to its end */
    pfw_losses losses; /* that its text does not show */
} pfw_source_record;

typedef struct {
    size_t group_count;
    pfw_buf sources; /* of pfw_source_record */
    pfw_buf pieces;  /* of pfw_piece_record; those of a group are in order */
    pfw_piece_record rows;
    const char *manifest_path; /* if it was read from one */
    pfw_arena arena;
} pfw_manifest;

/* manifest.c */

/* Appends the value of the manifest's "provenance". */
void pfw_manifest_write(const pfw_manifest *manifest, pfw_buf *out);

/* Fills a zeroed one from folder/manifest.json. PFW_ENOTFOUND if that is not organize's. */
pfw_status pfw_manifest_read(pfw_manifest *manifest, const char *folder, pfw_error *err);
void pfw_manifest_free(pfw_manifest *manifest);

/* replay.c */

/* Where the sources' text goes. */
typedef struct {
    pfw_status (*begin)(void *state, const pfw_source_record *source, pfw_error *err);
    /* May swap the buffer, and leaves it empty. */
    pfw_status (*write)(void *state, pfw_buf *text, bool is_last, pfw_error *err);
    void *state;
} pfw_replay_sink;

/* Checks every piece, and then makes every whole source and checks it. sink may be NULL. */
pfw_status pfw_replay(const pfw_manifest *manifest, unsigned threads, const pfw_stop *stop,
                      const pfw_replay_sink *sink, pfw_error *err);

#endif
