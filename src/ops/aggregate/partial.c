/*
 * partial.c - an aggregation in parts.
 *
 * A partial is: a fingerprint of the job, the number of parts, those that it covers, their scans'
 * outcomes, the fold, and a checksum of all that.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/keyset.h"
#include "ops/aggregate/aggregate.h"

/* All that a partial holds beside its fold. */
typedef struct {
    uint64_t fingerprint, parts;
    pfw_buf covered; /* of uint64_t */
    pfw_keyset seen; /* the same */
    pfw_buf outcomes;
} header;

static void free_header(header *h)
{
    pfw_buf_free(&h->covered);
    pfw_keyset_free(&h->seen);
    pfw_buf_free(&h->outcomes);
}

static uint64_t checksum_of(pfw_text bytes)
{
    return pfw_hash(bytes, pfw_hash(pfw_text_of("pfwkit partial " PFW_VERSION), 0));
}

static uint64_t fingerprint_of(const pfw_trace *trace, const pfw_plan *plan, const pfw_fold *fold)
{
    uint64_t hash = pfw_hash(pfw_buf_view(&plan->text), pfw_fold_fingerprint(fold, 0));
    hash = pfw_hash((pfw_text){(const char *)&plan->part, sizeof plan->part}, hash);
    for (size_t i = 0; i < trace->input_count; i++) {
        const pfw_file *file = trace->inputs[i].file;
        hash = pfw_mix(hash + file->stamp.size) + (uint64_t)file->stamp.modified_ns;
        hash = pfw_hash(pfw_base_name(file->path), hash);
    }
    return hash;
}

static pfw_status write_partial(const header *h, pfw_fold_job *job, pfw_writer *writer,
                                pfw_error *err)
{
    pfw_buf out = {.failed = h->covered.failed};
    pfw_put_varint(&out, h->fingerprint);
    pfw_put_varint(&out, h->parts);
    pfw_put_varint(&out, PFW_LENGTH(&h->covered, uint64_t));
    for (size_t i = 0; i < PFW_LENGTH(&h->covered, uint64_t); i++)
        pfw_put_varint(&out, PFW_ITEMS(&h->covered, uint64_t)[i]);
    pfw_put_text(&out, pfw_buf_view(&h->outcomes));
    pfw_folds_put(job, &out);
    pfw_buf_add(&out, &(uint64_t){checksum_of(pfw_buf_view(&out))}, sizeof(uint64_t));
    pfw_write_buf(writer, &out);
    pfw_buf_free(&out);
    return pfw_writer_commit(writer, PFW_OK, err);
}

static pfw_status fail_damaged(pfw_error *err)
{
    return pfw_fail(err, PFW_EINVAL,
                    "a partial result is damaged, or from another release of pfwkit");
}

static pfw_status fail_other_job(pfw_error *err)
{
    return pfw_fail(err, PFW_EINVAL,
                    "a partial result is of other files, options or parts; did a trace change "
                    "meanwhile?");
}

static pfw_status take_partial(header *h, pfw_fold_job *job, pfw_partial partial, pfw_error *err)
{
    uint64_t checksum;
    if (!partial.data || partial.size < sizeof checksum)
        return fail_damaged(err);
    pfw_text body = {partial.data, partial.size - sizeof checksum};
    memcpy(&checksum, body.data + body.size, sizeof checksum);
    if (checksum != checksum_of(body))
        return fail_damaged(err);

    pfw_cursor in = pfw_cursor_on(body);
    uint64_t fingerprint = pfw_get_varint(&in), parts = pfw_get_varint(&in);
    if (h->parts && (fingerprint != h->fingerprint || parts != h->parts))
        return fail_other_job(err);
    h->fingerprint = fingerprint;
    h->parts = parts;
    for (size_t left = pfw_get_count(&in); left; left--) {
        uint64_t part = pfw_get_at_most(&in, parts - 1);
        if (pfw_keyset_has(&h->seen, part))
            return pfw_fail(err, PFW_EINVAL, "part %" PRIu64 " is given twice", part);
        pfw_keyset_add(&h->seen, part);
        pfw_buf_add(&h->covered, &part, sizeof part);
    }
    pfw_buf_text(&h->outcomes, pfw_get_text(&in));
    if (!pfw_folds_take(job, &in) || h->seen.keys.failed || h->covered.failed || h->outcomes.failed)
        return pfw_fail_memory(err);
    return in.bad || pfw_cursor_left(&in) ? fail_damaged(err) : PFW_OK;
}

static pfw_status take_partials(header *h, pfw_fold_job *job, const pfw_partial *partials,
                                size_t count, pfw_error *err)
{
    if (!partials || !count)
        return pfw_fail(err, PFW_EINVAL, "no partial result given");
    for (size_t i = 0; i < count; i++)
        PFW_TRY(take_partial(h, job, partials[i], err));
    return PFW_OK;
}

pfw_status pfw_write_partial(pfw_trace *trace, const pfw_plan *plan, pfw_fold_job *job,
                             uint32_t part, uint32_t parts, pfw_writer *writer, pfw_error *err)
{
    uint8_t *uses = NULL;
    PFW_TRY(pfw_choose_part(trace, part, parts, &uses, err));
    header h = {.fingerprint = fingerprint_of(trace, plan, job->folds), .parts = parts};
    pfw_buf_add(&h.covered, &(uint64_t){part}, sizeof(uint64_t));
    pfw_fold_job own = *job;
    own.share = &(pfw_share){.uses = uses, .outcome = &h.outcomes};
    pfw_status st = pfw_run_folds(trace, plan, &own, err);
    if (st == PFW_OK)
        st = write_partial(&h, job, writer, err);
    free(uses);
    free_header(&h);
    return st;
}

pfw_status pfw_finish_partials(pfw_trace *trace, const pfw_plan *plan, pfw_fold_job *job,
                               const pfw_partial *partials, size_t count, pfw_error *err)
{
    header h = {0};
    pfw_status st = take_partials(&h, job, partials, count, err);
    size_t covered = PFW_LENGTH(&h.covered, uint64_t);
    if (st == PFW_OK && h.fingerprint != fingerprint_of(trace, plan, job->folds))
        st = fail_other_job(err);
    if (st == PFW_OK && covered != h.parts)
        st = pfw_fail(err, PFW_EINVAL, "only %zu of %" PRIu64 " parts are given", covered, h.parts);
    pfw_fold_job own = *job;
    own.share = &(pfw_share){.outcomes = pfw_buf_view(&h.outcomes)};
    if (st == PFW_OK)
        st = pfw_run_folds(trace, plan, &own, err);
    free_header(&h);
    return st;
}

pfw_status pfw_aggregate_merge(const pfw_partial *partials, size_t count, const pfw_output *output,
                               pfw_error *err)
{
    header h = {0};
    pfw_fold fold = {0};
    pfw_dictionary dictionary = PFW_DICTIONARY_INIT;
    pfw_fold_job job = {.folds = &fold, .count = 1, .dictionary = &dictionary};
    pfw_writer writer = {0};
    pfw_status st = pfw_writer_init(&writer, output, (pfw_format[]){PFW_FORMAT_TRACE, 0}, err);
    if (st == PFW_OK)
        st = take_partials(&h, &job, partials, count, err);
    if (st == PFW_OK)
        st = pfw_writer_open(&writer, NULL, err);
    if (st == PFW_OK)
        st = write_partial(&h, &job, &writer, err);
    pfw_writer_close(&writer);
    pfw_groups_clear(&fold.groups);
    pfw_dictionary_free(&dictionary);
    free_header(&h);
    return st;
}
