/* findings_text.c - the verdict, the findings and their changes, for a terminal. */
#include <math.h>

#include "ops/diagnose/report/text.h"

enum { INDENT = 3, MOST_CULPRITS = 3 };

static void put_culprits(pfw_diagnosis *d, const pfw_finding *f, pfw_buf *out)
{
    const pfw_profile *p = &d->profile;
    pfw_buf list = {0};
    for (size_t i = 0, count = pfw_rank_patterns(&d->work, f->rule->set);
         i < PFW_MIN(count, MOST_CULPRITS); i++) {
        pfw_buf_string(&list, i ? ", " : "");
        pfw_buf_text(&list, pfw_pattern_text(p, pfw_ranking_at(&d->work, i).index));
        pfw_buf_printf(&list, " (%s)", PFW_TIME(pfw_ranking_at(&d->work, i).weight));
    }
    if (list.size)
        pfw_put_paragraph(out, INDENT,
                          memchr(list.data, '#', list.size) ? "Files (# is any number): "
                                                            : "Files: ",
                          pfw_buf_view(&list));
    list.size = 0;
    for (size_t i = 0, count = pfw_rank_processes(&d->work, f->rule->set);
         i < PFW_MIN(count, MOST_CULPRITS); i++) {
        pfw_buf_string(&list, i ? ", " : "");
        pfw_put_process_name(p, &PFW_PROCESSES(p)[pfw_ranking_at(&d->work, i).index], &list);
        pfw_buf_printf(&list, " (%s)", PFW_TIME(pfw_ranking_at(&d->work, i).weight));
    }
    if (list.size && PFW_PROCESS_COUNT(p) > 1)
        pfw_put_paragraph(out, INDENT, "Slowest: ", pfw_buf_view(&list));
    out->failed |= list.failed;
    pfw_buf_free(&list);
}

static void put_finding(pfw_diagnosis *d, size_t place, pfw_buf *out)
{
    static const char *const colors[] = {"\x1b[1;31m", "\x1b[1;33m", "\x1b[1m"};
    const pfw_finding *f = d->ranked[place];
    bool has_color = d->profile.settings->options.color;
    pfw_buf_printf(out, "\n%s%zu. [%s] %s: up to %s (%s)%s\n", has_color ? colors[f->urgency] : "",
                   place + 1, pfw_urgency_names[f->urgency], f->rule->title, PFW_TIME(f->stake),
                   PFW_PERCENT(pfw_share_of_job(d, f->stake)), has_color ? "\x1b[0m" : "");
    pfw_put_paragraph(out, INDENT, "", pfw_buf_view(&f->summary));
    if (f->urgency == PFW_ONLY_A_NOTE)
        return;
    if (f->rule->set != PFW_NO_CALLS)
        put_culprits(d, f, out);
    pfw_put_paragraph(out, INDENT, "Try: ", pfw_buf_view(&f->advice));
    pfw_buf_string(out, "   Query: ");
    pfw_buf_printable(out, pfw_buf_view(&f->query));
    pfw_buf_char(out, '\n');
}

/* Rules with one reason share a line. */
static void put_unevaluated(const pfw_diagnosis *d, pfw_buf *out)
{
    bool is_listed[PFW_RULES] = {false}, any = false;
    pfw_buf line = {0};
    for (size_t i = 0; i < PFW_RULES; i++) {
        pfw_text reason = pfw_buf_view(&d->findings[i].summary);
        if (d->findings[i].outcome != PFW_NOT_EVALUATED || is_listed[i])
            continue;
        pfw_buf_string(out, any ? "" : "\nNot evaluated\n");
        any = true;
        line.size = 0;
        for (size_t k = i; k < PFW_RULES; k++) {
            if (d->findings[k].outcome != PFW_NOT_EVALUATED ||
                !pfw_text_equal(reason, pfw_buf_view(&d->findings[k].summary)))
                continue;
            is_listed[k] = true;
            pfw_buf_printf(&line, "%s%s", k > i ? ", " : "", d->findings[k].rule->name);
        }
        pfw_buf_string(&line, ": ");
        pfw_buf_text(&line, reason);
        pfw_put_paragraph(out, 2, "- ", pfw_buf_view(&line));
    }
    out->failed |= line.failed;
    pfw_buf_free(&line);
}

static void put_line(const pfw_diagnosis *d, const pfw_buf *text, pfw_buf *out)
{
    bool has_color = d->profile.settings->options.color;
    pfw_buf_string(out, has_color ? "\x1b[1m" : "");
    pfw_buf_printable(out, pfw_buf_view(text));
    pfw_buf_string(out, has_color ? "\x1b[0m\n" : "\n");
}

void pfw_diagnosis_text(pfw_diagnosis *d, pfw_buf *out)
{
    bool wants_all = d->profile.settings->options.all;
    const pfw_finding *path = pfw_finding_of(d, "critical_path");
    size_t shown = 0, open = 0;
    while (shown < d->trips && (wants_all || d->ranked[shown]->urgency != PFW_ONLY_A_NOTE))
        shown++;
    for (size_t i = 0; i < PFW_RULES; i++)
        open += d->findings[i].outcome == PFW_NOT_EVALUATED;
    put_line(d, &d->headline, out);
    pfw_buf_char(out, '\n');
    pfw_put_paragraph(out, 0, "Verdict: ", pfw_buf_view(&d->summary));
    pfw_budget_text(d, out);
    if (path && path->urgency == PFW_ONLY_A_NOTE && !wants_all)
        pfw_put_paragraph(out, 2, "", pfw_buf_view(&path->summary));
    if (shown)
        pfw_buf_string(
            out,
            "\nFindings, by the time that a fix could save. They overlap, so do not add them.\n");
    for (size_t i = 0; i < shown; i++)
        put_finding(d, i, out);
    if (wants_all)
        put_unevaluated(d, out);
    else if (open || shown < d->trips)
        pfw_buf_printf(out, "\nMinor notes: %zu. Rules not evaluated: %zu. --all shows them.\n",
                       d->trips - shown, open);
    pfw_buf_char(out, '\n');
    pfw_put_health(d, out);
}

static void add_stake(pfw_grid *grid, const pfw_finding *f)
{
    if (f->outcome == PFW_TRIPS)
        pfw_grid_duration(grid, (double)f->stake / 1000);
    else
        pfw_grid_text(grid, pfw_text_of(f->outcome == PFW_PASSES ? "-" : "?"));
}

static void add_pair(pfw_grid *grid, const char *what, const char *before, const char *after)
{
    const char *cells[] = {what, before, after, ""};
    for (size_t i = 0; i < PFW_COUNT(cells); i++)
        pfw_grid_text(grid, pfw_text_of(cells[i]));
    pfw_grid_end_row(grid, 0);
}

/* Of all files but the system's, since the runs may be judged on different scopes. */
static pfw_usage data_usage(const pfw_profile *p)
{
    pfw_usage all = pfw_usage_total(p->scopes[PFW_ALL_SCOPES].usage),
              system = pfw_usage_total(p->scopes[PFW_SYSTEM].usage);
    return (pfw_usage){.bytes = all.bytes - system.bytes, .calls = all.calls - system.calls};
}

/* Those that take a tenth of either workflow. */
static void add_programs(pfw_grid *grid, const pfw_diagnosis *a, const pfw_diagnosis *b)
{
    for (size_t i = 0;
         a->programs.count && b->programs.count && i < a->programs.count + b->programs.count; i++) {
        bool is_old = i < a->programs.count;
        pfw_text name =
            (is_old ? a->programs.entries[i] : b->programs.entries[i - a->programs.count])->key;
        int64_t before = pfw_time_in_program(a, name), after = pfw_time_in_program(b, name);
        if ((!is_old && pfw_map_find(&a->programs, name)) ||
            (pfw_urgency_of(a, before) != PFW_HIGH && pfw_urgency_of(b, after) != PFW_HIGH))
            continue;
        pfw_buf_string(&grid->cell, "Time in ");
        pfw_buf shown = {0};
        pfw_put_short_command(name, &shown);
        pfw_buf_printable(&grid->cell, pfw_buf_view(&shown));
        grid->cell.failed |= shown.failed;
        pfw_buf_free(&shown);
        add_pair(grid, "", before ? PFW_TIME(before) : "-", after ? PFW_TIME(after) : "-");
    }
}

void pfw_changes_text(const pfw_run_comparison *c, pfw_buf *out)
{
    const pfw_diagnosis *a = c->before, *b = c->after;
    pfw_grid grid = {.alignment = "lrrl"};
    put_line(b, &c->headline, out);
    pfw_buf_char(out, '\n');
    pfw_grid_header(&grid, "|before|after|");
    add_pair(&grid, "Job time", PFW_TIME(pfw_job_time(&a->profile)),
             PFW_TIME(pfw_job_time(&b->profile)));
    for (size_t i = 0; i < PFW_BUDGET_PARTS; i++) {
        int64_t before = a->costs.budget.parts[i], after = b->costs.budget.parts[i];
        if (pfw_urgency_of(a, before) == PFW_ONLY_A_NOTE &&
            pfw_urgency_of(b, after) == PFW_ONLY_A_NOTE)
            continue;
        pfw_buf_string(&grid.cell, "  ");
        add_pair(&grid, pfw_budget_words[i], PFW_TIME(before), PFW_TIME(after));
    }
    add_programs(&grid, a, b);
    pfw_usage old = data_usage(&a->profile), now = data_usage(&b->profile);
    add_pair(&grid, "Calls", PFW_FIGURE(old.calls), PFW_FIGURE(now.calls));
    add_pair(&grid, "Bytes", PFW_BYTES(old.bytes), PFW_BYTES(now.bytes));
    for (const pfw_change_of_finding *change = c->changes; change < c->changes + c->count;
         change++) {
        bool matters =
            (change->before->outcome == PFW_TRIPS && change->before->urgency != PFW_ONLY_A_NOTE) ||
            (change->after->outcome == PFW_TRIPS && change->after->urgency != PFW_ONLY_A_NOTE);
        if (!matters && !b->profile.settings->options.all)
            continue;
        pfw_grid_text(&grid, pfw_text_of(change->after->rule->title));
        add_stake(&grid, change->before);
        add_stake(&grid, change->after);
        bool is_changed = strcmp(change->status, "changed") == 0;
        if (change->trend && !is_changed)
            pfw_buf_printf(&grid.cell, "%s: ", change->trend);
        pfw_grid_text(&grid, pfw_text_of(!is_changed     ? change->status
                                         : change->trend ? change->trend
                                                         : "minor"));
        pfw_grid_end_row(&grid, 0);
    }
    pfw_grid_render(&grid, 2, out);
    for (size_t at = 0; !c->warnings.failed && at < c->warnings.size;
         at += strlen(c->warnings.data + at) + 1)
        pfw_put_paragraph(out, 2, "Warning: ", pfw_text_of(c->warnings.data + at));
    pfw_buf_string(
        out, "  One run a side proves little: repeat both before you trust a small change.\n\n");
}
