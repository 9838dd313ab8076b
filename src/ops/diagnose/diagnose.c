/* diagnose.c - pfw_analyze and pfw_diagnose. */
#include <pfw/internal/operations.h>
#include <stdlib.h>

#include "base/options.h"
#include "ops/diagnose/rules/findings.h"
#include "output/writer.h"
#include "json/writer.h"

#define MEMBER(name) PFW_MEMBER(pfw_diagnosis_options, name)

static const char *const view_choices[] = {"file", "process", "time", NULL};
static const char *const scope_choices[] = {"application", "temporary", "shared_memory", "system",
                                            NULL};
static const char *const preset_choices[] = {"posix", "dlio", NULL};
static const char *const sort_choices[] = {"time", "bytes", NULL};

const pfw_option pfw_options_of_analyze[] = {
    {.name = "view",
     .value = "VIEW",
     .type = PFW_OPTION_TEXT,
     MEMBER(view),
     .choices = view_choices,
     .help = "print one table instead of the summary"},
    {.name = "config",
     .value = "FILE",
     .type = PFW_OPTION_TEXT,
     MEMBER(config),
     .names = PFW_NAMES_FILE,
     .help = "JSON with thresholds, scopes, and queries for compute and phases"},
    {.name = "settings",
     .value = "JSON",
     .type = PFW_OPTION_TEXT,
     MEMBER(settings),
     .help = "the same as text, which wins over the file"},
    {.name = "compute",
     .value = "QUERY",
     .type = PFW_OPTION_QUERY,
     MEMBER(compute),
     .may_be_empty = true,
     .help = "the spans that can hide I/O, such as 'name == \"solve\"'"},
    {.name = "scope",
     .value = "SCOPE",
     .type = PFW_OPTION_TEXT,
     MEMBER(scope),
     .choices = scope_choices,
     .help = "whose files to look at closely (default: application, if that has calls)"},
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
     .choices = sort_choices,
     .help = "what ranks them (default: time)"},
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
    {0},
};

typedef struct {
    pfw_settings settings;
    pfw_writer writer;
    pfw_diagnosis run, baseline;
    pfw_run_comparison comparison;
    pfw_buf text;
} request;

/* Frees a diagnosis, and returns whether any of its buffers had failed. */
static bool release(pfw_diagnosis *d)
{
    bool failed = d->work.items.failed || d->summary.failed;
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
    pfw_buf_free(&d->work.items);
    pfw_buf_free(&d->summary);
    pfw_profile_free(&d->profile);
    return failed;
}

static pfw_status set_up(request *r, const pfw_diagnosis_options *options, const pfw_output *output,
                         pfw_error *err)
{
    if (!r)
        return pfw_fail_memory(err);
    PFW_TRY(pfw_settings_read(&r->settings, options, err));
    PFW_TRY(pfw_writer_init(&r->writer, output,
                            (pfw_format[]){PFW_FORMAT_TABLE, PFW_FORMAT_JSON, 0}, err));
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
    if (pfw_leads(trace))
        PFW_TRY(pfw_writer_check_path(&r->writer, err));
    pfw_status st =
        pfw_profile_make(&d->profile, trace, filter, &r->settings, r->writer.output.path, err);
    if (!pfw_scan_completed(st) || !pfw_leads(trace))
        return st;
    pfw_writer_restrict(&r->writer, pfw_sources_of(trace));
    d->work.profile = &d->profile;
    d->focus = pfw_summarize_scope(&d->work, d->profile.focus);
    pfw_check_health(d);
    return st;
}

/* Writes the text unless `status` is a failure, and frees the request. */
static pfw_status finish(request *r, pfw_status status, pfw_error *err)
{
    if (!r)
        return status;
    r->text.failed |= r->comparison.warnings.failed;
    r->text.failed |= release(&r->run);
    r->text.failed |= release(&r->baseline);
    if (r->text.size || r->text.failed) {
        (void)pfw_writer_open(&r->writer, NULL, &r->writer.failure);
        pfw_write_buf(&r->writer, &r->text);
        status = pfw_writer_commit(&r->writer, status, err);
    }
    pfw_buf_free(&r->comparison.warnings);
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
        PFW_TRY(pfw_choose("view", r->settings.options.view, "file process time", &view, err));
    pfw_status st = examine(r, &r->run, trace, filter, err);
    if (!pfw_scan_completed(st) || !pfw_leads(trace))
        return st;
    if (r->writer.output.format == PFW_FORMAT_JSON) {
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
        pfw_diagnosis_text(&r->run, out);
        if (r->comparison.before)
            pfw_changes_text(&r->comparison, out);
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

static pfw_status diagnose(request *r, pfw_trace *const traces[2], const pfw_filter *filter,
                           pfw_error *err)
{
    if (r->settings.options.view)
        return pfw_fail(err, PFW_EINVAL, "a diagnosis has no view");
    if (traces[1] && pfw_has_team(traces[0]) != pfw_has_team(traces[1]))
        return pfw_fail(err, PFW_EINVAL, "a run and its baseline need the same team");
    pfw_status result = PFW_OK;
    for (int i = 0; i < (traces[1] ? 2 : 1); i++) {
        pfw_diagnosis *d = i ? &r->baseline : &r->run;
        pfw_status st = examine(r, d, traces[i], filter, err);
        if (!pfw_scan_completed(st))
            return st;
        result = st != PFW_OK ? st : result;
        if (!pfw_leads(traces[i]))
            continue;
        pfw_apply_rules(d);
        pfw_reach_verdict(d);
    }
    if (!pfw_leads(traces[0]))
        return result;
    if (traces[1]) {
        r->comparison = (pfw_run_comparison){.before = &r->baseline, .after = &r->run};
        pfw_compare_runs(&r->comparison);
    }
    write_diagnosis(r);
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
