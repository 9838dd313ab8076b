/* cell.c - one value into a buffer of fixed-width cells. */
#include <stdlib.h>

#include "table/arrow/piece.h"

static bool to_unsigned(pfw_value number, uint64_t *out)
{
    int64_t small;
    if (number.kind == PFW_NUMBER && pfw_parse_unsigned((pfw_text){number.text, number.size}, out))
        return true;
    if (!pfw_value_as_integer(number, &small))
        return false;
    *out = (uint64_t)small;
    return small >= 0;
}

static bool to_decimal(pfw_value number, int64_t halves[2])
{
    char room[PFW_NUMBER_TEXT];
    halves[0] = number.number;
    bool fits = (number.kind == PFW_FIXED && number.scale == 3) ||
                pfw_number_floor(pfw_value_text(number, room), 3, halves) <= PFW_ROUNDED;
    halves[1] = halves[0] < 0 ? -1 : 0;
    return fits;
}

bool pfw_put_value(pfw_arrow_type type, pfw_value value, void *values, size_t place)
{
    if (type == PFW_ARROW_BOOL) {
        if (value.kind == PFW_BOOL && value.number)
            pfw_set_bit(values, place);
        return value.kind == PFW_BOOL;
    }
    if (!pfw_value_exists(value = pfw_value_as_number(value)))
        return false;
    if (type == PFW_ARROW_INT)
        return pfw_value_as_integer(value, (int64_t *)values + place);
    if (type == PFW_ARROW_INT32) {
        int64_t number;
        return pfw_value_as_integer(value, &number) &&
               (((int32_t *)values)[place] = (int32_t)number) == number;
    }
    if (type == PFW_ARROW_UINT)
        return to_unsigned(value, (uint64_t *)values + place);
    if (type == PFW_ARROW_DOUBLE)
        return pfw_value_to_double(value, (double *)values + place);
    return to_decimal(value, (int64_t *)values + 2 * place);
}

bool pfw_begin_cells(pfw_cell_writer *writer, pfw_schema *schema, uint32_t rows)
{
    *writer = (pfw_cell_writer){.piece = pfw_piece_of_rows(schema, rows),
                                .texts = calloc(schema->columns.count + 1, sizeof(pfw_buf))};
    return writer->piece && writer->texts;
}

bool pfw_write_cell(pfw_cell_writer *writer, size_t index, uint32_t place, pfw_datum *cell)
{
    pfw_piece *piece = writer->piece;
    pfw_piece_column *column = &piece->columns[index];
    pfw_arrow_type type = pfw_schema_type(piece->schema, index);
    if (!cell->is_real && !pfw_value_exists(cell->value))
        return true;
    if (!column->validity) {
        size_t bits = pfw_values_size(PFW_ARROW_BOOL, piece->rows),
               size = pfw_values_size(type, piece->rows);
        piece->size += bits + size;
        column->validity = calloc(1, bits);
        column->values = calloc(1, size);
        if ((writer->is_out_of_memory = !column->validity || !column->values))
            return false;
    }
    pfw_set_bit(column->validity, place);
    column->present++;
    if (type == PFW_ARROW_TEXT) {
        char room[PFW_NUMBER_TEXT];
        pfw_buf *text = &writer->texts[index];
        pfw_buf_text(text, pfw_value_text(pfw_datum_value(cell, PFW_ALL_DECIMALS), room));
        ((int32_t *)column->values)[place + 1] = (int32_t)text->size;
        return !(writer->is_out_of_memory = text->failed || text->size > INT32_MAX);
    }
    if (cell->is_real)
        ((double *)column->values)[place] = cell->real;
    return cell->is_real || pfw_put_value(type, cell->value, column->values, place);
}

pfw_piece *pfw_end_cells(pfw_cell_writer *writer, bool is_wanted)
{
    pfw_piece *piece = writer->piece;
    for (size_t i = 0; piece && writer->texts && i < piece->schema->columns.count; i++) {
        int32_t *offsets =
            (piece->columns[i].text = writer->texts[i].data) ? piece->columns[i].values : NULL;
        piece->size += writer->texts[i].size;
        for (uint32_t place = 1; offsets && place <= piece->rows; place++) /* a null is empty */
            offsets[place] = PFW_MAX(offsets[place], offsets[place - 1]);
    }
    free(writer->texts);
    if (piece && is_wanted && pfw_piece_seal(piece))
        return piece;
    pfw_piece_free(piece);
    return NULL;
}
