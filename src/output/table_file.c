#include "output/table_file.h"

#include <stdlib.h>

#include "output/rows.h"
#include "table/arrow/ipc.h"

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

static void write_text(pfw_writer *writer, const pfw_table *table, const pfw_stop *stop)
{
    bool for_people = writer->output.format == PFW_FORMAT_TABLE;
    pfw_datum *cells = calloc(table->columns, sizeof *cells);
    pfw_value *values = calloc(table->columns, sizeof *values);
    pfw_text *names = calloc(table->columns, sizeof *names);
    pfw_rows rows = {.writer = writer, .names = names};
    pfw_buf line = {0};
    bool ok = cells && values && names;
    for (size_t i = 0; ok && i < table->columns; i++)
        if (!for_people || !table->headings[i].is_detail)
            names[rows.count++] = table->headings[i].name;

    for (size_t row = 0; ok && row < table->rows && pfw_writer_goes_on(writer, stop); row++) {
        table->fill(table->state, row, cells);
        for (size_t i = 0, shown = 0; i < table->columns; i++)
            if (!for_people || !table->headings[i].is_detail)
                values[shown++] =
                    pfw_datum_value(&cells[i], for_people ? DECIMALS_FOR_PEOPLE : PFW_ALL_DECIMALS);
        line.size = 0;
        pfw_rows_format(&rows, values, &line);
        if ((ok = !line.failed))
            pfw_rows_write(&rows, pfw_buf_view(&line));
    }
    if (ok)
        pfw_rows_end(&rows);
    else
        (void)pfw_fail_memory(&writer->failure);
    pfw_rows_free(&rows);
    pfw_buf_free(&line);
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
