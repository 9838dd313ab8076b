/* gather.h - the state of the first step, while it is in one process. */
#ifndef PFW_OPS_DIAGNOSE_MEASURE_GATHER_H
#define PFW_OPS_DIAGNOSE_MEASURE_GATHER_H

#include "ops/diagnose/measure/notes.h"

typedef struct {
    pfw_io_call call;
    int64_t offset; /* -1 if unknown */
    uint32_t order; /* breaks ties between threads */
    uint8_t operation;
} pfw_gathered_call;

/* What the process does with one file. */
typedef struct {
    uint32_t file;
    pfw_ranges ranges;
    int64_t opens, data_time, write_time, written;
    bool moves_data, was_opened;

    uint64_t thread;            /* for which the next three hold */
    int64_t position, last_end; /* -1 if unknown */
    int64_t live_opens;
} pfw_visit;

typedef struct {
    pfw_interval span;
    int64_t before; /* the length of the earlier ones */
} pfw_stretch;

typedef struct {
    pfw_profile *profile;
    pfw_buf by_id; /* of uint32_t: for a file's name its place; for others see pfw_place_group */
    pfw_buf group_tables, pattern;
    uint64_t threads;
    bool failed; /* out of memory */

    pfw_process_figures process;
    bool has_events;
    pfw_buf calls, visits;
    pfw_buf compute, phases; /* of pfw_stretch */
    pfw_range_pool ranges;
    pfw_buf open_spans;
    const pfw_span *stream_call; /* the thread's last that stands for the calls inside it */
} pfw_gatherer;

#define PFW_NEW_PROCESS ((pfw_process_figures){.rank = -1, .life = PFW_NO_INTERVAL})

/* gather.c */

/* Makes a zeroed or forgotten profile ready for files and groups. False if out of memory. */
bool pfw_gatherer_start(pfw_gatherer *g, pfw_profile *profile);
void pfw_gatherer_free(pfw_gatherer *g);

/* Each finds or adds, and sets *place. False if out of memory. */
bool pfw_place_file(pfw_gatherer *g, pfw_id name, uint32_t *place);
bool pfw_place_group(pfw_gatherer *g, pfw_id name, uint8_t kind, uint8_t scope, uint8_t size_class,
                     uint32_t *place);

/* Adds a part of a call's time that is no call of its own. */
void pfw_gather_time(pfw_gatherer *g, const pfw_span *span, pfw_interval part, pfw_id file,
                     bool in_compute);

/* nesting.c: false for a call that others stand for; any time that they leave is then added. */
bool pfw_counts_as_call(pfw_gatherer *g, const pfw_thread *thread, const pfw_span *span,
                        const pfw_note *note, bool in_compute);

/* layers.c: finds or adds a layer. NULL if out of memory. */
pfw_layer *pfw_put_layer(pfw_profile *profile, pfw_id category, uint32_t kind);

/* layers.c: adds a thread's self times. */
void pfw_gather_layers(pfw_gatherer *g, const pfw_thread *thread);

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
