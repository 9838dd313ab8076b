/*
 * open.c - finds a timeline in the user's cache, or makes it and leaves it there.
 *
 * A timeline is of a whole set and has the names of all its traces, so it is no part of a store
 * that others may read. The timelines of a folder of traces are a run of their own in the cache,
 * which is evicted as any other. Each is a file that is named after its fingerprint.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/options.h"
#include "ops/timeline/timeline.h"

#define FILE_PREFIX "timeline-"

enum { MOST_KEPT = 8, NAME_SIZE = sizeof FILE_PREFIX + 16 };

typedef struct {
    pfw_store_place place;
    char home[PATH_MAX], folder[PATH_MAX], run[PATH_MAX], path[PATH_MAX];
} cache_slot;

static uint64_t with_string(uint64_t hash, const char *string)
{
    return string ? pfw_hash(pfw_text_of(string), hash) : pfw_mix(hash + 1);
}

/* 0 if something may change that this does not see. */
static uint64_t fingerprint_of(const pfw_trace *trace, const pfw_plan *plan,
                               const pfw_diagnosis_options *o)
{
    uint64_t hash =
        pfw_plan_fingerprint(plan, (uint64_t)PFW_TIMELINE_VERSION << 32 | PFW_INDEX_VERSION);
    const char *const strings[] = {pfw_version(), o->settings, o->compute, o->waits,
                                   o->steps,      o->scope,    o->preset};
    for (size_t i = 0; i < PFW_COUNT(strings); i++)
        hash = with_string(hash, strings[i]);
    hash += sizeof(pfw_lane) + sizeof(pfw_track) +
            sizeof(pfw_timeline_process); /* as they are stored */
    hash = pfw_mix(pfw_mix(hash + (uint64_t)plan->run) + trace->file_count);
    for (size_t i = 0; i < trace->input_count; i++) {
        const pfw_file *file = trace->inputs[i].file;
        if (file->is_pipe || file->is_stdin || pfw_file_is_recent(file) ||
            !pfw_may(file->path, R_OK))
            return 0;
        pfw_stamp stamp = file->stamp;
        stamp.device = 0;
        hash =
            pfw_hash((pfw_text){(const char *)&stamp, sizeof stamp}, with_string(hash, file->path));
    }
    return o->config || plan->range_count || plan->overlap_count || trace->options.strict
               ? 0
               : hash | 1;
}

static bool find_slot(const pfw_trace *trace, uint64_t fingerprint, cache_slot *s)
{
    char real[PATH_MAX], name[NAME_SIZE];
    (void)snprintf(name, sizeof name, FILE_PREFIX "%016" PRIx64, fingerprint);
    const pfw_options *options = &trace->options;
    s->place = (pfw_store_place){s->home, s->folder, true};
    return trace->input_count && !options->index_dir && options->index_mode <= PFW_INDEX_USE_ONLY &&
           pfw_real_directory_of(trace->inputs->file->path, real) &&
           snprintf(s->home, sizeof s->home, "%s (timeline)", real) < PATH_MAX &&
           pfw_cache_store_folder(&trace->cache, s->home, s->folder) &&
           pfw_directory_of(s->folder, s->run) && pfw_join_path(s->path, s->run, name);
}

/* A file's time is that of its last use. */
static void note_use(const cache_slot *s)
{
    pfw_touch(s->path);
    pfw_cache_note_use(&s->place);
}

static pfw_timeline *load_cached(const cache_slot *s, uint64_t fingerprint)
{
    pfw_timeline *t = calloc(1, sizeof *t);
    if (t && (t->fd = open(s->path, O_RDONLY | O_CLOEXEC)) >= 0 && pfw_timeline_load(t) &&
        t->head.fingerprint == fingerprint && (t->path = strdup(s->path))) {
        note_use(s);
        return t;
    }
    pfw_timeline_free(t);
    return NULL;
}

static pfw_status copy_file(int from, uint64_t size, pfw_outfile *to, const pfw_stop *stop,
                            pfw_error *err)
{
    enum { STEP = 1 << 16 };
    char block[STEP];
    for (uint64_t at = 0; at < size; at += STEP) {
        size_t step = (size_t)PFW_MIN(size - at, STEP);
        int failure = pfw_read_all_at(from, block, step, at);
        if (failure || pfw_stopped(stop))
            return failure ? pfw_fail_os(err, failure, "cannot read the timeline")
                           : pfw_fail_canceled(err);
        PFW_TRY(pfw_outfile_write(to, block, step, err));
    }
    return pfw_outfile_commit(to, err);
}

typedef struct {
    size_t count;
    uint64_t bytes;
    int64_t oldest_use;
    char oldest[NAME_SIZE];
} inventory;

static int count_file(void *state, int directory, const char *name)
{
    inventory *kept = state;
    struct stat info;
    if (strlen(name) != NAME_SIZE - 1 || !pfw_text_starts(pfw_text_of(name), FILE_PREFIX) ||
        fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return 0;
    int64_t used = pfw_stamp_of(&info).modified_ns;
    if (!kept->count++ || used < kept->oldest_use) {
        kept->oldest_use = used;
        memcpy(kept->oldest, name, NAME_SIZE);
    }
    kept->bytes += (uint64_t)info.st_size;
    return 0;
}

/* Removes the least recently used until one more may be kept, and the rest take at most `bytes`. */
static void make_room(const cache_slot *s, uint64_t bytes)
{
    char path[PATH_MAX];
    inventory kept;
    do {
        kept = (inventory){0};
        (void)pfw_each_entry(AT_FDCWD, s->run, count_file, &kept);
    } while ((kept.count >= MOST_KEPT || kept.bytes > bytes) &&
             pfw_join_path(path, s->run, kept.oldest) && unlink(path) == 0);
}

/* A folder's timelines may take half of the cache, and leave the rest to the index. */
static void store_in_cache(pfw_trace *trace, const cache_slot *s, const pfw_timeline *t)
{
    struct stat info;
    if (trace->options.index_mode != PFW_INDEX_AUTO || fstat(t->fd, &info) != 0)
        return;
    if ((uint64_t)info.st_size > trace->cache.limit / 2) {
        pfw_say(
            trace, PFW_NOTE,
            "the timeline is too large to keep; PFW_CACHE_SIZE must be at least %lluMiB for that",
            ((unsigned long long)info.st_size >> 19) + 1);
        return;
    }
    (void)unlink(s->path);
    make_room(s, trace->cache.limit / 2 - (uint64_t)info.st_size);
    pfw_cache_trim(&trace->cache, (uint64_t)info.st_size);
    pfw_outfile file = {0};
    pfw_error cause;
    pfw_status st = pfw_cache_add_run(&trace->cache, &s->place, &cause);
    if (st == PFW_OK)
        st = pfw_outfile_open(&file, s->path, (pfw_audience){.readers = PFW_OWNER_ONLY}, &cause);
    if (st == PFW_OK)
        st = copy_file(t->fd, (uint64_t)info.st_size, &file, &trace->stop, &cause);
    pfw_outfile_close(&file);
    if (st == PFW_OK)
        note_use(s);
    if (st != PFW_OK && st != PFW_ENOTFOUND && st != PFW_ECANCELED)
        pfw_say(trace, PFW_NOTE, "the timeline is not kept: %s", cause.message);
}

/* ---- Warnings are given again by a timeline that was kept. ---- */

typedef struct {
    pfw_options caller;
    pfw_buf warnings;
} listener;

static void record_warning(void *user, pfw_severity severity, const char *message)
{
    listener *l = user;
    if (severity != PFW_NOTE)
        pfw_buf_add(&l->warnings, message, strlen(message) + 1);
    if (l->caller.on_message)
        l->caller.on_message(l->caller.user, severity, message);
}

static void pass_progress(void *user, const pfw_progress *progress)
{
    const listener *l = user;
    l->caller.on_progress(l->caller.user, progress);
}

static void warn_again(pfw_trace *trace, const pfw_timeline *t)
{
    pfw_text all = pfw_timeline_text(t, t->head.warnings);
    for (size_t at = 0; at < all.size; at += strlen(all.data + at) + 1)
        pfw_say(trace, PFW_WARNING, "%s", all.data + at);
}

static pfw_status make(pfw_timeline *t, pfw_trace *trace, const pfw_filter *filter,
                       const pfw_diagnosis_options *options, pfw_error *err)
{
    listener l = {.caller = trace->options};
    trace->options.on_message = record_warning;
    trace->options.on_progress = l.caller.on_progress ? pass_progress : NULL;
    trace->options.user = &l;
    pfw_sector_writer file;
    pfw_status st = pfw_timeline_build(t, &file, trace, filter, options, err);
    trace->options = l.caller;
    size_t start = t->texts.size;
    pfw_buf_text(&t->texts, pfw_buf_view(&l.warnings));
    t->texts.failed |= l.warnings.failed;
    t->head.warnings = pfw_texts_since(t, start);
    pfw_buf_free(&l.warnings);
    if (pfw_scan_completed(st))
        PFW_TRY(pfw_timeline_seal(t, &file, err));
    pfw_buf_free(&file.unwritten);
    return st;
}

pfw_status pfw_timeline_open(pfw_trace *trace, const pfw_filter *filter,
                             const pfw_diagnosis_options *given, pfw_timeline **out, pfw_error *err)
{
    *out = NULL;
    pfw_diagnosis_options options;
    PFW_TRY(pfw_options_read(&options, sizeof options, given, err));
    options.struct_size = sizeof options;
    options.top = options.buckets = 0; /* which are about a picture */
    pfw_plan plan = {0};
    pfw_status st = pfw_plan_make(&plan, filter, err);
    if (st == PFW_OK)
        st = pfw_trace_begin(trace, NULL, err);
    uint64_t fingerprint = st == PFW_OK ? fingerprint_of(trace, &plan, &options) : 0;
    pfw_plan_free(&plan);
    PFW_TRY(st);
    cache_slot s;
    bool is_cacheable = fingerprint && find_slot(trace, fingerprint, &s);
    if (is_cacheable && (*out = load_cached(&s, fingerprint))) {
        warn_again(trace, *out);
        return PFW_OK;
    }
    PFW_TRY(pfw_timeline_new(out, err));
    (*out)->head.fingerprint = fingerprint;
    PFW_TRY(make(*out, trace, filter, &options, err));
    if (is_cacheable)
        store_in_cache(trace, &s, *out);
    return PFW_OK;
}
