/* columns.h - which columns a shape's records fill, and from where. */
#ifndef PFW_TABLE_ARROW_COLUMNS_H
#define PFW_TABLE_ARROW_COLUMNS_H

#include "base/map.h"
#include "event/events.h"
#include "query/query.h"

typedef struct {
    bool flatten, normalize;
    const pfw_field_list *fields; /* instead of all keys, unless NULL */
    bool is_compact;              /* with dictionaries and 32-bit integers */
    /* As in the table of events: no metadata records, only args is flattened, the fields come on
     * top of the keys, and t and t_end are in seconds. */
    bool only_events;
} pfw_column_choice;

typedef struct {
    pfw_text name;
    pfw_binding value;
    bool numeric; /* a string that is a number counts as that number */
    bool is_time;
    bool only_whole; /* only a string that is an integer does, since "1.10" may be a version */
} pfw_column_source;

/* Lists one chunk's sources, shape by shape. Starts zeroed, with choice and events set. */
typedef struct {
    const pfw_column_choice *choice;
    pfw_events *events;
    const pfw_map *only; /* if not NULL, columns that it lacks need not be listed */
    const pfw_field **fields;
    pfw_buf sources; /* of pfw_column_source, for the last shape asked; the user frees it */
} pfw_column_resolver;

/* Fills resolver->sources, in the order of the record. A name may come twice; the
 * last counts. False after a failure, which is recorded in the chunk. */
bool pfw_list_columns(pfw_column_resolver *resolver, uint32_t shape);

/* normalize.c */

/* The columns that a normalized table always has. */
typedef struct {
    const char *name;
    bool is_text;
} pfw_fixed_column;

extern const pfw_fixed_column pfw_normalized_columns[]; /* ends with a NULL name */

void pfw_list_normalized(pfw_events *events, uint32_t shape, pfw_buf *sources);

#endif
