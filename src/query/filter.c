#include "query/filter.h"

#include "base/options.h"
#include "event/times.h"
#include "query/recipe.h"
#include "json/writer.h"

#define COMPUTE_CATEGORIES "\"compute\", \"comm\", \"device\", \"ai_framework\", \"ai_root\""

static const struct {
    const char *name, *query;
} presets[] = {
    {"io", "cat in [\"POSIX\", \"STDIO\"] and exists(io_kind)"},
    {"compute", "cat in [" COMPUTE_CATEGORIES "] or "
                "(cat in [\"C_APP\", \"CPP_APP\"] and not args.comp == \"io\")"},
    {"dlio", "cat in [" COMPUTE_CATEGORIES ", \"data\", \"dataloader\", \"data_loader\", "
             "\"checkpoint\", \"pipeline\", \"dlio_benchmark\", \"reader\", \"storage\", "
             "\"config\"]"},
};

static pfw_status add_part(pfw_plan *plan, pfw_text part, bool from_user, pfw_error *err)
{
    PFW_TRY(pfw_query_add(&plan->query, part, from_user, err));
    part = pfw_text_trim(part);
    if (part.size == 0)
        return PFW_OK;
    pfw_buf joined = {0};
    pfw_buf_string(&joined, plan->parts == 1 ? "(" : "");
    pfw_buf_text(&joined, pfw_buf_view(&plan->text));
    pfw_buf_string(&joined, plan->parts == 1 ? ") and (" : plan->parts ? " and (" : "");
    pfw_buf_text(&joined, part);
    pfw_buf_string(&joined, plan->parts++ ? ")" : "");
    pfw_buf_free(&plan->text);
    plan->text = joined;
    return pfw_buf_check(&joined, err);
}

static pfw_status add_preset(pfw_plan *plan, const char *name, pfw_error *err)
{
    for (size_t i = 0; i < PFW_COUNT(presets); i++) {
        if (strcmp(name, presets[i].name) == 0) {
            plan->name = pfw_text_of(presets[i].name);
            return add_part(plan, pfw_text_of(presets[i].query), false, err);
        }
    }
    return pfw_fail(err, PFW_EINVAL, "unknown preset '%s'; choose io, compute or dlio", name);
}

static pfw_status read_time(pfw_plan *plan, pfw_text text, const char *what, pfw_text *time,
                            pfw_error *err)
{
    pfw_buf number = {0};
    bool valid = pfw_parse_time(text, &number);
    *time =
        number.failed ? (pfw_text){0} : pfw_arena_copy(&plan->query.arena, pfw_buf_view(&number));
    pfw_buf_free(&number);
    if (!valid && time->data)
        return pfw_fail(err, PFW_EINVAL,
                        "bad %s '%.*s': expected microseconds, or a time such as 10ms or 2s", what,
                        (int)PFW_MIN(text.size, 100), text.data);
    return time->data ? PFW_OK : pfw_fail_memory(err);
}

static pfw_status read_range(pfw_plan *plan, pfw_text text, pfw_time_range *range, pfw_error *err)
{
    const char *comma = memchr(text.data, ',', text.size);
    pfw_text min = pfw_text_trim(pfw_text_between(text.data, comma ? comma : text.data));
    pfw_text max = comma ? pfw_text_trim(pfw_text_between(comma + 1, text.data + text.size)) : min;
    if (!min.size && !max.size)
        return pfw_fail(err, PFW_EINVAL, "bad time range '%.*s': expected MIN,MAX, such as 0,500ms",
                        (int)PFW_MIN(text.size, 100), text.data);
    if (min.size)
        PFW_TRY(read_time(plan, min, "time range start", &range->min, err));
    if (max.size)
        PFW_TRY(read_time(plan, max, "time range end", &range->max, err));
    if (min.size && max.size && pfw_compare_numbers(range->min, range->max) > 0)
        return pfw_fail(err, PFW_EINVAL, "bad time range '%.*s': it ends before it starts",
                        (int)PFW_MIN(text.size, 100), text.data);
    return PFW_OK;
}

static pfw_status add_range(pfw_plan *plan, pfw_text text, pfw_error *err)
{
    return read_range(plan, text, &plan->ranges[plan->range_count++], err);
}

static pfw_status read_job_parts(pfw_plan *plan, const pfw_filter *filter, pfw_error *err)
{
    if (filter->at) {
        pfw_time_range *range = &plan->overlaps[plan->overlap_count++];
        PFW_TRY(read_time(plan, pfw_text_trim(pfw_text_of(filter->at)), "time", &range->min, err));
        range->max = range->min;
    }
    if (filter->during)
        PFW_TRY(read_range(plan, pfw_text_of(filter->during),
                           &plan->overlaps[plan->overlap_count++], err));
    pfw_text run = pfw_text_of(filter->run ? filter->run : "");
    if (pfw_text_among(run, "all latest"))
        plan->run = *run.data == 'a' ? PFW_ALL_RUNS : PFW_LATEST_RUN;
    else if (filter->run &&
             (!pfw_value_as_integer(pfw_text_value(PFW_STRING, run), &plan->run) || plan->run < 1))
        return pfw_fail(
            err, PFW_EINVAL,
            "bad run '%.100s': expected a number from 1, latest or all; `pfw info` lists the runs",
            filter->run);
    return PFW_OK;
}

/* Adds `left number`, or `left number + origin`. */
static pfw_status add_bound(pfw_plan *plan, const char *left, pfw_text number, pfw_value origin,
                            pfw_error *err)
{
    if (number.size == 0)
        return PFW_OK;
    pfw_buf part = {0};
    pfw_buf_string(&part, left);
    pfw_status st = PFW_OK;
    if (!pfw_value_exists(origin))
        pfw_buf_text(&part, number);
    else if (!pfw_add_times(origin, pfw_number_value(number), &part))
        st = pfw_fail(err, PFW_EINVAL, "the time range has too many digits");
    if (st == PFW_OK)
        st = part.failed ? pfw_fail_memory(err) : add_part(plan, pfw_buf_view(&part), false, err);
    pfw_buf_free(&part);
    return st;
}

static pfw_status read_duration(pfw_plan *plan, const char *text, pfw_text *bound, pfw_error *err)
{
    *bound = (pfw_text){0};
    if (text)
        PFW_TRY(read_time(plan, pfw_text_of(text), "duration", bound, err));
    if (pfw_text_starts(*bound, "-"))
        return pfw_fail(err, PFW_EINVAL, "bad duration '%s': it is negative", text);
    if (pfw_text_is(*bound, "0"))
        bound->size = 0;
    return PFW_OK;
}

static pfw_status add_durations(pfw_plan *plan, const pfw_filter *filter, pfw_error *err)
{
    pfw_text min, max;
    PFW_TRY(read_duration(plan, filter->min_duration, &min, err));
    PFW_TRY(read_duration(plan, filter->max_duration, &max, err));
    if (min.size && max.size && pfw_compare_numbers(min, max) > 0)
        return pfw_fail(err, PFW_EINVAL, "the minimum duration is above the maximum");
    PFW_TRY(add_bound(plan, "dur >= ", min, PFW_NO_VALUE, err));
    return add_bound(plan, "dur <= ", max, PFW_NO_VALUE, err);
}

static pfw_status add_list(pfw_plan *plan, const char *field, const char *const *values,
                           size_t count, pfw_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!values || !values[i])
            return pfw_fail(err, PFW_EINVAL, "a value of %s is NULL", field);
    if (count == 0)
        return PFW_OK;
    pfw_buf part = {0};
    pfw_buf_string(&part, field);
    for (size_t i = 0; i < count; i++) {
        pfw_buf_string(&part, i ? ", " : " in [");
        pfw_json_string(&part, pfw_text_of(values[i]));
    }
    pfw_buf_char(&part, ']');
    pfw_status st =
        part.failed ? pfw_fail_memory(err) : add_part(plan, pfw_buf_view(&part), true, err);
    pfw_buf_free(&part);
    return st;
}

static pfw_status add_recipe(pfw_plan *plan, const char *path, pfw_error *err)
{
    pfw_recipe recipe;
    PFW_TRY(pfw_recipe_read(path, &plan->query.arena, &recipe, &plan->ignored_keys, err));
    plan->name = recipe.name.size ? recipe.name : plan->name;
    plan->description = recipe.description;
    plan->no_metadata = !recipe.include_metadata;
    pfw_error cause;
    pfw_status st = add_part(plan, recipe.query, true, &cause);
    if (st == PFW_OK && recipe.time_range.size)
        st = add_range(plan, recipe.time_range, &cause);
    if (st != PFW_OK)
        pfw_error_within(err, &cause, path);
    return st;
}

pfw_status pfw_plan_make(pfw_plan *plan, const pfw_filter *given, pfw_error *err)
{
    pfw_filter filter;
    PFW_TRY(pfw_options_read(&filter, sizeof filter, given, err));
    plan->name = pfw_text_of("custom");
    plan->part =
        (pfw_text_range){filter.first_line, filter.last_line, filter.start_byte, filter.end_byte};
    if (filter.recipe)
        PFW_TRY(add_recipe(plan, filter.recipe, err));
    if (filter.preset)
        PFW_TRY(add_preset(plan, filter.preset, err));
    PFW_TRY(read_job_parts(plan, &filter, err));
    PFW_TRY(add_durations(plan, &filter, err));
    PFW_TRY(add_list(plan, "cat", filter.categories, filter.category_count, err));
    PFW_TRY(add_list(plan, "name", filter.names, filter.name_count, err));
    if (filter.query)
        PFW_TRY(add_part(plan, pfw_text_of(filter.query), true, err));
    return filter.time_range ? add_range(plan, pfw_text_of(filter.time_range), err) : PFW_OK;
}

void pfw_plan_free(pfw_plan *plan)
{
    pfw_query_free(&plan->query);
    pfw_buf_free(&plan->text);
    pfw_buf_free(&plan->ignored_keys);
}

pfw_text pfw_join_queries(pfw_arena *arena, pfw_text first, pfw_text second)
{
    first = pfw_text_trim(first);
    second = pfw_text_trim(second);
    if (!first.size || !second.size)
        return pfw_arena_copy(arena, first.size ? first : second);
    char *joined = pfw_arena_alloc(arena, first.size + second.size + sizeof "() and ()");
    if (!joined)
        return (pfw_text){0};
    char *end = stpcpy(mempcpy(stpcpy(joined, "("), first.data, first.size), ") and (");
    return pfw_text_between(joined, stpcpy(mempcpy(end, second.data, second.size), ")"));
}

bool pfw_range_may_be_relative(const pfw_time_range *range)
{
    pfw_value last = pfw_number_value(range->max.size ? range->max : range->min);
    return pfw_value_compare_numbers(last, pfw_fixed_value(PFW_EPOCH_THRESHOLD, 0)) < 0;
}

pfw_status pfw_plan_add_ranges(pfw_plan *plan, pfw_value origin, pfw_error *err)
{
    for (size_t i = 0; i < plan->range_count; i++) {
        const pfw_time_range *range = &plan->ranges[i];
        pfw_value from = pfw_range_may_be_relative(range) ? origin : PFW_NO_VALUE;
        PFW_TRY(add_bound(plan, "ts >= ", range->min, from, err));
        PFW_TRY(add_bound(plan, "ts <= ", range->max, from, err));
    }
    return PFW_OK;
}

pfw_status pfw_plan_add_overlaps(pfw_plan *plan, pfw_value origin, pfw_error *err)
{
    for (size_t i = 0; i < plan->overlap_count; i++) {
        PFW_TRY(add_bound(plan, "te >= ", plan->overlaps[i].min, origin, err));
        PFW_TRY(add_bound(plan, "ts <= ", plan->overlaps[i].max, origin, err));
    }
    return PFW_OK;
}

pfw_status pfw_plan_add_run(pfw_plan *plan, int64_t start_ns, int64_t end_ns, pfw_error *err)
{
    PFW_TRY(add_bound(plan, "ts >= ", pfw_text_of("0"), pfw_time_value(start_ns), err));
    return add_bound(plan, "ts <= ", pfw_text_of("0"), pfw_time_value(end_ns), err);
}
