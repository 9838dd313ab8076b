/* steps.c - finds the spans that mark a thread's steps, and sums the steps of all threads. */
#include "ops/diagnose/measure/gather.h"

enum { FEWEST_UNNAMED_STEPS = 3 };

/* The spans of one name, but for its last digits. */
typedef struct {
    pfw_meaning meaning;
    pfw_id name;
    uint64_t count;
    int64_t time;
} candidate;

static bool is_annotation(const pfw_span *span)
{
    return (span->tag & PFW_TAG_OPERATION) == PFW_DOES_NO_IO && span->kind <= PFW_SPAN_COMPLETE;
}

/* Of loops the innermost has the most items, and of others the outermost takes the most time. */
static bool marks_better(const candidate *a, const candidate *b)
{
    if (a->meaning.step == PFW_NO_STEP ||
        a->count < (a->meaning.step <= PFW_COMPUTE_STEP ? FEWEST_UNNAMED_STEPS : 1))
        return false;
    if (!b || a->meaning.step != b->meaning.step)
        return !b || a->meaning.step > b->meaning.step;
    return a->meaning.step == PFW_LOOP_STEP ? a->count > b->count : a->time > b->time;
}

static bool list_candidates(const pfw_thread *thread, pfw_map *candidates)
{
    candidate *c = NULL;
    for (PFW_EACH_SPAN(span, thread)) {
        if (!is_annotation(span))
            continue;
        pfw_meaning meaning = pfw_read_note(thread, span).meaning;
        if (!c || memcmp(&c->meaning, &meaning, sizeof meaning) != 0) {
            const pfw_entry *entry = pfw_map_put(
                candidates, (pfw_text){(const char *)&meaning, sizeof meaning}, sizeof *c);
            if (!entry)
                return false;
            c = PFW_VALUE(entry, candidate);
        }
        c->meaning = meaning;
        c->name = c->count++ ? c->name : span->name;
        pfw_add_to(&c->time, span->end - span->start);
    }
    return true;
}

static void choose_names(const pfw_map *candidates, pfw_id names[PFW_CHOSEN_NAMES])
{
    int64_t longest[PFW_CHOSEN_NAMES] = {0};
    for (size_t i = 0; i < candidates->count; i++) {
        const candidate *c = PFW_VALUE(candidates->entries[i], candidate);
        int kind = c->meaning.part == PFW_SPENT_COMPUTE      ? PFW_NAME_OF_COMPUTE
                   : c->meaning.part == PFW_SPENT_INPUT_WAIT ? PFW_NAME_OF_WAITS
                   : c->meaning.part == PFW_SPENT_RANK_WAIT  ? PFW_NAME_OF_BARRIERS
                                                             : -1;
        if (kind >= 0 && (c->time > longest[kind] || !names[kind])) {
            longest[kind] = c->time;
            names[kind] = c->name;
        }
    }
}

/* A loop's step is the wait for an item and the body after it. Any other lasts until the next one,
 * or to the end of its phase. The last one holds the spans that begin within a step's time. */
static void list_steps(const pfw_thread *thread, pfw_meaning marker, bool is_loop, pfw_buf *steps)
{
    pfw_interval step = PFW_NO_INTERVAL, phase = PFW_NO_INTERVAL;
    int64_t period = 0, reached = INT64_MIN;
    for (PFW_EACH_SPAN(span, thread)) {
        if (!is_annotation(span) || span->start < step.end)
            continue;
        pfw_meaning meaning = pfw_read_note(thread, span).meaning;
        bool is_open = step.start <= step.end;
        bool is_marker = meaning.step == marker.step &&
                         (marker.step == PFW_CHOSEN_STEP || meaning.hash == marker.hash);
        if (is_open && is_loop && meaning.is_loop_body) {
            pfw_note_stretch(steps, (pfw_interval){step.start, span->end});
            step = PFW_NO_INTERVAL;
        } else if (is_open && !is_loop && (is_marker || span->tag & PFW_TAG_PHASE)) {
            int64_t limit = phase.end >= step.end ? phase.end : INT64_MAX;
            step.end = PFW_MIN(span->start, limit);
            period = pfw_interval_length(step);
            pfw_note_stretch(steps, step);
            step = PFW_NO_INTERVAL;
        } else if (is_open && pfw_time_between(step.start, span->start) < period &&
                   !(span->tag & PFW_TAG_END)) {
            reached = PFW_MAX(reached, span->end);
        }
        if (span->tag & PFW_TAG_PHASE)
            phase = (pfw_interval){span->start, span->end};
        if (is_marker)
            step = (pfw_interval){span->start, span->end};
    }
    if (!is_loop && step.start <= step.end)
        pfw_note_stretch(
            steps, (pfw_interval){step.start, PFW_MAX(PFW_MAX(step.end, reached), phase.end)});
}

void pfw_gather_steps(pfw_gatherer *g, const pfw_thread *thread)
{
    pfw_thread_time *time = pfw_current_thread(g);
    pfw_map candidates = {0};
    g->failed |= !list_candidates(thread, &candidates);
    choose_names(&candidates, time->names);
    const candidate *best = NULL;
    bool has_bodies = false;
    for (size_t i = 0; i < candidates.count; i++) {
        const candidate *c = PFW_VALUE(candidates.entries[i], candidate);
        has_bodies |= c->meaning.is_loop_body;
        best = marks_better(c, best) ? c : best;
    }
    if (best)
        list_steps(thread, best->meaning, has_bodies && best->meaning.step == PFW_LOOP_STEP,
                   &time->steps);
    time->names[PFW_NAME_OF_STEPS] = best && time->steps.size ? best->name : 0;
    pfw_map_free(&candidates);
}

bool pfw_merge_step(pfw_profile *p, size_t number, const pfw_step *step)
{
    if (number == PFW_STEP_COUNT(p)) {
        pfw_buf_add(&p->steps, step, sizeof *step);
        return !p->steps.failed;
    }
    pfw_step *sum = &PFW_STEPS(p)[number];
    if (step->longest > sum->longest ||
        (step->longest == sum->longest && step->slowest < sum->slowest)) {
        sum->longest = step->longest;
        sum->slowest = step->slowest;
        sum->phase = step->phase;
        sum->place_in_phase = step->place_in_phase;
    }
    pfw_interval_widen(&sum->extent, step->extent);
    sum->threads += step->threads;
    for (size_t i = 0; i < PFW_BUDGET_PARTS; i++)
        pfw_add_to(&sum->budget.parts[i], step->budget.parts[i]);
    pfw_add_to(&sum->calls, step->calls);
    pfw_add_to(&sum->bytes, step->bytes);
    pfw_add_to(&sum->io_time, step->io_time);
    return true;
}
