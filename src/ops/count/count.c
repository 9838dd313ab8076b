/* count.c - pfw_count and pfw_count_by. */
#include <pfw/internal/operations.h>
#include <stdlib.h>

#include "event/key.h"
#include "exec/steps.h"

#define MEMBER(name) PFW_MEMBER(pfw_count_options, name)

const pfw_option pfw_options_of_count[] = {
    {.name = "by",
     .value = "FIELD,...",
     .type = PFW_OPTION_FIELDS,
     MEMBER(by),
     .help = "count per value of these fields, largest count first"},
    PFW_SORT_OPTION(pfw_count_options, table.sort),
    PFW_ROW_OPTIONS(pfw_count_options, 'n'),
    {0},
};

pfw_status pfw_count(pfw_trace *trace, const pfw_filter *filter, uint64_t *count, pfw_error *err)
{
    if (!count)
        return pfw_fail(err, PFW_EINVAL, "no place for the count");
    pfw_plan plan = {0};
    pfw_totals totals = {0};
    pfw_status st = pfw_prepare_together(trace, filter, NULL, &plan, err);
    if (st == PFW_OK)
        st = pfw_scan(trace,
                      &(pfw_consumer){.query = &plan.query,
                                      .range = plan.part,
                                      .tuning.small_blocks = true,
                                      .takes_figures = true,
                                      .ignores_files = true},
                      &totals, err);
    *count = totals.events_matched;
    pfw_plan_free(&plan);
    return st;
}

typedef struct {
    uint64_t count;
    uint64_t unquoted; /* a bit for each field that was ever a number */
} group;

enum { MOST_FIELDS = 64 };

typedef struct {
    pfw_trace *trace;
    const char *by;
    pfw_field_list fields;
    pfw_field_watch watch;
    pfw_map groups; /* of group, by pfw_key_add; each worker has such a map too */
} counter;

static group *find_group(const counter *c, pfw_map *groups, const pfw_value *values, pfw_buf *key)
{
    uint64_t unquoted = 0;
    key->size = 0;
    for (size_t i = 0; i < c->fields.count; i++)
        unquoted |= (uint64_t)pfw_key_add(key, values[i], pfw_key_style_of(c->fields.paths[i]))
                    << i;
    pfw_entry *entry = key->failed ? NULL : pfw_map_put(groups, pfw_buf_view(key), sizeof(group));
    if (!entry)
        return NULL;
    PFW_VALUE(entry, group)->unquoted |= unquoted;
    return PFW_VALUE(entry, group);
}

static bool count_shape(const counter *c, const pfw_selected_chunk *selected,
                        const pfw_field **fields, pfw_selection rows, pfw_buf *key)
{
    pfw_value values[MOST_FIELDS];
    unsigned shape = selected->events->chunk->shape_of[*rows.rows];
    bool is_constant = true;
    for (size_t i = 0; i < c->fields.count; i++)
        is_constant &= fields[i]->bindings[shape].type == PFW_BOUND_CONSTANT ||
                       fields[i]->bindings[shape].is_steady;
    group *last = NULL;
    for (uint32_t k = 0, step = is_constant ? rows.count : 1; k < rows.count; k += step) {
        bool changed = !last;
        for (size_t i = 0; i < c->fields.count; i++) {
            pfw_value value = pfw_field_get(fields[i], rows.rows[k]);
            changed = changed || !pfw_value_same(value, values[i]);
            values[i] = value;
        }
        if (changed && !(last = find_group(c, selected->local, values, key)))
            return false;
        last->count += pfw_events_in(selected, (pfw_selection){rows.rows + k, step});
    }
    return true;
}

static bool count_rows(const counter *c, const pfw_selected_chunk *selected,
                       const pfw_field **fields, pfw_buf *key)
{
    pfw_chunk *chunk = selected->events->chunk;
    const pfw_selection *by_shape = pfw_group_by_shape(chunk, selected->matched, false);
    for (uint32_t i = 0; by_shape && i < chunk->shape_count; i++)
        if (by_shape[i].count && !count_shape(c, selected, fields, by_shape[i], key))
            return false;
    return by_shape;
}

static pfw_status add_batch(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    const counter *c = state;
    const pfw_field **fields = selected->matched.count ? pfw_watch_bind(&c->watch, selected) : NULL;
    pfw_buf key = {0};
    bool ok = !fields || count_rows(c, selected, fields, &key);
    pfw_buf_free(&key);
    return ok ? PFW_OK : pfw_fail_memory(err);
}

static bool merge_group(pfw_map *into, pfw_text key, const group *part)
{
    pfw_entry *entry = pfw_map_put(into, key, sizeof(group));
    if (!entry)
        return false;
    PFW_VALUE(entry, group)->count += part->count;
    PFW_VALUE(entry, group)->unquoted |= part->unquoted;
    return true;
}

static bool merge_groups(void *state, void *local)
{
    pfw_map *into = &((counter *)state)->groups, *from = local;
    if (!into->count) {
        *into = *from;
        *from = (pfw_map){0};
    }
    for (size_t i = 0; i < from->count; i++)
        if (!merge_group(into, from->entries[i]->key, PFW_VALUE(from->entries[i], group)))
            return false;
    return true;
}

static void free_groups(void *groups)
{
    pfw_map_free(groups);
}

static void put_counts(void *state, pfw_buf *out)
{
    const counter *c = state;
    for (size_t i = 0; i < c->fields.count; i++)
        pfw_put_varint(out, c->watch.seen[i]);
    for (size_t i = 0; i < c->groups.count; i++) {
        pfw_put_text(out, c->groups.entries[i]->key);
        pfw_put_words(out, PFW_VALUE(c->groups.entries[i], group), sizeof(group));
    }
}

static bool take_counts(void *state, pfw_cursor *in)
{
    counter *c = state;
    for (size_t i = 0; i < c->fields.count; i++)
        c->watch.seen[i] |= pfw_get_varint(in) != 0;
    while (pfw_cursor_left(in)) {
        pfw_text key = pfw_get_text(in);
        group part;
        pfw_get_words(in, &part, sizeof part);
        if (!merge_group(&c->groups, key, &part))
            return false;
    }
    return true;
}

static int by_count_then_key(const void *a, const void *b)
{
    const pfw_entry *x = *(pfw_entry *const *)a, *y = *(pfw_entry *const *)b;
    uint64_t x_count = PFW_VALUE(x, const group)->count, y_count = PFW_VALUE(y, const group)->count;
    if (x_count != y_count)
        return x_count > y_count ? -1 : 1;
    for (const char *p = x->key.data, *q = y->key.data; p < x->key.data + x->key.size;) {
        int order = pfw_value_order(pfw_key_next(&p, false), pfw_key_next(&q, false));
        if (order)
            return order;
    }
    return pfw_text_compare(x->key, y->key);
}

static pfw_status finish(void *state, pfw_error *err)
{
    (void)err;
    counter *c = state;
    if (c->groups.count) {
        qsort(c->groups.entries, c->groups.count, sizeof(pfw_entry *), by_count_then_key);
        pfw_watch_report(&c->watch, c->trace);
    }
    return PFW_OK;
}

static void build_table(void *state, pfw_table_builder *table)
{
    const counter *c = state;
    for (size_t i = 0; i < c->fields.count; i++) {
        pfw_text path = c->fields.paths[i];
        pfw_add_column(
            table,
            (pfw_heading){.name = pfw_text_is(path, "count") ? pfw_text_of("args.count") : path,
                          .type = pfw_path_is_hash(path) ? PFW_ARROW_TEXT : PFW_ARROW_INT,
                          .is_key = true});
    }
    pfw_add_column(table, (pfw_heading)PFW_COUNTS("count"));
    for (size_t k = 0; k < pfw_rows_wanted(table, c->groups.count); k++) {
        const group *g = PFW_VALUE(c->groups.entries[k], group);
        const char *p = c->groups.entries[k]->key.data;
        for (size_t i = 0; i < c->fields.count; i++)
            pfw_cell_borrowed(table, pfw_key_next(&p, g->unquoted >> i & 1));
        pfw_cell_count(table, g->count);
    }
}

static pfw_status begin(void *state, pfw_op_call *call, pfw_error *err)
{
    counter *c = state;
    const pfw_table_options *table = &call->table;
    if (!c->by && (table->having || table->columns || table->sort || table->limit))
        return pfw_fail(err, PFW_EINVAL,
                        "a single count has no rows to choose from; count by some fields");
    PFW_TRY(pfw_field_list_parse(&c->fields, pfw_text_of(c->by ? c->by : ""), err));
    if (c->fields.count > MOST_FIELDS)
        return pfw_fail(err, PFW_EINVAL, "more than the limit of %d fields", MOST_FIELDS);
    return pfw_watch_start(&c->watch, &c->fields, err);
}

static pfw_status scan(void *state, pfw_op_call *call, pfw_error *err)
{
    static const pfw_reducer reducer = {.local_size = sizeof(pfw_map),
                                        .merge = merge_groups,
                                        .release = free_groups,
                                        .save = put_counts,
                                        .load = take_counts,
                                        .finish = finish};
    const pfw_field_list *fields = &((counter *)state)->fields;
    bool takes_figures = true;
    for (size_t i = 0; i < fields->count; i++)
        takes_figures &= pfw_keys_have_field(fields->paths[i]);
    pfw_consumer consumer = {.query = &call->plan.query,
                             .range = call->plan.part,
                             .needs = fields->needs,
                             .tuning.only_matches = true,
                             .takes_figures = takes_figures,
                             .ignores_files = true,
                             .add = add_batch,
                             .state = state};
    return pfw_reduce(call->trace, &consumer, &reducer, NULL, err);
}

pfw_status pfw_count_groups(pfw_trace *trace, const pfw_filter *filter,
                            const pfw_count_options *options, const pfw_output *output,
                            pfw_error *err)
{
    static const pfw_table_kind tables[] = {{"counts", build_table}, {0}};
    counter c = {.trace = trace, .by = options->by};
    pfw_op_call call = {.trace = trace, .filter = filter, .table = options->table};
    pfw_status st = pfw_run_steps(&(pfw_steps){.tables = tables, .begin = begin, .scan = scan}, &c,
                                  &call, output, err);
    pfw_map_free(&c.groups);
    pfw_field_list_free(&c.fields);
    return st;
}

pfw_status pfw_count_by(pfw_trace *trace, const pfw_filter *filter, const char *fields,
                        const pfw_output *output, pfw_error *err)
{
    return pfw_count_groups(trace, filter, &(pfw_count_options){.by = fields}, output, err);
}
