/* diagnose.c - pfw_analyze and pfw_diagnose. */
#include <pfw/internal/operations.h>
#include <stdlib.h>

#include "base/options.h"
#include "exec/tables.h"
#include "ops/diagnose/measure/watcher.h"
#include "ops/diagnose/rules/findings.h"
#include "json/writer.h"

#define MEMBER(name) PFW_MEMBER(pfw_diagnosis_options, name)

static const char *const view_choices[] = {"file", "process", "time", "step", "rank", NULL};
static const char *const scope_choices[] = {"application", "temporary", "shared_memory", "system",
                                            NULL};
static const char *const preset_choices[] = {"posix", "dlio", NULL};
static const char *const table_choices[] = {"by_file",  "by_process", "by_time", "by_step",
                                            "by_rank",  "by_pattern", "by_host", "by_layer",
                                            "by_phase", "by_size",    "by_call", NULL};

const pfw_option pfw_options_of_analyze[] = {
    {.name = "view",
     .value = "VIEW",
     .type = PFW_OPTION_TEXT,
     MEMBER(view),
     .choices = view_choices,
     .help = "print one table instead of the summary"},
    PFW_TABLE_OPTION(pfw_diagnosis_options, table_choices),
    PFW_ROW_OPTIONS(pfw_diagnosis_options, 'n'),
    PFW_SETTING_OPTIONS,
    {.name = "scope",
     .value = "SCOPE",
     .type = PFW_OPTION_TEXT,
     MEMBER(scope),
     .choices = scope_choices,
     .help = "whose files to look at closely (default: those where the time goes)"},
    {.name = "preset",
     .value = "NAME",
     .type = PFW_OPTION_TEXT,
     MEMBER(preset),
     .choices = preset_choices,
     .help = "dlio has a layer for each category, and shows the epochs (default: posix)"},
    {.name = "top",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     MEMBER(top),
     .min = 1,
     .help = "the files and processes in a table (default: 20)"},
    {.name = "sort",
     .value = "ORDER",
     .type = PFW_OPTION_TEXT,
     MEMBER(sort),
     .help = "what ranks them: time (the default) or bytes; in a table also any COLUMN[:asc]"},
    {.name = "buckets",
     .value = "N",
     .type = PFW_OPTION_NUMBER,
     MEMBER(buckets),
     .min = 1,
     .max = 10000,
     .help = "the parts into which time is cut (default: 60)"},
    {.name = "heatmap",
     .type = PFW_OPTION_SWITCH,
     MEMBER(heatmap),
     .help = "add bytes and busy time by rank and time to the JSON"},
    {.name = "all",
     .type = PFW_OPTION_SWITCH,
     MEMBER(all),
     .help = "leave nothing out of the text: minor notes, rules not evaluated, small layers"},
    {0},
};

typedef struct {
    pfw_settings settings;
    pfw_writer writer;
    pfw_diagnosis run, baseline;
    pfw_run_comparison comparison;
    pfw_table_choice table;
    pfw_buf text;
    bool has_result;
} request;

/* Frees a diagnosis, and returns whether any of its buffers had failed. */
static bool release(pfw_diagnosis *d)
{
    bool failed = d->work.items.failed || d->summary.failed || d->headline.failed;
    for (pfw_finding *f = d->findings; f < d->findings + PFW_RULES; f++) {
        pfw_buf *buffers[] = {&f->summary,  &f->threshold, &f->advice,
                              &f->evidence, &f->selection, &f->query};
        for (size_t i = 0; i < PFW_COUNT(buffers); i++) {
            failed |= buffers[i]->failed;
            pfw_buf_free(buffers[i]);
        }
    }
    for (size_t i = 0; i < d->caveat_count; i++) {
        failed |= d->caveats[i].text.failed;
        pfw_buf_free(&d->caveats[i].text);
    }
    pfw_map_free(&d->programs);
    pfw_buf_free(&d->work.items);
    pfw_buf_free(&d->summary);
    pfw_buf_free(&d->headline);
    pfw_profile_free(&d->profile);
    return failed;
}

static pfw_status set_up(request *r, const pfw_diagnosis_options *options, const pfw_output *output,
                         pfw_error *err)
{
    if (!r)
        return pfw_fail_memory(err);
    pfw_diagnosis_options own;
    PFW_TRY(pfw_options_read(&own, sizeof own, options, err));
    own.struct_size = sizeof own;
    PFW_TRY(pfw_writer_init(&r->writer, output, pfw_table_formats, err));
    pfw_take_sort(&own.sort, "time bytes", &own.table, &r->writer);
    bool view_is_table = own.view && pfw_text_among(pfw_text_of(own.view), "step rank") &&
                         r->writer.output.format != PFW_FORMAT_JSON;
    if ((view_is_table || pfw_wants_table(&own.table, &r->writer)) && !own.table.limit)
        own.table.limit = own.top;
    PFW_TRY(pfw_settings_read(&r->settings, &own, err));
    if (r->settings.options.heatmap && r->writer.output.format != PFW_FORMAT_JSON)
        return pfw_fail(err, PFW_EINVAL, "only JSON has the heat map");
    if (pfw_is_same_file(r->settings.options.config, r->writer.output.path))
        return pfw_fail(err, PFW_EINVAL, "%s is both the config file and the output",
                        r->writer.output.path);
    return PFW_OK;
}

static pfw_status examine(request *r, pfw_diagnosis *d, pfw_trace *trace, const pfw_filter *filter,
                          pfw_error *err)
{
    if (!trace)
        return pfw_fail(err, PFW_EINVAL, "no trace given");
    if (pfw_holds_result(trace, PFW_OK))
        PFW_TRY(pfw_writer_check_path(&r->writer, err));
    pfw_status st =
        pfw_profile_make(&d->profile, trace, filter, &r->settings, r->writer.output.path, err);
    if (!pfw_holds_result(trace, st))
        return st;
    pfw_writer_restrict(&r->writer, pfw_sources_of(trace));
    d->work.profile = &d->profile;
    d->focus = pfw_summarize_scope(&d->work, d->profile.focus);
    d->costs = pfw_costs_of(&d->profile);
    pfw_check_health(d);
    return st;
}

/* Writes the text unless `status` is a failure, and frees the request. */
static pfw_status finish(request *r, pfw_status status, pfw_error *err)
{
    if (!r)
        return status;
    bool has_table = r->has_result && r->table.kind;
    if (r->has_result)
        (void)pfw_writer_open(&r->writer, NULL, &r->writer.failure);
    if (has_table)
        pfw_write_chosen(&r->table, &r->run, &r->writer, NULL);
    r->text.failed |= r->comparison.warnings.failed || r->comparison.headline.failed;
    r->text.failed |= release(&r->run);
    r->text.failed |= release(&r->baseline);
    if (r->has_result) {
        pfw_write_buf(&r->writer, &r->text);
        status = pfw_writer_commit(&r->writer, status, err);
    }
    pfw_table_choice_free(&r->table);
    pfw_buf_free(&r->comparison.warnings);
    pfw_buf_free(&r->comparison.headline);
    pfw_buf_free(&r->text);
    pfw_writer_close(&r->writer);
    pfw_settings_free(&r->settings);
    free(r);
    return status;
}

static pfw_status analyze(request *r, pfw_trace *trace, const pfw_filter *filter, pfw_error *err)
{
    unsigned view = PFW_VIEW_ALL;
    if (r->settings.options.view)
        PFW_TRY(pfw_choose("view", r->settings.options.view, "file process time step rank", &view,
                           err));
    const pfw_table_options *table = &r->settings.options.table;
    r->run.profile.settings = &r->settings;
    r->run.profile.dictionary = PFW_DICTIONARY_INIT;
    r->run.work.profile = &r->run.profile;
    if (view != PFW_VIEW_ALL && table->name)
        return pfw_fail(err, PFW_EINVAL, "ask for a view or for a table, not for both");
    bool is_only_table =
        view >= PFW_VIEW_STEP && view != PFW_VIEW_ALL && r->writer.output.format != PFW_FORMAT_JSON;
    if (pfw_wants_table(table, &r->writer) || is_only_table)
        PFW_TRY(pfw_choose_table(&r->table, pfw_analysis_tables,
                                 pfw_analysis_tables[view == PFW_VIEW_ALL ? 0 : view].name, table,
                                 &r->run, err));
    pfw_status st = examine(r, &r->run, trace, filter, err);
    if (!(r->has_result = pfw_holds_result(trace, st)))
        return st;
    if (r->table.kind) {
        size_t steps = PFW_STEP_COUNT(&r->run.profile);
        if (view == PFW_VIEW_STEP && !steps)
            pfw_say(trace, PFW_NOTE, "no span marks steps; name such spans with --steps");
        for (size_t i = 0; i < r->run.caveat_count; i++)
            pfw_say(trace, PFW_NOTE, "%s", pfw_buf_terminate(&r->run.caveats[i].text));
    } else if (r->writer.output.format == PFW_FORMAT_JSON) {
        pfw_analysis_json(&r->run, view, &r->text);
        pfw_buf_char(&r->text, '\n');
    } else {
        pfw_analysis_text(&r->run, view, &r->text);
    }
    return st;
}

pfw_status pfw_analyze(pfw_trace *trace, const pfw_filter *filter,
                       const pfw_diagnosis_options *options, const pfw_output *output,
                       pfw_error *err)
{
    request *r = calloc(1, sizeof *r);
    pfw_status st = set_up(r, options, output, err);
    return finish(r, st == PFW_OK ? analyze(r, trace, filter, err) : st, err);
}

static void write_diagnosis(request *r)
{
    pfw_buf *out = &r->text;
    if (r->writer.output.format != PFW_FORMAT_JSON) {
        if (r->comparison.before)
            pfw_changes_text(&r->comparison, out);
        pfw_diagnosis_text(&r->run, out);
        return;
    }
    pfw_diagnosis_json(&r->run, out);
    if (r->comparison.before) {
        pfw_changes_json(&r->comparison, out);
        pfw_json_key(out, "baseline");
        pfw_diagnosis_json(&r->baseline, out);
        pfw_buf_char(out, '}');
    }
    pfw_buf_string(out, "}\n");
}

static void tell_watcher(pfw_diagnosis *d, pfw_buf *out)
{
    pfw_buf health = {0};
    pfw_buf_char(&health, '[');
    for (size_t i = 0; i < d->caveat_count; i++) {
        pfw_buf_string(&health, i ? "," : "");
        pfw_json_string(&health, pfw_buf_view(&d->caveats[i].text));
    }
    pfw_buf_char(&health, ']');
    d->profile.watcher->finish(d->profile.watcher->state, &d->profile, pfw_buf_view(&health));
    out->failed |= health.failed;
    pfw_buf_free(&health);
}

static pfw_status diagnose(request *r, pfw_trace *const traces[2], const pfw_filter *filter,
                           pfw_error *err)
{
    if (r->settings.options.view || pfw_wants_table(&r->settings.options.table, &r->writer))
        return pfw_fail(err, PFW_EINVAL,
                        "a diagnosis is text or JSON; analyze has the views and tables");
    if (traces[1] && pfw_has_team(traces[0]) != pfw_has_team(traces[1]))
        return pfw_fail(err, PFW_EINVAL, "a run and its baseline need the same team");
    pfw_status result = PFW_OK;
    for (int i = 0; i < (traces[1] ? 2 : 1); i++) {
        pfw_diagnosis *d = i ? &r->baseline : &r->run;
        pfw_status st = examine(r, d, traces[i], filter, err);
        if (!pfw_scan_completed(st))
            return st;
        result = st != PFW_OK ? st : result;
        if (!pfw_holds_result(traces[i], st))
            continue;
        pfw_add_up_programs(d);
        pfw_apply_rules(d);
        pfw_reach_verdict(d);
        pfw_name_bottleneck(d);
    }
    if (!(r->has_result = pfw_holds_result(traces[0], result)))
        return result;
    if (traces[1]) {
        r->comparison = (pfw_run_comparison){.before = &r->baseline, .after = &r->run};
        pfw_compare_runs(&r->comparison);
    }
    write_diagnosis(r);
    if (r->run.profile.watcher)
        tell_watcher(&r->run, &r->text);
    return result;
}

pfw_status pfw_diagnose(pfw_trace *trace, pfw_trace *baseline, const pfw_filter *filter,
                        const pfw_diagnosis_options *options, const pfw_output *output,
                        pfw_error *err)
{
    request *r = calloc(1, sizeof *r);
    pfw_status st = set_up(r, options, output, err);
    return finish(r, st == PFW_OK ? diagnose(r, (pfw_trace *[]){trace, baseline}, filter, err) : st,
                  err);
}

pfw_status pfw_diagnose_watched(pfw_trace *trace, const pfw_filter *filter,
                                const pfw_diagnosis_options *options, const pfw_watcher *watcher,
                                const pfw_output *output, pfw_error *err)
{
    request *r = calloc(1, sizeof *r);
    pfw_status st = set_up(r, options, output, err);
    if (st == PFW_OK) {
        r->run.profile.watcher = watcher;
        st = diagnose(r, (pfw_trace *[]){trace, NULL}, filter, err);
    }
    return finish(r, st, err);
}
