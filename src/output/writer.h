/* writer.h - buffered bytes to a pfw_output: a callback, a file or a gzip file. */
#ifndef PFW_OUTPUT_WRITER_H
#define PFW_OUTPUT_WRITER_H

#include "base/file.h"
#include "base/threads.h"
#include "scan/team.h"

/* The first failure sticks, so a run of writes needs one check. A zeroed one may be closed. */
typedef struct {
    pfw_output output;
    pfw_outfile file;
    struct pfw_deflater *deflater;
    pfw_buf pending;
    pfw_error failure;
} pfw_writer;

/* Checks the caller's output without touching any file. `formats` lists the
 * pfw_format values that the call offers, its default first, and ends with 0. */
pfw_status pfw_writer_init(pfw_writer *writer, const pfw_output *output, const pfw_format *formats,
                           pfw_error *err);
pfw_status pfw_writer_open(pfw_writer *writer, pfw_error *err);

/* Opens it if this process is the one of the trace's team that writes. */
static inline pfw_status pfw_writer_open_for(pfw_writer *writer, const pfw_trace *trace,
                                             pfw_error *err)
{
    return pfw_leads(trace) ? pfw_writer_open(writer, err) : PFW_OK;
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

/* Ends the output and gives a file its name. Returns `status` unless that fails. */
pfw_status pfw_writer_commit(pfw_writer *writer, pfw_status status, pfw_error *err);
void pfw_writer_close(pfw_writer *writer);

/* Refuses a name that promises a format which nothing here writes. */
pfw_status pfw_check_output_name(const char *path, pfw_error *err);

#endif
