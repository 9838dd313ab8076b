/* collect.c - the passes that write the job's log. */
#include <stdlib.h>

#include "event/activity.h"
#include "event/calls.h"
#include "event/key.h"
#include "event/measures.h"
#include "event/names.h"
#include "event/paths.h"
#include "model/job/log.h"

/* Events of one process in one file that follow closely on one another. */
typedef struct {
    int64_t start, end;
    size_t input;
    unsigned flags;
    bool is_open;
} stretch;

typedef struct {
    pfw_buf log, key, path;
    pfw_map stretches; /* the latest of each process, by its key and then its rank */
    bool defers_ranks; /* see pfw_bind_rank_so_far */
    pfw_buf ranks;     /* then a log of the rank records */
} worker;

typedef struct {
    pfw_trace *trace;
    pfw_buf *log;
} collector;

typedef struct {
    bool is_bound, is_notable;
    unsigned flags;
    pfw_binding host, pid, rank, name;
    pfw_measures measures;
    bool is_plain;    /* its rows are of one process, and add nothing but whole microseconds */
    uint64_t stretch; /* then the reader's number for the one that its last row was in */
} shape_memo;

/* The row at hand, and its process. */
typedef struct {
    worker *worker;
    const pfw_selected_chunk *selected;
    const pfw_shape *shape;
    uint32_t row;
    bool has_process;
    pfw_value host, pid;
    int64_t rank;
    stretch own;        /* of the rows since the process changed */
    uint64_t stretches; /* 1 + how many it has ended */
} reader;

static pfw_value arg(const reader *r, const char *path)
{
    pfw_chunk *chunk = r->selected->events->chunk;
    pfw_binding binding = pfw_bind_path(chunk, r->shape, path);
    return pfw_binding_get(&binding, chunk, r->row);
}

static int64_t number_arg(const reader *r, const char *path)
{
    int64_t number;
    return pfw_value_as_integer(arg(r, path), &number) ? number : -1;
}

static pfw_text text_of(pfw_value value)
{
    return value.kind == PFW_STRING ? (pfw_text){value.text, value.size} : pfw_text_of("");
}

/* The name behind a hash, or else the one that the record has inline. */
static pfw_text name_arg(const reader *r, pfw_fact_kind kind, const char *hash,
                         const char *inline_name)
{
    const pfw_fact *fact =
        pfw_resolve_hash(r->selected->events, kind, arg(r, hash), r->row, &(pfw_hash_memo){0});
    return fact ? fact->value : text_of(arg(r, inline_name));
}

static void put(reader *r, pfw_log_entry entry)
{
    pfw_process_id_key(&r->worker->key, r->host, r->pid);
    entry.process = pfw_buf_view(&r->worker->key);
    entry.rank = r->rank;
    pfw_log_put(&r->worker->log, &entry);
}

static void put_stretch(pfw_buf *log, const pfw_entry *entry)
{
    const stretch *s = PFW_VALUE(entry, stretch);
    pfw_log_entry events = {.kind = PFW_LOG_EVENTS,
                            .process = {entry->key.data, entry->key.size - sizeof events.rank},
                            .time = s->end,
                            .numbers = {s->start, (int64_t)s->input, s->flags}};
    memcpy(&events.rank, entry->key.data + events.process.size, sizeof events.rank);
    pfw_log_put(log, &events);
}

/* Joins the reader's stretch to the worker's if they are close, and else logs the earlier one. */
static void end_stretch(reader *r, bool may_join)
{
    worker *w = r->worker;
    if (!r->own.is_open)
        return;
    pfw_process_id_key(&w->key, r->host, r->pid);
    pfw_buf_add(&w->key, &r->rank, sizeof r->rank);
    const pfw_entry *entry =
        w->key.failed ? NULL : pfw_map_put(&w->stretches, pfw_buf_view(&w->key), sizeof(stretch));
    w->log.failed |= !entry;
    stretch *kept = entry ? PFW_VALUE(entry, stretch) : &r->own;
    bool is_close =
        (double)PFW_MAX(kept->start, r->own.start) - (double)PFW_MIN(kept->end, r->own.end) <
        (double)PFW_LONGEST_PAUSE;
    if (entry && kept->is_open && !(is_close && kept->input == r->own.input)) {
        put_stretch(&w->log, entry);
        kept->is_open = false;
    }
    if (kept->is_open)
        *kept = (stretch){PFW_MIN(kept->start, r->own.start), PFW_MAX(kept->end, r->own.end),
                          kept->input, kept->flags | r->own.flags, true};
    else
        *kept = r->own;
    if (entry && !may_join) {
        put_stretch(&w->log, entry);
        kept->is_open = false;
    }
    r->own.is_open = false;
    r->stretches++;
}

static void follow_process(reader *r, const shape_memo *memo, bool rank_may_change)
{
    pfw_chunk *chunk = r->selected->events->chunk;
    pfw_value host = pfw_binding_get(&memo->host, chunk, r->row),
              pid = pfw_binding_get(&memo->pid, chunk, r->row);
    bool is_same = r->has_process && pfw_value_same(pid, r->pid) && pfw_value_same(host, r->host);
    int64_t rank = r->rank;
    if ((!is_same || rank_may_change) &&
        (!pfw_value_as_integer(pfw_binding_get(&memo->rank, chunk, r->row), &rank) || rank < 0))
        rank = -1;
    if (!is_same || rank != r->rank)
        end_stretch(r, true);
    r->has_process = true;
    r->host = host;
    r->pid = pid;
    r->rank = rank;
}

#define FORKS "fork vfork clone clone3"
#define RENAMES "rename renameat renameat2"
#define CHDIRS "chdir fchdir"

static void log_call(reader *r, pfw_text name, const pfw_sample *sample)
{
    if (!pfw_text_among(name, FORKS " " RENAMES " " CHDIRS))
        return;
    int64_t ret = 0;
    if (pfw_value_as_integer(arg(r, "args.ret"), &ret) && ret < 0)
        return;
    pfw_log_entry entry = {.time = sample->start, .numbers = {ret}};
    entry.kind = pfw_text_among(name, FORKS)    ? PFW_LOG_FORK
                 : pfw_text_among(name, CHDIRS) ? PFW_LOG_CHDIR
                                                : PFW_LOG_RENAME;
    entry.texts[0] = name_arg(r, PFW_FACT_FILE, "args.fhash", "args.fname");
    entry.texts[1] = name_arg(r, PFW_FACT_FILE, "args.newpath_hash", "args.newpath");
    /* It takes effect just after the call's start, whose own name is still the old one. */
    entry.time += entry.kind != PFW_LOG_FORK && entry.time < INT64_MAX;
    put(r, entry);
}

static void log_notable(reader *r, const shape_memo *memo, pfw_role role, const pfw_sample *sample)
{
    if (role == PFW_ROLE_START) {
        end_stretch(r, false);
        pfw_log_entry entry = {
            .kind = PFW_LOG_START, .time = sample->start, .numbers = {number_arg(r, "args.ppid")}};
        entry.texts[0] = name_arg(r, PFW_FACT_STRING, "args.cmd_hash", "args.cmd");
        entry.texts[1] = name_arg(r, PFW_FACT_FILE, "args.cwd", "args.cwd");
        entry.texts[2] = name_arg(r, PFW_FACT_STRING, "args.exec_hash", "args.exec");
        put(r, entry);
    } else if (role == PFW_ROLE_END) {
        put(r, (pfw_log_entry){.kind = PFW_LOG_END, .time = sample->start});
    } else {
        log_call(r, text_of(pfw_binding_get(&memo->name, r->selected->events->chunk, r->row)),
                 sample);
    }
}

static int64_t microseconds_arg(const reader *r, const char *path)
{
    int64_t ns;
    return pfw_to_nanoseconds(arg(r, path), &ns) ? ns : -1;
}

static int64_t sum_of_args(const reader *r, const char *first, const char *second)
{
    int64_t a = number_arg(r, first), b = number_arg(r, second), sum;
    return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? -1 : sum;
}

/* The settings that `pfw record` and copies write. */
static void log_setting(reader *r)
{
    pfw_text name = text_of(arg(r, "args.name"));
    int64_t start = microseconds_arg(r, "args.start_us");
    if (pfw_text_is(name, "pfwkit_mount")) {
        put(r, (pfw_log_entry){.kind = PFW_LOG_MOUNT, .texts = {text_of(arg(r, "args.value"))}});
    } else if (pfw_text_is(name, "pfwkit_recorder")) {
        put(r, (pfw_log_entry){.kind = PFW_LOG_WORLD,
                               .time = start,
                               .numbers = {number_arg(r, "args.world_size"), -1}});
    } else if (pfw_text_is(name, PFW_WORLD_SETTING)) {
        put(r,
            (pfw_log_entry){.kind = PFW_LOG_WORLD,
                            .numbers = {number_arg(r, "args.value"), (int64_t)r->selected->input}});
    } else if (pfw_text_is(name, "pfwkit_usage")) {
        put(r, (pfw_log_entry){.kind = PFW_LOG_USAGE,
                               .time = microseconds_arg(r, "args.end_us"),
                               .numbers = {start, microseconds_arg(r, "args.user_us"),
                                           microseconds_arg(r, "args.system_us"),
                                           sum_of_args(r, "args.rchar", "args.wchar"),
                                           sum_of_args(r, "args.read_bytes", "args.write_bytes"),
                                           microseconds_arg(r, "args.main_thread_us"),
                                           microseconds_arg(r, "args.main_queued_us"),
                                           number_arg(r, "args.exit_code")}});
    }
}

static void log_name(reader *r)
{
    bool is_thread = pfw_text_is(text_of(arg(r, "name")), "thread_name");
    /* The tracer's own such record has only the tid for a name. */
    if (pfw_text_is(text_of(arg(r, "args.value")), "thread_name"))
        return;
    pfw_chunk *chunk = r->selected->events->chunk;
    pfw_binding name = pfw_bind_given_name(chunk, r->shape);
    pfw_buf *tid = &r->worker->path;
    tid->size = 0;
    if (is_thread)
        pfw_key_add(tid, arg(r, "tid"), PFW_KEY_NUMERIC);
    put(r, (pfw_log_entry){
               .kind = PFW_LOG_NAME,
               .texts = {text_of(pfw_binding_get(&name, chunk, r->row)), pfw_buf_view(tid)}});
}

static unsigned flags_of_calls(pfw_chunk *chunk, const pfw_shape *shape)
{
    pfw_binding binding = pfw_bind_path(chunk, shape, "cat");
    pfw_text cat = binding.type == PFW_BOUND_CONSTANT ? text_of(binding.value) : pfw_text_of("");
    char phase = pfw_shape_phase(chunk, shape);
    if (pfw_runs_on_device(cat, pfw_text_of("")))
        return PFW_HAS_CALLS | PFW_HAS_DEVICE;
    bool is_kinetos = pfw_text_among(cat, "cuda_sync gpu_user_annotation overhead Trace");
    return PFW_HAS_CALLS | ((phase == 'X' || phase == 'B') && !is_kinetos ? PFW_HAS_CODE : 0);
}

static void bind_shape(pfw_events *events, const pfw_shape *shape, pfw_role role, shape_memo *memo)
{
    pfw_chunk *chunk = events->chunk;
    memo->is_bound = true;
    memo->name = pfw_bind_path(chunk, shape, "name");
    bool may_be_any = memo->name.type != PFW_BOUND_CONSTANT;
    pfw_text name = text_of(memo->name.value);
    if (role == PFW_ROLE_EVENT)
        memo->is_notable = pfw_shape_is_call(shape) &&
                           (may_be_any || pfw_text_among(name, FORKS " " RENAMES " " CHDIRS));
    else
        memo->is_notable = pfw_role_is_event(role) || role == PFW_ROLE_SETTING ||
                           (role == PFW_ROLE_METADATA && !may_be_any &&
                            pfw_text_among(name, "process_name thread_name"));
    if (!pfw_role_is_event(role) && !memo->is_notable)
        return;
    memo->host = pfw_bind_process_host(events, shape);
    memo->pid = pfw_bind_path(chunk, shape, "pid");
    memo->rank =
        pfw_role_is_event(role) ? pfw_bind_rank(events, shape) : pfw_bind_constant(PFW_NO_VALUE);
    if (!pfw_role_is_event(role))
        return;
    pfw_measures_bind(&memo->measures, events, shape, PFW_OMIT_BYTES);
    memo->flags = memo->measures.is_counter && !memo->measures.is_aggregate
                      ? 0
                      : flags_of_calls(chunk, shape);
    memo->is_notable &= !memo->measures.is_aggregate;
    const pfw_measures *m = &memo->measures;
    memo->is_plain = !memo->is_notable && !m->is_aggregate && !m->is_counter &&
                     memo->host.type == PFW_BOUND_CONSTANT &&
                     memo->pid.type == PFW_BOUND_CONSTANT && pfw_is_whole_column(&m->ts) &&
                     pfw_is_whole_column(&m->dur);
}

static void log_rank(reader *r)
{
    pfw_events *events = r->selected->events;
    if (!pfw_text_is(text_of(arg(r, "args.name")), "rank"))
        return;
    pfw_binding host_field = pfw_bind_process_host(events, r->shape);
    pfw_value host = pfw_binding_get(&host_field, events->chunk, r->row);
    pfw_process_id_key(&r->worker->key, host, arg(r, "pid"));
    pfw_log_put(&r->worker->ranks, &(pfw_log_entry){.process = pfw_buf_view(&r->worker->key),
                                                    .rank = number_arg(r, "args.value"),
                                                    .numbers = {host.kind == PFW_NESTED}});
}

/* Most rows only widen the stretch at hand. Takes those from r->row on. */
static void take_plain_rows(reader *r, const shape_memo *memos)
{
    const pfw_chunk *chunk = r->selected->events->chunk;
    uint64_t first = UINT64_MAX, last = 0;
    uint32_t row = r->row;
    for (; row < r->selected->end_row; row++) {
        const shape_memo *memo = &memos[chunk->shape_of[row]];
        if (memo->stretch != r->stretches)
            break;
        uint64_t start = (uint64_t)((const int64_t *)memo->measures.ts.cells)[row],
                 length = (uint64_t)((const int64_t *)memo->measures.dur.cells)[row];
        if ((start >> 15 | length) >= PFW_PLAIN_LIMIT)
            break;
        first = PFW_MIN(first, start);
        last = PFW_MAX(last, start + length);
    }
    if (row > r->row) {
        r->own.start = PFW_MIN(r->own.start, (int64_t)first * 1000);
        r->own.end = PFW_MAX(r->own.end, (int64_t)last * 1000);
    }
    r->row = row;
}

static pfw_status add_chunk(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    (void)state;
    pfw_events *events = selected->events;
    pfw_chunk *chunk = events->chunk;
    shape_memo *memos = pfw_arena_zero(&chunk->scratch, chunk->shape_count * sizeof *memos);
    if (!memos)
        return pfw_fail_memory(err);
    reader r = {.worker = selected->local, .selected = selected, .stretches = 1};
    for (r.row = selected->first_row; r.row < selected->end_row; r.row++) {
        take_plain_rows(&r, memos);
        if (r.row == selected->end_row)
            break;
        shape_memo *memo = &memos[chunk->shape_of[r.row]];
        pfw_role role = pfw_row_role(events, r.row);
        r.shape = pfw_row_shape(chunk, r.row);
        if (role == PFW_ROLE_PROCESS) { /* the rank may change here */
            end_stretch(&r, true);
            r.has_process = false;
            if (r.worker->defers_ranks)
                log_rank(&r);
        }
        if (role == PFW_ROLE_NONE || role == PFW_ROLE_PROCESS || pfw_role_defines_hash(role))
            continue;
        if (!memo->is_bound) {
            bind_shape(events, r.shape, role, memo);
            if (r.worker->defers_ranks && pfw_role_is_event(role))
                memo->rank = pfw_bind_rank_so_far(events, r.shape);
        }
        if (!pfw_role_is_event(role)) {
            reader own = {.worker = r.worker, .selected = selected, .shape = r.shape, .row = r.row};
            if (memo->is_notable && (role != PFW_ROLE_SETTING ||
                                     pfw_text_starts(text_of(arg(&own, "args.name")), "pfwkit_"))) {
                follow_process(&own, memo, false);
                (role == PFW_ROLE_SETTING ? log_setting : log_name)(&own);
            }
            continue;
        }
        follow_process(&r, memo, role == PFW_ROLE_START);
        pfw_sample sample;
        pfw_measure(&memo->measures, r.row, &sample);
        if (memo->is_notable && sample.has_time)
            log_notable(&r, memo, role, &sample);
        if (!r.own.is_open)
            r.own = (stretch){INT64_MAX, INT64_MIN, selected->input, 0, true};
        r.own.flags |= memo->flags;
        memo->stretch = memo->is_plain ? r.stretches : 0;
        if (sample.has_time) {
            r.own.start = PFW_MIN(r.own.start, sample.start);
            r.own.end = PFW_MAX(r.own.end, sample.end);
        }
        /* This worker's next chunk may be of a later life of the pid. */
        if (role == PFW_ROLE_START || role == PFW_ROLE_END)
            end_stretch(&r, false);
    }
    end_stretch(&r, true);
    return PFW_OK;
}

static pfw_status end_file(void *state, const pfw_file_end *end, pfw_error *err)
{
    const collector *c = state;
    int64_t ranks = pfw_ranks_in_name(c->trace->inputs[end->input].file->path);
    if (end->report)
        ranks = PFW_MAX(ranks, (int64_t)PFW_MIN(end->report->context.world_size, INT32_MAX));
    bool has_halves = end->report && end->report->has_halves;
    if (ranks > 0 || has_halves)
        pfw_log_put(c->log, &(pfw_log_entry){.kind = PFW_LOG_WORLD,
                                             .numbers = {ranks, (int64_t)end->input, has_halves}});
    return pfw_buf_check(c->log, err);
}

static bool merge_worker(void *state, void *local)
{
    pfw_buf *log = ((collector *)state)->log;
    worker *w = local;
    for (size_t i = 0; i < w->stretches.count; i++)
        if (PFW_VALUE(w->stretches.entries[i], stretch)->is_open)
            put_stretch(log, w->stretches.entries[i]);
    pfw_buf_text(log, pfw_buf_view(&w->log));
    return !log->failed && !w->log.failed && !w->key.failed && !w->path.failed;
}

static void release_worker(void *local)
{
    worker *w = local;
    pfw_buf_free(&w->log);
    pfw_buf_free(&w->key);
    pfw_buf_free(&w->path);
    pfw_buf_free(&w->ranks);
    pfw_map_free(&w->stretches);
}

static void save(void *state, pfw_buf *out)
{
    pfw_put_text(out, pfw_buf_view(((collector *)state)->log));
}

static bool load(void *state, pfw_cursor *in)
{
    pfw_buf *log = ((collector *)state)->log;
    pfw_buf_text(log, pfw_get_text(in));
    return !log->failed;
}

static pfw_status collect(pfw_trace *trace, pfw_consumer consumer, pfw_buf *log, pfw_error *err)
{
    static const pfw_reducer reducer = {.local_size = sizeof(worker),
                                        .merge = merge_worker,
                                        .release = release_worker,
                                        .save = save,
                                        .load = load};
    consumer.needs |= PFW_NEED_FACTS | PFW_NEED_TIMES;
    consumer.quiet = consumer.keep_input = true;
    consumer.state = &(collector){trace, log};
    PFW_TRY(pfw_reduce(trace, &consumer, &reducer, NULL, err));
    return pfw_agree_on_bytes(trace, log, err);
}

pfw_status pfw_log_job(pfw_trace *trace, pfw_buf *log, pfw_error *err)
{
    return collect(trace, (pfw_consumer){.add = add_chunk, .end_file = end_file}, log, err);
}

/* ---- Observing another scan ---- */

struct pfw_job_observer {
    collector collector;
    pfw_buf log;
    worker workers[]; /* one for each thread */
};

pfw_job_observer *pfw_job_observer_new(pfw_trace *trace)
{
    pfw_job_observer *observer =
        calloc(1, sizeof *observer + trace->options.threads * sizeof(worker));
    if (!observer)
        return NULL;
    observer->collector = (collector){trace, &observer->log};
    for (unsigned i = 0; i < trace->options.threads; i++)
        observer->workers[i].defers_ranks = true;
    return observer;
}

void pfw_job_observer_free(pfw_job_observer *observer)
{
    if (!observer)
        return;
    for (unsigned i = 0; i < observer->collector.trace->options.threads; i++)
        release_worker(&observer->workers[i]);
    pfw_buf_free(&observer->log);
    free(observer);
}

pfw_status pfw_job_observe_chunk(pfw_job_observer *observer, const pfw_selected_chunk *selected,
                                 pfw_error *err)
{
    pfw_selected_chunk own = *selected;
    own.local = &observer->workers[selected->worker];
    return add_chunk(&observer->collector, &own, err);
}

pfw_status pfw_job_observe_file(pfw_job_observer *observer, const pfw_file_end *end, pfw_error *err)
{
    return end_file(&observer->collector, end, err);
}

pfw_status pfw_job_observer_finish(pfw_job_observer *observer, pfw_job_model **job, pfw_error *err)
{
    const pfw_trace *trace = observer->collector.trace;
    pfw_buf ranks = {0}, settled = {0};
    bool ok = true, is_certain = false;
    for (worker *w = observer->workers; w < observer->workers + trace->options.threads; w++) {
        pfw_buf_text(&ranks, pfw_buf_view(&w->ranks));
        ok = ok && !w->ranks.failed && merge_worker(&observer->collector, w);
    }
    ok = ok && !ranks.failed && pfw_settle_ranks(&observer->log, &ranks, &settled, &is_certain);
    pfw_status st = ok ? PFW_OK : pfw_fail_memory(err);
    *job = NULL;
    if (ok && is_certain)
        st = pfw_job_of_log(trace, &settled, job, err);
    pfw_buf_free(&ranks);
    pfw_buf_free(&settled);
    return st;
}

/* ---- Opens ---- */

static bool may_have_moved(const pfw_job_model *job, pfw_text path)
{
    for (const char *slash; path.size && !pfw_map_find(&job->renames, path);
         path.size = slash ? (size_t)(slash - path.data) : 0)
        slash = memrchr(path.data, '/', path.size);
    return path.size;
}

static void add_shape_opens(reader *r, pfw_selection rows)
{
    pfw_events *events = r->selected->events;
    const pfw_job_model *job = events->facts.job;
    pfw_binding call = pfw_bind_path(events->chunk, r->shape, "name");
    if (call.type == PFW_BOUND_CONSTANT && pfw_libc_action_of(call.value) != PFW_DOES_OPEN)
        return;
    pfw_process_finder finder = pfw_process_finder_of(events, r->shape);
    pfw_binding fname = pfw_events_bind_any(events, r->shape, pfw_text_of("fname"));
    for (uint32_t i = 0; i < rows.count; i++) {
        pfw_text name = text_of(pfw_binding_get(&fname, events->chunk, rows.rows[i]));
        const pfw_job_process *process = pfw_find_process(&finder, rows.rows[i]);
        if (!process || !name.size ||
            (call.type != PFW_BOUND_CONSTANT &&
             pfw_libc_action_of(pfw_binding_get(&call, events->chunk, rows.rows[i])) !=
                 PFW_DOES_OPEN))
            continue;
        int64_t time = pfw_row_time(&finder, rows.rows[i]);
        pfw_resolve_name(job, process, name, time, &r->worker->path);
        r->host = process->host;
        r->pid = process->pid;
        if ((*name.data != '/' && process->folder_count > 1) ||
            may_have_moved(job, pfw_buf_view(&r->worker->path)))
            put(r, (pfw_log_entry){.kind = PFW_LOG_OPEN, .time = time, .texts = {name}});
    }
}

static pfw_status add_opens(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    (void)state;
    (void)err;
    pfw_chunk *chunk = selected->events->chunk;
    const pfw_selection *by_shape = pfw_group_by_shape(chunk, selected->matched, false);
    for (uint32_t i = 0; by_shape && i < chunk->shape_count; i++)
        if (by_shape[i].count && pfw_shape_is_call(chunk->shapes[i]))
            add_shape_opens(&(reader){.worker = selected->local,
                                      .selected = selected,
                                      .shape = chunk->shapes[i]},
                            by_shape[i]);
    return PFW_OK;
}

pfw_status pfw_log_opens(pfw_trace *trace, pfw_buf *log, pfw_error *err)
{
    return collect(trace, (pfw_consumer){.needs = PFW_NEED_JOB, .add = add_opens}, log, err);
}
