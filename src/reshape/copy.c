/* copy.c - the scan behind split, merge and organize. */
#include "reshape/copy.h"

#include "output/writer.h"

static pfw_status add_batch(void *state, const pfw_batch *batch, pfw_error *err)
{
    const pfw_copy *copy = state;
    const pfw_cargo *before = pfw_cargo_of(batch->parcel);
    size_t first_line = before ? PFW_LENGTH(&before->lines, pfw_line) : 0;
    pfw_cargo *cargo = pfw_add_lines(&copy->style, batch);
    if (!cargo)
        return pfw_fail_memory(err);
    return copy->extend ? copy->extend(copy->state, batch, cargo, first_line, err) : PFW_OK;
}

static pfw_status write_parcel(void *state, pfw_parcel *parcel, pfw_error *err)
{
    pfw_copy *copy = state;
    pfw_cargo *cargo = pfw_cargo_of(parcel);
    pfw_add_digest(&copy->digest, cargo);
    if (!cargo)
        return PFW_OK;
    copy->set->input = cargo->input;
    return copy->write(copy->state, cargo, parcel->text.data, err);
}

static pfw_status end_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    const pfw_copy *copy = state;
    copy->set->stage->summary.files_read += !end->error;
    copy->set->stage->summary.files_failed += end->error != NULL;
    return copy->end_file ? copy->end_file(copy->state, end, err) : PFW_OK;
}

pfw_status pfw_begin_copy(pfw_trace *trace, pfw_outlet_set *set, const char *directory,
                          const char *command, uint64_t options, pfw_error *err)
{
    pfw_sources sources = pfw_sources_of(trace);
    PFW_TRY(pfw_stage_open(set->stage, directory, err));
    pfw_stage_restrict(set->stage, sources);
    set->losses = &trace->losses;
    pfw_copy_kind kind = {.command = command, .options = options, .is_lossless = true};
    return pfw_ancestry_read(&set->ancestry, &sources, kind, err);
}

pfw_status pfw_run_copy(pfw_trace *trace, pfw_copy *copy, pfw_error *err)
{
    copy->style.trace = trace;
    copy->style.with_digest = copy->set->stage->how.verify;
    pfw_consumer consumer = {.needs = PFW_LINE_NEEDS | copy->needs,
                             .slow_to_emit = true,
                             .ordered = true,
                             .wants_metadata = true,
                             .add = add_batch,
                             .emit = write_parcel,
                             .end_file = end_file,
                             .clear = pfw_clear_cargo,
                             .state = copy};
    pfw_status st = pfw_scan(trace, &consumer, NULL, err);
    copy->set->stage->summary.events = copy->digest.events;
    return st;
}

pfw_status pfw_verify_copy(const pfw_copy *copy, pfw_error *err)
{
    pfw_stage *stage = copy->set->stage;
    if (!stage->how.verify)
        return PFW_OK;
    PFW_TRY(pfw_packer_drain(stage->packer, err));
    pfw_buf paths = {0};
    for (size_t i = 0; i < stage->files.count; i++)
        pfw_buf_add(&paths, (const void *)&pfw_stage_file(stage, i)->draft, sizeof(const char *));
    pfw_status st = paths.failed
                        ? pfw_fail_memory(err)
                        : pfw_verify_events(&copy->style, &paths, copy->digest, "the output", err);
    pfw_buf_free(&paths);
    stage->summary.verified = st == PFW_OK;
    return st;
}

pfw_status pfw_verify_earlier(pfw_trace *trace, pfw_copy *copy, const pfw_buf *paths,
                              const char *shown, pfw_error *err)
{
    copy->style.trace = trace;
    pfw_status st = pfw_digest_events(trace, copy->style, &copy->digest, err);
    if (!pfw_scan_completed(st))
        return st;
    copy->set->stage->summary.files_read = trace->input_count;
    copy->set->stage->summary.events = copy->digest.events;
    PFW_TRY(pfw_verify_events(&copy->style, paths, copy->digest, shown, err));
    copy->set->stage->summary.verified = !trace->losses.counts[PFW_DAMAGE_CHECKSUM];
    return st;
}
