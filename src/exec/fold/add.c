/* add.c - a chunk into a fold, shape by shape, since most of a key is constant in a shape. */
#include "exec/fold/add.h"

#include "event/calls.h"
#include "event/halves.h"
#include "event/names.h"
#include "query/select.h"
#include "stats/call_figures.h"

typedef struct {
    const pfw_fold *fold;
    pfw_groups *groups;
    pfw_fold_worker *worker;
    const pfw_selected_chunk *selected;
    pfw_oddities *oddities;

    pfw_measures measures;
    pfw_binding io_kind, stated_written, stated_duration;
    pfw_fold_key_state key;
    int bucket_part; /* -1 if there is none */
    int64_t bucket_start;
    uint64_t bucket_size; /* 0 while the key has no bucket */
    bool failed;          /* out of memory */
} adder;

static pfw_record_type type_of(const pfw_measures *measures, const pfw_shape *shape)
{
    if (!measures->is_counter)
        return PFW_TYPE_EVENT;
    bool is_system = pfw_member_says(&shape->record, pfw_shape_find(shape, "cat"), "sys");
    return is_system ? PFW_TYPE_SYSTEM : PFW_TYPE_PROFILE;
}

static bool has_host_hash(const pfw_shape *shape)
{
    const pfw_member *hash = pfw_shape_find(shape, "args.hhash");
    return hash && hash->type != PFW_JSON_NULL;
}

pfw_binding pfw_bind_hash_or_host(pfw_events *events, const pfw_shape *shape)
{
    return has_host_hash(shape) ? pfw_bind_host_key(events->chunk, shape)
                                : pfw_bind_process_host(events, shape);
}

/* The name is the same in every row where the process's host is. */
static pfw_binding bind_host_name(pfw_events *events, const pfw_shape *shape)
{
    pfw_binding name = pfw_events_bind_any(events, shape, pfw_text_of("hostname"));
    bool is_constant = pfw_bind_process_host(events, shape).type == PFW_BOUND_CONSTANT;
    return is_constant ? pfw_bind_constant(pfw_binding_get(&name, events->chunk, 0)) : name;
}

pfw_binding pfw_bind_key_part(const pfw_selected_chunk *selected, const pfw_measures *measures,
                              const pfw_key_part *part, const pfw_shape *shape)
{
    pfw_events *events = selected->events;
    switch (part->kind) {
    case PFW_PART_FIELD:
        return pfw_events_bind_any(events, shape, part->path);
    case PFW_PART_NAME: {
        pfw_text name = pfw_text_of(pfw_text_ends(part->path, "fhash") ? "fname" : "hostname");
        return pfw_bind_either(events->chunk, pfw_events_bind_any(events, shape, name),
                               pfw_events_bind(events, shape, part->path));
    }
    case PFW_PART_FILE_KEY:
        return pfw_bind_either(events->chunk, pfw_events_bind(events, shape, part->path),
                               pfw_events_bind(events, shape, pfw_text_of("fname")));
    case PFW_PART_FILE_NAME:
        return pfw_events_bind_any(events, shape, pfw_text_of("fname"));
    case PFW_PART_HOST_KEY:
        return pfw_bind_hash_or_host(events, shape);
    case PFW_PART_HOST_NAME:
        return bind_host_name(events, shape);
    case PFW_PART_RANK:
        return pfw_bind_rank(events, shape);
    case PFW_PART_PROCESS_HOST:
        return pfw_bind_process_host(events, shape);
    case PFW_PART_TYPE:
        return pfw_bind_constant(pfw_fixed_value(type_of(measures, shape), 0));
    case PFW_PART_INPUT:
        return pfw_bind_constant(pfw_fixed_value((int64_t)selected->input, 0));
    default:
        return pfw_bind_constant(PFW_NO_VALUE);
    }
}

static void bind_key(adder *a, const pfw_shape *shape, uint32_t any_row)
{
    a->key.varying_count = 0;
    for (size_t i = 0; i < a->fold->part_count; i++) {
        const pfw_key_part *part = &a->fold->parts[i];
        if (part->kind == PFW_PART_BUCKET)
            continue;
        pfw_binding binding = pfw_binding_settle(
            pfw_bind_key_part(a->selected, &a->measures, part, shape), a->measures.chunk, any_row);
        pfw_key_bind(&a->key, i, binding, pfw_key_style_of(part->path));
    }
}

static void enter_bucket(adder *a, bool has_time, int64_t middle)
{
    int64_t interval = a->fold->interval_ns, past = middle % interval;
    has_time = has_time &&
               !__builtin_sub_overflow(middle, past < 0 ? past + interval : past, &a->bucket_start);
    a->bucket_size = has_time ? (uint64_t)interval : 0;
    pfw_key_set(&a->key, (size_t)a->bucket_part,
                has_time ? pfw_time_value(a->bucket_start) : PFW_NO_VALUE, PFW_KEY_PLAIN);
}

static bool sketch_mean(pfw_sketch *sketch, unsigned shift, double total, int64_t calls)
{
    double mean = calls == 1 ? total : total / (double)calls;
    return pfw_sketch_add(sketch, shift, (pfw_bin){(uint64_t)calls, mean, mean});
}

static bool add_bandwidth(adder *a, const pfw_sample *s, pfw_group *group)
{
    /* Six decimals leave room for the product. */
    __int128 rate = (__int128)s->size.total * pfw_powers_of_ten[15] / s->time.total, total;
    if (__builtin_mul_overflow(rate, (int64_t)pfw_powers_of_ten[12], &rate) ||
        __builtin_mul_overflow(rate, s->calls, &total))
        return true;
    pfw_value name = pfw_text_value(PFW_STRING, pfw_text_of("bandwidth"));
    pfw_metric *metric = pfw_group_put_metric(
        group, pfw_intern(&a->worker->interner, PFW_METRIC_DOMAIN, name, PFW_KEY_PLAIN));
    if (metric)
        pfw_tally_add(&metric->tally, total, rate, rate, s->calls);
    return metric &&
           sketch_mean(&metric->sketch, a->groups->sketch_shift, (double)total / 1e18, s->calls);
}

static void split_bytes(const adder *a, uint32_t row, const pfw_sample *s, pfw_details *details)
{
    pfw_chunk *chunk = a->measures.chunk;
    int64_t written = pfw_is_write(pfw_binding_get(&a->io_kind, chunk, row)) ? s->size.total : 0;
    int64_t time = s->time.known ? s->time.total : 0, stated;
    if (a->measures.is_aggregate) {
        if (pfw_value_as_integer(pfw_binding_get(&a->stated_written, chunk, row), &stated))
            written = PFW_MAX(PFW_MIN(stated, s->size.total), 0);
        if (pfw_to_nanoseconds(pfw_binding_get(&a->stated_duration, chunk, row), &stated))
            time = PFW_MAX(PFW_MIN(stated, time), 0);
    }
    pfw_limbs_add(details->written, (uint64_t)written);
    pfw_limbs_add(details->transfer_time, (uint64_t)time);
}

static inline __attribute__((always_inline)) bool add_details(adder *a, uint32_t row, pfw_sample s,
                                                              pfw_group *group)
{
    pfw_details *details = group->details;
    unsigned shift = a->groups->sketch_shift;
    if (s.size.known && a->fold->splits_bytes)
        split_bytes(a, row, &s, details);
    if (shift && s.time.known &&
        !sketch_mean(&details->times, shift, (double)s.time.total / 1000, s.calls))
        return false;
    if (shift && s.size.known &&
        !sketch_mean(&details->sizes, shift, (double)s.size.total, s.sized_calls))
        return false;
    if (a->fold->bandwidths && s.size.known && s.time.known && s.time.total &&
        !add_bandwidth(a, &s, group))
        return false;
    return !a->worker->sources.size ||
           pfw_add_metrics(a->worker, a->measures.chunk, row, s.calls, group, shift);
}

/* For calls of one kind, so that either all of their bytes were written or none. */
static void add_figures(const adder *a, const pfw_call_figures *figures, bool writes,
                        pfw_group *group)
{
    group->calls += figures->calls;
    group->first = PFW_MIN(group->first, figures->first);
    group->last = PFW_MAX(group->last, figures->last);
    pfw_moments_merge(&group->time, &figures->time);
    pfw_moments_merge(&group->size, &figures->size);
    if (a->fold->splits_bytes) {
        pfw_limbs_add(group->details->written, writes ? pfw_limbs_get(figures->size.sum) : 0);
        pfw_limbs_add(group->details->transfer_time, pfw_limbs_get(figures->transfer_time));
    }
}

/* Adds leading rows while they are in the key's bucket. Returns how many it took. */
static uint32_t add_plain_run(adder *a, const pfw_plain_calls *calls, pfw_selection rows,
                              pfw_group *group)
{
    pfw_bucket bucket = {(uint64_t)a->bucket_start, a->bucket_size};
    pfw_call_figures run =
        pfw_sum_plain_calls(calls, rows, a->bucket_part < 0 ? PFW_ALL_TIME : bucket);
    rows.count = (uint32_t)run.calls;
    add_figures(a, &run, pfw_is_write(a->io_kind.value), group);
    if (a->groups->sketch_shift)
        a->failed |= !pfw_sketch_plain_calls(calls, rows, a->groups->sketch_shift,
                                             &group->details->times, &group->details->sizes);
    return rows.count;
}

static bool add_stored(adder *a, const pfw_shape *shape, uint32_t row)
{
    const pfw_stored_figures *stored = &a->selected->figures[row];
    pfw_key_follow(&a->key, row);
    pfw_group *group = pfw_key_group(&a->key);
    if (!group)
        return false;
    bool writes = a->fold->splits_bytes && stored->figures.size.count &&
                  pfw_is_write(pfw_bind_io_kind(a->selected->events, shape).value);
    add_figures(a, &stored->figures, writes, group);
    unsigned shift = a->groups->sketch_shift;
    pfw_cursor times = pfw_cursor_on(stored->times), sizes = pfw_cursor_on(stored->sizes);
    return !shift || (pfw_sketch_take(&group->details->times, shift, &times) &&
                      pfw_sketch_take(&group->details->sizes, shift, &sizes));
}

static inline __attribute__((always_inline)) bool add_sample(adder *a, uint32_t row,
                                                             const pfw_sample *s, pfw_group *group)
{
    group->calls += (uint64_t)s->calls;
    if (s->has_time) {
        group->first = PFW_MIN(group->first, s->start);
        group->last = PFW_MAX(group->last, s->end);
    }
    if (s->time.known)
        pfw_moments_add(&group->time, &s->time, s->calls);
    if (s->size.known)
        pfw_moments_add(&group->size, &s->size, s->sized_calls);
    bool has_more = a->groups->sketch_shift || s->size.known || a->worker->sources.size;
    return !group->details || !has_more || add_details(a, row, *s, group);
}

static int bucket_part_of(const pfw_fold *fold)
{
    for (size_t i = 0; i < fold->part_count; i++)
        if (fold->parts[i].kind == PFW_PART_BUCKET)
            return (int)i;
    return -1;
}

pfw_group *pfw_fold_add_call(pfw_fold *fold, pfw_fold_worker *worker, const pfw_id *key,
                             const pfw_sample *sample, bool writes)
{
    pfw_value io_kind = writes ? pfw_text_value(PFW_STRING, pfw_text_of("write")) : PFW_NO_VALUE;
    adder a = {.fold = fold,
               .groups = &fold->groups,
               .worker = worker,
               .io_kind = pfw_bind_constant(io_kind),
               .key = {.groups = &fold->groups, .interner = &worker->interner},
               .bucket_part = bucket_part_of(fold)};
    memcpy(a.key.ids, key, fold->part_count * sizeof *key);
    if (a.bucket_part >= 0)
        enter_bucket(&a, true, sample->start + (sample->end - sample->start) / 2);
    pfw_group *group = pfw_key_group(&a.key);
    return group && add_sample(&a, 0, sample, group) ? group : NULL;
}

static bool is_outside_bucket(const adder *a, int64_t middle)
{
    return a->bucket_part >= 0 && (uint64_t)middle - (uint64_t)a->bucket_start >= a->bucket_size;
}

/* *group is that of the previous row, or NULL. */
static inline __attribute__((always_inline)) bool add_row(adder *a, uint32_t row,
                                                          const pfw_sample *s, pfw_group **group)
{
    if (pfw_key_follow(&a->key, row))
        *group = NULL;
    int64_t middle = s->has_time ? s->start + (s->end - s->start) / 2 : 0;
    if (s->has_time ? is_outside_bucket(a, middle) : a->bucket_part >= 0) {
        enter_bucket(a, s->has_time, middle);
        *group = NULL;
    }
    return (*group || (*group = pfw_key_group(&a->key))) && add_sample(a, row, s, *group);
}

static bool add_any_rows(adder *a, pfw_selection rows)
{
    pfw_group *group = NULL;
    for (uint32_t i = 0; i < rows.count; i++) {
        pfw_sample s;
        pfw_measure(&a->measures, rows.rows[i], &s);
        a->oddities->implausible += s.calls && s.implausible;
        /* No calls are the end of an async pair. */
        if (s.calls && !add_row(a, rows.rows[i], &s, &group))
            return false;
    }
    return true;
}

static bool add_plain_rows(adder *a, const pfw_plain_calls *calls, pfw_selection rows)
{
    /* Shorter runs are added sooner one by one. */
    enum { SHORTEST_RUN = 4 };
    bool sums_runs = !a->key.varying_count && !a->fold->bandwidths && !a->worker->sources.size &&
                     a->io_kind.type == PFW_BOUND_CONSTANT;
    pfw_group *group = NULL;
    for (uint32_t i = 0; i < rows.count; i++) {
        pfw_sample s, ahead;
        if (!pfw_measure_plain(calls, rows.rows[i], &s)) {
            group = NULL;
            if (!add_any_rows(a, (pfw_selection){rows.rows + i, 1}))
                return false;
            continue;
        }
        if (!add_row(a, rows.rows[i], &s, &group))
            return false;
        if (sums_runs && i + SHORTEST_RUN < rows.count &&
            pfw_measure_plain(calls, rows.rows[i + SHORTEST_RUN], &ahead) &&
            !is_outside_bucket(a, ahead.start))
            i += add_plain_run(a, calls, (pfw_selection){rows.rows + i + 1, rows.count - i - 1},
                               group);
    }
    return !a->failed;
}

static bool add_shape(adder *a, const pfw_shape *shape, pfw_selection rows)
{
    pfw_events *events = a->selected->events;
    if (pfw_half_of_shape(events->chunk, shape))
        return true;
    pfw_measures_bind(&a->measures, events, shape, a->fold->omits);
    if (a->fold->skips_counters && a->measures.is_counter && !a->measures.is_aggregate)
        return true;
    if (a->fold->sizes_counters && a->measures.is_counter) {
        a->measures.bytes = pfw_bind_counter_size(events, shape, "_sum");
        a->measures.bytes_min = pfw_bind_counter_size(events, shape, "_min");
        a->measures.bytes_max = pfw_bind_counter_size(events, shape, "_max");
    }
    a->oddities->aggregates += a->measures.is_aggregate ? rows.count : 0;
    a->oddities->has_extents |= !pfw_binding_is_missing(&a->measures.last_end);
    if (a->measures.is_aggregate) {
        a->stated_written = pfw_bind_path(events->chunk, shape, "args." PFW_STATED_WRITTEN);
        a->stated_duration = pfw_bind_path(events->chunk, shape, "args." PFW_STATED_DURATION);
    }
    bool needs_kind = a->fold->splits_bytes && !pfw_binding_is_missing(&a->measures.bytes);
    a->io_kind = needs_kind ? pfw_bind_io_kind(events, shape) : pfw_bind_constant(PFW_NO_VALUE);
    bind_key(a, shape, *rows.rows);
    if (a->selected->figures)
        return add_stored(a, shape, *rows.rows);
    pfw_bind_metrics(a->fold, a->worker, events, shape, &a->measures);
    pfw_plain_calls calls;
    return pfw_find_plain_calls(&a->measures, a->fold->omits & PFW_OMIT_STARTS, &calls)
               ? add_plain_rows(a, &calls, rows)
               : add_any_rows(a, rows);
}

bool pfw_fold_add(const pfw_fold *fold, pfw_groups *groups, pfw_fold_worker *worker,
                  const pfw_selected_chunk *selected, pfw_oddities *oddities)
{
    pfw_chunk *chunk = selected->events->chunk;
    pfw_selection selection = selected->matched;
    if (!pfw_query_is_empty(fold->query)) {
        if (!(selection.rows = pfw_chunk_alloc(chunk, selection.count * sizeof(pfw_row))))
            return false;
        memcpy(selection.rows, selected->matched.rows, selection.count * sizeof(pfw_row));
        oddities->undecided += pfw_query_select(fold->query, selected->events, &selection);
    }
    adder a = {.fold = fold,
               .groups = groups,
               .worker = worker,
               .selected = selected,
               .oddities = oddities,
               .key = {.groups = groups,
                       .interner = &worker->interner,
                       .selected = selected,
                       .names = &worker->names},
               .bucket_part = bucket_part_of(fold)};
    const pfw_selection *by_shape = pfw_group_by_shape(chunk, selection, false);
    for (uint32_t i = 0; by_shape && i < chunk->shape_count; i++)
        if (by_shape[i].count && !add_shape(&a, chunk->shapes[i], by_shape[i]))
            return false;
    if (oddities->aggregates)
        oddities->lossy += pfw_count_lossy_aggregates(selected->events, selection);
    return !worker->interner.key.failed && !worker->sources.failed;
}
