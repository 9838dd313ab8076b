/* validate.c - pfw_validate: a scan that reports on each file instead of warning. */
#include <inttypes.h>

#include "ops/validate/health.h"
#include "output/writer.h"

typedef struct {
    pfw_trace *trace;
    pfw_writer writer;
    pfw_buf text;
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
    return v->writer.output.format == PFW_FORMAT_JSON;
}

static pfw_status report_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    validator *v = state;
    /* Small values of a wide hash look narrow. */
    if (v->tally.seen & PFW_SEEN_HASH_128)
        v->tally.seen &= ~(unsigned)PFW_SEEN_HASH_64;
    if (v->tally.seen & (PFW_SEEN_HASH_64 | PFW_SEEN_HASH_128))
        v->tally.seen &= ~(unsigned)PFW_SEEN_HASH_16;
    pfw_health health = {v->trace->inputs[end->input].file->path, end->error, end->report, v->tally,
                         v->undefined.count};
    v->events += end->report->events;
    v->damaged += pfw_health_is_damaged(&health);
    v->repaired += pfw_damage_any(&end->report->damage);
    if (as_json(v)) {
        pfw_buf_string(&v->text, end->input ? ",\n" : "{\"files\":[\n");
        pfw_health_json(&health, &v->text);
    } else {
        pfw_health_text(&health, &v->text);
    }
    pfw_write_buf(&v->writer, &v->text);
    v->tally = (pfw_inspection){0};
    pfw_map_free(&v->undefined);
    return pfw_writer_check(&v->writer, err);
}

static pfw_status run_validator(validator *v, const pfw_output *output, pfw_error *err)
{
    static const pfw_format formats[] = {PFW_FORMAT_TABLE, PFW_FORMAT_JSON, 0};
    pfw_consumer consumer = {.needs = PFW_NEED_FACTS | PFW_NEED_TIMES,
                             .ordered = true,
                             .quiet = true,
                             .add = add_batch,
                             .emit = sum_buffer,
                             .end_file = report_file,
                             .state = v};
    PFW_TRY(pfw_writer_init(&v->writer, output, formats, err));
    PFW_TRY(pfw_trace_begin(v->trace, v->writer.output.path, err));
    PFW_TRY(pfw_writer_open(&v->writer, v->trace, err));
    PFW_TRY(pfw_scan(v->trace, &consumer, NULL, err));

    size_t files = v->trace->input_count;
    if (as_json(v))
        pfw_buf_printf(&v->text, "\n],\"events\":%" PRIu64 ",\"damaged_files\":%" PRIu64 "}\n",
                       v->events, v->damaged);
    else
        pfw_buf_printf(&v->text, "%zu file%s, %" PRIu64 " event%s, %" PRIu64 " damaged\n", files,
                       pfw_plural(files), v->events, pfw_plural(v->events), v->damaged);
    pfw_write_buf(&v->writer, &v->text);
    PFW_TRY(pfw_writer_commit(&v->writer, PFW_OK, err));
    if (v->trace->options.strict && v->repaired)
        return pfw_fail(err, PFW_ECORRUPT,
                        "damage in %" PRIu64 " file%s, which strict mode does not allow",
                        v->repaired, pfw_plural(v->repaired));
    return PFW_OK;
}

pfw_status pfw_validate(pfw_trace *trace, const pfw_output *output, uint64_t *damaged_files,
                        pfw_error *err)
{
    validator v = {.trace = trace};
    pfw_status st = run_validator(&v, output, err);
    if (damaged_files)
        *damaged_files = v.damaged;
    pfw_writer_close(&v.writer);
    pfw_buf_free(&v.text);
    pfw_map_free(&v.undefined);
    return st;
}
