/* builder.h - a table that is filled in cell by cell, row after row. */
#ifndef PFW_TABLE_BUILDER_H
#define PFW_TABLE_BUILDER_H

#include "table/table.h"

/* Starts zeroed. Running out of memory shows in pfw_table_end. */
typedef struct {
    pfw_buf headings, cells; /* of pfw_heading and of pfw_value */
    pfw_arena texts;
    uint64_t most_rows; /* that anyone will look at; 0 for all */
} pfw_table_builder;

/* Each adds columns. The list ends with PFW_NO_HEADING. */
void pfw_add_column(pfw_table_builder *table, pfw_heading heading);
void pfw_add_columns(pfw_table_builder *table, const pfw_heading *headings);

/* How many of `count` rows are worth adding. */
static inline size_t pfw_rows_wanted(const pfw_table_builder *table, size_t count)
{
    return table->most_rows ? (size_t)PFW_MIN(count, table->most_rows) : count;
}

/* Each adds the next cell, and copies any text. Text with no data and a NaN are missing. */
void pfw_cell(pfw_table_builder *table, pfw_value value);
void pfw_cell_text(pfw_table_builder *table, pfw_text text);
void pfw_cell_string(pfw_table_builder *table, const char *string);
void pfw_cell_bool(pfw_table_builder *table, bool value);
void pfw_cell_real(pfw_table_builder *table, double real);
void pfw_cell_wide(pfw_table_builder *table, __int128 number,
                   unsigned scale); /* number / 10^scale */

/* For a value whose text outlasts the table. */
static inline void pfw_cell_borrowed(pfw_table_builder *table, pfw_value value)
{
    pfw_buf_add(&table->cells, &value, sizeof value);
}

static inline void pfw_cell_count(pfw_table_builder *table, __int128 count)
{
    pfw_cell_wide(table, count, 0);
}

static inline void pfw_cell_seconds(pfw_table_builder *table, __int128 ns)
{
    pfw_cell_wide(table, ns, 9);
}

/* The table lasts as long as the builder. */
pfw_status pfw_table_end(pfw_table_builder *builder, pfw_table *table, pfw_error *err);
void pfw_table_builder_free(pfw_table_builder *builder); /* leaves it zeroed */

/* One of an operation's tables. `build` must accept a state that has seen no event. */
typedef struct {
    const char *name;
    void (*build)(void *state, pfw_table_builder *table);
} pfw_table_kind;

#endif
