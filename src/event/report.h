/* report.h - what reading a file found out about it. */
#ifndef PFW_EVENT_REPORT_H
#define PFW_EVENT_REPORT_H

#include "event/context.h"
#include "input/damage.h"

typedef struct {
    pfw_position extent;
    uint64_t events, metadata;
    bool is_gzip, lines, wrapped; /* `wrapped`: its records are in traceEvents */
    bool ends_mid_line;
    bool has_halves; /* see halves.h */
    pfw_context_state context;
    pfw_damage damage;
} pfw_report;

static inline void pfw_report_free(pfw_report *report)
{
    pfw_buf_free(&report->damage.places);
}

#endif
