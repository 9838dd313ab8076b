#include "stats/percentiles.h"

#include "chunk/datum.h"

static pfw_status add_percentile(pfw_text text, pfw_percentiles *out, pfw_error *err)
{
    char padded[PFW_NUMBER_TEXT] = "0"; /* people write .5, which JSON does not */
    if (pfw_text_starts(text, ".") && text.size < sizeof padded)
        text = pfw_text_between(padded, mempcpy(padded + 1, text.data, text.size));
    double q = -1;
    if (pfw_is_number(text) && !pfw_value_to_double(pfw_number_value(text), &q))
        return pfw_fail_memory(err);
    if (q < 0 || q > 1)
        return pfw_fail(err, PFW_EINVAL,
                        "bad percentile '%.*s': expected a fraction from 0 to 1, such as 0.99",
                        (int)PFW_MIN(text.size, 100), text.data);
    if (out->count == PFW_MOST_PERCENTILES)
        return pfw_fail(err, PFW_EINVAL, "more than the limit of %d percentiles",
                        PFW_MOST_PERCENTILES);
    char room[PFW_NUMBER_TEXT], *name = out->names[out->count];
    pfw_datum percent;
    pfw_datum_set_real(&percent, q * 100);
    pfw_text digits = pfw_value_text(pfw_datum_value(&percent, 10), room);
    *name = 'p';
    memcpy(name + 1, digits.data, digits.size);
    name[1 + digits.size] = '\0';
    for (size_t i = 0; i < out->count; i++)
        if (strcmp(out->names[i], name) == 0)
            return PFW_OK;
    out->fractions[out->count++] = q;
    return PFW_OK;
}

pfw_status pfw_percentiles_parse(pfw_text list, pfw_percentiles *out, pfw_error *err)
{
    out->count = 0;
    for (const char *p = list.data, *end = p + list.size; list.size && p <= end;) {
        const char *comma = memchr(p, ',', (size_t)(end - p));
        PFW_TRY(add_percentile(pfw_text_trim(pfw_text_between(p, comma ? comma : end)), out, err));
        if (!comma)
            break;
        p = comma + 1;
    }
    return PFW_OK;
}
