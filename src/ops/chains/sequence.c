#include "ops/chains/sequence.h"

static void add_step(pfw_sequencer *s, const pfw_thread *thread, const pfw_span *span,
                     pfw_sign sign)
{
    bool is_closing = sign == PFW_ENDS && span->kind != PFW_SPAN_END;
    pfw_chain_step step = {.time = is_closing ? span->end : span->start,
                           .bytes = is_closing ? -1 : span->bytes,
                           .thread = (uint32_t)PFW_LENGTH(&s->threads, pfw_thread) - 1,
                           .name = span->name,
                           .sign = sign};
    pfw_text args = s->with_args && !is_closing ? pfw_span_note(thread, span) : pfw_text_of("");
    if (s->scope == PFW_CHAIN_THREAD) {
        s->take_step(s->state, &step, args);
        return;
    }
    char *item = s->failure.code == PFW_OK ? pfw_spill_add(&s->merged, pfw_signed_key(step.time),
                                                           sizeof step + args.size, &s->failure)
                                           : NULL;
    if (item)
        memcpy(mempcpy(item, &step, sizeof step), args.data, args.size);
}

/* Of equal ends, that of the span which began later comes first. */
static bool ends_before(const pfw_span *a, const pfw_span *b)
{
    return a->end != b->end ? a->end < b->end : a > b;
}

static void push_end(pfw_buf *ends, const pfw_span *span)
{
    pfw_buf_add(ends, (const void *)&span, sizeof(pfw_span *));
    const pfw_span **heap = PFW_ITEMS(ends, const pfw_span *);
    if (ends->failed)
        return;
    size_t at = PFW_LENGTH(ends, pfw_span *) - 1;
    for (; at > 0 && ends_before(span, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = span;
}

static const pfw_span *pop_end(pfw_buf *ends)
{
    const pfw_span **heap = PFW_ITEMS(ends, const pfw_span *);
    ends->size -= sizeof(pfw_span *);
    size_t count = PFW_LENGTH(ends, pfw_span *), at = 0;
    const pfw_span *first = heap[0], *moving = heap[count];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && ends_before(heap[child + 1], heap[child]);
        if (ends_before(moving, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
    return first;
}

/* Whether the first pending end comes before a span, which it does not if that lies inside. */
static bool has_end_before(const pfw_buf *ends, const pfw_span *span)
{
    int64_t end = ends->size ? PFW_ITEMS(ends, const pfw_span *)[0]->end : 0;
    return ends->size && end <= span->start && end < span->end;
}

/* Threads that tie go in the order of their ids, however the files were cut. */
static int by_thread(const void *a, const void *b, void *sequencer)
{
    uint32_t x = ((const pfw_chain_step *)a)->thread, y = ((const pfw_chain_step *)b)->thread;
    return x == y ? 0
                  : pfw_thread_order(pfw_step_thread(sequencer, x), pfw_step_thread(sequencer, y));
}

static void start_merge(pfw_sequencer *s)
{
    pfw_spill_free(&s->merged);
    s->merged = (pfw_spill){.budget = s->trace->options.memory_budget,
                            .stop = &s->trace->stop,
                            .compare = by_thread,
                            .state = s};
}

static pfw_status end_merge(pfw_sequencer *s, pfw_error *err)
{
    PFW_TRY(pfw_spill_sort(&s->merged, err));
    for (pfw_text item;;) {
        PFW_TRY(pfw_spill_next(&s->merged, &item, err));
        if (!item.data)
            break;
        s->take_step(
            s->state, (const void *)item.data,
            (pfw_text){item.data + sizeof(pfw_chain_step), item.size - sizeof(pfw_chain_step)});
    }
    start_merge(s);
    return s->end_sequence(s->state, err);
}

static pfw_status take_thread(void *state, const pfw_thread *thread, pfw_error *err)
{
    static const pfw_sign signs[] = {[PFW_SPAN_END] = PFW_ENDS, [PFW_SPAN_OTHER] = PFW_HAPPENS};
    pfw_sequencer *s = state;
    pfw_thread ids = pfw_thread_ids(thread);
    pfw_buf_add(&s->threads, &ids, sizeof ids);
    PFW_TRY(pfw_buf_check(&s->threads, err));
    for (size_t i = 0; i < thread->count; i++) {
        const pfw_span *span = &thread->spans[i];
        while (has_end_before(&s->ends, span))
            add_step(s, thread, pop_end(&s->ends), PFW_ENDS);
        add_step(s, thread, span, signs[span->kind]);
        if (span->kind <= PFW_SPAN_COMPLETE && !span->is_unfinished)
            push_end(&s->ends, span);
    }
    while (s->ends.size)
        add_step(s, thread, pop_end(&s->ends), PFW_ENDS);
    PFW_TRY(s->failure.code == PFW_OK ? pfw_buf_check(&s->ends, err)
                                      : pfw_fail_as(err, &s->failure));
    if (s->scope == PFW_CHAIN_THREAD)
        return s->end_sequence(s->state, err);
    return s->scope == PFW_CHAIN_PROCESS && thread->ends_process ? end_merge(s, err) : PFW_OK;
}

pfw_status pfw_read_sequences(pfw_sequencer *s, pfw_trace *trace, const pfw_plan *plan,
                              pfw_error *err)
{
    s->trace = trace;
    s->dictionary = PFW_DICTIONARY_INIT;
    start_merge(s);
    pfw_span_consumer consumer = {.dictionary = &s->dictionary,
                                  .needs = s->with_args ? PFW_NEED_FILE_NAMES : 0,
                                  .wants_all = true,
                                  .wants_bytes = true,
                                  .annotate = s->with_args ? pfw_annotate_args : NULL,
                                  .take_thread = take_thread,
                                  .state = s};
    pfw_status st = pfw_scan_spans(trace, plan, &consumer, err);
    if (pfw_scan_completed(st))
        pfw_report_spans(trace, &consumer.totals);
    if (pfw_scan_completed(st) && s->scope == PFW_CHAIN_ALL)
        PFW_TRY(end_merge(s, err));
    return st;
}

void pfw_sequencer_free(pfw_sequencer *s)
{
    if (s->trace)
        pfw_dictionary_free(&s->dictionary);
    pfw_buf_free(&s->threads);
    pfw_buf_free(&s->ends);
    pfw_spill_free(&s->merged);
}
