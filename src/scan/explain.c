/* explain.c - what a scan tells the user about its use of the index. */
#include <inttypes.h>
#include <stdlib.h>

#include "scan/engine.h"

void pfw_explain_chunk(pfw_engine *engine, pfw_verdict verdict)
{
    enum { LONGEST_PART = 200 };
    if (!engine->trace->options.explain || engine->outer)
        return;
    pfw_buf reason = {0};
    if (verdict.part.size)
        pfw_buf_printf(&reason, "no event can match %.*s%s (%s)",
                       (int)PFW_MIN(verdict.part.size, LONGEST_PART), verdict.part.data,
                       verdict.part.size > LONGEST_PART ? "..." : "", verdict.why);
    else
        pfw_buf_string(&reason, verdict.why);
    pthread_mutex_lock(&engine->lock);
    pfw_entry *entry = pfw_map_put(&engine->reasons, pfw_buf_view(&reason), sizeof(uint64_t));
    if (entry)
        ++*PFW_VALUE(entry, uint64_t);
    pthread_mutex_unlock(&engine->lock);
    pfw_buf_free(&reason);
}

static int by_reason(const void *a, const void *b)
{
    return pfw_text_compare((*(pfw_entry *const *)a)->key, (*(pfw_entry *const *)b)->key);
}

static void explain_scan(pfw_engine *engine, const pfw_stores_result *result)
{
    static const char *const sources[] = {
        [PFW_ENTRY_UNUSED] = "read as text: the index is off, or the input is a stream",
        [PFW_ENTRY_MISSING] = "read as text: not in the index",
        [PFW_ENTRY_STALE] = "read as text: changed since indexing, or the entry is damaged",
        [PFW_ENTRY_FRESH] = "read from the index",
    };
    pfw_trace *trace = engine->trace;
    if (result->stores)
        pfw_say(trace, PFW_NOTE, "explain: store %s%s", result->first_folder,
                result->stores > 1 ? ", and others" : "");
    for (size_t i = 0; i < PFW_COUNT(sources); i++)
        if (engine->files_by_state[i])
            pfw_say(trace, PFW_NOTE, "explain: %zu file%s %s", engine->files_by_state[i],
                    pfw_plural(engine->files_by_state[i]), sources[i]);
    const pfw_totals *totals = &engine->totals;
    pfw_say(trace, PFW_NOTE, "explain: %" PRIu64 " chunk%s read, %" PRIu64 " pruned",
            totals->chunks_scanned, pfw_plural(totals->chunks_scanned), totals->chunks_skipped);
    if (engine->reasons.count) /* which threads and ranks meet in any order */
        qsort(engine->reasons.entries, engine->reasons.count, sizeof(pfw_entry *), by_reason);
    for (size_t i = 0; i < engine->reasons.count; i++) {
        const pfw_entry *entry = engine->reasons.entries[i];
        pfw_say(trace, PFW_NOTE, "explain: %" PRIu64 " pruned: %s", *PFW_VALUE(entry, uint64_t),
                entry->key.data);
    }
}

void pfw_explain(pfw_engine *engine, const pfw_stores_result *result)
{
    pfw_trace *trace = engine->trace;
    if (trace->options.explain && !engine->consumer->keep_input)
        explain_scan(engine, result);
    if (trace->index_noted)
        return;
    bool unwritten = result->write_error.code != PFW_OK;
    bool rebuilt = !unwritten && engine->writes_index;
    if (*result->exposing)
        pfw_say(trace, PFW_WARNING,
                "the index in %s shows a trace to users who cannot open it, and is not yours to "
                "change; its owner can remove it with `pfw index --drop`",
                result->exposing);
    if (result->damaged_stores)
        pfw_say(trace, PFW_NOTE, "the index in %s is damaged, so the traces were read instead; %s",
                result->first_damaged, rebuilt ? "it was rebuilt" : "`pfw index` rebuilds it");
    if (result->too_large)
        pfw_say(trace, PFW_NOTE,
                "these traces are too large for the cache (PFW_CACHE_SIZE), so they are read as "
                "text each time; `pfw index` keeps an index beside them");
    else if (unwritten && !engine->consumer->insists_on_index)
        pfw_say(trace, PFW_NOTE,
                "no index was written, which only costs time (%s); --index-dir puts it elsewhere, "
                "and --no-auto-index stops trying",
                result->write_error.message);
    trace->index_noted =
        unwritten || result->damaged_stores || result->too_large || *result->exposing;
}
