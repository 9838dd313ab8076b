/* finished.h - whether a plain trace shows that no one will add to it. */
#ifndef PFW_RESHAPE_FINISHED_H
#define PFW_RESHAPE_FINISHED_H

#include "base/buf.h"

/* Starts zeroed. */
typedef struct {
    uint64_t starts, ends; /* the tracer's own events */
    bool has_begun, is_one_object;
    bool is_closed, ends_line; /* so far */
} pfw_finish_signs;

/* Takes the file's text, in order and in blocks of whole lines. */
pfw_status pfw_note_finish_signs(pfw_finish_signs *signs, pfw_text block, pfw_error *err);

/* A clause that says why the file may still grow, or NULL. */
const char *pfw_why_unfinished(const pfw_finish_signs *signs, const char *path);

#endif
