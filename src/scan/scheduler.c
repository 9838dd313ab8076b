/*
 * scheduler.c - hands out jobs, and delivers their results in order.
 *
 * A worker stays on one file while it can, since that needs no waiting. When
 * files run out, or results ahead of their turn fill the memory budget, workers
 * share a file. The first unreported file may always have a few jobs under way,
 * whatever the budget, so the scan cannot deadlock.
 */
#include <stdlib.h>

#include "scan/engine.h"

/* A job's output on its way to `emit`. */
typedef struct job_result {
    struct job_result *next;
    struct open_file *file;
    uint64_t sequence;
    pfw_job_output output;
    size_t charged; /* to the memory budget */
} job_result;

/* One file, from its first job until it is reported. */
typedef struct open_file {
    pfw_file_scan scan;
    size_t number;  /* among the engine's inputs */
    size_t bundled; /* the files that its one job reads, itself included; 0 if it leads no bundle */

    /* Under the lock. */
    bool fetching;
    bool drained;     /* its last job has been handed out */
    unsigned helpers; /* workers that are inflating its members */
    uint64_t issued, emitted;
    job_result *first, *last; /* waiting, by sequence */
    size_t charged;
} open_file;

typedef struct {
    pfw_engine *engine;
    const pfw_consumer *consumer;
    unsigned threads;
    volatile int stopping;

    pthread_mutex_t lock;
    pthread_cond_t job_ready; /* idle workers wake one by one, each waking the next */
    open_file **files;        /* by input; NULL before head and from opened on */
    size_t head;              /* the first file not yet reported */
    size_t opened;            /* files that have had a job */
    open_file **open;         /* those that are not drained, in order; at most `threads` */
    size_t open_count;
    size_t roots, most_roots; /* begun by unreported files; each may keep a store open */
    size_t charged;           /* bytes that wait for their turn */
    bool emitting;
    job_result *unordered, *spare;
    size_t spare_count;
    pfw_progress progress;
    pfw_error failure;     /* the first that ended the scan */
    open_file *stopped_in; /* if the consumer ended it */
    uint64_t stop_row;
} scheduler;

static void lock(scheduler *s)
{
    pthread_mutex_lock(&s->lock);
}

static void unlock(scheduler *s)
{
    pthread_mutex_unlock(&s->lock);
}

/* Under the lock. cause is NULL for a stop that is no failure. */
static void stop_scan(scheduler *s, const pfw_error *cause)
{
    if (!s->stopping && cause)
        s->failure = *cause;
    __atomic_store_n(&s->stopping, 1, __ATOMIC_RELAXED);
    pthread_cond_broadcast(&s->job_ready);
    for (size_t i = s->head; i < s->opened; i++)
        pfw_abandon_file(&s->files[i]->scan);
}

/* Lets the next job fetch. If this one was the last, the file is drained. */
static void end_fetching(scheduler *s, open_file *file, bool last, uint64_t bytes_on_disk)
{
    lock(s);
    file->fetching = false;
    file->drained = last;
    s->progress.bytes_done += bytes_on_disk;
    if (last) {
        size_t kept = 0;
        for (size_t i = 0; i < s->open_count; i++)
            if (s->open[i] != file)
                s->open[kept++] = s->open[i];
        s->open_count = kept;
        s->progress.files_done += PFW_MAX(file->bundled, 1);
    }
    pfw_progress progress = s->progress;
    pthread_cond_signal(&s->job_ready);
    unlock(s);
    if (s->engine->shows_progress)
        pfw_show_progress(s->engine->pass.trace, &progress);
}

static void free_results(const scheduler *s, job_result *result)
{
    for (job_result *next; result; result = next) {
        next = result->next;
        if (s->consumer->clear)
            s->consumer->clear(&result->output.buffer);
        pfw_buf_free(&result->output.buffer.text);
        pfw_buf_free(&result->output.buffer.marks);
        free(result);
    }
}

static void free_file(const scheduler *s, open_file *file)
{
    free_results(s, file->first);
    pfw_file_scan_free(&file->scan);
    free(file);
}

/* ---- Handing out jobs. All under the lock. ---- */

static void stop_for_memory(scheduler *s)
{
    pfw_error cause;
    (void)pfw_fail_memory(&cause);
    stop_scan(s, &cause);
}

static bool begins_root(const scheduler *s, size_t input)
{
    if (!s->engine->pass.stores || input == 0)
        return false;
    return !pfw_files_share_root(s->engine->inputs[input - 1].file, s->engine->inputs[input].file);
}

static bool may_open(const scheduler *s)
{
    return s->opened < s->engine->input_count && s->open_count < s->threads &&
           (s->roots < s->most_roots || !begins_root(s, s->opened));
}

static open_file *add_file(scheduler *s)
{
    open_file *file = calloc(1, sizeof *file);
    if (!file) {
        stop_for_memory(s);
        return NULL;
    }
    const pfw_input *input = &s->engine->inputs[s->opened];
    const pfw_share *share = s->consumer->share;
    pfw_file_scan_init(&file->scan, &s->engine->pass, input);
    file->scan.is_visit = share && share->uses[input->number] == PFW_VISITS;
    file->number = s->opened;
    s->roots += begins_root(s, s->opened);
    return s->files[s->opened++] = file;
}

/* The other files of a bundle have no jobs, and are reported right after its first. */
static open_file *open_next(scheduler *s)
{
    size_t count = pfw_bundle_size(s->engine, s->opened);
    open_file *file = add_file(s);
    for (size_t i = 1; file && i < count; i++) {
        open_file *follower = add_file(s);
        if (!follower)
            return NULL;
        follower->drained = true;
    }
    if (file) {
        file->bundled = count > 1 ? count : 0;
        s->open[s->open_count++] = file;
    }
    return file;
}

static bool has_job(const open_file *file)
{
    return file && !file->fetching && !file->drained;
}

static bool is_over_budget(const scheduler *s)
{
    uint64_t budget = s->engine->pass.trace->options.memory_budget;
    return s->charged > (s->consumer->tuning.slow_emit ? budget / 4 : budget);
}

static open_file *choose_file(scheduler *s, size_t last_input)
{
    if (is_over_budget(s) && s->head < s->opened) {
        open_file *head = s->files[s->head];
        bool has_room = head && head->issued - head->emitted < 2 * (uint64_t)s->threads;
        return has_room && has_job(head) ? head : NULL;
    }
    if (last_input < s->opened && has_job(s->files[last_input]))
        return s->files[last_input];
    if (may_open(s))
        return open_next(s);
    for (size_t i = 0; i < s->open_count; i++)
        if (has_job(s->open[i]))
            return s->open[i];
    return NULL;
}

static void deliver_what_is_due(scheduler *s);

/* Has an idle worker inflate ahead in some file, if it can. It leaves the lock meanwhile. */
static bool help_a_file(scheduler *s)
{
    for (size_t i = 0; i < s->open_count && !is_over_budget(s); i++) {
        open_file *file = s->open[i];
        pfw_members *members = file->scan.text.members;
        if (!members || !pfw_members_have_work(members))
            continue;
        file->helpers++;
        pthread_cond_signal(&s->job_ready);
        unlock(s);
        pfw_members_help(members);
        lock(s);
        file->helpers--;
        deliver_what_is_due(s);
        return true;
    }
    return false;
}

/* Waits for a job. NULL if none will come. */
static job_result *take_job(scheduler *s, size_t last_input)
{
    open_file *file = NULL;
    while (!s->stopping && !(file = choose_file(s, last_input))) {
        if (s->stopping || (s->opened == s->engine->input_count && !s->open_count))
            break;
        if (!help_a_file(s))
            pthread_cond_wait(&s->job_ready, &s->lock);
    }
    if (!file || s->opened < s->engine->input_count || s->open_count > 1)
        pthread_cond_signal(&s->job_ready);
    if (!file)
        return NULL;
    job_result *result = s->spare;
    if (result) {
        s->spare = result->next;
        s->spare_count--;
    } else if (!(result = calloc(1, sizeof *result))) {
        stop_for_memory(s);
        return NULL;
    }
    pfw_output_buffer buffer = result->output.buffer;
    buffer.text.size = buffer.marks.size = buffer.held_bytes = 0;
    buffer.stop_row = UINT64_MAX;
    *result = (job_result){.file = file,
                           .sequence = file->issued++,
                           .output = {.buffer = buffer, .nameless_row = UINT64_MAX}};
    file->fetching = true;
    return result;
}

/* ---- Delivering results. Entered and left under the lock. ---- */

static void enqueue(scheduler *s, job_result *result)
{
    open_file *file = result->file;
    result->charged = sizeof *result + result->output.buffer.text.capacity +
                      result->output.buffer.marks.capacity + result->output.buffer.held_bytes;
    s->charged += result->charged;
    if (file->drained && result->sequence + 1 == file->issued) {
        for (size_t i = 0; i < PFW_MAX(file->bundled, 1); i++) {
            const pfw_report *report = &s->files[file->number + i]->scan.report;
            file->charged += sizeof *file + report->context.bytes + report->damage.places.capacity;
        }
        s->charged += file->charged;
    }

    job_result **link = &s->unordered;
    if (s->consumer->ordered) {
        bool is_latest = file->first && file->last->sequence < result->sequence;
        for (link = is_latest ? &file->last->next : &file->first;
             *link && (*link)->sequence < result->sequence;)
            link = &(*link)->next;
        if (!*link)
            file->last = result;
    }
    result->next = *link;
    *link = result;
}

static job_result *dequeue(scheduler *s, open_file *head)
{
    job_result **link = s->consumer->ordered ? &head->first : &s->unordered;
    job_result *result = *link;
    if (!result || (s->consumer->ordered && result->sequence != head->emitted))
        return NULL;
    *link = result->next;
    result->next = NULL;
    return result;
}

static void emit(scheduler *s, job_result *result)
{
    const pfw_consumer *consumer = s->consumer;
    open_file *file = result->file;
    pfw_error err;
    unlock(s);
    pfw_status st =
        consumer->emit ? consumer->emit(consumer->state, &result->output.buffer, &err) : PFW_OK;
    if (consumer->clear)
        consumer->clear(&result->output.buffer);
    if (!file->scan.is_visit)
        pfw_totals_add(&s->engine->outcome.totals, &result->output.totals);
    file->scan.nameless_row = PFW_MIN(file->scan.nameless_row, result->output.nameless_row);
    lock(s);

    if (st != PFW_OK) {
        stop_scan(s, &err);
    } else if (result->output.buffer.stop_row != UINT64_MAX) {
        s->stopped_in = file;
        s->stop_row = result->output.buffer.stop_row;
        stop_scan(s, NULL);
    }
    file->emitted++;
    s->charged -= result->charged;
    if (s->spare_count < 2 * (size_t)s->threads) {
        result->next = s->spare;
        s->spare = result;
        s->spare_count++;
    } else {
        free_results(s, result);
    }
}

static pfw_status end_file(pfw_engine *engine, open_file *file, pfw_error *err)
{
    const pfw_consumer *consumer = engine->pass.consumer;
    pfw_file_scan *scan = &file->scan;
    pfw_file_end end = {.input = pfw_shown_number(engine, scan->input),
                        .is_visit = scan->is_visit,
                        .error = scan->error,
                        .report = &scan->report,
                        .context = &scan->context,
                        .entry_state = scan->index.state,
                        .index_home = pfw_store_home(scan->index.store),
                        .indexed_now = pfw_build_end(scan)};
    end.obstacle = scan->build.obstacle;
    /* A fresh entry that was not good to the end is as good as stale. */
    if (end.entry_state == PFW_ENTRY_FRESH && !scan->stored.active)
        end.entry_state = PFW_ENTRY_STALE;
    engine->outcome.files_by_state[end.entry_state] += !scan->is_visit;
    engine->outcome.events_in_files += scan->report.events;
    if (consumer->share)
        engine->pass.trace->held_input = end.input;
    pfw_status st = pfw_check_passes_agree(scan, err);
    if (st == PFW_OK && consumer->end_file)
        st = consumer->end_file(consumer->state, &end, err);
    pfw_warn_of_file(engine, scan, file->scan.nameless_row, UINT64_MAX);
    return st;
}

static void report_file(scheduler *s, open_file *file)
{
    s->files[s->head++] = NULL;
    s->charged -= file->charged;
    unlock(s);
    pfw_error err;
    pfw_status st = end_file(s->engine, file, &err);
    bool began_root = begins_root(s, file->number);
    free_file(s, file);
    lock(s);
    s->roots -= began_root;
    if (began_root)
        pthread_cond_signal(&s->job_ready);
    if (st != PFW_OK)
        stop_scan(s, &err);
}

static void deliver_what_is_due(scheduler *s)
{
    if (s->emitting)
        return;
    s->emitting = true;
    while (!s->stopping && s->head < s->opened) {
        open_file *head = s->files[s->head];
        bool was_over_budget = is_over_budget(s);
        job_result *result = dequeue(s, head);
        if (result)
            emit(s, result);
        else if (head->drained && head->emitted == head->issued && !head->helpers)
            report_file(s, head);
        else
            break;
        if (was_over_budget)
            pthread_cond_signal(&s->job_ready);
    }
    s->emitting = false;
}

/* ---- Running ---- */

/* No one else touches a bundle's places in s->files until its result is in. */
static pfw_status do_bundle(scheduler *s, pfw_worker *worker, unsigned index, job_result *result,
                            pfw_error *err)
{
    pfw_bundle bundle = {.count = result->file->bundled};
    uint64_t bytes = 0;
    for (size_t i = 0; i < bundle.count; i++) {
        bundle.scans[i] = &s->files[result->file->number + i]->scan;
        bytes += bundle.scans[i]->input->file->stamp.size;
    }
    PFW_TRY(pfw_read_bundle(s->engine, &bundle, worker, index, &result->output, err));
    end_fetching(s, result->file, true, bytes);
    return PFW_OK;
}

static pfw_status do_job(scheduler *s, pfw_worker *worker, unsigned index, job_result *result,
                         pfw_error *err)
{
    worker->fetched.size = 0;
    if (result->file->bundled)
        return do_bundle(s, worker, index, result, err);
    pfw_job job = {.scan = &result->file->scan,
                   .worker = worker,
                   .sequence = result->sequence,
                   .outlines = &result->output.buffer.marks};
    PFW_TRY(pfw_job_fetch(&job, err));
    end_fetching(s, result->file, job.is_last, job.bytes_on_disk);
    result->output.totals = job.pruned;
    return pfw_finish_job(s->engine, &job, index, &result->output, err);
}

static void work(void *shared, unsigned index)
{
    scheduler *s = shared;
    pfw_worker worker = {0};
    size_t last_input = SIZE_MAX;
    lock(s);
    for (job_result *result; (result = take_job(s, last_input));) {
        last_input = result->file->number;
        unlock(s);
        pfw_error err;
        pfw_status st = do_job(s, &worker, index, result, &err);
        lock(s);
        if (st != PFW_OK) {
            free_results(s, result);
            stop_scan(s, &err);
        } else {
            enqueue(s, result);
            deliver_what_is_due(s);
        }
    }
    unlock(s);
    pfw_worker_free(&worker);
}

/* Reports the damage that was seen before the consumer ended the scan. */
static void warn_after_stop(scheduler *s)
{
    s->engine->outcome.stopped = true;
    for (size_t i = s->head; i < s->opened; i++) {
        open_file *file = s->files[i];
        if (!s->consumer->ordered || file == s->stopped_in)
            pfw_warn_of_file(s->engine, &file->scan, file->scan.nameless_row,
                             s->consumer->ordered ? s->stop_row : UINT64_MAX);
    }
}

static pfw_progress work_to_do(const pfw_engine *engine)
{
    pfw_progress progress = {.files_total = engine->input_count};
    bool is_size_known = true;
    for (size_t i = 0; i < engine->input_count; i++) {
        progress.bytes_total += engine->inputs[i].file->stamp.size;
        is_size_known &= !engine->inputs[i].pipe;
    }
    progress.bytes_total *= is_size_known;
    return progress;
}

pfw_status pfw_schedule(pfw_engine *engine, pfw_error *err)
{
    unsigned threads = engine->pass.trace->options.threads;
    scheduler s = {.engine = engine,
                   .consumer = engine->pass.consumer,
                   .threads = threads,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .job_ready = PTHREAD_COND_INITIALIZER,
                   .files = calloc(engine->input_count + threads, sizeof(open_file *)),
                   .most_roots = PFW_MIN(pfw_stores_at_once(), (size_t)2 * threads),
                   .progress = work_to_do(engine)};
    if (!s.files)
        return pfw_fail_memory(err);
    s.open = s.files + engine->input_count;
    engine->pass.last_input = engine->input_count ? &engine->inputs[engine->input_count - 1] : NULL;
    engine->pass.stop.flag = &s.stopping;
    pfw_run_workers(threads, work, &s);
    engine->pass.stop.flag = NULL;
    if (s.stopped_in && s.failure.code == PFW_OK)
        warn_after_stop(&s);

    for (; s.head < s.opened; s.head++)
        free_file(&s, s.files[s.head]);
    free(s.files);
    free_results(&s, s.unordered);
    free_results(&s, s.spare);
    pthread_cond_destroy(&s.job_ready);
    pthread_mutex_destroy(&s.lock);
    return s.failure.code == PFW_OK ? PFW_OK : pfw_fail_as(err, &s.failure);
}
