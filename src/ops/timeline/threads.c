/* threads.c - lays a thread's spans out in lanes, by depth, and a process's counters in lanes of
 * their own. */
#include <stdlib.h>

#include "event/key.h"
#include "ops/diagnose/measure/notes.h"
#include "ops/timeline/builder.h"

/* ---- Counters ---- */

typedef struct {
    double value;
    pfw_id id, arg; /* the first is 0 if the counter has none */
} counter_sample;

/* A record with a host's hash is DFTracer's, whose `id` only numbers the records. */
static pfw_id counter_id(const pfw_span_source *source, const pfw_shape *shape)
{
    static const char *const fields[] = {"id", "id2.global", "id2.local"};
    pfw_chunk *chunk = source->events->chunk;
    for (size_t i = 0; i < PFW_COUNT(fields); i++) {
        pfw_binding binding = pfw_bind_path(chunk, shape, fields[i]);
        pfw_value id = pfw_binding_get(&binding, chunk, source->row);
        if (pfw_value_exists(id) && !pfw_shape_find(shape, "args.hhash"))
            return pfw_intern(source->interner, PFW_NAME_DOMAIN, id, PFW_KEY_HASH);
    }
    return 0;
}

void pfw_note_counter(const pfw_span_source *source, pfw_buf *note)
{
    pfw_chunk *chunk = source->events->chunk;
    const pfw_shape *shape = pfw_row_shape(chunk, source->row);
    const pfw_member *args = pfw_shape_find(shape, "args");
    if (!args || args->type != PFW_JSON_OBJECT || pfw_shape_phase(chunk, shape) != 'C')
        return;
    const pfw_object *record = &shape->record;
    pfw_id id = counter_id(source, shape);
    for (uint32_t i = (uint32_t)(args - record->members) + 1; i < args->next;
         i = record->members[i].next) {
        pfw_value key = pfw_chunk_unescape(chunk, pfw_member_key(record, &record->members[i]));
        pfw_binding binding = pfw_bind_member(chunk, shape, &record->members[i]);
        pfw_value number = pfw_value_as_number(pfw_binding_get(&binding, chunk, source->row));
        counter_sample sample = {.id = id};
        if (pfw_path_is_hash((pfw_text){key.text, key.size}) || !pfw_value_exists(number) ||
            !pfw_value_to_double(number, &sample.value))
            continue;
        sample.arg = pfw_intern(source->interner, PFW_NAME_DOMAIN, key, PFW_KEY_HASH);
        pfw_buf_add(note, &sample, sizeof sample);
    }
}

typedef struct {
    pfw_id name, id, arg;
} counter_key;

typedef struct {
    int64_t time;
    double value;
    size_t order; /* of its arrival, which decides between equal times */
} reading;

/* Any thread of a process may set a counter, so its readings wait for the end of the process. */
typedef struct {
    pfw_stored_text title;
    pfw_buf readings;
} counter;

static void put_value(pfw_buf *out, pfw_value value)
{
    char room[PFW_NUMBER_TEXT];
    pfw_buf_text(out, pfw_value_text(value, room));
}

static pfw_stored_text store_counter_title(pfw_timeline *t, pfw_dictionary *dictionary,
                                           counter_key key)
{
    size_t start = t->texts.size;
    put_value(&t->texts, pfw_dictionary_look_up(dictionary, key.name));
    if (key.id) {
        pfw_buf_string(&t->texts, " [");
        put_value(&t->texts, pfw_dictionary_look_up(dictionary, key.id));
        pfw_buf_char(&t->texts, ']');
    }
    pfw_buf_string(&t->texts, ": ");
    put_value(&t->texts, pfw_dictionary_look_up(dictionary, key.arg));
    return pfw_texts_since(t, start);
}

/* Returns whether the span is a counter's record. */
static bool add_samples(pfw_timeline_builder *b, pfw_dictionary *dictionary,
                        const pfw_thread *thread, const pfw_span *span)
{
    pfw_text note = pfw_span_note(thread, span);
    if (span->kind != PFW_SPAN_OTHER || note.size == PFW_SHORT_NOTE ||
        note.size == sizeof(pfw_note))
        return false;
    for (size_t at = PFW_SHORT_NOTE; at < note.size; at += sizeof(counter_sample)) {
        counter_sample sample;
        memcpy(&sample, note.data + at, sizeof sample);
        counter_key key = {span->name, sample.id, sample.arg};
        pfw_entry *entry =
            pfw_map_put(&b->counters, (pfw_text){(const char *)&key, sizeof key}, sizeof(counter));
        if ((b->failed |= !entry))
            break;
        counter *c = PFW_VALUE(entry, counter);
        size_t count = PFW_LENGTH(&c->readings, reading);
        if (!count)
            c->title = store_counter_title(b->timeline, dictionary, key);
        pfw_buf_add(&c->readings, &(reading){span->start, sample.value, count}, sizeof(reading));
        b->failed |= c->readings.failed;
    }
    return true;
}

static int by_time(const void *a, const void *b)
{
    const reading *x = a, *y = b;
    return x->time != y->time ? (x->time > y->time) - (x->time < y->time)
                              : (x->order > y->order) - (x->order < y->order);
}

/* A value holds until the next one. The last holds until the process's last span ends or, if that
 * is no later, until the job does. */
static void write_counter(pfw_timeline_builder *b, counter *c)
{
    reading *all = PFW_ITEMS(&c->readings, reading);
    size_t count = PFW_LENGTH(&c->readings, reading), sorted = 1;
    while (sorted < count && all[sorted - 1].time <= all[sorted].time)
        sorted++;
    if (sorted < count)
        qsort(all, count, sizeof *all, by_time);
    int64_t end = b->last_span_end > all[count - 1].time ? b->last_span_end
                                                         : PFW_MAX(b->job.end, b->process.life.end);
    pfw_lane_writer lane = {.file = &b->file, .kind = PFW_LANE_OF_VALUES};
    for (size_t i = 0; i < count; i++)
        pfw_lane_add_value(&lane,
                           (pfw_interval){all[i].time, i + 1 < count ? all[i + 1].time : end},
                           all[i].value);
    pfw_end_lane(b->timeline, &lane);
}

void pfw_free_counters(pfw_timeline_builder *b)
{
    for (size_t i = 0; i < b->counters.count; i++)
        pfw_buf_free(&PFW_VALUE(b->counters.entries[i], counter)->readings);
    pfw_map_free(&b->counters);
    b->counters = (pfw_map){0};
}

/* ---- Spans ---- */

static pfw_stored_text store_name(pfw_timeline *t, pfw_dictionary *dictionary, pfw_id id)
{
    size_t start = t->texts.size;
    put_value(&t->texts, pfw_dictionary_look_up(dictionary, id));
    return pfw_texts_since(t, start);
}

static uint32_t label_of(pfw_timeline_builder *b, pfw_dictionary *dictionary,
                         const pfw_thread *thread, const pfw_span *span)
{
    pfw_label_key key = {span->name, span->cat, span->tag & PFW_TAG_OPERATION, PFW_SPENT_IO};
    if (key.operation == PFW_DOES_NO_IO)
        key.part = pfw_read_note(thread, span).meaning.part;
    size_t slot = span->name % PFW_KNOWN_LABELS;
    if (b->known[slot].label && memcmp(&b->known[slot].key, &key, sizeof key) == 0)
        return b->known[slot].label - 1;
    const pfw_entry *entry = pfw_map_put(&b->labels, (pfw_text){(const char *)&key, sizeof key}, 0);
    if ((b->failed |= !entry))
        return 0;
    pfw_timeline *t = b->timeline;
    if (entry->index == PFW_LABEL_COUNT(t)) {
        pfw_span_label label = {.name = store_name(t, dictionary, key.name),
                                .operation = key.operation,
                                .part = key.part};
        label.cat = store_name(t, dictionary, key.cat);
        pfw_buf_add(&t->labels, &label, sizeof label);
    }
    b->known[slot].key = key;
    b->known[slot].label = (uint32_t)entry->index + 1;
    return (uint32_t)entry->index;
}

typedef struct {
    pfw_lane_writer lane;
    int64_t free_from;
} depth;

typedef struct {
    const pfw_span *span;
    size_t depth;
} holder;

/* A span lies below the one that holds it, and further down if one that only overlaps it is there.
 * Rounding may make a span end a tick after the next one starts, and those two share a lane. */
static size_t depth_of(pfw_timeline_builder *b, const pfw_span *span)
{
    const holder *holders = PFW_ITEMS(&b->holders, holder);
    size_t count = PFW_LENGTH(&b->holders, holder);
    while (count && !pfw_span_holds(holders[count - 1].span, span))
        count--;
    b->holders.size = count * sizeof *holders;
    size_t level = count ? holders[count - 1].depth + 1 : 0;
    int64_t tick = span->start % 1000 ? 1 : 1000;
    for (const depth *all = PFW_ITEMS(&b->depths, depth); level < PFW_LENGTH(&b->depths, depth);
         level++) {
        int64_t overlap = pfw_time_between(span->start, all[level].free_from);
        if (!overlap || (overlap == tick && span->end > all[level].free_from))
            break;
    }
    return level;
}

static void add_span(pfw_timeline_builder *b, const pfw_span *span, uint32_t label)
{
    size_t level = depth_of(b, span);
    if (level >= PFW_DEEPEST_LANE) {
        b->too_deep++;
        return;
    }
    if (level == PFW_LENGTH(&b->depths, depth))
        pfw_buf_add(&b->depths, &(depth){.lane = {.file = &b->file, .kind = PFW_LANE_OF_SPANS}},
                    sizeof(depth));
    if (span->end > span->start)
        pfw_buf_add(&b->holders, &(holder){span, level}, sizeof(holder));
    if ((b->failed |= b->depths.failed || b->holders.failed))
        return;
    depth *d = &PFW_ITEMS(&b->depths, depth)[level];
    pfw_lane_add(&d->lane, (pfw_interval){span->start, span->end}, label);
    d->free_from = span->end;
    b->last_span_end = PFW_MAX(b->last_span_end, span->end);
    b->spans++;
}

/* ---- Tracks ---- */

/* Its lanes are the next to be added. */
static void add_track(pfw_timeline_builder *b, pfw_track_kind kind, pfw_value tid,
                      pfw_stored_text title, size_t lanes)
{
    pfw_timeline *t = b->timeline;
    pfw_track track = {.title = title,
                       .kind = kind,
                       .process = (uint32_t)PFW_TIMELINE_PROCESS_COUNT(t),
                       .first_lane = (uint32_t)PFW_LANE_COUNT(t),
                       .lane_count = (uint32_t)lanes};
    size_t start = t->texts.size;
    pfw_value_write_json(tid, &t->texts);
    track.tid = pfw_texts_since(t, start);
    pfw_buf_add(&t->tracks, &track, sizeof track);
}

static const pfw_entry *name_under(pfw_timeline_builder *b, const pfw_job_model *job, pfw_value pid,
                                   const pfw_thread *thread)
{
    pfw_process_id_key(&b->key, thread->host, pid);
    pfw_key_add(&b->key, thread->tid, PFW_KEY_NUMERIC);
    b->failed |= b->key.failed;
    return pfw_map_find(&job->thread_names, pfw_buf_view(&b->key));
}

static void put_thread_title(pfw_timeline_builder *b, const pfw_job_model *job,
                             const pfw_thread *thread)
{
    pfw_buf *out = &b->timeline->texts;
    const pfw_entry *name = name_under(b, job, thread->pid, thread);
    /* A GPU's streams are named under its own pid. */
    const pfw_job_process *all = PFW_JOB_PROCESSES(job);
    for (size_t i = 0; !name && job->has_tracks && i < PFW_JOB_PROCESS_COUNT(job); i++)
        if (all[i].is_track && pfw_value_order(all[all[i].owner].pid, thread->pid) == 0)
            name = name_under(b, job, all[i].pid, thread);
    if (name) {
        pfw_buf_text(out, *PFW_VALUE(name, pfw_text));
        return;
    }
    if (!thread->is_async)
        pfw_buf_string(out,
                       pfw_value_order(thread->tid, thread->pid) == 0 ? "main thread " : "thread ");
    put_value(out, thread->tid);
}

void pfw_lay_out_counters(pfw_timeline_builder *b)
{
    for (size_t i = 0; i < b->counters.count && !b->failed; i++) {
        counter *c = PFW_VALUE(b->counters.entries[i], counter);
        add_track(b, PFW_COUNTER_TRACK, PFW_NO_VALUE, c->title, 1);
        write_counter(b, c);
    }
    pfw_free_counters(b);
}

void pfw_lay_out_thread(pfw_timeline_builder *b, const pfw_profile *profile,
                        const pfw_thread *thread)
{
    pfw_timeline *t = b->timeline;
    pfw_dictionary *dictionary = (pfw_dictionary *)&profile->dictionary; /* for its lock */
    pfw_interval life = PFW_NO_INTERVAL;
    for (PFW_EACH_SPAN(span, thread)) {
        if (span->kind == PFW_SPAN_UNTIMED || b->failed)
            continue;
        pfw_interval_widen(&life, (pfw_interval){span->start, span->end});
        if (!add_samples(b, dictionary, thread, span))
            add_span(b, span, label_of(b, dictionary, thread, span));
    }
    pfw_interval_widen(&b->process.life, life);
    size_t depths = PFW_LENGTH(&b->depths, depth), start = t->texts.size;
    if (depths) {
        put_thread_title(b, profile->model, thread);
        add_track(b, thread->is_async ? PFW_ASYNC_TRACK : PFW_THREAD_TRACK,
                  thread->is_async ? PFW_NO_VALUE : thread->tid, pfw_texts_since(t, start), depths);
    }
    for (size_t i = 0; i < depths; i++)
        pfw_end_lane(t, &PFW_ITEMS(&b->depths, depth)[i].lane);
    b->depths.size = b->holders.size = 0;
}
