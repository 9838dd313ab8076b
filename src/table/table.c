#include "table/table.h"

#include <stdlib.h>

/* What a column's values rule out. */
enum { NO_NUMBER = 1, NO_INT = 2, NO_UINT = 4, NO_DOUBLE = 8 };

static unsigned obstacles_of(pfw_value value)
{
    const int64_t most_exact = 999999999999999; /* a double keeps 15 digits */
    uint64_t cell;
    if (!pfw_value_exists(value))
        return 0;
    if (!pfw_value_is_number(value))
        return NO_NUMBER;
    bool is_short = value.kind == PFW_FIXED && llabs(value.number / 10) <= most_exact / 10;
    return (pfw_put_value(PFW_ARROW_INT, value, &cell, 0) ? 0 : NO_INT) |
           (pfw_put_value(PFW_ARROW_UINT, value, &cell, 0) ? 0 : NO_UINT) |
           (is_short ? 0 : NO_DOUBLE);
}

static bool may_widen(const pfw_heading *heading)
{
    return heading->type == PFW_ARROW_INT || heading->type == PFW_ARROW_UINT;
}

static pfw_arrow_type type_for(const pfw_heading *heading, unsigned obstacles)
{
    if (!may_widen(heading) || obstacles == 0)
        return heading->type;
    if (obstacles & NO_NUMBER)
        return PFW_ARROW_TEXT;
    if (!(obstacles & NO_UINT) && (heading->type == PFW_ARROW_UINT || obstacles & NO_INT))
        return PFW_ARROW_UINT;
    if (!(obstacles & NO_INT))
        return PFW_ARROW_INT;
    if (!(obstacles & NO_DOUBLE))
        return PFW_ARROW_DOUBLE;
    if (heading->is_time)
        return PFW_ARROW_DECIMAL;
    return heading->is_key ? PFW_ARROW_TEXT : PFW_ARROW_DOUBLE;
}

static pfw_column_type *column_type(const pfw_table *table, size_t column)
{
    return PFW_VALUE(table->schema->columns.entries[column], pfw_column_type);
}

static pfw_status make_schema(pfw_table *table, pfw_error *err)
{
    table->cells = calloc(table->columns, sizeof *table->cells);
    if (!table->cells || !(table->schema = calloc(1, sizeof *table->schema)))
        return pfw_fail_memory(err);
    table->schema->holders = 1;
    for (size_t i = 0; i < table->columns; i++) {
        pfw_text name = table->headings[i].name;
        if (!pfw_map_put(&table->schema->columns, name, sizeof(pfw_column_type)))
            return pfw_fail_memory(err);
    }
    for (size_t row = 0; row < table->rows; row++) {
        table->fill(table->state, row, table->cells);
        for (size_t i = 0; i < table->columns; i++)
            if (may_widen(&table->headings[i]))
                column_type(table, i)->traits |= obstacles_of(table->cells[i].value);
    }
    for (size_t i = 0; i < table->columns; i++)
        column_type(table, i)->type = type_for(&table->headings[i], column_type(table, i)->traits);
    return PFW_OK;
}

/* NULL if out of memory. */
static pfw_piece *make_batch(pfw_table *table, uint32_t rows)
{
    pfw_cell_writer writer;
    bool ok = pfw_begin_cells(&writer, table->schema, rows);
    for (uint32_t place = 0; ok && place < rows; place++) {
        table->fill(table->state, table->next_row + place, table->cells);
        for (size_t i = 0; ok && i < table->columns; i++)
            ok = pfw_write_cell(&writer, i, place, &table->cells[i]);
    }
    return pfw_end_cells(&writer, ok);
}

pfw_status pfw_table_next(pfw_table *table, uint32_t most_rows, pfw_piece **batch, pfw_error *err)
{
    if (!table || !batch || most_rows == 0)
        return pfw_fail(err, PFW_EINVAL, "a batch needs a table, a place and room for a row");
    *batch = NULL;
    pfw_status st = table->schema ? PFW_OK : make_schema(table, err);
    if (st != PFW_OK) {
        pfw_table_clear(table);
        return st;
    }
    if (table->any_batch && table->next_row == table->rows)
        return PFW_OK;
    uint32_t rows = 0;
    while (
        rows < most_rows && table->next_row + rows < table->rows &&
        !(rows && table->begins_batch && table->begins_batch(table->state, table->next_row + rows)))
        rows++;
    pfw_piece *piece = make_batch(table, rows);
    if (!piece)
        return pfw_fail(err, PFW_ENOMEM, "out of memory; try smaller batches");
    table->next_row += rows;
    table->any_batch = true;
    *batch = piece;
    return PFW_OK;
}

pfw_status pfw_table_find_column(const pfw_table *table, pfw_text name, const char *use,
                                 size_t *column, pfw_error *err)
{
    for (*column = 0; *column < table->columns; ++*column)
        if (pfw_text_equal(table->headings[*column].name, name))
            return PFW_OK;
    pfw_buf list = {0};
    for (size_t i = 0; i < table->columns; i++) {
        pfw_buf_string(&list, i ? ", " : "");
        pfw_buf_text(&list, table->headings[i].name);
    }
    pfw_error_set(err, PFW_EQUERY, 0, "%s the result, which has no column \"%.*s\"; it has %s", use,
                  (int)PFW_MIN(name.size, 100), name.data, pfw_buf_terminate(&list));
    pfw_buf_free(&list);
    return PFW_EQUERY;
}

void pfw_table_clear(pfw_table *table)
{
    pfw_schema_release(table->schema);
    free(table->cells);
    table->schema = NULL;
    table->cells = NULL;
}

void pfw_table_free(pfw_table *table)
{
    if (!table)
        return;
    pfw_table_clear(table);
    table->free_owner(table->owner);
}
