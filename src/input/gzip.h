/*
 * gzip.h - headers, and telling where a gzip member was cut short.
 *
 * Deflate data has no way to say so: a killed job's member runs straight into
 * whatever comes next, which is zero padding or the first member of a later run.
 */
#ifndef PFW_INPUT_GZIP_H
#define PFW_INPUT_GZIP_H

#include <isa-l/igzip_lib.h>

#include "base/text.h"

enum { PFW_GZIP_HEADER = 10, PFW_GZIP_ZERO_RUN = 16, PFW_GZIP_COMMENT = 16 /* a flag */ };

/* Reads the header at the start of data, and sets *header_size. False if it goes on beyond that.
 * `scratch` is working memory. */
bool pfw_gzip_read_header(char *data, size_t size, struct inflate_state *scratch,
                          size_t *header_size, bool *is_sound);

/* Strict, since it has to tell a header from compressed data. */
bool pfw_gzip_likely_header(pfw_text data);

/* The bytes before the first likely header or long run of zeros. If more data
 * follows, it leaves out the last few, where one could be starting. */
size_t pfw_gzip_unsuspected(pfw_text data, bool more_follows);

/* Whether a likely header is followed by data that inflates to text. */
bool pfw_gzip_starts_member(pfw_text data, struct inflate_state *trial);

/* Whether a run of zeros is the rightful end of the member under way. */
bool pfw_gzip_zeros_finish(const struct inflate_state *inflater, struct inflate_state *trial);

#endif
