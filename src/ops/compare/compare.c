/* compare.c - pfw_compare and pfw_compare_table: folds each run, one scan for all sections. */
#include "ops/compare/compare.h"

#include <pfw/internal/operations.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/options.h"

#define MEMBER(name) PFW_MEMBER(pfw_compare_options, name)

static const char *const table_choices[] = {"changes", NULL};

const pfw_option pfw_options_of_compare[] = {
    {.name = "config",
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     MEMBER(config),
     .names = PFW_NAMES_FILE,
     .help = "a JSON file with the runs, defaults and a tree of nodes to compare"},
    {.name = "group-by",
     .value = "FIELD,...",
     .type = PFW_OPTION_FIELDS,
     MEMBER(group_by),
     .repeats = true,
     .help = "the levels of the tree (default: cat,name)"},
    {.name = "metrics",
     .value = "METRIC,...",
     .type = PFW_OPTION_WORDS,
     MEMBER(metrics),
     .help = "show and judge some of count, duration, size, transfer_size and bandwidth (default: "
             "show all, and judge duration)"},
    {.name = "percentiles",
     .value = "Q,...",
     .type = PFW_OPTION_WORDS,
     MEMBER(percentiles),
     .may_be_empty = true,
     .help = "fractions (default: 0.5,0.95,0.99)"},
    {.name = "threshold",
     .value = "PERCENT",
     .type = PFW_OPTION_REAL_OR_NULL,
     MEMBER(threshold),
     .help =
         "a smaller change is no regression, and an operation with only such changes is hidden"},
    {.name = "time-interval",
     .value = "MS",
     .type = PFW_OPTION_TEXT,
     MEMBER(interval),
     .letter = 't',
     .help = "the buckets across which transfer_size and bandwidth deviate (default: 5000)"},
    {.name = "sort",
     .value = "ORDER",
     .type = PFW_OPTION_TEXT,
     MEMBER(sort),
     .help = "the order of operations: regression (the default), duration, count or name; in the "
             "table also any COLUMN[:asc]"},
    PFW_TABLE_OPTION(pfw_compare_options, table_choices),
    PFW_ROW_OPTIONS(pfw_compare_options, 'n'),
    {.name = "baseline-index-dir",
     .value = "DIR",
     .type = PFW_OPTION_TEXT,
     MEMBER(baseline_index_dir),
     .names = PFW_NAMES_DIRECTORY,
     .is_written = true,
     .help = "where the index of the baseline alone is kept"},
    {.name = "variant-index-dir",
     .value = "DIR",
     .type = PFW_OPTION_TEXT,
     MEMBER(variant_index_dir),
     .names = PFW_NAMES_DIRECTORY,
     .is_written = true,
     .help = "the same for the variant"},
    {.name = "force-rebuild",
     .type = PFW_OPTION_SWITCH,
     MEMBER(rebuild),
     .help = "index every file again, even if its entry is fresh"},
    {0},
};

#define IO_CALLS "cat == \"POSIX\" OR cat == \"STDIO\""

static size_t level_count(const pfw_comparison *c, size_t section)
{
    return c->folds[section * PFW_FOLDS_PER_SECTION + PFW_BY_KEY].part_count + 1;
}

/* A result's four arrays of groups lie one after the other. */
static size_t table_count(const pfw_comparison *c, size_t section)
{
    return 4 * level_count(c, section);
}

static void free_run(pfw_comparison *c, pfw_run_result *run)
{
    for (size_t i = 0; run->sections && i < pfw_section_count(c); i++)
        for (size_t k = 0; run->sections[i].levels && k < table_count(c, i); k++)
            pfw_groups_clear(&run->sections[i].levels[k]);
}

static void free_comparison(void *state)
{
    pfw_comparison *c = state;
    for (int side = 0; side < PFW_SIDES; side++) {
        for (size_t i = 0; i < pfw_run_count(c, side); i++)
            free_run(c, pfw_run_at(c, side, i));
        pfw_buf_free(&c->runs[side]);
    }
    for (size_t i = 0; i < pfw_section_count(c); i++) {
        pfw_query_free(&pfw_section_at(c, i)->query);
        pfw_query_free(&pfw_section_at(c, i)->sync_query);
        pfw_field_list_free(&pfw_section_at(c, i)->fields);
    }
    pfw_buf_free(&c->sections);
    pfw_buf_free(&c->outcomes);
    pfw_table_choice_free(&c->table);
    pfw_dictionary_free(&c->dictionary);
    pfw_arena_free(&c->arena);
    free(c);
}

static pfw_status plan_folds(pfw_comparison *c, pfw_error *err)
{
    c->folds =
        pfw_arena_zero(&c->arena, pfw_section_count(c) * PFW_FOLDS_PER_SECTION * sizeof(pfw_fold));
    if (!c->folds)
        return pfw_fail_memory(err);
    for (size_t i = 0; i < pfw_section_count(c); i++) {
        const pfw_section *section = pfw_section_at(c, i);
        pfw_fold *folds = &c->folds[i * PFW_FOLDS_PER_SECTION];
        folds[PFW_BY_KEY] = (pfw_fold){.query = &section->query, .skips_counters = true};
        folds[PFW_BY_THREAD] = folds[PFW_BY_KEY];
        pfw_fold_key(&folds[PFW_BY_THREAD], PFW_PART_PROCESS_HOST, "");
        pfw_fold_key(&folds[PFW_BY_THREAD], PFW_PART_FIELD, "pid");
        pfw_fold_key(&folds[PFW_BY_THREAD], PFW_PART_FIELD, "tid");

        PFW_TRY(pfw_fold_key_by_names(&folds[PFW_BY_KEY], &section->fields, err));
        folds[PFW_BY_KEY].splits_bytes = true;
        folds[PFW_BY_BUCKET] = folds[PFW_BY_KEY];
        folds[PFW_BY_KEY].accuracy = section->settings.percentiles.count ? PFW_DEFAULT_ACCURACY : 0;
        folds[PFW_BY_BUCKET].interval_ns = c->interval_ns;
        pfw_fold_key(&folds[PFW_BY_BUCKET], PFW_PART_BUCKET, "");
        folds[PFW_SYNCS] = folds[PFW_BY_BUCKET];
        folds[PFW_SYNCS].query = &section->sync_query;
        folds[PFW_SYNCS].splits_bytes = false;
    }
    return PFW_OK;
}

static bool keep_section(pfw_comparison *c, size_t section, pfw_section_result *result)
{
    const pfw_fold *folds = &c->folds[section * PFW_FOLDS_PER_SECTION];
    size_t levels = level_count(c, section), picked[PFW_MOST_KEY_PARTS];
    if (!(result->levels = pfw_arena_zero(&c->arena, table_count(c, section) * sizeof(pfw_groups))))
        return false;
    result->buckets = result->levels + levels;
    result->sync_levels = result->buckets + levels;
    result->sync_buckets = result->sync_levels + levels;
    const pfw_groups *syncs = &folds[PFW_SYNCS].groups;
    for (size_t k = 0; k < levels; k++) {
        picked[k] = levels - 1; /* the bucket */
        if (!pfw_groups_roll_up(&result->levels[k], &folds[PFW_BY_KEY].groups, NULL, k,
                                &c->dictionary) ||
            !pfw_groups_roll_up(&result->buckets[k], &folds[PFW_BY_BUCKET].groups, picked, k + 1,
                                &c->dictionary) ||
            !pfw_groups_roll_up(&result->sync_levels[k], syncs, NULL, k, &c->dictionary) ||
            !pfw_groups_roll_up(&result->sync_buckets[k], syncs, picked, k + 1, &c->dictionary))
            return false;
        picked[k] = k;
    }
    const pfw_groups *threads = &folds[PFW_BY_THREAD].groups;
    result->threads = threads->count;
    for (size_t i = 0; i < threads->count; i++)
        result->processes += i == 0 || memcmp(threads->rows[i - 1]->key, threads->rows[i]->key,
                                              2 * sizeof(pfw_id)) != 0;
    return true;
}

typedef struct {
    pfw_options options;
    pfw_filter *filter;
    const char *output_path;
    pfw_writer *writer; /* or NULL */
    bool overridden, has_default_filter;
    pfw_buf traces; /* of pfw_trace *, one for each run; NULL once it has been read */
    size_t runs_read;
    /* A field that only some runs have is no mistake. */
    size_t runs_lacking_a_field;
    pfw_error field_error;
} scanner;

static pfw_status check_fields(pfw_comparison *c, scanner *s, pfw_trace *trace, pfw_error *err)
{
    pfw_status st = PFW_OK;
    for (size_t i = 0; st == PFW_OK && i < pfw_section_count(c); i++)
        st = pfw_check_fields(trace, &c->folds[i * PFW_FOLDS_PER_SECTION + PFW_BY_KEY],
                              &c->dictionary, &s->field_error);
    if (st != PFW_EINVAL)
        return st == PFW_OK ? PFW_OK : pfw_fail_as(err, &s->field_error);
    s->runs_lacking_a_field++;
    return PFW_OK;
}

static pfw_status fold_run(pfw_comparison *c, scanner *s, pfw_trace *trace, pfw_run_result *run,
                           pfw_error *err)
{
    if (s->runs_read++ == 0 && s->overridden)
        pfw_say(trace, PFW_WARNING, "the runs in %s replace those that were named",
                c->options.config);
    pfw_status st = pfw_fold_run(c, trace, s->filter, s->output_path, run, err);
    if (!pfw_scan_completed(st))
        return st;
    if (s->writer)
        pfw_writer_restrict(s->writer, pfw_sources_of(trace));
    PFW_TRY(check_fields(c, s, trace, err));
    run->files = trace->input_count;
    bool is_empty = true;
    for (size_t i = 0; i < pfw_section_count(c); i++) {
        if (!keep_section(c, i, &run->sections[i]))
            return pfw_fail_memory(err);
        if (run->sections[i].threads)
            is_empty = false;
        else if (s->has_default_filter)
            pfw_say(trace, PFW_WARNING,
                    "%s has no event to compare: by default only POSIX and STDIO calls are; a "
                    "query such as 'exists(dur)' selects others",
                    run->path);
        else
            pfw_say(trace, PFW_WARNING, "%s has no event to compare under \"%s\"", run->path,
                    pfw_section_at(c, i)->name.data);
    }
    c->has_empty_run |= is_empty;
    if (c->table.kind && run->number && run->found > 1) /* a table has no heading to say it */
        pfw_say(trace, PFW_NOTE, "%s holds %zu runs, and run %zu is compared; --run chooses",
                run->path, run->found, run->number);
    return st;
}

static pfw_status open_runs(pfw_comparison *c, scanner *s, pfw_error *err)
{
    for (int side = 0; side < PFW_SIDES; side++) {
        const char *index_dir =
            side == PFW_BASELINE ? c->options.baseline_index_dir : c->options.variant_index_dir;
        pfw_options options = s->options;
        options.index_dir = index_dir ? index_dir : options.index_dir;
        for (size_t i = 0; i < pfw_run_count(c, side); i++) {
            pfw_trace **trace = (pfw_trace **)pfw_buf_room(&s->traces, sizeof(pfw_trace *));
            if (!trace)
                return pfw_fail_memory(err);
            PFW_TRY(pfw_trace_open(&pfw_run_at(c, side, i)->path, 1, &options, trace, err));
            s->traces.size += sizeof(pfw_trace *);
        }
    }
    return PFW_OK;
}

typedef struct {
    bool has_events, has_calls;
} io_search;

static pfw_status mark_calls(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    (void)state, (void)err;
    if (selected->matched.count)
        pfw_buf_char(&selected->buffer->marks, 1);
    return PFW_OK;
}

static pfw_status stop_at_a_call(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    (void)err;
    if (buffer->marks.size) {
        ((io_search *)state)->has_calls = true;
        buffer->stop_row = 0;
    }
    return PFW_OK;
}

static pfw_status note_events(void *state, const pfw_file_end *end, pfw_error *err)
{
    (void)err;
    ((io_search *)state)->has_events |= end->report && end->report->events;
    return PFW_OK;
}

/* Reads a run up to its first I/O call. */
static pfw_status search_io(const scanner *s, pfw_trace *trace, io_search *search, pfw_error *err)
{
    pfw_query query = {0};
    pfw_consumer consumer = {.query = &query,
                             .index.need = PFW_INDEX_READ_ONLY,
                             .tuning = {.small_blocks = true, .slow_emit = true},
                             .quiet = true,
                             .keep_input = true,
                             .add = mark_calls,
                             .emit = stop_at_a_call,
                             .end_file = note_events,
                             .state = search};
    pfw_status st = pfw_query_add(&query, pfw_text_of(IO_CALLS), false, err);
    if (st == PFW_OK && (st = pfw_trace_begin(trace, s->output_path, err)) == PFW_OK)
        st = pfw_scan(trace, &consumer, NULL, err);
    pfw_query_free(&query);
    return pfw_fail_share(st, err);
}

/* Drops the default filter if some run has events, and no I/O call among them. */
static pfw_status widen_default(pfw_comparison *c, scanner *s, pfw_error *err)
{
    for (size_t i = 0; s->has_default_filter && i < PFW_LENGTH(&s->traces, pfw_trace *); i++) {
        pfw_trace *trace = PFW_ITEMS(&s->traces, pfw_trace *)[i];
        io_search search = {0};
        PFW_TRY(search_io(s, trace, &search, err));
        if (search.has_calls || !search.has_events)
            continue;
        size_t baselines = pfw_run_count(c, PFW_BASELINE);
        const pfw_run_result *run = i < baselines ? pfw_run_at(c, PFW_BASELINE, i)
                                                  : pfw_run_at(c, PFW_VARIANT, i - baselines);
        pfw_say(trace, PFW_NOTE, "%s has no POSIX or STDIO call, so all events are compared",
                run->path);
        s->has_default_filter = false;
        s->filter->query = NULL;
        c->filter_text = pfw_text_of("");
    }
    return PFW_OK;
}

static pfw_status read_run(pfw_comparison *c, scanner *s, pfw_trace **trace, pfw_run_result *run,
                           pfw_error *err)
{
    pfw_status st = fold_run(c, s, *trace, run, err);
    for (size_t i = 0; i < pfw_section_count(c) * PFW_FOLDS_PER_SECTION; i++)
        pfw_groups_clear(&c->folds[i].groups);
    pfw_trace_close(*trace);
    *trace = NULL;
    return st;
}

/* A later run can change the order of earlier keys, by having one of their values unquoted. */
static void sort_again(const pfw_comparison *c, pfw_run_result *run)
{
    for (size_t i = 0; i < pfw_section_count(c); i++)
        for (size_t k = 0; k < table_count(c, i); k++)
            pfw_groups_seal(&run->sections[i].levels[k], &c->dictionary);
}

static pfw_status read_runs(pfw_comparison *c, scanner *s, pfw_error *err)
{
    PFW_TRY(open_runs(c, s, err));
    PFW_TRY(widen_default(c, s, err));
    pfw_trace **trace = PFW_ITEMS(&s->traces, pfw_trace *);
    pfw_status result = PFW_OK;
    for (int side = 0; side < PFW_SIDES; side++) {
        for (size_t i = 0; i < pfw_run_count(c, side); i++) {
            pfw_status st = read_run(c, s, trace++, pfw_run_at(c, side, i), err);
            if (!pfw_scan_completed(st))
                return st;
            result = st == PFW_OK ? result : st;
        }
    }
    if (s->runs_lacking_a_field == s->runs_read)
        return pfw_fail_as(err, &s->field_error);
    for (int side = 0; side < PFW_SIDES; side++)
        for (size_t i = 0; i < pfw_run_count(c, side); i++)
            sort_again(c, pfw_run_at(c, side, i));
    return result;
}

/* Its data is NULL if out of memory. */
static pfw_text describe_ranges(pfw_arena *arena, const pfw_plan *plan)
{
    pfw_buf text = {0};
    for (size_t i = 0; i < plan->range_count; i++) {
        pfw_buf_string(&text, i ? " and " : "");
        pfw_buf_text(&text, plan->ranges[i].min);
        pfw_buf_char(&text, ',');
        pfw_buf_text(&text, plan->ranges[i].max);
    }
    pfw_text kept = text.failed ? (pfw_text){0} : pfw_arena_copy(arena, pfw_buf_view(&text));
    pfw_buf_free(&text);
    return kept;
}

/* Without a config file's nodes or any filter but ranges, I/O calls are what is compared. */
static pfw_status settle_filter(pfw_comparison *c, pfw_filter *filter, bool *is_default,
                                pfw_error *err)
{
    pfw_plan plan = {0};
    pfw_status st = pfw_plan_make(&plan, filter, err);
    pfw_text text = pfw_buf_view(&plan.text);
    *is_default = st == PFW_OK && !text.size && !c->has_nodes;
    if (*is_default) {
        filter->query = IO_CALLS;
        text = pfw_text_of(filter->query);
    }
    if (st == PFW_OK && !(c->filter_text = pfw_arena_copy(&c->arena, text)).data)
        st = pfw_fail_memory(err);
    if (st == PFW_OK && !(c->time_range = describe_ranges(&c->arena, &plan)).data)
        st = pfw_fail_memory(err);
    pfw_plan_free(&plan);
    return st;
}

/* writer may be NULL. Sets *out, which the caller frees, unless memory is out. */
static pfw_status compare(const pfw_options *trace_options, const pfw_filter *given_filter,
                          const pfw_compare_options *options, pfw_writer *writer,
                          pfw_comparison **out, pfw_error *err)
{
    int64_t started = pfw_now_ms();
    pfw_comparison *c = *out = calloc(1, sizeof *c);
    if (!c)
        return pfw_fail_memory(err);
    c->dictionary = PFW_DICTIONARY_INIT;
    c->table.select.table = (pfw_table){.free_owner = free_comparison, .owner = c};
    pfw_filter filter;
    scanner s = {
        .filter = &filter, .writer = writer, .output_path = writer ? writer->output.path : NULL};
    PFW_TRY(pfw_options_read(&s.options, sizeof s.options, trace_options, err));
    PFW_TRY(pfw_options_read(&filter, sizeof filter, given_filter, err));
    PFW_TRY(pfw_options_read(&c->options, sizeof c->options, options, err));
    s.options.struct_size = sizeof s.options;
    filter.struct_size = sizeof filter;
    if (pfw_is_same_file(c->options.config, s.output_path))
        return pfw_fail(err, PFW_EINVAL,
                        "%s is both the config and the output; write to another file",
                        s.output_path);
    const pfw_writer *target = writer ? writer : &(pfw_writer){.output.format = PFW_FORMAT_ARROW};
    pfw_take_sort(&c->options.sort, "regression duration count name", &c->options.table, target);
    if (pfw_wants_table(&c->options.table, target))
        PFW_TRY(pfw_choose_table(&c->table, pfw_comparison_tables, "changes", &c->options.table, c,
                                 err));
    PFW_TRY(pfw_read_comparison(c, &s.overridden, err));
    PFW_TRY(settle_filter(c, &filter, &s.has_default_filter, err));
    PFW_TRY(plan_folds(c, err));
    if (writer)
        PFW_TRY(pfw_writer_check_path(writer, err));
    pfw_status st = read_runs(c, &s, err);
    for (size_t i = 0; i < PFW_LENGTH(&s.traces, pfw_trace *); i++)
        pfw_trace_close(PFW_ITEMS(&s.traces, pfw_trace *)[i]);
    pfw_buf_free(&s.traces);
    if (writer && pfw_scan_completed(st))
        PFW_TRY(pfw_writer_open(writer, NULL, err));
    if (pfw_scan_completed(st) && !pfw_grow_outcomes(c))
        return pfw_fail_memory(err);
    if (pfw_scan_completed(st) && c->table.kind)
        PFW_TRY(pfw_build_chosen(&c->table, c, err));
    c->elapsed_ms = pfw_now_ms() - started;
    return st;
}

pfw_status pfw_compare(const pfw_options *trace_options, const pfw_filter *filter,
                       const pfw_compare_options *options, const pfw_output *output,
                       pfw_compare_summary *summary, pfw_error *err)
{
    pfw_writer writer = {0};
    pfw_comparison *c = NULL;
    pfw_buf text = {0};
    pfw_status st = pfw_writer_init(&writer, output, pfw_table_formats, err);
    if (st == PFW_OK)
        st = compare(trace_options, filter, options, &writer, &c, err);
    if (c && pfw_scan_completed(st)) {
        if (c->table.kind)
            pfw_write_table(&writer, &c->table.select.table, NULL);
        else if (writer.output.format == PFW_FORMAT_JSON)
            pfw_comparison_json(c, &text);
        else
            pfw_comparison_text(c, &text);
        pfw_write_buf(&writer, &text);
        st = pfw_writer_commit(&writer, st, err);
    }
    pfw_compare_summary found = {.struct_size = sizeof found,
                                 .compared = c && c->has_judged && !c->has_empty_run,
                                 .regressions = c ? c->regressions : 0,
                                 .incomplete = c ? c->incomplete_runs : 0};
    pfw_result_write(summary, &found, sizeof found);
    pfw_table_free(c ? &c->table.select.table : NULL);
    pfw_buf_free(&text);
    pfw_writer_close(&writer);
    return st;
}

pfw_status pfw_compare_table(const pfw_options *trace_options, const pfw_filter *filter,
                             const pfw_compare_options *options, pfw_table **table, pfw_error *err)
{
    if (!table)
        return pfw_fail(err, PFW_EINVAL, "no place for the table");
    pfw_comparison *c = NULL;
    pfw_status st = compare(trace_options, filter, options, NULL, &c, err);
    *table = c && pfw_scan_completed(st) ? &c->table.select.table : NULL;
    if (c && !*table)
        free_comparison(c);
    return st;
}
