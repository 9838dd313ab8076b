/* Handles on one dataset make calls side by side, and notice when a file changes. */
#include <pfw/pfw.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "unit.h"

enum { READS = 200, CALLERS = 3, CALLS = 20 };

static char folder[] = "clones-XXXXXX", names[64], events[64];

/* The events use a hash that only the other file defines. */
static void write_name(const char *name)
{
    FILE *file = fopen(names, "w");
    if (!file)
        abort();
    fprintf(file, "{\"name\":\"FH\",\"ph\":\"M\",\"args\":{\"name\":\"%s\",\"value\":7}}\n", name);
    assert_int_equal(fclose(file), 0);
}

static void write_events(void)
{
    FILE *file = fopen(events, "w");
    if (!file)
        abort();
    for (int i = 0; i < READS; i++)
        fprintf(file, "{\"name\":\"read\",\"ph\":\"X\",\"ts\":%d,\"args\":{\"fhash\":7}}\n", i);
    assert_int_equal(fclose(file), 0);
}

static uint64_t count_reads_of_a(pfw_trace *trace)
{
    pfw_filter filter = PFW_INIT(pfw_filter);
    filter.query = "fname == \"/a\"";
    uint64_t count = 0;
    return pfw_count(trace, &filter, &count, NULL) == PFW_OK ? count : UINT64_MAX;
}

static pfw_options options_of_test(void)
{
    pfw_options options = PFW_INIT(pfw_options);
    options.index_mode = PFW_INDEX_CREATE;
    options.threads = 2;
    return options;
}

/* Returns NULL if any call went wrong. */
static void *call_many_times(void *original)
{
    pfw_trace *clone;
    pfw_options options = options_of_test();
    bool is_right = pfw_trace_clone(original, &options, &clone, NULL) == PFW_OK;
    for (int i = 0; is_right && i < CALLS; i++)
        is_right = count_reads_of_a(clone) == READS;
    pfw_trace_close(clone);
    return is_right ? original : NULL;
}

TEST(clones_call_side_by_side_and_see_changes)
{
    enum { OLD_ENOUGH_TO_KEEP_MS = 100 };
    assert_non_null(mkdtemp(folder));
    snprintf(names, sizeof names, "%s/names.pfw", folder);
    snprintf(events, sizeof events, "%s/events.pfw", folder);
    write_name("/a");
    write_events();
    pfw_trace *trace, *clone;
    pfw_options options = options_of_test();
    assert_int_equal(pfw_trace_open((const char *[]){folder}, 1, &options, &trace, NULL), PFW_OK);
    assert_int_equal(count_reads_of_a(trace), READS);
    (void)poll(NULL, 0, OLD_ENOUGH_TO_KEEP_MS);

    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&callers[i], NULL, call_many_times, trace), 0);
    for (int i = 0; i < CALLERS; i++) {
        void *result;
        assert_int_equal(pthread_join(callers[i], &result), 0);
        assert_non_null(result);
    }

    assert_int_equal(pfw_trace_clone(trace, &options, &clone, NULL), PFW_OK);
    pfw_trace_close(trace);
    write_name("/b");
    assert_int_equal(count_reads_of_a(clone), 0);
    pfw_trace_close(clone);
    assert_int_equal(pfw_index_drop(folder, NULL, NULL), PFW_OK);
    assert_int_equal(unlink(names) | unlink(events) | rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(clones_call_side_by_side_and_see_changes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
