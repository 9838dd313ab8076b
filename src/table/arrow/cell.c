/* cell.c - one value into a buffer of fixed-width cells. */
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
    if (type == PFW_ARROW_UINT)
        return to_unsigned(value, (uint64_t *)values + place);
    if (type == PFW_ARROW_DOUBLE)
        return pfw_value_to_double(value, (double *)values + place);
    return to_decimal(value, (int64_t *)values + 2 * place);
}
