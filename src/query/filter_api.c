/* filter_api.c - the public functions that need no trace. */
#include "base/threads.h"
#include "query/filter.h"
#include "query/recipe.h"

const char *pfw_version(void)
{
    return PFW_VERSION;
}

uint32_t pfw_default_threads(void)
{
    return pfw_usable_cpus();
}

pfw_status pfw_filter_check(const pfw_filter *filter, pfw_error *err)
{
    pfw_plan plan = {0};
    pfw_status st = pfw_plan_make(&plan, filter, err);
    pfw_plan_free(&plan);
    return st;
}

static pfw_status save_plan(const pfw_plan *plan, bool no_metadata, const char *path,
                            pfw_error *err)
{
    const pfw_text_range *part = &plan->part;
    if (part->first_line || part->last_line || part->start_byte || part->end_byte)
        return pfw_fail(err, PFW_EINVAL, "a recipe cannot hold a range of lines or bytes");
    if (plan->overlap_count || plan->run)
        return pfw_fail(
            err, PFW_EINVAL,
            "a recipe cannot hold at, during or run; a query on t, t_end or run can be saved");
    if (plan->range_count > 1)
        return pfw_fail(err, PFW_EINVAL,
                        "a recipe holds one time range, and the recipe given already has one");
    /* A range stays apart from the query, since it may count from each trace's start. */
    pfw_buf range = {0};
    if (plan->range_count) {
        pfw_buf_text(&range, plan->ranges[0].min);
        pfw_buf_char(&range, ',');
        pfw_buf_text(&range, plan->ranges[0].max);
    }
    pfw_recipe recipe = {.name = plan->name,
                         .description = plan->description,
                         .query = pfw_buf_view(&plan->text),
                         .time_range = pfw_buf_view(&range),
                         .include_metadata = !no_metadata && !plan->no_metadata};
    pfw_status st = range.failed ? pfw_fail_memory(err) : pfw_recipe_write(path, &recipe, err);
    pfw_buf_free(&range);
    return st;
}

pfw_status pfw_recipe_save(const pfw_filter *filter, int no_metadata, const char *path,
                           pfw_error *err)
{
    if (!path || !*path)
        return pfw_fail(err, PFW_EINVAL, "no path for the recipe");
    pfw_plan plan = {0};
    pfw_status st = pfw_plan_make(&plan, filter, err);
    if (st == PFW_OK)
        st = save_plan(&plan, no_metadata, path, err);
    pfw_plan_free(&plan);
    return st;
}
