/* verdict.c - does I/O matter to this job? What is unknown never counts as healthy. */
#include "ops/diagnose/rules/findings.h"

static void decide(pfw_diagnosis *d, const char *verdict, const char *words)
{
    d->verdict = verdict;
    pfw_buf_string(&d->summary, words);
}

static void explain_absence(pfw_diagnosis *d)
{
    decide(d, "cannot_tell", "Cannot tell whether I/O is the problem: ");
    if (!d->profile.yardstick && PFW_PROCESS_COUNT(&d->profile))
        pfw_buf_string(&d->summary, "the events have no times.");
    else if (pfw_blind_spot(d, "filtered"))
        pfw_buf_string(&d->summary, "the filter leaves no I/O calls.");
    else
        pfw_buf_string(&d->summary, "the trace has no I/O calls. Check that I/O was traced.");
}

void pfw_reach_verdict(pfw_diagnosis *d)
{
    const pfw_profile *p = &d->profile;
    const pfw_costs *c = &d->costs;
    if ((!pfw_usage_total(p->scopes[PFW_ALL_SCOPES].usage).calls && !c->least_io) ||
        p->yardstick == 0) {
        explain_absence(d);
        return;
    }
    pfw_urgency least = pfw_urgency_of(d, c->least_io);
    const pfw_caveat *blind = least == PFW_HIGH ? NULL : pfw_blind_spot(d, NULL);
    bool is_open = pfw_urgency_of(d, c->most_io) != least;
    bool has_hole = least == PFW_ONLY_A_NOTE && pfw_finding_of(d, "unseen_io");
    /* More workers would end a wait that is mostly not for I/O, and with it that I/O's cost. */
    bool is_lesser =
        c->waited_io < c->making_input && pfw_urgency_of(d, c->least_io - c->waited_io) != PFW_HIGH;
    if (blind || is_open || has_hole)
        decide(d, "cannot_tell", "Cannot tell how much I/O slows this job.");
    else if (least == PFW_ONLY_A_NOTE)
        decide(d, "not_io_bound", "I/O is not the problem.");
    else if (least == PFW_HIGH && !is_lesser)
        decide(d, "io_bound", "I/O slows this job.");
    else
        decide(d, "io_matters", "I/O slows this job a little.");
    pfw_buf_printf(&d->summary, " %s waits %s for %sI/O, which is %s of its %s.",
                   c->threads > 1 && !c->in_turns ? "One rank" : "It", PFW_TIME(c->least_io),
                   blind || has_hole ? "known " : "", PFW_PERCENT(pfw_share_of_job(d, c->least_io)),
                   PFW_TIME(p->yardstick));
    if (is_open)
        pfw_buf_printf(
            &d->summary,
            " It may be up to %s (%s): the trace does not show whether anyone waits for %s.",
            PFW_TIME(c->most_io), PFW_PERCENT(pfw_share_of_job(d, c->most_io)),
            p->scopes[PFW_ALL_SCOPES].aggregates ? "the aggregated calls"
                                                 : "the I/O of other threads and processes");
    if (blind) {
        pfw_buf_char(&d->summary, ' ');
        pfw_buf_text(&d->summary, pfw_buf_view(&blind->text));
    } else if (has_hole) {
        pfw_buf_string(&d->summary, " The tracer missed some transfers.");
    }
}
