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

/* A change of time is material from this percentage of the time of all compared calls. */
#define MATERIAL_PERCENT 5.0

/* It must also be this fraction of the time from the first call to the last, or the few calls of a
 * job that only computes would fail every check by their noise. */
#define LEAST_FRACTION_OF_SPAN 0.001

/* Counts and sizes are alike within this fraction. */
#define LIKE_FRACTION 0.1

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

    /* What its changes are judged against. Times are microseconds. */
    double calls[PFW_SIDES];
    bool is_like_work;  /* both sides have about the same count and mean size */
    double material;    /* a smaller change of total time is no regression */
    double whole_delta; /* of the section's total time */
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

static const pfw_group *find_group(const subject *s, const pfw_groups *groups, const pfw_id *key)
{
    pfw_group_run found = pfw_groups_under(groups, &s->c->dictionary, key, groups->parts);
    return found.count ? found.rows[0] : pfw_empty_group();
}

/* How many leading parts of the subject's key a write has in common with its sync. */
static size_t parts_shared_with_syncs(const subject *s)
{
    const pfw_fold *fold = &s->c->folds[s->section * PFW_FOLDS_PER_SECTION + PFW_BY_KEY];
    size_t level = 0;
    while (level < s->level && !pfw_text_among(fold->parts[level].path, "name io_kind"))
        level++;
    return level;
}

/* The nanoseconds of syncing that a group's bytes needed. Where the key tells syncs from writes,
 * the writes share that time by their bytes. bucket may be NULL. */
static double sync_time(const subject *s, const pfw_section_result *result, const pfw_group *group,
                        const pfw_id *bucket)
{
    size_t level = parts_shared_with_syncs(s);
    pfw_id key[PFW_MOST_KEY_PARTS] = {0};
    for (size_t i = 0; i < level; i++)
        key[i] = s->key[i];
    key[level] = bucket ? *bucket : 0;
    const pfw_group *syncs =
        find_group(s, &(bucket ? result->sync_buckets : result->sync_levels)[level], key);
    double time = (double)pfw_limbs_get(syncs->time.sum);
    if (level == s->level)
        return time;
    const pfw_group *all = find_group(s, &(bucket ? result->buckets : result->levels)[level], key);
    double written = (double)pfw_limbs_get(group->details->written);
    return written > 0 ? time * written / (double)pfw_limbs_get(all->details->written) : 0;
}

static double ratio_of(const subject *s, const pfw_section_result *result, const pfw_group *group,
                       const pfw_id *bucket, measure which)
{
    double below = (double)group->size.count;
    if (which == BANDWIDTH && below > 0)
        below = ((double)pfw_limbs_get(group->details->transfer_time) +
                 sync_time(s, result, group, bucket)) /
                1e9;
    return below > 0 ? (double)pfw_limbs_get(group->size.sum) / below : NAN;
}

static reading read_metric(const subject *s, const metric *m, const pfw_run_result *run)
{
    const pfw_section_result *result = &run->sections[s->section];
    const pfw_group *group = find_group(s, &result->levels[s->level], s->key);
    pfw_tally tally = m->unit == 't' ? pfw_group_time(group) : pfw_group_size(group);
    switch (m->measure) {
    case FILES:
        return (reading){(double)run->files, 0, NAN};
    case PROCESSES:
        return (reading){(double)result->processes, 0, NAN};
    case THREADS:
        return (reading){(double)result->threads, 0, NAN};
    case MAKESPAN:
        return (reading){(double)(pfw_group_span(group) - (uint64_t)result->idle_ns) / 1000, 0,
                         NAN};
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
        pfw_group_run found =
            pfw_groups_under(&result->buckets[s->level], &s->c->dictionary, s->key, s->level);
        for (size_t i = 0; i < found.count; i++)
            add_to_series(&buckets, ratio_of(s, result, found.rows[i],
                                             &found.rows[i]->key[s->level], m->measure));
        return (reading){ratio_of(s, result, group, NULL, m->measure), deviation_of(&buckets), NAN};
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

static pfw_change values_of(const subject *s, measure which, char unit)
{
    pfw_change change = {0};
    (void)measure_sides(s, &(metric){.unit = unit, .measure = which}, &change);
    return change;
}

static bool are_alike(const pfw_change *change)
{
    double a = change->value[PFW_BASELINE], b = change->value[PFW_VARIANT];
    return fabs(a - b) <= LIKE_FRACTION * fmax(a, b);
}

static void set_standards(subject *s)
{
    pfw_change calls = values_of(s, CALLS, 0), sizes = values_of(s, TRANSFER_SIZE, 'b');
    memcpy(s->calls, calls.value, sizeof s->calls);
    s->is_like_work = are_alike(&calls) && are_alike(&sizes);

    const subject whole = {.c = s->c, .section = s->section};
    pfw_change total = values_of(&whole, TOTAL, 't'), span = values_of(&whole, MAKESPAN, 't');
    s->material = fmax(MATERIAL_PERCENT / 100 * total.value[PFW_BASELINE],
                       LEAST_FRACTION_OF_SPAN * span.value[PFW_BASELINE]);
    const pfw_compare_settings *settings = &pfw_section_at(s->c, s->section)->settings;
    if (settings->has_threshold && settings->threshold < MATERIAL_PERCENT)
        s->material *= settings->threshold / MATERIAL_PERCENT;
    s->whole_delta = total.value[PFW_VARIANT] - total.value[PFW_BASELINE];
}

/* Whether a change is for the better or the worse, and not only another way to do the work. */
static bool has_bearing(const subject *s, const metric *m, double delta)
{
    double more_calls = s->calls[PFW_VARIANT] - s->calls[PFW_BASELINE];
    if (m->unit == 'b') /* fewer, larger calls, or the reverse */
        return delta * more_calls >= 0;
    if (m->unit != 't')
        return true;
    if (m->measure == MEAN)
        return s->is_like_work && fabs(delta) * s->calls[PFW_VARIANT] > s->material;
    /* With other work, time may only have moved here from another operation. */
    return fabs(delta) > s->material &&
           (s->is_like_work || copysign(1, delta) * s->whole_delta > s->material);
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
    const pfw_compare_settings *settings = &pfw_section_at(s->c, s->section)->settings;
    change.is_judged = comparable && m.worse && !pfw_change_is_blank(&change) &&
                       (m.unit == 't' || settings->names_metrics);
    bool matters = change.is_judged && (!change.has_effect || pfw_significance(&change) > 0) &&
                   fabs(change.percent) > settings->threshold && has_bearing(s, &m, change.delta);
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
        add_change(s, (metric){group, percentiles->names[i], unit, PERCENTILE, 0,
                               percentiles->fractions[i]});
}

void pfw_list_changes(const pfw_comparison *c, size_t section, const pfw_id *key, size_t level,
                      bool with_run_level, pfw_buf *changes)
{
    static const metric run_level[PFW_RUN_LEVEL_CHANGES] = {
        {"", "files", 0, FILES, 0, 0},     {"", "processes", 0, PROCESSES, 0, 0},
        {"", "threads", 0, THREADS, 0, 0}, {"time", "pipeline", 't', MAKESPAN, 0, 0},
        {"time", "io", 't', TOTAL, 0, 0},  {"", "total_bytes", 'b', TOTAL, 0, 0}};
    subject s = {.c = c, .section = section, .key = key, .level = level, .changes = changes};
    set_standards(&s);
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
