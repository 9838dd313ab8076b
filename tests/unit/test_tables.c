/* The hash tables stay fast for keys with a pattern. The tests count probes, and time nothing. */
#include "base/keyset.h"
#include "stats/sketch.h"
#include "unit.h"

enum { KEYS = 30000 };

/* With linear probing at a load of a, a miss takes (1 + 1 / (1 - a)^2) / 2 probes on average
 * (Knuth, volume 3, 6.4). That is 2.5 at 1/2, and 4.1 at 5/8. */
enum { MOST_MEAN_PROBES = 6 };

/* A miss probes from its slot to the next free one. A slot is free if its first word is 0. */
static size_t mean_probes(const void *slots, size_t count, size_t slot_size)
{
    size_t probes = 0, run = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word;
        memcpy(&word, (const char *)slots + i * slot_size, sizeof word);
        run = word ? run + 1 : 0;
        probes += run + 1;
    }
    return count ? probes / count : 0;
}

TEST(a_keyset_spreads_keys_that_differ_in_any_bits)
{
    for (unsigned shift = 0; shift <= 48; shift += 8) {
        pfw_keyset set = {0};
        for (uint64_t i = 0; i < KEYS; i++)
            pfw_keyset_add(&set, i << shift);
        assert_int_equal(pfw_keyset_count(&set), KEYS);
        assert_between(mean_probes(set.slots, set.slot_count, sizeof *set.slots), 1,
                       MOST_MEAN_PROBES);
        for (uint64_t i = 0; i < (uint64_t)2 * KEYS; i++)
            assert_int_equal(pfw_keyset_has(&set, i << shift), i < KEYS);
        pfw_keyset_free(&set);
    }
}

TEST(the_bins_of_one_sketch_do_not_pile_up_in_another)
{
    unsigned shift = pfw_sketch_shift(PFW_FINEST_ACCURACY);
    pfw_sketch from = {0}, into = {0};
    for (int i = 1; i <= KEYS; i++)
        assert_true(pfw_sketch_add(&from, shift, (pfw_bin){1, i, i}));
    pfw_buf bytes = {0};
    pfw_sketch_put(&from, &bytes);
    pfw_cursor in = pfw_cursor_on(pfw_buf_view(&bytes));
    assert_int_equal(pfw_get_count(&in), KEYS);
    for (int i = 1; i <= KEYS; i++) {
        pfw_bin bin = {.count = pfw_get_varint(&in)};
        bin.low = (double)pfw_get_varint(&in);
        bin.high = bin.low + (double)pfw_get_varint(&in);
        assert_true(pfw_sketch_add(&into, shift, bin));
        if (i % 1000 == 0)
            assert_between(mean_probes(into.bins, into.slots, sizeof bin), 1, MOST_MEAN_PROBES);
    }
    assert_int_equal(into.used, KEYS);
    pfw_buf_free(&bytes);
    pfw_sketch_free(&from);
    pfw_sketch_free(&into);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_keyset_spreads_keys_that_differ_in_any_bits),
        cmocka_unit_test(the_bins_of_one_sketch_do_not_pile_up_in_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
