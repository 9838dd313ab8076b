/*
 * select.c - the spans of a timeline that match a query.
 *
 * A scan finds them, but cannot tell their depths, since it does not see the others. So each lane
 * is walked beside them, and keeps the spans that have a match's times and name.
 */
#include <stdlib.h>

#include "base/hash.h"
#include "ops/timeline/timeline.h"
#include "json/writer.h"

typedef struct {
    pfw_interval span;
    uint64_t name;  /* a hash */
    uint64_t taken; /* the first of equal matches counts those that a lane has */
} match;

typedef struct {
    const pfw_timeline *all;
    pfw_timeline *selection;
    pfw_dictionary dictionary;
    pfw_sector_writer file;
    pfw_lane_reader reader;
    pfw_map processes;     /* of uint32_t, by key */
    uint64_t *label_names; /* a hash for each label */
    uint64_t count;

    const pfw_timeline_process *process; /* NULL if the timeline has no such one */
    bool is_in_process;
    pfw_buf key;
    pfw_buf matches; /* of one thread, or of all async tracks */
    size_t next;     /* the first of them that the walk has not passed */
    pfw_lane_writer lane;
    pfw_buf covered; /* of pfw_stretch, for the strip */
} selector;

static int by_times_and_name(const void *a, const void *b)
{
    const match *x = a, *y = b;
    if (x->span.start != y->span.start)
        return x->span.start < y->span.start ? -1 : 1;
    if (x->span.end != y->span.end)
        return x->span.end > y->span.end ? -1 : 1;
    return (x->name > y->name) - (x->name < y->name);
}

/* The first match from s->next on that does not come before a key. */
static size_t seek(const selector *s, const match *key)
{
    const match *all = PFW_ITEMS(&s->matches, match);
    size_t count = PFW_LENGTH(&s->matches, match), low = s->next, step = 1;
    for (; low + step <= count && by_times_and_name(&all[low + step - 1], key) < 0; step *= 2)
        low += step;
    for (size_t high = PFW_MIN(low + step - 1, count); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (by_times_and_name(&all[middle], key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static pfw_walk_step keep_if_matched(void *state, const pfw_lane_item *item)
{
    selector *s = state;
    match *all = PFW_ITEMS(&s->matches, match);
    size_t count = PFW_LENGTH(&s->matches, match);
    if ((s->next = seek(s, &(match){.span = {item->start, INT64_MAX}})) == count)
        return PFW_END_WALK;
    if (all[s->next].span.start > (item->level ? item->end : item->start))
        return PFW_PASS_ITEM;
    if (item->level)
        return PFW_OPEN_ITEM;
    match key = {.span = {item->start, item->end}, .name = s->label_names[item->label]};
    size_t first = seek(s, &key), own = first < count ? first + all[first].taken : count;
    if (own < count && by_times_and_name(&all[own], &key) == 0) {
        all[first].taken++;
        s->count++;
        pfw_lane_add(&s->lane, key.span, item->label);
        pfw_note_stretch(&s->covered,
                         (pfw_interval){item->start, item->end + (item->end == item->start)});
    }
    return PFW_PASS_ITEM;
}

static void sort_matches(pfw_buf *matches)
{
    const match *all = PFW_ITEMS(matches, match);
    size_t count = PFW_LENGTH(matches, match), sorted = 1;
    while (sorted < count && by_times_and_name(&all[sorted - 1], &all[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        qsort(matches->data, count, sizeof *all, by_times_and_name);
}

/* The async tracks of a selection are laid out anew, so those are all searched together. */
static void place_matches(selector *s, const pfw_thread *thread)
{
    s->key.size = 0;
    pfw_value_write_json(thread->tid, &s->key);
    sort_matches(&s->matches);
    for (uint32_t i = 0; s->process && s->matches.size && i < s->process->track_count; i++) {
        const pfw_track *track = &PFW_TRACKS(s->all)[s->process->first_track + i];
        bool is_own = thread->is_async ? track->kind == PFW_ASYNC_TRACK
                                       : track->kind == PFW_THREAD_TRACK &&
                                             pfw_text_equal(pfw_timeline_text(s->all, track->tid),
                                                            pfw_buf_view(&s->key));
        for (uint32_t k = track->first_lane; is_own && k < track->first_lane + track->lane_count;
             k++) {
            s->next = 0;
            s->lane.kind = PFW_LANE_OF_SPANS;
            pfw_interval window = {PFW_ITEMS(&s->matches, match)->span.start, INT64_MAX};
            pfw_lane_walk(&s->reader, &PFW_LANES(s->all)[k], window, keep_if_matched, s);
            PFW_LANES(s->selection)[k] = pfw_lane_finish(&s->lane);
        }
    }
    s->matches.size = 0;
}

static void write_strip(selector *s)
{
    pfw_unite(&s->covered);
    s->lane.kind = PFW_LANE_OF_BUDGET;
    for (size_t i = 0; i < PFW_STRETCH_COUNT(&s->covered); i++)
        pfw_lane_add(&s->lane, PFW_STRETCHES(&s->covered)[i].span, 0);
    PFW_LANES(s->selection)[s->process->strip] = pfw_lane_finish(&s->lane);
    s->covered.size = 0;
}

static void list_matches(selector *s, const pfw_thread *thread)
{
    char room[PFW_NUMBER_TEXT];
    pfw_id last = 0;
    uint64_t name = pfw_hash(pfw_text_of(""), 0);
    for (PFW_EACH_SPAN(span, thread)) {
        if (span->name != last)
            name = pfw_hash(
                pfw_value_text(pfw_dictionary_look_up(&s->dictionary, last = span->name), room), 0);
        pfw_buf_add(&s->matches, &(match){.span = {span->start, span->end}, .name = name},
                    sizeof(match));
    }
}

static pfw_status take_thread(void *state, const pfw_thread *thread, pfw_error *err)
{
    selector *s = state;
    if (!s->is_in_process) {
        s->key.size = 0;
        pfw_put_process_key(&s->key, thread);
        const pfw_entry *entry = pfw_map_find(&s->processes, pfw_buf_view(&s->key));
        s->process = entry ? &PFW_TIMELINE_PROCESSES(s->all)[*PFW_VALUE(entry, uint32_t)] : NULL;
    }
    s->is_in_process = !thread->ends_process;
    list_matches(s, thread);
    if (!thread->is_async || thread->ends_process)
        place_matches(s, thread);
    if (thread->ends_process && s->process)
        write_strip(s);
    if (s->key.failed || s->matches.failed || s->covered.failed)
        return pfw_fail_memory(err);
    return pfw_check_lane_reader(s->all, &s->reader, err);
}

static bool prepare(selector *s)
{
    const pfw_timeline *all = s->all;
    s->selection->all = all;
    s->selection->head.origin = all->head.origin;
    for (size_t i = 0; i < PFW_LANE_COUNT(all); i++)
        pfw_buf_add(&s->selection->lanes, &(pfw_lane){.kind = PFW_LANES(all)[i].kind},
                    sizeof(pfw_lane));
    for (uint32_t i = 0; i < PFW_TIMELINE_PROCESS_COUNT(all); i++) {
        pfw_entry *entry = pfw_map_put(
            &s->processes, pfw_timeline_text(all, PFW_TIMELINE_PROCESSES(all)[i].key), sizeof i);
        if (!entry)
            return false;
        *PFW_VALUE(entry, uint32_t) = i;
    }
    s->label_names = calloc(PFW_LABEL_COUNT(all) + 1, sizeof *s->label_names);
    for (size_t i = 0; s->label_names && i < PFW_LABEL_COUNT(all); i++)
        s->label_names[i] = pfw_hash(pfw_timeline_text(all, PFW_LABELS(all)[i].name), 0);
    return s->label_names && !s->selection->lanes.failed;
}

/* The summary has the count, and the processes that have any. */
static void write_summary(const selector *s)
{
    pfw_timeline *t = s->selection;
    pfw_buf_char(&t->texts, '{');
    pfw_json_put_count(&t->texts, "matches", s->count);
    pfw_json_open(&t->texts, "processes", '[');
    for (size_t i = 0, listed = 0; i < PFW_TIMELINE_PROCESS_COUNT(s->all); i++)
        if (PFW_LANES(t)[PFW_TIMELINE_PROCESSES(s->all)[i].strip].root.count)
            pfw_buf_printf(&t->texts, listed++ ? ",%zu" : "%zu", i);
    pfw_buf_string(&t->texts, "]}");
    t->head.summary = pfw_texts_since(t, 0);
}

static pfw_status scan(selector *s, pfw_trace *trace, const pfw_filter *filter, pfw_plan *plan,
                       pfw_error *err)
{
    pfw_span_consumer consumer = {.dictionary = &s->dictionary,
                                  .needs = PFW_NEEDS_OF_JOB,
                                  .wants_all = true,
                                  .wants_ranks = true,
                                  .joins_tracks = true,
                                  .take_thread = take_thread,
                                  .state = s};
    PFW_TRY(prepare(s) ? pfw_prepare_for_run(trace, filter, NULL, plan, err)
                       : pfw_fail_memory(err));
    if (trace->job->origin != s->all->head.origin)
        return pfw_fail(err, PFW_EIO, "the traces have changed; reload them");
    pfw_status st = pfw_scan_spans(trace, plan, &consumer, err);
    if (!pfw_scan_completed(st))
        return st;
    write_summary(s);
    PFW_TRY(pfw_timeline_seal(s->selection, &s->file, err));
    return st;
}

pfw_status pfw_timeline_select(const pfw_timeline *all, pfw_trace *trace, const pfw_filter *filter,
                               pfw_timeline **out, pfw_error *err)
{
    PFW_TRY(pfw_timeline_new(out, err));
    selector s = {
        .all = all, .selection = *out, .dictionary = PFW_DICTIONARY_INIT, .file.fd = (*out)->fd};
    s.lane.file = &s.file;
    pfw_lane_reader_init(&s.reader, all->fd);
    pfw_plan plan = {0};
    pfw_status st = scan(&s, trace, filter, &plan, err);
    pfw_plan_free(&plan);
    pfw_lane_reader_free(&s.reader);
    pfw_dictionary_free(&s.dictionary);
    pfw_map_free(&s.processes);
    free(s.label_names);
    pfw_buf *buffers[] = {&s.key, &s.matches, &s.covered, &s.file.unwritten};
    for (size_t i = 0; i < PFW_COUNT(buffers); i++)
        pfw_buf_free(buffers[i]);
    return st;
}
