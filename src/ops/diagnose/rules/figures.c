#include "ops/diagnose/rules/figures.h"

#include <math.h>
#include <stdlib.h>

#include "event/names.h"
#include "output/grid.h"

static int64_t weight_of(pfw_wide amount)
{
    return (int64_t)PFW_MIN(amount, INT64_MAX);
}

static int64_t bytes_of(const pfw_file_usage *usage)
{
    return weight_of((pfw_wide)usage->read + usage->written);
}

typedef struct {
    const pfw_profile *profile;
    int (*break_tie)(const pfw_profile *profile, uint32_t a, uint32_t b); /* may be NULL */
} ordering;

static int by_weight(const void *a, const void *b, void *state)
{
    const pfw_ranked *x = a, *y = b;
    const ordering *o = state;
    if (x->weight != y->weight)
        return x->weight > y->weight ? -1 : 1;
    return o->break_tie ? o->break_tie(o->profile, x->index, y->index) : 0;
}

static size_t sort(pfw_ranking *r, int (*break_tie)(const pfw_profile *, uint32_t, uint32_t))
{
    r->items.size = r->items.failed ? 0 : r->items.size;
    if (r->items.size)
        qsort_r(r->items.data, pfw_ranking_count(r), sizeof(pfw_ranked), by_weight,
                &(ordering){r->profile, break_tie});
    return pfw_ranking_count(r);
}

pfw_typical pfw_ranking_typical(pfw_ranking *r)
{
    size_t count = sort(r, NULL);
    size_t upper = count / 2, lower = (count - 1) / 2;
    pfw_typical typical = {NAN, NAN};
    if (count)
        typical = (pfw_typical){
            ((double)pfw_ranking_at(r, upper).weight + (double)pfw_ranking_at(r, lower).weight) / 2,
            (double)pfw_ranking_at(r, 0).weight};
    r->items.size = 0;
    return typical;
}

pfw_scope_summary pfw_summarize_scope(pfw_ranking *work, unsigned scope)
{
    const pfw_profile *p = work->profile;
    const pfw_scope_figures *figures = &p->scopes[scope];
    pfw_scope_summary summary = {.total = pfw_usage_total(figures->usage)};
    for (size_t i = 0; i <= PFW_ANY_KIND; i++)
        summary.busy[i] = figures->aggregates ? NAN : (double)figures->busy[i].length;
    work->items.size = 0;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[i];
        /* An idle helper would only drag the median down. */
        if (process->busy[scope].length || process->has_compute || process->rank >= 0 ||
            !summary.total.time)
            pfw_ranking_add(work, process->busy[scope].length, i);
    }
    summary.process_time = pfw_ranking_typical(work);
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p) && !figures->aggregates; i++)
        if (PFW_PROCESSES(p)[i].has_compute)
            pfw_ranking_add(work, PFW_PROCESSES(p)[i].exposed[scope].length, i);
    summary.unoverlapped = pfw_ranking_typical(work);
    return summary;
}

static int by_file_name(const pfw_profile *p, uint32_t a, uint32_t b)
{
    return a && b ? pfw_text_compare(PFW_FILES(p)[a].name, PFW_FILES(p)[b].name) : !a - !b;
}

/* Sorts only the first `wanted` items, and leaves the rest behind them. */
static size_t sort_first(pfw_ranking *r, size_t wanted)
{
    enum { MOST_INSERTED = 100 };
    size_t count = r->items.failed ? 0 : pfw_ranking_count(r);
    if (wanted > MOST_INSERTED || !count)
        return sort(r, by_file_name);
    pfw_ranked *all = PFW_ITEMS(&r->items, pfw_ranked);
    ordering order = {r->profile, by_file_name};
    for (size_t i = 1; i < count; PFW_NEXT_FILE(r->profile, i)) {
        pfw_ranked moving = all[i];
        size_t at = PFW_MIN(i, wanted);
        all[i] = all[at];
        for (; at && by_weight(&moving, &all[at - 1], &order) < 0; at--)
            all[at] = all[at - 1];
        all[at] = moving;
    }
    return count;
}

size_t pfw_rank_files(pfw_ranking *r, pfw_call_set set, size_t wanted)
{
    const pfw_profile *p = r->profile;
    r->items.size = 0;
    for (size_t i = 0; i < PFW_FILE_COUNT(p); PFW_NEXT_FILE(p, i)) {
        const pfw_file_figures *file = &PFW_FILES(p)[i];
        if (set < PFW_SETS && p->time_by_file[set][i])
            pfw_ranking_add(r, p->time_by_file[set][i] - 1, i);
        else if (set == PFW_SETS && file->scope == p->focus && file->processes)
            pfw_ranking_add(r, p->settings->by_bytes ? bytes_of(&file->usage) : file->usage.time,
                            i);
    }
    return sort_first(r, wanted);
}

static int by_pattern(const pfw_profile *p, uint32_t a, uint32_t b)
{
    return pfw_text_compare(p->patterns.entries[a]->key, p->patterns.entries[b]->key);
}

size_t pfw_rank_patterns(pfw_ranking *r, pfw_call_set set)
{
    const pfw_profile *p = r->profile;
    r->items.size = 0;
    for (size_t i = 0; i < p->patterns.count; i++) {
        const pfw_file_usage *usage = &pfw_pattern_at(p, i)->usage;
        bool is_listed = set == PFW_SETS && *p->patterns.entries[i]->key.data == (char)p->focus;
        pfw_ranking_add(r,
                        !is_listed              ? -1
                        : p->settings->by_bytes ? bytes_of(usage)
                                                : usage->time,
                        i);
    }
    for (size_t i = 1; set < PFW_SETS && !r->items.failed && i < PFW_FILE_COUNT(p);
         PFW_NEXT_FILE(p, i)) {
        int64_t *weight = &PFW_ITEMS(&r->items, pfw_ranked)[PFW_FILES(p)[i].pattern].weight;
        if (p->time_by_file[set][i])
            *weight = weight_of((pfw_wide)PFW_MAX(*weight, 0) + p->time_by_file[set][i] - 1);
    }
    size_t count = sort(r, by_pattern);
    while (count && pfw_ranking_at(r, count - 1).weight < 0)
        count--;
    r->items.size = count * sizeof(pfw_ranked);
    return count;
}

static int by_process(const pfw_profile *p, uint32_t a, uint32_t b)
{
    const pfw_process_figures *x = &PFW_PROCESSES(p)[a], *y = &PFW_PROCESSES(p)[b];
    return x->member != y->member ? (x->member < y->member ? -1 : 1)
                                  : pfw_process_order(&x->thread, &y->thread);
}

size_t pfw_rank_processes(pfw_ranking *r, pfw_call_set set)
{
    const pfw_profile *p = r->profile;
    r->items.size = 0;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[i];
        if (set == PFW_SETS)
            pfw_ranking_add(r,
                            p->settings->by_bytes ? weight_of(pfw_usage_total(process->usage).bytes)
                                                  : process->busy[p->focus].length,
                            i);
        else if (process->stakes[set].length) /* a stage's slack makes up for as much */
            pfw_ranking_add(
                r, pfw_time_between(process->standing.slack, process->stakes[set].length), i);
    }
    return sort(r, by_process);
}

static int by_name(const pfw_profile *p, pfw_id a, pfw_id b)
{
    return pfw_text_compare(pfw_dictionary_text(&p->dictionary, a),
                            pfw_dictionary_text(&p->dictionary, b));
}

static int by_group(const pfw_profile *p, uint32_t a, uint32_t b)
{
    const pfw_call_group *x = &PFW_GROUPS(p)[a], *y = &PFW_GROUPS(p)[b];
    return x->name != y->name ? by_name(p, x->name, y->name) : x->size_class - y->size_class;
}

size_t pfw_rank_groups(pfw_ranking *r)
{
    r->items.size = 0;
    for (size_t i = 0; i < PFW_GROUP_COUNT(r->profile); i++)
        if (PFW_GROUPS(r->profile)[i].scope == r->profile->focus)
            pfw_ranking_add(r, weight_of(PFW_GROUPS(r->profile)[i].usage.time), i);
    return sort(r, by_group);
}

static int by_layer(const pfw_profile *p, uint32_t a, uint32_t b)
{
    const pfw_layer *x = pfw_layer_at(p, a), *y = pfw_layer_at(p, b);
    return x->category != y->category ? by_name(p, x->category, y->category)
                                      : (int)x->kind - (int)y->kind;
}

size_t pfw_rank_layers(pfw_ranking *r)
{
    r->items.size = 0;
    for (size_t i = 0; i < r->profile->layers.count; i++)
        pfw_ranking_add(r, weight_of(pfw_layer_at(r->profile, i)->usage.time), i);
    return sort(r, by_layer);
}

void pfw_put_layer_name(const pfw_profile *p, const pfw_layer *layer, pfw_buf *out)
{
    pfw_text category = pfw_dictionary_text(&p->dictionary, layer->category);
    pfw_buf_text(out, category);
    if (layer->kind < PFW_IO_KINDS)
        pfw_buf_printf(out, " %s", pfw_io_kind_names[layer->kind]);
    else if (!category.size)
        pfw_buf_string(out, layer->kind == PFW_LAYER_COMPUTE ? "compute" : "other spans");
    else if (layer->kind == PFW_LAYER_COMPUTE && !pfw_text_is(category, "compute"))
        pfw_buf_string(out, " (compute)");
}

void pfw_put_process_name(const pfw_profile *p, const pfw_process_figures *process, pfw_buf *out)
{
    char room[PFW_NUMBER_TEXT];
    const pfw_job_process *model = pfw_model_of(p, process);
    if (process->rank >= 0 && model->role == PFW_IS_RANK) {
        pfw_buf_printf(out, "rank %d", (int)process->rank);
        return;
    }
    pfw_buf_string(out, "pid ");
    pfw_buf_text(out, pfw_value_exists(process->thread.pid)
                          ? pfw_value_text(process->thread.pid, room)
                          : pfw_text_of("-"));
    size_t before = out->size;
    pfw_buf_string(out, " (");
    if (process->place != PFW_NO_PROCESS)
        pfw_describe_process(p->model, model, out);
    bool is_described = out->size > before + strlen(" (");
    pfw_buf_char(out, ')');
    out->size = is_described ? out->size : before;
    if (pfw_value_exists(pfw_host_name(process->thread.host)) &&
        (!is_described || PFW_LENGTH(&p->hosts, pfw_host_figures) > 1)) {
        pfw_buf_string(out, " on ");
        pfw_buf_text(out, pfw_value_text(process->thread.host, room));
    }
}

void pfw_put_run(const pfw_profile *p, pfw_buf *out)
{
    size_t runs = PFW_JOB_RUN_COUNT(p->model);
    if (p->plan.is_one_of_many)
        pfw_buf_printf(out, "Run %zu of %zu%s: ", (size_t)p->plan.run, runs,
                       (size_t)p->plan.run == runs ? ", the latest" : "");
    else if (runs > 1)
        pfw_buf_printf(out, "All %zu runs: ", runs);
}
