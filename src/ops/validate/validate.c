/* validate.c - pfw_validate: a scan that reports on each file instead of warning. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "exec/steps.h"
#include "ops/validate/health.h"

static const char *const table_choices[] = {"files", NULL};

const pfw_option pfw_options_of_validate[] = {
    PFW_TABLE_OPTION(pfw_validate_options, table_choices),
    PFW_SORT_OPTION(pfw_validate_options, table.sort),
    PFW_ROW_OPTIONS(pfw_validate_options, 'n'),
    {0},
};

typedef struct {
    pfw_op_call call;
    pfw_buf text;
    pfw_table_builder files; /* the rows, if a table is asked for */
    uint64_t events, damaged, repaired;
    /* Of the file whose output buffers are arriving. */
    pfw_inspection tally;
    pfw_map undefined;
} validator;

/* An output buffer's marks are a tally for each chunk; its text is hash keys, each after its size.
 */
static pfw_status add_batch(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    (void)state;
    (void)err;
    pfw_inspection tally = {0};
    pfw_map undefined = {0};
    pfw_inspect(selected, &tally, &undefined);
    pfw_buf_add(&selected->buffer->marks, &tally, sizeof tally);
    for (size_t i = 0; i < undefined.count; i++) {
        pfw_text key = undefined.entries[i]->key;
        pfw_buf_add(&selected->buffer->text, &key.size, sizeof key.size);
        pfw_buf_text(&selected->buffer->text, key);
    }
    pfw_map_free(&undefined);
    return PFW_OK;
}

static pfw_status sum_buffer(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    validator *v = state;
    for (size_t i = 0; i < PFW_LENGTH(&buffer->marks, pfw_inspection); i++) {
        const pfw_inspection *part = &PFW_ITEMS(&buffer->marks, pfw_inspection)[i];
        if (!v->tally.implausible_times)
            v->tally.first_implausible_line = part->first_implausible_line;
        v->tally.seen |= part->seen;
        v->tally.starts += part->starts;
        v->tally.ends += part->ends;
        v->tally.implausible_times += part->implausible_times;
        v->tally.inexact_aggregates += part->inexact_aggregates;
    }
    for (size_t at = 0, size; at < buffer->text.size; at += sizeof size + size) {
        memcpy(&size, buffer->text.data + at, sizeof size);
        if (!pfw_map_put(&v->undefined, (pfw_text){buffer->text.data + at + sizeof size, size}, 0))
            return pfw_fail_memory(err);
    }
    return PFW_OK;
}

static bool as_json(const validator *v)
{
    return v->call.writer.output.format == PFW_FORMAT_JSON;
}

/* A Python program's initialize_log() moves on from NAME-preload or NAME-fork to NAME-app. */
static bool is_continued(const char *path)
{
    const char *kind = strrchr(path, '-'), *ending = kind ? strchr(kind, '.') : NULL;
    char next[PATH_MAX];
    return ending && pfw_text_among(pfw_text_between(kind, ending), "-preload -fork") &&
           snprintf(next, sizeof next, "%.*s-app%s", (int)(kind - path), path, ending) < PATH_MAX &&
           access(next, F_OK) == 0;
}

static pfw_status report_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    validator *v = state;
    /* Small values of a wide hash look narrow. */
    if (v->tally.seen & PFW_SEEN_HASH_128)
        v->tally.seen &= ~(unsigned)PFW_SEEN_HASH_64;
    if (v->tally.seen & (PFW_SEEN_HASH_64 | PFW_SEEN_HASH_128))
        v->tally.seen &= ~(unsigned)PFW_SEEN_HASH_16;
    const pfw_file *file = v->call.trace->inputs[end->input].file;
    pfw_health health = {file->path,
                         end->error,
                         end->report,
                         v->tally,
                         v->undefined.count,
                         pfw_file_is_recent(file),
                         is_continued(file->path)};
    v->events += end->report->events;
    v->damaged += pfw_health_is_damaged(&health);
    v->repaired += pfw_damage_any(&end->report->damage);
    if (v->call.writes_table) {
        pfw_health_row(&health, &v->files);
    } else if (as_json(v)) {
        pfw_buf_string(&v->text, end->input ? ",\n" : "{\"files\":[\n");
        pfw_health_json(&health, &v->text);
    } else {
        pfw_health_text(&health, &v->text);
    }
    pfw_write_buf(&v->call.writer, &v->text);
    v->tally = (pfw_inspection){0};
    pfw_map_free(&v->undefined);
    return pfw_writer_check(&v->call.writer, err);
}

static void build_files(void *state, pfw_table_builder *table)
{
    validator *v = state;
    *table = v->files;
    v->files = (pfw_table_builder){0};
    pfw_health_columns(table);
}

static pfw_status begin(void *state, pfw_op_call *call, pfw_error *err)
{
    (void)state;
    return pfw_refuse_team(call->trace, err);
}

static pfw_status scan(void *state, pfw_op_call *call, pfw_error *err)
{
    pfw_consumer consumer = {.needs = PFW_NEED_FACTS | PFW_NEED_TIMES,
                             .ordered = true,
                             .quiet = true,
                             .add = add_batch,
                             .emit = sum_buffer,
                             .end_file = report_file,
                             .state = state};
    return pfw_scan(call->trace, &consumer, NULL, err);
}

/* Each file's part of the report was written as it ended. */
static void end_report(void *state, pfw_writer *writer)
{
    validator *v = state;
    size_t files = v->call.trace->input_count;
    if (as_json(v))
        pfw_buf_printf(&v->text, "\n],\"events\":%" PRIu64 ",\"damaged_files\":%" PRIu64 "}\n",
                       v->events, v->damaged);
    else
        pfw_buf_printf(&v->text, "%zu file%s, %" PRIu64 " event%s, %" PRIu64 " damaged\n", files,
                       pfw_plural(files), v->events, pfw_plural(v->events), v->damaged);
    pfw_write_buf(writer, &v->text);
}

pfw_status pfw_validate_files(pfw_trace *trace, const pfw_validate_options *options,
                              const pfw_output *output, uint64_t *damaged_files, pfw_error *err)
{
    static const pfw_table_kind tables[] = {{"files", build_files}, {0}};
    validator v = {.call = {.trace = trace, .table = options->table}};
    pfw_status st =
        pfw_run_steps(&(pfw_steps){tables, begin, scan, end_report}, &v, &v.call, output, err);
    if (damaged_files)
        *damaged_files = v.damaged;
    pfw_table_builder_free(&v.files);
    pfw_buf_free(&v.text);
    pfw_map_free(&v.undefined);
    if (st == PFW_OK && trace->options.strict && v.repaired)
        return pfw_fail(err, PFW_ECORRUPT,
                        "damage in %" PRIu64 " file%s, which strict mode does not allow",
                        v.repaired, pfw_plural(v.repaired));
    return st;
}

pfw_status pfw_validate(pfw_trace *trace, const pfw_output *output, uint64_t *damaged_files,
                        pfw_error *err)
{
    return pfw_validate_files(trace, &(pfw_validate_options){0}, output, damaged_files, err);
}
