/*
 * stored.c - a job on a file whose chunks are in the index.
 *
 * Chunks are pruned and fetched in order, one job at a time, and decoded in
 * parallel. So when a fetch fails, every earlier chunk is in hand and no later
 * one is: the scan goes on from that byte of the text.
 */
#include "event/times.h"
#include "scan/file_scan.h"

static const pfw_stored_chunk *chunks_of(const pfw_file_scan *scan)
{
    return PFW_ITEMS(&scan->index.entry.chunks, pfw_stored_chunk);
}

static size_t chunk_count(const pfw_file_scan *scan)
{
    return PFW_LENGTH(&scan->index.entry.chunks, pfw_stored_chunk);
}

void pfw_stored_state_free(pfw_stored_state *stored)
{
    pfw_blob_release(&stored->summaries);
    pfw_buf_free(&stored->summary.fields);
    pfw_arena_free(&stored->pruner.arena);
}

pfw_status pfw_check_chunk(const pfw_file_scan *scan, const pfw_chunk *chunk, pfw_error *err)
{
    if (chunk->failure.code == PFW_EIO && !chunk->source)
        pfw_error_within(err, &chunk->failure, scan->input->file->path);
    else if (chunk->failure.code != PFW_OK)
        pfw_fail_as(err, &chunk->failure);
    return chunk->failure.code;
}

static pfw_status decode(const pfw_file_scan *scan, pfw_decoder **decoder, const pfw_blob *blob,
                         pfw_linked *linked, pfw_error *err)
{
    pfw_error cause;
    if (!*decoder && !(*decoder = pfw_decoder_new()))
        return pfw_fail_memory(err);
    if (pfw_decode(*decoder, blob->data, &linked->chunk, &cause) != PFW_OK) {
        pfw_error_within(err, &cause, scan->input->file->path);
        return cause.code;
    }
    linked->roles = pfw_chunk_roles(linked->chunk);
    return linked->roles ? PFW_OK : pfw_fail_memory(err);
}

static pfw_status make_context(pfw_file_scan *scan, pfw_worker *worker, pfw_context **out,
                               pfw_error *err)
{
    pfw_context *context = pfw_context_new(scan->pass->needs, scan->index.entry.report.lines);
    pfw_status st = context ? PFW_OK : pfw_fail_memory(err);
    uint64_t first_row = 0;
    for (size_t i = 0; st == PFW_OK && i < chunk_count(scan); i++) {
        const pfw_stored_chunk *stored = &chunks_of(scan)[i];
        pfw_blob blob = {0};
        pfw_linked linked;
        if (pfw_stopped(&scan->pass->stop)) {
            st = pfw_fail_canceled(err);
        } else if (stored->has_facts && !pfw_entry_handle_get(&scan->index, stored->blob, &blob)) {
            st = PFW_ENOTFOUND;
        } else if (stored->has_facts &&
                   (st = decode(scan, &worker->context_decoder, &blob, &linked, err)) == PFW_OK) {
            pfw_context_add(context, linked.chunk, linked.roles, first_row);
            st = pfw_check_chunk(scan, linked.chunk, err);
        }
        pfw_blob_release(&blob);
        first_row += stored->extent.rows;
    }
    if (st != PFW_OK) {
        pfw_context_free(context);
        return st;
    }
    pfw_context_complete(context);
    *out = context;
    return PFW_OK;
}

pfw_status pfw_stored_context(pfw_file_scan *scan, pfw_worker *worker, pfw_context **out,
                              pfw_error *err)
{
    pfw_dataset *dataset = scan->pass->trace->dataset;
    pfw_context_key key = {scan->input, 1, scan->pass->needs, false};
    if ((*out = pfw_lazy_claim(&scan->whole, dataset, key)))
        return PFW_OK;
    pfw_status st = make_context(scan, worker, out, err);
    pfw_lazy_settle(&scan->whole, dataset, key, *out);
    return st;
}

static bool load_summary(pfw_file_scan *scan, const pfw_stored_chunk *chunk)
{
    pfw_stored_state *s = &scan->stored;
    if (!s->summaries.pin || s->summaries_id != chunk->summary_blob) {
        pfw_blob_release(&s->summaries);
        s->summaries_id = chunk->summary_blob;
        if (!pfw_entry_handle_get(&scan->index, chunk->summary_blob, &s->summaries))
            return false;
    }
    pfw_text all = s->summaries.data;
    return chunk->summary_at <= all.size && chunk->summary_size <= all.size - chunk->summary_at &&
           pfw_summary_read((pfw_text){all.data + chunk->summary_at, chunk->summary_size},
                            &s->summary);
}

/* Whether every ts is a number to which any plausible duration can be added. */
static bool has_plausible_starts(pfw_file_scan *scan, const pfw_stored_chunk *chunk)
{
    const pfw_context_state *context = &scan->index.entry.report.context;
    if (context->has_other_units || context->has_base || !load_summary(scan, chunk))
        return false;
    const pfw_field_summary *ts = pfw_summary_find(&scan->stored.summary, "", pfw_text_of("ts"));
    return ts && !(ts->flags & PFW_HAS_OTHERS) && ts->min >= 0 &&
           ts->max <= INT64_MAX / 1000 - PFW_LONGEST_DURATION;
}

static pfw_status prune(pfw_file_scan *scan, pfw_worker *worker, const pfw_stored_chunk *chunk,
                        pfw_verdict *verdict, pfw_error *err)
{
    pfw_stored_state *s = &scan->stored;
    const pfw_query *query = scan->pass->consumer->query;
    if (!load_summary(scan, chunk))
        return PFW_OK;
    s->pruner.in_microseconds = !scan->index.entry.report.context.has_other_units;
    s->pruner.has_base = scan->index.entry.report.context.has_base;
    *verdict = pfw_prune(&s->pruner, query, &s->summary);
    /* Names cost the file's context, so they wait until the rest has not sufficed. */
    if (verdict->why || s->knows_names || !pfw_prunes_by_name(query) || chunk_count(scan) == 1)
        return PFW_OK;
    pfw_context *context;
    pfw_status st = pfw_stored_context(scan, worker, &context, err);
    if (st != PFW_OK)
        return st == PFW_ENOTFOUND ? PFW_OK : st;
    pfw_pruner_add_names(&s->pruner, query, context);
    s->knows_names = true;
    *verdict = pfw_prune(&s->pruner, query, &s->summary);
    return PFW_OK;
}

/* Sets verdict->why if the next chunk need not be read. */
static pfw_status judge(pfw_file_scan *scan, pfw_worker *worker, pfw_totals *totals,
                        pfw_verdict *verdict, pfw_error *err)
{
    const pfw_pass *pass = scan->pass;
    const pfw_consumer *consumer = pass->consumer;
    const pfw_stored_chunk *chunk = &chunks_of(scan)[scan->stored.next];
    /* Only reading shows which events lack a name, and the user is to hear of those. */
    if (pass->needs & PFW_NEED_NAMES && !scan->index.entry.defines_its_names)
        return PFW_OK;
    pfw_overlap overlap = pfw_range_overlap(&consumer->range, scan->stored.at, chunk->extent);
    if (overlap == PFW_OUTSIDE) {
        verdict->why = "outside the range of lines or bytes";
    } else if (!pfw_query_is_empty(consumer->query)) {
        /* Summaries cover events only. */
        if (!consumer->unpruned && !(consumer->metadata == PFW_METADATA_KEPT && chunk->has_notes) &&
            !(consumer->metadata == PFW_METADATA_SELECTED && chunk->has_metadata))
            return prune(scan, worker, chunk, verdict, err);
    } else if (!consumer->add && consumer->reads != PFW_READS_OUTLINES && overlap == PFW_INSIDE) {
        verdict->why = "answered from the totals";
        totals->events_matched += chunk->events;
    }
    return PFW_OK;
}

static void log_pruning(pfw_prune_log *log, pfw_verdict verdict)
{
    enum { LONGEST_PART = 200 };
    pfw_buf reason = {0};
    if (verdict.part.size)
        pfw_buf_printf(&reason, "no event can match %.*s%s (%s)",
                       (int)PFW_MIN(verdict.part.size, LONGEST_PART), verdict.part.data,
                       verdict.part.size > LONGEST_PART ? "..." : "", verdict.why);
    else
        pfw_buf_string(&reason, verdict.why);
    pthread_mutex_lock(&log->lock);
    pfw_entry *entry = pfw_map_put(&log->counts, pfw_buf_view(&reason), sizeof(uint64_t));
    if (entry)
        ++*PFW_VALUE(entry, uint64_t);
    pthread_mutex_unlock(&log->lock);
    pfw_buf_free(&reason);
}

/* Moves on to the next chunk that has to be read, or to the end. */
static pfw_status skip_chunks(pfw_job *job, pfw_error *err)
{
    pfw_file_scan *scan = job->scan;
    pfw_stored_state *s = &scan->stored;
    for (; s->next < chunk_count(scan); s->next++) {
        pfw_verdict verdict = {0};
        PFW_TRY(judge(scan, job->worker, &job->pruned, &verdict, err));
        if (scan->pass->consumer->reads == PFW_READS_OUTLINES) {
            pfw_chunk_outline outline = {chunks_of(scan)[s->next].extent, !verdict.why};
            pfw_buf_add(job->outlines, &outline, sizeof outline);
            PFW_TRY(pfw_buf_check(job->outlines, err));
        } else if (verdict.why) {
            job->pruned.chunks_skipped++;
            if (scan->pass->prune_log && !scan->is_visit)
                log_pruning(scan->pass->prune_log, verdict);
        } else {
            break;
        }
        pfw_position_add(&s->at, chunks_of(scan)[s->next].extent);
    }
    return PFW_OK;
}

static pfw_status end_fetch(pfw_job *job)
{
    pfw_file_scan *scan = job->scan;
    pfw_stored_state *s = &scan->stored;
    job->is_last = s->next == chunk_count(scan);
    if (job->is_last) {
        scan->report = scan->index.entry.report;
        scan->index.entry.report.damage = (pfw_damage){0};
    }
    uint64_t size = scan->input->file->stamp.size, before = s->progress;
    s->progress = job->is_last ? size : size / chunk_count(scan) * s->next;
    job->bytes_on_disk = s->progress - before;
    return PFW_OK;
}

static pfw_status switch_to_text(pfw_job *job)
{
    pfw_file_scan *scan = job->scan;
    scan->stored.active = false;
    scan->text.first_sequence = job->sequence;
    scan->text.first_byte = scan->stored.at.bytes;
    scan->text.progress = scan->stored.progress;
    return PFW_OK;
}

pfw_status pfw_stored_fetch(pfw_job *job, pfw_error *err)
{
    pfw_file_scan *scan = job->scan;
    const pfw_consumer *consumer = scan->pass->consumer;
    pfw_stored_state *s = &scan->stored;
    if (consumer->reads == PFW_READS_CONTEXTS) {
        pfw_status st = make_context(scan, job->worker, &scan->context, err);
        if (st != PFW_OK)
            return st == PFW_ENOTFOUND ? switch_to_text(job) : st;
        s->next = chunk_count(scan);
    }
    PFW_TRY(skip_chunks(job, err));
    if (s->next == chunk_count(scan))
        return end_fetch(job);

    const pfw_stored_chunk *chunk = &chunks_of(scan)[s->next];
    if (!pfw_entry_handle_get(&scan->index, chunk->blob, &job->blob))
        return switch_to_text(job);
    job->stored = (pfw_linked){.start = s->at, .is_stored = true};
    job->stored.starts_are_plausible =
        consumer->tuning.ignores_starts && has_plausible_starts(scan, chunk);
    pfw_position_add(&s->at, chunk->extent);
    s->next++;
    return end_fetch(job);
}

pfw_status pfw_stored_parse(pfw_job *job, pfw_error *err)
{
    if (!job->stored.is_stored)
        return PFW_OK;
    PFW_TRY(decode(job->scan, &job->worker->decoder, &job->blob, &job->stored, err));
    job->chunks = &job->stored;
    job->chunk_count = 1;
    return PFW_OK;
}
