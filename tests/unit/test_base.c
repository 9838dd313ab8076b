#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/number.h"
#include "base/threads.h"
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
    assert_int_equal(pfw_make_directories(path, NULL), PFW_OK);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_numbers_format_as_printf_does),
        cmocka_unit_test(numbers_compare_exactly),
        cmocka_unit_test(flooring_rounds_down_and_clamps),
        cmocka_unit_test(the_tightest_cgroup_quota_limits_threads),
        cmocka_unit_test(affinity_limits_threads),
        cmocka_unit_test(option_structs_may_be_older_or_newer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
