/* describe.c - pfw_index_describe and pfw_hash_tables. */
#include <pfw/reader.h>

#include "model/prepare.h"
#include "output/writer.h"
#include "json/writer.h"

static const pfw_format only_json[] = {PFW_FORMAT_JSON, 0};

typedef struct {
    pfw_trace *trace;
    uint64_t checkpoint_bytes;
    pfw_writer writer;
    pfw_buf text, checkpoints;
    /* The checkpoint under way. */
    uint64_t start_byte;
    pfw_chunk_outline sum;
} describer;

static void end_checkpoint(describer *d, bool ends_mid_line)
{
    pfw_buf *out = &d->checkpoints;
    pfw_buf_string(out, out->size ? ",{" : "{");
    pfw_json_put_count(out, "start_byte", d->start_byte);
    pfw_json_put_count(out, "end_byte", d->start_byte += d->sum.extent.bytes);
    pfw_json_put_count(out, "lines", d->sum.extent.newlines + ends_mid_line);
    pfw_json_put_bool(out, "may_match", d->sum.may_match);
    pfw_buf_char(out, '}');
    d->sum = (pfw_chunk_outline){0};
}

static pfw_status add_outlines(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    describer *d = state;
    for (size_t i = 0; d->checkpoint_bytes && i < PFW_LENGTH(&buffer->marks, pfw_chunk_outline);
         i++) {
        const pfw_chunk_outline *chunk = &PFW_ITEMS(&buffer->marks, pfw_chunk_outline)[i];
        if (d->sum.extent.bytes >= d->checkpoint_bytes)
            end_checkpoint(d, false);
        pfw_position_add(&d->sum.extent, chunk->extent);
        d->sum.may_match |= chunk->may_match;
    }
    return pfw_buf_check(&d->checkpoints, err);
}

static pfw_status describe_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    describer *d = state;
    const pfw_file *file = d->trace->inputs[end->input].file;
    const pfw_report *report = end->report;
    pfw_buf *out = &d->text;
    pfw_buf_string(out, end->input ? ",\n{" : "{\"files\":[\n{");
    pfw_json_put_string(out, "path", file->path);
    pfw_json_put_bool(out, "fresh", end->entry_state == PFW_ENTRY_FRESH);
    pfw_json_put_string(out, "store", end->index_home);
    pfw_json_put_count(out, "disk_bytes", file->stamp.size);
    if (end->entry_state == PFW_ENTRY_FRESH) {
        if (d->sum.extent.bytes)
            end_checkpoint(d, report->ends_mid_line);
        pfw_json_put_bool(out, "gzip", report->is_gzip);
        pfw_json_put_count(out, "bytes", report->extent.bytes);
        pfw_json_put_count(out, "lines", report->extent.newlines + report->ends_mid_line);
        pfw_json_put_count(out, "events", report->events);
        pfw_buf_string(out, ",\"checkpoints\":[");
        pfw_buf_text(out, pfw_buf_view(&d->checkpoints));
        pfw_buf_char(out, ']');
    }
    pfw_buf_char(out, '}');
    out->failed |= d->checkpoints.failed;
    d->checkpoints.size = d->start_byte = 0;
    pfw_write_buf(&d->writer, out);
    return pfw_writer_check(&d->writer, err);
}

pfw_status pfw_index_describe(pfw_trace *trace, const pfw_filter *filter, int no_metadata,
                              uint64_t checkpoint_bytes, const pfw_output *output, pfw_error *err)
{
    describer d = {.trace = trace, .checkpoint_bytes = checkpoint_bytes};
    pfw_plan plan = {0};
    pfw_status st = pfw_writer_init(&d.writer, output, only_json, err);
    if (st == PFW_OK)
        st = pfw_prepare(trace, filter, d.writer.output.path, &plan, err);
    if (st == PFW_OK)
        st = pfw_writer_open(&d.writer, trace, err);
    pfw_consumer consumer = {.query = &plan.query,
                             .range = plan.part,
                             .ordered = true,
                             .quiet = true,
                             .metadata = !no_metadata && !plan.no_metadata ? PFW_METADATA_KEPT
                                                                           : PFW_METADATA_IGNORED,
                             .reads = PFW_READS_OUTLINES,
                             .index.need = PFW_INDEX_READ_ONLY,
                             .emit = add_outlines,
                             .end_file = describe_file,
                             .state = &d};
    if (st == PFW_OK)
        st = pfw_scan(trace, &consumer, NULL, err);
    if (st == PFW_OK) {
        pfw_write(&d.writer, pfw_text_of("\n]}\n"));
        st = pfw_writer_commit(&d.writer, st, err);
    }
    pfw_writer_close(&d.writer);
    pfw_buf_free(&d.text);
    pfw_buf_free(&d.checkpoints);
    pfw_plan_free(&plan);
    return st;
}

static void add_name(void *json, const pfw_fact *fact)
{
    pfw_buf *out = json;
    pfw_buf_add(out, ",", out->size && out->data[out->size - 1] != '{');
    pfw_json_string(out, pfw_fact_hash(fact));
    pfw_buf_char(out, ':');
    pfw_json_string(out, fact->value);
}

static pfw_status write_tables(pfw_trace *trace, pfw_context *set, pfw_writer *writer,
                               pfw_error *err)
{
    static const char *const names[PFW_HASH_KINDS] = {"host", "file", "string"};
    PFW_TRY(pfw_trace_begin(trace, writer->output.path, err));
    PFW_TRY(pfw_writer_open(writer, trace, err));
    pfw_consumer consumer = {.needs = PFW_NEED_FACTS,
                             .reads = PFW_READS_CONTEXTS,
                             .end_file = pfw_absorb_file,
                             .state = set};
    pfw_status st = pfw_scan(trace, &consumer, NULL, err);
    if (!pfw_scan_completed(st))
        return st;
    pfw_buf json = {0};
    pfw_buf_char(&json, '{');
    for (int kind = 0; kind < PFW_HASH_KINDS; kind++) {
        pfw_json_key(&json, names[kind]);
        pfw_buf_char(&json, '{');
        pfw_context_each(set, (pfw_fact_kind)kind, add_name, &json);
        pfw_buf_char(&json, '}');
    }
    pfw_buf_string(&json, "}\n");
    pfw_write_buf(writer, &json);
    pfw_buf_free(&json);
    return pfw_writer_commit(writer, st, err);
}

pfw_status pfw_hash_tables(pfw_trace *trace, const pfw_output *output, pfw_error *err)
{
    pfw_writer writer = {0};
    PFW_TRY(pfw_writer_init(&writer, output, only_json, err));
    pfw_context *set = pfw_context_new(PFW_NEED_FACTS, false);
    pfw_status st = set ? write_tables(trace, set, &writer, err) : pfw_fail_memory(err);
    pfw_context_free(set);
    pfw_writer_close(&writer);
    return st;
}
