/* figures.h - what pfw_info says of a file or of a set, and how. */
#ifndef PFW_OPS_INFO_FIGURES_H
#define PFW_OPS_INFO_FIGURES_H

#include "event/job.h"
#include "scan/scan.h"

typedef struct {
    bool known;
    int64_t first_ns, last_ns; /* the earliest start and the latest end */
    uint64_t left_out;         /* events with implausible times */
} pfw_time_span;

void pfw_span_add(pfw_time_span *span, pfw_time_span other);

/* A zeroed one is ready. */
typedef struct {
    uint64_t files, failed_files;
    uint64_t fresh_files, built_files, stale_files; /* in the index */
    uint64_t disk_bytes, text_bytes, lines, events, metadata;
    pfw_map processes, hosts;
    pfw_time_span span;

    /* Of the set alone. */
    pfw_buf runs; /* of pfw_job_run */
    uint64_t monitors;
} pfw_figures;

void pfw_figures_add_file(pfw_figures *figures, const pfw_file *file, const pfw_file_end *end);
void pfw_figures_free(pfw_figures *figures);

void pfw_file_text(const pfw_figures *figures, const pfw_file *file, const pfw_file_end *end,
                   pfw_buf *out);
void pfw_file_json(const pfw_figures *figures, const pfw_file *file, const pfw_file_end *end,
                   pfw_buf *out);
void pfw_set_text(const pfw_figures *figures, const pfw_stores_result *index, int64_t elapsed_ms,
                  pfw_buf *out);

/* Leaves the object open for more members. */
void pfw_set_json(const pfw_figures *figures, const pfw_stores_result *index, pfw_buf *out);

#endif
