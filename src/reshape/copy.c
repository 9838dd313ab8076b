/* copy.c - the scan behind split, merge and organize. */
#include "reshape/copy.h"

#include "output/writer.h"

static pfw_status add_batch(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    const pfw_copy *copy = state;
    const pfw_line_batch *before = pfw_line_batch_of(selected->buffer);
    size_t first_line = before ? PFW_LENGTH(&before->lines, pfw_line) : 0;
    pfw_line_batch *line_batch = pfw_add_lines(&copy->style, selected);
    if (!line_batch)
        return pfw_fail_memory(err);
    return copy->extend ? copy->extend(copy->state, selected, line_batch, first_line, err) : PFW_OK;
}

static pfw_status write_buffer(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    pfw_copy *copy = state;
    pfw_line_batch *line_batch = pfw_line_batch_of(buffer);
    pfw_add_digest(&copy->digest, line_batch);
    if (!line_batch)
        return PFW_OK;
    copy->set->input = line_batch->input;
    return copy->write(copy->state, line_batch, buffer->text.data, err);
}

static pfw_status end_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    const pfw_copy *copy = state;
    copy->set->outputs->summary.files_read += !end->error;
    copy->set->outputs->summary.files_failed += end->error != NULL;
    return copy->end_file ? copy->end_file(copy->state, end, err) : PFW_OK;
}

pfw_status pfw_begin_copy(pfw_trace *trace, pfw_writer_set *set, const char *directory,
                          const char *command, uint64_t options, pfw_error *err)
{
    pfw_sources sources = pfw_sources_of(trace);
    PFW_TRY(pfw_output_set_open(set->outputs, directory, err));
    pfw_output_set_restrict(set->outputs, sources);
    set->losses = &trace->losses;
    pfw_copy_kind kind = {.command = command, .options = options, .is_lossless = true};
    return pfw_ancestry_read(&set->ancestry, &sources, kind, err);
}

pfw_status pfw_run_copy(pfw_trace *trace, pfw_copy *copy, pfw_error *err)
{
    copy->style.trace = trace;
    copy->style.with_digest = copy->set->outputs->how.verify;
    pfw_consumer consumer = {.needs = PFW_LINE_NEEDS | copy->needs,
                             .tuning.slow_emit = true,
                             .ordered = true,
                             .metadata = PFW_METADATA_KEPT,
                             .add = add_batch,
                             .emit = write_buffer,
                             .end_file = end_file,
                             .clear = pfw_clear_line_batch,
                             .state = copy};
    pfw_status st = pfw_scan(trace, &consumer, NULL, err);
    copy->set->outputs->summary.events = copy->digest.events;
    return st;
}

pfw_status pfw_verify_copy(const pfw_copy *copy, pfw_error *err)
{
    pfw_output_set *outputs = copy->set->outputs;
    if (!outputs->how.verify)
        return PFW_OK;
    PFW_TRY(pfw_packer_drain(outputs->packer, err));
    pfw_buf paths = {0};
    for (size_t i = 0; i < outputs->files.count; i++)
        pfw_buf_add(&paths, (const void *)&pfw_output_set_file(outputs, i)->draft,
                    sizeof(const char *));
    pfw_status st = paths.failed
                        ? pfw_fail_memory(err)
                        : pfw_verify_events(&copy->style, &paths, copy->digest, "the output", err);
    pfw_buf_free(&paths);
    outputs->summary.verified = st == PFW_OK;
    return st;
}

pfw_status pfw_verify_previous(pfw_trace *trace, pfw_copy *copy, const pfw_buf *paths,
                               const char *shown, pfw_error *err)
{
    copy->style.trace = trace;
    pfw_status st = pfw_digest_events(trace, copy->style, &copy->digest, err);
    if (!pfw_scan_completed(st))
        return st;
    copy->set->outputs->summary.files_read = trace->input_count;
    copy->set->outputs->summary.events = copy->digest.events;
    PFW_TRY(pfw_verify_events(&copy->style, paths, copy->digest, shown, err));
    copy->set->outputs->summary.verified = !trace->losses.counts[PFW_DAMAGE_CHECKSUM];
    return st;
}
