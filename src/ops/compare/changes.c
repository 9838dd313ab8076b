/* changes.c - the metrics of one operation or summary, and how they changed. */
#include <math.h>

#include "ops/compare/compare.h"

typedef enum {
    FILES,
    PROCESSES,
    THREADS,
    MAKESPAN,
    CALLS,
    TOTAL,
    MEAN,
    PERCENTILE,
    TRANSFER_SIZE,
    BANDWIDTH
} measure;

typedef struct {
    const char *group, *name;
    char unit; /* also picks between a group's times and its sizes */
    measure measure;
    int worse; /* the sign of a change for the worse; 0 if none is */
    double fraction;
} metric;

typedef struct {
    const pfw_comparison *c;
    size_t section;
    const pfw_id *key;
    size_t level;
    pfw_buf *changes;
} subject;

/* What one run says of a metric. */
typedef struct {
    double value; /* NaN if it has no sample */
    double deviation;
    double event_variance; /* of the population, where Cohen's d applies; else NaN */
} reading;

/* Welford's running mean and squared distances. NaNs are left out. */
typedef struct {
    double count, mean, squares;
} series;

static void add_to_series(series *s, double value)
{
    if (isnan(value))
        return;
    double step = value - s->mean;
    s->mean += step / ++s->count;
    s->squares += step * (value - s->mean);
}

static double deviation_of(const series *s)
{
    return s->count > 1 ? sqrt(s->squares / (s->count - 1)) : 0;
}

static double ratio_of(const pfw_group *group, measure which)
{
    double below = which == BANDWIDTH ? (double)pfw_limbs_get(group->details->transfer_time) / 1e9
                                      : (double)group->size.count;
    return below > 0 ? (double)pfw_limbs_get(group->size.sum) / below : NAN;
}

static reading read_metric(const subject *s, const metric *m, const pfw_run_result *run)
{
    const pfw_section_result *result = &run->sections[s->section];
    const pfw_dictionary *dictionary = &s->c->dictionary;
    pfw_group_run found = pfw_groups_under(&result->levels[s->level], dictionary, s->key, s->level);
    const pfw_group *group = found.count ? found.rows[0] : pfw_empty_group();
    pfw_tally tally = m->unit == 't' ? pfw_group_time(group) : pfw_group_size(group);
    switch (m->measure) {
    case FILES:
        return (reading){(double)run->files, 0, NAN};
    case PROCESSES:
        return (reading){(double)result->processes, 0, NAN};
    case THREADS:
        return (reading){(double)result->threads, 0, NAN};
    case MAKESPAN:
        return (reading){(double)pfw_group_span(group) / 1000, 0, NAN};
    case CALLS:
        return (reading){(double)group->calls, 0, NAN};
    case TOTAL:
        return (reading){pfw_tally_total(&tally), 0, NAN};
    case MEAN:
        return (reading){pfw_tally_mean(&tally), sqrt(pfw_tally_variance(&tally, 1)),
                         tally.count > 1 ? pfw_tally_variance(&tally, 0) : NAN};
    case PERCENTILE: {
        const pfw_details *details = group->details;
        const pfw_sketch *sketch = m->unit == 't' ? &details->times : &details->sizes;
        return (reading){pfw_sketch_quantile(sketch, m->fraction), 0, NAN};
    }
    default: {
        series buckets = {0};
        found = pfw_groups_under(&result->buckets[s->level], dictionary, s->key, s->level);
        for (size_t i = 0; i < found.count; i++)
            add_to_series(&buckets, ratio_of(found.rows[i], m->measure));
        return (reading){ratio_of(group, m->measure), deviation_of(&buckets), NAN};
    }
    }
}

/* Sets the values, and returns the deviation that Cohen's d divides by, or NaN. */
static double measure_sides(const subject *s, const metric *m, pfw_change *change)
{
    bool across_runs = pfw_run_count(s->c, PFW_BASELINE) + pfw_run_count(s->c, PFW_VARIANT) > 2;
    double event_variances = 0, run_squares = 0, freedom = 0;
    for (int side = 0; side < PFW_SIDES; side++) {
        series runs = {0};
        reading last = {0};
        for (size_t i = 0; i < pfw_run_count(s->c, side); i++) {
            last = read_metric(s, m, pfw_run_at(s->c, side, i));
            add_to_series(&runs, last.value);
        }
        change->known[side] = runs.count > 0;
        change->value[side] = runs.mean;
        change->deviation[side] = across_runs || !runs.count ? deviation_of(&runs) : last.deviation;
        event_variances += last.event_variance;
        run_squares += runs.squares;
        freedom += runs.count - 1;
    }
    if (!across_runs)
        return sqrt(event_variances / 2);
    return freedom > 0 ? sqrt(run_squares / freedom) : NAN;
}

static void add_change(const subject *s, metric m)
{
    pfw_change change = {.group = m.group, .name = m.name, .unit = m.unit};
    double spread = measure_sides(s, &m, &change), before = change.value[PFW_BASELINE];
    bool comparable = change.known[PFW_BASELINE] && change.known[PFW_VARIANT];
    change.delta = change.value[PFW_VARIANT] - before;
    change.percent = before != 0 ? 100 * change.delta / before : change.delta != 0 ? 100 : 0;
    change.has_effect = comparable && spread >= 1e-15;
    change.effect = change.has_effect ? change.delta / spread : 0;
    bool matters = comparable && (!change.has_effect || pfw_significance(&change) > 0) &&
                   fabs(change.percent) > pfw_section_at(s->c, s->section)->settings.threshold;
    change.is_judged = comparable && m.worse && !pfw_change_is_blank(&change);
    change.is_regression = matters && m.worse * change.delta > 0;
    change.is_improvement = matters && m.worse * change.delta < 0;
    if (m.measure < TRANSFER_SIZE || !pfw_change_is_blank(&change))
        pfw_buf_add(s->changes, &change, sizeof change);
}

static void add_distribution(const subject *s, const char *group, char unit)
{
    const pfw_percentiles *percentiles = &pfw_section_at(s->c, s->section)->settings.percentiles;
    add_change(s, (metric){group, "mean", unit, MEAN, 1, 0});
    for (size_t i = 0; i < percentiles->count; i++)
        add_change(s, (metric){group, percentiles->names[i], unit, PERCENTILE, 1,
                               percentiles->fractions[i]});
}

void pfw_list_changes(const pfw_comparison *c, size_t section, const pfw_id *key, size_t level,
                      bool with_run_level, pfw_buf *changes)
{
    static const metric run_level[PFW_RUN_LEVEL_CHANGES] = {
        {"", "files", 0, FILES, 0, 0},     {"", "processes", 0, PROCESSES, 0, 0},
        {"", "threads", 0, THREADS, 0, 0}, {"time", "pipeline", 't', MAKESPAN, 0, 0},
        {"time", "io", 't', TOTAL, 0, 0},  {"", "total_bytes", 'b', TOTAL, 0, 0}};
    subject s = {c, section, key, level, changes};
    unsigned wanted = pfw_section_at(c, section)->settings.metrics;
    for (size_t i = 0; with_run_level && i < PFW_COUNT(run_level); i++)
        add_change(&s, run_level[i]);
    if (wanted & PFW_WANTS_COUNT)
        add_change(&s, (metric){"", "count", 0, CALLS, 1, 0});
    if (wanted & PFW_WANTS_DURATION) {
        add_change(&s, (metric){"dur", "total", 't', TOTAL, 1, 0});
        add_distribution(&s, "dur", 't');
    }
    if (wanted & PFW_WANTS_SIZE)
        add_distribution(&s, "size", 'b');
    if (wanted & PFW_WANTS_TRANSFER_SIZE)
        add_change(&s, (metric){"", "transfer_size", 'b', TRANSFER_SIZE, 1, 0});
    if (wanted & PFW_WANTS_BANDWIDTH)
        add_change(&s, (metric){"", "bandwidth", 'r', BANDWIDTH, -1, 0});
}
