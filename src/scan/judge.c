/* judge.c - decides how much of a stored file has to be read: its figures, some pages, or nothing.
 */
#include "event/names.h"
#include "event/times.h"
#include "scan/file_scan.h"

static bool load_summary(pfw_file_scan *scan, const pfw_stored_chunk *chunk)
{
    pfw_stored_state *s = &scan->stored;
    if (!s->summaries.size || s->summaries_place != chunk->summary_blob) {
        s->summaries.size = 0;
        s->summaries_place = chunk->summary_blob;
        const pfw_blob *blob =
            &PFW_ITEMS(&scan->index.entry.summaries, pfw_blob)[chunk->summary_blob];
        if (!pfw_entry_handle_get(&scan->index, blob, &s->summaries))
            return false;
    }
    pfw_text all = pfw_buf_view(&s->summaries);
    return chunk->summary_at <= all.size && chunk->summary_size <= all.size - chunk->summary_at &&
           pfw_summary_read((pfw_text){all.data + chunk->summary_at, chunk->summary_size},
                            &s->summary);
}

bool pfw_has_plausible_starts(pfw_file_scan *scan, const pfw_stored_chunk *chunk)
{
    const pfw_context_state *context = &scan->index.entry.report.context;
    /* The starts of a short chunk are read sooner than its summary. */
    if (context->has_other_units || context->has_base || chunk->extent.rows <= PFW_PAGE_ROWS ||
        !load_summary(scan, chunk))
        return false;
    const pfw_field_summary *ts = pfw_summary_find(&scan->stored.summary, "", pfw_text_of("ts"));
    return ts && !(ts->flags & PFW_HAS_OTHERS) && ts->min >= 0 &&
           ts->max <= INT64_MAX / 1000 - PFW_LONGEST_DURATION;
}

static void describe_file(pfw_file_scan *scan)
{
    pfw_pruner *pruner = &scan->stored.pruner;
    const pfw_report *report = &scan->index.entry.report;
    pruner->in_microseconds = !report->context.has_other_units;
    pruner->has_base = report->context.has_base;
    pruner->job = scan->pass->needs & PFW_NEED_JOB ? scan->pass->trace->job : NULL;
    if (report->lines && !report->context.has_ranks && scan->pass->needs & PFW_NEED_PROCESSES)
        pruner->only_rank = pfw_rank_in_name(scan->input->file->path) + 1;
}

/* Leaves the summary narrowed to the last page. */
static void prune_pages(pfw_file_scan *scan, const pfw_stored_chunk *chunk,
                        pfw_judgement *judgement)
{
    pfw_stored_state *s = &scan->stored;
    uint64_t count = (chunk->extent.rows + PFW_PAGE_ROWS - 1) / PFW_PAGE_ROWS;
    pfw_verdict last = {0};
    pfw_page_set wanted = 0;
    for (unsigned page = 0; page < PFW_MIN(count, PFW_CHUNK_PAGES); page++) {
        if (!pfw_summary_next_page(&s->summary))
            return;
        last = pfw_prune(&s->pruner, scan->pass->consumer->query, &s->summary);
        wanted |= (pfw_page_set)!last.why << page;
    }
    uint32_t skipped = (uint32_t)count - (uint32_t)__builtin_popcountll(wanted);
    if (!wanted)
        judgement->verdict = last;
    else if (skipped)
        *judgement = (pfw_judgement){.pages = wanted, .pages_skipped = skipped};
}

static pfw_status prune(pfw_file_scan *scan, pfw_worker *worker, const pfw_stored_chunk *chunk,
                        pfw_judgement *judgement, pfw_error *err)
{
    pfw_stored_state *s = &scan->stored;
    const pfw_query *query = scan->pass->consumer->query;
    pfw_verdict *verdict = &judgement->verdict;
    if (!load_summary(scan, chunk))
        return PFW_OK;
    describe_file(scan);
    *verdict = pfw_prune(&s->pruner, query, &s->summary);
    /* Names cost the file's context, so they wait until the rest has not sufficed. */
    if (!verdict->why && !s->knows_names && pfw_prunes_by_name(query) &&
        PFW_LENGTH(&scan->index.entry.chunks, pfw_stored_chunk) > 1) {
        pfw_context *context;
        pfw_status st = pfw_stored_context(scan, worker, &context, err);
        if (st != PFW_OK)
            return st == PFW_ENOTFOUND ? PFW_OK : st;
        pfw_pruner_add_names(&s->pruner, query, context);
        s->knows_names = true;
        *verdict = pfw_prune(&s->pruner, query, &s->summary);
    }
    if (!verdict->why)
        prune_pages(scan, chunk, judgement);
    return PFW_OK;
}

pfw_status pfw_judge_chunk(pfw_file_scan *scan, pfw_worker *worker, const pfw_stored_chunk *chunk,
                           pfw_judgement *judgement, pfw_error *err)
{
    const pfw_pass *pass = scan->pass;
    const pfw_consumer *consumer = pass->consumer;
    *judgement = (pfw_judgement){.pages = PFW_ALL_PAGES};
    /* Only reading shows which events lack a name, and the user is to hear of those. */
    if (pass->needs & PFW_NEED_NAMES && !scan->index.entry.defines_its_names)
        return PFW_OK;
    pfw_overlap overlap = pfw_range_overlap(&consumer->range, scan->stored.at, chunk->extent);
    if (overlap == PFW_OUTSIDE) {
        judgement->verdict.why = "outside the range of lines or bytes";
    } else if (!pfw_query_is_empty(consumer->query)) {
        /* Summaries cover events only. */
        if (!consumer->unpruned && !(consumer->metadata == PFW_METADATA_KEPT && chunk->has_notes) &&
            !(consumer->metadata == PFW_METADATA_SELECTED && chunk->has_metadata))
            return prune(scan, worker, chunk, judgement, err);
    } else if (!consumer->add && consumer->reads != PFW_READS_OUTLINES && overlap == PFW_INSIDE) {
        judgement->verdict.why = "answered from the totals";
        judgement->events_matched = chunk->events;
    }
    return PFW_OK;
}

bool pfw_figures_suffice(const pfw_file_scan *scan)
{
    const pfw_pass *pass = scan->pass;
    const pfw_consumer *consumer = pass->consumer;
    const pfw_index_entry *entry = &scan->index.entry;
    const pfw_context_state *context = &entry->report.context;
    /* A plain count has the totals, which are quicker still. */
    if (!consumer->takes_figures || !entry->figures.size || !pfw_range_is_all(&consumer->range) ||
        (!consumer->add && pfw_query_is_empty(consumer->query)) ||
        !pfw_keys_can_answer(consumer->query))
        return false;
    /* A key stands in no row, and gives no count of the events whose names are in doubt. */
    return !(pass->needs & PFW_NEED_ANY_FACTS && context->depends_on_row) &&
           !(pass->needs & PFW_NEED_NAMES && !entry->defines_its_names);
}

bool pfw_keys_can_answer(const pfw_query *query)
{
    for (size_t i = 0; query && i < query->fields.count; i++)
        if (!pfw_keys_have_field(query->fields.entries[i]->key))
            return false;
    return true;
}
