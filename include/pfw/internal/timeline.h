/*
 * timeline.h - a job's spans, laid out so that any window of time is drawn at once.
 *
 * A process has *tracks*, which are its threads and its counters, and a *strip*, which is its time
 * budget. A thread has a *lane* for each depth. Lanes are numbered through the whole timeline.
 * Times are nanoseconds from the job's start.
 *
 * It is not part of the public API, and may change in any release.
 */
#ifndef PFW_INTERNAL_TIMELINE_H
#define PFW_INTERNAL_TIMELINE_H

#include <pfw/diagnosis.h>
#include <stdbool.h>

/* It never changes, so threads may share it. */
typedef struct pfw_timeline pfw_timeline;

/* Takes it from the user's cache, or else makes it in the scans of a diagnosis. After PFW_EPARTIAL
 * and PFW_ECORRUPT there is one too. The caller frees *out in any case. */
pfw_status pfw_timeline_open(pfw_trace *trace, const pfw_filter *filter,
                             const pfw_diagnosis_options *options, pfw_timeline **out,
                             pfw_error *err);

/* The same lanes with only the spans that a filter selects, which is the timeline's own and more.
 * A strip has the time in which any of its process's is under way. The result needs `all`. */
pfw_status pfw_timeline_select(const pfw_timeline *all, pfw_trace *trace, const pfw_filter *filter,
                               pfw_timeline **out, pfw_error *err);

void pfw_timeline_free(pfw_timeline *timeline); /* accepts NULL */

typedef enum {
    PFW_TELL_SUMMARY, /* JSON: the job, its processes and its diagnosis; of a selection, its size */
    PFW_TELL_TRACKS,  /* JSON: those of the processes in `numbers` */
    PFW_TELL_PICTURE, /* the lanes in `numbers`, between the two times; see picture.c */
    PFW_TELL_SPAN, /* JSON: one lane's longest between the two times, with its parents; or null. Of
                      a mark, only its times */
    /* These take a lane, and may take the `nth` of a span in it; see search.c. */
    PFW_TELL_SAME, /* the same for the one with just those times */
    PFW_TELL_NEXT, /* the same for the first after `from`, or at it in a lane after numbers[0] */
    PFW_TELL_PREVIOUS
} pfw_timeline_question;

enum { PFW_MOST_COLUMNS = 8192, PFW_MOST_CELLS = 1 << 21 /* lanes times columns */ };

typedef struct {
    pfw_timeline_question question;
    int64_t from, to;
    uint32_t columns;
    const uint32_t *numbers;
    size_t count;
    const volatile int *cancel; /* may be NULL */
} pfw_timeline_request;

pfw_status pfw_timeline_tell(const pfw_timeline *timeline, const pfw_timeline_request *request,
                             const pfw_output *output, pfw_error *err);

/* The operation: one picture as JSON. The filter's `during` is its window, `buckets` are its
 * columns, and `top` is the most processes that it has. */
pfw_status pfw_write_timeline(pfw_trace *trace, const pfw_filter *filter,
                              const pfw_diagnosis_options *options, const pfw_output *output,
                              pfw_error *err);

#endif
