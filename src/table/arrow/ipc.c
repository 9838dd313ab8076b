#include "table/arrow/ipc.h"

#include <lz4frame.h>
#include <stdlib.h>
#include <zstd.h>

#include "table/arrow/flatbuffer.h"
#include "table/arrow/ipc_format.h"
#include "table/arrow/piece.h"

#define BIT(field) (1U << (field))
#define ALL(count) (BIT(count) - 1)

enum { ALIGNMENT = 64, ZSTD_LEVEL = 1, MAX_PRECISION = 38 };

typedef struct {
    type_code code;
    unsigned bits; /* of a value, or of a string's offset */
    unsigned parameter_count;
    int32_t parameters[3]; /* the fields of the type's table */
} column_type;

typedef struct {
    char *name;
    column_type type;
    bool is_encoded; /* its values index a dictionary of strings, whose id is its place */
} column;

typedef struct {
    int64_t rows, nulls;
} node;

typedef struct {
    uint64_t offset, size;
} span;

typedef struct {
    uint64_t offset;
    uint32_t metadata_size, padding;
    uint64_t body_size;
} block;

struct pfw_ipc {
    pfw_ipc_compression compression;
    ZSTD_CCtx *zstd;
    column *columns;
    size_t column_count;
    uint64_t written; /* bytes of the file so far */
    pfw_buf blocks, dictionary_blocks;
    char *losses;                         /* or NULL */
    char *key, *value;                    /* more metadata of the schema, or NULL */
    pfw_buf metadata, nodes, spans, body; /* of the message being made */
    pfw_buf zeroed;                       /* room for one column */
};

/* ---- Schemas ---- */

static column_type parse_decimal(const char *text)
{
    char *end;
    long precision = strtol(text, &end, 10);
    if (*end != ',' || precision < 1 || precision > MAX_PRECISION)
        return (column_type){.code = TYPE_NONE};
    long scale = strtol(end + 1, &end, 10);
    if (*end || scale < 0 || scale > precision)
        return (column_type){.code = TYPE_NONE};
    return (column_type){TYPE_DECIMAL, 128, 3, {(int32_t)precision, (int32_t)scale, 128}};
}

static column_type parse_format(const char *format)
{
    if (strcmp(format, "b") == 0)
        return (column_type){TYPE_BOOL, 1, 0, {0}};
    if (strcmp(format, "i") == 0)
        return (column_type){TYPE_INT, 32, 2, {32, true}};
    if (strcmp(format, "l") == 0)
        return (column_type){TYPE_INT, 64, 2, {64, true}};
    if (strcmp(format, "L") == 0)
        return (column_type){TYPE_INT, 64, 2, {64, false}};
    if (strcmp(format, "g") == 0)
        return (column_type){TYPE_FLOAT, 64, 1, {PRECISION_DOUBLE}};
    if (strcmp(format, "u") == 0)
        return (column_type){TYPE_UTF8, 32, 0, {0}};
    if (strncmp(format, "d:", 2) == 0)
        return parse_decimal(format + 2);
    return (column_type){.code = TYPE_NONE};
}

static const char *name_of(const struct ArrowSchema *field)
{
    return field->name ? field->name : "";
}

static pfw_status keep_schema(pfw_ipc *ipc, const struct ArrowSchema *schema, pfw_error *err)
{
    size_t count = (size_t)schema->n_children;
    ipc->columns = calloc(count + 1, sizeof *ipc->columns);
    if (!ipc->columns)
        return pfw_fail_memory(err);
    ipc->column_count = count;
    for (size_t i = 0; i < count; i++) {
        const struct ArrowSchema *field = schema->children[i];
        column *kept = &ipc->columns[i];
        kept->type = parse_format(field->format);
        kept->is_encoded = field->dictionary;
        if (kept->type.code == TYPE_NONE)
            return pfw_fail(err, PFW_EINVAL, "cannot write column '%s' of Arrow format '%s'",
                            name_of(field), field->format);
        kept->name = strdup(name_of(field));
        if (!kept->name)
            return pfw_fail_memory(err);
    }
    return PFW_OK;
}

static bool same_schema(const pfw_ipc *ipc, const struct ArrowSchema *schema)
{
    if ((size_t)schema->n_children != ipc->column_count)
        return false;
    for (size_t i = 0; i < ipc->column_count; i++) {
        const column *kept = &ipc->columns[i];
        column_type type = parse_format(schema->children[i]->format);
        if (strcmp(kept->name, name_of(schema->children[i])) != 0 || kept->type.code != type.code ||
            memcmp(kept->type.parameters, type.parameters, sizeof type.parameters) != 0)
            return false;
    }
    return true;
}

static void describe_type(pfw_buf *buf, size_t from, const column_type *type)
{
    size_t table = pfw_flat_table(buf, from, ALL(type->parameter_count));
    for (unsigned i = 0; i < type->parameter_count; i++)
        pfw_flat_set(buf, table, i, (uint32_t)type->parameters[i]);
}

static void describe_column(pfw_buf *buf, size_t from, const column *col, size_t place)
{
    column_type type = col->is_encoded ? parse_format("u") : col->type;
    size_t field = pfw_flat_table(
        buf, from, ALL(FIELD_COUNT) & ~(col->is_encoded ? 0 : BIT(FIELD_DICTIONARY)));
    pfw_flat_string(buf, pfw_flat_field(field, FIELD_NAME), col->name);
    pfw_flat_set(buf, field, FIELD_NULLABLE, true);
    pfw_flat_set(buf, field, FIELD_TYPE_CODE, type.code);
    pfw_flat_vector(buf, pfw_flat_field(field, FIELD_CHILDREN), 0);
    describe_type(buf, pfw_flat_field(field, FIELD_TYPE), &type);
    if (!col->is_encoded)
        return;
    size_t encoding =
        pfw_flat_table(buf, pfw_flat_field(field, FIELD_DICTIONARY), ALL(ENCODING_COUNT));
    pfw_flat_set(buf, encoding, ENCODING_ID, place);
    describe_type(buf, pfw_flat_field(encoding, ENCODING_INDEX_TYPE), &col->type);
}

static void describe_pair(pfw_buf *buf, size_t from, const char *key, const char *value)
{
    size_t pair = pfw_flat_table(buf, from, ALL(PAIR_COUNT));
    pfw_flat_string(buf, pfw_flat_field(pair, PAIR_KEY), key);
    pfw_flat_string(buf, pfw_flat_field(pair, PAIR_VALUE), value);
}

static void describe_schema(pfw_ipc *ipc, size_t from)
{
    pfw_buf *buf = &ipc->metadata;
    size_t schema = pfw_flat_table(buf, from, ALL(SCHEMA_COUNT));
    size_t fields = pfw_flat_vector(buf, pfw_flat_field(schema, SCHEMA_FIELDS), ipc->column_count);
    for (size_t i = 0; i < ipc->column_count; i++)
        describe_column(buf, pfw_flat_item(fields, i), &ipc->columns[i], i);

    size_t pairs = pfw_flat_vector(buf, pfw_flat_field(schema, SCHEMA_METADATA),
                                   1 + !!ipc->key + !!ipc->losses);
    describe_pair(buf, pfw_flat_item(pairs, 0), FORMAT_KEY, FORMAT_VERSION);
    if (ipc->key)
        describe_pair(buf, pfw_flat_item(pairs, 1), ipc->key, ipc->value);
    if (ipc->losses)
        describe_pair(buf, pfw_flat_item(pairs, 1 + !!ipc->key), PFW_LOSSES_KEY, ipc->losses);
}

/* ---- Messages ---- */

static size_t padding(uint64_t size)
{
    return (ALIGNMENT - size % ALIGNMENT) % ALIGNMENT;
}

static void emit(pfw_ipc *ipc, pfw_buf *out, const void *data, size_t size)
{
    pfw_buf_add(out, data, size);
    ipc->written += size;
}

static void emit_word(pfw_ipc *ipc, pfw_buf *out, uint32_t word)
{
    emit(ipc, out, &word, sizeof word);
}

static pfw_status check_metadata(const pfw_ipc *ipc, pfw_error *err)
{
    if (ipc->metadata.size > INT32_MAX - ALIGNMENT)
        return pfw_fail(err, PFW_EINVAL, "too many columns or batches for one Arrow file");
    return pfw_buf_check(&ipc->metadata, err);
}

/* Starts the metadata for the present body. Returns the position of the header's reference. */
static size_t start_message(pfw_ipc *ipc, unsigned header_type)
{
    pfw_buf *buf = &ipc->metadata;
    pfw_flat_begin(buf);
    size_t message = pfw_flat_table(buf, PFW_FLAT_ROOT, ALL(MESSAGE_COUNT));
    pfw_flat_set(buf, message, MESSAGE_VERSION, VERSION_V5);
    pfw_flat_set(buf, message, MESSAGE_HEADER_TYPE, header_type);
    pfw_flat_set(buf, message, MESSAGE_BODY_SIZE, ipc->body.size);
    return pfw_flat_field(message, MESSAGE_HEADER);
}

/* The body is aligned within the file, so that readers can map it. */
static pfw_status emit_message(pfw_ipc *ipc, pfw_buf *out, pfw_error *err)
{
    pfw_buf *metadata = &ipc->metadata;
    pfw_buf_repeat(metadata, 0, padding(ipc->written + 2 * sizeof(uint32_t) + metadata->size));
    PFW_TRY(check_metadata(ipc, err));
    PFW_TRY(pfw_buf_check(&ipc->body, err));
    emit_word(ipc, out, CONTINUATION);
    emit_word(ipc, out, (uint32_t)metadata->size);
    emit(ipc, out, metadata->data, metadata->size);
    emit(ipc, out, ipc->body.data, ipc->body.size);
    return pfw_buf_check(out, err);
}

/* ---- Batches ---- */

static pfw_status add_compressed(pfw_ipc *ipc, const void *data, size_t size, pfw_error *err)
{
    bool zstd = ipc->compression == PFW_IPC_ZSTD;
    uint64_t plain_size = size;
    pfw_buf_add(&ipc->body, &plain_size, sizeof plain_size);

    size_t bound = zstd ? ZSTD_compressBound(size) : LZ4F_compressFrameBound(size, NULL);
    char *to = pfw_buf_room(&ipc->body, bound);
    if (!to)
        return pfw_fail_memory(err);
    size_t packed = zstd ? ZSTD_compressCCtx(ipc->zstd, to, bound, data, size, ZSTD_LEVEL)
                         : LZ4F_compressFrame(to, bound, data, size, NULL);
    if (zstd ? ZSTD_isError(packed) : LZ4F_isError(packed))
        return pfw_fail_memory(err); /* with room for the bound, nothing else can fail */
    ipc->body.size += packed;
    return PFW_OK;
}

static pfw_status add_buffer(pfw_ipc *ipc, const void *data, size_t size, pfw_error *err)
{
    span where = {.offset = ipc->body.size};
    if (size && ipc->compression != PFW_IPC_NONE)
        PFW_TRY(add_compressed(ipc, data, size, err));
    else
        pfw_buf_add(&ipc->body, data, size);
    where.size = ipc->body.size - where.offset;
    pfw_buf_add(&ipc->spans, &where, sizeof where);
    pfw_buf_repeat(&ipc->body, 0, padding(ipc->body.size));
    return PFW_OK;
}

/* The C data interface lets an array leave its nulls uncounted. */
static int64_t count_nulls(const struct ArrowArray *array)
{
    const uint8_t *valid = array->buffers[0];
    if (!valid)
        return 0;
    if (array->null_count >= 0)
        return array->null_count;
    int64_t nulls = 0;
    for (int64_t row = 0; row < array->length; row++)
        nulls += !(valid[row / 8] >> row % 8 & 1);
    return nulls;
}

/* What lies under a null can be another column's value, and vary from run to run. */
static pfw_status add_with_nulls_zeroed(pfw_ipc *ipc, const struct ArrowArray *array,
                                        pfw_error *err)
{
    const uint8_t *valid = array->buffers[0];
    const uint64_t *values = array->buffers[1];
    size_t rows = (size_t)array->length;
    uint64_t *copy = (void *)pfw_buf_room(&ipc->zeroed, rows * sizeof *copy);
    if (!copy)
        return pfw_fail_memory(err);
    for (size_t row = 0; row < rows; row++)
        copy[row] = values[row] & -(uint64_t)(valid[row / 8] >> row % 8 & 1);
    return add_buffer(ipc, copy, rows * sizeof *copy, err);
}

static pfw_status add_column(pfw_ipc *ipc, const column_type *type, const struct ArrowArray *array,
                             pfw_error *err)
{
    size_t rows = (size_t)array->length;
    node counts = {array->length, count_nulls(array)};
    pfw_buf_add(&ipc->nodes, &counts, sizeof counts);
    PFW_TRY(add_buffer(ipc, array->buffers[0], counts.nulls ? (rows + 7) / 8 : 0, err));
    if (type->code != TYPE_UTF8 && type->bits == 64 && counts.nulls)
        return add_with_nulls_zeroed(ipc, array, err);
    if (type->code != TYPE_UTF8)
        return add_buffer(ipc, array->buffers[1], (rows * type->bits + 7) / 8, err);

    const int32_t *offsets = array->buffers[1];
    PFW_TRY(add_buffer(ipc, offsets, (rows + 1) * sizeof *offsets, err));
    return add_buffer(ipc, array->buffers[2], (size_t)offsets[rows], err);
}

static void describe_batch(pfw_ipc *ipc, size_t from, int64_t rows)
{
    pfw_buf *buf = &ipc->metadata;
    bool compressed = ipc->compression != PFW_IPC_NONE;
    size_t batch = pfw_flat_table(buf, from, ALL(compressed ? BATCH_COUNT : BATCH_COMPRESSION));
    pfw_flat_set(buf, batch, BATCH_ROWS, (uint64_t)rows);
    pfw_flat_structs(buf, pfw_flat_field(batch, BATCH_NODES), &ipc->nodes, sizeof(node));
    pfw_flat_structs(buf, pfw_flat_field(batch, BATCH_BUFFERS), &ipc->spans, sizeof(span));
    if (compressed) {
        size_t method = pfw_flat_table(buf, pfw_flat_field(batch, BATCH_COMPRESSION), ALL(1));
        pfw_flat_set(buf, method, COMPRESSION_CODEC,
                     ipc->compression == PFW_IPC_ZSTD ? CODEC_ZSTD : CODEC_LZ4_FRAME);
    }
}

/* ---- Files ---- */

static pfw_status start_file(pfw_ipc *ipc, const struct ArrowSchema *schema, pfw_buf *out,
                             pfw_error *err)
{
    static const char padded_magic[8] = MAGIC;
    PFW_TRY(keep_schema(ipc, schema, err));
    if (ipc->compression == PFW_IPC_ZSTD && !(ipc->zstd = ZSTD_createCCtx()))
        return pfw_fail_memory(err);
    emit(ipc, out, padded_magic, sizeof padded_magic);
    describe_schema(ipc, start_message(ipc, HEADER_SCHEMA));
    return emit_message(ipc, out, err);
}

pfw_status pfw_ipc_begin(const struct ArrowSchema *schema, pfw_ipc_compression compression,
                         const char *key, const char *value, pfw_ipc **ipc, pfw_buf *out,
                         pfw_error *err)
{
    *ipc = NULL;
    if ((unsigned)compression > PFW_IPC_NONE)
        return pfw_fail(err, PFW_EINVAL, "unknown compression %d", (int)compression);
    pfw_ipc *made = calloc(1, sizeof *made);
    if (!made)
        return pfw_fail_memory(err);
    made->compression = compression;
    bool kept = !key || ((made->key = strdup(key)) && (made->value = strdup(value)));
    pfw_status status = kept ? start_file(made, schema, out, err) : pfw_fail_memory(err);
    if (status == PFW_OK)
        *ipc = made;
    else
        pfw_ipc_free(made);
    return status;
}

static pfw_status emit_block(pfw_ipc *ipc, pfw_buf *blocks, pfw_buf *out, pfw_error *err)
{
    block where = {.offset = ipc->written, .body_size = ipc->body.size};
    PFW_TRY(emit_message(ipc, out, err));
    where.metadata_size = (uint32_t)(ipc->written - where.offset - where.body_size);
    pfw_buf_add(blocks, &where, sizeof where);
    ipc->nodes.size = ipc->spans.size = ipc->body.size = 0;
    return pfw_buf_check(blocks, err);
}

static pfw_status emit_dictionary(pfw_ipc *ipc, size_t id, const struct ArrowArray *words,
                                  pfw_buf *out, pfw_error *err)
{
    column_type text = parse_format("u");
    PFW_TRY(add_column(ipc, &text, words, err));
    size_t from = start_message(ipc, HEADER_DICTIONARY);
    size_t header = pfw_flat_table(&ipc->metadata, from, ALL(DICTIONARY_IS_DELTA));
    pfw_flat_set(&ipc->metadata, header, DICTIONARY_ID, id);
    describe_batch(ipc, pfw_flat_field(header, DICTIONARY_DATA), words->length);
    return emit_block(ipc, &ipc->dictionary_blocks, out, err);
}

pfw_status pfw_ipc_batch(pfw_ipc *ipc, const struct ArrowSchema *schema,
                         const struct ArrowArray *batch, pfw_buf *out, pfw_error *err)
{
    if (!same_schema(ipc, schema))
        return pfw_fail(err, PFW_EINVAL, "the batch's columns differ from the Arrow file's");
    if (batch->length == 0)
        return PFW_OK;

    for (size_t i = 0; ipc->blocks.size == 0 && i < ipc->column_count; i++)
        if (ipc->columns[i].is_encoded)
            PFW_TRY(emit_dictionary(ipc, i, batch->children[i]->dictionary, out, err));
    for (size_t i = 0; i < ipc->column_count; i++)
        PFW_TRY(add_column(ipc, &ipc->columns[i].type, batch->children[i], err));
    describe_batch(ipc, start_message(ipc, HEADER_BATCH), batch->length);
    return emit_block(ipc, &ipc->blocks, out, err);
}

pfw_status pfw_ipc_set_losses(pfw_ipc *ipc, const char *losses, pfw_error *err)
{
    free(ipc->losses);
    ipc->losses = *losses ? strdup(losses) : NULL;
    return ipc->losses || !*losses ? PFW_OK : pfw_fail_memory(err);
}

pfw_status pfw_ipc_end(pfw_ipc *ipc, pfw_buf *out, pfw_error *err)
{
    pfw_buf *buf = &ipc->metadata;
    pfw_flat_begin(buf);
    size_t footer = pfw_flat_table(buf, PFW_FLAT_ROOT, ALL(FOOTER_COUNT));
    pfw_flat_set(buf, footer, FOOTER_VERSION, VERSION_V5);
    describe_schema(ipc, pfw_flat_field(footer, FOOTER_SCHEMA));
    pfw_flat_structs(buf, pfw_flat_field(footer, FOOTER_DICTIONARIES), &ipc->dictionary_blocks,
                     sizeof(block));
    pfw_flat_structs(buf, pfw_flat_field(footer, FOOTER_BATCHES), &ipc->blocks, sizeof(block));
    PFW_TRY(check_metadata(ipc, err));

    emit_word(ipc, out, CONTINUATION); /* an empty message ends the stream */
    emit_word(ipc, out, 0);
    emit(ipc, out, buf->data, buf->size);
    emit_word(ipc, out, (uint32_t)buf->size);
    emit(ipc, out, MAGIC, strlen(MAGIC));
    return pfw_buf_check(out, err);
}

void pfw_ipc_free(pfw_ipc *ipc)
{
    if (!ipc)
        return;
    for (size_t i = 0; i < ipc->column_count; i++)
        free(ipc->columns[i].name);
    free(ipc->columns);
    ZSTD_freeCCtx(ipc->zstd);
    free(ipc->losses);
    free(ipc->key);
    free(ipc->value);
    pfw_buf_free(&ipc->blocks);
    pfw_buf_free(&ipc->dictionary_blocks);
    pfw_buf_free(&ipc->metadata);
    pfw_buf_free(&ipc->nodes);
    pfw_buf_free(&ipc->spans);
    pfw_buf_free(&ipc->body);
    pfw_buf_free(&ipc->zeroed);
    free(ipc);
}

pfw_status pfw_ipc_append(pfw_ipc **ipc, pfw_ipc_compression compression, pfw_piece *batch,
                          pfw_buf *bytes, pfw_error *err)
{
    struct ArrowSchema schema;
    struct ArrowArray array;
    if (batch && batch->schema && batch->schema->is_compact)
        return pfw_fail(err, PFW_EINVAL,
                        "compact batches cannot be written; read them without `compact`");
    PFW_TRY(pfw_piece_export(batch, &schema, &array, err));
    pfw_status st =
        *ipc ? PFW_OK : pfw_ipc_begin(&schema, compression, NULL, NULL, ipc, bytes, err);
    if (st == PFW_OK)
        st = pfw_ipc_batch(*ipc, &schema, &array, bytes, err);
    array.release(&array);
    schema.release(&schema);
    return st;
}
