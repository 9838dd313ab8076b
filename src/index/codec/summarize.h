/* summarize.h - making a chunk's summary from its shapes and its encoded columns. */
#ifndef PFW_INDEX_CODEC_SUMMARIZE_H
#define PFW_INDEX_CODEC_SUMMARIZE_H

#include "event/events.h"
#include "index/codec/codec.h"

typedef struct {
    pfw_events *events; /* whose facts are those of the file so far, with no rank in its name */
    const pfw_column_values *columns;
    bool lines; /* the file's layout */
} pfw_summary_source;

/* Appends the summary to out. Appends to used_hashes a pfw_digest_key for each fhash and hhash that
 * an event has, and maybe for others. False if out of memory. */
bool pfw_summarize(const pfw_summary_source *source, pfw_buf *out, pfw_buf *used_hashes);

#endif
