/*
 * lines.h - a chunk's records as lines that can be moved anywhere.
 *
 * A line comes with *statements*: what must have been said in a file for the line
 * to mean there what it meant in its source. Whoever writes the line adds the
 * record of each statement that does not hold yet.
 */
#ifndef PFW_OUTPUT_LINES_H
#define PFW_OUTPUT_LINES_H

#include "scan/scan.h"

typedef struct pfw_statement {
    /* What it is about. For a process, the first family_size bytes leave out the host. */
    pfw_text key;
    size_t family_size;
    pfw_text value, record;
    bool is_default;            /* it holds while nothing else was said */
    uint64_t holds_at;          /* the writer's: a stamp at which it is known to hold */
    struct pfw_statement *kept; /* the writer's: its lasting copy */
} pfw_statement;

typedef struct {
    uint32_t size;       /* of its text, which has no newline */
    uint32_t need_count; /* of statements */
    pfw_statement **needs;
    pfw_statement *says; /* by being that record; else NULL */
    int64_t time;        /* in nanoseconds; the lowest there is if it has none */
    uint32_t row;        /* in its chunk */
    uint16_t group;
    bool is_event;
} pfw_line;

/* Of events, in any order: their text, and what their statements say. */
typedef struct {
    uint64_t events, sum;
} pfw_event_digest;

/* What a worker adds to an output buffer, whose text holds that of the lines. */
typedef struct {
    pfw_buf lines; /* of pfw_line */
    pfw_event_digest digest;
    pfw_map statements;
    size_t input;

    uint64_t disk_share; /* 65536 * bytes on disk / bytes of text; set with a file's first lines */
    pfw_buf rows;        /* the consumer's own */
    uint64_t rows_digest;
} pfw_line_batch;

typedef struct {
    const pfw_trace *trace;
    bool as_chrome, with_times, with_digest;
    int64_t base_ns; /* of Chrome JSON */
} pfw_line_style;

enum { PFW_LINE_NEEDS = PFW_NEED_RECORDS | PFW_NEED_TIMES };

/* The output buffer's line batch, or NULL if nothing was added. */
pfw_line_batch *pfw_line_batch_of(const pfw_output_buffer *buffer);

/* Appends a line for each record of the batch. NULL if out of memory. */
pfw_line_batch *pfw_add_lines(const pfw_line_style *style, const pfw_selected_chunk *selected);

/* The same for the chosen events and the metadata. Definitions of hashes that are left out still
 * come as statements. */
pfw_line_batch *pfw_add_chosen_lines(const pfw_line_style *style,
                                     const pfw_selected_chunk *selected,
                                     const pfw_selection *chosen, bool with_definitions);

static inline void pfw_add_digest(pfw_event_digest *digest, const pfw_line_batch *line_batch)
{
    digest->events += line_batch ? line_batch->digest.events : 0;
    digest->sum += line_batch ? line_batch->digest.sum : 0;
}

/* A consumer's `clear`. */
void pfw_clear_line_batch(pfw_output_buffer *buffer);

#endif
