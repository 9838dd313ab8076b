/* row_filter.h - a query over the columns of a result. */
#ifndef PFW_TABLE_ROW_FILTER_H
#define PFW_TABLE_ROW_FILTER_H

#include "query/query.h"
#include "table/table.h"

typedef struct {
    const pfw_table *table;
    const pfw_query *query;
    size_t *columns; /* by the query's field */
    pfw_value *values;
    pfw_datum *cells;
} pfw_row_filter;

/* Also refuses a table with two columns of one name. Free the filter even after a failure. */
pfw_status pfw_row_filter_start(pfw_row_filter *filter, const pfw_table *table,
                                const pfw_query *query, pfw_error *err);
bool pfw_row_filter_keeps(pfw_row_filter *filter, size_t row);
void pfw_row_filter_free(pfw_row_filter *filter);

#endif
