/* select.c - runs the query and the consumer on one chunk, wherever it came from. */
#include "query/select.h"
#include "event/names.h"
#include "scan/engine.h"

typedef struct {
    pfw_engine *engine;
    pfw_file_scan *scan;
    pfw_worker *worker;
} asker;

static pfw_status ask_for_file(void *owner, pfw_context **out, pfw_error *err)
{
    const asker *who = owner;
    return pfw_whole_file(who->scan, who->worker, out, err);
}

static pfw_status ask_for_set(void *owner, pfw_context **out, pfw_error *err)
{
    pfw_engine *engine = ((const asker *)owner)->engine;
    return pfw_whole_set(&engine->pass, engine->set, out, err);
}

static pfw_fact_source facts_for(asker *who, const pfw_linked *linked)
{
    const pfw_file_scan *scan = who->scan;
    bool is_stored = linked->is_stored;
    return (pfw_fact_source){
        .so_far = is_stored ? NULL : scan->context,
        .in_microseconds = is_stored && !scan->index.entry.report.context.has_other_units,
        .counts_from_zero = is_stored && !scan->index.entry.report.context.has_base,
        .starts_are_plausible = linked->starts_are_plausible,
        .lacks_paths = !(scan->pass->needs & PFW_NEED_PATHS),
        .job = scan->pass->trace->job,
        .path = scan->input->file->path,
        .rank_in_name = pfw_rank_in_name(scan->input->file->path),
        .whole_file = ask_for_file,
        .whole_set = ask_for_set,
        .owner = who,
    };
}

/* Looks in all of the chunk's events for values that explain the query, and for undefined hashes.
 */
static void gather_warnings(pfw_engine *engine, const pfw_file_scan *scan,
                            const pfw_selected_chunk *selected, bool is_stored,
                            pfw_job_output *output)
{
    pfw_events *events = selected->events;
    if (engine->outcome.hints && selected->matched.count)
        pfw_hints_matched(engine->outcome.hints);
    if (engine->outcome.hints)
        pfw_hints_add(engine->outcome.hints, events);
    if (!(engine->pass.needs & PFW_NEED_NAMES))
        return;
    if (is_stored ? scan->index.entry.report.context.colliding_hashes
                  : scan->context && pfw_context_describe(scan->context).colliding_hashes)
        output->totals.guessed_names +=
            pfw_count_guessed_names(events, selected->matched, engine->pass.needs);
    if (is_stored && scan->index.entry.defines_its_names)
        return;
    uint32_t row = pfw_first_nameless_row(events, engine->pass.needs);
    if (row < events->chunk->rows)
        output->nameless_row = PFW_MIN(output->nameless_row, events->first_row + row);
}

pfw_status pfw_add_chunk(pfw_engine *engine, const pfw_job *job, const pfw_linked *linked,
                         unsigned worker, pfw_job_output *output, pfw_error *err)
{
    pfw_file_scan *scan = job->scan;
    const pfw_consumer *consumer = engine->pass.consumer;
    pfw_chunk *chunk = linked->chunk;
    asker who = {engine, scan, job->worker};
    pfw_events events = {.chunk = chunk,
                         .roles = linked->roles,
                         .first_row = linked->start.rows,
                         .facts = facts_for(&who, linked),
                         .key = &job->worker->key};
    pfw_selected_chunk selected = {
        .events = &events,
        .start = linked->start,
        .input = pfw_shown_number(engine, scan->input),
        .is_visit = scan->is_visit,
        .worker = worker,
        .local = consumer->locals ? consumer->locals + worker * consumer->local_size : NULL,
        .buffer = &output->buffer,
        .figures = linked->figures};
    pfw_text_range range = consumer->range;
    if (!linked->is_stored)
        range.start_byte = PFW_MAX(range.start_byte, scan->text.first_byte);
    if (consumer->reads == PFW_READS_TEXT) {
        bool touched =
            pfw_range_overlap(&range, linked->start, pfw_chunk_extent(chunk)) != PFW_OUTSIDE;
        selected.end_row = touched ? chunk->rows : 0;
    } else {
        pfw_range_rows(&range, chunk, linked->start, &selected.first_row, &selected.end_row);
        selected.matched = pfw_events_between(&events, selected.first_row, selected.end_row,
                                              consumer->metadata == PFW_METADATA_SELECTED);
    }
    output->totals.events_scanned += pfw_events_in(&selected, selected.matched);
    output->totals.undecided += pfw_query_select(consumer->query, &events, &selected.matched);
    output->totals.events_matched += pfw_events_in(&selected, selected.matched);
    if (!consumer->quiet && !scan->is_visit)
        gather_warnings(engine, scan, &selected, linked->is_stored, output);

    if (consumer->tuning.only_matches)
        pfw_chunk_narrow(chunk, selected.matched);

    pfw_status st = PFW_OK;
    if (consumer->add && selected.first_row < selected.end_row && chunk->failure.code == PFW_OK)
        st = consumer->add(consumer->state, &selected, err);
    if (engine->pass.needs & PFW_NEED_RECORDS && events.facts.so_far)
        pfw_context_page_out(events.facts.so_far);
    PFW_TRY(pfw_check_chunk(scan, chunk, err));
    if (output->buffer.text.failed || output->buffer.marks.failed)
        return pfw_fail_memory(err);
    return st;
}

pfw_status pfw_finish_job(pfw_engine *engine, pfw_job *job, unsigned worker, pfw_job_output *output,
                          pfw_error *err)
{
    PFW_TRY(pfw_job_parse(job, err));
    output->totals.chunks_scanned +=
        job->is_text ? job->parsed.chunk_count : job->fetched.size && job->fetched.table;
    for (const pfw_linked *linked;;) {
        PFW_TRY(pfw_job_next(job, &linked, err));
        if (!linked)
            return PFW_OK;
        PFW_TRY(pfw_add_chunk(engine, job, linked, worker, output, err));
        if (job->is_text && job->scan->build.active)
            pfw_build_chunk(job, linked);
    }
}
