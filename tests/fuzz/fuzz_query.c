/* The query parser, and that a condition's range says what the condition does. */
#include "fuzz.h"
#include "query/query.h"

static void check_range(const pfw_condition *c, pfw_value_kind kind, unsigned scale)
{
    pfw_range range;
    if (!pfw_condition_range(c, kind, scale, &range))
        return;
    const uint64_t probes[] = {0, (uint64_t)range.low, (uint64_t)range.high, INT64_MAX};
    for (size_t i = 0; i < PFW_COUNT(probes) * 3; i++) {
        int64_t number = (int64_t)(probes[i / 3] + i % 3 - 1);
        pfw_value value = {.kind = (uint8_t)kind, .scale = (uint8_t)scale, .number = number};
        bool inside = number >= range.low && number <= range.high;
        /* No slot holds INT64_MIN. */
        CHECK(number == INT64_MIN || pfw_condition_holds(c, value) == (inside != range.outside));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pfw_text text = {(const char *)data, size};
    pfw_query query = {0};
    pfw_error err;
    pfw_status st = pfw_query_add(&query, text, true, &err);
    CHECK(st == PFW_OK || (st == PFW_EQUERY && strchr(err.message, '^')));
    for (size_t i = 0; st == PFW_OK && i < PFW_LENGTH(&query.conditions, pfw_condition *); i++) {
        const pfw_condition *c = PFW_ITEMS(&query.conditions, pfw_condition *)[i];
        (void)pfw_condition_holds(c, pfw_text_value(PFW_STRING, text));
        check_range(c, PFW_QUOTED, 0);
        check_range(c, PFW_FIXED, 0);
        check_range(c, PFW_FIXED, 3);
    }
    pfw_query_free(&query);
    pfw_paths paths = {0};
    (void)pfw_paths_parse(&paths, text, &err);
    pfw_paths_free(&paths);
    return 0;
}
