/* filter.h - a query, a preset, a recipe and the time flags, joined into one query. */
#ifndef PFW_QUERY_FILTER_H
#define PFW_QUERY_FILTER_H

#include "query/query.h"
#include "query/range.h"

/* Bounds in microseconds, in normal form; an empty one is open. */
typedef struct {
    pfw_text min, max;
} pfw_time_range;

enum { PFW_ALL_RUNS = -1, PFW_LATEST_RUN = -2 };

typedef struct {
    pfw_query query; /* without the time ranges, which may depend on the trace */
    pfw_time_range ranges[2];
    size_t range_count;
    pfw_time_range overlaps[2]; /* from the job's start */
    size_t overlap_count;
    int64_t run;         /* a number from 1, PFW_ALL_RUNS, PFW_LATEST_RUN, or 0 for the default */
    bool is_one_of_many; /* the query selects that run, which is then a number */
    bool selects_in_run; /* and something else may leave events out */
    pfw_text_range part;
    pfw_text name;
    pfw_text description;
    bool no_metadata;     /* the recipe asks for that */
    pfw_buf text;         /* of the query */
    size_t parts;         /* in text */
    pfw_buf ignored_keys; /* of the recipe, for a warning */
} pfw_plan;

/* Fills a zeroed plan, which the caller frees even after a failure. filter may be NULL. */
pfw_status pfw_plan_make(pfw_plan *plan, const pfw_filter *filter, pfw_error *err);
void pfw_plan_free(pfw_plan *plan);

/* Whether it may leave any event out. */
static inline bool pfw_plan_filters(const pfw_plan *plan)
{
    return !pfw_query_is_empty(&plan->query) ||
           memcmp(&plan->part, &(pfw_text_range){0}, sizeof plan->part) != 0;
}

/* The text of two valid queries joined with `and`; either may be blank. NULL if out of memory. */
pfw_text pfw_join_queries(pfw_arena *arena, pfw_text first, pfw_text second);

/* Times from this on are taken to be dates. */
#define PFW_EPOCH_THRESHOLD 100000000000000

/* Whether a range would count from the first event, if events had dates. */
bool pfw_range_may_be_relative(const pfw_time_range *range);

/* Adds the time ranges to the query. origin is the first event's date, or missing. */
pfw_status pfw_plan_add_ranges(pfw_plan *plan, pfw_value origin, pfw_error *err);

/* Adds the overlaps to the query, given the job's start. */
pfw_status pfw_plan_add_overlaps(pfw_plan *plan, pfw_value origin, pfw_error *err);

/* Adds that events start within these times. */
pfw_status pfw_plan_add_run(pfw_plan *plan, int64_t start_ns, int64_t end_ns, pfw_error *err);

#endif
