/* hints.h - finding out why a query matched nothing, or names a field that exists nowhere. */
#ifndef PFW_QUERY_HINTS_H
#define PFW_QUERY_HINTS_H

#include "base/bytes.h"
#include "event/events.h"
#include "query/query.h"

/* What has been seen of each condition's field. Threads may share it. */
typedef struct pfw_hints pfw_hints;

/* NULL if out of memory. with_metadata: the query selects such records too. */
pfw_hints *pfw_hints_new(const pfw_query *query, bool with_metadata);
void pfw_hints_free(pfw_hints *hints);

/* Looks at a chunk's events. It costs little once nothing more is to be learned. */
void pfw_hints_add(pfw_hints *hints, pfw_events *events);

/* Something matched, so only missing fields are still of interest. */
void pfw_hints_matched(pfw_hints *hints);

/* Whether more chunks could change the hints. */
bool pfw_hints_open(pfw_hints *hints);

/* Writes what was seen, and adds what other hints for the same query have seen. */
void pfw_hints_put(const pfw_hints *hints, pfw_buf *out);
void pfw_hints_take(pfw_hints *hints, pfw_cursor *in);

/* Appends the reason that a condition gives, if any, once all chunks were added. */
void pfw_hints_describe(pfw_hints *hints, size_t condition, pfw_buf *out);

#endif
