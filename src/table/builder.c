#include "table/builder.h"

/* A kind of pfw_value whose number holds the bits of a double. */
enum { REAL_CELL = UINT8_MAX };

void pfw_add_column(pfw_table_builder *table, pfw_heading heading)
{
    pfw_buf_add(&table->headings, &heading, sizeof heading);
}

void pfw_add_columns(pfw_table_builder *table, const pfw_heading *headings)
{
    for (; headings->name.data; headings++)
        pfw_add_column(table, *headings);
}

void pfw_cell(pfw_table_builder *table, pfw_value value)
{
    if (pfw_value_has_text(value) &&
        !(value.text = pfw_arena_copy(&table->texts, (pfw_text){value.text, value.size}).data))
        table->cells.failed = true;
    pfw_cell_borrowed(table, value);
}

void pfw_cell_text(pfw_table_builder *table, pfw_text text)
{
    pfw_cell(table, text.data ? pfw_text_value(PFW_STRING, text) : PFW_NO_VALUE);
}

void pfw_cell_string(pfw_table_builder *table, const char *string)
{
    pfw_cell_text(table, string ? pfw_text_of(string) : (pfw_text){0});
}

void pfw_cell_bool(pfw_table_builder *table, bool value)
{
    pfw_cell(table, (pfw_value){.kind = PFW_BOOL, .number = value});
}

void pfw_cell_real(pfw_table_builder *table, double real)
{
    pfw_value cell = {.kind = REAL_CELL};
    memcpy(&cell.number, &real, sizeof real);
    pfw_cell_borrowed(table, cell);
}

void pfw_cell_wide(pfw_table_builder *table, __int128 number, unsigned scale)
{
    pfw_datum datum;
    pfw_datum_set_wide(&datum, number, scale);
    pfw_cell(table, datum.value);
}

static void fill(void *state, size_t row, pfw_datum *cells)
{
    const pfw_table_builder *table = state;
    size_t columns = PFW_LENGTH(&table->headings, pfw_heading);
    for (size_t i = 0; i < columns; i++) {
        pfw_value cell = PFW_ITEMS(&table->cells, pfw_value)[row * columns + i];
        double real;
        memcpy(&real, &cell.number, sizeof real);
        if (cell.kind == REAL_CELL)
            pfw_datum_set_real(&cells[i], real);
        else
            pfw_datum_set(&cells[i], cell);
    }
}

pfw_status pfw_table_end(pfw_table_builder *builder, pfw_table *table, pfw_error *err)
{
    size_t columns = PFW_LENGTH(&builder->headings, pfw_heading);
    if (builder->headings.failed || builder->cells.failed || !columns)
        return pfw_fail_memory(err);
    *table = (pfw_table){.headings = PFW_ITEMS(&builder->headings, pfw_heading),
                         .columns = columns,
                         .rows = PFW_LENGTH(&builder->cells, pfw_value) / columns,
                         .fill = fill,
                         .state = builder};
    return PFW_OK;
}

void pfw_table_builder_free(pfw_table_builder *builder)
{
    pfw_buf_free(&builder->headings);
    pfw_buf_free(&builder->cells);
    pfw_arena_free(&builder->texts);
    *builder = (pfw_table_builder){0};
}
