#include "table/select.h"

#include <stdlib.h>

pfw_status pfw_select_read(pfw_table_select *s, const pfw_table_options *options, pfw_error *err)
{
    s->limit = options->limit;
    if (options->having)
        PFW_TRY(pfw_query_add(&s->having, pfw_text_of(options->having), true, err));
    if (options->sort)
        PFW_TRY(pfw_sort_parse(&s->sort, &s->descending, options->sort, err));
    return options->columns ? pfw_field_list_parse(&s->columns, pfw_text_of(options->columns), err)
                            : PFW_OK;
}

static pfw_status check_names(const pfw_table *table, pfw_error *err)
{
    pfw_map names = {0};
    pfw_status st = PFW_OK;
    for (size_t i = 0; st == PFW_OK && i < table->columns; i++) {
        pfw_text name = table->headings[i].name;
        if (!pfw_map_put(&names, name, 0))
            st = pfw_fail_memory(err);
        else if (names.count == i)
            st = pfw_fail(err, PFW_EINVAL, "two columns would be named \"%.*s\"; leave one out",
                          (int)PFW_MIN(name.size, 100), name.data);
    }
    pfw_map_free(&names);
    return st;
}

static pfw_status filter_rows(pfw_table_select *s, pfw_error *err)
{
    const pfw_map *fields = &s->having.fields;
    size_t *columns = calloc(fields->count + 1, sizeof *columns);
    pfw_value *values = calloc(fields->count + 1, sizeof *values);
    pfw_status st = columns && values ? PFW_OK : pfw_fail_memory(err);
    for (size_t i = 0; st == PFW_OK && i < fields->count; i++)
        st = pfw_table_find_column(&s->source, fields->entries[i]->key,
                                   "this query selects rows of", &columns[i], err);
    s->table.rows = 0;
    for (size_t row = 0; st == PFW_OK && row < s->source.rows; row++) {
        if (fields->count)
            s->source.fill(s->source.state, row, s->cells);
        for (size_t i = 0; i < fields->count; i++)
            values[i] = pfw_datum_value(&s->cells[columns[i]], PFW_ALL_DECIMALS);
        if (pfw_query_is_empty(&s->having) || pfw_query_holds(&s->having, values))
            s->rows[s->table.rows++] = row;
    }
    free(columns);
    free(values);
    return st;
}

typedef struct {
    pfw_value key;
    size_t row;
} ranked_row;

/* Missing values come last in either direction. */
static int by_key(const void *a, const void *b, void *descending)
{
    const ranked_row *x = a, *y = b;
    int order = pfw_value_order(x->key, y->key);
    if (*(const bool *)descending && pfw_value_exists(x->key) && pfw_value_exists(y->key))
        order = -order;
    return order ? order : (x->row > y->row) - (x->row < y->row);
}

static pfw_status sort_rows(pfw_table_select *s, size_t column, pfw_error *err)
{
    size_t count = s->table.rows;
    ranked_row *ranked = calloc(count + 1, sizeof *ranked);
    pfw_arena texts = {0};
    bool ok = ranked;
    for (size_t i = 0; ok && i < count; i++) {
        s->source.fill(s->source.state, s->rows[i], s->cells);
        pfw_value key = pfw_datum_value(&s->cells[column], PFW_ALL_DECIMALS);
        if (s->source.headings[column].empty_is_missing && pfw_value_has_text(key) && !key.size)
            key = PFW_NO_VALUE;
        if (pfw_value_has_text(key)) {
            key.text = pfw_arena_copy(&texts, (pfw_text){key.text, key.size}).data;
            ok = key.text;
        }
        ranked[i] = (ranked_row){key, s->rows[i]};
    }
    if (ok)
        qsort_r(ranked, count, sizeof *ranked, by_key, &s->descending);
    for (size_t i = 0; ok && i < count; i++)
        s->rows[i] = ranked[i].row;
    pfw_arena_free(&texts);
    free(ranked);
    return ok ? PFW_OK : pfw_fail_memory(err);
}

static void keep_column(pfw_table_select *s, size_t column, bool is_shown)
{
    pfw_heading heading = s->source.headings[column];
    heading.is_detail &= !is_shown;
    pfw_buf_add(&s->places, &column, sizeof column);
    pfw_buf_add(&s->headings, &heading, sizeof heading);
}

static pfw_status choose_columns(pfw_table_select *s, size_t sorted, pfw_error *err)
{
    s->places.size = s->headings.size = 0;
    for (size_t column = 0; column < s->source.columns; column++)
        if (!s->columns.count || s->source.headings[column].is_key)
            keep_column(s, column, s->columns.count || column == sorted);
    for (size_t i = 0, column; i < s->columns.count; i++) {
        PFW_TRY(pfw_table_find_column(&s->source, s->columns.paths[i], "cannot choose from",
                                      &column, err));
        if (!s->source.headings[column].is_key)
            keep_column(s, column, true);
    }
    s->table.headings = PFW_ITEMS(&s->headings, pfw_heading);
    s->table.columns = PFW_LENGTH(&s->headings, pfw_heading);
    return s->places.failed || s->headings.failed ? pfw_fail_memory(err) : PFW_OK;
}

static size_t source_row(const pfw_table_select *s, size_t row)
{
    return s->rows ? s->rows[row] : row;
}

/* The values may point into s->cells, which lasts until the next row. */
static void fill(void *state, size_t row, pfw_datum *cells)
{
    const pfw_table_select *s = state;
    s->source.fill(s->source.state, source_row(s, row), s->columns.count ? s->cells : cells);
    for (size_t i = 0; s->columns.count && i < s->table.columns; i++)
        cells[i] = s->cells[PFW_ITEMS(&s->places, size_t)[i]];
}

static bool begins_batch(void *state, size_t row)
{
    const pfw_table_select *s = state;
    for (size_t next = source_row(s, row - 1) + 1; next <= source_row(s, row); next++)
        if (s->source.begins_batch(s->source.state, next))
            return true;
    return false;
}

pfw_status pfw_select_apply(pfw_table_select *s, const pfw_table *source, pfw_error *err)
{
    PFW_TRY(check_names(source, err));
    free(s->rows);
    free(s->cells);
    s->source = *source;
    s->rows = calloc(source->rows + 1, sizeof *s->rows);
    s->cells = calloc(source->columns + 1, sizeof *s->cells);
    if (!s->rows || !s->cells)
        return pfw_fail_memory(err);
    s->table.state = s;
    s->table.fill = fill;
    s->table.begins_batch = source->begins_batch && !s->sort.count ? begins_batch : NULL;
    PFW_TRY(filter_rows(s, err));
    size_t sorted = SIZE_MAX;
    if (s->sort.count) {
        PFW_TRY(pfw_table_find_column(source, *s->sort.paths, "cannot sort", &sorted, err));
        PFW_TRY(sort_rows(s, sorted, err));
    }
    if (s->limit)
        s->table.rows = (size_t)PFW_MIN(s->table.rows, s->limit);
    return choose_columns(s, sorted, err);
}

void pfw_select_free(pfw_table_select *s)
{
    pfw_query_free(&s->having);
    pfw_field_list_free(&s->columns);
    pfw_field_list_free(&s->sort);
    pfw_buf_free(&s->places);
    pfw_buf_free(&s->headings);
    free(s->rows);
    free(s->cells);
}
