/* table_file.h - a result as a table for people, CSV, NDJSON, JSON or an Arrow file. */
#ifndef PFW_OUTPUT_TABLE_FILE_H
#define PFW_OUTPUT_TABLE_FILE_H

#include "output/writer.h"
#include "table/table.h"

/* Writes to an open writer, in its format. Failures go to the writer. */
void pfw_write_table(pfw_writer *writer, pfw_table *table, const pfw_stop *stop);

#endif
