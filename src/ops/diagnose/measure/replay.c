/* replay.c - unions, stakes and buckets, from all calls in the order of time. */
#include <stdlib.h>

#include "ops/diagnose/measure/team.h"

enum { MOST_HEAT_ROWS = 100, MOST_HEAT_COLUMNS = 200 };

#define SET(name, holds) ((uint32_t)!!(holds) << PFW_SET_##name)

typedef struct {
    pfw_profile *profile;
    unsigned shift;
    bool failed;
} replayer;

/* A file that processes read in common was new only to the first of them. */
static bool is_repeat(const pfw_profile *p, const pfw_file_figures *file, uint32_t process,
                      const pfw_io_call *call)
{
    bool is_read_in_common = !pfw_is_on_each_host(p, file) &&
                             file->distinct_by_process - file->distinct >= file->distinct / 2;
    return call->flags & PFW_CALL_REPEAT || (is_read_in_common && process != file->first_reader);
}

static uint32_t sets_of(const pfw_profile *p, uint32_t process, const pfw_call_group *group,
                        const pfw_io_call *call)
{
    const pfw_file_figures *file = &PFW_FILES(p)[call->file];
    if (group->scope != p->focus) {
        bool is_early = call->start < p->scopes[p->focus].first_start &&
                        p->scopes[p->focus].first_start < INT64_MAX;
        return SET(START_UP, is_early) | SET(OTHER_SCOPES, !is_early);
    }
    uint32_t sets = SET(ALL, true) |
                    SET(FAILED, call->flags & (PFW_CALL_FAILED | PFW_CALL_IN_VAIN)) |
                    SET(SLOW_MOUNT, file->is_on_slow_mount && group->kind == p->mount_gap.kind) |
                    SET(SYNC, group->kind == PFW_DOES_SYNC) |
                    SET(TAIL, group->tail_from >= 0 && call->duration > group->tail_from &&
                                  !(call->flags & (PFW_CALL_AGGREGATE | PFW_CALL_TIME_ONLY)));
    if (group->kind == PFW_DOES_METADATA)
        return sets | SET(METADATA, true) | SET(SMALL_FILES, file->is_small) |
               SET(REOPENED, call->flags & PFW_CALL_REOPENED);
    if (group->kind > PFW_DOES_WRITE)
        return sets;
    bool is_small = call->bytes >= 0 &&
                    (double)call->bytes < p->settings->limits.small_bytes * (double)call->count;
    sets |= SET(STDIO, call->flags & PFW_CALL_STDIO) |
            SET(BACKWARD, call->flags & PFW_CALL_BACKWARD) |
            SET(MISALIGNED, call->flags & PFW_CALL_MISALIGNED);
    if (group->kind == PFW_DOES_WRITE)
        return sets | SET(WRITES, true) | SET(SMALL_WRITES, is_small) |
               SET(UNEVEN_WRITES, call->file && call->file == p->uneven_file);
    bool is_placed = call->flags & PFW_CALL_PLACED && call->bytes > 0,
         repeats = is_placed && is_repeat(p, file, process, call);
    return sets | SET(SMALL_READS, is_small) | SET(REPEATS, repeats) |
           SET(FIRST_READS, is_placed && !repeats);
}

/* Shares an amount out among the buckets that an interval touches, so that the parts add up. */
static void spread(const pfw_axis *axis, int64_t *cells, int64_t start, int64_t duration,
                   int64_t amount)
{
    uint64_t from = (uint64_t)start - (uint64_t)axis->origin, to = from + (uint64_t)duration;
    uint64_t bucket = PFW_MIN(from / axis->width, axis->count - 1), given = 0;
    for (uint64_t edge = (bucket + 1) * axis->width;
         duration && edge < to && bucket + 1 < axis->count; edge += axis->width) {
        uint64_t due = (uint64_t)((unsigned __int128)amount * (edge - from) / (uint64_t)duration);
        pfw_add_to(&cells[bucket++], (int64_t)(due - given));
        given = due;
    }
    pfw_add_to(&cells[bucket], amount - (int64_t)given);
}

void pfw_add_busy_time(pfw_profile *p, int64_t start, int64_t duration)
{
    spread(&p->axis, p->series[PFW_SERIES_BUSY], start, duration, duration);
}

/* `job_busy` and `own_busy` are the parts at the call's end that it adds to those unions. */
static void add_to_buckets(pfw_profile *p, const pfw_process_figures *process, unsigned kind,
                           const pfw_io_call *call, int64_t job_busy, int64_t own_busy)
{
    int64_t end = call->start + call->extent;
    bool is_aggregate = call->flags & PFW_CALL_AGGREGATE;
    spread(&p->axis, p->series[PFW_SERIES_CALLS], call->start, is_aggregate ? call->extent : 0,
           call->count);
    if (call->bytes > 0)
        spread(&p->axis, p->series[kind], call->start, call->extent, call->bytes);
    if (job_busy)
        pfw_add_busy_time(p, end - job_busy, job_busy);
    if (!p->heat_rows)
        return;
    size_t row = (size_t)pfw_heat_row(p, process->member) * p->heat_axis.count;
    int64_t over = is_aggregate ? call->extent : own_busy;
    spread(&p->heat_axis, p->heat_bytes + row, call->start, call->extent, PFW_MAX(call->bytes, 0));
    spread(&p->heat_axis, p->heat_busy + row, end - over, over, own_busy);
}

static void add_to_phase(pfw_profile *p, pfw_process_figures *process, const pfw_io_call *call,
                         int64_t exposed)
{
    pfw_phase *phase = &PFW_PHASES(p)[call->phase - 1];
    process->phase_exposed = call->phase == process->phase ? process->phase_exposed : 0;
    process->phase = call->phase;
    pfw_add_to(&process->phase_exposed, exposed);
    phase->exposed = PFW_MAX(phase->exposed, process->phase_exposed);
    pfw_usage_add(&phase->usage, call);
}

static void add_to_sets(replayer *r, uint32_t sets, pfw_process_figures *process,
                        pfw_call_group *group, const pfw_io_call *call)
{
    pfw_profile *p = r->profile;
    if (sets & (SET(FIRST_READS, true) | SET(REPEATS, true))) {
        double time = (double)call->duration;
        r->failed |=
            !pfw_sketch_add(sets & SET(REPEATS, true) ? &group->repeats : &group->first_reads,
                            r->shift, (pfw_bin){1, time, time});
    }
    if (sets & SET(START_UP, true))
        pfw_cover_call(&p->start_up_busy, call, call->start, call->duration);
    for (; sets; sets &= sets - 1) {
        int set = __builtin_ctz(sets);
        int64_t time = call->duration - (set == PFW_SET_TAIL ? group->tail_from : 0);
        pfw_usage_add(&p->sets[set], call);
        int64_t *by_file = &p->time_by_file[set][call->file];
        pfw_add_to(by_file, time + (*by_file == 0));
        pfw_cover_call(&process->stakes[set], call, call->exposed_start,
                       PFW_MIN(time, call->exposed_duration));
    }
}

/* Returns what the call adds to the scope's busy time. */
static int64_t add_to_scope(pfw_scope_figures *scope, unsigned kind, const pfw_io_call *call)
{
    if (call->flags & PFW_CALL_AGGREGATE)
        return 0;
    if (kind < PFW_ANY_KIND)
        pfw_cover_add(&scope->busy[kind], call->start, call->duration);
    return pfw_cover_add(&scope->busy[PFW_ANY_KIND], call->start, call->duration);
}

static void add_to_lines(pfw_profile_share *share, bool is_start_up, const pfw_call_group *group,
                         const pfw_io_call *call)
{
    if (call->flags & PFW_CALL_AGGREGATE) {
        pfw_add_to(&share->start_up_aggregates, is_start_up ? call->duration : 0);
        return;
    }
    uint64_t start = pfw_signed_key(call->start), end = start + (uint64_t)call->duration;
    pfw_busy_line_add(&share->lines[pfw_line_of(group->scope, group->kind)], start, end);
    if (is_start_up)
        pfw_busy_line_add(&share->lines[PFW_START_UP_LINE], start, end);
}

/* Moves a worker's call to a clock that runs only while its owner waits, and adds it to the
 * owner's step. An aggregate has no place on any clock. */
static pfw_io_call as_owner_sees_it(pfw_profile *p, pfw_process_figures *worker, pfw_io_call call)
{
    const pfw_process_figures *owner = &PFW_PROCESSES(p)[worker->standing.feeds];
    pfw_interval span = {call.start, call.start + call.duration};
    call.exposed_start = call.start;
    call.exposed_duration = call.duration;
    call.phase = 0;
    if (call.flags & (PFW_CALL_AGGREGATE | PFW_CALL_UNTIMED)) {
        pfw_add_to(&worker->unhidden.length, call.duration);
        return call;
    }
    call.exposed_start -= pfw_covered_by(&owner->lists[PFW_HIDDEN_LIST], &(size_t){0}, call.start);
    call.exposed_duration -= pfw_covered_within(&owner->lists[PFW_HIDDEN_LIST], span);
    pfw_cover_add(&worker->unhidden, call.exposed_start, call.exposed_duration);
    if (!owner->standing.wait_is_inferred) {
        call.exposed_start = pfw_covered_by(&owner->lists[PFW_WAIT_LIST], &(size_t){0}, call.start);
        call.exposed_duration = pfw_covered_within(&owner->lists[PFW_WAIT_LIST], span);
    }
    size_t step = pfw_stretch_at(&owner->lists[PFW_STEP_LIST], &(size_t){0}, call.start);
    const int64_t amounts[] = {call.count, PFW_MAX(call.bytes, 0), call.duration};
    for (size_t i = 0; step && step <= PFW_STEP_COUNT(p) && i < PFW_COUNT(amounts); i++)
        pfw_add_to(&PFW_ITEMS(&p->workers_steps, int64_t)[3 * (step - 1) + i], amounts[i]);
    return call;
}

static void take_call(void *state, uint32_t number, const pfw_io_call *call)
{
    replayer *r = state;
    pfw_profile *p = r->profile;
    pfw_process_figures *process = &PFW_PROCESSES(p)[number];
    pfw_call_group *group = &PFW_GROUPS(p)[call->group];
    pfw_pager_tick(&p->pager);
    pfw_io_call moved;
    if (pfw_is_helper(process)) {
        moved = as_owner_sees_it(p, process, *call);
        call = &moved;
    }
    uint32_t sets = sets_of(p, number, group, call);
    int64_t before = process->stakes[PFW_SET_ALL].length;
    add_to_sets(r, sets, process, group, call);
    pfw_cover_call(&process->cost, call, call->exposed_start, call->exposed_duration);
    if (p->share)
        add_to_lines(p->share, sets & SET(START_UP, true), group, call);

    add_to_scope(&p->scopes[PFW_ALL_SCOPES], group->kind, call);
    int64_t job_busy = add_to_scope(&p->scopes[group->scope], group->kind, call);
    if (group->scope != p->focus)
        return;
    pfw_usage_add(&process->usage[group->kind], call);
    p->failed_writes +=
        call->flags & PFW_CALL_FAILED && group->kind == PFW_DOES_WRITE ? (uint64_t)call->count : 0;
    p->opens_in_vain += (call->flags & PFW_CALL_IN_VAIN) ? (uint64_t)call->count : 0;
    if (call->flags & PFW_CALL_UNTIMED)
        return;
    if (call->phase)
        add_to_phase(p, process, call, process->stakes[PFW_SET_ALL].length - before);
    add_to_buckets(p, process, group->kind, call, job_busy,
                   p->heat_rows ? pfw_cover_call(&process->heat, call, call->start, call->duration)
                                : 0);
}

static void take_shared_call(void *state, uint32_t number, const pfw_io_call *call)
{
    const pfw_profile_share *share = ((replayer *)state)->profile->share;
    pfw_io_call placed = *call;
    placed.file = PFW_ITEMS(&share->files, uint32_t)[call->file];
    placed.group = PFW_ITEMS(&share->groups, uint32_t)[call->group];
    take_call(state, share->first_process + number, &placed);
}

static pfw_axis axis_of(pfw_interval job, uint32_t count)
{
    uint64_t length = (uint64_t)job.end - (uint64_t)job.start;
    return (pfw_axis){job.start, PFW_MAX(length / count + (length % count != 0), 1), count};
}

static bool allocate(pfw_profile *p)
{
    const pfw_diagnosis_options *options = &p->settings->options;
    p->axis = axis_of(p->job, options->buckets);
    p->heat_axis = axis_of(p->job, PFW_MIN(options->buckets, MOST_HEAT_COLUMNS));
    p->heat_rows = options->heatmap ? (uint32_t)PFW_MIN(PFW_MEMBER_COUNT(p), MOST_HEAT_ROWS) : 0;
    size_t cells = (size_t)p->heat_rows * p->heat_axis.count + 1;
    pfw_buf_repeat(&p->workers_steps, 0, 3 * PFW_STEP_COUNT(p) * sizeof(int64_t));
    bool ok = !p->workers_steps.failed && (p->heat_bytes = calloc(cells, sizeof(int64_t))) &&
              (p->heat_busy = calloc(cells, sizeof(int64_t)));
    for (size_t i = 0; ok && i < PFW_SERIES; i++)
        ok = (p->series[i] = calloc(p->axis.count, sizeof(int64_t)));
    for (size_t i = 0; ok && i < PFW_SETS; i++)
        ok = (p->time_by_file[i] = calloc(PFW_FILE_COUNT(p), sizeof(int64_t)));
    return ok;
}

static void total_members(pfw_profile *p)
{
    for (size_t i = 0; i < PFW_PROCESS_COUNT(p); i++) {
        uint32_t number = PFW_ITEMS(&p->order, uint32_t)[i];
        const pfw_process_figures *process = &PFW_PROCESSES(p)[number];
        pfw_member_figures *member = &PFW_MEMBERS(p)[process->member];
        if (!pfw_is_helper(process) && process->stakes[PFW_SET_ALL].length > member->exposed) {
            member->exposed = process->stakes[PFW_SET_ALL].length;
            member->slowest = number;
        }
        member->processes++;
        member->exposed_writes =
            PFW_MAX(member->exposed_writes, process->stakes[PFW_SET_WRITES].length);
        member->written += process->usage[PFW_DOES_WRITE].bytes;
    }
}

pfw_status pfw_profile_replay(pfw_profile *p, pfw_trace *trace, pfw_error *err)
{
    replayer r = {.profile = p, .shift = pfw_sketch_shift(PFW_DEFAULT_ACCURACY)};
    if (!allocate(p))
        return pfw_fail_memory(err);
    PFW_TRY(pfw_journal_replay(&p->journal, p->share ? take_shared_call : take_call, &r, err));
    pfw_journal_free(&p->journal);
    p->journal = (pfw_journal){0};
    if (r.failed)
        return pfw_fail_memory(err);
    if (p->share)
        PFW_TRY(pfw_join_replayed(p, trace, err));
    for (size_t i = 0; i < PFW_GROUP_COUNT(p); i++) {
        pfw_sketch_seal(&PFW_GROUPS(p)[i].first_reads);
        pfw_sketch_seal(&PFW_GROUPS(p)[i].repeats);
    }
    for (size_t i = 0; i < PFW_STEP_COUNT(p); i++) {
        const int64_t *amounts = &PFW_ITEMS(&p->workers_steps, int64_t)[3 * i];
        pfw_add_to(&PFW_STEPS(p)[i].calls, amounts[0]);
        pfw_add_to(&PFW_STEPS(p)[i].bytes, amounts[1]);
        pfw_add_to(&PFW_STEPS(p)[i].io_time, amounts[2]);
    }
    pfw_charge_helpers(p);
    total_members(p);
    return PFW_OK;
}
