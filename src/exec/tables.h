/* tables.h - decides between an operation's report and one of its tables, and writes the table. */
#ifndef PFW_EXEC_TABLES_H
#define PFW_EXEC_TABLES_H

#include "output/table_file.h"
#include "table/select.h"

/* A report as text or JSON, or a table in any format. For pfw_writer_init. */
extern const pfw_format pfw_table_formats[];

/* Whether the caller asks for a table. */
bool pfw_wants_table(const pfw_table_options *options, const pfw_writer *writer);

/* For an option `sort` that is one of an operation's own orders, which spaces separate, or in a
 * table a column. Moves a column to the table's options. */
void pfw_take_sort(const char **sort, const char *orders, pfw_table_options *options,
                   const pfw_writer *writer);

/* Starts zeroed, and is freed in any case. */
typedef struct {
    const pfw_table_kind *kind; /* NULL for the report */
    pfw_table_builder builder;
    pfw_table_select select;
} pfw_table_choice;

/* Finds the table among kinds, which end at one with no name, and checks the options against its
 * columns. `fallback` names the table for options that name none. */
pfw_status pfw_choose_table(pfw_table_choice *choice, const pfw_table_kind *kinds,
                            const char *fallback, const pfw_table_options *options, void *state,
                            pfw_error *err);

/* Builds choice->select.table. */
pfw_status pfw_build_chosen(pfw_table_choice *choice, void *state, pfw_error *err);

/* The same, and writes it. Failures go to the writer. */
void pfw_write_chosen(pfw_table_choice *choice, void *state, pfw_writer *writer,
                      const pfw_stop *stop);
void pfw_table_choice_free(pfw_table_choice *choice);

#endif
