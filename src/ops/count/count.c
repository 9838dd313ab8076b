/* count.c - pfw_count and pfw_count_by. */
#include <pfw/internal/operations.h>
#include <stdlib.h>

#include "event/key.h"
#include "output/rows.h"
#include "scan/prepare.h"

#define MEMBER(name) PFW_MEMBER(pfw_count_options, name)

const pfw_option pfw_options_of_count[] = {
    {.name = "by",
     .value = "FIELD,...",
     .type = PFW_OPTION_FIELDS,
     MEMBER(by),
     .help = "count per value of these fields, largest count first"},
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
                      &(pfw_consumer){.query = &plan.query, .range = plan.part, .tuning.small_blocks = true},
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
    pfw_field_list fields;
    pfw_field_watch watch;
    pfw_map *groups; /* by worker */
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
        is_constant &= fields[i]->bindings[shape].type == PFW_BOUND_CONSTANT;
    group *last = NULL;
    for (uint32_t k = 0, step = is_constant ? rows.count : 1; k < rows.count; k += step) {
        bool changed = !last;
        for (size_t i = 0; i < c->fields.count; i++) {
            pfw_value value = pfw_field_get(fields[i], rows.rows[k]);
            changed = changed || !pfw_value_same(value, values[i]);
            values[i] = value;
        }
        if (changed && !(last = find_group(c, &c->groups[selected->worker], values, key)))
            return false;
        last->count += step;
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

static bool merge_groups(pfw_map *into, pfw_map *from)
{
    for (size_t i = 0; i < from->count; i++) {
        if (!merge_group(into, from->entries[i]->key, PFW_VALUE(from->entries[i], group)))
            return false;
    }
    pfw_map_free(from);
    return true;
}

static void put_counts(void *state, pfw_buf *out)
{
    const counter *c = state;
    for (size_t i = 0; i < c->fields.count; i++)
        pfw_put_varint(out, c->watch.seen[i]);
    for (size_t i = 0; i < c->groups->count; i++) {
        pfw_put_text(out, c->groups->entries[i]->key);
        pfw_put_words(out, PFW_VALUE(c->groups->entries[i], group), sizeof(group));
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
        if (!merge_group(c->groups, key, &part))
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

static void write_groups(const counter *c, pfw_map *groups, pfw_writer *writer)
{
    size_t count = c->fields.count;
    pfw_text names[MOST_FIELDS + 1];
    pfw_value values[MOST_FIELDS + 1];
    names[count] = pfw_text_of("count");
    for (size_t i = 0; i < count; i++) {
        bool clashes = pfw_text_is(c->fields.paths[i], "count");
        names[i] = clashes ? pfw_text_of("args.count") : c->fields.paths[i];
    }
    if (groups->count)
        qsort(groups->entries, groups->count, sizeof(pfw_entry *), by_count_then_key);

    pfw_rows rows = {.writer = writer, .names = names, .count = count + 1};
    pfw_buf line = {0};
    for (size_t k = 0; k < groups->count && writer->failure.code == PFW_OK; k++) {
        const group *g = PFW_VALUE(groups->entries[k], group);
        const char *p = groups->entries[k]->key.data;
        for (size_t i = 0; i < count; i++)
            values[i] = pfw_key_next(&p, g->unquoted >> i & 1);
        values[count] = pfw_fixed_value((int64_t)g->count, 0);
        line.size = 0;
        pfw_rows_format(&rows, values, &line);
        if (line.failed)
            pfw_write_buf(writer, &line);
        else
            pfw_rows_write(&rows, pfw_buf_view(&line));
    }
    pfw_rows_end(&rows);
    pfw_rows_free(&rows);
    pfw_buf_free(&line);
}

static pfw_status count_groups(counter *c, pfw_trace *trace, const pfw_plan *plan,
                               pfw_writer *writer, pfw_error *err)
{
    pfw_consumer consumer = {.query = &plan->query,
                             .range = plan->part,
                             .needs = c->fields.needs,
                             .add = add_batch,
                             .state = c};
    pfw_totals totals;
    PFW_TRY(pfw_writer_open_for(writer, trace, err));
    pfw_status st = pfw_scan(trace, &consumer, &totals, err);
    if (!pfw_scan_completed(st))
        return st;
    for (unsigned i = 1; i < trace->options.threads; i++)
        if (!merge_groups(&c->groups[0], &c->groups[i]))
            return pfw_fail_memory(err);
    PFW_TRY(pfw_team_reduce(trace, put_counts, take_counts, c, err));
    if (!pfw_leads(trace))
        return st;
    write_groups(c, &c->groups[0], writer);
    if (totals.events_matched)
        pfw_watch_report(&c->watch, trace);
    return pfw_writer_commit(writer, st, err);
}

static pfw_status read_fields(counter *c, const char *fields, pfw_error *err)
{
    PFW_TRY(pfw_field_list_parse(&c->fields, pfw_text_of(fields ? fields : ""), err));
    if (c->fields.count > MOST_FIELDS)
        return pfw_fail(err, PFW_EINVAL, "more than the limit of %d fields", MOST_FIELDS);
    return pfw_watch_start(&c->watch, &c->fields, err);
}

pfw_status pfw_count_by(pfw_trace *trace, const pfw_filter *filter, const char *fields,
                        const pfw_output *output, pfw_error *err)
{
    static const pfw_format formats[] = {PFW_FORMAT_TABLE, PFW_FORMAT_CSV, PFW_FORMAT_NDJSON,
                                         PFW_FORMAT_JSON, 0};
    counter c = {0};
    pfw_plan plan = {0};
    pfw_writer writer = {0};
    pfw_status st = pfw_writer_init(&writer, output, formats, err);
    if (st == PFW_OK)
        st = read_fields(&c, fields, err);
    if (st == PFW_OK)
        st = pfw_prepare_together(trace, filter, writer.output.path, &plan, err);
    if (st == PFW_OK) {
        c.groups = calloc(trace->options.threads, sizeof *c.groups);
        st = c.groups ? count_groups(&c, trace, &plan, &writer, err) : pfw_fail_memory(err);
    }
    for (unsigned i = 0; c.groups && i < trace->options.threads; i++)
        pfw_map_free(&c.groups[i]);
    free(c.groups);
    pfw_field_list_free(&c.fields);
    pfw_plan_free(&plan);
    pfw_writer_close(&writer);
    return st;
}
