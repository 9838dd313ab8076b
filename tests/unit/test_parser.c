#include "unit.h"

#define A "{\"name\":\"a\",\"ph\":\"X\",\"ts\":1}"
#define B                                                                                          \
    "{\"name\":\"b\",\"ph\":\"X\",\"ts\":22,\"args\":{\"s\":\"}{\\\"\",\"v\":[{\"a\":1},{\"b\":2}" \
    "]}}"

static const char *const samples[] = {
    "[\n" A "\n" B "\n" A "\n]",
    "\xef\xbb\xbf[\r\n  " A ",\r\n\r\n" B ",\r\n][\n" A "\n]  " B,
    "{\"x\":{\"traceEvents\":[" A "]},\"traceEvents\" : [" A "," B ",{},],\"y\":[" A "]}",
    "[\n  {\n    \"name\": \"a\",\n    \"ph\": \"X\",\n    \"v\": [\n 1 ]\n  },\n" B "\n",
    A "\n{\"name\":\"o\",\"ph\":\"X\",\"args\":{\"f\":\"/x\n\"}}\n" B "\njunk\n" A,
    A "\n{\"name\":\"h(\"q\")\",\"ph\":\"X\",\"pid\":12q,\"args\":{\"n\":nan,}}\n" A "\n",
    A "\n{\"name\":\"cut\",\"ph\":\"X\",\"args\":{\"f\":\"/very/lo" B "\n{\"name\":\"cu",
    "{\"traceEvents\":[" A ",{\"name\":\"p\\c\xff\",\"ph\":\"X\"},{\"name\":," B "],\"z\":1}" A,
};

static void add_noise(uint64_t *seed, pfw_buf *text)
{
    static const char marks[] = "{}[]\",:\\\n\r 0-.e\xff";
    for (uint64_t edits = next_random(seed) % 6; edits-- && text->size;) {
        uint64_t draw = next_random(seed);
        char *at = &text->data[next_random(seed) % text->size];
        if (draw % 3 == 0)
            memmove(at, at + 1, (size_t)(text->data + --text->size - at));
        else
            *at = (char)(draw % 3 == 1 ? (uint64_t)marks[(draw >> 8) % sizeof marks] : draw >> 8);
    }
}

TEST(blocks_may_end_at_every_offset)
{
    for (size_t i = 0; i < PFW_COUNT(samples); i++) {
        pfw_text text = pfw_text_of(samples[i]);
        for (int lines = 0; lines <= 1; lines++) {
            parse_plan whole = {.lines = lines};
            for (size_t cut = 1; cut < text.size; cut++) {
                check_same(text, whole, (parse_plan){.lines = lines, .first_block = cut});
                check_same(text, whole,
                           (parse_plan){.lines = lines, .first_block = cut, .block = cut});
            }
        }
    }
}

TEST(damaged_text_renders_back_and_ignores_block_ends)
{
    uint64_t seed = 1;
    pfw_buf text = {0};
    for (int round = 0; round < 4000; round++) {
        text.size = 0;
        for (int part = 0; part < 2; part++)
            pfw_buf_string(&text, samples[next_random(&seed) % PFW_COUNT(samples)]);
        add_noise(&seed, &text);
        size_t block = 1 + next_random(&seed) % 90;
        check_same(pfw_buf_view(&text), (parse_plan){.lines = round % 2, .visit = check_codec},
                   (parse_plan){.lines = round % 2, .first_block = block, .block = block});
    }
    pfw_buf_free(&text);
}

TEST(arbitrary_bytes_render_back)
{
    uint64_t seed = 2;
    for (int round = 0; round < 500; round++) {
        char bytes[600];
        size_t size = next_random(&seed) % sizeof bytes;
        for (size_t i = 0; i < size; i++)
            bytes[i] = (char)next_random(&seed);
        check_same((pfw_text){bytes, size}, (parse_plan){.lines = round % 2},
                   (parse_plan){.lines = round % 2, .first_block = 7, .block = 7});
    }
}

TEST(the_simd_kernel_agrees_with_the_portable_one)
{
    if (!pfw_simd_kernel())
        skip();
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t state = seed;
        pfw_buf text = {0};
        add_random_records(&state, 60, &text);
        add_noise(&state, &text);
        check_same(pfw_buf_view(&text), (parse_plan){.kernel = pfw_simd_kernel(), .lines = true},
                   (parse_plan){.kernel = pfw_portable_kernel(), .lines = true});
        pfw_buf_free(&text);
    }
}

static void with_each_kernel(void (*check)(const pfw_kernel *))
{
    check(pfw_portable_kernel());
    if (pfw_simd_kernel())
        check(pfw_simd_kernel());
}

TEST(a_layout_accepts_only_what_the_general_reader_does)
{
    with_each_kernel(check_changed_lines);
}

TEST(long_numbers_and_backslashes_do_without_layouts)
{
    with_each_kernel(check_lines_at_the_limits);
}

TEST(the_table_of_layouts_may_fill_up)
{
    with_each_kernel(check_full_table_of_layouts);
}

/* Counts the shapes, to show that rows share them. */
static size_t shapes_seen;

static void count_shapes(pfw_chunk *chunk)
{
    shapes_seen += chunk->shape_count;
    check_codec(chunk);
}

static size_t parse_lines(const char *format, size_t count, size_t distinct)
{
    pfw_buf text = {0};
    for (size_t i = 0; i < count; i++)
        pfw_buf_printf(&text, format, i % distinct, i);
    shapes_seen = 0;
    parse_result result =
        check_parse(pfw_buf_view(&text), (parse_plan){.lines = true, .visit = count_shapes});
    assert_int_equal(pfw_count_newlines(pfw_buf_view(&result.findings)), count);
    pfw_buf_free(&result.findings);
    pfw_buf_free(&text);
    return shapes_seen;
}

TEST(rows_share_shapes_in_each_dialect)
{
    assert_between(parse_lines("{\"name\":\"n%zu\",\"ts\":%zu}\n", 5000, 4), 4, 4);
    assert_between(parse_lines("{\"name\": \"n%zu\", \"ts\": \"%zu\"}\r\n", 5000, 4), 4, 4);
    assert_between(parse_lines("  {\n  \"name\": \"n%zu\",\n  \"ts\": %zu.250\n  },\n", 5000, 4), 4,
                   4);
}

TEST(many_names_become_a_slot)
{
    assert_between(parse_lines("{\"name\":\"n%zu\",\"ts\":%zu}\n", 20000, 20000), 1, 1100);
}

TEST(many_keys_share_columns)
{
    parse_lines("{\"name\":\"n\",\"args\":{\"k%zu\":%zu}}\n", 40000, 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_may_end_at_every_offset),
        cmocka_unit_test(damaged_text_renders_back_and_ignores_block_ends),
        cmocka_unit_test(arbitrary_bytes_render_back),
        cmocka_unit_test(the_simd_kernel_agrees_with_the_portable_one),
        cmocka_unit_test(a_layout_accepts_only_what_the_general_reader_does),
        cmocka_unit_test(long_numbers_and_backslashes_do_without_layouts),
        cmocka_unit_test(the_table_of_layouts_may_fill_up),
        cmocka_unit_test(rows_share_shapes_in_each_dialect),
        cmocka_unit_test(many_names_become_a_slot),
        cmocka_unit_test(many_keys_share_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
