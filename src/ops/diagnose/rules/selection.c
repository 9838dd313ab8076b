/* selection.c - the queries that select a finding's events. */
#include <inttypes.h>

#include "ops/diagnose/rules/findings.h"
#include "json/writer.h"

enum { MOST_NAMES = 8 };

static void put_pattern(pfw_text pattern, pfw_buf *out)
{
    pfw_buf glob = {0};
    /* One character stands in for those that a pattern cannot hold as themselves. */
    for (size_t i = 0; i < pattern.size; i++)
        pfw_buf_char(&glob, pattern.data[i] == '#'    ? '*'
                            : pattern.data[i] == '\\' ? '?'
                                                      : pattern.data[i]);
    pfw_buf_string(out, "path like ");
    pfw_json_string(out, pfw_buf_view(&glob));
    out->failed |= glob.failed;
    pfw_buf_free(&glob);
}

void pfw_select_files(pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    size_t count = pfw_rank_files(&d->work, f->rule->set, MOST_NAMES);
    bool can_be_named = count > 0;
    for (size_t i = 0; i < count && can_be_named; PFW_NEXT_FILE(p, i)) {
        uint32_t file = pfw_ranking_at(&d->work, i).index;
        can_be_named = file && pfw_text_is_utf8(PFW_FILES(p)[file].name);
    }
    if (can_be_named && count <= MOST_NAMES) {
        for (size_t i = 0; i < count; i++) {
            pfw_buf_string(&f->selection, i ? ", " : " and path in [");
            pfw_json_string(&f->selection, PFW_FILES(p)[pfw_ranking_at(&d->work, i).index].name);
        }
        pfw_buf_char(&f->selection, ']');
        return;
    }
    f->selects_more = true;
    if (!can_be_named || (count = pfw_rank_patterns(&d->work, f->rule->set)) > MOST_NAMES)
        return;
    for (size_t i = 0; i < count; i++) {
        pfw_buf_string(&f->selection, i ? " or " : " and (");
        put_pattern(pfw_pattern_text(p, pfw_ranking_at(&d->work, i).index), &f->selection);
    }
    pfw_buf_char(&f->selection, ')');
}

void pfw_select_member(const pfw_process_figures *process, pfw_finding *f)
{
    if (process->rank >= 0) {
        pfw_buf_printf(&f->selection, " and rank == %" PRId64, process->rank);
        return;
    }
    bool has_pid =
        pfw_value_is_number(process->thread.pid) || pfw_value_is_string(process->thread.pid);
    if (has_pid) {
        pfw_buf_string(&f->selection, " and pid == ");
        pfw_value_write_json(process->thread.pid, &f->selection);
    }
    f->selects_more = !has_pid || !pfw_value_is_string(process->thread.host);
    if (pfw_value_is_string(process->thread.host)) {
        /* A hash that is defined nowhere stands for its host. */
        pfw_buf_string(&f->selection, " and (hostname == ");
        pfw_value_write_json(process->thread.host, &f->selection);
        pfw_buf_string(&f->selection, " or not exists(hostname))");
    }
}

void pfw_select_name(const pfw_profile *p, pfw_id name, pfw_finding *f)
{
    f->selects_more = true;
    if (!name)
        return;
    pfw_buf_string(&f->selection, " and name == ");
    pfw_json_string(&f->selection, pfw_dictionary_text(&p->dictionary, name));
}

void pfw_select_group(const pfw_profile *p, const pfw_call_group *group, pfw_buf *out)
{
    pfw_interval bounds = pfw_size_class_bounds(group->size_class);
    pfw_buf_string(out, "name == ");
    pfw_json_string(out, pfw_dictionary_text(&p->dictionary, group->name));
    if (group->size_class)
        pfw_buf_printf(out, " and bytes >= %" PRId64 " and bytes <= %" PRId64, bounds.start,
                       bounds.end);
    else if (group->kind <= PFW_DOES_WRITE)
        pfw_buf_string(out, " and not exists(bytes)");
}

/* Appends what holds for the files in focus, from the scope rules that decided anything. Going
 * down the list, a rule of the focus opens "R or (", and any other "not R and (". */
static void put_scope(const pfw_profile *p, pfw_buf *out)
{
    const pfw_scope_rule *rules = PFW_ITEMS(&p->settings->scope_rules, pfw_scope_rule);
    const bool rest_is_in_focus = p->focus == PFW_APPLICATION;
    size_t end = p->used_scope_rules.size, open = 0;
    while (end && (!p->used_scope_rules.data[end - 1] ||
                   (rules[end - 1].scope == p->focus) == rest_is_in_focus))
        end--;
    bool was_in_focus = false;
    for (size_t i = 0, written = 0; i < end; i++) {
        bool is_in_focus = rules[i].scope == p->focus;
        if (!p->used_scope_rules.data[i])
            continue;
        bool nests = written++ && is_in_focus != was_in_focus;
        if (written > 1)
            pfw_buf_printf(out, "%s%s", was_in_focus ? " or " : " and ", nests ? "(" : "");
        open += nests;
        pfw_buf_string(out, is_in_focus ? "" : "not ");
        pfw_buf_text(out, rules[i].condition);
        was_in_focus = is_in_focus;
    }
    pfw_buf_repeat(out, ')', open);
}

void pfw_complete_query(const pfw_diagnosis *d, pfw_finding *f)
{
    const pfw_profile *p = &d->profile;
    pfw_text selection = pfw_buf_view(&f->selection);
    pfw_buf scope = {0};
    bool has_calls = f->rule->set != PFW_NO_CALLS;
    if (has_calls)
        put_scope(p, &scope);
    if (pfw_text_starts(selection, has_calls ? " and io_kind" : " and "))
        selection = (pfw_text){selection.data + strlen(" and "), selection.size - strlen(" and ")};
    else
        pfw_buf_string(&f->query, has_calls ? "exists(io_kind)" : "exists(name)");
    pfw_buf_text(&f->query, selection);
    if (scope.size) {
        pfw_buf_string(&f->query, f->rule->set >= PFW_SET_START_UP ? " and not (" : " and (");
        pfw_buf_text(&f->query, pfw_buf_view(&scope));
        pfw_buf_char(&f->query, ')');
    }
    if (p->plan.text.size) {
        pfw_buf_string(&f->query, " and (");
        pfw_buf_text(&f->query, pfw_buf_view(&p->plan.text));
        pfw_buf_char(&f->query, ')');
    }
    f->selects_more |= p->scopes[PFW_ALL_SCOPES].aggregates > 0;
    f->query.failed |= scope.failed || f->selection.failed;
    pfw_buf_free(&scope);
}
