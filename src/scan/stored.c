/*
 * stored.c - a job on a file whose chunks are in the index.
 *
 * Chunks are pruned and fetched in order, one job at a time, and decoded in
 * parallel. So when a fetch fails, every earlier chunk is in hand and no later
 * one is: the scan goes on from that byte of the text.
 */
#include "event/times.h"
#include "scan/engine.h"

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

pfw_status pfw_stored_context(pfw_file_scan *scan, pfw_worker *worker, pfw_context **out,
                              pfw_error *err)
{
    pfw_context *context = pfw_context_new(scan->engine->needs, scan->index.entry.report.lines);
    pfw_status st = context ? PFW_OK : pfw_fail_memory(err);
    uint64_t first_row = 0;
    for (size_t i = 0; st == PFW_OK && i < chunk_count(scan); i++) {
        const pfw_stored_chunk *stored = &chunks_of(scan)[i];
        pfw_blob blob = {0};
        pfw_linked linked;
        if (pfw_stopped(&scan->engine->stop)) {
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
    if (scan->index.entry.report.context.has_other_units || !load_summary(scan, chunk))
        return false;
    const pfw_field_summary *ts = pfw_summary_find(&scan->stored.summary, "", pfw_text_of("ts"));
    return ts && !(ts->flags & PFW_HAS_OTHERS) && ts->min >= 0 &&
           ts->max <= INT64_MAX / 1000 - PFW_LONGEST_DURATION;
}

static pfw_status prune(pfw_file_scan *scan, pfw_worker *worker, const pfw_stored_chunk *chunk,
                        pfw_verdict *verdict, pfw_error *err)
{
    pfw_stored_state *s = &scan->stored;
    const pfw_query *query = scan->engine->consumer->query;
    if (!load_summary(scan, chunk))
        return PFW_OK;
    s->pruner.in_microseconds = !scan->index.entry.report.context.has_other_units;
    *verdict = pfw_prune(&s->pruner, query, &s->summary);
    /* Names cost the file's context, so they wait until the rest has not sufficed. */
    if (verdict->why || s->knows_names || !pfw_prunes_by_name(query) || chunk_count(scan) == 1)
        return PFW_OK;
    pfw_context *context;
    PFW_TRY(pfw_whole_file(scan, worker, &context, err));
    pfw_pruner_add_names(&s->pruner, query, context);
    s->knows_names = true;
    *verdict = pfw_prune(&s->pruner, query, &s->summary);
    return PFW_OK;
}

/* Sets verdict->why if the next chunk need not be read. */
static pfw_status judge(pfw_file_scan *scan, pfw_worker *worker, pfw_totals *totals,
                        pfw_verdict *verdict, pfw_error *err)
{
    const pfw_engine *engine = scan->engine;
    const pfw_consumer *consumer = engine->consumer;
    const pfw_stored_chunk *chunk = &chunks_of(scan)[scan->stored.next];
    /* Only reading shows which events lack a name, and the user is to hear of those. */
    if (engine->needs & PFW_NEED_NAMES && !scan->index.entry.defines_its_names)
        return PFW_OK;
    pfw_overlap overlap = pfw_range_overlap(&consumer->range, scan->stored.at, chunk->extent);
    if (overlap == PFW_OUTSIDE) {
        verdict->why = "outside the range of lines or bytes";
    } else if (!pfw_query_is_empty(consumer->query)) {
        /* Summaries cover events only. */
        if (!(consumer->wants_metadata && chunk->has_notes) &&
            !(consumer->selects_metadata && chunk->has_metadata))
            return prune(scan, worker, chunk, verdict, err);
    } else if (!consumer->add && !consumer->wants_outlines && overlap == PFW_INSIDE) {
        verdict->why = "answered from the totals";
        totals->events_matched += chunk->events;
    }
    return PFW_OK;
}

/* Moves on to the next chunk that has to be read, or to the end. */
static pfw_status skip_chunks(pfw_file_scan *scan, pfw_worker *worker, pfw_delivery *delivery,
                              pfw_error *err)
{
    pfw_stored_state *s = &scan->stored;
    pfw_totals *totals = &delivery->totals;
    for (; s->next < chunk_count(scan); s->next++) {
        pfw_verdict verdict = {0};
        PFW_TRY(judge(scan, worker, totals, &verdict, err));
        if (scan->engine->consumer->wants_outlines) {
            pfw_chunk_outline outline = {chunks_of(scan)[s->next].extent, !verdict.why};
            pfw_buf_add(&delivery->buffer.marks, &outline, sizeof outline);
        } else if (verdict.why) {
            totals->chunks_skipped++;
            if (!scan->is_visit)
                pfw_explain_chunk(scan->engine, verdict);
        } else {
            break;
        }
        pfw_position_add(&s->at, chunks_of(scan)[s->next].extent);
    }
    return pfw_buf_check(&delivery->buffer.marks, err);
}

static void end_reading(pfw_file_scan *scan)
{
    pfw_stored_state *s = &scan->stored;
    bool last = s->next == chunk_count(scan);
    if (last) {
        scan->report = scan->index.entry.report;
        scan->index.entry.report.damage = (pfw_damage){0};
    }
    uint64_t size = scan->input->file->stamp.size, before = s->progress;
    s->progress = last ? size : size / chunk_count(scan) * s->next;
    pfw_end_reading(scan, last, s->progress - before);
}

static pfw_status switch_to_text(pfw_file_scan *scan, pfw_worker *worker, pfw_delivery *delivery,
                                 pfw_error *err)
{
    scan->stored.active = false;
    scan->text.first_sequence = delivery->sequence;
    scan->text.first_byte = scan->stored.at.bytes;
    scan->text.progress = scan->stored.progress;
    return pfw_text_job(scan, worker, delivery, err);
}

pfw_status pfw_stored_job(pfw_file_scan *scan, pfw_worker *worker, pfw_delivery *delivery,
                          pfw_error *err)
{
    pfw_stored_state *s = &scan->stored;
    if (scan->engine->consumer->wants_contexts) {
        pfw_status st = pfw_stored_context(scan, worker, &scan->context, err);
        if (st != PFW_OK)
            return st == PFW_ENOTFOUND ? switch_to_text(scan, worker, delivery, err) : st;
        s->next = chunk_count(scan);
    }
    PFW_TRY(skip_chunks(scan, worker, delivery, err));
    if (s->next == chunk_count(scan)) {
        end_reading(scan);
        return PFW_OK;
    }

    const pfw_stored_chunk *chunk = &chunks_of(scan)[s->next];
    pfw_blob blob;
    if (!pfw_entry_handle_get(&scan->index, chunk->blob, &blob))
        return switch_to_text(scan, worker, delivery, err);
    pfw_linked linked = {.start = s->at, .is_stored = true};
    linked.starts_are_plausible =
        scan->engine->consumer->ignores_starts && has_plausible_starts(scan, chunk);
    pfw_position_add(&s->at, chunk->extent);
    s->next++;
    end_reading(scan);

    pfw_status st = decode(scan, &worker->decoder, &blob, &linked, err);
    if (st == PFW_OK)
        st = pfw_add_chunk(scan, worker, &linked, delivery, err);
    pfw_blob_release(&blob);
    return st;
}
