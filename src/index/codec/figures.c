#include "index/codec/figures.h"

enum { MOST_GROUPS = 4096, MOST_KEY_BYTES = 4 << 20, MOST_MEMBERS = 24 };

/* Derived fields are among them, since a member of that name would hide one. */
static const char *const key_names[] = {"name", "cat",     "ph",    "pid",      "tid",     "hhash",
                                        "rank", "io_kind", "layer", "hostname", "activity"};

bool pfw_keys_have_field(pfw_text path)
{
    for (size_t i = 0; i < PFW_COUNT(key_names); i++)
        if (pfw_text_is(path, key_names[i]))
            return true;
    return pfw_text_among(path, "args.hhash args.hostname");
}

typedef struct {
    pfw_call_figures figures;
    pfw_sketch times, sizes;
} group;

/* The members of one shape that make its keys. */
typedef struct {
    const pfw_member *members[MOST_MEMBERS];
    size_t count, top_level;
    const pfw_slot *varying[MOST_MEMBERS];
    size_t varying_count;
} key_plan;

typedef struct {
    pfw_figure_sums *sums;
    pfw_chunk *chunk;
    unsigned shift;
    key_plan plan;
    pfw_measures measures;
    pfw_buf key;
} adder;

/* False if the shape is too odd to have a key. */
static bool plan_members(adder *a, const pfw_shape *shape, const pfw_member *args)
{
    const pfw_object *record = &shape->record;
    key_plan *plan = &a->plan;
    uint32_t end = args ? args->next : record->count;
    for (uint32_t i = args ? (uint32_t)(args - record->members) + 1 : 0; i < end;
         i = record->members[i].next) {
        const pfw_member *member = &record->members[i];
        pfw_text key = pfw_member_key(record, member);
        if (member->key_escaped || pfw_text_starts(key, "args."))
            return false;
        bool is_host = pfw_text_is(key, "hhash") || pfw_text_is(key, "hostname");
        if (!pfw_keys_have_field(key) || (args && !is_host && pfw_json_find(record, NULL, key)))
            continue;
        if (member->type == PFW_JSON_OBJECT || plan->count == MOST_MEMBERS)
            return false;
        plan->members[plan->count++] = member;
        if (pfw_bind_member(a->chunk, shape, member).type != PFW_BOUND_CONSTANT && member->tag)
            plan->varying[plan->varying_count++] = &shape->slots[member->tag - 1];
    }
    return true;
}

static bool plan_key(adder *a, const pfw_shape *shape)
{
    const pfw_member *args = pfw_shape_find(shape, "args");
    a->plan.count = a->plan.varying_count = 0;
    if (!plan_members(a, shape, NULL))
        return false;
    a->plan.top_level = a->plan.count;
    /* Some readers of times look under args too, and some do not. */
    if ((!pfw_shape_find(shape, "ts") && pfw_shape_find(shape, "args.ts")) ||
        (!pfw_shape_find(shape, "dur") && pfw_shape_find(shape, "args.dur")))
        return false;
    return !args || plan_members(a, shape, args);
}

/* The group of a row's key; NULL if there is no room for another. */
static group *group_of(adder *a, uint32_t row)
{
    const pfw_object *record = &pfw_row_shape(a->chunk, row)->record;
    a->key.size = 0;
    pfw_buf_char(&a->key, '{');
    for (size_t i = 0; i <= a->plan.count; i++) {
        if (i == a->plan.top_level)
            pfw_buf_string(&a->key, i ? ",\"args\":{" : "\"args\":{");
        if (i == a->plan.count)
            break;
        pfw_buf_string(&a->key, i && i != a->plan.top_level ? ",\"" : "\"");
        pfw_buf_text(&a->key, pfw_member_key(record, a->plan.members[i]));
        pfw_buf_string(&a->key, "\":");
        pfw_render_member(a->chunk, row, a->plan.members[i], &a->key);
    }
    pfw_buf_string(&a->key, "}}");
    pfw_map *groups = &a->sums->groups;
    pfw_entry *entry =
        a->key.failed ? NULL : pfw_map_put(groups, pfw_buf_view(&a->key), sizeof(group));
    if (!entry || groups->count > MOST_GROUPS || groups->arena.size > MOST_KEY_BYTES)
        return NULL;
    group *g = PFW_VALUE(entry, group);
    g->figures = g->figures.calls ? g->figures : PFW_NO_FIGURES;
    return g;
}

static bool add_row(const adder *a, uint32_t row, group *g)
{
    pfw_sample s;
    pfw_measure(&a->measures, row, &s);
    pfw_call_figures *f = &g->figures;
    f->calls++;
    if (s.has_time) {
        f->first = PFW_MIN(f->first, s.start);
        f->last = PFW_MAX(f->last, s.end);
    }
    if (s.time.known)
        pfw_moments_add(&f->time, &s.time, 1);
    if (s.size.known)
        pfw_moments_add(&f->size, &s.size, 1);
    if (s.size.known && s.time.known)
        pfw_limbs_add(f->transfer_time, (uint64_t)s.time.total);
    double time = (double)s.time.total / 1000, size = (double)s.size.total;
    return !s.implausible && s.sized_calls == 1 &&
           (!s.time.known || pfw_sketch_add(&g->times, a->shift, (pfw_bin){1, time, time})) &&
           (!s.size.known || pfw_sketch_add(&g->sizes, a->shift, (pfw_bin){1, size, size}));
}

/* For rows of one shape and one key. */
static bool add_rows(adder *a, pfw_selection rows)
{
    pfw_plain_calls plain;
    bool is_plain = pfw_find_plain_calls(&a->measures, false, &plain);
    group *g = group_of(a, *rows.rows);
    while (g && rows.count) {
        pfw_call_figures run =
            is_plain ? pfw_sum_plain_calls(&plain, rows, PFW_ALL_TIME) : PFW_NO_FIGURES;
        pfw_selection taken = {rows.rows, run.calls ? (uint32_t)run.calls : 1};
        pfw_call_figures_merge(&g->figures, &run);
        if (!(run.calls ? pfw_sketch_plain_calls(&plain, taken, a->shift, &g->times, &g->sizes)
                        : add_row(a, *rows.rows, g)))
            return false;
        is_plain &= run.calls > 0;
        rows = (pfw_selection){rows.rows + taken.count, rows.count - taken.count};
    }
    return g;
}

static bool has_same_key(const adder *a, uint32_t row, uint32_t other)
{
    for (size_t i = 0; i < a->plan.varying_count; i++) {
        const pfw_slot *slot = a->plan.varying[i];
        const int64_t *cells = pfw_chunk_column(a->chunk, slot->column);
        if (pfw_slot_is_text(slot->type)
                ? !pfw_same_text(a->chunk->texts[slot->column], cells[row], cells[other])
                : cells[row] != cells[other])
            return false;
    }
    return true;
}

/* Numbers a shape's keys in the order of their first rows. False if out of memory. */
static bool number_keys(adder *a, pfw_selection rows, uint16_t *numbers, uint32_t *counts)
{
    pfw_map seen = {0};
    const pfw_entry *entry = NULL;
    for (uint32_t i = 0; i < rows.count; i++) {
        if (!i || !has_same_key(a, rows.rows[i], rows.rows[i - 1])) {
            a->key.size = 0;
            for (size_t k = 0; k < a->plan.varying_count; k++) {
                const pfw_slot *slot = a->plan.varying[k];
                int64_t cell = pfw_chunk_column(a->chunk, slot->column)[rows.rows[i]];
                if (pfw_slot_is_text(slot->type))
                    pfw_put_text(&a->key, pfw_slot_text(a->chunk->texts[slot->column], cell));
                else
                    pfw_put_signed(&a->key, cell);
            }
            if (!(entry = a->key.failed ? NULL : pfw_map_put(&seen, pfw_buf_view(&a->key), 0)))
                break;
        }
        counts[numbers[i] = (uint16_t)entry->index]++;
    }
    pfw_map_free(&seen);
    return entry;
}

static bool add_rows_by_key(adder *a, pfw_selection rows)
{
    uint16_t *numbers = pfw_arena_alloc(&a->chunk->scratch, rows.count * sizeof *numbers);
    pfw_row *sorted = pfw_arena_alloc(&a->chunk->scratch, rows.count * sizeof *sorted);
    uint32_t *ends = pfw_arena_zero(&a->chunk->scratch, (rows.count + 1) * sizeof *ends);
    if (!numbers || !sorted || !ends || !number_keys(a, rows, numbers, ends + 1))
        return false;
    for (uint32_t key = 0; ends[key] < rows.count; key++)
        ends[key + 1] += ends[key];
    for (uint32_t i = 0; i < rows.count; i++)
        sorted[ends[numbers[i]]++] = rows.rows[i];
    for (uint32_t key = 0, from = 0; from < rows.count; from = ends[key++])
        if (!add_rows(a, (pfw_selection){sorted + from, ends[key] - from}))
            return false;
    return true;
}

void pfw_figure_sums_add(pfw_figure_sums *sums, pfw_events *events)
{
    pfw_chunk *chunk = events->chunk;
    adder a = {.sums = sums, .chunk = chunk, .shift = pfw_sketch_shift(PFW_DEFAULT_ACCURACY)};
    const pfw_selection *by_shape = pfw_rows_by_shape(chunk);
    pthread_mutex_lock(&sums->lock);
    for (uint32_t i = 0; i < chunk->shape_count && !sums->gave_up; i++) {
        if (!pfw_role_is_event(events->roles[i]))
            continue;
        pfw_measures_bind(&a.measures, events, chunk->shapes[i], 0);
        sums->gave_up = a.measures.is_aggregate || !plan_key(&a, chunk->shapes[i]) ||
                        !(a.plan.varying_count ? add_rows_by_key : add_rows)(&a, by_shape[i]);
    }
    sums->gave_up |= chunk->failure.code != PFW_OK;
    pthread_mutex_unlock(&sums->lock);
    pfw_buf_free(&a.key);
}

static void put_sketch(const pfw_sketch *sketch, pfw_buf *out)
{
    size_t start = pfw_begin_text(out);
    pfw_sketch_put(sketch, out);
    pfw_end_text(out, start);
}

void pfw_figure_sums_write(const pfw_figure_sums *sums, pfw_buf *out)
{
    pfw_put_varint(out, sums->groups.count);
    for (size_t i = 0; i < sums->groups.count; i++) {
        const group *g = PFW_VALUE(sums->groups.entries[i], group);
        pfw_put_text(out, sums->groups.entries[i]->key);
        pfw_put_words(out, &g->figures, sizeof g->figures);
        put_sketch(&g->times, out);
        put_sketch(&g->sizes, out);
    }
}

void pfw_figure_sums_free(pfw_figure_sums *sums)
{
    for (size_t i = 0; i < sums->groups.count; i++) {
        pfw_sketch_free(&PFW_VALUE(sums->groups.entries[i], group)->times);
        pfw_sketch_free(&PFW_VALUE(sums->groups.entries[i], group)->sizes);
    }
    pfw_map_free(&sums->groups);
    pthread_mutex_destroy(&sums->lock);
}

pfw_status pfw_read_figures(pfw_text data, pfw_chunk *keys, const pfw_stored_figures **by_row,
                            pfw_error *err)
{
    pfw_cursor in = pfw_cursor_on(data);
    uint32_t count = (uint32_t)pfw_get_at_most(&in, MOST_GROUPS);
    pfw_stored_figures *stored = NULL;
    if (!pfw_chunk_reset(keys, count) || !(stored = pfw_chunk_alloc(keys, count * sizeof *stored)))
        return pfw_fail_memory(err);
    pfw_buf members = {0};
    pfw_status st = PFW_OK;
    for (uint32_t row = 0; st == PFW_OK && row < count; row++) {
        pfw_shape_parts parts = {.kind = PFW_ROW_RECORD, .text = pfw_get_text(&in)};
        pfw_get_words(&in, &stored[row].figures, sizeof stored[row].figures);
        stored[row].times = pfw_get_text(&in);
        stored[row].sizes = pfw_get_text(&in);
        st = pfw_shape_build(&parts, &keys->scratch, &members, &keys->shapes[row]);
        keys->shape_of[row] = (uint16_t)row;
        keys->shape_rows[row] = 1;
    }
    pfw_buf_free(&members);
    if (st == PFW_ENOMEM)
        return pfw_fail_memory(err);
    if (st != PFW_OK || in.bad)
        return pfw_fail(err, PFW_EIO,
                        "its entry in the index is malformed; run `pfw index --force`");
    keys->rows = keys->shape_count = count;
    *by_row = stored;
    return PFW_OK;
}
