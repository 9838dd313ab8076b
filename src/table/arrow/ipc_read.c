#include "table/arrow/ipc_read.h"

#include <lz4frame.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "table/arrow/ipc_format.h"

/* No codec of the format expands further. */
enum { GREATEST_RATIO = 1 << 16 };

/* ---- FlatBuffers. A position of 0 is an absent object. ---- */

typedef struct {
    pfw_text bytes;
    bool *bad;
} flat;

static uint64_t load(flat f, size_t at, size_t size)
{
    uint64_t value = 0;
    if (at <= f.bytes.size && size <= f.bytes.size - at)
        memcpy(&value, f.bytes.data + at, size);
    else
        *f.bad = true;
    return value;
}

static size_t follow(flat f, size_t reference)
{
    return reference + load(f, reference, 4);
}

static size_t field_at(flat f, size_t table, unsigned field)
{
    if (!table)
        return 0;
    size_t vtable = table - (size_t)(int32_t)load(f, table, 4), slot = 4 + 2 * (size_t)field;
    size_t offset = slot + 2 <= load(f, vtable, 2) ? load(f, vtable + slot, 2) : 0;
    return offset ? table + offset : 0;
}

static uint64_t scalar(flat f, size_t table, unsigned field, size_t size)
{
    size_t at = field_at(f, table, field);
    return at ? load(f, at, size) : 0;
}

static size_t object(flat f, size_t table, unsigned field)
{
    size_t at = field_at(f, table, field);
    return at ? follow(f, at) : 0;
}

/* Of a vector or a string, whose items begin 4 bytes on. */
static size_t length_of(flat f, size_t vector, size_t item_size)
{
    size_t length = vector ? load(f, vector, 4) : 0;
    if (!length || length <= (f.bytes.size - vector - 4) / item_size)
        return length;
    *f.bad = true;
    return 0;
}

static pfw_text string(flat f, size_t table, unsigned field)
{
    size_t at = object(f, table, field), size = length_of(f, at, 1);
    return (pfw_text){size ? f.bytes.data + at + 4 : "", size};
}

/* ---- The schema ---- */

static pfw_status fail_damaged(const pfw_ipc_reader *r, const char *what, pfw_error *err)
{
    return pfw_fail(err, PFW_ECORRUPT, "%s is a damaged Arrow file: %s", r->path, what);
}

static bool is_width(uint64_t bits)
{
    return bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

static pfw_status read_column(pfw_ipc_reader *r, flat f, size_t field, pfw_ipc_column *c,
                              pfw_error *err)
{
    size_t type = object(f, field, FIELD_TYPE), encoding = object(f, field, FIELD_DICTIONARY);
    uint64_t code = scalar(f, field, FIELD_TYPE_CODE, 1);
    *c = (pfw_ipc_column){.name = string(f, field, FIELD_NAME), .kind = PFW_IPC_OTHER};
    if (code == TYPE_INT) {
        c->kind = PFW_IPC_INTEGER;
        c->bits = (unsigned)scalar(f, type, INT_BITS, 4);
        c->is_signed = scalar(f, type, INT_IS_SIGNED, 1);
    } else if (code == TYPE_BOOL) {
        c->kind = PFW_IPC_BOOL;
        c->bits = 1;
    } else if (code == TYPE_UTF8 || code == TYPE_LARGE_UTF8) {
        c->kind = PFW_IPC_TEXT;
        c->bits = code == TYPE_UTF8 ? 32 : 64;
    }
    if (encoding) {
        size_t index_type = object(f, encoding, ENCODING_INDEX_TYPE);
        c->dictionary_id = scalar(f, encoding, ENCODING_ID, 8);
        c->index_bits = index_type ? (unsigned)scalar(f, index_type, INT_BITS, 4) : 32;
    }
    bool is_known = c->kind != PFW_IPC_OTHER || code == TYPE_FLOAT || code == TYPE_DECIMAL;
    if (!r->bad && (!is_known || (encoding && c->kind != PFW_IPC_TEXT)))
        return pfw_fail(err, PFW_EFORMAT,
                        "%s: the column \"%.*s\" has an Arrow type that pfwkit does not read; use "
                        "integers and utf8",
                        r->path, (int)PFW_MIN(c->name.size, 100), c->name.data);
    r->bad |= (code == TYPE_INT && !is_width(c->bits)) || (encoding && !is_width(c->index_bits));
    return PFW_OK;
}

/* ---- Batches ---- */

/* A message that holds a batch, as its nodes and buffers are taken. */
typedef struct {
    flat f;
    pfw_text body;
    size_t header, batch, nodes, buffers, compression;
    size_t next_node, next_buffer;
    pfw_arena *arena;
} message;

static message open_message(pfw_ipc_reader *r, size_t block, unsigned type, pfw_arena *arena)
{
    flat footer = {r->footer, &r->bad}, file = {r->file, &r->bad};
    uint64_t at = load(footer, block, 8), head = load(footer, block + 8, 4),
             body = load(footer, block + 16, 8);
    message m = {.f = {pfw_text_of(""), &r->bad}, .body = pfw_text_of(""), .arena = arena};
    r->bad |= at > r->file.size || head > r->file.size - at || body > r->file.size - at - head ||
              head < 8;
    if (r->bad)
        return m;
    size_t prefix = load(file, at, 4) == CONTINUATION ? 8 : 4;
    m.f.bytes = (pfw_text){r->file.data + at + prefix, head - prefix};
    m.body = (pfw_text){r->file.data + at + head, body};
    size_t root = follow(m.f, 0);
    r->bad |= scalar(m.f, root, MESSAGE_HEADER_TYPE, 1) != type;
    m.header = object(m.f, root, MESSAGE_HEADER);
    m.batch = type == HEADER_BATCH ? m.header : object(m.f, m.header, DICTIONARY_DATA);
    m.nodes = object(m.f, m.batch, BATCH_NODES);
    m.buffers = object(m.f, m.batch, BATCH_BUFFERS);
    m.compression = object(m.f, m.batch, BATCH_COMPRESSION);
    return m;
}

/* Each returns false if out of memory. */
static bool inflate_lz4(pfw_text packed, char *to, size_t size, bool *bad)
{
    LZ4F_dctx *context;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)))
        return false;
    size_t made = size, left = LZ4F_decompress(context, to, &made, packed.data, &packed.size, NULL);
    LZ4F_freeDecompressionContext(context);
    *bad |= left != 0 || made != size;
    return !LZ4F_isError(left) || !strstr(LZ4F_getErrorName(left), "allocation");
}

static bool inflate_zstd(pfw_text packed, char *to, size_t size, bool *bad)
{
    size_t made = ZSTD_decompress(to, size, packed.data, packed.size);
    *bad |= made != size;
    return ZSTD_getErrorCode(made) != ZSTD_error_memory_allocation;
}

/* False if out of memory. */
static bool take_buffer(message *m, pfw_text *out)
{
    *out = pfw_text_of("");
    *m->f.bad |= m->next_buffer >= length_of(m->f, m->buffers, 16);
    size_t entry = m->buffers + 4 + 16 * m->next_buffer++;
    uint64_t at = load(m->f, entry, 8), size = load(m->f, entry + 8, 8);
    *m->f.bad |=
        at > m->body.size || size > m->body.size - at || (m->compression && size && size < 8);
    if (*m->f.bad || size == 0)
        return true;
    *out = (pfw_text){m->body.data + at, size};
    if (!m->compression)
        return true;
    uint64_t plain_size = load((flat){*out, m->f.bad}, 0, 8);
    pfw_text packed = *out = (pfw_text){out->data + 8, size - 8};
    if (plain_size == UINT64_MAX) /* left as it was */
        return true;
    if (plain_size / GREATEST_RATIO > packed.size) {
        *m->f.bad = true;
        return true;
    }
    char *to = pfw_arena_alloc(m->arena, plain_size);
    if (!to)
        return false;
    *out = (pfw_text){to, plain_size};
    return scalar(m->f, m->compression, COMPRESSION_CODEC, 1) == CODEC_ZSTD
               ? inflate_zstd(packed, to, plain_size, m->f.bad)
               : inflate_lz4(packed, to, plain_size, m->f.bad);
}

static uint64_t cell(pfw_text cells, unsigned bits, size_t row)
{
    uint64_t value = 0;
    if (bits == 1)
        return (unsigned char)cells.data[row / 8] >> row % 8 & 1;
    memcpy(&value, cells.data + row * (bits / 8), bits / 8);
    return value;
}

static bool has_value(const pfw_ipc_array *array, size_t row)
{
    return !array->validity.size || cell(array->validity, 1, row);
}

/* bits is 0 for a column that is never read. False if out of memory. */
static bool take_array(message *m, unsigned bits, bool is_text, pfw_ipc_array *array)
{
    bool *bad = m->f.bad;
    *bad |= m->next_node >= length_of(m->f, m->nodes, 16);
    size_t node = m->nodes + 4 + 16 * m->next_node++;
    array->rows = load(m->f, node, 8);
    *bad |= array->rows != scalar(m->f, m->batch, BATCH_ROWS, 8) || array->rows > INT32_MAX;
    if (!take_buffer(m, &array->validity) || !take_buffer(m, &array->values) ||
        (is_text && !take_buffer(m, &array->text)))
        return false;
    if (load(m->f, node + 8, 8) == 0)
        array->validity.size = 0;
    *bad |= (array->validity.size && array->validity.size < (array->rows + 7) / 8) ||
            (array->rows && array->values.size < ((array->rows + is_text) * bits + 7) / 8);
    for (size_t row = 0; is_text && !*bad && row < array->rows; row++)
        *bad |= cell(array->values, bits, row) > cell(array->values, bits, row + 1) ||
                cell(array->values, bits, row + 1) > PFW_MIN(array->text.size, (size_t)INT32_MAX);
    return true;
}

static pfw_status load_dictionary(pfw_ipc_reader *r, size_t block, pfw_error *err)
{
    message opened = open_message(r, block, HEADER_DICTIONARY, &r->lasting);
    if (scalar(opened.f, opened.header, DICTIONARY_IS_DELTA, 1))
        return pfw_fail(err, PFW_EFORMAT,
                        "%s has dictionaries in parts, which pfwkit does not read", r->path);
    for (pfw_ipc_column *c = r->columns; c < r->columns + r->column_count && !r->bad; c++) {
        message m = opened;
        if (!c->index_bits || c->dictionary_id != scalar(m.f, m.header, DICTIONARY_ID, 8))
            continue;
        r->bad |= c->dictionary.rows > 0;
        if (!take_array(&m, c->bits, true, &c->dictionary))
            return pfw_fail_memory(err);
    }
    return PFW_OK;
}

pfw_status pfw_ipc_load_batch(pfw_ipc_reader *r, size_t index, size_t *rows, pfw_error *err)
{
    pfw_arena_reset(&r->scratch);
    message m = open_message(r, r->batches + 4 + BLOCK_BYTES * index, HEADER_BATCH, &r->scratch);
    *rows = scalar(m.f, m.batch, BATCH_ROWS, 8);
    for (pfw_ipc_column *c = r->columns; c < r->columns + r->column_count && !r->bad; c++) {
        if (!take_array(&m, c->index_bits ? c->index_bits : c->bits,
                        c->kind == PFW_IPC_TEXT && !c->index_bits, &c->array))
            return pfw_fail_memory(err);
        for (size_t row = 0; c->index_bits && !r->bad && row < *rows; row++)
            r->bad |= has_value(&c->array, row) &&
                      cell(c->array.values, c->index_bits, row) >= c->dictionary.rows;
    }
    return r->bad ? fail_damaged(
                        r, "a batch does not decompress, or has an offset or an index out of range",
                        err)
                  : PFW_OK;
}

pfw_status pfw_ipc_open(pfw_ipc_reader *r, const char *path, pfw_text file, pfw_error *err)
{
    const size_t tail = 4 + strlen(MAGIC);
    r->path = path;
    r->file = file;
    size_t size = load((flat){file, &r->bad}, file.size - tail, 4);
    if (r->bad || !pfw_text_ends(file, MAGIC) || size > file.size - tail)
        return fail_damaged(r, "it is truncated", err);
    r->footer = (pfw_text){file.data + file.size - tail - size, size};
    flat f = {r->footer, &r->bad};
    size_t root = follow(f, 0), schema = object(f, root, FOOTER_SCHEMA);
    size_t fields = object(f, schema, SCHEMA_FIELDS),
           dictionaries = object(f, root, FOOTER_DICTIONARIES);
    r->metadata = object(f, schema, SCHEMA_METADATA);
    r->batches = object(f, root, FOOTER_BATCHES);
    r->batch_count = length_of(f, r->batches, BLOCK_BYTES);
    r->column_count = length_of(f, fields, 4);
    if (scalar(f, schema, SCHEMA_ENDIANNESS, 2))
        return pfw_fail(err, PFW_EFORMAT, "%s is a big-endian Arrow file", path);
    pfw_text version = pfw_ipc_metadata(r, FORMAT_KEY);
    if (version.size && !pfw_text_is(version, FORMAT_VERSION))
        return pfw_fail(
            err, PFW_EFORMAT,
            "%s has a pfwkit format version other than " FORMAT_VERSION "; upgrade pfwkit", path);
    if (!(r->columns = pfw_arena_zero(&r->lasting, r->column_count * sizeof *r->columns)))
        return pfw_fail_memory(err);
    for (size_t i = 0; i < r->column_count && !r->bad; i++)
        PFW_TRY(read_column(r, f, follow(f, fields + 4 + 4 * i), &r->columns[i], err));
    for (size_t i = 0; !r->bad && i < length_of(f, dictionaries, BLOCK_BYTES); i++)
        PFW_TRY(load_dictionary(r, dictionaries + 4 + BLOCK_BYTES * i, err));
    return r->bad ? fail_damaged(r, "its schema or a dictionary has an offset out of range", err)
                  : PFW_OK;
}

void pfw_ipc_reader_free(pfw_ipc_reader *r)
{
    pfw_arena_free(&r->lasting);
    pfw_arena_free(&r->scratch);
}

const pfw_ipc_column *pfw_ipc_find(const pfw_ipc_reader *r, const char *name)
{
    for (size_t i = 0; i < r->column_count; i++)
        if (pfw_text_is(r->columns[i].name, name))
            return &r->columns[i];
    return NULL;
}

pfw_text pfw_ipc_metadata(pfw_ipc_reader *r, const char *key)
{
    flat f = {r->footer, &r->bad};
    for (size_t i = 0; i < length_of(f, r->metadata, 4); i++) {
        size_t pair = follow(f, r->metadata + 4 + 4 * i);
        if (pfw_text_is(string(f, pair, PAIR_KEY), key))
            return string(f, pair, PAIR_VALUE);
    }
    return pfw_text_of("");
}

bool pfw_ipc_exists(const pfw_ipc_column *column, size_t row)
{
    return has_value(&column->array, row);
}

uint64_t pfw_ipc_number(const pfw_ipc_column *column, size_t row)
{
    uint64_t value =
        has_value(&column->array, row) ? cell(column->array.values, column->bits, row) : 0;
    uint64_t sign = column->is_signed ? (uint64_t)1 << (column->bits - 1) : 0;
    return (value ^ sign) - sign;
}

pfw_text pfw_ipc_text(const pfw_ipc_column *column, size_t row)
{
    const pfw_ipc_array *array = &column->array;
    if (!has_value(array, row))
        return pfw_text_of("");
    if (column->index_bits) {
        row = cell(array->values, column->index_bits, row);
        array = &column->dictionary;
    }
    return pfw_text_between(array->text.data + cell(array->values, column->bits, row),
                            array->text.data + cell(array->values, column->bits, row + 1));
}
