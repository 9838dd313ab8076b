/*
 * chrome.h - records as Perfetto and chrome://tracing expect them.
 *
 * Phases become letters, times become microseconds, and quoted ids and times
 * become numbers. chrome_counters.h and chrome_processes.h tell the other changes.
 */
#ifndef PFW_OUTPUT_CHROME_H
#define PFW_OUTPUT_CHROME_H

#include "scan/scan.h"

/* Viewers read a ts as a double, which holds a date only to a quarter of a microsecond, and then
 * drop the spans that seem to overlap. So if all inputs have a base time, the output counts from
 * the earliest; else *base_ns is 0. This takes a pass, unless one is named like a DFTracer file. */
pfw_status pfw_choose_chrome_base(pfw_trace *trace, int64_t *base_ns, pfw_error *err);

/* Appends all that comes before the first record. */
void pfw_begin_chrome(int64_t base_ns, pfw_buf *out);

/* The changes that each shape of a chunk needs; NULL after a failure. A copy also gets the ranks
 * that only other files give. */
typedef struct pfw_chrome_edits pfw_chrome_edits;
pfw_chrome_edits *pfw_chrome_plan(pfw_events *events, bool is_copy, int64_t base_ns);

enum { PFW_CHROME_NEEDS = PFW_NEED_FACTS | PFW_NEED_TIMES };

/* Whether a metadata record would be wrong under new pids and times, and so is left out. */
bool pfw_chrome_omits(pfw_events *events, uint32_t row);

/* Appends a record, after its tag. If args is not NULL, that JSON replaces its args. */
void pfw_chrome_record(pfw_chrome_edits *edits, uint32_t row, const pfw_text *args, pfw_buf *out);

/* Appends a metadata record that was rendered earlier, with its phase as "M". members is working
 * memory. */
void pfw_chrome_metadata(pfw_text record, bool unquotes_ids, pfw_buf *members, pfw_buf *out);

#endif
