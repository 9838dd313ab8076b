/* stats.c - pfw_stats: plans the folds that a report needs, and ranks their groups. */
#include "ops/stats/stats.h"

#include <pfw/internal/operations.h>
#include <stdlib.h>

#include "base/options.h"
#include "event/key.h"

#define MEMBER(name) PFW_MEMBER(pfw_stats_options, name)

static const char *const report_choices[] = {
    "summary",  "categories", "names",          "pid_tids", "time_range",
    "duration", "top-names",  "top-categories", "detailed", NULL};
static const char *const table_choices[] = {"names",  "categories", "threads",
                                            "groups", "traces",     NULL};
#define ORDERS "duration count bytes name"

const pfw_option pfw_options_of_stats[] = {
    {.name = "report",
     .value = "REPORT",
     .type = PFW_OPTION_TEXT,
     MEMBER(report),
     .choices = report_choices,
     .help = "what to report (default: summary, or detailed if there are groups)"},
    {.name = "group-by",
     .value = "FIELD",
     .type = PFW_OPTION_FIELDS,
     MEMBER(group_by),
     .repeats = true,
     .greedy = true,
     .help = "the groups of the detailed report: any fields, or pid_tid (default: name); fhash and "
             "hhash show names"},
    {.name = "sort",
     .value = "ORDER",
     .type = PFW_OPTION_TEXT,
     MEMBER(sort),
     .help = "what ranks a list: duration (the default), count, bytes or name; in a table also any "
             "COLUMN[:asc]"},
    {.name = "top-n",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     MEMBER(top),
     .letter = 'n',
     .help =
         "the most rows in a list, and the groups that get histograms (default: 0 for all rows)"},
    {.name = "top-n-pid-tid",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     MEMBER(top_threads),
     .zero_is_all = true,
     .help = "the most threads in the text (default: as in other lists, or 10; 0 for all)"},
    {.name = "merge",
     .type = PFW_OPTION_SWITCH,
     MEMBER(merge),
     .help = "in JSON, write one object for all files, as the text always is"},
    PFW_TABLE_OPTION(pfw_stats_options, table_choices),
    PFW_ROW_OPTIONS(pfw_stats_options, 0),
    {0},
};

enum { THREAD_PID = 1, THREAD_TID, THREAD_HOST }; /* places in the key */

typedef struct {
    const pfw_statistics *s;
    size_t parts;
} ranker;

static unsigned __int128 weight_of(pfw_stats_order ranking, const pfw_group *group)
{
    if (ranking == PFW_BY_DURATION || ranking == PFW_BY_BYTES)
        return pfw_limbs_get(ranking == PFW_BY_BYTES ? group->size.sum : group->time.sum);
    return 0;
}

static int by_rank(const void *a, const void *b, void *state)
{
    const ranker *r = state;
    const pfw_group *x = *(pfw_group *const *)a, *y = *(pfw_group *const *)b;
    unsigned __int128 x_weight = weight_of(r->s->ranking, x),
                      y_weight = weight_of(r->s->ranking, y);
    if (x_weight != y_weight)
        return x_weight > y_weight ? -1 : 1;
    if (x->calls != y->calls)
        return x->calls > y->calls ? -1 : 1;
    for (size_t i = 0; i < r->parts; i++)
        if (x->key[i] != y->key[i])
            return pfw_dictionary_order(&r->s->dictionary, x->key[i], y->key[i]);
    return 0;
}

pfw_group_run pfw_stats_rank(const pfw_statistics *s, const pfw_groups *groups, pfw_id file,
                             uint64_t top, size_t *total)
{
    pfw_group_run run = pfw_groups_under(groups, &s->dictionary, &file, 1);
    pfw_group **rows = calloc(run.count + 1, sizeof(pfw_group *));
    *total = run.count;
    if (!rows || !run.count)
        return (pfw_group_run){rows, 0};
    memcpy(rows, run.rows, run.count * sizeof(pfw_group *));
    if (s->ranking != PFW_BY_NAME)
        qsort_r(rows, run.count, sizeof(pfw_group *), by_rank, &(ranker){s, groups->parts});
    return (pfw_group_run){rows, top ? PFW_MIN(top, run.count) : run.count};
}

void pfw_stats_label(const pfw_statistics *s, const pfw_groups *groups, const pfw_group *group,
                     pfw_buf *out)
{
    bool is_thread = groups == s->threads;
    if (is_thread && pfw_groups_under(groups, &s->dictionary, group->key, THREAD_HOST).count > 1) {
        pfw_buf_text(out, pfw_dictionary_text(&s->dictionary, group->key[THREAD_HOST]));
        pfw_buf_char(out, '/');
    }
    const pfw_key_part *parts = s->folds[0].parts;
    for (size_t i = 1; i < (is_thread ? THREAD_HOST : groups->parts); i++) {
        bool after_pid = is_thread || (groups == s->groups && parts[i].joins_previous);
        pfw_buf_add(out, after_pid ? ":" : "|", i > 1);
        pfw_buf_text(out, pfw_dictionary_text(&s->dictionary, group->key[i]));
    }
}

void pfw_stats_describe_thread(const pfw_statistics *s, const pfw_group *group, pfw_buf *out)
{
    const pfw_job_model *job = s->trace->job;
    if (!job)
        return;
    pfw_buf key = {0};
    pfw_process_id_key(&key, pfw_dictionary_value(&s->dictionary, group->key[THREAD_HOST]),
                       pfw_dictionary_value(&s->dictionary, group->key[THREAD_PID]));
    const pfw_job_process *first = pfw_job_find(job, pfw_buf_view(&key), -2, INT64_MIN);
    /* A pid that stands for several processes has no one description. */
    if (first && first == pfw_job_find(job, pfw_buf_view(&key), -2, INT64_MAX))
        pfw_describe_process(job, first, out);
    pfw_key_add(&key, pfw_dictionary_value(&s->dictionary, group->key[THREAD_TID]),
                PFW_KEY_NUMERIC);
    const pfw_entry *named = pfw_map_find(&job->thread_names, pfw_buf_view(&key));
    if (named) {
        pfw_buf_string(out, out->size ? ", " : "");
        pfw_buf_text(out, *PFW_VALUE(named, pfw_text));
    }
    out->failed |= key.failed;
    pfw_buf_free(&key);
}

const pfw_group *pfw_stats_transfers(const pfw_statistics *s, const pfw_group *group)
{
    pfw_group_run run =
        pfw_groups_under(s->transfers, &s->dictionary, group->key, s->transfers->parts);
    return run.count ? run.rows[0] : NULL;
}

const pfw_metric *pfw_stats_metric(const pfw_statistics *s, const pfw_group *group,
                                   const char *name)
{
    const pfw_details *details = group->details;
    for (uint32_t i = 0; i < details->metric_count; i++)
        if (pfw_text_is(pfw_dictionary_text(&s->dictionary, details->metrics[i].name), name))
            return &details->metrics[i];
    return NULL;
}

/* A table stands for the report that has its rows, and a report for its main table. */
static pfw_status choose_table(pfw_statistics *s, pfw_op_call *call, pfw_error *err)
{
    static const char *const tables[] = {
        [PFW_REPORT_SUMMARY] = "names",   [PFW_REPORT_CATEGORIES] = "categories",
        [PFW_REPORT_NAMES] = "names",     [PFW_REPORT_THREADS] = "threads",
        [PFW_REPORT_TOP_NAMES] = "names", [PFW_REPORT_TOP_CATEGORIES] = "categories",
        [PFW_REPORT_DETAILED] = "groups"};
    const char *own = tables[s->report], *name = call->table.name;
    if (!own || (name && s->report != PFW_REPORT_SUMMARY && strcmp(own, name) != 0))
        return pfw_fail(err, PFW_EINVAL,
                        "that report does not have the table; ask for one of the two");
    call->main_table = own;
    s->report = name && strcmp(name, "groups") == 0 ? PFW_REPORT_DETAILED : s->report;
    if (s->options.top && !call->table.limit)
        call->table.limit = s->options.top;
    return PFW_OK;
}

static pfw_status read_options(pfw_statistics *s, pfw_op_call *call, pfw_error *err)
{
    pfw_stats_options *options = &s->options;
    unsigned report, ranking;
    pfw_take_sort(&options->sort, ORDERS, &call->table, &call->writer);
    PFW_TRY(pfw_choose("report",
                       !options->report && options->group_by ? "detailed" : options->report,
                       "summary categories names pid_tids time_range duration top-names "
                       "top-categories detailed",
                       &report, err));
    PFW_TRY(pfw_choose("order", options->sort, ORDERS, &ranking, err));
    s->report = (pfw_report_kind)report;
    s->ranking = (pfw_stats_order)ranking;
    if (options->group_by && s->report != PFW_REPORT_DETAILED)
        return pfw_fail(err, PFW_EINVAL, "only the detailed report can be grouped by fields");
    if (options->top && (s->report == PFW_REPORT_TIME_RANGE || s->report == PFW_REPORT_DURATION))
        return pfw_fail(err, PFW_EINVAL, "the %s report has no list to shorten", options->report);
    if (pfw_wants_table(&call->table, &call->writer))
        return choose_table(s, call, err);
    s->per_file = call->writer.output.format == PFW_FORMAT_JSON && !options->merge;
    return PFW_OK;
}

static pfw_status begin(void *state, pfw_op_call *call, pfw_error *err)
{
    pfw_statistics *s = state;
    PFW_TRY(read_options(s, call, err));
    static const pfw_text offset = {"offset", sizeof "offset" - 1};
    pfw_fold *first = &s->folds[0], *second = &s->folds[1];
    pfw_fold_key(first, s->per_file ? PFW_PART_INPUT : PFW_PART_NOTHING, "");
    *second = *first;
    first->accuracy = PFW_DEFAULT_ACCURACY;
    s->fold_count = 2;
    if (s->report == PFW_REPORT_DETAILED) {
        const char *fields = s->options.group_by ? s->options.group_by : "name";
        PFW_TRY(pfw_field_list_parse(&s->fields, pfw_text_of(fields), err));
        PFW_TRY(pfw_fold_key_by_names(first, &s->fields, err));
        *second = *first;
        second->query = &s->has_size;
        second->metrics = &offset;
        second->metric_count = 1;
        second->bandwidths = true;
        s->groups = &first->groups;
        s->transfers = &second->groups;
        return pfw_query_add(&s->has_size, pfw_text_of("exists(io_kind) and exists(bytes)"), false,
                             err);
    }
    pfw_fold_key(first, PFW_PART_FIELD, "cat");
    pfw_fold_key(first, PFW_PART_FIELD, "name");
    pfw_fold_key(second, PFW_PART_FIELD, "pid");
    pfw_fold_key(second, PFW_PART_FIELD, "tid");
    pfw_fold_key(second, PFW_PART_PROCESS_HOST, "");
    s->threads = &second->groups;
    s->fold_count = s->report == PFW_REPORT_SUMMARY || s->report == PFW_REPORT_THREADS ? 2 : 1;
    return PFW_OK;
}

/* error is empty if there was none. False if out of memory. */
static bool note_file(pfw_statistics *s, size_t input, uint64_t text_bytes, pfw_text error)
{
    s->files[input].text_bytes = text_bytes;
    s->failed_files += error.size > 0;
    return !error.size || (s->files[input].error = pfw_arena_copy(&s->arena, error).data);
}

static pfw_status end_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    pfw_text error = pfw_text_of(end->error ? end->error->message : "");
    return note_file(state, end->input, end->report->extent.bytes, error) ? PFW_OK
                                                                          : pfw_fail_memory(err);
}

static void put_files(void *state, pfw_buf *out)
{
    const pfw_statistics *s = state;
    for (size_t i = 0; i < s->trace->input_count; i++) {
        const pfw_stats_file *file = &s->files[i];
        if (!file->text_bytes && !file->error)
            continue;
        pfw_put_varint(out, i);
        pfw_put_varint(out, file->text_bytes);
        pfw_put_text(out, pfw_text_of(file->error ? file->error : ""));
    }
}

static bool take_files(void *state, pfw_cursor *in)
{
    pfw_statistics *s = state;
    while (pfw_cursor_left(in)) {
        size_t input = pfw_get_at_most(in, s->trace->input_count - 1);
        uint64_t text_bytes = pfw_get_varint(in);
        if (!note_file(s, input, text_bytes, pfw_get_text(in)))
            return false;
    }
    return true;
}

static pfw_status roll_up(void *state, pfw_error *err)
{
    pfw_statistics *s = state;
    const pfw_groups *from = &s->folds[0].groups;
    bool ok =
        pfw_groups_roll_up(&s->all, from, NULL, 1, &s->dictionary) &&
        (s->groups || (pfw_groups_roll_up(&s->categories, from, NULL, 2, &s->dictionary) &&
                       pfw_groups_roll_up(&s->names, from, (size_t[]){0, 2}, 2, &s->dictionary)));
    return ok ? PFW_OK : pfw_fail_memory(err);
}

static pfw_status scan(void *state, pfw_op_call *call, pfw_error *err)
{
    static const pfw_reducer files = {.save = put_files, .load = take_files, .finish = roll_up};
    pfw_statistics *s = state;
    pfw_fold_job job = {.folds = s->folds,
                        .count = s->fold_count,
                        .dictionary = &s->dictionary,
                        .end_file = end_file,
                        .state = s};
    if (!(s->files = pfw_arena_zero(&s->arena, s->trace->input_count * sizeof *s->files)))
        return pfw_fail_memory(err);
    pfw_status st = pfw_run_folds(s->trace, &call->plan, &job, err);
    if (pfw_scan_completed(st))
        PFW_TRY(pfw_check_fields(s->trace, &s->folds[0], &s->dictionary, err));
    return pfw_reduce_state(s->trace, &files, s, st, err);
}

static void report(void *state, pfw_writer *writer)
{
    bool as_json = writer->output.format == PFW_FORMAT_JSON;
    (as_json ? pfw_stats_write_json : pfw_stats_write_text)(state, writer);
}

pfw_status pfw_stats(pfw_trace *trace, const pfw_filter *filter, const pfw_stats_options *options,
                     const pfw_output *output, pfw_error *err)
{
    static const pfw_steps steps = {pfw_stats_tables, begin, scan, report};
    pfw_statistics s = {.trace = trace, .dictionary = PFW_DICTIONARY_INIT};
    PFW_TRY(pfw_options_read(&s.options, sizeof s.options, options, err));
    pfw_op_call call = {.trace = trace, .filter = filter, .table = s.options.table};
    pfw_status st = pfw_run_steps(&steps, &s, &call, output, err);
    pfw_groups *groups[] = {&s.folds[0].groups, &s.folds[1].groups, &s.all, &s.categories,
                            &s.names};
    for (size_t i = 0; i < PFW_COUNT(groups); i++)
        pfw_groups_clear(groups[i]);
    pfw_dictionary_free(&s.dictionary);
    pfw_arena_free(&s.arena);
    pfw_field_list_free(&s.fields);
    pfw_query_free(&s.has_size);
    return st;
}
