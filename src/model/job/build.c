/* build.c - turns the log into processes, working directories and renames. */
#include <stdlib.h>

#include "event/key.h"
#include "event/paths.h"
#include "model/job/log.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct {
    bool is_known;
    int64_t start, end;
} period;

typedef struct {
    pfw_job_model *job;
    pfw_buf entries; /* of pfw_log_entry */
    pfw_buf key, path;
    pfw_buf lives;       /* of pfw_job_process, as they are found */
    pfw_buf input_times; /* of period, by input */
    int64_t earlier_end; /* of the life before this one, if the pid had one */
    bool has_ended, failed;
} builder;

static int by_process_and_time(const void *a, const void *b)
{
    const pfw_log_entry *x = a, *y = b;
    int order = pfw_text_compare(x->process, y->process);
    order = order ? order : ORDER(x->rank, y->rank);
    order = order ? order : ORDER(x->time, y->time);
    order = order ? order : ORDER(x->kind, y->kind);
    order = order ? order : ORDER(x->numbers[0], y->numbers[0]);
    for (size_t i = 0; !order && i < PFW_COUNT(x->texts); i++)
        order = pfw_text_compare(x->texts[i], y->texts[i]);
    return order;
}

static void read_log(builder *b, const pfw_buf *log)
{
    b->entries.size = 0;
    for (pfw_cursor in = pfw_cursor_on(pfw_buf_view(log)); pfw_cursor_left(&in);) {
        pfw_log_entry entry = pfw_log_get(&in);
        pfw_buf_add(&b->entries, &entry, sizeof entry);
    }
    if (b->entries.size)
        qsort(b->entries.data, PFW_LENGTH(&b->entries, pfw_log_entry), sizeof(pfw_log_entry),
              by_process_and_time);
}

static pfw_text keep(builder *b, pfw_text text)
{
    pfw_text kept = text.size ? pfw_arena_copy(&b->job->arena, text) : (pfw_text){0};
    b->failed |= text.size && !kept.data;
    return kept.data ? kept : (pfw_text){0};
}

/* A pid that is a number is one again. */
static pfw_value id_from_key(const char **p, bool may_be_number)
{
    pfw_value value = pfw_key_next(p, false);
    return may_be_number && value.kind == PFW_STRING &&
                   pfw_is_number((pfw_text){value.text, value.size})
               ? pfw_number_value((pfw_text){value.text, value.size})
               : value;
}

static pfw_job_process *begin_life(builder *b, const pfw_log_entry *entry)
{
    pfw_job_process life = {.recorded_rank = entry->rank,
                            .rank = entry->rank,
                            .start = INT64_MAX,
                            .end = INT64_MIN,
                            .role = PFW_IS_MONITOR,
                            .parent = PFW_NO_PROCESS,
                            .first_folder = (uint32_t)PFW_LENGTH(&b->job->folders, pfw_timed_path)};
    const char *key = keep(b, entry->process).data;
    if (key) {
        life.host = id_from_key(&key, false);
        life.pid = id_from_key(&key, true);
    }
    pfw_buf_add(&b->lives, &life, sizeof life);
    b->has_ended = false;
    b->failed |= b->lives.failed;
    return b->failed
               ? NULL
               : &PFW_ITEMS(&b->lives, pfw_job_process)[PFW_LENGTH(&b->lives, pfw_job_process) - 1];
}

static void enter_folder(builder *b, pfw_job_process *life, pfw_text name, int64_t time)
{
    pfw_resolve_name(b->job, life, name, time, &b->path);
    if (!pfw_text_starts(pfw_buf_view(&b->path), "/")) /* unknown from here on */
        b->path.size = 0;
    pfw_text path = keep(b, pfw_buf_view(&b->path));
    pfw_buf_add(&b->job->folders,
                &(pfw_timed_path){time, .path = path.data ? path : pfw_text_of("")},
                sizeof(pfw_timed_path));
    life->folder_count += !b->job->folders.failed;
}

/* A further start with no end before it is an exec, whose command replaces the earlier one. */
static void apply_start(builder *b, pfw_job_process *life, const pfw_log_entry *entry)
{
    pfw_text command = keep(b, entry->texts[0]);
    for (size_t i = 0; i < command.size; i++) /* the tracer joins the words with semicolons */
        ((char *)command.data)[i] = (char)(command.data[i] == ';' ? ' ' : command.data[i]);
    life->command = command.data ? pfw_text_trim(command) : command;
    life->name = keep(b, entry->texts[2]);
    life->ppid = entry->numbers[0] >= 0 ? pfw_fixed_value(entry->numbers[0], 0) : life->ppid;
    life->start = PFW_MIN(life->start, entry->time);
    life->end = PFW_MAX(life->end, entry->time);
    if (pfw_text_starts(entry->texts[1], "/"))
        enter_folder(b, life, entry->texts[1], entry->time);
}

static void add_to_list(builder *b, pfw_map *map, pfw_text key, const void *item, size_t size)
{
    const pfw_entry *entry = pfw_map_put(map, key, sizeof(pfw_buf));
    if (entry)
        pfw_buf_add(PFW_VALUE(entry, pfw_buf), item, size);
    b->failed |= !entry || PFW_VALUE(entry, pfw_buf)->failed;
}

static void apply_rename(builder *b, const pfw_job_process *life, const pfw_log_entry *entry)
{
    pfw_resolve_name(b->job, life, entry->texts[1], entry->time, &b->path);
    pfw_timed_path target = {entry->time, .path = keep(b, pfw_buf_view(&b->path))};
    pfw_resolve_name(b->job, life, entry->texts[0], entry->time, &b->path);
    if (target.path.size && b->path.size)
        add_to_list(b, &b->job->renames, pfw_buf_view(&b->path), &target, sizeof target);
}

static void apply_events(builder *b, pfw_job_process *life, const pfw_log_entry *entry)
{
    size_t input = (size_t)entry->numbers[1];
    /* A worker may have joined events across a chunk in which the earlier life ended. */
    if (entry->numbers[0] > b->earlier_end)
        life->start = PFW_MIN(life->start, entry->numbers[0]);
    life->end = PFW_MAX(life->end, entry->time);
    life->runs_code |= (entry->numbers[2] & PFW_HAS_CODE) != 0;
    life->uses_device |= (entry->numbers[2] & PFW_HAS_DEVICE) != 0;
    life->last_input = PFW_MAX(life->last_input, input);
    life->role = entry->numbers[2] & PFW_HAS_CALLS ? PFW_IS_RANK : life->role;
    if (input >= PFW_LENGTH(&b->input_times, period) || entry->numbers[0] > entry->time)
        return;
    period *p = &PFW_ITEMS(&b->input_times, period)[input];
    *p = p->is_known
             ? (period){true, PFW_MIN(p->start, entry->numbers[0]), PFW_MAX(p->end, entry->time)}
             : (period){true, entry->numbers[0], entry->time};
}

static void find_lives(builder *b)
{
    pfw_job_process *life = NULL;
    const pfw_log_entry *last = NULL;
    for (size_t i = 0; i < PFW_LENGTH(&b->entries, pfw_log_entry) && !b->failed; i++) {
        pfw_log_entry *entry = &PFW_ITEMS(&b->entries, pfw_log_entry)[i];
        if (entry->kind > PFW_LOG_END)
            continue;
        bool is_other =
            !last || entry->rank != last->rank || !pfw_text_equal(entry->process, last->process);
        bool is_again =
            !is_other && entry->kind == PFW_LOG_START && life->start <= life->end &&
            (b->has_ended || (life->command.data &&
                              (double)entry->time - (double)life->end > (double)PFW_LONGEST_PAUSE));
        last = entry;
        if (is_other || is_again)
            b->earlier_end = is_again ? life->end : INT64_MIN;
        if ((is_other || is_again) && !(life = begin_life(b, entry)))
            return;
        b->has_ended |= entry->kind == PFW_LOG_END;
        life->awaits_end = !b->has_ended && (life->awaits_end || entry->kind == PFW_LOG_START);
        if (entry->kind == PFW_LOG_START)
            apply_start(b, life, entry);
        else if (entry->kind == PFW_LOG_EVENTS)
            apply_events(b, life, entry);
        else if (entry->kind == PFW_LOG_CHDIR)
            enter_folder(b, life, entry->texts[0], entry->time);
        else if (entry->kind == PFW_LOG_RENAME)
            apply_rename(b, life, entry);
    }
}

static int by_identity(const void *a, const void *b)
{
    const pfw_job_process *x = a, *y = b;
    int order = ORDER(x->host.kind == PFW_NESTED, y->host.kind == PFW_NESTED);
    order = order ? order : pfw_value_order(x->host, y->host);
    order = order ? order : pfw_value_order(x->pid, y->pid);
    order = order ? order : ORDER(x->start, y->start);
    return order ? order : ORDER(x->recorded_rank, y->recorded_rank);
}

static void list_processes(builder *b)
{
    pfw_job_model *job = b->job;
    job->processes = b->lives;
    b->lives = (pfw_buf){0};
    if (job->processes.size)
        qsort(job->processes.data, PFW_JOB_PROCESS_COUNT(job), sizeof(pfw_job_process),
              by_identity);
    for (uint32_t i = (uint32_t)PFW_JOB_PROCESS_COUNT(job); i-- > 0 && !b->failed;) {
        pfw_process_id_key(&b->key, PFW_JOB_PROCESSES(job)[i].host, PFW_JOB_PROCESSES(job)[i].pid);
        const pfw_entry *entry = pfw_map_put(&job->by_id, pfw_buf_view(&b->key), sizeof(pfw_lives));
        if (!(b->failed = !entry)) {
            pfw_lives *lives = PFW_VALUE(entry, pfw_lives);
            *lives = (pfw_lives){i, PFW_MAX(lives->end, i + 1)};
        }
    }
}

static pfw_job_process *find(const builder *b, pfw_text key, int64_t rank, int64_t time)
{
    return (pfw_job_process *)pfw_job_find(b->job, key, rank, time);
}

/* A child that recorded no parent is known from its parent's fork. */
static void apply_fork(builder *b, const pfw_log_entry *entry)
{
    pfw_job_process *parent = find(b, entry->process, entry->rank, entry->time);
    if (!parent || entry->numbers[0] <= 0)
        return;
    pfw_process_id_key(&b->key, parent->host, pfw_fixed_value(entry->numbers[0], 0));
    pfw_job_process *child = find(b, pfw_buf_view(&b->key), parent->recorded_rank, parent->end);
    parent->lost_children += !child;
    if (child && child != parent && child->end >= entry->time && !pfw_value_exists(child->ppid))
        child->ppid = parent->pid;
}

static void apply_name(builder *b, const pfw_log_entry *entry)
{
    pfw_job_process *process = find(b, entry->process, -2, INT64_MIN);
    pfw_text name = keep(b, entry->texts[0]);
    if (!process || !name.data)
        return;
    if (!entry->texts[1].size) {
        const pfw_job_process *end = PFW_JOB_PROCESSES(b->job) + PFW_JOB_PROCESS_COUNT(b->job);
        for (pfw_job_process *p = process; p < end && pfw_value_same(p->pid, process->pid) &&
                                           pfw_value_same(p->host, process->host);
             p++)
            p->name = name;
        return;
    }
    b->key.size = 0;
    pfw_buf_text(&b->key, entry->process);
    pfw_buf_text(&b->key, entry->texts[1]);
    const pfw_entry *named = pfw_map_put(&b->job->thread_names, pfw_buf_view(&b->key), sizeof name);
    if (!(b->failed |= !named))
        *PFW_VALUE(named, pfw_text) = name;
}

static void apply_usage(builder *b, const pfw_log_entry *entry)
{
    pfw_job_process *process = find(b, entry->process, -2, entry->time);
    pfw_kernel_usage *usage = pfw_arena_alloc(&b->job->arena, sizeof *usage);
    if ((b->failed |= !usage))
        return;
    const int64_t *n = entry->numbers;
    *usage =
        (pfw_kernel_usage){n[0], entry->time, n[1], n[2], n[3], n[4], n[5], n[6], n[7], !process};
    pfw_buf_add(&b->job->usages, (const void *)&usage, sizeof(pfw_kernel_usage *));
    if (process)
        process->usage = usage;
}

static void apply_others(builder *b)
{
    for (size_t i = 0; i < PFW_LENGTH(&b->entries, pfw_log_entry) && !b->failed; i++) {
        const pfw_log_entry *entry = &PFW_ITEMS(&b->entries, pfw_log_entry)[i];
        if (entry->kind == PFW_LOG_FORK)
            apply_fork(b, entry);
        else if (entry->kind == PFW_LOG_NAME)
            apply_name(b, entry);
        else if (entry->kind == PFW_LOG_USAGE)
            apply_usage(b, entry);
        else if (entry->kind == PFW_LOG_WORLD)
            b->job->has_halves |= entry->numbers[2] != 0;
        else if (entry->kind == PFW_LOG_MOUNT)
            b->failed = !pfw_map_put(&b->job->mounts, entry->texts[0], 0);
    }
}

/* The first run that had not ended by then, or else the last. */
static pfw_job_run *run_at(const pfw_job_model *job, int64_t time)
{
    pfw_job_run *run = PFW_JOB_RUNS(job);
    while (run->end < time && run + 1 < PFW_JOB_RUNS(job) + PFW_JOB_RUN_COUNT(job))
        run++;
    return run;
}

/* A size belongs to the run in which its file was active. A copy of several runs does not say which
 * size is whose, so each of them takes the least that would hold its ranks. */
static void expect_ranks(builder *b, bool from_mixed_files)
{
    size_t count = PFW_JOB_RUN_COUNT(b->job);
    for (size_t i = 0; count && i < PFW_LENGTH(&b->entries, pfw_log_entry); i++) {
        const pfw_log_entry *entry = &PFW_ITEMS(&b->entries, pfw_log_entry)[i];
        if (entry->kind != PFW_LOG_WORLD || entry->numbers[0] <= 0)
            continue;
        size_t input = (size_t)entry->numbers[1];
        uint64_t size = (uint64_t)entry->numbers[0];
        period when = input < PFW_LENGTH(&b->input_times, period)
                          ? PFW_ITEMS(&b->input_times, period)[input]
                          : (period){true, entry->time, entry->time};
        pfw_job_run *first = run_at(b->job, when.start), *last = run_at(b->job, when.end);
        if ((!when.is_known && count > 1) || from_mixed_files != (first != last))
            continue;
        for (pfw_job_run *run = first; run <= last; run++) {
            if (!from_mixed_files)
                run->expected_ranks = PFW_MAX(run->expected_ranks, size);
            else if (run->ranks && size >= run->ranks &&
                     (!run->expected_ranks || size < run->expected_ranks))
                run->expected_ranks = size;
        }
    }
}

static int by_time(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static void sort_lists(const pfw_map *map, size_t item_size)
{
    for (size_t i = 0; i < map->count; i++) {
        pfw_buf *list = PFW_VALUE(map->entries[i], pfw_buf);
        if (list->size)
            qsort(list->data, list->size / item_size, item_size, by_time);
    }
}

static int by_later_time(const void *a, const void *b)
{
    return by_time(*(pfw_timed_path *const *)b, *(pfw_timed_path *const *)a);
}

/* From the last rename back, so that each needs only the next one's result. */
static void find_last_names(builder *b)
{
    pfw_buf order = {0};
    for (size_t i = 0; i < b->job->renames.count; i++) {
        const pfw_buf *list = PFW_VALUE(b->job->renames.entries[i], pfw_buf);
        for (size_t k = 0; k < PFW_LENGTH(list, pfw_timed_path); k++)
            pfw_buf_add(&order,
                        (const void *)&(pfw_timed_path *){&PFW_ITEMS(list, pfw_timed_path)[k]},
                        sizeof(pfw_timed_path *));
    }
    size_t count = PFW_LENGTH(&order, pfw_timed_path *);
    if (count)
        qsort(order.data, count, sizeof(pfw_timed_path *), by_later_time);
    for (size_t i = 0; i < count && !b->failed; i++) {
        pfw_timed_path *rename = PFW_ITEMS(&order, pfw_timed_path *)[i];
        b->path.size = 0;
        pfw_buf_text(&b->path, rename->path);
        pfw_follow_renames(b->job, rename->time, &b->path);
        rename->last = pfw_text_equal(pfw_buf_view(&b->path), rename->path)
                           ? rename->path
                           : keep(b, pfw_buf_view(&b->path));
    }
    b->failed |= order.failed;
    pfw_buf_free(&order);
}

static bool has_failed(const builder *b)
{
    return b->failed || b->entries.failed || b->key.failed || b->path.failed ||
           b->input_times.failed || b->job->folders.failed || b->job->usages.failed;
}

static pfw_status add_opens(builder *b, pfw_trace *trace, pfw_buf *log, pfw_error *err)
{
    bool names_move = b->job->renames.count;
    for (size_t i = 0; i < PFW_JOB_PROCESS_COUNT(b->job); i++)
        names_move |= PFW_JOB_PROCESSES(b->job)[i].folder_count > 1;
    if (!names_move)
        return PFW_OK;
    log->size = 0;
    PFW_TRY(pfw_log_opens(trace, log, err));
    read_log(b, log);
    for (size_t i = 0; i < PFW_LENGTH(&b->entries, pfw_log_entry); i++) {
        const pfw_log_entry *entry = &PFW_ITEMS(&b->entries, pfw_log_entry)[i];
        b->key.size = 0;
        pfw_buf_text(&b->key, entry->process);
        pfw_buf_text(&b->key, entry->texts[0]);
        add_to_list(b, &b->job->opens, pfw_buf_view(&b->key), &entry->time, sizeof entry->time);
    }
    return has_failed(b) ? pfw_fail_memory(err) : PFW_OK;
}

static pfw_status build(builder *b, const pfw_trace *trace, const pfw_buf *log, pfw_error *err)
{
    pfw_buf_repeat(&b->input_times, 0, trace->input_count * sizeof(period));
    read_log(b, log);
    find_lives(b);
    list_processes(b);
    apply_others(b);
    sort_lists(&b->job->renames, sizeof(pfw_timed_path));
    find_last_names(b);
    if (has_failed(b) || !pfw_assign_roles(b->job) || !pfw_find_runs(b->job))
        return pfw_fail_memory(err);
    expect_ranks(b, true);
    expect_ranks(b, false);
    return PFW_OK;
}

static void free_builder(builder *b)
{
    pfw_buf *buffers[] = {&b->entries, &b->key, &b->path, &b->lives, &b->input_times};
    for (size_t i = 0; i < PFW_COUNT(buffers); i++)
        pfw_buf_free(buffers[i]);
}

pfw_status pfw_job_of_log(const pfw_trace *trace, const pfw_buf *log, pfw_job_model **job,
                          pfw_error *err)
{
    builder b = {.job = calloc(1, sizeof *b.job)};
    pfw_status st = b.job ? build(&b, trace, log, err) : pfw_fail_memory(err);
    if (st != PFW_OK)
        pfw_job_free(b.job);
    *job = st == PFW_OK ? b.job : NULL;
    free_builder(&b);
    return st;
}

pfw_status pfw_load_job(pfw_trace *trace, pfw_error *err)
{
    if (trace->job)
        return PFW_OK;
    pfw_buf log = {0};
    pfw_status st = pfw_log_job(trace, &log, err);
    if (st == PFW_OK)
        st = pfw_job_of_log(trace, &log, &trace->job, err);
    builder b = {.job = trace->job};
    if (st == PFW_OK)
        st = add_opens(&b, trace, &log, err);
    if (st != PFW_OK) {
        pfw_job_free(b.job);
        trace->job = NULL;
    }
    pfw_buf_free(&log);
    free_builder(&b);
    return pfw_fail_share(st, err);
}
