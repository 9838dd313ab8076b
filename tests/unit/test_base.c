#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/number.h"
#include "base/spill.h"
#include "base/threads.h"
#include "chunk/value.h"
#include "unit.h"

TEST(fixed_numbers_format_as_printf_does)
{
    uint64_t seed = 3;
    for (int i = 0; i < 200000; i++) {
        uint64_t magnitude = i < 57 ? pfw_powers_of_ten[i / 3] + (uint64_t)(i % 3) - 1
                                    : next_random(&seed) >> (1 + next_random(&seed) % 63);
        unsigned scale = i % 2 ? (unsigned)(next_random(&seed) % (PFW_MAX_SCALE + 1)) : 0;
        bool negative = magnitude && next_random(&seed) % 2;
        char expected[64], got[PFW_NUMBER_TEXT + 1];
        (void)snprintf(expected, sizeof expected, "%s%" PRIu64 "%s%.*" PRIu64, negative ? "-" : "",
                       magnitude / pfw_powers_of_ten[scale], scale ? "." : "", (int)scale,
                       magnitude % pfw_powers_of_ten[scale]);
        int64_t mantissa = negative ? -(int64_t)magnitude : (int64_t)magnitude, again;
        got[pfw_format_fixed(mantissa, scale, got)] = '\0';
        assert_string_equal(got, expected);
        unsigned scale_again;
        assert_true(pfw_parse_fixed(pfw_text_of(got), &again, &scale_again));
        assert_true(again == mantissa && scale_again == scale);
    }
}

TEST(numbers_compare_exactly)
{
    static const char *const rising[] = {"-1e400",
                                         "-18446744073709551615",
                                         "-1.5",
                                         "-1e-400",
                                         "-0.0",
                                         "1e-400",
                                         "0.1",
                                         "0.10000000000000000001",
                                         "9",
                                         "1e1",
                                         "1700000000000000.120",
                                         "9007199254740992",
                                         "9007199254740993",
                                         "18446744073709551614",
                                         "18446744073709551615",
                                         "1E+400"};
    for (size_t i = 0; i < PFW_COUNT(rising); i++)
        for (size_t k = 0; k < PFW_COUNT(rising); k++)
            assert_int_equal(pfw_compare_numbers(pfw_text_of(rising[i]), pfw_text_of(rising[k])),
                             (i > k) - (i < k));
    assert_int_equal(pfw_compare_numbers(pfw_text_of("1500e-3"), pfw_text_of("1.50")), 0);
}

TEST(flooring_rounds_down_and_clamps)
{
    static const struct {
        const char *number;
        int shift;
        pfw_rounding rounding;
        int64_t floor;
    } cases[] = {{"5.6", 3, PFW_EXACT, 5600},
                 {"-0.0001", 3, PFW_ROUNDED, -1},
                 {"1e-400", 0, PFW_ROUNDED, 0},
                 {"9223372036854775807.5", 0, PFW_ROUNDED, INT64_MAX},
                 {"9223372036854775808", 0, PFW_TOO_HIGH, INT64_MAX},
                 {"-9223372036854775808", 0, PFW_EXACT, INT64_MIN},
                 {"-1e99999999999999999999", 0, PFW_TOO_LOW, INT64_MIN}};
    for (size_t i = 0; i < PFW_COUNT(cases); i++) {
        int64_t floor;
        assert_int_equal(pfw_number_floor(pfw_text_of(cases[i].number), cases[i].shift, &floor),
                         cases[i].rounding);
        assert_int_equal(floor, cases[i].floor);
    }
}

static void put_file(const char *root, const char *directory, const char *name, const char *text)
{
    char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", root, directory);
    assert_int_equal(pfw_make_directories(path, 0777, NULL), PFW_OK);
    (void)snprintf(path, sizeof path, "%s/%s/%s", root, directory, name);
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

TEST(the_tightest_cgroup_quota_limits_threads)
{
    const char *root = "cgroup-sample";
    put_file(root, "job", "cpu.max", "250000 100000\n");
    put_file(root, "job/step", "cpu.max", "max 100000\n");
    put_file(root, "cpu,cpuacct/old", "cpu.cfs_quota_us", "500000\n");
    put_file(root, "cpu,cpuacct/old", "cpu.cfs_period_us", "100000\n");
    put_file(root, ".", "v2", "0::/job/step\n");
    put_file(root, ".", "v1", "5:memory:/old\n4:cpu,cpuacct:/old\n");
    put_file(root, ".", "free", "0::/other\n");
    assert_int_equal(pfw_cgroup_cpus("cgroup-sample/v2", root), 3);
    assert_int_equal(pfw_cgroup_cpus("cgroup-sample/v1", root), 5);
    assert_int_equal(pfw_cgroup_cpus("cgroup-sample/free", root), 0);
}

TEST(affinity_limits_threads)
{
    cpu_set_t before, one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(pfw_usable_cpus(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
}

TEST(option_structs_may_be_older_or_newer)
{
    struct {
        pfw_filter known;
        uint64_t future;
    } newer = {.known = {.struct_size = sizeof newer, .query = "dur > 1"}};
    assert_int_equal(pfw_filter_check(&newer.known, NULL), PFW_OK);
    newer.future = 1;
    assert_int_equal(pfw_filter_check(&newer.known, NULL), PFW_EINVAL);
    pfw_filter older = {.struct_size = offsetof(pfw_filter, preset), .preset = "unseen"};
    assert_int_equal(pfw_filter_check(&older, NULL), PFW_OK);
}

TEST(wide_numbers_keep_eighteen_decimals)
{
    const __int128 one = 1000000000000000000;
    const struct {
        const char *text;
        __int128 expected;
    } cases[] = {{"0", 0},
                 {"-2.5", -5 * one / 2},
                 {"1E+3", 1000 * one},
                 {"0.00125e3", 5 * one / 4},
                 {"1e-18", 1},
                 {"-1.9e-18", -1},
                 {"9e-19", 0},
                 {"1e-99999999999999999999", 0},
                 {"0e99999999999999999999", 0},
                 {"0.1234567890123456789", 123456789012345678},
                 {"18446744073709551616", ((__int128)1 << 64) * one},
                 {"99999999999999999999.9999999999999999999", 100 * one * one - 1}};
    static const char *const too_large[] = {"1e20", "-100000000000000000000",
                                            "1e99999999999999999999"};
    __int128 wide;
    for (size_t i = 0; i < PFW_COUNT(cases); i++) {
        pfw_text text = pfw_text_of(cases[i].text);
        assert_true(pfw_value_to_wide(pfw_text_value(PFW_NUMBER, text), &wide));
        assert_true(wide == cases[i].expected);
        assert_true(pfw_value_to_wide(pfw_number_value(text), &wide));
        assert_true(wide == cases[i].expected);
    }
    for (size_t i = 0; i < PFW_COUNT(too_large); i++)
        assert_false(pfw_value_to_wide(pfw_number_value(pfw_text_of(too_large[i])), &wide));
}

enum { SPILL_ITEMS = 3000, SPILL_KEYS = 7 };

static int64_t spill_key(uint32_t number)
{
    return (int64_t)(number * 31 % SPILL_KEYS) - 3;
}

/* An item is its number and then filler. A few are larger than a block. */
static size_t spill_size(uint32_t number)
{
    return sizeof number + (number % 1000 == 999 ? 100000 : number % 23);
}

static int odd_last(const void *a, const void *b, void *state)
{
    (void)state;
    return (int)(*(const uint32_t *)a % 2) - (int)(*(const uint32_t *)b % 2);
}

static void expect_spilled(pfw_spill *spill, uint32_t number)
{
    pfw_text item;
    assert_int_equal(pfw_spill_next(spill, &item, NULL), PFW_OK);
    assert_int_equal(item.size, spill_size(number));
    assert_memory_equal(item.data, &number, sizeof number);
    for (size_t i = sizeof number; i < item.size; i++)
        assert_int_equal((uint8_t)item.data[i], (uint8_t)number);
}

TEST(spills_sort_stably_at_any_budget)
{
    /* In memory, in a few runs, and in more runs than are merged at once. */
    static const size_t budgets[] = {1 << 24, 1 << 14, 1};
    for (size_t i = 0; i < PFW_COUNT(budgets); i++) {
        pfw_spill spill = {.budget = budgets[i], .compare = odd_last};
        for (uint32_t number = 0; number < SPILL_ITEMS; number++) {
            void *to =
                pfw_spill_add(&spill, pfw_signed_key(spill_key(number)), spill_size(number), NULL);
            assert_non_null(to);
            memcpy(memset(to, (uint8_t)number, spill_size(number)), &number, sizeof number);
        }
        assert_int_equal(spill.has_file, i > 0);
        assert_int_equal(pfw_spill_sort(&spill, NULL), PFW_OK);
        for (int64_t key = -3; key <= 3; key++)
            for (uint32_t first = 0; first < 2; first++)
                for (uint32_t number = first; number < SPILL_ITEMS; number += 2)
                    if (spill_key(number) == key)
                        expect_spilled(&spill, number);
        pfw_text end;
        assert_int_equal(pfw_spill_next(&spill, &end, NULL), PFW_OK);
        assert_null(end.data);
        pfw_spill_free(&spill);
    }
}

TEST(a_spill_fails_without_its_directory)
{
    pfw_spill spill = {.budget = 1, .directory = "/dev/null/none"};
    pfw_error err;
    assert_non_null(pfw_spill_add(&spill, 0, 0, &err));
    assert_null(pfw_spill_add(&spill, 0, 0, &err));
    assert_int_equal(err.code, PFW_EIO);
    pfw_spill_free(&spill);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_numbers_format_as_printf_does),
        cmocka_unit_test(numbers_compare_exactly),
        cmocka_unit_test(flooring_rounds_down_and_clamps),
        cmocka_unit_test(the_tightest_cgroup_quota_limits_threads),
        cmocka_unit_test(affinity_limits_threads),
        cmocka_unit_test(option_structs_may_be_older_or_newer),
        cmocka_unit_test(wide_numbers_keep_eighteen_decimals),
        cmocka_unit_test(spills_sort_stably_at_any_budget),
        cmocka_unit_test(a_spill_fails_without_its_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
