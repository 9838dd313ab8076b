/*
 * timeline.h - what the files of this folder share.
 *
 * The lanes lie in a file. Its last part is the *directory*, which is the lists below as they lie
 * in memory. Times here are those of the traces, and fronts get them less the origin.
 */
#ifndef PFW_OPS_TIMELINE_TIMELINE_H
#define PFW_OPS_TIMELINE_TIMELINE_H

#include <pfw/internal/timeline.h>

#include "model/spans/spans.h"
#include "ops/timeline/lane.h"

/* Raise it with any change to the stored bytes, or to the figures of a diagnosis. */
#define PFW_TIMELINE_VERSION 3

enum { PFW_DEEPEST_LANE = 500 };

/* A place in the timeline's texts. */
typedef struct {
    uint64_t at, size;
} pfw_stored_text;

/* What spans look like. */
typedef struct {
    pfw_stored_text name, cat;
    uint32_t operation; /* a pfw_call_action */
    uint32_t part;      /* a pfw_budget_part */
} pfw_span_label;

typedef enum { PFW_THREAD_TRACK, PFW_ASYNC_TRACK, PFW_COUNTER_TRACK } pfw_track_kind;

typedef struct {
    pfw_stored_text tid, title; /* the first as JSON */
    uint32_t kind, process;
    uint32_t first_lane, lane_count;
} pfw_track;

typedef struct {
    pfw_stored_text key;   /* see pfw_put_process_key */
    pfw_stored_text title; /* such as "rank 3" */
    pfw_stored_text ids;   /* members of a JSON object: host, pid and rank */
    uint32_t first_track, track_count;
    uint32_t strip;
    uint32_t is_monitor;
    pfw_interval life;
    pfw_budget budget, placed; /* the second as in its strip, without the waits that are inferred */
} pfw_timeline_process;

/* The first lanes are the job's own. */
enum { PFW_READ_LANE, PFW_WRITE_LANE, PFW_STEP_LANE, PFW_PHASE_LANE, PFW_JOB_LANES };

typedef struct {
    uint64_t fingerprint; /* of the traces and the options */
    int64_t origin;
    pfw_interval extent;
    pfw_stored_text summary;
    pfw_stored_text health;   /* a JSON list of the diagnosis's caveats */
    pfw_stored_text warnings; /* that making it gave, each with a terminator */
} pfw_timeline_head;

struct pfw_timeline {
    int fd;
    char *path; /* of the file, if it was taken from the cache */
    const pfw_timeline
        *all; /* itself, unless it is a selection, which has only lanes and a summary */
    pfw_timeline_head head;
    pfw_buf lanes, tracks, processes, labels, texts;
};

#define PFW_LANES(t) PFW_ITEMS(&(t)->lanes, pfw_lane)
#define PFW_LANE_COUNT(t) PFW_LENGTH(&(t)->lanes, pfw_lane)
#define PFW_TRACKS(t) PFW_ITEMS(&(t)->tracks, pfw_track)
#define PFW_TRACK_COUNT(t) PFW_LENGTH(&(t)->tracks, pfw_track)
#define PFW_TIMELINE_PROCESSES(t) PFW_ITEMS(&(t)->processes, pfw_timeline_process)
#define PFW_TIMELINE_PROCESS_COUNT(t) PFW_LENGTH(&(t)->processes, pfw_timeline_process)
#define PFW_LABELS(t) PFW_ITEMS(&(t)->labels, pfw_span_label)
#define PFW_LABEL_COUNT(t) PFW_LENGTH(&(t)->labels, pfw_span_label)

static inline pfw_text pfw_timeline_text(const pfw_timeline *t, pfw_stored_text text)
{
    return (pfw_text){pfw_buf_view(&t->texts).data + text.at, text.size};
}

/* All that was appended to the texts since they had this size. */
static inline pfw_stored_text pfw_texts_since(const pfw_timeline *t, size_t start)
{
    return (pfw_stored_text){start, t->texts.size - start};
}

/* Both stop at the ends of the range of numbers. */

static inline int64_t pfw_since_origin(const pfw_timeline *t, int64_t time)
{
    return (int64_t)PFW_MAX(PFW_MIN((__int128)time - t->head.origin, INT64_MAX), INT64_MIN);
}

static inline int64_t pfw_after_origin(const pfw_timeline *t, int64_t time)
{
    return (int64_t)PFW_MAX(PFW_MIN((__int128)time + t->head.origin, INT64_MAX), INT64_MIN);
}

/* timeline.c */

/* Makes an empty one, with a temporary file. The caller frees *out in any case. */
pfw_status pfw_timeline_new(pfw_timeline **out, pfw_error *err);

/* Writes the directory, and frees the writer's memory. */
pfw_status pfw_timeline_seal(pfw_timeline *timeline, pfw_sector_writer *file, pfw_error *err);

/* Fills a zeroed timeline whose fd is set. False if the file is unreadable or damaged. */
bool pfw_timeline_load(pfw_timeline *timeline);

/* Gives the failure of a reader of this timeline. A damaged file is removed from the cache. */
pfw_status pfw_check_lane_reader(const pfw_timeline *timeline, const pfw_lane_reader *reader,
                                 pfw_error *err);

void pfw_put_process_key(pfw_buf *out, const pfw_thread *thread);
void pfw_json_put_time(pfw_buf *out, const char *key, const pfw_timeline *timeline, int64_t time);

/* Appends members of a JSON object: the name, the category, and the class that gives the colour. */
void pfw_json_put_label(pfw_buf *out, const pfw_timeline *timeline, uint32_t label);

/* build.c: fills a new timeline, and sets the writer with which it is to be sealed. */
pfw_status pfw_timeline_build(pfw_timeline *timeline, pfw_sector_writer *file, pfw_trace *trace,
                              const pfw_filter *filter, const pfw_diagnosis_options *options,
                              pfw_error *err);

/* picture.c */

/* A span, or several that lie within about a column. */
typedef struct {
    double start, end; /* from the origin */
    double busy;
    uint32_t count, label; /* the second of the longest */
} pfw_bar;

/* A column of a strip: the share of each part, up to 255. */
typedef struct {
    uint8_t parts[PFW_BUDGET_PARTS];
} pfw_budget_cell;

/* A column of a lane of values. All are NaN where there is none. */
typedef struct {
    double mean, least, most;
} pfw_value_cell;

/* Appends a lane's bars, or a cell for each column. The window is of the traces' times. */
void pfw_draw_lane(const pfw_timeline *timeline, pfw_lane_reader *reader, uint32_t lane,
                   pfw_interval window, uint32_t columns, pfw_buf *out);

pfw_status pfw_tell_picture(const pfw_timeline *timeline, const pfw_timeline_request *request,
                            pfw_lane_reader *reader, pfw_buf *out, pfw_error *err);

/* search.c: the questions about one span. */
pfw_status pfw_tell_span(const pfw_timeline *timeline, const pfw_timeline_request *request,
                         pfw_lane_reader *reader, pfw_buf *out, pfw_error *err);

#endif
