/* outlet.h - one trace file under way, which knows what has been said in it. */
#ifndef PFW_RESHAPE_OUTLET_H
#define PFW_RESHAPE_OUTLET_H

#include "base/hash.h"
#include "reshape/lines.h"
#include "reshape/stage.h"

/* Starts zeroed, with the first three members set. */
typedef struct {
    pfw_stage *stage;
    bool gzip, as_chrome;

    const pfw_staged *file;        /* NULL unless one is open */
    uint64_t lines, events, bytes; /* of that file, or of the last; the first line is "[" */
    uint64_t digest;               /* of its text, once it is closed */
    XXH3_state_t *hasher;
    pfw_buf pending;
    pfw_map said, values;
    uint64_t clock, stamp; /* the stamp changes whenever a statement may have ceased to hold */
} pfw_outlet;

pfw_status pfw_outlet_open(pfw_outlet *outlet, const char *name, pfw_error *err);

/* Writes the records that the line needs, and then the line. */
pfw_status pfw_outlet_write(pfw_outlet *outlet, const pfw_line *line, const char *text,
                            pfw_error *err);
pfw_status pfw_outlet_close(pfw_outlet *outlet, pfw_error *err); /* if a file is open */
void pfw_outlet_free(pfw_outlet *outlet);

#endif
