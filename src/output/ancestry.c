#include "output/ancestry.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/hash.h"
#include "json/writer.h"

/* Each part of a copy of a copy names so many of its originals, and only the first all. */
enum { FEW_ORIGINALS = 64 };

pfw_audience pfw_audience_of_sources(const pfw_sources *sources, const char *real_directory)
{
    pfw_audience audience = {0};
    pfw_access_check check;
    pfw_access_check_init(&check, real_directory);
    for (size_t i = 0; i < sources->count && audience.readers != PFW_OWNER_ONLY; i++) {
        const pfw_file *file = sources->inputs[i].file;
        if (file->is_pipe || file->os_errno) /* a pipe tells nothing, and the other gives nothing */
            continue;
        /* The link leads to the file that standard input was redirected from. */
        const char *path = file->is_stdin ? "/proc/self/fd/0" : file->path;
        audience = pfw_audience_of_both(audience, pfw_audience_of_file(&check, path));
    }
    pfw_access_check_free(&check);
    return audience;
}

static pfw_status judge_sources(pfw_ancestry *a, pfw_error *err)
{
    pfw_arena arena = {0};
    pfw_buf sets = {0};
    pfw_status st = pfw_group_copies(a->files, a->count, &arena, &sets, err);
    a->kind.is_filtered |= pfw_sets_are_partial(&sets);
    a->kind.is_lossless &= !a->kind.is_filtered;
    for (size_t i = 0; i < PFW_LENGTH(&sets, pfw_copy_set); i++)
        a->kind.is_lossless &= PFW_ITEMS(&sets, pfw_copy_set)[i].is_whole;
    pfw_buf_free(&sets);
    pfw_arena_free(&arena);
    return st;
}

pfw_status pfw_ancestry_read(pfw_ancestry *a, const pfw_sources *sources, pfw_copy_kind kind,
                             pfw_error *err)
{
    *a = (pfw_ancestry){.kind = kind,
                        .files = calloc(sources->count + 1, sizeof *a->files),
                        .is_listed = calloc(sources->count + 1, sizeof(bool)),
                        .count = sources->count};
    if (!a->files || !a->is_listed)
        return pfw_fail_memory(err);
    for (size_t i = 0; i < a->count; i++)
        a->files[i] = (pfw_file_ends){.input = sources->inputs[i], .wants_identity = true};
    for (pfw_ends_step step = PFW_READ_OPENINGS; step <= PFW_READ_IDENTITIES; step++)
        PFW_TRY(pfw_read_ends(a->files, a->count, step, sources->threads, sources->stop, err));

    /* The same call on the same files gives the same bytes. */
    a->set = pfw_hash(pfw_text_of(kind.command), kind.options);
    for (const pfw_file_ends *file = a->files; file < a->files + a->count; file++) {
        a->set = pfw_mix(pfw_mix(a->set + file->identity.digest) + file->input.file->stamp.size);
        if (file->os_errno) /* if a scan does read it, the copy would not name it */
            PFW_TRY(pfw_file_note_pass(file->input.file, file->os_errno, err));
    }
    a->set |= 1;
    return judge_sources(a, err);
}

void pfw_ancestry_free(pfw_ancestry *ancestry)
{
    pfw_file_ends_free(ancestry->files, ancestry->count);
    free(ancestry->is_listed);
    *ancestry = (pfw_ancestry){0};
}

/* Leaves the string of the value open. */
static void begin_record(const char *record, const char *name, pfw_buf *out)
{
    pfw_buf_printf(out, "{\"name\":\"%s\",\"cat\":\"dftracer\",\"pid\":0,\"tid\":0,\"ph\":\"M\"",
                   record);
    pfw_json_open(out, "args", '{');
    pfw_json_put_string(out, "name", name);
    pfw_buf_string(out, ",\"value\":\"");
}

void pfw_put_copy_mark(const pfw_ancestry *a, uint64_t part, pfw_buf *out)
{
    begin_record(PFW_COPY_RECORD, a->kind.command, out);
    pfw_buf_printf(out, "version=%d set=%" PRIu64 " part=%" PRIu64 "\"}}", PFW_PROVENANCE_VERSION,
                   a->set, part);
}

static void list_origins(pfw_ancestry *a, size_t number, pfw_buf *origins)
{
    const pfw_file_ends *file = &a->files[number];
    const pfw_buf *inherited = &file->provenance.origins;
    pfw_origin own = {.name = pfw_base_name(file->input.file->path).data,
                      .disk_bytes = file->input.file->stamp.size,
                      .identity = file->identity,
                      .is_direct = true,
                      .is_original = true};
    size_t left = a->is_listed[number] ? FEW_ORIGINALS : SIZE_MAX;
    for (size_t i = 0; left && i < PFW_LENGTH(inherited, pfw_origin); i++) {
        pfw_origin origin = PFW_ITEMS(inherited, pfw_origin)[i];
        origin.is_direct = false;
        if (!origin.is_original)
            continue;
        pfw_buf_add(origins, &origin, sizeof origin);
        own.is_original = false;
        left--;
    }
    a->is_listed[number] = true;
    if (own.identity.bytes)
        pfw_buf_add(origins, &own, sizeof own);
}

/* Many parts of one copy name the same originals. */
static void drop_repeats(pfw_buf *origins)
{
    pfw_map seen = {0};
    pfw_buf key = {0};
    pfw_origin *all = PFW_ITEMS(origins, pfw_origin);
    size_t kept = 0;
    for (size_t i = 0; i < PFW_LENGTH(origins, pfw_origin); i++) {
        key.size = 0;
        pfw_buf_printf(&key, "%" PRIu64 " %" PRIu64 " %d %s", all[i].identity.digest,
                       all[i].disk_bytes, all[i].is_direct, all[i].name);
        origins->failed |= key.failed || !pfw_map_put(&seen, pfw_buf_view(&key), 0);
        if (seen.count > kept)
            all[kept++] = all[i];
    }
    origins->size = kept * sizeof *all;
    pfw_map_free(&seen);
    pfw_buf_free(&key);
}

static void end_record(const pfw_part *part, pfw_buf *out)
{
    pfw_buf_printf(out, "\"}}%s", part->after);
}

size_t pfw_put_copy_end(pfw_ancestry *a, const pfw_part *part, pfw_buf *out)
{
    size_t start = out->size;
    bool has_losses = pfw_losses_any(&part->losses);
    if (has_losses) {
        pfw_buf_string(out, part->before);
        begin_record(PFW_LOSSES_RECORD, "losses", out);
        pfw_buf_string(out, pfw_losses_write(&part->losses, (char[PFW_LOSSES_TEXT]){0}));
        end_record(part, out);
    }
    if (!a->set)
        return has_losses;

    pfw_buf origins = {0};
    size_t files = part->files ? PFW_LENGTH(part->files, uint64_t) : a->count;
    for (size_t i = 0; i < files; i++)
        list_origins(a, part->files ? PFW_ITEMS(part->files, uint64_t)[i] : i, &origins);
    drop_repeats(&origins);
    size_t count = PFW_LENGTH(&origins, pfw_origin);
    a->kind.is_lossless &= !part->losses.counts[PFW_DAMAGE_UNREADABLE];
    pfw_buf_string(out, part->before);
    uint64_t offset = part->offset + out->size - start;
    begin_record(PFW_PART_RECORD, a->kind.command, out);
    pfw_buf_printf(out,
                   "set=%" PRIu64 " part=%" PRIu64 " parts=%" PRIu64
                   " whole=%d filtered=%d offset=%" PRIu64 " sources=%zu",
                   a->set, part->number, part->total, a->kind.is_lossless, a->kind.is_filtered,
                   offset, count);
    end_record(part, out);
    for (size_t i = 0; i < count; i++) {
        const pfw_origin *origin = &PFW_ITEMS(&origins, pfw_origin)[i];
        pfw_buf_string(out, part->before);
        begin_record(PFW_FROM_RECORD, origin->name, out);
        pfw_buf_printf(out,
                       "size=%" PRIu64 " head=%" PRIu64 " digest=%" PRIu64 " direct=%d original=%d",
                       origin->disk_bytes, origin->identity.bytes, origin->identity.digest,
                       origin->is_direct, origin->is_original);
        end_record(part, out);
    }
    out->failed |= origins.failed || (part->files && part->files->failed);
    pfw_buf_free(&origins);
    return has_losses + 1 + count;
}
