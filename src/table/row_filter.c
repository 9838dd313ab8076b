#include "table/row_filter.h"

#include <stdlib.h>

static pfw_status find_columns(pfw_row_filter *filter, pfw_map *names, pfw_error *err)
{
    const pfw_table *table = filter->table;
    for (size_t i = 0; i < table->columns; i++) {
        pfw_text name = table->headings[i].name;
        if (!pfw_map_put(names, name, 0))
            return pfw_fail_memory(err);
        if (names->count == i)
            return pfw_fail(err, PFW_EINVAL, "two columns would be named \"%.*s\"; leave one out",
                            (int)PFW_MIN(name.size, 100), name.data);
    }
    const pfw_map *fields = &filter->query->fields;
    for (size_t i = 0; i < fields->count; i++)
        PFW_TRY(pfw_table_find_column(table, fields->entries[i]->key, "this query selects rows of",
                                      &filter->columns[i], err));
    return PFW_OK;
}

pfw_status pfw_row_filter_start(pfw_row_filter *filter, const pfw_table *table,
                                const pfw_query *query, pfw_error *err)
{
    *filter = (pfw_row_filter){.table = table,
                               .query = query,
                               .columns = calloc(query->fields.count + 1, sizeof(size_t)),
                               .values = calloc(query->fields.count + 1, sizeof(pfw_value)),
                               .cells = calloc(table->columns, sizeof(pfw_datum))};
    if (!filter->columns || !filter->values || !filter->cells)
        return pfw_fail_memory(err);
    pfw_map names = {0};
    pfw_status st = find_columns(filter, &names, err);
    pfw_map_free(&names);
    return st;
}

bool pfw_row_filter_keeps(pfw_row_filter *filter, size_t row)
{
    if (pfw_query_is_empty(filter->query))
        return true;
    filter->table->fill(filter->table->state, row, filter->cells);
    for (size_t i = 0; i < filter->query->fields.count; i++)
        filter->values[i] = pfw_datum_value(&filter->cells[filter->columns[i]], PFW_ALL_DECIMALS);
    return pfw_query_holds(filter->query, filter->values);
}

void pfw_row_filter_free(pfw_row_filter *filter)
{
    free(filter->columns);
    free(filter->values);
    free(filter->cells);
}
