/* select.h - a query over a chunk's columns. */
#ifndef PFW_QUERY_SELECT_H
#define PFW_QUERY_SELECT_H

#include "event/events.h"
#include "query/query.h"

/* Narrows a selection, in place, to the rows that match. Each condition reads
 * only the rows that are still in question. Failures are recorded in the chunk.
 * Returns how many aggregates it left out that may match in part; see durations.h. */
uint32_t pfw_query_select(const pfw_query *query, pfw_events *events, pfw_selection *selection);

#endif
