/*
 * chrome_counters.h - counters as viewers expect them.
 *
 * A viewer draws each of a counter's args as a series of numbers, and tells a process's counters
 * apart by name and id alone. So any other arg moves out to the record itself, and whatever else
 * tells the counter from others (its category, thread, file or keys) becomes its id.
 */
#ifndef PFW_OUTPUT_CHROME_COUNTERS_H
#define PFW_OUTPUT_CHROME_COUNTERS_H

#include "chunk/value.h"

/* Rewrites the counter that `out` has from `start` on. file_name is the name behind its fhash, or
 * missing. False if out of memory. */
bool pfw_rewrite_counter(pfw_buf *out, size_t start, pfw_value file_name);

#endif
