/* reconstruct.c - pfw_reconstruct: finds the manifests, and names the files that they make. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/options.h"
#include "reshape/manifest.h"

enum { DEEPEST_SEARCH = 16 };

typedef struct {
    pfw_options run;
    pfw_reconstruct_options options;
    pfw_stop stop;
    pfw_output_set outputs;
    const char *directory;
    size_t manifests;
    pfw_map namesakes;           /* each source's name to the next number to try for it, a size_t */
    const pfw_uncommitted *file; /* under way */
    bool gzip;
    const pfw_losses *losses; /* of its source */
    bool has_wrong_checksum;
} rebuilder;

/* The nth name for a source, for when earlier ones are taken. False if it is too long. */
static bool name_for(const rebuilder *r, const pfw_source_record *source, size_t nth,
                     char name[PATH_MAX])
{
    static const char *const endings[] = {".gz", ".pfw"};
    pfw_text stem = pfw_text_of(source->name);
    if (r->options.original_names) {
        int folder = (int)(pfw_base_name(source->name).data - source->name);
        bool loses_ending = r->outputs.how.plain && pfw_text_ends_nocase(stem, ".gz") &&
                            stem.size - (size_t)folder > strlen("...gz");
        int size = (int)stem.size - folder - (loses_ending ? (int)strlen(".gz") : 0);
        return snprintf(name, PATH_MAX, "%.*s%.0zu%s%.*s", folder, stem.data, nth ? nth + 1 : 0,
                        nth ? "-" : "", size, stem.data + folder) < PATH_MAX;
    }
    for (size_t i = 0; i < PFW_COUNT(endings); i++)
        stem.size -= pfw_text_ends_nocase(stem, endings[i]) ? strlen(endings[i]) : 0;
    return snprintf(name, PATH_MAX, "%.*s_chunk%zu.pfw%s", (int)stem.size, stem.data, nth,
                    r->gzip ? ".gz" : "") < PATH_MAX;
}

static pfw_status begin_source(void *state, const pfw_source_record *source, pfw_error *err)
{
    rebuilder *r = state;
    char name[PATH_MAX];
    r->gzip = !r->outputs.how.plain && (source->is_gzip || !r->options.original_names);
    r->losses = &source->losses;
    pfw_entry *next = pfw_map_put(&r->namesakes, pfw_text_of(source->name), sizeof(size_t));
    if (!next)
        return pfw_fail_memory(err);
    for (;;) {
        if (!name_for(r, source, (*PFW_VALUE(next, size_t))++, name))
            return pfw_fail_os(err, ENAMETOOLONG, "cannot write %s", source->name);
        if (!pfw_map_find(&r->outputs.files, pfw_text_of(name)))
            return pfw_output_set_add(&r->outputs, name, &r->file, err);
    }
}

/* The text must stay exact, so the losses go in the comment of an empty gzip member. */
static void put_losses_member(const pfw_losses *losses, pfw_buf *out)
{
    static const char header[] = "\x1f\x8b\x08\x10\0\0\0\0\0\xff" PFW_LOSSES_COMMENT;
    static const char no_text[] = "\0\x03\0\0\0\0\0\0\0\0\0"; /* a NUL, a block, a trailer */
    pfw_buf_add(out, header, sizeof header - 1);
    pfw_buf_string(out, pfw_losses_write(losses, (char[PFW_LOSSES_TEXT]){0}));
    pfw_buf_add(out, no_text, sizeof no_text - 1);
}

static pfw_status write_text(void *state, pfw_buf *text, bool is_last, pfw_error *err)
{
    rebuilder *r = state;
    bool adds_losses = is_last && r->gzip && pfw_losses_any(r->losses);
    pfw_destination to = pfw_destination_of(r->file, r->gzip, is_last && !adds_losses);
    PFW_TRY(pfw_packer_submit(r->outputs.packer, &to, text, err));
    if (!adds_losses)
        return PFW_OK;
    put_losses_member(r->losses, text);
    to = pfw_destination_of(r->file, false, true);
    return pfw_packer_submit(r->outputs.packer, &to, text, err);
}

static void count_sources(rebuilder *r, const pfw_manifest *p)
{
    for (size_t i = 0; i < PFW_LENGTH(&p->sources, pfw_source_record); i++) {
        const pfw_source_record *source = &PFW_ITEMS(&p->sources, pfw_source_record)[i];
        r->outputs.summary.events += source->is_whole ? source->events : 0;
        r->outputs.summary.files_failed += !source->is_whole;
        pfw_error message;
        pfw_error_set(&message, PFW_EIO, 0, "%s could not be read when it was organized",
                      source->path);
        if (!source->is_whole && r->run.on_message)
            r->run.on_message(r->run.user, PFW_ERROR, message.message);
        pfw_error_set(&message, PFW_EIO, 0,
                      "the gzip data of %s was damaged, so its text is only what could be read",
                      source->path);
        if (pfw_losses_any(&source->losses) && r->run.on_message)
            r->run.on_message(r->run.user, PFW_WARNING, message.message);
        r->has_wrong_checksum |= source->losses.counts[PFW_DAMAGE_CHECKSUM] > 0;
    }
    r->outputs.summary.files_read += PFW_LENGTH(&p->pieces, pfw_piece_record);
}

/* What is read may not be replaced, and what is written may not be more readable. */
static pfw_status take_input(rebuilder *r, const char *path, pfw_error *err)
{
    pfw_input input = {.file = &(pfw_file){.path = path}};
    if (r->outputs.is_open)
        pfw_output_set_restrict(&r->outputs, (pfw_sources){.inputs = &input, .count = 1});
    return pfw_output_set_protect(&r->outputs, path, err);
}

static pfw_status rebuild(rebuilder *r, const pfw_manifest *p, pfw_error *err)
{
    bool writes = r->outputs.how.verify != PFW_VERIFY_ONLY;
    if (r->manifests++ == 0 && writes)
        PFW_TRY(pfw_output_set_open(&r->outputs, r->directory, err));
    for (size_t i = 0; i < PFW_LENGTH(&p->pieces, pfw_piece_record); i++)
        PFW_TRY(take_input(r, PFW_ITEMS(&p->pieces, pfw_piece_record)[i].path, err));
    PFW_TRY(take_input(r, p->rows.path, err));
    PFW_TRY(take_input(r, p->manifest_path, err));
    pfw_replay_sink sink = {begin_source, write_text, r};
    PFW_TRY(pfw_replay(p, r->run.threads, &r->stop, writes ? &sink : NULL, err));
    count_sources(r, p);
    return PFW_OK;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static pfw_status search(rebuilder *r, const char *folder, unsigned depth, pfw_error *err)
{
    pfw_manifest manifest = {0};
    pfw_status st = pfw_manifest_read(&manifest, folder, err);
    bool has_manifest = st != PFW_ENOTFOUND;
    if (st == PFW_OK)
        st = rebuild(r, &manifest, err);
    pfw_manifest_free(&manifest);
    if (has_manifest || depth == DEEPEST_SEARCH)
        return has_manifest ? st : PFW_OK;

    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, by_name);
    if (count < 0)
        return pfw_fail_os(err, errno, "cannot list %s", folder);
    st = PFW_OK;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        struct stat info;
        if (st == PFW_OK && pfw_join_path(path, folder, entries[i]->d_name) &&
            lstat(path, &info) == 0 && S_ISDIR(info.st_mode))
            st = search(r, path, depth + 1, err);
        free(entries[i]);
    }
    free(entries);
    return st;
}

static pfw_status reconstruct(rebuilder *r, const char *organized, pfw_error *err)
{
    if (!organized ||
        (r->outputs.how.verify != PFW_VERIFY_ONLY && (!r->directory || !*r->directory)))
        return pfw_fail(err, PFW_EINVAL,
                        "reconstructing needs the organized folder and an output directory");
    PFW_TRY(search(r, organized, 0, err));
    if (r->manifests == 0)
        return pfw_fail(err, PFW_ENOTFOUND,
                        "no " PFW_MANIFEST " of organized traces is in or under %s; name the whole "
                        "folder that `pfw organize` wrote",
                        organized);
    PFW_TRY(pfw_output_set_publish(&r->outputs, err));
    r->outputs.summary.verified = true;
    if (r->has_wrong_checksum)
        return pfw_fail(err, PFW_EPARTIAL,
                        "an original had a wrong gzip checksum, so its values may be wrong");
    uint64_t failed = r->outputs.summary.files_failed;
    return failed ? pfw_fail(err, PFW_EPARTIAL, "%" PRIu64 " file%s cannot be reconstructed",
                             failed, pfw_plural(failed))
                  : PFW_OK;
}

pfw_status pfw_reconstruct(const char *organized, const char *directory,
                           const pfw_options *run_options, const pfw_reconstruct_options *options,
                           const pfw_write_options *how, pfw_reshape_summary *summary,
                           pfw_error *err)
{
    rebuilder r = {.directory = directory};
    PFW_TRY(pfw_options_read(&r.run, sizeof r.run, run_options, err));
    PFW_TRY(pfw_options_read(&r.options, sizeof r.options, options, err));
    r.run.threads = r.run.threads ? PFW_MIN(r.run.threads, PFW_MAX_THREADS) : pfw_usable_cpus();
    r.stop.flag = r.run.cancel;
    pfw_status st = pfw_output_set_begin(&r.outputs, how, r.run.threads, &r.stop, err);
    if (st == PFW_OK)
        st = reconstruct(&r, organized, err);
    pfw_output_set_end(&r.outputs, summary);
    pfw_map_free(&r.namesakes);
    return st;
}
