/*
 * lateness.c - which rank reaches each synchronisation last, and what that costs.
 *
 * In a collective the last rank to arrive stays shortest, so no clocks need agree. Where none is
 * recorded, the ranks are compared at the Nth of some call that each makes equally often, or at
 * the end of the Nth of some span. A rank that is behind there by the same time in every round is
 * one for which the others wait.
 */
#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "ops/diagnose/measure/gather.h"

enum { FEWEST_ROUNDS = 3, MOST_SERIES = 6, MOST_CANDIDATES = 64, SAMPLES_OF_JOB = 1 << 21 };

/* A mean delay counts from this many of its standard errors on. */
#define SIGNIFICANT 3

/* ---- Sampling one process ---- */

typedef struct {
    pfw_series series;
    pfw_interval extent;
    double squares; /* of the pauses between its calls */
    uint64_t seen, taken, stride;
    size_t at; /* of its samples in the list; 0 if it is not chosen */
} tally;

static tally *tally_of(pfw_map *tallies, uint64_t key, bool adds)
{
    pfw_text text = {(const char *)&key, sizeof key};
    const pfw_entry *entry =
        adds ? pfw_map_put(tallies, text, sizeof(tally)) : pfw_map_find(tallies, text);
    return entry ? PFW_VALUE(entry, tally) : NULL;
}

static void count_call(tally *t, pfw_interval span)
{
    double pause = t->series.calls++ ? (double)pfw_time_between(t->extent.end, span.start) : 0;
    t->squares += pause * pause;
    t->extent = (pfw_interval){t->series.calls == 1 ? span.start : t->extent.start, span.start};
}

/* A pause counts as a round if it is not much shorter than those in which most time passes. */
static void sample_call(tally *t, pfw_interval span, pfw_buf *list)
{
    pfw_series *series = (pfw_series *)(void *)(list->data + t->at) - 1;
    series->rounds += !t->seen || series->is_collective ||
                      pfw_time_between(t->extent.end, span.start) >= series->period / 4;
    t->extent.end = span.start;
    if (t->seen++ == t->taken * t->stride)
        ((int64_t *)(void *)(list->data + t->at))[t->taken++] =
            series->is_collective ? -pfw_interval_length(span) : span.start;
}

/* Collectives count by their number, spans by their time, and calls by the time that they spread
 * over: ranks roughly agree on each. */
static int64_t use_of(const tally *t)
{
    return t->series.is_collective ? (int64_t)t->series.calls
           : t->series.time        ? t->series.time
                                   : pfw_interval_length(t->extent);
}

static int by_use(const void *a, const void *b)
{
    const tally *x = PFW_VALUE(*(pfw_entry *const *)a, tally),
                *y = PFW_VALUE(*(pfw_entry *const *)b, tally);
    int64_t u = use_of(x), v = use_of(y);
    return u != v ? (u < v) - (u > v)
                  : (x->series.signature > y->series.signature) -
                        (x->series.signature < y->series.signature);
}

static void choose_series(pfw_gatherer *g, const pfw_map *tallies)
{
    pfw_buf order = {0}, *list = &g->process.lists[PFW_SERIES_LIST];
    uint64_t most = PFW_MIN(
        PFW_MAX(SAMPLES_OF_JOB / PFW_JOB_PROCESS_COUNT(g->profile->model) / MOST_SERIES, 32), 4096);
    for (size_t i = 0; i < tallies->count; i++) {
        const pfw_series *series = &PFW_VALUE(tallies->entries[i], tally)->series;
        if (series->calls >= (series->is_collective ? 1 : FEWEST_ROUNDS))
            pfw_buf_add(&order, (const void *)&tallies->entries[i], sizeof(pfw_entry *));
    }
    size_t count = PFW_LENGTH(&order, pfw_entry *);
    if (count)
        qsort(order.data, count, sizeof(pfw_entry *), by_use);
    for (size_t i = 0; i < PFW_MIN(count, MOST_SERIES); i++) {
        tally *t = PFW_VALUE(PFW_ITEMS(&order, pfw_entry *)[i], tally);
        t->stride = (t->series.calls + most - 1) / most;
        t->series.samples = (t->series.calls + t->stride - 1) / t->stride;
        t->series.period =
            (int64_t)fmin(PFW_SHARE(t->squares, pfw_interval_length(t->extent)), 9e18);
        pfw_buf_add(list, &t->series, sizeof t->series);
        t->at = list->size;
        pfw_buf_repeat(list, 0, t->series.samples * sizeof(int64_t));
    }
    g->failed |= order.failed || list->failed;
    pfw_buf_free(&order);
}

static void sample_spans(pfw_gatherer *g, const pfw_buf *list, bool are_collectives)
{
    const pfw_arrival *all = PFW_ITEMS(list, pfw_arrival);
    pfw_map tallies = {0};
    for (int is_sampling = 0; is_sampling <= 1 && !g->failed; is_sampling++) {
        for (size_t i = 0; i < PFW_LENGTH(list, pfw_arrival) && !g->failed; i++) {
            pfw_pager_tick(&g->profile->pager);
            pfw_interval span = all[i].span;
            int64_t length = pfw_interval_length(span);
            tally *t =
                are_collectives || length ? tally_of(&tallies, all[i].signature, true) : NULL;
            g->failed |= !t && (are_collectives || length);
            span.start = are_collectives ? span.start : span.end;
            if (t && !is_sampling) {
                t->series.signature = all[i].signature;
                t->series.is_collective = are_collectives;
                pfw_add_to(&t->series.time, are_collectives ? 0 : length);
                count_call(t, span);
            } else if (t && t->at) {
                sample_call(t, span, &g->process.lists[PFW_SERIES_LIST]);
            }
        }
        if (!is_sampling)
            choose_series(g, &tallies);
    }
    pfw_map_free(&tallies);
}

/* The tally of a call's name and pattern, or NULL if out of memory. */
static tally *tally_of_call(pfw_gatherer *g, pfw_map *tallies, const pfw_call_start *c, bool adds,
                            tally **recent, uint64_t *keys)
{
    pfw_profile *p = g->profile;
    uint64_t key = (uint64_t)c->name << 32 | c->pattern;
    size_t slot = (c->name * 7 + c->pattern) % MOST_CANDIDATES;
    if (recent[slot] && keys[slot] == key)
        return recent[slot];
    keys[slot] = key;
    tally *t = recent[slot] = tally_of(tallies, key, adds);
    g->failed |= adds && !t;
    if (t && !t->series.signature) {
        char room[PFW_NUMBER_TEXT];
        t->series.signature =
            pfw_hash(pfw_value_text(pfw_dictionary_look_up(&p->dictionary, c->name), room),
                     pfw_hash(p->patterns.entries[c->pattern]->key, 0));
    }
    return t;
}

static void sample_calls(pfw_gatherer *g)
{
    pfw_map tallies = {0};
    tally *recent[MOST_CANDIDATES] = {0};
    uint64_t keys[MOST_CANDIDATES] = {0};
    for (int is_sampling = 0; is_sampling <= 1 && !g->failed; is_sampling++) {
        for (size_t i = 0; i < PFW_LENGTH(&g->leader->calls, pfw_call_start); i++) {
            const pfw_call_start *c = &PFW_ITEMS(&g->leader->calls, pfw_call_start)[i];
            pfw_pager_tick(&g->profile->pager);
            tally *t = tally_of_call(g, &tallies, c, !is_sampling, recent, keys);
            pfw_interval span = {c->start, c->start};
            if (t && !is_sampling)
                count_call(t, span);
            else if (t && t->at)
                sample_call(t, span, &g->process.lists[PFW_SERIES_LIST]);
        }
        if (!is_sampling)
            choose_series(g, &tallies);
    }
    pfw_map_free(&tallies);
}

void pfw_gather_series(pfw_gatherer *g)
{
    if (!g->has_peers)
        return;
    if (g->leader->collectives.size >= FEWEST_ROUNDS * sizeof(pfw_arrival) ||
        (g->leader->collectives.size && !g->calls.size)) {
        sample_spans(g, &g->leader->collectives, true);
    } else {
        sample_calls(g);
        sample_spans(g, &g->leader->work, false);
    }
}

/* ---- Comparing the ranks ---- */

/* One rank in one series. The sums are over the samples, of the time behind the others' median. */
typedef struct {
    uint32_t process;
    const pfw_series *series;
    int64_t origin;
    double sum, squares, first_third, last_third, final;
    double behind_mean, waits; /* the second for the last rank */
    uint64_t times_last;
} entrant;

static const pfw_series *next_series(const pfw_buf *list, const pfw_series *series)
{
    const char *at =
        series ? (const char *)(series + 1) + series->samples * sizeof(int64_t) : list->data;
    return list->size && at < list->data + list->size ? (const pfw_series *)(const void *)at : NULL;
}

static double sample_of(const entrant *e, size_t k)
{
    return (double)((pfw_wide)((const int64_t *)(e->series + 1))[k] - e->origin);
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of some sorted values without one of them. */
static double median_without(const double *sorted, size_t count, double own)
{
    size_t lower = (count - 2) / 2, upper = (count - 1) / 2;
    return (sorted[lower + (own <= sorted[lower])] + sorted[upper + (own <= sorted[upper])]) / 2;
}

/* A rank that both starts and ends later than the first has a clock that is ahead, or runs on its
 * own. Neither holds anyone up. */
static void set_origins(const pfw_profile *p, entrant *all, size_t count, bool trusts_clocks)
{
    pfw_interval first = PFW_PROCESSES(p)[all->process].life;
    for (size_t i = 0; i < count && !all->series->is_collective; i++) {
        pfw_interval life = PFW_PROCESSES(p)[all[i].process].life;
        int64_t later = PFW_MIN(pfw_time_between(first.start, life.start),
                                pfw_time_between(first.end, life.end));
        int64_t earlier = PFW_MIN(pfw_time_between(life.start, first.start),
                                  pfw_time_between(life.end, first.end));
        all[i].origin = first.start + (trusts_clocks ? 0 : later - earlier);
    }
}

static void compare_samples(entrant *all, size_t count, double *sorted)
{
    size_t samples = all->series->samples, third = (samples + 2) / 3;
    for (size_t k = 0; k < samples; k++) {
        double mean = 0;
        for (size_t i = 0; i < count; i++)
            mean += (sorted[i] = sample_of(&all[i], k)) / (double)count;
        qsort(sorted, count, sizeof *sorted, by_value);
        for (entrant *e = all; e < all + count; e++) {
            double own = sample_of(e, k),
                   delay = e->final = own - median_without(sorted, count, own);
            e->sum += delay;
            e->squares += delay * delay;
            e->first_third += k < third ? delay : 0;
            e->last_third += k >= samples - third ? delay : 0;
            e->behind_mean += own - mean;
            e->waits += sorted[count - 1] - own;
            e->times_last += own == sorted[count - 1];
        }
    }
}

static int64_t as_time(double ns)
{
    return (int64_t)fmin(fmax(ns, 0) + 0.5, 9e18);
}

static pfw_lateness judge_series(const entrant *all, size_t count)
{
    const entrant *e = all;
    double waits = 0, time = 0;
    for (size_t i = 0; i < count; i++) {
        e = all[i].sum > e->sum ? &all[i] : e;
        waits += all[i].waits / (double)count;
        time += (double)all[i].series->time;
    }
    const pfw_series *series = e->series;
    double samples = (double)series->samples, mean = e->sum / samples,
           rounds = (double)series->rounds;
    double error =
        samples < 2 ? 0 : sqrt(fmax(e->squares / samples - mean * mean, 0) / (samples - 1));
    pfw_lateness found = {.is_compared = true,
                          .is_collective = series->is_collective,
                          .process = PFW_NO_PROCESS,
                          .ranks = count,
                          .rounds = series->rounds};
    found.rotating = series->is_collective ? as_time(waits / samples * rounds) : 0;
    if (mean <= SIGNIFICANT * error || (!series->is_collective && rounds < FEWEST_ROUNDS))
        return found;
    /* Without a wait in each round the delay adds up, and is paid once. */
    found.drifts = !series->is_collective &&
                   (e->last_third > 2 * e->first_third || mean > (double)series->period);
    found.process = e->process;
    for (const entrant *other = all; other < all + count; other++) {
        if (other == e || other->sum < PFW_MOSTLY * e->sum)
            continue;
        if (found.alike < PFW_COUNT(found.others))
            found.others[found.alike] = other->process;
        found.alike++;
    }
    found.times_last = (double)e->times_last / samples;
    found.delay = as_time(found.drifts ? e->final : mean);
    found.cost = as_time(found.drifts ? e->final : mean * rounds);
    /* A span that ends late but takes no longer has only begun late, as in a pipeline. */
    if (series->time)
        found.cost =
            PFW_MIN(found.cost, as_time((double)series->time -
                                        (time - (double)series->time) / (double)(count - 1)));
    found.excess = pfw_scaled(found.cost, PFW_SHARE(e->behind_mean, e->sum));
    return found;
}

typedef struct {
    pfw_profile *profile;
    pfw_buf entrants, sorted;
} judge;

/* Lists the ranks that have a series like this one, and returns how many they are. */
static size_t list_entrants(judge *j, const pfw_series *like, bool trusts_clocks)
{
    const pfw_profile *p = j->profile;
    j->entrants.size = j->sorted.size = 0;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        uint32_t number = PFW_ITEMS(&p->order, uint32_t)[i];
        const pfw_buf *list = &PFW_PROCESSES(p)[number].lists[PFW_SERIES_LIST];
        for (const pfw_series *s = NULL;
             pfw_is_rank(p, &PFW_PROCESSES(p)[number]) && (s = next_series(list, s));)
            if (s->signature == like->signature && s->calls == like->calls &&
                s->is_collective == like->is_collective)
                pfw_buf_add(&j->entrants, &(entrant){.process = number, .series = s},
                            sizeof(entrant));
    }
    size_t count = PFW_LENGTH(&j->entrants, entrant);
    entrant *all = PFW_ITEMS(&j->entrants, entrant);
    double *sorted = (void *)pfw_buf_room(&j->sorted, count * sizeof *sorted);
    if (count < 2 || !sorted)
        return 0;
    set_origins(p, all, count, trusts_clocks);
    compare_samples(all, count, sorted);
    return count;
}

/* Ranks that do synchronise may also start and end in turn. So unless the clocks are known to
 * differ, a rank must be late by them too, and the smaller delay counts. */
static void check_by_clocks(judge *j, const pfw_series *series, pfw_lateness *found)
{
    if (series->is_collective || found->process == PFW_NO_PROCESS || j->profile->clock_skew)
        return;
    size_t count = list_entrants(j, series, true);
    pfw_lateness other = count ? judge_series(PFW_ITEMS(&j->entrants, entrant), count) : *found;
    other.trusts_clocks = true;
    if (other.process != found->process) {
        found->process = PFW_NO_PROCESS;
        found->cost = 0;
    } else if (other.cost < found->cost) {
        *found = other;
    }
}

/* Moves the other ranks' waits for the late one out of their untraced time. */
static void charge_waits(judge *j, const pfw_series *series)
{
    pfw_profile *p = j->profile;
    size_t count = list_entrants(j, series, p->lateness.trusts_clocks);
    const entrant *all = PFW_ITEMS(&j->entrants, entrant), *late = all;
    for (size_t i = 0; i < count; i++)
        late = all[i].process == p->lateness.process ? &all[i] : late;
    for (const entrant *e = all; e < all + count; e++)
        pfw_budget_move(&PFW_PROCESSES(p)[e->process].own.budget, PFW_SPENT_UNTRACED,
                        PFW_SPENT_RANK_WAIT,
                        as_time(e->waits / (double)series->samples * (double)late->series->rounds));
}

/* The series of two ranks are tried, since the first rank often has calls of its own. Returns the
 * number of series that most ranks share, and fills in those. */
static size_t judge_all(judge *j, pfw_lateness *found, const pfw_series **series)
{
    const pfw_profile *p = j->profile;
    const pfw_buf *models[2] = {0};
    size_t ranks = 0, count = 0;
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        const pfw_process_figures *process = &PFW_PROCESSES(p)[PFW_ITEMS(&p->order, uint32_t)[i]];
        if (pfw_is_rank(p, process))
            models[ranks++ > 0] = &process->lists[PFW_SERIES_LIST];
    }
    for (size_t m = 0; ranks > 1 && m < PFW_COUNT(models); m++) {
        for (const pfw_series *s = NULL; (s = next_series(models[m], s));) {
            bool is_known = false;
            for (size_t i = 0; i < count; i++)
                is_known |= series[i]->signature == s->signature;
            size_t entrants = is_known ? 0 : list_entrants(j, s, false);
            if (2 * entrants <= ranks)
                continue;
            found[count] = judge_series(PFW_ITEMS(&j->entrants, entrant), entrants);
            check_by_clocks(j, s, &found[count]);
            series[count++] = s;
        }
    }
    return count;
}

/* A rank that is late at only one of the calls of a round has been waiting there itself.
 * One whose span takes longer needs no second witness. */
static bool is_confirmed(const pfw_lateness *found, const pfw_series *const *series, size_t count,
                         size_t worst)
{
    size_t alike = 0, agreeing = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_alike = series[i]->rounds == series[worst]->rounds && !series[i]->time;
        alike += is_alike;
        agreeing += is_alike && found[i].process == found[worst].process;
    }
    return series[worst]->time || 2 * agreeing >= alike;
}

bool pfw_find_late_rank(pfw_profile *p)
{
    judge j = {.profile = p};
    pfw_lateness found[4 * MOST_SERIES] = {{.process = PFW_NO_PROCESS}}, *late = &p->lateness;
    const pfw_series *series[PFW_COUNT(found)];
    size_t count = judge_all(&j, found, series), worst = 0;
    for (size_t i = 0; i < count; i++)
        worst = found[i].cost > found[worst].cost ? i : worst;
    *late = found[worst];
    for (size_t i = 0; late->is_collective && i < count; i++) {
        bool adds = i != worst && found[i].process == late->process;
        pfw_add_to(&late->rotating, i != worst ? found[i].rotating : 0);
        pfw_add_to(&late->cost, adds ? found[i].cost : 0);
        pfw_add_to(&late->excess, adds ? found[i].excess : 0);
    }
    if ((double)late->cost < p->settings->limits.late_share * (double)p->yardstick ||
        (count && !late->is_collective && !is_confirmed(found, series, count, worst)))
        late->process = PFW_NO_PROCESS;
    if (count && late->process != PFW_NO_PROCESS && !late->is_collective && !late->drifts)
        charge_waits(&j, series[worst]);
    bool ok = !j.entrants.failed && !j.sorted.failed;
    pfw_buf_free(&j.entrants);
    pfw_buf_free(&j.sorted);
    return ok;
}
