/* index.c - pfw_index_build and pfw_index_drop. */
#include <errno.h>
#include <pfw/internal/operations.h>
#include <poll.h>

#include "base/file.h"
#include "base/options.h"
#include "scan/reduce.h"

#define MEMBER(name) PFW_MEMBER(pfw_index_options, name)

const pfw_option pfw_options_of_index[] = {
    {.name = "force",
     .type = PFW_OPTION_SWITCH,
     MEMBER(rebuild),
     .letter = 'f',
     .help = "index every file again, even if its entry is fresh"},
    {0},
};

typedef struct {
    pfw_trace *trace;
    pfw_index_summary summary;
    bool repeating;
} tally;

static pfw_status count_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    (void)err;
    tally *t = state;
    const pfw_file *file = t->trace->inputs[end->input].file;
    t->summary.trace_bytes += file->stamp.size;
    if (end->indexed_now) {
        t->summary.files_indexed++;
        t->summary.events_indexed += end->report->events;
    } else if (end->entry_state != PFW_ENTRY_FRESH) {
        t->summary.files_failed++;
    }
    if (end->obstacle && !t->repeating)
        pfw_say(t->trace, PFW_WARNING, "%s is not indexed: %s", file->path, end->obstacle);
    return PFW_OK;
}

static void put_summary(void *state, pfw_buf *out)
{
    pfw_put_words(out, state, sizeof(pfw_index_summary));
}

static bool take_summary(void *state, pfw_cursor *in)
{
    pfw_index_summary *summary = state, other;
    pfw_get_words(in, &other, sizeof other);
    summary->files_indexed += other.files_indexed;
    summary->files_failed += other.files_failed;
    summary->events_indexed += other.events_indexed;
    summary->trace_bytes += other.trace_bytes;
    return true;
}

static pfw_status check_indexable(const pfw_trace *trace, pfw_error *err)
{
    PFW_TRY(pfw_check_index_writing(trace, err));
    for (size_t i = 0; i < trace->input_count; i++)
        if (trace->inputs[i].pipe || trace->inputs[i].file->is_stdin)
            return pfw_fail(err, PFW_EINVAL, "%s is a stream; only files can be indexed",
                            trace->inputs[i].file->path);
    return PFW_OK;
}

/* Another round fills in what damage cost, or what a busy lock kept out. */
static bool needs_another_round(const pfw_stores_result *result, unsigned round)
{
    enum { LONGEST_PAUSE_MS = 500 };
    if (result->write_error.code == PFW_OK)
        return result->damaged_stores && round == 0;
    if (result->write_error.os_errno != EWOULDBLOCK)
        return false;
    (void)poll(NULL, 0, (int)(pfw_unique_id() % LONGEST_PAUSE_MS));
    return true;
}

pfw_status pfw_index_build(pfw_trace *trace, const pfw_index_options *given,
                           pfw_index_summary *summary, pfw_error *err)
{
    pfw_index_options options;
    PFW_TRY(pfw_options_read(&options, sizeof options, given, err));
    PFW_TRY(pfw_trace_begin_together(trace, NULL, err));
    PFW_TRY(check_indexable(trace, err));
    tally t = {.trace = trace};
    pfw_stores_result result = {0};
    pfw_consumer consumer = {.index.need = PFW_INDEX_REQUIRED,
                             .index.rebuild = options.rebuild,
                             .index.result = &result,
                             .ignores_files = true,
                             .end_file = count_file,
                             .state = &t};
    pfw_status st = pfw_scan(trace, &consumer, NULL, err);
    t.summary.entries_dropped = result.dropped_entries;
    consumer.quiet = t.repeating = true;
    consumer.index.rebuild = false;
    for (unsigned round = 0; pfw_scan_completed(st) && needs_another_round(&result, round);
         round++) {
        t.summary.files_failed = t.summary.trace_bytes = 0;
        PFW_TRY(pfw_scan(trace, &consumer, NULL, err));
        t.summary.entries_dropped += result.dropped_entries;
    }
    st = pfw_reduce_state(trace, &(pfw_reducer){.save = put_summary, .load = take_summary},
                          &t.summary, st, err);
    if (!pfw_holds_result(trace, st))
        return st;
    uint64_t usable = trace->input_count - t.summary.files_failed;
    t.summary.files_indexed = PFW_MIN(t.summary.files_indexed, usable);
    t.summary.files_fresh = usable - t.summary.files_indexed;
    t.summary.index_bytes = result.bytes;
    pfw_result_write(summary, &t.summary, sizeof t.summary);

    if (result.write_error.code != PFW_OK) {
        pfw_error_within(err, &result.write_error,
                         "cannot write the index; --index-dir can name a writable place");
        return result.write_error.code;
    }
    if (st == PFW_OK && t.summary.files_failed)
        return pfw_fail(err, PFW_EPARTIAL, "%zu of %zu files could not be indexed",
                        (size_t)t.summary.files_failed, trace->input_count);
    return st;
}

pfw_status pfw_index_drop(const char *path, int *found, pfw_error *err)
{
    struct stat info;
    if (!path)
        return pfw_fail(err, PFW_EINVAL, "no directory given");
    if (stat(path, &info) != 0) {
        pfw_status code = errno == ENOENT ? PFW_ENOTFOUND : PFW_EIO;
        pfw_error_set(err, code, errno, "cannot read %s", path);
        return code;
    }
    pfw_text home = pfw_home_of(path);
    const char *slash = strrchr(path, '/');
    if (!S_ISDIR(info.st_mode))
        home = slash ? pfw_text_between(path, slash + 1) : pfw_text_of(".");

    pfw_buf text = {0};
    pfw_buf_text(&text, home);
    bool any = false;
    const char *terminated = pfw_buf_terminate(&text);
    char folder[PATH_MAX], above[PATH_MAX];
    pfw_status st = pfw_buf_check(&text, err);
    if (st == PFW_OK && !pfw_join_path(folder, terminated, PFW_STORE_FOLDER))
        st = pfw_fail_os(err, ENAMETOOLONG, "cannot remove the index in %s", path);
    if (st == PFW_OK)
        st = pfw_drop_stores(&(pfw_store_place){terminated, folder, false}, &(pfw_waiting){0}, &any,
                             err);
    if (st == PFW_OK && !any && pfw_find_store_above(terminated, above))
        st = pfw_fail(err, PFW_ENOTFOUND,
                      "%s has no index of its own: the one at %s serves it; drop that instead",
                      path, above);
    pfw_buf_free(&text);
    if (found)
        *found = any;
    return st;
}
