/* settings.h - what a user may adjust: thresholds, scopes, and what spans mean. */
#ifndef PFW_OPS_DIAGNOSE_SETTINGS_H
#define PFW_OPS_DIAGNOSE_SETTINGS_H

#include <pfw/diagnosis.h>

#include "event/paths.h"
#include "query/query.h"

/* docs/diagnosis.md says what each means. */
/* clang-format off */
#define PFW_THRESHOLDS(X) \
    X(high_share, 0.1) \
    X(medium_share, 0.01) \
    X(exposed_share, 0.5) \
    X(small_bytes, 1 << 20) \
    X(small_share, 0.1) \
    X(small_calls, 1000) \
    X(small_time_share, 0.5) \
    X(metadata_share, 0.5) \
    X(metadata_seconds, 30) \
    X(small_files, 1000) \
    X(small_file_bytes, 1 << 20) \
    X(reopens, 100) \
    X(straggler_spread, 0.5) \
    X(straggler_ratio, 2) \
    X(shared_file_gap, 0.15) \
    X(writer_share, 0.5) \
    X(writer_ranks, 4) \
    X(writer_bytes, 1 << 20) \
    X(uneven_gap, 0.3) \
    X(reread_ratio, 2) \
    X(cold_ratio, 2) \
    X(backward_share, 0.2) \
    X(backward_calls, 1000) \
    X(backward_majority, 0.5) \
    X(tail_spread, 2) \
    X(stdio_share, 0.1) \
    X(sync_share, 0.1) \
    X(failed_calls, 100) \
    X(stripe_bytes, 0) \
    X(misaligned_share, 0.1) \
    X(start_up_calls, 10000) \
    X(clock_skew_seconds, 1) \
    X(slow_step_ratio, 1.5) \
    X(late_share, 0.05) \
    X(slow_mount_ratio, 4)
/* clang-format on */

typedef struct {
#define X(name, value) double name;
    PFW_THRESHOLDS(X)
#undef X
} pfw_thresholds;

/* The rows of a table of options that say what spans mean. */
#define PFW_SETTING_OPTIONS                                                                        \
    {.name = "config",                                                                             \
     .value = "FILE",                                                                              \
     .type = PFW_OPTION_TEXT,                                                                      \
     PFW_MEMBER(pfw_diagnosis_options, config),                                                    \
     .names = PFW_NAMES_FILE,                                                                      \
     .help = "JSON with thresholds, scopes, and queries for compute, waits, steps and phases"},    \
        {.name = "settings",                                                                       \
         .value = "JSON",                                                                          \
         .type = PFW_OPTION_TEXT,                                                                  \
         PFW_MEMBER(pfw_diagnosis_options, settings),                                              \
         .help = "the same as text, which wins over the file"},                                    \
        {.name = "compute",                                                                        \
         .value = "QUERY",                                                                         \
         .type = PFW_OPTION_QUERY,                                                                 \
         PFW_MEMBER(pfw_diagnosis_options, compute),                                               \
         .may_be_empty = true,                                                                     \
         .help = "the spans that are compute, such as 'name == \"solve\"'"},                       \
        {.name = "waits",                                                                          \
         .value = "QUERY",                                                                         \
         .type = PFW_OPTION_QUERY,                                                                 \
         PFW_MEMBER(pfw_diagnosis_options, waits),                                                 \
         .may_be_empty = true,                                                                     \
         .help = "the spans that wait for input"},                                                 \
        {.name = "steps",                                                                          \
         .value = "QUERY",                                                                         \
         .type = PFW_OPTION_QUERY,                                                                 \
         PFW_MEMBER(pfw_diagnosis_options, steps),                                                 \
         .may_be_empty = true,                                                                     \
         .help = "the spans that each begin a step"}

/* The first one that matches a path gives its scope. */
typedef struct {
    pfw_scope scope;
    pfw_text condition; /* path like "..." */
} pfw_scope_rule;

typedef struct {
    pfw_diagnosis_options options; /* with the defaults filled in */
    bool by_bytes, by_category;
    pfw_scope scope; /* PFW_SCOPES unless the user chose */
    pfw_thresholds limits;
    pfw_text compute_text, waits_text, phases_text;
    pfw_text steps_text; /* its data is NULL unless the user chose */
    pfw_query compute, waits, steps, phases;
    bool has_own_compute;
    pfw_buf scope_rules;   /* of pfw_scope_rule */
    pfw_query scope_query; /* has a condition for each of them */
    pfw_arena arena;
} pfw_settings;

/* Fills zeroed settings, which the caller frees even after a failure. */
pfw_status pfw_settings_read(pfw_settings *settings, const pfw_diagnosis_options *options,
                             pfw_error *err);
void pfw_settings_free(pfw_settings *settings);

/* The place of the first rule that matches a path; their number if none does. */
size_t pfw_scope_rule_of(const pfw_settings *settings, pfw_text path);

#endif
