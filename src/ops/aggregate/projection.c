/* projection.c - sorts an aggregation's rows, and keeps some of them and of its columns. */
#include <stdlib.h>

#include "ops/aggregate/aggregate.h"

static void note_use(pfw_fold *fold, pfw_text column)
{
    if (pfw_text_starts(column, "size_") || pfw_text_starts(column, "bytes_"))
        fold->omits &= ~(unsigned)PFW_OMIT_BYTES;
    if (pfw_text_among(column, "ts te"))
        fold->omits &= ~(unsigned)PFW_OMIT_STARTS;
}

static void find_omissions(pfw_aggregation *a)
{
    const pfw_projection *e = &a->projection;
    pfw_fold *fold = &a->fold;
    bool has_metrics = fold->metric_count || fold->all_args;
    bool has_buckets = pfw_place_in_key(a, "time_bucket") >= 0;
    fold->omits = (has_metrics ? 0 : PFW_OMIT_BYTES) | (has_buckets ? 0 : PFW_OMIT_STARTS);
    for (size_t i = 0; i < e->columns.count; i++)
        note_use(fold, e->columns.paths[i]);
    for (size_t i = 0; i < a->having.fields.count; i++)
        note_use(fold, a->having.fields.entries[i]->key);
    if (e->sort.count)
        note_use(fold, *e->sort.paths);
}

pfw_status pfw_projection_read(pfw_aggregation *a, const pfw_aggregate_options *options,
                               pfw_error *err)
{
    pfw_projection *e = &a->projection;
    e->limit = options->limit;
    if (options->sort)
        PFW_TRY(pfw_sort_parse(&e->sort, &e->descending, options->sort, err));
    if (!options->columns)
        return PFW_OK;
    PFW_TRY(pfw_field_list_parse(&e->columns, pfw_text_of(options->columns), err));
    find_omissions(a);
    return PFW_OK;
}

typedef struct {
    pfw_value key;
    size_t place; /* in the order of the groups' keys, which breaks ties */
    pfw_group *group;
} ranked_row;

/* Missing values come last in either direction. */
static int by_key(const void *a, const void *b, void *descending)
{
    const ranked_row *x = a, *y = b;
    int order = pfw_value_order(x->key, y->key);
    if (*(const bool *)descending && pfw_value_exists(x->key) && pfw_value_exists(y->key))
        order = -order;
    return order ? order : (x->place > y->place) - (x->place < y->place);
}

static pfw_status sort_rows(pfw_aggregation *a, pfw_error *err)
{
    pfw_projection *e = &a->projection;
    size_t column, count = a->table.rows;
    PFW_TRY(pfw_table_find_column(&e->whole, *e->sort.paths, "cannot sort", &column, err));
    PFW_ITEMS(&a->headings, pfw_heading)[column].is_detail = false;
    bool empty_is_missing = a->has_default_key && column < a->first_group_key;
    ranked_row *ranked = calloc(count + 1, sizeof *ranked);
    pfw_arena texts = {0};
    bool ok = ranked;
    for (size_t i = 0; ok && i < count; i++) {
        e->whole.fill(a, i, e->cells);
        pfw_value key = pfw_datum_value(&e->cells[column], PFW_ALL_DECIMALS);
        if (empty_is_missing && pfw_value_has_text(key) && key.size == 0)
            key = PFW_NO_VALUE;
        if (pfw_value_has_text(key)) {
            key.text = pfw_arena_copy(&texts, (pfw_text){key.text, key.size}).data;
            ok = key.text;
        }
        ranked[i] = (ranked_row){key, i, a->rows[i]};
    }
    if (ok)
        qsort_r(ranked, count, sizeof *ranked, by_key, &e->descending);
    for (size_t i = 0; ok && i < count; i++)
        a->rows[i] = ranked[i].group;
    a->table.begins_batch = NULL;
    pfw_arena_free(&texts);
    free(ranked);
    return ok ? PFW_OK : pfw_fail_memory(err);
}

/* The values may point into e->cells, which lasts until the next row. */
static void fill_chosen(void *state, size_t row, pfw_datum *cells)
{
    const pfw_projection *e = &((const pfw_aggregation *)state)->projection;
    e->whole.fill(state, row, e->cells);
    for (size_t i = 0; i < PFW_LENGTH(&e->places, size_t); i++)
        cells[i] = e->cells[PFW_ITEMS(&e->places, size_t)[i]];
}

static void choose(pfw_projection *e, size_t column)
{
    pfw_heading heading = e->whole.headings[column];
    heading.is_detail = false;
    pfw_buf_add(&e->places, &column, sizeof column);
    pfw_buf_add(&e->headings, &heading, sizeof heading);
}

static pfw_status choose_columns(pfw_aggregation *a, pfw_error *err)
{
    pfw_projection *e = &a->projection;
    e->places.size = e->headings.size = 0;
    for (size_t column = 0; column < e->whole.columns; column++)
        if (e->whole.headings[column].is_key)
            choose(e, column);
    for (size_t i = 0, column; i < e->columns.count; i++) {
        PFW_TRY(pfw_table_find_column(&e->whole, e->columns.paths[i], "cannot choose from", &column,
                                      err));
        if (!e->whole.headings[column].is_key)
            choose(e, column);
    }
    if (e->places.failed || e->headings.failed)
        return pfw_fail_memory(err);
    a->table.headings = PFW_ITEMS(&e->headings, pfw_heading);
    a->table.columns = PFW_LENGTH(&e->headings, pfw_heading);
    a->table.fill = fill_chosen;
    return PFW_OK;
}

pfw_status pfw_projection_apply(pfw_aggregation *a, pfw_error *err)
{
    pfw_projection *e = &a->projection;
    e->whole = a->table;
    free(e->cells);
    if (!(e->cells = calloc(e->whole.columns, sizeof *e->cells)))
        return pfw_fail_memory(err);
    if (e->sort.count)
        PFW_TRY(sort_rows(a, err));
    if (e->limit)
        a->table.rows = (size_t)PFW_MIN(a->table.rows, e->limit);
    return e->columns.count ? choose_columns(a, err) : PFW_OK;
}

void pfw_projection_free(pfw_projection *e)
{
    pfw_field_list_free(&e->columns);
    pfw_field_list_free(&e->sort);
    pfw_buf_free(&e->places);
    pfw_buf_free(&e->headings);
    free(e->cells);
}
