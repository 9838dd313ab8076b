/*
 * pairs.c - adds each pair of halves to the folds as one call, through the scan by process.
 *
 * A half's note has, for each fold: the conditions of its query that the record meets, whether it
 * writes, its key, and its metrics. A pair's note is that of its two halves.
 */
#include <stdlib.h>

#include "event/calls.h"
#include "exec/fold/add.h"
#include "model/spans/spans.h"

typedef struct {
    const pfw_trace *trace;
    const pfw_fold_job *job;
    pfw_fold_worker *workers; /* one for each of the scan's, and then `own` */
    pfw_fold_worker *own;     /* for take_thread */
    pfw_buf metrics;          /* of pfw_id: those that the pair at hand has had */
} pair_folder;

/* ---- Writing notes ---- */

/* One fold's bindings for one shape. */
typedef struct {
    const pfw_binding *fields;
    pfw_binding io_kind, *parts;
    pfw_metric_source *sources;
    size_t source_count;
} fold_memo;

static bool bind_fold(const pfw_fold *fold, pfw_fold_worker *worker, const pfw_span_source *source,
                      fold_memo *memo)
{
    pfw_events *events = source->events;
    const pfw_shape *shape = pfw_row_shape(events->chunk, source->row);
    pfw_measures measures;
    pfw_measures_bind(&measures, events, shape, fold->omits);
    pfw_bind_metrics(fold, worker, events, shape, &measures);
    *memo =
        (fold_memo){.fields = pfw_bind_query(fold->query, events, shape),
                    .io_kind = pfw_bind_io_kind(events, shape),
                    .parts = pfw_chunk_alloc(events->chunk, fold->part_count * sizeof *memo->parts),
                    .sources = pfw_chunk_alloc(events->chunk, worker->sources.size),
                    .source_count = PFW_LENGTH(&worker->sources, pfw_metric_source)};
    if (!memo->fields || !memo->parts || !memo->sources || worker->sources.failed)
        return false;
    if (memo->source_count)
        memcpy(memo->sources, worker->sources.data, worker->sources.size);
    for (size_t i = 0; i < fold->part_count; i++)
        memo->parts[i] = pfw_bind_key_part(source->selected, &measures, &fold->parts[i], shape);
    return true;
}

enum { NO_NUMBER, UNUSABLE_NUMBER, NUMBER };

static void put_metrics(const fold_memo *memo, pfw_chunk *chunk, uint32_t row, pfw_buf *note)
{
    pfw_put_varint(note, memo->source_count);
    for (size_t i = 0; i < memo->source_count; i++) {
        const pfw_metric_source *source = &memo->sources[i];
        pfw_value given = pfw_binding_get(&source->sum, chunk, row);
        given = pfw_value_exists(given) ? given : pfw_binding_get(&source->each, chunk, row);
        __int128 number;
        pfw_put_varint(note, source->name);
        if (pfw_metric_number(given, &number)) {
            pfw_put_varint(note, NUMBER);
            pfw_put_words(note, &number, sizeof number);
        } else {
            pfw_put_varint(note, pfw_metric_is_missed(source, given) ? UNUSABLE_NUMBER : NO_NUMBER);
        }
    }
}

static void annotate(void *state, const pfw_span_source *source, pfw_span *span, pfw_buf *note)
{
    const pair_folder *f = state;
    pfw_fold_worker *worker = &f->workers[source->selected->worker];
    pfw_chunk *chunk = source->events->chunk;
    fold_memo *memos = *source->memo;
    if (!memos) {
        memos = pfw_chunk_alloc(chunk, f->job->count * sizeof *memos);
        for (size_t k = 0; memos && k < f->job->count; k++)
            memos = bind_fold(&f->job->folds[k], worker, source, &memos[k]) ? memos : NULL;
        *source->memo = memos;
    }
    for (size_t k = 0; memos && k < f->job->count; k++) {
        const pfw_fold *fold = &f->job->folds[k];
        const fold_memo *memo = &memos[k];
        if (span->kind == PFW_SPAN_BEGIN) {
            pfw_put_varint(note, pfw_conditions_met(fold->query, memo->fields, chunk, source->row));
            pfw_put_varint(note, pfw_is_write(pfw_binding_get(&memo->io_kind, chunk, source->row)));
            for (size_t i = 0; i < fold->part_count; i++)
                pfw_put_varint(note,
                               pfw_intern(&worker->interner, (uint8_t)i,
                                          pfw_binding_get(&memo->parts[i], chunk, source->row),
                                          pfw_key_style_of(fold->parts[i].path)));
        }
        put_metrics(memo, chunk, source->row, note);
    }
    note->failed |= !memos || worker->interner.key.failed;
}

/* ---- Reading them ---- */

/* Adds a metric, unless the pair has had one of that name. */
static bool add_once(pair_folder *f, const pfw_fold *fold, pfw_group *group, pfw_id name,
                     __int128 number)
{
    for (size_t i = 0; i < PFW_LENGTH(&f->metrics, pfw_id); i++)
        if (PFW_ITEMS(&f->metrics, pfw_id)[i] == name)
            return true;
    pfw_buf_add(&f->metrics, &name, sizeof name);
    return !f->metrics.failed &&
           pfw_add_metric(group, name, (pfw_metric_values){number, number, number}, 1,
                          fold->groups.sketch_shift);
}

/* Without a group it only passes over them. */
static bool take_metrics(pair_folder *f, pfw_fold *fold, pfw_group *group, pfw_cursor *in)
{
    for (uint64_t left = pfw_cursor_left(in) ? pfw_get_varint(in) : 0; left; left--) {
        pfw_id name = (pfw_id)pfw_get_varint(in);
        uint64_t kind = pfw_get_varint(in);
        fold->oddities.unusable_metrics += group && kind == UNUSABLE_NUMBER;
        if (kind != NUMBER)
            continue;
        __int128 number;
        pfw_get_words(in, &number, sizeof number);
        if (group && !add_once(f, fold, group, name, number))
            return false;
    }
    return true;
}

static bool add_own_metrics(pair_folder *f, const pfw_fold *fold, pfw_group *group,
                            const pfw_span *pair)
{
    f->metrics.size = 0;
    for (size_t i = 0; i < fold->metric_count; i++) {
        pfw_value value, name = pfw_text_value(PFW_STRING, fold->metrics[i]);
        __int128 number;
        if (pfw_pair_field(f->trace->job, pair, fold->metrics[i], &value) &&
            pfw_metric_number(value, &number) &&
            !add_once(f, fold, group,
                      pfw_intern(&f->own->interner, PFW_METRIC_DOMAIN, name, PFW_KEY_PLAIN),
                      number))
            return false;
    }
    return true;
}

/* Reads one fold's part of the notes of the two halves. */
static bool add_pair(pair_folder *f, pfw_fold *fold, const pfw_span *pair, pfw_cursor *opening,
                     pfw_cursor *closing)
{
    bool matches = pfw_pair_matches(fold->query, pfw_get_varint(opening), f->trace->job, pair);
    bool writes = pfw_get_varint(opening);
    pfw_id key[PFW_MOST_KEY_PARTS];
    for (size_t i = 0; i < fold->part_count; i++) {
        pfw_value value;
        key[i] = (pfw_id)pfw_get_varint(opening);
        if (matches && pfw_pair_field(f->trace->job, pair, fold->parts[i].path, &value))
            key[i] = pfw_intern(&f->own->interner, (uint8_t)i, value,
                                pfw_key_style_of(fold->parts[i].path));
    }
    int64_t length = pair->end - pair->start;
    pfw_sample sample = {.calls = 1,
                         .sized_calls = 1,
                         .has_time = true,
                         .start = pair->start,
                         .end = pair->end,
                         .time = {true, length, length, length},
                         .size = {pair->bytes >= 0, pair->bytes, pair->bytes, pair->bytes}};
    pfw_group *group = matches ? pfw_fold_add_call(fold, f->own, key, &sample, writes) : NULL;
    if (matches && (!group || !add_own_metrics(f, fold, group, pair)))
        return false;
    return take_metrics(f, fold, group, opening) && take_metrics(f, fold, group, closing);
}

/* The note of the closing half, which is empty if there is none. */
static pfw_cursor after_opening(pair_folder *f, pfw_cursor in)
{
    for (pfw_fold *fold = f->job->folds; fold < f->job->folds + f->job->count; fold++) {
        for (size_t i = 0; i < 2 + fold->part_count; i++)
            (void)pfw_get_varint(&in);
        (void)take_metrics(f, fold, NULL, &in);
    }
    return in;
}

static pfw_status take_thread(void *state, const pfw_thread *thread, pfw_error *err)
{
    pair_folder *f = state;
    for (const pfw_span *pair = thread->spans; pair < thread->spans + thread->count; pair++) {
        pfw_cursor opening = pfw_cursor_on(pfw_span_note(thread, pair));
        pfw_cursor closing = after_opening(f, opening);
        for (size_t k = 0; k < f->job->count; k++)
            if (!add_pair(f, &f->job->folds[k], pair, &opening, &closing))
                return pfw_fail_memory(err);
    }
    return pfw_buf_check(&f->own->interner.key, err);
}

pfw_status pfw_fold_pairs(pfw_trace *trace, const pfw_plan *plan, const pfw_fold_job *job,
                          unsigned needs, pfw_error *err)
{
    for (size_t k = 0; k < job->count; k++)
        PFW_TRY(pfw_check_pair_query(job->folds[k].query, err));
    unsigned threads = trace->options.threads;
    pair_folder f = {.trace = trace, .job = job, .workers = calloc(threads + 1, sizeof *f.workers)};
    if (!f.workers)
        return pfw_fail_memory(err);
    f.own = &f.workers[threads];
    for (unsigned i = 0; i <= threads; i++)
        f.workers[i].interner.dictionary = job->dictionary;
    pfw_dictionary names = PFW_DICTIONARY_INIT;
    pfw_span_consumer consumer = {.dictionary = &names,
                                  .needs = needs,
                                  .only_pairs = true,
                                  .wants_bytes = true,
                                  .annotate = annotate,
                                  .take_thread = take_thread,
                                  .state = &f};
    pfw_status st = pfw_scan_spans(trace, plan, &consumer, err);
    if (pfw_holds_result(trace, st))
        pfw_report_spans(trace, &consumer.totals);
    for (unsigned i = 0; i <= threads; i++) {
        pfw_interner_free(&f.workers[i].interner);
        pfw_buf_free(&f.workers[i].sources);
    }
    free(f.workers);
    pfw_buf_free(&f.metrics);
    pfw_dictionary_free(&names);
    return pfw_fail_share(st, err);
}
