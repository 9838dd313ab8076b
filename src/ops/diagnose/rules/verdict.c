/* verdict.c - does I/O matter to this job? What is unknown never counts as healthy. */
#include "ops/diagnose/rules/findings.h"

static void decide(pfw_diagnosis *d, const char *verdict, const char *words)
{
    d->verdict = verdict;
    pfw_buf_string(&d->summary, words);
}

static void explain_doubt(pfw_diagnosis *d, bool any_computes)
{
    const pfw_profile *p = &d->profile;
    if (p->scopes[p->focus].aggregates)
        pfw_buf_string(&d->summary,
                       " The calls are aggregated, so some of that may be hidden behind compute.");
    else if (any_computes)
        pfw_buf_string(&d->summary, " But that process has no compute spans: it may be a worker "
                                    "whose I/O is hidden behind another's compute.");
    else
        pfw_buf_printf(
            &d->summary,
            " Some of that may be hidden behind compute, but %s; name them with --compute.",
            pfw_no_compute_reason(d));
}

void pfw_reach_verdict(pfw_diagnosis *d)
{
    const pfw_profile *p = &d->profile;
    if (d->focus.total.calls == 0 || p->yardstick == 0) {
        decide(d, "cannot_tell", "Cannot tell whether I/O is the problem: ");
        if (d->focus.total.calls)
            pfw_buf_string(&d->summary, "the events have no times.");
        else if (pfw_blind_spot(d, "filtered"))
            pfw_buf_printf(&d->summary, "the filter leaves no calls on %s files.",
                           pfw_focus_name(d));
        else
            pfw_buf_printf(
                &d->summary,
                "the trace has no POSIX or STDIO calls on %s files. Check that I/O was traced.",
                pfw_focus_name(d));
        return;
    }
    /* The ceiling takes in processes whose overlap is unknown; the certain part does not. */
    int64_t ceiling = PFW_MIN(pfw_stake_of(p, PFW_SET_ALL), p->yardstick);
    bool any_computes = d->focus.unoverlapped.most >= 0;
    double known = any_computes ? d->focus.unoverlapped.most : 0;
    int64_t certain = known < (double)ceiling ? (int64_t)known : ceiling;
    pfw_urgency most = pfw_urgency_of(d, ceiling);
    const pfw_caveat *blind = pfw_blind_spot(d, most == PFW_HIGH ? "no_arguments" : NULL);
    bool is_open = most != PFW_ONLY_A_NOTE && (!any_computes || pfw_urgency_of(d, certain) != most);
    /* Findings outside the focus are not within its ceiling. */
    const pfw_finding *outside = d->trips && d->ranked[0]->urgency < most ? d->ranked[0] : NULL;

    if (blind || is_open || outside)
        decide(d, "cannot_tell", "Cannot tell how much I/O slows this job.");
    else if (most == PFW_ONLY_A_NOTE)
        decide(d, "not_io_bound", "I/O is not the problem.");
    else
        decide(d, most == PFW_HIGH ? "io_bound" : "io_matters",
               most == PFW_HIGH ? "I/O slows this job." : "I/O slows this job a little.");
    pfw_buf_printf(&d->summary,
                   " The slowest process %s %s %s %s I/O, which is %s of the job's %s.",
                   any_computes && !is_open ? "waits" : "spends", PFW_TIME(ceiling),
                   any_computes && !is_open ? "for" : "in", pfw_focus_name(d),
                   PFW_PERCENT(pfw_share_of_job(d, ceiling)), PFW_TIME(p->yardstick));
    if (is_open)
        explain_doubt(d, any_computes);
    if (outside)
        pfw_buf_printf(&d->summary, " Up to %s more goes to other files.",
                       PFW_TIME(outside->stake));
    if (blind) {
        pfw_buf_char(&d->summary, ' ');
        pfw_buf_text(&d->summary, pfw_buf_view(&blind->text));
    }
}
