/* diagnosis.h - what a job waits for, and what a fix could save. */
#ifndef PFW_DIAGNOSIS_H
#define PFW_DIAGNOSIS_H

#include <pfw/pfw.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint32_t struct_size;
    uint32_t top;       /* rows in the tables of files, patterns and processes; default 20 */
    uint32_t buckets;   /* of time; default 60, at most 10,000 */
    uint32_t heatmap;   /* add it to the JSON */
    const char *sort;   /* of those tables: "time" (the default) or "bytes" */
    const char *preset; /* the layers: "posix" (the default) or "dlio" */
    const char
        *view; /* pfw_analyze writes only this table: "file", "process", "time", "step" or "rank" */

    /* Each wins over the one before. */
    const char *config;   /* the path of a JSON file of settings */
    const char *settings; /* the same as text */
    const char *compute;  /* a query for the spans that can hide I/O */
    const char *scope;    /* whose files are judged; default: those where the time goes */

    uint32_t color, unicode; /* for the text */
    pfw_table_options table; /* for pfw_analyze: a list of its JSON, such as "by_file" */

    const char *waits; /* like `compute`, for the spans that wait for input */
    const char *steps; /* and for those that each begin a step */
    uint32_t all;      /* the text leaves out no notes, rules not evaluated, or small layers */
    uint32_t reserved;
} pfw_diagnosis_options;

/* Writes the job's figures, as text or JSON. */
PFW_API pfw_status pfw_analyze(pfw_trace *trace, const pfw_filter *filter,
                               const pfw_diagnosis_options *options, const pfw_output *output,
                               pfw_error *err);

/* Writes the bottleneck, and findings by the time that they could save, as text or JSON. With a
 * baseline, which may be NULL, it also says what changed since that run. */
PFW_API pfw_status pfw_diagnose(pfw_trace *trace, pfw_trace *baseline, const pfw_filter *filter,
                                const pfw_diagnosis_options *options, const pfw_output *output,
                                pfw_error *err);

#ifdef __cplusplus
}
#endif

#endif
