/* table_file.h - a result as a table for people, CSV, NDJSON, JSON or an Arrow file. */
#ifndef PFW_OUTPUT_TABLE_FILE_H
#define PFW_OUTPUT_TABLE_FILE_H

#include "output/writer.h"
#include "table/builder.h"

/* Writes to an open writer, in its format. Failures go to the writer. */
void pfw_write_table(pfw_writer *writer, pfw_table *table, const pfw_stop *stop);

/* Each builds a table with at most most_rows rows (0 for all), and appends it to JSON: as an array
 * under the table's name, or as objects with `separator` between them. A column "a.b" is the member
 * b of an object a. */
void pfw_json_put_table(pfw_buf *out, const pfw_table_kind *kind, void *state, uint64_t most_rows);
void pfw_json_put_rows(pfw_buf *out, const pfw_table_kind *kind, void *state, uint64_t most_rows,
                       const char *separator);

#endif
