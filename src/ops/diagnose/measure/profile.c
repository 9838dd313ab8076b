#include "ops/diagnose/measure/profile.h"

#include <stdlib.h>

#include "base/hash.h"
#include "ops/diagnose/measure/team.h"

/* Each rank reads the config file for itself. */
static pfw_status check_same_settings(pfw_trace *trace, const pfw_settings *s, pfw_error *err)
{
    uint64_t own = pfw_hash((pfw_text){(const char *)&s->limits, sizeof s->limits}, 0);
    own = pfw_hash(s->compute_text, pfw_hash(s->phases_text, pfw_hash(s->waits_text, own)));
    own = s->steps_text.data ? pfw_hash(s->steps_text, own) : own;
    for (size_t i = 0; i < PFW_LENGTH(&s->scope_rules, pfw_scope_rule); i++) {
        const pfw_scope_rule *rule = &PFW_ITEMS(&s->scope_rules, pfw_scope_rule)[i];
        own = pfw_hash(rule->condition, own + rule->scope);
    }
    uint64_t first = own;
    PFW_TRY(pfw_team_tell(trace, &first, err));
    return own == first ? PFW_OK : pfw_fail(err, PFW_EINVAL, "rank 0 has other settings");
}

pfw_status pfw_profile_make(pfw_profile *p, pfw_trace *trace, const pfw_filter *filter,
                            const pfw_settings *settings, const char *output_path, pfw_error *err)
{
    p->settings = settings;
    p->dictionary = PFW_DICTIONARY_INIT;
    PFW_TRY(pfw_prepare_for_run(trace, filter, output_path, &p->plan, err));
    if (pfw_has_team(trace))
        PFW_TRY(check_same_settings(trace, settings, err));
    for (size_t i = 0; i < trace->input_count; i++)
        p->input.is_recent |= pfw_file_is_recent(trace->inputs[i].file);
    p->input.is_extract = trace->dataset->list.is_partial;
    p->input.earlier_runs = trace->dataset->list.remarks[PFW_EARLIER_RUN].count;
    p->input.differing_twins = trace->dataset->list.remarks[PFW_DIFFERING_TWIN].count;
    p->input.is_in_part = memcmp(&p->plan.part, &(pfw_text_range){0}, sizeof p->plan.part) != 0;
    p->journal.blocks = (pfw_spill){
        .budget = trace->options.memory_budget / 4, .stop = &trace->stop, .is_dense = true};
    p->model = trace->job;
    pfw_status st = pfw_profile_gather(p, trace, err);
    trace->job = NULL; /* it is the profile's from here on */
    if (!pfw_scan_completed(st))
        return st;
    if (pfw_has_team(trace))
        PFW_TRY(pfw_join_gathered(p, trace, err));
    PFW_TRY(pfw_profile_total(p, err));
    PFW_TRY(pfw_profile_replay(p, trace, err));
    return st;
}

void pfw_profile_forget(pfw_profile *p)
{
    for (size_t i = 0; i < PFW_GROUP_COUNT(p); i++) {
        pfw_sketch_free(&PFW_GROUPS(p)[i].latency);
        pfw_sketch_free(&PFW_GROUPS(p)[i].first_reads);
        pfw_sketch_free(&PFW_GROUPS(p)[i].repeats);
    }
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p) * PFW_LISTS; i++)
        pfw_buf_free(&PFW_PROCESSES(p)[i / PFW_LISTS].lists[i % PFW_LISTS]);
    pfw_buf *buffers[] = {&p->steps,        &p->workers_steps, &p->path,    &p->processes,
                          &p->files,        &p->groups,        &p->phases,  &p->used_scope_rules,
                          &p->ranges.nodes, &p->order,         &p->members, &p->hosts};
    for (size_t i = 0; i < PFW_COUNT(buffers); i++)
        pfw_buf_free(buffers[i]);
    pfw_map_free(&p->layers);
    pfw_map_free(&p->patterns);
    p->ranges = (pfw_range_pool){0};
    p->events = 0;
    memset(p->scopes, 0, sizeof p->scopes);
}

void pfw_profile_free(pfw_profile *p)
{
    pfw_profile_forget(p);
    if (p->share) {
        pfw_buf_free(&p->share->files);
        pfw_buf_free(&p->share->groups);
        for (size_t i = 0; i < PFW_LINES; i++)
            pfw_buf_free(&p->share->lines[i].bytes);
        free(p->share);
    }
    for (size_t i = 0; i < PFW_SETS; i++)
        free(p->time_by_file[i]);
    for (size_t i = 0; i < PFW_SERIES; i++)
        free(p->series[i]);
    free(p->heat_bytes);
    free(p->heat_busy);
    pfw_journal_free(&p->journal);
    pfw_plan_free(&p->plan);
    pfw_job_free(p->model);
    if (p->settings)
        pfw_dictionary_free(&p->dictionary);
}

const pfw_job_process *pfw_model_of(const pfw_profile *p, const pfw_process_figures *process)
{
    static const pfw_job_process unknown = {
        .role = PFW_IS_RANK, .parent = PFW_NO_PROCESS, .rank = -1};
    return process->place < PFW_JOB_PROCESS_COUNT(p->model)
               ? &PFW_JOB_PROCESSES(p->model)[process->place]
               : &unknown;
}

pfw_usage pfw_usage_total(const pfw_usage usage[PFW_IO_KINDS])
{
    pfw_usage total = {0};
    for (size_t i = 0; i < PFW_IO_KINDS; i++)
        pfw_usage_merge(&total, &usage[i]);
    return total;
}

uint8_t pfw_size_class_of(int64_t bytes)
{
    return (uint8_t)(bytes <= 0 ? bytes == 0 : 2 + (63 - __builtin_clzll((uint64_t)bytes)) / 2);
}

pfw_interval pfw_size_class_bounds(unsigned size_class)
{
    if (size_class < 2)
        return (pfw_interval){0, 0};
    int64_t least = (int64_t)1 << 2 * (size_class - 2);
    return (pfw_interval){least, size_class + 1 < PFW_SIZE_CLASSES ? 4 * least - 1 : INT64_MAX};
}

int64_t pfw_file_size(const pfw_file_figures *file)
{
    int64_t size =
        PFW_MAX(file->extent, PFW_MAX(file->usage.written, file->usage.read - file->placed));
    return file->name.data && !file->has_unsized_calls && !file->is_mapped && size ? size : -1;
}
