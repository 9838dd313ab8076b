/* baseline.c - what changed between two runs. */
#include <math.h>

#include "ops/diagnose/rules/findings.h"

/* Smaller differences of a stake or of the bytes are taken for noise. */
#define STAKE_NOISE 0.1
#define BYTES_NOISE 0.05

static bool differ(double a, double b, double noise)
{
    return fabs(a - b) > noise * fmax(a, b);
}

static const pfw_caveat *loss_in(const pfw_diagnosis *d)
{
    const pfw_caveat *loss = pfw_blind_spot(d, "unreadable");
    loss = loss ? loss : pfw_blind_spot(d, "damaged");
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
    if (before->outcome != after->outcome)
        return after->outcome == PFW_TRIPS ? "new" : "gone";
    return before->urgency != after->urgency ||
                   differ((double)before->stake, (double)after->stake, STAKE_NOISE)
               ? "changed"
               : "same";
}

static int64_t larger_stake(const pfw_change_of_finding *change)
{
    return PFW_MAX(change->before->outcome == PFW_TRIPS ? change->before->stake : 0,
                   change->after->outcome == PFW_TRIPS ? change->after->stake : 0);
}

static void warn(pfw_run_comparison *c, const char *what, const char *before, const char *after)
{
    pfw_buf_printf(&c->warnings, "The runs did different work: %s went from %s to %s.%c", what,
                   before, after, 0);
}

static void check_work(pfw_run_comparison *c)
{
    const pfw_profile *a = &c->before->profile, *b = &c->after->profile;
    if (PFW_MEMBER_COUNT(a) != PFW_MEMBER_COUNT(b))
        warn(c, "the number of ranks", PFW_FIGURE(PFW_MEMBER_COUNT(a)),
             PFW_FIGURE(PFW_MEMBER_COUNT(b)));
    if (PFW_PHASE_COUNT(a) != PFW_PHASE_COUNT(b))
        warn(c, "the number of phases", PFW_FIGURE(PFW_PHASE_COUNT(a)),
             PFW_FIGURE(PFW_PHASE_COUNT(b)));
    for (unsigned kind = PFW_DOES_READ; kind <= PFW_DOES_WRITE; kind++) {
        double before = (double)a->scopes[a->focus].usage[kind].bytes,
               after = (double)b->scopes[b->focus].usage[kind].bytes;
        if (differ(before, after, BYTES_NOISE) && !pfw_blind_spot(c->before, "no_arguments") &&
            !pfw_blind_spot(c->after, "no_arguments"))
            warn(c, kind == PFW_DOES_READ ? "the data read" : "the data written", PFW_BYTES(before),
                 PFW_BYTES(after));
    }
    if (a->focus != b->focus)
        warn(c, "the scope of the files", pfw_focus_name(c->before), pfw_focus_name(c->after));
}

void pfw_compare_runs(pfw_run_comparison *c)
{
    for (size_t i = 0; i < PFW_RULES; i++) {
        pfw_change_of_finding change = {&c->before->findings[i], &c->after->findings[i], NULL};
        if (change.before->outcome != PFW_TRIPS && change.after->outcome != PFW_TRIPS)
            continue;
        change.status = status_of(c, change.before, change.after);
        size_t at = c->count++;
        for (; at > 0 && larger_stake(&c->changes[at - 1]) < larger_stake(&change); at--)
            c->changes[at] = c->changes[at - 1];
        c->changes[at] = change;
    }
    check_work(c);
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
