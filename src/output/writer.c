#include "output/writer.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

#include "base/options.h"

enum { BUFFER_BYTES = 128 << 10 };

struct pfw_deflater {
    struct isal_zstream stream;
    uint8_t level_memory[ISAL_DEF_LVL2_DEFAULT];
    uint8_t out[BUFFER_BYTES];
};

static const char *format_name(uint32_t format)
{
    static const char *const names[] = {"default", "ndjson", "table", "csv",
                                        "chrome",  "json",   "arrow", "trace"};
    return format < PFW_COUNT(names) ? names[format] : "unknown";
}

pfw_status pfw_check_output_name(const char *path, pfw_error *err)
{
    pfw_text name = pfw_text_of(path);
    name.size -= pfw_text_ends_nocase(name, ".gz") ? strlen(".gz") : 0;
    if (pfw_text_ends_nocase(name, ".parquet") || pfw_text_ends_nocase(name, ".pq"))
        return pfw_fail(err, PFW_EINVAL,
                        "cannot write %s: Parquet is not among the formats; pandas, Polars and "
                        "pyarrow convert Arrow or CSV to it",
                        path);
    return PFW_OK;
}

pfw_status pfw_writer_init(pfw_writer *writer, const pfw_output *output, const pfw_format *formats,
                           pfw_error *err)
{
    pfw_output *own = &writer->output;
    PFW_TRY(pfw_options_read(own, sizeof *own, output, err));
    if (own->path ? !*own->path : !own->write)
        return pfw_fail(err, PFW_EINVAL, "the output needs a path or a write function");
    if (own->path)
        PFW_TRY(pfw_check_output_name(own->path, err));
    if (own->format == PFW_FORMAT_DEFAULT)
        own->format = formats[0];
    for (; *formats; formats++)
        if (*formats == own->format)
            return PFW_OK;
    return pfw_fail(err, PFW_EINVAL, "this result cannot be written in %s format",
                    format_name(own->format));
}

pfw_status pfw_writer_open(pfw_writer *writer, pfw_error *err)
{
    const char *path = writer->output.path;
    if (!path)
        return PFW_OK;
    if (pfw_text_ends_nocase(pfw_text_of(path), ".gz")) {
        if (!(writer->deflater = calloc(1, sizeof *writer->deflater)))
            return pfw_fail_memory(err);
        struct isal_zstream *stream = &writer->deflater->stream;
        isal_deflate_init(stream);
        stream->gzip_flag = IGZIP_GZIP;
        stream->level = 2;
        stream->level_buf = writer->deflater->level_memory;
        stream->level_buf_size = sizeof writer->deflater->level_memory;
    }
    PFW_TRY(pfw_outfile_open(&writer->file, path, err));
    writer->file.marked = true;
    return PFW_OK;
}

static void deflate_to_file(pfw_writer *writer, pfw_text text, bool last)
{
    struct pfw_deflater *deflater = writer->deflater;
    struct isal_zstream *stream = &deflater->stream;
    stream->next_in = (uint8_t *)text.data;
    stream->avail_in = (uint32_t)text.size;
    stream->end_of_stream = last;
    while (writer->failure.code == PFW_OK &&
           (last ? stream->internal_state.state != ZSTATE_END : stream->avail_in > 0)) {
        stream->next_out = deflater->out;
        stream->avail_out = sizeof deflater->out;
        if (isal_deflate(stream) != COMP_OK)
            (void)pfw_fail(&writer->failure, PFW_EIO, "cannot compress %s", writer->output.path);
        else
            pfw_outfile_write(&writer->file, deflater->out,
                              sizeof deflater->out - stream->avail_out, &writer->failure);
    }
}

static void pass_on(pfw_writer *writer, pfw_text text)
{
    const size_t most = 1 << 30; /* ISA-L counts in 32 bits */
    for (size_t done = 0; done < text.size && writer->failure.code == PFW_OK; done += most) {
        pfw_text piece = {text.data + done, PFW_MIN(text.size - done, most)};
        int failure = 0;
        if (writer->deflater)
            deflate_to_file(writer, piece, false);
        else if (writer->output.path)
            pfw_outfile_write(&writer->file, piece.data, piece.size, &writer->failure);
        else
            failure = writer->output.write(writer->output.user, piece.data, piece.size);
        if (failure)
            (void)pfw_fail_os(&writer->failure, failure, "cannot write the output");
    }
}

void pfw_writer_flush(pfw_writer *writer)
{
    pass_on(writer, pfw_buf_view(&writer->pending));
    writer->pending.size = 0;
}

static void take_failure(pfw_writer *writer, const pfw_buf *buf)
{
    if (buf->failed && writer->failure.code == PFW_OK)
        (void)pfw_fail_memory(&writer->failure);
}

void pfw_write(pfw_writer *writer, pfw_text text)
{
    if (writer->pending.size + text.size > BUFFER_BYTES)
        pfw_writer_flush(writer);
    if (text.size > BUFFER_BYTES / 2 && writer->pending.size == 0)
        pass_on(writer, text);
    else
        pfw_buf_text(&writer->pending, text);
    take_failure(writer, &writer->pending);
}

void pfw_write_buf(pfw_writer *writer, pfw_buf *buf)
{
    take_failure(writer, buf);
    pfw_write(writer, pfw_buf_view(buf));
    buf->size = 0;
}

pfw_status pfw_writer_commit(pfw_writer *writer, pfw_status status, pfw_error *err)
{
    pfw_writer_flush(writer);
    if (writer->deflater)
        deflate_to_file(writer, pfw_text_of(""), true);
    PFW_TRY(pfw_writer_check(writer, err));
    if (writer->output.path)
        PFW_TRY(pfw_outfile_commit(&writer->file, err));
    return status;
}

void pfw_writer_close(pfw_writer *writer)
{
    pfw_outfile_close(&writer->file);
    pfw_buf_free(&writer->pending);
    free(writer->deflater);
    writer->deflater = NULL;
}
