/* writer.h - buffered bytes to a pfw_output: a callback, a file or a gzip file. */
#ifndef PFW_OUTPUT_WRITER_H
#define PFW_OUTPUT_WRITER_H

#include "base/file.h"
#include "base/threads.h"
#include "output/ancestry.h"
#include "scan/team.h"

/* The first failure sticks, so a run of writes needs one check. A zeroed one may be closed. */
typedef struct {
    pfw_output output;
    pfw_outfile file;
    struct pfw_deflater *deflater;
    pfw_buf pending;
    uint64_t bytes; /* of text, without what is pending */
    bool is_chrome; /* whatever the output's format says */
    pfw_audience audience;
    pfw_ancestry ancestry; /* zeroed, unless the file is marked as a copy */
    pfw_error failure;
} pfw_writer;

/* Checks the caller's output without touching any file. `formats` lists the
 * pfw_format values that the call offers, its default first, and ends with 0. */
pfw_status pfw_writer_init(pfw_writer *writer, const pfw_output *output, const pfw_format *formats,
                           pfw_error *err);

static inline pfw_sources pfw_sources_of(const pfw_trace *trace)
{
    return (pfw_sources){trace->inputs, trace->input_count, trace->options.threads, &trace->stop};
}

/* Before it is opened: keeps the file from those who cannot read these sources. */
void pfw_writer_restrict(pfw_writer *writer, pfw_sources sources);

/* Fails if a file at the path may not be replaced, or none can be made there. */
pfw_status pfw_writer_check_path(const pfw_writer *writer, pfw_error *err);

/* Restricts it to the inputs of the trace's current call too, unless trace is NULL. */
pfw_status pfw_writer_open(pfw_writer *writer, const pfw_trace *trace, pfw_error *err);

/* Opens it if this process is the one of the trace's team that writes. */
static inline pfw_status pfw_writer_open_for(pfw_writer *writer, const pfw_trace *trace,
                                             pfw_error *err)
{
    return pfw_leads(trace) ? pfw_writer_open(writer, trace, err) : PFW_OK;
}

void pfw_write(pfw_writer *writer, pfw_text text);

/* Writes and empties a buffer, and takes over its failure. */
void pfw_write_buf(pfw_writer *writer, pfw_buf *buf);

/* Passes on what is buffered. */
void pfw_writer_flush(pfw_writer *writer);

static inline pfw_status pfw_writer_check(const pfw_writer *writer, pfw_error *err)
{
    return writer->failure.code == PFW_OK ? PFW_OK : pfw_fail_as(err, &writer->failure);
}

/* Whether more should be written. A request to stop becomes the writer's failure. */
static inline bool pfw_writer_goes_on(pfw_writer *writer, const pfw_stop *stop)
{
    if (writer->failure.code == PFW_OK && pfw_stopped(stop))
        (void)pfw_fail_canceled(&writer->failure);
    return writer->failure.code == PFW_OK;
}

/* Whether a search of its directory would find the file. */
static inline bool pfw_writer_has_trace_name(const pfw_writer *writer)
{
    pfw_text path = pfw_text_of(writer->output.path ? writer->output.path : "");
    bool is_chrome = writer->is_chrome || writer->output.format == PFW_FORMAT_CHROME;
    return pfw_has_trace_name(path) || (is_chrome && pfw_has_json_name(path));
}

/* For an output of trace records. If a search would find it, this reads what pfw_end_trace will say
 * of its sources, and returns true. */
bool pfw_writer_read_ancestry(pfw_writer *writer, pfw_sources sources, pfw_copy_kind kind);

/* The same, and if so appends the record that must
 * come first, and then `after`. The sources must outlast the writer. */
void pfw_begin_trace(pfw_writer *writer, pfw_sources sources, pfw_copy_kind kind, const char *after,
                     pfw_buf *out);

/* Writes the records that come last, each between `before` and `after`: the sources' losses, and
 * their names if a search would find the file. Returns their number. */
size_t pfw_end_trace(pfw_writer *writer, const pfw_losses *losses, const char *before,
                     const char *after);

/* Ends the output and gives a file its name. Returns `status` unless that fails. A partial result
 * does not replace an earlier one, unless the output is forced. */
pfw_status pfw_writer_commit(pfw_writer *writer, pfw_status status, pfw_error *err);
void pfw_writer_close(pfw_writer *writer);

/* Writes the bytes of a partial result if the status is PFW_OK, and frees them in any case. */
pfw_status pfw_write_partial(pfw_buf *bytes, const pfw_output *output, pfw_status st,
                             pfw_error *err);

/* Refuses a name that promises a format which nothing here writes. */
pfw_status pfw_check_output_name(const char *path, pfw_error *err);

#endif
