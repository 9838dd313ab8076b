/* outlet.h - one trace file under way, with the metadata and the provenance that it needs. */
#ifndef PFW_RESHAPE_OUTLET_H
#define PFW_RESHAPE_OUTLET_H

#include "base/hash.h"
#include "output/statements.h"
#include "reshape/stage.h"

/* What the outlets of one call share. */
typedef struct {
    pfw_stage *stage;
    pfw_ancestry ancestry;
    const pfw_losses *losses; /* of the inputs, so far */
    size_t input;             /* whose lines are being written */
    uint64_t parts;           /* begun so far */
    bool mixes_inputs;        /* so `input` means nothing */
} pfw_outlet_set;

/* Starts zeroed, with the first three members set. */
typedef struct {
    pfw_outlet_set *set;
    bool gzip, as_chrome;

    const pfw_staged *file;        /* NULL unless one is open */
    uint64_t lines, events, bytes; /* of that file, or of the last; the first line is "[" */
    uint64_t digest;               /* of its text, once it is closed */
    uint64_t part;
    XXH3_state_t *hasher;
    pfw_buf pending;
    pfw_buf inputs; /* of uint64_t: those that the file has lines of */
    pfw_stated stated;
    pfw_losses told; /* in this outlet's earlier files */
} pfw_outlet;

pfw_status pfw_outlet_open(pfw_outlet *outlet, const char *name, pfw_error *err);

/* Writes the records that the line needs, and then the line. */
pfw_status pfw_outlet_write(pfw_outlet *outlet, const pfw_line *line, const char *text,
                            pfw_error *err);

/* Ends the open file, if there is one. is_last says that the set will have no further part. */
pfw_status pfw_outlet_close(pfw_outlet *outlet, bool is_last, pfw_error *err);
void pfw_outlet_free(pfw_outlet *outlet);

#endif
