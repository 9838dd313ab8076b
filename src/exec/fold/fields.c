/* fields.c - tells a mistyped field from one that the selected events happen to lack. */
#include <stdlib.h>

#include "exec/fold/fold.h"

enum { MOST_LISTED = 40 };

typedef struct {
    pfw_text path;
    bool is_metric, exists;
} doubt;

typedef struct {
    pfw_trace *trace;
    const pfw_fold *fold;
    pfw_buf doubts;
    pfw_map names; /* of the fields that events have */
    pthread_mutex_t lock;
} field_check;

static bool is_always_known(pfw_text path)
{
    return pfw_path_is_derived(path) ||
           pfw_text_among(path, "id name cat ph pid tid ts dur fhash hhash");
}

static bool key_has_values(const pfw_groups *groups, size_t part)
{
    for (size_t i = 0; i < groups->count; i++)
        if (groups->rows[i]->key[part])
            return true;
    return false;
}

static bool metric_has_values(const pfw_groups *groups, const pfw_dictionary *dictionary,
                              pfw_text name)
{
    for (size_t i = 0; i < groups->count; i++) {
        const pfw_details *details = groups->rows[i]->details;
        for (uint32_t k = 0; k < details->metric_count; k++)
            if (pfw_text_equal(pfw_dictionary_text(dictionary, details->metrics[k].name), name))
                return true;
    }
    return false;
}

static bool list_members(field_check *s, const pfw_object *record, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i = record->members[i].next) {
        const pfw_member *member = &record->members[i];
        bool is_args = first == 0 && pfw_member_named(record, member, "args");
        if (is_args ? !list_members(s, record, i + 1, member->next)
                    : !pfw_map_put(&s->names, pfw_member_key(record, member), 0))
            return false;
    }
    return true;
}

static pfw_status add_batch(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    field_check *s = state;
    const pfw_chunk *chunk = selected->events->chunk;
    bool ok = true;
    pthread_mutex_lock(&s->lock);
    for (uint32_t i = 0; ok && i < chunk->shape_count; i++) {
        const pfw_shape *shape = chunk->shapes[i];
        if (!pfw_role_is_event(selected->events->roles[i]) || !chunk->shape_rows[i])
            continue;
        const pfw_member *args = pfw_shape_find(shape, "args");
        for (size_t k = 0; k < PFW_LENGTH(&s->doubts, doubt); k++) {
            doubt *d = &PFW_ITEMS(&s->doubts, doubt)[k];
            d->exists |= pfw_json_find(&shape->record, NULL, d->path) ||
                         (args && pfw_json_find(&shape->record, args, d->path));
        }
        ok = list_members(s, &shape->record, 0, shape->record.count);
    }
    pthread_mutex_unlock(&s->lock);
    return ok ? PFW_OK : pfw_fail_memory(err);
}

static pfw_status refuse(field_check *s, pfw_text path, pfw_error *err)
{
    pfw_buf list = {0};
    qsort(s->names.entries, s->names.count, sizeof(pfw_entry *), pfw_entry_by_key);
    for (size_t i = 0; i < PFW_MIN(s->names.count, MOST_LISTED) && list.size < 600; i++)
        pfw_buf_printf(&list, "%.40s, ", s->names.entries[i]->key.data);
    if (s->names.count > MOST_LISTED || list.size >= 600)
        pfw_buf_string(&list, "..., ");
    pfw_buf_string(&list, "and the derived ");
    pfw_list_derived(&list);
    pfw_error_set(err, PFW_EINVAL, 0, "no event has the field \"%.*s\"; the fields are %s",
                  (int)PFW_MIN(path.size, 100), path.data, pfw_buf_terminate(&list));
    pfw_buf_free(&list);
    return PFW_EINVAL;
}

/* One list of metrics often serves several kinds of run, so some of it may be absent. */
static pfw_status judge(void *state, pfw_error *err)
{
    field_check *s = state;
    const doubt *doubts = PFW_ITEMS(&s->doubts, doubt);
    size_t count = s->names.count ? PFW_LENGTH(&s->doubts, doubt) : 0, absent_metrics = 0;
    for (size_t i = 0; i < count; i++)
        if (!doubts[i].exists &&
            (!doubts[i].is_metric || ++absent_metrics == s->fold->metric_count))
            return refuse(s, doubts[i].path, err);
    for (size_t i = 0; i < count; i++)
        if (!doubts[i].exists)
            pfw_say(s->trace, PFW_WARNING,
                    "no event has the field \"%.*s\", so its columns are empty",
                    (int)PFW_MIN(doubts[i].path.size, 100), doubts[i].path.data);
    return PFW_OK;
}

static void save(void *state, pfw_buf *out)
{
    const field_check *s = state;
    for (size_t i = 0; i < PFW_LENGTH(&s->doubts, doubt); i++)
        pfw_put_varint(out, PFW_ITEMS(&s->doubts, doubt)[i].exists);
    for (size_t i = 0; i < s->names.count; i++)
        pfw_put_text(out, s->names.entries[i]->key);
}

static bool load(void *state, pfw_cursor *in)
{
    field_check *s = state;
    for (size_t i = 0; i < PFW_LENGTH(&s->doubts, doubt); i++)
        PFW_ITEMS(&s->doubts, doubt)[i].exists |= pfw_get_varint(in) != 0;
    while (pfw_cursor_left(in))
        if (!pfw_map_put(&s->names, pfw_get_text(in), 0))
            return false;
    return true;
}

static pfw_status look_for_fields(pfw_trace *trace, const pfw_fold *fold, pfw_text doubts,
                                  pfw_error *err)
{
    static const pfw_reducer reducer = {.save = save, .load = load, .finish = judge};
    field_check s = {.trace = trace, .fold = fold, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (pfw_cursor in = pfw_cursor_on(doubts); pfw_cursor_left(&in);) {
        doubt d = {.path = pfw_get_text(&in)};
        d.is_metric = pfw_get_varint(&in);
        pfw_buf_add(&s.doubts, &d, sizeof d);
    }
    pfw_consumer consumer = {.quiet = true, .keep_input = true, .add = add_batch, .state = &s};
    pfw_status st =
        s.doubts.failed ? pfw_fail_memory(err) : pfw_reduce(trace, &consumer, &reducer, NULL, err);
    pfw_buf_free(&s.doubts);
    pfw_map_free(&s.names);
    pthread_mutex_destroy(&s.lock);
    return st;
}

static void put_doubt(pfw_buf *doubts, pfw_text path, bool is_metric)
{
    pfw_put_text(doubts, path);
    pfw_put_varint(doubts, is_metric);
}

pfw_status pfw_check_fields(pfw_trace *trace, const pfw_fold *fold,
                            const pfw_dictionary *dictionary, pfw_error *err)
{
    pfw_buf doubts = {0}; /* a path, and whether it is a metric, for each */
    for (size_t i = 0; i < fold->part_count; i++) {
        pfw_text path = fold->parts[i].path;
        if (fold->parts[i].kind != PFW_PART_FIELD || key_has_values(&fold->groups, i))
            continue;
        if (!is_always_known(path))
            put_doubt(&doubts, path, false);
        else if (fold->groups.count && pfw_path_is_derived(path))
            pfw_say(trace, PFW_NOTE, "no selected event has the field \"%.*s\"", (int)path.size,
                    path.data);
    }
    for (const pfw_text *path = fold->metrics; path && path < fold->metrics + fold->metric_count;
         path++)
        if (!is_always_known(*path) && !metric_has_values(&fold->groups, dictionary, *path))
            put_doubt(&doubts, *path, true);
        else if (pfw_text_is(*path, "bytes") && fold->groups.count &&
                 !metric_has_values(&fold->groups, dictionary, *path))
            pfw_say(trace, PFW_NOTE,
                    "no selected event has an arg \"bytes\"; what reads and writes moved is the "
                    "metric \"size\"");

    pfw_status st = pfw_agree_on_bytes(trace, &doubts, err);
    if (st == PFW_OK && doubts.size)
        st = look_for_fields(trace, fold, pfw_buf_view(&doubts), err);
    pfw_buf_free(&doubts);
    return st;
}
