/*
 * scan.c - hands out jobs, and delivers their results in order.
 *
 * A worker stays on one file while it can, since that needs no waiting. When
 * files run out, or results ahead of their turn fill the memory budget, workers
 * share a file. The first unreported file may always have a few jobs under way,
 * whatever the budget, so the scan cannot deadlock.
 */
#include <stdlib.h>

#include "scan/engine.h"

static void lock(pfw_engine *engine)
{
    pthread_mutex_lock(&engine->lock);
}

static void unlock(pfw_engine *engine)
{
    pthread_mutex_unlock(&engine->lock);
}

/* Under the lock. cause is NULL for a stop that is no failure. */
static void stop_scan(pfw_engine *engine, const pfw_error *cause)
{
    if (!engine->stopping && cause)
        engine->failure = *cause;
    __atomic_store_n(&engine->stopping, 1, __ATOMIC_RELAXED);
    pthread_cond_broadcast(&engine->changed);
}

void pfw_end_reading(pfw_run *run, bool last, uint64_t bytes_on_disk)
{
    pfw_engine *engine = run->engine;
    lock(engine);
    run->reading = false;
    run->drained = last;
    engine->progress.bytes_done += bytes_on_disk;
    if (last) {
        size_t kept = 0;
        for (size_t i = 0; i < engine->open_count; i++)
            if (engine->open[i] != run)
                engine->open[kept++] = engine->open[i];
        engine->open_count = kept;
        engine->progress.files_done++;
    }
    pfw_progress progress = engine->progress;
    pthread_cond_broadcast(&engine->changed);
    unlock(engine);
    if (!engine->nested)
        pfw_show_progress(engine->trace, &progress);
}

bool pfw_await_turn(pfw_engine *engine, const uint64_t *turn, uint64_t sequence)
{
    lock(engine);
    while (*turn != sequence && !engine->stopping)
        pthread_cond_wait(&engine->changed, &engine->lock);
    bool go_on = !engine->stopping;
    unlock(engine);
    return go_on;
}

void pfw_pass_turn(pfw_engine *engine, uint64_t *turn)
{
    lock(engine);
    ++*turn;
    pthread_cond_broadcast(&engine->changed);
    unlock(engine);
}

static void free_deliveries(pfw_delivery *delivery)
{
    for (pfw_delivery *next; delivery; delivery = next) {
        next = delivery->next;
        pfw_buf_free(&delivery->parcel.text);
        pfw_buf_free(&delivery->parcel.marks);
        free(delivery);
    }
}

static void free_run(pfw_run *run)
{
    if (!run)
        return;
    free_deliveries(run->first);
    pfw_text_state_free(&run->text);
    pfw_buf_free(&run->report.damage.places);
    pfw_context_free(run->context);
    pfw_context_free(run->whole);
    pthread_mutex_destroy(&run->whole_lock);
    free(run->error);
    free(run);
}

/* ---- Handing out jobs. All under the lock. ---- */

static void stop_for_memory(pfw_engine *engine)
{
    pfw_error cause;
    (void)pfw_fail_memory(&cause);
    stop_scan(engine, &cause);
}

static pfw_run *open_run(pfw_engine *engine)
{
    pfw_run *run = malloc(sizeof *run);
    if (!run) {
        stop_for_memory(engine);
        return NULL;
    }
    *run = (pfw_run){.engine = engine,
                     .index = engine->opened,
                     .input = &engine->inputs[engine->opened],
                     .nameless_row = UINT64_MAX,
                     .whole_lock = PTHREAD_MUTEX_INITIALIZER};
    engine->runs[engine->opened++] = run;
    engine->open[engine->open_count++] = run;
    return run;
}

static bool has_job(const pfw_run *run)
{
    return run && !run->reading && !run->drained;
}

static pfw_run *choose_run(pfw_engine *engine, const pfw_worker *worker)
{
    if (engine->charged > engine->trace->options.memory_budget && engine->head < engine->opened) {
        pfw_run *head = engine->runs[engine->head];
        bool has_room = head && head->issued - head->emitted < 2 * (uint64_t)engine->threads;
        return has_room && has_job(head) ? head : NULL;
    }
    if (worker->last_input < engine->opened && has_job(engine->runs[worker->last_input]))
        return engine->runs[worker->last_input];
    if (engine->opened < engine->input_count && engine->open_count < engine->threads)
        return open_run(engine);
    for (size_t i = 0; i < engine->open_count; i++)
        if (has_job(engine->open[i]))
            return engine->open[i];
    return NULL;
}

/* Waits for a job. NULL if none will come. */
static pfw_delivery *take_job(pfw_engine *engine, const pfw_worker *worker)
{
    pfw_run *run = NULL;
    while (!engine->stopping && !(run = choose_run(engine, worker))) {
        if (engine->stopping || (engine->opened == engine->input_count && !engine->open_count))
            return NULL;
        pthread_cond_wait(&engine->changed, &engine->lock);
    }
    if (!run)
        return NULL;
    pfw_delivery *delivery = engine->spare;
    if (delivery) {
        engine->spare = delivery->next;
        engine->spare_count--;
    } else if (!(delivery = calloc(1, sizeof *delivery))) {
        stop_for_memory(engine);
        return NULL;
    }
    pfw_parcel parcel = delivery->parcel;
    parcel.text.size = parcel.marks.size = 0;
    parcel.stop_row = UINT64_MAX;
    *delivery = (pfw_delivery){
        .run = run, .sequence = run->issued++, .parcel = parcel, .nameless_row = UINT64_MAX};
    run->reading = true;
    return delivery;
}

/* ---- Delivering results. Entered and left under the lock. ---- */

static void enqueue(pfw_engine *engine, pfw_delivery *delivery)
{
    pfw_run *run = delivery->run;
    delivery->charged =
        sizeof *delivery + delivery->parcel.text.capacity + delivery->parcel.marks.capacity;
    engine->charged += delivery->charged;
    if (run->drained && delivery->sequence + 1 == run->issued) {
        run->charged = sizeof *run + run->report.context.bytes + run->report.damage.places.capacity;
        engine->charged += run->charged;
    }

    pfw_delivery **link = &engine->unordered;
    if (engine->consumer->ordered) {
        bool is_latest = run->first && run->last->sequence < delivery->sequence;
        for (link = is_latest ? &run->last->next : &run->first;
             *link && (*link)->sequence < delivery->sequence;)
            link = &(*link)->next;
        if (!*link)
            run->last = delivery;
    }
    delivery->next = *link;
    *link = delivery;
}

static pfw_delivery *dequeue(pfw_engine *engine, pfw_run *head)
{
    pfw_delivery **link = engine->consumer->ordered ? &head->first : &engine->unordered;
    pfw_delivery *delivery = *link;
    if (!delivery || (engine->consumer->ordered && delivery->sequence != head->emitted))
        return NULL;
    *link = delivery->next;
    delivery->next = NULL;
    return delivery;
}

static void emit(pfw_engine *engine, pfw_delivery *delivery)
{
    const pfw_consumer *consumer = engine->consumer;
    pfw_run *run = delivery->run;
    pfw_error err;
    unlock(engine);
    pfw_status st =
        consumer->emit ? consumer->emit(consumer->state, &delivery->parcel, &err) : PFW_OK;
    engine->totals.chunks_scanned += delivery->totals.chunks_scanned;
    engine->totals.chunks_skipped += delivery->totals.chunks_skipped;
    engine->totals.events_scanned += delivery->totals.events_scanned;
    engine->totals.events_matched += delivery->totals.events_matched;
    run->nameless_row = PFW_MIN(run->nameless_row, delivery->nameless_row);
    lock(engine);

    if (st != PFW_OK) {
        stop_scan(engine, &err);
    } else if (delivery->parcel.stop_row != UINT64_MAX) {
        engine->stopped_in = run;
        engine->stop_row = delivery->parcel.stop_row;
        stop_scan(engine, NULL);
    }
    run->emitted++;
    engine->charged -= delivery->charged;
    if (engine->spare_count < 2 * (size_t)engine->threads) {
        delivery->next = engine->spare;
        engine->spare = delivery;
        engine->spare_count++;
    } else {
        free_deliveries(delivery);
    }
}

static void report_file(pfw_engine *engine, pfw_run *run)
{
    const pfw_consumer *consumer = engine->consumer;
    engine->runs[engine->head++] = NULL;
    engine->charged -= run->charged;
    unlock(engine);
    pfw_error err;
    pfw_file_end end = {run->index, run->error, &run->report, &run->context};
    pfw_status st = consumer->end_file ? consumer->end_file(consumer->state, &end, &err) : PFW_OK;
    pfw_warn_of_file(run, UINT64_MAX);
    free_run(run);
    lock(engine);
    if (st != PFW_OK)
        stop_scan(engine, &err);
}

static void deliver_what_is_due(pfw_engine *engine)
{
    if (engine->emitting)
        return;
    engine->emitting = true;
    while (!engine->stopping && engine->head < engine->opened) {
        pfw_run *head = engine->runs[engine->head];
        pfw_delivery *delivery = dequeue(engine, head);
        if (delivery)
            emit(engine, delivery);
        else if (head->drained && head->emitted == head->issued)
            report_file(engine, head);
        else
            break;
        pthread_cond_broadcast(&engine->changed);
    }
    engine->emitting = false;
}

static void work(void *shared, unsigned index)
{
    pfw_engine *engine = shared;
    pfw_worker worker = {.index = index, .last_input = SIZE_MAX};
    lock(engine);
    for (pfw_delivery *delivery; (delivery = take_job(engine, &worker));) {
        unlock(engine);
        pfw_error err;
        pfw_status st = pfw_stopped(&engine->stop)
                            ? pfw_fail_canceled(&err)
                            : pfw_text_job(delivery->run, &worker, delivery, &err);
        worker.last_input = delivery->run->index;
        lock(engine);
        if (st != PFW_OK) {
            free_deliveries(delivery);
            stop_scan(engine, &err);
        } else {
            enqueue(engine, delivery);
            deliver_what_is_due(engine);
        }
    }
    unlock(engine);
    pfw_parser_free(worker.parser);
    pfw_buf_free(&worker.block);
    pfw_buf_free(&worker.gzip_damage);
    pfw_buf_free(&worker.links);
    pfw_buf_free(&worker.key);
}

/* ---- Running ---- */

static pfw_status prepare(pfw_engine *engine, pfw_error *err)
{
    const pfw_consumer *consumer = engine->consumer;
    bool has_query = !pfw_query_is_empty(consumer->query);
    engine->stop.flag = &engine->stopping;
    engine->needs = consumer->needs | (has_query ? consumer->query->needs : 0);
    engine->runs = calloc(engine->input_count + engine->threads, sizeof(pfw_run *));
    if (!engine->runs)
        return pfw_fail_memory(err);
    engine->open = engine->runs + engine->input_count;
    if (has_query && !consumer->quiet && !(engine->hints = pfw_hints_new(consumer->query)))
        return pfw_fail_memory(err);

    bool size_known = true;
    for (size_t i = 0; i < engine->input_count; i++) {
        const pfw_input *input = &engine->inputs[i];
        engine->progress.bytes_total += input->file->stamp.size;
        size_known &= !input->pipe;
        if (input->pipe && !engine->needs && !consumer->keep_input)
            pfw_pipe_forget(input->pipe);
    }
    engine->progress.files_total = engine->input_count;
    engine->progress.bytes_total *= size_known;
    return PFW_OK;
}

/* Output that ends early still has to own up to the damage that it passed. */
static void warn_after_stop(pfw_engine *engine)
{
    if (engine->consumer->ordered) {
        pfw_warn_of_file(engine->stopped_in, engine->stop_row);
        return;
    }
    for (size_t i = engine->head; i < engine->opened; i++)
        pfw_warn_of_file(engine->runs[i], UINT64_MAX);
}

static pfw_status run_engine(pfw_engine *engine, pfw_error *err)
{
    pthread_mutex_init(&engine->lock, NULL);
    pthread_mutex_init(&engine->set_lock, NULL);
    pthread_cond_init(&engine->changed, NULL);
    pfw_status st = prepare(engine, err);
    if (st == PFW_OK) {
        pfw_run_workers(engine->threads, work, engine);
        if (engine->failure.code != PFW_OK)
            st = pfw_fail_as(err, &engine->failure);
        else if (engine->stopped_in)
            warn_after_stop(engine);
    }
    if (st == PFW_OK)
        st = pfw_conclude(engine, err);

    for (size_t i = engine->head; i < engine->opened; i++)
        free_run(engine->runs[i]);
    free(engine->runs);
    free_deliveries(engine->unordered);
    free_deliveries(engine->spare);
    pfw_hints_free(engine->hints);
    pfw_context_free(engine->set);
    pthread_cond_destroy(&engine->changed);
    pthread_mutex_destroy(&engine->set_lock);
    pthread_mutex_destroy(&engine->lock);
    return st;
}

pfw_status pfw_scan(pfw_trace *trace, const pfw_consumer *consumer, pfw_totals *totals,
                    pfw_error *err)
{
    pfw_engine engine = {.trace = trace,
                         .consumer = consumer,
                         .inputs = trace->inputs,
                         .input_count = trace->input_count,
                         .threads = trace->options.threads,
                         .stop.outer = &trace->stop};
    pfw_status st = run_engine(&engine, err);
    if (totals)
        *totals = engine.totals;
    return st;
}

pfw_status pfw_scan_within(pfw_engine *outer, const pfw_input *inputs, size_t input_count,
                           unsigned threads, const pfw_consumer *consumer, pfw_error *err)
{
    pfw_engine engine = {.trace = outer->trace,
                         .consumer = consumer,
                         .inputs = inputs,
                         .input_count = input_count,
                         .threads = threads,
                         .nested = true,
                         .stop.outer = &outer->stop};
    return run_engine(&engine, err);
}
