/* aggregate.c - pfw_aggregate and pfw_aggregate_table: from options to a finished fold. */
#include "ops/aggregate/aggregate.h"

#include <pfw/internal/operations.h>
#include <stdlib.h>

#include "base/options.h"
#include "output/table_file.h"

#define MEMBER(name) PFW_MEMBER(pfw_aggregate_options, name)

static const char *const event_choices[] = {"counter", "regular", "async", NULL};

const pfw_option pfw_options_of_aggregate[] = {
    {.name = "by",
     .value = "FIELD,...",
     .type = PFW_OPTION_FIELDS,
     MEMBER(by),
     .help = "the whole key: any fields, time_bucket and batch_type (default: "
             "batch_type,cat,name,pid,tid,hhash,fhash,time_bucket)"},
    {.name = "group-keys",
     .value = "FIELD,...",
     .type = PFW_OPTION_FIELDS,
     MEMBER(group_keys),
     .letter = 'g',
     .help = "fields to add to the key"},
    {.name = "time-interval",
     .value = "MS",
     .type = PFW_OPTION_TEXT,
     MEMBER(interval),
     .letter = 't',
     .help = "the width of a time_bucket, in milliseconds or with a unit (default: 5000)"},
    {.name = "boundary-events",
     .value = "EVENT:FIELD:LABEL,...",
     .type = PFW_OPTION_WORDS,
     MEMBER(boundaries),
     .help =
         "label each row with the FIELD, or else the number, of the EVENT that covers its middle"},
    {.name = "having",
     .value = "QUERY",
     .type = PFW_OPTION_QUERY,
     MEMBER(having),
     .help = "keep the rows whose columns match, as in 'count > 100'"},
    PFW_SORT_OPTION(pfw_aggregate_options, sort),
    {.name = "limit",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     MEMBER(limit),
     .letter = 'n',
     .min = 1,
     .help = "keep only the first N rows"},
    {.name = "columns",
     .value = "COLUMN,...",
     .type = PFW_OPTION_WORDS,
     MEMBER(columns),
     .help = "keep the key and only these columns, such as count,dur_total; faster with a key of "
             "your own"},
    {.name = "metric-fields",
     .value = "FIELD,...",
     .type = PFW_OPTION_FIELDS,
     MEMBER(metrics),
     .letter = 'm',
     .help = "fields to sum beside duration and size"},
    {.name = "default-args",
     .type = PFW_OPTION_SWITCH,
     MEMBER(all_args),
     .help = "sum every numeric arg too (the default, except with a key of your own)"},
    {.name = "percentiles",
     .value = "Q,...",
     .type = PFW_OPTION_WORDS,
     MEMBER(percentiles),
     .help = "add these percentiles, as fractions"},
    {.name = "relative-accuracy",
     .value = "ERROR",
     .type = PFW_OPTION_REAL,
     MEMBER(relative_accuracy),
     .min = 1,
     .help = "the largest relative error of a percentile (default: 0.01)"},
    {.name = "event-format",
     .value = "KIND",
     .type = PFW_OPTION_TEXT,
     MEMBER(event_format),
     .choices = event_choices,
     .help = "what a row is as a trace event (default: counter)"},
    {.name = "no-track-process-parents",
     .type = PFW_OPTION_SWITCH,
     MEMBER(no_parents),
     .help = "leave root_process and parent_pid out of trace events"},
    {.name = "force-rebuild",
     .type = PFW_OPTION_SWITCH,
     MEMBER(rebuild),
     .help = "index every file again, even if its entry is fresh"},
    {0},
};

static const pfw_format formats[] = {PFW_FORMAT_TRACE,
                                     PFW_FORMAT_TABLE,
                                     PFW_FORMAT_CSV,
                                     PFW_FORMAT_NDJSON,
                                     PFW_FORMAT_JSON,
                                     PFW_FORMAT_ARROW,
                                     0};

static void free_aggregation(void *state)
{
    pfw_aggregation *a = state;
    pfw_field_list_free(&a->by);
    pfw_field_list_free(&a->group_keys);
    pfw_field_list_free(&a->metric_fields);
    pfw_select_free(&a->select);
    pfw_buf_free(&a->boundaries);
    pfw_buf_free(&a->metrics);
    pfw_buf_free(&a->headings);
    pfw_groups_clear(&a->fold.groups);
    pfw_dictionary_free(&a->dictionary);
    pfw_lineage_free(a->lineage);
    pfw_arena_free(&a->arena);
    free(a);
}

static pfw_status add_to_key(pfw_fold *fold, pfw_field_list *list, const char *text, pfw_error *err)
{
    PFW_TRY(pfw_field_list_parse(list, pfw_text_of(text), err));
    for (size_t i = 0; i < list->count; i++) {
        pfw_key_part part = {.kind = PFW_PART_FIELD, .path = list->paths[i]};
        if (pfw_text_among(part.path, "time_bucket batch_type"))
            part.kind = *part.path.data == 't' ? PFW_PART_BUCKET : PFW_PART_TYPE;
        bool is_new = true;
        for (size_t k = 0; k < fold->part_count; k++)
            is_new &= !pfw_text_equal(fold->parts[k].path, part.path);
        if (fold->part_count == PFW_MOST_KEY_PARTS - PFW_HIDDEN_PARTS)
            return pfw_fail(err, PFW_EINVAL, "more than the limit of %d fields in the key",
                            PFW_MOST_KEY_PARTS - PFW_HIDDEN_PARTS);
        if (is_new)
            fold->parts[fold->part_count++] = part;
    }
    return PFW_OK;
}

static pfw_status read_key(pfw_aggregation *a, const pfw_aggregate_options *options, pfw_error *err)
{
    pfw_fold *fold = &a->fold;
    a->has_default_key = !options->by;
    const char *key =
        options->by ? options->by : "batch_type,cat,name,pid,tid,hhash,fhash,time_bucket";
    if (*key)
        PFW_TRY(add_to_key(fold, &a->by, key, err));
    if (a->has_default_key) {
        fold->parts[PFW_AT_HOST].kind = PFW_PART_HOST_KEY;
        fold->parts[PFW_AT_FILE].kind = PFW_PART_FILE_KEY;
    }
    a->first_group_key = fold->part_count;
    if (options->group_keys)
        PFW_TRY(add_to_key(fold, &a->group_keys, options->group_keys, err));

    PFW_TRY(pfw_parse_interval(options->interval, &fold->interval_ns, err));
    for (size_t i = 0; i < fold->part_count; i++)
        if (fold->parts[i].kind == PFW_PART_BUCKET)
            return PFW_OK;
    return options->interval ? pfw_fail(err, PFW_EINVAL,
                                        "a time interval needs time_bucket among the key's fields")
                             : PFW_OK;
}

static pfw_status read_metrics(pfw_aggregation *a, const pfw_aggregate_options *options,
                               pfw_error *err)
{
    pfw_fold *fold = &a->fold;
    pfw_field_list *fields = &a->metric_fields;
    if (options->metrics)
        PFW_TRY(pfw_field_list_parse(fields, pfw_text_of(options->metrics), err));
    for (size_t i = 0; i < fields->count; i++)
        if (!pfw_text_is(fields->paths[i], "dur")) /* which always is one */
            fields->paths[fold->metric_count++] = fields->paths[i];
    fold->metrics = fields->paths;
    fold->all_args = options->all_args;
    fold->splits_bytes = !a->has_default_key;

    double accuracy = options->relative_accuracy;
    if (accuracy != 0 && !(accuracy >= PFW_FINEST_ACCURACY && accuracy < 1))
        return pfw_fail(err, PFW_EINVAL, "the relative accuracy must be from 0.000001 to below 1");
    if (options->percentiles)
        PFW_TRY(pfw_percentiles_parse(pfw_text_of(options->percentiles), &a->percentiles, err));
    if (a->percentiles.count)
        fold->accuracy = accuracy != 0 ? accuracy : PFW_DEFAULT_ACCURACY;
    else if (accuracy != 0)
        return pfw_fail(err, PFW_EINVAL, "a relative accuracy needs percentiles");
    return PFW_OK;
}

static void note_use(pfw_fold *fold, pfw_text column)
{
    if (pfw_text_starts(column, "size_") || pfw_text_starts(column, "bytes_"))
        fold->omits &= ~(unsigned)PFW_OMIT_BYTES;
    if (pfw_text_among(column, "ts te"))
        fold->omits &= ~(unsigned)PFW_OMIT_STARTS;
}

/* Tells the fold what no chosen column needs. */
static void find_omissions(pfw_aggregation *a)
{
    const pfw_table_select *select = &a->select;
    pfw_fold *fold = &a->fold;
    bool has_metrics = fold->metric_count || fold->all_args;
    bool has_buckets = pfw_place_in_key(a, "time_bucket") >= 0;
    fold->omits = (has_metrics ? 0 : PFW_OMIT_BYTES) | (has_buckets ? 0 : PFW_OMIT_STARTS);
    for (size_t i = 0; i < select->columns.count; i++)
        note_use(fold, select->columns.paths[i]);
    for (size_t i = 0; i < select->having.fields.count; i++)
        note_use(fold, select->having.fields.entries[i]->key);
    if (select->sort.count)
        note_use(fold, *select->sort.paths);
}

static pfw_status read_options(pfw_aggregation *a, const pfw_aggregate_options *options,
                               bool for_trace, pfw_error *err)
{
    unsigned format;
    PFW_TRY(
        pfw_choose("event format", options->event_format, "counter regular async", &format, err));
    if (options->event_format && !for_trace)
        return pfw_fail(err, PFW_EINVAL, "an event format needs trace events as the output");
    a->event_format = (pfw_event_format)format;
    PFW_TRY(read_key(a, options, err));
    PFW_TRY(read_metrics(a, options, err));
    a->shown_parts = a->fold.part_count;
    /* Not where the size would count as bytes read, or be read back as I/O. */
    a->fold.sizes_counters = a->has_default_key && !for_trace;
    if (a->has_default_key) {
        pfw_fold_key(&a->fold, PFW_PART_HOST_NAME, "");
        pfw_fold_key(&a->fold, PFW_PART_FILE_NAME, "");
    }
    if (for_trace && a->has_default_key) {
        pfw_fold_key(&a->fold, PFW_PART_RANK, "");
        a->fold.splits_bytes = options->all_args; /* whose groups have details anyway */
    }
    a->tracks_parents = for_trace && a->has_default_key && !options->no_parents;
    if (options->boundaries && !a->has_default_key)
        return pfw_fail(err, PFW_EINVAL,
                        "boundary events label the rows of a process, so they need the default "
                        "key; add fields to it with group keys instead");
    if (options->boundaries)
        PFW_TRY(pfw_parse_boundaries(a, options->boundaries, err));
    if (for_trace && (options->columns || options->sort || options->limit))
        return pfw_fail(err, PFW_EINVAL,
                        "trace events cannot be sorted or cut down; choose a format of rows, such "
                        "as table, csv, or rows for a JSON array");
    pfw_table_options table = {NULL, options->having, options->columns, options->sort,
                               options->limit};
    PFW_TRY(pfw_select_read(&a->select, &table, err));
    if (options->columns)
        find_omissions(a);
    /* Finds a mistake in the columns before the scan, where they are known by then. */
    return options->all_args ? PFW_OK : pfw_aggregation_lay_out(a, err);
}

static bool compares_text(const pfw_query *query)
{
    for (size_t i = 0; i < PFW_LENGTH(&query->conditions, const pfw_condition *); i++)
        if (PFW_ITEMS(&query->conditions, const pfw_condition *)[i]->strings.count)
            return true;
    return false;
}

static pfw_status compute(pfw_aggregation *a, pfw_trace *trace, const pfw_plan *plan,
                          pfw_fold_job *job, bool for_trace, pfw_error *err)
{
    pfw_status st = pfw_run_folds(trace, plan, job, err);
    if (!pfw_scan_completed(st) || (job->parts && job->parts->out))
        return st;
    PFW_TRY(pfw_check_fields(trace, &a->fold, &a->dictionary, err));
    PFW_TRY(pfw_settle_collisions(a, trace, err));
    PFW_TRY(pfw_find_lineage(a, trace, for_trace, err));
    if (!pfw_holds_result(trace, st))
        return st;
    PFW_TRY(pfw_aggregation_lay_out(a, err));
    if (a->fold.groups.count && !a->select.table.rows && compares_text(&a->select.having))
        pfw_say(trace, PFW_NOTE,
                "nothing matched: the query on rows keeps none of the %zu; text is compared with "
                "its case",
                a->fold.groups.count);
    return st;
}

/* writer and part may be NULL. Sets *out, which the caller frees, unless memory is out. */
static pfw_status aggregate(pfw_trace *trace, const pfw_filter *filter,
                            const pfw_aggregate_options *given, pfw_writer *writer, pfw_parts *part,
                            pfw_aggregation **out, pfw_error *err)
{
    pfw_aggregate_options options;
    PFW_TRY(pfw_options_read(&options, sizeof options, given, err));
    if (part && options.partial_count)
        return pfw_fail(err, PFW_EINVAL, "a part is made from traces, not from partial results");
    if (!writer)
        PFW_TRY(pfw_refuse_team(trace, err));
    pfw_aggregation *a = *out = calloc(1, sizeof *a);
    if (!a)
        return pfw_fail_memory(err);
    a->dictionary = PFW_DICTIONARY_INIT;
    a->select.table = (pfw_table){.free_owner = free_aggregation, .owner = a};
    bool for_trace = writer && writer->output.format == PFW_FORMAT_TRACE;
    PFW_TRY(read_options(a, &options, for_trace, err));
    if (!trace && !writer) {
        PFW_TRY(pfw_filter_check(filter, err));
        return pfw_aggregation_lay_out(a, err);
    }
    pfw_plan plan = {0};
    pfw_status st =
        pfw_prepare_together(trace, filter, writer ? writer->output.path : NULL, &plan, err);
    if (st == PFW_OK && writer)
        st = pfw_writer_open_for(writer, trace, err);
    a->is_filtered = pfw_plan_filters(&plan) || options.having;
    pfw_parts partials = {.partials = options.partials, .count = options.partial_count};
    pfw_fold_job job = {.parts = partials.count ? &partials : part,
                        .folds = &a->fold,
                        .count = 1,
                        .dictionary = &a->dictionary,
                        .rebuilds_index = options.rebuild};
    if (st == PFW_OK)
        st = compute(a, trace, &plan, &job, for_trace, err);
    pfw_plan_free(&plan);
    return st;
}

pfw_status pfw_aggregate(pfw_trace *trace, const pfw_filter *filter,
                         const pfw_aggregate_options *options, const pfw_output *output,
                         uint64_t *rows, pfw_error *err)
{
    pfw_writer writer = {0};
    pfw_aggregation *a = NULL;
    pfw_status st = pfw_writer_init(&writer, output, formats, err);
    if (st == PFW_OK)
        st = aggregate(trace, filter, options, &writer, NULL, &a, err);
    if (a && pfw_holds_result(trace, st)) {
        if (writer.output.format == PFW_FORMAT_TRACE)
            pfw_write_as_trace(a, trace, &writer);
        else
            pfw_write_table(&writer, &a->select.table, &trace->stop);
        st = pfw_writer_commit(&writer, st, err);
    }
    if (rows)
        *rows = a ? a->select.table.rows : 0;
    pfw_table_free(a ? &a->select.table : NULL);
    pfw_writer_close(&writer);
    return st;
}

pfw_status pfw_aggregate_part(pfw_trace *trace, const pfw_filter *filter,
                              const pfw_aggregate_options *options, uint32_t part, uint32_t parts,
                              const pfw_output *output, pfw_error *err)
{
    pfw_writer writer = {0};
    pfw_aggregation *a = NULL;
    pfw_status st = pfw_writer_init(&writer, output, formats, err);
    pfw_buf bytes = {0};
    if (st == PFW_OK)
        st = aggregate(trace, filter, options, &writer,
                       &(pfw_parts){.part = part, .parts = parts, .out = &bytes}, &a, err);
    if (st == PFW_OK) {
        pfw_write_buf(&writer, &bytes);
        st = pfw_writer_commit(&writer, st, err);
    }
    pfw_buf_free(&bytes);
    pfw_table_free(a ? &a->select.table : NULL);
    pfw_writer_close(&writer);
    return st;
}

pfw_status pfw_aggregate_merge(const pfw_partial *partials, size_t count, const pfw_output *output,
                               pfw_error *err)
{
    pfw_buf bytes = {0};
    return pfw_write_partial(&bytes, output, pfw_merge_fold_partials(partials, count, &bytes, err),
                             err);
}

pfw_status pfw_aggregate_table(pfw_trace *trace, const pfw_filter *filter,
                               const pfw_aggregate_options *options, pfw_table **table,
                               pfw_error *err)
{
    if (!table)
        return pfw_fail(err, PFW_EINVAL, "no place for the table");
    pfw_aggregation *a = NULL;
    pfw_status st = aggregate(trace, filter, options, NULL, NULL, &a, err);
    *table = a && pfw_scan_completed(st) ? &a->select.table : NULL;
    if (a && !*table)
        pfw_table_free(&a->select.table);
    return st;
}
