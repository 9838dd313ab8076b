/*
 * figures.h - a file's events summed up by who made which call, so that most summaries decode
 * nothing.
 *
 * A group's *key* is a record with only those members of its events that say who and what: name,
 * cat, ph, pid, tid and the host. The keys are read back as the rows of a chunk, so queries and
 * groupings treat them as they would the events, and each row comes with the figures of its group.
 *
 *   figures = for each group: its key, its pfw_call_figures, and its sketches of times and of sizes
 */
#ifndef PFW_INDEX_CODEC_FIGURES_H
#define PFW_INDEX_CODEC_FIGURES_H

#include <pthread.h>

#include "base/map.h"
#include "stats/call_figures.h"

/* Whether a field has the same value in a key as in each of its events. */
bool pfw_keys_have_field(pfw_text path);

/* Threads may share it. Starts zeroed, with the lock initialized. */
typedef struct {
    pthread_mutex_t lock;
    pfw_map groups;
    bool gave_up; /* on too many groups, on events that need more care, or for lack of memory */
} pfw_figure_sums;

/* Adds a chunk's events. Their times are taken to be microseconds from 0. */
void pfw_figure_sums_add(pfw_figure_sums *sums, pfw_events *events);
void pfw_figure_sums_write(const pfw_figure_sums *sums, pfw_buf *out);
void pfw_figure_sums_free(pfw_figure_sums *sums);

typedef struct {
    pfw_call_figures figures; /* each event is one call */
    pfw_text times, sizes;    /* for pfw_sketch_take, at PFW_DEFAULT_ACCURACY */
} pfw_stored_figures;

/* Makes a zeroed or used chunk of the keys, and gives the figures by row. Both need `data`, which
 * need not be trusted. */
pfw_status pfw_read_figures(pfw_text data, pfw_chunk *keys, const pfw_stored_figures **by_row,
                            pfw_error *err);

#endif
