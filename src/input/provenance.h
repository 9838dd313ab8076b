/*
 * provenance.h - what a trace that we wrote says of where its events come from.
 *
 * Its first record marks it as a copy, and its last ones name its sources, so both
 * are found without reading the rest. The files that one call writes are the
 * *parts* of a *set*. Users keep these records. Each args.value is a list of key=number.
 *
 *   pfwkit_copy    first: version (2); set, which the files of one call share; part, from 1
 *   pfwkit_losses  after the events, if anything was lost: a count for each kind of damage, and
 *                  unreadable for inputs
 *   pfwkit_part    next: set, part; parts in the set, or 0 if this one does not know; whole if the
 *                  set has every record; filtered; its own offset in the text; the number of
 *                  sources
 *   pfwkit_from    last, for each source, whose base name is args.name: size on disk; digest, the
 *                  XXH3 of the first `head` bytes of text (64 KiB); direct if the copy was made
 *                  from this file; original if that is no copy
 *
 * In a .gz the closing records have a member of their own. Copies of version 1 have only
 * pfwkit_source, and know their sources by name and size. A call tree has no pfwkit_copy, since
 * its own first records mark it.
 */
#ifndef PFW_INPUT_PROVENANCE_H
#define PFW_INPUT_PROVENANCE_H

#include "input/text_file.h"

#define PFW_COPY_RECORD "pfwkit_copy"
#define PFW_PART_RECORD "pfwkit_part"
#define PFW_FROM_RECORD "pfwkit_from"
#define PFW_LOSSES_RECORD "pfwkit_losses"
/* The CM record that precedes each source's own. Version 1 has nothing else. */
#define PFW_SOURCE_SETTING "pfwkit_source"

enum { PFW_PROVENANCE_VERSION = 2, PFW_HEAD_BYTES = 64 << 10 };

/* A trace is known by the start of its text, which outlasts renaming, gzip and growth. Traces
 * that share so much hold the same events. */
typedef struct {
    uint64_t bytes; /* PFW_HEAD_BYTES, unless the text is shorter; 0 if unknown */
    uint64_t digest;
} pfw_identity;

typedef struct {
    const char *name; /* its base name */
    uint64_t disk_bytes;
    pfw_identity identity;
    bool is_direct;   /* the copy was made from this very file */
    bool is_original; /* it is no copy itself */
} pfw_origin;

typedef struct {
    bool is_copy;
    bool is_result; /* of a command such as view, which replaces its output unasked */
    uint64_t set, part;
    uint64_t parts;   /* in the set, if this part knows */
    bool is_whole;    /* with `parts`: the set has every record of its originals */
    bool is_filtered; /* it has only some of their events */
    bool has_more;    /* records were appended to it */
    pfw_buf origins;  /* of pfw_origin */
    pfw_arena arena;
} pfw_provenance;

/* What a look at both ends of a file tells. Starts zeroed, with `input` set. */
typedef struct {
    pfw_input input;
    int os_errno;     /* with which it could not be read */
    uint64_t opening; /* a digest of its first few hundred bytes of text */
    pfw_provenance provenance;
    bool wants_identity; /* the caller's request for the next two */
    pfw_identity identity;
    bool has_start; /* the tracer's own first event, which no two runs share */
} pfw_file_ends;

/* Each fills in one thing for many files at once, and fails only for memory or a stop. */
typedef enum { PFW_READ_OPENINGS, PFW_READ_ORIGINS, PFW_READ_IDENTITIES } pfw_ends_step;

pfw_status pfw_read_ends(pfw_file_ends *files, size_t count, pfw_ends_step step, unsigned threads,
                         const pfw_stop *stop, pfw_error *err);
void pfw_file_ends_free(pfw_file_ends *files, size_t count);

/* The identity that a file had when its text was `bytes` long. */
pfw_status pfw_identity_at(const pfw_input *input, uint64_t bytes, const pfw_stop *stop,
                           pfw_identity *identity, pfw_error *err);

/* The parts of one set that are at hand. */
typedef struct {
    pfw_file_ends **parts; /* in order */
    size_t count;
    bool is_complete, is_whole;
} pfw_copy_set;

/* Groups the copies that are not skipped, into an array of pfw_copy_set. */
pfw_status pfw_group_copies(pfw_file_ends *files, size_t count, pfw_arena *arena, pfw_buf *sets,
                            pfw_error *err);

/* Whether any of those sets lacks events of its originals. */
bool pfw_sets_are_partial(const pfw_buf *sets);

typedef enum {
    PFW_NOT_OURS,
    PFW_OUR_COPY,  /* by split, merge or organize */
    PFW_OUR_RESULT /* which a rerun may replace */
} pfw_maker;

pfw_maker pfw_maker_of(const char *path);

static inline bool pfw_is_own_result(const char *path)
{
    return pfw_maker_of(path) == PFW_OUR_RESULT;
}

/* Fails if writing to path would replace a trace that is no such result, or a file that is
 * protected from writing. */
pfw_status pfw_check_replaceable(const char *path, pfw_error *err);

#endif
