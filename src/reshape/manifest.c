/* manifest.c - the provenance in manifest.json. Nothing in that file is trusted. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/number.h"
#include "reshape/groups.h"
#include "reshape/manifest.h"
#include "json/file.h"
#include "json/writer.h"

enum { LARGEST_MANIFEST = 1 << 30 };

static void put_identity(pfw_buf *out, const char *name, pfw_text_identity text)
{
    pfw_json_put_string(out, "name", name);
    pfw_json_put_count(out, "bytes", text.bytes);
    pfw_buf_printf(out, ",\"digest\":\"%016" PRIx64 "\"", text.digest);
}

void pfw_manifest_write(const pfw_manifest *p, pfw_buf *out)
{
    pfw_buf_printf(out, "{\"version\":%d,\"group_count\":%zu,\n\"rows\":{", PFW_MANIFEST_VERSION,
                   p->group_count);
    put_identity(out, p->rows.name, p->rows.text);
    pfw_buf_string(out, "},\n\"sources\":[");
    for (size_t i = 0; i < PFW_LENGTH(&p->sources, pfw_source_record); i++) {
        const pfw_source_record *source = &PFW_ITEMS(&p->sources, pfw_source_record)[i];
        pfw_buf_string(out, i ? ",\n{" : "\n{");
        put_identity(out, source->name, source->text);
        pfw_json_put_string(out, "path", source->path);
        pfw_json_put_count(out, "events", source->events);
        pfw_json_put_bool(out, "gzip", source->is_gzip);
        pfw_json_put_bool(out, "whole", source->is_whole);
        char losses[PFW_LOSSES_TEXT];
        if (*pfw_losses_write(&source->losses, losses))
            pfw_json_put_string(out, "losses", losses);
        pfw_buf_char(out, '}');
    }
    pfw_buf_string(out, "],\n\"pieces\":[");
    for (size_t i = 0; i < PFW_LENGTH(&p->pieces, pfw_piece_record); i++) {
        const pfw_piece_record *piece = &PFW_ITEMS(&p->pieces, pfw_piece_record)[i];
        pfw_buf_string(out, i ? ",\n{" : "\n{");
        put_identity(out, piece->name, piece->text);
        pfw_json_put_count(out, "group", piece->group);
        pfw_buf_char(out, '}');
    }
    pfw_buf_string(out, "]}");
}

/* The first fault sticks, and later reads give harmless values. */
typedef struct {
    pfw_manifest *p;
    const char *folder;
    const char *bad_key;
    bool out_of_memory;
} reader;

/* An object inside a JSON text. */
typedef struct {
    const pfw_object *json;
    const pfw_member *member; /* NULL for the whole */
} place;

static const pfw_member *find(reader *r, place at, const char *key, pfw_json_type type)
{
    const pfw_member *member = pfw_json_find(at.json, at.member, pfw_text_of(key));
    if (member &&
        (member->type == type || (type == PFW_JSON_TRUE && member->type == PFW_JSON_FALSE)))
        return member;
    r->bad_key = r->bad_key ? r->bad_key : key;
    return NULL;
}

static uint64_t read_count(reader *r, place at, const char *key, uint64_t most)
{
    const pfw_member *member = find(r, at, key, PFW_JSON_NUMBER);
    int64_t number = 0;
    if (member && (pfw_number_floor(pfw_member_value(at.json, member), 0, &number) != PFW_EXACT ||
                   (uint64_t)number > most)) {
        r->bad_key = key;
        return 0;
    }
    return (uint64_t)number;
}

static bool read_flag(reader *r, place at, const char *key)
{
    const pfw_member *member = find(r, at, key, PFW_JSON_TRUE);
    return member && member->type == PFW_JSON_TRUE;
}

static pfw_text read_string(reader *r, place at, const char *key)
{
    const pfw_member *member = find(r, at, key, PFW_JSON_STRING);
    char *text = member ? pfw_arena_zero(&r->p->arena, member->value_size + 1) : NULL;
    r->out_of_memory |= member && !text;
    return text ? (pfw_text){text, pfw_json_unescape(pfw_member_value(at.json, member), text)}
                : pfw_text_of("");
}

static const char *read_identity(reader *r, place at, pfw_text_identity *text)
{
    pfw_text name = read_string(r, at, "name");
    if (!pfw_is_safe_path(name))
        r->bad_key = "name";
    text->bytes = read_count(r, at, "bytes", INT64_MAX);
    text->digest = strtoull(read_string(r, at, "digest").data, NULL, 16);
    return name.data;
}

/* A piece may have been gzipped or gunzipped since. */
static pfw_piece_record read_piece(reader *r, place at)
{
    pfw_piece_record piece = {0};
    piece.name = read_identity(r, at, &piece.text);
    char path[PATH_MAX + sizeof ".gz"];
    if (!pfw_join_path(path, r->folder, piece.name))
        r->bad_key = "name";
    size_t size = strlen(path);
    if (access(path, F_OK) != 0) {
        bool was_gzip = pfw_text_ends(pfw_text_of(path), ".gz");
        stpcpy(was_gzip ? path + size - strlen(".gz") : path + size, was_gzip ? "" : ".gz");
        if (access(path, F_OK) != 0)
            pfw_join_path(path, r->folder, piece.name);
    }
    r->out_of_memory |= !(piece.path = pfw_arena_copy(&r->p->arena, pfw_text_of(path)).data);
    return piece;
}

static void add_piece(reader *r, place at)
{
    pfw_piece_record piece = read_piece(r, at);
    piece.group = read_count(r, at, "group", r->p->group_count - 1);
    pfw_buf_add(&r->p->pieces, &piece, sizeof piece);
}

static void add_source(reader *r, place at)
{
    pfw_source_record source = {.path = read_string(r, at, "path").data,
                                .events = read_count(r, at, "events", INT64_MAX),
                                .is_gzip = read_flag(r, at, "gzip"),
                                .is_whole = read_flag(r, at, "whole")};
    source.name = read_identity(r, at, &source.text);
    if (pfw_json_find(at.json, at.member, pfw_text_of("losses")))
        source.losses = pfw_losses_read(read_string(r, at, "losses"));
    pfw_buf_add(&r->p->sources, &source, sizeof source);
}

static void read_list(reader *r, place at, const char *key, void (*add)(reader *r, place item))
{
    const pfw_member *list = find(r, at, key, PFW_JSON_ARRAY);
    if (!list)
        return;
    pfw_buf members = {0};
    pfw_text item;
    for (pfw_json_items items = pfw_json_items_of(pfw_member_value(at.json, list));
         !r->bad_key && !r->out_of_memory && pfw_json_next_item(&items, &item);) {
        pfw_object object;
        pfw_json_status status = pfw_json_read(item, &members, &object);
        r->out_of_memory |= status == PFW_JSON_NO_MEMORY;
        if (status == PFW_JSON_OK)
            add(r, (place){&object, NULL});
        else
            r->bad_key = key;
    }
    pfw_buf_free(&members);
}

static pfw_status read_manifest(reader *r, const pfw_object *json, const char *path, pfw_error *err)
{
    if (!pfw_member_says(json, pfw_json_find(json, NULL, pfw_text_of("tool")), "dftracer_organize"))
        return pfw_fail(err, PFW_ENOTFOUND, "%s is not the manifest of organized traces", path);
    place at = {json, find(r, (place){json, NULL}, "provenance", PFW_JSON_OBJECT)};
    if (!at.member)
        return pfw_fail(
            err, PFW_EFORMAT,
            "%s has no provenance; was it written by dftracer-utils, whose index holds that?",
            path);
    if (read_count(r, at, "version", INT64_MAX) > PFW_MANIFEST_VERSION)
        return pfw_fail(err, PFW_EFORMAT, "%s has a provenance version above %d; upgrade pfwkit",
                        path, PFW_MANIFEST_VERSION);
    if (!(r->p->group_count = read_count(r, at, "group_count", PFW_MOST_GROUPS + 1)))
        r->bad_key = "group_count";
    r->p->rows = read_piece(r, (place){json, find(r, at, "rows", PFW_JSON_OBJECT)});
    read_list(r, at, "sources", add_source);
    read_list(r, at, "pieces", add_piece);
    r->p->manifest_path = pfw_arena_copy(&r->p->arena, pfw_text_of(path)).data;
    if (r->out_of_memory || !r->p->manifest_path || r->p->sources.failed || r->p->pieces.failed)
        return pfw_fail_memory(err);
    if (r->bad_key)
        return pfw_fail(
            err, PFW_ECORRUPT,
            "%s is damaged: a \"%s\" is missing or not valid, or leads out of its folder", path,
            r->bad_key);
    return PFW_OK;
}

pfw_status pfw_manifest_read(pfw_manifest *manifest, const char *folder, pfw_error *err)
{
    char path[PATH_MAX];
    if (!pfw_join_path(path, folder, PFW_MANIFEST) || (access(path, F_OK) != 0 && errno == ENOENT))
        return pfw_fail(err, PFW_ENOTFOUND, "%s has no " PFW_MANIFEST, folder);
    pfw_buf text = {0}, members = {0};
    pfw_object json;
    pfw_status st = pfw_json_read_file(path, "a manifest", "the one that `pfw organize` writes",
                                       LARGEST_MANIFEST, &text, &members, &json, err);
    if (st == PFW_EINVAL && err)
        err->code = PFW_ECORRUPT;
    if (st == PFW_OK)
        st = read_manifest(&(reader){.p = manifest, .folder = folder}, &json, path, err);
    pfw_buf_free(&text);
    pfw_buf_free(&members);
    return st == PFW_EINVAL ? PFW_ECORRUPT : st;
}

void pfw_manifest_free(pfw_manifest *manifest)
{
    pfw_buf_free(&manifest->sources);
    pfw_buf_free(&manifest->pieces);
    pfw_arena_free(&manifest->arena);
    *manifest = (pfw_manifest){0};
}
