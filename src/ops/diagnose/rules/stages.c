/* stages.c - where a workflow's time goes: the stages on its critical path, and their programs. */
#include "ops/diagnose/report/json.h"
#include "ops/diagnose/rules/findings.h"

enum { MOST_NAMED_STAGES = 8 };

static pfw_stage_time time_of(const pfw_process_figures *stage)
{
    int64_t time = pfw_scaled(pfw_interval_length(stage->life), stage->standing.weight);
    return (pfw_stage_time){.first = stage, .runs = 1, .time = time, .longest = time};
}

void pfw_add_up_programs(pfw_diagnosis *d)
{
    const pfw_profile *p = &d->profile;
    for (size_t i = 0; i < PFW_LENGTH(&p->path, uint32_t); i++) {
        const pfw_process_figures *stage = &PFW_PROCESSES(p)[PFW_ITEMS(&p->path, uint32_t)[i]];
        pfw_text name = pfw_program_of(pfw_model_of(p, stage));
        if (!pfw_is_path_stage(stage) || !name.size)
            continue;
        pfw_entry *entry = pfw_map_put(&d->programs, name, sizeof(pfw_stage_time));
        if (!entry) {
            d->headline.failed = true;
            return;
        }
        pfw_stage_time *program = PFW_VALUE(entry, pfw_stage_time);
        program->first = program->runs++ ? program->first : stage;
        pfw_add_to(&program->time, time_of(stage).time);
        program->end = stage->life.end;
        program->longest = PFW_MAX(program->longest, time_of(stage).time);
    }
}

int64_t pfw_time_in_program(const pfw_diagnosis *d, pfw_text name)
{
    const pfw_entry *entry = pfw_map_find(&d->programs, name);
    return entry ? PFW_VALUE(entry, pfw_stage_time)->time : 0;
}

/* The Nth process on the path, or the loop that it begins. It has no runs if it is neither. A
 * program's runs are a loop if none takes half of their time. */
static pfw_stage_time part_of_path(const pfw_diagnosis *d, size_t place)
{
    const pfw_profile *p = &d->profile;
    const pfw_process_figures *stage = &PFW_PROCESSES(p)[PFW_ITEMS(&p->path, uint32_t)[place]];
    if (!pfw_is_path_stage(stage))
        return (pfw_stage_time){0};
    const pfw_entry *entry = pfw_map_find(&d->programs, pfw_program_of(pfw_model_of(p, stage)));
    const pfw_stage_time *program = entry ? PFW_VALUE(entry, pfw_stage_time) : NULL;
    if (!program || program->longest >= program->time - program->longest)
        return time_of(stage);
    return program->first == stage ? *program : (pfw_stage_time){0};
}

pfw_stage_time pfw_longest_stage(const pfw_diagnosis *d)
{
    pfw_stage_time longest = {0};
    for (size_t i = 0; i < PFW_LENGTH(&d->profile.path, uint32_t); i++) {
        pfw_stage_time part = part_of_path(d, i);
        longest = !longest.runs || part.time > longest.time ? part : longest;
    }
    return longest;
}

void pfw_put_stage_name(const pfw_profile *p, pfw_stage_time stage, pfw_buf *out)
{
    if (stage.runs == 1) {
        pfw_put_process_name(p, stage.first, out);
        return;
    }
    pfw_buf_printf(out, "%s runs of ", PFW_FIGURE(stage.runs));
    pfw_put_short_command(pfw_program_of(pfw_model_of(p, stage.first)), out);
}

pfw_outcome pfw_judge_path(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    size_t stages = 0;
    int64_t loops_end = INT64_MIN; /* a loop may take turns with what is named after it */
    if (!p->path.size)
        return pfw_cannot_judge(f, "the job has no stages");
    for (size_t i = 0, named = 0; i < PFW_LENGTH(&p->path, uint32_t); i++) {
        pfw_stage_time part = part_of_path(d, i);
        if (!part.runs)
            continue;
        stages += part.runs;
        const char *then = loops_end > part.first->life.end ? ", and " : ", then ";
        loops_end = part.runs > 1 ? PFW_MAX(loops_end, part.end) : loops_end;
        pfw_buf_string(&f->summary, !named                       ? "The critical path is "
                                    : named < MOST_NAMED_STAGES  ? then
                                    : named == MOST_NAMED_STAGES ? ", and more"
                                                                 : "");
        if (named++ >= MOST_NAMED_STAGES)
            continue;
        pfw_put_stage_name(p, part, &f->summary);
        pfw_buf_printf(&f->summary, " for %s", PFW_TIME(part.time));
    }
    if (!stages)
        return PFW_PASSES;
    bool is_late = d->costs.late && p->lateness.process == PFW_NO_PROCESS;
    f->culprit = is_late ? d->costs.late : pfw_longest_stage(d).first;
    pfw_buf_char(&f->summary, '.');
    if (is_late) {
        f->stake = d->costs.late_by;
        pfw_buf_printf(&f->summary, " Of %s that run one program side by side, ",
                       PFW_FIGURE(d->costs.late_peers));
        pfw_put_process_name(p, f->culprit, &f->summary);
        pfw_buf_printf(&f->summary, " ends %s after the others.", PFW_TIME(f->stake));
        pfw_advise(f, "Shorten that stage, or share its work with those that run beside it.");
    }
    pfw_buf_string(&f->threshold,
                   "the job has stages; the stake is by how much one outlasts its peers");
    pfw_json_put_count(&f->evidence, "stages", stages);
    pfw_path_json(p, &f->evidence);
    pfw_select_member(f->culprit, f);
    return PFW_TRIPS;
}
