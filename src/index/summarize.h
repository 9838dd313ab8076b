/* summarize.h - making a chunk's summary from its shapes and its encoded columns. */
#ifndef PFW_INDEX_SUMMARIZE_H
#define PFW_INDEX_SUMMARIZE_H

#include "event/context.h"
#include "index/codec.h"

typedef struct {
    pfw_chunk *chunk;
    const uint8_t *roles;
    const pfw_column_values *columns;
    /* Called at least once with each fhash and hhash that an event has, and maybe others. */
    void (*use_hash)(void *state, pfw_fact_kind kind, pfw_value hash);
    void *state;
} pfw_summary_source;

/* Appends the summary. False if out of memory. */
bool pfw_summarize(const pfw_summary_source *source, pfw_buf *out);

#endif
