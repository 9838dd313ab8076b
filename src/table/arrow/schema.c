#include "table/arrow/schema.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "scan/scan.h"

enum { MOST_COLUMNS = 20000 };

enum {
    TEXT = 1 << 0, /* or a number that no numeric type holds */
    BOOLEAN = 1 << 1,
    INTEGER = 1 << 2,
    FRACTION = 1 << 3,
    NEGATIVE = 1 << 4,
    UNSIGNED = 1 << 5, /* above int64 */
    WIDE = 1 << 6,     /* a double would lose an integer, or a time's nanoseconds */
    TIME = 1 << 7,
    FAR = 1 << 8,          /* a time beyond 64-bit nanoseconds */
    UNREAD = 1 << 9,       /* integers whose size was not looked at */
    USUALLY_INT = 1 << 10, /* the type if there are no values */
    LONG = 1 << 11,        /* beyond 32 bits */
    PLAIN = 1 << 12        /* times are doubles rather than decimals */
};

static unsigned traits_of_integer(int64_t number, bool is_time)
{
    const int64_t exact = is_time ? (int64_t)1 << 43 : (int64_t)1 << 53;
    bool far = is_time && (number >= INT64_MAX / 1000 || number <= INT64_MIN / 1000);
    return INTEGER | (number < 0 ? NEGATIVE : 0) | (number >= exact || number < -exact ? WIDE : 0) |
           (far ? FAR : 0) | (number != (int32_t)number ? LONG : 0);
}

static unsigned traits_of_text_number(pfw_text text, bool is_time)
{
    uint64_t hash; /* as most such numbers are */
    if (pfw_parse_unsigned(text, &hash))
        return hash > INT64_MAX ? INTEGER | UNSIGNED | WIDE | FAR
                                : traits_of_integer((int64_t)hash, is_time);
    int64_t floor;
    pfw_rounding rounding = pfw_number_floor(text, 0, &floor);
    bool is_integer = !memchr(text.data, '.', text.size) && !memchr(text.data, 'e', text.size) &&
                      !memchr(text.data, 'E', text.size);
    if (rounding == PFW_EXACT && (is_integer || is_time))
        return traits_of_integer(floor, is_time);
    if (is_integer)
        return TEXT;
    if (is_time)
        return FRACTION | (traits_of_integer(floor, true) & (WIDE | FAR));
    bool overflows =
        rounding > PFW_ROUNDED && (pfw_compare_numbers(text, pfw_text_of("1.7e308")) > 0 ||
                                   pfw_compare_numbers(text, pfw_text_of("-1.7e308")) < 0);
    return overflows ? TEXT : FRACTION;
}

/* With no exponent, unless it has a sign as printf writes it. */
static bool is_plain_number(pfw_text text, bool whole)
{
    for (size_t i = 0; i < text.size; i++) {
        bool has_sign = i + 1 < text.size && !pfw_is_digit(text.data[i + 1]);
        if ((whole && text.data[i] == '.') || (pfw_is_letter(text.data[i]) && (whole || !has_sign)))
            return false;
    }
    return true;
}

static unsigned traits_of(pfw_value value, const pfw_column_source *source)
{
    if (!pfw_value_exists(value))
        return 0;
    if (value.kind == PFW_BOOL)
        return BOOLEAN;
    /* A quoted id such as "12e4" or "1.10" is text, though it could pass for a number. */
    if (value.kind == PFW_STRING && source->numeric && !source->is_time &&
        !is_plain_number((pfw_text){value.text, value.size},
                         source->only_whole || pfw_path_is_numeric(source->name)))
        return TEXT;
    if (value.kind != PFW_FIXED && (source->numeric || value.kind == PFW_NUMBER))
        value = pfw_value_as_number(value);
    if (value.kind == PFW_NUMBER)
        return traits_of_text_number((pfw_text){value.text, value.size}, source->is_time);
    if (value.kind != PFW_FIXED)
        return TEXT;
    if (value.scale == 0)
        return traits_of_integer(value.number, source->is_time);
    if (!source->is_time)
        return FRACTION;
    int64_t unit = (int64_t)pfw_powers_of_ten[value.scale];
    return traits_of_integer(value.number / unit, true) | (value.number % unit ? FRACTION : 0);
}

typedef struct {
    const pfw_column_choice *choice;
    bool thorough;          /* reads stored integer columns too */
    pfw_query_probe *probe; /* may be NULL */
    pfw_schema *schema;
} inference;

/* Times keep 64 bits, so that sums of them do not overflow. */
static bool is_width_known(const inference *s, const pfw_chunk *chunk,
                           const pfw_column_source *source)
{
    return !s->choice->is_compact || source->is_time ||
           chunk->is_narrow[pfw_column_of(chunk, source->value.cells)];
}

/* Whether the traits follow from the binding alone. */
static bool traits_at_a_glance(const inference *s, const pfw_chunk *chunk,
                               const pfw_column_source *source, unsigned *traits)
{
    const pfw_binding *b = &source->value;
    bool is_integer = b->type == PFW_BOUND_NUMBERS && b->value.scale == 0;
    bool is_string = b->type != PFW_BOUND_COMPUTED && pfw_value_is_string(b->value);
    if (b->type == PFW_BOUND_CONSTANT)
        *traits = traits_of(b->value, source);
    else if (is_string && !source->numeric)
        *traits = TEXT;
    else if (b->type == PFW_BOUND_NUMBERS && !is_integer && !is_string && !source->is_time)
        *traits = FRACTION;
    else if (is_integer && !chunk->source && !s->thorough && is_width_known(s, chunk, source))
        *traits = INTEGER | UNREAD;
    else
        return false;
    return true;
}

/* Binding decodes a stored column, which is wasted where a glance is enough. */
static bool list_columns(const inference *s, pfw_column_resolver *resolver, uint32_t shape)
{
    pfw_chunk *chunk = resolver->events->chunk;
    /* Named fields keep their bindings, and derived ones may read while they bind. */
    if (!chunk->load || s->choice->fields || s->choice->normalize)
        return pfw_list_columns(resolver, shape);
    void (*load)(pfw_chunk *, unsigned) = chunk->load;
    chunk->load = NULL;
    bool listed = pfw_list_columns(resolver, shape);
    chunk->load = load;
    const pfw_column_source *sources = PFW_ITEMS(&resolver->sources, pfw_column_source);
    unsigned traits;
    for (size_t i = 0; listed && i < PFW_LENGTH(&resolver->sources, pfw_column_source); i++)
        if (!traits_at_a_glance(s, chunk, &sources[i], &traits))
            return pfw_list_columns(resolver, shape);
    return listed;
}

static unsigned traits_of_rows(pfw_chunk *chunk, const pfw_column_source *source,
                               pfw_selection rows)
{
    unsigned traits = 0;
    pfw_value last = PFW_NO_VALUE;
    for (uint32_t i = 0; i < rows.count && !(traits & TEXT); i++) {
        pfw_value value = pfw_binding_get(&source->value, chunk, rows.rows[i]);
        if (!pfw_value_has_text(value) || !pfw_value_same(value, last))
            traits |= traits_of(last = value, source);
    }
    return traits;
}

static pfw_status add_batch(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    (void)err;
    const inference *s = state;
    pfw_chunk *chunk = selected->events->chunk;
    pfw_column_resolver resolver = {.choice = s->choice, .events = selected->events};
    pfw_selection *by_shape = NULL;
    for (uint32_t shape = 0; shape < chunk->shape_count; shape++) {
        pfw_role role = selected->events->roles[shape];
        if (role == PFW_ROLE_NONE || (s->choice->only_events && !pfw_role_is_event(role)) ||
            !list_columns(s, &resolver, shape))
            continue;
        for (size_t i = 0; i < PFW_LENGTH(&resolver.sources, pfw_column_source); i++) {
            const pfw_column_source *source = &PFW_ITEMS(&resolver.sources, pfw_column_source)[i];
            unsigned traits = 0;
            if (!traits_at_a_glance(s, chunk, source, &traits) &&
                (by_shape || (by_shape = pfw_group_by_shape(chunk, selected->matched, false))))
                traits = traits_of_rows(chunk, source, by_shape[shape]);
            pfw_put_text(&selected->buffer->text, source->name);
            pfw_put_varint(&selected->buffer->text, traits | (source->is_time ? TIME : 0));
        }
    }
    pfw_buf_free(&resolver.sources);
    if (s->probe)
        pfw_query_probe_add(s->probe, selected);
    return PFW_OK;
}

static pfw_status add_column(pfw_schema *schema, pfw_text name, unsigned traits, pfw_error *err)
{
    pfw_entry *entry = pfw_map_put(&schema->columns, name, sizeof(pfw_column_type));
    if (!entry)
        return pfw_fail_memory(err);
    if (schema->columns.count > MOST_COLUMNS)
        return pfw_fail(err, PFW_EINVAL,
                        "the traces have more than the limit of %d columns; name the ones to read",
                        MOST_COLUMNS);
    PFW_VALUE(entry, pfw_column_type)->traits |= traits;
    return PFW_OK;
}

static pfw_status add_columns(pfw_schema *schema, pfw_text list, pfw_error *err)
{
    for (pfw_cursor in = pfw_cursor_on(list); pfw_cursor_left(&in);) {
        pfw_text name = pfw_get_text(&in);
        unsigned traits = (unsigned)pfw_get_at_most(&in, 2 * LONG - 1);
        if (in.bad)
            return pfw_fail(err, PFW_EINVAL, "those bytes are no survey of this release");
        PFW_TRY(add_column(schema, name, traits, err));
    }
    return PFW_OK;
}

static pfw_status merge_buffer(void *state, pfw_output_buffer *buffer, pfw_error *err)
{
    return add_columns(((const inference *)state)->schema, pfw_buf_view(&buffer->text), err);
}

static pfw_arrow_type type_for(unsigned traits)
{
    bool is_number = traits & (INTEGER | FRACTION);
    if (traits & TEXT || (traits & BOOLEAN && is_number))
        return PFW_ARROW_TEXT;
    if (!is_number)
        return traits & BOOLEAN       ? PFW_ARROW_BOOL
               : traits & USUALLY_INT ? PFW_ARROW_INT
                                      : PFW_ARROW_TEXT;
    if (!(traits & FRACTION) && traits & UNSIGNED)
        return traits & NEGATIVE ? PFW_ARROW_TEXT : PFW_ARROW_UINT;
    if (!(traits & FRACTION))
        return PFW_ARROW_INT;
    if (!(traits & WIDE) || (traits & TIME && traits & PLAIN))
        return PFW_ARROW_DOUBLE;
    return traits & TIME && !(traits & FAR) ? PFW_ARROW_DECIMAL : PFW_ARROW_TEXT;
}

static pfw_arrow_type compact_type(pfw_arrow_type type, unsigned traits)
{
    if (type == PFW_ARROW_INT && !(traits & (LONG | TIME)))
        return PFW_ARROW_INT32;
    return type == PFW_ARROW_TEXT ? PFW_ARROW_CODES : type;
}

/* Returns whether some type depends on integers that were not read. */
static bool settle_types(pfw_schema *schema)
{
    bool in_doubt = false;
    for (size_t i = 0; i < schema->columns.count; i++) {
        pfw_column_type *column = PFW_VALUE(schema->columns.entries[i], pfw_column_type);
        column->type = type_for(column->traits);
        in_doubt |= column->traits & UNREAD &&
                    type_for(column->traits | NEGATIVE | WIDE | FAR) != column->type;
        if (schema->is_compact)
            column->type = compact_type(column->type, column->traits);
    }
    return in_doubt;
}

static pfw_status add_known_columns(const inference *s, pfw_error *err)
{
    const pfw_field_list *fields = s->choice->fields;
    for (size_t i = 0; fields && i < fields->count; i++) {
        bool is_number = fields->numeric[i] ||
                         pfw_text_among(fields->paths[i], "te rank bytes ppid run t t_end");
        PFW_TRY(add_column(s->schema, fields->paths[i], is_number ? USUALLY_INT : 0, err));
    }
    for (const pfw_fixed_column *c = pfw_normalized_columns; s->choice->normalize && c->name; c++)
        PFW_TRY(add_column(s->schema, pfw_text_of(c->name), c->is_text ? TEXT : USUALLY_INT, err));
    return PFW_OK;
}

unsigned pfw_choice_needs(const pfw_column_choice *choice)
{
    return (choice->fields ? choice->fields->needs : 0) |
           (!choice->fields || choice->only_events ? PFW_NEED_TIMES : 0);
}

pfw_status pfw_schema_new(pfw_schema **out, pfw_error *err)
{
    if (!(*out = calloc(1, sizeof **out)))
        return pfw_fail_memory(err);
    (*out)->holders = 1;
    return PFW_OK;
}

static pfw_status start_inference(inference *s, pfw_consumer *consumer, pfw_schema **out,
                                  pfw_error *err)
{
    *consumer = (pfw_consumer){.needs = pfw_choice_needs(s->choice),
                               .ordered = true,
                               .keep_input = true,
                               .ignores_files = true,
                               .metadata = pfw_choice_metadata(s->choice),
                               .add = add_batch,
                               .emit = merge_buffer,
                               .state = s};
    PFW_TRY(pfw_schema_new(out, err));
    s->schema = *out;
    s->schema->is_compact = s->choice->is_compact;
    return add_known_columns(s, err);
}

pfw_status pfw_schema_infer(pfw_trace *trace, const pfw_column_choice *choice, pfw_schema **out,
                            pfw_error *err)
{
    inference s = {.choice = choice};
    pfw_consumer consumer;
    PFW_TRY(start_inference(&s, &consumer, out, err));
    consumer.quiet = true;
    PFW_TRY(pfw_scan(trace, &consumer, NULL, err));
    if (!(s.thorough = settle_types(s.schema)))
        return PFW_OK;
    PFW_TRY(pfw_scan(trace, &consumer, NULL, err));
    settle_types(s.schema);
    return PFW_OK;
}

static void save_inference(void *state, pfw_buf *out)
{
    const inference *s = state;
    pfw_query_probe_put(s->probe, out);
    pfw_schema_save(s->schema, out);
}

static bool load_inference(void *state, pfw_cursor *in)
{
    const inference *s = state;
    pfw_query_probe_take(s->probe, in);
    pfw_text columns = {in->p, pfw_cursor_left(in)};
    in->p = in->end;
    return add_columns(s->schema, columns, NULL) == PFW_OK;
}

pfw_status pfw_schema_infer_parts(pfw_trace *trace, const pfw_column_choice *choice,
                                  pfw_query_probe *probe, const pfw_parts *parts, pfw_schema **out,
                                  pfw_error *err)
{
    static const pfw_reducer reducer = {.save = save_inference, .load = load_inference};
    inference s = {.choice = choice, .thorough = true, .probe = probe};
    pfw_consumer consumer;
    PFW_TRY(start_inference(&s, &consumer, out, err));
    consumer.needs |= probe->query->needs;
    pfw_status st = pfw_reduce(trace, &consumer, &reducer, parts, err);
    settle_types(s.schema);
    return st;
}

static unsigned traits_at(const pfw_schema *schema, size_t column)
{
    return PFW_VALUE(schema->columns.entries[column], pfw_column_type)->traits;
}

void pfw_schema_save(const pfw_schema *schema, pfw_buf *out)
{
    for (size_t i = 0; i < schema->columns.count; i++) {
        pfw_put_text(out, schema->columns.entries[i]->key);
        pfw_put_varint(out, traits_at(schema, i));
    }
}

pfw_status pfw_schema_load(pfw_text saved, pfw_schema **out, pfw_error *err)
{
    PFW_TRY(pfw_schema_new(out, err));
    PFW_TRY(add_columns(*out, saved, err));
    settle_types(*out);
    return PFW_OK;
}

static unsigned traits_named(const pfw_schema *schema, pfw_text name)
{
    const pfw_entry *entry = pfw_map_find(&schema->columns, name);
    return entry ? PFW_VALUE(entry, pfw_column_type)->traits : 0;
}

pfw_status pfw_schema_add_plain(pfw_schema *schema, pfw_text name, pfw_arrow_type least,
                                const pfw_schema *recorded, const pfw_text *sources, size_t count,
                                pfw_error *err)
{
    unsigned traits = PLAIN | LONG;
    for (size_t i = 0; i < count; i++)
        traits |= traits_named(recorded, sources[i]);
    traits |= least == PFW_ARROW_TEXT     ? TEXT
              : least == PFW_ARROW_BOOL   ? BOOLEAN
              : least == PFW_ARROW_DOUBLE ? FRACTION
              : least == PFW_ARROW_INT    ? INTEGER
                                          : 0;
    PFW_TRY(add_column(schema, name, traits, err));
    pfw_column_type *column = PFW_VALUE(pfw_map_find(&schema->columns, name), pfw_column_type);
    column->type = type_for(column->traits);
    return PFW_OK;
}

pfw_status pfw_schema_select(const pfw_schema *schema, const uint32_t *places, size_t count,
                             bool is_compact, pfw_schema **out, pfw_error *err)
{
    PFW_TRY(pfw_schema_new(out, err));
    (*out)->is_compact = is_compact;
    (*out)->is_selection = true;
    for (size_t i = 0; i < count; i++) {
        if (places[i] >= schema->columns.count)
            return pfw_fail(err, PFW_EINVAL, "there is no column %u", (unsigned)places[i]);
        PFW_TRY(add_column(*out, schema->columns.entries[places[i]]->key,
                           traits_at(schema, places[i]), err));
    }
    settle_types(*out);
    return PFW_OK;
}

void pfw_schema_warn_of_empty_fields(const pfw_schema *schema, const pfw_column_choice *choice,
                                     pfw_trace *trace)
{
    for (size_t i = 0; choice->fields && i < schema->columns.count; i++) {
        const pfw_entry *column = schema->columns.entries[i];
        if (!(traits_at(schema, i) & (TEXT | BOOLEAN | INTEGER | FRACTION)))
            pfw_say(trace, PFW_WARNING, "no record has the field \"%.200s\"", column->key.data);
    }
}

pfw_schema *pfw_schema_hold(pfw_schema *schema)
{
    schema->holders++;
    return schema;
}

void pfw_schema_release(pfw_schema *schema)
{
    if (schema && --schema->holders == 0) {
        pfw_map_free(&schema->columns);
        free(schema);
    }
}
