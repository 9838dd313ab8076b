/* split.c - pfw_split. */
#include <stdio.h>
#include <stdlib.h>

#include "base/options.h"
#include "input/source.h"
#include "reshape/copy.h"

enum { WHOLE_SHARE = 1 << 16 };

typedef struct {
    pfw_trace *trace;
    pfw_output_set outputs;
    pfw_writer_set set;
    pfw_trace_writer writer;
    char prefix[NAME_MAX - 32];
    uint64_t limit, weight; /* in bytes on disk, times WHOLE_SHARE */
    uint64_t disk_share;
    pfw_path_list earlier;
} splitter;

/* From a sample, since the text's size is known beforehand only with an index, and that must
 * not change the chunks. A failure is the scan's to report. */
static uint64_t disk_share_of(const pfw_input *input, const pfw_stop *stop)
{
    enum { STEP = 1 << 18, SAMPLE_BYTES = 2 << 20, MOST_TEXT = 256 << 20 };
    pfw_source *source = NULL;
    pfw_buf damage = {0};
    char *text = input->pipe ? NULL : malloc(STEP);
    uint64_t text_bytes = 0, disk_bytes = 0;
    if (text)
        pfw_source_open(&(pfw_source_options){.file = input->file, .stop = stop}, &source, NULL);
    for (size_t size = STEP;
         source && size && disk_bytes < SAMPLE_BYTES && text_bytes < MOST_TEXT;) {
        size = STEP;
        if (pfw_source_read(source, text, &size, &damage, NULL) != PFW_OK ||
            !pfw_source_is_gzip(source))
            break;
        text_bytes += size;
        disk_bytes = pfw_source_consumed(source);
    }
    pfw_source_close(source);
    pfw_buf_free(&damage);
    free(text);
    return text_bytes ? PFW_MAX(disk_bytes * WHOLE_SHARE / text_bytes, 1) : WHOLE_SHARE;
}

static pfw_status weigh_file(void *state, const pfw_selected_chunk *selected,
                             pfw_line_batch *line_batch, size_t first_line, pfw_error *err)
{
    (void)first_line;
    (void)err;
    const pfw_trace *trace = ((splitter *)state)->trace;
    if (selected->start.rows == 0)
        line_batch->disk_share = disk_share_of(&trace->inputs[selected->input], &trace->stop);
    return PFW_OK;
}

static pfw_status next_chunk(splitter *s, pfw_error *err)
{
    char name[2 * NAME_MAX];
    snprintf(name, sizeof name, "%s%zu" PFW_CHUNK_SUFFIX ".pfw%s", s->prefix,
             s->outputs.files.count + 1, s->writer.gzip ? ".gz" : "");
    s->weight = 0;
    PFW_TRY(pfw_trace_writer_close(&s->writer, false, err));
    return pfw_trace_writer_open(&s->writer, name, err);
}

static pfw_status write_lines(void *state, pfw_line_batch *line_batch, const char *text,
                              pfw_error *err)
{
    splitter *s = state;
    s->disk_share = line_batch->disk_share ? line_batch->disk_share : s->disk_share;
    for (size_t i = 0; i < PFW_LENGTH(&line_batch->lines, pfw_line); i++) {
        const pfw_line *line = &PFW_ITEMS(&line_batch->lines, pfw_line)[i];
        uint64_t weight = (line->size + (uint64_t)1) * s->disk_share;
        if (!s->writer.file ||
            (line->is_event && s->writer.events && s->weight + weight > s->limit))
            PFW_TRY(next_chunk(s, err));
        s->weight += weight;
        PFW_TRY(pfw_trace_writer_write(&s->writer, line, text, err));
        text += line->size;
    }
    return PFW_OK;
}

static pfw_status read_options(splitter *s, const pfw_split_options *given, pfw_error *err)
{
    pfw_split_options options;
    PFW_TRY(pfw_options_read(&options, sizeof options, given, err));
    const char *app = options.app_name ? options.app_name : "app";
    if (!*app || strchr(app, '/') || strlen(app) + 2 > sizeof s->prefix)
        return pfw_fail(err, PFW_EINVAL,
                        "bad app name '%.100s': it begins a file's name, so it must be short and "
                        "have no '/'",
                        app);
    stpcpy(stpcpy(s->prefix, app), "-");
    uint64_t bytes = options.chunk_bytes ? options.chunk_bytes : 4 << 20;
    s->limit = PFW_MIN(bytes, INT64_MAX / WHOLE_SHARE) * WHOLE_SHARE;
    return PFW_OK;
}

static pfw_status split(splitter *s, const char *directory, pfw_error *err)
{
    pfw_series series = {directory, s->prefix, PFW_CHUNK_SUFFIX, false};
    pfw_copy copy = {.set = &s->set, .extend = weigh_file, .write = write_lines, .state = s};
    s->writer = (pfw_trace_writer){.set = &s->set, .gzip = !s->outputs.how.plain};
    PFW_TRY(pfw_trace_begin(s->trace, NULL, err));
    PFW_TRY(pfw_series_claim(&series, &s->outputs, s->trace, err));
    if (s->outputs.how.verify == PFW_VERIFY_ONLY) {
        PFW_TRY(pfw_series_list(&series, &s->earlier, err));
        return pfw_verify_previous(s->trace, &copy, &s->earlier.paths, directory, err);
    }
    PFW_TRY(pfw_begin_copy(s->trace, &s->set, directory, "split", s->limit, err));
    pfw_status st = pfw_run_copy(s->trace, &copy, err);
    if (!pfw_may_publish(&s->outputs, s->trace, st, err))
        return st;
    PFW_TRY(pfw_trace_writer_close(&s->writer, true, err));
    PFW_TRY(pfw_verify_copy(&copy, err));
    PFW_TRY(pfw_output_set_publish(&s->outputs, err));
    PFW_TRY(pfw_series_prune(&series, &s->outputs, err));
    return st;
}

pfw_status pfw_split(pfw_trace *trace, const char *directory, const pfw_split_options *options,
                     const pfw_write_options *how, pfw_reshape_summary *summary, pfw_error *err)
{
    if (!trace || !directory || !*directory)
        return pfw_fail(err, PFW_EINVAL, "a split needs a trace and a directory");
    splitter s = {.trace = trace, .set.outputs = &s.outputs, .disk_share = WHOLE_SHARE};
    pfw_status st =
        pfw_output_set_begin(&s.outputs, how, trace->options.threads, &trace->stop, err);
    if (st == PFW_OK)
        st = read_options(&s, options, err);
    if (st == PFW_OK)
        st = split(&s, directory, err);
    pfw_output_set_end(&s.outputs, summary);
    pfw_ancestry_free(&s.set.ancestry);
    pfw_trace_writer_free(&s.writer);
    pfw_path_list_free(&s.earlier);
    return st;
}
