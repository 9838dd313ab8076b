/* baseline.c - what changed between two runs. */
#include <math.h>

#include "ops/diagnose/rules/findings.h"

/* Smaller differences of a stake, of the bytes or of the job's time are taken for noise. */
#define STAKE_NOISE 0.1
#define BYTES_NOISE 0.05
#define TIME_NOISE 0.05

static bool differ(double a, double b, double noise)
{
    return fabs(a - b) > noise * fmax(a, b);
}

static const pfw_caveat *loss_in(const pfw_diagnosis *d)
{
    const pfw_caveat *loss = pfw_blind_spot(d, "failed");
    loss = loss ? loss : pfw_blind_spot(d, "untraced_command");
    loss = loss ? loss : pfw_blind_spot(d, "unreadable");
    loss = loss ? loss : pfw_blind_spot(d, "damaged");
    loss = loss ? loss : pfw_blind_spot(d, "missing_ranks");
    return loss ? loss : pfw_blind_spot(d, "unfinished");
}

static const char *status_of(const pfw_run_comparison *c, const pfw_finding *before,
                             const pfw_finding *after)
{
    if (before->outcome == PFW_NOT_EVALUATED || after->outcome == PFW_NOT_EVALUATED)
        return "unknown";
    if (before->outcome != after->outcome &&
        loss_in(after->outcome == PFW_TRIPS ? c->before : c->after))
        return "unknown";
    /* The rule looked at other files, though those that tripped it are still in use. */
    const pfw_profile *trips =
                          after->outcome == PFW_TRIPS ? &c->after->profile : &c->before->profile,
                      *passes =
                          after->outcome == PFW_TRIPS ? &c->before->profile : &c->after->profile;
    if (before->outcome != after->outcome && after->rule->set != PFW_NO_CALLS &&
        trips->focus != passes->focus &&
        2 * pfw_usage_total(passes->scopes[trips->focus].usage).calls >
            pfw_usage_total(trips->scopes[trips->focus].usage).calls)
        return "unknown";
    if (before->outcome != after->outcome)
        return after->outcome == PFW_TRIPS ? "new" : "gone";
    return before->urgency != after->urgency ||
                   differ((double)before->stake, (double)after->stake, STAKE_NOISE)
               ? "changed"
               : "same";
}

static int64_t stake_of(const pfw_finding *f)
{
    return f->outcome == PFW_TRIPS ? f->stake : 0;
}

/* By seconds, since the same stake is a larger share of a faster job. NULL if the change is
 * worth only a note. */
static const char *trend_of(const pfw_run_comparison *c, const pfw_change_of_finding *change)
{
    int64_t before = stake_of(change->before), after = stake_of(change->after);
    if (strcmp(change->status, "unknown") == 0 ||
        !differ((double)before, (double)after, STAKE_NOISE))
        return NULL;
    if (before && after &&
        pfw_urgency_of(c->before, PFW_MAX(before, after) - PFW_MIN(before, after)) ==
            PFW_ONLY_A_NOTE)
        return NULL;
    return after < before ? "better" : "worse";
}

static int64_t larger_stake(const pfw_change_of_finding *change)
{
    return PFW_MAX(stake_of(change->before), stake_of(change->after));
}

static void warn(pfw_run_comparison *c, const char *what, const char *before, const char *after)
{
    pfw_buf_printf(&c->warnings, "The runs did different work: %s went from %s to %s.%c", what,
                   before, after, 0);
}

/* Workers and stages are ways to do the work, and not the work. */
static size_t count_ranks(const pfw_profile *p)
{
    size_t ranks = 0;
    for (size_t i = 0; i < PFW_MEMBER_COUNT(p); i++)
        ranks += pfw_is_rank(p, &PFW_PROCESSES(p)[PFW_MEMBERS(p)[i].slowest]);
    return p->path.size ? 1 : PFW_MAX(ranks, 1);
}

/* Of all files but the system's, so that data may move to another scope. */
static double data_bytes(const pfw_profile *p, unsigned kind)
{
    return (double)(p->scopes[PFW_ALL_SCOPES].usage[kind].bytes -
                    p->scopes[PFW_SYSTEM].usage[kind].bytes);
}

/* Returns whether the bytes are known to be the same. */
static bool check_work(pfw_run_comparison *c)
{
    const pfw_profile *a = &c->before->profile, *b = &c->after->profile;
    if (count_ranks(a) != count_ranks(b))
        warn(c, "the number of ranks", PFW_FIGURE(count_ranks(a)), PFW_FIGURE(count_ranks(b)));
    if (PFW_PHASE_COUNT(a) != PFW_PHASE_COUNT(b))
        warn(c, "the number of phases", PFW_FIGURE(PFW_PHASE_COUNT(a)),
             PFW_FIGURE(PFW_PHASE_COUNT(b)));
    if (pfw_blind_spot(c->before, "no_arguments") || pfw_blind_spot(c->after, "no_arguments"))
        return false;
    size_t before = c->warnings.size;
    bool is_seen =
        !pfw_blind_spot(c->before, "unseen_io") && !pfw_blind_spot(c->after, "unseen_io");
    double total = data_bytes(a, PFW_DOES_READ) + data_bytes(a, PFW_DOES_WRITE);
    for (unsigned kind = PFW_DOES_READ; kind <= PFW_DOES_WRITE; kind++) {
        double was = data_bytes(a, kind), is = data_bytes(b, kind);
        const char *what = kind == PFW_DOES_READ ? "the data read" : "the data written";
        if (!differ(was, is, BYTES_NOISE) || fabs(was - is) <= BYTES_NOISE * total / 10)
            continue;
        if (is_seen)
            warn(c, what, PFW_BYTES(was), PFW_BYTES(is));
        else
            pfw_buf_printf(
                &c->warnings,
                "The work may differ: %s went from %s to %s, but the tracer missed some.%c", what,
                PFW_BYTES(was), PFW_BYTES(is), 0);
    }
    double jumped[] = {(double)pfw_holes_of(a).jumped_bytes, (double)pfw_holes_of(b).jumped_bytes};
    return is_seen && c->warnings.size == before && total > 0 &&
           !differ(jumped[0], jumped[1], BYTES_NOISE);
}

static void write_headline(pfw_run_comparison *c, bool has_same_bytes)
{
    int64_t before = c->before->profile.yardstick, after = c->after->profile.yardstick;
    bool is_whole = !loss_in(c->before) && !loss_in(c->after);
    c->speedup = is_whole && before && after ? (double)before / (double)after : NAN;
    double factor = fmax(c->speedup, 1 / c->speedup);
    pfw_put_run(&c->after->profile, &c->headline);
    if (isnan(c->speedup))
        pfw_buf_string(&c->headline, is_whole
                                         ? "The runs cannot be compared"
                                         : "The runs cannot be compared, since one is incomplete");
    else if (!differ((double)before, (double)after, TIME_NOISE))
        pfw_buf_string(&c->headline, "About as fast");
    else
        pfw_buf_printf(&c->headline, "%s times as %s",
                       PFW_FIGURE(factor < 9.95 ? factor : rint(factor)),
                       c->speedup > 1 ? "fast" : "slow");
    pfw_buf_printf(&c->headline, ": %s to %s%s.", PFW_TIME(before), PFW_TIME(after),
                   has_same_bytes ? ", same bytes" : "");
}

void pfw_compare_runs(pfw_run_comparison *c)
{
    for (size_t i = 0; i < PFW_RULES; i++) {
        pfw_change_of_finding change = {&c->before->findings[i], &c->after->findings[i], NULL,
                                        NULL};
        if (change.before->outcome != PFW_TRIPS && change.after->outcome != PFW_TRIPS)
            continue;
        change.status = status_of(c, change.before, change.after);
        change.trend = trend_of(c, &change);
        size_t at = c->count++;
        for (; at > 0 && larger_stake(&c->changes[at - 1]) < larger_stake(&change); at--)
            c->changes[at] = c->changes[at - 1];
        c->changes[at] = change;
    }
    write_headline(c, check_work(c));
    for (int i = 0; i < 2; i++) {
        const pfw_diagnosis *run = i ? c->after : c->before;
        const pfw_caveat *loss = loss_in(run) ? loss_in(run) : pfw_blind_spot(run, "no_arguments");
        if (!loss)
            continue;
        pfw_buf_string(&c->warnings, i ? "This run: " : "The baseline: ");
        pfw_buf_text(&c->warnings, pfw_buf_view(&loss->text));
        pfw_buf_char(&c->warnings, 0);
    }
}
