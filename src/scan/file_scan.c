#include "scan/file_scan.h"

#include <stdlib.h>

void pfw_file_scan_init(pfw_file_scan *scan, const pfw_pass *pass, const pfw_input *input)
{
    *scan = (pfw_file_scan){.pass = pass,
                            .input = input,
                            .turn_lock = PTHREAD_MUTEX_INITIALIZER,
                            .turn_passed = PTHREAD_COND_INITIALIZER,
                            .build.lock = PTHREAD_MUTEX_INITIALIZER,
                            .build.figures.lock = PTHREAD_MUTEX_INITIALIZER,
                            .nameless_row = UINT64_MAX,
                            .whole = PFW_LAZY_INIT};
}

void pfw_file_scan_free(pfw_file_scan *scan)
{
    pfw_text_state_free(&scan->text);
    pfw_stored_state_free(&scan->stored);
    pfw_build_state_free(&scan->build);
    pfw_entry_handle_release(&scan->index);
    pfw_report_free(&scan->report);
    pfw_context_free(scan->context);
    pfw_lazy_free(&scan->whole);
    pthread_mutex_destroy(&scan->turn_lock);
    pthread_cond_destroy(&scan->turn_passed);
    free(scan->error);
}

void pfw_worker_free(pfw_worker *worker)
{
    pfw_parser_free(worker->parser);
    pfw_encoder_free(worker->encoder);
    pfw_decoder_free(worker->decoder);
    pfw_decoder_free(worker->context_decoder);
    pfw_buf_free(&worker->block);
    pfw_buf_free(&worker->gzip_damage);
    pfw_buf_free(&worker->links);
    pfw_buf_free(&worker->key);
    pfw_buf_free(&worker->encoded);
    pfw_buf_free(&worker->fetched);
    pfw_buf_free(&worker->context_bytes);
    pfw_buf_free(&worker->used_hashes);
    pfw_chunk_free(&worker->keys);
}

pfw_status pfw_job_fetch(pfw_job *job, pfw_error *err)
{
    pfw_file_scan *scan = job->scan;
    const pfw_pass *pass = scan->pass;
    if (pfw_stopped(&pass->stop))
        return pfw_fail_canceled(err);
    if (job->sequence == 0 && pass->stores) {
        pfw_stores_look_up(pass->stores, scan->input->file, job->lookups, &scan->index);
        scan->stored.active =
            scan->index.state == PFW_ENTRY_FRESH && !pass->consumer->index.rebuild;
    }
    if (pass->consumer->reads == PFW_READS_OUTLINES && !scan->stored.active) {
        job->is_last = true;
        return PFW_OK;
    }
    if (scan->stored.active)
        PFW_TRY(pfw_stored_fetch(job, err));
    job->is_text = !scan->stored.active;
    return job->is_text ? pfw_text_fetch(job, err) : PFW_OK;
}

pfw_status pfw_job_parse(pfw_job *job, pfw_error *err)
{
    return job->is_text ? pfw_text_parse(job, err) : PFW_OK;
}

pfw_status pfw_job_next(pfw_job *job, const pfw_linked **linked, pfw_error *err)
{
    if (!job->is_text)
        return pfw_stored_next(job, linked, err);
    *linked = job->next_chunk < job->parsed.chunk_count
                  ? &PFW_ITEMS(&job->worker->links, pfw_linked)[job->next_chunk++]
                  : NULL;
    return PFW_OK;
}

pfw_status pfw_check_passes_agree(const pfw_file_scan *scan, pfw_error *err)
{
    int os_errno = scan->error ? scan->error->os_errno : 0;
    bool counts = scan->pass->consumer->quiet ? os_errno : !scan->error;
    return counts ? pfw_file_note_pass(scan->input->file, os_errno, err) : PFW_OK;
}

pfw_context *pfw_new_file_context(const pfw_pass *pass, unsigned needs, bool lines)
{
    pfw_context *context = pfw_context_new(needs, lines);
    /* The records of a million paths take 300 MB. */
    if (context && needs & PFW_NEED_RECORDS)
        pfw_context_limit(context, pass->trace->options.memory_budget / 4);
    return context;
}
