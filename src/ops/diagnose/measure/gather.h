/* gather.h - the state of the first step, while it is in one process. */
#ifndef PFW_OPS_DIAGNOSE_MEASURE_GATHER_H
#define PFW_OPS_DIAGNOSE_MEASURE_GATHER_H

#include "ops/diagnose/measure/notes.h"
#include "ops/diagnose/measure/watcher.h"

typedef struct {
    pfw_io_call call;
    int64_t offset;  /* -1 if unknown */
    uint32_t thread; /* its place among the process's */
    uint8_t operation;
    bool is_special; /* see PFW_TAG_SPECIAL */
} pfw_gathered_call;

/* What the process does with one file. */
typedef struct {
    uint32_t file;
    bool moves_data, was_opened, was_duplicated;
    bool is_in_use; /* some call shows that an open succeeded */
    pfw_ranges ranges;
    int64_t opens, data_time, write_time, written, first_read;

    uint64_t thread;            /* for which the rest holds */
    int64_t position, last_end; /* -1 if unknown */
    int64_t live_opens;
    pfw_interval pause;   /* the thread's longest before a seek, since the last transfer */
    int64_t jump;         /* of the last call, if that was a seek ahead */
    bool sought_in_place; /* the last call was a seek to where the position was */
} pfw_visit;

/* A piece of a thread's life. */
typedef struct {
    pfw_interval span;
    pfw_budget_part part;
} pfw_segment;

/* One thread of the process. Its lists are sorted by time. */
typedef struct {
    bool is_main;
    int64_t annotated; /* the time in which it computes or waits for input */
    int64_t io_time, waited_io;
    pfw_interval at_work; /* as in pfw_own_time */
    pfw_id names[PFW_CHOSEN_NAMES];
    pfw_buf segments;    /* of pfw_segment, from its spans that are no I/O calls */
    pfw_buf holes;       /* the same, for transfers that the tracer missed */
    pfw_buf steps;       /* of pfw_stretch */
    pfw_buf collectives; /* of pfw_arrival */
    pfw_buf work;        /* the same, for a rank's own spans that are no waits */
    pfw_buf calls;       /* of pfw_call_start, for a rank's calls on data files */
} pfw_thread_time;

typedef struct {
    uint64_t signature;
    pfw_interval span;
} pfw_arrival;

typedef struct {
    pfw_id name;
    uint32_t pattern;
    int64_t start;
} pfw_call_start;

enum { PFW_GPU_KERNELS, PFW_GPU_COMMUNICATION, PFW_GPU_COPIES, PFW_GPU_LISTS };

typedef struct {
    pfw_profile *profile;
    pfw_buf by_id; /* of uint32_t: for a file's name its place; for others see pfw_place_group */
    pfw_buf group_tables, key;
    pfw_buf children; /* of uint32_t: the first child and the next sibling in the job's model */
    uint64_t threads;
    bool failed; /* out of memory */

    pfw_process_figures process;
    bool has_events, has_peers; /* the second if it may be compared with other ranks */
    pfw_buf calls, visits;
    pfw_buf thread_times;
    pfw_thread_time *leader;
    pfw_buf compute, phases, gpu[PFW_GPU_LISTS]; /* of pfw_stretch */
    pfw_range_pool ranges;
    pfw_buf open_spans;
    const pfw_span *stream_call; /* the thread's last that stands for the calls inside it */
    int64_t last_call_end;       /* on the thread */
} pfw_gatherer;

#define PFW_CALLS(g) PFW_ITEMS(&(g)->calls, pfw_gathered_call)
#define PFW_CALL_COUNT(g) PFW_LENGTH(&(g)->calls, pfw_gathered_call)
#define PFW_EACH_CALL(c, g)                                                                        \
    pfw_gathered_call *c = PFW_CALLS(g);                                                           \
    (c) < PFW_CALLS(g) + PFW_CALL_COUNT(g);                                                        \
    (c)++, pfw_pager_tick(&(g)->profile->pager)
#define PFW_THREAD_TIMES(g) PFW_ITEMS(&(g)->thread_times, pfw_thread_time)
#define PFW_THREAD_COUNT(g) PFW_LENGTH(&(g)->thread_times, pfw_thread_time)

static inline pfw_thread_time *pfw_current_thread(const pfw_gatherer *g)
{
    return &PFW_THREAD_TIMES(g)[PFW_THREAD_COUNT(g) - 1];
}

static inline bool pfw_has_own_time(const pfw_io_call *call)
{
    return !(call->flags & (PFW_CALL_AGGREGATE | PFW_CALL_UNTIMED));
}

#define PFW_NEW_PROCESS                                                                            \
    ((pfw_process_figures){.rank = -1, .life = PFW_NO_INTERVAL, .own.at_work = PFW_NO_INTERVAL})

/* gather.c */

/* Makes a zeroed or forgotten profile ready for files and groups. False if out of memory. */
bool pfw_gatherer_start(pfw_gatherer *g, pfw_profile *profile);
void pfw_gatherer_free(pfw_gatherer *g);
void pfw_forget_threads(pfw_gatherer *g);

/* Each finds or adds, and sets *place. False if out of memory. */
bool pfw_place_file(pfw_gatherer *g, pfw_id name, uint32_t *place);
bool pfw_place_group(pfw_gatherer *g, pfw_id name, uint8_t kind, uint8_t scope, uint8_t size_class,
                     uint32_t *place);

/* Adds a part of a call's time that is no call of its own. */
void pfw_gather_time(pfw_gatherer *g, const pfw_span *span, pfw_interval part, pfw_id file);

/* nesting.c: false for a call that others stand for; any time that they leave is then added. */
bool pfw_counts_as_call(pfw_gatherer *g, const pfw_thread *thread, const pfw_span *span,
                        const pfw_note *note);

/* layers.c: finds or adds a layer. NULL if out of memory. */
pfw_layer *pfw_put_layer(pfw_profile *profile, pfw_id category, uint32_t kind);

/* layers.c: adds a thread's self times. */
void pfw_gather_layers(pfw_gatherer *g, const pfw_thread *thread);

/* positions.c: sets a call's offset, and notes the transfers that the tracer missed. */
void pfw_follow_position(pfw_gatherer *g, pfw_visit *visit, pfw_gathered_call *c);

/* patterns.c: sets a new file's pattern. False if out of memory. */
bool pfw_place_pattern(pfw_gatherer *g, pfw_file_figures *file);

/* segments.c: fills in the current thread from its spans that are no I/O calls. */
void pfw_gather_segments(pfw_gatherer *g, const pfw_thread *thread);

/* steps.c: finds the current thread's steps, and the names of its longest spans. */
void pfw_gather_steps(pfw_gatherer *g, const pfw_thread *thread);

/* budget.c: given sorted calls, chooses the leading thread, splits its life, and adds its steps.
 * It leaves the process's first two lists filled. */
void pfw_gather_budget(pfw_gatherer *g);

/* signs.c: counts the items that a thread reads, or for NULL the whole process. */
pfw_items pfw_count_items(const pfw_gatherer *g, const pfw_thread_time *thread);

/* signs.c: after the budget, sets the process's leader_sign and fed_time. */
void pfw_read_cpu_time(pfw_gatherer *g);

/* lateness.c: samples the calls by which the process is compared with other ranks. */
void pfw_gather_series(pfw_gatherer *g);

/* process.c: adds the process to the profile, and makes ready for the next. */
pfw_status pfw_gather_process(pfw_gatherer *g, pfw_error *err);

/* process.c: makes a process the file's first reader, if it is. */
void pfw_note_read(const pfw_profile *profile, pfw_file_figures *file, int64_t start,
                   const pfw_thread *reader, uint32_t number);

static inline pfw_visit *pfw_visit_of(const pfw_gatherer *g, uint32_t file)
{
    return &PFW_ITEMS(&g->visits, pfw_visit)[PFW_FILES(g->profile)[file].visit - 1];
}

#endif
