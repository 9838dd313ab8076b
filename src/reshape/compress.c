/* compress.c - pfw_compress. It copies bytes, and reads no record. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/options.h"
#include "input/text_file.h"
#include "input/twins.h"
#include "reshape/finished.h"
#include "reshape/output_set.h"

enum { LONGEST_MEMBER = 256 << 20 };

typedef struct {
    pfw_trace *trace;
    pfw_compress_options options;
    pfw_output_set outputs;
    pfw_buf block, rest;
    pfw_progress progress;
    pfw_arena arena;
    bool packer_failed;
} compressor;

/* One file, until its last member is written. */
typedef struct {
    compressor *c;
    const pfw_file *source;
    const pfw_uncommitted *copy;
    struct stat before;
    pfw_text_identity text;
    pfw_finish_signs signs;
} job;

static void fail_file(compressor *c, const pfw_error *cause)
{
    c->outputs.summary.files_failed++;
    pfw_say(c->trace, PFW_ERROR, "%s", cause->message);
}

static pfw_status check_copy(const char *path, const char *shown, const job *j, pfw_error *err)
{
    pfw_text_identity found;
    PFW_TRY(pfw_identify_text(path, j->c->outputs.stop, &found, err));
    if (found.bytes != j->text.bytes || found.digest != j->text.digest)
        return pfw_fail(err, PFW_ECORRUPT, "verification of %s failed: it differs from %s", shown,
                        j->source->path);
    return PFW_OK;
}

static pfw_status check_unchanged(const job *j, pfw_error *err)
{
    struct stat now;
    if (stat(j->source->path, &now) != 0)
        return pfw_fail_os(err, errno, "cannot read %s", j->source->path);
    pfw_stamp before = pfw_stamp_of(&j->before), after = pfw_stamp_of(&now);
    return pfw_stamp_equal(&before, &after) && j->text.bytes == after.size
               ? PFW_OK
               : pfw_fail(err, PFW_EIO,
                          "%s changed while it was compressed; is its job still running?",
                          j->source->path);
}

static pfw_status finish_copy(job *j, pfw_error *err)
{
    pfw_output_set *outputs = &j->c->outputs;
    if (outputs->how.verify || j->c->options.remove_sources)
        PFW_TRY(check_copy(j->copy->draft, j->copy->path, j, err));
    PFW_TRY(check_unchanged(j, err));
    /* As gzip does; a file system that cannot is no reason to fail. */
    char directory[PATH_MAX];
    pfw_sources source = {.inputs = &(pfw_input){.file = (pfw_file *)j->source}, .count = 1};
    pfw_copy_permissions(j->source->path, j->copy->draft,
                         pfw_audience_of_sources(
                             &source, realpath(outputs->directory, directory) ? directory : "/"));
    utimensat(AT_FDCWD, j->copy->draft, (struct timespec[]){j->before.st_atim, j->before.st_mtim},
              0);
    PFW_TRY(pfw_output_set_publish_file(outputs, j->copy, err));
    if (!j->c->options.remove_sources)
        return PFW_OK;
    const char *doubt = outputs->how.force ? NULL : pfw_why_unfinished(&j->signs, j->source->path);
    if (doubt) {
        pfw_say(j->c->trace, PFW_WARNING,
                "%s was compressed but is kept: %s, so its job may still be running; --force "
                "removes it",
                j->source->path, doubt);
        return PFW_OK;
    }
    PFW_TRY(pfw_sync_directory(outputs->directory, err));
    PFW_TRY(check_unchanged(j, err));
    return unlink(j->source->path) == 0
               ? PFW_OK
               : pfw_fail_os(err, errno, "cannot remove %s", j->source->path);
}

static bool ends_the_call(pfw_status status)
{
    return status == PFW_ECANCELED || status == PFW_ENOMEM;
}

static pfw_status on_done(void *state, pfw_error *err)
{
    job *j = state;
    pfw_error cause;
    pfw_status st = finish_copy(j, &cause);
    if (ends_the_call(st))
        return pfw_fail_as(err, &cause);
    if (st != PFW_OK)
        fail_file(j->c, &cause);
    j->c->outputs.summary.files_read += st == PFW_OK;
    return PFW_OK;
}

/* Reads on until the block has `size` bytes. Sets *ended if the file has no more. */
static pfw_status read_up_to(job *j, int fd, size_t size, bool *ended, pfw_error *err)
{
    pfw_buf *block = &j->c->block;
    while (!*ended && block->size < size) {
        size_t wanted = PFW_MIN(size - block->size, (size_t)4 << 20);
        char *to = pfw_buf_room(block, wanted);
        ssize_t got = to ? read(fd, to, wanted) : 0;
        if (!to || pfw_stopped(j->c->outputs.stop))
            return to ? pfw_fail_canceled(err) : pfw_fail_memory(err);
        if (got < 0 && errno != EINTR)
            return pfw_fail_os(err, errno, "cannot read %s", j->source->path);
        block->size += got > 0 ? (size_t)got : 0;
        *ended = got == 0;
    }
    return PFW_OK;
}

/* Fills the block with whole lines, and leaves what follows them in `rest`. */
static pfw_status read_member(job *j, int fd, bool *ended, pfw_error *err)
{
    compressor *c = j->c;
    pfw_buf_text(&c->block, pfw_buf_view(&c->rest));
    c->rest.size = 0;
    const char *newline = NULL;
    for (size_t size = PFW_MAX(c->options.member_bytes, c->block.size + 1);; size *= 2) {
        PFW_TRY(read_up_to(j, fd, size, ended, err));
        if (*ended || (newline = memrchr(c->block.data, '\n', c->block.size)) ||
            size >= LONGEST_MEMBER / 4)
            break;
    }
    if (newline) {
        pfw_buf_text(&c->rest, pfw_text_between(newline + 1, c->block.data + c->block.size));
        c->block.size = (size_t)(newline + 1 - c->block.data);
    }
    return c->block.failed || c->rest.failed ? pfw_fail_memory(err) : PFW_OK;
}

static pfw_status copy_members(job *j, int fd, pfw_error *err)
{
    compressor *c = j->c;
    XXH3_state_t hasher;
    XXH3_64bits_reset(&hasher);
    c->block.size = c->rest.size = 0;
    for (bool ended = false; !ended;) {
        PFW_TRY(read_member(j, fd, &ended, err));
        if (j->text.bytes == 0 && pfw_text_starts(pfw_buf_view(&c->block), "\x1f\x8b"))
            return pfw_fail(err, PFW_EFORMAT, "%s is gzipped already; add .gz to its name",
                            j->source->path);
        XXH3_64bits_update(&hasher, c->block.data, c->block.size);
        j->text = (pfw_text_identity){j->text.bytes + c->block.size, XXH3_64bits_digest(&hasher)};
        PFW_TRY(pfw_note_finish_signs(&j->signs, pfw_buf_view(&c->block), err));
        c->progress.bytes_done += c->block.size;
        pfw_show_progress(c->trace, &c->progress);

        pfw_destination to = pfw_destination_of(j->copy, true, ended);
        to.on_done = on_done;
        to.state = j;
        pfw_status st = pfw_packer_submit(c->outputs.packer, &to, &c->block, err);
        c->packer_failed = st != PFW_OK;
        PFW_TRY(st);
    }
    return PFW_OK;
}

static pfw_status enter_directory(compressor *c, const char *path, pfw_error *err)
{
    char directory[PATH_MAX];
    if (!pfw_directory_of(path, directory))
        return pfw_fail_os(err, ENAMETOOLONG, "cannot compress %s", path);
    if (c->outputs.is_open && strcmp(directory, c->outputs.directory) == 0)
        return PFW_OK;
    pfw_status st = pfw_packer_drain(c->outputs.packer, err);
    c->packer_failed = st != PFW_OK;
    return st == PFW_OK ? pfw_output_set_open(&c->outputs, directory, err) : st;
}

static pfw_status verify_previous(job *j, const char *copy, pfw_error *err)
{
    PFW_TRY(pfw_identify_text(j->source->path, j->c->outputs.stop, &j->text, err));
    PFW_TRY(check_copy(copy, copy, j, err));
    j->c->outputs.summary.files_read++;
    return PFW_OK;
}

/* An earlier call may have kept its source, which has grown since. Its copy can be replaced at no
 * loss. Any other file needs `force`, and even that does not trade a trace for a result. */
static pfw_status check_earlier(job *j, const char *copy, bool *is_stale, pfw_error *err)
{
    const pfw_output_set *outputs = &j->c->outputs;
    struct stat info;
    *is_stale = false;
    if (lstat(copy, &info) != 0 || !S_ISREG(info.st_mode))
        return PFW_OK;
    pfw_file earlier = {.path = copy, .stamp = pfw_stamp_of(&info)};
    pfw_text_comparison found;
    PFW_TRY(pfw_compare_texts(&(pfw_input){.file = &earlier},
                              &(pfw_input){.file = (pfw_file *)j->source}, PFW_COMPARE_WHOLE,
                              outputs->stop, &found, err));
    if (found.likeness == PFW_TEXTS_SAME || found.likeness == PFW_FIRST_IS_START) {
        *is_stale = j->c->options.remove_sources;
        return PFW_OK;
    }
    if (pfw_is_own_result(j->source->path) && !pfw_is_own_result(copy))
        return pfw_fail_os(err, EEXIST, "%s is a trace, and %s only a result; rename that", copy,
                           j->source->path);
    return outputs->how.force
               ? PFW_OK
               : pfw_fail_os(err, EEXIST,
                             "%s has text that %s lacks, so it is not replaced without "
                             "--force",
                             copy, j->source->path);
}

static pfw_status compress_file(compressor *c, const pfw_file *file, pfw_error *err)
{
    char copy[PATH_MAX];
    job *j = pfw_arena_zero(&c->arena, sizeof *j);
    if (!j)
        return pfw_fail_memory(err);
    *j = (job){.c = c, .source = file};
    if (file->is_pipe || file->is_stdin)
        return pfw_fail(err, PFW_EIO, "%s is no file to put a copy beside; use gzip", file->path);
    if (snprintf(copy, sizeof copy, "%s.gz", file->path) >= (int)sizeof copy)
        return pfw_fail_os(err, ENAMETOOLONG, "cannot compress %s", file->path);
    if (c->outputs.how.verify == PFW_VERIFY_ONLY)
        return verify_previous(j, copy, err);
    PFW_TRY(enter_directory(c, file->path, err));
    if (file->os_errno)
        return pfw_fail_os(err, file->os_errno, "cannot read %s", file->path);
    bool is_stale;
    PFW_TRY(check_earlier(j, copy, &is_stale, err));
    if (is_stale)
        PFW_TRY(pfw_output_set_allow(&c->outputs, copy, err));
    PFW_TRY(pfw_output_set_add(&c->outputs, pfw_base_name(copy).data, &j->copy, err));
    int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    pfw_status st = fd < 0 || fstat(fd, &j->before) != 0
                        ? pfw_fail_os(err, errno, "cannot read %s", file->path)
                        : copy_members(j, fd, err);
    if (fd >= 0)
        close(fd);
    return st;
}

/* Other programs own the JSON files in a folder, and look for them by name. */
static bool is_unasked(const pfw_file *file)
{
    return file->is_fallback && !file->named;
}

static bool is_wanted(const pfw_file *file)
{
    return !is_unasked(file) && !pfw_text_ends_nocase(pfw_text_of(file->path), ".gz");
}

static pfw_status compress_all(compressor *c, pfw_error *err)
{
    pfw_trace *trace = c->trace;
    pfw_reshape_summary *summary = &c->outputs.summary;
    if (c->outputs.how.plain || c->options.member_bytes > LONGEST_MEMBER)
        return pfw_fail(err, PFW_EINVAL, "the output must be gzip, in members of at most 256 MiB");
    if (c->options.remove_sources && c->outputs.how.verify == PFW_VERIFY_ONLY)
        return pfw_fail(err, PFW_EINVAL, "verifying an earlier copy removes no source");
    c->options.member_bytes = c->options.member_bytes ? c->options.member_bytes : 4 << 20;
    c->outputs.audience.readers = PFW_OWNER_ONLY; /* until each copy is whole */
    PFW_TRY(pfw_trace_begin_with_copies(trace, err));
    size_t fallbacks = 0;
    for (size_t i = 0; i < trace->input_count; i++) {
        fallbacks += is_unasked(trace->inputs[i].file);
        c->progress.files_total += is_wanted(trace->inputs[i].file);
        c->progress.bytes_total +=
            is_wanted(trace->inputs[i].file) * trace->inputs[i].file->stamp.size;
    }
    if (fallbacks && fallbacks == trace->input_count)
        return pfw_fail(
            err, PFW_ENOTFOUND,
            "no .pfw or .pfw.gz files found; to compress a Chrome trace such as %s, name it",
            trace->inputs[0].file->path);
    for (size_t i = 0; i < trace->input_count; i++) {
        pfw_error cause;
        if (!is_wanted(trace->inputs[i].file))
            continue;
        pfw_status st = compress_file(c, trace->inputs[i].file, &cause);
        if (c->packer_failed || ends_the_call(st))
            return pfw_fail_as(err, &cause);
        if (st != PFW_OK)
            fail_file(c, &cause);
        c->progress.files_done++;
    }
    PFW_TRY(pfw_packer_drain(c->outputs.packer, err));
    if (summary->files_failed)
        return pfw_fail(err, PFW_EPARTIAL, "%" PRIu64 " of %" PRIu64 " files failed, and were kept",
                        summary->files_failed, c->progress.files_total);
    summary->verified = summary->files_read && (c->outputs.how.verify || c->options.remove_sources);
    return PFW_OK;
}

pfw_status pfw_compress(pfw_trace *trace, const pfw_compress_options *options,
                        const pfw_write_options *how, pfw_reshape_summary *summary, pfw_error *err)
{
    if (!trace)
        return pfw_fail(err, PFW_EINVAL, "no trace given");
    /* Its purpose is to save space, so it spends more time than a split does. */
    compressor c = {.trace = trace, .outputs.default_level = 4};
    pfw_status st =
        pfw_output_set_begin(&c.outputs, how, trace->options.threads, &trace->stop, err);
    if (st == PFW_OK)
        st = pfw_options_read(&c.options, sizeof c.options, options, err);
    if (st == PFW_OK)
        st = compress_all(&c, err);
    pfw_output_set_end(&c.outputs, summary);
    pfw_buf_free(&c.block);
    pfw_buf_free(&c.rest);
    pfw_arena_free(&c.arena);
    return st;
}
