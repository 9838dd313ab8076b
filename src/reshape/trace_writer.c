#include "reshape/trace_writer.h"

#include "output/chrome.h"

enum { MEMBER_BYTES = 1 << 20 };

static const char *before_record(const pfw_trace_writer *writer)
{
    return writer->as_chrome ? ",\n" : "";
}

static const char *after_record(const pfw_trace_writer *writer)
{
    return writer->as_chrome ? "" : "\n";
}

static void add_record(void *state, pfw_text record)
{
    pfw_trace_writer *writer = state;
    if (writer->as_chrome)
        pfw_buf_string(&writer->pending, before_record(writer));
    pfw_buf_text(&writer->pending, record);
    pfw_buf_add(&writer->pending, "\n", !writer->as_chrome);
    writer->lines++;
}

static void add_chrome_record(void *state, pfw_text record)
{
    pfw_chrome_write(&((pfw_trace_writer *)state)->processes, record);
}

static pfw_status submit(pfw_trace_writer *writer, bool is_last, pfw_error *err)
{
    pfw_destination to = pfw_destination_of(writer->file, writer->gzip, is_last);
    XXH3_64bits_update(writer->hasher, writer->pending.data, writer->pending.size);
    writer->bytes += writer->pending.size;
    writer->pending.failed |= writer->stated.failed || writer->processes.failed;
    return pfw_packer_submit(writer->set->outputs->packer, &to, &writer->pending, err);
}

pfw_status pfw_trace_writer_open(pfw_trace_writer *writer, const char *name, pfw_error *err)
{
    pfw_writer_set *set = writer->set;
    if (!writer->hasher && !(writer->hasher = XXH3_createState()))
        return pfw_fail_memory(err);
    XXH3_64bits_reset(writer->hasher);
    writer->stated.stamps = &set->outputs->stamps;
    pfw_stated_reset(&writer->stated);
    pfw_chrome_processes_free(&writer->processes);
    writer->processes =
        (pfw_chrome_processes){.write = add_record, .state = writer, .additions = PFW_ADD_ORIGINS};
    writer->part = ++set->parts;
    writer->events = writer->bytes = writer->inputs.size = 0;
    if (writer->as_chrome)
        pfw_begin_chrome(writer->base_ns, &writer->pending);
    pfw_buf_string(&writer->pending, writer->as_chrome ? "\n" : "[\n");
    pfw_put_copy_mark(&set->ancestry, writer->part, &writer->pending);
    pfw_buf_string(&writer->pending, after_record(writer));
    writer->lines = 2;
    return pfw_output_set_add(set->outputs, name, &writer->file, err);
}

pfw_status pfw_trace_writer_write(pfw_trace_writer *writer, const pfw_line *line, const char *text,
                                  pfw_error *err)
{
    uint64_t input = writer->set->input;
    size_t known = PFW_LENGTH(&writer->inputs, uint64_t);
    if (!known || PFW_ITEMS(&writer->inputs, uint64_t)[known - 1] != input)
        pfw_buf_add(&writer->inputs, &input, sizeof input);
    pfw_write_line(&writer->stated, line, text, writer->as_chrome ? add_chrome_record : add_record,
                   writer);
    writer->events += line->is_event;
    return writer->pending.size >= MEMBER_BYTES || writer->pending.failed
               ? submit(writer, false, err)
               : PFW_OK;
}

pfw_status pfw_trace_writer_close(pfw_trace_writer *writer, bool is_last, pfw_error *err)
{
    pfw_writer_set *set = writer->set;
    if (!writer->file)
        return PFW_OK;
    pfw_chrome_write_names(&writer->processes);
    /* The last records get a gzip member of their own, so that a reader can start there. */
    if (writer->pending.size)
        PFW_TRY(submit(writer, false, err));
    pfw_part part = {.number = writer->part,
                     .total = is_last ? set->parts : 0,
                     .offset = writer->bytes,
                     .files = set->mixes_inputs ? NULL : &writer->inputs,
                     .before = before_record(writer),
                     .after = after_record(writer)};
    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++)
        part.losses.counts[kind] = set->losses->counts[kind] - writer->told.counts[kind];
    writer->told = *set->losses;
    writer->lines += pfw_put_copy_end(&set->ancestry, &part, &writer->pending);
    pfw_buf_string(&writer->pending, writer->as_chrome ? "\n]}\n" : "]\n");
    pfw_status st = submit(writer, true, err);
    writer->digest = XXH3_64bits_digest(writer->hasher);
    writer->file = NULL;
    return st;
}

void pfw_trace_writer_free(pfw_trace_writer *writer)
{
    XXH3_freeState(writer->hasher);
    pfw_buf_free(&writer->pending);
    pfw_buf_free(&writer->inputs);
    pfw_chrome_processes_free(&writer->processes);
    pfw_stated_free(&writer->stated);
}
