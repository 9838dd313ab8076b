#include "output/writer.h"

#include <errno.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <unistd.h>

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

void pfw_writer_restrict(pfw_writer *writer, pfw_sources sources)
{
    char directory[PATH_MAX];
    if (writer->output.path)
        writer->audience = pfw_audience_of_both(
            writer->audience,
            pfw_audience_of_sources(
                &sources, pfw_real_directory_of(writer->output.path, directory) ? directory : "/"));
}

pfw_status pfw_writer_check_path(const pfw_writer *writer, pfw_error *err)
{
    const char *path = writer->output.path;
    char directory[PATH_MAX];
    if (path && !pfw_may(path, F_OK) &&
        !(pfw_directory_of(path, directory) && pfw_may(directory, W_OK | X_OK)))
        return pfw_fail_os(err, errno, "cannot write %s", path);
    return path && !writer->output.force ? pfw_check_replaceable(path, err) : PFW_OK;
}

static void begin_member(struct pfw_deflater *deflater)
{
    struct isal_zstream *stream = &deflater->stream;
    isal_deflate_init(stream);
    stream->gzip_flag = IGZIP_GZIP;
    stream->level = 2;
    stream->level_buf = deflater->level_memory;
    stream->level_buf_size = sizeof deflater->level_memory;
}

pfw_status pfw_writer_open(pfw_writer *writer, const pfw_trace *trace, pfw_error *err)
{
    const char *path = writer->output.path;
    if (!path)
        return PFW_OK;
    PFW_TRY(pfw_writer_check_path(writer, err));
    if (trace)
        pfw_writer_restrict(writer, pfw_sources_of(trace));
    if (pfw_text_ends_nocase(pfw_text_of(path), ".gz")) {
        if (!(writer->deflater = calloc(1, sizeof *writer->deflater)))
            return pfw_fail_memory(err);
        begin_member(writer->deflater);
    }
    PFW_TRY(pfw_outfile_open(&writer->file, path, writer->audience, err));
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
    writer->bytes += text.size;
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

bool pfw_writer_read_ancestry(pfw_writer *writer, pfw_sources sources, pfw_copy_kind kind)
{
    return pfw_writer_has_trace_name(writer) && writer->failure.code == PFW_OK &&
           pfw_ancestry_read(&writer->ancestry, &sources, kind, &writer->failure) == PFW_OK;
}

void pfw_begin_trace(pfw_writer *writer, pfw_sources sources, pfw_copy_kind kind, const char *after,
                     pfw_buf *out)
{
    if (!pfw_writer_read_ancestry(writer, sources, kind))
        return;
    pfw_put_copy_mark(&writer->ancestry, 1, out);
    pfw_buf_string(out, after);
}

size_t pfw_end_trace(pfw_writer *writer, const pfw_losses *losses, const char *before,
                     const char *after)
{
    pfw_writer_flush(writer);
    if (writer->failure.code != PFW_OK)
        return 0;
    if (writer->deflater && writer->ancestry.set) { /* so that a reader can start here */
        deflate_to_file(writer, pfw_text_of(""), true);
        begin_member(writer->deflater);
    }
    pfw_part part = {1, 1, writer->bytes, NULL, *losses, before, after};
    pfw_buf text = {0};
    size_t records = pfw_put_copy_end(&writer->ancestry, &part, &text);
    pfw_write_buf(writer, &text);
    pfw_buf_free(&text);
    return records;
}

pfw_status pfw_writer_commit(pfw_writer *writer, pfw_status status, pfw_error *err)
{
    PFW_TRY(pfw_writer_check(writer, err));
    if (status == PFW_EPARTIAL && writer->file.replaces && !writer->output.force)
        return pfw_fail(err, PFW_EPARTIAL,
                        "not every file could be read soundly, so %s stays as it is; --force "
                        "replaces it",
                        writer->output.path);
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
    pfw_ancestry_free(&writer->ancestry);
    pfw_buf_free(&writer->pending);
    free(writer->deflater);
    writer->deflater = NULL;
}

pfw_status pfw_write_partial(pfw_buf *bytes, const pfw_output *output, pfw_status st,
                             pfw_error *err)
{
    pfw_writer writer = {0};
    if (st == PFW_OK)
        st = pfw_writer_init(&writer, output, (pfw_format[]){PFW_FORMAT_TRACE, 0}, err);
    if (st == PFW_OK)
        st = pfw_writer_open(&writer, NULL, err);
    if (st == PFW_OK) {
        pfw_write_buf(&writer, bytes);
        st = pfw_writer_commit(&writer, st, err);
    }
    pfw_writer_close(&writer);
    pfw_buf_free(bytes);
    return st;
}
