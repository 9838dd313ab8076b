#include "output/table_file.h"

#include <stdlib.h>

#include "output/grid.h"
#include "output/rows.h"
#include "table/arrow/ipc.h"
#include "json/writer.h"

enum { BATCH_ROWS = 1 << 16, DECIMALS_FOR_PEOPLE = 3 };

static void write_arrow(pfw_writer *writer, pfw_table *table, const pfw_stop *stop)
{
    pfw_ipc *ipc = NULL;
    pfw_buf bytes = {0};
    pfw_piece *batch;
    while (pfw_writer_goes_on(writer, stop) &&
           pfw_table_next(table, BATCH_ROWS, &batch, &writer->failure) == PFW_OK && batch) {
        pfw_ipc_append(&ipc, PFW_IPC_ZSTD, batch, &bytes, &writer->failure);
        pfw_piece_free(batch);
        pfw_write_buf(writer, &bytes);
    }
    if (writer->failure.code == PFW_OK && pfw_ipc_end(ipc, &bytes, &writer->failure) == PFW_OK)
        pfw_write_buf(writer, &bytes);
    pfw_ipc_free(ipc);
    pfw_buf_free(&bytes);
    pfw_table_clear(table);
}

/* What a text format needs for one column. */
typedef struct {
    size_t place;
    pfw_unit unit;
    pfw_buf quantity;
} text_column;

/* A table for people has the unit in each cell, and so not in the title. */
static pfw_text title_of(const pfw_heading *heading)
{
    const char *suffix = heading->unit == PFW_IN_SECONDS        ? "_s"
                         : heading->unit == PFW_IN_MICROSECONDS ? "_us"
                                                                : "";
    pfw_text title = heading->name;
    title.size -= pfw_text_ends(title, suffix) ? strlen(suffix) : 0;
    return title;
}

static pfw_value for_people(pfw_datum *cell, text_column *column)
{
    double number = 0;
    pfw_value value = pfw_datum_value(cell, column->unit ? PFW_ALL_DECIMALS : DECIMALS_FOR_PEOPLE);
    if (!column->unit || !pfw_value_is_number(value))
        return value;
    column->quantity.size = 0;
    column->quantity.failed |= !pfw_value_to_double(value, &number);
    if (column->unit == PFW_IN_BYTES)
        pfw_put_bytes(&column->quantity, number);
    else
        pfw_put_duration(&column->quantity, column->unit == PFW_IN_SECONDS ? number * 1e6 : number);
    return pfw_text_value(PFW_STRING, pfw_buf_view(&column->quantity));
}

static void write_text(pfw_writer *writer, const pfw_table *table, const pfw_stop *stop)
{
    bool is_table = writer->output.format == PFW_FORMAT_TABLE;
    pfw_datum *cells = calloc(table->columns, sizeof *cells);
    pfw_value *values = calloc(table->columns, sizeof *values);
    pfw_text *names = calloc(table->columns, sizeof *names);
    bool *is_quantity = calloc(table->columns, sizeof *is_quantity);
    text_column *columns = calloc(table->columns, sizeof *columns);
    pfw_rows rows = {.writer = writer, .names = names, .is_quantity = is_quantity};
    pfw_buf line = {0};
    bool ok = cells && values && names && is_quantity && columns;
    for (size_t i = 0; ok && i < table->columns; i++) {
        const pfw_heading *heading = &table->headings[i];
        if (is_table && heading->is_detail)
            continue;
        columns[rows.count] = (text_column){.place = i, .unit = heading->unit};
        is_quantity[rows.count] = heading->unit != PFW_NO_UNIT;
        names[rows.count++] = is_table ? title_of(heading) : heading->name;
    }

    for (size_t row = 0; ok && row < table->rows && pfw_writer_goes_on(writer, stop); row++) {
        table->fill(table->state, row, cells);
        for (size_t i = 0; i < rows.count; i++) {
            pfw_datum *cell = &cells[columns[i].place];
            values[i] =
                is_table ? for_people(cell, &columns[i]) : pfw_datum_value(cell, PFW_ALL_DECIMALS);
            line.failed |= columns[i].quantity.failed;
        }
        line.size = 0;
        pfw_rows_format(&rows, values, &line);
        if ((ok = !line.failed))
            pfw_rows_write(&rows, pfw_buf_view(&line));
    }
    if (ok)
        pfw_rows_end(&rows);
    else
        (void)pfw_fail_memory(&writer->failure);
    for (size_t i = 0; i < rows.count; i++)
        pfw_buf_free(&columns[i].quantity);
    pfw_rows_free(&rows);
    pfw_buf_free(&line);
    free(columns);
    free(is_quantity);
    free(names);
    free(values);
    free(cells);
}

void pfw_write_table(pfw_writer *writer, pfw_table *table, const pfw_stop *stop)
{
    if (writer->output.format == PFW_FORMAT_ARROW)
        write_arrow(writer, table, stop);
    else
        write_text(writer, table, stop);
}

static void put_object(pfw_buf *out, const pfw_table *table, pfw_datum *cells)
{
    pfw_text open = {0}; /* the name of the inner object, with its dot */
    pfw_buf_char(out, '{');
    for (size_t i = 0; i < table->columns; i++) {
        pfw_text name = table->headings[i].name;
        const char *dot = memchr(name.data, '.', name.size);
        pfw_text outer = {name.data, dot ? (size_t)(dot + 1 - name.data) : 0};
        if (!pfw_text_equal(outer, open.size ? open : pfw_text_of(""))) {
            pfw_buf_add(out, "}", open.size > 0);
            if (dot)
                pfw_json_text_key(out, pfw_text_between(name.data, dot));
            pfw_buf_add(out, "{", dot != NULL);
            open = outer;
        }
        pfw_json_text_key(out, (pfw_text){name.data + outer.size, name.size - outer.size});
        pfw_value_write_json(pfw_datum_value(&cells[i], PFW_ALL_DECIMALS), out);
    }
    pfw_buf_string(out, open.size ? "}}" : "}");
}

void pfw_json_put_rows(pfw_buf *out, const pfw_table_kind *kind, void *state, uint64_t most_rows,
                       const char *separator)
{
    pfw_table_builder builder = {.most_rows = most_rows};
    pfw_table table = {0};
    kind->build(state, &builder);
    out->failed |= pfw_table_end(&builder, &table, NULL) != PFW_OK;
    pfw_datum *cells = calloc(table.columns + 1, sizeof *cells);
    out->failed |= !cells;
    for (size_t row = 0; cells && row < pfw_rows_wanted(&builder, table.rows); row++) {
        table.fill(table.state, row, cells);
        pfw_buf_string(out, row ? separator : "");
        put_object(out, &table, cells);
    }
    free(cells);
    pfw_table_builder_free(&builder);
}

void pfw_json_put_table(pfw_buf *out, const pfw_table_kind *kind, void *state, uint64_t most_rows)
{
    pfw_json_open(out, kind->name, '[');
    pfw_json_put_rows(out, kind, state, most_rows, ",");
    pfw_buf_char(out, ']');
}
