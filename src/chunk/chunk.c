#include "chunk/chunk.h"

#include <stdlib.h>

static void free_arrays(pfw_chunk *chunk)
{
    free(chunk->shape_of);
    free(chunk->shapes);
    free(chunk->shape_rows);
    free(chunk->row_at);
    free(chunk->cells);
    free((void *)chunk->places);
    free(chunk->by_shape);
    free(chunk->sorted_rows);
}

bool pfw_chunk_reset(pfw_chunk *chunk, uint32_t rows)
{
    pfw_arena_reset(&chunk->scratch);
    if (rows >= chunk->stride) {
        /* The odd cache line keeps a row's cells out of one cache set. Columns
         * that are never written cost address space only. */
        size_t stride = rows > 1024 ? PFW_CHUNK_ROWS + 8 : 1024 + 8;
        free_arrays(chunk);
        chunk->shape_of = malloc(stride * sizeof *chunk->shape_of);
        chunk->shapes = malloc(stride * sizeof(const pfw_shape *));
        chunk->shape_rows = malloc(stride * sizeof *chunk->shape_rows);
        chunk->row_at = malloc(stride * sizeof *chunk->row_at);
        chunk->cells = calloc(stride * PFW_COLUMNS, sizeof *chunk->cells);
        chunk->places = malloc(stride * sizeof(const pfw_place *));
        chunk->by_shape = malloc(stride * sizeof *chunk->by_shape);
        chunk->sorted_rows = malloc(stride * sizeof *chunk->sorted_rows);
        bool ok = chunk->shape_of && chunk->shapes && chunk->shape_rows && chunk->row_at &&
                  chunk->cells && chunk->places && chunk->by_shape && chunk->sorted_rows;
        chunk->stride = ok ? (uint32_t)stride : 0;
    }
    chunk->rows = chunk->shape_count = 0;
    chunk->bytes = 0;
    chunk->source = NULL;
    chunk->load = NULL;
    chunk->failure.code = PFW_OK;
    memset(chunk->loaded, 0, sizeof chunk->loaded);
    memset(chunk->is_uniform, 0, sizeof chunk->is_uniform);
    chunk->is_sorted = chunk->can_narrow = false;
    chunk->unwanted = 0;
    chunk->templates = NULL;
    return chunk->stride > 0;
}

void pfw_chunk_free(pfw_chunk *chunk)
{
    free_arrays(chunk);
    pfw_arena_free(&chunk->scratch);
    memset(chunk, 0, sizeof *chunk);
}

void pfw_chunk_fail(pfw_chunk *chunk, const pfw_error *cause)
{
    if (chunk->failure.code == PFW_OK)
        chunk->failure = *cause;
}

void pfw_chunk_fail_memory(pfw_chunk *chunk)
{
    if (chunk->failure.code == PFW_OK)
        (void)pfw_fail_memory(&chunk->failure);
}

void *pfw_chunk_alloc(pfw_chunk *chunk, size_t size)
{
    void *memory = pfw_arena_alloc(&chunk->scratch, size);
    if (!memory)
        pfw_chunk_fail_memory(chunk);
    return memory;
}

void *pfw_chunk_memo(pfw_chunk *chunk, uint32_t rows, size_t slot_size, size_t *slot_count)
{
    for (*slot_count = 1; *slot_count < rows / 4;)
        *slot_count *= 2;
    void *table = pfw_chunk_alloc(chunk, *slot_count * slot_size);
    return table ? memset(table, 0, *slot_count * slot_size) : NULL;
}

pfw_selection *pfw_group_by_shape(pfw_chunk *chunk, pfw_selection selection, bool as_places)
{
    pfw_selection *parts = pfw_chunk_alloc(chunk, chunk->shape_count * sizeof *parts);
    /* For most of a chunk, room for all of it spares a count. */
    bool is_most = selection.count > chunk->rows / 2;
    pfw_row *rows =
        pfw_chunk_alloc(chunk, (is_most ? chunk->rows : selection.count) * sizeof *rows);
    if (!parts || !rows)
        return NULL;
    memset(parts, 0, chunk->shape_count * sizeof *parts);
    for (uint32_t i = 0; !is_most && i < selection.count; i++)
        parts[chunk->shape_of[selection.rows[i]]].count++;
    for (uint32_t shape = 0; shape < chunk->shape_count; shape++) {
        parts[shape].rows = rows;
        rows += is_most ? chunk->shape_rows[shape] : parts[shape].count;
        parts[shape].count = 0;
    }
    for (uint32_t i = 0; i < selection.count; i++) {
        pfw_selection *part = &parts[chunk->shape_of[selection.rows[i]]];
        part->rows[part->count++] = as_places ? (pfw_row)i : selection.rows[i];
    }
    return parts;
}

const pfw_selection *pfw_rows_by_shape(pfw_chunk *chunk)
{
    pfw_selection *restrict parts = chunk->by_shape;
    if (chunk->is_sorted)
        return parts;
    chunk->is_sorted = true;
    pfw_row *rows = chunk->sorted_rows;
    for (uint32_t shape = 0; shape < chunk->shape_count; rows += chunk->shape_rows[shape++])
        parts[shape] = (pfw_selection){rows, 0};
    const uint16_t *shape_of = chunk->shape_of;
    for (uint32_t row = 0, count = chunk->rows; row < count; row++) {
        pfw_selection *part = &parts[shape_of[row]];
        part->rows[part->count++] = (pfw_row)row;
    }
    return parts;
}

void pfw_chunk_narrow(pfw_chunk *chunk, pfw_selection rows)
{
    pfw_page_set wanted = 0;
    if (!chunk->can_narrow || rows.count > chunk->rows / 2)
        return;
    for (uint32_t i = 0; i < rows.count; i++)
        wanted |= (pfw_page_set)1 << rows.rows[i] / PFW_PAGE_ROWS;
    if ((uint32_t)__builtin_popcountll(wanted) * PFW_PAGE_ROWS < chunk->rows)
        chunk->unwanted = ~wanted;
}

static bool all_equal(const int64_t *cells, pfw_selection rows, const char *texts, int64_t first)
{
    for (uint32_t i = 0; i < rows.count; i++) {
        int64_t cell = cells[rows.rows[i]];
        if (cell != first && !(texts && pfw_same_text(texts, cell, first)))
            return false;
    }
    return true;
}

void pfw_note_if_uniform(pfw_chunk *chunk, unsigned column)
{
    const int64_t *cells = chunk->cells + (size_t)column * chunk->stride, *first = NULL;
    const char *texts = column < PFW_NUMBER_COLUMNS ? NULL : chunk->texts[column];
    const pfw_selection *by_shape = pfw_rows_by_shape(chunk);
    for (uint32_t i = 0; i < chunk->shape_count; i++) {
        if (!pfw_shape_uses(chunk->shapes[i], column))
            continue;
        first = first ? first : &cells[*by_shape[i].rows];
        if (!all_equal(cells, by_shape[i], texts, *first))
            return;
    }
    chunk->is_uniform[column] = first;
    chunk->only_cell[column] = first ? *first : 0;
}

pfw_position pfw_chunk_extent(const pfw_chunk *chunk)
{
    pfw_position extent = {.rows = chunk->rows, .bytes = chunk->bytes};
    for (uint32_t i = 0; i < chunk->shape_count; i++)
        extent.newlines += (uint64_t)chunk->shapes[i]->newlines * chunk->shape_rows[i];
    return extent;
}
