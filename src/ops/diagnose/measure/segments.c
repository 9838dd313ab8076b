/* segments.c - flattens a thread's nested spans. The innermost one that means something has the
 * time, except that all work inside a wait for input is the making of that input. */
#include "base/hash.h"
#include "ops/diagnose/measure/gather.h"

static void add_segment(pfw_thread_time *time, pfw_interval span, pfw_budget_part part)
{
    pfw_buf *list = &time->segments;
    pfw_segment *all = PFW_ITEMS(list, pfw_segment);
    size_t count = PFW_LENGTH(list, pfw_segment);
    if (count && all[count - 1].part == part && all[count - 1].span.end == span.start)
        all[count - 1].span.end = span.end;
    else
        pfw_buf_add(list, &(pfw_segment){span, part}, sizeof(pfw_segment));
    if (part == PFW_SPENT_COMPUTE || part == PFW_SPENT_INPUT_WAIT)
        pfw_add_to(&time->annotated, pfw_interval_length(span));
}

/* Gives out the time from *now to `until`, and returns the span that is then open, or NULL. */
static const pfw_segment *advance(pfw_gatherer *g, int64_t *now, int64_t until)
{
    int64_t from = *now;
    *now = until;
    for (pfw_buf *stack = &g->open_spans; stack->size; stack->size -= sizeof(pfw_segment)) {
        const pfw_segment *top = &PFW_ITEMS(stack, pfw_segment)[PFW_LENGTH(stack, pfw_segment) - 1];
        int64_t to = PFW_MIN(top->span.end, until);
        if (to > from) {
            add_segment(pfw_current_thread(g), (pfw_interval){from, to}, top->part);
            from = to;
        }
        if (top->span.end > until)
            return top;
    }
    return NULL;
}

static void add_collective(pfw_gatherer *g, const pfw_span *span, pfw_id *name, uint64_t *hash)
{
    char room[PFW_NUMBER_TEXT];
    if (span->name != *name)
        *hash = pfw_hash(
            pfw_value_text(pfw_dictionary_look_up(&g->profile->dictionary, span->name), room), 0);
    *name = span->name;
    pfw_buf_add(&pfw_current_thread(g)->collectives,
                &(pfw_arrival){*hash, {span->start, span->end}}, sizeof(pfw_arrival));
}

void pfw_gather_segments(pfw_gatherer *g, const pfw_thread *thread)
{
    int64_t now = INT64_MIN;
    pfw_id name = 0;
    uint64_t hash = 0;
    for (PFW_EACH_SPAN(span, thread)) {
        bool is_call = (span->tag & PFW_TAG_OPERATION) != PFW_DOES_NO_IO;
        if (span->kind > PFW_SPAN_COMPLETE || (is_call && !(span->tag & PFW_TAG_LIBRARY)))
            continue;
        pfw_note note = pfw_read_note(thread, span);
        if (note.is_collective)
            add_collective(g, span, &name, &hash);
        pfw_segment next = {{span->start, span->end}, note.meaning.part};
        if (g->has_peers && !is_call && note.meaning.step != PFW_NO_STEP &&
            (next.part == PFW_SPENT_UNTRACED || next.part == PFW_SPENT_COMPUTE))
            pfw_buf_add(&pfw_current_thread(g)->work, &(pfw_arrival){note.meaning.hash, next.span},
                        sizeof(pfw_arrival));
        if (is_call || next.part == PFW_SPENT_UNTRACED || span->end == span->start)
            continue;
        if (note.meaning.is_on_device) {
            pfw_note_stretch(&g->gpu[next.part == PFW_SPENT_COMPUTE     ? PFW_GPU_KERNELS
                                     : next.part == PFW_SPENT_RANK_WAIT ? PFW_GPU_COMMUNICATION
                                                                        : PFW_GPU_COPIES],
                             next.span);
            continue;
        }
        const pfw_segment *outer = advance(g, &now, span->start);
        if (outer && outer->part == PFW_SPENT_INPUT_WAIT && next.part != PFW_SPENT_RANK_WAIT &&
            span->end <= outer->span.end)
            continue;
        pfw_buf_add(&g->open_spans, &next, sizeof next);
    }
    advance(g, &now, INT64_MAX);
    g->failed |= g->open_spans.failed;
}
