/*
 * rows.h - rows of named values as a table, CSV, NDJSON or a JSON array.
 *
 * Any thread may turn a row into a line; one thread then writes the lines.
 */
#ifndef PFW_OUTPUT_ROWS_H
#define PFW_OUTPUT_ROWS_H

#include "chunk/value.h"
#include "output/chrome_processes.h"
#include "output/writer.h"

typedef struct {
    pfw_writer *writer; /* its format decides */
    const pfw_text *names;
    size_t count;
    const bool *is_quantity; /* by column: text that a table aligns like numbers; may be NULL */

    pfw_chrome_processes processes; /* of Chrome JSON; the caller may set its additions */
    int64_t base_ns;                /* and the time from which its ts counts */

    bool begun;
    /* A table sizes its columns by its first lines, and holds those until then. */
    pfw_buf held, line;
    size_t held_lines;
    struct pfw_table_column *columns;
} pfw_rows;

/* Appends one row, of rows->count values, as one line. */
void pfw_rows_format(const pfw_rows *rows, const pfw_value *values, pfw_buf *out);

/* Appends named values as a JSON object. */
void pfw_write_object(const pfw_text *names, const pfw_value *values, size_t count, pfw_buf *out);

/* Writes whole lines from pfw_rows_format. Failures go to the writer. */
void pfw_rows_write(pfw_rows *rows, pfw_text lines);

/* Writes what is held, though a table's later lines may then not align. */
void pfw_rows_flush(pfw_rows *rows);

/* Adds the records of pfw_end_trace, after rows that are trace records. */
void pfw_rows_end_trace(pfw_rows *rows, const pfw_losses *losses);
void pfw_rows_end(pfw_rows *rows);
void pfw_rows_free(pfw_rows *rows);

#endif
