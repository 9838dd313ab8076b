/* merge.c - pfw_merge. */
#include "base/options.h"
#include "base/spill.h"
#include "output/chrome.h"
#include "output/writer.h"
#include "reshape/copy.h"

typedef struct {
    pfw_trace *trace;
    pfw_merge_options options;
    pfw_output_set outputs;
    pfw_writer_set set;
    pfw_trace_writer writer;
    pfw_spill spill;
    pfw_waiting_lines waiting;
} merger;

static pfw_status write_lines(void *state, pfw_line_batch *line_batch, const char *text,
                              pfw_error *err)
{
    merger *m = state;
    for (size_t i = 0; i < PFW_LENGTH(&line_batch->lines, pfw_line); i++) {
        const pfw_line *line = &PFW_ITEMS(&line_batch->lines, pfw_line)[i];
        PFW_TRY(pfw_trace_writer_write(&m->writer, line, text, err));
        text += line->size;
    }
    return PFW_OK;
}

static pfw_status spill_lines(void *state, pfw_line_batch *line_batch, const char *text,
                              pfw_error *err)
{
    merger *m = state;
    for (size_t i = 0; i < PFW_LENGTH(&line_batch->lines, pfw_line); i++) {
        const pfw_line *line = &PFW_ITEMS(&line_batch->lines, pfw_line)[i];
        pfw_text packed = pfw_pack_line(&m->waiting, line, text);
        if (!packed.data)
            return pfw_fail_memory(err);
        void *item = pfw_spill_add(&m->spill, pfw_signed_key(line->time), packed.size, err);
        if (!item)
            return err->code;
        memcpy(item, packed.data, packed.size);
        text += line->size;
    }
    return PFW_OK;
}

static pfw_status write_sorted(merger *m, pfw_error *err)
{
    PFW_TRY(pfw_spill_sort(&m->spill, err));
    for (pfw_text next;;) {
        PFW_TRY(pfw_stopped(m->outputs.stop) ? pfw_fail_canceled(err)
                                             : pfw_spill_next(&m->spill, &next, err));
        if (!next.data)
            return PFW_OK;
        pfw_line line;
        const char *text = pfw_unpack_line(&m->waiting, next, &line);
        PFW_TRY(text ? pfw_trace_writer_write(&m->writer, &line, text, err) : pfw_fail_memory(err));
    }
}

static bool is_gzip(const pfw_file *file)
{
    return pfw_text_ends_nocase(pfw_text_of(file->path), ".gz");
}

/* An x.pfw.gz that was skipped for x.pfw now takes its place. */
static pfw_status keep_gzip_inputs(pfw_trace *trace, pfw_error *err)
{
    pfw_map plain = {0};
    bool failed = false;
    for (size_t i = 0; i < trace->input_count; i++)
        failed |= !is_gzip(trace->inputs[i].file) &&
                  !pfw_map_put(&plain, pfw_text_of(trace->inputs[i].file->path), 0);
    trace->input_count = 0;
    for (size_t i = 0; i < trace->file_count; i++) {
        const pfw_file *file = trace->all[i].file;
        pfw_text stem = {file->path, strlen(file->path) - strlen(".gz")};
        if (is_gzip(file) && (!file->is_skipped || pfw_map_find(&plain, stem)))
            trace->inputs[trace->input_count++] = trace->all[i];
    }
    pfw_map_free(&plain);
    if (failed)
        return pfw_fail_memory(err);
    return trace->input_count ? pfw_trace_add_output(trace, NULL, err)
                              : pfw_fail(err, PFW_ENOTFOUND, "none of the traces is named *.gz");
}

static pfw_status choose_inputs(merger *m, const char *path, pfw_error *err)
{
    pfw_trace *trace = m->trace;
    struct stat output;
    PFW_TRY(pfw_trace_begin(trace, NULL, err));
    bool exists = stat(path, &output) == 0;
    for (size_t i = 0; exists && i < trace->input_count; i++) {
        const pfw_file *file = trace->inputs[i].file;
        if (file->stamp.inode == output.st_ino && file->stamp.device == output.st_dev)
            return pfw_refuse_to_replace(file, err);
    }
    return m->options.gzip_only ? keep_gzip_inputs(trace, err) : PFW_OK;
}

static pfw_status merge(merger *m, const char *path, pfw_error *err)
{
    char directory[PATH_MAX];
    bool as_chrome = m->options.format == PFW_FORMAT_CHROME;
    m->writer = (pfw_trace_writer){.set = &m->set,
                                   .gzip = pfw_text_ends_nocase(pfw_text_of(path), ".gz"),
                                   .as_chrome = as_chrome};
    if (!as_chrome && m->options.format != PFW_FORMAT_DEFAULT &&
        m->options.format != PFW_FORMAT_TRACE)
        return pfw_fail(err, PFW_EINVAL, "a merge is written as a trace or as Chrome JSON");
    if (m->writer.gzip ? m->outputs.how.plain : m->outputs.how.level != 0)
        return pfw_fail(err, PFW_EINVAL, "a merge is compressed just if its name ends in .gz");
    if (!pfw_base_name(path).size || !pfw_directory_of(path, directory))
        return pfw_fail(err, PFW_EINVAL, "the output must be the path of a file");
    PFW_TRY(pfw_check_output_name(path, err));
    PFW_TRY(choose_inputs(m, path, err));
    if (as_chrome)
        PFW_TRY(pfw_choose_chrome_base(m->trace, &m->writer.base_ns, err));
    pfw_copy copy = {.style = {.as_chrome = as_chrome,
                               .base_ns = m->writer.base_ns,
                               .with_times = m->options.sort},
                     .set = &m->set,
                     .write = m->options.sort ? spill_lines : write_lines,
                     .state = m};
    if (m->outputs.how.verify == PFW_VERIFY_ONLY)
        return pfw_verify_previous(
            m->trace, &copy, &(pfw_buf){.data = (char *)&path, .size = sizeof path}, path, err);
    struct stat info; /* such as /dev/stdout, which a rename would replace */
    if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return pfw_fail(err, PFW_EINVAL, "%s is a link or no regular file; name a file", path);
    PFW_TRY(pfw_begin_copy(m->trace, &m->set, directory, "merge", 2 * m->options.sort + as_chrome,
                           err));
    PFW_TRY(pfw_trace_writer_open(&m->writer, pfw_base_name(path).data, err));
    /* The scan has the other half. */
    m->spill = (pfw_spill){.budget = m->trace->options.memory_budget / 2,
                           .directory = m->outputs.folder,
                           .stop = m->outputs.stop};
    pfw_status st = pfw_run_copy(m->trace, &copy, err);
    if (!pfw_may_publish(&m->outputs, m->trace, st, err))
        return st;
    PFW_TRY(write_sorted(m, err));
    PFW_TRY(pfw_trace_writer_close(&m->writer, true, err));
    PFW_TRY(pfw_verify_copy(&copy, err));
    PFW_TRY(pfw_output_set_publish(&m->outputs, err));
    return st;
}

pfw_status pfw_merge(pfw_trace *trace, const char *path, const pfw_merge_options *options,
                     const pfw_write_options *how, pfw_reshape_summary *summary, pfw_error *err)
{
    if (!trace || !path)
        return pfw_fail(err, PFW_EINVAL, "a merge needs a trace and a path");
    merger m = {.trace = trace, .set = {.outputs = &m.outputs, .mixes_inputs = true}};
    pfw_status st =
        pfw_output_set_begin(&m.outputs, how, trace->options.threads, &trace->stop, err);
    if (st == PFW_OK)
        st = pfw_options_read(&m.options, sizeof m.options, options, err);
    if (st == PFW_OK)
        st = merge(&m, path, err);
    pfw_spill_free(&m.spill);
    pfw_output_set_end(&m.outputs, summary);
    pfw_ancestry_free(&m.set.ancestry);
    pfw_trace_writer_free(&m.writer);
    pfw_waiting_lines_free(&m.waiting);
    return st;
}
