/*
 * nesting.c - counts I/O once where one layer calls the next on the same thread.
 *
 * A library's call gives way to the calls inside it, which know their files and bytes. What they
 * leave of its time is I/O time all the same. A stream's call stands for the calls inside it
 * instead, since those move the bytes of earlier calls that were only buffered.
 */
#include "ops/diagnose/measure/gather.h"

static bool is_timed_call(const pfw_span *span)
{
    return (span->tag & PFW_TAG_OPERATION) != PFW_DOES_NO_IO && span->kind <= PFW_SPAN_COMPLETE;
}

/* A stream works on its own file alone. */
static bool is_under_stream(const pfw_thread *thread, const pfw_span *inner, const pfw_span *stream)
{
    pfw_id file = pfw_read_note(thread, inner).text;
    return !(inner->tag & (PFW_TAG_STDIO | PFW_TAG_LIBRARY)) &&
           (!file || file == pfw_read_note(thread, stream).text);
}

/* A call of no length at the very edge may as well have come before, or after. */
static bool is_inside(const pfw_thread *thread, const pfw_span *inner, const pfw_span *outer)
{
    return inner->start < outer->end && inner->end <= outer->end && inner->end > outer->start &&
           is_timed_call(inner) &&
           (outer->tag & PFW_TAG_LIBRARY || is_under_stream(thread, inner, outer));
}

/* The first call inside `outer` that follows `after`, or NULL. */
static const pfw_span *next_inside(const pfw_thread *thread, const pfw_span *outer,
                                   const pfw_span *after)
{
    for (const pfw_span *span = after + 1;
         span < thread->spans + thread->count && span->start < outer->end;
         span++, pfw_pager_tick(thread->pager))
        if (is_inside(thread, span, outer))
            return span;
    return NULL;
}

static pfw_id file_inside(const pfw_thread *thread, const pfw_span *outer, const pfw_span *first)
{
    pfw_id file = 0;
    for (; first && !file; first = next_inside(thread, outer, first))
        file = pfw_read_note(thread, first).text;
    return file;
}

/* Each stretch between inner calls goes to the file of the call that ends it, else of the last. */
static void add_own_time(pfw_gatherer *g, const pfw_thread *thread, const pfw_span *outer,
                         const pfw_span *first, pfw_id file)
{
    int64_t reached = outer->start;
    for (const pfw_span *inner = first; inner; inner = next_inside(thread, outer, inner)) {
        pfw_id named = pfw_read_note(thread, inner).text;
        file = named ? named : file;
        if (inner->start > reached)
            pfw_gather_time(g, outer, (pfw_interval){reached, inner->start}, file);
        reached = PFW_MAX(reached, inner->end);
    }
    if (outer->end > reached)
        pfw_gather_time(g, outer, (pfw_interval){reached, outer->end}, file);
}

bool pfw_counts_as_call(pfw_gatherer *g, const pfw_thread *thread, const pfw_span *span,
                        const pfw_note *note)
{
    if (g->stream_call && is_inside(thread, span, g->stream_call))
        return false;
    if (span->tag & PFW_TAG_LIBRARY && note->count >= 0) { /* what lies inside is unknown */
        pfw_add_to(&g->process.in_libraries, PFW_MAX(note->time, 0));
        return false;
    }
    const pfw_span *first = span->tag & (PFW_TAG_STDIO | PFW_TAG_LIBRARY) && is_timed_call(span)
                                ? next_inside(thread, span, span)
                                : NULL;
    if (!first)
        return true;
    bool lacks_size = (span->tag & PFW_TAG_OPERATION) <= PFW_DOES_WRITE && span->bytes < 0;
    if (span->tag & PFW_TAG_STDIO && !lacks_size) {
        g->stream_call = span;
        return true;
    }
    pfw_id file = file_inside(thread, span, first);
    add_own_time(g, thread, span, first, file ? file : note->text);
    return false;
}
