#include "scan/trace.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/options.h"
#include "event/job.h"
#include "input/copies.h"
#include "input/provenance.h"
#include "scan/recall.h"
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
    if (options->index_mode > PFW_INDEX_CREATE)
        return pfw_fail(err, PFW_EINVAL, "unknown index_mode %u", options->index_mode);
    if (!options->threads)
        options->threads = PFW_MAX(pfw_usable_cpus() / PFW_MAX(trace->team.cpu_sharers, 1), 1);
    if (!options->memory_budget)
        options->memory_budget = DEFAULT_BUDGET;
    if (options->index_dir && !*options->index_dir)
        options->index_dir = NULL;
    if (options->index_dir &&
        !(options->index_dir = pfw_arena_copy(&trace->arena, pfw_text_of(options->index_dir)).data))
        return pfw_fail_memory(err);
    trace->stop.flag = options->cancel;
    trace->block_bytes = block_bytes();
    return options->index_mode == PFW_INDEX_OFF ? PFW_OK : pfw_cache_locate(&trace->cache, err);
}

static pfw_status make_inputs(pfw_trace *trace, pfw_error *err)
{
    const pfw_buf *found = &trace->dataset->list.files;
    size_t count = PFW_LENGTH(found, pfw_file);
    pfw_file *files = pfw_arena_zero(&trace->arena, count * sizeof *files);
    if (!files || !(trace->all = pfw_arena_zero(&trace->arena, 2 * count * sizeof(pfw_input))))
        return pfw_fail_memory(err);
    trace->file_count = count;
    trace->inputs = trace->all + count;
    for (size_t i = 0; i < count; i++) {
        files[i] = PFW_ITEMS(found, pfw_file)[i];
        trace->all[i].file = &files[i];
        if (files[i].is_pipe && !(trace->all[i].pipe = pfw_pipe_new(&files[i])))
            return pfw_fail_memory(err);
    }
    return PFW_OK;
}

/* Says "PATH and N more: what", if there are any. */
static void tell_remark(pfw_trace *trace, pfw_remark_kind kind, pfw_severity severity,
                        const char *what)
{
    pfw_remark found = trace->dataset->list.remarks[kind];
    const char *first = found.count ? trace->all[found.first].file->path : NULL;
    if (found.count == 1)
        pfw_say(trace, severity, "%s: %s", first, what);
    else if (found.count)
        pfw_say(trace, severity, "%s and %zu more file%s: %s", first, (size_t)found.count - 1,
                pfw_plural(found.count - 1), what);
}

static pfw_status tell_of_copies(pfw_trace *trace, pfw_error *err)
{
    const pfw_file_list *list = &trace->dataset->list;
    if (list->remarks[PFW_ENTANGLED_COPY].count)
        return pfw_fail(err, PFW_EFORMAT,
                        "%s is a copy of traces of which only some are here, so events would "
                        "count twice with it, and be missed without it; name the files to read",
                        trace->all[list->remarks[PFW_ENTANGLED_COPY].first].file->path);
    if (trace->copies_noted)
        return PFW_OK;
    trace->copies_noted = true;
    tell_remark(trace, PFW_SKIPPED_COPY, PFW_NOTE,
                "skipped, since the same events are read from a source or another copy; name a "
                "file to read it");
    tell_remark(trace, PFW_ORPHANED_RESULT, PFW_WARNING,
                "skipped as an extract of traces that are read, though it may also have events of "
                "traces that are not here; name it to read it");
    tell_remark(trace, PFW_STAND_IN, PFW_WARNING,
                "this copy is read in place of its sources, since it has events that they lack; if "
                "those are of another run, move it away");
    tell_remark(trace, PFW_EARLIER_RUN, PFW_WARNING,
                "it was made from traces that others have replaced since, so two runs may be "
                "mixed; move it away, or name the files to read");
    tell_remark(trace, PFW_DOUBLED_COPY, PFW_WARNING,
                "read together with its source or another copy, so the events that they share "
                "count twice; name only one of them");
    tell_remark(trace, PFW_DIFFERING_TWIN, PFW_WARNING,
                "it differs from the .gz of the same name, so both are read; if they are of one "
                "run, its events count twice, so name only one");
    if (list->other_json)
        pfw_say(trace, PFW_NOTE, "passed over %zu JSON file%s with no Chrome trace, such as %s",
                list->other_json, pfw_plural(list->other_json), list->first_other_json);
    if (list->broken_links)
        pfw_say(trace, PFW_WARNING,
                "cannot follow %zu link%s, such as %s; any traces behind them are missing",
                list->broken_links, pfw_plural(list->broken_links), list->first_broken_link);
    return PFW_OK;
}

static pfw_status find_files(pfw_trace *trace, const char *const *paths, size_t path_count,
                             pfw_error *err)
{
    PFW_TRY(pfw_find_files(paths, path_count, &trace->options, &trace->dataset->list, err));
    if (trace->options.with_copies)
        return PFW_OK;
    pfw_recall_openings(trace);
    return pfw_skip_copies(&trace->dataset->list, trace->options.threads, &trace->stop, err);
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

/* Takes over the dataset. NULL if out of memory. */
static pfw_trace *new_trace(pfw_dataset *dataset)
{
    pfw_trace *trace = dataset ? malloc(sizeof *trace) : NULL;
    if (trace)
        *trace = (pfw_trace){.dataset = dataset, .callback_lock = PTHREAD_MUTEX_INITIALIZER};
    else
        pfw_dataset_release(dataset);
    return trace;
}

static pfw_status end_opening(pfw_trace *trace, pfw_status st, pfw_trace **out, pfw_error *err)
{
    if (st == PFW_OK && (st = make_inputs(trace, err)) == PFW_OK)
        *out = trace;
    else
        pfw_trace_close(trace);
    return st;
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
    pfw_trace *trace = new_trace(pfw_dataset_new());
    pfw_status st = trace ? read_team(trace, team, err) : pfw_fail_memory(err);
    if (st == PFW_OK)
        st = read_options(trace, options, err);
    if (st == PFW_OK && pfw_leads(trace))
        st = find_files(trace, paths, path_count, err);
    if (st == PFW_OK)
        st = pfw_team_spread(trace, pfw_file_list_put, pfw_file_list_take, &trace->dataset->list,
                             err);
    return end_opening(trace, st, out, err);
}

pfw_status pfw_trace_clone(const pfw_trace *original, const pfw_options *options, pfw_trace **out,
                           pfw_error *err)
{
    if (out)
        *out = NULL;
    if (!original || !out)
        return pfw_fail(err, PFW_EINVAL, "no trace given");
    PFW_TRY(pfw_refuse_team(original, err));
    const pfw_buf *found = &original->dataset->list.files;
    for (size_t i = 0; i < PFW_LENGTH(found, pfw_file); i++) {
        const pfw_file *file = &PFW_ITEMS(found, pfw_file)[i];
        if (file->is_pipe || file->is_stdin)
            return pfw_fail(err, PFW_EINVAL,
                            "%s is a stream, which only one handle can read; save it to a file",
                            file->path);
    }
    pfw_trace *trace = new_trace(pfw_dataset_hold(original->dataset));
    if (!trace)
        return pfw_fail_memory(err);
    trace->calls = 1; /* so that its first call looks at the files again */
    return end_opening(trace, read_options(trace, options, err), out, err);
}

void pfw_trace_close(pfw_trace *trace)
{
    if (!trace)
        return;
    for (size_t i = 0; i < trace->file_count; i++)
        pfw_pipe_free(trace->all[i].pipe);
    pfw_job_free(trace->job);
    pfw_dataset_release(trace->dataset);
    pfw_arena_free(&trace->arena);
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
        pfw_stamp before = file->stamp;
        pfw_file_note_status(file, &info);
        file->opening *= pfw_stamp_equal(&before, &file->stamp);
    }
    file->is_no_link = false;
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
        else if (file->named || count == 1)
            return pfw_fail(err, PFW_EINVAL,
                            "%s is both an input and the output; write to another file",
                            file->path);
        else if (output_path && file->stamp.size &&
                 (file->is_only_copy || !pfw_is_own_result(file->path)))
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
    for (size_t i = 0, next = 0; i < trace->file_count; i++) {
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
    for (size_t i = 0; i < trace->file_count; i++) {
        pfw_file *file = trace->all[i].file;
        uint64_t bits = pfw_get_at_most(in, INT32_MAX);
        pfw_stamp before = file->stamp;
        file->os_errno = (int)(bits >> 1);
        pfw_get_words(in, &file->stamp, trace->calls ? sizeof file->stamp : 0);
        file->opening *= pfw_stamp_equal(&before, &file->stamp);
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

static pfw_status begin(pfw_trace *trace, const char *output_path, bool with_copies, pfw_error *err)
{
    if (!trace)
        return pfw_fail(err, PFW_EINVAL, "no trace given");
    if (!with_copies)
        PFW_TRY(tell_of_copies(trace, err));
    trace->input_count = 0;
    for (size_t i = 0; i < trace->file_count; i++) {
        pfw_file *file = trace->all[i].file;
        if (trace->calls && pfw_leads(trace))
            refresh(file);
        file->was_read = false;
        file->quiet_errno = 0;
        if (with_copies || !file->is_skipped)
            trace->inputs[trace->input_count++] = trace->all[i];
    }
    PFW_TRY(pfw_trace_add_output(trace, output_path, err));
    pfw_job_free(trace->job);
    trace->job = NULL;
    trace->calls++;
    trace->index_noted = trace->wait_noted = false;
    trace->next_progress_ms = pfw_now_ms() + 500;
    return PFW_OK;
}

pfw_status pfw_trace_begin(pfw_trace *trace, const char *output_path, pfw_error *err)
{
    PFW_TRY(pfw_refuse_team(trace, err));
    return begin(trace, output_path, false, err);
}

pfw_status pfw_trace_begin_together(pfw_trace *trace, const char *output_path, pfw_error *err)
{
    return begin(trace, output_path, false, err);
}

pfw_status pfw_trace_begin_with_copies(pfw_trace *trace, pfw_error *err)
{
    PFW_TRY(pfw_refuse_team(trace, err));
    return begin(trace, NULL, true, err);
}

static bool writes_index(const pfw_trace *trace)
{
    return trace->options.index_mode == PFW_INDEX_AUTO ||
           trace->options.index_mode == PFW_INDEX_CREATE;
}

pfw_status pfw_check_index_writing(const pfw_trace *trace, pfw_error *err)
{
    return writes_index(trace)
               ? PFW_OK
               : pfw_fail(err, PFW_EINVAL, "cannot build an index while writing one is turned off");
}

static void note_waiting(void *state, const char *folder)
{
    pfw_trace *trace = state;
    if (!trace->wait_noted)
        pfw_say(trace, PFW_NOTE, "waiting for another process that is writing the index in %s",
                folder);
    trace->wait_noted = true;
}

pfw_stores_options pfw_stores_options_for(pfw_trace *trace, bool insists)
{
    const pfw_options *given = &trace->options;
    bool uses_cache = !insists && !given->index_dir && given->index_mode != PFW_INDEX_CREATE;
    pfw_stores_options options = {.index_dir = given->index_dir,
                                  .cache = uses_cache ? &trace->cache : NULL,
                                  .readers = &trace->dataset->readers,
                                  .waiting = {&trace->stop, note_waiting, trace},
                                  .writes = writes_index(trace),
                                  .insists = insists};
    for (size_t i = 0; i < trace->input_count; i++)
        options.estimate += pfw_cache_estimate(trace->inputs[i].file);
    return options;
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
