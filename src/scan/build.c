/* build.c - writes a file's entry in the index as a by-product of reading its text. */
#include "index/codec/summarize.h"
#include "scan/file_scan.h"

enum { SUMMARIES_BYTES = 256 << 10 };

void pfw_build_state_free(pfw_build_state *build)
{
    pfw_entry_free(&build->entry);
    pfw_buf_free(&build->summaries);
    pfw_keyset_free(&build->undefined);
    pfw_figure_sums_free(&build->figures);
    pthread_mutex_destroy(&build->lock);
}

static pfw_stored_chunk *chunk_at(pfw_build_state *build, size_t number)
{
    return &PFW_ITEMS(&build->entry.chunks, pfw_stored_chunk)[number];
}

static void find_fact_pages(const pfw_linked *linked, unsigned facts, pfw_stored_chunk *stored)
{
    pfw_chunk *chunk = linked->chunk;
    const pfw_selection *by_shape = pfw_rows_by_shape(chunk);
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        unsigned adds = facts & pfw_facts_of_role(linked->roles[i], chunk->shapes[i]);
        pfw_page_set *pages = adds == PFW_ADDED_PATHS ? &stored->path_pages : &stored->fact_pages;
        for (uint32_t k = 0; adds && k < by_shape[i].count; k++)
            *pages |= (pfw_page_set)1 << by_shape[i].rows[k] / PFW_PAGE_ROWS;
    }
    if (facts & PFW_ADDED_BY_EVENTS)
        stored->fact_pages = PFW_ALL_PAGES >> (63 - (chunk->rows - 1) / PFW_PAGE_ROWS);
}

void pfw_build_link(pfw_file_scan *scan, pfw_linked *linked, unsigned facts)
{
    pfw_build_state *build = &scan->build;
    const pfw_chunk *chunk = linked->chunk;
    pfw_stored_chunk stored = {.extent = pfw_chunk_extent(chunk)};
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        pfw_role role = linked->roles[i];
        stored.events += pfw_role_is_event(role) ? chunk->shape_rows[i] : 0;
        stored.has_metadata |= pfw_role_is_metadata(role);
        stored.has_notes |= pfw_role_is_metadata(role) && !pfw_role_defines_hash(role);
    }
    if (facts)
        find_fact_pages(linked, facts, &stored);
    pthread_mutex_lock(&build->lock);
    linked->number = PFW_LENGTH(&build->entry.chunks, pfw_stored_chunk);
    pfw_buf_add(&build->entry.chunks, &stored, sizeof stored);
    /* A refusal is to be repeated by every read, and a later release may lift the limit. */
    const uint64_t *damage = scan->report.damage.counts;
    if (damage[PFW_DAMAGE_TOO_LONG] || damage[PFW_DAMAGE_TOO_DEEP])
        build->obstacle = "it has a record past the limits";
    else if (build->entry.chunks.failed)
        build->obstacle = "out of memory";
    pthread_mutex_unlock(&build->lock);
}

static const char *store_blob(pfw_file_scan *scan, const pfw_buf *bytes, pfw_blob *blob)
{
    if (bytes->failed)
        return "out of memory";
    return pfw_store_add_blob(scan->index.store, pfw_buf_view(bytes), blob)
               ? NULL
               : "the index cannot be written";
}

/* Under the lock. */
static void store_summaries(pfw_file_scan *scan)
{
    pfw_build_state *build = &scan->build;
    pfw_blob blob = {0};
    if (build->obstacle || (!build->summaries.size && !build->summaries.failed))
        return;
    build->obstacle = store_blob(scan, &build->summaries, &blob);
    pfw_buf_add(&build->entry.summaries, &blob, sizeof blob);
    if (build->entry.summaries.failed)
        build->obstacle = "out of memory";
    build->summaries.size = 0;
}

typedef struct {
    pfw_store *store;
    uint64_t build;
} sharer;

static void share_shapes(void *state, pfw_text strings, uint32_t *numbers)
{
    sharer *s = state;
    s->build = pfw_store_share_shapes(s->store, strings, numbers);
}

static const char *store_pages(pfw_file_scan *scan, pfw_worker *worker, const pfw_linked *linked,
                               const pfw_column_values **columns)
{
    pfw_buf *bytes = &worker->encoded;
    sharer shapes = {.store = scan->index.store};
    pfw_page_list pages;
    pfw_blob blob;
    bytes->size = 0;
    if ((!worker->encoder && !(worker->encoder = pfw_encoder_new())) ||
        !(*columns = pfw_encode(worker->encoder, linked->chunk,
                                (pfw_shape_sharer){share_shapes, &shapes}, bytes)))
        return "out of memory";
    if (!pfw_list_pages(pfw_buf_view(bytes), &pages))
        return "it has a record past the limits";
    const char *obstacle = store_blob(scan, bytes, &blob);
    if (obstacle)
        return obstacle;
    uint32_t head_checksum = pfw_checksum((pfw_text){bytes->data, pages.head_size});
    pthread_mutex_lock(&scan->build.lock);
    pfw_stored_chunk *stored = chunk_at(&scan->build, linked->number);
    scan->build.entry.build = shapes.build;
    stored->blob = blob;
    stored->head_size = pages.head_size;
    stored->head_checksum = head_checksum;
    pthread_mutex_unlock(&scan->build.lock);
    return NULL;
}

static const char *store_summary(pfw_file_scan *scan, pfw_worker *worker, const pfw_linked *linked,
                                 const pfw_summary_source *source)
{
    pfw_build_state *build = &scan->build;
    pfw_buf *bytes = &worker->encoded, *used = &worker->used_hashes;
    bytes->size = used->size = 0;
    if (!pfw_summarize(source, bytes, used))
        return "out of memory";
    uint64_t *keys = PFW_ITEMS(used, uint64_t);
    size_t undefined = pfw_context_undefined(scan->context, keys, PFW_LENGTH(used, uint64_t));

    pthread_mutex_lock(&build->lock);
    pfw_stored_chunk *stored = chunk_at(build, linked->number);
    stored->summary_blob = PFW_LENGTH(&build->entry.summaries, pfw_blob);
    stored->summary_at = build->summaries.size;
    stored->summary_size = bytes->size;
    pfw_buf_text(&build->summaries, pfw_buf_view(bytes));
    for (size_t i = 0; i < undefined; i++)
        pfw_keyset_add(&build->undefined, keys[i]);
    if (build->summaries.size > SUMMARIES_BYTES)
        store_summaries(scan);
    pthread_mutex_unlock(&build->lock);
    return NULL;
}

static bool has_plain_times(pfw_context_state context)
{
    return !context.has_other_units && !context.has_base;
}

static const char *store_chunk(const pfw_job *job, const pfw_linked *linked)
{
    pfw_file_scan *scan = job->scan;
    /* What is stored must not depend on the file's name, on other files, or on text to come. */
    pfw_events events = {.chunk = linked->chunk,
                         .roles = linked->roles,
                         .first_row = linked->start.rows,
                         .facts = {.so_far = scan->context,
                                   .in_microseconds = true,
                                   .counts_from_zero = true,
                                   .rank_in_name = -1},
                         .key = &job->worker->key};
    pfw_summary_source source = {.events = &events, .lines = scan->text.layout.lines};
    const char *obstacle = store_pages(scan, job->worker, linked, &source.columns);
    obstacle = obstacle ? obstacle : store_summary(scan, job->worker, linked, &source);
    /* A file of one chunk is decoded about as soon as its figures would be. */
    bool is_only = job->sequence == 0 && job->is_last && job->parsed.chunk_count == 1;
    if (!obstacle && !is_only && has_plain_times(pfw_context_describe(scan->context)))
        pfw_figure_sums_add(&scan->build.figures, &events);
    return obstacle;
}

void pfw_build_chunk(const pfw_job *job, const pfw_linked *linked)
{
    pfw_file_scan *scan = job->scan;
    pfw_build_state *build = &scan->build;
    pthread_mutex_lock(&build->lock);
    const char *obstacle = build->obstacle;
    pthread_mutex_unlock(&build->lock);
    if (obstacle || !(obstacle = store_chunk(job, linked)))
        return;
    pthread_mutex_lock(&build->lock);
    build->obstacle = obstacle;
    pthread_mutex_unlock(&build->lock);
}

static void store_figures(pfw_file_scan *scan)
{
    pfw_build_state *build = &scan->build;
    if (build->obstacle || build->figures.gave_up || !build->figures.groups.count ||
        !has_plain_times(scan->report.context))
        return;
    pfw_buf bytes = {0};
    pfw_figure_sums_write(&build->figures, &bytes);
    build->obstacle = store_blob(scan, &bytes, &build->entry.figures);
    pfw_buf_free(&bytes);
}

bool pfw_build_end(pfw_file_scan *scan)
{
    pfw_build_state *build = &scan->build;
    if (!build->active || scan->error)
        return false;
    if (!build->unchanged)
        build->obstacle = "it changed while it was read";
    store_summaries(scan);
    store_figures(scan);
    if (build->obstacle)
        return false;

    pfw_index_entry entry = build->entry;
    pfw_buf *undefined = &build->undefined.keys;
    entry.stamp = scan->input->file->stamp;
    entry.is_public = scan->index.is_public;
    entry.opening = scan->input->file->opening;
    entry.report = scan->report;
    entry.defines_its_names =
        !undefined->failed && !pfw_context_undefined(scan->context, PFW_ITEMS(undefined, uint64_t),
                                                     PFW_LENGTH(undefined, uint64_t));
    return pfw_store_add_entry(scan->index.store, pfw_buf_view(&scan->index.key), &entry);
}
