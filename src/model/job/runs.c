/*
 * runs.c - tells apart the runs that have piled up in one folder.
 *
 * Processes whose lives overlap form a burst. A burst begins a new run if it repeats a program of
 * the run so far, or comes after a long pause. But one with further ranks is the same run on a
 * skewed clock, and one with other programs is a further stage of a workflow.
 */
#include <stdlib.h>

#include "event/key.h"
#include "model/job/log.h"

typedef struct {
    pfw_job_model *job;
    pfw_map seen; /* in the current run: the longest life, by the keys of each seen_kind */
    bool has_ranks;
    pfw_buf key;
} finder;

/* A program is a command without its arguments. A recorder is that of `pfw record`. */
typedef enum { RANK, COMMAND, PROGRAM, RECORDING, RECORDER } seen_kind;

/* A script goes on to its next stage sooner than a person starts a job again. */
#define SHORTEST_RESTART 1e9

static pfw_text key_of(finder *f, const pfw_job_process *p, seen_kind kind)
{
    f->key.size = 0;
    pfw_buf_char(&f->key, (char)kind);
    pfw_put_signed(&f->key, p->rank);
    if (kind == RECORDING || ((kind == COMMAND || kind == PROGRAM) && p->rank < 0))
        pfw_key_add(&f->key, p->host, PFW_KEY_HASH);
    if (kind == COMMAND && p->command.size)
        pfw_buf_text(&f->key, p->command);
    if (kind == PROGRAM && p->command.size)
        pfw_buf_text(&f->key, pfw_program_of(p));
    return pfw_buf_view(&f->key);
}

static bool is_main(const pfw_job_process *p)
{
    return p->role == PFW_IS_RANK || p->role == PFW_IS_STAGE;
}

/* A profiler's file has several pids for its one rank, such as one for each device, and nothing
 * but the file for a host. Those do not repeat one another, and a mere instant repeats nothing. */
static bool may_repeat(finder *f, const pfw_job_process *p)
{
    if (p->command.size)
        return true;
    return p->rank >= 0 && p->start < p->end &&
           !(p->host.kind == PFW_NESTED && pfw_map_find(&f->seen, key_of(f, p, RECORDING)));
}

/* A workflow may run a small helper twice, or one program on several inputs. */
static bool repeats(finder *f, const pfw_job_process *p, double gap)
{
    const pfw_job_run *run = &PFW_JOB_RUNS(f->job)[PFW_JOB_RUN_COUNT(f->job) - 1];
    if (p->usage && pfw_map_find(&f->seen, key_of(f, p, RECORDER)))
        return true;
    const pfw_entry *same = may_repeat(f, p) ? pfw_map_find(&f->seen, key_of(f, p, COMMAND)) : NULL;
    if (same && (p->rank >= 0 || gap >= SHORTEST_RESTART ||
                 *PFW_VALUE(same, double) >= ((double)run->end - (double)run->start) / 10))
        return true;
    return p->command.size &&
           gap >= (p->rank >= 0 ? SHORTEST_RESTART : (double)PFW_LONGEST_PAUSE) &&
           pfw_map_find(&f->seen, key_of(f, p, PROGRAM));
}

/* False if out of memory. */
static bool note_seen(finder *f, const pfw_job_process *p, seen_kind kind)
{
    const pfw_entry *entry = pfw_map_put(&f->seen, key_of(f, p, kind), sizeof(double));
    if (entry)
        *PFW_VALUE(entry, double) =
            PFW_MAX(*PFW_VALUE(entry, double), (double)p->end - (double)p->start);
    return entry;
}

static bool begins_run(finder *f, pfw_job_process *const *burst, size_t count, double gap)
{
    bool has_ranks = false, repeats_rank = false, repeats_program = false, has_root = false;
    for (size_t i = 0; i < count; i++) {
        const pfw_job_process *p = burst[i];
        if (!is_main(p) || p->parent != PFW_NO_PROCESS)
            continue;
        has_root = true;
        has_ranks |= p->rank >= 0;
        repeats_rank |= p->rank >= 0 && pfw_map_find(&f->seen, key_of(f, p, RANK));
        repeats_program |= repeats(f, p, gap);
    }
    if (!has_root || (has_ranks && f->has_ranks && !repeats_rank))
        return false;
    return repeats_program || gap > (double)PFW_LONGEST_GAP;
}

static bool add_burst(finder *f, pfw_job_process *const *burst, size_t count, int64_t end)
{
    pfw_job_model *job = f->job;
    size_t runs = PFW_JOB_RUN_COUNT(job);
    /* An instant is no run, but a stray time of the one beside it. */
    bool have_length = runs && end > (*burst)->start &&
                       PFW_JOB_RUNS(job)[runs - 1].end > PFW_JOB_RUNS(job)[runs - 1].start;
    if (!runs || (have_length &&
                  begins_run(f, burst, count,
                             (double)(*burst)->start - (double)PFW_JOB_RUNS(job)[runs - 1].end))) {
        pfw_buf_add(&job->runs, &(pfw_job_run){.start = (*burst)->start}, sizeof(pfw_job_run));
        pfw_map_free(&f->seen);
        f->has_ranks = false;
        runs++;
    }
    if (job->runs.failed)
        return false;
    pfw_job_run *run = &PFW_JOB_RUNS(job)[runs - 1];
    run->end = end;
    for (size_t i = 0; i < count; i++) {
        pfw_job_process *p = burst[i];
        size_t before = f->seen.count;
        p->run = (uint32_t)runs - 1;
        run->processes++;
        if (p->rank >= 0 && !pfw_map_put(&f->seen, key_of(f, p, RANK), 0))
            return false;
        run->ranks += f->seen.count > before;
        f->has_ranks |= p->rank >= 0;
        for (seen_kind kind = COMMAND; is_main(p) && kind <= (p->usage ? RECORDER : RECORDING);
             kind++)
            if (!note_seen(f, p, kind))
                return false;
    }
    return !f->key.failed;
}

static int by_start(const void *a, const void *b)
{
    const pfw_job_process *x = *(pfw_job_process *const *)a, *y = *(pfw_job_process *const *)b;
    return (x->start > y->start) - (x->start < y->start);
}

/* A run's only main process is its one rank, not a stage. */
static void name_lone_ranks(pfw_job_process *const *order, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        pfw_job_process *only = NULL;
        size_t mains = 0;
        for (; end < count && order[end]->run == order[first]->run; end++)
            only = is_main(order[end]) && mains++ == 0 ? order[end] : only;
        if (only && mains == 1)
            only->role = PFW_IS_RANK;
    }
}

bool pfw_find_runs(pfw_job_model *job)
{
    pfw_job_process **order = calloc(PFW_JOB_PROCESS_COUNT(job) + 1, sizeof(pfw_job_process *));
    size_t count = 0;
    for (size_t i = 0; order && i < PFW_JOB_PROCESS_COUNT(job); i++) {
        pfw_job_process *p = &PFW_JOB_PROCESSES(job)[i];
        if (p->role != PFW_IS_MONITOR && p->start <= p->end)
            order[count++] = p;
    }
    bool ok = order;
    if (ok)
        qsort((void *)order, count, sizeof(pfw_job_process *), by_start);
    finder f = {.job = job};
    for (size_t first = 0, next = 0; ok && first < count; first = next) {
        int64_t end = order[first]->end;
        for (; next < count && order[next]->start <= end; next++)
            end = PFW_MAX(end, order[next]->end);
        ok = add_burst(&f, order + first, next - first, end);
    }
    if (ok)
        name_lone_ranks(order, count);
    job->origin = ok && count ? PFW_JOB_RUNS(job)->start : 0;
    pfw_map_free(&f.seen);
    pfw_buf_free(&f.key);
    free((void *)order);
    return ok;
}
