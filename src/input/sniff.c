#include "input/sniff.h"

#include <stdio.h>

#include "input/frame.h"

#define MAGIC(bytes) {bytes, sizeof(bytes) - 1}

static const struct {
    size_t at;
    pfw_text magic;
    const char *what;
} impostors[] = {
    {0, MAGIC("version https://git-lfs"), "a Git LFS pointer; fetch the file with `git lfs pull`"},
    {257, MAGIC("ustar"), "a tar archive; unpack it with `tar xf` and read the directory"},
    {0, MAGIC("PK\x03\x04"), "a zip archive; unpack it with `unzip` and read the directory"},
    {0, MAGIC("PK\x05\x06"), "an empty zip archive"},
    {0, MAGIC("7z\xbc\xaf\x27\x1c"), "a 7z archive; unpack it with `7z x`"},
    {0, MAGIC("\x1f\x8b"), "gzip inside gzip; remove one layer with `gunzip`"},
    {0, MAGIC("\x28\xb5\x2f\xfd"), "zstd data; use `zstd -dc FILE | pfw ... -`"},
    {0, MAGIC("\xfd\x37zXZ"), "xz data; use `xz -dc FILE | pfw ... -`"},
    {0, MAGIC("BZh"), "bzip2 data; use `bzip2 -dc FILE | pfw ... -`"},
    {0, MAGIC("\x04\x22\x4d\x18"), "lz4 data; use `lz4 -dc FILE | pfw ... -`"},
    {0, MAGIC("SQLite format 3"), "an SQLite database, such as a .zindex; name the trace instead"},
    {0, MAGIC("PAR1"), "a Parquet file; name the trace that it was made from"},
    {0, MAGIC("ARROW1"), "an Arrow file; name the trace that it was made from"},
    {0, MAGIC("\x89HDF"), "an HDF5 file"},
    {0, MAGIC("\177ELF"), "a program"},
};

static const char *wide_text(pfw_text head)
{
    const unsigned char *b = (const unsigned char *)head.data;
    if (head.size < 4)
        return NULL;
    if (memcmp(b, "\xff\xfe\0\0", 4) == 0 || memcmp(b, "\0\0\xfe\xff", 4) == 0)
        return "UTF-32 text; convert it with `iconv -f UTF-32 -t UTF-8`";
    if (memcmp(b, "\xff\xfe", 2) == 0 || memcmp(b, "\xfe\xff", 2) == 0)
        return "UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`";
    if (b[0] && b[0] < 0x80 && !b[1] && b[2] && !b[3])
        return "UTF-16 text; convert it with `iconv -f UTF-16LE -t UTF-8`";
    if (!b[0] && b[1] && !b[2] && b[3] && b[3] < 0x80)
        return "UTF-16 text; convert it with `iconv -f UTF-16BE -t UTF-8`";
    return NULL;
}

/* A Perfetto trace repeats field 1: the byte 0x0a, a varint length, a packet. */
static bool is_protobuf(pfw_text head)
{
    const unsigned char *b = (const unsigned char *)head.data;
    size_t at = 0, packets = 0;
    bool binary = false;
    for (; at < head.size && packets < 8; packets++) {
        if (b[at++] != 0x0a)
            return false;
        size_t length = 0;
        for (unsigned shift = 0; at < head.size && shift < 35; shift += 7) {
            length |= (size_t)(b[at] & 0x7f) << shift;
            if (b[at++] < 0x80)
                break;
        }
        at += length;
    }
    for (size_t i = 0; i < PFW_MIN(head.size, 256); i++)
        binary |= b[i] < ' ' && !pfw_is_space((char)b[i]);
    return binary;
}

static const char *impostor(pfw_text head)
{
    for (size_t i = 0; i < PFW_COUNT(impostors); i++) {
        pfw_text magic = impostors[i].magic;
        /* The NUL keeps a trace that has "ustar" in a name from passing for tar. */
        if (head.size >= impostors[i].at + magic.size &&
            memcmp(head.data + impostors[i].at, magic.data, magic.size) == 0 &&
            (impostors[i].at == 0 || memchr(head.data, 0, impostors[i].at)))
            return impostors[i].what;
    }
    if (is_protobuf(head))
        return "a Perfetto protobuf; convert it with `traceconv json FILE out.json`";
    return wide_text(head);
}

bool pfw_has_trace_key(const pfw_object *object)
{
    for (uint32_t i = 0; i < object->count; i = object->members[i].next)
        if (pfw_text_among(pfw_member_key(object, &object->members[i]),
                           "ph ts dur cat pid tid args"))
            return true;
    return false;
}

bool pfw_wraps_events(const pfw_object *object)
{
    for (uint32_t i = 0; i < object->count; i = object->members[i].next)
        if (object->members[i].type == PFW_JSON_ARRAY &&
            pfw_text_is(pfw_member_key(object, &object->members[i]), "traceEvents"))
            return true;
    return false;
}

static bool says(const pfw_object *record, const char *key, const char *value)
{
    return pfw_member_says(record, pfw_json_find(record, NULL, pfw_text_of(key)), value);
}

pfw_status pfw_count_tracer_events(pfw_text text, const char *name, uint64_t *count, pfw_error *err)
{
    char quoted[32];
    size_t size = (size_t)snprintf(quoted, sizeof quoted, "\"%s\"", name);
    const char *end = text.data + text.size;
    pfw_buf members = {0};
    for (const char *line = text.data, *at;
         (at = memmem(line, (size_t)(end - line), quoted, size));) {
        const char *before = memrchr(line, '\n', (size_t)(at - line));
        const char *after = memchr(at, '\n', (size_t)(end - at));
        pfw_object record;
        line = pfw_skip_space(before ? before : line, end);
        *count += pfw_json_read(pfw_text_between(line, after ? after : end), &members, &record) ==
                      PFW_JSON_OK &&
                  says(&record, "name", name) && says(&record, "cat", "dftracer");
        line = after ? after : end;
    }
    pfw_status st = pfw_buf_check(&members, err);
    pfw_buf_free(&members);
    return st;
}

typedef struct {
    bool records, wrapper, foreign;
} evidence;

/* Tries each '{' until one begins a record or a wrapper. */
static pfw_status look_for_records(pfw_text head, evidence *found, pfw_error *err)
{
    enum { MOST_FAILURES = 200 }; /* each may cost a pass over the head */
    const char *p = head.data, *end = p + head.size;
    pfw_buf storage = {0};
    for (int failures = 0; failures < MOST_FAILURES && (p = memchr(p, '{', (size_t)(end - p)));) {
        pfw_object object;
        pfw_json_status status = pfw_json_read(pfw_text_between(p, end), &storage, &object);
        found->wrapper = pfw_wraps_events(&object);
        found->records = pfw_has_trace_key(&object);
        if (found->wrapper || found->records || status == PFW_JSON_CUT)
            break;
        found->foreign |= status == PFW_JSON_OK && object.count > 0;
        failures += status != PFW_JSON_OK;
        p += status == PFW_JSON_OK ? object.size : 1;
    }
    pfw_status st = pfw_buf_check(&storage, err);
    pfw_buf_free(&storage);
    return st;
}

/* In one JSON document, no line that is a whole object goes without a comma or
 * a bracket after it. */
static bool has_bare_record_line(pfw_text head)
{
    const char *end = head.data + head.size;
    for (const char *line = head.data, *stop; (stop = memchr(line, '\n', (size_t)(end - line)));
         line = stop + 1) {
        pfw_text text = pfw_text_trim(pfw_text_between(line, stop));
        if (!pfw_text_starts(text, "{\"") || !pfw_text_ends(text, "}"))
            continue;
        const char *next = pfw_skip_space(stop, end);
        if (next < end && *next != ',' && *next != ']' && *next != '}')
            return true;
    }
    return false;
}

pfw_status pfw_fail_foreign_json(const char *path, pfw_error *err)
{
    return pfw_fail(err, PFW_EFORMAT,
                    "%s is not a trace: its JSON has no traceEvents array, and no records with "
                    "keys such as ph, ts or dur",
                    path);
}

pfw_status pfw_sniff(const char *path, pfw_text head, pfw_layout *layout, pfw_error *err)
{
    head.size = PFW_MIN(head.size, PFW_SNIFF_BYTES);
    const char *what = impostor(head);
    if (what)
        return pfw_fail(err, PFW_EFORMAT, "%s is not a trace but %s", path, what);

    evidence found = {0};
    PFW_TRY(look_for_records(head, &found, err));
    const char *end = head.data + head.size, *first = pfw_skip_framing(head.data, end);
    while (first < end && (*first == '[' || *first == ']'))
        first = pfw_skip_framing(first + 1, end);
    /* Finds the wrapper also behind invalid JSON, which stops the reader. */
    if (!found.wrapper && first < end && *first == '{')
        found.wrapper = pfw_classify_object(first, end) == PFW_SKIP_EVENTS;

    layout->certain = found.records || found.wrapper;
    layout->lines = found.records && !found.wrapper && has_bare_record_line(head);
    if (layout->certain)
        return PFW_OK;
    if (first < end && *first != '{')
        return pfw_fail(err, PFW_EFORMAT,
                        "%s is not a trace: it holds %s, not DFTracer or Chrome JSON records", path,
                        memchr(head.data, 0, head.size) ? "binary data" : "other text");
    return found.foreign ? pfw_fail_foreign_json(path, err) : PFW_OK;
}
