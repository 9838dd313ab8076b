/*
 * fold.c - runs folds on threads.
 *
 * Each thread fills groups of its own, and moves them to the shared ones when
 * they grow many, so memory does not multiply with the threads.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "exec/fold/add.h"

enum { MOST_OWN_GROUPS = 1 << 14 };

typedef struct {
    pfw_trace *trace;
    const pfw_fold_job *job;
    pthread_mutex_t lock; /* for the folds' own groups and oddities */
} runner;

static bool hand_over(runner *r, pfw_groups *own, size_t fold)
{
    pthread_mutex_lock(&r->lock);
    bool merged = pfw_groups_merge(&r->job->folds[fold].groups, own, NULL);
    pthread_mutex_unlock(&r->lock);
    pfw_groups_clear(own);
    return merged;
}

static pfw_status add_batch(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    runner *r = state;
    pfw_fold_worker *worker = selected->local;
    for (size_t i = 0; selected->matched.count && i < r->job->count; i++) {
        pfw_groups *own = &worker->groups[i];
        pfw_oddities found = {0};
        if (!pfw_fold_add(&r->job->folds[i], own, worker, selected, &found))
            return pfw_fail_memory(err);
        if (own->count > MOST_OWN_GROUPS) {
            pfw_name_memos_free(&worker->names);
            if (!hand_over(r, own, i))
                return pfw_fail_memory(err);
        }
        pthread_mutex_lock(&r->lock);
        pfw_oddities_add(&r->job->folds[i].oddities, &found);
        pthread_mutex_unlock(&r->lock);
    }
    return r->job->observe ? r->job->observe(r->job->state, selected, err) : PFW_OK;
}

static pfw_status end_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    runner *r = state;
    const pfw_fold_job *job = r->job;
    pthread_mutex_lock(&r->lock);
    job->folds->oddities.has_halves |= end->report && end->report->has_halves;
    pthread_mutex_unlock(&r->lock);
    return job->end_file ? job->end_file(job->state, end, err) : PFW_OK;
}

static unsigned needs_of(const pfw_fold *fold)
{
    unsigned needs = PFW_NEED_TIMES | (fold->query ? fold->query->needs : 0);
    for (const pfw_key_part *part = fold->parts; part < fold->parts + fold->part_count; part++) {
        if (part->kind == PFW_PART_NAME)
            needs |= pfw_text_ends(part->path, "fhash") ? PFW_NEED_FILE_NAMES : PFW_NEED_HOST_NAMES;
        bool uses_facts = part->kind >= PFW_PART_FILE_NAME && part->kind <= PFW_PART_RANK;
        needs |= part->kind == PFW_PART_FILE_NAME ? PFW_NEED_FACTS
                 : uses_facts                     ? PFW_NEED_PROCESSES
                                                  : pfw_path_needs(part->path);
    }
    for (size_t i = 0; i < fold->metric_count; i++)
        needs |= pfw_path_needs(fold->metrics[i]);
    return needs;
}

static bool has_part(const pfw_fold *fold, pfw_part_kind kind)
{
    for (size_t i = 0; i < fold->part_count; i++)
        if (fold->parts[i].kind == kind)
            return true;
    return false;
}

static bool can_take_figures(const pfw_fold *fold)
{
    unsigned shift = fold->groups.sketch_shift;
    for (const pfw_key_part *part = fold->parts; part < fold->parts + fold->part_count; part++)
        if (part->kind <= PFW_PART_NAME && !pfw_keys_have_field(part->path))
            return false;
    return !has_part(fold, PFW_PART_FILE_KEY) && !has_part(fold, PFW_PART_FILE_NAME) &&
           !has_part(fold, PFW_PART_BUCKET) && !fold->metric_count && !fold->all_args &&
           !fold->bandwidths && pfw_keys_can_answer(fold->query) &&
           (!shift || shift == pfw_sketch_shift(PFW_DEFAULT_ACCURACY));
}

static bool begin_worker(void *state, void *local)
{
    const pfw_fold_job *job = ((runner *)state)->job;
    pfw_fold_worker *worker = local;
    worker->interner.dictionary = job->dictionary;
    worker->groups = calloc(job->count + 1, sizeof(pfw_groups));
    for (size_t k = 0; worker->groups && k < job->count; k++)
        worker->groups[worker->fold_count++] =
            pfw_groups_like(&job->folds[k].groups, job->folds[k].part_count);
    return worker->groups;
}

static bool merge_worker(void *state, void *local)
{
    runner *r = state;
    pfw_fold_worker *worker = local;
    for (size_t k = 0; k < r->job->count; k++)
        if (!hand_over(r, &worker->groups[k], k))
            return false;
    r->job->folds->oddities.unusable_metrics += worker->unusable_metrics;
    return true;
}

static void release_worker(void *local)
{
    pfw_fold_worker *worker = local;
    for (size_t k = 0; k < worker->fold_count; k++)
        pfw_groups_clear(&worker->groups[k]);
    pfw_interner_free(&worker->interner);
    pfw_name_memos_free(&worker->names);
    pfw_buf_free(&worker->sources);
    free(worker->groups);
}

static void save(void *state, pfw_buf *out)
{
    pfw_folds_put(((runner *)state)->job, out);
}

static bool load(void *state, pfw_cursor *in)
{
    return pfw_folds_take(((runner *)state)->job, in);
}

static void forget(void *state)
{
    const pfw_fold_job *job = ((runner *)state)->job;
    for (size_t i = 0; i < job->count; i++)
        pfw_groups_clear(&job->folds[i].groups);
    pfw_map_free(&job->dictionary->values);
}

/* Folds may see the same events, so their counts do not add up. */
static pfw_oddities most_oddities(const pfw_fold_job *job)
{
    pfw_oddities all = {0};
    for (size_t k = 0; k < job->count; k++) {
        const pfw_oddities *own = &job->folds[k].oddities;
        all.unusable_metrics += own->unusable_metrics;
        all.implausible = PFW_MAX(all.implausible, own->implausible);
        all.aggregates = PFW_MAX(all.aggregates, own->aggregates);
        all.lossy = PFW_MAX(all.lossy, own->lossy);
        all.undecided = PFW_MAX(all.undecided, own->undecided);
    }
    return all;
}

static void report(pfw_trace *trace, const pfw_oddities *all)
{
    if (all->implausible)
        pfw_say(trace, PFW_WARNING,
                "%" PRIu64 " event%s with implausible times: counted, but left out of all times; "
                "`pfw validate` says where",
                all->implausible, pfw_plural(all->implausible));
    if (all->unusable_metrics)
        pfw_say(trace, PFW_WARNING,
                "the metrics leave out %" PRIu64 " value%s: only numbers below 1e20 are summed",
                all->unusable_metrics, pfw_plural(all->unusable_metrics));
    pfw_warn_of_undecided_aggregates(trace, all->undecided);
    pfw_warn_of_lossy_aggregates(trace, all->lossy);
    if (all->aggregates)
        pfw_say(trace, PFW_NOTE,
                "%" PRIu64 " aggregate record%s counted as the calls in them; deviations and "
                "percentiles give each such call its record's mean",
                all->aggregates, pfw_plural(all->aggregates));
}

static pfw_status finish(void *state, pfw_error *err)
{
    const runner *r = state;
    if (!pfw_dictionary_rank(r->job->dictionary))
        return pfw_fail_memory(err);
    for (size_t i = 0; i < r->job->count; i++)
        pfw_groups_seal(&r->job->folds[i].groups, r->job->dictionary);
    pfw_oddities all = most_oddities(r->job);
    report(r->trace, &all);
    return PFW_OK;
}

static const pfw_reducer reducer = {.local_size = sizeof(pfw_fold_worker),
                                    .begin = begin_worker,
                                    .merge = merge_worker,
                                    .release = release_worker,
                                    .save = save,
                                    .load = load,
                                    .forget = forget};

/* Follows a reduction with this status, and finishes it. */
static pfw_status add_pairs(runner *r, const pfw_plan *plan, unsigned needs, pfw_status status,
                            pfw_error *err)
{
    const pfw_fold_job *job = r->job;
    uint64_t has_halves = job->folds->oddities.has_halves;
    PFW_TRY(pfw_agree(r->trace, &has_halves, err));
    if (has_halves) {
        for (size_t i = 0; !pfw_leads(r->trace) && i < job->count; i++)
            job->folds[i].oddities = (pfw_oddities){0}; /* they were passed on */
        PFW_TRY(pfw_fold_pairs(r->trace, plan, job, needs, err));
        PFW_TRY(pfw_reduce_state(r->trace, &reducer, r, PFW_OK, err));
    }
    if (pfw_leads(r->trace))
        PFW_TRY(finish(r, err));
    return status;
}

pfw_status pfw_run_folds(pfw_trace *trace, const pfw_plan *plan, pfw_fold_job *job, pfw_error *err)
{
    runner r = {.trace = trace, .job = job, .lock = PTHREAD_MUTEX_INITIALIZER};
    pfw_consumer consumer = {.query = &plan->query,
                             .range = plan->part,
                             .keep_input = true, /* for pairs and pfw_check_fields */
                             .times_pairs = true,
                             .needs = job->observe ? PFW_NEED_FACTS : 0,
                             .unpruned = job->observe != NULL,
                             .tuning.only_matches = !job->observe,
                             .takes_figures = !job->observe,
                             .ignores_files = !job->observe,
                             .index.rebuild = job->rebuilds_index,
                             .add = add_batch,
                             .end_file = end_file,
                             .state = &r};
    if (job->rebuilds_index)
        PFW_TRY(pfw_check_index_writing(trace, err));
    uint64_t fingerprint = pfw_plan_fingerprint(plan, 0);
    for (pfw_fold *fold = job->folds; fold < job->folds + job->count; fold++) {
        fold->groups.parts = fold->part_count;
        fold->groups.has_details =
            fold->splits_bytes || fold->accuracy > 0 || fold->metric_count || fold->all_args;
        fold->groups.sketch_shift = fold->accuracy > 0 ? pfw_sketch_shift(fold->accuracy) : 0;
        consumer.needs |= needs_of(fold);
        consumer.takes_figures &= can_take_figures(fold);
        consumer.ignores_files &= !has_part(fold, PFW_PART_INPUT);
        consumer.tuning.ignores_starts |= (fold->omits & PFW_OMIT_STARTS) != 0;
        fingerprint = pfw_fold_fingerprint(fold, fingerprint);
    }
    if (job->parts)
        job->parts->fingerprint = fingerprint;
    pfw_status st = pfw_reduce(trace, &consumer, &reducer, job->parts, err);
    if (pfw_scan_completed(st) && !(job->parts && job->parts->out))
        st = add_pairs(&r, plan, consumer.needs, st, err);
    pthread_mutex_destroy(&r.lock);
    return st;
}

pfw_status pfw_merge_fold_partials(const pfw_partial *partials, size_t count, pfw_buf *out,
                                   pfw_error *err)
{
    pfw_fold fold = {0};
    pfw_dictionary dictionary = PFW_DICTIONARY_INIT;
    runner r = {.job = &(pfw_fold_job){.folds = &fold, .count = 1, .dictionary = &dictionary}};
    pfw_status st = pfw_merge_partials(partials, count, &reducer, &r, out, err);
    pfw_groups_clear(&fold.groups);
    pfw_dictionary_free(&dictionary);
    return st;
}

pfw_status pfw_fold_key_by_names(pfw_fold *fold, const pfw_field_list *fields, pfw_error *err)
{
    for (size_t i = 0; i < fields->count; i++) {
        pfw_text path = fields->paths[i];
        if (fold->part_count + 3 > PFW_MOST_KEY_PARTS)
            return pfw_fail(err, PFW_EINVAL, "more than the limit of %zu fields to group by", i);
        if (pfw_text_is(path, "pid_tid")) {
            pfw_fold_key(fold, PFW_PART_FIELD, "pid");
            pfw_fold_key(fold, PFW_PART_FIELD, "tid");
            fold->parts[fold->part_count - 1].joins_previous = true;
        } else {
            bool is_hash = pfw_text_among(path, "fhash hhash");
            fold->parts[fold->part_count++] =
                (pfw_key_part){.kind = is_hash ? PFW_PART_NAME : PFW_PART_FIELD, .path = path};
        }
    }
    return PFW_OK;
}

pfw_status pfw_parse_interval(const char *text, int64_t *ns, pfw_error *err)
{
    pfw_text given = pfw_text_trim(pfw_text_of(text ? text : "5s"));
    pfw_buf microseconds = {0};
    bool valid = pfw_parse_time(given, &microseconds), failed = microseconds.failed;
    valid = valid && !failed &&
            pfw_number_floor(pfw_buf_view(&microseconds), pfw_is_number(given) ? 6 : 3, ns) <=
                PFW_ROUNDED &&
            *ns > 0 && pfw_duration_is_plausible(*ns);
    pfw_buf_free(&microseconds);
    if (failed)
        return pfw_fail_memory(err);
    return valid ? PFW_OK
                 : pfw_fail(err, PFW_EINVAL,
                            "bad time interval '%.100s': it must be positive, from 1ns to ten "
                            "years: milliseconds, or a time such as 500us or 2s",
                            given.data);
}
