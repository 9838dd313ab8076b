/* source.h - a file's text, inflated if it is gzip. One thread at a time. */
#ifndef PFW_INPUT_SOURCE_H
#define PFW_INPUT_SOURCE_H

#include "input/damage.h"
#include "input/members.h"
#include "input/pipe.h"

typedef struct pfw_source pfw_source;

typedef struct {
    const pfw_file *file;
    pfw_pipe *pipe; /* if file->is_pipe */
    const pfw_stop *stop;
    uint64_t start; /* on disk; gzip data is read from the next member on. Not with `digest` */
    bool prompt;    /* return a short read rather than wait for a slow pipe */
    bool digest;    /* hash the bytes on disk while reading them */
    bool reopens;   /* hold no descriptor between reads; not with `digest` */
} pfw_source_options;

pfw_status pfw_source_open(const pfw_source_options *options, pfw_source **out, pfw_error *err);
void pfw_source_close(pfw_source *source);

/* Fills up to *size bytes, under 4 GiB, and sets *size, even after a failure.
 * Damage to the gzip data is no failure: it is appended to damage, an array of
 * pfw_damage_place with kind and offset set, and reading goes on at the next
 * member. */
pfw_status pfw_source_read(pfw_source *source, char *to, size_t *size, pfw_buf *damage,
                           pfw_error *err);

/* After a read: lets other threads inflate its later members. The caller frees the result, after
 * the source. NULL if the file is not of that kind, or too small to gain. */
pfw_members *pfw_source_share(pfw_source *source, unsigned threads);

bool pfw_source_ended(const pfw_source *source);
bool pfw_source_is_gzip(const pfw_source *source);
uint64_t pfw_source_progress(const pfw_source *source); /* bytes on disk */

/* The bytes on disk that gave the text so far, without those that were read ahead. */
uint64_t pfw_source_consumed(const pfw_source *source);

/* At the end, with `digest`: false if the file changed since it was found. */
bool pfw_source_digest(const pfw_source *source, uint64_t digest[2]);

/* The same digest without inflating anything. */
bool pfw_file_digest(const pfw_file *file, const pfw_stop *stop, uint64_t digest[2]);

#endif
