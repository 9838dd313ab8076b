/* reader.c - pfw_reader: a scan on a thread of its own, behind a bounded queue. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/options.h"
#include "ops/read/read.h"
#include "ops/view/view.h"

struct pfw_reader {
    pfw_trace *trace;
    pfw_filter filter;
    pfw_read_options options;
    pfw_field_list columns;
    pfw_schema *schema; /* if it was given */
    pfw_arena strings;
    pfw_stop caller_stop;
    volatile int closing;
    pid_t process;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    pfw_piece *first, *last;
    size_t queued_bytes;
    bool ended;
    pfw_error result; /* its code is PFW_OK after a clean end */
    pfw_summary summary;
};

static size_t cost_of(const pfw_piece *piece)
{
    return piece->size + 1024;
}

static struct timespec deadline_in(int milliseconds)
{
    int64_t due = pfw_now_ms() + milliseconds;
    return (struct timespec){.tv_sec = due / 1000, .tv_nsec = due % 1000 * 1000000};
}

/* Under the lock. The pause may last for ever, so it must not keep others from the index. */
static void pause_scan(pfw_reader *r)
{
    enum { PATIENCE_MS = 200 };
    struct timespec deadline = deadline_in(PATIENCE_MS);
    if (pthread_cond_timedwait(&r->changed, &r->lock, &deadline) != ETIMEDOUT || !r->trace->stores)
        return;
    pthread_mutex_unlock(&r->lock);
    pfw_stores_give_way(r->trace->stores);
    pthread_mutex_lock(&r->lock);
}

/* The scan holds results for ordering too, so the queue takes a part of the budget. */
static pfw_status enqueue(void *state, pfw_piece *piece, pfw_error *err)
{
    pfw_reader *r = state;
    pthread_mutex_lock(&r->lock);
    while (r->first && r->queued_bytes > r->trace->options.memory_budget / 4 && !r->closing)
        pause_scan(r);
    *(r->first ? &r->last->next : &r->first) = piece;
    r->last = piece;
    r->queued_bytes += cost_of(piece);
    bool closing = r->closing;
    pthread_cond_broadcast(&r->changed);
    pthread_mutex_unlock(&r->lock);
    return closing ? pfw_fail_canceled(err) : PFW_OK;
}

static bool reads_table(const pfw_read_options *options)
{
    return options->mode == PFW_READ_EVENTS || options->mode == PFW_READ_SPANS;
}

static pfw_status select_columns(pfw_reader *r, pfw_schema **out, pfw_error *err)
{
    const pfw_read_options *o = &r->options;
    if (o->place_count)
        return pfw_schema_select(r->schema, o->places, (size_t)o->place_count, o->compact, out,
                                 err);
    size_t count = r->schema->columns.count;
    uint32_t *all = pfw_arena_alloc(&r->strings, (count + 1) * sizeof *all);
    for (uint32_t i = 0; all && i < count; i++)
        all[i] = i;
    return all ? pfw_schema_select(r->schema, all, count, o->compact, out, err)
               : pfw_fail_memory(err);
}

static pfw_status read_table(pfw_reader *r, pfw_read *read, pfw_error *err)
{
    bool of_events = r->options.mode == PFW_READ_EVENTS;
    if (!r->schema)
        PFW_TRY((of_events ? pfw_events_schema : pfw_spans_schema)(r->trace, &r->schema, err));
    pfw_batch_plan plan = {.batch_rows = r->options.batch_rows};
    pfw_status st = select_columns(r, &plan.schema, err);
    if (st == PFW_OK && r->options.only_schema)
        st = pfw_sink_empty(plan.schema, read->sink, read->sink_state, err);
    else if (st == PFW_OK)
        st = (of_events ? pfw_read_events_table : pfw_read_spans_table)(read, plan, err);
    pfw_schema_release(plan.schema);
    return st;
}

static pfw_status read_prepared(pfw_reader *r, pfw_read *read, pfw_error *err)
{
    const pfw_read_options *options = &r->options;
    if (options->mode == PFW_READ_RECORDS)
        return pfw_read_records(read, err);
    if (reads_table(options))
        return read_table(r, read, err);
    if (options->mode != PFW_READ_ARROW)
        return pfw_read_text(read, options->mode == PFW_READ_LINES, err);
    pfw_column_choice choice = {.flatten = options->flatten,
                                .normalize = options->normalize,
                                .fields = r->columns.count ? &r->columns : NULL,
                                .is_compact = options->compact};
    return pfw_read_batches(read, (pfw_batch_plan){r->schema, &choice, options->batch_rows}, err);
}

static pfw_status read_all(pfw_reader *r, pfw_summary *summary, pfw_error *err)
{
    if (r->options.as_view) {
        pfw_view_options view = {.struct_size = sizeof view, .no_metadata = r->options.no_metadata};
        pfw_batcher batcher = {.schema = r->schema ? pfw_schema_hold(r->schema) : NULL,
                               .batch_rows = r->options.batch_rows,
                               .sink = enqueue,
                               .sink_state = r,
                               .flatten = r->options.flatten};
        pfw_status st =
            pfw_view_as_batches(r->trace, &r->filter, &view, NULL, &batcher, summary, err);
        pfw_batcher_free(&batcher);
        return st;
    }
    pfw_plan plan = {0};
    pfw_read read = {.trace = r->trace, .plan = &plan, .sink = enqueue, .sink_state = r};
    pfw_status st = pfw_prepare(r->trace, &r->filter, NULL, &plan, err);
    if (st == PFW_OK)
        st = read_prepared(r, &read, err);
    pfw_summarize_scan(r->trace, &plan, &read.totals, summary);
    pfw_plan_free(&plan);
    return st;
}

static void *reader_main(void *state)
{
    pfw_reader *r = state;
    pfw_error result;
    pfw_summary summary = {.struct_size = sizeof summary};
    result.code = read_all(r, &summary, &result);
    pthread_mutex_lock(&r->lock);
    r->result = result;
    r->summary = summary;
    r->ended = true;
    pthread_cond_broadcast(&r->changed);
    pthread_mutex_unlock(&r->lock);
    return NULL;
}

static pfw_status keep_list(pfw_reader *r, const char *const **list, size_t count, pfw_error *err)
{
    const char **kept = pfw_arena_alloc(&r->strings, (count + 1) * sizeof *kept);
    for (size_t i = 0; kept && i < count; i++)
        if (!(kept[i] = pfw_arena_copy(&r->strings, pfw_text_of((*list)[i])).data))
            return pfw_fail_memory(err);
    *list = kept;
    return kept ? PFW_OK : pfw_fail_memory(err);
}

static pfw_status keep_filter(pfw_reader *r, const pfw_filter *given, pfw_error *err)
{
    pfw_filter *f = &r->filter;
    PFW_TRY(pfw_options_read(f, sizeof *f, given, err));
    f->struct_size = sizeof *f;
    const char **parts[] = {&f->query,      &f->preset,       &f->recipe,
                            &f->time_range, &f->min_duration, &f->max_duration,
                            &f->at,         &f->during,       &f->run};
    bool selects = f->category_count || f->name_count;
    for (size_t i = 0; i < PFW_COUNT(parts); i++) {
        selects |= *parts[i] && **parts[i];
        if (*parts[i] && !(*parts[i] = pfw_arena_copy(&r->strings, pfw_text_of(*parts[i])).data))
            return pfw_fail_memory(err);
    }
    if (selects && (r->options.mode == PFW_READ_LINES || r->options.mode == PFW_READ_BYTES))
        return pfw_fail(err, PFW_EINVAL,
                        "a file's own text cannot be filtered; read records instead");
    PFW_TRY(pfw_filter_check(f, err));
    PFW_TRY(keep_list(r, &f->categories, f->category_count, err));
    return keep_list(r, &f->names, f->name_count, err);
}

static pfw_status keep_table_options(pfw_reader *r, pfw_error *err)
{
    pfw_read_options *o = &r->options;
    if (!reads_table(o))
        return o->place_count || o->only_schema
                   ? pfw_fail(err, PFW_EINVAL, "places and only_schema are for reading a table")
                   : PFW_OK;
    if (o->flatten || o->normalize || o->columns || o->as_view || o->only_path ||
        (o->compact && o->mode == PFW_READ_SPANS))
        return pfw_fail(err, PFW_EINVAL, "those options are not for reading that table");
    if (!o->place_count)
        return PFW_OK;
    if (!o->places || o->place_count > UINT32_MAX)
        return pfw_fail(err, PFW_EINVAL, "place_count does not agree with places");
    size_t size = (size_t)o->place_count * sizeof *o->places;
    void *places = pfw_arena_alloc(&r->strings, size);
    if (!places)
        return pfw_fail_memory(err);
    o->places = memcpy(places, o->places, size);
    return PFW_OK;
}

static pfw_status keep_options(pfw_reader *r, const pfw_read_options *given, pfw_error *err)
{
    enum { DEFAULT_BATCH_ROWS = 10000 };
    pfw_read_options *o = &r->options;
    PFW_TRY(pfw_options_read(o, sizeof *o, given, err));
    bool reshapes = o->flatten || o->normalize || o->compact;
    if (o->mode > PFW_READ_SPANS)
        return pfw_fail(err, PFW_EINVAL, "unknown read mode %u", o->mode);
    PFW_TRY(keep_table_options(r, err));
    if (o->mode != PFW_READ_ARROW && !reads_table(o) &&
        (reshapes || o->columns || o->as_view || o->only_path || o->like))
        return pfw_fail(err, PFW_EINVAL, "those options are for reading Arrow batches");
    if (o->as_view ? o->normalize || o->compact || o->columns : o->no_metadata)
        return pfw_fail(err, PFW_EINVAL,
                        "a view has the records' own columns, and only a view has no_metadata");
    if (o->columns && o->normalize)
        return pfw_fail(err, PFW_EINVAL, "choose either columns or the normalized ones");
    if (o->like && !o->like->schema)
        return pfw_fail(err, PFW_EINVAL, "`like` is no Arrow batch");
    r->schema = o->like ? pfw_schema_hold(o->like->schema) : NULL;
    if (o->only_path &&
        !(r->trace->only_path = pfw_arena_copy(&r->strings, pfw_text_of(o->only_path)).data))
        return pfw_fail_memory(err);
    if (o->more_files && !o->only_path)
        return pfw_fail(err, PFW_EINVAL, "more_files counts from only_path, which is not given");
    r->trace->only_more = (size_t)o->more_files;
    o->batch_rows = o->batch_rows ? o->batch_rows : DEFAULT_BATCH_ROWS;
    return o->columns ? pfw_field_list_parse(&r->columns, pfw_text_of(o->columns), err) : PFW_OK;
}

/* Signals stay with the caller's threads. */
static pfw_status start_thread(pfw_reader *r, pfw_error *err)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&r->thread, NULL, reader_main, r);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure ? pfw_fail_os(err, failure, "cannot start a thread") : PFW_OK;
}

static void free_reader(pfw_reader *r)
{
    for (pfw_piece *piece = r->first, *next; piece; piece = next) {
        next = piece->next;
        pfw_piece_free(piece);
    }
    pfw_trace_close(r->trace);
    pfw_field_list_free(&r->columns);
    pfw_schema_release(r->schema);
    pfw_arena_free(&r->strings);
    pthread_cond_destroy(&r->changed);
    pthread_mutex_destroy(&r->lock);
    free(r);
}

pfw_status pfw_reader_open(pfw_trace *trace, const pfw_filter *filter,
                           const pfw_read_options *options, pfw_reader **out, pfw_error *err)
{
    pfw_reader *r = trace && out ? malloc(sizeof *r) : NULL;
    if (out)
        *out = NULL;
    if (!r) {
        bool given = trace && out;
        pfw_trace_close(trace);
        return given ? pfw_fail_memory(err) : pfw_fail(err, PFW_EINVAL, "no trace given");
    }
    *r = (pfw_reader){.trace = trace,
                      .caller_stop = trace->stop,
                      .process = getpid(),
                      .lock = PTHREAD_MUTEX_INITIALIZER};
    trace->stop = (pfw_stop){&r->closing, &r->caller_stop};
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&r->changed, &steady);
    pthread_condattr_destroy(&steady);

    pfw_status st = keep_options(r, options, err);
    if (st == PFW_OK)
        st = keep_filter(r, filter, err);
    if (st == PFW_OK)
        st = start_thread(r, err);
    if (st == PFW_OK)
        *out = r;
    else
        free_reader(r);
    return st;
}

pfw_status pfw_reader_next(pfw_reader *r, int timeout_ms, pfw_piece **piece, pfw_error *err)
{
    *piece = NULL;
    if (getpid() != r->process)
        return pfw_fail(err, PFW_EINVAL,
                        "a read cannot go on after a fork; start another in the child");
    struct timespec deadline = deadline_in(timeout_ms);
    pfw_status st = PFW_OK;
    pthread_mutex_lock(&r->lock);
    for (int waited = 0; !r->first && !r->ended && waited != ETIMEDOUT;)
        waited = timeout_ms < 0 ? pthread_cond_wait(&r->changed, &r->lock)
                                : pthread_cond_timedwait(&r->changed, &r->lock, &deadline);
    if ((*piece = r->first)) {
        r->first = r->first->next;
        r->queued_bytes -= cost_of(*piece);
        pthread_cond_broadcast(&r->changed);
    } else if (!r->ended) {
        st = pfw_fail(err, PFW_ETIMEOUT, "nothing was read yet");
    } else if (r->result.code != PFW_OK) {
        st = pfw_fail_as(err, &r->result);
    }
    pthread_mutex_unlock(&r->lock);
    return st;
}

void pfw_reader_summary(const pfw_reader *reader, pfw_summary *summary)
{
    pfw_result_write(summary, &reader->summary, sizeof reader->summary);
}

void pfw_reader_close(pfw_reader *r)
{
    /* In a forked child the thread is gone, and left its state in mid-step. */
    if (!r || getpid() != r->process)
        return;
    pthread_mutex_lock(&r->lock);
    __atomic_store_n(&r->closing, 1, __ATOMIC_RELAXED);
    pthread_cond_broadcast(&r->changed);
    pthread_mutex_unlock(&r->lock);
    pthread_join(r->thread, NULL);
    free_reader(r);
}
