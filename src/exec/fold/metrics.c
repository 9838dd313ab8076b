/* metrics.c - the fields that a fold sums beside time and size. */
#include "event/calls.h"
#include "exec/fold/add.h"

static pfw_binding bind_suffixed(pfw_events *events, const pfw_shape *shape, pfw_text path,
                                 const char *suffix)
{
    char *joined = pfw_chunk_alloc(events->chunk, path.size + strlen(suffix) + 1);
    if (!joined)
        return pfw_bind_constant(PFW_NO_VALUE);
    char *end = stpcpy(mempcpy(joined, path.data, path.size), suffix);
    return pfw_events_bind(events, shape, pfw_text_between(joined, end));
}

typedef struct {
    pfw_fold_worker *worker;
    pfw_events *events;
    const pfw_shape *shape;
    const pfw_measures *measures;
} binder;

static void add_source(const binder *b, pfw_text name, pfw_text path, bool requested)
{
    pfw_metric_source source = {.requested = requested,
                                .each = pfw_events_bind(b->events, b->shape, path)};
    if (b->measures->is_aggregate || b->measures->is_counter) {
        source.sum = bind_suffixed(b->events, b->shape, path, "_sum");
        source.min = bind_suffixed(b->events, b->shape, path, "_min");
        source.max = bind_suffixed(b->events, b->shape, path, "_max");
    }
    /* The derived `bytes` is the size, which every group has anyway. */
    if (pfw_binding_is_missing(&source.each) && pfw_binding_is_missing(&source.sum) &&
        !pfw_text_is(path, "bytes"))
        source.each = pfw_events_bind_any(b->events, b->shape, path);
    if (pfw_binding_is_missing(&source.each) && pfw_binding_is_missing(&source.sum))
        return;
    source.name = pfw_intern(&b->worker->interner, PFW_METRIC_DOMAIN,
                             pfw_text_value(PFW_STRING, name), PFW_KEY_PLAIN);
    pfw_buf *sources = &b->worker->sources;
    for (size_t i = 0; i < PFW_LENGTH(sources, pfw_metric_source); i++)
        if (PFW_ITEMS(sources, pfw_metric_source)[i].name == source.name)
            return;
    pfw_buf_add(sources, &source, sizeof source);
}

/* Whether the fold has an arg already, in its key or as a metric under its full path. */
static bool is_taken(const pfw_fold *fold, pfw_text name, pfw_text path)
{
    for (size_t i = 0; i < fold->part_count; i++)
        if (pfw_text_equal(fold->parts[i].path, name) || pfw_text_equal(fold->parts[i].path, path))
            return true;
    for (size_t i = 0; i < fold->metric_count; i++)
        if (pfw_text_equal(fold->metrics[i], path))
            return true;
    return false;
}

/* The name of the metric that an arg belongs to. Empty if it is none. */
static pfw_text metric_of(const binder *b, const pfw_member *member)
{
    pfw_chunk *chunk = b->events->chunk;
    pfw_text name = pfw_member_key(&b->shape->record, member), none = {0};
    if (member->key_escaped) {
        pfw_value decoded = pfw_chunk_unescape(chunk, name);
        name = (pfw_text){decoded.text, decoded.size};
    }
    if (member->type != PFW_JSON_NUMBER && member->type != PFW_JSON_STRING)
        return none;
    if (b->measures->is_aggregate) {
        if (member == pfw_find_call_count(chunk, b->shape) || pfw_text_ends(name, "_min") ||
            pfw_text_ends(name, "_max") || pfw_text_ends(name, "_std") ||
            pfw_text_starts(name, PFW_STATED_PREFIX) || pfw_text_among(name, "ts te parent_pid"))
            return none;
        name.size -= pfw_text_ends(name, "_sum") ? strlen("_sum") : 0;
    }
    return pfw_path_is_hash(name) || pfw_text_among(name, "ret dur fname hostname") ? none : name;
}

static void add_all_args(const binder *b, const pfw_fold *fold)
{
    const pfw_object *record = &b->shape->record;
    const pfw_member *args = pfw_shape_find(b->shape, "args");
    uint32_t first = args ? (uint32_t)(args - record->members) + 1 : 0, end = args ? args->next : 0;
    for (uint32_t i = first; i < end; i = record->members[i].next) {
        pfw_text name = metric_of(b, &record->members[i]);
        char *room =
            name.size ? pfw_chunk_alloc(b->events->chunk, sizeof "args." + name.size) : NULL;
        if (!room)
            continue;
        pfw_text path =
            pfw_text_between(room, mempcpy(stpcpy(room, "args."), name.data, name.size));
        if (!is_taken(fold, name, path))
            add_source(b, name, path, false);
    }
}

void pfw_bind_metrics(const pfw_fold *fold, pfw_fold_worker *worker, pfw_events *events,
                      const pfw_shape *shape, const pfw_measures *measures)
{
    binder b = {worker, events, shape, measures};
    worker->sources.size = 0;
    for (size_t i = 0; i < fold->metric_count; i++)
        add_source(&b, fold->metrics[i], fold->metrics[i], true);
    if (fold->all_args)
        add_all_args(&b, fold);
}

bool pfw_metric_number(pfw_value value, __int128 *wide)
{
    value = pfw_value_as_number(value);
    return pfw_value_exists(value) && pfw_value_to_wide(value, wide);
}

bool pfw_add_metric(pfw_group *group, pfw_id name, pfw_metric_values values, int64_t calls,
                    unsigned sketch_shift)
{
    pfw_metric *metric = pfw_group_put_metric(group, name);
    if (!metric)
        return false;
    pfw_tally_add(&metric->tally, values.total, values.min, values.max, calls);
    if (!sketch_shift)
        return true;
    double mean = (double)((long double)(calls == 1 ? values.total : values.total / calls) / 1e18L);
    return pfw_sketch_add(&metric->sketch, sketch_shift, (pfw_bin){(uint64_t)calls, mean, mean});
}

bool pfw_add_metrics(pfw_fold_worker *worker, pfw_chunk *chunk, uint32_t row, int64_t calls,
                     pfw_group *group, unsigned sketch_shift)
{
    for (size_t i = 0; calls && i < PFW_LENGTH(&worker->sources, pfw_metric_source); i++) {
        const pfw_metric_source *source = &PFW_ITEMS(&worker->sources, pfw_metric_source)[i];
        pfw_value given = pfw_binding_get(&source->sum, chunk, row);
        bool is_total = pfw_value_exists(given);
        given = is_total ? given : pfw_binding_get(&source->each, chunk, row);
        __int128 total, min, max;
        if (!pfw_metric_number(given, &total) ||
            (calls > 1 && !is_total && __builtin_mul_overflow(total, calls, &total))) {
            worker->unusable_metrics += pfw_metric_is_missed(source, given);
            continue;
        }
        __int128 mean = calls == 1 ? total : total / calls;
        if (!is_total || !pfw_metric_number(pfw_binding_get(&source->min, chunk, row), &min))
            min = mean;
        if (!is_total || !pfw_metric_number(pfw_binding_get(&source->max, chunk, row), &max))
            max = mean;
        if (!pfw_add_metric(group, source->name, (pfw_metric_values){total, min, max}, calls,
                            sketch_shift))
            return false;
    }
    return true;
}
