/* sniff.h - telling from the start of a file's text whether it is a trace. */
#ifndef PFW_INPUT_SNIFF_H
#define PFW_INPUT_SNIFF_H

#include "json/reader.h"

enum { PFW_SNIFF_BYTES = 1 << 20 };

typedef struct {
    bool lines;   /* one record a line, with no commas between */
    bool certain; /* else the first object was too long to tell */
} pfw_layout;

/* Looks at the first PFW_SNIFF_BYTES of head. Fails with PFW_EFORMAT, saying
 * what the file is instead. */
pfw_status pfw_sniff(const char *path, pfw_text head, pfw_layout *layout, pfw_error *err);

/* The error for JSON that holds no trace records. */
pfw_status pfw_fail_foreign_json(const char *path, pfw_error *err);

/* Whether an object, even a partly read one, has a key that trace records have. */
bool pfw_has_trace_key(const pfw_object *object);

/* Adds to *count the lines of text that are the tracer's own event of this name, such as "end". */
pfw_status pfw_count_tracer_events(pfw_text text, const char *name, uint64_t *count,
                                   pfw_error *err);

/* Whether it has a traceEvents array, and so is not itself a record. */
bool pfw_wraps_events(const pfw_object *object);

#endif
