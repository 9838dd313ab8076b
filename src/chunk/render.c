/* render.c - a chunk's rows as text again. */
#include "base/digits.h"
#include "chunk/chunk.h"
#include "json/writer.h"

/* Most constants are short, and fixed-size moves beat a call to memcpy. Both
 * sides have PFW_SHAPE_PADDING bytes to spare. */
static char *copy_constant(char *to, const char *from, size_t size)
{
    size_t done = 0;
    do {
        memcpy(to + done, from + done, PFW_SHAPE_PADDING);
        done += PFW_SHAPE_PADDING;
    } while (done < size);
    return to + size;
}

/* Appends part of a shape's text with the row's values in its slots. */
static void render_range(pfw_chunk *chunk, uint32_t row, size_t from, size_t to, pfw_buf *out)
{
    const pfw_shape *shape = pfw_row_shape(chunk, row);
    size_t room = to - from + (size_t)(shape->slot_count + 1) * PFW_NUMBER_TEXT + PFW_SHAPE_PADDING;
    char *p = pfw_buf_room(out, room);
    if (!p)
        return;
    for (uint32_t i = 0; i < shape->slot_count; i++) {
        pfw_slot slot = shape->slots[i];
        if (slot.at < from || slot.at >= to)
            continue;
        p = copy_constant(p, shape->text.data + from, slot.at - from);
        from = slot.at + 1;
        int64_t cell = chunk->is_uniform[slot.column] ? chunk->only_cell[slot.column]
                                                      : pfw_chunk_column(chunk, slot.column)[row];
        if (!pfw_slot_is_text(slot.type)) {
            p += pfw_format_fixed(cell, slot.scale, p);
            continue;
        }
        pfw_text text = pfw_slot_text(chunk->texts[slot.column], cell);
        out->size = (size_t)(p - out->data);
        if (!(p = pfw_buf_room(out, text.size + room)))
            return;
        p = mempcpy(p, text.data, text.size);
    }
    p = copy_constant(p, shape->text.data + from, to - from);
    out->size = (size_t)(p - out->data);
}

/* Constant text, then a value. */
typedef struct {
    const char *text;
    size_t size;
    const int64_t *cells; /* NULL after the last text */
    const char *texts;    /* NULL for numbers */
    unsigned scale;
} piece;

/* A shape's record as the pieces that differ between this chunk's rows, and the text between them.
 */
typedef struct pfw_template {
    size_t room; /* for all but the values of text columns */
    piece pieces[];
} template;

static template *make_template(pfw_chunk *chunk, const pfw_shape *shape)
{
    size_t from = shape->start, end = from + shape->record.size, room = end + PFW_SHAPE_PADDING;
    for (uint32_t i = 0; i < shape->slot_count; i++) {
        unsigned column = shape->slots[i].column;
        bool is_fixed_text = chunk->is_uniform[column] && column >= PFW_NUMBER_COLUMNS;
        room += is_fixed_text ? pfw_slot_text(chunk->texts[column], chunk->only_cell[column]).size
                              : PFW_NUMBER_TEXT;
    }
    template *t = pfw_chunk_alloc(chunk, sizeof *t + (shape->slot_count + 1) * sizeof(piece));
    char *p = pfw_chunk_alloc(chunk, room);
    if (!t || !p)
        return NULL;
    t->room = room;
    piece *next = t->pieces;
    next->text = p;
    for (uint32_t i = 0; i < shape->slot_count; i++) {
        pfw_slot slot = shape->slots[i];
        bool is_text = pfw_slot_is_text(slot.type);
        p = mempcpy(p, shape->text.data + from, slot.at - from);
        from = slot.at + 1;
        if (!chunk->is_uniform[slot.column]) {
            next->size = (size_t)(p - next->text);
            next->cells = pfw_chunk_column(chunk, slot.column);
            next->texts = is_text ? chunk->texts[slot.column] : NULL;
            next->scale = slot.scale;
            (++next)->text = p;
        } else if (is_text) {
            pfw_text text = pfw_slot_text(chunk->texts[slot.column], chunk->only_cell[slot.column]);
            p = mempcpy(p, text.data, text.size);
        } else {
            p += pfw_format_fixed(chunk->only_cell[slot.column], slot.scale, p);
        }
    }
    p = mempcpy(p, shape->text.data + from, end - from);
    *next = (piece){.text = next->text, .size = (size_t)(p - next->text)};
    return t;
}

/* NULL after a failure, which is recorded in the chunk. */
static const template *template_of(pfw_chunk *chunk, uint32_t row)
{
    size_t size = chunk->shape_count * sizeof(template *);
    if (!chunk->templates && (chunk->templates = pfw_chunk_alloc(chunk, size)))
        memset((void *)chunk->templates, 0, size);
    if (!chunk->templates)
        return NULL;
    template **t = &chunk->templates[chunk->shape_of[row]];
    return *t ? *t : (*t = make_template(chunk, pfw_row_shape(chunk, row)));
}

static void render_by_template(pfw_chunk *chunk, uint32_t row, pfw_buf *out)
{
    const template *t = template_of(chunk, row);
    char *p = t ? pfw_buf_room(out, t->room) : NULL;
    if (!p)
        return;
    for (const piece *at = t->pieces;; at++) {
        p = copy_constant(p, at->text, at->size);
        if (!at->cells)
            break;
        int64_t cell = at->cells[row];
        if (!at->texts) {
            p += !at->scale && cell >= 0 ? pfw_format_whole((uint64_t)cell, p)
                                         : pfw_format_fixed(cell, at->scale, p);
            continue;
        }
        pfw_text text = pfw_slot_text(at->texts, cell);
        out->size = (size_t)(p - out->data);
        if (!(p = pfw_buf_room(out, text.size + t->room)))
            return;
        p = mempcpy(p, text.data, text.size);
    }
    out->size = (size_t)(p - out->data);
}

void pfw_render_row(pfw_chunk *chunk, uint32_t row, pfw_buf *out)
{
    render_range(chunk, row, 0, pfw_row_shape(chunk, row)->text.size, out);
}

void pfw_render_part(pfw_chunk *chunk, uint32_t row, size_t at, size_t size, pfw_buf *out)
{
    const pfw_shape *shape = pfw_row_shape(chunk, row);
    size_t before = out->size;
    if (shape->slot_count == 0) {
        pfw_buf_add(out, shape->record.text + at, size);
    } else if (chunk->source && size == shape->record.size) {
        size_t framing = shape->text.size - size;
        pfw_buf_add(out, chunk->source + chunk->row_at[row] + shape->start,
                    chunk->row_at[row + 1] - chunk->row_at[row] - framing);
    } else if (size == shape->record.size) {
        render_by_template(chunk, row, out);
    } else {
        render_range(chunk, row, shape->start + at, shape->start + at + size, out);
    }
    if (shape->multiline)
        pfw_json_join_lines(out, before);
}

void pfw_render_record(pfw_chunk *chunk, uint32_t row, pfw_buf *out)
{
    pfw_render_part(chunk, row, 0, pfw_row_shape(chunk, row)->record.size, out);
}

void pfw_render_member(pfw_chunk *chunk, uint32_t row, const pfw_member *member, pfw_buf *out)
{
    size_t quotes = member->type == PFW_JSON_STRING;
    pfw_render_part(chunk, row, member->value_at - quotes, member->value_size + 2 * quotes, out);
}
