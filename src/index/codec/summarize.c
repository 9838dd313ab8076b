/*
 * summarize.c - a field's values are its constants, and all that its columns
 * hold. A column may also hold other fields' values; that loosens the summary
 * but keeps it true, and spares a second pass over the rows.
 */
#include "index/codec/summarize.h"

#include "base/keyset.h"
#include "base/map.h"
#include "base/number.h"
#include "chunk/summary.h"
#include "event/calls.h"
#include "event/digests.h"
#include "event/names.h"
#include "index/codec/row_list.h"

enum { ANY_VALUES = PFW_HAS_NUMBERS | PFW_HAS_OTHERS | PFW_HAS_STRINGS | PFW_HAS_UNLISTED };
enum { MOST_FIELDS = 512, LONGEST_PATH = 256, MOST_KEYS = 1 << 16 };

typedef struct {
    pfw_field_summary summary;
    bool is_hash, varied;
    bool gives_name;                 /* it is args.fhash or args.hhash */
    pfw_fact_kind kind;              /* then which */
    uint32_t shapes;                 /* that have it, counting repeated keys */
    uint16_t slot_seen[PFW_COLUMNS]; /* 1 + the type and scale last added from each column */
} field;

typedef struct {
    const pfw_summary_source *source;
    pfw_chunk *chunk;
    pfw_map fields;
    pfw_buf path, zones;
    pfw_keyset keys;
    pfw_buf *used_hashes;
    bool complete, failed;
} summarizer;

static void add_bounds(pfw_field_summary *s, int64_t min, int64_t max)
{
    bool first = !(s->flags & PFW_HAS_NUMBERS);
    /* A value clamped from above still has a lower bound, and the other way round. */
    min = PFW_MIN(min, INT64_MAX - 1);
    max = PFW_MAX(max, INT64_MIN + 1);
    s->flags |= PFW_HAS_NUMBERS;
    s->min = first ? min : PFW_MIN(s->min, min);
    s->max = first ? max : PFW_MAX(s->max, max);
}

static void add_number(pfw_field_summary *s, pfw_value number)
{
    char room[PFW_NUMBER_TEXT];
    int64_t floor = number.number;
    bool rounded = (number.kind != PFW_FIXED || number.scale) &&
                   pfw_number_floor(pfw_value_text(number, room), 0, &floor) == PFW_ROUNDED;
    add_bounds(s, floor, floor + (rounded && floor < INT64_MAX));
}

static void add_key(summarizer *s, field *f, pfw_value value)
{
    char room[PFW_NUMBER_TEXT];
    pfw_text text = pfw_value_text(value, room);
    uint64_t key = pfw_summary_key(f->summary.path, text);
    bool repeated = f->summary.flags & PFW_HAS_ONE_STRING && key == f->summary.only;
    if (repeated)
        return;
    f->varied |= f->summary.flags & PFW_HAS_ONE_STRING;
    f->summary.flags |= PFW_HAS_ONE_STRING;
    f->summary.only = key;
    if (pfw_keyset_count(&s->keys) < MOST_KEYS)
        pfw_keyset_add(&s->keys, key);
    else
        f->summary.flags |= PFW_HAS_UNLISTED;
    if (f->gives_name)
        pfw_buf_add(s->used_hashes, &(uint64_t){pfw_digest_key(f->kind, text)}, sizeof(uint64_t));
}

static void add_value(summarizer *s, field *f, pfw_value value)
{
    if (!pfw_value_exists(value))
        return;
    pfw_value number = pfw_value_as_number(value);
    if (pfw_value_exists(number))
        add_number(&f->summary, number);
    else
        f->summary.flags |= PFW_HAS_OTHERS;
    if (pfw_value_is_string(value))
        f->summary.flags |= PFW_HAS_STRINGS;
    else
        f->varied = true;
    if (pfw_value_is_string(value) || (f->is_hash && pfw_value_is_number(value)))
        add_key(s, f, value);
}

static void add_column(summarizer *s, field *f, const pfw_slot *slot)
{
    pfw_chunk *chunk = s->chunk;
    const pfw_column_values *column = &s->source->columns[slot->column];
    uint16_t variant = (uint16_t)(1 + slot->type * (PFW_MAX_SCALE + 1) + slot->scale);
    if (f->slot_seen[slot->column] == variant)
        return;
    f->slot_seen[slot->column] = variant;

    if (slot->type == PFW_SLOT_ARRAY) {
        add_value(s, f, (pfw_value){.kind = PFW_NESTED});
    } else if (pfw_slot_is_text(slot->type)) {
        for (size_t i = 0; i < column->count; i++) {
            pfw_text text = pfw_slot_text(chunk->texts[slot->column], column->cells[i]);
            if (slot->type == PFW_SLOT_STRING)
                add_value(s, f,
                          column->cells[i] < 0 ? pfw_chunk_unescape(chunk, text)
                                               : pfw_text_value(PFW_STRING, text));
            else if (pfw_is_number(text))
                add_value(s, f, pfw_number_value(text));
        }
    } else {
        add_number(&f->summary, pfw_fixed_value(column->min, slot->scale));
        add_number(&f->summary, pfw_fixed_value(column->max, slot->scale));
        f->varied = true;
        if (slot->type == PFW_SLOT_QUOTED)
            f->summary.flags |= PFW_HAS_STRINGS | (f->is_hash ? 0 : PFW_HAS_QUOTED);
        for (size_t i = 0; f->is_hash && i < column->count; i++)
            if (i == 0 || column->cells[i] != column->cells[i - 1])
                add_key(s, f, pfw_fixed_value(column->cells[i], slot->scale));
    }
}

/* The field at s->path, or NULL if it gets no summary. */
static field *field_here(summarizer *s)
{
    pfw_text path = pfw_buf_view(&s->path);
    pfw_entry *entry = pfw_map_find(&s->fields, path);
    if (entry)
        return PFW_VALUE(entry, field);
    if (s->fields.count == MOST_FIELDS || path.size > LONGEST_PATH) {
        s->complete = false;
        return NULL;
    }
    if (!(entry = pfw_map_put(&s->fields, path, sizeof(field)))) {
        s->failed = true;
        return NULL;
    }
    field *f = PFW_VALUE(entry, field);
    f->summary.path = entry->key;
    f->is_hash = pfw_path_is_hash(path);
    f->gives_name = pfw_text_among(path, "args.fhash args.hhash");
    f->kind = pfw_text_is(path, "args.hhash") ? PFW_FACT_HOST : PFW_FACT_FILE;
    return f;
}

static void add_members(summarizer *s, const pfw_shape *shape, uint32_t first, uint32_t end)
{
    const pfw_object *record = &shape->record;
    size_t prefix = s->path.size;
    for (uint32_t i = first; i < end; i = record->members[i].next) {
        const pfw_member *member = &record->members[i];
        s->path.size = prefix;
        char *key = pfw_buf_room(&s->path, member->key_size);
        if (!key)
            return;
        s->path.size += pfw_json_unescape(pfw_member_key(record, member), key);
        field *f = field_here(s);
        if (!f)
            continue;
        f->shapes++;
        if (member->tag) {
            add_column(s, f, &shape->slots[member->tag - 1]);
        } else if (member->type >= PFW_JSON_ARRAY) {
            add_value(s, f, (pfw_value){.kind = PFW_NESTED});
            pfw_buf_char(&s->path, '.');
            add_members(s, shape, i + 1, member->next);
        } else {
            pfw_value value = pfw_bind_member(s->chunk, shape, member).value;
            add_value(s, f, pfw_text_is(f->summary.path, "ph") ? pfw_phase_letter(value) : value);
        }
    }
}

/* ---- Zones and derived fields, which take a look at the rows ---- */

/* Adds the numbers in some rows of one shape to the bounds of their pages. False if a value is of
 * another kind. */
static bool add_to_zones(pfw_chunk *chunk, const pfw_binding *binding, pfw_selection rows,
                         pfw_field_summary zones[PFW_CHUNK_PAGES])
{
    const int64_t *returns = pfw_plain_returns(binding);
    const int64_t *cells = binding->type == PFW_BOUND_NUMBERS ? binding->cells : returns;
    for (uint32_t i = 0; i < rows.count && !pfw_binding_is_missing(binding);) {
        uint32_t page = rows.rows[i] / PFW_PAGE_ROWS, page_end = (page + 1) * PFW_PAGE_ROWS;
        if (!cells) {
            pfw_value value = pfw_binding_get(binding, chunk, rows.rows[i++]);
            pfw_value number = pfw_value_as_number(value);
            if (pfw_value_exists(number))
                add_number(&zones[page], number);
            else if (pfw_value_exists(value))
                return false;
            if (binding->type == PFW_BOUND_CONSTANT)
                i = (uint32_t)pfw_rows_before(rows.rows, i, rows.count, page_end);
            continue;
        }
        int64_t min = INT64_MAX, max = INT64_MIN;
        for (; i < rows.count && rows.rows[i] < page_end; i++) {
            min = PFW_MIN(min, cells[rows.rows[i]]);
            max = PFW_MAX(max, cells[rows.rows[i]]);
        }
        add_number(&zones[page],
                   pfw_fixed_value(returns ? PFW_MAX(min, 0) : min, binding->value.scale));
        add_number(&zones[page],
                   pfw_fixed_value(returns ? PFW_MAX(max, 0) : max, binding->value.scale));
    }
    return true;
}

/* For the member at a path, or for NULL the derived `bytes`, whose field is made here. */
static void add_zones(summarizer *s, field *f, const char *path)
{
    pfw_events *events = s->source->events;
    pfw_field_summary zones[PFW_CHUNK_PAGES];
    uint32_t pages = (s->chunk->rows + PFW_PAGE_ROWS - 1) / PFW_PAGE_ROWS;
    memset(zones, 0, pages * sizeof *zones);
    for (uint32_t i = 0; i < s->chunk->shape_count; i++) {
        const pfw_shape *shape = s->chunk->shapes[i];
        if (!pfw_role_is_event(events->roles[i]))
            continue;
        pfw_binding binding =
            path ? pfw_bind_path(s->chunk, shape, path) : pfw_bind_bytes(events, shape);
        if (!add_to_zones(s->chunk, &binding, pfw_rows_by_shape(s->chunk)[i], zones)) {
            if (!path)
                f->summary = (pfw_field_summary){
                    f->summary.path, ANY_VALUES, INT64_MIN, INT64_MAX, 0, {0}, 0};
            return;
        }
    }
    for (uint32_t page = 0; page < pages; page++)
        if (zones[page].flags)
            add_bounds(&f->summary, zones[page].min, zones[page].max);
    s->zones.size = 0;
    for (uint32_t page = 0; page < pages; page++)
        pfw_put_zone(&f->summary, &zones[page], &s->zones);
    f->summary.zones = pfw_arena_copy(&s->fields.arena, pfw_buf_view(&s->zones));
    s->failed |= s->zones.failed || !f->summary.zones.data;
    f->summary.flags |= pages > 1 && f->summary.flags & PFW_HAS_NUMBERS ? PFW_HAS_ZONES : 0;
}

static void add_kinds(summarizer *s, field *f, const pfw_shape *shape)
{
    pfw_binding kind = pfw_bind_io_kind(s->source->events, shape);
    if (kind.type == PFW_BOUND_CONSTANT)
        add_value(s, f, kind.value);
    else
        f->summary.flags |= PFW_HAS_OTHERS | PFW_HAS_STRINGS | PFW_HAS_UNLISTED;
    f->varied |= kind.type != PFW_BOUND_CONSTANT;
}

static void add_ranks(summarizer *s, field *f, const pfw_shape *shape, pfw_selection rows)
{
    pfw_binding rank = pfw_bind_rank_so_far(s->source->events, shape);
    for (uint32_t i = 0; i < (rank.is_steady ? 1 : rows.count); i++) {
        pfw_value value = pfw_binding_get(&rank, s->chunk, rows.rows[i]);
        if (value.kind == PFW_FIXED && value.number >= PFW_RANK_PENDING - 1)
            f->summary.flags |= PFW_HAS_OTHERS;
        else if (pfw_value_exists(value))
            add_number(&f->summary, value);
    }
}

/* NULL if out of memory. */
static field *derived_field(summarizer *s, const char *path)
{
    pfw_entry *entry = pfw_map_put(&s->fields, pfw_text_of(path), sizeof(field));
    s->failed |= !entry;
    if (entry)
        PFW_VALUE(entry, field)->summary.path = entry->key;
    return entry ? PFW_VALUE(entry, field) : NULL;
}

static void add_derived_fields(summarizer *s)
{
    static const char *const times[] = {"ts", "dur"};
    for (size_t i = 0; s->chunk->rows > PFW_PAGE_ROWS && i < PFW_COUNT(times); i++) {
        const pfw_entry *entry = pfw_map_find(&s->fields, pfw_text_of(times[i]));
        if (entry)
            add_zones(s, PFW_VALUE(entry, field), times[i]);
    }
    field *bytes = derived_field(s, PFW_DERIVED_PREFIX "bytes");
    field *kind = derived_field(s, PFW_DERIVED_PREFIX "io_kind");
    field *rank = derived_field(s, PFW_DERIVED_PREFIX "rank");
    if (!bytes || !kind || !rank)
        return;
    add_zones(s, bytes, NULL);
    /* A wrapper may state the rank at the end of the file. */
    rank->summary.flags |= s->source->lines ? 0 : PFW_HAS_OTHERS;
    for (uint32_t i = 0; i < s->chunk->shape_count; i++) {
        if (!pfw_role_is_event(s->source->events->roles[i]))
            continue;
        add_kinds(s, kind, s->chunk->shapes[i]);
        if (s->source->lines)
            add_ranks(s, rank, s->chunk->shapes[i], pfw_rows_by_shape(s->chunk)[i]);
    }
}

static bool is_in_every_event(const pfw_summary_source *source, pfw_text path)
{
    for (uint32_t i = 0; i < source->events->chunk->shape_count; i++) {
        if (!pfw_role_is_event(source->events->roles[i]))
            continue;
        const pfw_member *member =
            pfw_json_find(&source->events->chunk->shapes[i]->record, NULL, path);
        if (!member || member->type == PFW_JSON_NULL)
            return false;
    }
    return true;
}

bool pfw_summarize(const pfw_summary_source *source, pfw_buf *out, pfw_buf *used_hashes)
{
    summarizer s = {.source = source,
                    .chunk = source->events->chunk,
                    .used_hashes = used_hashes,
                    .complete = true};
    uint32_t event_shapes = 0;
    for (uint32_t i = 0; i < source->events->chunk->shape_count; i++) {
        if (!pfw_role_is_event(source->events->roles[i]))
            continue;
        event_shapes++;
        s.path.size = 0;
        add_members(&s, source->events->chunk->shapes[i], 0,
                    source->events->chunk->shapes[i]->record.count);
    }
    if (!s.complete) /* the hashes of a field that was left out count as undefined */
        pfw_buf_add(used_hashes, &(uint64_t){0}, sizeof(uint64_t));

    add_derived_fields(&s);

    pfw_chunk_summary summary = {.complete = s.complete};
    for (size_t i = 0; i < s.fields.count; i++) {
        field *f = PFW_VALUE(s.fields.entries[i], field);
        if (f->varied)
            f->summary.flags &= ~(unsigned)PFW_HAS_ONE_STRING;
        if (f->shapes >= event_shapes && is_in_every_event(source, f->summary.path))
            f->summary.flags |= PFW_IN_EVERY_EVENT;
        /* With a dotted key, its path may also lead through a parent that was left out. */
        if (s.complete || !memchr(f->summary.path.data, '.', f->summary.path.size))
            pfw_buf_add(&summary.fields, &f->summary, sizeof f->summary);
    }
    pfw_summary_write(&summary, PFW_ITEMS(&s.keys.keys, uint64_t), pfw_keyset_count(&s.keys), out);
    bool failed = s.failed || s.path.failed || s.keys.keys.failed || used_hashes->failed ||
                  summary.fields.failed || out->failed ||
                  source->events->chunk->failure.code != PFW_OK;
    pfw_buf_free(&summary.fields);
    pfw_keyset_free(&s.keys);
    pfw_buf_free(&s.path);
    pfw_buf_free(&s.zones);
    pfw_map_free(&s.fields);
    return !failed;
}
