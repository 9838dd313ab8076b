/* files_api.c - files that a front makes from traces. */
#include <pfw/internal/outputs.h>

#include "output/arrow_file.h"

static pfw_audience audience_of(pfw_readership readership)
{
    return (pfw_audience){(pfw_readers)PFW_MIN(readership.readers, PFW_OWNER_ONLY),
                          readership.group, readership.owner};
}

pfw_status pfw_trace_readership(pfw_trace *trace, const char *path, pfw_readership *out,
                                pfw_error *err)
{
    if (!trace || !path || !out)
        return pfw_fail(err, PFW_EINVAL, "a readership needs a trace, a path and a place");
    trace->copies_noted = true; /* the call that reads them tells of them */
    PFW_TRY(pfw_trace_begin(trace, NULL, err));
    pfw_writer writer = {.output.path = path};
    pfw_writer_restrict(&writer, pfw_sources_of(trace));
    *out = (pfw_readership){writer.audience.readers, writer.audience.group, writer.audience.owner};
    return PFW_OK;
}

pfw_status pfw_write_file(const char *path, const char *data, size_t size,
                          pfw_readership readership, pfw_error *err)
{
    if (!path || !data)
        return pfw_fail(err, PFW_EINVAL, "a file needs a path and its bytes");
    PFW_TRY(pfw_check_replaceable(path, err));
    pfw_outfile file = {0};
    PFW_TRY(pfw_outfile_open(&file, path, audience_of(readership), err));
    file.marked = true;
    pfw_status st = pfw_outfile_write(&file, data, size, err);
    if (st == PFW_OK)
        st = pfw_outfile_commit(&file, err);
    pfw_outfile_close(&file);
    return st;
}

pfw_status pfw_write_result(pfw_trace *trace, const pfw_output *output, const char *lines,
                            size_t size, pfw_status status, pfw_error *err)
{
    pfw_writer writer = {0};
    trace->copies_noted = true;
    pfw_status st = pfw_writer_init(&writer, output, (pfw_format[]){PFW_FORMAT_NDJSON, 0}, err);
    if (st == PFW_OK && writer.output.path) /* refuses an input as the output */
        st = pfw_trace_begin(trace, writer.output.path, err);
    if (st == PFW_OK)
        st = pfw_writer_open(&writer, trace, err);
    if (st == PFW_OK) {
        pfw_write(&writer, (pfw_text){lines, size});
        st = pfw_writer_commit(&writer, status, err);
    }
    pfw_writer_close(&writer);
    return st;
}

int pfw_wrote_file(const char *path)
{
    return path && pfw_maker_of(path) != PFW_NOT_OURS;
}

pfw_status pfw_ipc_create_for(pfw_readership readership, const char *path,
                              pfw_ipc_compression compression, pfw_ipc_file **out, pfw_error *err)
{
    return pfw_ipc_open_file(audience_of(readership), path, compression, out, err);
}
