/*
 * chrome.h - records as Perfetto and chrome://tracing expect them.
 *
 * Phases become letters, times become microseconds, and quoted ids and times
 * become numbers. All else stays as it was written.
 */
#ifndef PFW_OUTPUT_CHROME_H
#define PFW_OUTPUT_CHROME_H

#include "event/events.h"

/* The changes that each shape of a chunk needs; NULL after a failure. */
typedef struct pfw_chrome_edits pfw_chrome_edits;
pfw_chrome_edits *pfw_chrome_plan(pfw_events *events);

/* Appends a record. If args is not NULL, that JSON replaces its args. */
void pfw_chrome_record(pfw_chrome_edits *edits, uint32_t row, const pfw_text *args, pfw_buf *out);

/* Appends a metadata record that was rendered earlier, with its phase as "M". members is working
 * memory. */
void pfw_chrome_metadata(pfw_text record, bool unquotes_ids, pfw_buf *members, pfw_buf *out);

#endif
