#include "scan/passes.h"

#include <stdlib.h>

static pfw_pass context_pass(const pfw_pass *outer, pfw_consumer *consumer, bool from_text)
{
    *consumer = (pfw_consumer){
        .reads = PFW_READS_CONTEXTS, .index.rebuild = from_text, .quiet = true, .keep_input = true};
    return (pfw_pass){.trace = outer->trace,
                      .consumer = consumer,
                      .needs = outer->needs,
                      .block_bytes = outer->trace->block_bytes,
                      .stores = outer->stores,
                      .stop = outer->stop};
}

/* ---- One file ---- */

typedef struct {
    pfw_file_scan scan;
    pthread_mutex_t fetching; /* also for all below */
    uint64_t issued;
    bool is_drained;
    pfw_error failure;
} file_reading;

static void start_reading(file_reading *r, const pfw_pass *pass, const pfw_input *input)
{
    *r = (file_reading){.fetching = PTHREAD_MUTEX_INITIALIZER};
    pfw_file_scan_init(&r->scan, pass, input);
}

/* Several threads may do this together. */
static void read_blocks(file_reading *r, pfw_worker *worker)
{
    pfw_error err;
    pthread_mutex_lock(&r->fetching);
    while (!r->is_drained) {
        pfw_job job = {.scan = &r->scan, .worker = worker, .sequence = r->issued++};
        pfw_status st = pfw_job_fetch(&job, &err);
        r->is_drained = st != PFW_OK || job.is_last;
        pthread_mutex_unlock(&r->fetching);
        if (st == PFW_OK)
            st = pfw_job_parse(&job, &err);
        pthread_mutex_lock(&r->fetching);
        if (st != PFW_OK && r->failure.code == PFW_OK) {
            r->failure = err;
            r->is_drained = true;
            pfw_abandon_file(&r->scan);
        }
    }
    pthread_mutex_unlock(&r->fetching);
}

/* Takes the context, which may be NULL. With `must_read`, an unreadable file is a failure. */
static pfw_status end_reading(file_reading *r, bool must_read, pfw_context **out, pfw_error *err)
{
    pfw_status st = r->failure.code != PFW_OK ? pfw_fail_as(err, &r->failure)
                                              : pfw_check_passes_agree(&r->scan, err);
    if (st == PFW_OK && must_read && r->scan.error)
        st = pfw_fail_as(err, r->scan.error);
    *out = st == PFW_OK ? r->scan.context : NULL;
    r->scan.context = st == PFW_OK ? NULL : r->scan.context;
    pfw_file_scan_free(&r->scan);
    pthread_mutex_destroy(&r->fetching);
    return st;
}

static void help_to_read(void *reading, unsigned index)
{
    (void)index;
    pfw_worker worker = {0};
    read_blocks(reading, &worker);
    pfw_worker_free(&worker);
}

pfw_status pfw_whole_file(pfw_file_scan *scan, pfw_worker *worker, pfw_context **out,
                          pfw_error *err)
{
    pfw_trace *trace = scan->pass->trace;
    if (scan->index.state == PFW_ENTRY_FRESH && !scan->pass->consumer->index.rebuild) {
        pfw_status st = pfw_stored_context(scan, worker, out, err);
        if (st != PFW_ENOTFOUND)
            return st;
    }
    pfw_context_key key = {scan->input, 1, scan->pass->needs, false};
    if ((*out = pfw_lazy_claim(&scan->whole, trace->dataset, key)))
        return PFW_OK;
    pfw_consumer consumer;
    pfw_pass pass = context_pass(scan->pass, &consumer, true);
    file_reading reading;
    start_reading(&reading, &pass, scan->input);
    /* With fewer files than threads, some threads are waiting for this one. */
    pfw_run_workers(trace->input_count < trace->options.threads ? 2 : 1, help_to_read, &reading);
    pfw_status st = end_reading(&reading, true, out, err);
    pfw_lazy_settle(&scan->whole, trace->dataset, key, *out);
    return st;
}

/* ---- The set ---- */

/* Threads read a file each, and add it to the set in the order of the files. */
typedef struct {
    pfw_pass pass;
    const pfw_input *inputs;
    size_t count;
    pfw_context *set;

    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t issued, absorbed;
    pfw_error failure;
} set_reading;

static pfw_status read_file(set_reading *s, size_t input, pfw_worker *worker, pfw_context **out,
                            pfw_error *err)
{
    file_reading r;
    start_reading(&r, &s->pass, &s->inputs[input]);
    read_blocks(&r, worker);
    /* The main pass reports a file that cannot be read, but not a pipe's lost copy. */
    bool lost_copy = r.scan.error && r.scan.error->code == PFW_EIO && s->inputs[input].pipe;
    return end_reading(&r, lost_copy, out, err);
}

static void read_files(void *shared, unsigned index)
{
    (void)index;
    set_reading *s = shared;
    pfw_worker worker = {0};
    pthread_mutex_lock(&s->lock);
    while (s->issued < s->count && s->failure.code == PFW_OK) {
        size_t input = s->issued++;
        pfw_context *context;
        pfw_error err;
        pthread_mutex_unlock(&s->lock);
        pfw_status st = read_file(s, input, &worker, &context, &err);
        pthread_mutex_lock(&s->lock);
        while (s->absorbed < input)
            pthread_cond_wait(&s->turn_passed, &s->lock);
        if (context && !pfw_context_absorb(s->set, context))
            st = pfw_fail_memory(&err);
        if (st != PFW_OK && s->failure.code == PFW_OK)
            s->failure = err;
        pfw_context_free(context);
        s->absorbed++;
        pthread_cond_broadcast(&s->turn_passed);
    }
    pthread_mutex_unlock(&s->lock);
    pfw_worker_free(&worker);
}

static pfw_status absorb_files(const pfw_pass *outer, pfw_context *set, const pfw_input *inputs,
                               size_t count, pfw_error *err)
{
    pfw_consumer consumer;
    set_reading s = {.pass = context_pass(outer, &consumer, false),
                     .inputs = inputs,
                     .count = count,
                     .set = set,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .turn_passed = PTHREAD_COND_INITIALIZER};
    size_t most = PFW_MIN(outer->trace->options.threads, pfw_stores_at_once());
    pfw_run_workers((unsigned)most, read_files, &s);
    pthread_cond_destroy(&s.turn_passed);
    pthread_mutex_destroy(&s.lock);
    pfw_status st = s.failure.code == PFW_OK ? PFW_OK : pfw_fail_as(err, &s.failure);
    return outer->consumer->share ? pfw_fail_share(st, err) : st;
}

pfw_status pfw_absorb_file(void *set, const pfw_file_end *end, pfw_error *err)
{
    return !*end->context || pfw_context_absorb(set, *end->context) ? PFW_OK : pfw_fail_memory(err);
}

/* Shares by size are consecutive files in the order of the ranks, so the first fact still wins. */
static pfw_status absorb_together(const pfw_pass *pass, pfw_context **set, pfw_error *err)
{
    pfw_trace *trace = pass->trace;
    uint8_t *uses = pfw_uses_by_size(trace, trace->team.rank, trace->team.size);
    if (!uses)
        return pfw_fail_memory(err);
    size_t first = 0, count = 0;
    for (size_t i = 0; i < trace->input_count; i++)
        first = uses[i] && count++ == 0 ? i : first;
    free(uses);
    PFW_TRY(absorb_files(pass, *set, trace->inputs + first, count, err));
    PFW_TRY(pfw_team_reduce(trace, pfw_context_put, pfw_context_take, *set, err));
    if (!pfw_leads(trace)) {
        pfw_context_free(*set);
        if (!(*set = pfw_context_new(pass->needs, false)))
            return pfw_fail_memory(err);
    }
    return pfw_team_spread(trace, pfw_context_put, pfw_context_take, *set, err);
}

pfw_status pfw_take_names(pfw_context *set, pfw_text names, pfw_error *err)
{
    if (!names.size)
        return pfw_fail(err, PFW_ENAMES, "the names that other files define were not given");
    pfw_cursor in = pfw_cursor_on(names);
    if (!pfw_context_take(set, &in))
        return pfw_fail_memory(err);
    return in.bad || pfw_cursor_left(&in) ? pfw_fail(err, PFW_EINVAL, "the names are damaged")
                                          : PFW_OK;
}

/* In each pass a rank votes once: when it first needs the set, or else at its end. Leaves *out NULL
 * if no rank wants it. */
static pfw_status collect_set(const pfw_pass *pass, bool wanted, pfw_context **out, pfw_error *err)
{
    pfw_trace *trace = pass->trace;
    /* Whoever asks has been through its own file. */
    bool has_others = trace->input_count > 1;
    if (has_others)
        PFW_TRY(pfw_team_any(trace, &wanted, err));
    if (!wanted)
        return PFW_OK;
    pfw_context *set = pfw_context_new(pass->needs, false);
    pfw_status st = set ? PFW_OK : pfw_fail_memory(err);
    if (set && has_others && trace->names.data)
        st = pfw_take_names(set, trace->names, err);
    else if (set && has_others)
        st = pfw_has_team(trace) ? absorb_together(pass, &set, err)
                                 : absorb_files(pass, set, trace->inputs, trace->input_count, err);
    if (st != PFW_OK) {
        pfw_context_free(set);
        return st;
    }
    pfw_context_complete(set);
    *out = set;
    return PFW_OK;
}

static pfw_status get_set(const pfw_pass *pass, pfw_set_context *set, bool wanted,
                          pfw_context **out, pfw_error *err)
{
    pfw_trace *trace = pass->trace;
    pfw_context_key key = {trace->inputs, trace->input_count, pass->needs, true};
    if ((*out = pfw_lazy_claim(&set->lazy, trace->dataset, key)))
        return PFW_OK;
    pfw_status st = set->failure.code;
    if (st == PFW_OK)
        st = collect_set(pass, wanted, out, &set->failure);
    if (st != PFW_OK)
        pfw_fail_as(err, &set->failure);
    pfw_lazy_settle(&set->lazy, trace->dataset, key, *out);
    return st;
}

pfw_status pfw_whole_set(const pfw_pass *pass, pfw_set_context *set, pfw_context **out,
                         pfw_error *err)
{
    return get_set(pass, set, true, out, err);
}

pfw_status pfw_serve_set(const pfw_pass *pass, pfw_set_context *set, pfw_error *err)
{
    return get_set(pass, set, false, &(pfw_context *){NULL}, err);
}
