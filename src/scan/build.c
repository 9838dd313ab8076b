/* build.c - writes a file's entry in the index as a by-product of reading its text. */
#include "index/codec/summarize.h"
#include "scan/file_scan.h"

enum { SUMMARIES_BYTES = 256 << 10 };

void pfw_build_state_free(pfw_build_state *build)
{
    pfw_entry_free(&build->entry);
    pfw_buf_free(&build->summaries);
    pfw_buf_free(&build->summarized);
    pfw_keyset_free(&build->used_hashes);
    pthread_mutex_destroy(&build->lock);
}

static pfw_stored_chunk *chunk_at(pfw_build_state *build, size_t number)
{
    return &PFW_ITEMS(&build->entry.chunks, pfw_stored_chunk)[number];
}

void pfw_build_link(pfw_file_scan *scan, pfw_linked *linked, bool has_facts)
{
    pfw_build_state *build = &scan->build;
    const pfw_chunk *chunk = linked->chunk;
    pfw_stored_chunk stored = {.extent = pfw_chunk_extent(chunk), .has_facts = has_facts};
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        pfw_role role = linked->roles[i];
        stored.events += pfw_role_is_event(role) ? chunk->shape_rows[i] : 0;
        stored.has_metadata |= pfw_role_is_metadata(role);
        stored.has_notes |= pfw_role_is_metadata(role) && !pfw_role_defines_hash(role);
    }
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

/* Under the lock. */
static void store_summaries(pfw_file_scan *scan)
{
    pfw_build_state *build = &scan->build;
    pfw_blob_id id = {0};
    if (build->summaries.failed || build->summarized.failed)
        build->obstacle = "out of memory";
    else if (build->summaries.size &&
             !pfw_store_add_blob(scan->index.store, pfw_buf_view(&build->summaries), &id))
        build->obstacle = "the index cannot be written";
    for (size_t i = 0; i < PFW_LENGTH(&build->summarized, size_t); i++)
        chunk_at(build, PFW_ITEMS(&build->summarized, size_t)[i])->summary_blob = id.sequence;
    build->summaries.size = build->summarized.size = 0;
}

static const char *store_chunk(pfw_file_scan *scan, pfw_worker *worker, const pfw_linked *linked)
{
    pfw_build_state *build = &scan->build;
    pfw_buf *bytes = &worker->encoded;
    bytes->size = 0;
    pfw_summary_source source = {.chunk = linked->chunk, .roles = linked->roles};
    if ((!worker->encoder && !(worker->encoder = pfw_encoder_new())) ||
        !(source.columns = pfw_encode(worker->encoder, linked->chunk, bytes)))
        return "out of memory";
    size_t size = bytes->size;
    pfw_blob_id id;
    if (!pfw_store_add_blob(scan->index.store, pfw_buf_view(bytes), &id))
        return "the index cannot be written";
    pfw_buf *used = &worker->key;
    bytes->size = used->size = 0;
    if (!pfw_summarize(&source, bytes, used))
        return "out of memory";

    pthread_mutex_lock(&build->lock);
    pfw_stored_chunk *stored = chunk_at(build, linked->number);
    build->entry.build = id.build;
    stored->blob = id.sequence;
    stored->size = size;
    stored->summary_at = build->summaries.size;
    stored->summary_size = bytes->size;
    pfw_buf_text(&build->summaries, pfw_buf_view(bytes));
    pfw_buf_add(&build->summarized, &linked->number, sizeof linked->number);
    for (size_t i = 0; i < PFW_LENGTH(used, uint64_t); i++)
        pfw_keyset_add(&build->used_hashes, PFW_ITEMS(used, uint64_t)[i]);
    if (build->summaries.size > SUMMARIES_BYTES)
        store_summaries(scan);
    pthread_mutex_unlock(&build->lock);
    return NULL;
}

void pfw_build_chunk(pfw_file_scan *scan, pfw_worker *worker, const pfw_linked *linked)
{
    pfw_build_state *build = &scan->build;
    pthread_mutex_lock(&build->lock);
    const char *obstacle = build->obstacle;
    pthread_mutex_unlock(&build->lock);
    if (obstacle || !(obstacle = store_chunk(scan, worker, linked)))
        return;
    pthread_mutex_lock(&build->lock);
    build->obstacle = obstacle;
    pthread_mutex_unlock(&build->lock);
}

bool pfw_build_end(pfw_file_scan *scan)
{
    pfw_build_state *build = &scan->build;
    if (!build->active || scan->error)
        return false;
    if (!build->unchanged)
        build->obstacle = "it changed while it was read";
    if (!build->obstacle)
        store_summaries(scan);
    if (build->obstacle)
        return false;

    pfw_index_entry entry = build->entry;
    entry.stamp = scan->input->file->stamp;
    entry.report = scan->report;
    entry.defines_its_names = pfw_defines_all(scan->context, &build->used_hashes);
    return pfw_store_add_entry(scan->index.store, pfw_buf_view(&scan->index.key), &entry);
}
