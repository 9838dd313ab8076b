#include "scan/recall.h"

enum { FILES_AT_ONCE = 256 };

typedef struct {
    pfw_stores *stores;
    const pfw_stop *stop;
    pfw_file *files;
    size_t count;
    atomic_size_t next;
} recaller;

static void recall_some(void *shared, unsigned worker)
{
    (void)worker;
    recaller *r = shared;
    pfw_lookups lookups = {0};
    for (size_t first;
         !pfw_stopped(r->stop) && (first = atomic_fetch_add(&r->next, FILES_AT_ONCE)) < r->count;)
        for (size_t i = first; i < PFW_MIN(first + FILES_AT_ONCE, r->count); i++)
            pfw_stores_recall(r->stores, &r->files[i], &lookups);
    pfw_lookups_end(&lookups);
}

/* Opening a store costs as much as opening about a hundred files. */
static bool is_worth_it(const pfw_file *files, size_t count)
{
    size_t roots = 1;
    for (size_t i = 1; i < count; i++)
        roots += !pfw_files_share_root(&files[i - 1], &files[i]);
    return count / roots >= FILES_AT_ONCE;
}

void pfw_recall_openings(pfw_trace *trace)
{
    enum { MOST_THREADS = 8 };
    pfw_buf *list = &trace->dataset->list.files;
    recaller r = {.stop = &trace->stop,
                  .files = PFW_ITEMS(list, pfw_file),
                  .count = PFW_LENGTH(list, pfw_file)};
    if (trace->options.index_mode == PFW_INDEX_OFF || !is_worth_it(r.files, r.count))
        return;
    pfw_stores_options options = pfw_stores_options_for(trace, false);
    options.writes = false;
    if (!(r.stores = pfw_stores_new(&options)))
        return;
    size_t threads = PFW_MIN(PFW_MIN(trace->options.threads, MOST_THREADS), pfw_stores_at_once());
    pfw_run_workers((unsigned)threads, recall_some, &r);
    pfw_stores_close(r.stores, false, &(pfw_stores_result){0});
}
