/* steps.c - the rule about steps and epochs that take longer than the others. */
#include <math.h>

#include "event/times.h"
#include "ops/diagnose/report/json.h"
#include "ops/diagnose/rules/findings.h"

enum { FEWEST_STEPS = 4, FEWEST_EPOCHS = 3, MOST_LISTED = 100, MOST_NAMED = 5 };

/* Steps or epochs. */
typedef struct {
    const pfw_profile *profile;
    bool are_epochs;
    size_t count, slow, worst;
    double median, excess;
} series;

static double duration_of(const series *s, size_t i)
{
    if (s->are_epochs)
        return (double)PFW_PHASES(s->profile)[i].duration;
    return PFW_SHARE(pfw_budget_total(&PFW_STEPS(s->profile)[i].budget),
                     PFW_STEPS(s->profile)[i].threads);
}

static bool is_slow(const series *s, size_t i)
{
    return duration_of(s, i) > s->profile->settings->limits.slow_step_ratio * s->median;
}

static series measure(pfw_diagnosis *d, bool are_epochs, size_t count)
{
    series s = {.profile = &d->profile, .are_epochs = are_epochs};
    s.count = count >= (are_epochs ? FEWEST_EPOCHS : FEWEST_STEPS) ? count : 0;
    d->work.items.size = 0;
    for (size_t i = 0; i < s.count; i++)
        pfw_ranking_add(&d->work, (int64_t)fmin(duration_of(&s, i), 9e18), i);
    s.median = pfw_ranking_typical(&d->work).median;
    for (size_t i = 0; i < s.count; i++) {
        s.slow += is_slow(&s, i);
        s.excess += is_slow(&s, i) ? duration_of(&s, i) - s.median : 0;
        s.worst = duration_of(&s, i) > duration_of(&s, s.worst) ? i : s.worst;
    }
    return s;
}

/* The part by which the steps that are slow, or in a slow epoch, exceed the others most. */
static pfw_budget_part what_differs(const series *s, double *extra)
{
    double sums[2][PFW_BUDGET_PARTS] = {0}, counts[2] = {0};
    for (size_t i = 0; i < PFW_STEP_COUNT(s->profile); i++) {
        const pfw_step *step = &PFW_STEPS(s->profile)[i];
        bool slow = s->are_epochs
                        ? step->phase && step->phase <= s->count && is_slow(s, step->phase - 1)
                        : is_slow(s, i);
        counts[slow]++;
        for (size_t k = 0; k < PFW_BUDGET_PARTS; k++)
            sums[slow][k] += PFW_SHARE(step->budget.parts[k], step->threads);
    }
    pfw_budget_part most = PFW_SPENT_UNTRACED;
    *extra = 0;
    for (pfw_budget_part k = 0; counts[true] && k < PFW_BUDGET_PARTS; k++) {
        double more = sums[true][k] / counts[true] - PFW_SHARE(sums[false][k], counts[false]);
        most = more > *extra ? k : most;
        *extra = fmax(*extra, more);
    }
    return most;
}

/* Appends the pattern of the slow steps, if they have one, and returns its name or NULL. */
static const char *find_pattern(const series *s, pfw_buf *out)
{
    size_t firsts = 0, slow_firsts = 0, last = 0, period = 0, regular = 0;
    double in_firsts = 0;
    for (size_t i = 0; i < s->count; i++) {
        bool is_first = !s->are_epochs && PFW_STEPS(s->profile)[i].place_in_phase == 1;
        firsts += is_first;
        if (!is_slow(s, i))
            continue;
        slow_firsts += is_first;
        in_firsts += is_first ? duration_of(s, i) - s->median : 0;
        period = last && !period ? i + 1 - last : period;
        regular += last && i + 1 - last == period;
        last = i + 1;
    }
    if (firsts > 1 && slow_firsts == firsts && in_firsts > s->excess / 2) {
        pfw_buf_string(out, " The first step of every epoch is slow.");
        return "first_of_epoch";
    }
    if (period > 1 && regular > 1 && regular + 1 == s->slow) {
        pfw_buf_printf(out, " They recur with a period of %zu.", period);
        return "periodic";
    }
    return s->slow == 1 && s->worst == 0 ? "first" : NULL;
}

static void list_slow(const series *s, pfw_finding *f)
{
    const char *noun = s->are_epochs ? "epoch" : "step";
    pfw_buf_printf(&f->summary, "%s of %s %ss take%s up to %s, against a median of %s: %s%s ",
                   PFW_FIGURE(s->slow), PFW_FIGURE(s->count), noun, s->slow == 1 ? "s" : "",
                   PFW_TIME(duration_of(s, s->worst)), PFW_TIME(s->median), noun,
                   pfw_plural(s->slow));
    pfw_json_open(&f->evidence, s->are_epochs ? "epochs" : "steps", '[');
    for (size_t i = 0, listed = 0; i < s->count && listed < MOST_LISTED; i++) {
        if (!is_slow(s, i))
            continue;
        pfw_buf_printf(&f->evidence, "%s%zu", listed ? "," : "", i + 1);
        if (listed++ < MOST_NAMED)
            pfw_buf_printf(&f->summary, "%s%zu", listed > 1 ? ", " : "", i + 1);
    }
    pfw_buf_char(&f->evidence, ']');
    pfw_buf_string(&f->summary, s->slow > MOST_NAMED ? " and more." : ".");
    pfw_json_put_real(&f->evidence, "median_s", s->median / 1e9);
    pfw_json_put_real(&f->evidence, "max_s", duration_of(s, s->worst) / 1e9);
}

static void select_worst(const series *s, pfw_finding *f)
{
    const pfw_profile *p = s->profile;
    pfw_interval extent =
        s->are_epochs ? PFW_PHASES(p)[s->worst].extent : PFW_STEPS(p)[s->worst].extent;
    pfw_buf_string(&f->selection, " and ts >= ");
    pfw_value_write_json(pfw_time_value(extent.start), &f->selection);
    pfw_buf_string(&f->selection, " and ts < ");
    pfw_value_write_json(pfw_time_value(extent.end), &f->selection);
    f->selects_more = true;
    for (size_t i = 0; !s->are_epochs && i < PFW_PROCESS_COUNT(p); i++)
        if (PFW_PROCESSES(p)[i].place == PFW_STEPS(p)[s->worst].slowest)
            f->culprit = &PFW_PROCESSES(p)[i];
}

pfw_outcome pfw_judge_steps(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    series steps = measure(d, false, PFW_STEP_COUNT(p)),
           epochs = measure(d, true, PFW_PHASE_COUNT(p));
    if (!steps.count && !epochs.count)
        return pfw_cannot_judge(f, "there are too few steps or epochs; name steps with --steps");
    const series *s = epochs.excess >= PFW_MOSTLY * steps.excess && epochs.slow ? &epochs : &steps;
    f->stake = (int64_t)fmin(s->excess + 0.5, 9e18);
    if (!s->slow || pfw_urgency_of(d, f->stake) == PFW_ONLY_A_NOTE)
        return PFW_PASSES;
    list_slow(s, f);
    const char *pattern = find_pattern(s, &f->summary);
    double extra;
    pfw_budget_part part = what_differs(s, &extra);
    if (extra > 0)
        pfw_buf_printf(&f->summary, " What differs is %s: %s more %s.",
                       part == PFW_SPENT_UNTRACED ? "untraced time" : pfw_budget_words[part],
                       PFW_TIME(extra), s->are_epochs ? "a step" : "in each");
    pfw_json_put_string(&f->evidence, "pattern", pattern);
    pfw_json_put_string(&f->evidence, "differs_in", extra > 0 ? pfw_budget_keys[part] : NULL);
    pfw_buf_printf(&f->threshold, "over %s times the median, with a stake of %s of the job",
                   PFW_FIGURE(p->settings->limits.slow_step_ratio),
                   PFW_PERCENT(p->settings->limits.medium_share));
    f->is_no_waste = part >= PFW_SPENT_COMPUTE;
    bool is_first = pattern && strcmp(pattern, "periodic") != 0;
    if (part == PFW_SPENT_INPUT_WAIT)
        pfw_advise(f, is_first ? "Start the loader's workers earlier, and keep them alive between "
                                 "epochs (persistent_workers)."
                               : "Prefetch further ahead, with more workers.");
    else if (part <= PFW_SPENT_UNSEEN_IO)
        pfw_advise(f, is_first ? "Stage the data in before the job."
                               : "Do that I/O less often, or in the background.");
    else
        pfw_advise(f, "See what those steps do: `pfw analyze --view step` has their times, and the "
                      "query selects the slowest.");
    select_worst(s, f);
    return PFW_TRIPS;
}
