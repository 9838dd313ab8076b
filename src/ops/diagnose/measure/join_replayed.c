/* join_replayed.c - merges what the ranks' replays added to one and the same profile. */
#include "ops/diagnose/measure/team.h"

/* What the replay adds to a process lies from here to its end. */
enum {
    REPLAYED_AT = offsetof(pfw_process_figures, usage),
    REPLAYED_BYTES = sizeof(pfw_process_figures) - REPLAYED_AT
};

/* Each cell that is not 0, after the step to it. A step of 0 ends them. */
static void put_cells(const int64_t *cells, size_t count, pfw_buf *out)
{
    for (size_t i = 0, next = 0; i < count; i++) {
        if (!cells[i])
            continue;
        pfw_put_varint(out, i - next + 1);
        pfw_put_varint(out, (uint64_t)cells[i]);
        next = i + 1;
    }
    pfw_put_varint(out, 0);
}

/* A cell that is not 0 holds its amount plus `mark`, which must count only once. */
static void take_cells(int64_t *cells, size_t count, int64_t mark, pfw_cursor *in)
{
    for (size_t step, next = 0; (step = pfw_get_at_most(in, count - next));) {
        int64_t *cell = &cells[(next += step) - 1];
        pfw_add_to(cell, (int64_t)pfw_get_at_most(in, INT64_MAX) - (*cell ? mark : 0));
    }
}

static size_t heat_cells(const pfw_profile *p)
{
    return (size_t)p->heat_rows * p->heat_axis.count;
}

static void put_replayed(void *state, pfw_buf *out)
{
    pfw_profile *p = state;
    pfw_profile_share *share = p->share;
    pfw_put_varint(out, share->end_process - share->first_process);
    for (size_t i = share->first_process; i < share->end_process; i++)
        pfw_put_words(out, (char *)&PFW_PROCESSES(p)[i] + REPLAYED_AT, REPLAYED_BYTES);
    for (size_t i = 0; i < PFW_SETS; i++) {
        pfw_put_words(out, &p->sets[i], sizeof(pfw_usage));
        put_cells(p->time_by_file[i], PFW_FILE_COUNT(p), out);
    }
    for (size_t i = 0; i < PFW_SERIES_BUSY; i++)
        put_cells(p->series[i], p->axis.count, out);
    put_cells(p->heat_bytes, heat_cells(p), out);
    put_cells(p->heat_busy, heat_cells(p), out);
    pfw_put_words(out, p->phases.data, p->phases.size);
    for (size_t i = 0; i < PFW_GROUP_COUNT(p); i++) {
        pfw_sketch_put(&PFW_GROUPS(p)[i].first_reads, out);
        pfw_sketch_put(&PFW_GROUPS(p)[i].repeats, out);
    }
    put_cells(PFW_ITEMS(&p->workers_steps, int64_t), PFW_LENGTH(&p->workers_steps, int64_t), out);
    pfw_put_varint(out, p->opens_in_vain);
    pfw_put_varint(out, p->failed_writes);
    pfw_put_varint(out, (uint64_t)share->start_up_aggregates);
    for (size_t i = 0; i < PFW_LINES; i++) {
        pfw_put_text(out, pfw_busy_line_seal(&share->lines[i]));
        out->failed |= share->lines[i].bytes.failed;
    }
}

static bool take_replayed(void *state, pfw_cursor *in)
{
    pfw_profile *p = state;
    pfw_profile_share *share = p->share;
    for (size_t left = pfw_get_at_most(in, PFW_PROCESS_COUNT(p) - share->end_process); left; left--)
        pfw_get_words(in, (char *)&PFW_PROCESSES(p)[share->end_process++] + REPLAYED_AT,
                      REPLAYED_BYTES);
    for (size_t i = 0; i < PFW_SETS; i++) {
        pfw_usage usage;
        pfw_get_words(in, &usage, sizeof usage);
        pfw_usage_merge(&p->sets[i], &usage);
        take_cells(p->time_by_file[i], PFW_FILE_COUNT(p), 1, in);
    }
    for (size_t i = 0; i < PFW_SERIES_BUSY; i++)
        take_cells(p->series[i], p->axis.count, 0, in);
    take_cells(p->heat_bytes, heat_cells(p), 0, in);
    take_cells(p->heat_busy, heat_cells(p), 0, in);
    for (size_t i = 0; i < PFW_PHASE_COUNT(p); i++) {
        pfw_phase other, *phase = &PFW_PHASES(p)[i];
        pfw_get_words(in, &other, sizeof other);
        phase->exposed = PFW_MAX(phase->exposed, other.exposed);
        pfw_usage_merge(&phase->usage, &other.usage);
    }
    unsigned shift = pfw_sketch_shift(PFW_DEFAULT_ACCURACY);
    bool ok = true;
    for (size_t i = 0; ok && i < PFW_GROUP_COUNT(p); i++)
        ok = pfw_sketch_take(&PFW_GROUPS(p)[i].first_reads, shift, in) &&
             pfw_sketch_take(&PFW_GROUPS(p)[i].repeats, shift, in);
    take_cells(PFW_ITEMS(&p->workers_steps, int64_t), PFW_LENGTH(&p->workers_steps, int64_t), 0,
               in);
    p->opens_in_vain += pfw_get_varint(in);
    p->failed_writes += pfw_get_varint(in);
    pfw_add_to(&share->start_up_aggregates, (int64_t)pfw_get_at_most(in, INT64_MAX));
    for (size_t i = 0; ok && i < PFW_LINES; i++)
        ok = pfw_busy_line_merge(&share->lines[i], pfw_get_text(in));
    return ok;
}

/* Also adds the line to the series of busy time, unless `series` is NULL. */
static pfw_cover measure(pfw_busy_line *line, pfw_profile *series)
{
    pfw_cover cover = {0};
    for (pfw_busy_line_reader at = {.in = pfw_cursor_on(pfw_busy_line_seal(line))};
         pfw_busy_line_next(&at);) {
        int64_t start = (int64_t)pfw_signed_key((int64_t)at.start);
        int64_t length = (int64_t)PFW_MIN(at.end - at.start, INT64_MAX);
        pfw_cover_add(&cover, start, length);
        if (series)
            pfw_add_busy_time(series, start, length);
    }
    return cover;
}

static bool absorb(pfw_busy_line *into, pfw_busy_line *from)
{
    return pfw_busy_line_merge(into, pfw_busy_line_seal(from)) && !from->bytes.failed;
}

/* Replaces the unions of one rank's calls by those of all. False if out of memory. */
static bool measure_unions(pfw_profile *p)
{
    pfw_busy_line *lines = p->share->lines, all[PFW_ANY_KIND + 1] = {0};
    bool ok = true;
    memset(p->series[PFW_SERIES_BUSY], 0, p->axis.count * sizeof(int64_t));
    for (unsigned scope = 0; scope < PFW_SCOPES; scope++) {
        pfw_busy_line *any = &lines[pfw_line_of(scope, PFW_ANY_KIND)];
        for (unsigned kind = 0; kind <= PFW_ANY_KIND; kind++) {
            pfw_busy_line *line = &lines[pfw_line_of(scope, kind)];
            ok = ok && (line == any || absorb(any, line)) && absorb(&all[kind], line);
            p->scopes[scope].busy[kind] =
                measure(line, line == any && scope == p->focus ? p : NULL);
        }
    }
    for (unsigned kind = 0; kind <= PFW_ANY_KIND; kind++) {
        p->scopes[PFW_ALL_SCOPES].busy[kind] = measure(&all[kind], NULL);
        pfw_buf_free(&all[kind].bytes);
    }
    p->start_up_busy = measure(&lines[PFW_START_UP_LINE], NULL);
    pfw_add_to(&p->start_up_busy.length, p->share->start_up_aggregates);
    return ok && !lines[PFW_START_UP_LINE].bytes.failed;
}

pfw_status pfw_join_replayed(pfw_profile *p, pfw_trace *trace, pfw_error *err)
{
    PFW_TRY(pfw_team_reduce(trace, put_replayed, take_replayed, p, err));
    return !pfw_leads(trace) || measure_unions(p) ? PFW_OK : pfw_fail_memory(err);
}
