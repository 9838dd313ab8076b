/* merge.c - pfw_merge. */
#include "base/options.h"
#include "base/spill.h"
#include "input/source.h"
#include "output/writer.h"
#include "reshape/copy.h"

typedef struct {
    pfw_trace *trace;
    pfw_merge_options options;
    pfw_stage stage;
    pfw_outlet outlet;
    pfw_spill spill;
    pfw_map statements; /* of the lines in the spill, which outlast their cargo */
} merger;

/* In the spill. The statements are followed by the text. */
typedef struct {
    pfw_statement *says;
    uint32_t need_count;
    bool is_event;
    pfw_statement *needs[];
} sorted_line;

static pfw_status write_lines(void *state, pfw_cargo *cargo, const char *text, pfw_error *err)
{
    merger *m = state;
    for (size_t i = 0; i < PFW_LENGTH(&cargo->lines, pfw_line); i++) {
        const pfw_line *line = &PFW_ITEMS(&cargo->lines, pfw_line)[i];
        PFW_TRY(pfw_outlet_write(&m->outlet, line, text, err));
        text += line->size;
    }
    return PFW_OK;
}

/* NULL if out of memory. */
static pfw_statement *keep(merger *m, pfw_statement *statement)
{
    if (statement->kept)
        return statement->kept;
    /* A statement's value follows its key. */
    pfw_text both =
        pfw_text_between(statement->key.data, statement->value.data + statement->value.size);
    pfw_entry *entry = pfw_map_put(&m->statements, both, sizeof(pfw_statement));
    if (!entry)
        return NULL;
    pfw_statement *kept = PFW_VALUE(entry, pfw_statement);
    if (!kept->record.data) {
        *kept = *statement;
        kept->key.data = entry->key.data;
        kept->value.data = entry->key.data + (statement->value.data - both.data);
        if (statement->record.data &&
            !(kept->record = pfw_arena_copy(&m->statements.arena, statement->record)).data)
            return NULL;
    }
    return statement->kept = kept;
}

static pfw_status spill_lines(void *state, pfw_cargo *cargo, const char *text, pfw_error *err)
{
    merger *m = state;
    for (size_t i = 0; i < PFW_LENGTH(&cargo->lines, pfw_line); i++) {
        const pfw_line *line = &PFW_ITEMS(&cargo->lines, pfw_line)[i];
        size_t head = sizeof(sorted_line) + line->need_count * sizeof(pfw_statement *);
        sorted_line *item =
            pfw_spill_add(&m->spill, pfw_signed_key(line->time), head + line->size, err);
        if (!item)
            return err->code;
        memset(item, 0, sizeof *item);
        item->need_count = line->need_count;
        item->is_event = line->is_event;
        bool kept = !line->says || (item->says = keep(m, line->says));
        for (uint32_t k = 0; k < line->need_count; k++)
            kept = (item->needs[k] = keep(m, line->needs[k])) && kept;
        if (!kept)
            return pfw_fail_memory(err);
        memcpy((char *)item + head, text, line->size);
        text += line->size;
    }
    return PFW_OK;
}

static pfw_status write_sorted(merger *m, pfw_error *err)
{
    PFW_TRY(pfw_spill_sort(&m->spill, err));
    for (pfw_text next;;) {
        PFW_TRY(pfw_stopped(m->stage.stop) ? pfw_fail_canceled(err)
                                           : pfw_spill_next(&m->spill, &next, err));
        if (!next.data)
            return PFW_OK;
        sorted_line *item = (sorted_line *)next.data;
        const char *text = (const char *)&item->needs[item->need_count];
        pfw_line line = {.size = (uint32_t)(next.data + next.size - text),
                         .need_count = item->need_count,
                         .needs = item->needs,
                         .says = item->says,
                         .is_event = item->is_event};
        PFW_TRY(pfw_outlet_write(&m->outlet, &line, text, err));
    }
}

/* Chunks and pieces begin as a merge does, but hold events that no other input has. */
static bool is_a_merge(const pfw_file *file)
{
    if (pfw_is_part_name(pfw_base_name(file->path)))
        return false;
    static const char mark[] = "\"args\":{\"name\":\"" PFW_SOURCE_SETTING "\"";
    char head[160];
    size_t size = sizeof head;
    pfw_source *source = NULL;
    pfw_buf damage = {0};
    bool was_read = pfw_source_open(&(pfw_source_options){.file = file}, &source, NULL) == PFW_OK &&
                    pfw_source_read(source, head, &size, &damage, NULL) == PFW_OK;
    pfw_source_close(source);
    pfw_buf_free(&damage);
    return was_read && (size <= strlen("[\n]\n") || memmem(head, size, mark, sizeof mark - 1));
}

static bool is_the_output(void *output, const pfw_file *file)
{
    const struct stat *info = output;
    return file->stamp.inode == info->st_ino && file->stamp.device == info->st_dev;
}

static pfw_status choose_inputs(merger *m, const char *path, pfw_error *err)
{
    pfw_trace *trace = m->trace;
    struct stat output;
    PFW_TRY(pfw_trace_begin(trace, NULL, err));
    bool exists = stat(path, &output) == 0;
    size_t kept = 0;
    for (size_t i = 0; i < trace->input_count; i++) {
        const pfw_file *file = trace->inputs[i].file;
        if (exists && is_the_output(&output, file) && !is_a_merge(file))
            return pfw_fail_is_input(err, path);
        if (!m->options.gzip_only || pfw_text_ends_nocase(pfw_text_of(file->path), ".gz"))
            trace->inputs[kept++] = trace->inputs[i];
    }
    if (!(trace->input_count = kept))
        return pfw_fail(err, PFW_ENOTFOUND, "none of the traces is named *.gz");
    if (!exists)
        return PFW_OK;
    PFW_TRY(pfw_leave_out(trace, is_the_output, &output, err));
    return pfw_spare_only_copies(&m->stage, trace, is_the_output, &output, err);
}

static pfw_status merge(merger *m, const char *path, pfw_error *err)
{
    char directory[PATH_MAX];
    bool as_chrome = m->options.format == PFW_FORMAT_CHROME;
    m->outlet = (pfw_outlet){.stage = &m->stage,
                             .gzip = pfw_text_ends_nocase(pfw_text_of(path), ".gz"),
                             .as_chrome = as_chrome};
    if (!as_chrome && m->options.format != PFW_FORMAT_DEFAULT &&
        m->options.format != PFW_FORMAT_TRACE)
        return pfw_fail(err, PFW_EINVAL, "a merge is written as a trace or as Chrome JSON");
    if (m->outlet.gzip ? m->stage.how.plain : m->stage.how.level != 0)
        return pfw_fail(err, PFW_EINVAL, "a merge is compressed just if its name ends in .gz");
    if (!pfw_base_name(path).size || !pfw_directory_of(path, directory))
        return pfw_fail(err, PFW_EINVAL, "the output must be the path of a file");
    PFW_TRY(pfw_check_output_name(path, err));
    PFW_TRY(choose_inputs(m, path, err));
    pfw_copy copy = {.style = {.as_chrome = as_chrome, .with_times = m->options.sort},
                     .stage = &m->stage,
                     .write = m->options.sort ? spill_lines : write_lines,
                     .state = m};
    if (m->stage.how.verify == PFW_VERIFY_ONLY)
        return pfw_verify_earlier(
            m->trace, &copy, &(pfw_buf){.data = (char *)&path, .size = sizeof path}, path, err);
    struct stat info; /* such as /dev/stdout, which a rename would replace */
    if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return pfw_fail(err, PFW_EINVAL, "%s is a link or no regular file; name a file", path);
    PFW_TRY(pfw_stage_open(&m->stage, directory, err));
    PFW_TRY(pfw_outlet_open(&m->outlet, pfw_base_name(path).data, err));
    m->spill = (pfw_spill){.budget = m->trace->options.memory_budget,
                           .directory = m->stage.folder,
                           .stop = m->stage.stop};
    pfw_status st = pfw_run_copy(m->trace, &copy, err);
    if (!pfw_may_publish(&m->stage, st, err))
        return st;
    PFW_TRY(write_sorted(m, err));
    PFW_TRY(pfw_outlet_close(&m->outlet, err));
    PFW_TRY(pfw_verify_copy(&copy, err));
    PFW_TRY(pfw_stage_publish(&m->stage, err));
    return st;
}

pfw_status pfw_merge(pfw_trace *trace, const char *path, const pfw_merge_options *options,
                     const pfw_write_options *how, pfw_reshape_summary *summary, pfw_error *err)
{
    if (!trace || !path)
        return pfw_fail(err, PFW_EINVAL, "a merge needs a trace and a path");
    merger m = {.trace = trace};
    pfw_status st = pfw_stage_begin(&m.stage, how, trace->options.threads, &trace->stop, err);
    if (st == PFW_OK)
        st = pfw_options_read(&m.options, sizeof m.options, options, err);
    if (st == PFW_OK)
        st = merge(&m, path, err);
    pfw_spill_free(&m.spill);
    pfw_stage_end(&m.stage, summary);
    pfw_outlet_free(&m.outlet);
    pfw_map_free(&m.statements);
    return st;
}
