/* link.c - the ordered step after parsing: positions, totals, damage and context. */
#include <stdlib.h>

#include "event/halves.h"
#include "scan/file_scan.h"

pfw_status pfw_fail_file(pfw_file_scan *scan, const pfw_error *cause, pfw_error *err)
{
    if (!scan->error && !(scan->error = malloc(sizeof *scan->error)))
        return pfw_fail_memory(err);
    *scan->error = *cause;
    return PFW_OK;
}

static pfw_damage_kind damage_of(pfw_row_kind kind)
{
    switch (kind) {
    case PFW_ROW_REPAIRED:
        return PFW_DAMAGE_REPAIRED;
    case PFW_ROW_LOST:
        return PFW_DAMAGE_LOST;
    case PFW_ROW_TOO_LONG:
        return PFW_DAMAGE_TOO_LONG;
    case PFW_ROW_TOO_DEEP:
        return PFW_DAMAGE_TOO_DEEP;
    default:
        return PFW_DAMAGE_KINDS;
    }
}

static void add_damage(pfw_file_scan *scan, pfw_damage_place place, pfw_position row,
                       pfw_text before)
{
    place.offset = row.bytes + before.size;
    place.line = row.newlines + pfw_count_newlines(before) + 1;
    place.row = row.rows;
    pfw_damage_add(&scan->report.damage, place);
}

static pfw_damage_place of_kind(pfw_damage_kind kind)
{
    return (pfw_damage_place){.kind = kind};
}

static void inherit_losses(pfw_file_scan *scan, pfw_chunk *chunk, uint32_t row, pfw_position at)
{
    char room[PFW_NUMBER_TEXT];
    pfw_binding value = pfw_bind_path(chunk, pfw_row_shape(chunk, row), "args.value");
    pfw_losses losses = pfw_losses_read(pfw_value_text(pfw_binding_get(&value, chunk, row), room));
    for (pfw_damage_kind kind = 0; kind < PFW_DAMAGE_KINDS; kind++)
        if (losses.counts[kind])
            add_damage(scan, (pfw_damage_place){.kind = kind, .inherited = losses.counts[kind]}, at,
                       pfw_text_of(""));
}

/* Records the damaged rows, and the gzip damage that lies within the chunk. */
static void locate_damage(pfw_file_scan *scan, pfw_chunk *chunk, const uint8_t *roles)
{
    pfw_buf *pending = &scan->text.gzip_damage;
    pfw_damage_place *places = PFW_ITEMS(pending, pfw_damage_place);
    size_t count = PFW_LENGTH(pending, pfw_damage_place), next = 0;
    pfw_position at = scan->report.extent;
    for (uint32_t row = 0; row < chunk->rows; row++) {
        const pfw_shape *shape = pfw_row_shape(chunk, row);
        const char *text = chunk->source + chunk->row_at[row];
        uint64_t size = chunk->row_at[row + 1] - chunk->row_at[row];
        if (damage_of(shape->kind) != PFW_DAMAGE_KINDS)
            add_damage(scan, of_kind(damage_of(shape->kind)), at, (pfw_text){text, shape->start});
        if (roles[chunk->shape_of[row]] == PFW_ROLE_LOSSES)
            inherit_losses(scan, chunk, row, at);
        for (; next < count && places[next].offset < at.bytes + size; next++)
            add_damage(scan, places[next], at,
                       (pfw_text){text, (size_t)(places[next].offset - at.bytes)});
        pfw_position_add(&at, (pfw_position){1, shape->newlines, size});
    }
    if (next)
        memmove(places, places + next, (count - next) * sizeof *places);
    pending->size -= next * sizeof *places;
}

pfw_status pfw_link_chunk(pfw_file_scan *scan, pfw_chunk *chunk, pfw_linked *linked, pfw_error *err)
{
    pfw_report *report = &scan->report;
    const uint8_t *roles = pfw_chunk_roles(chunk);
    if (!roles)
        return pfw_fail_as(err, &chunk->failure);
    *linked = (pfw_linked){.chunk = chunk, .roles = roles, .start = report->extent};

    bool damaged = scan->text.gzip_damage.size > 0;
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        damaged |=
            damage_of(chunk->shapes[i]->kind) != PFW_DAMAGE_KINDS || roles[i] == PFW_ROLE_LOSSES;
        report->events += pfw_role_is_event(roles[i]) ? chunk->shape_rows[i] : 0;
        report->metadata += pfw_role_is_metadata(roles[i]) ? chunk->shape_rows[i] : 0;
    }
    if (damaged)
        locate_damage(scan, chunk, roles);
    report->has_halves = report->has_halves || pfw_chunk_has_halves(chunk, roles);
    unsigned facts = pfw_context_add(scan->context, chunk, roles, report->extent.rows);
    if (scan->build.active)
        pfw_build_link(scan, linked, facts);
    report->ends_mid_line = chunk->source[chunk->row_at[chunk->rows] - 1] != '\n';
    report->context = pfw_context_describe(scan->context);
    pfw_position_add(&report->extent, pfw_chunk_extent(chunk));

    const pfw_pass *pass = scan->pass;
    bool times_settled =
        report->context.unit_settled && (report->lines || !(pass->needs & PFW_NEED_TIMES) ||
                                         (report->events && !report->context.awaits_base));
    if (scan->input->pipe && times_settled && !pass->consumer->keep_input &&
        !(pass->needs & PFW_NEED_ANY_FACTS))
        pfw_pipe_forget(scan->input->pipe);
    return chunk->failure.code == PFW_OK ? PFW_OK : pfw_fail_as(err, &chunk->failure);
}

pfw_status pfw_link_end(pfw_file_scan *scan, pfw_error *err)
{
    pfw_report *report = &scan->report;
    pfw_text_state *text = &scan->text;
    const pfw_text nothing = {"", 0};
    const pfw_damage_place *pending = PFW_ITEMS(&text->gzip_damage, pfw_damage_place);
    for (size_t i = 0; i < PFW_LENGTH(&text->gzip_damage, pfw_damage_place); i++)
        add_damage(scan, pending[i], report->extent, nothing);
    if (report->extent.bytes == 0 && !pfw_damage_any(&report->damage) &&
        !pfw_file_is_of_fork(scan->input->file))
        add_damage(scan, of_kind(PFW_DAMAGE_EMPTY), report->extent, nothing);
    if (text->state.place == PFW_IN_EVENTS || text->state.place == PFW_IN_WRAPPER)
        add_damage(scan, of_kind(PFW_DAMAGE_UNFINISHED), report->extent, nothing);
    report->wrapped = text->state.wrapper_has_events;
    pfw_buf_free(&text->carry);
    pfw_context_complete(scan->context);
    report->context = pfw_context_describe(scan->context);
    if (report->damage.places.failed || text->gzip_damage.failed)
        return pfw_fail_memory(err);

    /* What is short may be a first record that was cut; what is long is something else. */
    enum { LONGEST_STUB = 4096 };
    if (text->layout.certain || report->wrapped || report->events + report->metadata > 0 ||
        report->extent.bytes <= LONGEST_STUB || scan->error)
        return PFW_OK;
    pfw_error cause;
    (void)pfw_fail_foreign_json(scan->input->file->path, &cause);
    pfw_damage_cut(&report->damage, 0);
    return pfw_fail_file(scan, &cause, err);
}
