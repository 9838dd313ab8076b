/*
 * tree.c - the hierarchy of a comparison.
 *
 * Under a section, every field of group_by but the last makes a level of
 * categories; the last makes the operations.
 */
#include <math.h>
#include <stdlib.h>

#include "ops/compare/compare.h"

typedef struct {
    pfw_comparison *c;
    size_t section;
    const pfw_fold *fold;
    pfw_groups keys; /* those of every run; the figures are their sums */
    pfw_buf changes;
    bool failed;
} grower;

static pfw_compare_node *outcome_at(const grower *g, size_t index)
{
    return &PFW_ITEMS(&g->c->outcomes, pfw_compare_node)[index];
}

static size_t outcome_count(const grower *g)
{
    return PFW_LENGTH(&g->c->outcomes, pfw_compare_node);
}

static pfw_text keep(grower *g, pfw_buf *text)
{
    pfw_text kept = pfw_arena_copy(&g->c->arena, pfw_buf_view(text));
    g->failed |= text->failed || !kept.data;
    pfw_buf_free(text);
    return kept.data ? kept : pfw_text_of("");
}

static bool has_key(const grower *g, int side, const pfw_id *key, size_t level)
{
    for (size_t i = 0; i < pfw_run_count(g->c, side); i++)
        if (pfw_groups_under(&pfw_run_at(g->c, side, i)->sections[g->section].levels[level],
                             &g->c->dictionary, key, level)
                .count)
            return true;
    return false;
}

/* Completes an outcome whose kind, label and query are set. parent may be NULL. */
static void measure(grower *g, pfw_compare_node *outcome, const pfw_compare_node *parent,
                    const pfw_id *key, size_t level)
{
    pfw_buf path = {0};
    if (parent) {
        pfw_buf_text(&path, parent->path);
        pfw_buf_char(&path, '/');
        outcome->depth = parent->depth + 1;
    }
    pfw_buf_text(&path, outcome->label);
    outcome->path = keep(g, &path);
    for (int side = 0; side < PFW_SIDES; side++)
        outcome->present[side] = has_key(g, side, key, level);

    g->changes.size = 0;
    pfw_list_changes(g->c, g->section, key, level, !parent, &g->changes);
    outcome->changes = (void *)pfw_arena_copy(&g->c->arena, pfw_buf_view(&g->changes)).data;
    g->failed |= g->changes.failed || !outcome->changes;
    outcome->change_count = g->failed ? 0 : PFW_LENGTH(&g->changes, pfw_change);
}

static void append(grower *g, const pfw_compare_node *outcome)
{
    pfw_buf_add(&g->c->outcomes, outcome, sizeof *outcome);
    g->failed |= g->c->outcomes.failed;
    for (size_t i = 0; i < outcome->change_count; i++) {
        g->c->regressions += outcome->changes[i].is_regression;
        g->c->has_judged |= outcome->changes[i].is_judged;
    }
}

/* Returns whether the operation changed enough to be shown. */
static bool weigh(const grower *g, pfw_compare_node *outcome, const pfw_group *sums)
{
    const pfw_compare_settings *settings = &pfw_section_at(g->c, g->section)->settings;
    double largest = 0, worst = 0;
    for (size_t i = 0; i < outcome->change_count; i++) {
        const pfw_change *change = &outcome->changes[i];
        largest = fmax(largest, fabs(change->percent));
        worst = change->is_regression ? fmax(worst, fabs(change->percent)) : worst;
    }
    double weights[] = {[PFW_WORST_FIRST] = worst,
                        [PFW_LONGEST_FIRST] = (double)pfw_limbs_get(sums->time.sum),
                        [PFW_MOST_CALLS_FIRST] = (double)sums->calls,
                        [PFW_IN_KEY_ORDER] = 0};
    outcome->weight = weights[settings->order];
    return largest >= settings->threshold;
}

static int by_weight(const void *a, const void *b)
{
    const pfw_compare_node *x = a, *y = b;
    if (x->weight != y->weight)
        return x->weight > y->weight ? -1 : 1;
    return (x->place > y->place) - (x->place < y->place);
}

/* Adds what lies under a parent: a run of keys that share their first `level` parts. */
static void add_children(grower *g, const pfw_compare_node *parent, pfw_group_run run, size_t level)
{
    size_t next_level = level + 1, first = outcome_count(g);
    next_level += next_level < g->fold->part_count && g->fold->parts[next_level].joins_previous;
    bool are_operations = next_level == g->fold->part_count;
    for (size_t i = 0; i < run.count && !g->failed;) {
        const pfw_id *key = run.rows[i]->key;
        pfw_group_run part = pfw_groups_under(&g->keys, &g->c->dictionary, key, next_level);
        pfw_buf label = {0};
        for (size_t k = level; k < next_level; k++) {
            pfw_buf_add(&label, ":", k > level);
            pfw_buf_text(&label, key[k] ? pfw_dictionary_text(&g->c->dictionary, key[k])
                                        : pfw_text_of("-"));
        }
        pfw_compare_node outcome = {.kind = are_operations ? PFW_NODE_OPERATION : PFW_NODE_CATEGORY,
                                    .label = keep(g, &label),
                                    .query = parent->query,
                                    .place = i};
        measure(g, &outcome, parent, key, next_level);
        if (!are_operations || weigh(g, &outcome, run.rows[i]))
            append(g, &outcome);
        if (!are_operations)
            add_children(g, &outcome, part, next_level);
        i += part.count;
    }
    if (are_operations && outcome_count(g) > first)
        qsort(outcome_at(g, first), outcome_count(g) - first, sizeof(pfw_compare_node), by_weight);
}

static void add_section(grower *g)
{
    pfw_comparison *c = g->c;
    const pfw_section *section = pfw_section_at(c, g->section);
    size_t parts = g->fold->part_count;
    g->keys = (pfw_groups){.parts = parts};
    for (int side = 0; side < PFW_SIDES; side++)
        for (size_t i = 0; i < pfw_run_count(c, side); i++)
            g->failed |= !pfw_groups_merge(
                &g->keys, &pfw_run_at(c, side, i)->sections[g->section].levels[parts], NULL);
    pfw_groups_seal(&g->keys, &c->dictionary);

    size_t parent = outcome_count(g);
    while (section->depth && (outcome_at(g, --parent)->kind != PFW_NODE_SECTION ||
                              outcome_at(g, parent)->depth >= section->depth)) {
    }
    pfw_compare_node outcome = {
        .kind = PFW_NODE_SECTION,
        .label = section->name,
        .query = pfw_join_queries(&c->arena, c->filter_text, section->query_text)};
    g->failed |= !outcome.query.data;
    measure(g, &outcome, section->depth ? outcome_at(g, parent) : NULL, NULL, 0);
    append(g, &outcome);
    if (parts)
        add_children(g, &outcome, (pfw_group_run){g->keys.rows, g->keys.count}, 0);
    pfw_groups_clear(&g->keys);
}

bool pfw_grow_outcomes(pfw_comparison *c)
{
    grower g = {.c = c};
    for (; g.section < pfw_section_count(c) && !g.failed; g.section++) {
        g.fold = &c->folds[g.section * PFW_FOLDS_PER_SECTION];
        add_section(&g);
    }
    pfw_buf_free(&g.changes);
    return !g.failed;
}
