#include "checks.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "chunk/field.h"

_Noreturn void check_failed(const char *condition, const char *file, int line)
{
    (void)fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    abort();
}

static void check_values(pfw_chunk *chunk, uint32_t row, pfw_text json)
{
    const pfw_shape *shape = pfw_row_shape(chunk, row);
    pfw_buf members = {0};
    pfw_object object;
    CHECK(pfw_json_read(json, &members, &object) == PFW_JSON_OK && object.size == json.size);
    CHECK(!memchr(json.data, '\n', json.size));
    for (uint32_t i = 0; i < shape->record.count; i++) {
        CHECK(object.count == shape->record.count);
        const pfw_member *member = &object.members[i];
        pfw_binding binding = pfw_bind_member(chunk, shape, &shape->record.members[i]);
        pfw_value value = pfw_binding_get(&binding, chunk, row);
        char room[PFW_NUMBER_TEXT];
        pfw_text expected = pfw_member_value(&object, member);
        if (member->value_escaped) {
            pfw_value decoded = pfw_chunk_unescape(chunk, expected);
            expected = (pfw_text){decoded.text, decoded.size};
        }
        CHECK(pfw_text_equal(pfw_value_text(value, room), expected));
        CHECK(pfw_value_is_string(value) == (member->type == PFW_JSON_STRING));
        CHECK(pfw_value_is_number(value) == (member->type == PFW_JSON_NUMBER));
    }
    pfw_buf_free(&members);
}

static void read_chunk(pfw_chunk *chunk, pfw_buf *rendered, parse_result *result)
{
    size_t start = rendered->size;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        const pfw_shape *shape = pfw_row_shape(chunk, row);
        pfw_buf *findings = &result->findings;
        if (shape->kind != PFW_ROW_FRAMING && !pfw_shape_is_wrapper(shape))
            pfw_buf_printf(findings, "%d at %zu ", shape->kind, rendered->size + shape->start);
        pfw_render_row(chunk, row, rendered);
        result->rows_with_slots += shape->slot_count > 0;
        result->rows_with_layouts += shape->slot_count && chunk->places[row];
        if (pfw_shape_is_record(shape)) {
            size_t before = findings->size;
            pfw_render_record(chunk, row, findings);
            check_values(chunk, row, (pfw_text){findings->data + before, findings->size - before});
        }
        if (shape->kind != PFW_ROW_FRAMING && !pfw_shape_is_wrapper(shape))
            pfw_buf_char(findings, '\n');
    }
    pfw_position extent = pfw_chunk_extent(chunk);
    pfw_text text = {rendered->data + start, rendered->size - start};
    CHECK(extent.bytes == text.size && extent.newlines == pfw_count_newlines(text));
    CHECK(chunk->failure.code == PFW_OK);
}

parse_result check_parse(pfw_text text, parse_plan plan)
{
    static pfw_parser *parsers[2]; /* their memory is slow to set up under a sanitizer */
    pfw_parser **parser = &parsers[plan.kernel == pfw_portable_kernel()];
    if (!*parser)
        *parser = pfw_parser_new(plan.kernel);
    CHECK(*parser);
    pfw_parser_forget(*parser);

    parse_result result = {0};
    pfw_buf rendered = {0};
    pfw_parse_state state = {.lines = plan.lines};
    for (size_t done = 0, reached = 0; done < text.size;) {
        size_t step = reached ? plan.block : plan.first_block;
        reached = step ? PFW_MIN(reached + step, text.size) : text.size;
        const char *from = text.data + done, *to = text.data + reached, *seam = NULL;
        bool last = reached == text.size;
        if (plan.lines && !last && state.place == PFW_AT_TOP && (seam = pfw_last_seam(from, to)))
            to = seam;

        /* No more padding than promised, so that a sanitizer sees any stray read. */
        size_t size = (size_t)(to - from);
        char *block = calloc(1, size + (size_t)2 * PFW_TEXT_PADDING);
        CHECK(block);
        memcpy(block + PFW_TEXT_PADDING, from, size);
        pfw_parsed parsed;
        CHECK(pfw_parse(*parser, &state, (pfw_text){block + PFW_TEXT_PADDING, size}, last || seam,
                        &parsed, NULL) == PFW_OK);
        CHECK(parsed.used == size || (!last && !seam));
        for (size_t i = 0; i < parsed.chunk_count; i++) {
            read_chunk(&parsed.chunks[i], &rendered, &result);
            if (plan.visit)
                plan.visit(&parsed.chunks[i]);
        }
        done += parsed.used;
        free(block);
    }
    CHECK(!result.findings.failed && pfw_text_equal(pfw_buf_view(&rendered), text));
    pfw_buf_free(&rendered);
    return result;
}

void check_same(pfw_text text, parse_plan a, parse_plan b)
{
    parse_result x = check_parse(text, a), y = check_parse(text, b);
    bool same = pfw_text_equal(pfw_buf_view(&x.findings), pfw_buf_view(&y.findings));
    if (!same)
        (void)fprintf(stderr,
                      "--- text (lines %d, blocks %zu, %zu)\n%.*s\n--- one\n%s--- other\n%s",
                      b.lines, b.first_block, b.block, (int)text.size, text.data,
                      pfw_buf_terminate(&x.findings), pfw_buf_terminate(&y.findings));
    CHECK(same);
    pfw_buf_free(&x.findings);
    pfw_buf_free(&y.findings);
}

uint64_t next_random(uint64_t *state)
{
    return pfw_mix(*state += 0x9e3779b97f4a7c15U);
}

static void add_digits(uint64_t *state, size_t count, pfw_buf *out)
{
    for (size_t i = 0; i < count; i++)
        pfw_buf_char(out, (char)('0' + (i ? next_random(state) % 10 : 1 + next_random(state) % 9)));
}

static void add_value(uint64_t *state, unsigned usual, pfw_buf *out)
{
    static const char *const odd[] = {"0",
                                      "-0",
                                      "-1",
                                      "007",
                                      "1e9",
                                      "1.50",
                                      "-0.000",
                                      "1.",
                                      "9223372036854775807",
                                      "9223372036854775808",
                                      "-9223372036854775808",
                                      "18446744073709551616",
                                      "9223372036854775.807",
                                      "9223372036854775.808",
                                      "\"\"",
                                      "\"0\"",
                                      "\"-0\"",
                                      "\"01\"",
                                      "\"a\\\"b\"",
                                      "\"\\u00e9\\ud83d\\ude00\"",
                                      "\"\xc3\xa9\"",
                                      "\"\xff\"",
                                      "\"\t\"",
                                      "\"\\x\"",
                                      "null",
                                      "true",
                                      "[]",
                                      "[1,\n2]",
                                      "[1,]",
                                      "{}",
                                      "{\"a\":1}",
                                      "nan",
                                      ""};
    if (next_random(state) % 40 == 0) {
        pfw_buf_string(out, odd[next_random(state) % PFW_COUNT(odd)]);
        return;
    }
    static const char *const before[] = {"", "", "\"", "\"/d/", "[", "-"};
    static const char *const after[] = {"", ".125", "\"", "\"", ", 2]", ""};
    pfw_buf_string(out, before[usual]);
    add_digits(state, 1 + next_random(state) % (usual == 3 ? 70 : usual == 1 ? 15 : 18), out);
    pfw_buf_string(out, after[usual]);
}

void add_random_records(uint64_t *state, size_t count, pfw_buf *out)
{
    static const char *const names[] = {"read", "write", "a_name_that_is_longer_than_one_vector"};
    for (size_t i = 0; i < count; i++) {
        pfw_buf_printf(out, "{\"id\":%zu,\"name\":\"%s\",\"ph\":\"X\",\"args\":{", i,
                       names[next_random(state) % PFW_COUNT(names)]);
        for (unsigned key = 0; key < 6; key++) {
            pfw_buf_printf(out, "%s\"k%u\":", key ? "," : "", key);
            add_value(state, key, out);
        }
        pfw_buf_string(out, "}}\n");
    }
}
