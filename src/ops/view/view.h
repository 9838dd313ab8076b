/*
 * view.h - what the parts of pfw_view share.
 *
 * Workers turn rows into lines, and leave *marks* beside them for whatever
 * depends on the output so far: a limit, an order, or whether a hash has been
 * defined yet. The emitting thread acts on the marks.
 */
#ifndef PFW_OPS_VIEW_VIEW_H
#define PFW_OPS_VIEW_VIEW_H

#include "model/prepare.h"
#include "output/rows.h"
#include "output/written_metadata.h"
#include "table/arrow/packed_rows.h"

typedef enum {
    PFW_MARK_NEEDS,    /* the next line uses the hash that .fact defines */
    PFW_MARK_DEFINES,  /* the next line defines a hash; key and name follow the mark */
    PFW_MARK_METADATA, /* such a line ends here */
    PFW_MARK_EVENT     /* such a line ends here; its sort key's text follows the mark */
} pfw_mark_type;

typedef struct {
    pfw_mark_type type;
    size_t at; /* in the output buffer's text */
    size_t key_size, name_size;
    uint64_t row;
    uint64_t present; /* a bit for each of the first 64 fields that the event has */
    const pfw_fact *fact;
    pfw_value sort_key;
} pfw_mark;

/* A hash's definition, apart from any context. */
typedef struct {
    pfw_text key, name, record;
} pfw_definition;

/* An event that waits to be sorted. */
typedef struct {
    pfw_value key;
    uint64_t arrival, present;
    pfw_text line;
    size_t need_count;
    pfw_definition needs[];
} pfw_sorted_event;

typedef struct {
    bool descending;
    uint64_t limit; /* 0 if none */
    pfw_buf events; /* of pfw_sorted_event *; with a limit, a heap with the worst on top */
    uint64_t arrivals;
    pthread_mutex_t lock; /* for the heap's top, which workers read */
} pfw_sorter;

typedef pfw_status (*pfw_appender)(void *state, pfw_rows *rows, pfw_error *err);

typedef struct {
    pfw_view_options options;
    pfw_plan plan;
    pfw_writer writer;
    pfw_rows rows;
    pfw_field_list fields, sort_field;
    pfw_field_watch field_watch, sort_watch;
    bool whole_records; /* else only fields */
    bool with_metadata;
    bool unfiltered;      /* then definitions stay where they are, used or not */
    bool states_losses;   /* at the end of a file, in place of the inputs' own records */
    pfw_batcher *batcher; /* unless it is NULL, the lines are packed rows for it */
    pfw_sorter sorter;

    /* Of the emitting thread. */
    pfw_map defined; /* each hash's key to the pfw_text that it now means in the output */
    pfw_buf needs, line, members;
    uint64_t events_written, metadata_written;
    uint64_t fields_present; /* in the events written under a limit */
    pfw_appender append;     /* or NULL */
    void *append_state;

    /* For trace_file.c. */
    pfw_line_style style; /* its trace is NULL for any other output */
    pfw_stated stated;
    uint64_t stamps;
    pfw_waiting_lines waiting; /* in the sorter */
} pfw_viewer;

static inline bool pfw_viewer_sorts(const pfw_viewer *viewer)
{
    return viewer->sort_field.count > 0;
}

/* Whether records are rewritten with letters for phases and numbers in microseconds. */
static inline bool pfw_viewer_retypes(const pfw_viewer *viewer)
{
    return viewer->writer.output.format == PFW_FORMAT_CHROME;
}

/* pfw_view into a batcher, whose schema it sets unless it has one. If file is not NULL, it is
 * opened first and its path is kept out of the inputs. */
pfw_status pfw_view_as_batches(pfw_trace *trace, const pfw_filter *filter,
                               const pfw_view_options *options, pfw_writer *file,
                               pfw_batcher *batcher, pfw_summary *summary, pfw_error *err);

/* Writes the whole of a trace whose call has begun, and then lets `append` add rows. */
pfw_status pfw_view_and_append(pfw_trace *trace, const pfw_output *output, pfw_appender append,
                               void *state, pfw_error *err);

pfw_status pfw_view_check_output(pfw_viewer *viewer, pfw_error *err);

/* trace_file.c: the consumer's `add` and `emit`, and the writing of a sorted event's line. */
pfw_status pfw_view_add_lines(void *state, const pfw_selected_chunk *selected, pfw_error *err);
pfw_status pfw_view_emit_lines(void *state, pfw_output_buffer *buffer, pfw_error *err);
void pfw_view_write_packed(pfw_viewer *viewer, pfw_text packed);

/* lines.c */

/* The events of a batch that may be within the limit. *sort_key is NULL unless they are sorted. */
pfw_selection pfw_view_choose(pfw_viewer *viewer, const pfw_selected_chunk *selected,
                              const pfw_field **sort_key);

/* The consumer's `add`. */
pfw_status pfw_view_add(void *state, const pfw_selected_chunk *selected, pfw_error *err);

/* sort.c */

/* Narrows a selection to the rows that could be within the limit. */
void pfw_sorter_shortlist(pfw_sorter *sorter, const pfw_field *key, pfw_selection *selection);

/* Copies an event, unless it is beyond the limit. False if out of memory. */
bool pfw_sorter_add(pfw_sorter *sorter, const pfw_mark *mark, pfw_text line,
                    const pfw_definition *needs, size_t need_count);

/* Puts sorter->events in their final order. */
void pfw_sorter_finish(pfw_sorter *sorter);
void pfw_sorter_free(pfw_sorter *sorter);

#endif
