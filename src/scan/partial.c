/*
 * partial.c - a partial is: a fingerprint of the job, the number of parts, those that it covers,
 * their scans' outcomes, the state, and a checksum of all that.
 */
#include "scan/partial.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/hash.h"

void pfw_partial_header_free(pfw_partial_header *h)
{
    pfw_buf_free(&h->covered);
    pfw_keyset_free(&h->seen);
    pfw_buf_free(&h->outcomes);
}

static uint64_t checksum_of(pfw_text bytes)
{
    return pfw_hash(bytes, pfw_hash(pfw_text_of("pfwkit partial " PFW_VERSION), 0));
}

uint64_t pfw_parts_fingerprint(const pfw_trace *trace, const pfw_parts *parts)
{
    uint64_t hash = parts->fingerprint;
    for (size_t i = 0; i < trace->input_count; i++) {
        const pfw_file *file = trace->inputs[i].file;
        hash = pfw_mix(hash + file->stamp.size) + (uint64_t)file->stamp.modified_ns;
        hash = pfw_hash(pfw_base_name(file->path), hash);
    }
    return hash;
}

pfw_status pfw_partial_save(const pfw_partial_header *h, const pfw_reducer *reducer, void *state,
                            pfw_buf *out, pfw_error *err)
{
    out->failed |= h->covered.failed;
    pfw_put_varint(out, h->fingerprint);
    pfw_put_varint(out, h->parts);
    pfw_put_varint(out, PFW_LENGTH(&h->covered, uint64_t));
    for (size_t i = 0; i < PFW_LENGTH(&h->covered, uint64_t); i++)
        pfw_put_varint(out, PFW_ITEMS(&h->covered, uint64_t)[i]);
    pfw_put_text(out, pfw_buf_view(&h->outcomes));
    reducer->save(state, out);
    pfw_buf_add(out, &(uint64_t){checksum_of(pfw_buf_view(out))}, sizeof(uint64_t));
    return pfw_buf_check(out, err);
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

static pfw_status take_partial(pfw_partial_header *h, const pfw_reducer *reducer, void *state,
                               pfw_partial partial, pfw_error *err)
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
    if (!reducer->load(state, &in) || h->seen.keys.failed || h->covered.failed ||
        h->outcomes.failed)
        return pfw_fail_memory(err);
    return in.bad || pfw_cursor_left(&in) ? fail_damaged(err) : PFW_OK;
}

static pfw_status take_partials(pfw_partial_header *h, const pfw_reducer *reducer, void *state,
                                const pfw_partial *partials, size_t count, pfw_error *err)
{
    if (!partials || !count)
        return pfw_fail(err, PFW_EINVAL, "no partial result given");
    for (size_t i = 0; i < count; i++)
        PFW_TRY(take_partial(h, reducer, state, partials[i], err));
    return PFW_OK;
}

pfw_status pfw_partials_load(pfw_partial_header *h, const pfw_trace *trace, const pfw_parts *parts,
                             const pfw_reducer *reducer, void *state, pfw_error *err)
{
    PFW_TRY(take_partials(h, reducer, state, parts->partials, parts->count, err));
    size_t covered = PFW_LENGTH(&h->covered, uint64_t);
    if (h->fingerprint != pfw_parts_fingerprint(trace, parts))
        return fail_other_job(err);
    if (covered != h->parts)
        return pfw_fail(err, PFW_EINVAL, "only %zu of %" PRIu64 " parts are given", covered,
                        h->parts);
    return PFW_OK;
}

pfw_status pfw_merge_partials(const pfw_partial *partials, size_t count, const pfw_reducer *reducer,
                              void *state, pfw_buf *out, pfw_error *err)
{
    pfw_partial_header h = {0};
    pfw_status st = take_partials(&h, reducer, state, partials, count, err);
    if (st == PFW_OK)
        st = pfw_partial_save(&h, reducer, state, out, err);
    pfw_partial_header_free(&h);
    return st;
}
