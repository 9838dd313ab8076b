/* builder.h - the state of a timeline that is being made. Private to this folder. */
#ifndef PFW_OPS_TIMELINE_BUILDER_H
#define PFW_OPS_TIMELINE_BUILDER_H

#include "ops/diagnose/measure/watcher.h"
#include "ops/timeline/timeline.h"

/* Amounts that are spread evenly over intervals, and summed in equal buckets of the job's time. */
typedef struct {
    int64_t start, width;
    size_t count;
    double *own;   /* by bucket: from the intervals that begin or end in it */
    double *rises; /* by bucket: the change in what each gets from those that go through it */
} pfw_spreader;

enum { PFW_OVERVIEW_BUCKETS = 1024, PFW_BANDWIDTH_BUCKETS = 1 << 18, PFW_KNOWN_LABELS = 256 };

typedef struct {
    pfw_id name, cat;
    uint32_t operation, part;
} pfw_label_key;

typedef struct {
    pfw_timeline *timeline;
    pfw_sector_writer file;
    bool failed; /* out of memory */

    pfw_map labels; /* by pfw_label_key */
    struct {
        pfw_label_key key;
        uint32_t label; /* plus 1 */
    } known[PFW_KNOWN_LABELS];
    pfw_buf depths, holders, key; /* working memory of threads.c */
    uint64_t spans, too_deep;

    bool is_in_process, leads; /* the second if the process is no worker */
    pfw_timeline_process process;
    pfw_map counters;      /* of the process; see threads.c */
    int64_t last_span_end; /* of the process */
    pfw_lane_writer strip;
    pfw_interval spent; /* the strip's last segment, which may grow */
    pfw_budget_part spent_on;
    pfw_buf places; /* of uint64_t: each process's index in the job's model */

    pfw_interval job;
    pfw_spreader overview[PFW_BUDGET_PARTS], moved[2];
    /* What the diagnosis takes from the parts that the strips have, and what it gives to others. */
    pfw_spreader taken[PFW_BUDGET_PARTS], inferred[PFW_BUDGET_PARTS];
    uint64_t transfers;
} pfw_timeline_builder;

static inline pfw_stored_text pfw_store_text(pfw_timeline *t, pfw_text text)
{
    size_t start = t->texts.size;
    pfw_buf_text(&t->texts, text);
    return pfw_texts_since(t, start);
}

static inline void pfw_end_lane(pfw_timeline *t, pfw_lane_writer *writer)
{
    pfw_lane lane = pfw_lane_finish(writer);
    pfw_buf_add(&t->lanes, &lane, sizeof lane);
}

/* threads.c */

/* A watcher's `annotate`: notes a counter's values. */
void pfw_note_counter(const pfw_span_source *source, pfw_buf *note);

/* Adds the track of a thread, and keeps its counters' samples. */
void pfw_lay_out_thread(pfw_timeline_builder *b, const pfw_profile *profile,
                        const pfw_thread *thread);

/* Adds the tracks of the process's counters, and frees their samples. */
void pfw_lay_out_counters(pfw_timeline_builder *b);
void pfw_free_counters(pfw_timeline_builder *b);

/* totals.c */

bool pfw_begin_totals(pfw_timeline_builder *b, pfw_interval job); /* false if out of memory */
void pfw_spread_amount(pfw_spreader *spreader, pfw_interval span, double amount);

/* Adds to the overview the difference between a process's budget and its strip, which must have
 * been flushed. `life` is the time that the budget covers. */
void pfw_spread_inferred(pfw_timeline_builder *b, const pfw_timeline_process *process,
                         pfw_interval life);

/* Writes the job's own lanes, and appends members of the summary. */
void pfw_end_totals(pfw_timeline_builder *b, const pfw_profile *profile, pfw_buf *summary);
void pfw_free_totals(pfw_timeline_builder *b);

#endif
