/* check_parse holds each row against the general reader. These give it rows that layouts meet. */
#include "checks.h"

static parse_result parse_lines(const pfw_kernel *kernel, pfw_buf *text, size_t block)
{
    parse_plan plan = {.kernel = kernel, .lines = true, .first_block = block, .block = block};
    return check_parse(pfw_buf_view(text), plan);
}

/* Checks that every line is a plain record, and returns how many of them a layout matched. */
static size_t parse_records(const pfw_kernel *kernel, pfw_buf *text, size_t block)
{
    parse_result result = parse_lines(kernel, text, block);
    const char *found = pfw_buf_terminate(&result.findings);
    for (size_t left = pfw_count_newlines(pfw_buf_view(text)); left; left--) {
        CHECK(*found == '0' + PFW_ROW_RECORD);
        found = strchr(found, '\n') + 1;
    }
    CHECK(!*found);
    pfw_buf_free(&result.findings);
    text->size = 0;
    return result.rows_with_layouts;
}

/* Each # becomes the digit. */
static void add_line(const char *model, int digit, pfw_buf *text)
{
    for (; *model; model++)
        pfw_buf_char(text, (char)(*model == '#' ? '0' + digit : *model));
}

void check_changed_lines(const pfw_kernel *kernel)
{
    static const char *const models[] = {
        "{\"id\":#,\"name\":\"read\",\"ts\":1#0,\"dur\":#.2#0,\"args\":{\"r\":-#,\"q\":\"#7\"}}\n",
        "{\"name\": \"a\", \"f\": \"/d# !\", \"e\": -#.5e+1#, \"z\": -0.#, \"v\": [#]},\r\n",
        "{\"name\":\"b\",\"f\":\"/d# \xc3\xa9!\",\"e\":#E#,\"n\":#23456789012345678}\n"};
    static const char bytes[] = "\"\\{}[],:019-+.eE/# ~!\t\r\n\x7f\x80\xc3\xff";
    pfw_buf text = {0};
    size_t matched = 0, changed = 0;
    for (size_t m = 0; m < PFW_COUNT(models); m++) {
        for (size_t at = 0; models[m][at]; at++) {
            for (size_t i = 0; i < sizeof bytes; i++, changed++) {
                text.size = 0;
                for (int digit = 1; digit <= 6; digit++)
                    add_line(models[m], digit, &text);
                text.data[4 * strlen(models[m]) + at] = bytes[i];
                parse_result result = parse_lines(kernel, &text, 0);
                matched += result.rows_with_layouts > 0;
                pfw_buf_free(&result.findings);
            }
        }
    }
    CHECK(matched > changed / 2);
    pfw_buf_free(&text);
}

static void add_long_numbers(const char *before, const char *after, pfw_buf *text)
{
    static const char *const digits[] = {"1000000000000000000000", "9223372036854775807000",
                                         "1234567890123456789012", "9223372036854775808000",
                                         "9999999999999999999999", "1844674407370955161600"};
    for (int size = 1; size <= 22; size++)
        for (size_t i = 0; i < 2 * PFW_COUNT(digits); i++)
            pfw_buf_printf(text, "{\"name\":\"n\",\"v\":%s%.*s%s}\n", before, size, digits[i / 2],
                           after);
}

/* Plain lines of one size, and among them some with an escape in place of two letters. */
static void add_long_strings(size_t size, pfw_buf *text)
{
    static const char *const escapes[] = {"ab", "cd", "\\\"", "ef", "\\\\", "gh", "\\n"};
    for (size_t at = 0; at + 2 <= size; at += 1 + size / 4) {
        for (size_t i = 0; i < 4 + PFW_COUNT(escapes); i++) {
            pfw_buf_string(text, "{\"name\":\"s\",\"v\":\"");
            pfw_buf_repeat(text, 'x', size - 2 - at);
            pfw_buf_string(text, i < 4 ? "yz" : escapes[i - 4]);
            pfw_buf_repeat(text, 'x', at);
            pfw_buf_printf(text, "\",\"n\":%zu}\n", 10 + i);
        }
    }
}

void check_lines_at_the_limits(const pfw_kernel *kernel)
{
    static const char *const around[][2] = {{"", ""},    {"-", ""},  {"\"", "\""}, {"\"-", "\""},
                                            {"", ".25"}, {"0.", ""}, {"-1.", ""},  {"", "e3"}};
    pfw_buf text = {0};
    for (size_t i = 0; i < PFW_COUNT(around); i++) {
        add_long_numbers(around[i][0], around[i][1], &text);
        CHECK(parse_records(kernel, &text, 0) > 0);
    }
    for (size_t size = 2; size < PFW_LONGEST_LINE + 64; size++)
        if (size < 40 || (size + 30) % PFW_BOUNDS_BLOCK < 6)
            add_long_strings(size, &text);
    CHECK(parse_records(kernel, &text, 0) > 0);
    pfw_buf_free(&text);
}

static void add_widths(size_t number, pfw_buf *text)
{
    pfw_buf_string(text, "{\"name\":\"w\"");
    for (char key = 'a'; key < 'f'; key++, number /= 12)
        pfw_buf_printf(text, ",\"%c\":%.*s", key, (int)(number % 12 + 1), "987654321012");
    pfw_buf_string(text, "}\n");
}

/* Fills the table, adds so many lines of a few other layouts, and returns how many were matched. */
static size_t matched_after_filling(const pfw_kernel *kernel, size_t count)
{
    enum { FILLING = 12000, BLOCK = 100000 };
    pfw_buf text = {0};
    for (size_t i = 0; i < FILLING + count; i++)
        add_widths(i < FILLING ? i : FILLING + i % 7, &text);
    size_t matched = parse_records(kernel, &text, BLOCK);
    pfw_buf_free(&text);
    return matched;
}

void check_full_table_of_layouts(const pfw_kernel *kernel)
{
    CHECK(matched_after_filling(kernel, 1000) == 0);
    CHECK(matched_after_filling(kernel, 140000) > 1000);
}
