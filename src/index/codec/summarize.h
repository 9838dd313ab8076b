/* summarize.h - making a chunk's summary from its shapes and its encoded columns. */
#ifndef PFW_INDEX_CODEC_SUMMARIZE_H
#define PFW_INDEX_CODEC_SUMMARIZE_H

#include "base/keyset.h"
#include "event/context.h"
#include "index/codec/codec.h"

typedef struct {
    pfw_chunk *chunk;
    const uint8_t *roles;
    const pfw_column_values *columns;
} pfw_summary_source;

/* Appends the summary to out. Appends to used_hashes a uint64_t for each fhash
 * and hhash that an event has, and maybe for others. False if out of memory. */
bool pfw_summarize(const pfw_summary_source *source, pfw_buf *out, pfw_buf *used_hashes);

/* Whether a complete context defines all of those. */
bool pfw_defines_all(pfw_context *context, const pfw_keyset *used_hashes);

#endif
