/* lines.c - the parallel half of pfw_view: rows to lines and marks. */
#include "event/names.h"
#include "ops/view/view.h"
#include "output/chrome.h"

typedef struct {
    const pfw_viewer *viewer;
    pfw_events *events;
    pfw_output_buffer *buffer;
    const pfw_field **fields;
    pfw_value *values;
    const pfw_field *sort_key;
    pfw_chrome_edits *chrome;
    pfw_row_packer packer;
    pfw_hash_uses *uses;
    const pfw_fact *marked[PFW_HASH_KINDS]; /* the last of each kind; no need to repeat it */
    pfw_hash_memo host_memo;
    pfw_buf scratch;
} liner;

static void add_mark(liner *l, pfw_mark mark, pfw_text first, pfw_text second)
{
    mark.at = l->buffer->text.size;
    mark.key_size = first.size;
    mark.name_size = second.size;
    pfw_buf_add(&l->buffer->marks, &mark, sizeof mark);
    pfw_buf_text(&l->buffer->marks, first);
    pfw_buf_text(&l->buffer->marks, second);
}

static const pfw_text nothing = {"", 0};

static void mark_need(liner *l, pfw_fact_kind kind, const pfw_fact *fact, uint32_t row)
{
    if (!fact || fact == l->marked[kind])
        return;
    /* The definition is itself a record that uses a hash. */
    if (kind != PFW_FACT_HOST && fact->host.size) {
        pfw_value host = pfw_text_value(PFW_STRING, fact->host);
        mark_need(l, PFW_FACT_HOST,
                  pfw_resolve_hash(l->events, PFW_FACT_HOST, host, row, &l->host_memo), row);
    }
    l->marked[kind] = fact;
    add_mark(l, (pfw_mark){.type = PFW_MARK_NEEDS, .fact = fact}, nothing, nothing);
}

static void mark_needs(liner *l, uint32_t row)
{
    if (pfw_viewer_sorts(l->viewer)) /* the previous line will be somewhere else */
        memset(l->marked, 0, sizeof l->marked);
    pfw_hash_uses uses = l->uses[l->events->chunk->shape_of[row]];
    for (uint32_t i = 0; i < uses.count; i++)
        mark_need(l, uses.uses[i].kind, pfw_resolve_use(l->events, &uses.uses[i], row), row);
}

static void mark_definition(liner *l, uint32_t row, pfw_fact_kind kind)
{
    pfw_chunk *chunk = l->events->chunk;
    const pfw_shape *shape = pfw_row_shape(chunk, row);
    pfw_binding name_field = pfw_bind_path(chunk, shape, "args.name");
    pfw_binding hash_field = pfw_bind_path(chunk, shape, "args.value");
    pfw_value name = pfw_binding_get(&name_field, chunk, row);
    pfw_value hash = pfw_binding_get(&hash_field, chunk, row);
    if (!pfw_value_exists(name) || !pfw_value_exists(hash))
        return;
    char room[PFW_NUMBER_TEXT];
    pfw_hash_key(&l->scratch, kind, hash);
    add_mark(l, (pfw_mark){.type = PFW_MARK_DEFINES}, pfw_buf_view(&l->scratch),
             pfw_value_text(name, room));
    l->marked[kind] = NULL;
}

static void add_record(liner *l, uint32_t row, const pfw_text *args)
{
    if (l->viewer->batcher) {
        pfw_pack_row(&l->packer, row, &l->buffer->text);
        return;
    }
    if (l->chrome)
        pfw_chrome_record(l->chrome, row, args, &l->buffer->text);
    else
        pfw_render_record(l->events->chunk, row, &l->buffer->text);
    pfw_buf_char(&l->buffer->text, '\n');
}

static bool is_written(const pfw_viewer *viewer, pfw_role role)
{
    return pfw_role_is_copied(role, viewer->unfiltered) ||
           (role == PFW_ROLE_LOSSES && !viewer->states_losses);
}

static void add_metadata(liner *l, uint32_t row, pfw_role role)
{
    bool defines = pfw_role_defines_hash(role);
    if (l->chrome && pfw_chrome_omits(l->events, row))
        return;
    if (role != PFW_ROLE_HOST)
        mark_needs(l, row);
    if (defines)
        mark_definition(l, row, pfw_fact_kind_of(role));
    add_record(l, row, NULL);
    add_mark(l, (pfw_mark){.type = PFW_MARK_METADATA}, nothing, nothing);
}

static void read_fields(liner *l, uint32_t row)
{
    const pfw_field_list *paths = &l->viewer->fields;
    for (size_t i = 0; i < paths->count; i++) {
        pfw_value value = pfw_field_get(l->fields[i], row);
        pfw_value number = pfw_value_is_string(value) && paths->numeric[i]
                               ? pfw_value_as_number(value)
                               : PFW_NO_VALUE;
        l->values[i] = pfw_value_exists(number) ? number : value;
    }
}

static void add_event(liner *l, uint32_t row)
{
    const pfw_viewer *viewer = l->viewer;
    if (viewer->with_metadata)
        mark_needs(l, row);
    read_fields(l, row);
    if (!viewer->batcher && !viewer->whole_records) {
        pfw_rows_format(&viewer->rows, l->values, &l->buffer->text);
    } else if (!viewer->batcher && viewer->fields.count) {
        l->scratch.size = 0;
        pfw_write_object(viewer->fields.paths, l->values, viewer->fields.count, &l->scratch);
        pfw_text args = pfw_buf_view(&l->scratch);
        add_record(l, row, &args);
    } else {
        add_record(l, row, NULL);
    }
    if (!viewer->options.limit && !l->sort_key)
        return;
    pfw_mark mark = {.type = PFW_MARK_EVENT, .row = l->events->first_row + row};
    for (size_t i = 0; i < PFW_MIN(viewer->fields.count, 64); i++)
        mark.present |= (uint64_t)pfw_value_exists(l->values[i]) << i;
    if (l->sort_key)
        mark.sort_key = pfw_field_get(l->sort_key, row);
    pfw_text key = {mark.sort_key.text, mark.sort_key.size};
    add_mark(l, mark, pfw_value_has_text(mark.sort_key) ? key : nothing, nothing);
}

static bool has_metadata_to_write(const liner *l)
{
    for (uint32_t i = 0; l->viewer->with_metadata && i < l->events->chunk->shape_count; i++)
        if (is_written(l->viewer, l->events->roles[i]))
            return true;
    return false;
}

/* False after a failure, which is recorded in the chunk. */
static bool bind_chunk(liner *l, const pfw_selected_chunk *selected)
{
    const pfw_viewer *viewer = l->viewer;
    l->fields = pfw_watch_bind(&viewer->field_watch, selected);
    l->values = pfw_chunk_alloc(l->events->chunk, viewer->fields.count * sizeof *l->values);
    if (pfw_viewer_retypes(viewer))
        l->chrome = pfw_chrome_plan(l->events, false, viewer->rows.base_ns);
    if (viewer->with_metadata)
        l->uses = pfw_events_hash_uses(l->events);
    return l->events->chunk->failure.code == PFW_OK;
}

pfw_selection pfw_view_choose(pfw_viewer *viewer, const pfw_selected_chunk *selected,
                              const pfw_field **sort_key)
{
    pfw_selection chosen = selected->matched;
    *sort_key = NULL;
    if (pfw_viewer_sorts(viewer) && chosen.count) {
        const pfw_field **key = pfw_watch_bind(&viewer->sort_watch, selected);
        if (key)
            pfw_sorter_shortlist(&viewer->sorter, *sort_key = key[0], &chosen);
        else /* the failure is in the chunk */
            chosen.count = 0;
    } else if (viewer->options.limit) {
        chosen.count = (uint32_t)PFW_MIN(chosen.count, viewer->options.limit);
    }
    return chosen;
}

pfw_status pfw_view_add(void *state, const pfw_selected_chunk *selected, pfw_error *err)
{
    pfw_viewer *viewer = state;
    liner l = {.viewer = viewer, .events = selected->events, .buffer = selected->buffer};
    pfw_column_choice choice = {.flatten = viewer->batcher && viewer->batcher->flatten,
                                .fields = viewer->fields.count ? &viewer->fields : NULL};
    if (viewer->batcher)
        l.packer = (pfw_row_packer){
            viewer->batcher->schema, {.choice = &choice, .events = l.events}, NULL};
    pfw_selection chosen = pfw_view_choose(viewer, selected, &l.sort_key);
    bool interleave = has_metadata_to_write(&l);
    pfw_selected_chunk narrowed = *selected;
    narrowed.matched = chosen;
    if ((!chosen.count && !interleave) || !bind_chunk(&l, &narrowed))
        return PFW_OK;

    uint32_t row = selected->first_row;
    for (uint32_t i = 0; i <= chosen.count; i++) {
        uint32_t next = i < chosen.count ? chosen.rows[i] : selected->end_row;
        for (; interleave && row < next; row++)
            if (is_written(viewer, pfw_row_role(l.events, row)))
                add_metadata(&l, row, pfw_row_role(l.events, row));
        if (i < chosen.count)
            add_event(&l, next);
    }
    pfw_status st = pfw_buf_check(&l.scratch, err);
    pfw_buf_free(&l.scratch);
    pfw_buf_free(&l.packer.resolver.sources);
    return st;
}
