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

enum { LIGHT_BLOCK = 448 << 10 };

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
    pthread_cond_broadcast(&engine->job_ready);
    for (size_t i = engine->head; i < engine->opened; i++)
        pthread_cond_broadcast(&engine->scans[i]->turn_passed);
}

void pfw_end_reading(pfw_file_scan *scan, bool last, uint64_t bytes_on_disk)
{
    pfw_engine *engine = scan->engine;
    lock(engine);
    scan->reading = false;
    scan->drained = last;
    engine->progress.bytes_done += bytes_on_disk;
    if (last) {
        size_t kept = 0;
        for (size_t i = 0; i < engine->open_count; i++)
            if (engine->open[i] != scan)
                engine->open[kept++] = engine->open[i];
        engine->open_count = kept;
        engine->progress.files_done++;
    }
    pfw_progress progress = engine->progress;
    pthread_cond_signal(&engine->job_ready);
    unlock(engine);
    if (!engine->outer)
        pfw_show_progress(engine->trace, &progress);
}

bool pfw_await_turn(pfw_file_scan *scan, const uint64_t *turn, uint64_t sequence)
{
    pfw_engine *engine = scan->engine;
    lock(engine);
    while (*turn != sequence && !engine->stopping)
        pthread_cond_wait(&scan->turn_passed, &engine->lock);
    bool go_on = !engine->stopping;
    unlock(engine);
    return go_on;
}

void pfw_pass_turn(pfw_file_scan *scan, uint64_t *turn)
{
    lock(scan->engine);
    ++*turn;
    pthread_cond_broadcast(&scan->turn_passed);
    unlock(scan->engine);
}

static void free_deliveries(const pfw_engine *engine, pfw_delivery *delivery)
{
    for (pfw_delivery *next; delivery; delivery = next) {
        next = delivery->next;
        if (engine->consumer->clear)
            engine->consumer->clear(&delivery->buffer);
        pfw_buf_free(&delivery->buffer.text);
        pfw_buf_free(&delivery->buffer.marks);
        free(delivery);
    }
}

static void free_scan(pfw_file_scan *scan)
{
    if (!scan)
        return;
    free_deliveries(scan->engine, scan->first);
    pfw_text_state_free(&scan->text);
    pfw_stored_state_free(&scan->stored);
    pfw_build_state_free(&scan->build);
    pfw_entry_handle_release(&scan->index);
    pfw_report_free(&scan->report);
    pfw_context_free(scan->context);
    pfw_context_free(scan->whole);
    pthread_mutex_destroy(&scan->whole_lock);
    pthread_cond_destroy(&scan->turn_passed);
    free(scan->error);
    free(scan);
}

/* ---- Handing out jobs. All under the lock. ---- */

static void stop_for_memory(pfw_engine *engine)
{
    pfw_error cause;
    (void)pfw_fail_memory(&cause);
    stop_scan(engine, &cause);
}

static bool begins_root(const pfw_engine *engine, size_t input)
{
    if (!engine->stores || input == 0)
        return false;
    const pfw_file *file = engine->inputs[input].file, *before = engine->inputs[input - 1].file;
    return !pfw_text_equal((pfw_text){file->path, file->root_size},
                           (pfw_text){before->path, before->root_size});
}

static bool may_open_run(const pfw_engine *engine)
{
    return engine->opened < engine->input_count && engine->open_count < engine->threads &&
           (engine->roots < engine->most_roots || !begins_root(engine, engine->opened));
}

static pfw_file_scan *open_scan(pfw_engine *engine)
{
    pfw_file_scan *scan = malloc(sizeof *scan);
    if (!scan) {
        stop_for_memory(engine);
        return NULL;
    }
    *scan = (pfw_file_scan){.engine = engine,
                            .number = engine->opened,
                            .input = &engine->inputs[engine->opened],
                            .nameless_row = UINT64_MAX,
                            .turn_passed = PTHREAD_COND_INITIALIZER,
                            .build.lock = PTHREAD_MUTEX_INITIALIZER,
                            .whole_lock = PTHREAD_MUTEX_INITIALIZER};
    scan->shown = engine->share ? scan->input->number : scan->number;
    scan->is_visit = engine->share && engine->share->uses[scan->shown] == PFW_VISITS;
    engine->roots += begins_root(engine, engine->opened);
    engine->scans[engine->opened++] = scan;
    engine->open[engine->open_count++] = scan;
    return scan;
}

static bool has_job(const pfw_file_scan *scan)
{
    return scan && !scan->reading && !scan->drained;
}

static bool is_over_budget(const pfw_engine *engine)
{
    uint64_t budget = engine->trace->options.memory_budget;
    return engine->charged > (engine->consumer->slow_to_emit ? budget / 4 : budget);
}

static pfw_file_scan *choose_run(pfw_engine *engine, const pfw_worker *worker)
{
    if (is_over_budget(engine) && engine->head < engine->opened) {
        pfw_file_scan *head = engine->scans[engine->head];
        bool has_room = head && head->issued - head->emitted < 2 * (uint64_t)engine->threads;
        return has_room && has_job(head) ? head : NULL;
    }
    if (worker->last_input < engine->opened && has_job(engine->scans[worker->last_input]))
        return engine->scans[worker->last_input];
    if (may_open_run(engine))
        return open_scan(engine);
    for (size_t i = 0; i < engine->open_count; i++)
        if (has_job(engine->open[i]))
            return engine->open[i];
    return NULL;
}

/* Waits for a job. NULL if none will come. */
static pfw_delivery *take_job(pfw_engine *engine, const pfw_worker *worker)
{
    pfw_file_scan *scan = NULL;
    while (!engine->stopping && !(scan = choose_run(engine, worker))) {
        if (engine->stopping || (engine->opened == engine->input_count && !engine->open_count))
            break;
        pthread_cond_wait(&engine->job_ready, &engine->lock);
    }
    if (!scan || engine->opened < engine->input_count || engine->open_count > 1)
        pthread_cond_signal(&engine->job_ready);
    if (!scan)
        return NULL;
    pfw_delivery *delivery = engine->spare;
    if (delivery) {
        engine->spare = delivery->next;
        engine->spare_count--;
    } else if (!(delivery = calloc(1, sizeof *delivery))) {
        stop_for_memory(engine);
        return NULL;
    }
    pfw_output_buffer buffer = delivery->buffer;
    buffer.text.size = buffer.marks.size = buffer.held_bytes = 0;
    buffer.stop_row = UINT64_MAX;
    *delivery = (pfw_delivery){
        .scan = scan, .sequence = scan->issued++, .buffer = buffer, .nameless_row = UINT64_MAX};
    scan->reading = true;
    return delivery;
}

/* ---- Delivering results. Entered and left under the lock. ---- */

static void enqueue(pfw_engine *engine, pfw_delivery *delivery)
{
    pfw_file_scan *scan = delivery->scan;
    delivery->charged = sizeof *delivery + delivery->buffer.text.capacity +
                        delivery->buffer.marks.capacity + delivery->buffer.held_bytes;
    engine->charged += delivery->charged;
    if (scan->drained && delivery->sequence + 1 == scan->issued) {
        scan->charged =
            sizeof *scan + scan->report.context.bytes + scan->report.damage.places.capacity;
        engine->charged += scan->charged;
    }

    pfw_delivery **link = &engine->unordered;
    if (engine->consumer->ordered) {
        bool is_latest = scan->first && scan->last->sequence < delivery->sequence;
        for (link = is_latest ? &scan->last->next : &scan->first;
             *link && (*link)->sequence < delivery->sequence;)
            link = &(*link)->next;
        if (!*link)
            scan->last = delivery;
    }
    delivery->next = *link;
    *link = delivery;
}

static pfw_delivery *dequeue(pfw_engine *engine, pfw_file_scan *head)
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
    pfw_file_scan *scan = delivery->scan;
    pfw_error err;
    unlock(engine);
    pfw_status st =
        consumer->emit ? consumer->emit(consumer->state, &delivery->buffer, &err) : PFW_OK;
    if (consumer->clear)
        consumer->clear(&delivery->buffer);
    if (!scan->is_visit)
        pfw_totals_add(&engine->totals, &delivery->totals);
    scan->nameless_row = PFW_MIN(scan->nameless_row, delivery->nameless_row);
    lock(engine);

    if (st != PFW_OK) {
        stop_scan(engine, &err);
    } else if (delivery->buffer.stop_row != UINT64_MAX) {
        engine->stopped_in = scan;
        engine->stop_row = delivery->buffer.stop_row;
        stop_scan(engine, NULL);
    }
    scan->emitted++;
    engine->charged -= delivery->charged;
    if (engine->spare_count < 2 * (size_t)engine->threads) {
        delivery->next = engine->spare;
        engine->spare = delivery;
        engine->spare_count++;
    } else {
        free_deliveries(engine, delivery);
    }
}

static pfw_status check_passes_agree(const pfw_file_scan *scan, pfw_error *err)
{
    int os_errno = scan->error ? scan->error->os_errno : 0;
    bool counts = scan->engine->consumer->quiet ? os_errno : !scan->error;
    return counts ? pfw_file_note_pass(scan->input->file, os_errno, err) : PFW_OK;
}

static void report_file(pfw_engine *engine, pfw_file_scan *scan)
{
    const pfw_consumer *consumer = engine->consumer;
    engine->scans[engine->head++] = NULL;
    engine->charged -= scan->charged;
    unlock(engine);
    pfw_error err;
    pfw_file_end end = {.input = scan->shown,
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
    engine->files_by_state[end.entry_state] += !scan->is_visit;
    engine->events_in_files += scan->report.events;
    if (engine->share)
        engine->trace->held_input = scan->shown;
    pfw_status st = check_passes_agree(scan, &err);
    if (st == PFW_OK && consumer->end_file)
        st = consumer->end_file(consumer->state, &end, &err);
    pfw_warn_of_file(scan, UINT64_MAX);
    bool began_root = begins_root(engine, scan->number);
    free_scan(scan);
    lock(engine);
    engine->roots -= began_root;
    if (began_root)
        pthread_cond_signal(&engine->job_ready);
    if (st != PFW_OK)
        stop_scan(engine, &err);
}

static void deliver_what_is_due(pfw_engine *engine)
{
    if (engine->emitting)
        return;
    engine->emitting = true;
    while (!engine->stopping && engine->head < engine->opened) {
        pfw_file_scan *head = engine->scans[engine->head];
        bool was_over_budget = is_over_budget(engine);
        pfw_delivery *delivery = dequeue(engine, head);
        if (delivery)
            emit(engine, delivery);
        else if (head->drained && head->emitted == head->issued)
            report_file(engine, head);
        else
            break;
        if (was_over_budget)
            pthread_cond_signal(&engine->job_ready);
    }
    engine->emitting = false;
}

static pfw_status do_job(pfw_worker *worker, pfw_delivery *delivery, pfw_error *err)
{
    pfw_file_scan *scan = delivery->scan;
    pfw_engine *engine = scan->engine;
    if (pfw_stopped(&engine->stop))
        return pfw_fail_canceled(err);
    worker->last_input = scan->number;
    if (delivery->sequence == 0 && engine->stores) {
        pfw_stores_look_up(engine->stores, scan->input->file, &scan->index);
        scan->stored.active =
            scan->index.state == PFW_ENTRY_FRESH && !engine->consumer->rebuilds_index;
    }
    if (engine->consumer->wants_outlines && !scan->stored.active) {
        pfw_end_reading(scan, true, 0);
        return PFW_OK;
    }
    return scan->stored.active ? pfw_stored_job(scan, worker, delivery, err)
                               : pfw_text_job(scan, worker, delivery, err);
}

static void free_worker(pfw_worker *worker)
{
    pfw_parser_free(worker->parser);
    pfw_encoder_free(worker->encoder);
    pfw_decoder_free(worker->decoder);
    pfw_decoder_free(worker->context_decoder);
    pfw_buf_free(&worker->block);
    pfw_buf_free(&worker->gzip_damage);
    pfw_buf_free(&worker->links);
    pfw_buf_free(&worker->key);
    pfw_buf_free(&worker->encoded);
}

static void work(void *shared, unsigned index)
{
    pfw_engine *engine = shared;
    pfw_worker worker = {.index = index, .last_input = SIZE_MAX, .learned_input = SIZE_MAX};
    lock(engine);
    for (pfw_delivery *delivery; (delivery = take_job(engine, &worker));) {
        unlock(engine);
        pfw_error err;
        pfw_status st = do_job(&worker, delivery, &err);
        lock(engine);
        if (st != PFW_OK) {
            free_deliveries(engine, delivery);
            stop_scan(engine, &err);
        } else {
            enqueue(engine, delivery);
            deliver_what_is_due(engine);
        }
    }
    unlock(engine);
    free_worker(&worker);
}

/* ---- Running ---- */

static pfw_status prepare(pfw_engine *engine, pfw_error *err)
{
    const pfw_consumer *consumer = engine->consumer;
    bool has_query = !pfw_query_is_empty(consumer->query);
    engine->stop.flag = &engine->stopping;
    engine->block_bytes = engine->trace->block_bytes;
    if (consumer->is_light && !engine->writes_index)
        engine->block_bytes = PFW_MIN(engine->block_bytes, LIGHT_BLOCK);
    engine->most_roots = PFW_MIN(pfw_stores_at_once(), (size_t)2 * engine->threads);
    engine->needs = consumer->needs | (has_query ? consumer->query->needs : 0);
    engine->scans = calloc(engine->input_count + engine->threads, sizeof(pfw_file_scan *));
    if (!engine->scans)
        return pfw_fail_memory(err);
    engine->open = engine->scans + engine->input_count;
    if (has_query && !consumer->quiet &&
        !(engine->hints = pfw_hints_new(consumer->query, consumer->selects_metadata)))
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
        pfw_warn_of_file(engine->scans[i], UINT64_MAX);
}

static pfw_status run_engine(pfw_engine *engine, pfw_error *err)
{
    pthread_mutex_init(&engine->lock, NULL);
    pthread_mutex_init(&engine->set_lock, NULL);
    pthread_cond_init(&engine->job_ready, NULL);
    pfw_status st = prepare(engine, err);
    if (st == PFW_OK) {
        if (engine->share)
            engine->trace->held = &engine->messages;
        pfw_run_workers(engine->threads, work, engine);
        if (engine->share)
            engine->trace->held = NULL;
        if (engine->failure.code != PFW_OK)
            st = pfw_fail_as(err, &engine->failure);
        else if (engine->stopped_in)
            warn_after_stop(engine);
    }
    for (; engine->head < engine->opened; engine->head++)
        free_scan(engine->scans[engine->head]);
    if (engine->share)
        st = pfw_fail_share(st, err);
    if (st == PFW_OK)
        st = engine->share ? pfw_conclude_share(engine, err) : pfw_conclude(engine, err);

    free(engine->scans);
    free_deliveries(engine, engine->unordered);
    free_deliveries(engine, engine->spare);
    pfw_hints_free(engine->hints);
    pfw_buf_free(&engine->messages);
    pfw_context_free(engine->set);
    pthread_cond_destroy(&engine->job_ready);
    pthread_mutex_destroy(&engine->set_lock);
    pthread_mutex_destroy(&engine->lock);
    return st;
}

static pfw_status scan_inputs(pfw_trace *trace, const pfw_consumer *consumer,
                              const pfw_input *inputs, size_t count, pfw_totals *totals,
                              pfw_error *err)
{
    pfw_engine engine = {.trace = trace,
                         .consumer = consumer,
                         .inputs = inputs,
                         .input_count = count,
                         .share = consumer->share,
                         .threads = trace->options.threads,
                         .stop.outer = &trace->stop};
    const pfw_options *options = &trace->options;
    pfw_buf uncommitted = {0};
    pfw_stores_options stores = pfw_stores_options_for(trace, consumer->insists_on_index);
    engine.writes_index = stores.writes &= !consumer->may_stop;
    stores.uncommitted = pfw_has_team(trace) ? &uncommitted : consumer->uncommitted;
    if (options->index_mode != PFW_INDEX_OFF && !(engine.stores = pfw_stores_new(&stores)))
        return pfw_fail_memory(err);

    if (!consumer->quiet)
        trace->losses = (pfw_losses){0};
    trace->stores = engine.stores;
    pfw_status st = run_engine(&engine, err);
    trace->stores = NULL;
    pfw_stores_result result = {0};
    if (engine.stores)
        pfw_stores_close(engine.stores, pfw_scan_completed(st), &result);
    if (engine.stores && pfw_has_team(trace) && pfw_scan_completed(st)) {
        pfw_status joined = pfw_join_stores(trace, &stores, &result, err);
        st = joined == PFW_OK ? st : joined;
    }
    pfw_stores_discard(pfw_buf_view(&uncommitted));
    pfw_buf_free(&uncommitted);
    if (pfw_scan_completed(st))
        pfw_explain(&engine, &result);
    pfw_map_free(&engine.reasons);
    if (consumer->index_result)
        *consumer->index_result = result;
    if (totals)
        *totals = engine.totals;
    return st;
}

static pfw_status scan_share(pfw_trace *trace, const pfw_consumer *consumer, pfw_totals *totals,
                             pfw_error *err)
{
    const uint8_t *uses = consumer->share->uses;
    pfw_input *inputs = calloc(trace->input_count + 1, sizeof *inputs);
    if (!inputs)
        return pfw_fail_memory(err);
    size_t count = 0;
    for (size_t i = 0; uses && i < trace->input_count; i++)
        if (uses[i] != PFW_SKIPS)
            inputs[count++] = trace->inputs[i];
    pfw_status st = scan_inputs(trace, consumer, inputs, count, totals, err);
    free(inputs);
    return st;
}

pfw_status pfw_scan(pfw_trace *trace, const pfw_consumer *consumer, pfw_totals *totals,
                    pfw_error *err)
{
    if (consumer->share)
        return scan_share(trace, consumer, totals, err);
    if (pfw_has_team(trace)) {
        uint8_t *uses = pfw_uses_by_size(trace, trace->team.rank, trace->team.size);
        pfw_consumer own = *consumer;
        own.share = &(pfw_share){.uses = uses};
        pfw_status st = uses ? scan_share(trace, &own, totals, err) : pfw_fail_memory(err);
        free(uses);
        return st;
    }
    if (trace->only && !consumer->quiet)
        return scan_inputs(trace, consumer, trace->only, 1 + trace->only_more, totals, err);
    return scan_inputs(trace, consumer, trace->inputs, trace->input_count, totals, err);
}

pfw_status pfw_scan_within(pfw_engine *outer, const pfw_input *inputs, size_t input_count,
                           unsigned threads, const pfw_consumer *consumer, pfw_error *err)
{
    pfw_engine engine = {.trace = outer->trace,
                         .consumer = consumer,
                         .inputs = inputs,
                         .input_count = input_count,
                         .threads = threads,
                         .outer = outer,
                         .stores = outer->stores,
                         .stop.outer = &outer->stop};
    return run_engine(&engine, err);
}
