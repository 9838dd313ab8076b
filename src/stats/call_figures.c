#include "stats/call_figures.h"

#include "event/calls.h"

void pfw_call_figures_merge(pfw_call_figures *into, const pfw_call_figures *from)
{
    into->calls += from->calls;
    into->first = PFW_MIN(into->first, from->first);
    into->last = PFW_MAX(into->last, from->last);
    pfw_moments_merge(&into->time, &from->time);
    pfw_moments_merge(&into->size, &from->size);
    pfw_limbs_add(into->transfer_time, pfw_limbs_get(from->transfer_time));
}

bool pfw_find_plain_calls(const pfw_measures *m, bool may_lack_starts, pfw_plain_calls *calls)
{
    bool has_starts = pfw_is_whole_column(&m->ts);
    if (m->is_aggregate || m->is_counter || !pfw_is_whole_column(&m->dur) ||
        !(has_starts || (may_lack_starts && pfw_binding_is_missing(&m->ts))))
        return false;
    *calls = (pfw_plain_calls){.starts = has_starts ? m->ts.cells : NULL,
                               .lengths = m->dur.cells,
                               .returns = pfw_plain_returns(&m->bytes)};
    calls->has_size = calls->returns || m->bytes.value.kind == PFW_FIXED;
    if (calls->has_size && !calls->returns)
        calls->size = (uint64_t)m->bytes.value.number;
    return calls->returns || (m->bytes.type == PFW_BOUND_CONSTANT && calls->size < PFW_PLAIN_LIMIT);
}

/* Sums of numbers below PFW_PLAIN_LIMIT, over at most a chunk of rows. */
typedef struct {
    uint64_t sum, min, max;
    unsigned __int128 squares;
} plain_sums;

static inline void add_plain(plain_sums *sums, uint64_t number)
{
    sums->sum += number;
    sums->squares += (unsigned __int128)number * number;
    sums->min = PFW_MIN(sums->min, number);
    sums->max = PFW_MAX(sums->max, number);
}

static inline pfw_moments moments_of(plain_sums sums, uint64_t count, uint64_t unit)
{
    pfw_moments moments = {
        .count = count, .min = (int64_t)(sums.min * unit), .max = (int64_t)(sums.max * unit)};
    pfw_limbs_add(moments.sum, (unsigned __int128)sums.sum * unit);
    pfw_limbs_add(moments.squares, sums.squares * unit * unit);
    return moments;
}

/* It is inlined for each pair of flags, so that the sums fit in registers. */
static inline __attribute__((always_inline)) pfw_call_figures sum_run(
    pfw_plain_calls calls, pfw_selection rows, pfw_bucket bucket, bool has_starts, bool has_returns)
{
    plain_sums time = {.min = UINT64_MAX}, size = time;
    uint64_t first = UINT64_MAX, last = 0, count = 0;
    for (; count < rows.count; count++) {
        uint32_t row = rows.rows[count];
        uint64_t length = (uint64_t)calls.lengths[row];
        uint64_t start = has_starts ? (uint64_t)calls.starts[row] : 0;
        uint64_t bytes = has_returns ? (uint64_t)PFW_MAX(calls.returns[row], 0) : 0;
        if ((start >> 15 | length | bytes) >= PFW_PLAIN_LIMIT ||
            (has_starts && start * 1000 + length * 500 - bucket.start >= bucket.size))
            break;
        add_plain(&time, length);
        if (has_returns)
            add_plain(&size, bytes);
        if (has_starts) {
            first = PFW_MIN(first, start);
            last = PFW_MAX(last, start + length);
        }
    }
    pfw_call_figures figures = PFW_NO_FIGURES;
    if (count == 0 || last > INT64_MAX / 1000)
        return figures;
    if (!has_returns)
        size = (plain_sums){calls.size * count, calls.size, calls.size,
                            (unsigned __int128)calls.size * calls.size * count};
    figures.calls = count;
    figures.first = has_starts ? (int64_t)first * 1000 : figures.first;
    figures.last = has_starts ? (int64_t)last * 1000 : figures.last;
    figures.time = moments_of(time, count, 1000);
    if (calls.has_size) {
        figures.size = moments_of(size, count, 1);
        memcpy(figures.transfer_time, figures.time.sum, sizeof figures.transfer_time);
    }
    return figures;
}

pfw_call_figures pfw_sum_plain_calls(const pfw_plain_calls *calls, pfw_selection rows,
                                     pfw_bucket bucket)
{
    return calls->starts && calls->returns ? sum_run(*calls, rows, bucket, true, true)
           : calls->starts                 ? sum_run(*calls, rows, bucket, true, false)
           : calls->returns                ? sum_run(*calls, rows, bucket, false, true)
                                           : sum_run(*calls, rows, bucket, false, false);
}

static bool add_whole(pfw_sketch *sketch, unsigned shift, uint64_t count, uint64_t value)
{
    return pfw_sketch_add(sketch, shift, (pfw_bin){count, (double)value, (double)value});
}

/* Equal numbers in a row, as sizes mostly are, go in at once. */
static bool sketch_runs(pfw_sketch *sketch, unsigned shift, const int64_t *cells,
                        pfw_selection rows)
{
    for (uint32_t first = 0, end = 1; first < rows.count; first = end++) {
        int64_t cell = cells[rows.rows[first]];
        while (end < rows.count && cells[rows.rows[end]] == cell)
            end++;
        if (!add_whole(sketch, shift, end - first, (uint64_t)PFW_MAX(cell, 0)))
            return false;
    }
    return true;
}

/* Most durations are small and recur, so those are counted first, and each goes in once. */
static bool sketch_counted(pfw_sketch *sketch, unsigned shift, const int64_t *cells,
                           pfw_selection rows)
{
    enum { SMALL = 2048 };
    uint16_t counts[SMALL] = {0}, seen[SMALL + 1];
    size_t distinct = 0;
    for (uint32_t i = 0; i < rows.count; i++) {
        uint64_t value = (uint64_t)cells[rows.rows[i]];
        if (value < SMALL) {
            seen[distinct] = (uint16_t)value;
            distinct += counts[value]++ == 0;
        } else if (!add_whole(sketch, shift, 1, value)) {
            return false;
        }
    }
    for (size_t i = 0; i < distinct; i++)
        if (!add_whole(sketch, shift, counts[seen[i]], seen[i]))
            return false;
    return true;
}

bool pfw_sketch_plain_calls(const pfw_plain_calls *calls, pfw_selection rows, unsigned shift,
                            pfw_sketch *times, pfw_sketch *sizes)
{
    enum { WORTH_COUNTING = 48 };
    if (!(rows.count < WORTH_COUNTING ? sketch_runs : sketch_counted)(times, shift, calls->lengths,
                                                                      rows))
        return false;
    if (calls->returns)
        return sketch_runs(sizes, shift, calls->returns, rows);
    return !calls->has_size || !rows.count || add_whole(sizes, shift, rows.count, calls->size);
}
