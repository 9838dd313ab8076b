/* ancestry.h - what a result takes over from its sources: their readers, names and losses. */
#ifndef PFW_OUTPUT_ANCESTRY_H
#define PFW_OUTPUT_ANCESTRY_H

#include "base/access.h"
#include "input/provenance.h"

/* The files that a result is made from. */
typedef struct {
    const pfw_input *inputs;
    size_t count;
    unsigned threads;
    const pfw_stop *stop; /* may be NULL */
} pfw_sources;

/* Those who can read all of them, among those who can reach a directory. */
pfw_audience pfw_audience_of_sources(const pfw_sources *sources, const char *real_directory);

typedef struct {
    const char *command;
    uint64_t options; /* a digest of those that decide what goes in which part */
    bool is_lossless; /* it keeps each record as it is */
    bool is_filtered;
} pfw_copy_kind;

/* A zeroed one may be freed. */
typedef struct {
    pfw_copy_kind kind; /* with what the sources add to it */
    uint64_t set;
    pfw_file_ends *files;
    bool *is_listed; /* by file: some part has named all its originals */
    size_t count;
} pfw_ancestry;

pfw_status pfw_ancestry_read(pfw_ancestry *ancestry, const pfw_sources *sources, pfw_copy_kind kind,
                             pfw_error *err);
void pfw_ancestry_free(pfw_ancestry *ancestry);

typedef struct {
    uint64_t number;      /* from 1 */
    uint64_t total;       /* of parts, or 0 while more may come */
    uint64_t offset;      /* of the text that is appended */
    const pfw_buf *files; /* of uint64_t: the inputs that it has records of; NULL for all */
    pfw_losses losses;
    const char *before, *after; /* each record */
} pfw_part;

/* Appends the record that begins a part, with nothing around it. */
void pfw_put_copy_mark(const pfw_ancestry *ancestry, uint64_t part, pfw_buf *out);

/* Appends the records that end it, and returns their number. With a zeroed ancestry those are only
 * the losses, if there are any. */
size_t pfw_put_copy_end(pfw_ancestry *ancestry, const pfw_part *part, pfw_buf *out);

#endif
