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

/* Each column suits another predictor, and some shapes keep to a few pages. */
TEST(pages_decode_alone)
{
    static const size_t counts[] = {1023, 1024, 1025, 5000, PFW_CHUNK_ROWS + 1};
    uint64_t state = 7, ts = 1700000000000000;
    for (size_t k = 0; k < PFW_COUNT(counts); k++) {
        pfw_buf text = {0};
        for (size_t i = 0; i < counts[k]; i++) {
            size_t kind = next_random(&state) % 3 + i / 2000, dur = next_random(&state) % 5000;
            pfw_buf_printf(
                &text,
                "{\"id\":%zu,\"name\":\"n%zu\",\"ts\":%zu,\"dur\":%zu,\"args\":{\"at\":%zu,"
                "\"ret\":%zu,\"f\":\"/d/%zu\"}}\n",
                i, kind, (size_t)ts, dur, (kind << 40) + i,
                (size_t)4099 << next_random(&state) % 3 * 9, i / 700);
            ts += dur + next_random(&state) % 3;
            if (next_random(&state) % 1500 == 0)
                add_random_records(&state, 3, &text);
        }
        parse_result result =
            check_parse(pfw_buf_view(&text), (parse_plan){.lines = true, .visit = check_codec});
        pfw_buf_free(&result.findings);
        pfw_buf_free(&text);
    }
}

/* Values of a usual width, in runs, with outliers. */
static void draw_values(uint64_t *state, uint64_t *values, size_t count)
{
    unsigned width = next_random(state) % 65;
    uint64_t run = 1 + next_random(state) % 2 * (next_random(state) % 50);
    uint64_t rarity = (uint64_t)1 << next_random(state) % 12;
    for (size_t i = 0; i < count; i++) {
        unsigned bits = next_random(state) % rarity ? width : next_random(state) % 65;
        uint64_t value = bits ? next_random(state) >> (64 - bits) : 0;
        values[i] = i && next_random(state) % run ? values[i - 1] : value;
    }
}

TEST(numbers_survive_any_packing)
{
    uint64_t state = 3, values[PFW_PAGE_ROWS], room[PFW_PAGE_ROWS + PFW_PACK_SLACK];
    char *out = malloc(PFW_MOST_PACKED);
    for (size_t round = 0; round < 4000; round++) {
        size_t count =
            round % 4 ? 1 + next_random(&state) % (round % 2 ? 70 : PFW_PAGE_ROWS) : PFW_PAGE_ROWS;
        pfw_packing packing;
        draw_values(&state, values, count);
        pfw_choose_packing(values, count, &packing);
        if (round % 3) /* a packing also serves pages that are unlike its sample */
            draw_values(&state, values, count);
        memcpy(room, values, count * sizeof *values);
        pfw_text packed = pfw_text_between(out, pfw_pack(room, count, packing, out));
        char *copy = padded_copy(packed);
        pfw_cursor in = pfw_cursor_on((pfw_text){copy, packed.size});
        pfw_unpack(&in, room, count);
        assert_true(!in.bad && !pfw_cursor_left(&in));
        assert_memory_equal(room, values, count * sizeof *values);
        in = pfw_cursor_on((pfw_text){copy, next_random(&state) % packed.size});
        pfw_unpack(&in, room, count);
        assert_true(in.bad);
        free(copy);
    }
    free(out);
}

static size_t refused;

static void damage_every_byte(pfw_chunk *chunk)
{
    pfw_buf stored = {0};
    store_chunk(chunk, true, &stored);
    assert_true(check_decoding(pfw_buf_view(&stored)));
    for (size_t at = 0; at < stored.size; at++) {
        assert_false(check_decoding((pfw_text){stored.data, at}));
        stored.data[at] ^= 0x55;
        refused += !check_decoding(pfw_buf_view(&stored));
        stored.data[at] ^= 0x55;
    }
    pfw_buf_free(&stored);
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
        cmocka_unit_test(pages_decode_alone),
        cmocka_unit_test(numbers_survive_any_packing),
        cmocka_unit_test(a_cut_chunk_is_refused_and_a_changed_one_is_harmless),
        cmocka_unit_test(every_corpus_file_renders_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
