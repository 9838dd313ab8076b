/* args.c - a record's args as the note of its span. */
#include "event/names.h"
#include "model/spans/spans.h"
#include "json/writer.h"

typedef struct {
    pfw_text key; /* as JSON, after a comma and with the colon */
    pfw_binding value;
} arg;

typedef struct {
    size_t count;
    arg args[];
} arg_list;

static void add_arg(pfw_chunk *chunk, arg_list *list, pfw_text name, pfw_binding value)
{
    if (pfw_binding_is_missing(&value))
        return;
    pfw_buf key = {0};
    pfw_buf_char(&key, ',');
    pfw_json_string(&key, name);
    pfw_buf_char(&key, ':');
    pfw_value kept = pfw_chunk_keep(chunk, PFW_STRING, &key);
    list->args[list->count++] = (arg){{kept.text, kept.size}, value};
}

static arg_list *list_args(pfw_events *events, const pfw_shape *shape, bool with_id, bool is_mark)
{
    pfw_chunk *chunk = events->chunk;
    const pfw_object *record = &shape->record;
    const pfw_member *args = pfw_shape_find(shape, "args");
    uint32_t first = args ? (uint32_t)(args - record->members) + 1 : 0, end = args ? args->next : 0;
    arg_list *list = pfw_chunk_alloc(chunk, sizeof *list + (end - first + 2) * sizeof(arg));
    if (!list)
        return NULL;
    list->count = 0;
    for (uint32_t i = first; i < end; i = record->members[i].next) {
        pfw_value key = pfw_chunk_unescape(chunk, pfw_member_key(record, &record->members[i]));
        if (is_mark && pfw_text_among((pfw_text){key.text, key.size}, "name value"))
            continue;
        add_arg(chunk, list, (pfw_text){key.text, key.size},
                pfw_bind_member(chunk, shape, &record->members[i]));
    }
    if (with_id)
        add_arg(chunk, list, pfw_text_of(pfw_shape_find(shape, "args.id") ? "event_id" : "id"),
                pfw_bind_path(chunk, shape, "id"));
    if (!pfw_shape_find(shape, "args.fname"))
        add_arg(chunk, list, pfw_text_of("fname"), pfw_bind_file_name(events, shape));
    return list;
}

void pfw_annotate_args(void *state, const pfw_span_source *source, pfw_span *span, pfw_buf *note)
{
    (void)state;
    pfw_chunk *chunk = source->events->chunk;
    uint32_t row = source->row;
    if (!*source->memo)
        *source->memo = list_args(source->events, pfw_row_shape(chunk, row),
                                  span->kind != PFW_SPAN_END, span->is_mark);
    const arg_list *list = *source->memo;
    for (size_t i = 0; list && i < list->count; i++) {
        pfw_value value = pfw_binding_get(&list->args[i].value, chunk, row);
        if (value.kind == PFW_MISSING)
            continue;
        pfw_buf_text(note, list->args[i].key);
        pfw_value_write_json(value, note);
    }
}
