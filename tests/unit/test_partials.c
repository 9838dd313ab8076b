#include <pfw/internal/parts.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "index/store/folder.h"
#include "unit.h"

enum { MOST_PARTS = 7 };

static char folder[] = "/tmp/pfw-partials-XXXXXX";
static pfw_trace *trace;
static pfw_buf said;

static int keep(void *buf, const char *data, size_t size)
{
    pfw_buf_add(buf, data, size);
    return 0;
}

static void hear(void *user, pfw_severity severity, const char *message)
{
    pfw_buf_printf(user, "%d %s\n", severity, message);
}

static pfw_output into(pfw_buf *buf, pfw_format format)
{
    return (pfw_output){
        .struct_size = sizeof(pfw_output), .format = format, .write = keep, .user = buf};
}

static void write_file(const char *name, const char *text)
{
    char path[PATH_MAX];
    assert_true(pfw_join_path(path, folder, name));
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

/* A generated job, a name that is defined in another file, damage, and a file that is no trace. */
static int set_up(void **unused)
{
    (void)unused;
    pfw_generate_options job = {.struct_size = sizeof job, .ranks = 3, .records = 2000};
    assert_non_null(mkdtemp(folder));
    assert_int_equal(pfw_generate(folder, &job, NULL), PFW_OK);
    write_file("a.pfw", "{\"name\":\"read\",\"cat\":\"POSIX\",\"ph\":\"X\",\"pid\":1,\"ts\":5,"
                        "\"dur\":2,\"args\":{\"fhash\":\"f\",\"ret\":-1.5}}\n{\"name\":\n");
    write_file("y.pfw", "\x89PNG\r\n\x1a\n");
    write_file("z.pfw", "{\"name\":\"FH\",\"ph\":\"M\",\"pid\":1,"
                        "\"args\":{\"name\":\"/elsewhere\",\"value\":\"f\"}}\n");
    pfw_options options = {.struct_size = sizeof options,
                           .index_mode = PFW_INDEX_OFF,
                           .on_message = hear,
                           .user = &said};
    return pfw_trace_open((const char *[]){folder}, 1, &options, &trace, NULL);
}

static int tear_down(void **unused)
{
    (void)unused;
    pfw_trace_close(trace);
    pfw_buf_free(&said);
    return pfw_remove_tree(folder);
}

static pfw_partial make_part(const pfw_aggregate_options *options, pfw_format format, uint32_t part,
                             uint32_t parts)
{
    pfw_buf bytes = {0};
    pfw_output output = into(&bytes, format);
    assert_int_equal(pfw_aggregate_part(trace, NULL, options, part, parts, &output, NULL), PFW_OK);
    return (pfw_partial){bytes.data, bytes.size};
}

/* The result, and then the messages. */
static pfw_buf run(const pfw_aggregate_options *options, pfw_format format)
{
    pfw_buf text = {0};
    pfw_output output = into(&text, format);
    assert_int_equal(pfw_aggregate(trace, NULL, options, &output, NULL, NULL), PFW_EPARTIAL);
    pfw_buf_text(&text, pfw_buf_view(&said));
    said.size = 0;
    return text;
}

static void check(pfw_aggregate_options options, pfw_format format)
{
    pfw_buf whole = run(&options, format);
    assert_non_null(strstr(pfw_buf_terminate(&whole), "/elsewhere"));
    for (uint32_t parts = 1; parts <= MOST_PARTS; parts += 2) {
        pfw_partial partials[MOST_PARTS + 1];
        for (uint32_t i = 0; i < parts; i++)
            partials[i] = make_part(&options, format, parts - 1 - i, parts);
        pfw_buf merged = {0};
        pfw_output output = into(&merged, PFW_FORMAT_DEFAULT);
        uint32_t left = parts / 2;
        assert_int_equal(pfw_aggregate_merge(partials + left, parts - left, &output, NULL), PFW_OK);
        for (uint32_t i = left; i < parts; i++)
            free((void *)partials[i].data);
        partials[left] = (pfw_partial){merged.data, merged.size};

        pfw_aggregate_options finish = options;
        finish.partials = partials;
        finish.partial_count = left + 1;
        pfw_buf joined = run(&finish, format);
        assert_string_equal(pfw_buf_terminate(&joined), whole.data);
        pfw_buf_free(&joined);
        for (uint32_t i = 0; i <= left; i++)
            free((void *)partials[i].data);
    }
    pfw_buf_free(&whole);
}

TEST(parts_give_the_result_and_the_warnings_of_the_whole)
{
    pfw_aggregate_options options = {
        .struct_size = sizeof options, .all_args = 1, .percentiles = "0.5,0.99"};
    check(options, PFW_FORMAT_TRACE);
    options.by = "fname,rank,name";
    check(options, PFW_FORMAT_CSV);
}

static void check_refused(const char *by, const pfw_partial *partials, size_t count,
                          const char *reason)
{
    pfw_aggregate_options options = {
        .struct_size = sizeof options, .by = by, .partials = partials, .partial_count = count};
    pfw_table *table;
    pfw_error err;
    assert_int_equal(pfw_aggregate_table(trace, NULL, &options, &table, &err), PFW_EINVAL);
    assert_non_null(strstr(err.message, reason));
}

TEST(wrong_partials_are_refused)
{
    pfw_aggregate_options options = {.struct_size = sizeof options, .by = "name"};
    pfw_partial a = make_part(&options, PFW_FORMAT_CSV, 0, 2);
    pfw_partial b = make_part(&options, PFW_FORMAT_CSV, 1, 2);
    check_refused("name", &a, 1, "only 1 of 2");
    check_refused("name", (pfw_partial[]){a, b, a}, 3, "twice");
    check_refused("cat", (pfw_partial[]){a, b}, 2, "other files, options");
    check_refused("name", (pfw_partial[]){a, {b.data, b.size - 1}}, 2, "damaged");
    free((void *)a.data);
    free((void *)b.data);
}

static pfw_partial view_of(const pfw_buf *bytes)
{
    return (pfw_partial){bytes->data, bytes->size};
}

TEST(a_inference_asks_for_names_and_then_takes_them)
{
    pfw_trace *own;
    pfw_options options = {.struct_size = sizeof options, .index_mode = PFW_INDEX_OFF};
    assert_int_equal(pfw_trace_open((const char *[]){folder}, 1, &options, &own, NULL), PFW_OK);
    pfw_read_options read = {.struct_size = sizeof read, .columns = "fname,ret"};
    pfw_buf parts[2] = {0}, names = {0}, schema = {0};
    pfw_output outputs[] = {into(&parts[0], 0), into(&parts[1], 0), into(&names, 0),
                            into(&schema, 0)};
    assert_int_equal(pfw_trace_use_names(own, (pfw_partial){0}, NULL), PFW_OK);
    assert_int_equal(pfw_inference_part(own, NULL, &read, 0, 2, outputs, NULL), PFW_ENAMES);

    for (uint32_t i = 0; i < 2; i++)
        assert_int_equal(pfw_names_part(own, 1, i, 2, &outputs[i], NULL), PFW_OK);
    pfw_partial both[] = {view_of(&parts[0]), view_of(&parts[1])};
    assert_int_equal(pfw_names_merge(both, 2, &outputs[2], NULL), PFW_OK);
    assert_int_equal(pfw_trace_use_names(own, (pfw_partial){names.data, 9}, NULL), PFW_OK);
    assert_int_equal(pfw_inference_part(own, NULL, &read, 0, 2, outputs, NULL), PFW_EINVAL);
    assert_int_equal(pfw_trace_use_names(own, view_of(&names), NULL), PFW_OK);
    for (uint32_t i = 0; i < 2; i++) {
        parts[i].size = 0;
        assert_int_equal(pfw_inference_part(own, NULL, &read, i, 2, &outputs[i], NULL), PFW_OK);
        both[i] = view_of(&parts[i]);
    }
    assert_int_equal(pfw_inference_finish(own, NULL, &read, both, 2, &outputs[3], NULL),
                     PFW_EPARTIAL);

    pfw_piece *like;
    struct ArrowSchema columns;
    assert_int_equal(pfw_inference_batch((pfw_partial){schema.data, 3}, NULL, 0, &like, NULL),
                     PFW_EINVAL);
    assert_int_equal(pfw_inference_batch(view_of(&schema), (uint32_t[]){2}, 1, &like, NULL),
                     PFW_EINVAL);
    assert_int_equal(pfw_inference_batch(view_of(&schema), (uint32_t[]){1}, 1, &like, NULL),
                     PFW_OK);
    assert_int_equal(pfw_piece_export(like, &columns, NULL, NULL), PFW_OK);
    assert_int_equal(columns.n_children, 1);
    assert_string_equal(columns.children[0]->name, "ret");
    assert_string_equal(columns.children[0]->format, "g");
    columns.release(&columns);
    pfw_piece_free(like);
    for (size_t i = 0; i < PFW_COUNT(outputs); i++)
        pfw_buf_free(outputs[i].user);
    pfw_trace_close(own);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_give_the_result_and_the_warnings_of_the_whole),
        cmocka_unit_test(wrong_partials_are_refused),
        cmocka_unit_test(a_inference_asks_for_names_and_then_takes_them),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
