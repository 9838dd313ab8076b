/* table.h - the result of an analysis, as rows that are computed on demand. */
#ifndef PFW_TABLE_TABLE_H
#define PFW_TABLE_TABLE_H

#include <pfw/analysis.h>

#include "chunk/datum.h"
#include "table/arrow/piece.h"

typedef struct {
    pfw_text name;
    /* An integer type gives way to a wider one, or to text, if a value does not fit. */
    pfw_arrow_type type;
    bool is_time;   /* it must keep its nanoseconds */
    bool is_key;    /* it must keep all its digits */
    bool is_detail; /* left out of a table for people */
} pfw_heading;

struct pfw_table {
    const pfw_heading *headings; /* no two with one name */
    size_t columns, rows;
    /* Sets every column of a row. */
    void (*fill)(void *state, size_t row, pfw_datum *cells);
    /* Whether a batch must begin at this row. May be NULL. */
    bool (*begins_batch)(void *state, size_t row);
    void (*free_state)(void *state); /* for pfw_table_free */
    void *state;

    /* The progress of pfw_table_next. Starts zeroed. */
    pfw_schema *schema;
    pfw_datum *cells;
    size_t next_row;
    bool any_batch;
};

/* Fails with a list of the columns if there is no such one. `use` begins that message. */
pfw_status pfw_table_find_column(const pfw_table *table, pfw_text name, const char *use,
                                 size_t *column, pfw_error *err);

/* Frees that progress. */
void pfw_table_clear(pfw_table *table);

#endif
