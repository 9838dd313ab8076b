#include "scan/share.h"

#include <stdlib.h>

/* Fills parts in turn up to the limit, and returns how many that takes. */
static size_t fill(const uint64_t *weights, size_t count, uint64_t limit, uint32_t *part_of)
{
    size_t part = 0;
    uint64_t load = 0;
    for (size_t i = 0; i < count; i++) {
        if (weights[i] > limit - load) {
            part++;
            load = 0;
        }
        load += weights[i];
        part_of[i] = (uint32_t)part;
    }
    return part + 1;
}

void pfw_balance(const uint64_t *weights, size_t count, uint32_t parts, uint32_t *part_of)
{
    uint64_t low = 0, high = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        low = PFW_MAX(low, weights[i]);
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (fill(weights, count, middle, part_of) <= parts)
            high = middle;
        else
            low = middle + 1;
    }
    fill(weights, count, low, part_of);
}

pfw_status pfw_check_shareable(const pfw_trace *trace, pfw_error *err)
{
    if (trace->only_path)
        return pfw_fail(err, PFW_EINVAL, "one file of a set cannot be shared among processes");
    for (size_t i = 0; i < trace->input_count; i++)
        if (trace->inputs[i].pipe || trace->inputs[i].file->is_stdin)
            return pfw_fail(err, PFW_EINVAL,
                            "%s is a stream, which several processes cannot share; save it to a "
                            "file that all of them see",
                            trace->inputs[i].file->path);
    return PFW_OK;
}

uint64_t pfw_input_weight(const pfw_input *input)
{
    enum { COST_OF_OPENING = 4096 };
    return input->file->stamp.size + COST_OF_OPENING;
}

uint8_t *pfw_uses_by_size(const pfw_trace *trace, uint32_t part, uint32_t parts)
{
    size_t count = trace->input_count;
    uint64_t *weights = calloc(count + 1, sizeof *weights);
    uint32_t *part_of = calloc(count + 1, sizeof *part_of);
    uint8_t *uses = weights && part_of ? calloc(count + 1, 1) : NULL;
    if (uses) {
        for (size_t i = 0; i < count; i++)
            weights[i] = pfw_input_weight(&trace->inputs[i]);
        pfw_balance(weights, count, parts, part_of);
        for (size_t i = 0; i < count; i++)
            uses[i] = part_of[i] == part ? PFW_OWNS : PFW_SKIPS;
    }
    free(weights);
    free(part_of);
    return uses;
}

pfw_status pfw_choose_part(const pfw_trace *trace, uint32_t part, uint32_t parts, uint8_t **uses,
                           pfw_error *err)
{
    if (part >= parts)
        return pfw_fail(err, PFW_EINVAL, "there is no part %u of %u; they count from 0", part,
                        parts);
    PFW_TRY(pfw_check_shareable(trace, err));
    return (*uses = pfw_uses_by_size(trace, part, parts)) ? PFW_OK : pfw_fail_memory(err);
}
