/* spans.c - the ordered half of the scan by process: gathers threads, and hands them over. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "event/halves.h"
#include "model/spans/gather.h"

/* What a consumer with a pager holds for each record of a process, with the span, and how much of
 * that may stay in memory beyond the budget. */
enum { BYTES_OF_RECORD = 160, UNPAGED_BYTES = 64 << 20 };

/* Some of a thread's spans and then their notes, in the temporary file. */
typedef struct {
    uint64_t offset, span_bytes, note_bytes;
} stored_part;

typedef struct lane {
    pfw_thread_key key;
    pfw_thread thread;
    pfw_buf spans, notes, parts;
    uint64_t stored_note_bytes;
    struct lane *next_due, *next_held;
    size_t input, count; /* the last that added spans, and the spans so far */
    pfw_buf file_starts; /* of size_t: the order of the first span of each further file */
    bool is_held, is_done;
} lane;

typedef struct {
    pfw_trace *trace;
    const pfw_plan *plan;
    pfw_span_consumer *consumer;
    pfw_span_worker *workers;

    pfw_map places; /* of pfw_process_place */
    pfw_map found;  /* see pfw_deal_processes */
    pfw_map lanes;  /* by pfw_thread_key */
    lane **due;     /* by input: the threads whose process ends with it */
    lane *held;     /* those that may have spans in memory */
    size_t held_bytes, ended_inputs;
    int file; /* -1 until it is needed */
    uint64_t file_size;
    pfw_buf ready; /* of lane * */
    pfw_span_sorter sorter;
    pfw_interner interner; /* for the tids of tracks */

    /* An unfinished span lasts until its thread's last time, whatever the query selects. Where
     * there are halves, an unfiltered second pass finds those times, or else a pass of their own.
     */
    pfw_map last_times; /* of int64_t, by pfw_thread_key; the async tid has the process's */
    bool has_halves, finds_last_times, has_last_times;
    bool waits; /* the only file has ended, and its threads wait for the scan to end too */

    /* For the next thread: fresh pages cost more than filling them. */
    pfw_buf spare_spans, spare_notes;
} gatherer;

/* ---- The first pass. In its keys, tid is the input. ---- */

static pfw_status list_processes(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    return pfw_extract_processes(&((gatherer *)state)->workers[selected->worker], selected, err);
}

static pfw_status note_processes(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    gatherer *g = state;
    for (size_t i = 0; i < PFW_LENGTH(&buffer->marks, pfw_thread_key); i++) {
        const pfw_thread_key *key = &PFW_ITEMS(&buffer->marks, pfw_thread_key)[i];
        if (pfw_has_team(g->trace)
                ? !pfw_map_put(&g->found, (pfw_text){(const char *)key, sizeof *key}, 0)
                : !pfw_note_place(&g->places, key))
            return pfw_fail_memory(err);
    }
    return PFW_OK;
}

static pfw_status note_halves(void *state, const pfw_file_end *end, pfw_error *err)
{
    (void)err;
    ((gatherer *)state)->has_halves |= end->report && end->report->has_halves;
    return PFW_OK;
}

/* ---- Last times ---- */

static pfw_text key_text(const pfw_thread_key *key)
{
    return (pfw_text){(const char *)key, sizeof *key};
}

static pfw_status list_last_times(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    gatherer *g = state;
    return pfw_extract_last_times(g->consumer, &g->workers[selected->worker], selected, err);
}

static bool note_last_time(gatherer *g, const pfw_thread_key *key, int64_t time)
{
    size_t known = g->last_times.count;
    pfw_entry *entry = pfw_map_put(&g->last_times, key_text(key), sizeof time);
    if (entry && (g->last_times.count > known || time > *PFW_VALUE(entry, int64_t)))
        *PFW_VALUE(entry, int64_t) = time;
    return entry;
}

/* Takes them off the end of the buffer. */
static pfw_status take_last_times(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    for (pfw_buf *marks = &buffer->marks; marks->size; marks->size -= sizeof(pfw_keyed_span)) {
        pfw_keyed_span last =
            PFW_ITEMS(marks, pfw_keyed_span)[PFW_LENGTH(marks, pfw_keyed_span) - 1];
        if (last.span.kind != PFW_SPAN_LAST_TIME)
            break;
        bool ok = note_last_time(state, &last.thread, last.span.end);
        last.thread.tid = PFW_ASYNC_TID;
        if (!ok || !note_last_time(state, &last.thread, last.span.end))
            return pfw_fail_memory(err);
    }
    return PFW_OK;
}

static pfw_status scan_last_times(gatherer *g, const pfw_share *share, pfw_error *err)
{
    pfw_consumer consumer = {.range = g->plan->part,
                             .share = share,
                             .needs = PFW_NEED_FACTS | PFW_NEED_TIMES,
                             .quiet = true,
                             .keep_input = true,
                             .add = list_last_times,
                             .emit = take_last_times,
                             .state = g};
    g->has_last_times = true;
    return pfw_scan(g->trace, &consumer, NULL, err);
}

/* ---- The second pass ---- */

static pfw_status list_spans(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    gatherer *g = state;
    PFW_TRY(pfw_extract_spans(g->consumer, &g->plan->query, &g->workers[selected->worker], selected,
                              err));
    return g->finds_last_times ? list_last_times(g, selected, err) : PFW_OK;
}

static pfw_status find_lane(gatherer *g, const pfw_thread_key *key, lane **out, pfw_error *err)
{
    size_t before = g->lanes.count;
    pfw_entry *entry = pfw_map_put(&g->lanes, key_text(key), sizeof(lane));
    if (!entry)
        return pfw_fail_memory(err);
    lane *l = *out = PFW_VALUE(entry, lane);
    if (g->lanes.count > before) {
        const pfw_entry *known = pfw_map_find(&g->places, pfw_process_id(key));
        size_t last =
            known ? PFW_VALUE(known, pfw_process_place)->last_input : g->trace->input_count - 1;
        pfw_dictionary *dictionary = g->consumer->dictionary;
        bool is_async = key->tid == PFW_ASYNC_TID;
        l->key = *key;
        l->thread = (pfw_thread){.host = pfw_dictionary_look_up(dictionary, key->host),
                                 .pid = pfw_dictionary_look_up(dictionary, key->pid),
                                 .tid = pfw_dictionary_look_up(dictionary, is_async ? 0 : key->tid),
                                 .rank = pfw_dictionary_look_up(dictionary, key->rank),
                                 .is_async = is_async,
                                 .pager = g->consumer->pager};
        l->spans = g->spare_spans;
        l->notes = g->spare_notes;
        g->spare_spans = g->spare_notes = (pfw_buf){0};
        l->is_done = last < g->ended_inputs || (!known && pfw_has_team(g->trace));
        l->input = g->ended_inputs;
        l->next_due = g->due[last];
        g->due[last] = l;
    }
    if (l->is_done)
        return pfw_fail(err, PFW_EIO, "a trace changed while it was read; read it again");
    if (l->input != g->ended_inputs)
        pfw_buf_add(&l->file_starts, &l->count, sizeof l->count);
    l->input = g->ended_inputs;
    if (!l->is_held) {
        l->is_held = true;
        l->next_held = g->held;
        g->held = l;
    }
    return pfw_buf_check(&l->file_starts, err);
}

static pfw_status fail_file(int failure, pfw_error *err)
{
    return pfw_fail_os(err, failure, "cannot use a temporary file; point TMPDIR at more space");
}

static pfw_status store_held(gatherer *g, pfw_error *err)
{
    if (g->file < 0 && (g->file = pfw_open_unnamed(NULL)) < 0)
        return fail_file(errno, err);
    for (; g->held; g->held = g->held->next_held) {
        lane *l = g->held;
        l->is_held = false;
        if (!l->spans.size)
            continue;
        int failure = pfw_write_all(g->file, l->spans.data, l->spans.size);
        if (failure || (failure = pfw_write_all(g->file, l->notes.data, l->notes.size)))
            return fail_file(failure, err);
        pfw_buf_add(&l->parts, &(stored_part){g->file_size, l->spans.size, l->notes.size},
                    sizeof(stored_part));
        PFW_TRY(pfw_buf_check(&l->parts, err));
        g->file_size += l->spans.size + l->notes.size;
        l->stored_note_bytes += l->notes.size;
        pfw_buf_free(&l->spans);
        pfw_buf_free(&l->notes);
    }
    g->held_bytes = 0;
    return PFW_OK;
}

/* Adds spans of one thread, whose notes lie together. */
static pfw_status add_to_lane(lane *l, const pfw_keyed_span *items, size_t count, pfw_text notes,
                              pfw_error *err)
{
    if (l->parts.size &&
        !l->spans.capacity) { /* growing step by step would leave holes in the heap */
        const stored_part *last =
            &PFW_ITEMS(&l->parts, stored_part)[PFW_LENGTH(&l->parts, stored_part) - 1];
        (void)pfw_buf_room(&l->spans, last->span_bytes + last->span_bytes / 8);
        (void)pfw_buf_room(&l->notes, last->note_bytes + last->note_bytes / 8);
    }
    pfw_span *to = (void *)pfw_buf_room(&l->spans, count * sizeof *to);
    if (!to || l->spans.failed)
        return pfw_fail_memory(err);
    uint64_t shift = l->stored_note_bytes + l->notes.size - items->span.note;
    for (size_t i = 0; i < count; i++) {
        to[i] = items[i].span;
        to[i].note += shift;
    }
    l->spans.size += count * sizeof *to;
    l->count += count;
    if (notes.size)
        pfw_buf_text(&l->notes, notes);
    return pfw_buf_check(&l->notes, err);
}

static pfw_status gather_spans(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    gatherer *g = state;
    PFW_TRY(take_last_times(g, buffer, err));
    const pfw_keyed_span *items = PFW_ITEMS(&buffer->marks, pfw_keyed_span);
    pfw_text notes = pfw_buf_view(&buffer->text);
    size_t count = PFW_LENGTH(&buffer->marks, pfw_keyed_span);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count &&
               memcmp(&items[end].thread, &items[first].thread, sizeof items->thread) == 0)
            end++;
        lane *l;
        PFW_TRY(find_lane(g, &items[first].thread, &l, err));
        pfw_text own =
            pfw_text_between(notes.data + items[first].span.note,
                             notes.data + (end < count ? items[end].span.note : notes.size));
        PFW_TRY(add_to_lane(l, items + first, end - first, own, err));
    }
    g->held_bytes += count * sizeof(pfw_span) + notes.size;
    return g->held_bytes > g->trace->options.memory_budget ? store_held(g, err) : PFW_OK;
}

static pfw_status load_part(gatherer *g, pfw_buf *into, uint64_t offset, size_t size,
                            pfw_error *err)
{
    char *to = pfw_buf_room(into, size);
    int failure = to ? pfw_read_all_at(g->file, to, size, offset) : 0;
    into->size += to ? size : 0;
    if (into->is_mapped)
        pfw_pager_release(into->pager);
    return failure ? fail_file(failure, err) : pfw_buf_check(into, err);
}

/* Puts the stored parts back before what is in memory. */
static pfw_status load_lane(gatherer *g, lane *l, pfw_error *err)
{
    pfw_buf spans = {.pager = g->consumer->pager}, notes = spans;
    pfw_status st = PFW_OK;
    for (size_t i = 0; st == PFW_OK && i < PFW_LENGTH(&l->parts, stored_part); i++) {
        stored_part part = PFW_ITEMS(&l->parts, stored_part)[i];
        if ((st = load_part(g, &spans, part.offset, part.span_bytes, err)) == PFW_OK)
            st = load_part(g, &notes, part.offset + part.span_bytes, part.note_bytes, err);
    }
    pfw_buf_text(&spans, pfw_buf_view(&l->spans));
    pfw_buf_text(&notes, pfw_buf_view(&l->notes));
    pfw_buf_free(&l->spans);
    pfw_buf_free(&l->notes);
    l->spans = spans;
    l->notes = notes;
    return st == PFW_OK && (spans.failed || notes.failed) ? pfw_fail_memory(err) : st;
}

static void free_lane(lane *l)
{
    pfw_buf_free(&l->spans);
    pfw_buf_free(&l->notes);
    pfw_buf_free(&l->parts);
    pfw_buf_free(&l->file_starts);
}

static void keep_larger(pfw_buf *spare, pfw_buf *used)
{
    if (used->capacity <= spare->capacity || used->failed || used->is_mapped)
        return;
    pfw_buf larger = {.data = used->data, .capacity = used->capacity};
    *used = *spare;
    *spare = larger;
}

static size_t file_of(const lane *l, const pfw_span *span)
{
    size_t low = 0;
    for (size_t high = PFW_LENGTH(&l->file_starts, size_t); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (PFW_ITEMS(&l->file_starts, size_t)[middle] <= span->order)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Finds the copies that a search cannot know, such as another tool's extract. */
static uint64_t count_repeats(const lane *l)
{
    uint64_t repeats = 0;
    for (size_t i = 1; l->file_starts.size && i < l->thread.count; i++) {
        const pfw_span *a = &l->thread.spans[i - 1], *b = a + 1;
        pfw_pager_tick(l->thread.pager);
        repeats += a->start == b->start && a->end == b->end && a->end > a->start &&
                   a->name == b->name && a->cat == b->cat && file_of(l, a) != file_of(l, b);
    }
    return repeats;
}

/* The records that one file gave to a thread. */
typedef struct {
    const char *path;
    size_t first, count;
} stretch;

static int by_numbers_in_path(const void *a, const void *b)
{
    const stretch *x = a, *y = b;
    int order = strverscmp(x->path, y->path);
    return order ? order : (x->first > y->first) - (x->first < y->first);
}

/* Records of equal times keep the order in which they were written, but the tenth chunk of a split
 * trace is read before the second. False if out of memory. */
static bool order_files(const gatherer *g, lane *l)
{
    size_t *starts = PFW_ITEMS(&l->file_starts, size_t);
    size_t count = PFW_LENGTH(&l->file_starts, size_t) + 1;
    const pfw_span *spans = PFW_ITEMS(&l->spans, pfw_span);
    stretch *all = calloc(count, sizeof *all);
    if (!all)
        return false;
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        size_t first = i ? starts[i - 1] : 0, end = i + 1 < count ? starts[i] : l->count;
        all[i] = (stretch){g->trace->inputs[spans[first].order].file->path, first, end - first};
        is_sorted &= i == 0 || by_numbers_in_path(&all[i - 1], &all[i]) < 0;
    }
    if (!is_sorted) {
        qsort(all, count, sizeof *all, by_numbers_in_path);
        pfw_buf moved = {.pager = g->consumer->pager};
        for (size_t i = 0; i < count; i++) {
            if (i)
                starts[i - 1] = PFW_LENGTH(&moved, pfw_span);
            pfw_buf_add(&moved, spans + all[i].first, all[i].count * sizeof *spans);
            if (moved.is_mapped)
                pfw_pager_release(moved.pager);
        }
        pfw_buf_free(&l->spans);
        l->spans = moved;
    }
    free(all);
    return !l->spans.failed;
}

static pfw_status make_spans(gatherer *g, lane *l, pfw_error *err)
{
    pfw_pairing pairing = {.sorter = &g->sorter,
                           .job = g->trace->job,
                           .consumer = g->consumer,
                           .query = &g->plan->query,
                           .spans = &l->spans,
                           .notes = &l->notes,
                           .is_async = l->thread.is_async};
    if ((l->file_starts.size && !order_files(g, l)) || !pfw_pair_halves(&pairing))
        return pfw_fail_memory(err);
    if (pairing.has_unfinished && g->waits && !g->has_last_times)
        PFW_TRY(scan_last_times(g, NULL, err));
    const pfw_entry *last = pfw_map_find(&g->last_times, key_text(&l->key));
    return pfw_order_spans(&pairing, last ? *PFW_VALUE(last, int64_t) : INT64_MIN)
               ? PFW_OK
               : pfw_fail_memory(err);
}

/* With no span, one empty track still ends the process. */
static pfw_status hand_over_tracks(gatherer *g, lane *l, pfw_error *err)
{
    pfw_buf ends = {0};
    pfw_status st =
        pfw_lay_out_tracks(&g->sorter, &l->spans, &ends) ? PFW_OK : pfw_fail_memory(err);
    size_t tracks = PFW_LENGTH(&ends, size_t);
    pfw_thread track = l->thread;
    for (size_t i = 0, first = 0; st == PFW_OK && i < PFW_MAX(tracks, 1); i++) {
        char name[sizeof "async " + PFW_NUMBER_TEXT];
        snprintf(name, sizeof name, "async %zu", i + 1);
        pfw_id tid = pfw_intern(&g->interner, PFW_ID_DOMAIN,
                                pfw_text_value(PFW_STRING, pfw_text_of(name)), PFW_KEY_NUMERIC);
        track.tid = pfw_dictionary_look_up(g->consumer->dictionary, tid);
        track.spans = l->thread.spans + first;
        track.count = tracks ? PFW_ITEMS(&ends, size_t)[i] - first : 0;
        track.ends_process = i + 1 >= tracks;
        first += track.count;
        st = tid ? g->consumer->take_thread(g->consumer->state, &track, err) : pfw_fail_memory(err);
    }
    pfw_buf_free(&ends);
    return st;
}

static pfw_status hand_over(gatherer *g, lane *l, pfw_error *err)
{
    g->held_bytes -= l->spans.size + l->notes.size;
    l->is_done = true;
    if (pfw_stopped(&g->trace->stop))
        return pfw_fail_canceled(err);
    if (l->parts.size)
        PFW_TRY(load_lane(g, l, err));
    if (PFW_LENGTH(&l->spans, pfw_span) >= UINT32_MAX)
        return pfw_fail(err, PFW_EINVAL,
                        "a thread has more than 2^32 events; select a range of time");
    PFW_TRY(make_spans(g, l, err));
    l->thread.spans = PFW_ITEMS(&l->spans, pfw_span);
    l->thread.count = PFW_LENGTH(&l->spans, pfw_span);
    l->thread.notes = g->consumer->annotate ? pfw_buf_view(&l->notes) : pfw_text_of("");
    g->consumer->totals.repeats += count_repeats(l);
    pfw_status st = l->thread.is_async
                        ? hand_over_tracks(g, l, err)
                        : g->consumer->take_thread(g->consumer->state, &l->thread, err);
    keep_larger(&g->spare_spans, &l->spans);
    keep_larger(&g->spare_notes, &l->notes);
    free_lane(l);
    return st;
}

static int by_thread(const void *a, const void *b)
{
    const pfw_thread *x = &(*(lane *const *)a)->thread, *y = &(*(lane *const *)b)->thread;
    int order = pfw_process_order(x, y);
    order = order ? order : x->is_async - y->is_async;
    return order ? order : pfw_thread_order(x, y);
}

/* Turns the pager on or off for the process of the first of these threads. If it is on, what waits
 * in memory goes to the file first. */
static pfw_status choose_paging(gatherer *g, lane *const *ready, size_t count, pfw_error *err)
{
    size_t records = 0;
    for (size_t i = 0; i < count && pfw_process_order(&ready[0]->thread, &ready[i]->thread) == 0;
         i++)
        records += ready[i]->count;
    size_t bytes = records * BYTES_OF_RECORD;
    g->consumer->pager->is_on =
        bytes > UNPAGED_BYTES && bytes - UNPAGED_BYTES > g->trace->options.memory_budget;
    if (!g->consumer->pager->is_on)
        return PFW_OK;
    pfw_buf_free(&g->spare_spans);
    pfw_buf_free(&g->spare_notes);
    return store_held(g, err);
}

static pfw_status hand_over_due(gatherer *g, size_t input, pfw_error *err)
{
    g->ready.size = 0;
    for (lane *l = g->due[input]; l; l = l->next_due)
        pfw_buf_add(&g->ready, (void *)&l, sizeof(lane *));
    PFW_TRY(pfw_buf_check(&g->ready, err));
    lane **ready = PFW_ITEMS(&g->ready, lane *);
    size_t count = PFW_LENGTH(&g->ready, lane *);
    if (count)
        qsort(ready, count, sizeof(lane *), by_thread);
    for (size_t i = 0; i < count; i++) {
        if (g->consumer->pager && (!i || ready[i - 1]->thread.ends_process))
            PFW_TRY(choose_paging(g, ready + i, count - i, err));
        ready[i]->thread.ends_process =
            i + 1 == count || pfw_process_order(&ready[i]->thread, &ready[i + 1]->thread) != 0;
        PFW_TRY(hand_over(g, ready[i], err));
    }
    return PFW_OK;
}

static bool has_first_pass(const gatherer *g)
{
    return g->trace->input_count > 1 || pfw_has_team(g->trace);
}

static pfw_status end_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    gatherer *g = state;
    g->ended_inputs = end->input + 1;
    g->waits = !has_first_pass(g) && end->report && end->report->has_halves;
    if (!g->waits)
        PFW_TRY(hand_over_due(g, end->input, err));
    return g->consumer->end_file && !end->is_visit
               ? g->consumer->end_file(g->consumer->state, end, err)
               : PFW_OK;
}

/* ---- Running ---- */

/* The user's query, widened to every half. */
static pfw_status widen_query(const pfw_plan *plan, pfw_query *wide, pfw_error *err)
{
    if (pfw_query_is_empty(&plan->query))
        return PFW_OK;
    pfw_buf text = {0};
    pfw_buf_char(&text, '(');
    pfw_buf_text(&text, pfw_buf_view(&plan->text));
    pfw_buf_string(&text, ") or " PFW_HALVES_QUERY);
    pfw_status st =
        text.failed ? pfw_fail_memory(err) : pfw_query_add(wide, pfw_buf_view(&text), false, err);
    pfw_buf_free(&text);
    pfw_condition **own = PFW_ITEMS(&plan->query.conditions, pfw_condition *);
    pfw_condition **copies = PFW_ITEMS(&wide->conditions, pfw_condition *);
    size_t count = PFW_LENGTH(&plan->query.conditions, pfw_condition *);
    for (size_t i = 0; st == PFW_OK && i < count; i++)
        copies[i]->from_user = own[i]->from_user;
    return st;
}

/* The job's model saves the first pass. */
static pfw_status take_places(gatherer *g, const pfw_job_model *job, pfw_error *err)
{
    const pfw_job_process *all = PFW_JOB_PROCESSES(job);
    for (size_t i = 0; i < PFW_JOB_PROCESS_COUNT(job); i++) {
        pfw_value pid =
            all[i].is_track && g->workers->joins_tracks ? all[all[i].owner].pid : all[i].pid;
        pfw_thread_key key = {
            .host = pfw_intern(&g->interner, PFW_HOST_DOMAIN, all[i].host, PFW_KEY_HASH),
            .pid = pfw_intern(&g->interner, PFW_ID_DOMAIN, pid, PFW_KEY_NUMERIC),
            .tid = (pfw_id)all[i].last_input};
        if (!pfw_note_place(&g->places, &key))
            return pfw_fail_memory(err);
    }
    return pfw_buf_check(&g->interner.key, err);
}

static pfw_status find_places(gatherer *g, const pfw_query *query, pfw_error *err)
{
    const pfw_job_model *job = g->trace->job;
    if (job && !job->has_halves && g->consumer->wants_ranks && !pfw_has_team(g->trace))
        return take_places(g, job, err);
    pfw_consumer consumer = {.query = g->has_halves ? NULL : query,
                             .range = g->plan->part,
                             .needs = g->workers->joins_tracks ? PFW_NEEDS_OF_JOB : PFW_NEED_FACTS,
                             .metadata = PFW_METADATA_KEPT,
                             .quiet = true,
                             .keep_input = true,
                             .add = list_processes,
                             .emit = note_processes,
                             .end_file = note_halves,
                             .state = g};
    PFW_TRY(pfw_scan(g->trace, &consumer, NULL, err));
    PFW_TRY(pfw_team_any(g->trace, &g->has_halves, err));
    if (!g->has_halves || pfw_query_is_empty(consumer.query))
        return PFW_OK;
    consumer.query = NULL; /* any file of a process may have its last time */
    return pfw_scan(g->trace, &consumer, NULL, err);
}

static pfw_status gather(gatherer *g, const pfw_query *query, const pfw_share *share,
                         pfw_error *err)
{
    bool only_pairs = g->consumer->only_pairs;
    pfw_consumer consumer = {.query = only_pairs ? NULL : query,
                             .range = g->plan->part,
                             .share = share,
                             .needs = PFW_NEED_FACTS | PFW_NEED_TIMES | query->needs |
                                      g->consumer->needs,
                             .metadata = PFW_METADATA_KEPT,
                             .ordered = true,
                             .quiet = only_pairs,
                             .keep_input = true,
                             .times_pairs = true,
                             .add = list_spans,
                             .emit = gather_spans,
                             .end_file = end_file,
                             .state = g};
    for (unsigned i = 0; i < g->trace->options.threads; i++)
        g->workers[i].places = &g->places;
    g->has_last_times = g->finds_last_times = g->has_halves && pfw_query_is_empty(consumer.query);
    if (g->has_halves && !g->has_last_times)
        PFW_TRY(scan_last_times(g, share, err));
    pfw_status st = pfw_scan(g->trace, &consumer, NULL, err);
    if (pfw_scan_completed(st) && g->waits)
        PFW_TRY(pfw_fail_share(hand_over_due(g, 0, err), err));
    return st;
}

static pfw_status run(gatherer *g, const pfw_query *query, pfw_error *err)
{
    pfw_trace *trace = g->trace;
    if (has_first_pass(g))
        PFW_TRY(find_places(g, query, err));
    if (!pfw_has_team(trace))
        return gather(g, query, NULL, err);
    uint8_t *uses = pfw_uses_by_size(trace, trace->team.rank, trace->team.size);
    if (!uses)
        return pfw_fail_memory(err);
    pfw_status st =
        pfw_deal_processes(trace, g->consumer->dictionary, &g->found, &g->places, uses, err);
    pfw_map_free(&g->found);
    if (st == PFW_OK)
        st = gather(g, query, &(pfw_share){.uses = uses}, err);
    free(uses);
    return st;
}

static void add_totals(pfw_span_totals *into, const pfw_span_totals *from)
{
    into->unmatched_begins += from->unmatched_begins;
    into->unmatched_ends += from->unmatched_ends;
    into->untimed += from->untimed;
    into->aggregates += from->aggregates;
    into->repeats += from->repeats;
}

static void put_totals(void *totals, pfw_buf *out)
{
    pfw_put_words(out, totals, sizeof(pfw_span_totals));
}

static bool take_totals(void *totals, pfw_cursor *in)
{
    pfw_span_totals other;
    pfw_get_words(in, &other, sizeof other);
    add_totals(totals, &other);
    return true;
}

void pfw_report_spans(pfw_trace *trace, const pfw_span_totals *t)
{
    if (t->unmatched_begins || t->unmatched_ends)
        pfw_say(
            trace, PFW_WARNING,
            "unmatched events: %" PRIu64 " B with no E and %" PRIu64
            " E with no B, or the like; such a B is an unfinished span, up to its thread's last "
            "time, and such an E makes no span",
            t->unmatched_begins, t->unmatched_ends);
    if (t->repeats)
        pfw_say(trace, PFW_WARNING,
                "%" PRIu64 " event%s twice, in different files; if one is a copy or an extract of "
                "others, move it away",
                t->repeats, t->repeats == 1 ? " occurs" : "s occur");
    if (t->untimed)
        pfw_say(trace, PFW_WARNING,
                "%" PRIu64
                " event%s left out for a missing or implausible time; `pfw validate` says where",
                t->untimed, pfw_plural(t->untimed));
    if (t->aggregates)
        pfw_say(trace, PFW_WARNING,
                "%" PRIu64 " aggregate record%s: the calls in them have no times of their own, so "
                "they make no spans",
                t->aggregates, pfw_plural(t->aggregates));
}

pfw_status pfw_scan_spans(pfw_trace *trace, const pfw_plan *plan, pfw_span_consumer *consumer,
                          pfw_error *err)
{
    unsigned threads = trace->options.threads;
    pfw_query query = {0};
    gatherer g = {.trace = trace,
                  .plan = plan,
                  .consumer = consumer,
                  .workers = calloc(threads, sizeof(pfw_span_worker)),
                  .due = calloc(trace->input_count + 1, sizeof(lane *)),
                  .interner.dictionary = consumer->dictionary,
                  .has_halves = consumer->only_pairs,
                  .sorter = {.spare.pager = consumer->pager, .halves.pager = consumer->pager},
                  .file = -1};
    for (unsigned i = 0; g.workers && i < threads; i++) {
        g.workers[i].interner.dictionary = consumer->dictionary;
        g.workers[i].joins_tracks = consumer->joins_tracks && trace->job->has_tracks;
    }
    pfw_status st = g.workers && g.due ? widen_query(plan, &query, err) : pfw_fail_memory(err);
    if (st == PFW_OK)
        st = run(&g, &query, err);
    if (st == PFW_ENOMEM && consumer->pager && consumer->pager->failure)
        st = fail_file(consumer->pager->failure, err);
    for (unsigned i = 0; g.workers && i < threads; i++) {
        add_totals(&consumer->totals, &g.workers[i].totals);
        pfw_interner_free(&g.workers[i].interner);
        pfw_buf_free(&g.workers[i].scope);
    }
    st = pfw_reduce_state(trace, &(pfw_reducer){.save = put_totals, .load = take_totals},
                          &consumer->totals, st, err);

    for (size_t i = 0; i < g.lanes.count; i++)
        free_lane(PFW_VALUE(g.lanes.entries[i], lane));
    if (g.file >= 0)
        close(g.file);
    pfw_interner_free(&g.interner);
    pfw_map_free(&g.last_times);
    pfw_map_free(&g.lanes);
    pfw_map_free(&g.places);
    pfw_map_free(&g.found);
    pfw_buf_free(&g.ready);
    pfw_buf_free(&g.spare_spans);
    pfw_buf_free(&g.spare_notes);
    pfw_span_sorter_free(&g.sorter);
    pfw_query_free(&query);
    free(g.workers);
    free(g.due);
    return st;
}
