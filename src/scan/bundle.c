/*
 * bundle.c - one worker reads a run of small files, for a consumer that does not tell files apart.
 *
 * That saves a turn at the scheduler and a search of the catalogue for each. Where the rows need
 * nothing from their files, their stored chunks also become one, so that what is done once for each
 * shape is not done once for each file.
 */
#include "scan/engine.h"

typedef struct {
    pfw_engine *engine;
    pfw_worker *worker;
    unsigned index; /* of the worker */
    pfw_job_output *output;

    /* The chunks that wait to be joined. */
    pfw_fetched parts[PFW_MOST_BUNDLED];
    size_t count;
    uint64_t rows;
    pfw_file_scan *first;
} bundler;

static bool can_join(const pfw_job *job)
{
    const pfw_pass *pass = job->scan->pass;
    const pfw_context_state *context = &job->scan->index.entry.report.context;
    return !job->is_text && job->sequence == 0 && job->is_last && job->fetched.table &&
           job->fetched.pages == PFW_ALL_PAGES && !(pass->needs & ~(unsigned)PFW_NEED_TIMES) &&
           pfw_range_is_all(&pass->consumer->range) && !context->has_other_units &&
           !context->has_base;
}

static pfw_status add_joined(bundler *b, pfw_error *err)
{
    size_t count = b->count;
    pfw_worker *worker = b->worker;
    pfw_linked linked = {0};
    b->count = b->rows = 0;
    if (!count)
        return PFW_OK;
    PFW_TRY(pfw_start_decoding(b->first, &worker->decoder, &worker->fetched, b->parts, count, err));
    PFW_TRY(pfw_decode_pages(b->first, worker->decoder, 0, PFW_CHUNK_PAGES, &linked, err));
    b->output->totals.chunks_scanned += count;
    return pfw_add_chunk(b->engine, &(pfw_job){.scan = b->first, .worker = worker}, &linked,
                         b->index, b->output, err);
}

static pfw_status read_file(bundler *b, pfw_file_scan *scan, pfw_lookups *lookups, pfw_error *err)
{
    for (uint64_t sequence = 0;; sequence++) {
        pfw_job job = {.scan = scan, .worker = b->worker, .sequence = sequence, .lookups = lookups};
        PFW_TRY(pfw_job_fetch(&job, err));
        pfw_totals_add(&b->output->totals, &job.pruned);
        bool joins = can_join(&job);
        if (joins ? b->rows + job.fetched.rows > PFW_CHUNK_ROWS : job.is_text || job.fetched.size)
            PFW_TRY(add_joined(b, err));
        if (joins) {
            b->first = b->count ? b->first : scan;
            b->parts[b->count++] = job.fetched;
            b->rows += job.fetched.rows;
        } else {
            PFW_TRY(pfw_finish_job(b->engine, &job, b->index, b->output, err));
        }
        if (job.is_last)
            return PFW_OK;
    }
}

pfw_status pfw_read_bundle(pfw_engine *engine, const pfw_bundle *bundle, pfw_worker *worker,
                           unsigned index, pfw_job_output *output, pfw_error *err)
{
    bundler b = {.engine = engine, .worker = worker, .index = index, .output = output};
    pfw_lookups lookups = {0};
    pfw_status st = PFW_OK;
    for (size_t i = 0; st == PFW_OK && i < bundle->count; i++) {
        st = read_file(&b, bundle->scans[i], &lookups, err);
        bundle->scans[i]->nameless_row = output->nameless_row;
        output->nameless_row = UINT64_MAX;
    }
    pfw_lookups_end(&lookups);
    return st == PFW_OK ? add_joined(&b, err) : st;
}

size_t pfw_bundle_size(const pfw_engine *engine, size_t first)
{
    enum { SMALL_FILE = 64 << 10, MOST_BYTES = 512 << 10 }; /* on disk */
    const pfw_consumer *consumer = engine->pass.consumer;
    const pfw_input *inputs = engine->inputs + first;
    size_t left = engine->input_count - first, count = 0;
    /* Each thread is to get a few, so that none is left with much when the others are done. */
    size_t most = engine->input_count / (2 * (size_t)engine->pass.trace->options.threads);
    most = consumer->ignores_files ? PFW_MIN(PFW_MIN(most, left), PFW_MOST_BUNDLED) : 0;
    for (uint64_t bytes = 0; count < most; count++) {
        const pfw_file *file = inputs[count].file;
        bytes += file->stamp.size;
        if (file->stamp.size > SMALL_FILE || bytes > MOST_BYTES || file->is_pipe ||
            file->is_stdin || !pfw_files_share_root(inputs->file, file) ||
            (consumer->share && consumer->share->uses[inputs[count].number] == PFW_VISITS))
            break;
    }
    return PFW_MAX(count, 1);
}
