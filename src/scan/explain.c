/* explain.c - what a scan tells the user about its use of the index. */
#include <inttypes.h>
#include <stdlib.h>

#include "scan/engine.h"

static void explain_scan(pfw_engine *engine, const pfw_stores_result *result)
{
    static const char *const sources[] = {
        [PFW_ENTRY_UNUSED] = "read as text: the index is off, or the input is a stream",
        [PFW_ENTRY_MISSING] = "read as text: not in the index",
        [PFW_ENTRY_STALE] = "read as text: changed since indexing, or the entry is damaged",
        [PFW_ENTRY_FRESH] = "read from the index",
    };
    pfw_trace *trace = engine->pass.trace;
    if (result->stores)
        pfw_say(trace, PFW_NOTE, "explain: store %s%s", result->first_folder,
                result->stores > 1 ? ", and others" : "");
    for (size_t i = 0; i < PFW_COUNT(sources); i++)
        if (engine->outcome.files_by_state[i])
            pfw_say(trace, PFW_NOTE, "explain: %zu file%s %s", engine->outcome.files_by_state[i],
                    pfw_plural(engine->outcome.files_by_state[i]), sources[i]);
    const pfw_totals *totals = &engine->outcome.totals;
    pfw_say(trace, PFW_NOTE, "explain: %" PRIu64 " chunk%s read, %" PRIu64 " pruned",
            totals->chunks_scanned, pfw_plural(totals->chunks_scanned), totals->chunks_skipped);
    if (totals->pages_skipped)
        pfw_say(trace, PFW_NOTE, "explain: %" PRIu64 " page%s of those read passed over",
                totals->pages_skipped, pfw_plural(totals->pages_skipped));
    if (engine->outcome.prune_log.counts.count) /* which threads and ranks meet in any order */
        qsort(engine->outcome.prune_log.counts.entries, engine->outcome.prune_log.counts.count,
              sizeof(pfw_entry *), pfw_entry_by_key);
    for (size_t i = 0; i < engine->outcome.prune_log.counts.count; i++) {
        const pfw_entry *entry = engine->outcome.prune_log.counts.entries[i];
        pfw_say(trace, PFW_NOTE, "explain: %" PRIu64 " pruned: %s", *PFW_VALUE(entry, uint64_t),
                entry->key.data);
    }
}

void pfw_explain(pfw_engine *engine, const pfw_stores_result *result)
{
    pfw_trace *trace = engine->pass.trace;
    const pfw_consumer *consumer = engine->pass.consumer;
    bool only_prepares = consumer->quiet && consumer->keep_input;
    if (trace->options.explain && !only_prepares)
        explain_scan(engine, result);
    if (trace->index_noted)
        return;
    bool unwritten = result->write_error.code != PFW_OK;
    bool rebuilt = !unwritten && engine->pass.writes_index;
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
    else if (unwritten && engine->pass.consumer->index.need != PFW_INDEX_REQUIRED)
        pfw_say(trace, PFW_NOTE,
                "no index was written, which only costs time (%s); --index-dir puts it elsewhere, "
                "and --no-auto-index stops trying",
                result->write_error.message);
    trace->index_noted =
        unwritten || result->damaged_stores || result->too_large || *result->exposing;
}
