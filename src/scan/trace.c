#include "scan/trace.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/options.h"
#include "scan/share.h"
#include "scan/team.h"

enum { DEFAULT_BLOCK = 3 << 20, LARGEST_BLOCK = 64 << 20, DEFAULT_BUDGET = 64 << 20 };

/* Tests set PFW_BLOCK_BYTES to put block boundaries everywhere. */
static size_t block_bytes(void)
{
    const char *text = getenv("PFW_BLOCK_BYTES");
    long long size = text ? strtoll(text, NULL, 10) : 0;
    return size > 0 ? (size_t)PFW_MIN(size, LARGEST_BLOCK) : DEFAULT_BLOCK;
}

static pfw_status read_options(pfw_trace *trace, const pfw_options *given, pfw_error *err)
{
    pfw_options *options = &trace->options;
    PFW_TRY(pfw_options_read(options, sizeof *options, given, err));
    if (options->threads > PFW_MAX_THREADS)
        return pfw_fail(err, PFW_EINVAL, "more than the limit of %d threads", PFW_MAX_THREADS);
    if (options->index_mode > PFW_INDEX_OFF)
        return pfw_fail(err, PFW_EINVAL, "unknown index_mode %u", options->index_mode);
    if (!options->threads)
        options->threads = PFW_MAX(pfw_usable_cpus() / PFW_MAX(trace->team.cpu_sharers, 1), 1);
    if (!options->memory_budget)
        options->memory_budget = DEFAULT_BUDGET;
    if (options->index_dir && !*options->index_dir)
        options->index_dir = NULL;
    if (options->index_dir &&
        !(options->index_dir =
              pfw_arena_copy(&trace->list.arena, pfw_text_of(options->index_dir)).data))
        return pfw_fail_memory(err);
    trace->stop.flag = options->cancel;
    trace->block_bytes = block_bytes();
    return PFW_OK;
}

static size_t file_count(const pfw_trace *trace)
{
    return PFW_LENGTH(&trace->list.files, pfw_file);
}

static pfw_status make_inputs(pfw_trace *trace, pfw_error *err)
{
    size_t count = file_count(trace);
    if (!(trace->all = pfw_arena_zero(&trace->list.arena, 2 * count * sizeof(pfw_input))))
        return pfw_fail_memory(err);
    trace->inputs = trace->all + count;
    for (size_t i = 0; i < count; i++) {
        pfw_input *input = &trace->all[i];
        input->file = &PFW_ITEMS(&trace->list.files, pfw_file)[i];
        if (input->file->is_pipe && !(input->pipe = pfw_pipe_new(input->file)))
            return pfw_fail_memory(err);
    }
    return PFW_OK;
}

static void warn_of_twins(pfw_trace *trace)
{
    size_t count = PFW_LENGTH(&trace->list.twins, const char *);
    const char *first = count ? PFW_ITEMS(&trace->list.twins, const char *)[0] : NULL;
    if (count == 1)
        pfw_say(trace, PFW_WARNING,
                "both %s and its .gz are read; if one is a copy, its events count twice", first);
    else if (count)
        pfw_say(trace, PFW_WARNING,
                "%zu files, such as %s, are read beside their .gz; if those are copies, their "
                "events count twice",
                count, first);
    if (trace->list.split_copies)
        pfw_say(trace, PFW_WARNING,
                "%s is read beside a trace of that name one folder up (%zu such file%s); "
                "dftracer-utils leaves copies there, whose events count twice, so remove them or "
                "name the traces",
                trace->list.first_split_copy, trace->list.split_copies,
                pfw_plural(trace->list.split_copies));
}

static pfw_status read_team(pfw_trace *trace, const pfw_team *given, pfw_error *err)
{
    pfw_team *team = &trace->team;
    PFW_TRY(pfw_options_read(team, sizeof *team, given, err));
    if (given && (team->rank >= team->size || !team->send || !team->receive))
        return pfw_fail(err, PFW_EINVAL, "a team needs a rank below its size, send and receive");
    trace->team_stop.flag = &trace->abandoned;
    trace->stop.outer = given ? &trace->team_stop : NULL;
    return PFW_OK;
}

pfw_status pfw_trace_open(const char *const *paths, size_t path_count, const pfw_options *options,
                          pfw_trace **out, pfw_error *err)
{
    return pfw_trace_open_together(paths, path_count, options, NULL, out, err);
}

pfw_status pfw_trace_open_together(const char *const *paths, size_t path_count,
                                   const pfw_options *options, const pfw_team *team,
                                   pfw_trace **out, pfw_error *err)
{
    if (out)
        *out = NULL;
    if (!out || !paths || path_count == 0)
        return pfw_fail(err, PFW_EINVAL, "no trace given; name a file or a directory");
    for (size_t i = 0; i < path_count; i++)
        if (!paths[i])
            return pfw_fail(err, PFW_EINVAL, "a path is NULL");
    pfw_trace *trace = malloc(sizeof *trace);
    if (!trace)
        return pfw_fail_memory(err);
    *trace = (pfw_trace){.callback_lock = PTHREAD_MUTEX_INITIALIZER};

    pfw_status st = read_team(trace, team, err);
    if (st == PFW_OK)
        st = read_options(trace, options, err);
    if (st == PFW_OK && pfw_leads(trace))
        st = pfw_find_files(paths, path_count, &trace->options, &trace->list, err);
    if (st == PFW_OK)
        st = pfw_team_spread(trace, pfw_file_list_put, pfw_file_list_take, &trace->list, err);
    if (st == PFW_OK)
        st = make_inputs(trace, err);
    if (st != PFW_OK) {
        pfw_trace_close(trace);
        return st;
    }
    warn_of_twins(trace);
    *out = trace;
    return PFW_OK;
}

void pfw_trace_close(pfw_trace *trace)
{
    if (!trace)
        return;
    for (size_t i = 0; trace->all && i < file_count(trace); i++)
        pfw_pipe_free(trace->all[i].pipe);
    pfw_file_list_free(&trace->list);
    pthread_mutex_destroy(&trace->callback_lock);
    free(trace);
}

static void refresh(pfw_file *file)
{
    struct stat info;
    if (file->is_pipe || file->is_stdin)
        return;
    if (stat(file->path, &info) != 0) {
        file->os_errno = errno;
    } else if (S_ISREG(info.st_mode)) {
        file->os_errno = 0;
        file->stamp = pfw_stamp_of(&info);
    }
}

static pfw_status leave_out(pfw_trace *trace, const char *output_path, pfw_error *err)
{
    struct stat output;
    bool has_output =
        (output_path ? stat(output_path, &output) : fstat(STDOUT_FILENO, &output)) == 0 &&
        S_ISREG(output.st_mode);
    size_t count = trace->input_count;
    trace->input_count = 0;
    for (size_t i = 0; i < count; i++) {
        const pfw_file *file = trace->inputs[i].file;
        if (!has_output || file->stamp.inode != output.st_ino ||
            file->stamp.device != output.st_dev)
            trace->inputs[trace->input_count++] = trace->inputs[i];
        else if (file->named || file_count(trace) == 1)
            return pfw_fail(err, PFW_EINVAL,
                            "%s is both an input and the output; write to another file",
                            file->path);
        else if (output_path && file->stamp.size &&
                 !pfw_is_own_output(file->path, file->stamp.size))
            return pfw_fail(err, PFW_EINVAL,
                            "%s is both an input and the output; write to another file, or remove "
                            "it first if it is an old result",
                            file->path);
        else if (file->stamp.size)
            pfw_say(trace, PFW_NOTE, "%s is the output, so it is not read", file->path);
    }
    return PFW_OK;
}

/* Says of each file whether it is an input, and after the first call how it has changed. */
static void put_inputs(void *state, pfw_buf *out)
{
    const pfw_trace *trace = state;
    for (size_t i = 0, next = 0; i < file_count(trace); i++) {
        const pfw_file *file = trace->all[i].file;
        bool is_input = next < trace->input_count && trace->inputs[next].file == file;
        next += is_input;
        pfw_put_varint(out, (uint64_t)file->os_errno << 1 | is_input);
        pfw_put_words(out, &file->stamp, trace->calls ? sizeof file->stamp : 0);
    }
}

static bool take_inputs(void *state, pfw_cursor *in)
{
    pfw_trace *trace = state;
    trace->input_count = 0;
    for (size_t i = 0; i < file_count(trace); i++) {
        pfw_file *file = trace->all[i].file;
        uint64_t bits = pfw_get_at_most(in, INT32_MAX);
        file->os_errno = (int)(bits >> 1);
        pfw_get_words(in, &file->stamp, trace->calls ? sizeof file->stamp : 0);
        if (bits & 1)
            trace->inputs[trace->input_count++] = trace->all[i];
    }
    return true;
}

pfw_status pfw_trace_add_output(pfw_trace *trace, const char *output_path, pfw_error *err)
{
    if (pfw_leads(trace))
        PFW_TRY(leave_out(trace, output_path, err));
    if (pfw_has_team(trace))
        PFW_TRY(pfw_check_shareable(trace, err));
    PFW_TRY(pfw_team_spread(trace, put_inputs, take_inputs, trace, err));
    for (size_t i = 0; i < trace->input_count; i++)
        trace->inputs[i].number = i;
    trace->only = NULL;
    for (size_t i = 0; trace->only_path && i < trace->input_count; i++)
        if (strcmp(trace->inputs[i].file->path, trace->only_path) == 0)
            trace->only = &trace->inputs[i];
    if (trace->only_path && !trace->only)
        return pfw_fail(err, PFW_EINVAL, "%s is not one of the traces", trace->only_path);
    if (trace->only && trace->only_more >= trace->input_count - trace->only->number)
        return pfw_fail(err, PFW_EINVAL, "not that many traces follow %s", trace->only_path);
    return PFW_OK;
}

pfw_status pfw_trace_begin(pfw_trace *trace, const char *output_path, pfw_error *err)
{
    PFW_TRY(pfw_refuse_team(trace, err));
    return pfw_trace_begin_together(trace, output_path, err);
}

pfw_status pfw_trace_begin_together(pfw_trace *trace, const char *output_path, pfw_error *err)
{
    if (!trace)
        return pfw_fail(err, PFW_EINVAL, "no trace given");
    trace->input_count = file_count(trace);
    for (size_t i = 0; i < trace->input_count; i++) {
        if (trace->calls && pfw_leads(trace))
            refresh(trace->all[i].file);
        trace->all[i].file->was_read = false;
        trace->all[i].file->quiet_errno = 0;
        trace->inputs[i] = trace->all[i];
    }
    PFW_TRY(pfw_trace_add_output(trace, output_path, err));
    trace->calls++;
    trace->index_noted = false;
    trace->next_progress_ms = pfw_now_ms() + 500;
    return PFW_OK;
}

pfw_status pfw_check_index_writing(const pfw_trace *trace, pfw_error *err)
{
    if (trace->options.index_mode != PFW_INDEX_AUTO)
        return pfw_fail(err, PFW_EINVAL, "cannot build an index while writing one is turned off");
    return PFW_OK;
}

void pfw_say(pfw_trace *trace, pfw_severity severity, const char *format, ...)
{
    if (!trace->held && (!trace->options.on_message || !pfw_leads(trace)))
        return;
    char text[6000], safe[8000];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    pfw_printable(text, safe, sizeof safe);
    pthread_mutex_lock(&trace->callback_lock);
    if (trace->held) {
        pfw_put_varint(trace->held, trace->held_input);
        pfw_put_varint(trace->held, severity);
        pfw_put_text(trace->held, pfw_text_of(safe));
    } else {
        trace->options.on_message(trace->options.user, severity, safe);
    }
    pthread_mutex_unlock(&trace->callback_lock);
}

void pfw_show_progress(pfw_trace *trace, const pfw_progress *progress)
{
    if (!trace->options.on_progress && !trace->team.check)
        return;
    pthread_mutex_lock(&trace->callback_lock);
    int64_t now = pfw_now_ms();
    if (now >= trace->next_progress_ms) {
        trace->next_progress_ms = now + 100;
        if (trace->options.on_progress)
            trace->options.on_progress(trace->options.user, progress);
        if (trace->team.check && trace->team.check(trace->team.user))
            __atomic_store_n(&trace->abandoned, 1, __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&trace->callback_lock);
}
