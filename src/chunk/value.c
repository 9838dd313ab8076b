#include "chunk/value.h"

#include "json/writer.h"

pfw_value pfw_number_value(pfw_text number)
{
    int64_t mantissa;
    unsigned scale;
    return pfw_parse_fixed(number, &mantissa, &scale) ? pfw_fixed_value(mantissa, scale)
                                                      : pfw_text_value(PFW_NUMBER, number);
}

pfw_text pfw_value_text(pfw_value value, char room[PFW_NUMBER_TEXT])
{
    if (pfw_value_has_text(value))
        return (pfw_text){value.text, value.size};
    if (value.kind == PFW_FIXED || value.kind == PFW_QUOTED)
        return (pfw_text){room, pfw_format_fixed(value.number, value.scale, room)};
    if (value.kind == PFW_BOOL)
        return pfw_text_of(value.number ? "true" : "false");
    return pfw_text_of(value.kind == PFW_NULL ? "null" : "");
}

pfw_value pfw_value_as_number(pfw_value value)
{
    if (value.kind == PFW_FIXED || value.kind == PFW_QUOTED)
        return pfw_fixed_value(value.number, value.scale);
    if (value.kind != PFW_NUMBER && value.kind != PFW_STRING)
        return PFW_NO_VALUE;
    pfw_text text = {value.text, value.size};
    return pfw_is_number(text) ? pfw_number_value(text) : PFW_NO_VALUE;
}

bool pfw_value_as_integer(pfw_value value, int64_t *integer)
{
    char room[PFW_NUMBER_TEXT];
    value = pfw_value_as_number(value);
    if (value.kind == PFW_FIXED && value.scale == 0) {
        *integer = value.number;
        return true;
    }
    return value.kind != PFW_MISSING &&
           pfw_number_floor(pfw_value_text(value, room), 0, integer) == PFW_EXACT;
}

int pfw_value_compare_numbers(pfw_value a, pfw_value b)
{
    char a_room[PFW_NUMBER_TEXT], b_room[PFW_NUMBER_TEXT];
    if (a.kind == PFW_FIXED && b.kind == PFW_FIXED)
        return pfw_compare_fixed(a.number, a.scale, b.number, b.scale);
    return pfw_compare_numbers(pfw_value_text(a, a_room), pfw_value_text(b, b_room));
}

int pfw_value_order(pfw_value a, pfw_value b)
{
    char a_room[PFW_NUMBER_TEXT], b_room[PFW_NUMBER_TEXT];
    pfw_value x = pfw_value_as_number(a), y = pfw_value_as_number(b);
    if (pfw_value_exists(x) && pfw_value_exists(y))
        return pfw_value_compare_numbers(x, y);
    if (pfw_value_exists(x) || pfw_value_exists(y))
        return pfw_value_exists(y) - pfw_value_exists(x);
    if (!pfw_value_exists(a) || !pfw_value_exists(b))
        return pfw_value_exists(b) - pfw_value_exists(a);
    return pfw_text_compare(pfw_value_text(a, a_room), pfw_value_text(b, b_room));
}

void pfw_value_write_json(pfw_value value, pfw_buf *out)
{
    char room[PFW_NUMBER_TEXT];
    if (pfw_value_is_string(value))
        pfw_json_string(out, pfw_value_text(value, room));
    else if (value.kind == PFW_MISSING)
        pfw_buf_string(out, "null");
    else
        pfw_buf_text(out, pfw_value_text(value, room));
}
