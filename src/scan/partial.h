/* partial.h - the bytes of one or more parts of a reduction. Private to src/scan. */
#ifndef PFW_SCAN_PARTIAL_H
#define PFW_SCAN_PARTIAL_H

#include "base/keyset.h"
#include "scan/reduce.h"

/* All that a partial holds beside the state. Starts zeroed. */
typedef struct {
    uint64_t fingerprint, parts;
    pfw_buf covered;  /* of uint64_t */
    pfw_keyset seen;  /* the same */
    pfw_buf outcomes; /* of the parts' scans */
} pfw_partial_header;

void pfw_partial_header_free(pfw_partial_header *header);

uint64_t pfw_parts_fingerprint(const pfw_trace *trace, const pfw_parts *parts);

pfw_status pfw_partial_save(const pfw_partial_header *header, const pfw_reducer *reducer,
                            void *state, pfw_buf *out, pfw_error *err);

/* Fails unless they are of these files and options, and cover each part once. */
pfw_status pfw_partials_load(pfw_partial_header *header, const pfw_trace *trace,
                             const pfw_parts *parts, const pfw_reducer *reducer, void *state,
                             pfw_error *err);

#endif
