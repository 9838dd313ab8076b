/* copy.h - a scan that hands over every record as a line, in order. */
#ifndef PFW_RESHAPE_COPY_H
#define PFW_RESHAPE_COPY_H

#include "reshape/trace_writer.h"

typedef struct {
    pfw_line_style style;
    pfw_writer_set *set;
    unsigned needs;
    /* Runs on the workers, after a batch's lines were added from first_line on. May be NULL. */
    pfw_status (*extend)(void *state, const pfw_selected_chunk *selected,
                         pfw_line_batch *line_batch, size_t first_line, pfw_error *err);
    pfw_status (*write)(void *state, pfw_line_batch *line_batch, const char *text, pfw_error *err);
    pfw_status (*end_file)(void *state, const pfw_file_end *end, pfw_error *err); /* may be NULL */
    void *state;

    pfw_event_digest digest;
} pfw_copy;

/* Opens the set's output set, and reads what its files are to say of their sources. `options` is as
 * in pfw_copy_kind. The caller frees the set's ancestry even after a failure. */
pfw_status pfw_begin_copy(pfw_trace *trace, pfw_writer_set *set, const char *directory,
                          const char *command, uint64_t options, pfw_error *err);

/* Also counts the files and events in the output set's summary. */
pfw_status pfw_run_copy(pfw_trace *trace, pfw_copy *copy, pfw_error *err);

/* If the options ask for it, checks the output set's files against what was copied. */
pfw_status pfw_verify_copy(const pfw_copy *copy, pfw_error *err);

/* Instead of both: checks files (an array of const char *) against the trace. */
pfw_status pfw_verify_previous(pfw_trace *trace, pfw_copy *copy, const pfw_buf *paths,
                               const char *shown, pfw_error *err);

/* verify.c: fails with PFW_ECORRUPT unless the files at paths (an array of const char *)
 * hold the expected events. */
pfw_status pfw_verify_events(const pfw_line_style *style, const pfw_buf *paths,
                             pfw_event_digest expected, const char *shown, pfw_error *err);

/* Reads a trace for its digest alone. */
pfw_status pfw_digest_events(pfw_trace *trace, pfw_line_style style, pfw_event_digest *digest,
                             pfw_error *err);

#endif
