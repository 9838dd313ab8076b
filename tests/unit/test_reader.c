/* The reader's threads. `make test-threads` runs this under ThreadSanitizer. */
#include <pfw/reader.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "index/store/folder.h"
#include "unit.h"

enum { RANKS = 3, RECORDS = 3000, TAKERS = 3 };

static char folder[] = "/tmp/pfw-reader-XXXXXX";

static int set_up(void **unused)
{
    (void)unused;
    pfw_generate_options job = {.struct_size = sizeof job, .ranks = RANKS, .records = RECORDS};
    return !mkdtemp(folder) || setenv("PFW_BLOCK_BYTES", "20000", 1) != 0 ||
           pfw_generate(folder, &job, NULL) != PFW_OK;
}

static int tear_down(void **unused)
{
    (void)unused;
    return pfw_remove_tree(folder);
}

static pfw_status open_reader(pfw_read_mode mode, const pfw_filter *filter, pfw_reader **reader)
{
    pfw_options options = {.struct_size = sizeof options, .threads = 4, .memory_budget = 100000};
    pfw_read_options read = {.struct_size = sizeof read, .mode = mode};
    pfw_trace *trace;
    assert_int_equal(pfw_trace_open((const char *[]){folder}, 1, &options, &trace, NULL), PFW_OK);
    return pfw_reader_open(trace, filter, &read, reader, NULL);
}

typedef struct {
    pfw_reader *reader;
    atomic_size_t rows, failures;
} shared;

static void *take_all(void *state)
{
    shared *s = state;
    for (pfw_piece *piece;; pfw_piece_free(piece)) {
        s->failures += pfw_reader_next(s->reader, -1, &piece, NULL) != PFW_OK;
        if (!piece)
            return NULL;
        size_t size;
        const char *text = pfw_piece_text(piece, &size);
        s->rows += text ? pfw_count_newlines((pfw_text){text, size}) : pfw_piece_rows(piece);
    }
}

static size_t count_rows(pfw_reader *reader)
{
    shared s = {.reader = reader};
    pthread_t threads[TAKERS];
    for (size_t i = 0; i < TAKERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_all, &s), 0);
    for (size_t i = 0; i < TAKERS; i++)
        pthread_join(threads[i], NULL);
    pfw_reader_close(reader);
    assert_int_equal(s.failures, 0);
    return s.rows;
}

/* The first round builds the index, and the others read it. */
TEST(threads_share_a_reader)
{
    for (int round = 0; round < 4; round++) {
        pfw_reader *reader;
        assert_int_equal(open_reader(round % 2 ? PFW_READ_ARROW : PFW_READ_RECORDS, NULL, &reader),
                         PFW_OK);
        assert_int_equal(count_rows(reader), RANKS * RECORDS);
    }
}

TEST(a_reader_may_be_closed_at_any_time)
{
    for (int taken = 0; taken < 6; taken++) {
        pfw_reader *reader;
        assert_int_equal(open_reader(PFW_READ_ARROW, NULL, &reader), PFW_OK);
        pfw_piece *pieces[6] = {0};
        for (int i = 0; i < taken; i++)
            assert_int_equal(pfw_reader_next(reader, -1, &pieces[i], NULL), PFW_OK);
        pfw_reader_close(reader);
        for (int i = 0; i < taken; i++)
            pfw_piece_free(pieces[i]);
    }
}

TEST(a_reader_keeps_its_own_list_of_names)
{
    char name[] = "start"; /* each rank has one */
    pfw_filter filter = {
        .struct_size = sizeof filter, .names = (const char *[]){name}, .name_count = 1};
    pfw_reader *reader;
    assert_int_equal(open_reader(PFW_READ_LINES, &filter, &reader), PFW_EINVAL);
    assert_int_equal(open_reader(PFW_READ_RECORDS, &filter, &reader), PFW_OK);
    name[0] = 'x';
    assert_int_equal(count_rows(reader), RANKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_a_reader),
        cmocka_unit_test(a_reader_may_be_closed_at_any_time),
        cmocka_unit_test(a_reader_keeps_its_own_list_of_names),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
