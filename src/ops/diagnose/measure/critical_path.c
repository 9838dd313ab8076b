/*
 * critical_path.c - the chain of stages that a workflow's time consists of, and each stage's slack.
 *
 * Among the children of one parent, a stage follows the one that ended last before it began, or a
 * later one that wrote a file which it read. The path runs back from the stage that ends last, and
 * down into the children that its processes waited for.
 */
#include <stdlib.h>

#include "ops/diagnose/measure/profile.h"

typedef struct {
    pfw_profile *profile;
    pfw_process_figures *all;
    uint32_t *order; /* the processes that are no helpers, by parent and then by their ends */
    size_t count;
    uint32_t *follows; /* by process */
    pfw_buf edges;     /* of edge, by the end of `to` */
} workflow;

typedef struct {
    uint32_t from, to;
} edge;

static int by_parent_and_end(const void *a, const void *b, void *state)
{
    const pfw_process_figures *all = state, *x = &all[*(const uint32_t *)a],
                              *y = &all[*(const uint32_t *)b];
    if (x->standing.parent != y->standing.parent)
        return x->standing.parent < y->standing.parent ? -1 : 1;
    if (x->life.end != y->life.end)
        return x->life.end < y->life.end ? -1 : 1;
    return x->life.start != y->life.start ? (x->life.start < y->life.start ? -1 : 1)
                                          : pfw_process_order(&x->thread, &y->thread);
}

/* The child of `parent` that ends last by `time`, among the first `limit` of the order. */
static size_t last_ended(const workflow *w, uint32_t parent, int64_t time, size_t limit)
{
    size_t low = 0;
    while (low < limit) {
        size_t middle = low + (limit - low) / 2;
        const pfw_process_figures *process = &w->all[w->order[middle]];
        if (process->standing.parent < parent ||
            (process->standing.parent == parent && process->life.end <= time))
            low = middle + 1;
        else
            limit = middle;
    }
    return low && w->all[w->order[low - 1]].standing.parent == parent ? w->order[low - 1]
                                                                      : PFW_NO_PROCESS;
}

static size_t depth_of(const workflow *w, uint32_t process)
{
    size_t depth = 0;
    for (; (process = w->all[process].standing.parent) != PFW_NO_PROCESS;)
        depth++;
    return depth;
}

/* A file ties together the two ancestors of its writer and its reader that have one parent. */
static void add_edge(workflow *w, uint32_t from, uint32_t to, int64_t read_at)
{
    for (size_t a = depth_of(w, from), b = depth_of(w, to);
         a != b || w->all[from].standing.parent != w->all[to].standing.parent;) {
        bool lifts_writer = a >= b;
        *(lifts_writer ? &from : &to) = w->all[lifts_writer ? from : to].standing.parent;
        --*(lifts_writer ? &a : &b);
    }
    int64_t end = w->all[from].life.end;
    if (w->all[from].own.at_work.end > read_at || end >= w->all[to].life.end)
        return;
    pfw_buf_add(&w->edges, &(edge){from, to}, sizeof(edge));
    if (w->follows[to] == PFW_NO_PROCESS || end > w->all[w->follows[to]].life.end)
        w->follows[to] = from;
}

static int by_end(const void *a, const void *b, void *state)
{
    const pfw_process_figures *all = state, *x = &all[*(const uint32_t *)a],
                              *y = &all[*(const uint32_t *)b];
    return x->life.end != y->life.end ? (x->life.end < y->life.end ? -1 : 1)
                                      : pfw_process_order(&x->thread, &y->thread);
}

/* Takes the stages by their ends, so that each file's writer is the last one before its reader. */
static bool follow_files(workflow *w, const uint32_t *by_ends)
{
    pfw_map writers = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < w->count; i++) {
        const pfw_buf *list = &w->all[by_ends[i]].lists[PFW_FILE_LIST];
        for (size_t k = 0; ok && k < PFW_LENGTH(list, pfw_stage_file); k++) {
            const pfw_stage_file *use = &PFW_ITEMS(list, pfw_stage_file)[k];
            pfw_text key = {(const char *)&use->hash, sizeof use->hash};
            const pfw_entry *entry = pfw_map_find(&writers, key);
            if (entry && use->first_read < INT64_MAX)
                add_edge(w, *PFW_VALUE(entry, uint32_t), by_ends[i], use->first_read);
            if (use->is_written && (ok = (entry = pfw_map_put(&writers, key, sizeof(uint32_t)))))
                *PFW_VALUE(entry, uint32_t) = by_ends[i];
        }
    }
    pfw_map_free(&writers);
    return ok;
}

/* Weighs the chain of a parent's children. PFW_NO_PROCESS stands for the job. */
static void weigh_children(workflow *w, uint32_t parent)
{
    const pfw_process_figures *above = parent == PFW_NO_PROCESS ? NULL : &w->all[parent];
    for (size_t at = last_ended(w, parent, INT64_MAX, w->count); at != PFW_NO_PROCESS;
         at = w->follows[at]) {
        pfw_process_figures *stage = &w->all[at];
        pfw_interval piece = stage->life;
        if (w->follows[at] != PFW_NO_PROCESS)
            piece.start = PFW_MAX(piece.start, w->all[w->follows[at]].life.end);
        int64_t waited = above ? pfw_covered_within(&above->lists[PFW_WAIT_LIST], piece)
                               : pfw_interval_length(piece);
        stage->standing.weight = (above ? above->standing.weight : 1) *
                                 PFW_SHARE(waited, pfw_interval_length(stage->life));
        if (stage->standing.weight > 0)
            pfw_buf_add(&w->profile->path, &(uint32_t){(uint32_t)at}, sizeof(uint32_t));
    }
}

static int by_later_target(const void *a, const void *b, void *state)
{
    return by_end(&((const edge *)b)->to, &((const edge *)a)->to, state);
}

static int by_parent_and_start(const void *a, const void *b, void *state)
{
    const pfw_process_figures *all = state, *x = &all[*(const uint32_t *)a],
                              *y = &all[*(const uint32_t *)b];
    return x->standing.parent == y->standing.parent && x->life.start != y->life.start
               ? (x->life.start < y->life.start ? -1 : 1)
               : by_parent_and_end(a, b, state);
}

/* The sibling that starts next after a stage's end may have waited for it, as after a shell's
 * `wait`. That is assumed only if nothing reads what the stage wrote. */
static bool link_to_next_starts(workflow *w, uint32_t *by_starts)
{
    bool *is_read = calloc(PFW_PROCESS_COUNT(w->profile), sizeof *is_read);
    for (size_t i = 0; is_read && i < PFW_LENGTH(&w->edges, edge); i++)
        is_read[PFW_ITEMS(&w->edges, edge)[i].from] = true;
    qsort_r(by_starts, w->count, sizeof *by_starts, by_parent_and_start, w->all);
    for (size_t i = 0, next = 0; is_read && i < w->count; i++) {
        const pfw_process_figures *stage = &w->all[w->order[i]], *other = NULL;
        for (; next < w->count; next++) {
            other = &w->all[by_starts[next]];
            if (other->standing.parent > stage->standing.parent ||
                (other->standing.parent == stage->standing.parent &&
                 other->life.start > stage->life.end))
                break;
        }
        if (next < w->count && other->standing.parent == stage->standing.parent &&
            !is_read[w->order[i]])
            pfw_buf_add(&w->edges, &(edge){w->order[i], by_starts[next]}, sizeof(edge));
    }
    bool ok = is_read;
    free(is_read);
    return ok;
}

/* A stage may end as late as what its successor really followed, plus that one's own slack. One
 * with no successor may end with the last of its siblings. */
static void find_slack(workflow *w)
{
    for (size_t i = 0; i < w->count; i++) {
        pfw_process_figures *stage = &w->all[w->order[i]];
        stage->standing.slack = pfw_time_between(
            stage->life.end,
            w->all[last_ended(w, stage->standing.parent, INT64_MAX, w->count)].life.end);
        if (w->follows[w->order[i]] != PFW_NO_PROCESS)
            pfw_buf_add(&w->edges, &(edge){w->follows[w->order[i]], w->order[i]}, sizeof(edge));
    }
    if (w->edges.size)
        qsort_r(w->edges.data, PFW_LENGTH(&w->edges, edge), sizeof(edge), by_later_target, w->all);
    for (size_t i = 0; i < PFW_LENGTH(&w->edges, edge); i++) {
        edge e = PFW_ITEMS(&w->edges, edge)[i];
        int64_t slack =
            pfw_time_between(w->all[e.from].life.end, w->all[w->follows[e.to]].life.end);
        pfw_add_to(&slack, w->all[e.to].standing.slack);
        w->all[e.from].standing.slack = PFW_MIN(w->all[e.from].standing.slack, slack);
    }
}

/* `stack` has room for every process. */
static void add_up_slack(workflow *w, uint32_t *stack)
{
    size_t count = PFW_PROCESS_COUNT(w->profile);
    for (size_t i = 0; i < count; i++)
        w->all[i].standing.whole_slack = -1;
    for (uint32_t i = 0; i < count; i++) {
        size_t depth = 0;
        uint32_t at = i;
        for (; at != PFW_NO_PROCESS && w->all[at].standing.whole_slack < 0;
             at = w->all[at].standing.parent)
            stack[depth++] = at;
        for (int64_t sum = at == PFW_NO_PROCESS ? 0 : w->all[at].standing.whole_slack; depth;) {
            pfw_standing *standing = &w->all[stack[--depth]].standing;
            pfw_add_to(&sum, standing->slack);
            standing->whole_slack = sum;
        }
    }
}

/* The sibling that ends just before a stage takes over, if the two overlap. */
static void find_leads(workflow *w)
{
    for (size_t i = 0; i < w->count; i++) {
        pfw_process_figures *stage = &w->all[w->order[i]];
        const pfw_process_figures *before = i ? &w->all[w->order[i - 1]] : NULL;
        bool overlaps = before && before->standing.parent == stage->standing.parent &&
                        before->life.end > stage->life.start &&
                        w->follows[w->order[i]] != w->order[i - 1];
        stage->standing.lead = overlaps ? pfw_time_between(before->life.end, stage->life.end)
                                        : pfw_interval_length(stage->life);
    }
}

static int by_start(const void *a, const void *b, void *state)
{
    const pfw_process_figures *all = state, *x = &all[*(const uint32_t *)a],
                              *y = &all[*(const uint32_t *)b];
    return x->life.start != y->life.start ? (x->life.start < y->life.start ? -1 : 1)
                                          : by_end(b, a, state);
}

/* A job whose ranks live through most of it has no chain. */
static bool is_workflow(const pfw_profile *p, size_t leaders)
{
    size_t ranks = 0;
    int64_t longest = 0;
    for (const pfw_process_figures *process = PFW_PROCESSES(p);
         process < PFW_PROCESSES(p) + PFW_PROCESS_COUNT(p); process++) {
        ranks += pfw_is_rank(p, process);
        longest =
            PFW_MAX(longest, pfw_is_rank(p, process) ? pfw_interval_length(process->life) : 0);
    }
    return leaders > 1 && !p->clock_skew &&
           (ranks < 2 || (double)longest < PFW_MOSTLY * (double)p->yardstick);
}

bool pfw_find_critical_path(pfw_profile *p)
{
    size_t count = PFW_PROCESS_COUNT(p);
    workflow w = {
        .profile = p, .all = PFW_PROCESSES(p), .order = calloc(3 * count + 1, sizeof(uint32_t))};
    if (!w.order)
        return false;
    uint32_t *by_ends = w.order + count;
    w.follows = by_ends + count;
    for (uint32_t i = 0; i < count; i++) {
        w.follows[i] = PFW_NO_PROCESS;
        if (!pfw_is_helper(&w.all[i]) && w.all[i].life.start <= w.all[i].life.end)
            w.order[w.count++] = i;
    }
    bool ok = true;
    if (is_workflow(p, w.count)) {
        memcpy(by_ends, w.order, w.count * sizeof *by_ends);
        qsort_r(by_ends, w.count, sizeof *by_ends, by_end, w.all);
        qsort_r(w.order, w.count, sizeof *w.order, by_parent_and_end, w.all);
        for (size_t i = 0; i < w.count; i++)
            w.follows[w.order[i]] = (uint32_t)last_ended(&w, w.all[w.order[i]].standing.parent,
                                                         w.all[w.order[i]].life.start, i);
        ok = follow_files(&w, by_ends) && link_to_next_starts(&w, by_ends);
        weigh_children(&w, PFW_NO_PROCESS);
        for (size_t i = 0; i < PFW_LENGTH(&p->path, uint32_t); i++)
            weigh_children(&w, PFW_ITEMS(&p->path, uint32_t)[i]);
        find_slack(&w);
        add_up_slack(&w, by_ends);
        find_leads(&w);
    }
    if (p->path.size)
        qsort_r(p->path.data, PFW_LENGTH(&p->path, uint32_t), sizeof(uint32_t), by_start, w.all);
    ok &= !w.edges.failed && !p->path.failed;
    pfw_buf_free(&w.edges);
    free(w.order);
    return ok;
}
