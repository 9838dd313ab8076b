/* notes.h - what the workers find out about each record, beyond its span. */
#ifndef PFW_OPS_DIAGNOSE_MEASURE_NOTES_H
#define PFW_OPS_DIAGNOSE_MEASURE_NOTES_H

#include "ops/diagnose/measure/profile.h"

/* In a span's tag, above its pfw_call_action. The first four are of I/O calls, and the rest of
 * others. */
enum {
    PFW_TAG_OPERATION = 0x0f,
    PFW_TAG_STDIO = 0x10,
    PFW_TAG_FAILED = 0x20,
    PFW_TAG_LIBRARY = 0x40, /* above libc, as HDF5 and MPI-IO are */
    PFW_TAG_SPECIAL = 0x80, /* an open with no result, a seek that only asks, a dup, MPI-IO */
    PFW_TAG_COMPUTE = 0x10,
    PFW_TAG_PHASE = 0x20,
    PFW_TAG_START = 0x40,
    PFW_TAG_END = 0x80
};

/* How sure it is that a span marks a step, least first. */
typedef enum {
    PFW_NO_STEP,
    PFW_MAY_BE_STEP,
    PFW_COMPUTE_STEP,
    PFW_NAMED_STEP,
    PFW_LOOP_STEP,
    PFW_CHOSEN_STEP
} pfw_step_sign;

typedef struct {
    uint8_t part; /* a pfw_budget_part; untraced if the span says nothing of its time */
    uint8_t step; /* a pfw_step_sign */
    bool is_on_device, is_loop_body;
    uint32_t hash; /* of the name without its digits */
} pfw_meaning;

/* Only an aggregate has the last three. */
typedef struct {
    union {
        int64_t offset;      /* of a read or write, or where a seek leads; -1 if unknown */
        pfw_meaning meaning; /* of a span that is no I/O call */
    };
    pfw_id text; /* the file of a call */
    bool is_collective;
    int64_t count, time, extent;
} pfw_note;

enum { PFW_SHORT_NOTE = offsetof(pfw_note, count) };

/* The `annotate` of a span consumer. */
void pfw_write_note(const pfw_settings *settings, const pfw_span_source *source, pfw_span *span,
                    pfw_buf *out);

/* `count` is -1 unless it is an aggregate's. */
static inline pfw_note pfw_read_note(const pfw_thread *thread, const pfw_span *span)
{
    pfw_note note = {.count = -1};
    pfw_text text = pfw_span_note(thread, span);
    if (span->kind >= PFW_SPAN_OTHER && text.size == sizeof note)
        memcpy(&note, text.data, sizeof note);
    else
        memcpy(&note, text.data, PFW_SHORT_NOTE);
    if (span->kind == PFW_SPAN_PAIR && (span->tag & PFW_TAG_OPERATION) != PFW_DOES_NO_IO) {
        pfw_note end;
        memcpy(&end, text.data + text.size - PFW_SHORT_NOTE, PFW_SHORT_NOTE);
        note.text = note.text ? note.text : end.text;
        note.offset = PFW_MAX(note.offset, end.offset);
    }
    return note;
}

#endif
