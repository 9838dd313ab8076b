/*
 * piece.c - pieces, and their export through the C data interface.
 *
 * A consumer may move a child out of an exported struct and release the parent,
 * so every child holds the export by itself.
 */
#include "table/arrow/piece.h"

#include <stdlib.h>

pfw_piece *pfw_piece_of_text(pfw_buf *text)
{
    pfw_piece *piece = text->failed ? NULL : calloc(1, sizeof *piece);
    if (!piece)
        return NULL;
    /* A holder of one line keeps the whole piece, so it should have no slack. */
    char *fitted = realloc(text->data, text->size + 1);
    piece->holders = 1;
    piece->text = fitted ? fitted : text->data;
    piece->size = text->size;
    *text = (pfw_buf){0};
    return piece;
}

pfw_piece *pfw_piece_of_rows(pfw_schema *schema, uint32_t rows)
{
    pfw_piece *piece = calloc(1, sizeof *piece + schema->columns.count * sizeof(pfw_piece_column));
    if (!piece)
        return NULL;
    piece->holders = 1;
    piece->schema = pfw_schema_hold(schema);
    piece->rows = rows;
    return piece;
}

bool pfw_piece_seal(pfw_piece *piece)
{
    size_t widest = 0;
    for (size_t i = 0; i < piece->schema->columns.count; i++)
        if (!piece->columns[i].values)
            widest =
                PFW_MAX(widest, pfw_values_size(pfw_schema_type(piece->schema, i), piece->rows));
    piece->size += widest;
    piece->zeros = calloc(1, widest + 8);
    return piece->zeros;
}

static void free_buffer(const pfw_piece *piece, void *buffer)
{
    if (!pfw_slabs_hold(&piece->slabs, buffer))
        free(buffer);
}

void pfw_piece_free(pfw_piece *piece)
{
    if (!piece || --piece->holders)
        return;
    for (size_t i = 0; piece->schema && i < piece->schema->columns.count; i++) {
        free_buffer(piece, piece->columns[i].validity);
        if (!piece->columns[i].borrows)
            free_buffer(piece, piece->columns[i].values);
        free_buffer(piece, piece->columns[i].text);
        free_buffer(piece, piece->columns[i].entries);
    }
    pfw_slabs_release(&piece->slabs);
    pfw_schema_release(piece->schema);
    free(piece->zeros);
    free(piece->text);
    free(piece);
}

void pfw_free_pieces(pfw_buf *pieces)
{
    for (size_t i = 0; i < PFW_LENGTH(pieces, pfw_piece *); i++)
        pfw_piece_free(PFW_ITEMS(pieces, pfw_piece *)[i]);
    pieces->size = 0;
}

const char *pfw_piece_text(const pfw_piece *piece, size_t *size)
{
    if (size)
        *size = piece->size;
    return piece->text;
}

uint64_t pfw_piece_rows(const pfw_piece *piece)
{
    return piece->rows;
}

/* One allocation: this, the pointers to the children, the children, and their dictionaries. */
typedef struct {
    atomic_size_t holders;
    pfw_schema *schema;
    pfw_piece *piece;
    const void *no_validity;
} export;

static export *new_export(size_t children, size_t child_size)
{
    export *e = calloc(1, sizeof *e + children * (sizeof(void *) + 2 * child_size));
    if (e)
        e->holders = children + 1;
    return e;
}

static void let_go(export *e)
{
    if (--e->holders)
        return;
    pfw_schema_release(e->schema);
    pfw_piece_free(e->piece);
    free(e);
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    if (schema->dictionary && schema->dictionary->release)
        schema->dictionary->release(schema->dictionary);
    schema->release = NULL;
    let_go(schema->private_data);
}

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    if (array->dictionary && array->dictionary->release)
        array->dictionary->release(array->dictionary);
    array->release = NULL;
    let_go(array->private_data);
}

static void export_schema(pfw_schema *schema, export *e, struct ArrowSchema *out)
{
    static const char *const formats[] = {[PFW_ARROW_TEXT] = "u",   [PFW_ARROW_BOOL] = "b",
                                          [PFW_ARROW_INT] = "l",    [PFW_ARROW_UINT] = "L",
                                          [PFW_ARROW_DOUBLE] = "g", [PFW_ARROW_DECIMAL] = "d:19,3",
                                          [PFW_ARROW_INT32] = "i",  [PFW_ARROW_CODES] = "i"};
    size_t count = schema->columns.count;

    e->schema = pfw_schema_hold(schema);
    struct ArrowSchema **pointers = (void *)(e + 1), *children = (void *)(pointers + count);
    for (size_t i = 0; i < count; i++) {
        pointers[i] = &children[i];
        children[i] = (struct ArrowSchema){.format = formats[pfw_schema_type(schema, i)],
                                           .name = schema->columns.entries[i]->key.data,
                                           .flags = ARROW_FLAG_NULLABLE,
                                           .release = release_schema,
                                           .private_data = e};
        if (pfw_schema_type(schema, i) != PFW_ARROW_CODES)
            continue;
        e->holders++;
        children[i].dictionary = &children[count + i];
        children[count + i] = (struct ArrowSchema){
            .format = "u", .name = "", .release = release_schema, .private_data = e};
    }
    *out = (struct ArrowSchema){.format = "+s",
                                .name = "",
                                .n_children = (int64_t)count,
                                .children = pointers,
                                .release = release_schema,
                                .private_data = e};
}

typedef struct {
    struct ArrowArray array;
    const void *buffers[3];
} child_array;

static struct ArrowArray *export_dictionary(const pfw_piece *piece, const pfw_piece_column *column,
                                            export *e, child_array *out)
{
    e->holders++;
    out->buffers[1] = column->entries ? column->entries : piece->zeros;
    out->buffers[2] = column->text ? column->text : piece->zeros;
    out->array = (struct ArrowArray){.length = column->entry_count,
                                     .n_buffers = 3,
                                     .buffers = out->buffers,
                                     .release = release_array,
                                     .private_data = e};
    return &out->array;
}

static void export_array(pfw_piece *piece, export *e, struct ArrowArray *out)
{
    size_t count = piece->schema->columns.count;

    piece->holders++;
    e->piece = piece;
    struct ArrowArray **pointers = (void *)(e + 1);
    child_array *children = (void *)(pointers + count);
    for (size_t i = 0; i < count; i++) {
        const pfw_piece_column *column = &piece->columns[i];
        child_array *child = &children[i];
        pointers[i] = &child->array;
        child->buffers[0] = column->validity ? column->validity : piece->zeros;
        child->buffers[1] = column->values ? column->values : piece->zeros;
        child->buffers[2] = column->text ? column->text : piece->zeros;
        child->array = (struct ArrowArray){
            .length = piece->rows,
            .null_count = (int64_t)(piece->rows - column->present),
            .n_buffers = pfw_schema_type(piece->schema, i) == PFW_ARROW_TEXT ? 3 : 2,
            .buffers = child->buffers,
            .release = release_array,
            .private_data = e};
        if (pfw_schema_type(piece->schema, i) == PFW_ARROW_CODES)
            child->array.dictionary = export_dictionary(piece, column, e, &children[count + i]);
    }
    *out = (struct ArrowArray){.length = piece->rows,
                               .n_buffers = 1,
                               .n_children = (int64_t)count,
                               .buffers = &e->no_validity,
                               .children = pointers,
                               .release = release_array,
                               .private_data = e};
}

pfw_status pfw_piece_export(pfw_piece *piece, struct ArrowSchema *schema, struct ArrowArray *array,
                            pfw_error *err)
{
    if (!piece || !piece->schema)
        return pfw_fail(err, PFW_EINVAL, "the piece is no Arrow batch");
    size_t count = piece->schema->columns.count;
    export *for_schema = schema ? new_export(count, sizeof(struct ArrowSchema)) : NULL;
    export *for_array = array ? new_export(count, sizeof(child_array)) : NULL;
    if ((schema && !for_schema) || (array && !for_array)) {
        free(for_schema);
        free(for_array);
        return pfw_fail_memory(err);
    }
    if (schema)
        export_schema(piece->schema, for_schema, schema);
    if (array)
        export_array(piece, for_array, array);
    return PFW_OK;
}
