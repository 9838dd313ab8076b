/* trace_writer.h - one trace file under way, with the metadata and the provenance that it needs. */
#ifndef PFW_RESHAPE_TRACE_WRITER_H
#define PFW_RESHAPE_TRACE_WRITER_H

#include "base/hash.h"
#include "output/chrome_processes.h"
#include "output/written_metadata.h"
#include "reshape/output_set.h"

/* What the trace writers of one call share. */
typedef struct {
    pfw_output_set *outputs;
    pfw_ancestry ancestry;
    const pfw_losses *losses; /* of the inputs, so far */
    size_t input;             /* whose lines are being written */
    uint64_t parts;           /* begun so far */
    bool mixes_inputs;        /* so `input` means nothing */
} pfw_writer_set;

/* Starts zeroed, with the first four members set. */
typedef struct {
    pfw_writer_set *set;
    bool gzip, as_chrome;
    int64_t base_ns; /* of Chrome JSON */

    const pfw_uncommitted *file;   /* NULL unless one is open */
    uint64_t lines, events, bytes; /* of that file, or of the last; the first line is "[" */
    uint64_t digest;               /* of its text, once it is closed */
    uint64_t part;
    XXH3_state_t *hasher;
    pfw_buf pending;
    pfw_buf inputs; /* of uint64_t: those that the file has lines of */
    pfw_stated stated;
    pfw_chrome_processes processes;
    pfw_losses told; /* in this trace writer's earlier files */
} pfw_trace_writer;

pfw_status pfw_trace_writer_open(pfw_trace_writer *writer, const char *name, pfw_error *err);

/* Writes the records that the line needs, and then the line. */
pfw_status pfw_trace_writer_write(pfw_trace_writer *writer, const pfw_line *line, const char *text,
                                  pfw_error *err);

/* Ends the open file, if there is one. is_last says that the set will have no further part. */
pfw_status pfw_trace_writer_close(pfw_trace_writer *writer, bool is_last, pfw_error *err);
void pfw_trace_writer_free(pfw_trace_writer *writer);

#endif
