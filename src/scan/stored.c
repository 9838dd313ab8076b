/*
 * stored.c - a job on a file whose chunks are in the index.
 *
 * Chunks are pruned, fetched and checked in order, one job at a time, and decoded in
 * parallel. So when a fetch fails, every earlier chunk is in hand and no later
 * one is: the scan goes on from that byte of the text.
 */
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
    pfw_buf_free(&stored->summaries);
    pfw_buf_free(&stored->summary.fields);
    pfw_arena_free(&stored->pruner.arena);
}

static pfw_status fail_in_file(const pfw_file_scan *scan, const pfw_error *cause, pfw_error *err)
{
    pfw_error_within(err, cause, scan->input->file->path);
    return cause->code;
}

pfw_status pfw_check_chunk(const pfw_file_scan *scan, const pfw_chunk *chunk, pfw_error *err)
{
    if (chunk->failure.code == PFW_EIO && !chunk->source)
        return fail_in_file(scan, &chunk->failure, err);
    return chunk->failure.code == PFW_OK ? PFW_OK : pfw_fail_as(err, &chunk->failure);
}

/* ---- Decoding ---- */

pfw_status pfw_start_decoding(const pfw_file_scan *scan, pfw_decoder **decoder,
                              const pfw_buf *bytes, const pfw_fetched *parts, size_t count,
                              pfw_error *err)
{
    pfw_error cause;
    if (!*decoder && !(*decoder = pfw_decoder_new()))
        return pfw_fail_memory(err);
    pfw_decoder_clear(*decoder);
    for (const pfw_fetched *part = parts; part < parts + count; part++)
        if (pfw_decoder_add(*decoder, (pfw_text){bytes->data + part->at, part->size}, part->table,
                            &cause) != PFW_OK)
            return fail_in_file(scan, &cause, err);
    return PFW_OK;
}

pfw_status pfw_decode_pages(const pfw_file_scan *scan, pfw_decoder *decoder, unsigned first,
                            unsigned end, pfw_linked *linked, pfw_error *err)
{
    pfw_error cause;
    if (pfw_decode(decoder, first, end, &linked->chunk, &cause) != PFW_OK)
        return fail_in_file(scan, &cause, err);
    linked->is_stored = true;
    linked->roles = pfw_chunk_roles(linked->chunk);
    return linked->roles ? PFW_OK : pfw_fail_memory(err);
}

/* Appends to `bytes`. False if the store fails. */
static bool fetch_chunk(const pfw_file_scan *scan, const pfw_stored_chunk *chunk,
                        pfw_page_set pages, pfw_buf *bytes, pfw_fetched *fetched)
{
    *fetched = (pfw_fetched){.at = bytes->size,
                             .size = chunk->blob.size,
                             .table = pfw_entry_handle_table(&scan->index),
                             .pages = pages,
                             .rows = chunk->extent.rows};
    return fetched->table && pfw_entry_handle_get_pages(&scan->index, chunk, pages, bytes);
}

/* ---- Contexts ---- */

static pfw_status add_facts(pfw_file_scan *scan, pfw_worker *worker, const pfw_stored_chunk *stored,
                            uint64_t first_row, pfw_context *context, pfw_error *err)
{
    pfw_page_set pages =
        stored->fact_pages | (scan->pass->needs & PFW_NEED_PATHS ? stored->path_pages : 0);
    unsigned count = (unsigned)PFW_MIN((stored->extent.rows + PFW_PAGE_ROWS - 1) / PFW_PAGE_ROWS,
                                       PFW_CHUNK_PAGES);
    pfw_fetched fetched;
    worker->context_bytes.size = 0;
    if (!pages)
        return PFW_OK;
    if (!fetch_chunk(scan, stored, count > 1 ? pages : PFW_ALL_PAGES, &worker->context_bytes,
                     &fetched))
        return PFW_ENOTFOUND;
    PFW_TRY(pfw_start_decoding(scan, &worker->context_decoder, &worker->context_bytes, &fetched, 1,
                               err));
    for (unsigned first, end = 0; pfw_next_page_run(pages, count, &first, &end);) {
        pfw_linked linked;
        PFW_TRY(pfw_decode_pages(scan, worker->context_decoder, first, end, &linked, err));
        pfw_context_add(context, linked.chunk, linked.roles,
                        first_row + (uint64_t)first * PFW_PAGE_ROWS);
        PFW_TRY(pfw_check_chunk(scan, linked.chunk, err));
    }
    return PFW_OK;
}

static pfw_status make_context(pfw_file_scan *scan, pfw_worker *worker, pfw_context **out,
                               pfw_error *err)
{
    pfw_context *context =
        pfw_new_file_context(scan->pass, scan->pass->needs, scan->index.entry.report.lines);
    pfw_status st = context ? PFW_OK : pfw_fail_memory(err);
    uint64_t first_row = 0;
    for (size_t i = 0; st == PFW_OK && i < chunk_count(scan); i++) {
        const pfw_stored_chunk *stored = &chunks_of(scan)[i];
        st = pfw_stopped(&scan->pass->stop)
                 ? pfw_fail_canceled(err)
                 : add_facts(scan, worker, stored, first_row, context, err);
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

/* ---- Fetching ---- */

static void note_skipped(pfw_job *job, pfw_verdict verdict, uint64_t chunks)
{
    enum { LONGEST_PART = 200 };
    pfw_prune_log *log = job->scan->pass->prune_log;
    job->pruned.chunks_skipped += chunks;
    if (!log || job->scan->is_visit)
        return;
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
        *PFW_VALUE(entry, uint64_t) += chunks;
    pthread_mutex_unlock(&log->lock);
    pfw_buf_free(&reason);
}

/* Moves on to the next chunk that has to be read, or to the end. */
static pfw_status skip_chunks(pfw_job *job, pfw_judgement *judgement, pfw_error *err)
{
    pfw_file_scan *scan = job->scan;
    pfw_stored_state *s = &scan->stored;
    for (; s->next < chunk_count(scan); s->next++) {
        const pfw_stored_chunk *chunk = &chunks_of(scan)[s->next];
        PFW_TRY(pfw_judge_chunk(scan, job->worker, chunk, judgement, err));
        job->pruned.events_matched += judgement->events_matched;
        if (scan->pass->consumer->reads == PFW_READS_OUTLINES) {
            pfw_chunk_outline outline = {chunk->extent, !judgement->verdict.why};
            pfw_buf_add(job->outlines, &outline, sizeof outline);
            PFW_TRY(pfw_buf_check(job->outlines, err));
        } else if (judgement->verdict.why) {
            note_skipped(job, judgement->verdict, 1);
        } else {
            break;
        }
        pfw_position_add(&s->at, chunk->extent);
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
    job->fetched.size = 0;
    scan->stored.active = false;
    scan->text.first_sequence = job->sequence;
    scan->text.first_byte = scan->stored.at.bytes;
    scan->text.progress = scan->stored.progress;
    return PFW_OK;
}

static pfw_status fetch_figures(pfw_job *job)
{
    pfw_file_scan *scan = job->scan;
    const pfw_blob *figures = &scan->index.entry.figures;
    job->fetched = (pfw_fetched){.at = job->worker->fetched.size, .size = figures->size};
    if (!pfw_entry_handle_get(&scan->index, figures, &job->worker->fetched))
        return switch_to_text(job);
    note_skipped(job, (pfw_verdict){.why = "answered from the stored figures"}, chunk_count(scan));
    scan->stored.next = chunk_count(scan);
    return end_fetch(job);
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
    } else if (job->sequence == 0 && pfw_figures_suffice(scan)) {
        return fetch_figures(job);
    }
    pfw_judgement judgement = {0};
    PFW_TRY(skip_chunks(job, &judgement, err));
    if (s->next == chunk_count(scan))
        return end_fetch(job);

    const pfw_stored_chunk *chunk = &chunks_of(scan)[s->next];
    if (!fetch_chunk(scan, chunk, judgement.pages, &job->worker->fetched, &job->fetched))
        return switch_to_text(job);
    job->pruned.pages_skipped += judgement.pages_skipped;
    job->fetched.start = s->at;
    job->fetched.starts_are_plausible =
        consumer->tuning.ignores_starts && pfw_has_plausible_starts(scan, chunk);
    pfw_position_add(&s->at, chunk->extent);
    s->next++;
    return end_fetch(job);
}

/* ---- Handing out chunks ---- */

static pfw_status read_figures(pfw_job *job, pfw_text data, pfw_error *err)
{
    pfw_error cause;
    pfw_linked *linked = &job->stored;
    *linked = (pfw_linked){.chunk = &job->worker->keys, .is_stored = true};
    if (pfw_read_figures(data, linked->chunk, &linked->figures, &cause) != PFW_OK)
        return fail_in_file(job->scan, &cause, err);
    return (linked->roles = pfw_chunk_roles(linked->chunk)) ? PFW_OK : pfw_fail_memory(err);
}

pfw_status pfw_stored_next(pfw_job *job, const pfw_linked **linked, pfw_error *err)
{
    const pfw_fetched *fetched = &job->fetched;
    pfw_worker *worker = job->worker;
    *linked = NULL;
    if (!fetched->size)
        return PFW_OK;
    pfw_text data = {worker->fetched.data + fetched->at, fetched->size};
    if (!fetched->table) {
        job->fetched.size = 0;
        *linked = &job->stored;
        return read_figures(job, data, err);
    }
    if (job->next_chunk == 0)
        PFW_TRY(pfw_start_decoding(job->scan, &worker->decoder, &worker->fetched, fetched, 1, err));
    pfw_page_list list;
    unsigned first, end = (unsigned)job->next_chunk;
    if (!pfw_list_pages(data, &list) ||
        !pfw_next_page_run(fetched->pages, list.count, &first, &end))
        return PFW_OK;
    job->next_chunk = end;
    job->stored = (pfw_linked){.start = fetched->start,
                               .starts_are_plausible = fetched->starts_are_plausible};
    for (unsigned page = 0; page < first; page++)
        pfw_position_add(&job->stored.start, list.pages[page].extent);
    *linked = &job->stored;
    return pfw_decode_pages(job->scan, worker->decoder, first, end, &job->stored, err);
}
