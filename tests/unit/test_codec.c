#include <glob.h>
#include <stdlib.h>

#include "base/file.h"
#include "index/codec/codec.h"
#include "input/sniff.h"
#include "input/source.h"
#include "unit.h"

TEST(random_records_survive_the_codec)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        uint64_t state = seed;
        pfw_buf text = {0};
        add_random_records(&state, 1 + seed * seed / 3, &text);
        parse_result result =
            check_parse(pfw_buf_view(&text), (parse_plan){.lines = true, .visit = check_codec});
        assert_true(result.findings.size > 0);
        pfw_buf_free(&result.findings);
        pfw_buf_free(&text);
    }
}

static size_t refused;

static void damage_every_byte(pfw_chunk *chunk)
{
    pfw_encoder *encoder = pfw_encoder_new();
    pfw_buf stored = {0};
    assert_non_null(pfw_encode(encoder, chunk, &stored));
    assert_true(check_decoding(pfw_buf_view(&stored)));
    for (size_t at = 0; at < stored.size; at++) {
        assert_false(check_decoding((pfw_text){stored.data, at}));
        stored.data[at] ^= 0x55;
        refused += !check_decoding(pfw_buf_view(&stored));
        stored.data[at] ^= 0x55;
    }
    pfw_buf_free(&stored);
    pfw_encoder_free(encoder);
}

TEST(a_cut_chunk_is_refused_and_a_changed_one_is_harmless)
{
    uint64_t seed = 5;
    pfw_buf text = {0};
    add_random_records(&seed, 12, &text);
    parse_result result =
        check_parse(pfw_buf_view(&text), (parse_plan){.lines = true, .visit = damage_every_byte});
    assert_true(refused > 0);
    pfw_buf_free(&result.findings);
    pfw_buf_free(&text);
}

static void read_text(const char *path, pfw_buf *text)
{
    enum { STEP = 1 << 20 };
    pfw_source *source;
    pfw_buf damage = {0};
    pfw_file file = {.path = path};
    assert_int_equal(pfw_source_open(&(pfw_source_options){.file = &file}, &source, NULL), PFW_OK);
    for (text->size = 0; !pfw_source_ended(source);) {
        size_t size = STEP;
        assert_int_equal(pfw_source_read(source, pfw_buf_room(text, STEP), &size, &damage, NULL),
                         PFW_OK);
        text->size += size;
    }
    assert_int_equal(damage.size, 0);
    pfw_source_close(source);
}

TEST(every_corpus_file_renders_back)
{
    const char *corpus = getenv("PFW_CORPUS");
    char pattern[PATH_MAX];
    glob_t found;
    assert_true(pfw_join_path(pattern, corpus ? corpus : DEFAULT_CORPUS, "*/*.[pj]*"));
    if (glob(pattern, 0, NULL, &found) != 0) {
        print_message("no corpus at %s\n", pattern);
        skip();
    }
    pfw_buf text = {0};
    for (size_t i = 0; i < found.gl_pathc; i++) {
        pfw_layout layout = {0};
        read_text(found.gl_pathv[i], &text);
        (void)pfw_sniff("", pfw_buf_view(&text), &layout, NULL);
        parse_plan plan = {
            .lines = layout.lines, .first_block = 3 << 20, .block = 3 << 20, .visit = check_codec};
        parse_result result = check_parse(pfw_buf_view(&text), plan);
        /* Nearly all rows of a large trace take the shape path. */
        size_t records = pfw_count_newlines(pfw_buf_view(&result.findings));
        assert_true(records < 5000 || result.rows_with_slots > records * 9 / 10);
        pfw_buf_free(&result.findings);
    }
    pfw_buf_free(&text);
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_records_survive_the_codec),
        cmocka_unit_test(a_cut_chunk_is_refused_and_a_changed_one_is_harmless),
        cmocka_unit_test(every_corpus_file_renders_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
