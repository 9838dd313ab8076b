#include "model/prepare.h"

#include <inttypes.h>

#include "base/hash.h"
#include "event/times.h"

/* One worker's share of the search for the first event. */
typedef struct {
    uint64_t dated, undated;
    int64_t first_ns;
} origin_part;

static pfw_status add_times(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    (void)state;
    (void)err;
    origin_part part = *(origin_part *)selected->local;
    const pfw_field *ts = pfw_events_field(selected->events, pfw_text_of("ts"));
    for (uint32_t i = 0; ts && i < selected->matched.count; i++) {
        pfw_value time = pfw_value_as_number(pfw_field_get(ts, selected->matched.rows[i]));
        char room[PFW_NUMBER_TEXT];
        int64_t ns;
        if (!pfw_value_exists(time))
            continue;
        if (time.kind != PFW_FIXED || time.scale || __builtin_mul_overflow(time.number, 1000, &ns))
            pfw_number_floor(pfw_value_text(time, room), 3, &ns);
        if (ns < PFW_EPOCH_THRESHOLD * 1000)
            part.undated++;
        else if (part.dated++ == 0 || ns < part.first_ns)
            part.first_ns = ns;
    }
    *(origin_part *)selected->local = part;
    return PFW_OK;
}

static bool merge_origin(void *state, void *local)
{
    origin_part *all = state, *part = local;
    all->dated += part->dated;
    all->undated += part->undated;
    if (part->dated)
        all->first_ns = PFW_MIN(all->first_ns, part->first_ns);
    return true;
}

static void put_origin(void *all, pfw_buf *out)
{
    pfw_put_words(out, all, sizeof(origin_part));
}

static bool take_origin(void *all, pfw_cursor *in)
{
    origin_part part;
    pfw_get_words(in, &part, sizeof part);
    return merge_origin(all, &part);
}

/* Sets *origin to the first event's time if most events have dates. */
static pfw_status find_origin(pfw_trace *trace, pfw_value *origin, pfw_error *err)
{
    static const pfw_reducer reducer = {.local_size = sizeof(origin_part),
                                        .merge = merge_origin,
                                        .save = put_origin,
                                        .load = take_origin};
    origin_part all = {.first_ns = INT64_MAX};
    pfw_consumer consumer = {.needs = PFW_NEED_TIMES,
                             .quiet = true,
                             .keep_input = true,
                             .add = add_times,
                             .state = &all};
    PFW_TRY(pfw_reduce(trace, &consumer, &reducer, NULL, err));
    uint64_t first_ns = all.dated > all.undated ? (uint64_t)all.first_ns : 0;
    PFW_TRY(pfw_agree(trace, &first_ns, err));
    if (first_ns)
        *origin = pfw_fixed_value((int64_t)first_ns, 3);
    return PFW_OK;
}

uint64_t pfw_plan_fingerprint(const pfw_plan *plan, uint64_t seed)
{
    uint64_t hash = pfw_hash(pfw_buf_view(&plan->text), seed);
    return pfw_hash((pfw_text){(const char *)&plan->part, sizeof plan->part}, hash);
}

pfw_status pfw_prepare(pfw_trace *trace, const pfw_filter *filter, const char *output_path,
                       pfw_plan *plan, pfw_error *err)
{
    PFW_TRY(pfw_refuse_team(trace, err));
    return pfw_prepare_together(trace, filter, output_path, plan, err);
}

/* Each rank reads a recipe for itself. */
static pfw_status check_same_query(pfw_trace *trace, const pfw_plan *plan, pfw_error *err)
{
    uint64_t own = pfw_hash(pfw_buf_view(&plan->text), 0), first = own;
    PFW_TRY(pfw_team_tell(trace, &first, err));
    return own == first ? PFW_OK : pfw_fail(err, PFW_EINVAL, "rank 0 has another filter");
}

/* The run and the times that count from its start. */
static pfw_status add_job_parts(pfw_trace *trace, pfw_plan *plan, pfw_error *err)
{
    PFW_TRY(pfw_load_job(trace, err));
    pfw_job_model *job = trace->job;
    int64_t count = (int64_t)PFW_JOB_RUN_COUNT(job);
    if (plan->run > PFW_MAX(count, 1))
        return pfw_fail(err, PFW_EINVAL,
                        "there is no run %" PRId64 ": the traces hold %" PRId64
                        "; `pfw info` lists them",
                        plan->run, count);
    plan->selects_in_run = pfw_plan_filters(plan) || plan->range_count || plan->overlap_count;
    plan->run = plan->run == PFW_LATEST_RUN ? count : plan->run;
    if (plan->run > 0 && count > 1) {
        const pfw_job_run *run = &PFW_JOB_RUNS(job)[plan->run - 1];
        plan->is_one_of_many = true;
        job->origin = run->start;
        PFW_TRY(pfw_plan_add_run(plan, run->start, run->end, err));
    }
    return pfw_plan_add_overlaps(plan, pfw_time_value(job->origin), err);
}

static pfw_status prepare(pfw_trace *trace, const pfw_filter *filter, const char *output_path,
                          bool judges_run, pfw_plan *plan, pfw_error *err)
{
    PFW_TRY(pfw_plan_make(plan, filter, err));
    PFW_TRY(pfw_trace_begin_together(trace, output_path, err));
    if (plan->ignored_keys.size)
        pfw_say(trace, PFW_WARNING, "the recipe has keys that mean nothing to pfwkit: %s",
                pfw_buf_terminate(&plan->ignored_keys));
    trace->load_job = pfw_load_job;
    plan->run = judges_run && !plan->run ? PFW_LATEST_RUN : plan->run;
    if (judges_run || plan->overlap_count || (plan->run && plan->run != PFW_ALL_RUNS))
        PFW_TRY(add_job_parts(trace, plan, err));
    bool relative = false;
    for (size_t i = 0; i < plan->range_count; i++)
        relative |= pfw_range_may_be_relative(&plan->ranges[i]);
    pfw_value origin = PFW_NO_VALUE;
    if (plan->is_one_of_many && trace->job->origin >= PFW_EPOCH_THRESHOLD * 1000)
        origin = pfw_time_value(trace->job->origin);
    else if (relative)
        PFW_TRY(find_origin(trace, &origin, err));
    PFW_TRY(pfw_plan_add_ranges(plan, origin, err));
    return check_same_query(trace, plan, err);
}

pfw_status pfw_prepare_together(pfw_trace *trace, const pfw_filter *filter, const char *output_path,
                                pfw_plan *plan, pfw_error *err)
{
    return prepare(trace, filter, output_path, false, plan, err);
}

pfw_status pfw_prepare_for_run(pfw_trace *trace, const pfw_filter *filter, const char *output_path,
                               pfw_plan *plan, pfw_error *err)
{
    return prepare(trace, filter, output_path, true, plan, err);
}

void pfw_summarize_scan(const pfw_trace *trace, const pfw_plan *plan, const pfw_totals *totals,
                        pfw_summary *summary)
{
    *summary = (pfw_summary){.struct_size = sizeof *summary,
                             .files = trace->input_count,
                             .chunks_scanned = totals->chunks_scanned,
                             .chunks_skipped = totals->chunks_skipped,
                             .events_scanned = totals->events_scanned,
                             .events_matched = totals->events_matched};
    pfw_losses_write(&trace->losses, summary->losses);
    char name[sizeof summary->name] = "";
    if (plan->name.size)
        memcpy(name, plan->name.data, PFW_MIN(plan->name.size, sizeof name - 1));
    pfw_printable(name, summary->name, sizeof summary->name);
}

pfw_status pfw_watch_start(pfw_field_watch *watch, pfw_field_list *paths, pfw_error *err)
{
    watch->paths = paths;
    watch->seen = pfw_arena_zero(&paths->arena, paths->count * sizeof *watch->seen);
    return watch->seen ? PFW_OK : pfw_fail_memory(err);
}

const pfw_field **pfw_watch_bind(const pfw_field_watch *watch, const pfw_selected_chunk *selected)
{
    const pfw_field_list *paths = watch->paths;
    const pfw_field **fields =
        pfw_chunk_alloc(selected->events->chunk, paths->count * sizeof(const pfw_field *));
    for (size_t i = 0; fields && i < paths->count; i++) {
        if (!(fields[i] = pfw_events_field(selected->events, paths->paths[i])))
            return NULL;
        for (uint32_t k = 0; !watch->seen[i] && k < selected->matched.count; k++)
            if (pfw_value_exists(pfw_field_get(fields[i], selected->matched.rows[k])))
                watch->seen[i] = true;
    }
    return fields;
}

void pfw_watch_report(const pfw_field_watch *watch, pfw_trace *trace)
{
    for (size_t i = 0; watch->paths && i < watch->paths->count; i++)
        if (!watch->seen[i])
            pfw_say(trace, PFW_NOTE, "no selected event has the field \"%.200s\"",
                    watch->paths->paths[i].data);
}
