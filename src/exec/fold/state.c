/* state.c - folds as bytes, so that processes can merge them as threads do. */
#include "base/hash.h"
#include "exec/fold/fold.h"

enum { LARGEST_SHIFT = 52 };

static void put_details(const pfw_details *details, pfw_buf *out)
{
    pfw_put_words(out, details->written, sizeof details->written);
    pfw_put_words(out, details->transfer_time, sizeof details->transfer_time);
    pfw_sketch_put(&details->times, out);
    pfw_sketch_put(&details->sizes, out);
    pfw_put_varint(out, details->metric_count);
    for (uint32_t i = 0; i < details->metric_count; i++) {
        const pfw_metric *metric = &details->metrics[i];
        pfw_put_varint(out, metric->name);
        pfw_tally_put(&metric->tally, out);
        pfw_sketch_put(&metric->sketch, out);
    }
}

static void take_limbs(uint64_t into[2], pfw_cursor *in)
{
    uint64_t limbs[2];
    pfw_get_words(in, limbs, sizeof limbs);
    pfw_limbs_add(into, pfw_limbs_get(limbs));
}

static bool take_details(pfw_group *group, unsigned shift, const pfw_buf *ids, pfw_cursor *in)
{
    take_limbs(group->details->written, in);
    take_limbs(group->details->transfer_time, in);
    if (!pfw_sketch_take(&group->details->times, shift, in) ||
        !pfw_sketch_take(&group->details->sizes, shift, in))
        return false;
    for (size_t left = pfw_get_count(in); left && !in->bad; left--) {
        pfw_metric *metric = pfw_group_put_metric(group, pfw_get_id(in, ids));
        pfw_tally tally = pfw_tally_get(in);
        if (!metric || !pfw_sketch_take(&metric->sketch, shift, in))
            return false;
        pfw_tally_merge(&metric->tally, &tally);
    }
    return true;
}

static void put_groups(const pfw_groups *groups, pfw_buf *out)
{
    pfw_put_varint(out, groups->parts);
    pfw_put_varint(out, groups->has_details);
    pfw_put_varint(out, groups->sketch_shift);
    pfw_put_varint(out, groups->count);
    for (size_t i = 0; i < groups->slots; i++) {
        const pfw_group *group = groups->rows[i];
        if (!group)
            continue;
        for (size_t k = 0; k < groups->parts; k++)
            pfw_put_varint(out, group->key[k]);
        pfw_put_varint(out, group->calls);
        pfw_put_signed(out, group->first);
        pfw_put_signed(out, group->last);
        pfw_put_words(out, &group->time, sizeof group->time);
        pfw_put_words(out, &group->size, sizeof group->size);
        if (groups->has_details)
            put_details(group->details, out);
    }
}

static void take_shape(pfw_groups *groups, pfw_cursor *in)
{
    size_t parts = pfw_get_at_most(in, PFW_MOST_KEY_PARTS);
    bool has_details = pfw_get_varint(in);
    unsigned shift = (unsigned)pfw_get_at_most(in, LARGEST_SHIFT);
    if (!groups->slots)
        *groups = (pfw_groups){.parts = parts, .has_details = has_details, .sketch_shift = shift};
    if (groups->parts != parts || groups->has_details != has_details ||
        groups->sketch_shift != shift)
        pfw_cursor_fail(in);
}

static bool take_groups(pfw_groups *groups, const pfw_buf *ids, pfw_cursor *in)
{
    pfw_id key[PFW_MOST_KEY_PARTS] = {0};
    take_shape(groups, in);
    size_t left = pfw_get_count(in);
    if (!pfw_groups_reserve(groups, left))
        return false;
    for (; left && !in->bad; left--) {
        for (size_t k = 0; k < groups->parts; k++)
            key[k] = pfw_get_id(in, ids);
        pfw_group part, *group = pfw_groups_put(groups, key);
        part.calls = pfw_get_varint(in);
        part.first = pfw_get_signed(in);
        part.last = pfw_get_signed(in);
        pfw_get_words(in, &part.time, sizeof part.time);
        pfw_get_words(in, &part.size, sizeof part.size);
        if (!group || (groups->has_details && !take_details(group, groups->sketch_shift, ids, in)))
            return false;
        pfw_group_add(group, &part);
    }
    return true;
}

void pfw_folds_put(const pfw_fold_job *j, pfw_buf *out)
{
    pfw_dictionary_put(j->dictionary, out);
    for (const pfw_fold *fold = j->folds; fold < j->folds + j->count; fold++) {
        pfw_put_words(out, &fold->oddities, sizeof fold->oddities);
        put_groups(&fold->groups, out);
    }
}

bool pfw_folds_take(const pfw_fold_job *j, pfw_cursor *in)
{
    pfw_buf ids = {0};
    bool ok = pfw_dictionary_take(j->dictionary, in, &ids);
    for (pfw_fold *fold = j->folds; ok && fold < j->folds + j->count; fold++) {
        pfw_oddities found;
        pfw_get_words(in, &found, sizeof found);
        pfw_oddities_add(&fold->oddities, &found);
        ok = take_groups(&fold->groups, &ids, in);
    }
    pfw_buf_free(&ids);
    return ok;
}

uint64_t pfw_fold_fingerprint(const pfw_fold *fold, uint64_t seed)
{
    uint64_t numbers[] = {fold->part_count,
                          fold->metric_count,
                          (uint64_t)fold->interval_ns,
                          fold->skips_counters,
                          fold->sizes_counters,
                          fold->omits,
                          fold->splits_bytes,
                          fold->all_args,
                          fold->bandwidths,
                          fold->accuracy > 0 ? pfw_sketch_shift(fold->accuracy) : 0};
    for (size_t i = 0; i < PFW_COUNT(numbers); i++)
        seed = pfw_mix(seed + numbers[i] + 1);
    for (size_t i = 0; i < fold->part_count; i++)
        seed = pfw_hash(fold->parts[i].path, seed + fold->parts[i].kind);
    for (size_t i = 0; i < fold->metric_count; i++)
        seed = pfw_hash(fold->metrics[i], seed);
    return seed;
}
