/* The parsers of queries and of chain patterns, and that a condition's range says what the
 * condition does. */
#include "fuzz.h"
#include "ops/chains/matcher.h"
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

static void count_chain(void *count, const pfw_chain *chain)
{
    (void)chain;
    ++*(size_t *)count;
}

/* A pattern matches the sequence of its own terms, once. */
static void check_pattern(pfw_text text)
{
    pfw_buf copy = {0};
    pfw_buf_text(&copy, text);
    pfw_chain_pattern pattern = {0};
    pfw_error err;
    pfw_status st = pfw_chain_pattern_parse(&pattern, pfw_buf_terminate(&copy), true, &err);
    CHECK(st == PFW_OK || (st == PFW_EQUERY && strchr(err.message, '^')));
    if (st == PFW_OK) {
        size_t count = 0;
        pfw_matcher matcher = {.pattern = &pattern, .found = count_chain, .state = &count};
        for (size_t i = 0; i < pattern.count; i++)
            pfw_matcher_feed(&matcher, pattern.terms[i].symbol, 0, -1, 0);
        pfw_matcher_finish(&matcher);
        CHECK(count == 1);
        pfw_buf_free(&matcher.pending);
    }
    pfw_chain_pattern_free(&pattern);
    pfw_buf_free(&copy);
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
    pfw_field_list paths = {0};
    (void)pfw_field_list_parse(&paths, text, &err);
    pfw_field_list_free(&paths);
    check_pattern(text);
    return 0;
}
