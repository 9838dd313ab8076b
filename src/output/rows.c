#include "output/rows.h"

#include <stdlib.h>

#include "output/chrome.h"
#include "json/writer.h"

enum { SIZING_LINES = 1000, WIDEST_PADDED = 100 };

struct pfw_table_column {
    size_t width;
    bool has_text; /* else it is aligned on the right */
};

static pfw_format format_of(const pfw_rows *rows)
{
    return (pfw_format)rows->writer->output.format;
}

static void add_csv_cell(pfw_value value, pfw_buf *out)
{
    char room[PFW_NUMBER_TEXT];
    pfw_text text = pfw_value_text(pfw_value_exists(value) ? value : PFW_NO_VALUE, room);
    if (value.kind < PFW_NUMBER) {
        pfw_buf_text(out, text);
        return;
    }
    const char *end = text.data + text.size;
    /* Spreadsheets run a cell that starts so, even after blanks, unless it is a number. */
    const char *first = pfw_skip_space(text.data, end);
    bool is_formula = text.size && !pfw_is_number(text) &&
                      (*text.data == '\t' || *text.data == '\r' ||
                       (first < end && *first && strchr("=+-@", *first)));
    bool needs_quotes = false;
    for (const char *p = text.data; p < end; p++)
        needs_quotes |= *p == '"' || *p == ',' || *p == ';' || (unsigned char)*p < ' ';

    pfw_buf_add(out, "\"", needs_quotes);
    pfw_buf_add(out, "'", is_formula);
    const char *p = text.data;
    for (const char *quote; needs_quotes && (quote = memchr(p, '"', (size_t)(end - p)));
         p = quote + 1) {
        pfw_buf_text(out, pfw_text_between(p, quote + 1));
        pfw_buf_char(out, '"');
    }
    pfw_buf_text(out, pfw_text_between(p, end));
    pfw_buf_add(out, "\"", needs_quotes);
}

/* Until it is padded, a table's line has a tab between its cells. */
static void add_table_cell(pfw_value value, pfw_buf *out)
{
    char room[PFW_NUMBER_TEXT];
    pfw_buf_printable(out,
                      pfw_value_exists(value) ? pfw_value_text(value, room) : pfw_text_of("-"));
}

void pfw_write_object(const pfw_text *names, const pfw_value *values, size_t count, pfw_buf *out)
{
    pfw_buf_char(out, '{');
    for (size_t i = 0; i < count; i++) {
        pfw_buf_add(out, ",", i > 0);
        pfw_json_string(out, names[i]);
        pfw_buf_char(out, ':');
        pfw_value_write_json(values[i], out);
    }
    pfw_buf_char(out, '}');
}

static void add_cell(const pfw_rows *rows, size_t column, pfw_value value, pfw_buf *out)
{
    bool is_csv = format_of(rows) == PFW_FORMAT_CSV;
    pfw_buf_add(out, is_csv ? "," : "\t", column > 0);
    size_t before = out->size;
    if (is_csv)
        add_csv_cell(value, out);
    else
        add_table_cell(value, out);
    if (is_csv && rows->count == 1 && out->size == before) /* readers skip a blank line */
        pfw_buf_string(out, "\"\"");
}

static bool has_header(const pfw_rows *rows)
{
    return format_of(rows) == PFW_FORMAT_CSV || format_of(rows) == PFW_FORMAT_TABLE;
}

void pfw_rows_format(const pfw_rows *rows, const pfw_value *values, pfw_buf *out)
{
    if (!has_header(rows))
        pfw_write_object(rows->names, values, rows->count, out);
    for (size_t i = 0; has_header(rows) && i < rows->count; i++)
        add_cell(rows, i, values[i], out);
    pfw_buf_char(out, '\n');
}

static void format_header(const pfw_rows *rows, pfw_buf *out)
{
    for (size_t i = 0; i < rows->count; i++)
        add_cell(rows, i, pfw_text_value(PFW_STRING, rows->names[i]), out);
    pfw_buf_char(out, '\n');
}

/* Takes the text up to the next tab or newline. */
static pfw_text next_cell(const char **p)
{
    const char *start = *p;
    while (**p != '\t' && **p != '\n')
        ++*p;
    return pfw_text_between(start, (*p)++);
}

static void write_padded(pfw_rows *rows, pfw_text lines)
{
    for (const char *p = lines.data; p < lines.data + lines.size;) {
        for (size_t i = 0; i < rows->count; i++) {
            const struct pfw_table_column *column = &rows->columns[i];
            pfw_text cell = next_cell(&p);
            size_t width = pfw_text_width(cell);
            size_t padding = width < column->width ? column->width - width : 0;
            bool is_last = i + 1 == rows->count;
            pfw_buf_repeat(&rows->line, ' ', column->has_text ? 0 : padding);
            pfw_buf_text(&rows->line, cell);
            pfw_buf_repeat(&rows->line, ' ', is_last ? 0 : 2 + (column->has_text ? padding : 0));
        }
        pfw_buf_char(&rows->line, '\n');
        pfw_write_buf(rows->writer, &rows->line);
    }
}

static void begin_table(pfw_rows *rows)
{
    rows->columns = rows->held.failed ? NULL : calloc(rows->count, sizeof *rows->columns);
    if (!rows->columns) {
        pfw_write_buf(rows->writer, &(pfw_buf){.failed = true});
        return;
    }
    const char *p = rows->held.data, *end = p + rows->held.size;
    for (bool is_header = true; p < end; is_header = false) {
        for (size_t i = 0; i < rows->count; i++) {
            struct pfw_table_column *column = &rows->columns[i];
            pfw_text cell = next_cell(&p);
            size_t width = PFW_MIN(pfw_text_width(cell), WIDEST_PADDED);
            column->width = PFW_MAX(column->width, width);
            bool is_quantity = rows->is_quantity && rows->is_quantity[i];
            column->has_text |=
                !is_header && !is_quantity && !pfw_is_number(cell) && !pfw_text_is(cell, "-");
        }
    }
    write_padded(rows, pfw_buf_view(&rows->held));
}

static void write_table(pfw_rows *rows, pfw_text lines)
{
    const char *p = lines.data, *end = p + lines.size;
    for (; !rows->columns && p < end && rows->held_lines < SIZING_LINES; rows->held_lines++) {
        const char *line = p;
        p = (const char *)memchr(p, '\n', (size_t)(end - p)) + 1;
        pfw_buf_text(&rows->held, pfw_text_between(line, p));
    }
    if (!rows->columns && p < end)
        begin_table(rows);
    if (rows->columns)
        write_padded(rows, pfw_text_between(p, end));
}

static void write_element(void *state, pfw_text element)
{
    pfw_rows *rows = state;
    pfw_write(rows->writer, pfw_text_of(rows->held_lines++ ? ",\n" : "\n"));
    pfw_write(rows->writer, element);
}

static void check_processes(pfw_rows *rows)
{
    if (rows->processes.failed && rows->writer->failure.code == PFW_OK)
        (void)pfw_fail_memory(&rows->writer->failure);
}

static void write_elements(pfw_rows *rows, pfw_text lines)
{
    for (const char *p = lines.data, *end = p + lines.size; p < end;) {
        const char *stop = memchr(p, '\n', (size_t)(end - p));
        pfw_chrome_write(&rows->processes, pfw_text_between(p, stop));
        p = stop + 1;
    }
    check_processes(rows);
}

static void begin(pfw_rows *rows)
{
    rows->begun = true;
    rows->processes.write = write_element;
    rows->processes.state = rows;
    if (has_header(rows))
        format_header(rows, &rows->held);
    if (format_of(rows) == PFW_FORMAT_CSV)
        pfw_write_buf(rows->writer, &rows->held);
    else if (format_of(rows) == PFW_FORMAT_JSON)
        pfw_write(rows->writer, pfw_text_of("["));
    if (format_of(rows) == PFW_FORMAT_CHROME) {
        pfw_begin_chrome(rows->base_ns, &rows->held);
        pfw_write_buf(rows->writer, &rows->held);
    }
}

static bool is_array(const pfw_rows *rows)
{
    return format_of(rows) == PFW_FORMAT_JSON || format_of(rows) == PFW_FORMAT_CHROME;
}

void pfw_rows_write(pfw_rows *rows, pfw_text lines)
{
    if (lines.size == 0)
        return;
    if (!rows->begun)
        begin(rows);
    if (format_of(rows) == PFW_FORMAT_TABLE)
        write_table(rows, lines);
    else if (is_array(rows))
        write_elements(rows, lines);
    else
        pfw_write(rows->writer, lines);
}

void pfw_rows_flush(pfw_rows *rows)
{
    if (format_of(rows) == PFW_FORMAT_TABLE && rows->begun && !rows->columns)
        begin_table(rows);
    pfw_writer_flush(rows->writer);
}

static void end_records(pfw_rows *rows)
{
    if (!rows->begun)
        begin(rows);
    pfw_chrome_write_names(&rows->processes);
    check_processes(rows);
}

void pfw_rows_end_trace(pfw_rows *rows, const pfw_losses *losses)
{
    end_records(rows);
    /* Without the first record of pfw_begin_trace, there is at most one. */
    rows->held_lines +=
        is_array(rows) ? pfw_end_trace(rows->writer, losses, rows->held_lines ? ",\n" : "\n", "")
                       : pfw_end_trace(rows->writer, losses, "", "\n");
}

void pfw_rows_end(pfw_rows *rows)
{
    end_records(rows);
    if (is_array(rows)) {
        pfw_write(rows->writer, pfw_text_of(rows->held_lines ? "\n]" : "]"));
        pfw_write(rows->writer, pfw_text_of(format_of(rows) == PFW_FORMAT_CHROME ? "}\n" : "\n"));
    }
    pfw_rows_flush(rows);
}

void pfw_rows_free(pfw_rows *rows)
{
    pfw_buf_free(&rows->held);
    pfw_buf_free(&rows->line);
    pfw_chrome_processes_free(&rows->processes);
    free(rows->columns);
    rows->columns = NULL;
}
