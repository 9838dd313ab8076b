/* table.h - the result of an analysis, as rows that are computed on demand. */
#ifndef PFW_TABLE_TABLE_H
#define PFW_TABLE_TABLE_H

#include <pfw/analysis.h>

#include "chunk/datum.h"
#include "table/arrow/piece.h"

/* A table for people shows a quantity in the unit that suits its size. */
typedef enum { PFW_NO_UNIT, PFW_IN_SECONDS, PFW_IN_MICROSECONDS, PFW_IN_BYTES } pfw_unit;

typedef struct {
    pfw_text name;
    /* An integer type gives way to a wider one, or to text, if a value does not fit. */
    pfw_arrow_type type;
    pfw_unit unit;
    bool is_time;          /* it must keep its nanoseconds */
    bool is_key;           /* it must keep all its digits, and any choice of columns has it */
    bool is_detail;        /* left out of a table for people */
    bool empty_is_missing; /* when rows are sorted */
} pfw_heading;

#define PFW_HEADING(text, kind, ...)                                                               \
    {.name = {text, sizeof(text) - 1}, .type = PFW_ARROW_##kind, __VA_ARGS__}
#define PFW_NO_HEADING {.name = {0}}
#define PFW_TEXT_KEY(text) PFW_HEADING(text, TEXT, .is_key = true)
#define PFW_ID_KEY(text) PFW_HEADING(text, INT, .is_key = true)
#define PFW_TEXTS(text) PFW_HEADING(text, TEXT, .unit = PFW_NO_UNIT)
#define PFW_COUNTS(text) PFW_HEADING(text, INT, .unit = PFW_NO_UNIT)
#define PFW_REALS(text) PFW_HEADING(text, DOUBLE, .unit = PFW_NO_UNIT)
#define PFW_FLAGS(text) PFW_HEADING(text, BOOL, .unit = PFW_NO_UNIT)
#define PFW_SIZES(text) PFW_HEADING(text, INT, .unit = PFW_IN_BYTES)
#define PFW_SECONDS(text) PFW_HEADING(text, DOUBLE, .unit = PFW_IN_SECONDS)
#define PFW_MICROSECONDS(text) PFW_HEADING(text, DOUBLE, .unit = PFW_IN_MICROSECONDS)

struct pfw_table {
    const pfw_heading *headings; /* no two with one name */
    size_t columns, rows;
    /* Sets every column of a row. */
    void (*fill)(void *state, size_t row, pfw_datum *cells);
    /* Whether a batch must begin at this row. May be NULL. */
    bool (*begins_batch)(void *state, size_t row);
    void *state;
    void (*free_owner)(void *owner); /* for pfw_table_free */
    void *owner;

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
