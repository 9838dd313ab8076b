/* findings_json.c - the verdict, the findings and their changes as JSON. */
#include "ops/diagnose/report/json.h"
#include "ops/diagnose/rules/findings.h"

enum { MOST_CULPRITS = 5 };

static void put_evidence(pfw_diagnosis *d, const pfw_finding *f, pfw_buf *out)
{
    const pfw_profile *p = &d->profile;
    pfw_call_set set = f->rule->set;
    pfw_json_key(out, "evidence");
    pfw_buf_text(out, pfw_buf_view(&f->evidence));
    if (set == PFW_NO_CALLS) {
        pfw_buf_char(out, '}');
        return;
    }
    pfw_json_put_count(out, "calls", p->sets[set].calls);
    pfw_json_put_wide(out, "bytes", p->sets[set].bytes, 0);
    pfw_json_put_seconds(out, "summed_time_s", p->sets[set].time);
    pfw_json_open(out, "top_files", '[');
    for (size_t i = 0, count = pfw_rank_files(&d->work, set, MOST_CULPRITS);
         i < PFW_MIN(count, MOST_CULPRITS); i++) {
        pfw_json_next_object(out);
        pfw_json_put_text(out, "file", PFW_FILES(p)[pfw_ranking_at(&d->work, i).index].name);
        pfw_json_put_seconds(out, "time_s", pfw_ranking_at(&d->work, i).weight);
        pfw_buf_char(out, '}');
    }
    pfw_buf_char(out, ']');
    pfw_json_open(out, "top_processes", '[');
    for (size_t i = 0, count = pfw_rank_processes(&d->work, set); i < PFW_MIN(count, MOST_CULPRITS);
         i++) {
        pfw_json_next_object(out);
        pfw_json_put_process(out, p, &PFW_PROCESSES(p)[pfw_ranking_at(&d->work, i).index]);
        pfw_json_put_seconds(out, "time_s", pfw_ranking_at(&d->work, i).weight);
        pfw_buf_char(out, '}');
    }
    pfw_buf_string(out, "]}");
}

static void put_process(const pfw_profile *p, const pfw_process_figures *process, pfw_buf *out)
{
    pfw_json_next_object(out);
    pfw_json_put_process(out, p, process);
    pfw_buf_char(out, '}');
}

/* After the culprit come those with the largest stakes, or its workers. With no culprit, a
 * finding about the time budget is of all ranks. */
static void put_processes(pfw_diagnosis *d, const pfw_finding *f, pfw_buf *out)
{
    const pfw_profile *p = &d->profile;
    bool has_calls = f->rule->set != PFW_NO_CALLS;
    size_t count = has_calls ? pfw_rank_processes(&d->work, f->rule->set) : PFW_PROCESS_COUNT(p);
    pfw_json_open(out, "processes", '[');
    if (f->culprit)
        put_process(p, f->culprit, out);
    const pfw_lateness *late = &p->lateness;
    size_t alike = f->rule->judge == pfw_judge_lateness && f->culprit
                       ? PFW_MIN(late->alike, PFW_COUNT(late->others))
                       : 0;
    for (size_t i = 0; i < alike; i++)
        put_process(p, &PFW_PROCESSES(p)[late->others[i]], out);
    for (size_t i = 0, listed = alike + (f->culprit != NULL); i < count && listed < MOST_CULPRITS;
         i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(
            p)[has_calls ? pfw_ranking_at(&d->work, i).index : PFW_ITEMS(&p->order, uint32_t)[i]];
        const pfw_process_figures *owner =
            pfw_is_helper(process) ? &PFW_PROCESSES(p)[process->standing.feeds] : NULL;
        if (process == f->culprit || (!has_calls && owner != f->culprit))
            continue;
        listed++;
        put_process(p, process, out);
    }
    pfw_buf_char(out, ']');
}

static void put_finding(pfw_diagnosis *d, const pfw_finding *f, pfw_buf *out)
{
    pfw_json_next_object(out);
    pfw_json_put_string(out, "rule", f->rule->name);
    pfw_json_put_string(out, "title", f->rule->title);
    pfw_json_put_string(out, "severity", pfw_urgency_names[f->urgency]);
    pfw_json_put_seconds(out, "stake_s", f->stake);
    pfw_json_put_real(out, "share_of_job", pfw_share_of_job(d, f->stake));
    pfw_json_put_text(out, "summary", pfw_buf_view(&f->summary));
    pfw_json_put_text(out, "threshold", pfw_buf_view(&f->threshold));
    put_processes(d, f, out);
    put_evidence(d, f, out);
    pfw_json_put_text(out, "advice", pfw_buf_view(&f->advice));
    pfw_json_put_text(out, "query", pfw_buf_view(&f->query));
    pfw_json_put_bool(out, "query_is_exact", !f->selects_more);
    pfw_buf_char(out, '}');
}

void pfw_diagnosis_json(pfw_diagnosis *d, pfw_buf *out)
{
    pfw_buf_char(out, '{');
    pfw_json_put_string(out, "bottleneck", d->bottleneck);
    pfw_json_put_text(out, "headline", pfw_buf_view(&d->headline));
    pfw_json_put_value(out, "saving_s",
                       d->saving >= 0 ? pfw_fixed_value(d->saving, 9) : PFW_NO_VALUE);
    pfw_json_put_string(out, "verdict", d->verdict);
    pfw_json_put_text(out, "summary", pfw_buf_view(&d->summary));
    pfw_budget_json(d, out);
    pfw_path_json(&d->profile, out);
    pfw_json_open(out, "findings", '[');
    for (size_t i = 0; i < d->trips; i++)
        put_finding(d, d->ranked[i], out);
    pfw_buf_char(out, ']');
    pfw_json_open(out, "not_evaluated", '[');
    for (const pfw_finding *f = d->findings; f < d->findings + PFW_RULES; f++) {
        if (f->outcome != PFW_NOT_EVALUATED)
            continue;
        pfw_json_next_object(out);
        pfw_json_put_string(out, "rule", f->rule->name);
        pfw_json_put_text(out, "reason", pfw_buf_view(&f->summary));
        pfw_buf_char(out, '}');
    }
    pfw_buf_char(out, ']');
    pfw_json_key(out, "analysis");
    pfw_analysis_json(d, PFW_VIEW_ALL, out);
}

static void put_side(const pfw_finding *f, const char *severity_key, const char *stake_key,
                     pfw_buf *out)
{
    pfw_json_put_string(out, severity_key,
                        f->outcome == PFW_TRIPS ? pfw_urgency_names[f->urgency] : NULL);
    pfw_json_put_value(out, stake_key,
                       f->outcome == PFW_TRIPS ? pfw_fixed_value(f->stake, 9) : PFW_NO_VALUE);
}

void pfw_changes_json(const pfw_run_comparison *c, pfw_buf *out)
{
    pfw_json_put_real(out, "speedup", c->speedup);
    pfw_json_put_text(out, "speedup_headline", pfw_buf_view(&c->headline));
    pfw_json_open(out, "changes", '[');
    for (const pfw_change_of_finding *change = c->changes; change < c->changes + c->count;
         change++) {
        pfw_json_next_object(out);
        pfw_json_put_string(out, "rule", change->after->rule->name);
        pfw_json_put_string(out, "title", change->after->rule->title);
        pfw_json_put_string(out, "status", change->status);
        pfw_json_put_string(out, "trend", change->trend);
        put_side(change->before, "baseline_severity", "baseline_stake_s", out);
        put_side(change->after, "severity", "stake_s", out);
        pfw_buf_char(out, '}');
    }
    pfw_buf_char(out, ']');
    pfw_json_open(out, "baseline_warnings", '[');
    for (size_t at = 0; !c->warnings.failed && at < c->warnings.size;
         at += strlen(c->warnings.data + at) + 1) {
        pfw_buf_add(out, ",", at > 0);
        pfw_json_string(out, pfw_text_of(c->warnings.data + at));
    }
    pfw_buf_char(out, ']');
}
