/* select.h - the one filter, sort, limit and choice of columns, for any table. */
#ifndef PFW_TABLE_SELECT_H
#define PFW_TABLE_SELECT_H

#include "query/query.h"
#include "table/table.h"

/* Starts zeroed, and is freed in any case. */
typedef struct {
    pfw_query having;
    pfw_field_list columns, sort; /* each is empty if not given */
    bool descending;
    uint64_t limit;

    pfw_table table; /* the result; its owner is the caller's to set */
    pfw_table source;
    size_t *rows;             /* of the source, for each of the result; NULL for the same */
    pfw_buf places, headings; /* of size_t, among the source's columns, and of pfw_heading */
    pfw_datum *cells;         /* for a row of the source */
} pfw_table_select;

pfw_status pfw_select_read(pfw_table_select *select, const pfw_table_options *options,
                           pfw_error *err);

/* Makes select->table, in place of any earlier one. Ties keep the source's order. It refuses
 * unknown columns even for a source with no rows, so it can check the options before a scan. */
pfw_status pfw_select_apply(pfw_table_select *select, const pfw_table *source, pfw_error *err);
void pfw_select_free(pfw_table_select *select);

#endif
